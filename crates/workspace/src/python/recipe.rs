//! Sets up a Python package in a `.venv` of its own, with pip, uv, Poetry or Pipenv.

use std::collections::BTreeSet;

use super::needs::{FOR_TESTS, PythonNeeds};
use super::poetry_and_pipenv::{pipenv, poetry};
use super::{MANIFEST, runs_pytest, workspace_of};
use crate::recipe::{Lockfiles, Recipe, quote};
use crate::tree::{Tree, outward, strings};
use autobots_core::packages::Project;
use autobots_core::packages::join;
use autobots_core::packages::{Package, PackageTool};

pub fn recipe(tree: &Tree, package: &Package, known: &Project, lockfiles: Lockfiles) -> Recipe {
    let root = package.dir.as_str();
    let mut members = tree.holding(MANIFEST);
    members.retain(|dir| *dir == root || workspace_of(tree, dir) == Some(root));
    let mut needs = PythonNeeds::of(tree, root);
    for member in &members {
        needs.read_package(tree, member, &FOR_TESTS.join(","));
    }
    let mut tools = needs.builders.clone();
    let wants_pytest = known.pytest
        || known.packages.iter().any(|each| {
            (each.dir == root || members.contains(&each.dir.as_str())) && runs_pytest(each)
        });
    if wants_pytest && (package.tool == PackageTool::Uv || !needs.has("pytest")) {
        tools.insert("pytest".into());
    }
    let mut recipe = match package.tool {
        PackageTool::Uv => uv(tree, package, &members, &tools, lockfiles),
        PackageTool::Poetry => poetry(tree, package, wants_pytest, lockfiles),
        PackageTool::Pipenv => pipenv(tree, package, wants_pytest, lockfiles),
        _ => pip(tree, root, &needs, &tools),
    };
    if needs_only_pytest(package, &recipe) {
        (recipe.download, recipe.build) = (Some(ONLY_PYTEST.into()), None);
    }
    if recipe.download.is_some() {
        recipe.outputs.push(join(root, ".venv"));
        for dir in outward(root) {
            // pyenv and uv would take a path in it for the program to run.
            if !tree.text(dir, ".python-version").contains('/') {
                recipe.take(tree, &join(dir, ".python-version"));
            }
        }
    }
    recipe
}

/// Whether the recipe would install pytest and nothing else, for no particular Python.
pub fn needs_only_pytest(package: &Package, recipe: &Recipe) -> bool {
    let tools = join(&package.dir, "tools.txt");
    let mut inputs = recipe.inputs.iter().filter(|(_, bytes)| !bytes.is_empty());
    package.tool == PackageTool::Pip
        && recipe.finish.is_none()
        && inputs.next() == Some((&tools, &b"pytest\n".to_vec()))
        && inputs.next().is_none()
}

/// Makes a `.venv` with only pytest in it. A pip of its own would be most of the time to make and to copy it,
/// so the user's pip fills it, as that can from version 22.3 on. Installing a wheel runs none of its code. The
/// script goes past pyenv's shim, which after an install would fail to rewrite the other shims.
const ONLY_PYTEST: &str = r#"real=$(python3 -c 'import sys; print(sys.executable)')
"$real" -m venv --without-pip .venv
if "$real" -m pip --help 2>/dev/null | grep -q -e '--python '; then set -- "$real" -m pip --python .venv/bin/python
else "$real" -m venv .venv; set -- .venv/bin/python -m pip; fi
"$@" install -q --cache-dir "$DOWNLOADS/pip" --only-binary=:all: -r tools.txt"#;

/// Building a source archive runs its code, so only wheels are fetched with credentials.
/// If some requirement has none, the others are fetched one by one.
const PIP_DOWNLOAD: &str = r#"python3 -m venv .venv
fetch() { .venv/bin/python -m pip download -q --cache-dir "$DOWNLOADS/pip" --only-binary=:all: -d wheels -r options.txt -c constraints.txt -r "$1"; }
fetch tools.txt
if ! fetch from-index.txt >fetch.log 2>&1; then
  if grep -q Retrying fetch.log; then cat fetch.log; exit 1; fi
  while read -r line; do printf '%s\n' "$line" >one.txt; fetch one.txt </dev/null >/dev/null 2>&1 || true; done <from-index.txt
fi"#;

const PIP_BUILD: &str = r#"add() { .venv/bin/python -m pip install -q --no-cache-dir --find-links wheels -r options.txt -c constraints.txt "$@"; }
add --no-index -r tools.txt
add --no-index -r from-index.txt -r from-address.txt >/dev/null 2>&1 || add -r from-index.txt -r from-address.txt
rm -rf wheels"#;

