//! Enforces a view with bubblewrap: an empty root, the visible paths mounted in, and new namespaces.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::{getgid, getuid};

use super::scratch::Scratch;
use super::view::{Access, View};

/// Who root becomes inside, because PostgreSQL and others refuse to run as root.
const STAND_IN: u32 = 1000;

/// The command line, up to the program to run inside.
pub fn command(
    bwrap: &Path,
    view: &View,
    overlays: &BTreeMap<PathBuf, PathBuf>,
    scratch: &Scratch,
    network: bool,
) -> io::Result<Command> {
    let inside = |id: u32| if id == 0 { STAND_IN } else { id };
    let uid = inside(getuid().as_raw());
    let gid = inside(getgid().as_raw());
    let mut command = Command::new(bwrap);
    command.args(["--unshare-all", "--unshare-user", "--cap-drop", "ALL"]);
    command.args(["--uid", &uid.to_string(), "--gid", &gid.to_string()]);
    command.args(["--hostname", "localhost", "--chdir", "/"]);
    // No command can signal the first process of its own namespace, and all die with it.
    command.args(["--as-pid-1", "--die-with-parent"]);
    if network {
        command.arg("--share-net");
    }
    command.args(["--proc", "/proc", "--dev", "/dev"]);
    // Root may write kernel settings without any capability.
    command.args(["--ro-bind-try", "/proc/sys", "/proc/sys"]);
    command.arg("--bind").arg(scratch.tmp()).arg("/tmp");

    let empty = scratch.write("empty", "")?;
    let mut covers = vec![Path::new("/")];
    // A mount point cannot be renamed.
    let immovable = view.immovable().into_iter();
    let mounts = immovable.map(|folder| (folder, Access::Write));
    for (path, access) in mounts.chain(view.rules()).collect::<BTreeMap<_, _>>() {
        match access {
            Access::Read => command.arg("--ro-bind").arg(path),
            Access::Write => command.arg("--bind").arg(path),
            Access::Hidden if path.is_dir() => {
                covers.push(path);
                command.arg("--tmpfs")
            }
            Access::Hidden => command.arg("--ro-bind").arg(&empty),
        }
        .arg(path);
    }
    for (number, (folder, shared)) in overlays.iter().enumerate() {
        // A command may have left a link on the way, which would lead the changes out of the clone.
        if !folder.canonicalize().is_ok_and(|real| real == *folder) {
            continue;
        }
        command.arg("--overlay-src").arg(shared);
        if view.access(folder) == Access::Write {
            let work = scratch.folder(format!("overlay-{number}"))?;
            command.arg("--overlay").arg(folder).arg(work)
        } else {
            command.arg("--overlay-src").arg(folder).arg("--ro-overlay")
        }
        .arg(folder);
    }
    for (link, target) in view.hidden_links() {
        command.arg("--symlink").arg(target).arg(link);
    }
    for (name, text) in identity(uid, gid, &scratch.home(), network) {
        if let Ok(real) = Path::new("/etc").join(name).canonicalize() {
            let file = scratch.write(name, &text)?;
            command.arg("--ro-bind").arg(file).arg(real);
        }
    }
    // The covers become read-only last, because mount points had to be made in them. A write must fail, not vanish.
    for cover in covers {
        command.arg("--remount-ro").arg(cover);
    }
    command.arg("--");
    Ok(command)
}

/// The files of `/etc` that say who and where a command is.
fn identity(uid: u32, gid: u32, home: &Path, network: bool) -> Vec<(&'static str, String)> {
    let passwd = format!(
        "root:x:0:0::/root:/bin/sh\n\
         autobots:x:{uid}:{gid}::{}:/bin/sh\n\
         nobody:x:65534:65534::/:/bin/false\n",
        home.display()
    );
    let group = format!("root:x:0:\nautobots:x:{gid}:\nnogroup:x:65534:\n");
    let mut files = vec![("passwd", passwd), ("group", group)];
    if !network {
        files.push(("hosts", "127.0.0.1 localhost\n::1 ip6-localhost\n".into()));
    }
    files
}
