//! The secrets that the user gave with `autobots team secret`: a private file for each, away from the repo.

use std::fs::{self, DirBuilder};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use autobots_host::files::write_atomically;
use serde::{Deserialize, Serialize};

use super::env_file::{EnvFiles, steers};
use super::environment::Env;
use super::setup_context::SetupContext;
use autobots_config::UserFolders;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{Redactor, digest, pattern};
use autobots_sandbox::proxy::PROXY_VARIABLES;

/// Anything shorter is in most texts, and so cannot be hidden.
const SHORTEST: usize = 4;

/// The store of the secrets that the user has given for one repo.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HeldSecrets {
    dir: PathBuf,
}

impl HeldSecrets {
    /// The longest secret, in bytes.
    pub const LONGEST: usize = 32 * 1024;

    /// One set for all worktrees of a repo. No sandbox sees the data folder.
    pub fn of(folders: &UserFolders, git_common_dir: &Path) -> Self {
        let real = git_common_dir.canonicalize();
        let repo = digest(
            real.as_deref()
                .unwrap_or(git_common_dir)
                .as_os_str()
                .as_encoded_bytes(),
        );
        Self {
            dir: folders.data.join("secrets").join(&repo[..16]),
        }
    }

    /// An error never repeats `name`, which may be the secret itself, typed in the wrong place.
    pub fn vet_name(name: &str) -> Result<()> {
        if !pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name) || name.len() > 100 {
            return Err(Error::input("a secret's name is that of a variable: letters, digits and _")
                .hint("Give only the name, as in `autobots team secret STRIPE_KEY`. You are then asked for the value."));
        }
        if steers(name) || PROXY_VARIABLES.contains(&name) {
            return Err(Error::input(format!(
                "{name} steers the shell or the tests, so it cannot be a secret"
            ))
            .hint("Choose another name, or set it with `env` under [verify] in autobots.toml."));
        }
        Ok(())
    }

    pub fn set(&self, name: &str, value: &str) -> Result<()> {
        Self::vet_name(name)?;
        let fault = match value.len() {
            0 => Some((
                "is empty",
                "Run the command again, and paste the value or pipe it in.",
            )),
            1..SHORTEST => Some((
                "is too short to be hidden",
                "Set so short a value with `env` under [verify] in autobots.toml.",
            )),
            length if length > Self::LONGEST || value.contains('\0') => Some((
                "is not a text of at most 32 KB",
                "Check what you pasted or piped in.",
            )),
            _ => None,
        };
        if let Some((fault, hint)) = fault {
            return Err(Error::input(format!(
                "the value for {name} {fault}, so nothing was changed"
            ))
            .hint(hint));
        }
        let write = || {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&self.dir)?;
            write_atomically(&self.dir.join(name), value)
        };
        write().or_could_not(format!("keep the secret in {}", self.dir.display()))
    }

    /// Removes a secret, and says whether there was one.
    pub fn remove(&self, name: &str) -> Result<bool> {
        Self::vet_name(name)?;
        match fs::remove_file(self.dir.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).or_could_not("remove the secret"),
        }
    }

    /// All the secrets, read anew each time because one can be set while the team runs. `redactor` learns each
    /// value before anything else has it.
    pub fn read(&self, redactor: &Redactor) -> Env {
        let files = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        let held = files.filter_map(|file| {
            let name = file.file_name().into_string().ok()?;
            Self::vet_name(&name).ok()?;
            Some((name, fs::read_to_string(file.path()).ok()?))
        });
        let held: Env = held.collect();
        for (name, value) in &held {
            redactor.learn_certain(value);
            // The password within an address is a secret by itself.
            redactor.learn(Redactor::secrets_of_variable(name, value));
        }
        held
    }
}

/// Teaches `redactor` the secrets in env files, for a command that has no `SetupContext`. A file that has gone
/// since the run is passed over.
pub fn learn_env_files(redactor: &Redactor, checkout: &Path, paths: &[PathBuf]) {
    let files = paths
        .chunks(1)
        .map(|path| EnvFiles::consented(checkout, path));
    for file in files.flatten() {
        file.teach(redactor);
    }
}

impl SetupContext {
    pub fn forget_held_secrets(&mut self) {
        self.held = None;
    }

    /// Gives the `held` secrets to every command that runs in a clone.
    pub fn holding(self, held: HeldSecrets) -> Self {
        Self {
            held: Some(held),
            ..self
        }
    }

    pub fn held_secrets(&self) -> Env {
        let held = self.held.as_ref();
        held.map_or_else(Env::new, |held| held.read(&self.redactor))
    }

    /// A redactor that knows the project's secrets, and learns each that is set later.
    pub fn redactor(&self) -> Redactor {
        self.env_files.teach(&self.redactor);
        self.redactor.learn(self.registries.secrets.iter().cloned());
        self.redactor
            .learn(autobots_host::environment::secrets_in_environment());
        self.held_secrets();
        self.redactor.clone()
    }
}
