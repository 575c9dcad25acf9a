//! Enforces a view with macOS's Seatbelt. Untested: this has never been run on a Mac.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Command;

use super::view::{Access, View};

const BASE: &str = include_str!("seatbelt.sb");

/// Other machines, and the services that look their names up and check their certificates, as Codex has them.
const NETWORK: &str = r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd"))
"#;

/// An HTTP client asks the system for its proxy settings, and to check a certificate. The user's keychain is a
/// file in their home folder, so it stays closed.
const HTTP_CLIENTS: &str = r#"(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.trustd.agent"))
"#;

/// The command line, up to the program to run inside.
pub fn command(
    view: &View,
    network: bool,
    has_proxy: bool,
    closed_ports: &BTreeSet<u16>,
) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = BASE.to_owned();
    if network {
        profile += NETWORK;
    }
    if network || has_proxy {
        profile += HTTP_CLIENTS;
    }
    for port in closed_ports {
        // A server on every address would let a second one take the port on loopback alone, and hide it from the user.
        profile += &format!(
            "(deny network-outbound (remote ip \"localhost:{port}\"))\n(deny network-bind (local ip \"*:{port}\"))\n"
        );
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

#[cfg(test)]
mod tests {
    use super::*;
    use autobots_core::text::pattern;

    #[test]
    fn the_profile_is_balanced_and_keeps_the_ways_out_and_the_users_port_closed() {
        let work = tempfile::tempdir().unwrap();
        let plan = work.path().join("docs/plan.md");
        std::fs::create_dir(work.path().join("docs")).unwrap();
        std::fs::write(&plan, "").unwrap();
        let mut view = View::default();
        view.set(Access::Write, [work.path()]);
        view.freeze(&plan);
        let command = command(&view, true, true, &[3000].into());
        let words = Vec::from_iter(command.get_args().map(|word| word.to_string_lossy()));
        let profile = pattern!(r"(?m)^ *;.*\n").replace_all(&words[words.len() - 2], "");

        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
        let allowed = profile
            .split("\n(")
            .filter(|rule| rule.starts_with("allow"));
        let ways_out = pattern!(
            r"lsopen|appleevent|job-creation|coreservicesd|quarantine|lsd\.modifydb|xpc\.smd|pasteboard|hid-control"
        );
        assert_eq!(allowed.clone().find(|rule| ways_out.is_match(rule)), None);
        assert!(allowed.count() > 20);
        assert!(profile.find("localhost:3000") > profile.find(r#"(remote ip "*:*")"#));
        // A frozen file cannot be moved aside with its folder.
        assert!(
            words
                .iter()
                .any(|word| word.starts_with('F') && word.ends_with("/docs"))
        );
    }
}
