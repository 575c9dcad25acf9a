//! One role at one job outside any run, for `team ask` and `review`. Its journal is thrown away.

use std::sync::Arc;
use std::time::Duration;

use super::{Solo, journal};
use crate::run::{RunOptions, costing};
use crate::team::roles::prompts::Prompts;
use autobots_agent::system::{self, GitState};
use autobots_agent::tools::{AgentContext, AgentResources, ToolRights, Toolbox};
use autobots_agent::{
    Assignment, AssignmentEnd, Budget, Conversation, HandOffHandler, Middleware, ModelCaller,
};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{CommitId, Role};
use autobots_core::plan::TaskId;
use autobots_core::review::RunEvent;
use autobots_journal::{Journal, JournalEntry, RunStore};
use autobots_model::{Effort, Models};
use autobots_verify::Verifier;
use autobots_workspace::Workspace;

/// Who is consulted, and on what.
pub struct Consultation<'a> {
    pub run_options: &'a RunOptions,
    pub models: Models,
    pub prompts: &'a Prompts,
    pub verifier: &'a Verifier,
    pub role: Role,
    pub commit: &'a CommitId,
    /// The last commit that is no stranger's. Its log goes into the system prompt.
    pub trusted: &'a CommitId,
    /// The job in a line, which the guard judges each call by.
    pub job: &'a str,
}

impl Consultation<'_> {
    /// Runs the role to its hand-off in `workspace`.
    pub async fn run<D: HandOffHandler>(
        self,
        workspace: &Workspace,
        prompt: &str,
        opening: &str,
        handler: D,
    ) -> Result<D::HandOff> {
        let Self {
            run_options,
            models,
            role,
            commit,
            ..
        } = self;
        let RunOptions {
            repo,
            settings,
            folders,
            ..
        } = run_options;
        let model = models.for_role(role).at(Some(Effort::High));
        run_options.say(costing::bill_of(&model));
        let redactor = run_options.redactor(&models, &self.verifier.workspaces.setup_context);
        let (resources, _) =
            AgentResources::gather(settings, folders, repo, models, self.prompts.for_agent())
                .await?;

        let scratch = std::fs::create_dir_all(&folders.data)
            .and_then(|()| tempfile::tempdir_in(&folders.data));
        let scratch = scratch.or_could_not("make a folder")?;
        let store = RunStore::scratch(scratch.path());
        let lock = store.lock()?;
        let baseline = journal::unmeasured(run_options, &workspace.project);
        let folder = journal::begin(
            run_options,
            (&store, &lock),
            self.job,
            baseline,
            Some(commit.clone()),
        )?;
        let journal =
            Arc::new(Journal::open(folder, lock, redactor.clone(), Box::new(|_, _| {}))?.0);
        let task = TaskId::new(Solo::TASK);
        journal.record(JournalEntry::decided(
            &task,
            RunEvent::Started {
                base: commit.clone(),
            },
        ))?;
        let budget = Budget::new(journal.clone(), settings.limits.clone(), false);
        let agent = AgentContext {
            journal,
            task,
            turn: 0,
            role,
            model,
            since: 0,
            may_interview: false,
            rights: ToolRights::Alone,
            subagent: None,
            resources: Arc::new(resources),
        };
        let git = GitState {
            repo,
            folder: Some(&workspace.clone.dir),
            branch: None,
            tip: Some(self.trusted.clone()),
            uncommitted: &[],
        };
        let mut conversation = Conversation::open(&agent, &system::compose(prompt, &agent, &git))?;
        conversation.begin(redactor.hide_known(opening), "");
        let warn = |text: String| run_options.warn(redactor.redact(&text));
        let assignment = Assignment {
            conversation,
            toolbox: Toolbox::new(
                &agent,
                workspace,
                &[],
                Duration::from_secs(settings.limits.command_secs),
            ),
            handler,
            steps: settings.limits.steps as usize,
            middleware: Middleware::new(ModelCaller {
                agent: &agent,
                budget: &budget,
                warn: &warn,
            }),
        };
        let ending = Box::pin(assignment.run()).await;
        run_options.say(
            agent
                .journal
                .read(|history| format!("Spent: {}.", history.spending.total)),
        );
        let why = match ending? {
            AssignmentEnd::HandedOff(hand_off) => return Ok(hand_off),
            AssignmentEnd::Unavailable(error) => return Err(error),
            AssignmentEnd::Blocked(block) => block.wording(),
            AssignmentEnd::NoHandOff(why) => why,
            AssignmentEnd::Looping => "it went round in circles".into(),
        };
        Err(
            Error::pause(redactor.redact(&format!("the {role} did not finish: {}", why.trim())))
                .hint("Run the same command again, or choose another model under [models]."),
        )
    }
}
