//! The `[[hooks]]` of every settings file, and what a repo's own must be trusted for.

use std::path::{Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::keys::{Problem, Takes};
use super::layer::Layer;
use super::{Folders, fingerprint, named_files};
use crate::error::Result;

pub const KEYS: Takes = Takes::List(&Takes::Table(&[
    ("on", Takes::OneOf(&HookEvent::NAMES)),
    ("command", Takes::Command),
    ("matcher", Takes::Text),
    (
        "roles",
        Takes::SomeOf(&["generator", "evaluator", "lead", "planner", "critic"]),
    ),
    ("timeout_secs", Takes::Count(1)),
]));

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookEvent {
    PreTool,
    PostTool,
    TaskStart,
    TaskAccepted,
    TaskBlocked,
    RunEnd,
}

impl HookEvent {
    const NAMES: [&str; 6] = [
        "pre_tool",
        "post_tool",
        "task_start",
        "task_accepted",
        "task_blocked",
        "run_end",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookSettings {
    pub on: HookEvent,
    pub command: String,
    pub matcher: Option<String>,
    pub roles: Option<Vec<String>>,
    pub timeout_secs: Option<u64>,
    /// The folder of the plugin that brings it.
    #[serde(skip)]
    pub plugin: Option<PathBuf>,
}

impl HookSettings {
    /// The matcher, read as Claude Code reads it: a list of plain names is exact, and anything else is searched for.
    pub fn tools(&self) -> Result<Regex, regex::Error> {
        let matcher = self.matcher.as_deref().unwrap_or_default().trim();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-|, ".contains(c);
        match matcher {
            "" | "*" => Regex::new(""),
            names if names.chars().all(is_plain) => Regex::new(&format!(
                "^(?:{})$",
                names.replace(' ', "").replace(',', "|")
            )),
            pattern => Regex::new(pattern),
        }
    }

    /// What the user agrees to: the hook, and the contents of each file of the project that it names.
    pub(super) fn to_trust(&self, project: &Path, folders: &Folders) -> Result<String> {
        let mut line = format!("hooks.{} = {:?}", self.on.name(), self.command);
        line.extend(self.matcher.iter().map(|tools| format!(", on {tools:?}")));
        line.extend(self.roles.iter().map(|roles| format!(", for {roles:?}")));
        for file in named_files(self, project, &folders.home) {
            line += &format!(", with {file:?} ({})", fingerprint(&project.join(&file))?);
        }
        Ok(line)
    }
}

/// They add up, so that a later file cannot take an earlier one's away.
pub fn all(layers: &[Layer]) -> Result<Vec<HookSettings>> {
    let mut hooks = Vec::new();
    for hook in layers.iter().map(of).collect::<Result<Vec<_>>>()?.concat() {
        if !hooks.contains(&hook) {
            hooks.push(hook);
        }
    }
    Ok(hooks)
}

pub fn asked_by_repo(layers: &[Layer], folders: &Folders) -> Result<Vec<String>> {
    let mut asked = Vec::new();
    for layer in layers.iter().filter(|layer| !layer.trusted) {
        for hook in of(layer)? {
            asked.push(hook.to_trust(layer.folder(), folders)?);
        }
    }
    Ok(asked)
}

fn of(layer: &Layer) -> Result<Vec<HookSettings>> {
    let listed = layer.table.get("hooks").and_then(toml::Value::as_array);
    let hooks = listed.into_iter().flatten().zip(1..);
    hooks
        .map(|(hook, number)| checked(hook, number).map_err(|problem| layer.error(problem)))
        .collect()
}

fn checked(table: &toml::Value, number: usize) -> Result<HookSettings, Problem> {
    let wrong = |what: &str, hint: &str| {
        let key = ["hooks", &number.to_string()];
        Problem::new(&key, format!("hook {number} {what}"), hint)
    };
    let hook = table.clone().try_into::<HookSettings>().ok();
    let hook = hook
        .filter(|hook| !hook.command.trim().is_empty())
        .ok_or_else(|| {
            wrong(
                "needs both `on` and `command`",
                r#"For example: on = "pre_tool" and command = "./policy.sh""#,
            )
        })?;
    let is_on_tools = matches!(hook.on, HookEvent::PreTool | HookEvent::PostTool);
    if !is_on_tools && (hook.matcher.is_some() || hook.roles.is_some()) {
        return Err(wrong(
            &format!("runs on {}, which has no tool or role", hook.on.name()),
            "Remove `matcher` and `roles`. They are for pre_tool and post_tool.",
        ));
    }
    if hook.tools().is_err() {
        return Err(wrong(
            "has a matcher that is not a regular expression",
            r#"For example: matcher = "Write|Edit", or "mcp__.*". Look-around is not supported."#,
        ));
    }
    Ok(hook)
}
