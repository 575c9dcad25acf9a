//! Tells a tool's own cache, which only saves time, from what a check left behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::put::put;
use super::tree::{Tree, name, parent};
use autobots_core::error::Result;
use autobots_core::packages::join;
use autobots_core::text::pattern;

/// A folder that a sandbox's commands can write to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WritableArea {
    Clone,
    Home,
    Temporary,
    BuildCache,
}

impl WritableArea {
    /// Whether `path`, in this area's folder `root`, may last from one run to the next.
    /// Its tool checks it against the sources, or only downloads it.
    pub fn is_cache(self, root: &Path, path: &str) -> bool {
        let known = match self {
            Self::Clone => pattern!(
                r"(?:^|/)(?:__pycache__/[^/]+\.pyc|\.tox|\.nox|\.next/cache/(?:swc|webpack|turbopack)|node_modules/\.vite/deps\w*|node_modules/\.cache/(?:@babel|babel-loader|ava|jiti|webpack))$"
            ),
            Self::Home => pattern!(
                r"^(?:\.npm/(?:_cacache|_npx)|\.nuget/packages|\.bun/install|\.cargo/(?:registry|git)|go/pkg/mod|(?:\.cache|Library/Caches)/(?:pip|uv|deno|node|go-build|ccache|zig|clang|composer|ms-playwright|org\.swift\.swiftpm))$"
            ),
            Self::Temporary => {
                pattern!(r"^(?:jest(?:_\w{1,7})?|tsx-\d+|node-compile-cache|v8-compile-cache-\d+)$")
            }
            Self::BuildCache => pattern!(
                r"^(?:playwright|downloads/(?:cargo|go|corepack)|java/\.m2/(?:repository|wrapper)|java/\.gradle/(?:caches|wrapper|jdks|native))$"
            ),
        };
        let may_be_cargos = self == Self::BuildCache || path.contains("target");
        known.is_match(path) || (may_be_cargos && cargo_output(root, path).is_some())
    }
}

#[derive(PartialEq)]
enum CargoOutput {
    /// Named by a hash of its settings, and checked against its sources before each use.
    Hashed,
    /// A program or library under its plain name, which outlives its sources.
    Plain,
}

/// `None` unless Cargo made this, in a target folder.
fn cargo_output(root: &Path, path: &str) -> Option<CargoOutput> {
    let folder = parent(path);
    let file = name(path);
    let is_profile = |folder: &str| root.join(folder).join(".cargo-lock").is_file();
    let about = || root.join(path).symlink_metadata().ok();
    let is_built = || {
        pattern!(r"\.(?:d|rlib|rmeta|so|dylib|a|o|dwo|wasm|dSYM)$").is_match(file)
            || about()
                .is_some_and(|about| about.is_file() && about.permissions().mode() & 0o100 != 0)
    };
    let is_hashed = || pattern!(r"-[0-9a-f]{16}(?:\.|$)").is_match(file);
    match name(folder) {
        _ if matches!(file, "CACHEDIR.TAG" | ".rustc_info.json" | ".cargo-lock") => {
            Some(CargoOutput::Hashed)
        }
        ".fingerprint" | "build" | "incremental" if is_profile(parent(folder)) => {
            about()?.is_dir().then_some(CargoOutput::Hashed)
        }
        "deps" | "examples" if is_profile(parent(folder)) && is_built() => Some(if is_hashed() {
            CargoOutput::Hashed
        } else {
            CargoOutput::Plain
        }),
        _ => (is_profile(folder) && is_built()).then_some(CargoOutput::Plain),
    }
}

/// Leaves in the build cache `builds` only what a later commit, now in `clone`, would make or download alike.
pub fn clear_build_cache(builds: &Path, clone: &Path) -> Result<()> {
    if entries(builds, "").next().is_none() {
        return Ok(());
    }
    let tree = Tree::list(clone);
    let manifests = tree.holding("Cargo.toml").into_iter();
    let crates: Vec<String> = manifests
        .filter_map(|dir| {
            Some(
                tree.toml(dir, "Cargo.toml")["package"]["name"]
                    .as_str()?
                    .to_owned(),
            )
        })
        .collect();
    // A build script's folder keeps what an earlier version of the script wrote there.
    let is_own_script = |path: &str| {
        let package = pattern!(r"-[0-9a-f]{16}$").replace(name(path), "");
        name(parent(path)) == "build" && crates.iter().any(|own| *own == package)
    };
    let stays = |path: &str| match cargo_output(builds, path) {
        Some(output) => output == CargoOutput::Hashed && !is_own_script(path),
        None => WritableArea::BuildCache.is_cache(builds, path),
    };
    clear(builds, "", &stays)?;
    forget_installed(builds, "java/.m2/repository")
}

/// Go's cache is shared between clones, and keyed by content. Anything else in it is litter.
pub fn clear_go_cache(cache: &Path) {
    let is_gos = pattern!(r"^(?:[0-9a-f]{2}|README|trim\.txt)$");
    for (path, _) in entries(cache, "").filter(|(path, _)| !is_gos.is_match(path)) {
        // Another clone's set-up may have been quicker.
        put(cache, &path, None).ok();
    }
}

/// Removes from `folder` all that does not stay, and says whether anything did.
fn clear(root: &Path, folder: &str, stays: &impl Fn(&str) -> bool) -> Result<bool> {
    // A command can leave a folder that its owner may not write to. None is running now.
    fs::set_permissions(root.join(folder), fs::Permissions::from_mode(0o755)).ok();
    let mut is_needed = false;
    for (path, is_folder) in Vec::from_iter(entries(root, folder)) {
        if stays(&path) || (is_folder && clear(root, &path, stays)?) {
            is_needed = true;
        } else {
            put(root, &path, None)?;
        }
    }
    Ok(is_needed)
}

/// Removes what `mvn install` put among the downloads.
fn forget_installed(root: &Path, folder: &str) -> Result<()> {
    let has = |file: &str| root.join(folder).join(file).is_file();
    if has("maven-metadata-local.xml") {
        return put(root, folder, None);
    }
    let mut folders = entries(root, folder).filter(|(_, is_folder)| *is_folder);
    folders.try_for_each(|(path, _)| forget_installed(root, &path))
}

/// Each path in a folder, and whether it is a real folder.
fn entries(root: &Path, folder: &str) -> impl Iterator<Item = (String, bool)> {
    let listed = fs::read_dir(root.join(folder))
        .into_iter()
        .flatten()
        .flatten();
    listed.filter_map(move |entry| {
        let path = join(folder, entry.file_name().to_str()?);
        Some((path, entry.file_type().ok()?.is_dir()))
    })
}
