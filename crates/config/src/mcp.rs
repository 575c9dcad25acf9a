//! `[mcp.NAME]`: its keys, and what of it needs the user's trust.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::keys::Problem;
use super::layer::Layer;
use super::merge::entries;
use super::sensitive::line;
use autobots_core::handoff::Role;

/// With neither `command` nor `url`, it adjusts the server of that name in a `.mcp.json`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpSettings {
    /// The program and its arguments.
    #[schemars(extend("format" = "program"))]
    pub command: Option<Vec<String>>,
    /// Variables for it. `${NAME}` is filled in from your environment.
    pub env: BTreeMap<String, String>,
    /// The address of a server that is reached over HTTP.
    #[schemars(extend("format" = "address"))]
    pub url: Option<String>,
    /// The variable that holds its bearer token.
    #[schemars(extend("format" = "variable"))]
    pub token_env: Option<String>,
    /// The roles that get its tools.
    #[schemars(extend("format" = "roles"))]
    #[schemars(with = "Option<Vec<String>>")]
    pub roles: Option<Vec<Role>>,
    /// The only tools to offer, by the server's own names.
    #[schemars(extend("format" = "tools"))]
    pub tools: Option<Vec<String>>,
    /// How long one call may take.
    pub timeout_secs: Option<u64>,
}

pub fn check(merged: &Table) -> Result<(), Problem> {
    for (name, server) in entries(merged, "mcp") {
        let has = |key| server.get(key).is_some();
        let (key, what, hint) = if has("command") && has("url") {
            (
                "url",
                "has both `command` and `url`",
                "Keep one. The other may be in an earlier settings file.",
            )
        } else if has("command") && command(server).first().is_none_or(String::is_empty) {
            (
                "command",
                "has no program in its command",
                "Put the program first, then each argument.",
            )
        } else if has("env") && !has("command") {
            (
                "env",
                "has `env` but no `command`",
                "Add the command, or remove `env`.",
            )
        } else if has("token_env") && !has("url") {
            (
                "token_env",
                "has `token_env` but no `url`",
                r#"Add the address. A command gets its token through env = { NAME = "${NAME}" }."#,
            )
        } else {
            continue;
        };
        return Err(Problem::new(
            &["mcp", name, key],
            format!("the MCP server {name} {what}"),
            hint,
        ));
    }
    Ok(())
}

fn command(server: &Value) -> Vec<String> {
    let words = server.get("command").cloned();
    words
        .and_then(|words| words.try_into().ok())
        .unwrap_or_default()
}

/// What the repo adds or changes, with the files that such a server would run.
pub fn asked(layers: &[Layer], all: &Table, users: &Table) -> Vec<String> {
    let repos = layers.iter().find(|layer| !layer.trusted);
    let Some(checkout) = repos.and_then(|layer| layer.path.parent()) else {
        return Vec::new();
    };
    let mut asked = Vec::new();
    for (name, server) in entries(all, "mcp") {
        let own = users.get("mcp").and_then(|servers| servers.get(name));
        if own == Some(server) {
            continue;
        }
        let mut words = command(server);
        for (key, value) in server.as_table().into_iter().flatten() {
            let own = own.and_then(|own| own.get(key));
            if let Value::Table(env) = value {
                let changed = env.iter().filter(|&(variable, value)| {
                    own.and_then(|own| own.get(variable)) != Some(value)
                });
                asked.extend(
                    changed.map(|(variable, value)| line(&["mcp", name, key, variable], value)),
                );
                words.extend(env.values().filter_map(Value::as_str).map(Into::into));
            } else if own != Some(value) || key == "token_env" {
                // A new address gets the user's own token, so that is shown too.
                asked.push(line(&["mcp", name, key], value));
            }
        }
        let words: Vec<_> = words
            .iter()
            .map(|word| {
                expand(word, |name| std::env::var(name).ok()).unwrap_or_else(|_| word.clone())
            })
            .collect();
        let files = files_named(checkout, &words).into_iter();
        asked.extend(files.map(|file| format!("mcp.{} uses {file}", name.escape_debug())));
    }
    asked
}

/// Fills in `${NAME}` and `${NAME:-default}`. The error is the name of a variable that is not set.
pub fn expand(
    text: &str,
    mut value_of: impl FnMut(&str) -> Option<String>,
) -> Result<String, String> {
    let mut done = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let value = match inside.split_once(":-") {
            Some((name, default)) => value_of(name)
                .filter(|value| !value.is_empty())
                .unwrap_or_else(|| default.to_owned()),
            None => value_of(inside).ok_or(inside)?,
        };
        done.extend([before, &value]);
        rest = after;
    }
    Ok(done + rest)
}

/// Each file of the checkout that a command's words name, with a digest of what it now holds.
pub fn files_named(checkout: &Path, words: &[String]) -> BTreeSet<String> {
    let real = checkout.canonicalize().unwrap_or_else(|_| checkout.into());
    let parts = words.iter().flat_map(|word| {
        // A word may be a line for a shell, or `--flag=FILE`.
        let inner = word.split(|c: char| c.is_whitespace() || "=;&|<>()'\"".contains(c));
        let mut parts: Vec<String> = inner.chain([word.as_str()]).map(Into::into).collect();
        parts.extend(shlex::split(word).unwrap_or_default());
        parts
    });
    let guesses = parts.filter(|part| !part.is_empty()).flat_map(|part| {
        let module = part.replace('.', "/");
        let runs_scripts = ["npm", "pnpm", "yarn", "bun"].contains(&part.as_str());
        let mut guesses = vec![
            format!("{part}.js"),
            format!("{part}/index.js"),
            format!("{module}.py"),
            format!("{module}/__main__.py"),
            part,
        ];
        guesses.extend(runs_scripts.then(|| "package.json".into()));
        guesses
    });
    let paths = guesses.map(|guess| real.join(guess));
    paths
        .filter(|path| path.is_file())
        .filter_map(|path| {
            let target = path.canonicalize().ok()?;
            let name = [&target, &path].into_iter().find_map(|path| {
                path.strip_prefix(&real)
                    .ok()
                    .filter(|name| !name.starts_with(".."))
            })?;
            let mut digest = Sha256::new();
            io::copy(&mut fs::File::open(&path).ok()?, &mut digest).ok()?;
            Some(format!("the file {name:?}, digest {:x}", digest.finalize()))
        })
        .collect()
}
