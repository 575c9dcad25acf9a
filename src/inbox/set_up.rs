//! The question that is asked when the project's checks cannot run.

use super::{Item, Kind, commands, indented};
use crate::journal::{AskId, Trouble};
use crate::plan::TaskId;
use crate::text::{clip, headline, listed};

pub(super) fn question(id: AskId, task: &TaskId, trouble: &Trouble) -> Item {
    let mut lines = if trouble.hosts.is_empty() {
        about_checks(trouble)
    } else {
        about_hosts(&trouble.hosts)
    };
    let options = trouble.options().into_iter().zip(1..);
    lines.extend(options.map(|(option, number)| format!("  {number}. {option}")));
    lines.extend(commands(vec![(
        "To choose, or say in your own words what they need".into(),
        format!("reply {id} 1"),
    )]));
    Item {
        id: id.to_string(),
        kind: Kind::Question,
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

fn about_checks(trouble: &Trouble) -> Vec<String> {
    let title = "The project's own checks cannot run here. What do they need?";
    let failing = trouble.commands.iter().take(5);
    let failing = listed(failing.map(|command| format!("`{}`", headline(command, 120))));
    let mut lines = vec![
        title.to_owned(),
        format!(
            "What happened: {failing} failed before any change, so nothing could be checked. No task has begun."
        ),
    ];
    lines.extend((trouble.account.iter()).map(|account| {
        format!(
            "The model that looked says: {}",
            indented(&clip(account, 2000))
        )
    }));
    lines.push(
        "If they need keys or passwords, name your file of them in `env_files`. If they need a database or another server, \
         add it to `services`. Both go under [verify] in autobots.toml."
            .into(),
    );
    lines
}
