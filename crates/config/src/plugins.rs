//! Finds the plugin folders that the settings name, and reads the hooks that each brings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::keys::Problem;
use super::layer::Layer;
use super::{HookSettings, UserFolders, fingerprint};
use autobots_core::error::{Error, Result};
use autobots_core::hook_event::HookEvent;
use autobots_core::text::{decode, headline, plain};

const MANIFEST: &str = ".claude-plugin/plugin.json";
const HOOKS: &str = "hooks/hooks.json";
const UNUSED_FILES: [&str; 4] = ["agents", "commands", "output-styles", ".lsp.json"];
const UNUSED_KEYS: [&str; 4] = ["agents", "commands", "outputStyles", "lspServers"];
/// Each changes when or how a hook runs, so it would be wrong to run the hook without it.
const UNUSED_OPTIONS: [&str; 4] = ["if", "args", "async", "asyncRewake"];

/// A folder in the layout of a Claude Code plugin.
pub struct Plugin {
    pub name: String,
    pub hooks: Vec<HookSettings>,
    /// Its parts that have no effect here.
    pub unused: Vec<String>,
}

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Value>,
}

impl Plugin {
    pub fn read(folder: &Path) -> Result<Self> {
        let manifest = json(&folder.join(MANIFEST))?.unwrap_or_default();
        let usual = folder.file_name().unwrap_or_default().to_string_lossy();
        let files = UNUSED_FILES.iter().filter(|at| folder.join(at).exists());
        let keys = UNUSED_KEYS.iter().filter(|key| !manifest[**key].is_null());
        let mut plugin = Self {
            name: headline(manifest["name"].as_str().unwrap_or(&usual), 64),
            hooks: Vec::new(),
            unused: files.chain(keys).map(|part| (*part).to_owned()).collect(),
        };
        if let Some(hooks) = json(&folder.join(HOOKS))? {
            plugin.take(&hooks, folder, HOOKS)?;
        }
        let more = match &manifest["hooks"] {
            Value::Null => &[],
            Value::Array(several) => several.as_slice(),
            one => std::slice::from_ref(one),
        };
        for source in more {
            let Some(name) = source.as_str() else {
                plugin.take(source, folder, MANIFEST)?;
                continue;
            };
            let file = folder.join(name);
            let hooks = json(&file)?.ok_or_else(|| broken(&file, "it does not exist"))?;
            plugin.take(&hooks, folder, name)?;
        }
        plugin.unused.sort();
        plugin.unused.dedup();
        Ok(plugin)
    }

    fn take(&mut self, source: &Value, folder: &Path, file: &str) -> Result<()> {
        let file = folder.join(file);
        let events: BTreeMap<String, Vec<Group>> =
            serde_path_to_error::deserialize(source.get("hooks").unwrap_or(source))
                .map_err(|error| broken(&file, &error.to_string()))?;
        for (event, groups) in events {
            let on = match event.as_str() {
                "PreToolUse" => HookEvent::PreTool,
                "PostToolUse" => HookEvent::PostTool,
                other => {
                    self.unused.push(format!("{} hooks", headline(other, 40)));
                    continue;
                }
            };
            for Group { matcher, hooks } in groups {
                for hook in hooks {
                    if let Some(why) = why_unused(&hook) {
                        self.unused.push(format!("{event} hooks {why}"));
                        continue;
                    }
                    let command = hook["command"].as_str();
                    let hook = HookSettings {
                        on,
                        command: command
                            .ok_or_else(|| broken(&file, "a hook has no command"))?
                            .into(),
                        matcher: matcher.clone(),
                        roles: None,
                        timeout_secs: hook["timeout"].as_f64().map(|secs| secs.max(1.0) as u64),
                        plugin: Some(folder.into()),
                    };
                    hook.tools()
                        .map_err(|error| broken(&file, &error.to_string()))?;
                    if !self.hooks.contains(&hook) {
                        self.hooks.push(hook);
                    }
                }
            }
        }
        Ok(())
    }
}

fn why_unused(hook: &Value) -> Option<String> {
    if let Some(kind) = hook["type"].as_str().filter(|kind| *kind != "command") {
        return Some(format!("of type {}", headline(kind, 40)));
    }
    let is_set = |key: &&str| !matches!(hook[*key], Value::Null | Value::Bool(false));
    let option = UNUSED_OPTIONS.into_iter().find(is_set)?;
    Some(format!("with `{option}`"))
}

fn json(file: &Path) -> Result<Option<Value>> {
    match file.metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        Ok(about) if !about.is_file() || about.len() > 1_000_000 => {
            return Err(broken(file, "it is not a file of up to 1 MB"));
        }
        _ => {}
    }
    let bytes = std::fs::read(file).map_err(|error| broken(file, &error.to_string()))?;
    serde_json::from_str(&decode(&bytes)).map_err(|error| broken(file, &error.to_string()))
}

fn broken(file: &Path, why: &str) -> Error {
    Error::input(plain(&format!(
        "the plugin's file {} cannot be used: {why}",
        file.display()
    )))
    .hint("Mend that file, or take the plugin out of `plugins` in the settings.")
}

/// The real folders. The lists add up, so that a later file cannot take an earlier one's away.
pub fn all(layers: &[Layer], folders: &UserFolders) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for layer in layers {
        for (_, folder) in of(layer, folders)? {
            if !all.contains(&folder) {
                all.push(folder);
            }
        }
    }
    Ok(all)
}

pub fn asked_by_repo(layers: &[Layer], folders: &UserFolders) -> Result<Vec<String>> {
    let mut asked = Vec::new();
    for layer in layers.iter().filter(|layer| !layer.trusted) {
        for (name, folder) in of(layer, folders)? {
            asked.push(format!("plugins = {name:?} ({})", fingerprint(&folder)?));
            for hook in Plugin::read(&folder)?.hooks {
                asked.push(format!("  {}", hook.to_trust(layer.folder(), folders)?));
            }
        }
    }
    Ok(asked)
}

/// A relative path starts at the file that holds it, so the user's own settings never name a repo's folder by chance.
fn of<'a>(layer: &'a Layer, folders: &UserFolders) -> Result<Vec<(&'a str, PathBuf)>> {
    let listed = layer.table.get("plugins").and_then(toml::Value::as_array);
    let names = listed.into_iter().flatten().filter_map(toml::Value::as_str);
    let find = |name: &'a str| {
        let path = match Path::new(name).strip_prefix("~") {
            Ok(rest) => folders.home.join(rest),
            Err(_) => layer.folder().join(name),
        };
        let folder = path.canonicalize().ok().filter(|folder| folder.is_dir());
        folder.map(|folder| (name, folder)).ok_or_else(|| {
            layer.error(Problem::new(
                &["plugins"],
                format!("the plugin {name:?} is not a folder: looked for {}", path.display()),
                "Mend the path, or remove it. One that starts with neither / nor ~/ starts at that settings file's folder.",
            ))
        })
    };
    names.map(find).collect()
}
