//! `autobots team pr`, and the comments that `team replan --from-pr` takes.

use crate::ui::EventKind;
use chrono::{SubsecRound, Utc};
use clap::Args;
use serde_json::json;

use super::equipping::{EquippedRun, Signals};
use crate::cli::aside::Aside;
use crate::cli::{Exit, Session};
use crate::result::gating::Gating;
use crate::result::pull_request::{
    Forge, PendingPush, PullDescription, PullRequest, PullState, room_beside,
};
use crate::result::report::{GateComparison, Report, TargetBranch};
use autobots_config::UserFolders;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_core::review::ReviewStep;
use autobots_core::text::counted;
use autobots_git::Repo;
use autobots_journal::{History, Journal, JournalEntry, RunStore};

#[derive(Args)]
pub struct Options {
    /// The git remote to push to; by default, the one that git would use
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// The branch that a new pull request merges into; by default, the forge's default branch
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// If the remote is a fork, open the pull request there, and not in the repo that it was forked from
    #[arg(long)]
    in_fork: bool,
    /// Open another pull request, though the last one was closed without merging
    #[arg(long)]
    new: bool,
    /// Push despite these hits of the secret scan, which you have looked at
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    allow: Vec<String>,
}

/// The run, and where its branch stands on the forge.
struct Standing {
    history: History,
    repo: Repo,
    forge: Forge,
    pull: Option<PullRequest>,
}

impl Standing {
    async fn find(session: &Session, remote: Option<&str>, in_fork: bool) -> Result<Self> {
        let history = session.store().await?.require_current()?.history()?;
        let run_spec = &history.run_spec;
        let at = async |dir| match Repo::discover(dir).await {
            Ok(repo) => Ok(repo),
            Err(_) => session.repo().await,
        };
        let checkout = at(&run_spec.checkout).await?;
        let repo = at(&run_spec.worktree).await?;
        let config = session.config.as_deref().or(run_spec.config.as_deref());
        let settings = session
            .settings(&UserFolders::find()?, Some(&checkout), config)
            .await?;
        let remote = repo.remote(remote, &run_spec.branch).await?;
        crate::run::secrets::learn_secrets(session.console.redactor(), run_spec).await;
        let mut forge =
            Forge::connect(remote, &settings.forges, session.console.redactor()).await?;
        let began = history.lines()[0].record.at.trunc_subsecs(0);
        let mut pull = forge.pull_of(&run_spec.branch, began).await?;
        if pull.is_none() && !in_fork && forge.turn_to_parent() {
            pull = forge.pull_of(&run_spec.branch, began).await?;
        }
        Ok(Self {
            history,
            repo,
            forge,
            pull,
        })
    }
}

pub async fn run(session: &Session, options: Options) -> Result<Exit> {
    let Standing {
        history,
        repo,
        forge,
        pull,
    } = Standing::find(session, options.remote.as_deref(), options.in_fork).await?;
    let console = &session.console;
    let branch = &history.run_spec.branch;
    let tip = &repo.tip(branch)?.ok_or_else(|| {
        Error::input(format!("the team's branch {branch} is gone"))
            .hint("Bring it back with `git branch`, or start a new run.")
    })?;
    let show = |action: &str, pull: &PullRequest, report: Option<&Report>, text: String| {
        let answer = report.map(|report| &report.answer);
        let value = json!({"action": action, "url": pull.html_url, "number": pull.number, "draft": pull.draft, "branch": branch, "commit": tip, "answer": answer});
        let short = report
            .map(|report| report.short() + "\n\n")
            .unwrap_or_default();
        console.show(&value, || format!("{short}{text}\n{}", pull.html_url));
        Ok(Exit::Done)
    };
    let merged = |pull: &PullRequest| {
        show(
            "merged",
            pull,
            None,
            format!(
                "Pull request {} is merged, and the branch has nothing new.",
                pull.number
            ),
        )
    };
    let in_state = |state| pull.as_ref().filter(|pull| pull.state() == state);
    if let Some(pull) = in_state(PullState::Merged).filter(|pull| pull.head.sha == tip.as_str()) {
        return merged(pull);
    }
    if let Some(pull) = in_state(PullState::Closed).filter(|_| !options.new) {
        return Err(Error::pause(format!(
            "nothing was pushed, because {} was closed without merging",
            pull.html_url
        ))
        .hint("Reopen it there, or open another with `autobots team pr --new`."));
    }
    let open = in_state(PullState::Open);
    let usual = pull
        .as_ref()
        .map_or(forge.default_branch(), |pull| &pull.base.branch);
    let base = options.base.as_deref().unwrap_or(usual);
    if let Some(pull) = open.filter(|_| base != usual) {
        return Err(
            Error::input(format!("{} already merges into {usual}", pull.html_url))
                .hint("Change its base there, or leave out --base."),
        );
    }

    let target = match TargetBranch::on_remote(&repo, &forge.remote.name, base).await {
        Some(target) => target,
        None => match repo.tip(base).ok().flatten() {
            Some(commit) => TargetBranch::at(base, commit),
            None => TargetBranch::of(&repo, &history.run_spec).await?,
        },
    };
    let gated = with_gate_compared(session, &history, &repo, tip, &target).await?;
    let report = Report::against(&gated, &repo, &target, &forge.redactor).await?;
    let issue = history
        .run_spec
        .plan_request
        .as_ref()
        .and_then(|it| it.issue);
    let closes = issue
        .map(|number| format!("Closes #{number}\n\n"))
        .unwrap_or_default();
    let proposal = PullDescription {
        title: report.title(),
        report: format!(
            "{closes}{}",
            report.markdown(
                &|path| forge.link(tip, path),
                room_beside(open)? - closes.len()
            )
        ),
        is_ready: report.answer.ship.goes_ahead(),
    };
    console.aside(&format!(
        "Scanning {branch} for secrets, then pushing it to {}.",
        forge.remote.name
    ));
    let push = PendingPush {
        repo: &repo,
        branch,
        tip,
        base,
        allowed: &options.allow,
    };
    let Some(warnings) = forge.push(push).await? else {
        let nothing = Error::input(format!("{branch} has nothing that {base} lacks"))
            .hint("See where the run stands with `autobots team status`.");
        return in_state(PullState::Merged).map_or(Err(nothing), merged);
    };
    for warning in warnings.iter() {
        console.aside(&format!("warning: {warning}"));
    }
    let (action, pull) = match open {
        Some(pull) => ("updated", forge.update(pull, &proposal).await?),
        None => ("opened", forge.open(branch, base, &proposal).await?),
    };
    let state = match (pull.draft, proposal.is_ready) {
        (false, true) => "It is ready for review.",
        (true, true) => "It stays a draft until you mark it as ready there.",
        (true, false) => {
            "It is a draft until it can be shipped. Run `autobots team pr` again then."
        }
        (false, false) => {
            "It cannot be shipped as it is, but the forge did not make it a draft. Do not merge it yet."
        }
    };
    show(
        action,
        &pull,
        Some(&report),
        format!(
            "Pushed {branch}, and {action} pull request {}. {state}",
            pull.number
        ),
    )
}

