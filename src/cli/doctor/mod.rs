//! `autobots doctor`: says what this machine or repo lacks. It spends no tokens, unless it is asked to repair.

mod browser;
mod bundle;
mod checks;

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::aside::Aside;
use super::new_project::NewProject;
use super::{Exit, Session};
use crate::run::RunOptions;
use crate::run::preflight::{WEAKER_SANDBOX_FIX, check_repo};
use crate::run::self_test::{self, Needs};
use crate::team::roles::prompts::Prompts;
use crate::watch::notice;
use crate::watch::notice::NoticeOrigin;
use autobots_agent::guard::PermissionPolicy;
use autobots_agent::hooks::UserHooks;
use autobots_config::{BackendChoice, NotifySettings, Settings, UserFolders};
use autobots_core::error::{Error, Result};
use autobots_core::packages::Project;
use autobots_core::text::listed;
use autobots_git::Repo;
use autobots_model::Models;
use autobots_sandbox::SandboxLauncher;
use autobots_verify::CloneCache;

#[derive(Args)]
pub struct Options {
    /// Instead, send a test to the desktop and to each notification sink
    #[arg(long)]
    notify: bool,
    /// If the project's checks cannot run, have a model find the settings that they need
    #[arg(long, conflicts_with = "notify")]
    repair: bool,
    /// Also write what was found to one file, with no secrets, for a bug report
    #[arg(long, conflicts_with = "notify")]
    bundle: bool,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    ok: bool,
    detail: String,
    fix: Option<String>,
}

fn row(name: &'static str, result: Result<Vec<String>>) -> Row {
    match result {
        Ok(lines) => Row {
            name,
            ok: true,
            detail: lines.join("\n"),
            fix: None,
        },
        Err(error) => Row {
            name,
            ok: false,
            detail: error.message,
            fix: error.hint,
        },
    }
}

