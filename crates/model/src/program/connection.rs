//! How a program reaches its model for this user: the address, the credential and the models' names.
//!
//! Claude Code is started without its settings, which hold hooks and plugins. The part of them that
//! concerns the connection is handed to it in a file of its own.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tokio::process::Command;

use super::claude::VARIABLES;
use autobots_config::{
    CLAUDE_FOLDER, CLAUDE_FOLDER_VARIABLE, ClaudeFile, ClaudeScope, ClaudeSettings,
    ProviderSettings, fingerprint,
};
use autobots_core::error::{Error, Result};
use autobots_core::text::{decode, pattern, shell_word};
use autobots_host::bounded;
use autobots_host::bounded::MB;

type Variables = BTreeMap<String, String>;

/// Beside `env` and the helpers, the keys of the user's settings that shape the login or a request.
const CARRIED: [&str; 4] = [
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "forceLoginGatewayUrl",
    "modelOverrides",
];

/// How Claude Code or Codex reaches its model, as the user has set it up.
#[derive(Clone, Default)]
pub struct Connection {
    /// The user has set up a gateway, a cloud account or a helper, so the program gets the shell's keys.
    pub is_custom: bool,
    /// It has a credential other than its login, or needs none.
    pub needs_no_login: bool,
    /// Where requests go, unless that is the vendor.
    pub host: Option<String>,
    /// The model for every role, and that for small jobs, where the user's set-up names them.
    pub model: Option<String>,
    pub fast_model: Option<String>,
    settings: Map<String, Value>,
    /// The project's files that a helper names, as they were when the run began.
    scripts: Vec<(PathBuf, String)>,
}

impl Connection {
    /// `usual` gives the id that stands for a family, such as `sonnet`, at Anthropic's own address.
    pub fn of_claude(
        claude: &ClaudeSettings,
        provider: &ProviderSettings,
        shell: &Variables,
        usual: impl Fn(&str) -> Option<&'static str>,
    ) -> Result<Self> {
        claude.fault.clone().map_or(Ok(()), Err)?;
        let folder = provider.env.get(CLAUDE_FOLDER_VARIABLE);
        let mut connection = Self::default();
        let mut all = shell.clone();
        all.extend(
            (claude.older_variables.iter()).map(|(name, value)| (name.clone(), value.0.clone())),
        );
        let mut carried = Map::new();
        let mut named_model = None;
        let mut has_helper = false;
        for file in &claude.files {
            match file.scope {
                ClaudeScope::User if !is_own_file(file, folder, shell) => continue,
                ClaudeScope::UntrustedProject if file.redirections().is_empty() => continue,
                ClaudeScope::UntrustedProject => return Err(untrusted(file)),
                _ => {}
            }
            all.extend(
                file.variables()
                    .map(|(name, value)| (name.to_owned(), value)),
            );
            named_model = file.get("model").and_then(Value::as_str).or(named_model);
            has_helper |= file.helpers().any(|(key, _)| key == "apiKeyHelper");
            // The program reads the managed files whatever it is told.
            if file.scope != ClaudeScope::Managed {
                carried.extend(
                    file.variables()
                        .map(|(name, value)| (name.into(), value.into())),
                );
                connection.carry(file);
            }
        }
        all.extend(provider.env.clone());
        carried.retain(|name, _| {
            !provider.env.contains_key(name) && VARIABLES.iter().all(|(ours, _)| ours != name)
        });
        if !carried.is_empty() {
            connection.settings.insert("env".into(), carried.into());
        }

        all.retain(|_, value| !value.trim().is_empty());
        let cloud = pattern!(r"^CLAUDE_CODE_USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_\w+)$");
        let is_on = |value: &str| pattern!(r"(?i)^(?:1|true|yes|on)$").is_match(value.trim());
        let is_cloud = all
            .iter()
            .any(|(name, value)| cloud.is_match(name) && is_on(value));
        let address = all.get("ANTHROPIC_BASE_URL").filter(|_| !is_cloud);
        connection.host = address
            .map(|url| host_of(url))
            .filter(|host| host != "api.anthropic.com");
        connection.is_custom = is_cloud || has_helper || connection.host.is_some();
        connection.needs_no_login =
            is_cloud || has_helper || all.contains_key("ANTHROPIC_AUTH_TOKEN");

        // A cloud has ids of its own, which the program finds from a family's name.
        let id_of = |name: &str| {
            let family = name.trim_end_matches("[1m]").replace("opusplan", "sonnet");
            let family = family.replace("default", "sonnet");
            let named = all.get(&format!(
                "ANTHROPIC_DEFAULT_{}_MODEL",
                family.to_uppercase()
            ));
            let usual = usual(&family).filter(|_| !is_cloud);
            named
                .map(String::as_str)
                .or(usual)
                .unwrap_or(name)
                .to_owned()
        };
        let in_settings = named_model.filter(|_| connection.is_custom);
        let named = all
            .get("ANTHROPIC_MODEL")
            .map(String::as_str)
            .or(in_settings);
        let model = id_of(named.unwrap_or("sonnet"));
        // An address that serves the usual model is taken to serve the usual fast one.
        let serves_usual = connection.host.is_none() || usual("sonnet") == Some(model.as_str());
        connection.fast_model = [
            "ANTHROPIC_DEFAULT_HAIKU_MODEL",
            "ANTHROPIC_SMALL_FAST_MODEL",
        ]
        .into_iter()
        .find_map(|name| all.get(name).cloned())
        .or((serves_usual && !is_cloud).then(|| id_of("haiku")))
        .or(Some(model.clone()));
        connection.model = Some(model);
        Ok(connection)
    }

