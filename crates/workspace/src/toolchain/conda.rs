//! Installs programs from conda-forge into a cache that all of the user's repos share.
//!
//! The installer runs outside any sandbox, so it is given only package names and version numbers,
//! never a project's text. It checks each package against the hash in the channel's index.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use nodejs_semver::Version;
use serde_json::Value;

use super::channel::Channel;
use super::micromamba;
use crate::environment::Env;
use crate::setup_context::blocking;
use crate::store::{mark_used, sweep};
use crate::tree::strings;
use autobots_config::UserFolders;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{clip, pattern};

/// In each installation, the links to the programs that were asked for. Its `bin` also holds those
/// of every library, which would hide the user's own. It is made last, and so marks a whole installation.
const PROGRAMS: &str = "programs";
const LIST_IS_FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// The cache of programs from conda-forge, and the installer that fills it.
pub struct Conda {
    root: PathBuf,
    channel: Channel,
    limit: Duration,
}

impl Conda {
    pub fn new(folders: &UserFolders, host: &Env, limit: Duration) -> Self {
        let cache = folders.cache.canonicalize();
        Self {
            root: cache.as_ref().unwrap_or(&folders.cache).join("tools"),
            channel: Channel::read(folders, host),
            limit,
        }
    }

    /// The folder of every installation. It holds no credential, and every sandbox may read it.
    pub fn installed(&self) -> PathBuf {
        self.root.join("installed")
    }

    /// The versions of a package that were fetched before.
    pub fn kept(&self, package: &str) -> Vec<Version> {
        let entries = fs::read_dir(self.installed()).into_iter().flatten();
        let whole = entries
            .flatten()
            .filter(|entry| entry.path().join(PROGRAMS).is_dir());
        whole
            .filter_map(|entry| {
                let name = entry.file_name().into_string().ok()?;
                let rest = name.strip_prefix(package)?.strip_prefix('-')?;
                release(rest.split('+').next()?)
            })
            .collect()
    }

    /// The versions of a package that the channel has for this platform.
    pub async fn offered(&self, package: &str) -> Result<Vec<Version>> {
        let _lock = self.lock().await?;
        let file = self.root.join(format!("{package}.versions"));
        let age = file.metadata().and_then(|about| about.modified());
        let is_fresh = age.is_ok_and(|at| at.elapsed().is_ok_and(|age| age < LIST_IS_FRESH_FOR));
        let mut list = fs::read_to_string(&file).unwrap_or_default();
        if !is_fresh || list.is_empty() {
            let printed = self.run(&["search", "--json", package]).await?;
            let found: Value =
                serde_json::from_str(&printed).or_could_not("read conda-forge's list")?;
            let builds = found["result"]["pkgs"].as_array().into_iter().flatten();
            let versions: Vec<_> = builds.filter_map(|each| each["version"].as_str()).collect();
            list = versions.join("\n");
            fs::write(&file, &list).or_could_not(format_args!("write {}", file.display()))?;
        }
        Ok(list.lines().filter_map(release).collect())
    }

    /// The folder of these packages' programs, if they were fetched before.
    pub fn find(&self, specs: &[&str]) -> Option<PathBuf> {
        let prefix = self.prefix(specs);
        mark_used(&prefix);
        Some(prefix.join(PROGRAMS)).filter(|programs| programs.is_dir())
    }

    /// Installs packages side by side, and gives the folder of their programs.
    /// A spec is `NAME`, `NAME=VERSION` for any release that starts so, or `NAME==VERSION`.
    pub async fn install(&self, specs: &[&str]) -> Result<PathBuf> {
        let form = pattern!(r"^[a-z][a-z0-9-]*(?:==?[0-9]+(?:\.[0-9]+)*)?$");
        if let Some(spec) = specs.iter().find(|spec| !form.is_match(spec)) {
            return Err(Error::input(format!(
                "{spec:?} is not a package's name and version"
            )));
        }
        let _lock = self.lock().await?;
        if let Some(programs) = self.find(specs) {
            return Ok(programs);
        }
        sweep(&self.installed());
        // A package has its own path written into it, so it cannot be installed aside and moved.
        let prefix = self.prefix(specs);
        fs::remove_dir_all(&prefix).ok();
        let place = prefix.to_string_lossy();
        let create = ["create", "--quiet", "--yes", "--prefix", &place];
        let created = self.run(&[&create, specs].concat()).await;
        self.drop_downloads();
        let linked = created.and_then(|_| {
            link_programs(&prefix, specs).or_could_not(format_args!("finish {place}"))
        });
        if linked.is_err() {
            fs::remove_dir_all(&prefix).ok();
        }
        linked
    }

