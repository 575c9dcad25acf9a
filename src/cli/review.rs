//! `autobots review`: evidence and a review for a pull request whose author is not trusted.

use clap::Args;
use serde_json::json;

use super::team::equipping::Signals;
use super::verify::commit;
use super::{Exit, Session};
use crate::result::pull_request::PullRequest;
use crate::result::review::{PullReview, ReviewHandler};
use crate::run::RunOptions;
use crate::run::preflight::consented_sandbox;
use crate::solo::consultation::Consultation;
use crate::team::roles::briefing::without_lockfiles;
use crate::team::roles::prompts::Prompts;
use autobots_agent::tools::Screenshot;
use autobots_config::{BackendChoice, PermissionMode, Settings, SettingsSources, UserFolders};
use autobots_core::error::{Cause, Error, ErrorContext, Result};
use autobots_core::handoff::{CommitId, Role};
use autobots_core::places::SHARED_FILE;
use autobots_core::text::markdown::quote;
use autobots_core::text::{clip, decode};
use autobots_git::Repo;
use autobots_journal::RunStore;
use autobots_model::Models;
use autobots_verify::{CloneCache, Verifier};
use autobots_workspace::SetupError;

#[derive(Args)]
pub struct Options {
    /// The pull request's number, or its address
    pr: String,
    /// Post the review on the pull request. A later one takes its place
    #[arg(long)]
    comment: bool,
    /// The git remote that has the pull request; by default, the usual one, or the repo that it is a fork of
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
}

pub async fn run(session: &Session, options: &Options) -> Result<Exit> {
    super::session::log_to_terminal();
    let console = &session.console;
    let repo = session.repo().await?;
    repo.check_filters().await?;
    let folders = UserFolders::find()?;
    let config = session.config.as_deref();
    let projects = session.settings(&folders, Some(&repo), config).await;
    let users = || -> Result<_> {
        Ok(autobots_config::load(&SettingsSources {
            folders: &folders,
            project: None,
            kept: None,
            local_is_tracked: true,
            flag: config,
        })?
        .settings)
    };
    let forge = session
        .forge(
            &repo,
            &projects.clone().or_else(|_| users())?,
            options.remote.as_deref(),
        )
        .await?;
    let pull = forge.pull(&options.pr).await?;
    let target = forge.download(&repo, &pull).await?;
    let head = commit(&repo, &pull.head.sha).await?;
    let base = repo
        .fork_point(&target, &head)
        .await?
        .unwrap_or(target.clone());
    let is_tainted = is_checked_out(&repo, &target, &head).await?;
    let settings = if is_tainted {
        console.aside("note: this checkout holds the pull request's own files, so none of the project's settings or instructions are read.");
        users()?
    } else {
        projects?
    };

    let settings = for_a_stranger(settings, &repo, &base)?;
    let models = Models::resolve(&settings).await?;
    let launcher = consented_sandbox(&settings, &folders, console).await?;
    // What a stranger's code builds or installs must never serve the user's own runs.
    let shelf = &launcher.folders().cache;
    let scratch = std::fs::create_dir_all(shelf)
        .and_then(|()| tempfile::tempdir_in(shelf))
        .or_could_not("make a folder")?;
    let mut verifier = Verifier::new(
        &repo,
        &settings,
        &folders,
        launcher,
        &CloneCache::apart(scratch.path(), &repo),
    )
    .await?;
    verifier.workspaces.setup_context.forget_held_secrets();
    console.aside(&format!(
        "Verifying {} at commit {}, in a fresh clone.",
        pull.html_url,
        head.short()
    ));
    let root = if is_tainted {
        let empty = scratch.path().join("nothing");
        std::fs::create_dir(&empty).or_could_not("make a folder")?;
        empty
    } else {
        repo.root.clone()
    };
    let run_options = session.unattended(Repo { root, ..repo }, folders, settings);
    let signals = Signals::listen()?;
    let reviewed = tokio::select! {
        reviewed = Box::pin(review(&run_options, models, &verifier, &pull, (&base, &head))) => reviewed,
        () = signals.first() => Err(Error::stopped("the review was stopped")),
    };
    verifier
        .tidy()
        .await
        .inspect(|warning| console.aside(warning));
    autobots_git::discard(scratch.keep()).await?;
    let (review, screenshots) = reviewed?;
    let review = autobots_journal::without_secrets(&review, &forge.redactor)?;

    let folder = RunStore::of(&run_options.repo.git_dir)
        .dir()
        .join("reviews");
    let path = folder.join(format!("{}.html", pull.number));
    let written = std::fs::create_dir_all(&folder)
        .and_then(|()| std::fs::write(&path, review.html(&screenshots, &forge.redactor)));
    written.or_could_not(format!("write {}", path.display()))?;
    let mut text = format!(
        "{}\n\nThe full review is a page for your browser:\n  {}",
        review.text(),
        path.display()
    );
    let mut value = json!(review);
    value["path"] = json!(path);
    if options.comment {
        let posted = forge
            .post_review(&pull, &forge.redactor.redact(&review.markdown()))
            .await
            .inspect_err(|_| console.aside(&text))?;
        text += &format!("\nIt is posted at {posted}");
        value["comment"] = json!(posted);
    }
    console.show(&value, || text);
    Ok(if review.passes() {
        Exit::Done
    } else {
        Exit::HumanNeeded
    })
}

