//! What settings can add to detected set-up, and what a project that cannot run may be lacking.

use std::path::Path;

use super::env_file::EnvFiles;
use super::tree::join;
use super::unready::{SetupFailure, Unready};
use super::{Bench, Project, Workshop, services};
use crate::activity::{SET_UP, track};
use crate::config::Verify;
use crate::error::Result;
use crate::sandbox::{Command, Output};

/// Not those for production, which no test should get.
const OWN_ENV_FILES: [&str; 6] = [
    ".env",
    ".env.local",
    ".env.development",
    ".env.development.local",
    ".env.test",
    ".env.test.local",
];

impl Workshop {
    /// The same caches and sandbox, under other settings.
    pub fn using(&self, verify: Verify) -> Result<Self> {
        services::validate(&verify.services)?;
        Ok(Self {
            env_files: EnvFiles::consented(&self.checkout, &verify.env_files)?,
            in_image: Default::default(),
            verify,
            ..self.clone()
        })
    }

    /// Runs `[verify] prepare`.
    pub async fn prepare(&self, bench: &Bench) -> Result<(), Unready> {
        let Some(script) = &self.verify.prepare else {
            return Ok(());
        };
        let command = Command::new(format!("set -e\n{script}"), self.timeout);
        let output = track(SET_UP, script, bench.run(command), Output::for_stream).await?;
        if output.ok() {
            return Ok(());
        }
        Err(Unready::Setup(SetupFailure::of(script, &output)))
    }
}

impl Project {
    /// The usual env files that a checkout holds, whether or not git tracks them.
    pub fn env_files_in(&self, checkout: &Path) -> Vec<String> {
        let dirs = self.packages.iter().map(|package| package.dir.as_str());
        let dirs = std::collections::BTreeSet::from_iter(dirs.chain([""]));
        let paths = dirs
            .into_iter()
            .flat_map(|dir| OWN_ENV_FILES.map(|name| join(dir, name)));
        paths.filter(|path| checkout.join(path).is_file()).collect()
    }

    /// Adds what set-up or a build leaves in a clone to the artifacts.
    pub fn never_commit(&mut self, paths: &[String]) {
        let is_plain = |path: &&String| !path.contains(['*', '?', '[', '\\', '\n', '"']);
        let plain = paths.iter().filter(is_plain).take(200);
        self.generated.extend(plain.map(|path| format!("/{path}")));
    }
}