pub async fn run(session: &Session, options: &Options) -> Result<Exit> {
    let folders = UserFolders::find()?;
    let repo = session.repo_or_planned().await;
    let settings = session
        .settings(&folders, repo.as_ref().ok(), session.config.as_deref())
        .await?;
    if options.notify {
        let origin = NoticeOrigin::new(
            repo.as_ref().map_or(&session.dir, |repo| &repo.root),
            "doctor",
        );
        let rows = try_sinks(session, &settings.notify, &origin).await;
        return Ok(report(
            session,
            &rows,
            ("FAILED", None),
            [
                if cfg!(target_os = "macos") {
                    "Did a notice show? If not, open System Settings, then Notifications, and allow Script Editor. If it is not listed, open Script Editor, and run `display notification \"Hello\"` in it once."
                } else {
                    "Look for the test wherever it was sent."
                },
                "Fix what failed, then run this again.",
            ],
        ));
    }
    let launcher = SandboxLauncher::probe(&settings.sandbox, &folders).await;
    let launcher = launcher.map(|launcher| launcher.limited(&settings.limits));
    let new = NewProject::find(session, None).await;
    let is_untried = matches!(&new, Ok(Some(project)) if project.files.holds_work);
    let mut rows = vec![
        row("repo", check(repo.clone(), new).await),
        row(
            "sandbox",
            launcher
                .clone()
                .and_then(|launcher| sandbox(&launcher, &settings, &folders)),
        ),
    ];
    let detected =
        autobots_workspace::detect_project(repo.as_ref().map_or(&session.dir, |repo| &repo.root));
    if let (Ok(launcher), true) = (&launcher, rows[1].ok) {
        let tried = self_test::run(launcher, &folders, &Needs::all(&detected)).await;
        rows.push(row(
            "tried",
            tried.map(|names| vec![format!("These work in it: {}.", names.join(", "))]),
        ));
        let (page, fix) = Box::pin(browser::describe(launcher, &settings, &folders)).await;
        rows.push(Row {
            fix,
            ..row("browser", Ok(vec![page]))
        });
    }
    rows.push(row("models", models(&settings).await));
    let programs = autobots_model::installed::describe(&settings).await;
    rows.extend((!programs.is_empty()).then(|| row("engines", Ok(programs))));
    if let (Some(name), Ok(launcher)) = (&settings.verify.image, &launcher) {
        rows.push(row(
            "image",
            image(name, &detected, &settings, launcher).await,
        ));
    }
    if repo.is_ok() {
        rows.push(row("project", Ok(project(&detected, &settings))));
    }
    if let Ok(repo) = &repo
        && let cache = CloneCache::for_team(&folders, repo)
        && let Some(executor) =
            crate::run::executor::remote_executor(repo, &settings, &cache).transpose()
    {
        rows.push(row("workers", async { executor?.examine().await }.await));
    }
    let checkout = repo.as_ref().map_or(&session.dir, |repo| &repo.root);
    rows.extend(
        autobots_agent::mcp::describe(&settings, &folders, checkout).map(|found| row("mcp", found)),
    );
    if let Ok(repo) = &repo
        && !(settings.hooks.is_empty() && settings.plugins.is_empty())
    {
        let hooks = UserHooks::gather(&settings, &folders, &repo.root, &[]);
        rows.push(row("hooks", hooks.map(|hooks| hooks.describe())));
    }
    if let Ok(repo) = &repo {
        let notices =
            PermissionPolicy::new(&settings, &repo.anchors(&folders)).map(|rules| rules.notices);
        if !notices.as_ref().is_ok_and(Vec::is_empty) {
            rows.push(row("rules", notices));
        }
    }
    let is_safe_to_run = rows
        .iter()
        .all(|row| row.ok || !["repo", "sandbox", "tried", "image", "workers"].contains(&row.name));
    if let (Ok(repo), Ok(launcher), true) = (&repo, launcher, is_safe_to_run) {
        let run_options = RunOptions {
            models: None,
            repo: repo.clone(),
            folders: folders.clone(),
            settings: settings.clone(),
            config: session.config.clone(),
            jobs: None,
            first_files: None,
            waits: false,
            yes: false,
            plan_only: false,
            reporter: Arc::new(Aside(session.console.clone())),
        };
        let ran = checks::run(session, &run_options, launcher, options.repair);
        rows.push(row("checks", Box::pin(ran).await));
    }
    rows.push(row("notify", sinks(&settings.notify)));
    let bundle = options
        .bundle
        .then(|| bundle::write(&text(&rows, "MISSING"), &settings, &folders));
    let bundle = bundle.transpose()?;
    let state = if is_untried {
        "Ready to start. With no commit yet, none of the project's checks has been run."
    } else {
        "All set."
    };
    Ok(report(
        session,
        &rows,
        ("MISSING", bundle),
        [
            &format!(
                "{state} Next, run `autobots team start \"GOAL\"`, or `autobots team start --plan FILE`."
            ),
            "Fix what is missing, then run this again.",
        ],
    ))
}

fn report(
    session: &Session,
    rows: &[Row],
    (bad, bundle): (&str, Option<PathBuf>),
    [if_ok, if_not]: [&str; 2],
) -> Exit {
    let ok = rows.iter().all(|row| row.ok);
    session
        .console
        .show(&json!({"ok": ok, "checks": rows, "bundle": bundle}), || {
            let file = bundle.iter().map(|path| {
                format!(
                    "\nFor a bug report, read this file and then send it: {}",
                    path.display()
                )
            });
            format!(
                "{}\n\n{}{}",
                text(rows, bad),
                if ok { if_ok } else { if_not },
                String::from_iter(file)
            )
        });
    if ok { Exit::Done } else { Exit::Unfit }
}

fn sinks(settings: &NotifySettings) -> Result<Vec<String>> {
    notice::check(settings)?;
    let sinks = notice::describe(settings).into_iter();
    Ok(sinks
        .map(|(name, state)| format!("{name}: {state}"))
        .collect())
}

