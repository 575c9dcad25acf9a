//! Every setting, with its default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

// All the settings, after every file has been merged.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A model server, or Claude Code or Codex. `anthropic`, `openai`, `claude-code` and `codex` need no table.
    pub providers: BTreeMap<String, ProviderSettings>,
    /// Each is `"provider/model"`. A role that is not named gets the default.
    pub models: ModelChoices,
    /// A model for each class of work, for the roles that `[models]` does not name.
    pub router: super::router::RouterSettings,
    /// When a task is blocked, a command is stopped, or the run pauses to ask you.
    pub limits: Limits,
    /// How the project is set up and checked, where what is detected is wrong.
    pub verify: VerifySettings,
    /// What commands can reach.
    pub sandbox: SandboxSettings,
    /// A model that scores risky tool calls before they run. Each score is the lowest that passes, from 1 to 10.
    pub guard: super::GuardSettings,
    /// Which tool calls are allowed, asked about or denied.
    pub permissions: super::Permissions,
    /// What the watchers look out for.
    pub watch: WatchSettings,
    /// How you are told that something needs you.
    pub notify: NotifySettings,
    /// An MCP server. With neither `command` nor `url`, it adjusts the server of that name in a `.mcp.json`.
    pub mcp: BTreeMap<String, super::McpSettings>,
    /// Other machines that run the checks.
    pub workers: super::WorkerSettings,
    /// What the `web_fetch` tool may read.
    pub web: super::WebSettings,
    /// The forge that takes pull requests. `NAME` is the host in a remote's address, in quotes.
    pub forges: BTreeMap<String, super::ForgeSettings>,
    /// US dollars for a million tokens. `MODEL` is `provider/model`, or the model's id alone.
    #[schemars(extend("format" = "by-model"))]
    pub prices: BTreeMap<String, ModelPrice>,
    /// A command of yours that runs at an event.
    pub hooks: Vec<super::HookSettings>,
    /// Folders in the layout of a Claude Code plugin.
    #[schemars(extend("format" = "plugins"))]
    pub plugins: Vec<PathBuf>,
    #[serde(skip)]
    pub claude: super::ClaudeSettings,
}

// One `[providers.NAME]` table: how to reach a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProviderSettings {
    /// A built-in name needs none. `openai` is Chat Completions.
    pub kind: ProviderKind,
    /// The server's address. For `anthropic`, without `/v1`.
    #[schemars(extend("format" = "address"))]
    pub base_url: Option<String>,
    /// The environment variable that holds the key.
    #[schemars(extend("format" = "variable"))]
    pub api_key_env: Option<String>,
    /// How many tokens the model can read.
    pub context_window: Option<u64>,
    /// How many tokens one reply may have.
    pub max_output_tokens: Option<u64>,
    /// Starts the program, for `claude-code` and `codex`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("format" = "words"))]
    pub command: Vec<String>,
    /// Variables for that program.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
}

// The API or the program through which a provider is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    Anthropic,
    Openai,
    OpenaiResponses,
    ClaudeCode,
    Codex,
}

/// Each is `provider/model`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelChoices {
    /// For every role that has none of its own.
    #[schemars(extend("format" = "model"))]
    pub default: Option<String>,
    /// Writes the code.
    #[schemars(extend("format" = "model"))]
    pub generator: Option<String>,
    /// Tries and reviews it.
    #[schemars(extend("format" = "model"))]
    pub evaluator: Option<String>,
    /// Rules on disputes.
    #[schemars(extend("format" = "model"))]
    pub lead: Option<String>,
    /// Writes the spec and the plan.
    #[schemars(extend("format" = "model"))]
    pub planner: Option<String>,
    /// Reviews them.
    #[schemars(extend("format" = "model"))]
    pub critic: Option<String>,
    /// Scores tool calls.
    #[schemars(extend("format" = "model"))]
    pub guard: Option<String>,
}

// The `[limits]` table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Hand-offs on one task before it is blocked.
    pub rounds: u32,
    /// Claimed passes that fail in the fresh clone before the task is blocked.
    pub mismatches: u32,
    /// Independent tasks that are built at once: by default one for each core, and at most 4. `--jobs` overrides it.
    pub jobs: Option<u32>,
    /// Model calls in one assignment.
    pub steps: u32,
    /// Further tries of a failed model call, in place of waiting out the outage.
    #[schemars(extend("format" = "zero-or-more"))]
    pub retries: Option<u32>,
    /// How long a model may send nothing of its answer.
    pub stall_secs: u64,
    /// The least time that a command, check or set-up is given.
    pub command_secs: u64,
    /// The memory that one sandbox may hold. By default, half of the machine's.
    pub memory_mb: Option<u64>,
    /// The processes that one sandbox may hold. By default 1024, or 32 a core.
    pub processes: Option<u64>,
    /// What all roles together may spend in one run before it pauses and asks.
    pub dollars: f64,
    /// The same, in tokens.
    pub tokens: u64,
    /// The same, in hours of work. Time spent stopped, asleep, in an outage or waiting for you does not count.
    pub hours: f64,
    /// Go on unasked when a subscription's usage limit resets.
    pub next_window: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            rounds: 4,
            mismatches: 2,
            jobs: None,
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelPrice {
    /// For what the model reads.
    #[schemars(extend("format" = "price"))]
    pub input: f64,
    /// For what it writes.
    #[schemars(extend("format" = "price"))]
    pub output: f64,
    /// For input read from the cache. By default, as `input`.
    #[schemars(extend("format" = "price"))]
    pub cache_read: Option<f64>,
    /// For input written to the cache. By default, as `input`.
    #[schemars(extend("format" = "price"))]
    pub cache_write: Option<f64>,
}

