//! Runs the repo's commit hooks in a sandbox: all of them on a candidate, and those that read a
//! message on each commit that the team makes.

mod clone;
mod wording;

use super::Verifier;
use autobots_core::baseline::Baseline;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, Transcript, TreeId};
use autobots_core::places::DOCS;
use autobots_core::text::Redactor;
use autobots_git::GitHooks;
use autobots_sandbox::CommandOutput;
use autobots_workspace::SetupError;
use autobots_workspace::{setup_transcript, transcript};
use clone::HookedClone;
use wording::{Habits, Layout, with_trailers, without_trailers};

const SKIP_HOOKS: &str =
    "To go without the hooks, set `skip_hooks = true` under [verify] in autobots.toml.";
/// How many of a branch's commits are read for the repo's convention.
const RECENT_COMMITS: usize = 30;

/// Whether the repo's git hooks accept a commit of the work.
pub enum GitHookOutcome {
    /// The tree as the hooks left it, and a wording of the message that they accept.
    Passed {
        tree: TreeId,
        message: String,
    },
    Rejected(Transcript),
}

/// A commit that the team is about to make.
pub struct PendingCommit<'a> {
    pub parent: &'a CommitId,
    pub tree: &'a TreeId,
    /// Its message, less the trailers.
    pub text: &'a str,
    pub trailers: &'a [String],
}

/// A wording that the hooks accepted, and the trailers as they were set out for it.
struct AcceptedWording {
    text: String,
    trailers: Vec<String>,
}

impl Verifier {
    /// The hooks that the team's commits must pass, as they are at `start`.
    pub async fn hooks_at(&self, start: &CommitId) -> Result<Option<GitHooks>> {
        if self.settings.skip_hooks {
            Ok(None)
        } else {
            GitHooks::find(&self.repo, start).await
        }
    }

    /// Commits `tree` on `base`, under the hooks as they were at `start`.
    pub async fn run_git_hooks(
        &self,
        hooks: (&GitHooks, &CommitId),
        baseline: &Baseline,
        base: &CommitId,
        tree: &TreeId,
        message: &str,
        may_change: impl Fn(&str) -> bool,
    ) -> Result<GitHookOutcome> {
        // The commit itself will have trailers, which satisfy a hook that wants a body.
        let trailers = &["Autobots-Run: a trial of the hooks".to_owned()];
        let pending = PendingCommit {
            parent: base,
            tree,
            text: message,
            trailers,
        };
        let work = async {
            let clone = match HookedClone::open(self, hooks, baseline, base, tree).await {
                Ok(clone) => clone,
                Err(SetupError::Setup(failure)) => {
                    return Ok(GitHookOutcome::Rejected(setup_transcript(&failure)));
                }
                Err(SetupError::Fault(error)) => return Err(error),
            };
            let hooked = self
                .check_candidate(&clone, hooks.0, &pending, may_change)
                .await;
            clone.workspace.close().await;
            hooked
        };
        self.soundly(work, |hooked| matches!(hooked, GitHookOutcome::Rejected(_)))
            .await
    }

    async fn check_candidate(
        &self,
        clone: &HookedClone,
        hooks: &GitHooks,
        pending: &PendingCommit<'_>,
        may_change: impl Fn(&str) -> bool,
    ) -> Result<GitHookOutcome> {
        let rejected = |output| Ok(GitHookOutcome::Rejected(transcript("git commit", &output)));
        let checked = clone.check_files().await?;
        if !checked.ok() {
            return rejected(checked);
        }
        let message = match self.find_wording(clone, pending).await? {
            Ok(accepted) => accepted.text,
            Err(output) => return rejected(output),
        };
        clone.remove_stray_files().await?;
        let workspace = &clone.workspace;
        let taken = workspace
            .clone
            .take(&workspace.artifacts(), may_change)
            .await?;
        let restored = [hooks.pinned(), vec![DOCS.into()]].concat();
        Ok(GitHookOutcome::Passed {
            tree: self
                .trees
                .graft(&taken.0, &restored, Some(pending.tree))
                .await?,
            message,
        })
    }

