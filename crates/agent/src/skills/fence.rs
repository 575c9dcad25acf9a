//! Which files may be read on the host for a model, when another file points at them.

use std::path::{Path, PathBuf};

use autobots_core::text::{decode, pattern, plain};
use autobots_git::is_ignored;

const LARGEST: u64 = 1 << 20;

/// The real path of `named`, unless it is a secret's, or leaves `repo`, or git ignores it there.
pub fn admit(named: &Path, repo: Option<&Path>) -> Result<PathBuf, String> {
    let real = real(named)?;
    let inside = match repo {
        Some(root) => real
            .strip_prefix(root)
            .map_err(|_| "it leads out of the repo")?,
        None => &real,
    };
    if is_secret(inside) {
        return Err("it may hold secrets".into());
    }
    if repo.is_some_and(|root| real.is_file() && is_ignored(root, inside)) {
        return Err("git ignores it".into());
    }
    Ok(real)
}

pub fn real(named: &Path) -> Result<PathBuf, String> {
    named
        .canonicalize()
        .map_err(|reason| format!("it cannot be opened ({reason})"))
}

pub fn is_secret(path: &Path) -> bool {
    let secret = pattern!(
        r"(?i)(^|/)\.(git|ssh|aws|gnupg|kube|docker)(/|$)|(^|/)(\.env(rc|[._-][^/]*)?|[^/]*\.(env|pem|key|p12|pfx|tfvars)|\.(netrc|npmrc|pypirc|pgpass|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)|\.?(credentials|secrets?)(\.(json|toml|ya?ml))?|autobots\.local\.toml)$"
    );
    secret.is_match(&path.to_string_lossy())
}

/// A file's text, with nothing in it that a person would not see.
pub fn text_of(file: &Path) -> Result<String, String> {
    let unreadable = |reason| format!("it cannot be read ({reason})");
    let about = file.metadata().map_err(unreadable)?;
    if !about.is_file() {
        return Err("it is not a file".into());
    }
    if about.len() > LARGEST {
        return Err("it is over 1 MB".into());
    }
    let text = decode(&std::fs::read(file).map_err(unreadable)?);
    if text.contains('\0') {
        Err("it is not text".into())
    } else {
        Ok(plain(&text.replace("\r\n", "\n").replace('\r', "\n")))
    }
}

/// How a person would name `path`: from the checkout, or else from their home.
pub fn shown(path: &Path, checkout: &Path, home: &Path) -> String {
    let name = match (path.strip_prefix(checkout), path.strip_prefix(home)) {
        (Ok(inside), _) => inside.to_owned(),
        (_, Ok(inside)) => Path::new("~").join(inside),
        _ => path.to_owned(),
    };
    autobots_core::text::headline(&name.to_string_lossy(), 300)
}
