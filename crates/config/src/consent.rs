//! Remembers what the user has agreed to, in a file that no repo can write.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use autobots_host::files::write_atomically;
use serde::{Deserialize, Serialize};

use super::UserFolders;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{decode, digest};

const FILE: &str = "consents.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Consents {
    version: u32,
    given: BTreeSet<String>,
    /// Each project's folder, with the digest of the lines that were trusted.
    projects: BTreeMap<String, String>,
}

/// Whether the user has agreed to `what`. A record that cannot be read is no consent.
pub fn has_consent(folders: &UserFolders, what: &str) -> bool {
    read(folders).is_ok_and(|consents| consents.given.contains(what))
}

pub fn give_consent(folders: &UserFolders, what: &str) -> Result<()> {
    update(folders, |consents| {
        consents.given.insert(what.to_owned());
    })
}

pub fn is_trusted(folders: &UserFolders, project: &Path, lines: &[String]) -> Result<bool> {
    Ok(read(folders)?.projects.get(&name(project)) == Some(&digest(lines.join("\n"))))
}

pub fn trust(folders: &UserFolders, project: &Path, lines: &[String]) -> Result<()> {
    update(folders, |consents| {
        consents
            .projects
            .insert(name(project), digest(lines.join("\n")));
    })
}

/// Lets a repo's sandboxes read from a host, in every run.
pub fn trust_host(folders: &UserFolders, repo: &Path, host: &str) -> Result<()> {
    give_consent(folders, &format!("reads of {host} in {}", name(repo)))
}

pub fn trusted_hosts(folders: &UserFolders, repo: &Path) -> Vec<String> {
    let host = |what: String| {
        let (host, place) = what.strip_prefix("reads of ")?.split_once(" in ")?;
        (place == name(repo)).then(|| host.to_owned())
    };
    let given = read(folders).unwrap_or_default().given;
    given.into_iter().filter_map(host).collect()
}

fn name(project: &Path) -> String {
    let path = project
        .canonicalize()
        .unwrap_or_else(|_| project.to_owned());
    path.to_str()
        .map_or_else(|| format!("{path:?}"), str::to_owned)
}

fn read(folders: &UserFolders) -> Result<Consents> {
    let path = folders.config.join(FILE);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(Consents {
                version: VERSION,
                ..Consents::default()
            });
        }
        bytes => bytes.or_could_not(format_args!("read {}", path.display()))?,
    };
    let consents = serde_json::from_str(&decode(&bytes)).ok();
    consents
        .filter(|consents: &Consents| consents.version == VERSION)
        .ok_or_else(|| {
            Error::environment(format!(
                "{} is damaged, or comes from a newer autobots",
                path.display()
            ))
            .hint("Upgrade autobots, or delete that file to be asked for each consent again.")
        })
}

fn update(folders: &UserFolders, change: impl FnOnce(&mut Consents)) -> Result<()> {
    let folder = &folders.config;
    let saving = format!("save your consent in {}", folder.display());
    // Two commands at once must not lose one of their answers.
    let _lock = lock(folder).or_could_not(&saving)?;
    let mut consents = read(folders)?;
    change(&mut consents);
    replace(folder, &consents).or_could_not(&saving)
}

fn lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let file = File::create(folder.join("consents.lock"))?;
    file.lock()?;
    Ok(file)
}

fn replace(folder: &Path, consents: &Consents) -> io::Result<()> {
    write_atomically(
        &folder.join(FILE),
        serde_json::to_string_pretty(consents)? + "\n",
    )
}