    /// The whole message of `pending`, in a wording that the hooks accept and with what they add to it.
    /// The run pauses if they accept none.
    pub async fn commit_message(
        &self,
        hooks: Option<(&GitHooks, &CommitId)>,
        baseline: &Baseline,
        pending: PendingCommit<'_>,
        redactor: &Redactor,
    ) -> Result<String> {
        let text = redactor.redact(pending.text);
        let Some(hooks) = hooks.filter(|(hooks, _)| hooks.read_messages()) else {
            return Ok(with_trailers(&text, pending.trailers));
        };
        let pending = PendingCommit {
            text: &text,
            ..pending
        };
        let work = async {
            let open = |tree| HookedClone::open(self, hooks, baseline, pending.parent, tree);
            let start_tree = self.repo.tree_of(hooks.1)?;
            let clone = match open(pending.tree).await {
                // Waived work may not install, and its message must be read all the same.
                Err(SetupError::Setup(_)) => open(&start_tree).await,
                opened => opened,
            };
            let clone = clone.map_err(|setup_error| match setup_error {
                SetupError::Fault(error) => error,
                SetupError::Setup(failure) => Error::environment(format!(
                    "the repo's hooks cannot read a commit's message, because the project could not be set up:\n{}",
                    setup_transcript(&failure)
                ))
                .hint(format!("{} {SKIP_HOOKS}", failure.fix)),
            })?;
            let found = self.find_wording(&clone, &pending).await?;
            let stamped = clone.last_message().await?;
            clone.workspace.close().await;
            Ok(found.map(|AcceptedWording { text, trailers }| {
                let text = stamped.map_or(text, |it| without_trailers(&it, &trailers));
                with_trailers(&redactor.redact(&text), &trailers)
            }))
        };
        let message = self.soundly(work, Result::is_err).await?;
        message.map_err(|output| {
            Error::pause(redactor.redact(&format!(
                "the repo's hooks accept no wording that the team knows for its commit \"{}\". They said:\n{}\n\
                 Make one commit of your own that they accept, and the team will follow its form when you try again. {SKIP_HOOKS}",
                text.lines().next().unwrap_or_default(),
                transcript("git commit", &output).output.trim_end()
            )))
        })
    }

    /// Commits with one wording after another. If none passes, gives what the hooks said to the first.
    async fn find_wording(
        &self,
        clone: &HookedClone,
        pending: &PendingCommit<'_>,
    ) -> Result<Result<AcceptedWording, CommandOutput>> {
        let mut first = None;
        for wording in wording::wordings(pending.text, &self.habits(pending.parent).await?) {
            let mut layout = Layout::default();
            loop {
                let text = layout.text(&wording);
                let trailers = layout.trailers(pending.trailers);
                let output = clone.commit(&with_trailers(&text, &trailers)).await?;
                if output.ok() {
                    return Ok(Ok(AcceptedWording { text, trailers }));
                }
                if output.exit.was_cut_short() {
                    return Ok(Err(output));
                }
                // A hook may quote the message, whose own words are no complaint.
                let complaint = text
                    .lines()
                    .fold(output.text.clone(), |said, line| said.replace(line, ""));
                first.get_or_insert(output);
                if !layout.adapt(&complaint, &clone.author) {
                    break;
                }
            }
        }
        first
            .map(Err)
            .ok_or_else(|| Error::environment("a commit has no message"))
    }

    async fn habits(&self, parent: &CommitId) -> Result<Habits> {
        let mut subjects = Vec::new();
        for tip in self.repo.head().await.iter().chain([parent]) {
            let latest = self.repo.latest(tip, RECENT_COMMITS)?;
            subjects.extend(latest.into_iter().map(|(_, subject)| subject));
        }
        Ok(Habits {
            branch: self.repo.branch().await.unwrap_or_default(),
            subjects,
        })
    }
}
