//! One rule of `[permissions]`, such as `bash(git push *)`, and the calls that it covers.

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use super::Tool;
use super::action::{Action, Subject};
use crate::text::{listed, pattern};

const NETWORK: &str = "network";
const WEB_FETCH: &str = "web_fetch";
/// Claude Code's names, where they differ from ours by more than their capitals.
const SPELLINGS: [(&str, &str); 5] = [
    ("read", "read_file"),
    ("write", "write_file"),
    ("edit", "edit_file"),
    ("multiedit", "edit_file"),
    ("webfetch", WEB_FETCH),
];

pub struct Rule {
    pub text: String,
    tools: Regex,
    pub is_for_network: bool,
    pattern: Option<Pattern>,
}

enum Pattern {
    Command(Regex),
    Path(GlobMatcher),
    Host(Regex),
}

impl Rule {
    /// The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        let parts = pattern!(r"(?s)^([\w*.-]+)(?:\((.*\S.*)\))?$").captures(text.trim());
        let parts = parts.ok_or("it is neither `tool` nor `tool(pattern)`")?;
        let lower = parts[1].to_lowercase();
        let name = SPELLINGS
            .iter()
            .find(|(theirs, _)| *theirs == lower)
            .map_or(lower.as_str(), |(_, ours)| ours);
        let inner = parts
            .get(2)
            .map(|inner| inner.as_str().trim())
            .filter(|inner| *inner != "*");
        let tools = match name {
            NETWORK => "bash".into(),
            // Either can change a file, and a search can show one.
            "write_file" | "edit_file" => "write_file|edit_file".into(),
            "read_file" if inner.is_some() => "read_file|grep|outline".into(),
            _ if name.starts_with("mcp__") && name.len() > 5 => {
                format!("{}(?:__.*)?", starred(name))
            }
            _ => starred(name),
        };
        let tools = whole(&format!("(?i:{tools})"))?;
        if !name.starts_with("mcp__")
            && !Tool::names()
                .chain([WEB_FETCH, "mcp__server__tool"])
                .any(|known| tools.is_match(known))
        {
            return Err(format!(
                "there is no tool `{}`. There are: {}, {NETWORK} and mcp__SERVER__TOOL",
                &parts[1],
                listed(Tool::names())
            ));
        }
        let pattern = inner.map(|inner| Pattern::parse(name, inner)).transpose()?;
        Ok(Self {
            text: text.trim().into(),
            tools,
            is_for_network: name == NETWORK,
            pattern,
        })
    }

    /// For deny and ask: whether any part of the call may be what it names.
    pub fn touches(&self, action: &Action) -> bool {
        if !self.tools.is_match(&action.tool) || self.is_for_network && action.network.is_none() {
            return false;
        }
        match (&self.pattern, &action.subject) {
            (None, _) => true,
            (Some(Pattern::Command(pattern)), Subject::Command(source, script)) => {
                let mut texts = script
                    .commands
                    .iter()
                    .flat_map(|command| [&command.text, &command.bare]);
                script.is_opaque
                    || pattern.is_match(source.trim())
                    || texts.any(|text| pattern.is_match(text))
            }
            (Some(Pattern::Path(glob)), Subject::Paths(paths)) => paths
                .iter()
                .flat_map(|path| path.ancestors())
                .any(|path| glob.is_match(path)),
            (Some(Pattern::Host(pattern)), Subject::Host(host)) => pattern.is_match(host),
            _ => false,
        }
    }

    /// Whether these rules, between them, give the network to every command of the call.
    pub fn give_network(rules: &[Self], action: &Action) -> bool {
        let Subject::Command(_, script) = &action.subject else {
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
    fn parse(tool: &str, text: &str) -> Result<Self, String> {
        Ok(match tool {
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
                _ => return Err("it takes only a host, such as example.com".into()),
            },
            "read_file" | "write_file" | "edit_file" | "grep" | "outline" => {
                let path = match text.trim_end_matches('/') {
                    name if !name.contains('/') => format!("**/{name}"),
                    path => path.trim_start_matches("./").trim_start_matches('/').into(),
                };
                // A folder is matched, and through it all that it holds.
                let glob = GlobBuilder::new(path.strip_suffix("/**").unwrap_or(&path))
                    .literal_separator(true)
                    .case_insensitive(true)
                    .build();
                Self::Path(
                    glob.map_err(|error| error.kind().to_string())?
                        .compile_matcher(),
                )
            }
            _ => return Err(format!("`{tool}` takes no pattern")),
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
