//! `autobots skills`.

use serde_json::json;

use super::{Exit, Session};
use crate::config::Folders;
use crate::error::Result;
use crate::skills::{Skill, Skills};
use crate::text::headline;

pub async fn run(session: &Session) -> Result<Exit> {
    let (folders, repo) = (Folders::find()?, session.repo().await.ok());
    let settings = session
        .settings(&folders, repo.as_ref(), session.config.as_deref())
        .await?;
    let place = repo
        .as_ref()
        .map(|repo| (repo.root.as_path(), repo.git_dir.as_path()));
    let skills = Skills::find(&folders, place, &settings.plugins);
    let as_json = |skill: &Skill| {
        json!({
            "name": skill.card.name,
            "description": skill.card.description,
            "origin": skill.origin,
            "folder": skill.folder.as_ref().map(|folder| folder.to_string_lossy()),
            "offered": !skill.card.is_manual,
        })
    };
    let as_lines = |skill: &Skill| {
        let about = match skill.card.is_manual {
            true => "Not offered to agents, because it sets disable-model-invocation.".into(),
            false => headline(&skill.card.description, 200),
        };
        format!(
            "{} ({})\n  {about}",
            skill.card.name,
            skills.place_of(skill)
        )
    };
    let all: Vec<_> = skills.all().iter().map(as_json).collect();
    session
        .console
        .show(&json!({"skills": all, "warnings": skills.warnings}), || {
            let warnings = skills
                .warnings
                .iter()
                .map(|warning| format!("warning: {warning}"));
            let lines: Vec<_> = skills.all().iter().map(as_lines).chain(warnings).collect();
            lines.join("\n")
        });
    Ok(Exit::Done)
}
