//! Sets up a Python package with Poetry or Pipenv. Both may run a package's code as they resolve,
//! so they work in the build step, which cannot write to the shared downloads.

use super::MANIFEST;
use super::needs::FOR_TESTS;
use crate::recipe::{Lockfiles, Recipe};
use crate::tree::Tree;
use autobots_core::packages::Package;
use autobots_core::packages::join;

const VENV: &str = "python3 -m venv .venv";
const ADD_PYTEST: &str =
    "\n[ -e .venv/bin/pytest ] || .venv/bin/python -m pip install -q --no-cache-dir pytest";

/// Poetry 1 upgrades every dependency unless it is told not to, and Poetry 2 lacks that flag.
const POETRY_LOCK: &str = "{ poetry lock --no-update 2>/dev/null || poetry lock; }";

pub fn poetry(tree: &Tree, package: &Package, pytest: bool, lockfiles: Lockfiles) -> Recipe {
    let root = package.dir.as_str();
    let mut recipe = Recipe::default();
    // A dependency by path can be anywhere in the repo.
    for dir in tree.holding(MANIFEST) {
        recipe.take(tree, &join(dir, MANIFEST));
    }
    let has_lockfile = take_lockfile(&mut recipe, tree, package, "poetry.lock");
    let install = format!("poetry install{}", selection(tree, root));
    let dependencies = format!("{install} --no-root --no-directory");
    let build = match lockfiles {
        Lockfiles::Keep if has_lockfile => dependencies,
        Lockfiles::Tolerate if has_lockfile => {
            format!("{dependencies} || {{ {POETRY_LOCK} && {dependencies}; }}")
        }
        _ => format!("{POETRY_LOCK}\n{dependencies}"),
    };
    // The clone's own lockfile may be missing or out of step, so the stage's stands in for a moment.
    let keep_lockfile = "\ncp poetry.lock .venv/poetry.lock";
    let aside = match has_lockfile || package.locked && lockfiles == Lockfiles::Update {
        true => "cp -p poetry.lock \"$HOME\"; trap 'cp -p \"$HOME/poetry.lock\" .' EXIT",
        false if package.locked => "trap ': >poetry.lock' EXIT",
        false => "trap 'rm -f poetry.lock' EXIT",
    };
    Recipe {
        download: Some(VENV.into()),
        build: Some(build + keep_lockfile + if pytest { ADD_PYTEST } else { "" }),
        // Many an application is no package that Poetry can install, and runs from its folder.
        finish: Some(format!(
            "{aside}\ncp .venv/poetry.lock .\n{install} >/dev/null 2>&1 || {install} --no-root"
        )),
        ..recipe
    }
}

/// The flags for the extras and optional groups that tests need.
fn selection(tree: &Tree, dir: &str) -> String {
    let manifest = tree.toml(dir, MANIFEST);
    let poetry = &manifest["tool"]["poetry"];
    let mut flags = String::new();
    for name in FOR_TESTS {
        if poetry["group"][name]["optional"] == true {
            flags += &format!(" --with {name}");
        }
        if poetry["extras"][name].is_array()
            || manifest["project"]["optional-dependencies"][name].is_array()
        {
            flags += &format!(" --extras {name}");
        }
    }
    flags
}

pub fn pipenv(tree: &Tree, package: &Package, pytest: bool, lockfiles: Lockfiles) -> Recipe {
    let root = package.dir.as_str();
    let mut recipe = Recipe::default();
    recipe.take(tree, &join(root, "Pipfile"));
    let has_lockfile = take_lockfile(&mut recipe, tree, package, "Pipfile.lock");
    let lock = match lockfiles {
        Lockfiles::Keep if has_lockfile => "pipenv verify",
        _ => "pipenv verify 2>/dev/null || pipenv lock",
    };
    let install = format!(
        "{lock}\npipenv sync --dev{}",
        if pytest { ADD_PYTEST } else { "" }
    );
    recipe.download = Some(VENV.into());

    let manifest = tree.toml(root, "Pipfile");
    let tables = ["packages", "dev-packages"].map(|name| manifest[name].as_object());
    let mut entries = tables
        .into_iter()
        .flatten()
        .flat_map(|table| table.values());
    if !entries.any(|entry| entry["path"].is_string() || entry["file"].is_string()) {
        recipe.build = Some(install);
        return recipe;
    }
    // Pipenv builds a dependency by path, and only the clone has its sources.
    let aside = match (has_lockfile, lockfiles) {
        (_, Lockfiles::Update) if package.locked => "",
        (true, _) => "cp -p Pipfile.lock \"$HOME\"; trap 'cp -p \"$HOME/Pipfile.lock\" .' EXIT\n",
        (false, _) => "trap 'rm -f Pipfile.lock' EXIT\n",
    };
    recipe.finish = Some(format!("{aside}{install}"));
    recipe
}

/// Says whether the clone has the lockfile. Neither tool can read an empty one.
fn take_lockfile(recipe: &mut Recipe, tree: &Tree, package: &Package, name: &str) -> bool {
    let path = join(&package.dir, name);
    let is_there = !tree.text("", &path).trim().is_empty();
    if is_there {
        recipe.take(tree, &path);
    }
    recipe.lockfiles.extend(package.locked.then_some(path));
    is_there
}
