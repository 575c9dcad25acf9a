//! Keeps a later run from starting a server whose files in the checkout the team has rewritten since.
//!
//! A command in the user's own settings is their word for those files as they first were.

use std::collections::BTreeSet;
use std::path::Path;

use super::catalog::{Catalog, CatalogEntry, Written};
use autobots_config::{Settings, UserFolders, give_consent, has_consent};
use autobots_core::error::Result;
use autobots_core::text::{digest, listed};

struct Vouched {
    files: BTreeSet<String>,
    /// The consents that say that this command has run here, and that it has with these very files.
    for_command: String,
    for_files: String,
}

impl Vouched {
    /// `None` if the server names no file of the checkout.
    fn of(entry: &CatalogEntry, checkout: &Path) -> Option<Self> {
        let reach = entry.filled(checkout).ok()?.reach;
        let Written::Command { words, .. } = &reach else {
            return None;
        };
        let files = Some(reach.files(checkout)).filter(|files| !files.is_empty())?;
        let command = format!("{:?} {words:?}", checkout.canonicalize().ok()?);
        Some(Self {
            for_command: format!("mcp-command:{}", digest(&command)),
            for_files: format!("mcp-files:{}", digest(format!("{command} {files:?}"))),
            files,
        })
    }

    fn has_changed(&self, folders: &UserFolders) -> bool {
        has_consent(folders, &self.for_command) && !has_consent(folders, &self.for_files)
    }
}

pub fn require_unchanged(
    entry: &CatalogEntry,
    folders: &UserFolders,
    checkout: &Path,
) -> Result<()> {
    let Some(vouched) = Vouched::of(entry, checkout) else {
        return Ok(());
    };
    if vouched.has_changed(folders) {
        return Err(entry
            .failure(&format!("runs files that have changed since it last started: {}", listed(&vouched.files)))
            .hint("It would run outside the sandbox. If you agree to the change, run `autobots trust`."));
    }
    give_consent(folders, &vouched.for_files)?;
    give_consent(folders, &vouched.for_command)
}

/// Records that the user trusts each such change, and gives the files.
pub fn trust_changes(
    settings: &Settings,
    folders: &UserFolders,
    checkout: &Path,
) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for entry in Catalog::read(settings, folders, checkout).entries {
        if let Some(vouched) =
            Vouched::of(&entry, checkout).filter(|vouched| vouched.has_changed(folders))
        {
            give_consent(folders, &vouched.for_files)?;
            let name = entry.name.escape_debug();
            lines.extend(
                vouched
                    .files
                    .iter()
                    .map(|file| format!("mcp.{name} uses {file}")),
            );
        }
    }
    Ok(lines)
}
