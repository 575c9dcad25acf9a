//! Runs the user's hooks on the host, and reads what they answer.

mod answer;
mod dialect;
mod process;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};

pub use answer::{HookAnswer, HookDecision};
pub use dialect::ToolUse;

use autobots_config::{HookSettings, Plugin, Settings, UserFolders, fingerprint, named_files};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::Role;
use autobots_core::hook_event::HookEvent;
use autobots_core::plan::TaskId;
use autobots_core::text::{counted, headline, listed, pattern, plain};
use autobots_host::activity::track;
use autobots_journal::Journal;

const USUAL_SECS: u64 = 60;

/// All of the user's hooks, from the settings and from plugins.
pub struct UserHooks {
    all: Vec<UserHook>,
    checkout: PathBuf,
    /// The variables that hold a model's key.
    withheld: Vec<OsString>,
    protected: BTreeSet<PathBuf>,
    /// A line on each plugin.
    plugins: Vec<String>,
}

/// One command of the user's that runs on the host at an event, such as a tool call.
pub struct UserHook {
    /// Its script or program. The rest of a command may hold a secret, and this goes into the trail.
    pub name: String,
    settings: HookSettings,
    tools: Regex,
    /// What it runs of the checkout, with each fingerprint as it was at the start.
    pinned: Vec<(PathBuf, String)>,
}

impl UserHooks {
    /// `keys` are the models' keys, which no hook is given.
    pub fn gather(
        settings: &Settings,
        folders: &UserFolders,
        checkout: &Path,
        keys: &[String],
    ) -> Result<Self> {
        let checkout = checkout.canonicalize().or_could_not("find the project")?;
        let mut wanted = settings.hooks.clone();
        let mut plugins = Vec::new();
        let inside = |folder: &PathBuf| Some(folder.strip_prefix(&checkout).ok()?.to_owned());
        for folder in &settings.plugins {
            if *folder == checkout {
                return Err(Error::input(
                    "the whole project is named as a plugin, so the team could change none of it",
                )
                .hint("Under `plugins`, name a copy of the plugin that lies somewhere else."));
            }
            let plugin = Plugin::read(folder)?;
            let unused = if plugin.unused.is_empty() {
                String::new()
            } else {
                format!(" Not used: {}.", listed(&plugin.unused))
            };
            let count = counted(plugin.hooks.len(), "hook");
            plugins.push(format!("Plugin {}, with {count}.{unused}", plugin.name));
            wanted.extend(plugin.hooks);
        }
        let mut protected: BTreeSet<_> = settings.plugins.iter().filter_map(inside).collect();
        let mut all = Vec::new();
        for settings in wanted {
            let mut files = named_files(&settings, &checkout, &folders.home);
            files.extend(settings.plugin.as_ref().and_then(inside));
            protected.extend(files.clone());
            let pin = |file: PathBuf| fingerprint(&checkout.join(&file)).map(|was| (file, was));
            all.push(UserHook {
                name: name_of(&settings.command),
                tools: settings.tools().or_could_not("read a hook's matcher")?,
                pinned: files.into_iter().map(pin).collect::<Result<_>>()?,
                settings,
            });
        }
        Ok(Self {
            all,
            withheld: process::key_variables(settings, keys),
            checkout,
            protected,
            plugins,
        })
    }

    /// What no model may change, relative to the checkout, because it would then run on the host.
    pub fn protected_paths(&self) -> Vec<String> {
        let is_covered = |path: &Path| {
            path.ancestors()
                .skip(1)
                .any(|up| self.protected.contains(up))
        };
        let paths = self.protected.iter().filter(|path| !is_covered(path));
        paths.map(|path| path.to_string_lossy().into()).collect()
    }

    /// For the human: each hook and plugin, and what they keep from the team.
    pub fn describe(&self) -> Vec<String> {
        let hooks = self.all.iter().map(|UserHook { name, settings, .. }| {
            let tools = settings.matcher.as_ref().map(|tools| format!(" ({tools})"));
            let on = settings.on.name();
            format!("Hook on {on}{}: {name}.", tools.unwrap_or_default())
        });
        let kept = Some(self.protected_paths()).filter(|paths| !paths.is_empty());
        let kept = kept.map(|paths| {
            format!(
                "The team may not change what hooks and plugins run: {}.",
                listed(paths)
            )
        });
        let lines = hooks.chain(self.plugins.clone()).chain(kept);
        lines.map(|line| plain(&line)).collect()
    }

