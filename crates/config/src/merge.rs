//! Lays settings files over each other, and checks what only their sum can show.

use toml::{Table, Value};

use super::keys::{Problem, nearest};
use super::layer::Layer;
use super::{Settings, UserFolders, sinks};
use autobots_core::error::{Error, Result};

/// The providers that need no definition, with their kinds.
pub const BUILT_IN: [(&str, &str); 2] =
    [("anthropic", "anthropic"), ("openai", "openai-responses")];

/// Tables merge key by key. Any other value, a list too, replaces the earlier one.
pub fn table<'a>(layers: impl IntoIterator<Item = &'a Layer>) -> Table {
    let mut merged = Table::new();
    for layer in layers {
        overlay(&mut merged, &layer.table);
    }
    for (name, kind) in BUILT_IN {
        let provider = merged
            .get_mut("providers")
            .and_then(|providers| providers.get_mut(name));
        if let Some(Value::Table(provider)) = provider {
            provider.entry("kind").or_insert(kind.into());
        }
    }
    merged
}

fn overlay(below: &mut Table, above: &Table) {
    for (key, value) in above {
        if let (Some(Value::Table(below)), Value::Table(above)) = (below.get_mut(key), value) {
            overlay(below, above);
        } else {
            below.insert(key.clone(), value.clone());
        }
    }
}

pub fn settings(layers: &[Layer], folders: &UserFolders) -> Result<Settings> {
    let mut merged = table(layers);
    let blame = |problem: Problem| match layers
        .iter()
        .rfind(|layer| layer.place(&problem.key).is_some())
    {
        Some(layer) => layer.error(problem),
        None => Error::input(problem.message).hint(problem.hint),
    };

    merged.retain(|_, value| !value.as_table().is_some_and(Table::is_empty));
    check_providers(&merged).map_err(blame)?;
    check_prices(&merged).map_err(blame)?;
    sinks::check(&merged).map_err(blame)?;
    super::mcp::check(&merged).map_err(blame)?;
    super::workers::check(&merged).map_err(blame)?;
    let hooks = super::hooks::all(layers)?;
    let mut settings: Settings = merged
        .try_into()
        .map_err(|error| Error::input(format!("the settings do not fit together: {error}")))?;
    super::permissions::add_up(layers, &mut settings.permissions);
    for (name, service) in &settings.verify.services {
        if service.kind.is_none() && service.start.is_none() {
            return Err(blame(Problem::new(
                &["verify", "services", name],
                format!("the service {name} does not say how it is started"),
                "Give it kind = \"postgres\", or a start command.",
            )));
        }
    }
    settings.hooks = hooks;
    settings.plugins = super::plugins::all(layers, folders)?;
    for folder in settings
        .sandbox
        .read
        .iter_mut()
        .chain(&mut settings.workers.ca_file)
    {
        if let Ok(rest) = folder.strip_prefix("~") {
            *folder = folders.home.join(rest);
        }
    }
    Ok(settings)
}

/// The entries of one of the top tables.
pub fn entries<'a>(
    settings: &'a Table,
    table: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    settings
        .get(table)
        .and_then(Value::as_table)
        .into_iter()
        .flatten()
}

fn check_prices(merged: &Table) -> Result<(), Problem> {
    for (model, price) in entries(merged, "prices") {
        if let Some(key) = ["input", "output"]
            .into_iter()
            .find(|key| price.get(key).is_none())
        {
            return Err(Problem::new(
                &["prices", model],
                format!("the price of {model:?} has no `{key}`"),
                "Give both input and output, in US dollars for a million tokens.",
            ));
        }
    }
    Ok(())
}

fn check_providers(merged: &Table) -> Result<(), Problem> {
    let mut known = [BUILT_IN.map(|(name, _)| name), ["claude-code", "codex"]].concat();
    for (name, provider) in entries(merged, "providers") {
        if provider.get("kind").is_none() {
            return Err(Problem::new(
                &["providers", name],
                format!("the provider {name} has no kind"),
                "Add kind = \"openai\" for a compatible server such as Ollama, or \"anthropic\" or \"openai-responses\".",
            ));
        }
        let is_program = matches!(
            provider.get("kind").and_then(Value::as_str),
            Some("claude-code" | "codex")
        );
        let (foreign, why): (&[&str], _) = if is_program {
            (
                &["base_url", "api_key_env", "max_output_tokens"],
                "a program has its own address, login and output limit",
            )
        } else {
            (
                &["command", "env"],
                "only the kinds claude-code and codex run a program",
            )
        };
        if let Some(key) = foreign.iter().find(|key| provider.get(key).is_some()) {
            return Err(Problem::new(
                &["providers", name, key],
                format!("providers.{name}.{key} would do nothing: {why}"),
                "Take it out, or change the provider's kind.",
            ));
        }
        known.push(name);
    }
    // A run from a plan file does not need the planning roles, so theirs are checked when they are needed.
    for (role, model) in entries(merged, "models")
        .filter(|(role, _)| !["planner", "critic", "guard"].contains(&role.as_str()))
    {
        let (provider, _) = model
            .as_str()
            .and_then(|model| model.split_once('/'))
            .unwrap_or_default();
        if !known.contains(&provider) {
            let near = nearest(provider, known).unwrap_or_default();
            return Err(Problem::new(
                &["models", role],
                format!("models.{role} uses the provider `{provider}`, which is not defined"),
                format!("Did you mean `{near}`? If not, add a [providers.{provider}] table."),
            ));
        }
    }
    Ok(())
}
