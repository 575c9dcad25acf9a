//! Finds and sets up Cargo packages.

use serde_json::Value;

use super::recipe::{Lockfiles, Recipe};
use super::tree::{Tree, outward, resolve, strings};
use autobots_core::packages::join;
use autobots_core::packages::{Package, PackageTool};

const MANIFEST: &str = "Cargo.toml";

/// A workspace is one package, because one command tests all of it.
pub fn detect(tree: &Tree) -> Vec<Package> {
    let dirs = tree.holding(MANIFEST).into_iter();
    dirs.filter(|dir| tree.is_own(dir) && !is_member(tree, dir))
        .map(|dir| {
            let check = "cargo test --workspace --no-fail-fast".to_owned();
            Package::new(
                dir,
                PackageTool::Cargo,
                Some(check),
                tree.has(dir, "Cargo.lock"),
            )
        })
        .collect()
}

fn is_member(tree: &Tree, dir: &str) -> bool {
    let nearest = outward(dir).find_map(|root| {
        let workspace = tree.toml(root, MANIFEST).get("workspace")?.clone();
        Some((root, strings(&workspace["exclude"])))
    });
    nearest.is_some_and(|(root, excluded)| {
        let mut excluded = excluded.iter().filter_map(|path| resolve(root, path));
        root != dir && !excluded.any(|path| outward(dir).any(|outer| outer == path))
    })
}

pub fn recipe(tree: &Tree, package: &Package, lockfiles: Lockfiles) -> Recipe {
    let mut recipe = Recipe::default();
    // A dependency by path can be anywhere in the repo.
    let dirs = tree.holding(MANIFEST);
    let downloads = dirs
        .iter()
        .any(|dir| has_download(&tree.toml(dir, MANIFEST)));
    if !(downloads || package.locked && lockfiles == Lockfiles::Update) {
        return recipe;
    }
    for dir in dirs {
        recipe.take(tree, &join(dir, MANIFEST));
    }
    // Cargo finds a package's targets by their files.
    let sources = tree.below("").filter(|path| path.ends_with(".rs"));
    recipe.stand_ins = sources.map(|path| (path.to_owned(), "")).collect();
    if package.locked {
        let lockfile = join(&package.dir, "Cargo.lock");
        recipe.take(tree, &lockfile);
        recipe.lockfiles.push(lockfile);
    }
    let frozen = package.locked && lockfiles == Lockfiles::Keep;
    // The home with the credentials is private. Only what is downloaded goes to the shared one.
    recipe.download = Some(format!(
        r#"export CARGO_HOME="$HOME/.cargo-private"
mkdir -p "$CARGO_HOME" "$DOWNLOADS/cargo/registry" "$DOWNLOADS/cargo/git"
touch "$DOWNLOADS/cargo/.package-cache"
for part in registry git .package-cache; do ln -sfn "$DOWNLOADS/cargo/$part" "$CARGO_HOME/$part"; done
cargo fetch{}"#,
        if frozen { " --locked" } else { "" }
    ));
    recipe
}

fn has_download(table: &Value) -> bool {
    table.as_object().into_iter().flatten().any(|(key, value)| {
        let mut entries = value.as_object().into_iter().flat_map(|each| each.values());
        if key.ends_with("dependencies") {
            entries.any(|entry| entry["path"].is_null() && entry["workspace"].is_null())
        } else {
            has_download(value)
        }
    })
}
