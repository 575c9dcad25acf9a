//! Tells what kind of trouble a failed call met, and so whether to try again.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::HeaderMap;
use serde_json::Value;

use autobots_core::text::pattern;

/// Why one try of a request failed.
#[derive(Debug)]
pub struct ModelFault {
    pub kind: FaultKind,
    /// Goes on from "the model ...". It may quote the server, so only `Endpoint::tell` shows it.
    pub reason: String,
    /// A model's server reported the fault, so the address is right.
    pub is_from_server: bool,
    /// How many pieces of a reply had come. Each is at least a token, which may be billed.
    pub pieces: u64,
}

/// The kind of a failure, which decides whether to try again, pause or stop.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FaultKind {
    /// May be gone on the next try, after the wait that the server asked for, if it did.
    Passing(Option<Duration>),
    /// As `Passing`, but the server is well: it only wants fewer requests.
    RateLimited(Option<Duration>),
    Unreachable,
    Stalled,
    TooLong,
    Oversized,
    Key,
    Quota,
    /// A subscription's allowance is used up, for so long, if that is known.
    UsageLimit(Option<Duration>),
    /// A program kept powers of its own.
    Unconfined,
    NotFound,
    Redirected,
    /// The provider will not take or give this content.
    Filtered,
    /// The request was wrong, for its content or for the settings.
    Rejected,
    /// The server failed, and says that another try is no use.
    Lasting,
}

const QUOTA_CODES: &[&str] = &[
    "insufficient_quota",
    "billing",
    "spend_limit",
    "credit_balance",
];
const FILTER_WORDS: &[&str] = &[
    "content filter",
    "content_filter",
    "content policy",
    "content_policy",
    "content management policy",
    "usage polic",
    "cyber_policy",
    "invalid_prompt",
    "prohibited_content",
    "moderation",
    "flagged",
    "safety system",
];
const SETTINGS_WORDS: &[&str] = &[
    "tool",
    "model",
    "api key",
    "api_key",
    "parameter",
    "field",
    "support",
    "_tokens",
];
const USAGE_WORDS: &[&str] = &["usage_limit", "usage limit"];
const IMAGE_WORDS: &[&str] = &["image", " vision", "multimodal", "multi-modal"];
const QUOTA_WORDS: &[&str] = &["current quota", "credit balance"];

/// The status that each kind of error would have had, had it come before the 200.
const STATUS_OF_CODE: &[(&str, u16)] = &[
    ("rate_limit", 429),
    ("usage_limit", 429),
    ("overloaded", 529),
    ("authentication", 401),
    ("invalid_api_key", 401),
    ("permission", 403),
    ("not_found", 404),
    ("invalid_", 400),
    ("policy", 400),
];

impl ModelFault {
    pub fn new(kind: FaultKind, reason: impl Into<String>) -> Self {
        Self {
            kind,
            reason: reason.into(),
            is_from_server: false,
            pieces: 0,
        }
    }

    fn said_by_server(kind: FaultKind, reason: String) -> Self {
        Self {
            is_from_server: true,
            ..Self::new(kind, reason)
        }
    }

    pub fn passing(reason: impl Into<String>) -> Self {
        Self::new(FaultKind::Passing(None), reason)
    }

    pub fn cut() -> Self {
        Self::passing("broke off in the middle of its answer")
    }

    pub fn stalled(after: Duration) -> Self {
        let seconds = after.as_secs();
        Self::new(FaultKind::Stalled, format!("sent nothing for {seconds} s"))
    }

    /// `resets_at` is in seconds since 1970.
    pub fn usage_limit(resets_at: Option<i64>) -> Self {
        let reached = "has reached its usage limit";
        let Some(resets) = resets_at.and_then(|at| DateTime::from_timestamp(at, 0)) else {
            return Self::said_by_server(
                FaultKind::UsageLimit(None),
                format!("{reached}, and does not say when it resets"),
            );
        };
        let left = (resets - Utc::now()).to_std().unwrap_or_default();
        let at = resets
            .with_timezone(&chrono::Local)
            .format("%Y-%m-%d %H:%M %:z");
        Self::said_by_server(
            FaultKind::UsageLimit(Some(left)),
            format!("{reached}, which resets at {at}"),
        )
    }

    pub fn unreachable(error: &reqwest::Error) -> Self {
        let cause = autobots_host::http::root_cause(error);
        Self::new(
            FaultKind::Unreachable,
            format!("could not be reached: {cause}"),
        )
    }

