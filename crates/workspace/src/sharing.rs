//! Gives a clone what a stage has installed, with no copy where the system allows.
//!
//! Under bubblewrap, `node_modules` or `.venv` is an overlay: the stage's folder shows through, and the clone's own holds only
//! what its commands change. Elsewhere it is a copy, which shares its blocks on a Mac, Btrfs or XFS. A file is never
//! linked, because a command in one clone could then change it for all.

use std::path::{Path, PathBuf};

use super::environment::Env;
use super::put::put;
use super::recipe::{Recipe, quote};
use super::registries::Access;
use super::setup::Setup;
use super::setup_error::SetupError;
use super::store::Stage;
use super::tree::{Tree, name, open_parent, parent};
use autobots_core::error::Result;
use autobots_core::text::pattern;
use autobots_sandbox::{Sandbox, SandboxCommand};

/// A larger file is a bundle, and no script that a person wrote.
const LONGEST_SCRIPT: usize = 64 << 10;

/// Whether a script may remove or move a folder of dependencies itself, which an overlay does not allow.
fn may_remove_an_overlay(script: &str) -> bool {
    pattern!(
        r#"(?x)\b(?:rm|rimraf|mv)\s[^;&|\n]*(?:node_modules|\.venv)/?(?:[\s;&|)"'\\]|$)
        | \b(?:rm|rmSync|rimraf\w*|remove\w*|rename\w*|rmtree)\([^;\n]*(?:node_modules|\.venv)/?["'`]
        | \bgit\s+clean\s[^;&|\n]*-\w*[xX] | \buv\s+venv\b | \bvenv\s+--clear | \b(?:poetry\s+env\s+remove|pipenv\s+--rm)"#
    )
    .is_match(script)
}

/// Whether a script may remove or move one of the `folders`, or all that is in it.
fn may_remove_a_folder(script: &str, folders: &[String]) -> bool {
    let mut commands = pattern!(r"\b(rm|rimraf|mv)\s([^;&|\n]*)").captures_iter(script);
    commands.any(|command| {
        let mut paths = Vec::from_iter(command[2].split_whitespace());
        if &command[1] == "mv" {
            paths.pop();
        }
        paths.into_iter().any(|path| {
            let path = path.trim_matches(['"', '\'', ')']);
            let folder = name(path.trim_end_matches(['*', '.', '/']));
            folders.iter().any(|it| it == folder) || matches!(path, "*" | "./*" | ".*")
        })
    })
}

/// What a project's own script does cannot be seen in the command that calls it.
pub fn scripts_may_remove_an_overlay(tree: &Tree) -> bool {
    let is_script = pattern!(
        r"(?:^|/)(?:package\.json|pyproject\.toml|Makefile|[jJ]ustfile|Taskfile\.ya?ml|(?:scripts?|bin|tools)/[^/]+|[^/]*(?:clean|reset)[^/]*\.(?:[cm]?[jt]s|py))$|\.(?:sh|bash|mk)$"
    );
    let scripts = tree.below("").filter(|path| is_script.is_match(path));
    scripts
        .map(|path| tree.text("", path))
        .any(|text| text.len() <= LONGEST_SCRIPT && may_remove_an_overlay(&text))
}

impl Setup {
    /// Puts the recipe's outputs in the clone. They are copied unless it `may_overlay` them.
    pub(super) async fn bring_in(
        &self,
        stage: &Stage,
        recipe: &Recipe,
        may_overlay: bool,
    ) -> Result<(), SetupError> {
        let overlaid = if may_overlay {
            self.overlay(stage, recipe).await
        } else {
            Vec::new()
        };
        let mut script = String::new();
        for output in recipe.outputs.iter().filter(|it| !overlaid.contains(it)) {
            if !clone_whole(&stage.root.join(output), &self.clone_spec.dir, output) {
                script += &copying(stage, output);
            }
            self.overlays
                .lock()
                .remove(&self.clone_spec.dir.join(output));
        }
        self.run_beneath_overlays(vec![stage.root.clone()], &script)
            .await?;
        Ok(stage.relocate(recipe, &self.clone_spec.dir)?)
    }

    /// Gives the outputs that are now overlays.
    async fn overlay<'a>(&self, stage: &Stage, recipe: &'a Recipe) -> Vec<&'a String> {
        let launcher = &self.setup_context.launcher;
        let clone = &self.clone_spec.dir;
        let is_made = |output: &&String| {
            let shared = stage.root.join(output);
            launcher.can_overlay()
                && matches!(name(output), "node_modules" | ".venv")
                && shared
                    .canonicalize()
                    .is_ok_and(|real| real == shared && real.is_dir())
                && put(clone, output, None).is_ok()
                && open_parent(clone, &format!("{output}/"), true).is_ok()
        };
        let outputs = Vec::from_iter(recipe.outputs.iter().filter(is_made));
        if outputs.is_empty() {
            return outputs;
        }
        let mut policy = self.policy(Env::new());
        let added = outputs
            .iter()
            .map(|it| (clone.join(it), stage.root.join(it)));
        policy.overlays.extend(added);
        match launcher.open(policy.clone()).await {
            Ok(trial) => {
                trial.close().await;
                *self.overlays.lock() = policy.overlays;
                outputs
            }
            Err(error) => {
                tracing::debug!(
                    reason = error.message,
                    "no overlay, so dependencies are copied"
                );
                Vec::new()
            }
        }
    }

    /// Whether a command may remove or move an overlay, or a package that holds one.
    pub(super) fn needs_copies_for(&self, script: &str) -> bool {
        let overlays = self.overlays.lock();
        let paths = overlays
            .keys()
            .filter_map(|it| it.strip_prefix(&self.clone_spec.dir).ok());
        let folders = paths.flatten().map(|it| it.to_string_lossy().into_owned());
        may_remove_an_overlay(script) || may_remove_a_folder(script, &Vec::from_iter(folders))
    }

    /// Replaces each overlay of the clone's open `sandbox` by a copy of what it shows.
    pub(super) async fn end_overlays(&self, sandbox: &Sandbox) -> Result<()> {
        let folders = Vec::from_iter(self.overlays.lock().keys().cloned());
        for folder in folders {
            let path = quote(&folder.to_string_lossy());
            let copy = format!("rm -rf {path}.own && cp -RPp {path} {path}.own");
            let copy = SandboxCommand::new(copy, self.setup_context.timeout);
            if sandbox.run(copy).await?.ok() {
                let swap = format!("rm -rf {path}\nmv {path}.own {path}");
                self.run_beneath_overlays(Vec::new(), &swap).await?;
                self.overlays.lock().remove(&folder);
            }
        }
        Ok(())
    }

    /// In a sandbox, a link in the clone can lead a copy nowhere else. To remove an overlay's folder from here takes
    /// that overlay out of every other sandbox.
    async fn run_beneath_overlays(
        &self,
        readable: Vec<PathBuf>,
        script: &str,
    ) -> Result<(), SetupError> {
        if !script.is_empty() {
            let mut policy = self.policy(Env::new());
            policy.overlays.clear();
            policy.readable.extend(readable);
            self.setup_context
                .run_alone(policy, &Access::default(), "", script)
                .await?;
        }
        Ok(())
    }
}

