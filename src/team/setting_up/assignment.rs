//! The set-up assignment: a model reads the README, CI and the failure, and proposes settings.

use std::sync::Arc;
use std::time::Duration;

use super::SetUp;
use super::proposal::Proposal;
use crate::agent::system::{self, GitState};
use crate::agent::{Assignment, Caller, Conversation, Desk, Ending, Rail, Refusal};
use crate::config::{self, Verify};
use crate::error::{Cause, Context, Result};
use crate::handoff::{CommitId, Role};
use crate::journal::Baseline;
use crate::model::{ToolCall, ToolSpec};
use crate::project::Unready;
use crate::text::listed;
use crate::tools::{Rights, Seat, Toolbox, arguments, spec_of};
use crate::verify::Verifier;
use crate::workspace::Workspace;

/// Each runs the whole gate.
const MOST_TRIALS: u32 = 4;

/// Settings that the Verifier has run.
pub struct Repair {
    pub proposal: Proposal,
    pub verifier: Verifier,
    pub baseline: Baseline,
}

impl SetUp<'_> {
    /// `attempt` counts the questions that the human has answered, and `answers` are their words.
    pub(super) async fn assign(
        &self,
        verifier: &Verifier,
        (commit, before): (&CommitId, &Baseline),
        attempt: u32,
        answers: &[String],
    ) -> Result<Ending<Repair>> {
        let launch = self.launch;
        let seat = Seat {
            journal: self.journal.clone(),
            task: self.task.clone(),
            // No review gets this far, so no conversation of the task's is taken for this one.
            turn: u32::MAX - attempt,
            role: Role::Evaluator,
            model: self.kit.models.for_role(Role::Evaluator).clone(),
            since: self.journal.read(|history| history.lines().len() as u64),
            may_interview: false,
            rights: Rights::All,
            subagent: None,
            kit: Arc::clone(self.kit),
        };
        let git = GitState {
            repo: &launch.repo,
            branch: None,
            tip: Some(commit.clone()),
            uncommitted: &[],
        };
        let system = system::compose(&self.prompts.set_up, &seat, &git);
        let mut conversation = Conversation::open(&seat, &system)?;
        let opening = self.opening(verifier, &verifier.masked(commit, before.clone())?, answers);
        conversation.begin(opening, "Your copy is fresh: what you wrote there is gone.");

        let workspace = open_copy(verifier, commit, before).await?;
        let limits = &launch.settings.limits;
        let deadline = Duration::from_secs(limits.command_secs);
        let warn = |text: String| launch.warn(self.journal.redactor().redact(&text));
        let assignment = Assignment {
            conversation,
            toolbox: Toolbox::new(&seat, &workspace, &[], deadline),
            desk: SetUpDesk {
                set_up: self,
                verifier,
                commit,
                before,
                trials: 0,
            },
            steps: limits.steps as usize,
            rail: Rail::new(Caller {
                seat: &seat,
                budget: &self.budget,
                warn: &warn,
            }),
        };
        let ending = Box::pin(assignment.run()).await;
        workspace.close().await;
        self.budget.stop_clock()?;
        ending
    }

    fn opening(&self, verifier: &Verifier, before: &Baseline, answers: &[String]) -> String {
        let gates = before.project.gates(&verifier.settings);
        let commands = gates.iter().map(|gate| format!("`{}`", gate.command));
        let runs: Vec<String> = before.unready.iter().map(ToString::to_string).collect();
        let mut parts = vec![
            format!("# What cannot run\n\n{}", runs.join("\n\n")),
            format!("# The project's checks\n\n{}", listed(commands)),
        ];
        if let Ok(kept) = std::fs::read_to_string(self.kept_file()) {
            parts.push(format!(
                "# Settings found earlier\n\nYours replace these, so repeat what is still needed.\n\n{kept}"
            ));
        }
        if !answers.is_empty() {
            parts.push(format!("# The user says\n\n{}", answers.join("\n\n")));
        }
        self.journal.redactor().redact(&parts.join("\n\n"))
    }

    pub(super) fn kept_file(&self) -> std::path::PathBuf {
        config::kept_file(&self.launch.repo.common_dir)
    }
}

/// A copy to try things in. Where set-up is what fails, it goes without.
async fn open_copy(verifier: &Verifier, commit: &CommitId, before: &Baseline) -> Result<Workspace> {
    let (role, project) = (Role::Evaluator, &before.project);
    match verifier.workspaces.open(role, commit, project, &[]).await {
        Err(Unready::Setup(_)) => {}
        opened => return Ok(opened?),
    }
    let bare = verifier.using(Verify {
        setup: Some(String::new()),
        prepare: None,
        services: Default::default(),
        ..verifier.settings.clone()
    })?;
    Ok(bare.workspaces.open(role, commit, project, &[]).await?)
}

struct SetUpDesk<'a> {
    set_up: &'a SetUp<'a>,
    verifier: &'a Verifier,
    commit: &'a CommitId,
    before: &'a Baseline,
    trials: u32,
}

impl SetUpDesk<'_> {
    /// The proposal is read back as any settings file is, so that later runs get just what was tried.
    async fn try_out(&self, mut proposal: Proposal) -> Result<Result<Repair, String>> {
        let set_up = self.set_up;
        proposal.env_files = Proposal::kept_in(&set_up.kept_file()).env_files;
        let folder = tempfile::tempdir().or_could_not("make a folder")?;
        let file = folder.path().join("proposal.toml");
        proposal.keep_in(&file)?;
        let loaded = set_up.load(&file).await;
        let verifier = match loaded.and_then(|verify| self.verifier.using(verify)) {
            Ok(verifier) => verifier,
            Err(error) => return Ok(Err(error.to_string())),
        };
        let vetted = verifier.vet(self.commit, &set_up.validation, self.before);
        let repair = match Box::pin(vetted).await {
            Ok(vetted) => vetted.map(|baseline| Repair {
                proposal: Proposal::kept_in(&file),
                verifier,
                baseline,
            }),
            Err(error) if error.cause == Cause::Pause => return Err(error),
            Err(error) => Err(error.message),
        };
        Ok(match repair {
            Err(printed) => Err(self.verifier.masked_text(self.commit, &printed)?),
            repair => repair,
        })
    }
}

impl Desk for SetUpDesk<'_> {
    type HandOff = Repair;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<Proposal>("submit_setup")]
    }

    async fn take(&mut self, call: &ToolCall, _: &Toolbox<'_>) -> Result<Repair, Refusal> {
        let proposal: Proposal = arguments(call)?;
        let own_tests = self.before.project.test_commands(&Verify::default());
        let objection = match proposal.objection() {
            Some(objection) => objection,
            None => match self.try_out(proposal.keeping_tests(&own_tests)).await? {
                Ok(repair) => return Ok(repair),
                Err(objection) => objection,
            },
        };
        self.trials += 1;
        if self.trials < MOST_TRIALS {
            return Err(Refusal::NotYet(objection));
        }
        Err(Refusal::Blocked(crate::handoff::Block::new(
            "None of the settings that were tried made them run.",
            "What do they need?",
        )))
    }
}