/// Whether the checkout has any commit that only the pull request has.
async fn is_checked_out(repo: &Repo, target: &CommitId, head: &CommitId) -> Result<bool> {
    let Some(here) = repo.head().await else {
        return Ok(false);
    };
    let shared = repo.merge_base(&here, head).await;
    shared.map_or(Ok(false), |shared| Ok(!repo.contains(target, &shared)?))
}

/// The user's settings, less all that would give a stranger's code a secret or a way out.
fn for_a_stranger(mut settings: Settings, repo: &Repo, base: &CommitId) -> Result<Settings> {
    if settings.sandbox.backend == BackendChoice::None {
        return Err(Error::input("a pull request is reviewed only in a sandbox")
            .hint("Take `backend = \"none\"` out of your settings."));
    }
    // A value that the repo itself holds is no secret from its contributors.
    let public = decode(&repo.file(base, SHARED_FILE)?.unwrap_or_default());
    settings
        .verify
        .env
        .retain(|name, value| public.contains(name) && public.contains(&*value));
    settings.verify.env_files.clear();
    settings.sandbox.network = false;
    settings.permissions.allow.clear();
    if settings.permissions.mode == PermissionMode::FullAccess {
        settings.permissions.mode = PermissionMode::WorkspaceWrite;
    }
    settings.web.allow.clear();
    settings.mcp.clear();
    settings.plugins.clear();
    Ok(settings)
}

async fn review(
    run_options: &RunOptions,
    models: Models,
    verifier: &Verifier,
    pull: &PullRequest,
    (base, head): (&CommitId, &CommitId),
) -> Result<(PullReview, Vec<Screenshot>)> {
    let range = verifier.range(base, head, "").await?;
    let mut review = PullReview {
        number: pull.number,
        title: pull.title.clone(),
        head: head.clone(),
        verdict: range.proof,
        checks: verifier.masked(head, range.checks)?,
        review: None,
        unfinished: None,
    };
    let role = Role::Evaluator;
    let workspace = match verifier
        .workspaces
        .open(role, head, &Default::default(), &[])
        .await
    {
        Err(SetupError::Setup(_)) => return Ok((review, Vec::new())),
        opened => opened?,
    };
    let diff = verifier.diff_for_model(base, head).await?;
    let opening = format!(
        "# What its author says\n\n{}\n\n# The Verifier's evidence\n\n{}\n\n# The change, since commit {}\n\n{}",
        quote(&clip(
            &format!(
                "{}\n\n{}",
                pull.title,
                pull.body.as_deref().unwrap_or_default()
            ),
            8192
        )),
        crate::ui::evidence(review.verdict, &review.checks),
        base.short(),
        clip(&without_lockfiles(&diff), 48 * 1024),
    );
    let prompts = Prompts::load(&run_options.repo.root)?;
    let job = "Try a pull request as its user would, read its tests, and judge it";
    let consultation = Consultation {
        run_options,
        models,
        prompts: &prompts,
        verifier,
        role,
        commit: head,
        trusted: base,
        job,
    };
    run_options.say("The Evaluator is trying it.".to_owned());
    let judged = consultation
        .run(
            &workspace,
            &prompts.pull_request,
            &opening,
            ReviewHandler(&prompts.rubric),
        )
        .await;
    workspace.close().await;
    let (verdict, screenshots) = match judged {
        Err(error) if error.cause == Cause::Pause => {
            review.unfinished = Some(error.message);
            return Ok((review, Vec::new()));
        }
        judged => judged?,
    };
    review.review = Some(verdict);
    Ok((review, screenshots))
}
