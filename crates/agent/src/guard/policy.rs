//! What the mode and the rules say of a call: no, only if the human agrees, or yes.

use super::ToolNeed;
use super::action::{ActionSubject, ToolAction};
use super::rule::{Rule, RuleFault};
use super::shell::ShellScript;
use autobots_config::{
    BackendChoice, ClaudeFile, DeniedPaths, PathAnchors, PathUse, PermissionMode, Settings,
    path_rule, unusable_rule,
};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;
use autobots_core::text::{counted, headline, listed, pattern};

/// The user's permission mode and rules, by which each tool call is refused, put to the human or allowed.
pub struct PermissionPolicy {
    mode: PermissionMode,
    /// The network needs no ask.
    is_online: bool,
    allow: Vec<Rule>,
    ask: Vec<Rule>,
    /// The deny rules, less those about paths.
    deny: Vec<Rule>,
    pub paths: DeniedPaths,
    /// For the human: which of Claude Code's rules hold here, and which do not.
    pub notices: Vec<String>,
}

impl PermissionPolicy {
    pub fn new(settings: &Settings, anchors: &PathAnchors) -> Result<Self> {
        settings.claude.fault.clone().map_or(Ok(()), Err)?;
        let given = &settings.permissions;
        let mut deny = given.deny.clone();
        deny.retain(|text| path_rule(text).is_none());
        let mut policy = Self {
            mode: given.mode,
            is_online: given.mode == PermissionMode::FullAccess || settings.sandbox.network,
            allow: rules("allow", &given.allow, anchors)?,
            ask: rules("ask", &given.ask, anchors)?,
            deny: rules("deny", &deny, anchors)?,
            paths: DeniedPaths::new(settings, anchors),
            notices: Vec::new(),
        };
        policy.paths.require_usable()?;
        for file in &settings.claude.files {
            policy.adopt(file, anchors)?;
        }
        policy.notices.extend(settings.claude.unobeyed.clone());
        if settings.sandbox.backend == BackendChoice::None
            && (policy.paths.hides_in_project() || !policy.paths.hidden_outside().is_empty())
        {
            policy.notices.push(
                "With `[sandbox] backend = \"none\"`, a command can still read the files that your rules deny.".into(),
            );
        }
        Ok(policy)
    }

    /// Takes over the deny rules of one of Claude Code's files.
    fn adopt(&mut self, file: &ClaudeFile, anchors: &PathAnchors) -> Result<()> {
        let mut foreign = Vec::new();
        for text in file.deny.iter().filter(|text| path_rule(text).is_none()) {
            // An address is denied with all of its host.
            let address = pattern!(r"^WebFetch\((?:domain:)?https?://([^/:)]+).*");
            match Rule::parse(&address.replace(text, "WebFetch(domain:$1)"), anchors) {
                Ok(rule) => self.deny.push(rule),
                Err(RuleFault::Foreign(_)) => foreign.push(format!("`{}`", headline(text, 200))),
                Err(RuleFault::Malformed(why)) => {
                    return Err(unusable_rule(text, Some(file), &why));
                }
            }
        }
        let place = file.path.display();
        let obeyed = file.deny.len() - foreign.len();
        if obeyed > 0 {
            let rules = counted(obeyed, "deny rule");
            self.notices.push(format!("Obeying {rules} from {place}."));
        }
        if !foreign.is_empty() {
            self.notices.push(format!(
                "These deny rules in {place} have no effect here, because no role has such a tool or option: {}.",
                listed(&foreign)
            ));
        }
        Ok(())
    }

    /// Refuses a denied command that a role names for the Verifier to run.
    pub fn admit_check(&self, command: &str) -> Result<(), String> {
        let mut script = ShellScript::read(command);
        // A check may well be a script that cannot be read. Only what it plainly runs is held against it.
        script.is_opaque = false;
        let action = ToolAction {
            tool: "bash".into(),
            need: ToolNeed::Shell,
            subject: ActionSubject::Command(command.into(), script),
            network: None,
            shown: String::new(),
        };
        match self.deny.iter().find(|rule| rule.touches(&action)) {
            Some(rule) => Err(format!(
                "The settings deny `{}`, for the Verifier too. Give a command that does without it.",
                rule.text
            )),
            None => Ok(()),
        }
    }

    /// Why the call may not run, whatever the human would say.
    pub fn refusal(&self, action: &ToolAction, role: Role, only_looks: bool) -> Option<String> {
        if let Some(rule) = self.deny.iter().find(|rule| rule.touches(action)) {
            return Some(match &action.subject {
                ActionSubject::Command(_, script) if script.is_opaque => format!(
                    "The settings deny `{}`, and it cannot be told what this command runs. Write its commands out plainly.",
                    rule.text
                ),
                _ => format!("The settings deny `{}`.", rule.text),
            });
        }
        if let ActionSubject::Paths(paths) = &action.subject {
            let usage = match action.need {
                ToolNeed::Read => PathUse::Reading,
                _ => PathUse::Changing,
            };
            let against = |path| self.paths.rule_against(usage, path);
            if let Some(rule) = paths.iter().find_map(against) {
                return Some(format!("The settings deny `{rule}`."));
            }
        }
        // The operating system keeps these roles' clones as they are.
        let is_frozen = (role == Role::Lead || role.plans()) && action.confined_command().is_some();
        let why = match self.mode {
            _ if action.is_read_only() => return None,
            _ if only_looks => "This subagent may only look",
            PermissionMode::ReadOnly if !is_frozen => "The mode is read-only",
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
    pub fn gives_network(&self, action: &ToolAction) -> bool {
        action.network.is_some()
            && (self.is_online
                || Rule::give_network(&self.allow, action)
                || self.asks_for_network(action))
    }

    fn asks_for_network(&self, action: &ToolAction) -> bool {
        self.ask
            .iter()
            .any(|rule| rule.is_for_network && rule.touches(action))
    }

    /// What the human must grant first: each rule that asks, and the network for this very command.
    pub fn grants_needed(&self, action: &ToolAction) -> Vec<String> {
        let asking = self.ask.iter().filter(|rule| rule.touches(action));
        let mut grants: Vec<_> = asking
            .map(|rule| format!("every call that matches {}", rule.text))
            .collect();
        if let ActionSubject::Command(command, _) = &action.subject
            && self.asks_for_network(action)
            && !self.is_online
            && !Rule::give_network(&self.allow, action)
        {
            grants.push(format!("the network for {command}"));
        }
        grants
    }
}

fn rules(list: &str, texts: &[String], anchors: &PathAnchors) -> Result<Vec<Rule>> {
    let parse = |text: &String| {
        Rule::parse(text, anchors).map_err(|(RuleFault::Malformed(why) | RuleFault::Foreign(why))| {
            Error::input(format!("the rule `{}` in permissions.{list} cannot be used: {why}", headline(text, 200)))
                .hint("Mend it in your settings. Rules look like \"bash(git push *)\", \"write_file(migrations/**)\" or \"mcp__server__*\".")
        })
    };
    texts.iter().map(parse).collect()
}
