//! `[forges."HOST"]`: what kind of forge a remote's host is, and how to reach its API.

use serde::{Deserialize, Serialize};
use toml::Table;

use super::keys::Takes;
use super::merge::entries;
use super::sensitive::{get, line};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ForgeSettings {
    pub kind: Option<ForgeKind>,
    pub api_url: Option<String>,
    pub token_env: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    Gitea,
}

pub const KEYS: Takes = Takes::Named(&Takes::Table(&[
    ("kind", Takes::OneOf(&["github", "gitea"])),
    ("api_url", Takes::Address),
    ("token_env", Takes::Variable),
]));

/// Each key has a say in which token goes where, so any change by the repo needs trust.
pub fn asked(all: &Table, users: &Table) -> Vec<String> {
    let changed =
        entries(all, "forges").filter(|&(host, forge)| get(users, "forges", host) != Some(forge));
    changed
        .flat_map(|(host, forge)| {
            let keys = forge.as_table().into_iter().flatten();
            keys.map(move |(key, value)| line(&["forges", host, key], value))
        })
        .collect()
}
