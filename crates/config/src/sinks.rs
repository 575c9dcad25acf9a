//! Checks that each notification sink has the keys that its kind needs, and no others.

use toml::{Table, Value};

use super::keys::Problem;

/// The name under which the desktop's deliveries are reported and recorded.
pub const DESKTOP: &str = "desktop";

pub fn all(settings: &Table) -> impl Iterator<Item = (&String, &Table)> {
    let sinks = settings
        .get("notify")
        .and_then(|notify| notify.get("sinks")?.as_table());
    sinks
        .into_iter()
        .flatten()
        .filter_map(|(name, sink)| Some((name, sink.as_table()?)))
}

pub fn check(merged: &Table) -> Result<(), Problem> {
    all(merged).try_for_each(|(name, sink)| check_one(name, sink))
}

fn check_one(name: &str, sink: &Table) -> Result<(), Problem> {
    let wrong = |key: &[&str], what: &str, hint: &str| {
        let key = [&["notify", "sinks", name], key].concat();
        Err(Problem::new(&key, format!("the sink {name} {what}"), hint))
    };
    let text = |key| sink.get(key).and_then(Value::as_str);
    if name == DESKTOP {
        return wrong(
            &[],
            "has a name that is taken",
            "Choose another name. `desktop = true` under [notify] turns on the desktop.",
        );
    }
    let Some(kind) = text("kind") else {
        return wrong(
            &[],
            "has no kind",
            r#"Add kind = "slack", "discord", "ntfy", "webhook" or "command"."#,
        );
    };
    let unused: &[&str] = match kind {
        "command" => &["url", "url_env", "token_env"],
        "slack" | "discord" => &["command", "token_env"],
        _ => &["command"],
    };
    if let Some(key) = unused.iter().find(|key| sink.contains_key(**key)) {
        return wrong(
            &[key],
            &format!("is of kind {kind}, which takes no `{key}`"),
            "Remove that key, or change the kind.",
        );
    }
    match (kind, text("url"), text("url_env")) {
        ("command", ..) if text("command").is_none_or(|line| line.trim().is_empty()) => wrong(
            &[],
            "has no command",
            r#"For example: command = "~/bin/notify.sh""#,
        ),
        ("command", ..) | (_, Some(_), None) | (_, None, Some(_)) => Ok(()),
        (_, None, None) => wrong(
            &[],
            "has no address",
            "Give it `url`, or `url_env` with the name of a variable that holds the address.",
        ),
        (_, Some(_), Some(_)) => wrong(
            &[],
            "has both `url` and `url_env`",
            "Keep one. The other may be in an earlier settings file.",
        ),
    }
}
