//! `autobots team start`, `resume` and `replan`.

use std::path::PathBuf;
use std::sync::Arc;

use crate::ui::EventKind;
use chrono::Utc;
use clap::{ArgGroup, Args};

use super::{answering, conclude, detach, goal, pr};
use crate::cli::new_project::{self, NewProject};
use crate::cli::session::start_log;
use crate::cli::{Exit, Session, plan};
use crate::run::attachments::{self, Attachment};
use crate::run::control::Delivery;
use crate::run::human_commands::HumanCommand;
use crate::run::start::RunInput;
use crate::run::{NewRun, RunOptions};
use autobots_config::UserFolders;
use autobots_core::error::Result;
use autobots_git::Repo;
use autobots_journal::{History, PlanRequest, RunStore};

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true))]
pub struct Start {
    /// What you want, in your own words; or a file that says it; or - for standard input
    #[arg(group = "what")]
    goal: Option<String>,
    /// A file that holds the goal
    #[arg(long, value_name = "FILE", group = "what")]
    goal_file: Option<PathBuf>,
    /// Your own plan: a markdown checklist, or the tasks file of a planning tool
    #[arg(long, value_name = "FILE", group = "what")]
    plan: Option<PathBuf>,
    /// Take this issue of the repo's on GitHub or Gitea as the goal, with its pictures
    #[arg(long, value_name = "N", group = "what")]
    issue: Option<String>,
    /// Stop when the plan is ready for your approval
    #[arg(long, conflicts_with = "plan")]
    plan_only: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    options: Options,
}

// Where a new run works.
#[derive(Args)]
pub struct Place {
    /// Work on a new branch in a separate worktree, even if this one would do
    #[arg(long)]
    worktree: bool,
    /// In a folder that has files but no commit, make the first commit of them without asking
    #[arg(long)]
    init: bool,
}

#[derive(Args)]
pub struct Replan {
    /// What is wrong or missing; or a file that says it; or - for standard input
    #[arg(allow_hyphen_values = true, required_unless_present = "from_pr")]
    feedback: Option<String>,
    /// Take the pull request's failed checks, and its new comments from people with write access, as the feedback
    #[arg(long)]
    from_pr: bool,
    /// The git remote that has the pull request
    #[arg(long, value_name = "NAME", requires = "from_pr")]
    remote: Option<String>,
    /// Stop when the plan is ready for your approval
    #[arg(long)]
    plan_only: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
pub struct Options {
    /// Never wait for an answer: do all that can be done, then exit
    #[arg(long)]
    no_wait: bool,
    /// Skip the interview, and approve the plan that the Plan-Critic accepts, or a guess at your own. It waives no check
    #[arg(long)]
    yes: bool,
    /// Run in the background, and return once the team is under way
    #[arg(long)]
    pub(super) detach: bool,
    /// Give the team a picture or a file, such as a logo or a sketch. It may be repeated
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Build up to this many independent tasks at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(crate::run::MOST_JOBS)))]
    jobs: Option<u32>,
    /// Also show each role's calls, as `team tail` does
    #[arg(long)]
    tail: bool,
}

impl Options {
    fn plan_request(&self, words: String, plan_only: bool) -> PlanRequest {
        PlanRequest {
            words,
            skips_interview: self.yes,
            approves: self.yes && !plan_only,
            issue: None,
        }
    }

    pub(super) fn attachments(&self) -> Result<Vec<Attachment>> {
        let given = self
            .attach
            .iter()
            .map(|path| Attachment::read(path))
            .collect::<Result<Vec<_>>>()?;
        attachments::vet(&given).map(|()| given)
    }
}

pub async fn start(session: &Session, what: Start) -> Result<Exit> {
    let options = &what.options;
    let plan_only = what.plan_only;
    let mut attachments = options.attachments()?;
    let run_input = match (&what.plan, &what.issue) {
        (_, Some(named)) => {
            let repo = session.repo().await?;
            let settings = session
                .settings(
                    &UserFolders::find()?,
                    Some(&repo),
                    session.config.as_deref(),
                )
                .await?;
            let issue = session
                .forge(&repo, &settings, None)
                .await?
                .issue(named)
                .await?;
            for note in issue.notes {
                session.console.aside(&format!("note: {note}"));
            }
            attachments.extend(issue.pictures);
            let plan_request = PlanRequest {
                issue: Some(issue.number),
                ..options.plan_request(issue.goal, plan_only)
            };
            RunInput::Goal {
                plan_request,
                source: None,
            }
        }
        (Some(file), _) => {
            let (plan, bytes) = plan::read(file)?;
            RunInput::Plan {
                plan,
                bytes,
                source: file.canonicalize().unwrap_or_else(|_| file.clone()),
            }
        }
        (None, None) => {
            let (words, source) = goal::read(what.goal, what.goal_file)?;
            for file in source.iter() {
                session
                    .console
                    .aside(&format!("note: the goal is read from {}", file.display()))
            }
            RunInput::Goal {
                plan_request: options.plan_request(words, plan_only),
                source,
            }
        }
    };
    let mut flags = Vec::new();
    if let (RunInput::Plan { plan, .. }, Some(file)) = (&run_input, &what.plan)
        && plan.is_a_guess()
        && !has_a_run(session, &run_input).await
    {
        if !plan::approve_guess(session, plan, file, options.yes, !options.no_wait) {
            return Ok(Exit::HumanNeeded);
        }
        flags.extend((!options.yes).then_some("--yes"));
    }
    let new = NewRun {
        input: run_input,
        own_worktree: what.place.worktree,
        attachments,
    };
    begin(session, new, &what.place, options, plan_only, flags).await
}

