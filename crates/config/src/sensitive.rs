//! Decides which of a repo's own settings need the user's trust.
//!
//! It compares the settings with and without the repo's files. Looking at those files alone would
//! miss one that only changes the address of a provider whose key the user named.

use std::net::IpAddr;

use reqwest::Url;
use toml::{Table, Value};

use super::layer::Layer;
use super::merge::{self, BUILT_IN, entries};
use super::{Limits, sinks};

/// What decides where a provider sends the code, and with which key.
const ROUTE: [&str; 5] = ["kind", "base_url", "api_key_env", "command", "env"];

/// Each such setting as a `key = value` line, in a fixed order.
pub fn asked_by_repo(layers: &[Layer]) -> Vec<String> {
    let all = merge::table(layers);
    let users = merge::table(layers.iter().filter(|layer| layer.trusted));
    let mut asked = Vec::new();
    for (name, provider) in entries(&all, "providers") {
        let is_safe = match get(&users, "providers", name) {
            Some(own) => ROUTE.iter().all(|key| own.get(key) == provider.get(key)),
            None if provider.get("command").or(provider.get("env")).is_some() => false,
            None => is_local(name, provider) || is_vendor(name, provider),
        };
        if !is_safe {
            asked.extend(
                ROUTE
                    .iter()
                    .filter_map(|key| Some(line(&["providers", name, key], provider.get(key)?))),
            );
        }
    }
    for (table, key) in [
        ("verify", "env_files"),
        ("verify", "image"),
        ("sandbox", "backend"),
        ("sandbox", "read"),
        ("sandbox", "network"),
        ("limits", "next_window"),
        super::router::NEEDS_TRUST,
    ] {
        let own = get(&users, table, key);
        let Some(value) = get(&all, table, key).filter(|&value| Some(value) != own) else {
            continue;
        };
        let loosens = match value {
            Value::Array(list) => {
                let allowed = own.and_then(Value::as_array);
                list.iter()
                    .any(|item| !allowed.is_some_and(|allowed| allowed.contains(item)))
            }
            Value::String(backend) if key == "backend" => {
                !["auto", "bubblewrap"].contains(&backend.as_str())
            }
            other => other.as_bool() != Some(false),
        };
        asked.extend(loosens.then(|| line(&[table, key], value)));
    }
    asked.extend(notifications(&all, &users));
    asked.extend(super::mcp::asked(layers, &all, &users));
    asked.extend(super::web::asked(&all, &users));
    asked.extend(super::forges::asked(&all, &users));
    asked.extend(super::workers::asked(&all, &users));
    asked.extend(spending(&all, &users));
    asked.extend(super::permissions::loosened(&all, &users));
    asked.sort();
    asked
}

/// The repo's hooks and plugins, each with a digest of what it runs.
pub fn code_of_repo(
    layers: &[Layer],
    folders: &super::UserFolders,
) -> autobots_core::error::Result<Vec<String>> {
    let hooks = super::hooks::asked_by_repo(layers, folders)?;
    Ok([hooks, super::plugins::asked_by_repo(layers, folders)?].concat())
}

/// Only what the repo adds or changes, since the rest may hold the user's own secret address.
fn notifications(all: &Table, users: &Table) -> Vec<String> {
    let mut asked = Vec::new();
    for (name, sink) in sinks::all(all) {
        let own = get(users, "notify", "sinks").and_then(|sinks| sinks.get(name));
        let changed = sink
            .iter()
            .filter(|&(key, value)| own.and_then(|own| own.get(key)) != Some(value));
        asked.extend(changed.map(|(key, value)| line(&["notify", "sinks", name, key], value)));
    }
    // The shared list can silence a sink as surely as the sink's own.
    if sinks::all(users).any(|(_, sink)| !sink.contains_key("kinds")) {
        let kinds = get(all, "notify", "kinds")
            .filter(|&kinds| Some(kinds) != get(users, "notify", "kinds"));
        asked.extend(kinds.map(|kinds| line(&["notify", "kinds"], kinds)));
    }
    asked
}

/// A higher cap spends more, and so does a price that is too low, by putting off the cap.
fn spending(all: &Table, users: &Table) -> Vec<String> {
    let number = |value: &Value| {
        value
            .as_float()
            .or(value.as_integer().map(|whole| whole as f64))
    };
    let usual = Limits::default();
    let mut asked = Vec::new();
    for (key, usual) in [
        ("dollars", usual.dollars),
        ("tokens", usual.tokens as f64),
        ("hours", usual.hours),
    ] {
        let allowed = get(users, "limits", key).and_then(number).unwrap_or(usual);
        let raised =
            get(all, "limits", key).filter(|cap| number(cap).is_some_and(|cap| cap > allowed));
        asked.extend(raised.map(|cap| line(&["limits", key], cap)));
    }
    for (model, price) in entries(all, "prices") {
        let own = get(users, "prices", model);
        let rates = price.as_table().into_iter().flatten();
        let changed =
            rates.filter(|(key, rate)| own.and_then(|own| number(own.get(key)?)) != number(rate));
        asked.extend(changed.map(|(key, rate)| line(&["prices", model, key], rate)));
    }
    asked
}

pub fn get<'a>(settings: &'a Table, table: &str, key: &str) -> Option<&'a Value> {
    settings.get(table)?.get(key)
}

/// Escaped as Rust would, so that a value can neither pass for another line nor hide part of itself.
pub fn line(key: &[&str], value: &Value) -> String {
    let value = match value {
        Value::String(text) => format!("{text:?}"),
        Value::Array(list) => format!(
            "{:?}",
            list.iter().filter_map(Value::as_str).collect::<Vec<_>>()
        ),
        other => other.to_string(),
    };
    format!("{} = {value}", key.join(".").escape_debug())
}

fn text<'a>(provider: &'a Value, key: &str) -> Option<&'a str> {
    provider.get(key)?.as_str()
}

fn is_built_in(name: &str) -> bool {
    BUILT_IN.iter().any(|(built_in, _)| *built_in == name)
}

/// A server on this machine, under a new name and with no key.
fn is_local(name: &str, provider: &Value) -> bool {
    let url = text(provider, "base_url").and_then(|url| Url::parse(url).ok());
    url.as_ref().is_some_and(is_loopback)
        && provider.get("api_key_env").is_none()
        && !is_built_in(name)
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(|host| {
        host == "localhost"
            || host
                .trim_matches(['[', ']'])
                .parse()
                .is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

/// A vendor's own address, with that vendor's usual key.
fn is_vendor(name: &str, provider: &Value) -> bool {
    let (vendor, address, variable) = match text(provider, "kind") {
        Some("anthropic") => (
            "anthropic",
            "https://api.anthropic.com",
            "ANTHROPIC_API_KEY",
        ),
        _ => ("openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    };
    text(provider, "base_url").is_none_or(|url| url.trim_end_matches('/') == address)
        && text(provider, "api_key_env").is_none_or(|name| name == variable)
        && (name == vendor || !is_built_in(name))
}
