//! One rule of `[permissions]`, such as `bash(git push *)`, and the calls that it covers.

use regex::Regex;

use super::BuiltInTool;
use super::action::{ActionSubject, ToolAction};
use autobots_config::{PathAnchors, PathPattern, split_rule};
use autobots_core::text::{listed, pattern};

const NETWORK: &str = "network";
const WEB_FETCH: &str = "web_fetch";
/// Claude Code's names, where they differ from ours by more than their capitals.
const SPELLINGS: [(&str, &str); 10] = [
    ("agent", "subagent"),
    ("task", "subagent"),
    ("askuserquestion", "interview"),
    ("ls", "glob"),
    ("read", "read_file"),
    ("write", "write_file"),
    ("edit", "edit_file"),
    ("multiedit", "edit_file"),
    ("webfetch", WEB_FETCH),
    ("websearch", "web_search"),
];

/// One parsed rule of `[permissions]`: the tools that it names, and the pattern that a call must match.
pub struct Rule {
    pub text: String,
    tools: Regex,
    pub is_for_network: bool,
    pattern: Option<Pattern>,
}

enum Pattern {
    Command(Regex),
    Path(PathPattern),
    Host(Regex),
    Name(Regex),
}

/// Why a rule cannot be used.
pub enum RuleFault {
    Malformed(String),
    /// It is about a tool, or an option of one, that no role has.
    Foreign(String),
}

impl From<String> for RuleFault {
    fn from(why: String) -> Self {
        Self::Malformed(why)
    }
}

impl Rule {
    pub fn parse(text: &str, anchors: &PathAnchors) -> Result<Self, RuleFault> {
        let (tool, inner) = split_rule(text)
            .ok_or_else(|| "it is neither `tool` nor `tool(pattern)`".to_owned())?;
        let lower = tool.to_lowercase();
        let name = SPELLINGS
            .iter()
            .find(|(theirs, _)| *theirs == lower)
            .map_or(lower.as_str(), |(_, ours)| ours);
        let tools = match name {
            NETWORK => "bash".into(),
            // Either can change a file, and a search can show one.
            "write_file" | "edit_file" => "write_file|edit_file".into(),
            "read_file" if inner.is_some() || lower == "read" => "read_file|grep|outline".into(),
            _ if name.starts_with("mcp__") && name.len() > 5 => {
                format!("{}(?:__.*)?", starred(name))
            }
            _ => starred(name),
        };
        let tools = whole(&format!("(?i:{tools})"))?;
        if !name.starts_with("mcp__")
            && !BuiltInTool::names()
                .chain([WEB_FETCH, "mcp__server__tool"])
                .any(|known| tools.is_match(known))
        {
            return Err(RuleFault::Foreign(format!(
                "there is no tool `{tool}`. There are: {}, {NETWORK} and mcp__SERVER__TOOL",
                listed(BuiltInTool::names())
            )));
        }
        let pattern = inner
            .map(|inner| Pattern::parse(name, inner, anchors))
            .transpose()?;
        Ok(Self {
            text: text.trim().into(),
            tools,
            is_for_network: name == NETWORK,
            pattern,
        })
    }

    /// For deny and ask: whether any part of the call may be what it names.
    pub fn touches(&self, action: &ToolAction) -> bool {
        if !self.tools.is_match(&action.tool) || self.is_for_network && action.network.is_none() {
            return false;
        }
        match (&self.pattern, &action.subject) {
            (None, _) => true,
            (Some(Pattern::Command(pattern)), ActionSubject::Command(source, script)) => {
                let mut texts = script
                    .commands
                    .iter()
                    .flat_map(|command| [&command.text, &command.bare]);
                script.is_opaque
                    || pattern.is_match(source.trim())
                    || texts.any(|text| pattern.is_match(text))
            }
            (Some(Pattern::Path(pattern)), ActionSubject::Paths(paths)) => paths
                .iter()
                .flat_map(|path| path.ancestors())
                .any(|path| pattern.matches(path)),
            (Some(Pattern::Name(pattern)), ActionSubject::Name(name)) => pattern.is_match(name),
            (Some(Pattern::Host(pattern)), ActionSubject::Host(host)) => pattern.is_match(host),
            _ => false,
        }
    }

    /// Whether these rules, between them, give the network to every command of the call.
    pub fn give_network(rules: &[Self], action: &ToolAction) -> bool {
        let ActionSubject::Command(_, script) = &action.subject else {
            return false;
        };
        let rules = || rules.iter().filter(|rule| rule.is_for_network);
        let is_named = |text: &str| {
            rules().any(|rule| matches!(&rule.pattern, Some(Pattern::Command(pattern)) if pattern.is_match(text)))
        };
        let is_plain = !script.is_opaque && !script.sets_environment && !script.commands.is_empty();
        rules().any(|rule| rule.pattern.is_none())
            || is_plain
                && script
                    .commands
                    .iter()
                    .all(|command| command.is_wrapper || is_named(&command.text))
    }
}

impl Pattern {
    fn parse(tool: &str, text: &str, anchors: &PathAnchors) -> Result<Self, RuleFault> {
        let option = pattern!(r"^(?:run_in_background|dangerouslyDisableSandbox|description):");
        Ok(match tool {
            "bash" if option.is_match(text) => {
                return Err(RuleFault::Foreign("`bash` has no such option".into()));
            }
            "skill" => {
                let name = text.trim_start_matches('/');
                let name = name
                    .strip_suffix(":*")
                    .or(name.strip_suffix(" *"))
                    .unwrap_or(name);
                Self::Name(whole(&format!("(?i:{})", starred(name)))?)
            }
            "bash" | NETWORK => {
                let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
                Self::Command(whole(
                    &match text.strip_suffix(":*").or(text.strip_suffix(" *")) {
                        Some(start) => format!("{}(?: .*)?", starred(start)),
                        None => starred(&text),
                    },
                )?)
            }
            WEB_FETCH => match text.trim_start_matches("domain:") {
                host if pattern!(r"^(?:[\w*.-]+|\[[0-9a-f:]+\])$").is_match(host) => {
                    Self::Host(whole(&starred(&host.to_lowercase()))?)
                }
                _ => {
                    return Err("it takes only a host, such as example.com"
                        .to_owned()
                        .into());
                }
            },
            "read_file" | "write_file" | "edit_file" | "grep" | "outline" => {
                Self::Path(PathPattern::own(text, anchors)?)
            }
            _ => return Err(RuleFault::Foreign(format!("`{tool}` takes no pattern"))),
        })
    }
}

fn starred(text: &str) -> String {
    text.split('*')
        .map(regex::escape)
        .collect::<Vec<_>>()
        .join(".*")
}

fn whole(pattern: &str) -> Result<Regex, String> {
    Regex::new(&format!("(?s)^(?:{pattern})$")).map_err(|_| "it is too long".into())
}
