//! The user's own Claude Code or Codex, as a source of turns.
//!
//! The program holds the conversation and the login, and has only our tools. Each call that it makes comes out
//! as a turn, so the agent's loop runs it through the same middleware as any other call.

mod claude;
mod codex;
mod connection;
mod past;
mod session;
mod spare;

use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tokio::process::Command;

pub use connection::Connection;
pub use session::{Live, ProgramSession};
pub use spare::SpareSession;

use super::fault::{FaultKind, ModelFault};
use super::{Image, ToolResult};
use autobots_config::{ProviderKind, ProviderSettings};
use autobots_core::error::{Error, Result};
use autobots_core::text::{decode, headline, pattern};
use autobots_host::orphan_guard;

/// The name under which a program knows our tools.
const SERVER: &str = "autobots";
const PATIENCE: Duration = Duration::from_secs(20);

/// An agent program that can serve as a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Engine {
    ClaudeCode,
    Codex,
}

impl Engine {
    pub const ALL: [Self; 2] = [Self::ClaudeCode, Self::Codex];

    /// Its kind in the settings, and the name of a provider that needs no table.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn command(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude",
            Self::Codex => "codex",
        }
    }

    pub fn kind(self) -> ProviderKind {
        match self {
            Self::ClaudeCode => ProviderKind::ClaudeCode,
            Self::Codex => ProviderKind::Codex,
        }
    }

    /// The oldest version that `.ci/install` has the tests try. Before it, Claude Code drops our instructions.
    fn oldest(self) -> &'static str {
        match self {
            Self::ClaudeCode => "2.1.110",
            Self::Codex => self.tested(),
        }
    }

    /// The newest version in `.ci/install`.
    fn tested(self) -> &'static str {
        match self {
            Self::ClaudeCode => "2.1.358",
            Self::Codex => "0.177.3",
        }
    }

    pub fn install(self) -> String {
        let package = match self {
            Self::ClaudeCode => "@anthropic-ai/claude-code",
            Self::Codex => "@openai/codex",
        };
        format!("Run: npm install --global {package}@{}", self.tested())
    }

    /// An install from npm would give most users a second copy.
    fn update(self) -> &'static str {
        match self {
            Self::ClaudeCode => {
                "Run `claude update`, or with Homebrew, `brew upgrade claude-code`."
            }
            Self::Codex => {
                "Update it as you installed it, such as with `brew upgrade codex` or `npm install --global @openai/codex`."
            }
        }
    }

    fn log_in(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Run: claude auth login",
            Self::Codex => "Run: codex login",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Login {
    Out,
    Subscription,
    /// A key that the program stores, or a cloud account.
    Metered,
}

/// An installed Claude Code or Codex, with its version and its login.
#[derive(Debug, Clone)]
pub struct Program {
    pub engine: Engine,
    /// The provider that it stands as.
    pub name: String,
    pub provider: ProviderSettings,
    path: PathBuf,
    version: String,
    login: Login,
    is_paying_extra: Arc<AtomicBool>,
    pub connection: Connection,
    /// Variables with keys, which would take the login's place and be billed.
    withheld: Vec<String>,
}

impl Program {
    /// Asks the program for its version and whether it is logged in. No model is called.
    pub async fn inspect(
        engine: Engine,
        name: &str,
        provider: ProviderSettings,
        path: PathBuf,
        connection: Connection,
        withheld: Vec<String>,
    ) -> Result<Self> {
        let mut program = Self {
            engine,
            name: name.into(),
            provider,
            path,
            version: String::new(),
            login: Login::Out,
            is_paying_extra: Arc::default(),
            connection,
            withheld,
        };
        let status: &[&str] = match engine {
            // The settings are left out, as they are when a run starts the program.
            Engine::ClaudeCode => &["--setting-sources=", "auth", "status"],
            Engine::Codex => &["login", "status"],
        };
        let said = decode(&program.ask(&["--version"]).await?.stdout);
        let version = pattern!(r"\d+\.\d+\.\d+").find(&said);
        program.version = version
            .map_or("of unknown version", |found| found.as_str())
            .into();
        // An old version may take the question for a prompt.
        if program.is_confinable() {
            program.login = if program.connection.needs_no_login {
                Login::Metered
            } else {
                login(engine, &program.ask(status).await?)
            };
        }
        Ok(program)
    }

    async fn ask(&self, arguments: &[&str]) -> Result<Output> {
        let asked = async {
            let folder = tempfile::tempdir()?;
            let (_orphan_guard, child) = orphan_guard::spawn(
                self.command(folder.path())?
                    .args(arguments)
                    .current_dir("/"),
                Signal::SIGTERM,
            )?;
            tokio::time::timeout(PATIENCE, child.wait_with_output()).await?
        };
        asked.await.map_err(|error| {
            Error::environment(format!(
                "`{} {}` did not answer: {error}",
                self.engine.command(),
                arguments.join(" ")
            ))
            .hint(self.engine.install())
        })
    }

    /// `folder` is private to the user, and lasts as long as the process.
    fn command(&self, folder: &Path) -> std::io::Result<Command> {
        let mut command = Command::new(&self.path);
        for variable in &self.withheld {
            command.env_remove(variable);
        }
        command
            .args(self.provider.command.iter().skip(1))
            .envs(&self.provider.env);
        self.connection.apply(&mut command, folder)?;
        Ok(command)
    }

    fn is_confinable(&self) -> bool {
        let numbers = |version: &str| -> Vec<u64> {
            version
                .split('.')
                .filter_map(|part| part.parse().ok())
                .collect()
        };
        numbers(&self.version) >= numbers(self.engine.oldest())
    }

    pub fn usable(self) -> Result<Self> {
        let engine = self.engine;
        if !self.is_confinable() {
            return Err(Error::environment(format!(
                "{} {} is refused: only {} and later are known to give up their own tools, which run outside the sandbox",
                engine.name(), self.version, engine.oldest()
            )).hint(engine.update()));
        }
        match self.login {
            Login::Out => Err(
                Error::environment(format!("{} is logged out", engine.name()))
                    .hint(engine.log_in()),
            ),
            _ => Ok(self),
        }
    }

    pub fn describe(&self) -> String {
        let state = match self.login {
            _ if !self.is_confinable() => "too old to be confined",
            Login::Out => "logged out",
            Login::Subscription => "logged in with a subscription",
            Login::Metered if self.connection.needs_no_login => {
                "uses the key or cloud account that you set up for it"
            }
            Login::Metered => "logged in with an account that bills by use",
        };
        let host = self.connection.host.iter();
        format!(
            "{} {}: {state}. Tested: {}.{}",
            self.engine.name(),
            self.version,
            self.engine.tested(),
            String::from_iter(host.map(|host| format!(" It talks to {host}.")))
        )
    }

    /// Whether it has said that it is logged out. One that is too old to ask may well have a subscription.
    pub fn is_logged_out(&self) -> bool {
        self.is_confinable() && self.login == Login::Out
    }

    /// The error for a request that the vendor will not serve under the subscription.
    pub fn offer_a_key(&self, told: String) -> Error {
        Error::environment(told).hint(format!(
            "Your plan's own terms decide what it covers. {} Then run `autobots team stop` and `autobots team resume`.",
            super::discovery::how_to_use_a_key(self.engine.kind())
        ))
    }

    pub fn is_subscription(&self) -> bool {
        self.login == Login::Subscription && !self.is_paying_extra.load(Ordering::Relaxed)
    }

    /// Takes note of who pays now, and gives a warning if the account has just begun to.
    pub fn mind_bill(&self, is_paying_extra: bool) -> Option<String> {
        let is_news = !self
            .is_paying_extra
            .swap(is_paying_extra, Ordering::Relaxed)
            && is_paying_extra;
        is_news.then(|| format!(
            "{} has used up your subscription's allowance, and your account now pays for extra usage. These dollars are real. To end that, run `autobots team stop`.",
            self.engine.name()
        ))
    }

    pub fn payer(&self) -> String {
        let name = self.engine.name();
        match self.login {
            Login::Subscription => {
                format!("your {name} subscription, so dollar figures are notional")
            }
            _ if self.connection.needs_no_login => {
                format!("the key or cloud account that you set up for {name}")
            }
            _ => format!("the account that {name} is logged in with"),
        }
    }

    pub fn explain(&self, told: String, fault: &ModelFault) -> Error {
        let command = self.engine.command();
        Error::environment(told).hint(match fault.kind {
            FaultKind::Key if self.connection.needs_no_login => format!(
                "Its key was refused. Check that `{command}` works by itself, in this shell."
            ),
            FaultKind::Key => self.engine.log_in().to_owned(),
            FaultKind::Quota | FaultKind::UsageLimit(_) => {
                "Wait until it resets, or choose another model under [models].".into()
            }
            FaultKind::NotFound => "Check the model's name under [models].".into(),
            FaultKind::Stalled => {
                "If the model is only slow, raise limits.stall_secs. Otherwise try again later."
                    .into()
            }
            FaultKind::Unconfined => self.engine.update().into(),
            _ => format!(
                "Check that `{command}` works by itself, or choose another model under [models]."
            ),
        })
    }
}

fn login(engine: Engine, status: &Output) -> Login {
    let is_subscription = match engine {
        Engine::ClaudeCode => {
            let said: Value = serde_json::from_slice(&status.stdout).unwrap_or_default();
            matches!(
                said["authMethod"].as_str(),
                Some("claude.ai" | "oauth_token")
            ) && said["apiKeySource"].is_null()
        }
        Engine::Codex => decode(&status.stderr).contains("using ChatGPT"),
    };
    match (status.status.success(), is_subscription) {
        (false, _) => Login::Out,
        (true, true) => Login::Subscription,
        (true, false) => Login::Metered,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// A result as a list of parts: its text, then `more`, then its images.
fn parts(
    result: &ToolResult,
    more: &str,
    text_kind: &str,
    image: fn(&Image) -> Value,
) -> Vec<Value> {
    let texts = [result.text.as_str(), more]
        .into_iter()
        .filter(|text| !text.is_empty());
    texts
        .map(|text| json!({"type": text_kind, "text": text}))
        .chain(result.images.iter().map(image))
        .collect()
}

fn unconfined(what: &str) -> ModelFault {
    ModelFault::new(
        FaultKind::Unconfined,
        format!(
            "is refused, because it cannot be confined: {}",
            headline(what, 200)
        ),
    )
}

/// A failure that a program reports, with the status that its server gave, if one did.
fn reported(status: Option<u64>, message: &str) -> ModelFault {
    match status.and_then(|status| u16::try_from(status).ok()) {
        Some(401) => ModelFault::new(FaultKind::Key, format!("is logged out: {message}")),
        Some(status) => ModelFault::from_status(status, &Default::default(), message),
        None => ModelFault::passing(format!("failed: {message}")),
    }
}
