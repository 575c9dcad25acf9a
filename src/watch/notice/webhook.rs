//! Posts a notice over HTTP, and reads from the answer whether to try again.

use std::time::Duration;

use reqwest::{Client, Response, Url};
use serde_json::Value;

use super::sink::{Retry, SinkFailure};
use super::{Notice, NoticeOrigin, payload};
use autobots_config::{SinkKind, SinkSettings};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{headline, pattern};
use autobots_host::http::{client_for, retry_after_secs, root_cause};

pub const UNREACHED: &str = "Check your network, the sink's address, and that its server is up.";
const LONGEST_WAIT_SECS: f64 = 3600.0;
const MOST_READ: usize = 4096;

/// The address, token and HTTP client of a sink that is Slack, Discord, ntfy or the user's own server.
pub struct Webhook {
    kind: SinkKind,
    url: Url,
    token: Option<String>,
    http: Client,
}

impl Webhook {
    pub fn new(name: &str, sink: &SinkSettings) -> Result<Self> {
        let required = |key: &str, wanted: &String| {
            variable(wanted).ok_or_else(|| {
                Error::input(format!(
                    "the sink {name} needs the variable {wanted}, which is not set"
                ))
                .hint(format!(
                    "Export {wanted}, or change `{key}` under [notify.sinks.{name}]."
                ))
            })
        };
        let given = match &sink.url_env {
            Some(wanted) => required("url_env", wanted)?,
            None => sink.url.clone().unwrap_or_default(),
        };
        let place = sink
            .url_env
            .clone()
            .unwrap_or_else(|| format!("`url` under [notify.sinks.{name}]"));
        let mut url = autobots_config::address(&given).ok_or_else(|| {
            Error::input(format!(
                "the sink {name} needs an http:// or https:// address with no password in it"
            ))
            .hint(format!("Correct {place}."))
        })?;
        match sink.kind {
            SinkKind::Ntfy => {
                let path = url.path().trim_end_matches('/').to_owned();
                if !pattern!("/[-_A-Za-z0-9]{1,64}$").is_match(&path) {
                    return Err(Error::input(format!("the address of the sink {name} does not end in an ntfy topic"))
                        .hint(format!("Correct {place}. A topic has up to 64 letters, digits, - and _, as in https://ntfy.sh/my-topic.")));
                }
                url.set_path(&path);
            }
            // Without `wait=true`, Discord reports success for a message that it did not save.
            SinkKind::Discord if url.query_pairs().all(|(key, _)| key != "wait") => {
                url.query_pairs_mut().append_pair("wait", "true");
            }
            _ => {}
        }
        let token = sink.token_env.as_ref().map(|wanted| {
            let token = required("token_env", wanted)?;
            if !token.chars().all(|c| c.is_ascii_graphic()) {
                return Err(Error::input(format!(
                    "the token of the sink {name} has a space or a character that cannot be sent"
                ))
                .hint(format!(
                    "Put only the token in {wanted}, without the word Bearer."
                )));
            }
            Ok(token)
        });
        Ok(Self {
            kind: sink.kind,
            token: token.transpose()?,
            http: client_for(&url)
                .build()
                .or_could_not(format_args!("set up the sink {name}"))?,
            url,
        })
    }

    pub async fn send(&self, notice: &Notice, origin: &NoticeOrigin) -> Result<(), SinkFailure> {
        let mut request = self.http.post(self.url.clone());
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let request = match self.kind {
            SinkKind::Slack => request.json(&payload::slack(notice, origin)),
            SinkKind::Discord => request.json(&payload::discord(notice, origin)),
            SinkKind::Ntfy => payload::ntfy(request, notice, origin),
            SinkKind::Webhook | SinkKind::Command => request.json(&payload::plain(notice, origin)),
        };
        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(self.refusal(response).await),
            Err(error) => Err(SinkFailure {
                reason: format!(
                    "it could not be reached: {}",
                    root_cause(&error.without_url())
                ),
                fix: UNREACHED.into(),
                retry: Retry::Soon,
            }),
        }
    }

    async fn refusal(&self, mut response: Response) -> SinkFailure {
        let status = response.status();
        let mut body = Vec::new();
        while body.len() < MOST_READ
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk);
        }
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        // Only each service's known error text is shown, since any other page may quote the address's secret path.
        let words = match self.kind {
            SinkKind::Slack => str::from_utf8(&body)
                .ok()
                .filter(|word| pattern!("^[a-z_]+$").is_match(word)),
            SinkKind::Discord => json["message"].as_str(),
            SinkKind::Ntfy => json["error"].as_str(),
            SinkKind::Webhook | SinkKind::Command => None,
        };
        let words = words.filter(|words| !words.contains(self.url.path()));
        let words = words.map_or(String::new(), |words| {
            format!(" ({})", headline(words, 100))
        });
        let later = asked_wait(&response, &json).map_or(Retry::Soon, Retry::After);
        let takes_token = matches!(self.kind, SinkKind::Webhook | SinkKind::Ntfy);
        let (retry, fix) = match status.as_u16() {
            429 => (later, "Wait, or choose fewer `kinds` for it."),
            408 | 425 | 500.. => (later, "Check that its server is working."),
            300..=399 => (
                Retry::Never,
                "Redirects are not followed: give the sink the final address.",
            ),
            401 | 403 if takes_token => (
                Retry::Never,
                "Give it `token_env`, with a token that may post there.",
            ),
            401 | 403 | 404 | 410 => (
                Retry::Never,
                "Its address is wrong or was withdrawn: give the sink a new one.",
            ),
            _ => (
                Retry::Never,
                "Check that its `kind` is the service at that address.",
            ),
        };
        SinkFailure {
            reason: format!("it answered {status}{words}"),
            fix: fix.into(),
            retry,
        }
    }
}

pub fn secrets(sink: &SinkSettings) -> Vec<String> {
    let given = sink
        .url
        .clone()
        .or_else(|| variable(sink.url_env.as_ref()?));
    let url = given.as_deref().and_then(autobots_config::address);
    // Slack and Discord end an address with its token.
    let last = url
        .as_ref()
        .filter(|_| matches!(sink.kind, SinkKind::Slack | SinkKind::Discord))
        .and_then(|url| url.path().rsplit('/').find(|part| !part.is_empty()))
        .filter(|part| part.len() >= 16);
    // A bare address on this machine is no secret, and may be the project's own as well.
    let is_bare =
        |url: &Url| autobots_config::is_loopback(url) && url.path() == "/" && url.query().is_none();
    let given = given.filter(|_| !url.as_ref().is_some_and(is_bare));
    let token = sink.token_env.as_deref().and_then(variable);
    [given, last.map(Into::into), token]
        .into_iter()
        .flatten()
        .collect()
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The wait that the service asks for. Discord's field is preferred, since it has fractions that the header lacks.
fn asked_wait(response: &Response, body: &Value) -> Option<Duration> {
    let seconds = body["retry_after"]
        .as_f64()
        .or_else(|| retry_after_secs(response.headers()))?;
    Duration::try_from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT_SECS)).ok()
}
