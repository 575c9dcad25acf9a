//! How a proposed skill is put to the human.

use super::{InboxItem, InboxItemKind, commands, indented};
use crate::{AskId, History};
use autobots_core::plan::TaskId;
use autobots_core::skill_card::SkillCard;

pub fn proposal(id: AskId, task: &TaskId, card: &SkillCard) -> InboxItem {
    let title = format!("A new skill is proposed: {}", card.name);
    let mut lines = vec![
        title.clone(),
        format!("When it would be used: {}", indented(&card.description)),
        format!("What it says:\n  | {}", indented(&card.body)),
        "What it holds up: nothing. You can also answer after the run, until you start another.".into(),
        "We recommend: Read all of it. Once approved, every agent in this repo may follow it, in later runs too.".into(),
    ];
    lines.extend(commands(vec![
        ("To add it".into(), format!("approve {id}")),
        ("To turn it down".into(), format!("deny {id}")),
    ]));
    InboxItem::approval(id, task, title, &lines)
}

pub fn is_proposal(history: &History, item: &InboxItem) -> bool {
    item.kind == InboxItemKind::Approval
        && history
            .open_ask(&item.id)
            .is_some_and(|state| state.skill().is_some())
}