    /// An answer whose status is not a success.
    pub fn from_status(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let said = match serde_json::from_str(body) {
            Ok(json) => Said::read(&json),
            Err(_) => Said {
                codes: String::new(),
                message: body.to_owned(),
                resets_at: None,
                wait: None,
            },
        };
        let kind = said.kind(status, headers);
        if matches!(kind, FaultKind::UsageLimit(_)) {
            return said.usage_limit(headers);
        }
        let summary = summary(kind, status);
        let reason = match said.message.trim() {
            "" => format!("{summary} (HTTP {status})"),
            message => format!("{summary} (HTTP {status}): {message}"),
        };
        Self::said_by_server(kind, reason)
    }

    /// The error that `json` reports from inside a successful answer, if it is one.
    pub fn inside(json: &Value) -> Option<Self> {
        let error = &json["error"];
        let filled = error.is_object() || error.as_str().is_some_and(|text| !text.is_empty());
        if !filled && json["type"] != "error" && json["object"] != "error" {
            return None;
        }
        let said = Said::read(json);
        let numbered = error["code"].as_u64().and_then(|n| u16::try_from(n).ok());
        let named = STATUS_OF_CODE
            .iter()
            .find(|(code, _)| said.codes.contains(code));
        let status = numbered
            .filter(|status| (400..600).contains(status))
            .or(named.map(|(_, status)| *status))
            .unwrap_or(500);
        let kind = said.kind(status, &HeaderMap::new());
        if matches!(kind, FaultKind::UsageLimit(_)) {
            return Some(said.usage_limit(&HeaderMap::new()));
        }
        let reason = format!("{}: {}", summary(kind, status), said.message);
        Some(Self::said_by_server(kind, reason))
    }

    /// Servers without vision refuse an image under any status, and some do not say why.
    pub fn may_be_about_images(&self) -> bool {
        let reason = self.reason.to_lowercase();
        match self.kind {
            FaultKind::Rejected | FaultKind::Filtered | FaultKind::Lasting | FaultKind::TooLong => {
                true
            }
            FaultKind::Passing(None) | FaultKind::NotFound | FaultKind::Key => {
                IMAGE_WORDS.iter().any(|word| reason.contains(word))
            }
            _ => false,
        }
    }

    /// Servers have no code for a request that they could never take, such as one with tools.
    pub fn may_be_about_settings(&self) -> bool {
        let reason = self.reason.to_lowercase();
        SETTINGS_WORDS.iter().any(|word| reason.contains(word))
    }

    /// Whether a vendor says that a subscription may not be used in this way.
    pub fn is_about_the_subscription(&self) -> bool {
        let words = pattern!(
            r"(?i)extra usage|third.party|only authorized for|oauth\b.{0,60}not (?:allowed|supported)|subscription|your plan"
        );
        matches!(
            self.kind,
            FaultKind::Rejected | FaultKind::Key | FaultKind::Quota | FaultKind::Filtered
        ) && words.is_match(&self.reason)
    }

    pub fn may_pass(&self) -> bool {
        matches!(
            self.kind,
            FaultKind::Passing(_)
                | FaultKind::RateLimited(_)
                | FaultKind::Unreachable
                | FaultKind::Stalled
        )
    }
}

/// An error body, in any of the shapes that servers give it.
struct Said {
    codes: String,
    message: String,
    /// In seconds since 1970.
    resets_at: Option<i64>,
    /// The wait that the body asks for.
    wait: Option<Duration>,
}