async fn try_sinks(
    session: &Session,
    settings: &NotifySettings,
    origin: &NoticeOrigin,
) -> Vec<Row> {
    let tried = notice::try_each(settings, origin, session.console.redactor()).await;
    let rows = notice::describe(settings).into_iter().map(|(name, state)| {
        let result = match tried.iter().find(|(other, _)| *other == name) {
            Some((_, result)) => result.clone().map(|()| "the test was delivered".into()),
            None => Ok(state),
        };
        row(
            "notify",
            result.map(|state| vec![format!("{name}: {state}")]),
        )
    });
    rows.collect()
}

async fn check(repo: Result<Repo>, new: Result<Option<NewProject>>) -> Result<Vec<String>> {
    let next = new?.map(|project| project.describe());
    let repo = repo?;
    if repo.git_dir.exists() {
        check_repo(&repo).await?;
    }
    let criteria = listed(Prompts::load(&repo.root)?.rubric.keys());
    let mut lines = vec![repo.root.display().to_string()];
    lines.extend(next);
    lines.push(format!("work is graded on: {criteria}"));
    Ok(lines)
}

fn sandbox(
    launcher: &SandboxLauncher,
    settings: &Settings,
    folders: &UserFolders,
) -> Result<Vec<String>> {
    let backend = launcher.backend();
    let lines: Vec<String> = [backend.to_string()]
        .into_iter()
        .chain(backend.gaps().into_iter().map(Into::into))
        .collect();
    if backend.needs_consent()
        && settings.sandbox.backend == BackendChoice::Auto
        && !autobots_config::has_consent(folders, &backend.consent())
    {
        return Err(Error::environment(format!(
            "only a weaker sandbox works here: {}",
            lines.join("\n")
        ))
        .hint(WEAKER_SANDBOX_FIX));
    }
    Ok(lines)
}

async fn image(
    name: &str,
    project: &Project,
    settings: &Settings,
    launcher: &SandboxLauncher,
) -> Result<Vec<String>> {
    let launcher = launcher.in_image(name).await?;
    if settings.verify.setup.is_none()
        && let Some(program) = launcher
            .first_missing(autobots_workspace::needed_programs(project))
            .await?
    {
        return Err(Error::environment(format!(
            "this project needs `{program}`, and the image {name} has none"
        ))
        .hint(format!(
            "Give `[verify] image` an image that has {program}."
        )));
    }
    Ok(launcher.describe_image().into_iter().collect())
}

async fn models(settings: &Settings) -> Result<Vec<String>> {
    let models = Models::resolve(settings).await?;
    models.reach().await?;
    models.require_planning()?;
    Ok(models.chosen(true))
}

fn project(project: &Project, settings: &Settings) -> Vec<String> {
    let mut lines = project.describe();
    let gates = autobots_workspace::gate_commands(project, &settings.verify).into_iter();
    lines.extend(gates.map(|gate| format!("gate: `{}`", gate.command)));
    if lines.is_empty() {
        lines.push("No package was found, so only each task's own check will run. Set `verify.check` to add a gate.".into());
    }
    lines
}

fn text(rows: &[Row], bad: &str) -> String {
    let mut lines = Vec::new();
    for row in rows {
        let detail = [
            Some(row.detail.clone()),
            row.fix.as_ref().map(|fix| format!("Fix: {fix}")),
        ]
        .into_iter()
        .flatten();
        let detail = detail
            .collect::<Vec<_>>()
            .join("\n")
            .replace('\n', &format!("\n{:17}", ""));
        lines.push(format!(
            "{:8} {:7} {detail}",
            match (row.ok, &row.fix) {
                (true, None) => "ok",
                (true, Some(_)) => "warning",
                (false, _) => bad,
            },
            row.name
        ));
    }
    lines.join("\n")
}