    /// Codex reads its own settings. They are looked at only to know what it needs.
    pub fn of_codex(provider: &ProviderSettings, shell: &Variables) -> Self {
        let variable = |name: &str| {
            let value = provider.env.get(name).or(shell.get(name));
            value.map(String::as_str).filter(|value| !value.is_empty())
        };
        let usual = variable("HOME").map(|home| Path::new(home).join(".codex"));
        let folder = variable("CODEX_HOME").map(PathBuf::from).or(usual);
        let bytes = folder.and_then(|folder| bounded::read(&folder.join("config.toml"), MB).ok());
        let settings: Value =
            toml::from_str(&decode(&bytes.unwrap_or_default())).unwrap_or_default();
        let chosen = settings["model_provider"]
            .as_str()
            .filter(|name| *name != "openai");
        let table = &settings["model_providers"][chosen.unwrap_or_default()];
        let address = (table["base_url"].as_str())
            .or(settings["openai_base_url"].as_str())
            .or(variable("OPENAI_BASE_URL"));
        let host = address.map(host_of).filter(|host| host != "api.openai.com");
        let is_custom = chosen.is_some() || host.is_some();
        let model = settings["model"].as_str().filter(|_| is_custom);
        Self {
            is_custom,
            needs_no_login: chosen.is_some()
                && (table["requires_openai_auth"] != true || table["env_key"].is_string()),
            host,
            model: model.map(Into::into),
            fast_model: model.map(Into::into),
            ..Self::default()
        }
    }

    fn carry(&mut self, file: &ClaudeFile) {
        for (key, command) in file.helpers() {
            // The program itself works in an empty folder.
            let command = match file.project() {
                Some(project) => {
                    format!(
                        "cd {} || exit\n{command}",
                        shell_word(&project.to_string_lossy())
                    )
                }
                None => command.to_owned(),
            };
            self.settings.insert(key.into(), command.into());
        }
        self.scripts.extend(file.scripts.iter().cloned());
        for key in CARRIED
            .into_iter()
            .filter(|_| file.scope == ClaudeScope::User)
        {
            self.settings
                .extend(file.get(key).map(|value| (key.into(), value.clone())));
        }
    }

    /// Hands the settings over in a file in `folder`, because anyone can read a command line.
    pub fn apply(&self, command: &mut Command, folder: &Path) -> io::Result<()> {
        for (script, then) in &self.scripts {
            if fingerprint(script).ok().as_ref() != Some(then) {
                return Err(io::Error::other(format!(
                    "{} has changed, and Claude Code would run it outside the sandbox to get a key. Look at that change before you go on",
                    script.display()
                )));
            }
        }
        if self.settings.is_empty() {
            return Ok(());
        }
        let path = folder.join("connection.json");
        let mut options = std::fs::File::options();
        let mut file = options
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path)?;
        file.write_all(&serde_json::to_vec(&self.settings)?)?;
        command.arg(format!("--settings={}", path.display()));
        Ok(())
    }
}

/// Written by hand to leave out the settings, which may hold keys.
impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Connection to {:?}", self.host)
    }
}

/// Each provider may have a folder of its own, and the settings hold the files of all.
fn is_own_file(file: &ClaudeFile, of_provider: Option<&String>, shell: &Variables) -> bool {
    let named = of_provider.or(shell.get(CLAUDE_FOLDER_VARIABLE));
    let named = named.and_then(|folder| std::path::absolute(folder).ok());
    let usual = shell
        .get("HOME")
        .map(|home| Path::new(home).join(CLAUDE_FOLDER));
    file.path.parent() == named.or(usual).as_deref()
}

fn host_of(address: &str) -> String {
    let url = reqwest::Url::parse(address.trim()).ok();
    let host = url.as_ref().and_then(reqwest::Url::host_str);
    host.unwrap_or("an address that cannot be read").to_owned()
}

fn untrusted(file: &ClaudeFile) -> Error {
    Error::input(format!(
        "this project's {} changes how Claude Code reaches its model, and you have not trusted that yet:\n  {}",
        file.path.display(),
        file.redirections().join("\n  ")
    ))
    .hint("These can send your login or your code to a new address, or run a command on your machine. If you agree to them, run `autobots trust`.")
}