/// A script that copies one of the stage's outputs into the folder that it runs in.
pub fn copying(stage: &Stage, output: &str) -> String {
    let from = quote(&stage.root.join(output).to_string_lossy());
    let to = quote(&format!("./{output}"));
    let folder = quote(&format!("./{}", parent(output)));
    format!("rm -rf {to}\nif [ -e {from} ]; then mkdir -p {folder}; cp -RPp {from} {to}; fi\n")
}

/// Has APFS clone a whole folder in one call, and says whether it did.
#[cfg(target_os = "macos")]
fn clone_whole(from: &Path, clone: &Path, output: &str) -> bool {
    use std::ffi::CString;
    use std::os::fd::AsRawFd;
    const CLONE_NOFOLLOW: u32 = 1;
    let attempt = || {
        // A dependency's script may have left a link on the way, which would lead to files of the user's.
        from.canonicalize().ok().filter(|real| real == from)?;
        put(clone, output, None).ok()?;
        let folder = open_parent(clone, output, true).ok()?;
        let from = CString::new(from.as_os_str().as_encoded_bytes()).ok()?;
        let to = CString::new(name(output)).ok()?;
        // SAFETY: both names end in a NUL, and they and the folder outlive the call.
        Some(unsafe {
            nix::libc::clonefileat(
                nix::libc::AT_FDCWD,
                from.as_ptr(),
                folder.as_raw_fd(),
                to.as_ptr(),
                CLONE_NOFOLLOW,
            )
        })
    };
    attempt() == Some(0)
}

/// GNU `cp` shares blocks by itself, where the disk can.
#[cfg(not(target_os = "macos"))]
fn clone_whole(_: &Path, _: &Path, _: &str) -> bool {
    false
}
