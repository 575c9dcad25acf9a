//! One provider's address and key, and its troubles in plain words.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, RequestBuilder, Url};
use serde_json::Value;

use super::fault::{FaultKind, ModelFault};
use super::stream;
use autobots_config::{ProviderKind, ProviderSettings};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::headline;
use autobots_host::http;

const ANTHROPIC_VERSION: &str = "2026-10-21";
pub const LONGEST_REASON: usize = 400;
/// A shorter key is a placeholder, and hiding it would garble ordinary words.
const SHORTEST_SECRET: usize = 4;

/// An API key, with the name of the environment variable that it came from.
#[derive(Clone)]
pub struct Key {
    pub variable: String,
    pub value: String,
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}", self.variable)
    }
}

/// A base URL, and the setting or variable in which a person can change it.
#[derive(Debug, Clone)]
pub struct Address {
    pub url: String,
    pub source: String,
}

/// One provider's HTTP API, with the client and the key that reach it.
#[derive(Debug, Clone)]
pub struct Endpoint {
    pub name: String,
    pub provider: ProviderSettings,
    pub base: Url,
    source: String,
    key: Option<Key>,
    http: Client,
}

impl Endpoint {
    pub fn new(
        name: &str,
        provider: ProviderSettings,
        address: Address,
        key: Option<Key>,
    ) -> Result<Self> {
        let base = web_address(&address)?;
        let mut http = http::client_for(&base)
            .default_headers(headers(provider.kind, key.as_ref())?)
            .connect_timeout(Duration::from_secs(20));
        // TLS connections are kept, because calls are close together and a handshake is dear. Plain ones are not: they
        // are cheap, and llama.cpp closes a connection just as it is reused.
        if base.scheme() == "https" {
            http = http.pool_max_idle_per_host(usize::MAX);
        }
        Ok(Self {
            name: name.to_owned(),
            http: http.build().or_could_not("set up secure connections")?,
            provider,
            base,
            source: address.source,
            key,
        })
    }

    /// Whether the server's tokens cost nothing. A local server that takes a key may be a proxy for one that bills.
    pub fn is_free(&self) -> bool {
        http::is_on_this_machine(&self.base) && self.key.is_none()
    }

    /// On this machine or its private network.
    pub fn is_local(&self) -> bool {
        http::is_on_this_machine(&self.base) || is_private(&self.base)
    }

    /// Who pays for what is sent here.
    pub fn payer(&self) -> String {
        match (&self.key, self.base.host_str().unwrap_or_default()) {
            (Some(key), host) => format!("the account of ${} at {host}", key.variable),
            (None, _) if self.is_free() => "nobody: it runs on this machine, with no key".into(),
            (None, host) => format!("whoever runs {host}, which takes no key"),
        }
    }

    fn url(&self, path: &str) -> Url {
        let base = self.base.path().trim_end_matches('/');
        let mut url = self.base.clone();
        url.set_path(&match self.provider.kind {
            ProviderKind::Anthropic => format!("{}/v1/{path}", base.trim_end_matches("/v1")),
            _ => format!("{base}/{path}"),
        });
        url
    }

