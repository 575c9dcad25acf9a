//! Reads what a run changed.

use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::text::digest;
use autobots_git::{Blob, Repo};
use autobots_syntax::{FileChange, FileKind};

/// A larger file is not read as text.
const MOST_BYTES: usize = 1 << 20;

/// The files that differ, but for those at or under `records`. A binary or very large file has its
/// digest in place of its text.
pub fn survey(
    repo: &Repo,
    from: &CommitId,
    to: &CommitId,
    records: &[String],
) -> Result<Vec<FileChange>> {
    let files = repo.changed_files(from, to, |path| {
        let path = std::path::Path::new(path);
        !records.iter().any(|record| path.starts_with(record))
    })?;
    let changes = files.into_iter().map(|file| {
        let old = file.old.map(text);
        let new = file.new.map(text);
        let latest = new.as_deref().or(old.as_deref()).unwrap_or_default();
        FileChange {
            kind: FileKind::of(&file.path, latest, &[]),
            path: file.path,
            old,
            new,
        }
    });
    Ok(changes.collect())
}

fn text(Blob { bytes, .. }: Blob) -> String {
    if bytes.len() > MOST_BYTES || bytes.contains(&0) {
        digest(&bytes)
    } else {
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
