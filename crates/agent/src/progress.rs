//! How far an assignment has come: the files that it has changed, and how its last check ended.

use serde::{Deserialize, Serialize};

use autobots_core::text::{headline, pattern, without_here_documents};

/// The bytes that the names of files may fill in the standing state, which every request pays for.
const ROOM_FOR_NAMES: usize = 36;

/// What the standing state says of the work so far. It is stored, so it outlasts a compaction and a resume.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Progress {
    /// The latest first, and only as many as could be shown.
    files: Vec<String>,
    more_files: usize,
    has_passed: Option<bool>,
    is_changed_since: bool,
}

impl Progress {
    /// Notes that a command has run, which may be a check.
    pub fn ran(&mut self, command: &str, is_ok: bool) {
        let runs_tests = pattern!(
            r"(?m)(?:^|[;&|(])\s*(?:\w+=\S*\s+)*(?:(?:npx|uv run|poetry run|timeout \d+|python3? -m|python3?|bash|sh|node)\s+)*(?:(?:npm|pnpm|yarn|bun|deno|cargo|go|make|mvn|\S*gradlew?|\S*manage\.py|playwright)\s+(?:run\s+)?(?:test|check|verify|nextest)\b|(?:pytest|unittest|vitest|jest|mocha|tox|--test)\b|[\w./-]*(?:test|check)[\w./-]*\.(?:py|sh|[cm]?js)\b)"
        );
        if runs_tests.is_match(&without_here_documents(command)) {
            (self.has_passed, self.is_changed_since) = (Some(is_ok), false);
        }
    }

    pub fn edited(&mut self, path: &str) {
        self.files.retain(|known| known != path);
        self.files.insert(0, path.to_owned());
        self.is_changed_since = true;
    }

    /// Takes the files that differ from the task's start, which also shows what commands have changed.
    pub fn found_changed(&mut self, mut paths: Vec<String>) {
        paths.sort_by_key(|path| {
            self.files
                .iter()
                .position(|known| known == path)
                .unwrap_or(usize::MAX)
        });
        self.more_files = paths.len().saturating_sub(ROOM_FOR_NAMES);
        paths.truncate(ROOM_FOR_NAMES);
        self.files = paths;
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let check = self
            .has_passed
            .map(|has_passed| format!("check: {}", if has_passed { "passed" } else { "failed" }));
        let files = (!self.files.is_empty()).then(|| format!("files: {}", self.names()));
        files.into_iter().chain(check)
    }

    /// What a Generator should do next.
    pub fn next_step(&self, hand_off: &str) -> String {
        match (self.has_passed, self.is_changed_since) {
            (None, _) if self.files.is_empty() => format!("build it, then {hand_off}"),
            (None, _) | (_, true) => "run the check".into(),
            (Some(false), _) => "mend what fails".into(),
            (Some(true), _) => format!("{hand_off} if done"),
        }
    }

    fn names(&self) -> String {
        let mut names = Vec::new();
        let mut room = ROOM_FOR_NAMES;
        for path in &self.files {
            let name = headline(path.rsplit('/').next().unwrap_or(path), ROOM_FOR_NAMES - 3);
            let Some(left) = room.checked_sub(name.len()) else {
                break;
            };
            room = left.saturating_sub(2);
            names.push(name);
        }
        match self.files.len() + self.more_files - names.len() {
            0 => names.join(", "),
            more => format!("{} +{more}", names.join(", ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_command_in_a_file_that_is_written_has_not_run() {
        let writing = "cat >README.md <<'END'\npytest\nEND";
        let mut progress = Progress::default();
        progress.ran(writing, true);
        assert_eq!(progress.has_passed, None);
        progress.ran(&format!("{writing}\npytest"), true);
        assert_eq!(progress.has_passed, Some(true));
    }
}
