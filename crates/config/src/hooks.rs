//! The `[[hooks]]` of every settings file, and what a repo's own must be trusted for.

use std::path::{Path, PathBuf};

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::Problem;
use super::layer::Layer;
use super::{UserFolders, fingerprint, named_files};
use autobots_core::error::Result;
use autobots_core::hook_event::HookEvent;

// One `[[hooks]]` table: a command of the user's, and when it runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HookSettings {
    /// The event.
    pub on: HookEvent,
    /// A shell command, which gets the event as JSON on its input.
    #[schemars(extend("format" = "command"))]
    pub command: String,
    /// The tools that it is for, as in Claude Code.
    pub matcher: Option<String>,
    /// The roles that it is for.
    #[schemars(extend("format" = "roles"))]
    pub roles: Option<Vec<String>>,
    /// How long it may take.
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
    pub(super) fn to_trust(&self, project: &Path, folders: &UserFolders) -> Result<String> {
        let mut line = format!("hooks.{} = {:?}", self.on.name(), self.command);
        line.extend(self.matcher.iter().map(|tools| format!(", on {tools:?}")));
        line.extend(self.roles.iter().map(|roles| format!(", for {roles:?}")));
        for file in named_files(self, project, &folders.home) {
            line += &format!(", with {file:?} ({})", fingerprint(&project.join(&file))?);
        }
        Ok(line)
    }
}

/// The hooks of all the files. They add up, so that a later file cannot take an earlier one's away.
pub fn all(layers: &[Layer]) -> Result<Vec<HookSettings>> {
    let mut hooks = Vec::new();
    for hook in layers.iter().map(of).collect::<Result<Vec<_>>>()?.concat() {
        if !hooks.contains(&hook) {
            hooks.push(hook);
        }
    }
    Ok(hooks)
}

pub fn asked_by_repo(layers: &[Layer], folders: &UserFolders) -> Result<Vec<String>> {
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
