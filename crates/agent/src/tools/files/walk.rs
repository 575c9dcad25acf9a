//! Lists the project's files as git would see them, and matches their paths against a pattern.

use std::path::{Component, Path};

use globset::{GlobBuilder, GlobMatcher};
use ignore::{DirEntry, WalkBuilder};

use super::territory::FileAccess;
use autobots_core::error::{Error, Result};

pub const IGNORED: &str = "Files that git ignores were left out; use bash for those.";

/// Everything but folders at or below `start`, in order of name. Links are not followed.
pub fn files(territory: &FileAccess, start: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    WalkBuilder::new(start)
        .hidden(false)
        .ignore(false)
        .git_global(false)
        .parents(start != territory.root())
        .require_git(territory.root().join(".git").exists())
        .filter_entry(|entry| entry.file_name() != ".git")
        .sort_by_file_name(Ord::cmp)
        .build()
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
}

/// Matches paths relative to the root. A pattern with no `/` matches a name at any depth.
pub fn matcher(territory: &FileAccess, pattern: &str) -> Result<GlobMatcher> {
    let path = Path::new(pattern);
    let relative = if path.is_absolute() || path.components().any(|c| c == Component::ParentDir) {
        let real = territory.to_read(pattern)?;
        territory.relative(&real).to_string_lossy().into_owned()
    } else if !pattern.contains('/') {
        format!("**/{pattern}")
    } else if pattern.ends_with('/') {
        format!("{pattern}**")
    } else {
        pattern.to_owned()
    };
    let glob = GlobBuilder::new(relative.trim_start_matches("./"))
        .literal_separator(true)
        .build()
        .map_err(|reason| {
            Error::input(format!("{pattern} is not a valid glob: {}.", reason.kind()))
                .hint("Write it like `src/**/*.ts`, with a backslash before a literal [ or {.")
        })?;
    Ok(glob.compile_matcher())
}
