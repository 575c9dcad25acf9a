//! The set-up assignment: a model reads the README, CI and the failure, and proposes settings.

use std::sync::Arc;
use std::time::Duration;

use super::SetUp;
use super::proposal::SetupProposal;
use autobots_agent::system;
use autobots_agent::system::GitState;
use autobots_agent::tools::{AgentContext, ToolRights, Toolbox, arguments, spec_of};
use autobots_agent::{
    Assignment, AssignmentEnd, CallRefusal, Conversation, HandOffHandler, Middleware, ModelCaller,
};
use autobots_config::VerifySettings;
use autobots_core::baseline::Baseline;
use autobots_core::error::{Cause, ErrorContext, Result};
use autobots_core::handoff::{CommitId, Role};
use autobots_core::text::listed;
use autobots_model::{ToolCall, ToolSpec};
use autobots_verify::Verifier;
use autobots_workspace::SetupError;
use autobots_workspace::Workspace;

/// How many proposals the model may make. They are few, because each runs the whole gate.
const MOST_TRIALS: u32 = 4;

/// Proposed settings with which the checks ran, the Verifier that uses them, and what it measured.
pub struct Repair {
    pub proposal: SetupProposal,
    pub verifier: Verifier,
    pub baseline: Baseline,
}

impl SetUp<'_> {
    /// Has the model look for settings. `attempt` counts the questions that the human has answered, and
    /// `answers` are their words.
    pub(super) async fn assign(
        &self,
        verifier: &Verifier,
        (commit, before): (&CommitId, &Baseline),
        attempt: u32,
        answers: &[String],
    ) -> Result<AssignmentEnd<Repair>> {
        let run_options = self.run_options;
        let agent = AgentContext {
            journal: self.journal.clone(),
            task: self.task.clone(),
            // No review reaches a turn this high, so this conversation cannot be confused with one of the task's own.
            turn: u32::MAX - attempt,
            role: Role::Evaluator,
            model: self.resources.models.for_role(Role::Evaluator).clone(),
            since: self.journal.read(|history| history.lines().len() as u64),
            may_interview: false,
            rights: ToolRights::All,
            subagent: None,
            resources: Arc::clone(self.resources),
        };
        let workspace = open_copy(verifier, commit, before).await?;
        let git = GitState {
            repo: &run_options.repo,
            folder: Some(&workspace.clone.dir),
            branch: None,
            tip: Some(commit.clone()),
            uncommitted: &[],
        };
        let system = system::compose(&self.prompts.set_up, &agent, &git);
        let mut conversation = Conversation::open(&agent, &system)?;
        let opening = self.opening(verifier, &verifier.masked(commit, before.clone())?, answers);
        conversation.begin(opening, "Your copy is fresh: what you wrote there is gone.");

        let limits = &run_options.settings.limits;
        let deadline = Duration::from_secs(limits.command_secs);
        let warn = |text: String| run_options.warn(self.journal.redactor().redact(&text));
        let assignment = Assignment {
            conversation,
            toolbox: Toolbox::new(&agent, &workspace, &[], deadline),
            handler: SetUpHandler {
                set_up: self,
                verifier,
                commit,
                before,
                trials: 0,
            },
            steps: limits.steps as usize,
            middleware: Middleware::new(ModelCaller {
                agent: &agent,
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
        let gates = autobots_workspace::gate_commands(&before.project, &verifier.settings);
        let commands = gates.iter().map(|gate| format!("`{}`", gate.command));
        let runs: Vec<String> = before.not_ready.iter().map(ToString::to_string).collect();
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
        autobots_config::kept_file(&self.run_options.repo.common_dir)
    }
}

/// Opens a clone for the model to try things in. If set-up is what fails, the clone is opened without it.
async fn open_copy(verifier: &Verifier, commit: &CommitId, before: &Baseline) -> Result<Workspace> {
    let role = Role::Evaluator;
    let project = &before.project;
    match verifier.workspaces.open(role, commit, project, &[]).await {
        Err(SetupError::Setup(_)) => {}
        opened => return Ok(opened?),
    }
    let bare = verifier.using(VerifySettings {
        setup: Some(String::new()),
        prepare: None,
        services: Default::default(),
        ..verifier.settings.clone()
    })?;
    Ok(bare.workspaces.open(role, commit, project, &[]).await?)
}

struct SetUpHandler<'a> {
    set_up: &'a SetUp<'a>,
    verifier: &'a Verifier,
    commit: &'a CommitId,
    before: &'a Baseline,
    trials: u32,
}

impl SetUpHandler<'_> {
    /// Has the Verifier try `proposal`. It is read back as any settings file is, so that
    /// later runs get just what was tried.
    async fn try_out(&self, mut proposal: SetupProposal) -> Result<Result<Repair, String>> {
        let set_up = self.set_up;
        proposal.env_files = SetupProposal::kept_in(&set_up.kept_file()).env_files;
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
                proposal: SetupProposal::kept_in(&file),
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

impl HandOffHandler for SetUpHandler<'_> {
    type HandOff = Repair;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<SetupProposal>("submit_setup")]
    }

    async fn take(&mut self, call: &ToolCall, _: &Toolbox<'_>) -> Result<Repair, CallRefusal> {
        let proposal: SetupProposal = arguments(call)?;
        let own_tests =
            autobots_workspace::test_commands(&self.before.project, &VerifySettings::default());
        let objection = match proposal.objection() {
            Some(objection) => objection,
            None => match self.try_out(proposal.keeping_tests(&own_tests)).await? {
                Ok(repair) => return Ok(repair),
                Err(objection) => objection,
            },
        };
        self.trials += 1;
        if self.trials < MOST_TRIALS {
            return Err(CallRefusal::NotYet(objection));
        }
        Err(CallRefusal::Blocked(autobots_core::handoff::Block::new(
            "None of the settings that were tried made them run.",
            "What do they need?",
        )))
    }
}
