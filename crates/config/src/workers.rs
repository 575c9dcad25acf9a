//! `[workers]`: the Temporal server, task queue and git remote through which checks run on other machines.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Table;

use super::keys::Problem;
use super::merge::entries;
use super::sensitive::{get, line};

// The `[workers]` table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorkerSettings {
    /// The Temporal server. `https` means TLS. With none, checks run on this machine.
    #[schemars(extend("format" = "address"))]
    pub server: Option<String>,
    /// The Temporal namespace.
    pub namespace: String,
    /// The task queue that workers take jobs from.
    pub queue: String,
    /// Where commits are handed over: a remote's name, or an address.
    pub remote: Option<String>,
    /// The variable that holds the server's key.
    #[schemars(extend("format" = "variable"))]
    pub api_key_env: Option<String>,
    /// The authority that signed the server's certificate, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// How long a job may wait for the server or for a worker before the run stops.
    pub wait_secs: u64,
}

impl Default for WorkerSettings {
    fn default() -> Self {
        Self {
            server: None,
            namespace: "default".into(),
            queue: "autobots".into(),
            remote: None,
            api_key_env: None,
            ca_file: None,
            wait_secs: 3600,
        }
    }
}

/// Refuses half a table, which would leave checks on this machine when the user meant them to go elsewhere.
pub fn check(merged: &Table) -> Result<(), Problem> {
    if merged.get("workers").is_none() {
        return Ok(());
    }
    for (key, example) in [("server", "http://127.0.0.1:7233"), ("remote", "origin")] {
        if get(merged, "workers", key).is_none() {
            return Err(Problem::new(
                &["workers"],
                format!("[workers] has no `{key}`"),
                format!(
                    "Add {key} = \"{example}\", or take the table out to run checks on this machine."
                ),
            ));
        }
    }
    match entries(merged, "workers")
        .find(|(_, value)| value.as_str().is_some_and(|text| text.trim().is_empty()))
    {
        Some((key, _)) => Err(Problem::new(
            &["workers", key],
            format!("workers.{key} is empty"),
            "Give it a value, or take it out.",
        )),
        None => Ok(()),
    }
}

/// The worker settings of the repo's that need trust. Each has a say in who gets the code or the key,
/// and in whose evidence is believed.
pub fn asked(all: &Table, users: &Table) -> Vec<String> {
    entries(all, "workers")
        .filter(|&(key, value)| key != "wait_secs" && get(users, "workers", key) != Some(value))
        .map(|(key, value)| line(&["workers", key], value))
        .collect()
}
