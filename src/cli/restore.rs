//! `autobots agent --restore`: puts the user's files back from a copy that was kept before the agent worked.

use std::path::{Component, Path, PathBuf};

use serde_json::json;

use super::Exit;
use crate::solo::safeguards::{restore_command, shelf, some_of};
use crate::ui::Console;
use autobots_core::error::{Error, Result};
use autobots_git::{Backup, Repo};
use autobots_journal::RunId;

/// Restores from a copy, or lists the copies if `words` is empty. `words` are a copy's id, then the paths to put back.
pub fn run(repo: &Repo, console: &Console, words: &[String]) -> Result<Exit> {
    let shelf = shelf(repo);
    let backups = Backup::all(repo, &shelf);
    let Some((id, only)) = words.split_first() else {
        list(&backups, console);
        return Ok(Exit::Done);
    };
    let backup = backups
        .iter()
        .find(|backup| backup.id == *id)
        .ok_or_else(|| {
            Error::input(format!("this checkout has no copy named `{id}`"))
                .hint("`autobots agent --restore` lists those that there are.")
        })?;
    let only: Vec<_> = only.iter().map(|path| from_root(repo, path)).collect();
    let replaced = Backup::new(repo, &shelf, RunId::generate().to_string());
    let files = backup.restore(&only, &replaced)?;
    let undo = (!replaced.files().is_empty()).then(|| restore_command(&replaced));
    console.show(
        &json!({"restored": names(&files), "undo": undo}),
        || match &undo {
            _ if files.is_empty() => {
                "Your files are as they were. There is nothing to put back.".into()
            }
            None => format!("Put back {}.", some_of(&files)),
            Some(undo) => format!(
                "Put back {}.\nTo get back what that replaced: {undo}",
                some_of(&files)
            ),
        },
    );
    Ok(Exit::Done)
}

fn list(backups: &[Backup], console: &Console) {
    let mut values = Vec::new();
    let mut lines = Vec::new();
    for backup in backups {
        let files = backup.files();
        if !files.is_empty() {
            values.push(json!({"id": backup.id, "files": names(&files)}));
            lines.push(format!("{}  {}", backup.id, some_of(&files)));
        }
    }
    console.show(&values, || {
        if lines.is_empty() {
            return "There is no copy to put back here.".into();
        }
        lines.join("\n") + "\n\nTo put one back: autobots agent --restore ID [PATH]..."
    });
}

fn from_root(repo: &Repo, path: &str) -> PathBuf {
    let path = Path::new(path);
    let parts = path.strip_prefix(&repo.root).unwrap_or(path).components();
    parts.filter(|part| *part != Component::CurDir).collect()
}

fn names(files: &[PathBuf]) -> Vec<String> {
    files
        .iter()
        .map(|file| file.display().to_string())
        .collect()
}
