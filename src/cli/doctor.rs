//! `autobots doctor`. It runs none of the project's code and spends no tokens.

use serde::Serialize;
use serde_json::json;

use super::{Exit, Session};
use crate::agent::Prompts;
use crate::config::{self, BackendChoice, Folders, Settings};
use crate::error::{Error, Result};
use crate::model::Models;
use crate::project::Project;
use crate::repo::Repo;
use crate::sandbox::Launcher;
use crate::team::check_repo;
use crate::text::listed;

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

pub async fn run(session: &Session) -> Result<Exit> {
    let (folders, repo) = (Folders::find()?, session.repo().await);
    let settings = session
        .settings(&folders, repo.as_ref().ok(), session.config.as_deref())
        .await?;
    let launcher = Launcher::probe(&settings.sandbox, &folders).await;
    let mut rows = vec![
        row("repo", check(repo.clone()).await),
        row(
            "sandbox",
            launcher
                .clone()
                .and_then(|launcher| sandbox(&launcher, &settings, &folders)),
        ),
        row("models", models(&settings).await),
    ];
    if let (Some(name), Ok(launcher)) = (&settings.verify.image, &launcher) {
        let project = repo.as_ref().map(|repo| Project::detect(&repo.root));
        let project = project.unwrap_or_default();
        rows.push(row(
            "image",
            image(name, &project, &settings, launcher).await,
        ));
    }
    if let (Ok(repo), Ok(launcher)) = (&repo, &launcher) {
        rows.push(row("project", project(repo, &settings, launcher)));
    }
    let ok = rows.iter().all(|row| row.ok);
    session
        .console
        .show(&json!({"ok": ok, "checks": rows}), || text(&rows, ok));
    Ok(if ok { Exit::Done } else { Exit::Unfit })
}

async fn check(repo: Result<Repo>) -> Result<Vec<String>> {
    let repo = repo?;
    check_repo(&repo).await?;
    let criteria = listed(Prompts::load(&repo.root)?.rubric.keys());
    Ok(vec![
        repo.root.display().to_string(),
        format!("work is graded on: {criteria}"),
    ])
}

fn sandbox(launcher: &Launcher, settings: &Settings, folders: &Folders) -> Result<Vec<String>> {
    let backend = launcher.backend();
    let lines: Vec<String> = [backend.to_string()]
        .into_iter()
        .chain(backend.gaps().into_iter().map(Into::into))
        .collect();
    if lines.len() > 1
        && settings.sandbox.backend == BackendChoice::Auto
        && !config::has_consent(folders, &backend.consent())
    {
        return Err(Error::environment(format!(
            "only a weaker sandbox works here: {}",
            lines.join("\n")
        ))
        .hint("Install bubblewrap, or accept this one with `autobots trust --sandbox`."));
    }
    Ok(lines)
}

async fn image(
    name: &str,
    project: &Project,
    settings: &Settings,
    launcher: &Launcher,
) -> Result<Vec<String>> {
    let launcher = launcher.in_image(name).await?;
    if settings.verify.setup.is_none()
        && let Some(program) = launcher.first_missing(project.programs()).await?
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
    Ok(models.chosen())
}

fn project(repo: &Repo, settings: &Settings, launcher: &Launcher) -> Result<Vec<String>> {
    let project = Project::detect(&repo.root);
    let missing = project
        .programs()
        .into_iter()
        .find(|program| which::which_in(program, Some(launcher.path()), "/").is_err());
    if let Some(program) = missing.filter(|_| settings.verify.setup.is_none()) {
        return Err(Error::environment(format!(
            "this project needs `{program}`, and the sandbox has none"
        ))
        .hint(format!("Install {program}, and put it on your PATH.")));
    }
    let mut lines = project.describe();
    lines.extend(
        settings
            .verify
            .check
            .iter()
            .map(|check| format!("check, from your settings: {check}")),
    );
    if lines.is_empty() {
        lines.push("No package was found, so only each task's own check will run. Set `verify.check` to add a gate.".into());
    }
    Ok(lines)
}

fn text(rows: &[Row], ok: bool) -> String {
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
            if row.ok { "ok" } else { "MISSING" },
            row.name
        ));
    }
    lines.push(if ok {
        "\nAll set. Next, run `autobots team start --plan FILE`.".into()
    } else {
        "\nFix what is missing, then run this again.".into()
    });
    lines.join("\n")
}
