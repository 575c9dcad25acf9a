//! The parts of the operating system that every sandbox sees, and the secrets among them.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::private_files::{children, credentials_in, with_versions};
use autobots_core::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

/// The system's folders that every sandbox may read. Those that this machine lacks are passed over.
pub const FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/snap",
    "/gnu/store",
    "/nix/store",
    "/nix/var/nix/profiles",
    "/run/current-system",
    "/home/linuxbrew/.linuxbrew",
    "/var/lib/ca-certificates",
    "/var/cache/fontconfig",
    // Runtimes size their thread pools and heaps from these.
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/sys/kernel/mm/transparent_hugepage",
    // Not all of /System: the users' folders are mounted below it.
    "/System/Library",
    "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Fonts",
    "/Library/Frameworks",
    "/Library/Java",
    // Apple's git, python3 and cc refuse to run unless they can read that the licence was accepted.
    "/Library/Preferences/com.apple.dt.Xcode.plist",
    "/Library/Preferences/.GlobalPreferences.plist",
    "/Applications/Xcode.app",
    "/Applications/Google Chrome.app",
    "/Applications/Chromium.app",
    "/Applications/Microsoft Edge.app",
    "/var/db/dyld",
    "/var/db/timezone",
    "/var/db/xcode_select_link",
    "/var/select",
];

/// The whole of the Xcode that is selected, under whatever name. The link leads only to a folder inside it.
pub fn selected_xcode() -> Option<PathBuf> {
    let selected = Path::new("/var/db/xcode_select_link").canonicalize().ok()?;
    let mut above = selected.ancestors();
    above
        .find(|folder| folder.extension().is_some_and(|it| it == "app"))
        .map(Path::to_owned)
}

/// Hidden whatever their permissions are.
const PRIVATE: &[&str] = &[
    "/etc/ssl/private",
    "/etc/pki/tls/private",
    "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d",
    "/etc/docker",
    "/etc/kubernetes",
    "/etc/rancher",
    "/etc/letsencrypt",
    "/etc/environment",
    "/etc/environment.d",
    "/etc/systemd/system",
    "/usr/local/var",
    "/opt/homebrew/var",
    "/home/linuxbrew/.linuxbrew/var",
    "/opt/local/var",
];

/// Installation prefixes, each of which has an `etc` of its own.
const PREFIXES: &[&str] = &[
    "/",
    "/usr/local",
    "/opt/homebrew",
    "/opt/local",
    "/home/linuxbrew/.linuxbrew",
];

/// Settings of package managers, below `/`, `/usr`, `/usr/local` or a toolchain. They stay
/// visible unless they hold a credential, because they often name the only registry in reach.
const REGISTRY_SETTINGS: &[&str] = &[
    "etc/pip.conf",
    "etc/xdg/pip/pip.conf",
    "etc/uv/uv.toml",
    "etc/npmrc",
    "etc/gitconfig",
    "etc/gemrc",
    "etc/conda/.condarc",
    "etc/my.cnf",
    "etc/odbc.ini",
    "etc/redis.conf",
    "pip.conf",
    ".condarc",
    ".npmrc",
];

static CREDENTIAL: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r"(?im)^[^#;\n]*(https?://[^/\s]+@|/t/|_auth|token|password|requirepass|authorization)"
    )
});

/// What must be hidden inside the system's folders and the given toolchains.
pub fn secrets(toolchains: &[PathBuf]) -> Vec<PathBuf> {
    let mut secrets: Vec<PathBuf> = PRIVATE.iter().map(PathBuf::from).collect();
    for prefix in PREFIXES {
        closed_to_others(&Path::new(prefix).join("etc"), &mut secrets);
    }
    let mut folders = children(Path::new("/opt"));
    for toolchain in toolchains.iter().filter(|path| path.is_dir()) {
        folders.extend(with_versions(toolchain));
    }
    let is_of_system = |folder: &Path| {
        ["/usr/bin", "/usr/sbin", "/bin", "/sbin"]
            .map(Path::new)
            .contains(&folder)
    };
    for folder in folders.iter().filter(|folder| !is_of_system(folder)) {
        secrets.extend(credentials_in(folder));
    }
    // npm and pip keep a version's own settings beside its `bin`.
    let beside = toolchains
        .iter()
        .filter(|path| path.ends_with("bin") || path.ends_with("etc"));
    folders.extend(beside.filter_map(|path| Some(path.parent()?.to_owned())));
    folders.extend(PREFIXES.iter().chain(&["/usr"]).map(PathBuf::from));
    for prefix in folders {
        let files = REGISTRY_SETTINGS.iter().map(|name| prefix.join(name));
        secrets.extend(files.filter(|file| {
            fs::read(file).is_ok_and(|text| CREDENTIAL.is_match(&String::from_utf8_lossy(&text)))
        }));
    }
    secrets
}

/// Finds what only its owner may read, such as password hashes and host keys. The owner is
/// root, and so is the user in many a container.
fn closed_to_others(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        // Most entries are links, which the listing already tells.
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            continue;
        }
        match entry.metadata() {
            Ok(about) if about.permissions().mode() & 0o004 == 0 => found.push(entry.path()),
            Ok(about) if about.is_dir() => closed_to_others(&entry.path(), found),
            _ => {}
        }
    }
}

/// The socket files in use on the host. A read-only mount does not stop a connection to one.
pub fn sockets() -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    String::from_utf8_lossy(&table)
        .lines()
        .filter_map(|row| row.split_once(" /"))
        .filter_map(|(_, path)| Path::new("/").join(path).canonicalize().ok())
        .filter(|path| fs::metadata(path).is_ok_and(|about| about.file_type().is_socket()))
        .collect()
}
