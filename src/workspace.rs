//! A role's place of work: a fresh clone, set up, with its own sandbox.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::config::PathUse;
use crate::error::{Context, Error, Result};
use crate::handoff::{CommitId, Role, Transcript};
use crate::project::{self, Bench, Project, SetupFailure, Site, Unready, Workshop};
use crate::repo::{Clones, RoleClone};
use crate::sandbox::{Command, Output};
use crate::text::{clip, plain};

#[derive(Clone)]
pub struct Workspaces {
    pub clones: Clones,
    pub workshop: Workshop,
    /// All the time that set-up has taken so far.
    pub setup_millis: Arc<AtomicU64>,
}

/// Who works in a clone. Deny rules bind only a model.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Worker {
    Checks,
    Model,
    LookingModel,
}

/// Each costs the sandbox a mount or a rule.
const MOST_FROZEN: usize = 200;

pub struct Workspace {
    /// First, so that its processes end before the clone's folder is free for another.
    pub bench: Bench,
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
    ) -> Result<Workspace, Unready> {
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
    ) -> Result<Workspace, Unready> {
        let clone = self
            .clones
            .fresh_for_model(owner.key(), commit, other)
            .await?;
        self.furnish(clone, owner, known, frozen, Worker::Model)
            .await
    }

    pub async fn open_read_only(
        &self,
        owner: Role,
        commit: &CommitId,
        known: &Project,
    ) -> Result<Workspace, Unready> {
        let clone = self
            .clones
            .fresh_for_model(owner.key(), commit, None)
            .await?;
        self.furnish(clone, owner, known, &[], Worker::LookingModel)
            .await
    }

    pub async fn set_up(
        &self,
        clone: RoleClone,
        owner: Role,
        known: &Project,
        frozen: &[String],
    ) -> Result<Workspace, Unready> {
        self.furnish(clone, owner, known, frozen, Worker::Checks)
            .await
    }

    async fn furnish(
        &self,
        clone: RoleClone,
        owner: Role,
        known: &Project,
        frozen: &[String],
        worker: Worker,
    ) -> Result<Workspace, Unready> {
        let read_only = worker == Worker::LookingModel;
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
        let mut site = Site {
            dir: clone.dir.clone(),
            owner,
            readable: clone.borrowed.clone(),
            frozen: frozen.collect(),
            hidden: Vec::new(),
            read_only,
        };
        let mut workshop = self.workshop.clone();
        if worker != Worker::Checks {
            let denied = &self.clones.denied;
            // A change to one of the rest is still dropped when the files are taken.
            let kept = denied.find(PathUse::Changing, &clone.dir, &[".git"]);
            let kept = kept.iter().filter(|path| !path.starts_with(".git"));
            site.frozen
                .extend(kept.take(MOST_FROZEN).map(|path| clone.dir.join(path)));
            site.hidden = denied.hidden_outside();
            workshop.withhold_env_files(|file| denied.hides_on_host(file));
        }
        let began = Instant::now();
        let bench = workshop.open(site, &project).await?;
        if !read_only && let Err(unready) = workshop.prepare(&bench).await {
            bench.close().await;
            return Err(unready);
        }
        self.setup_millis
            .fetch_add(began.elapsed().as_millis() as u64, Ordering::Relaxed);
        Ok(Workspace {
            clone,
            bench,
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
        project::put(&self.clone.dir, path, content)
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
        let command = Command::new(script, Duration::from_secs(120));
        let output = self.bench.run(command).await?;
        Ok(output.text.lines().map(String::from).collect())
    }

    /// What is left of a deleted clone must not pass for the role's work.
    pub fn require_intact(&self) -> Result<()> {
        match self.clone.is_intact() {
            true => Ok(()),
            false => Err(Error::environment("its clone was deleted while it worked")),
        }
    }

    pub async fn close(self) {
        self.bench.close().await;
    }
}

fn grown(known: &Project, clone: &RoleClone) -> Project {
    let mut project = known.clone();
    project.absorb(Project::detect(&clone.dir));
    project
}

/// Short enough for the trail and for a prompt.
const TRANSCRIPT_BYTES: usize = 8 * 1024;

pub fn transcript(command: &str, output: &Output) -> Transcript {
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

impl From<Unready> for Error {
    fn from(unready: Unready) -> Self {
        match unready {
            Unready::Fault(error) => error,
            Unready::Setup(failure) => Self::environment(format!(
                "the project could not be set up:\n{}",
                setup_transcript(&failure)
            ))
            .hint(failure.fix),
        }
    }
}
