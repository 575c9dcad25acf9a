//! `autobots skills`.

use serde_json::json;

use super::{Exit, Session};
use autobots_agent::skills::{Skill, Skills};
use autobots_config::UserFolders;
use autobots_core::error::Result;
use autobots_core::text::headline;

pub async fn run(session: &Session) -> Result<Exit> {
    let folders = UserFolders::find()?;
    let repo = session.repo().await.ok();
    let settings = session
        .settings(&folders, repo.as_ref(), session.config.as_deref())
        .await?;
    let place = repo
        .as_ref()
        .map(|repo| (repo.root.as_path(), repo.git_dir.as_path()));
    let skills = Skills::find(
        &folders,
        place,
        &settings.plugins,
        &crate::team::roles::prompts::BUILT_IN_SKILLS,
    );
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
        let about = if skill.card.is_manual {
            "Not offered to agents, because it sets disable-model-invocation.".into()
        } else {
            headline(&skill.card.description, 200)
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
