//! The skills that agents proposed and the human approved.

use std::fs;
use std::path::{Path, PathBuf};

use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::skill_card::SkillCard;
use autobots_host::files::write_atomically;

/// The store of the skills that agents proposed and the human approved.
#[derive(Clone)]
pub struct ApprovedSkills {
    pub(super) folder: PathBuf,
}

impl ApprovedSkills {
    /// The one store for all worktrees and branches of a repo, out of every sandbox's reach.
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

    pub fn add(&self, card: &SkillCard) -> Result<()> {
        if !card.is_well_named() {
            return Err(
                Error::input("the skill's name cannot be a folder's").hint("Deny it instead.")
            );
        }
        let folder = self.folder.join(&card.name);
        fs::create_dir_all(&folder)
            .and_then(|()| write_atomically(&folder.join("SKILL.md"), card.to_file()))
            .or_could_not("keep the skill")
    }
}
