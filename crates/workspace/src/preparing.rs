//! What settings can add to detected set-up, and what a project that cannot run may be lacking.

use std::path::Path;

use super::env_file::EnvFiles;
use super::setup_error::{SetupError, SetupFailure};
use super::{PreparedClone, SetupContext, services};
use autobots_config::VerifySettings;
use autobots_core::error::Result;
use autobots_core::packages::Project;
use autobots_core::packages::join;
use autobots_host::activity::{SET_UP, track};
use autobots_sandbox::{CommandOutput, SandboxCommand};

/// The usual names of a developer's env files. Those for production are left out, because no test should get them.
const OWN_ENV_FILES: [&str; 6] = [
    ".env",
    ".env.local",
    ".env.development",
    ".env.development.local",
    ".env.test",
    ".env.test.local",
];

impl SetupContext {
    /// The same caches and sandbox, under other settings.
    pub fn using(&self, verify: VerifySettings) -> Result<Self> {
        services::validate(&verify.services)?;
        Ok(Self {
            env_files: EnvFiles::consented(&self.checkout, &verify.env_files)?,
            in_image: Default::default(),
            verify,
            ..self.clone()
        })
    }

    /// Runs `[verify] prepare`.
    pub async fn prepare(&self, prepared: &PreparedClone) -> Result<(), SetupError> {
        let Some(script) = &self.verify.prepare else {
            return Ok(());
        };
        let command = SandboxCommand::new(format!("set -e\n{script}"), self.timeout);
        let output = track(
            SET_UP,
            script,
            prepared.run(command),
            CommandOutput::for_stream,
        )
        .await?;
        if output.ok() {
            return Ok(());
        }
        Err(SetupError::Setup(SetupFailure::of(script, &output)))
    }
}

/// The usual env files that a checkout holds, whether or not git tracks them.
pub fn env_files_in(project: &Project, checkout: &Path) -> Vec<String> {
    let dirs = project.packages.iter().map(|package| package.dir.as_str());
    let dirs = std::collections::BTreeSet::from_iter(dirs.chain([""]));
    let paths = dirs
        .into_iter()
        .flat_map(|dir| OWN_ENV_FILES.map(|name| join(dir, name)));
    paths.filter(|path| checkout.join(path).is_file()).collect()
}
