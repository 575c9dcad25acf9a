//! Runs real commands under bubblewrap and Landlock, on a made-up machine with planted secrets.
//!
//! These start the built `autobots` program, so `cargo test --lib` needs a `cargo build` first.

mod commands;
mod confinement;
mod container;
mod lifetime;
mod limits;
mod toolchains;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use super::environment::Env;
use super::*;
use autobots_config::{BackendChoice, SandboxSettings, UserFolders};
use autobots_core::error::Result;

const BOTH: [BackendChoice; 2] = [BackendChoice::Bubblewrap, BackendChoice::Landlock];
const MINUTE: Duration = Duration::from_secs(60);

struct Machine {
    root: tempfile::TempDir,
    settings: SandboxSettings,
    env: Env,
}

impl Machine {
    fn new(backend: BackendChoice) -> Self {
        println!("under {backend:?}");
        let machine = Self {
            root: tempfile::tempdir().unwrap(),
            settings: SandboxSettings {
                backend,
                ..SandboxSettings::default()
            },
            env: Env::from([("PATH".into(), std::env::var("PATH").unwrap())]),
        };
        fs::create_dir(machine.at("home")).unwrap();
        fs::create_dir(machine.at("my work")).unwrap();
        machine
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn plant(&self, path: &str, text: &str) -> PathBuf {
        let file = self.at(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
        file
    }

    fn install(&self, path: &str, script: &str) {
        let file = self.plant(path, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn put_on_path(&mut self, folder: &str) {
        let path = format!("{}:{}", self.at(folder).display(), self.env["PATH"]);
        self.env.insert("PATH".into(), path);
    }

    async fn probe(&self) -> Result<SandboxLauncher> {
        let folders = UserFolders {
            home: self.at("home"),
            config: self.at("home/.config/autobots"),
            cache: self.at("home/.cache/autobots"),
            data: self.at("home/.local/share/autobots"),
        };
        SandboxLauncher::probe_in(&self.settings, &folders, self.env.clone()).await
    }

    fn policy(&self) -> SandboxPolicy {
        SandboxPolicy {
            workdir: self.at("my work"),
            env: Env::from([("ROOT".into(), self.root.path().display().to_string())]),
            ..SandboxPolicy::default()
        }
    }

    async fn open_with(&self, policy: SandboxPolicy) -> Sandbox {
        self.probe().await.unwrap().open(policy).await.unwrap()
    }

    async fn open(&self) -> Sandbox {
        self.open_with(self.policy()).await
    }
}

async fn run(sandbox: &Sandbox, script: &str) -> CommandOutput {
    sandbox
        .run(SandboxCommand::new(script, MINUTE))
        .await
        .unwrap()
}

/// What a script prints, given that it passes.
async fn prints(sandbox: &Sandbox, script: &str) -> String {
    let output = run(sandbox, script).await;
    assert!(output.ok(), "{script}: {output:?}");
    output.text
}

async fn fails(sandbox: &Sandbox, script: &str) {
    let output = run(sandbox, script).await;
    assert!(
        matches!(output.exit, CommandExit::Code(1 | 2)),
        "{script}: {output:?}"
    );
}

fn landlock_version() -> i64 {
    use nix::libc;
    // SAFETY: with the flag 1, the call only returns the version.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1usize) }
}
