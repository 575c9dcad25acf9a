//! Stands in for the settings files that a checkout lacks, while a lone agent works in it.

use std::path::{Path, PathBuf};

/// Empty settings files and folders, made so that the sandbox can keep them read-only: it can freeze only what exists,
/// and settings that a model wrote would be trusted as the user's own.
pub struct Placeholders(Vec<PathBuf>);

impl Placeholders {
    pub fn contains(&self, path: &Path) -> bool {
        self.0.iter().any(|own| own == path)
    }

    pub fn make(root: &Path) -> Self {
        let file = root.join(autobots_core::places::LOCAL_FILE);
        let folder = root.join(".autobots");
        let of_claude = root.join(autobots_config::CLAUDE_FOLDER);
        let made = [
            std::fs::create_dir(&of_claude).is_ok().then_some(of_claude),
            std::fs::File::create_new(&file).is_ok().then_some(file),
            std::fs::create_dir(&folder).is_ok().then_some(folder),
        ];
        Self(made.into_iter().flatten().collect())
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        for path in &self.0 {
            let is_empty_file = path
                .metadata()
                .is_ok_and(|about| about.is_file() && about.len() == 0);
            let _ = if is_empty_file {
                std::fs::remove_file(path)
            } else {
                std::fs::remove_dir(path)
            };
        }
    }
}
