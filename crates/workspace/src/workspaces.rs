//! A role's place of work: a fresh clone, set up, with its own sandbox.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use autobots_config::PathUse;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{CommitId, Role, Transcript};

use crate::{CloneSpec, PreparedClone, SetupContext, SetupError, SetupFailure};
use autobots_core::packages::Project;
use autobots_core::text::{clip, plain};
use autobots_git::{Clones, RoleClone};
use autobots_sandbox::{CommandOutput, SandboxCommand};

/// Opens a [`Workspace`] on any commit of one repo.
#[derive(Clone)]
pub struct Workspaces {
    pub clones: Clones,
    pub setup_context: SetupContext,
    /// All the time that set-up has taken so far.
    pub setup_millis: Arc<AtomicU64>,
}

/// Who works in a clone. Deny rules bind only a model.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CloneUser {
    Checks,
    Model,
    LookingModel,
}

/// The most denied paths that are made read-only. Each costs the sandbox a mount or a rule.
const MOST_FROZEN: usize = 200;

/// A fresh clone of one commit, set up and with its sandbox open, in which a role or a check works.
pub struct Workspace {
    /// Declared first, so that it is dropped first, and its processes end before the clone's folder is free for
    /// another.
    pub prepared: PreparedClone,
    pub clone: RoleClone,
    /// The known packages, and any that this commit adds.
    pub project: Project,
}

impl Workspaces {
    /// `frozen` paths, relative to the clone, are read-only in its sandbox.
    pub async fn open(
        &self,
        owner: Role,
        commit: &CommitId,
        known: &Project,
        frozen: &[String],
    ) -> Result<Workspace, SetupError> {
        if owner == Role::Verifier {
            let clone = self.clones.fresh(owner.key(), commit).await?;
            return self.set_up(clone, owner, known, frozen).await;
        }
        self.open_for_model(owner, (commit, None), known, frozen)
            .await
    }

    /// The clone is at the first commit, and holds the second too.
    pub async fn open_for_model(
        &self,
        owner: Role,
        (commit, other): (&CommitId, Option<&CommitId>),
        known: &Project,
        frozen: &[String],
    ) -> Result<Workspace, SetupError> {
        let clone = self
            .clones
            .fresh_for_model(owner.key(), commit, other)
            .await?;
        self.furnish(clone, owner, known, frozen, CloneUser::Model)
            .await
    }

    pub async fn open_read_only(
        &self,
        owner: Role,
        commit: &CommitId,
        known: &Project,
    ) -> Result<Workspace, SetupError> {
        let clone = self
            .clones
            .fresh_for_model(owner.key(), commit, None)
            .await?;
        self.furnish(clone, owner, known, &[], CloneUser::LookingModel)
            .await
    }

    pub async fn set_up(
        &self,
        clone: RoleClone,
        owner: Role,
        known: &Project,
        frozen: &[String],
    ) -> Result<Workspace, SetupError> {
        self.furnish(clone, owner, known, frozen, CloneUser::Checks)
            .await
    }

    async fn furnish(
        &self,
        clone: RoleClone,
        owner: Role,
        known: &Project,
        frozen: &[String],
        user: CloneUser,
    ) -> Result<Workspace, SetupError> {
        let read_only = user == CloneUser::LookingModel;
        let project = grown(known, &clone);
        clone.exclude(&project.artifacts())?;
        // A folder must exist to be made read-only. Git does not see an empty one.
        for folder in frozen
            .iter()
            .filter_map(|path| path.strip_suffix('/'))
            .map(|path| clone.dir.join(path))
        {
            if folder.symlink_metadata().is_err() {
                std::fs::create_dir(folder).or_could_not("prepare a clone")?;
            }
        }
        let frozen = frozen
            .iter()
            .chain(&clone.submodules)
            .map(|path| clone.dir.join(path).components().collect::<PathBuf>());
        let mut clone_spec = CloneSpec {
            dir: clone.dir.clone(),
            owner,
            readable: clone.borrowed.clone(),
            frozen: frozen.collect(),
            hidden: Vec::new(),
            read_only,
        };
        let mut setup_context = self.setup_context.clone();
        if user != CloneUser::Checks {
            let denied = &self.clones.denied;
            // Past `MOST_FROZEN`, a denied path stays writable, but a change to it is dropped when the files are taken.
            let kept = denied.find(PathUse::Changing, &clone.dir, &[".git"]);
            let kept = kept.iter().filter(|path| !path.starts_with(".git"));
            clone_spec
                .frozen
                .extend(kept.take(MOST_FROZEN).map(|path| clone.dir.join(path)));
            clone_spec.hidden = denied.hidden_outside();
            setup_context.withhold_env_files(|file| denied.hides_on_host(file));
        }
        let began = Instant::now();
        let prepared = setup_context.open(clone_spec, &project).await?;
        if !read_only && let Err(setup_error) = setup_context.prepare(&prepared).await {
            prepared.close().await;
            return Err(setup_error);
        }
        self.setup_millis
            .fetch_add(began.elapsed().as_millis() as u64, Ordering::Relaxed);
        Ok(Workspace {
            clone,
            prepared,
            project,
        })
    }
}