    fn prefix(&self, specs: &[&str]) -> PathBuf {
        let name = specs.join("+").replace("==", "-").replace('=', "_");
        self.installed().join(name.replace('/', ""))
    }

    /// One installer runs at a time, among all runs.
    async fn lock(&self) -> Result<File> {
        let root = self.root.clone();
        blocking(move || {
            let locked = fs::create_dir_all(root.join("installed"))
                .and_then(|()| File::create(root.join("lock")))
                .and_then(|file| file.lock().map(|()| file));
            locked.or_could_not(format_args!("lock {}", root.display()))
        })
        .await
    }

    async fn run(&self, args: &[&str]) -> Result<String> {
        let program = micromamba::provide(&self.root, &self.channel, self.limit).await?;
        let mut command = tokio::process::Command::new(program);
        command
            .args(args)
            .arg("--no-rc")
            .env_clear()
            // Micromamba would note each installation in the user's own ~/.conda.
            .env("HOME", self.root.join("mamba"))
            .env("MAMBA_ROOT_PREFIX", self.root.join("mamba"))
            .env("PATH", "/usr/bin:/bin:/usr/sbin:/sbin")
            // Other users of the machine could read a login among the arguments.
            .env("CONDA_CHANNELS", &self.channel.url)
            .envs(&self.channel.proxies)
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        if let Some(file) = &self.channel.certificates {
            command.env("MAMBA_SSL_VERIFY", file);
        }
        let output = tokio::time::timeout(self.limit, command.output())
            .await
            .map_err(|_| {
                Error::environment("micromamba ran out of time (`[limits] command_secs`)")
            })?
            .or_could_not("run micromamba")?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::environment(clip(said.trim(), 4096)));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Keeps only the channel's index. An installation needs nothing else of what was downloaded.
    fn drop_downloads(&self) {
        let entries = fs::read_dir(self.root.join("mamba/pkgs")).into_iter();
        for entry in entries.flatten().flatten() {
            if entry.file_name() != "cache" && fs::remove_file(entry.path()).is_err() {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
    }
}

/// A version of three numbers, as against a release candidate.
fn release(text: &str) -> Option<Version> {
    let is_plain = pattern!(r"^[0-9]+\.[0-9]+\.[0-9]+$").is_match(text);
    Version::parse(text).ok().filter(|_| is_plain)
}

fn link_programs(prefix: &Path, specs: &[&str]) -> std::io::Result<PathBuf> {
    let records = prefix.join("conda-meta");
    let draft = prefix.join("programs.part");
    fs::create_dir(&draft)?;
    for entry in fs::read_dir(&records)? {
        let record: Value = serde_json::from_slice(&fs::read(entry?.path())?).unwrap_or_default();
        let mut names = specs.iter().filter_map(|spec| spec.split('=').next());
        if !names.any(|name| record["name"] == name) {
            continue;
        }
        for file in strings(&record["files"]) {
            let name = file.strip_prefix("bin/").filter(|name| !name.contains('/'));
            if let Some(link) = name.map(|name| draft.join(name))
                && !link.is_symlink()
            {
                std::os::unix::fs::symlink(Path::new("..").join(&file), link)?;
            }
        }
    }
    // The records hold the channel's address, with any login.
    fs::remove_dir_all(records)?;
    fs::rename(draft, prefix.join(PROGRAMS))?;
    Ok(prefix.join(PROGRAMS))
}
