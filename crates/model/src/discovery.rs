//! Finds providers, keys and a model from the settings and what the machine has.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;

use super::ModelClass;
use super::endpoint::{Address, Endpoint, Key};
use super::installed::GATEWAY_TOKEN;
use super::program::Engine;
use super::source::ModelSource;
use autobots_config::{ProviderKind, ProviderSettings, Settings};
use autobots_core::error::{Error, Result};

const BUILT_IN: [(&str, ProviderKind); 2] = [
    ("anthropic", ProviderKind::Anthropic),
    ("openai", ProviderKind::OpenaiResponses),
];
const OLLAMA_HOST: &str = "OLLAMA_HOST";
const OLLAMA_PORT: u16 = 11434;
const LLAMA_CPP_PORT: u16 = 8080;
const PROBE_PATIENCE: Duration = Duration::from_secs(3);
pub const LIST_PATIENCE: Duration = Duration::from_secs(15);

pub(super) static DEFAULTS: LazyLock<Defaults> =
    LazyLock::new(|| toml::from_str(include_str!("defaults.toml")).expect("valid"));

#[derive(Deserialize)]
pub(super) struct Defaults {
    pub families: Vec<String>,
    pub windows: BTreeMap<String, u64>,
    prefer: Vec<String>,
    avoid: Vec<String>,
    anthropic: Vendor,
    openai: Vendor,
}

#[derive(Deserialize)]
struct Vendor {
    model: String,
    strong: String,
    cheap: String,
    base_url: String,
    base_url_env: String,
    api_key_env: String,
}

fn vendor(kind: ProviderKind) -> &'static Vendor {
    match kind {
        ProviderKind::Anthropic | ProviderKind::ClaudeCode => &DEFAULTS.anthropic,
        ProviderKind::Openai | ProviderKind::OpenaiResponses | ProviderKind::Codex => {
            &DEFAULTS.openai
        }
    }
}

fn usual_id(engine: Engine) -> &'static str {
    &vendor(engine.kind()).model
}

/// How to choose the vendor's API in place of a subscription, which is never done unasked.
pub(super) fn how_to_use_a_key(kind: ProviderKind) -> String {
    let vendor = vendor(kind);
    let provider = BUILT_IN[usize::from(kind == ProviderKind::Codex)].0;
    format!(
        "To use an API key instead, which is billed by use, set {}, and write `default = \"{provider}/{}\"` under [models] in the settings.",
        vendor.api_key_env, vendor.model
    )
}

/// The model for which Claude Code's short name stands.
pub(super) fn claude_of_family(family: &str) -> Option<&'static str> {
    let vendor = &DEFAULTS.anthropic;
    match family {
        "sonnet" => Some(&vendor.model),
        "opus" => Some(&vendor.strong),
        "haiku" => Some(&vendor.cheap),
        _ => None,
    }
}

/// What the machine has, beside the settings.
pub struct Machine {
    pub variables: BTreeMap<String, String>,
    /// The base URLs at which a local server may be.
    pub local_servers: Vec<String>,
}

/// A model that nobody named.
pub struct Found {
    pub source: ModelSource,
    pub model: String,
    pub because: String,
}

impl Found {
    /// The vendor's other models. Any other address may not serve them.
    pub fn classes(&self) -> Vec<(ModelClass, &str)> {
        let endpoint = match &self.source {
            ModelSource::Server(endpoint) => endpoint,
            ModelSource::Script(_) => return Vec::new(),
            // Not every subscription has the strong one.
            ModelSource::Program(program) => {
                let named = program.connection.fast_model.as_ref();
                let fast = named.unwrap_or(&vendor(program.engine.kind()).cheap);
                return vec![(ModelClass::Fast, fast)];
            }
        };
        let vendor = vendor(endpoint.provider.kind);
        if endpoint.shown() != vendor.base_url {
            return Vec::new();
        }
        vec![
            (ModelClass::Planner, vendor.strong.as_str()),
            (ModelClass::Reasoning, vendor.strong.as_str()),
            (ModelClass::Fast, vendor.cheap.as_str()),
        ]
    }
}

