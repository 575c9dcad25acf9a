//! `autobots verify`: the Verifier's evidence on any range of commits, with no team and no model.

use std::time::Instant;

use clap::Args;
use serde_json::json;

use super::{Exit, Session};
use crate::run::preflight::consented_sandbox;
use crate::ui;
use autobots_config::UserFolders;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::plain;
use autobots_git::Repo;
use autobots_verify::{CloneCache, RangeEvidence, Verifier};

#[derive(Args)]
pub struct Options {
    /// Where the change starts, such as HEAD~1 [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Where it ends
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// End with your files as they are now, committed or not
    #[arg(long, conflicts_with = "head")]
    uncommitted: bool,
    /// The shell command that should show that the change works [default: the project's tests]
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
}

pub async fn run(session: &Session, options: &Options) -> Result<Exit> {
    let console = &session.console;
    let began = Instant::now();
    if options
        .check
        .as_ref()
        .is_some_and(|it| it.trim().is_empty())
    {
        return Err(Error::input("--check is empty")
            .hint("Give the command that runs the change's tests, such as --check \"npm test\"."));
    }
    super::session::log_to_terminal();
    let repo = session.repo().await?;
    repo.check_filters().await?;
    let named = match &options.base {
        Some(revision) => Some(commit(&repo, revision).await?),
        None => None,
    };
    let mut head = commit(&repo, &options.head).await?;
    let base = match named {
        Some(base) => base,
        None => match default_base(&repo, &head).await {
            Err(_) if options.uncommitted => head.clone(),
            found => found?,
        },
    };
    let base = repo.fork_point(&base, &head).await?.unwrap_or(base);
    if options.uncommitted {
        head = repo.snapshot(Some(&head)).await?;
    }
    if options.base.is_none() && repo.tree_of(&base)? == repo.tree_of(&head)? {
        return Err(Error::input("nothing differs from the default branch, so there is nothing to verify")
            .hint("For work that you have not committed, add --uncommitted. For the last commit, add --base HEAD~1."));
    }
    let mut gaps = vec![repo.gather(&base).await?, repo.gather(&head).await?];
    gaps.dedup();
    for gap in gaps.into_iter().flatten() {
        console.aside(&format!("note: {gap}"));
    }
    if options.head == "HEAD" && !options.uncommitted && !repo.uncommitted().await?.is_empty() {
        console
            .aside("note: your uncommitted work is not part of this. Only commits are verified, unless you add --uncommitted.");
    }
    let (verifier, _cache) = equip(session, &repo).await?;
    if let Some(branch) = repo.branch_named(&options.head).await {
        verifier.workspaces.clones.work_on(&branch);
    }
    if !console.json {
        console.aside(&format!(
            "Verifying {}..{} in a fresh clone.",
            base.short(),
            head.short()
        ));
    }

    let range = evidence(session, &verifier, (&base, &head), options.check.as_deref()).await?;
    let value = json!({
        "verdict": range.proof, "checks": range.checks, "base": base, "head": head,
        "runs": range.runs, "millis": began.elapsed().as_millis(), "setup_millis": range.setup_millis, "check_millis": range.check_millis,
        "worker": range.worker,
    });
    let place = range
        .worker
        .iter()
        .map(|worker| format!("\n{}", plain(&worker.to_string())));
    console.show(&value, || {
        ui::evidence(range.proof, &range.checks) + &place.collect::<String>()
    });
    Ok(if range.proof.is_sound() {
        Exit::Done
    } else {
        Exit::HumanNeeded
    })
}

/// The default branch, here or else on `origin`. On that branch itself, it is what has been pushed.
async fn default_base(repo: &Repo, head: &CommitId) -> Result<CommitId> {
    let name = repo.branch_to_land_on("").await?;
    let mut found = name
        .iter()
        .map(|name| repo.tip(name))
        .collect::<Result<Vec<_>>>()?;
    for branch in name
        .as_deref()
        .into_iter()
        .chain(["HEAD", "main", "master", "trunk"])
    {
        found.push(repo.resolve(&format!("refs/remotes/origin/{branch}")).await);
    }
    let found = Vec::from_iter(found.into_iter().flatten());
    let nearest = match &found[..] {
        // A local branch that has fallen behind would count other people's commits as the change.
        [local, pushed, ..] if local == head || repo.contains(pushed, local)? => Some(pushed),
        _ => found.first(),
    };
    nearest.cloned().ok_or_else(|| {
        Error::input("this repo has no default branch to compare with")
            .hint("Name where the change starts with --base.")
    })
}

/// The Verifier's evidence, redacted. With no `check`, the project's tests serve.
pub(super) async fn evidence(
    session: &Session,
    verifier: &Verifier,
    (base, head): (&CommitId, &CommitId),
    check: Option<&str>,
) -> Result<RangeEvidence> {
    let console = &session.console;
    let range = tokio::select! {
        range = verifier.range(base, head, check.unwrap_or_default()) => range,
        _ = tokio::signal::ctrl_c(), if verifier.executor.is_some() => Err(Error::environment("the verification was stopped")),
    };
    verifier
        .tidy()
        .await
        .inspect(|warning| console.aside(warning));
    let mut range = range?;
    let redactor = verifier.workspaces.setup_context.redactor();
    for check in &mut range.checks {
        check.detail = redactor.redact(&check.detail);
        if let Some(run) = &mut check.run {
            (run.command, run.output) =
                (redactor.redact(&run.command), redactor.redact(&run.output));
        }
    }
    Ok(range)
}

/// Makes a Verifier for a command that has no team. Keep the `CloneCache` alive, since it
/// reserves the Verifier's folder.
pub(super) async fn equip(session: &Session, repo: &Repo) -> Result<(Verifier, CloneCache)> {
    let console = &session.console;
    let folders = UserFolders::find()?;
    let settings = session
        .settings(&folders, Some(repo), session.config.as_deref())
        .await?;
    let launcher = consented_sandbox(&settings, &folders, console).await?;
    let backend = launcher.backend();
    for gap in backend.gaps().iter().filter(|_| backend.needs_consent()) {
        console.aside(&format!("note: {gap}"));
    }
    let cache = CloneCache::beside_any_team(launcher.folders(), repo)?;
    let verifier =
        crate::run::executor::new_verifier(repo, &settings, &folders, launcher, &cache).await?;
    tell_of_waits(&verifier, console);
    if let Some(line) = verifier.readiness().await? {
        console.aside(&line);
    }

    Ok((verifier, cache))
}

/// Has the console say when a job waits for a worker. With no team, there are no watchers to say so.
pub(super) fn tell_of_waits(verifier: &Verifier, console: &ui::Console) {
    if let Some(executor) = &verifier.executor {
        let console = console.clone();
        executor.tell_through(std::sync::Arc::new(move |text| console.aside(&text)));
    }
}

pub(super) async fn commit(repo: &Repo, revision: &str) -> Result<CommitId> {
    repo.resolve(revision).await.ok_or_else(|| {
        Error::input(format!("`{revision}` names no commit in this repo"))
            .hint("Give a branch, a tag or a commit id. In CI, fetch the base first: a shallow checkout lacks it.")
    })
}
