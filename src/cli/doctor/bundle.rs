//! `doctor --bundle`: one file for a bug report. It holds what `doctor` found, and no settings, log or code.

use std::path::PathBuf;

use crate::watch::notice;
use autobots_config::{Settings, UserFolders};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::{Redactor, pattern};
use autobots_host::environment::secrets_in_environment;

pub fn write(found: &str, settings: &Settings, folders: &UserFolders) -> Result<PathBuf> {
    let system = nix::sys::utsname::uname().or_could_not("name this system")?;
    let text = format!(
        "autobots {} on {} {} {}\n\n{found}\n",
        env!("CARGO_PKG_VERSION"),
        system.sysname().display(),
        system.release().display(),
        system.machine().display(),
    );
    let of_providers = settings.providers.values().flat_map(|provider| {
        let key = provider
            .api_key_env
            .iter()
            .filter_map(|name| std::env::var(name).ok());
        key.chain(secrets_among(&provider.env))
    });
    let secrets = secrets_in_environment()
        .into_iter()
        .chain(notice::secrets(&settings.notify))
        .chain(settings.claude.secrets())
        .chain(secrets_among(&settings.verify.env))
        .chain(of_providers);
    let text = Redactor::new(secrets).redact(&text);
    // An address may carry a login or a key of no known shape.
    let text = pattern!(r"(\w+://)(?:[^/\s@]+@)?([^?\s]*)(?:\?\S*)?").replace_all(&text, "$1$2");
    let text = text.replace(&*folders.home.to_string_lossy(), "~");
    let path = folders.data.join("doctor.txt");
    std::fs::create_dir_all(&folders.data)
        .and_then(|()| std::fs::write(&path, text))
        .or_could_not(format_args!("write {}", path.display()))?;
    Ok(path)
}

fn secrets_among<'a>(
    variables: impl IntoIterator<Item = (&'a String, &'a String)>,
) -> impl Iterator<Item = String> {
    variables
        .into_iter()
        .flat_map(|(name, value)| Redactor::secrets_of_variable(name, value))
}
