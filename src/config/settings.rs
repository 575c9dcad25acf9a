//! Every setting, with its default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub providers: BTreeMap<String, Provider>,
    pub models: ModelChoices,
    pub router: super::router::RouterSettings,
    pub limits: Limits,
    /// By `provider/model`, or by the model's id alone.
    pub prices: BTreeMap<String, Price>,
    pub watch: Watch,
    pub notify: Notify,
    pub verify: Verify,
    pub workers: super::WorkerSettings,
    pub sandbox: SandboxSettings,
    pub mcp: BTreeMap<String, super::McpSettings>,
    pub web: super::WebSettings,
    /// By the host in a remote's address.
    pub forges: BTreeMap<String, super::ForgeSettings>,
    pub hooks: Vec<super::HookSettings>,
    pub permissions: super::Permissions,
    pub guard: super::GuardSettings,
    /// Folders in the layout of a Claude Code plugin.
    pub plugins: Vec<PathBuf>,
    #[serde(skip)]
    pub claude: super::ClaudeSettings,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub kind: ProviderKind,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// Starts the program, for a kind that is one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    Anthropic,
    Openai,
    OpenaiResponses,
    ClaudeCode,
    Codex,
}

/// Each is `provider/model`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelChoices {
    pub default: Option<String>,
    pub generator: Option<String>,
    pub evaluator: Option<String>,
    pub lead: Option<String>,
    pub planner: Option<String>,
    pub critic: Option<String>,
    pub guard: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Hand-offs on one task before it is blocked.
    pub rounds: u32,
    /// Claimed passes that fail in the fresh clone before the task is blocked.
    pub mismatches: u32,
    /// Tasks that are built at once.
    pub jobs: u32,
    /// Model calls in one assignment.
    pub steps: u32,
    /// Further tries of a model call that failed in a passing way. With none, the clock decides.
    pub retries: Option<u32>,
    /// How long a model may send nothing of its answer.
    pub stall_secs: u64,
    /// The least time that a command, check or set-up is given.
    pub command_secs: u64,
    /// What one sandbox may hold. With none, the machine's size decides.
    pub memory_mb: Option<u64>,
    pub processes: Option<u64>,
    /// What all roles together may spend in one run before it pauses and asks.
    pub dollars: f64,
    pub tokens: u64,
    /// Of work: time spent stopped, asleep or waiting for the human does not count.
    pub hours: f64,
    /// Go on unasked when a subscription's usage limit resets.
    pub next_window: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            rounds: 4,
            mismatches: 2,
            jobs: 1,
            steps: 200,
            retries: None,
            stall_secs: 180,
            command_secs: 900,
            memory_mb: None,
            processes: None,
            dollars: 50.0,
            tokens: 100_000_000,
            hours: 12.0,
            next_window: true,
        }
    }
}

/// US dollars for a million tokens. Cached tokens cost as much as `input` unless it says otherwise.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Watch {
    /// How long a call may show no sign of life before the human is told.
    pub stuck_after_secs: u64,
    pub keep_awake: bool,
}

impl Default for Watch {
    fn default() -> Self {
        Self {
            stuck_after_secs: 20,
            keep_awake: true,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    pub desktop: bool,
    pub bell: bool,
    /// For the desktop, the bell, and each sink that has no list of its own.
    pub kinds: Vec<Topic>,
    pub sinks: BTreeMap<String, SinkSettings>,
}

impl Default for Notify {
    fn default() -> Self {
        Self {
            desktop: true,
            bell: true,
            kinds: Topic::ALL.into(),
            sinks: BTreeMap::new(),
        }
    }
}

/// What a notice is about. The settings call these `kinds`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Accepted,
    Question,
    Message,
    Stuck,
    Cleared,
    Ended,
}

impl Topic {
    pub const ALL: [Self; 6] = [
        Self::Accepted,
        Self::Question,
        Self::Message,
        Self::Stuck,
        Self::Cleared,
        Self::Ended,
    ];
    pub const NAMES: [&str; 6] = [
        "accepted", "question", "message", "stuck", "cleared", "ended",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SinkSettings {
    pub kind: SinkKind,
    pub command: Option<String>,
    pub url: Option<String>,
    pub url_env: Option<String>,
    pub token_env: Option<String>,
    /// In place of `notify.kinds`.
    pub kinds: Option<Vec<Topic>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SinkKind {
    Command,
    Webhook,
    Slack,
    Discord,
    Ntfy,
}

impl SinkKind {
    pub const NAMES: [&str; 5] = ["command", "webhook", "slack", "discord", "ntfy"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verify {
    /// Replaces the detected set-up. Empty means none.
    pub setup: Option<String>,
    /// Runs in each clone once it is set up and its services have started.
    pub prepare: Option<String>,
    /// Replaces the detected gate. Empty means none.
    pub check: Option<String>,
    /// Replaces the detected tests, and no other gate.
    pub tests: Option<String>,
    /// Goes without the repo's commit hooks, for those that cannot run in a sandbox.
    pub skip_hooks: bool,
    /// A container image in which the Verifier runs set-up and checks.
    pub image: Option<String>,
    /// The time that a proof may take, in place of one that scales from the check's own.
    pub budget_secs: Option<u64>,
    /// Added to the environment of every command.
    pub env: BTreeMap<String, String>,
    /// Real env files, relative to the user's checkout, that commands may read.
    pub env_files: Vec<PathBuf>,
    /// Throw-away servers, started anew inside each sandbox.
    pub services: BTreeMap<String, Service>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    /// A built-in recipe, in place of `start` and `ready`.
    pub kind: Option<ServiceKind>,
    pub start: Option<String>,
    /// Exits 0 once the service answers.
    pub ready: Option<String>,
    /// Runs once after that, as for migrations.
    pub prepare: Option<String>,
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServiceKind {
    Postgres,
    Redis,
    Mysql,
    Mongodb,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub backend: BackendChoice,
    /// More host folders that commands may read.
    pub read: Vec<PathBuf>,
    /// Gives every command the host's network, as an existing database needs.
    pub network: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BackendChoice {
    #[default]
    Auto,
    Bubblewrap,
    Landlock,
    Seatbelt,
    None,
}
