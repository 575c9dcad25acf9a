//! A call as the rules and the guard see it.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::shell::ShellScript;
use super::{ToolNeed, resolve};
use autobots_model::ToolCall;

/// What a tool call would do, in the terms that the permission rules and the judge look at.
pub struct ToolAction {
    pub tool: String,
    pub need: ToolNeed,
    pub subject: ActionSubject,
    /// Why the command wants the network, if it does.
    pub network: Option<String>,
    /// All that matters of the call, as a person or the judge is shown it.
    pub shown: String,
}

/// What a rule's pattern is held against.
pub enum ActionSubject {
    Command(String, ShellScript),
    /// Relative to the clone: as it was written, and where it really leads.
    Paths(Vec<PathBuf>),
    Host(String),
    /// Of a skill.
    Name(String),
    Nothing,
}

impl ToolAction {
    pub fn of(call: &ToolCall, need: ToolNeed, root: &Path) -> Self {
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let text = |key: &str| arguments[key].as_str().unwrap_or_default();
        let host = reqwest::Url::parse(text("url"))
            .ok()
            .and_then(|url| Some(url.host_str()?.trim_end_matches('.').to_owned()));
        let (subject, shown) = match (need, host) {
            (ToolNeed::Shell, _) => (
                ActionSubject::Command(text("command").into(), ShellScript::read(text("command"))),
                text("command").into(),
            ),
            (_, Some(host)) => (ActionSubject::Host(host), arguments.to_string()),
            (ToolNeed::Read | ToolNeed::Write, _) if !text("path").is_empty() => (
                ActionSubject::Paths(places(root, text("path"))),
                text("path").into(),
            ),
            _ if call.name == "skill" => (
                ActionSubject::Name(text("name").trim().into()),
                arguments.to_string(),
            ),
            _ if arguments.is_null() => (ActionSubject::Nothing, call.arguments.clone()),
            _ => (ActionSubject::Nothing, arguments.to_string()),
        };
        let network = (need == ToolNeed::Shell && arguments["network"] == true)
            .then(|| text("reason").to_owned());
        let with = if network.is_some() {
            ", with the network"
        } else {
            ""
        };
        Self {
            tool: call.name.clone(),
            need,
            subject,
            shown: format!("{}{with}: {shown}", call.name),
            network,
        }
    }

    pub fn is_read_only(&self) -> bool {
        match &self.subject {
            ActionSubject::Command(_, script) => script.is_read_only() && self.network.is_none(),
            _ => self.need == ToolNeed::Read,
        }
    }

    /// The call's command, if that stays within the sandbox.
    pub fn confined_command(&self) -> Option<&str> {
        match &self.subject {
            ActionSubject::Command(command, _) if self.network.is_none() => Some(command),
            _ => None,
        }
    }
}

fn places(root: &Path, path: &str) -> Vec<PathBuf> {
    let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    let written: PathBuf = root.join(path).components().collect();
    let both = resolve(&written, &mut 0).into_iter().chain([written]);
    both.filter_map(|place| Some(place.strip_prefix(&root).ok()?.to_owned()))
        .collect()
}
