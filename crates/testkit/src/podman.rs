//! Real Podman with a store of its own, and images made of this machine's files.

use std::fs;
use std::process::Command;

/// Podman's settings. They work where CI itself runs in a container: no overlay, no systemd, and low limits.
const CONTAINERS: &str = r#"[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "ROOT/tmp"
[network]
network_config_dir = "ROOT/net"
"#;
const STORAGE: &str = r#"[storage]
driver = "vfs"
graphroot = "ROOT/graph"
rootless_storage_path = "ROOT/graph"
runroot = "ROOT/run"
"#;

/// A Podman store in a temporary folder, so that a test never touches the user's images or containers.
pub struct Podman(tempfile::TempDir);

impl Default for Podman {
    fn default() -> Self {
        Self::new()
    }
}

impl Podman {
    pub fn new() -> Self {
        for program in ["podman", "runc"] {
            assert!(
                which::which(program).is_ok(),
                "THIS TEST NEEDS `{program}`. Run tests/run, which installs it."
            );
        }
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [("containers.conf", CONTAINERS), ("storage.conf", STORAGE)] {
            let text = text.replace("ROOT", root.path().to_str().unwrap());
            fs::write(root.path().join(name), text).unwrap();
        }
        Self(root)
    }

    pub fn env(&self) -> Vec<(String, String)> {
        let at = |name| self.0.path().join(name).display().to_string();
        vec![
            ("CONTAINERS_CONF".into(), at("containers.conf")),
            ("CONTAINERS_STORAGE_CONF".into(), at("storage.conf")),
        ]
    }

    /// `paths` are shell words. The image holds them and the libraries that they load.
    pub fn import(&self, name: &str, paths: &str) {
        self.sh(&format!(
            "libraries=$(ldd $(find -L {paths} -type f \\( -perm -u+x -o -name '*.so' \\) ! -name '*.py') 2>/dev/null | grep -o '/[^ ]* (' | tr -d '(' | sort -u || true)
             tar -ch --exclude='config-3*' --exclude=test {paths} $libraries | podman import -q --change ENV=FROM_IMAGE=yes - {name}"
        ));
    }

    /// How many containers the store has, running or not.
    pub fn containers(&self) -> usize {
        self.sh("podman ps -aq").lines().count()
    }

    fn sh(&self, script: &str) -> String {
        let mut bash = Command::new("bash");
        bash.env_clear().envs(self.env()).env("HOME", self.0.path());
        bash.env("PATH", std::env::var("PATH").unwrap());
        let output = bash.args(["-eo", "pipefail", "-c", script]).output();
        let output = output.unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}\n{complaint}");
        String::from_utf8(output.stdout).unwrap()
    }
}
