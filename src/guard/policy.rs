//! What the mode and the rules say of a call: no, only if the human agrees, or yes.

use super::action::{Action, Subject};
use super::rule::Rule;
use crate::config::{Mode, Settings};
use crate::error::{Error, Result};
use crate::handoff::Role;
use crate::text::headline;

pub struct Policy {
    mode: Mode,
    /// The network needs no ask.
    is_online: bool,
    allow: Vec<Rule>,
    ask: Vec<Rule>,
    deny: Vec<Rule>,
    /// What the guard scores by.
    pub rubric: String,
}

impl Policy {
    pub fn new(settings: &Settings) -> Result<Self> {
        let given = &settings.permissions;
        Ok(Self {
            mode: given.mode,
            is_online: given.mode == Mode::FullAccess || settings.sandbox.network,
            allow: rules("allow", &given.allow)?,
            ask: rules("ask", &given.ask)?,
            deny: rules("deny", &given.deny)?,
            rubric: include_str!("../../rubrics/action.md").into(),
        })
    }

    /// Why the call may not run, whatever the human would say.
    pub fn refusal(&self, action: &Action, role: Role, only_looks: bool) -> Option<String> {
        if let Some(rule) = self.deny.iter().find(|rule| rule.touches(action)) {
            return Some(match &action.subject {
                Subject::Command(_, script) if script.is_opaque => format!(
                    "The settings deny `{}`, and it cannot be told what this command runs. Write its commands out plainly.",
                    rule.text
                ),
                _ => format!("The settings deny `{}`.", rule.text),
            });
        }
        // The operating system keeps these roles' clones as they are.
        let is_frozen = (role == Role::Lead || role.plans()) && action.confined_command().is_some();
        let why = match self.mode {
            _ if action.is_read_only() => return None,
            _ if only_looks => "This subagent may only look",
            Mode::ReadOnly if !is_frozen => "The mode is read-only",
            _ => return None,
        };
        Some(format!(
            "{why}, and this call is not known to be read-only."
        ))
    }

    pub fn is_online(&self) -> bool {
        self.is_online
    }

    /// Whether the settings give a command that asks for it the whole network, and not the proxy.
    pub fn gives_network(&self, action: &Action) -> bool {
        action.network.is_some()
            && (self.is_online
                || Rule::give_network(&self.allow, action)
                || self.asks_for_network(action))
    }

    fn asks_for_network(&self, action: &Action) -> bool {
        self.ask
            .iter()
            .any(|rule| rule.is_for_network && rule.touches(action))
    }

    /// What the human must grant first: each rule that asks, and the network for this very command.
    pub fn grants_needed(&self, action: &Action) -> Vec<String> {
        let asking = self.ask.iter().filter(|rule| rule.touches(action));
        let mut grants: Vec<_> = asking
            .map(|rule| format!("every call that matches {}", rule.text))
            .collect();
        if let Subject::Command(command, _) = &action.subject
            && self.asks_for_network(action)
            && !self.is_online
            && !Rule::give_network(&self.allow, action)
        {
            grants.push(format!("the network for {command}"));
        }
        grants
    }
}

fn rules(list: &str, texts: &[String]) -> Result<Vec<Rule>> {
    let parse = |text: &String| {
        Rule::parse(text).map_err(|why| {
            Error::input(format!("the rule `{}` in permissions.{list} cannot be used: {why}", headline(text, 200)))
                .hint("Mend it in your settings. Rules look like \"bash(git push *)\", \"write_file(migrations/**)\" or \"mcp__server__*\".")
        })
    };
    texts.iter().map(parse).collect()
}