fn pip(tree: &Tree, root: &str, needs: &PythonNeeds, tools: &BTreeSet<String>) -> Recipe {
    let mut recipe = Recipe::default();
    if needs.from_index.is_empty()
        && needs.from_address.is_empty()
        && needs.local.is_empty()
        && tools.is_empty()
    {
        return recipe;
    }
    for (file, lines) in [
        ("tools.txt", &Vec::from_iter(tools.iter().cloned())),
        ("from-index.txt", &needs.from_index),
        ("from-address.txt", &needs.from_address),
        ("constraints.txt", &needs.constraints),
        ("options.txt", &needs.options),
    ] {
        let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
        recipe.inputs.insert(join(root, file), text.into());
    }
    recipe.download = Some(PIP_DOWNLOAD.into());
    recipe.build = Some(PIP_BUILD.into());
    let up = "../".repeat(outward(root).count() - 1);
    let local = needs.local.iter().map(|(path, extras)| {
        let editable = if tree.has("", path) { "" } else { " -e" };
        format!("{editable} {}", quote(&format!("./{up}{path}{extras}")))
    });
    let local: String = local.collect();
    // The second try fetches what could not be read from the manifests.
    let install = ".venv/bin/python -m pip install -q --no-cache-dir";
    recipe.finish = (!local.is_empty()).then(|| {
        format!(
            "{install} --no-index --no-build-isolation{local} >/dev/null 2>&1 ||\n{install}{local}"
        )
    });
    recipe
}

fn uv(
    tree: &Tree,
    package: &Package,
    members: &[&str],
    tools: &BTreeSet<String>,
    lockfiles: Lockfiles,
) -> Recipe {
    let root = package.dir.as_str();
    let mut recipe = Recipe::default();
    for dir in tree.holding(MANIFEST) {
        let harmless = without_backend(&tree.text(dir, MANIFEST));
        recipe.inputs.insert(join(dir, MANIFEST), harmless.into());
    }
    let lockfile = join(root, "uv.lock");
    recipe.take(tree, &lockfile);

    let sync = format!("uv sync --all-packages{}", selection(tree, members));
    let frozen = package.locked && lockfiles == Lockfiles::Keep;
    let mut download = "export UV_CACHE_DIR=\"$DOWNLOADS/uv\"\nuv venv -q .venv\n".to_owned();
    let mut build = "export UV_NO_CACHE=1\n".to_owned();
    if !tools.is_empty() {
        // The tools are kept apart and found last, so that every locked version wins.
        let tools: Vec<_> = tools.iter().map(|tool| quote(tool)).collect();
        let tools = tools.join(" ");
        download +=
            &format!("uv pip install -q --no-build --python .venv --target .venv/tools {tools}\n");
        build += "for packages in .venv/lib/*/site-packages; do\n  \
            echo 'import site, sys; site.addsitedir(sys.prefix + \"/tools\")' >\"$packages/zz_tools.pth\"\ndone\n";
    }
    // Each step that cannot be done without running code is left to the next, which may.
    if !frozen {
        download += "uv lock -q --no-build || true\n";
        build += "uv lock -q || true\n";
    }
    let unbuilt = without_wheels(tree, root);
    download += &format!("{sync} -q --frozen --no-install-local --no-build{unbuilt} || true");
    build +=
        &format!("[ ! -f uv.lock ] || {sync} -q --frozen --no-install-local --compile-bytecode");

    let mut finish = "export UV_NO_CACHE=1 PATH=\"$PATH:$PWD/.venv/tools/bin\"\n".to_owned();
    if package.locked {
        recipe.lockfiles.push(lockfile);
        if lockfiles == Lockfiles::Tolerate {
            finish += "cp -p uv.lock \"$HOME\"; trap 'cp -p \"$HOME/uv.lock\" .' EXIT\n";
        }
    } else {
        recipe.outputs.push(lockfile);
        finish += "trap 'rm -f uv.lock' EXIT\n";
    }
    let sync = if frozen { sync + " --locked" } else { sync };
    finish += &format!("{sync} --offline --no-build-isolation >/dev/null 2>&1 ||\n{sync}");
    Recipe {
        download: Some(download),
        build: Some(build),
        finish: Some(finish),
        ..recipe
    }
}

/// uv builds a local package even when told to build nothing, so the stage has no backend to run.
fn without_backend(manifest: &str) -> String {
    let Ok(mut table) = manifest.parse::<toml::Table>() else {
        return manifest.to_owned();
    };
    if let Some(system) = table.get_mut("build-system") {
        *system = toml::toml! { requires = [] build-backend = "no_backend_in_the_stage" }.into();
    }
    table.to_string()
}

/// The flags for the extras and groups that tests need.
fn selection(tree: &Tree, members: &[&str]) -> String {
    let manifests: Vec<_> = members.iter().map(|dir| tree.toml(dir, MANIFEST)).collect();
    let mut flags = String::new();
    for name in FOR_TESTS {
        let offered = |list: fn(&serde_json::Value) -> &serde_json::Value| {
            manifests
                .iter()
                .any(|manifest| list(manifest)[name].is_array())
        };
        if offered(|manifest| &manifest["project"]["optional-dependencies"]) {
            flags += &format!(" --extra {name}");
        }
        if offered(|manifest| &manifest["dependency-groups"]) {
            flags += &format!(" --group {name}");
        }
    }
    flags
}

fn without_wheels(tree: &Tree, root: &str) -> String {
    let lock = tree.toml(root, "uv.lock");
    let packages = lock["package"].as_array().into_iter().flatten();
    let unbuilt = packages.filter(|package| package["wheels"].is_null());
    let names = strings(&unbuilt.map(|package| package["name"].clone()).collect());
    let flags = names
        .iter()
        .map(|name| quote(&format!("--no-install-package={name}")));
    flags.flat_map(|flag| [" ".to_owned(), flag]).collect()
}
