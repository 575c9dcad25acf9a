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

    /// Whether any file of `commit` has `line` in it. It goes in no argument, which others could read.
    pub async fn has_text(&self, commit: &CommitId, line: &str) -> bool {
        let grep = ["grep", "-q", "-F", "-f", "-", commit.as_str()];
        !line.contains('\n') && self.git().args(grep).input(line).run().await.is_ok()
    }
}

fn text(Blob { bytes, .. }: Blob) -> String {
    if bytes.len() > MOST_BYTES || bytes.contains(&0) {
        digest(&bytes)
    } else {
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// The kinds of file in which a package manager keeps its settings.
const SETTINGS: &str = "*rc *.toml *.json *.yaml *.yml *.lock *.txt *.xml *.gradle *.kts *.properties *Pipfile */config";

impl Repo {
    /// The lines that the commits with this trailer have added to settings files, up to HEAD.
    pub async fn settings_added_by(&self, trailer: &str) -> Result<Vec<String>> {
        let grep = format!("--grep=^{trailer}:");
        let list = ["rev-list", "--ignore-missing", &grep, "HEAD", "--"];
        let commits = self.git().args(list).bytes().await?;
        let patch =
            "diff-tree --stdin --root -c -p -U0 --text --no-renames --no-textconv --no-ext-diff --";
        let git = self.git().env("GIT_LITERAL_PATHSPECS", "0");
        let git = git.args(patch.split(' ').chain(SETTINGS.split(' ')));
        let patch = git.input(commits).bytes().await?;
        let patch = String::from_utf8_lossy(&patch);
        let added = patch.lines().filter(|line| line.starts_with('+'));
        Ok(added
            .map(|line| line.trim_start_matches('+').to_owned())
            .collect())
    }
}
