//! `[forges."HOST"]`: what kind of forge a remote's host is, and how to reach its API.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Table;

use super::merge::entries;
use super::sensitive::{get, line};

// One `[forges."HOST"]` table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ForgeSettings {
    /// What it is.
    pub kind: Option<ForgeKind>,
    /// The address of its API.
    #[schemars(extend("format" = "address"))]
    pub api_url: Option<String>,
    /// The variable that holds your token.
    #[schemars(extend("format" = "variable"))]
    pub token_env: Option<String>,
}

// The API that a forge speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    Gitea,
}

/// The forge settings that the repo adds or changes. All need trust, because each has a say in which token goes where.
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