/// Begins the run of one change.
pub(super) async fn begin_change(
    session: &Session,
    words: String,
    place: &Place,
    options: &Options,
) -> Result<Exit> {
    let new = NewRun {
        input: RunInput::Change(words),
        own_worktree: place.worktree,
        attachments: options.attachments()?,
    };
    begin(session, new, place, options, false, Vec::new()).await
}

/// `flags` stand for the answers that the user has given so far.
async fn begin(
    session: &Session,
    new: NewRun,
    place: &Place,
    options: &Options,
    plan_only: bool,
    mut flags: Vec<&str>,
) -> Result<Exit> {
    let project = NewProject::find(session, Some(new.input.source())).await?;
    let project = match project {
        Some(project) if project.ask(session, place.init, !options.no_wait)? => Some(project),
        _ => None,
    };
    let made = match &project {
        Some(project) => project.create_repo().await?,
        None => None,
    };
    let run = async {
        if options.detach {
            let input = match &new.input {
                RunInput::Goal { plan_request, .. } => plan_request.words.as_str(),
                RunInput::Change(words) => words,
                RunInput::Plan { .. } => "",
            };
            flags.extend((project.is_some() && !place.init).then_some("--init"));
            return detach::run(session, input, &flags).await;
        }
        let repo = session.repo().await?;
        let config = session.config.clone();
        let run_options = RunOptions {
            first_files: project.map(|project| project.files),
            ..run_options(session, repo, config, options, plan_only).await?
        };
        attend(session, options, run_options.start(new)).await
    };
    let result = Box::pin(run).await;
    if let Some(made) = made
        && let Err(error) = new_project::remove_unused(&made).await
    {
        session.console.aside(&format!("note: {}", error.message));
    }
    result
}

async fn has_a_run(session: &Session, run_input: &RunInput) -> bool {
    let folder = session.store().await.ok().and_then(|store| store.current());
    folder.is_some_and(|folder| {
        let last = folder.history();
        last.is_ok_and(|last| run_input.is_that_of(&folder, &last))
    })
}

pub async fn resume(session: &Session, options: &Options, plan_only: bool) -> Result<Exit> {
    let folder = session.store().await?.require_current()?;
    let run_spec = folder.run_spec()?;
    attachments::store(&folder, &options.attachments()?)?;
    if options.detach {
        return detach::run(session, "", &[]).await;
    }
    let repo = if run_spec.checkout.is_dir() {
        Repo::discover(&run_spec.checkout).await?
    } else {
        session.repo().await?
    };
    let run_options = run_options(
        session,
        repo,
        session.config.clone().or(run_spec.config),
        options,
        plan_only,
    )
    .await?;
    attend(session, options, run_options.resume()).await
}

pub async fn replan(
    session: &Session,
    Replan {
        feedback,
        from_pr,
        remote,
        plan_only,
        options,
    }: Replan,
) -> Result<Exit> {
    let store = session.store().await?;
    let mut words = feedback
        .map(|words| goal::read(Some(words), None).map(|(words, _)| words))
        .transpose()?
        .unwrap_or_default();
    if options.detach && !store.is_live() {
        return detach::run(session, &words, &[]).await;
    }
    if from_pr {
        words = pr::feedback(session, remote.as_deref(), &words).await?;
        if words.is_empty() {
            return Ok(Exit::Done);
        }
    }
    attachments::store(&store.require_current()?, &options.attachments()?)?;
    match crate::run::control::deliver(&store, HumanCommand::Replan(options.plan_request(words, plan_only))).await? {
        Delivery::Stored => resume(session, &options, plan_only).await.map_err(|error| {
            let hint = error.hint.clone().unwrap_or_default();
            error.resume_hint(format!("{hint} Your feedback is recorded, so do not give it again: `autobots team resume` takes it up."))
        }),
        Delivery::ToLiveTeam => {
            let text = "The team has your feedback, and plans again once its present task has ended. The new plan will be in `autobots team inbox`.";
            session.console.event(Utc::now(), EventKind::Replan, None, text);
            Ok(Exit::Done)
        }
    }
}

/// Sees the run to its end, and takes answers at the terminal meanwhile.
async fn attend(
    session: &Session,
    options: &Options,
    run: impl Future<Output = Result<History>>,
) -> Result<Exit> {
    let store = session.store().await?;
    let console = &session.console;
    crate::cli::web::offer(session).await;
    let history = tokio::select! {
        history = Box::pin(run) => history?,
        never = answering::at_terminal(&store, console), if !options.no_wait && console.can_ask() => match never {},
    };
    Ok(conclude(console, &store, &history).await)
}

async fn run_options(
    session: &Session,
    repo: Repo,
    config: Option<PathBuf>,
    options: &Options,
    plan_only: bool,
) -> Result<RunOptions> {
    start_log(&RunStore::of(&repo.git_dir))?;
    let folders = UserFolders::find()?;
    let settings = session
        .settings(&folders, Some(&repo), config.as_deref())
        .await?;
    let mut console = session.console.clone();
    console.tails = options.tail;
    Ok(RunOptions {
        models: None,
        repo,
        folders,
        settings,
        config,
        jobs: options.jobs,
        first_files: None,
        waits: !options.no_wait,
        yes: options.yes,
        plan_only,
        reporter: Arc::new(console),
    })
}