// The `[watch]` table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WatchSettings {
    /// How long a call may show no sign of life before you are told.
    pub stuck_after_secs: u64,
    /// Keeps the machine from sleeping during a run.
    pub keep_awake: bool,
}

impl Default for WatchSettings {
    fn default() -> Self {
        Self {
            stuck_after_secs: 20,
            keep_awake: true,
        }
    }
}

// The `[notify]` table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NotifySettings {
    /// Shows pop-ups, where there is a desktop.
    pub desktop: bool,
    /// Rings the terminal's bell.
    pub bell: bool,
    /// For the desktop, the bell, and each sink that has no list of its own. By default, all.
    pub kinds: Vec<NoticeTopic>,
    /// Somewhere else to be told.
    pub sinks: BTreeMap<String, SinkSettings>,
}

impl Default for NotifySettings {
    fn default() -> Self {
        Self {
            desktop: true,
            bell: true,
            kinds: NoticeTopic::ALL.into(),
            sinks: BTreeMap::new(),
        }
    }
}

/// What a notice is about. The settings call these `kinds`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NoticeTopic {
    Accepted,
    Question,
    Message,
    Stuck,
    Cleared,
    Ended,
}

impl NoticeTopic {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }
}

// One `[notify.sinks.NAME]` table: a place that notices are sent to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SinkSettings {
    /// What it is.
    pub kind: SinkKind,
    /// For the kind `command`: a shell command, run in your home folder.
    #[schemars(extend("format" = "command"))]
    pub command: Option<String>,
    /// The address, for every other kind.
    #[schemars(extend("format" = "address"))]
    pub url: Option<String>,
    /// The variable that holds the address, in place of `url`.
    #[schemars(extend("format" = "variable"))]
    pub url_env: Option<String>,
    /// The variable that holds a bearer token, for `ntfy` and `webhook`.
    #[schemars(extend("format" = "variable"))]
    pub token_env: Option<String>,
    /// Replaces `notify.kinds` for this sink. `[]` turns it off.
    pub kinds: Option<Vec<NoticeTopic>>,
}

// How a sink delivers a notice.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SinkKind {
    Command,
    Webhook,
    Slack,
    Discord,
    Ntfy,
}

impl SinkKind {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

// The `[verify]` table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VerifySettings {
    /// Replaces the detected set-up. Empty means none.
    #[schemars(extend("format" = "command"))]
    pub setup: Option<String>,
    /// Runs in each clone once it is set up and its services have started.
    #[schemars(extend("format" = "command"))]
    pub prepare: Option<String>,
    /// Replaces the detected gate. Empty means none.
    #[schemars(extend("format" = "command"))]
    pub check: Option<String>,
    /// Replaces only the gate's tests.
    #[schemars(extend("format" = "command"))]
    pub tests: Option<String>,
    /// Goes without the repo's commit hooks, for those that cannot run in a sandbox.
    pub skip_hooks: bool,
    /// A container image in which the Verifier runs set-up and checks.
    #[schemars(extend("format" = "image"))]
    pub image: Option<String>,
    /// The time that a proof may take, in place of one that scales from the check's own.
    pub budget_secs: Option<u64>,
    /// Added to the environment of every command.
    pub env: BTreeMap<String, String>,
    /// Your real env files that commands may read, relative to the checkout.
    #[schemars(extend("format" = "files"))]
    pub env_files: Vec<PathBuf>,
    /// A throw-away server, started anew inside each sandbox.
    pub services: BTreeMap<String, ServiceSettings>,
}

// One `[verify.services.NAME]` table: a server that the project's checks need.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceSettings {
    /// A built-in recipe, in place of `start` and `ready`.
    pub kind: Option<ServiceKind>,
    /// Starts the server.
    #[schemars(extend("format" = "command"))]
    pub start: Option<String>,
    /// Exits 0 once the service answers.
    #[schemars(extend("format" = "command"))]
    pub ready: Option<String>,
    /// Runs once after that, as for migrations.
    #[schemars(extend("format" = "command"))]
    pub prepare: Option<String>,
    /// Variables that tell commands where it is.
    pub env: BTreeMap<String, String>,
}

// The servers for which there is a built-in recipe.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum ServiceKind {
    Postgres,
    Redis,
    Mysql,
    Mongodb,
}

impl ServiceKind {
    pub const ALL: [Self; 4] = [Self::Postgres, Self::Redis, Self::Mysql, Self::Mongodb];

    pub fn title(self) -> &'static str {
        match self {
            Self::Postgres => "PostgreSQL",
            Self::Redis => "Redis",
            Self::Mysql => "MySQL",
            Self::Mongodb => "MongoDB",
        }
    }

    pub fn usual_port(self) -> u16 {
        match self {
            Self::Postgres => 5432,
            Self::Redis => 6379,
            Self::Mysql => 3306,
            Self::Mongodb => 27017,
        }
    }

    pub fn scheme(self) -> &'static str {
        match self {
            Self::Postgres => "postgresql",
            Self::Redis => "redis",
            Self::Mysql => "mysql",
            Self::Mongodb => "mongodb",
        }
    }

    pub fn is_sql(self) -> bool {
        matches!(self, Self::Postgres | Self::Mysql)
    }
}

// The `[sandbox]` table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// `auto` takes the strongest that works.
    pub backend: BackendChoice,
    /// More folders that commands may read. Each starts with `/` or `~/`.
    #[schemars(extend("format" = "folders"))]
    pub read: Vec<PathBuf>,
    /// Gives every command your network, as an existing database needs.
    pub network: bool,
}

// The mechanism that the user wants commands confined by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BackendChoice {
    #[default]
    Auto,
    Bubblewrap,
    Landlock,
    Seatbelt,
    None,
}
