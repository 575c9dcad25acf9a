//! Reads what a run changed.

use super::{Blob, Repo};
use crate::error::Result;
use crate::handoff::CommitId;
use crate::syntax::{FileChange, Kind};
use crate::text::digest;

/// A larger file is not read as text.
const MOST_BYTES: usize = 1 << 20;

impl Repo {
    /// The files that differ, but for those at or under `records`. One that is not text has its digest for a text.
    pub fn survey(
        &self,
        from: &CommitId,
        to: &CommitId,
        records: &[String],
    ) -> Result<Vec<FileChange>> {
        let files = self.changed_files(from, to, |path| {
            let path = std::path::Path::new(path);
            !records.iter().any(|record| path.starts_with(record))
        })?;
        let changes = files.into_iter().map(|file| {
            let (old, new) = (file.old.map(text), file.new.map(text));
            let latest = new.as_deref().or(old.as_deref()).unwrap_or_default();
            FileChange {
                kind: Kind::of(&file.path, latest, &[]),
                path: file.path,
                old,
                new,
            }
        });
        Ok(changes.collect())
    }
}

fn text(Blob { bytes, .. }: Blob) -> String {
    if bytes.len() > MOST_BYTES || bytes.contains(&0) {
        digest(&bytes)
    } else {
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