impl Said {
    fn read(json: &Value) -> Self {
        // Gemini puts its error in a list.
        let json = json.get(0).unwrap_or(json);
        let whole = json.to_string();
        let wait = pattern!(r#"(?i)(?:retryDelay":"|(?:retry|try again) in )([\d.]+) ?s"#)
            .captures(&whole);
        let wait = wait.and_then(|found| Duration::try_from_secs_f64(found[1].parse().ok()?).ok());
        let error = &json["error"];
        let codes: Vec<_> = [json, error, &error["details"]]
            .into_iter()
            .flat_map(|place| ["type", "code", "error_code"].map(|key| place[key].as_str()))
            .flatten()
            .collect();
        let message = [&error["message"], error, &json["message"], &json["detail"]]
            .into_iter()
            .find_map(Value::as_str);
        Self {
            // It names a wait of seconds for a day's quota too.
            wait: wait.filter(|_| !whole.contains("PerDay")),
            codes: codes.join(" ").to_lowercase(),
            message: message.map_or_else(|| json.to_string(), str::to_owned),
            resets_at: error["resets_at"].as_i64().or_else(|| {
                Utc::now()
                    .timestamp()
                    .checked_add(error["resets_in_seconds"].as_i64()?)
            }),
        }
    }

    fn usage_limit(&self, headers: &HeaderMap) -> ModelFault {
        let named = || {
            header(headers, "anthropic-ratelimit-unified-reset")?
                .parse()
                .ok()
        };
        let asked = || {
            let wait = i64::try_from(asked_wait(headers)?.as_secs()).ok()?;
            Utc::now().timestamp().checked_add(wait)
        };
        ModelFault::usage_limit(self.resets_at.or_else(named).or_else(asked))
    }

    fn kind(&self, status: u16, headers: &HeaderMap) -> FaultKind {
        let all = format!("{} {}", self.codes, self.message.to_lowercase());
        let holds = |text: &str, any: &[&str]| any.iter().any(|part| text.contains(part));
        let wait = asked_wait(headers).or(self.wait);
        // Some servers word a limit per minute like a spent quota, but then they name a wait.
        let spent = holds(&self.codes, QUOTA_CODES) || (wait.is_none() && holds(&all, QUOTA_WORDS));
        let is_used_up = holds(&all, USAGE_WORDS)
            || header(headers, "anthropic-ratelimit-unified-status") == Some("rejected");
        match (status, header(headers, "x-should-retry")) {
            _ if status == 402 || spent => FaultKind::Quota,
            (429, _) if is_used_up => FaultKind::UsageLimit(None),
            // Under another status it is a cap on spending, which the account's owner set.
            _ if is_used_up && wait.is_none() => FaultKind::Quota,
            _ if status == 413 || (status != 429 && says_too_long(&all)) => FaultKind::TooLong,
            (429, retry) if retry != Some("false") => FaultKind::RateLimited(wait),
            (_, Some("true")) => FaultKind::Passing(wait),
            (400 | 403 | 422 | 451 | 500, _) if holds(&all, FILTER_WORDS) => FaultKind::Filtered,
            (401 | 403, _) => FaultKind::Key,
            (404, _) => FaultKind::NotFound,
            (300..=399, _) => FaultKind::Redirected,
            (408 | 409 | 429 | 500.., Some("false")) | (405 | 407 | 410, _) => FaultKind::Lasting,
            (408 | 409 | 500.., _) => FaultKind::Passing(wait),
            _ => FaultKind::Rejected,
        }
    }
}

/// Whether an error, in lower case, says that the context is full.
fn says_too_long(said: &str) -> bool {
    let named = pattern!(
        r"context[ _](?:length|window|size|limit)|request_too_large|maximum prompt length|reduce the (?:length|size|prompt)"
    );
    let in_excess = pattern!(
        r"\b(?:context|prompt|input|conversation|messages|request|token count|sequence length)\b[^.]{0,80}(?:too (?:long|large|big)|exceed|overflow|longer than|is full|must (?:be <=|have less))|(?:too many|exceed\w*)[^.]{0,40}\b(?:tokens|context|token limit)\b"
    );
    named.is_match(said)
        || in_excess.is_match(said) && !pattern!(r"deadline|quota|rate.?limit|image").is_match(said)
}

fn summary(kind: FaultKind, status: u16) -> &'static str {
    match (kind, status) {
        (FaultKind::Quota, _) => "is out of credit or quota",
        (FaultKind::TooLong, _) => "cannot take a request this long",
        (FaultKind::Filtered, _) => "was stopped by its provider's content filter",
        (FaultKind::Key, _) => "refused access",
        (FaultKind::NotFound, _) => "was not found",
        (FaultKind::Redirected, _) => "points to another address",
        (_, 429) => "is limiting the rate of requests",
        (_, 503 | 529) => "is overloaded",
        (_, 408 | 409 | 500..) => "failed",
        _ => "refused the request",
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    let seconds = number("retry-after-ms")
        .map(|milliseconds| milliseconds / 1000.0)
        .or_else(|| autobots_host::http::retry_after_secs(headers))?;
    Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|wait| !wait.is_zero())
}