impl Workspace {
    /// Patterns for what set-up and tests leave behind, in packages old and new.
    pub fn artifacts(&self) -> Vec<String> {
        grown(&self.project, &self.clone).artifacts()
    }

    /// Puts a file, executable or not, in the place of whatever is at `path` in the clone.
    /// `None` only removes what is there. It is safe while commands run in the sandbox.
    pub fn put(&self, path: &str, content: Option<(&[u8], bool)>) -> Result<()> {
        crate::put(&self.root_for(path), path, content)
    }

    /// A file of the clone. No link is followed.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        crate::tree::read(&self.root_for(path), path)
    }

    /// Only the sandbox sees shared dependencies, and only the host can write what is frozen.
    fn root_for(&self, path: &str) -> PathBuf {
        if path.contains("node_modules/") {
            self.prepared.files()
        } else {
            self.clone.dir.clone()
        }
    }

    /// The tracked files that differ from the commit.
    pub async fn changed_files(&self) -> Result<Vec<String>> {
        self.listed_by_git("diff --name-only HEAD").await
    }

    /// What git neither tracks nor ignores. A folder of nothing else is one entry, with a slash.
    pub async fn new_files(&self) -> Result<Vec<String>> {
        self.listed_by_git("ls-files --others --exclude-standard --directory --no-empty-directory")
            .await
    }

    /// An image without git lists nothing.
    async fn listed_by_git(&self, arguments: &str) -> Result<Vec<String>> {
        let script = format!("git -c core.quotePath=false {arguments} 2>/dev/null");
        let command = SandboxCommand::new(script, Duration::from_secs(120));
        let output = self.prepared.run(command).await?;
        Ok(output.text.lines().map(String::from).collect())
    }

    /// Fails if the clone was deleted, because what is left of it must not pass for the role's work.
    pub fn require_intact(&self) -> Result<()> {
        if self.clone.is_intact() {
            Ok(())
        } else {
            Err(Error::environment("its clone was deleted while it worked"))
        }
    }

    pub async fn close(self) {
        self.prepared.close().await;
    }
}

fn grown(known: &Project, clone: &RoleClone) -> Project {
    let mut project = known.clone();
    project.absorb(crate::detect_project(&clone.dir));
    project
}

/// Short enough for the trail and for a prompt.
const TRANSCRIPT_BYTES: usize = 8 * 1024;

pub fn transcript(command: &str, output: &CommandOutput) -> Transcript {
    Transcript {
        command: command.to_owned(),
        exit: output.exit.to_string(),
        output: clip(&plain(&output.text), TRANSCRIPT_BYTES),
    }
}

pub fn setup_transcript(failure: &SetupFailure) -> Transcript {
    Transcript {
        command: failure.command.clone(),
        exit: "set-up failed".into(),
        output: clip(&failure.output, TRANSCRIPT_BYTES),
    }
}

impl From<SetupError> for Error {
    fn from(setup_error: SetupError) -> Self {
        match setup_error {
            SetupError::Fault(error) => error,
            SetupError::Setup(failure) => Self::environment(format!(
                "the project could not be set up:\n{}",
                setup_transcript(&failure)
            ))
            .hint(failure.fix),
        }
    }
}
