//! Separates a manifest's runner settings from its dependencies.

use autobots_core::text::pattern;
use regex::Regex;
use serde_json::Value;

use super::file_name;
use crate::{FileChange, FileKind};

/// Where each manifest keeps what decides which tests run.
fn places(path: &str) -> &'static [&'static str] {
    match file_name(path) {
        "package.json" => &["scripts", "jest", "mocha", "ava", "tap", "vitest"],
        "bunfig.toml" => &["test"],
        "pyproject.toml" => &[
            "tool.pytest",
            "tool.tox",
            "tool.poe",
            "tool.pdm.scripts",
            "tool.hatch.envs.default.scripts",
        ],
        "Cargo.toml" => &[
            "package.autotests",
            "lib.test",
            "lib.doctest",
            "lib.harness",
            "test",
            "workspace.default-members",
            "profile.test",
        ],
        _ => &[],
    }
}

fn document(path: &str, text: &str) -> Option<Value> {
    if path.ends_with(".json") {
        serde_json::from_str(text).ok()
    } else {
        toml::from_str(text).ok()
    }
}

fn at<'a>(document: &'a Value, place: &str) -> Option<&'a Value> {
    place
        .split('.')
        .try_fold(document, |value, key| value.get(key))
}

/// A manifest's runner settings as lines of `name = value`, or its text where it has no structure to read.
pub(super) fn runner_text(path: &str, text: &str) -> String {
    let name = file_name(path);
    if pattern!(r"(?i)makefile$|\.mk$|justfile").is_match(name) {
        return text.into();
    }
    if let Some(section) = section(name).and_then(|section| section.find(text)) {
        return section.as_str().into();
    }
    let document = document(path, text)
        .filter(|_| !places(path).is_empty())
        .unwrap_or_default();
    let mut pending: Vec<(String, &Value)> = places(path)
        .iter()
        .filter_map(|place| Some(((*place).to_owned(), at(&document, place)?)))
        .collect();
    let programs = document
        .get("bin")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    pending
        .extend(programs.filter_map(|program| Some(("bin.test".to_owned(), program.get("test")?))));
    let mut lines = Vec::new();
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::Object(table) => pending.extend(
                table
                    .iter()
                    .map(|(name, value)| (format!("{key}.{name}"), value)),
            ),
            Value::Array(items) if items.iter().any(Value::is_object) => {
                pending.extend(items.iter().map(|item| (key.clone(), item)))
            }
            Value::String(text) => lines.push(format!("{key} = {}", text.replace('\n', " "))),
            _ => lines.push(format!("{key} = {value}")),
        }
    }
    lines.sort();
    lines.join("\n")
}

/// The runner's part of a file that is not JSON or TOML.
fn section(name: &str) -> Option<&'static Regex> {
    match name {
        "setup.cfg" => Some(pattern!(r"(?m)^\[tool:pytest\].*\n(?:[^\[\n].*\n?|\n)*")),
        _ if name.starts_with("vite.config.") => Some(pattern!(
            r"\btest:\s*\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\},?"
        )),
        _ => None,
    }
}

/// Whether the change to this file can alter which tests run, or whether their failure counts.
pub fn runner_settings_changed(file: &FileChange) -> bool {
    let settings =
        |text: &Option<String>| runner_text(&file.path, text.as_deref().unwrap_or_default());
    match file.kind {
        FileKind::Harness => file.old != file.new,
        FileKind::Manifest => settings(&file.old) != settings(&file.new),
        _ => false,
    }
}

/// A manifest's new text with its old runner settings. It is `None` if they did not change, or a side is missing.
pub fn with_old_runner_settings(file: &FileChange) -> Option<String> {
    let old = file.old.as_deref()?;
    let new = file.new.as_deref()?;
    if file.kind != FileKind::Manifest || !runner_settings_changed(file) {
        return None;
    }
    if let Some(section) = section(file_name(&file.path)) {
        let before = section.find(old).map_or("", |found| found.as_str());
        return Some(match section.is_match(new) {
            true => section.replace(new, regex::NoExpand(before)).into_owned(),
            false if file.path.ends_with(".cfg") => format!("{new}\n{before}"),
            false => old.into(),
        });
    }
    if places(&file.path).is_empty() {
        return Some(old.into());
    }
    let before = document(&file.path, old)?;
    let mut merged = document(&file.path, new)?;
    for place in places(&file.path) {
        let mut value = at(&before, place).cloned();
        // The check may name a script that the base lacks. One that would run by itself around another is left out.
        if let (&"scripts", Some(Value::Object(scripts))) = (place, merged.get(place)) {
            let kept = value
                .get_or_insert_with(|| Value::Object(Default::default()))
                .as_object_mut()?;
            for (name, script) in scripts
                .iter()
                .filter(|(name, _)| !name.starts_with("pre") && !name.starts_with("post"))
            {
                kept.entry(name).or_insert_with(|| script.clone());
            }
        }
        restore(&mut merged, place, value);
    }
    for program in merged
        .get_mut("bin")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        let namesake = before.get("bin").and_then(Value::as_array).and_then(|all| {
            all.iter()
                .find(|old| old.get("name") == program.get("name"))
        });
        restore(
            program,
            "test",
            namesake.and_then(|old| old.get("test")).cloned(),
        );
    }
    if file.path.ends_with(".json") {
        serde_json::to_string_pretty(&merged)
            .ok()
            .map(|text| text + "\n")
    } else {
        toml::to_string(&merged).ok()
    }
}

fn restore(document: &mut Value, place: &str, value: Option<Value>) -> Option<()> {
    let mut keys: Vec<&str> = place.split('.').collect();
    let last = keys.pop()?;
    let mut table = document.as_object_mut()?;
    for key in keys {
        if value.is_some() {
            table
                .entry(key)
                .or_insert_with(|| Value::Object(Default::default()));
        }
        table = table.get_mut(key)?.as_object_mut()?;
    }
    match value {
        Some(value) => table.insert(last.into(), value),
        None => table.shift_remove(last),
    };
    Some(())
}
