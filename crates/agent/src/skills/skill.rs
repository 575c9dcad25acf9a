//! One skill that was found, and the files that come with it.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::fence;
use autobots_core::skill_card::SkillCard;

const MOST_FILES_LISTED: usize = 100;

/// Where a skill was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SkillOrigin {
    Project,
    User,
    Plugin,
    BuiltIn,
    /// An agent proposed it, and the human approved.
    Approved,
}

/// One skill that a model can load: its SKILL.md, and the folder of the files that come with it.
#[derive(Debug, Clone)]
pub struct Skill {
    pub card: SkillCard,
    pub origin: SkillOrigin,
    /// Its real path. A built-in skill has none.
    pub folder: Option<PathBuf>,
    /// The repo whose ignored files it may not show.
    pub(super) repo: Option<PathBuf>,
}

impl Skill {
    /// A project's skill must lie in `checkout`. The user's own may be links to anywhere.
    pub(super) fn read(named: &Path, origin: SkillOrigin, checkout: &Path) -> Result<Self, String> {
        let folder = fence::real(named.parent().unwrap_or(named))?;
        let file = fence::real(named)?;
        let mut repo = None;
        if origin == SkillOrigin::Project {
            if !folder.starts_with(checkout) {
                return Err("it leads out of the repo".into());
            }
            let is_shared = match fence::admit(&file, Some(checkout)) {
                Ok(_) => true,
                // Not a link, so the user has put it there, in a folder that git ignores.
                Err(_) if file == folder.join(named.file_name().unwrap_or_default()) => false,
                Err(why) => return Err(why),
            };
            repo = is_shared.then(|| checkout.to_owned());
        }
        let folder_name = named.parent().and_then(Path::file_name).unwrap_or_default();
        Ok(Self {
            card: crate::skills::card::parse_card(
                &fence::text_of(&file)?,
                &folder_name.to_string_lossy(),
            )?,
            origin,
            folder: Some(folder),
            repo,
        })
    }

    /// The first of the files beside its SKILL.md, relative to its folder.
    pub fn files(&self) -> Vec<String> {
        let Some(folder) = &self.folder else {
            return Vec::new();
        };
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false).hidden(true).max_depth(Some(5));
        let entries = walk.sort_by_file_name(Ord::cmp).build().flatten();
        entries
            .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned()))
            .filter(|name| !name.eq_ignore_ascii_case("SKILL.md") && folder.join(name).is_file())
            .take(MOST_FILES_LISTED)
            .filter(|name| self.locate(name).is_ok())
            .collect()
    }

    /// The text of one of those files, or why it is not given.
    pub fn file(&self, name: &str) -> Result<String, String> {
        fence::text_of(&self.locate(name)?)
    }

    fn locate(&self, name: &str) -> Result<PathBuf, String> {
        let folder = self.folder.as_ref().ok_or("the skill has no files")?;
        // One answer for both, so that it tells nothing of what lies outside.
        let absent = "the skill's folder has no such file";
        let real = fence::real(&folder.join(name)).map_err(|_| absent)?;
        let inside = real.strip_prefix(folder).map_err(|_| absent)?;
        match &self.repo {
            _ if fence::is_secret(inside) => Err("it may hold secrets".into()),
            Some(repo) => fence::admit(&real, Some(repo)),
            None => Ok(real),
        }
    }
}
