//! Finds the agent programs that the machine has.

use std::path::{Path, PathBuf};

use futures::future::join_all;

use super::discovery::{Machine, bare, claude_of_family};
use super::program::{Connection, Engine, Program};
use autobots_config::{ProviderSettings, Settings};
use autobots_core::error::{Error, Result};
use autobots_core::text::headline;

/// A key that Codex would take in place of its login, beside those of the providers.
const CODEX_KEY: &str = "CODEX_API_KEY";
/// Only set for Claude Code to use, so it is never kept from it.
pub(super) const GATEWAY_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

impl Machine {
    /// Finds a program. A relative path, here or on the PATH, could be the repo's, so it finds nothing.
    pub(super) fn locate(&self, command: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.variables.get("PATH")?)
            .filter(|folder| folder.is_absolute());
        let is_relative = command.contains('/') && Path::new(command).is_relative();
        which::which_in(command, std::env::join_paths(folders).ok(), "/")
            .ok()
            .filter(|_| !is_relative)
    }

    /// `None` if the provider called `name` is no program.
    pub(super) async fn installed(
        &self,
        settings: &Settings,
        name: &str,
    ) -> Option<Result<Program>> {
        let table = settings.providers.get(name);
        let engine = Engine::ALL.into_iter().find(|engine| {
            table.map_or(engine.name() == name, |table| table.kind == engine.kind())
        })?;
        let provider = table.cloned().unwrap_or_else(|| bare(engine.kind()));
        let command = provider
            .command
            .first()
            .map_or(engine.command(), String::as_str);
        let Some(path) = self.locate(command) else {
            let missing = format!(
                "{name} needs the program `{}`, which is neither on the PATH nor a full path to one",
                headline(command, 200)
            );
            return Some(Err(Error::environment(missing).hint(engine.install())));
        };
        let connection = match self.connection(settings, engine, &provider) {
            Ok(connection) => connection,
            Err(error) => return Some(Err(error)),
        };
        // Without its own key, a program would show a gateway the user's login.
        let mut withheld: Vec<_> = Self::key_variables(settings)
            .chain([CODEX_KEY, GATEWAY_TOKEN])
            .filter(|_| !connection.is_custom)
            .map(String::from)
            .collect();
        withheld.retain(|name| engine != Engine::ClaudeCode || name != GATEWAY_TOKEN);
        Some(Program::inspect(engine, name, provider, path, connection, withheld).await)
    }

    fn connection(
        &self,
        settings: &Settings,
        engine: Engine,
        provider: &ProviderSettings,
    ) -> Result<Connection> {
        let shell = &self.variables;
        match engine {
            Engine::ClaudeCode => {
                Connection::of_claude(&settings.claude, provider, shell, claude_of_family)
            }
            Engine::Codex => Ok(Connection::of_codex(provider, shell)),
        }
    }

    /// Whether an installed Claude Code has a way to its model that only its settings know of.
    /// To pass it over for a key would send the code past that gateway.
    pub(super) fn must_use(&self, settings: &Settings, engine: Engine) -> bool {
        let provider = bare(engine.kind());
        let by_shell = self.connection(&Settings::default(), engine, &provider);
        let by_shell = by_shell.unwrap_or_default();
        self.locate(engine.command()).is_some()
            && self
                .connection(settings, engine, &provider)
                .ok()
                .is_none_or(|whole| {
                    whole.host != by_shell.host || whole.is_custom != by_shell.is_custom
                })
    }

    pub(super) async fn program(&self, settings: &Settings, name: &str) -> Option<Result<Program>> {
        Some(
            self.installed(settings, name)
                .await?
                .and_then(Program::usable),
        )
    }
}

/// A line for each program that is on the PATH or in the settings.
pub async fn describe(settings: &Settings) -> Vec<String> {
    let machine = Machine::this();
    let on_path = Engine::ALL
        .into_iter()
        .filter(|engine| machine.locate(engine.command()).is_some());
    let names = settings
        .providers
        .keys()
        .map(String::as_str)
        .chain(on_path.map(|engine| -> &str { engine.name() }));
    let found = join_all(names.map(|name| machine.installed(settings, name))).await;
    let line = |found: Result<Program>| {
        found.map_or_else(|error| error.message, |program| program.describe())
    };
    let mut lines: Vec<_> = found.into_iter().flatten().map(line).collect();
    lines.sort();
    lines.dedup();
    lines
}