/// Gives the history with the gate run on `target` too, if the answer needs that. A pull request's base need not be the
/// commit that the run compared its failures with.
async fn with_gate_compared(
    session: &Session,
    history: &History,
    repo: &Repo,
    tip: &CommitId,
    target: &TargetBranch,
) -> Result<History> {
    let gate = GateComparison::of(history, repo, tip, &target.commit);
    if !history.run.is_done() || gate.on_branch.is_none() || gate.is_complete() {
        return Ok(history.clone());
    }
    let store = session.store().await?;
    let Some(lock) = store.try_lock()? else {
        return Ok(history.clone());
    };
    let equipped = EquippedRun::for_run(session, &history.run_spec).await?;
    let folder = store.folder(&history.run_spec.run);
    let (journal, _) = Journal::open(folder, lock, equipped.redactor.clone(), Box::new(|_, _| {}))?;
    let gating = Gating {
        journal: &journal,
        verifier: &equipped.verifier,
        target,
        reporter: &Aside(session.console.clone()),
    };
    let ended = equipped
        .until(Signals::listen()?, gating.complete(tip))
        .await?;
    ended.ok_or_else(|| Error::environment("the check was stopped, and nothing was pushed"))?;
    Ok(journal.read(History::clone))
}

/// The feedback for a replan: the user's `own` words, then the comments that no cycle has taken yet. It may be empty.
pub async fn feedback(session: &Session, remote: Option<&str>, own: &str) -> Result<String> {
    let Standing {
        history,
        forge,
        pull,
        ..
    } = Standing::find(session, remote, false).await?;
    let pull = pull.ok_or_else(|| {
        Error::input(format!("{} has no pull request", history.run_spec.branch))
            .hint("Open one with `autobots team pr`.")
    })?;
    let feedback = forge
        .feedback(&pull, &earlier_feedback(&session.store().await?), own.len())
        .await?;
    let summary = match (feedback.taken, feedback.failed_checks) {
        (0, 0) => format!(
            "{} has no new comments from people with write access, and no newly failed check.",
            pull.html_url
        ),
        (taken, 0) => format!("Took {} from {}", counted(taken, "comment"), pull.html_url),
        (taken, failed) => format!(
            "Took {} and {} from {}",
            counted(taken, "comment"),
            counted(failed, "failed check"),
            pull.html_url
        ),
    };
    session
        .console
        .event(Utc::now(), EventKind::Info, None, &summary);
    for note in &feedback.notes {
        session
            .console
            .event(Utc::now(), EventKind::Warning, None, note);
    }
    Ok(format!("{own}\n\n{}", feedback.words).trim().to_owned())
}

/// The feedback that every run here has taken, since several runs can share a pull request. Answers count too, because
/// a plan that awaits approval takes feedback as an answer.
fn earlier_feedback(store: &RunStore) -> Vec<String> {
    let words = |entry: &JournalEntry| match (entry, entry.step()) {
        (JournalEntry::PlanRequested { plan_request, .. }, _) => Some(plan_request.words.clone()),
        (_, Some(ReviewStep::Answered { text })) => Some(text.clone()),
        _ => None,
    };
    let histories: Vec<_> = store
        .runs()
        .iter()
        .filter_map(|run| run.history().ok())
        .collect();
    histories
        .iter()
        .flat_map(History::lines)
        .filter_map(|line| words(&line.record.entry))
        .collect()
}
