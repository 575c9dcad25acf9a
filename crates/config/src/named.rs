//! Finds the project's files that a hook's command names, and tells when their contents change.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::HookSettings;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{digest, pattern};

const MOST_FILES: usize = 10_000;
const MOST_BYTES: u64 = 100_000_000;

/// Relative to `project`. A script that is to be run counts even if it is not there yet.
pub fn named_files(hook: &HookSettings, project: &Path, home: &Path) -> BTreeSet<PathBuf> {
    let project = project.canonicalize().unwrap_or_else(|_| project.into());
    let expand = |word: &str| {
        let variable = pattern!(
            r"^(?:~|\$\{?(CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT|PWD|HOME)(?::?[-?][^}]*)?\}?)/+"
        );
        let Some(found) = variable.captures(word) else {
            return PathBuf::from(word);
        };
        let folder = match (found.get(1).map(|name| name.as_str()), &hook.plugin) {
            (None | Some("HOME"), _) => home,
            (Some("CLAUDE_PLUGIN_ROOT"), Some(plugin)) => plugin.as_path(),
            _ => project.as_path(),
        };
        folder.join(&word[found[0].len()..])
    };
    let top = pattern!(r"\$\((?:pwd|git rev-parse --show-toplevel)\)");
    let mut folders = vec![project.clone()];
    let mut files = BTreeSet::new();
    for (before, word) in words(&top.replace_all(&hook.command, "$$PWD")) {
        // What a hook writes is bound to change.
        if before.ends_with('>') || pattern!(r"\.(log|jsonl)$").is_match(&word) {
            continue;
        }
        if before == "cd" {
            let entered = folders.last().map(|folder| folder.join(expand(&word)));
            folders.extend(entered);
            continue;
        }
        for path in folders.iter().map(|folder| folder.join(expand(&word))) {
            if path.is_file() || (is_run(&before, &word) && !path.exists()) {
                // A link, and the file that it leads to.
                let places = path.canonicalize().into_iter().chain([tidy(&path)]);
                files.extend(
                    places.filter_map(|place| Some(place.strip_prefix(&project).ok()?.to_owned())),
                );
            }
        }
    }
    files.remove(Path::new(""));
    files
}

/// Each word, after the one before it. Operators are split off, but a quoted name may hold one, so both readings count.
fn words(command: &str) -> Vec<(String, String)> {
    let spaced = pattern!(r"[;|&()<>=`]").replace_all(command, " $0 ");
    let mut found = Vec::new();
    for text in [command, &spaced.replace('\n', " ;\n")] {
        let split =
            shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(Into::into).collect());
        let mut before = String::new();
        for word in split {
            if before.ends_with("sh") && pattern!(r"^-[a-z]*c$").is_match(&word) {
                before = "sh -c".into();
                continue;
            }
            if before == "sh -c" {
                found.extend(words(&word));
            } else if !word.starts_with('-') {
                found.push((before, word.clone()));
            }
            before = word;
        }
    }
    found
}

fn is_run(before: &str, word: &str) -> bool {
    let starts_a_command = pattern!(r"^(|[;|&(`]|exec|then|else|do)$").is_match(before);
    let follows_an_interpreter =
        pattern!(r"(^|/)(\.|source|(ba|z|da)?sh|python[\d.]*|node|ruby|perl)$").is_match(before);
    let is_a_name = !word.contains(|c| ";|&<>=".contains(c));
    is_a_name && (follows_an_interpreter || starts_a_command && word.contains('/'))
}

/// `path` without `.` and `..`, by its spelling alone.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    tidy
}

/// A digest of a file, or of all that a folder holds, through links.
pub fn fingerprint(path: &Path) -> Result<String> {
    if !path.exists() {
        return Ok("missing".into());
    }
    let walk = ignore::WalkBuilder::new(path)
        .standard_filters(false)
        .follow_links(true)
        .filter_entry(|entry| entry.file_name() != ".git")
        .sort_by_file_name(Ord::cmp)
        .build();
    let mut listing = String::new();
    let mut room = MOST_BYTES;
    for (count, entry) in walk.enumerate() {
        let mut bytes = Vec::new();
        // A link that leads nowhere has nothing to run.
        if let Ok(entry) = entry
            && entry.path().is_file()
        {
            let file = entry.path();
            File::open(file)
                .and_then(|open| open.take(room + 1).read_to_end(&mut bytes))
                .or_could_not(format_args!("read {}", file.display()))?;
            let name = file.strip_prefix(path).unwrap_or(file).as_os_str();
            listing.extend([digest(name.as_bytes()), digest(&bytes)]);
        }
        if count == MOST_FILES || bytes.len() as u64 > room {
            return Err(Error::input(format!(
                "{} is too large to check for changes: the most is {MOST_FILES} files and 100 MB",
                path.display()
            ))
            .hint("Move it out of the project, and name it in your own settings."));
        }
        room -= bytes.len() as u64;
    }
    Ok(format!("contents {}", &digest(listing)[..32]))
}