impl Machine {
    pub fn this() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self {
            variables: std::env::vars_os().filter_map(text).collect(),
            local_servers: [OLLAMA_PORT, LLAMA_CPP_PORT]
                .map(|port| format!("http://127.0.0.1:{port}/v1"))
                .into(),
        }
    }

    fn variable(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(name)?.trim();
        (!value.is_empty()).then_some(value)
    }

    pub fn key_variables(settings: &Settings) -> impl Iterator<Item = &str> {
        let named = settings
            .providers
            .values()
            .filter_map(|provider| provider.api_key_env.as_deref());
        named.chain(BUILT_IN.map(|(_, kind)| vendor(kind).api_key_env.as_str()))
    }

    /// Every key that a provider could use, whether or not one does.
    pub fn keys(&self, settings: &Settings) -> Vec<String> {
        let mut keys: Vec<_> = Self::key_variables(settings)
            .chain([GATEWAY_TOKEN])
            .filter_map(|name| self.variable(name).map(str::to_owned))
            .chain(settings.claude.secrets())
            .collect();
        keys.sort();
        keys.dedup();
        keys
    }

    /// The provider called `name`, from the settings or built in.
    pub fn endpoint(&self, settings: &Settings, name: &str) -> Result<Endpoint> {
        let built_in = BUILT_IN.iter().find(|(known, _)| *known == name);
        let provider = (settings.providers.get(name).cloned())
            .or(built_in.map(|(_, kind)| bare(*kind)))
            .ok_or_else(|| unknown_provider(settings, name))?;
        let vendor = vendor(provider.kind);
        let setting = format!("providers.{name}.base_url");
        let (url, source) = match (&provider.base_url, self.variable(&vendor.base_url_env)) {
            (Some(url), _) => (url.clone(), setting),
            (None, Some(url)) => (url.to_owned(), vendor.base_url_env.clone()),
            (None, None) => (vendor.base_url.clone(), setting),
        };
        // The vendor's key never goes to an address from a settings file unless it is named there.
        let usual = provider
            .base_url
            .is_none()
            .then(|| self.usual_key_variable(provider.kind));
        let variable = provider.api_key_env.as_deref().or(usual);
        let key = variable
            .map(|variable| self.key(name, variable))
            .transpose()?;
        Endpoint::new(name, provider, Address { url, source }, key)
    }

    /// A gateway that has a token of its own never gets the vendor's key.
    fn usual_key_variable(&self, kind: ProviderKind) -> &'static str {
        let vendor = vendor(kind);
        let has_gateway = kind == ProviderKind::Anthropic
            && self.variable(&vendor.base_url_env).is_some()
            && self.variable(GATEWAY_TOKEN).is_some();
        if has_gateway {
            GATEWAY_TOKEN
        } else {
            &vendor.api_key_env
        }
    }

    fn key(&self, provider: &str, variable: &str) -> Result<Key> {
        if let Some(value) = self.variable(variable) {
            return Ok(Key {
                variable: variable.to_owned(),
                value: value.to_owned(),
            });
        }
        // Anything but the usual kind of name may be the key itself, so it is not repeated.
        let usual = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        Err(if !variable.is_empty() && variable.chars().all(usual) {
            Error::input(format!(
                "the provider \"{provider}\" takes its key from {variable}, which is not set"
            ))
            .hint(format!("Run: export {variable}=YOUR-KEY"))
        } else {
            Error::input(format!(
                "providers.{provider}.api_key_env names no environment variable that is set"
            ))
            .hint("Give the name of the variable that holds the key, such as MY_KEY, and not the key itself.")
        })
    }

    /// The model to use when the settings name none.
    pub async fn discover(&self, settings: &Settings) -> Result<Found> {
        let configured: Vec<_> = settings.providers.keys().map(String::as_str).collect();
        if let [name] = configured[..] {
            let because = format!("{name} is the only provider in the settings");
            return self.usual_model(settings, name, because).await;
        }
        // Before a key that happens to be set, which would be billed.
        let mut logged_out = String::new();
        let mut unfit = None;
        for engine in Engine::ALL.into_iter().filter(|_| configured.is_empty()) {
            let because = format!("{} is logged in", engine.name());
            match self.usual_model(settings, engine.name(), because).await {
                Ok(found) => return Ok(found),
                Err(error) if self.must_use(settings, engine) => return Err(error),
                Err(_) if self.locate(engine.command()).is_none() => {}
                Err(error) => match self.installed(settings, engine.name()).await {
                    Some(Ok(program)) if program.is_logged_out() => {
                        logged_out += &format!(", and {}", error.message)
                    }
                    _ => {
                        let hint = error.hint.clone().unwrap_or_default();
                        unfit.get_or_insert(
                            error.hint(format!("{hint} {}", how_to_use_a_key(engine.kind()))),
                        );
                    }
                },
            }
        }
        unfit.map_or(Ok(()), Err)?;
        for (name, kind) in BUILT_IN {
            let variable = self.usual_key_variable(kind);
            if self.variable(variable).is_some() {
                let because = format!("{variable} is set{logged_out}");
                return self.usual_model(settings, name, because).await;
            }
        }
        if let Some(found) = self.local_model().await? {
            return Ok(found);
        }
        Err(match configured.first() {
            Some(first) => Error::input(format!(
                "the settings have several providers ({}) and do not say which to use",
                configured.join(", ")
            ))
            .hint(name_one(first)),
            None => Error::input(format!("no model was found{logged_out}")).hint(
                "Log in to Claude Code or Codex, set ANTHROPIC_API_KEY or OPENAI_API_KEY, start Ollama or llama.cpp with a model, or name a provider and a model in autobots.toml.",
            ),
        })
    }

    async fn usual_model(&self, settings: &Settings, name: &str, because: String) -> Result<Found> {
        if let Some(program) = self.program(settings, name).await {
            let program = program?;
            let named = program.connection.model.clone();
            let model = named.unwrap_or_else(|| usual_id(program.engine).into());
            return Ok(Found {
                source: ModelSource::Program(Box::new(program)),
                model,
                because,
            });
        }
        let endpoint = self.endpoint(settings, name)?;
        let usual = &vendor(endpoint.provider.kind).model;
        let mut model = usual.clone();
        if let Some(named) = self.variable("ANTHROPIC_MODEL")
            && endpoint.provider.kind == ProviderKind::Anthropic
            && endpoint.provider.base_url.is_none()
        {
            model = claude_of_family(named).unwrap_or(named).to_owned();
        } else if endpoint.provider.base_url.is_some() {
            let subject = format!("no model is named, and the provider \"{name}\"");
            let offered = endpoint.models(LIST_PATIENCE).await.map_err(|fault| {
                let error = endpoint.explain(&subject, &fault);
                let hint = error.hint.clone().unwrap_or_default();
                error.hint(format!("{hint} {}", name_one(name)))
            })?;
            if !offered.contains(usual) {
                model = pick(&offered).ok_or_else(|| {
                    Error::input(format!("{subject} lists none to chat with")).hint(name_one(name))
                })?;
            }
        }
        Ok(Found {
            source: endpoint.into(),
            model,
            because,
        })
    }

    async fn local_model(&self) -> Result<Option<Found>> {
        let named = self.variable(OLLAMA_HOST);
        let urls = named.map_or_else(|| self.local_servers.clone(), |host| vec![ollama_url(host)]);
        for url in urls {
            let because = format!("it is served at {url}");
            let source = OLLAMA_HOST.to_owned();
            let address = Address { url, source };
            let endpoint = Endpoint::new("local", bare(ProviderKind::Openai), address, None)?;
            match endpoint.models(PROBE_PATIENCE).await.map(|ids| pick(&ids)) {
                Ok(Some(model)) => {
                    return Ok(Some(Found {
                        source: endpoint.into(),
                        model,
                        because,
                    }));
                }
                Err(fault) if named.is_some() => {
                    return Err(endpoint.explain("the server in OLLAMA_HOST", &fault));
                }
                _ => tracing::debug!(server = endpoint.shown(), "no local model here"),
            }
        }
        Ok(None)
    }
}

