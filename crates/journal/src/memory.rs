//! The user's corrections, in a short file of theirs that every later plan reads.

use std::path::{Path, PathBuf};
use std::{fs, io};

use autobots_host::files::write_atomically;
use chrono::Utc;

use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::{decode, headline, pattern, plain};
use autobots_host::bounded;
use autobots_host::bounded::MB;

const HEADER: &str = "# Corrections\n\nEvery later plan in this repo reads this file. Change it as you like. \
    Only the newest 40 dated lines are kept; a line with no date stays.\n\n";
const KEPT: usize = 40;
const LONGEST_READ: usize = 16 * 1024;

/// The file in which a repo's corrections are kept.
pub struct Corrections {
    pub path: PathBuf,
}

impl Corrections {
    /// The repo's file. All its worktrees and branches share it, and it is out of every sandbox's reach.
    pub fn of(git_dir: &Path) -> Self {
        let common = fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
        let common = git_dir.join(common.trim());
        Self {
            path: common
                .canonicalize()
                .unwrap_or(common)
                .join("autobots-corrections.md"),
        }
    }

    /// The corrections, or only their end if the file has grown too long.
    pub fn read(&self) -> String {
        let text = plain(&self.text().unwrap_or_default());
        let text = text.strip_prefix(HEADER).unwrap_or(&text);
        text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_READ))..]
            .trim()
            .to_owned()
    }

    pub fn add(&self, correction: &str) -> Result<()> {
        let known = match self.text() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => HEADER.to_owned(),
            text => {
                text.or_could_not(format!("keep your correction in {}", self.path.display()))?
            }
        };
        let new = format!(
            "- {}: {}",
            Utc::now().format("%Y-%m-%d"),
            headline(correction, 400)
        );
        let mut lines: Vec<_> = known
            .lines()
            .filter(|line| *line != new)
            .chain([new.as_str()])
            .collect();
        let is_dated = |line: &str| pattern!(r"^- \d{4}-\d\d-\d\d: ").is_match(line);
        for _ in KEPT..lines.iter().filter(|line| is_dated(line)).count() {
            lines
                .iter()
                .position(|line| is_dated(line))
                .map(|oldest| lines.remove(oldest));
        }
        write_atomically(&self.path, lines.join("\n") + "\n").or_could_not("keep your correction")
    }

    fn text(&self) -> io::Result<String> {
        bounded::read(&self.path, 16 * MB).map(|bytes| decode(&bytes).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_short_and_keeps_the_users_own_lines() {
        let dir = tempfile::tempdir().expect("a folder");
        let memory = Corrections::of(dir.path());
        fs::write(&memory.path, "\u{feff}Always euros\r\n").expect("written");
        for number in 0..45 {
            memory.add(&format!("fix\n{number}")).expect("added");
        }
        let text = memory.read();
        let ends: Vec<_> = text
            .lines()
            .filter_map(|line| line.rsplit(' ').next())
            .collect();
        assert_eq!(
            (ends.len(), ends[0], ends[1], ends[40]),
            (41, "euros", "5", "44")
        );
    }
}
