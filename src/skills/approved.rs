//! The skills that agents proposed and the human approved.

use std::fs;
use std::path::{Path, PathBuf};

use super::Card;
use crate::error::{Context, Error, Result};

#[derive(Clone)]
pub struct Approved {
    pub(super) folder: PathBuf,
}

impl Approved {
    /// One for all worktrees and branches of a repo, out of every sandbox's reach.
    pub fn of(git_dir: &Path) -> Self {
        let common = fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
        let common = git_dir.join(common.trim());
        Self {
            folder: common
                .canonicalize()
                .unwrap_or(common)
                .join("autobots-skills"),
        }
    }

    pub fn add(&self, card: &Card) -> Result<()> {
        if !card.is_well_named() {
            return Err(
                Error::input("the skill's name cannot be a folder's").hint("Deny it instead.")
            );
        }
        let folder = self.folder.join(&card.name);
        let draft = folder.join("SKILL.new");
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(&draft, card.to_file()))
            .and_then(|()| fs::rename(&draft, folder.join("SKILL.md")))
            .or_could_not("keep the skill")
    }
}
