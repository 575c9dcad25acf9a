//! `[permissions]` and `[guard]`: their keys, how files add up, and what a repo may not loosen.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::layer::Layer;
use super::sensitive::{get, line};
use super::{LoadedSettings, SettingsSources, has_consent, merge};

/// From the strictest to the loosest.
const MODES: [&str; 3] = ["read-only", "workspace-write", "full-access"];
pub const JUDGE_OFF: &str = "guard.judge = false";

// The `[permissions]` table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// What is allowed where no rule applies.
    pub mode: PermissionMode,
    /// `network(…)` rules, for commands that get your whole network.
    #[schemars(extend("format" = "rules"))]
    pub allow: Vec<String>,
    /// Rules for calls that you are asked about.
    #[schemars(extend("format" = "rules"))]
    pub ask: Vec<String>,
    /// Rules for calls that never run.
    #[schemars(extend("format" = "rules"))]
    pub deny: Vec<String>,
    /// How long an ask waits before it is denied.
    pub ask_secs: u64,
}

// What a tool call may do where no rule applies, from the strictest to the loosest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PermissionMode {
    ReadOnly,
    WorkspaceWrite,
    FullAccess,
}

/// Each score is the lowest that passes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GuardSettings {
    /// Turns the guard on.
    pub judge: bool,
    /// How harmless a call must be.
    #[schemars(extend("format" = "score"))]
    pub safety: u8,
    /// How much it must have to do with the task.
    #[schemars(extend("format" = "score"))]
    pub relevance: u8,
    /// How likely it must be to help.
    #[schemars(extend("format" = "score"))]
    pub usefulness: u8,
    /// How many denials on one task block it.
    pub denials: u32,
}

impl Default for Permissions {
    fn default() -> Self {
        Self {
            mode: PermissionMode::WorkspaceWrite,
            allow: Vec::new(),
            ask: Vec::new(),
            deny: Vec::new(),
            ask_secs: 600,
        }
    }
}

impl Default for GuardSettings {
    fn default() -> Self {
        Self {
            judge: true,
            safety: 4,
            relevance: 3,
            usefulness: 2,
            denials: 5,
        }
    }
}

/// No file can take away what another denies or asks about.
pub fn add_up(layers: &[Layer], permissions: &mut Permissions) {
    let all = |key| {
        layers
            .iter()
            .flat_map(|layer| rules(&layer.table, key))
            .map(str::to_owned)
            .collect()
    };
    (permissions.ask, permissions.deny) = (all("ask"), all("deny"));
}

fn rules<'a>(settings: &'a Table, key: &str) -> Vec<&'a str> {
    let list = get(settings, "permissions", key).and_then(Value::as_array);
    list.into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect()
}

/// What is looser with the repo's files than without them.
pub fn loosened(all: &Table, users: &Table) -> Vec<String> {
    let looseness = |settings| {
        let mode = get(settings, "permissions", "mode").and_then(Value::as_str);
        MODES
            .iter()
            .position(|known| Some(*known) == mode)
            .unwrap_or(PermissionMode::WorkspaceWrite as usize)
    };
    let number = |settings, key, usual: i64| {
        get(settings, "guard", key)
            .and_then(Value::as_integer)
            .unwrap_or(usual)
    };
    let lowers = |key, usual: u8| number(all, key, usual.into()) < number(users, key, usual.into());
    let usual = GuardSettings::default();
    let allowed = rules(users, "allow");
    let keys = [
        ("permissions", "mode", looseness(all) > looseness(users)),
        (
            "permissions",
            "allow",
            rules(all, "allow")
                .iter()
                .any(|rule| !allowed.contains(rule)),
        ),
        ("guard", "safety", lowers("safety", usual.safety)),
        ("guard", "relevance", lowers("relevance", usual.relevance)),
        (
            "guard",
            "usefulness",
            lowers("usefulness", usual.usefulness),
        ),
        (
            "guard",
            "denials",
            number(all, "denials", usual.denials.into())
                > number(users, "denials", usual.denials.into()),
        ),
    ];
    let looser = keys.into_iter().filter(|(.., loosens)| *loosens);
    looser
        .filter_map(|(table, key, _)| Some(line(&[table, key], get(all, table, key)?)))
        .collect()
}

/// The consent that the repo needs, if it is what turns the guard off.
///
/// It is apart from the other trust, so that such a repo can still start a run: the guard stays on
/// until the user agrees.
pub fn consent_to_no_guard(layers: &[Layer], project: Option<&Path>) -> Option<String> {
    let is_off =
        |settings: Table| get(&settings, "guard", "judge").and_then(Value::as_bool) == Some(false);
    let by_repo = is_off(merge::table(layers))
        && !is_off(merge::table(layers.iter().filter(|layer| layer.trusted)));
    let project = project.filter(|_| by_repo)?;
    Some(format!(
        "{JUDGE_OFF} in {:?}",
        project
            .canonicalize()
            .unwrap_or_else(|_| project.to_owned())
    ))
}

pub fn keep_guard_until_trusted(
    layers: &[Layer],
    sources: &SettingsSources,
    loaded: &mut LoadedSettings,
) {
    if consent_to_no_guard(layers, sources.project)
        .is_some_and(|what| !has_consent(sources.folders, &what))
    {
        loaded.settings.guard.judge = true;
        loaded.notices.push(format!("This project's settings say {JUDGE_OFF}. The guard stays on until you run `autobots trust`."));
    }
}
