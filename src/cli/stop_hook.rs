//! The hook that sends a lone Claude Code back with the Verifier's findings, and how it is installed.
//!
//! It notes the files at each prompt. When Claude Code stops, it verifies what has changed since.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::verify::{equip, evidence};
use super::{Exit, Session};
use crate::ui;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{CheckResult, CommitId, Proof};
use autobots_core::text::{clip, decode, digest, shell_word};
use autobots_git::Repo;
use autobots_host::files::write_atomically;
use autobots_journal::RunStore;
use autobots_syntax::FileKind;

const COMMAND: &str = "stop-hook";
const SETTINGS: &str = ".claude/settings.local.json";
const MOST_TRIES: u32 = 2;

#[derive(Deserialize)]
struct Event {
    #[serde(default)]
    hook_event_name: String,
    #[serde(default)]
    session_id: String,
    /// It is stopping again, after a hook sent it back.
    #[serde(default)]
    stop_hook_active: bool,
}

/// What is kept of one conversation.
#[derive(Default, Serialize, Deserialize)]
struct Turn {
    /// The files as they were before the work that is to be verified.
    start: Option<CommitId>,
    tries: u32,
}

/// A fault of our own never exits with 2, which Claude Code would take as an order to go on.
pub async fn run(session: &Session) -> Result<Exit> {
    let answer = answer(session).await.map_err(|error| Error {
        hint: error.hint.clone(),
        ..Error::environment(error.message)
    })?;
    answer.inspect(|answer| session.console.relay(&answer.to_string()));
    Ok(Exit::Done)
}

async fn answer(session: &Session) -> Result<Option<Value>> {
    let event: Event =
        serde_json::from_reader(std::io::stdin()).or_could_not("read the hook's event")?;
    let repo = session.repo().await?;
    let Some(head) = repo.head().await else {
        return Ok(None);
    };
    repo.check_filters().await?;
    let folder = RunStore::of(&repo.git_dir).dir().join(COMMAND);
    let path = folder.join(&digest(&event.session_id)[..16]);
    let keep = |start: CommitId, tries| {
        let turn = json!(Turn {
            start: Some(start),
            tries
        });
        std::fs::create_dir_all(&folder)
            .and_then(|()| write_atomically(&path, turn.to_string()))
            .or_could_not("keep the hook's state")
    };
    if event.hook_event_name == "UserPromptSubmit" {
        return keep(repo.snapshot(Some(&head)).await?, 0).map(|()| None);
    }
    let turn: Turn =
        serde_json::from_slice(&std::fs::read(&path).unwrap_or_default()).unwrap_or_default();
    let tries = if event.stop_hook_active {
        turn.tries
    } else {
        0
    };
    let start = turn
        .start
        .filter(|it| repo.tree_of(it).is_ok())
        .unwrap_or(head);
    let now = repo.snapshot(Some(&start)).await?;
    let is_code = |path: &String| {
        !path.starts_with(".claude/") && FileKind::of(path, "", &[]) != FileKind::Docs
    };
    if !repo.changed_paths(&start, &now)?.iter().any(is_code) {
        return Ok(None);
    }
    let (verifier, _cache) = equip(session, &repo).await?;
    let mut range = evidence(session, &verifier, (&start, &now), None).await?;
    let verdict = format!("{}: {}", range.proof, range.proof.meaning());
    if !matches!(range.proof, Proof::Failed | Proof::Unproven) {
        keep(now, 0)?;
        return Ok(Some(
            json!({"systemMessage": format!("Autobots says {verdict}.")}),
        ));
    } else if tries >= MOST_TRIES {
        keep(now, 0)?;
        let text = format!(
            "Autobots gave up after two tries. This work is still {verdict}. See why with `autobots verify --uncommitted`."
        );
        return Ok(Some(json!({"systemMessage": text})));
    }
    keep(start, tries + 1)?;
    range
        .checks
        .retain(|check| check.result == CheckResult::Fail);
    let reason = format!(
        "Autobots verified your change in a fresh clone, and it is {verdict}.\n\n{}\n\nMend that without weakening any test. If a finding is wrong, tell the user why.",
        clip(&ui::checks(&range.checks), 8000)
    );
    Ok(Some(json!({"decision": "block", "reason": reason})))
}

/// Adds the hook to the user's own Claude Code settings for this repo, and gives their path. All else in them stays.
pub fn install(session: &Session, repo: &Repo) -> Result<PathBuf> {
    let path = repo.root.join(SETTINGS);
    let unreadable = |why: String| {
        Error::input(format!("could not add to {}: {why}", path.display()))
            .hint("Mend that file, and run this again. It was not changed.")
    };
    let text = match std::fs::read(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => String::new(),
        read => decode(&read.map_err(|error| unreadable(error.to_string()))?),
    };
    let mut settings: Value =
        serde_json::from_str(if text.trim().is_empty() { "{}" } else { &text })
            .map_err(|error| unreadable(error.to_string()))?;
    let program = std::env::current_exe().or_could_not("find the autobots program")?;
    let config = session
        .config
        .iter()
        .map(|file| format!(" --config {}", shell_word(&file.to_string_lossy())));
    let command = format!(
        "{}{} {COMMAND}",
        shell_word(&program.to_string_lossy()),
        String::from_iter(config)
    );
    for event in ["UserPromptSubmit", "Stop"] {
        let hooks = settings
            .as_object_mut()
            .and_then(|it| it.entry("hooks").or_insert(json!({})).as_object_mut());
        let groups = hooks.and_then(|it| it.entry(event).or_insert(json!([])).as_array_mut());
        let groups =
            groups.ok_or_else(|| unreadable("its hooks are not in Claude Code's form".into()))?;
        let is_ours = |group: &Value| {
            group["hooks"][1].is_null()
                && group["hooks"][0]["command"]
                    .as_str()
                    .is_some_and(|it| it.contains("autobots") && it.ends_with(COMMAND))
        };
        groups.retain(|group| !is_ours(group));
        groups.push(json!({"hooks": [{"type": "command", "command": command, "timeout": 1800}]}));
    }
    let write = || {
        std::fs::create_dir_all(repo.root.join(".claude"))?;
        std::fs::write(&path, format!("{settings:#}\n"))?;
        // It names a path on this machine, so it is not for committing.
        if !autobots_git::is_ignored(&repo.root, &path) {
            std::fs::create_dir_all(repo.common_dir.join("info"))?;
            let mut excluded = std::fs::File::options()
                .create(true)
                .append(true)
                .open(repo.common_dir.join("info/exclude"))?;
            write!(excluded, "\n/{SETTINGS}\n")?;
        }
        std::io::Result::Ok(())
    };
    write().or_could_not(format!("write {}", path.display()))?;
    Ok(path)
}
