//! The question that is asked when the project's checks cannot run.

use super::{Item, Kind, commands, indented};
use crate::journal::{AskId, Trouble};
use crate::plan::TaskId;
use crate::text::{clip, headline, listed};

pub(super) fn question(id: AskId, task: &TaskId, trouble: &Trouble) -> Item {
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
        title: title.into(),
        text: lines.join("\n"),
    }
}
