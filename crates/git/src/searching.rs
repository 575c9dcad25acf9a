//! Searches commits for text.

use super::Repo;
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;

impl Repo {
    /// Whether any file of `commit` has `line` in it. The line is not passed as an argument, which others could read.
    pub async fn has_text(&self, commit: &CommitId, line: &str) -> bool {
        let grep = ["grep", "-q", "-F", "-f", "-", commit.as_str()];
        !line.contains('\n') && self.git().args(grep).input(line).run().await.is_ok()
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
