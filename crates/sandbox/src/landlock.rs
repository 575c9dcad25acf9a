//! Enforces a view with Landlock, from inside the sandbox's first process.
//!
//! Landlock binds the calling thread and what it starts. The network stays open: Landlock tells
//! ports apart but not hosts, so closing it would also cut a test off from its own server. Only the ports
//! of the user's own servers are closed.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use nix::libc;
use nix::unistd::{getgid, getuid};

use super::view::{Access, View};

/// Before this, no file can be moved to another folder, which breaks most build tools.
const OLDEST: ABI = ABI::V2;
const NEWEST: ABI = ABI::V9;
const NOBODY: u32 = 65534;

/// Not `/dev/pts`, where the user's own terminals are.
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/shm",
];

/// Makes root appear as `nobody`, where the kernel allows it. Files stay root's on the host.
/// The process must have no other thread yet.
pub fn leave_root() -> io::Result<()> {
    let gid = getgid();
    // SAFETY: the call takes no pointer.
    if !getuid().is_root() || unsafe { libc::unshare(libc::CLONE_NEWUSER) } != 0 {
        return Ok(());
    }
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{NOBODY} 0 1"))?;
    fs::write("/proc/self/gid_map", format!("{NOBODY} {gid} 1"))
}

pub fn restrict(view: &View, closed_ports: &BTreeSet<u16>) -> io::Result<()> {
    let ruleset = ruleset(view).map_err(|reason| {
        io::Error::other(format!(
            "it needs Linux 5.19 or later with Landlock turned on ({reason})"
        ))
    })?;
    ruleset.restrict_self().map_err(io::Error::other)?;
    if !closed_ports.is_empty() {
        close_ports(closed_ports).map_err(io::Error::other)?;
    }
    drop_capabilities()
}

/// Does nothing before Linux 6.7. Landlock can only allow, so every other port gets a rule.
fn close_ports(closed: &BTreeSet<u16>) -> Result<(), RulesetError> {
    let open = (0..=u16::MAX).filter(|port| !closed.contains(port));
    // A layer forbids moving a file to another folder unless it allows that itself.
    Ruleset::default()
        .handle_access(AccessNet::ConnectTcp)?
        .handle_access(AccessFs::Refer)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?
        .add_rules(
            open.map(|port| Ok::<_, RulesetError>(NetPort::new(port, AccessNet::ConnectTcp))),
        )?
        .restrict_self()
        .map(drop)
}

/// Does nothing before Linux 6.12.
pub fn scope_abstract_sockets() -> io::Result<()> {
    let scope = || {
        Ruleset::default()
            .scope(Scope::AbstractUnixSocket)?
            .create()?
            .restrict_self()
    };
    scope().map(drop).map_err(io::Error::other)
}

fn ruleset(view: &View) -> Result<RulesetCreated, RulesetError> {
    let read = AccessFs::from_read(NEWEST);
    let write = AccessFs::from_all(NEWEST);
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(write)?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(["/proc"], read))?
        .add_rules(path_beneath_rules(DEVICES, write))?;
    let hidden: Vec<&Path> = view
        .rules()
        .filter_map(|(path, access)| (access == Access::Hidden).then_some(path))
        .collect();
    for (path, access) in view.rules() {
        ruleset = match access {
            Access::Hidden => ruleset,
            Access::Read => grant(ruleset, path, read, &hidden)?,
            Access::Write => grant(ruleset, path, write, &hidden)?,
        };
    }
    Ok(ruleset)
}

/// Landlock can only allow, so a folder with something hidden in it is allowed piece by piece.
fn grant(
    mut ruleset: RulesetCreated,
    path: &Path,
    rights: BitFlags<AccessFs>,
    hidden: &[&Path],
) -> Result<RulesetCreated, RulesetError> {
    if !hidden.iter().any(|secret| secret.starts_with(path)) {
        return ruleset.add_rules(path_beneath_rules([path], rights));
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let child = entry.path();
        if !child.is_symlink() && !hidden.contains(&child.as_path()) {
            ruleset = grant(ruleset, &child, rights, hidden)?;
        }
    }
    Ok(ruleset)
}

/// Landlock has set `no_new_privs`, so not even root gets them back by starting a program.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let mut this_thread = [VERSION_3, 0];
    let none = [0u32; 6];
    // SAFETY: the arrays have the layout of capset's header and of its two sets of three masks.
    match unsafe { libc::syscall(libc::SYS_capset, this_thread.as_mut_ptr(), none.as_ptr()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
