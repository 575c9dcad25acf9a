//! Enforces a view with macOS's Seatbelt. Untested: this has never been run on a Mac.

use std::ffi::OsString;
use std::process::Command;

use super::view::{Access, View};

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm ipc-sysv-sem ipc-sysv-shm)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow system-socket)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

const NETWORK: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd"))
"#;

/// An HTTP client asks the system for its proxy settings, and to check a certificate.
const HTTP_CLIENTS: &str = r#"(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.trustd.agent"))
"#;

/// The command line, up to the program to run inside.
pub fn command(view: &View, network: bool, has_proxy: bool) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = BASE.to_owned();
    if network {
        profile += NETWORK;
    }
    if network || has_proxy {
        profile += HTTP_CLIENTS;
    }
    // The last rule that matches wins, and the view lists the innermost last.
    for (number, (path, access)) in view.rules().enumerate() {
        // As a parameter, a path needs no quoting and cannot add rules of its own.
        let mut parameter = OsString::from(format!("P{number}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
        let rules: &[&str] = match access {
            Access::Hidden => &["deny file-read* file-write*", "allow file-read-metadata"],
            Access::Read => &["allow file-read* file-map-executable", "deny file-write*"],
            Access::Write => &[
                "allow file-read* file-map-executable file-write*",
                "allow network-bind network-inbound network-outbound",
            ],
        };
        for rule in rules {
            profile += &format!("({rule} (subpath (param \"P{number}\")))\n");
        }
    }
    for (number, folder) in view.immovable().into_iter().enumerate() {
        let mut parameter = OsString::from(format!("F{number}="));
        parameter.push(folder);
        command.arg("-D").arg(parameter);
        profile += &format!("(deny file-write-unlink (literal (param \"F{number}\")))\n");
    }
    command.arg("-p").arg(profile).arg("--");
    command
}
