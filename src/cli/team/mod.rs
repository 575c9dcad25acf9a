//! `autobots team`.

pub(super) mod answering;
mod ask;
mod detach;
pub(super) mod equipping;
mod errands;
mod gc;
pub(super) mod goal;
mod human_commands;
mod land;
mod pr;
mod report;
mod runs;
mod secret;
mod start;
mod tail;
mod trying;
mod watch;

use clap::Subcommand;

use super::{Exit, Session};
use crate::run::human_commands::HumanAnswer;
use crate::ui::RunStatus;
use autobots_core::error::Result;
use autobots_journal::inbox;
pub use report::conclude;
use start::Options;

#[derive(Subcommand)]
pub enum Command {
    /// Build a goal or a plan, one verified and reviewed commit for each task
    Start(start::Start),
    /// Say what should be different, and get the next version of the plan
    Replan(start::Replan),
    /// Carry on with the last run, however it ended
    Resume(Options),
    /// Build one small change, with no planning
    Add(errands::Add),
    /// Take an accepted task back in a new commit, and verify what is left
    Undo(errands::Undo),
    /// Ask a question about the project or the run. Nothing is changed
    Ask {
        #[arg(allow_hyphen_values = true)]
        question: String,
    },
    /// Show where each task stands
    Status {
        /// A run that `team runs` lists, in place of the last one
        #[arg(long, value_name = "ID")]
        run: Option<String>,
    },
    /// List every run in this repo
    Runs,
    /// Follow the run on a dashboard, and answer it there
    Watch,
    /// Show each role's calls as they happen
    Tail(tail::Options),
    /// Show the team's questions and messages
    Inbox,
    /// Answer a question or a blocked task, or say what is wrong with a plan
    Reply {
        id: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Accept a blocked task's last hand-off as it is, on your word
    Waive { id: String },
    /// Go on without a blocked task
    Skip { id: String },
    /// Say yes to a plan, to a call, to going on after a pause, or to how a finished task looks
    Approve {
        id: String,
        /// Allow such calls for the rest of the run, without asking again
        #[arg(long)]
        for_run: bool,
    },
    /// Say no to it
    Deny { id: String },
    /// Steer a role: your words are in its very next request
    Say {
        /// planner, critic, generator, evaluator or lead
        role: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Give the team a key or a password, which no model sees and no commit holds
    Secret(secret::Options),
    /// End the run cleanly, so that it can be resumed
    Stop,
    /// Write the run as one HTML page, which says whether you can ship it
    Report(report::Options),
    /// Start the result in the sandbox, and say where to look
    Try(trying::Options),
    /// Push the branch, and open or update its pull request
    Pr(pr::Options),
    /// Verify the merged result, and merge the branch locally
    Land(land::Options),
    /// Remove what old runs left: clones, caches, and the worktrees of finished runs
    Gc(gc::Options),
}

pub async fn run(session: &Session, command: Command) -> Result<Exit> {
    match command {
        Command::Start(what) => start::start(session, what).await,
        Command::Replan(what) => start::replan(session, what).await,
        Command::Resume(options) => start::resume(session, &options, false).await,
        Command::Add(what) => errands::add(session, what).await,
        Command::Undo(what) => errands::undo(session, what).await,
        Command::Ask { question } => ask::run(session, question).await,
        Command::Status { run } => status(session, run.as_deref()).await,
        Command::Runs => runs::run(session).await,
        Command::Watch => watch::run(session).await,
        Command::Tail(options) => tail::run(session, options).await,
        Command::Inbox => show_inbox(session).await,
        Command::Reply { id, text } => {
            human_commands::answer(session, id, HumanAnswer::Reply(text)).await
        }
        Command::Waive { id } => human_commands::answer(session, id, HumanAnswer::Waive).await,
        Command::Skip { id } => human_commands::answer(session, id, HumanAnswer::Skip).await,
        Command::Approve { id, for_run: true } => {
            human_commands::answer(session, id, HumanAnswer::ApproveForRun).await
        }
        Command::Approve { id, .. } => {
            human_commands::answer(session, id, HumanAnswer::Approve).await
        }
        Command::Deny { id } => human_commands::answer(session, id, HumanAnswer::Deny).await,
        Command::Say { role, text } => human_commands::say(session, &role, text).await,
        Command::Secret(options) => secret::run(session, options).await,
        Command::Stop => human_commands::stop(session).await,
        Command::Report(options) => report::run(session, options).await,
        Command::Try(options) => trying::run(session, options).await,
        Command::Pr(options) => pr::run(session, options).await,
        Command::Land(options) => land::run(session, options).await,
        Command::Gc(options) => gc::run(session, options).await,
    }
}

async fn status(session: &Session, run: Option<&str>) -> Result<Exit> {
    let folder = session.run_folder(run).await?;
    let live = crate::result::past_runs::is_live(&folder);
    let mut snapshot = RunStatus::of(&folder.history()?, live)
        .without_removed_commits()
        .await;
    if live {
        snapshot.read_outages(folder.stream());
    }
    session.console.show(&snapshot, || snapshot.to_string());
    Ok(Exit::Done)
}

async fn show_inbox(session: &Session) -> Result<Exit> {
    let mut items = inbox::items(&session.store().await?.require_current()?.history()?);
    for item in &mut items {
        item.text = session.console.redactor().hide_keys(&item.text);
    }
    let texts: Vec<_> = items.iter().map(|item| item.text.as_str()).collect();
    session.console.show(&items, || {
        if texts.is_empty() {
            "The inbox is empty.".into()
        } else {
            texts.join("\n\n")
        }
    });
    Ok(Exit::Done)
}