    pub fn checkout(&self) -> &Path {
        &self.checkout
    }

    pub fn has(&self, on: HookEvent) -> bool {
        self.all.iter().any(|hook| hook.settings.on == on)
    }

    pub fn on_tool(&self, on: HookEvent, role: Role, tool: &str) -> Vec<&UserHook> {
        let fits = |hook: &&UserHook| {
            let roles = hook.settings.roles.as_ref();
            hook.settings.on == on
                && roles.is_none_or(|roles| roles.iter().any(|key| key == role.key()))
                && (hook.tools.is_match(tool) || hook.tools.is_match(dialect::name(tool)))
        };
        self.all.iter().filter(fits).collect()
    }

    /// Runs the hooks for the event `on`, and says of each that refused or failed why it did.
    pub async fn fire(
        &self,
        on: HookEvent,
        journal: &Journal,
        task: Option<&TaskId>,
        details: &Value,
    ) -> Vec<String> {
        let mut troubles = Vec::new();
        for hook in self.all.iter().filter(|hook| hook.settings.on == on) {
            let work = async {
                match self.ask(hook, journal, task, details).await {
                    Ok(answer) => match answer.decision {
                        HookDecision::Allow => None,
                        HookDecision::Deny(why) | HookDecision::Stop(why) => {
                            Some(format!("said: {why}"))
                        }
                    },
                    Err(failure) => Some(failure),
                }
            };
            let shown = |why: &Option<String>| (why.is_none(), why.clone().unwrap_or_default());
            let title = format!("{} hook {}", on.name(), hook.name);
            let trouble = track("hook", &title, work, shown).await;
            troubles.extend(trouble.map(|why| format!("The {title} {why}")));
        }
        troubles
    }

    /// An `Err` says how it failed, in words that follow the hook's name.
    pub async fn ask(
        &self,
        hook: &UserHook,
        journal: &Journal,
        task: Option<&TaskId>,
        details: &Value,
    ) -> Result<HookAnswer, String> {
        for (file, was) in &hook.pinned {
            let path = self.checkout.join(file);
            let now = tokio::task::spawn_blocking(move || fingerprint(&path)).await;
            if !matches!(now, Ok(Ok(now)) if now == *was) {
                return Err(format!(
                    "was not run, because {} has changed since the start. If that change is the human's own, they can stop and resume.",
                    file.display()
                ));
            }
        }
        let on = hook.settings.on;
        let mut event = journal.read(|history| {
            let state = task.and_then(|task| history.run.get(task));
            json!({
                "event": on.name(),
                "run": history.run_spec.run,
                "branch": history.run_spec.branch,
                "task": task,
                "title": state.map(|state| &state.task.title),
                "hook_event_name": dialect::event(on),
                "session_id": history.run_spec.run,
                "transcript_path": journal.folder().journal().to_string_lossy(),
                "cwd": self.checkout.to_string_lossy(),
                "permission_mode": "default",
            })
        });
        for (key, value) in details.as_object().into_iter().flatten() {
            event[key] = value.clone();
        }
        let deadline = Duration::from_secs(hook.settings.timeout_secs.unwrap_or(USUAL_SECS));
        let command = process::command(&hook.settings, &self.checkout, &self.withheld);
        let output = process::run(command, format!("{event}\n"), deadline).await?;
        HookAnswer::read(&output, journal.redactor())
    }
}

fn name_of(command: &str) -> String {
    let script = pattern!(r#"([\w.-]+\.(?:sh|bash|py|[mc]?js|ts|rb|pl))(?:["'\s;]|$)"#);
    if let Some(found) = script.captures(command) {
        return headline(&found[1], 64);
    }
    let words = shlex::split(command).unwrap_or_default();
    let program = words.iter().find(|word| !word.contains('='));
    let program = program.and_then(|word| word.rsplit('/').next());
    headline(program.unwrap_or("sh"), 64)
}
