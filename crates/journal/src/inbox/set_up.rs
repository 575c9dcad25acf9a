//! The question that is asked when the project's checks cannot run.

use super::{InboxItem, InboxItemKind, commands, indented};
use crate::{AskId, SetupTrouble};
use autobots_core::plan::TaskId;
use autobots_core::text::{clip, headline, listed};

pub(super) fn question(id: AskId, task: &TaskId, trouble: &SetupTrouble) -> InboxItem {
    let mut lines = if trouble.hosts.is_empty() {
        about_checks(trouble)
    } else {
        about_hosts(&trouble.hosts)
    };
    let options = trouble.options().into_iter().zip(1..);
    lines.extend(options.map(|(option, number)| format!("  {number}. {option}")));
    lines.extend(commands(vec![
        ("To choose".into(), format!("reply {id} NUMBER")),
        (
            "To answer in your own words".into(),
            format!("reply {id} \"your answer\""),
        ),
    ]));
    InboxItem {
        id: id.to_string(),
        kind: InboxItemKind::Question,
        task: Some(task.clone()),
        title: lines[0].clone(),
        text: lines.join("\n"),
    }
}

fn about_hosts(hosts: &[String]) -> Vec<String> {
    vec![
        format!("May this project download from {}?", headline(&listed(hosts), 400)),
        "What happened: installing its dependencies needs that, and it is not one of the project's package registries. \
         No task has begun. Allow it if you know the name. Nothing can be uploaded there."
            .into(),
    ]
}

fn about_checks(trouble: &SetupTrouble) -> Vec<String> {
    let failing = trouble.commands.iter().take(5);
    let failing = listed(failing.map(|command| format!("`{}`", headline(command, 120))));
    let mut lines = vec![
        "The project's own checks do not work here. What do they need?".to_owned(),
        format!(
            "What happened: {failing} failed before any change, so no work could be checked. No task has begun."
        ),
    ];
    if let Some(block) = &trouble.account {
        let said = |text: &str| indented(&clip(text, 2000));
        lines.push(format!("A model looked, and says: {}", said(&block.reason)));
        lines.push(format!("It asks: {}", said(&block.question)));
        lines.extend(
            (block.recommendation.iter()).map(|advice| format!("It recommends: {}", said(advice))),
        );
    }
    lines.push(
        "If they need keys or passwords, give each with `autobots team secret NAME`, or name your file of them in `env_files`. If they need a database or another server, \
         add it to `services`. Those two settings go under [verify] in autobots.toml."
            .into(),
    );
    lines
}
