//! Sets up small projects for real: in the sandbox, with real package managers and registries.
//!
//! They need npm, pnpm, Yarn, Python, uv, Go, PostgreSQL and Podman.

mod bare;
mod compiled;
mod detection;
mod environment;
mod fuzz;
mod gates;
mod node;
mod python;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::*;
use crate::tree::Tree;
use autobots_config::{SandboxSettings, UserFolders, VerifySettings};
use autobots_core::handoff::Role;
use autobots_core::packages::{GateSource, PackageTool, Project};
use autobots_sandbox::{CommandOutput, SandboxCommand, SandboxLauncher};

const LIMIT: Duration = Duration::from_secs(600);
const TOKEN: &str = "dummy-registry-token";

type Files<'a> = &'a [(&'a str, &'a str)];

fn plant(dir: &Path, files: Files) {
    fs::create_dir_all(dir).unwrap();
    for (path, text) in files {
        let file = dir.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
}

/// A user with a throw-away home and a checkout.
struct User {
    root: tempfile::TempDir,
    verify: VerifySettings,
    env: super::environment::Env,
}

impl User {
    fn with(files: Files) -> Self {
        let user = Self {
            root: tempfile::tempdir().unwrap(),
            verify: VerifySettings::default(),
            env: std::env::vars().collect(),
        };
        plant(&user.at("checkout"), files);
        plant(&user.at("home"), &[]);
        user
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn put_on_path(&mut self, folder: &str) {
        let path = format!("{}:{}", self.at(folder).display(), self.env["PATH"]);
        self.env.insert("PATH".into(), path);
    }

    fn clone_of(&self, owner: Role) -> PathBuf {
        self.at(&format!("my clones/{}", owner.key()))
    }

    fn folders(&self) -> UserFolders {
        UserFolders {
            home: self.at("home"),
            config: self.at("home/.config/autobots"),
            cache: self.at("home/.cache/autobots"),
            data: self.at("home/.local/share/autobots"),
        }
    }

    async fn setup_context(&self) -> autobots_core::error::Result<SetupContext> {
        let folders = self.folders();
        let launcher =
            SandboxLauncher::probe_in(&SandboxSettings::default(), &folders, self.env.clone())
                .await?;
        let cache = folders.cache.join("repo");
        let checkout = self.at("checkout");
        SetupContext::new(
            launcher,
            self.verify.clone(),
            cache,
            checkout,
            &folders,
            LIMIT,
            &[],
        )
    }

    /// Opens a fresh copy of the checkout, with what a model changed in it.
    async fn try_open(&self, owner: Role, changes: Files<'_>) -> Result<PreparedClone, SetupError> {
        let dir = self.clone_of(owner);
        fs::remove_dir_all(&dir).ok();
        fs::create_dir_all(dir.parent().unwrap()).unwrap();
        let mut copy = std::process::Command::new("cp");
        assert!(
            copy.arg("-RP")
                .arg(self.at("checkout"))
                .arg(&dir)
                .status()
                .unwrap()
                .success()
        );
        plant(&dir, changes);
        let clone_spec = CloneSpec {
            read_only: false,
            dir,
            owner,
            readable: vec![],
            frozen: vec![],
            hidden: vec![],
        };
        let setup_context = self.setup_context().await?;
        let project = self.project();
        // Spawned, to show that the future can be sent.
        tokio::spawn(async move { setup_context.open(clone_spec, &project).await })
            .await
            .unwrap()
    }

    async fn open(&self, owner: Role) -> PreparedClone {
        self.try_open(owner, &[])
            .await
            .unwrap_or_else(|setup_error| panic!("{setup_error:#?}"))
    }

    async fn failure(&self, changes: Files<'_>) -> SetupFailure {
        match self.try_open(Role::Verifier, changes).await.err() {
            Some(SetupError::Setup(failure)) => failure,
            other => panic!("expected a failed set-up, got {other:?}"),
        }
    }

    fn project(&self) -> Project {
        crate::detect_project(&self.at("checkout"))
    }

    /// Runs every gate, and gives their output.
    async fn passes(&self, prepared: &PreparedClone) -> String {
        let gates = crate::gate_commands(&self.project(), &self.verify);
        assert!(!gates.is_empty());
        let mut printed = String::new();
        for gate in gates {
            printed += &says(prepared, &gate.command).await;
        }
        printed
    }

    /// Takes a file of the Generator's into the checkout, as an acceptance does.
    fn accept(&self, path: &str) -> String {
        let text = fs::read_to_string(self.clone_of(Role::Generator).join(path)).unwrap();
        plant(&self.at("checkout"), &[(path, &text)]);
        text
    }

    /// The files of a clone that git would take for new or changed.
    async fn changes(&self, prepared: &PreparedClone, owner: Role) -> Vec<String> {
        let patterns = self.project().artifacts().join("\n");
        let script = format!(
            "printf %s {} >\"$HOME/excluded\"; export GIT_DIR=\"$HOME/git\" GIT_WORK_TREE=.\n\
             git init -q 2>/dev/null; git ls-files -o -X \"$HOME/excluded\"",
            recipe::quote(&patterns)
        );
        let listed = says(prepared, &script).await;
        let differs = |path: &&str| {
            fs::read(self.clone_of(owner).join(path)).ok()
                != fs::read(self.at("checkout").join(path)).ok()
        };
        listed.lines().filter(differs).map(String::from).collect()
    }

    fn stages(&self) -> usize {
        let entries = fs::read_dir(self.at("home/.cache/autobots/repo/installed")).unwrap();
        entries
            .filter(|entry| entry.as_ref().unwrap().file_type().unwrap().is_dir())
            .count()
    }
}

async fn run(prepared: &PreparedClone, script: &str) -> CommandOutput {
    prepared
        .run(SandboxCommand::new(script, LIMIT))
        .await
        .unwrap()
}

async fn says(prepared: &PreparedClone, script: &str) -> String {
    let output = run(prepared, script).await;
    assert!(output.ok(), "{script}\n{}", output.text);
    output.text.trim().to_owned()
}

async fn install(prepared: &PreparedClone) -> String {
    prepared
        .install()
        .await
        .unwrap_or_else(|setup_error| panic!("{setup_error:#?}"))
}

/// A script that prints every place where it can read the token, but for the test program, which may be in `/tmp`.
fn search_for_token(user: &User) -> String {
    let (start, end) = TOKEN.split_at(5);
    format!(
        "t={start}; t=$t{end}; env | grep $t; grep -rls --exclude='autobots_workspace-*' $t \"$HOME\" /tmp {} | head; true",
        user.root.path().display()
    )
}
