//! The variables and shims through which commands find what set-up installed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::python;
use super::tree;
use super::tree::Tree;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::packages::Project;
use autobots_core::packages::join;
use autobots_sandbox::{browser, mail};

/// Environment variables, by name.
pub type Env = BTreeMap<String, String>;

/// Each package has a Python of its own, so the folder that a command is in chooses among them.
const PYTHON_SHIM: &str = r#"#!/bin/sh
name=${0##*/} dir=$PWD
while [ -n "$dir" ]; do
  bin=$dir/.venv/bin
  [ -x "$bin/$name" ] && exec "$bin/$name" "$@"
  [ -x "$bin/python" ] && exec "$bin/python" -m "$name" "$@"
  dir=${dir%/*}
done
[ "$name" = python ] && name=python3
IFS=:
for bin in $PATH; do
  [ "$bin" != "${0%/*}" ] && [ -x "$bin/$name" ] && exec "$bin/$name" "$@"
done
[ "$name" = pytest ] && exec "${0%/*}/python3" -m pytest "$@"
echo "$name: command not found" >&2
exit 127
"#;

/// A Mac's `mktemp` ignores TMPDIR unless it is given a path, and its own folder is closed.
const MKTEMP_SHIM: &str = r#"#!/bin/sh
template=tmp.XXXXXXXXXX wants_prefix=
for word; do
  shift
  case $wants_prefix:$word in
    yes:-* | :-[dqu]*[!t] | :-[dqu] | :--directory | :--suffix=*) set -- "$@" "$word" ;;
    yes:*XXX) template=$word wants_prefix= ;;
    yes:*) template=$word.XXXXXXXXXX wants_prefix= ;;
    :-t) wants_prefix=yes ;;
    :-[dqu]*t) set -- "$@" "${word%t}"; wants_prefix=yes ;;
    *) set -- "$@" "$word"; template= ;;
  esac
done
IFS=:
for bin in $PATH; do
  [ "$bin" != "${0%/*}" ] && [ -x "$bin/mktemp" ] && exec "$bin/mktemp" "$@" ${template:+"${TMPDIR:-/tmp}/$template"}
done
exit 127
"#;

const SHIMS: [(&str, &str); 4] = [
    ("own/mktemp", MKTEMP_SHIM),
    ("python/python", PYTHON_SHIM),
    ("python/python3", PYTHON_SHIM),
    ("python/pytest", PYTHON_SHIM),
];

/// Keeps each tool from fetching another version of itself, or installing when it was not asked to.
const EVERYWHERE: &[(&str, &str)] = &[
    ("COREPACK_ENABLE_AUTO_PIN", "0"),
    ("COREPACK_ENV_FILE", "0"),
    ("GOTOOLCHAIN", "local"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("PIPENV_DONT_LOAD_ENV", "1"),
    ("PIPENV_VENV_IN_PROJECT", "1"),
    ("POETRY_KEYRING_ENABLED", "false"),
    ("POETRY_VIRTUALENVS_IN_PROJECT", "true"),
    ("RUSTUP_AUTO_INSTALL", "0"),
    // Turborepo would hide these, and the proxy's, from the scripts that it runs.
    ("TURBO_ENV_MODE", "loose"),
    ("UV_LINK_MODE", "copy"),
    ("UV_PYTHON_DOWNLOADS", "never"),
    ("YARN_ENABLE_GLOBAL_CACHE", "false"),
    ("YARN_ENABLE_TELEMETRY", "false"),
    ("npm_config_update_notifier", "false"),
];

/// pnpm reads the first prefix up to version 10, and the second from then on.
const PNPM: &[(&str, &str)] = &[
    ("npm_config_manage_package_manager_versions", "false"),
    ("npm_config_verify_deps_before_run", "false"),
    ("pnpm_config_pm_on_fail", "ignore"),
    ("pnpm_config_verify_deps_before_run", "false"),
];

/// The variables of a clone that has been set up. Cargo's and Go's shared caches are read-only, so they fetch nothing.
pub const AFTER_SET_UP: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("GOPROXY", "off"),
    ("PIP_RETRIES", "0"),
    ("UV_NO_SYNC", "1"),
    // Go cannot tell that a test reads a service, and would repeat an old result.
    ("GOFLAGS", "-count=1"),
    // Python takes two edits of one size within a second for none.
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

pub fn pairs(list: &[(&str, &str)]) -> Env {
    let owned = list
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()));
    owned.collect()
}

/// Writes the shims, and gives their folder. Its name changes with them, as other runs may use it.
pub fn write_shims(cache: &Path) -> Result<PathBuf> {
    let program = std::env::current_exe()
        .and_then(|program| program.canonicalize())
        .or_could_not("find the autobots program")?;
    let program = autobots_core::text::shell_word(&program.to_string_lossy());
    let own = [(browser::PROGRAM, "__browser"), (mail::PROGRAM, "__mail")];
    let own = own.map(|(name, inner)| {
        (
            format!("own/{name}"),
            format!("#!/bin/sh\nexec {program} {inner} \"$@\"\n"),
        )
    });
    let own = own
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()));
    let shims = Vec::from_iter(SHIMS.into_iter().chain(own));
    let version = autobots_core::text::digest(format!("{shims:?}"));
    let folder = cache.join(format!("shims-{}", &version[..8]));
    if !shims.iter().all(|(path, _)| folder.join(path).exists()) {
        std::fs::remove_dir_all(&folder).ok();
        let draft = tempfile::tempdir_in(cache).or_could_not("make a folder in the cache")?;
        for (path, text) in shims {
            tree::write(draft.path(), path, text.as_bytes(), true)?;
        }
        // Another run may have been quicker.
        if let Err(reason) = std::fs::rename(draft.path(), &folder)
            && !folder.exists()
        {
            return Err(reason).or_could_not(format_args!("make {}", folder.display()));
        }
    }
    Ok(folder)
}

/// What the tools need in a stage and in a clone alike.
pub fn for_tools(found: &Project, downloads: &Path, path: &str) -> Env {
    let mut env = pairs(EVERYWHERE);
    if found.uses(autobots_core::packages::PackageTool::Pnpm) {
        env.extend(pairs(PNPM));
    }
    for (name, part) in [
        ("CARGO_HOME", "cargo"),
        ("COREPACK_HOME", "corepack"),
        ("GOMODCACHE", "go"),
    ] {
        env.insert(name.into(), downloads.join(part).display().to_string());
    }
    env.insert("PATH".into(), path.to_owned());
    env
}

/// Adds the programs and sources of the clone's own packages.
pub fn add_clone(env: &mut Env, tree: &Tree, found: &Project, shims: &Path, clone: &Path) {
    let mut programs = vec![shims.join("python"), shims.join("own")];
    let mut sources = Vec::new();
    for package in &found.packages {
        let dir = clone.join(&package.dir);
        match package.tool.language() {
            "Node" => {
                // The package that a command is in comes before the others.
                if !programs.contains(&PathBuf::from("node_modules/.bin")) {
                    programs.push("node_modules/.bin".into());
                }
                programs.extend((!package.member).then(|| dir.join("node_modules/.bin")));
            }
            "Python" => {
                programs.extend((!package.member).then(|| dir.join(".venv/bin")));
                let src = join(&package.dir, "src");
                let has_src = tree.below(&src).any(|path| path.ends_with(".py"));
                if has_src
                    && !tree.has(&src, "__init__.py")
                    && !python::is_installable(tree, &package.dir)
                {
                    sources.push(dir.join("src"));
                }
            }
            _ => {}
        }
    }
    for (name, folders) in [("PATH", programs), ("PYTHONPATH", sources)] {
        let folders = folders.iter().map(|folder| folder.display().to_string());
        let list: Vec<_> = folders
            .filter(|folder| !folder.contains(':'))
            .chain(env.remove(name))
            .collect();
        if !list.is_empty() {
            env.insert(name.into(), list.join(":"));
        }
    }
}
