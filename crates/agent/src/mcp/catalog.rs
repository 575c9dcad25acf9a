//! Which servers there are, from plugins, the checkout and the settings. It starts none of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::file::ServerFile;
use autobots_config::{McpSettings, Settings, UserFolders};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;
use autobots_core::text::{Redactor, headline, listed};

const USUAL_SECS: u64 = 120;

/// How a server is reached. Until it is filled, it may hold `${VARIABLES}`.
#[derive(Clone)]
pub enum Written {
    Command {
        words: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Http {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

/// How a server is reached once its `${VARIABLES}` are filled in, with the secrets that went into that.
pub struct Filled {
    pub reach: Written,
    pub secrets: Vec<String>,
    /// Each variable that was read, with its value.
    pub variables: Vec<(String, String)>,
}

impl Written {
    /// The error is the name of a variable that is not set.
    pub fn filled(&self, checkout: &Path, plugin: Option<&Path>) -> Result<Filled, String> {
        let mut secrets = Vec::new();
        let mut variables = Vec::new();
        let mut fill = |text: &String| {
            autobots_config::expand(text, |name| match (name, plugin) {
                ("CLAUDE_PLUGIN_ROOT", Some(plugin)) => Some(plugin.display().to_string()),
                ("CLAUDE_PROJECT_DIR", _) => Some(checkout.display().to_string()),
                _ => std::env::var(name)
                    .ok()
                    .inspect(|value| variables.push((name.to_owned(), value.clone()))),
            })
        };
        let mut reach = self.clone();
        let (texts, extras) = match &mut reach {
            Self::Command { words, env } => (words.as_mut_slice(), env),
            Self::Http { url, headers } => (std::slice::from_mut(url), headers),
        };
        for text in texts.iter_mut().chain(extras.values_mut()) {
            *text = fill(text)?;
        }
        for (name, value) in extras.iter() {
            if name.eq_ignore_ascii_case("authorization") {
                secrets.extend(value.split_whitespace().last().map(Into::into));
            } else if Redactor::is_secret(name, value) {
                secrets.push(value.clone());
            }
        }
        let secret = variables
            .iter()
            .filter(|(name, value)| Redactor::is_secret(name, value));
        secrets.extend(secret.map(|(_, value)| value.clone()));
        Ok(Filled {
            reach,
            secrets,
            variables,
        })
    }

    /// The files of the checkout that it names, each with a digest.
    pub fn files(&self, checkout: &Path) -> BTreeSet<String> {
        match self {
            Self::Command { words, env } => {
                let words: Vec<_> = words.iter().chain(env.values()).cloned().collect();
                autobots_config::files_named(checkout, &words)
            }
            Self::Http { .. } => BTreeSet::new(),
        }
    }

    fn in_settings(settings: &McpSettings) -> Option<Self> {
        if let Some(words) = settings.command.clone() {
            return Some(Self::Command {
                words,
                env: settings.env.clone(),
            });
        }
        let token = settings.token_env.iter();
        let headers = token.map(|name| ("Authorization".into(), format!("Bearer ${{{name}}}")));
        Some(Self::Http {
            url: settings.url.clone()?,
            headers: headers.collect(),
        })
    }
}

/// One MCP server as it is configured: how it is reached, and which roles get which of its tools.
pub struct CatalogEntry {
    pub name: String,
    written: Written,
    /// `None` for a server of the settings.
    file: Option<PathBuf>,
    plugin: Option<PathBuf>,
    pub roles: Vec<Role>,
    pub tools: Option<Vec<String>>,
    pub deadline: Duration,
}

impl CatalogEntry {
    fn new(name: &str, written: Written, settings: &Settings) -> Self {
        let own = settings.mcp.get(name).cloned().unwrap_or_default();
        Self {
            name: name.to_owned(),
            written,
            file: None,
            plugin: None,
            // A server that two roles share can carry words between them, so that is the user's choice.
            roles: own.roles.unwrap_or_else(|| vec![Role::Generator]),
            tools: own.tools,
            deadline: Duration::from_secs(own.timeout_secs.unwrap_or(USUAL_SECS)),
        }
    }

    /// Whether a run must not go on without it.
    pub fn is_required(&self) -> bool {
        self.file.is_none()
    }

    pub fn filled(&self, checkout: &Path) -> Result<Filled> {
        let filled = self.written.filled(checkout, self.plugin.as_deref());
        filled.map_err(|name| {
            self.failure(&format!(
                "needs the variable {}, which is not set",
                headline(&name, 80)
            ))
        })
    }

    pub fn failure(&self, what: &str) -> Error {
        let name = headline(&self.name, 64);
        Error::environment(format!("the MCP server {name} {what}")).hint(format!(
            "It comes from {}. Mend that, or turn it off with `roles = []` under [mcp.{name}].",
            self.source()
        ))
    }

    fn source(&self) -> String {
        self.file
            .as_ref()
            .map_or("your settings".into(), |file| file.display().to_string())
    }
}

/// Every MCP server that the settings, the checkout and the plugins name.
pub struct Catalog {
    /// The servers that some role is granted.
    pub entries: Vec<CatalogEntry>,
    pub notes: Vec<String>,
}

impl Catalog {
    /// Of two servers with one name, the settings win over the checkout, and that over a plugin.
    pub fn read(settings: &Settings, folders: &UserFolders, checkout: &Path) -> Self {
        let mut entries = BTreeMap::new();
        let mut notes = Vec::new();
        let mut known = BTreeSet::new();
        for plugin in settings.plugins.iter().map(Some).chain([None]) {
            let Some(file) =
                ServerFile::read(plugin.map_or(checkout, PathBuf::as_path), &mut notes)
            else {
                continue;
            };
            known.extend(file.servers.keys().cloned());
            if plugin.is_none() && !file.is_trusted(folders, checkout) {
                notes.push(format!(
                    "This project's .mcp.json is new or has changed, so its servers are not started: {}. If you agree to run them on your machine, run `autobots trust`.",
                    headline(&listed(file.servers.keys()), 200)
                ));
                continue;
            }
            for (name, written) in file.servers {
                let entry = CatalogEntry {
                    file: Some(file.path.clone()),
                    plugin: plugin.cloned(),
                    ..CatalogEntry::new(&name, written, settings)
                };
                if let Some(earlier) = entries.insert(name, entry) {
                    notes.push(format!(
                        "The MCP server {} of {} is replaced by that of {}.",
                        headline(&earlier.name, 64),
                        earlier.source(),
                        file.path.display()
                    ));
                }
            }
        }
        for (name, own) in &settings.mcp {
            match Written::in_settings(own) {
                Some(written) => drop(entries.insert(name.clone(), CatalogEntry::new(name, written, settings))),
                None if known.contains(name) => {}
                None => notes.push(format!("[mcp.{name}] has no effect: it has no `command` or `url`, and no .mcp.json has a server of that name.")),
            }
        }
        let entries = entries
            .into_values()
            .filter(|entry| !entry.roles.is_empty());
        Self {
            entries: entries.collect(),
            notes,
        }
    }
}

/// The tokens that the servers are given.
pub fn secrets(settings: &Settings, folders: &UserFolders, checkout: &Path) -> Vec<String> {
    let entries = Catalog::read(settings, folders, checkout)
        .entries
        .into_iter();
    entries
        .filter_map(|entry| entry.filled(checkout).ok())
        .flat_map(|filled| filled.secrets)
        .collect()
}

/// For `doctor`. `None` if there is nothing to say.
pub fn describe(
    settings: &Settings,
    folders: &UserFolders,
    checkout: &Path,
) -> Option<Result<Vec<String>>> {
    let Catalog { entries, notes } = Catalog::read(settings, folders, checkout);
    let mut lines = Vec::new();
    for entry in entries {
        let found = entry
            .filled(checkout)
            .and_then(|filled| match filled.reach {
                Written::Http { .. } => Ok("HTTP"),
                Written::Command { words, env } => {
                    match super::link::program(&words, &env, checkout) {
                        Ok(_) => Ok("stdio"),
                        Err(why) => Err(entry.failure(&format!("cannot start: {why}"))),
                    }
                }
            });
        lines.push(match found {
            Ok(kind) => format!(
                "{}: {kind}, for the {}, from {}",
                headline(&entry.name, 64),
                listed(&entry.roles),
                entry.source()
            ),
            Err(error) if entry.is_required() => return Some(Err(error)),
            Err(error) => error.message,
        });
    }
    lines.extend(notes);
    (!lines.is_empty()).then_some(Ok(lines))
}
