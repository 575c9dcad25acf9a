//! The tools that load and propose skills. Doc comments on the argument types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentContext, ToolDenial};
use crate::skills::LONGEST_DESCRIPTION;
use autobots_core::handoff::said;
use autobots_core::skill_card::SkillCard;
use autobots_core::text::{clip, headline, listed, plain};
use autobots_journal::{Ask, JournalEntry};

const PAGE: usize = 48 * 1024;
/// The human has to read each one whole.
const LONGEST_BODY: usize = 8 * 1024;
const MOST_PROPOSALS: usize = 5;

/// Load a skill, or one of its files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoadSkill {
    name: String,
    #[serde(default)]
    #[schemars(with = "String")]
    file: Option<String>,
    #[serde(default)]
    #[schemars(with = "usize")]
    page: Option<usize>,
}

/// Propose steps that later tasks will need. They load once the human approves.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposeSkill {
    /// Such as `add-a-migration`.
    name: String,
    /// When to use it.
    description: String,
    body: String,
}

pub fn load(agent: &AgentContext, call: &LoadSkill) -> Result<String, String> {
    let skills = agent.resources.skills.refreshed();
    let skill = skills
        .get(call.name.trim())
        .filter(|skill| !skill.card.is_manual);
    let skill = skill.ok_or_else(|| {
        let names = listed(skills.offered().map(|skill| &skill.card.name));
        format!(
            "There is no skill `{}`. These exist: {}.",
            headline(&call.name, 80),
            clip(&names, 8 * 1024)
        )
    })?;
    let files = || clip(&listed(skill.files()), 4 * 1024);
    let text = match call.file.as_deref().filter(|file| !file.is_empty()) {
        Some(file) => skill.file(file).map_err(|why| {
            format!(
                "`{}` is not given, because {why}. The skill's files: {}.",
                headline(file, 200),
                files()
            )
        })?,
        None if skill.files().is_empty() => skill.card.body.clone(),
        None => format!(
            "{}\n\n[Its files, which you load with `file`: {}. They are not in your sandbox: to run a script, load it and write it to $TMPDIR.]",
            skill.card.body,
            files()
        ),
    };
    page(
        &agent.journal.redactor().hide_keys(&text),
        call.page.unwrap_or(1).max(1),
    )
}

fn page(text: &str, number: usize) -> Result<String, String> {
    let pages = text.len().div_ceil(PAGE).max(1);
    if number > pages {
        return Err(format!("The last page is {pages}."));
    }
    let edge = |page: usize| text.floor_char_boundary(page * PAGE);
    let shown = &text[edge(number - 1)..edge(number)];
    Ok(match shown {
        "" => "[It is empty.]".into(),
        _ if number == pages => shown.into(),
        _ => format!(
            "{shown}\n[Page {number} of {pages}. For more, give page {}.]",
            number + 1
        ),
    })
}

/// Whether an agent may propose a skill. One that has seen a hidden probe may not, or a skill could carry the
/// probe to the Generator.
pub fn may_propose(agent: &AgentContext) -> bool {
    !agent.is_subagent() && !agent.view(|_, state| state.review.has_seen_probes())
}

pub fn propose(agent: &AgentContext, call: ProposeSkill) -> Result<String, ToolDenial> {
    let card = SkillCard {
        name: call.name,
        description: headline(&call.description, usize::MAX),
        body: plain(&call.body).trim().to_owned(),
        is_manual: false,
    };
    said("description", &card.description)?;
    said("body", &card.body)?;
    let earlier: Vec<String> = agent.journal.read(|history| {
        let name = |entry: &JournalEntry| match entry {
            JournalEntry::Asked {
                ask: Ask::Skill(card),
                ..
            } => Some(card.name.clone()),
            _ => None,
        };
        history
            .lines()
            .iter()
            .filter_map(|line| name(&line.record.entry))
            .collect()
    });
    let refusal = if !card.is_well_named() {
        "`name` must be up to 64 lower-case letters, digits and single hyphens, such as `add-a-migration`."
    } else if card.description.chars().count() > LONGEST_DESCRIPTION
        || card.body.len() > LONGEST_BODY
    {
        "Keep the description within 1024 characters, and the body within 8 KB."
    } else if earlier.contains(&card.name) {
        "A skill of that name has been proposed already. Carry on with your task."
    } else if agent.resources.skills.refreshed().get(&card.name).is_some() {
        "A skill of that name exists. Load it, or choose another name."
    } else if earlier.len() >= MOST_PROPOSALS {
        "This run has proposed as many skills as it may. Carry on with your task."
    } else {
        agent.journal.record(JournalEntry::Asked {
            task: agent.task.clone(),
            role: agent.role,
            ask: Ask::Skill(card),
        })?;
        return Ok(
            "The human will see it, and it loads once they approve. Carry on with your task."
                .into(),
        );
    };
    Err(format!("Not proposed. {refusal}").into())
}
