//! Finds the agent programs that the machine has.

use std::path::{Path, PathBuf};

use futures::future::join_all;

use super::discovery::{Machine, bare};
use super::program::{Engine, Program};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::text::headline;

/// Keys that a program would take in place of its login, beside those of the providers.
const OTHER_KEYS: [&str; 2] = ["ANTHROPIC_AUTH_TOKEN", "CODEX_API_KEY"];

impl Machine {
    /// A relative path, here or on the PATH, could be the repo's, so it finds nothing.
    fn locate(&self, command: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.variables.get("PATH")?)
            .filter(|folder| folder.is_absolute());
        let is_relative = command.contains('/') && Path::new(command).is_relative();
        which::which_in(command, std::env::join_paths(folders).ok(), "/")
            .ok()
            .filter(|_| !is_relative)
    }

    /// `None` if the provider called `name` is no program.
    async fn installed(&self, settings: &Settings, name: &str) -> Option<Result<Program>> {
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
        let withheld = Self::key_variables(settings)
            .chain(OTHER_KEYS)
            .map(String::from)
            .collect();
        Some(Program::inspect(engine, name, provider, path, withheld).await)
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
