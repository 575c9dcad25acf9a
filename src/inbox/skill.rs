//! How a proposed skill is put to the human.

use super::{Item, Kind, commands, indented};
use crate::journal::{AskId, History};
use crate::plan::TaskId;
use crate::skills::Card;

pub fn proposal(id: AskId, task: &TaskId, card: &Card) -> Item {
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
    Item::approval(id, task, title, &lines)
}

pub fn is_proposal(history: &History, item: &Item) -> bool {
    item.kind == Kind::Approval
        && history
            .open_ask(&item.id)
            .is_some_and(|state| state.skill().is_some())
}