pub(super) fn bare(kind: ProviderKind) -> ProviderSettings {
    ProviderSettings {
        kind,
        base_url: None,
        api_key_env: None,
        context_window: None,
        max_output_tokens: None,
        command: Vec::new(),
        env: Default::default(),
    }
}

fn name_one(provider: &str) -> String {
    format!("Under [models] in the settings, write: default = \"{provider}/MODEL\"")
}

fn unknown_provider(settings: &Settings, name: &str) -> Error {
    let configured = settings.providers.keys().map(String::as_str);
    let mut known: Vec<_> = configured
        .chain(BUILT_IN.map(|(name, _)| name))
        .chain(Engine::ALL.map(|engine| -> &str { engine.name() }))
        .collect();
    known.sort_unstable();
    known.dedup();
    Error::input(format!("there is no provider called \"{name}\"")).hint(format!(
        "Under [models] and [router], use one of {}, or add a [providers.{name}] table.",
        known.join(", ")
    ))
}

fn pick(offered: &[String]) -> Option<String> {
    let holds = |id: &str, words: &[String]| words.iter().any(|w| id.to_lowercase().contains(w));
    let mut usable = offered.iter().filter(|id| !holds(id, &DEFAULTS.avoid));
    let preferred = usable.clone().find(|id| holds(id, &DEFAULTS.prefer));
    preferred.or(usable.next()).cloned()
}

/// Ollama lets its variable leave out the scheme, the host or the port.
pub fn ollama_url(host: &str) -> String {
    let host = host.trim_end_matches('/').trim_end_matches("/v1");
    if host.contains("://") {
        return format!("{host}/v1");
    }
    let (name, port) = match host.rsplit_once(':') {
        Some((name, port)) if !port.ends_with(']') => (name, port.to_owned()),
        _ => (host, OLLAMA_PORT.to_string()),
    };
    match name {
        "" | "0.0.0.0" => format!("http://127.0.0.1:{port}/v1"),
        name => format!("http://{name}:{port}/v1"),
    }
}