    pub fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        self.http.post(self.url(path)).json(body)
    }

    /// The ids of the models on offer. Asking costs no tokens.
    pub async fn models(&self, patience: Duration) -> Result<Vec<String>, ModelFault> {
        let list = stream::json(self.http.get(self.url("models")), patience).await?;
        let models = list["data"].as_array().into_iter().flatten();
        Ok(models
            .filter_map(|model| model["id"].as_str().map(str::to_owned))
            .collect())
    }

    /// The address without its query, which can hold a secret.
    pub fn shown(&self) -> String {
        let origin = self.base.origin().ascii_serialization();
        format!("{origin}{}", self.base.path().trim_end_matches('/'))
    }

    /// One line on what `subject` did. Servers quote keys back, so the key is taken out.
    pub fn tell(&self, subject: &str, fault: &ModelFault) -> String {
        let reason = match &self.key {
            Some(key) if key.value.len() >= SHORTEST_SECRET => {
                fault.reason.replace(&key.value, "[key]")
            }
            _ => fault.reason.clone(),
        };
        format!("{subject} {}", headline(&reason, LONGEST_REASON))
    }

    pub fn explain(&self, subject: &str, fault: &ModelFault) -> Error {
        let name = &self.name;
        let source = &self.source;
        let address = self.shown();
        let hint = match (fault.kind, &self.key) {
            (FaultKind::Key, Some(key)) => format!(
                "Check that {} holds a valid key for {address}, with access to this model.",
                key.variable
            ),
            (FaultKind::Key, None) => format!(
                "No key was sent. Put it in an environment variable, and name that variable in providers.{name}.api_key_env."
            ),
            (FaultKind::Quota | FaultKind::UsageLimit(_), _) => {
                "Add credit or raise the limit with the provider, or choose another model under [models].".to_owned()
            }
            (FaultKind::NotFound, _) => format!(
                "Check the model's name under [models], and that {address} is the right address ({source})."
            ),
            (FaultKind::Redirected, _) => {
                format!("Autobots follows no redirects. Put the final address in {source}.")
            }
            (FaultKind::Unreachable, _) => format!(
                "Check that the server at {address} is running and that you are online, or correct {source}."
            ),
            (FaultKind::Stalled, _) => {
                "If the model is only slow, raise limits.stall_secs. Otherwise try again later.".to_owned()
            }
            (FaultKind::Oversized, _) => {
                format!("Set providers.{name}.max_output_tokens, or choose another model.")
            }
            (FaultKind::Rejected | FaultKind::Filtered | FaultKind::TooLong | FaultKind::Unconfined, _) => format!(
                "Check that the model can call tools and that providers.{name}.kind suits the server, or choose another model under [models]."
            ),
            (FaultKind::Passing(_) | FaultKind::RateLimited(_) | FaultKind::Lasting, _) => format!(
                "Try again later. If it goes on, check the server at {address}, or choose another model under [models]."
            ),
        };
        Error::environment(self.tell(subject, fault)).hint(hint)
    }
}

fn web_address(address: &Address) -> Result<Url> {
    let source = &address.source;
    let url = Url::parse(&address.url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            Error::input(format!("{source} is not a web address"))
                .hint("Write it with http:// or https://, such as http://127.0.0.1:8080/v1.")
        })?;
    if url.password().is_some() || !url.username().is_empty() {
        return Err(
            Error::input(format!("{source} holds a user name or password"))
                .hint("Take it out, and name a variable that holds the key in api_key_env."),
        );
    }
    Ok(url)
}

/// Whether an address is on this machine or its private network, as it is written: no name is looked up.
fn is_private(url: &Url) -> bool {
    const ENDINGS: [&str; 4] = [".local", ".lan", ".internal", ".home.arpa"];
    let host = url.host_str().unwrap_or_default();
    match host
        .trim_matches(['[', ']'])
        .parse::<IpAddr>()
        .map(|ip| ip.to_canonical())
    {
        Ok(IpAddr::V4(ip)) => ip.is_private() || ip.is_link_local(),
        Ok(IpAddr::V6(ip)) => ip.is_unique_local() || ip.is_unicast_link_local(),
        Err(_) => !host.contains('.') || ENDINGS.iter().any(|end| host.ends_with(end)),
    }
}

fn headers(kind: ProviderKind, key: Option<&Key>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if kind == ProviderKind::Anthropic {
        let version = HeaderValue::from_static(ANTHROPIC_VERSION);
        headers.insert("anthropic-version", version);
    }
    let Some(key) = key else { return Ok(headers) };
    let secret = |text: &str| {
        let mut value = HeaderValue::from_str(text).map_err(|_| {
            Error::input(format!("{} holds characters that no key has", key.variable))
                .hint("Copy the key again, on one line.")
        })?;
        value.set_sensitive(true);
        Ok::<_, Error>(value)
    };
    headers.insert(AUTHORIZATION, secret(&format!("Bearer {}", key.value))?);
    if kind == ProviderKind::Anthropic {
        // Anthropic's SDK sends a bearer token, but many compatible servers read only this.
        headers.insert("x-api-key", secret(&key.value)?);
    }
    Ok(headers)
}
