//! Finds and sets up Go modules.

use super::recipe::{Lockfiles, Recipe, quote};
use super::tree::{Tree, name, outward};
use autobots_core::packages::join;
use autobots_core::packages::{Package, PackageTool};

pub fn detect(tree: &Tree) -> Vec<Package> {
    let dirs = tree.holding("go.mod").into_iter();
    dirs.filter(|dir| tree.is_own(dir))
        .map(|dir| {
            // `go test` fails in a module with no code, such as one that only pins tools.
            let has_code = tree.below(dir).any(|path| path.ends_with(".go"));
            let check = has_code.then(|| "go test ./...".to_owned());
            Package::new(dir, PackageTool::Go, check, tree.has(dir, "go.sum"))
        })
        .collect()
}

pub fn recipe(tree: &Tree, package: &Package, lockfiles: Lockfiles) -> Recipe {
    let dir = package.dir.as_str();
    let mut recipe = Recipe::default();
    let required = required(&tree.text(dir, "go.mod"));
    let update = lockfiles == Lockfiles::Update;
    if !update && (required.is_empty() || tree.has(dir, "vendor/modules.txt")) {
        return recipe;
    }
    for path in tree.below("") {
        let manifest = matches!(name(path), "go.mod" | "go.sum" | "go.work" | "go.work.sum");
        // Go reads the imports to learn what is missing, and runs none of the code.
        if manifest || update && path.ends_with(".go") && !path.contains("vendor/") {
            recipe.take(tree, path);
        }
    }
    let workspace = outward(dir).find(|dir| tree.has(dir, "go.work"));
    let mut script = "export GOMODCACHE=\"$DOWNLOADS/go\" GOFLAGS=-modcacherw\n".to_owned();
    if update {
        // `go mod tidy` would drop a module that nothing imports yet.
        let mode = if workspace.is_some() { "" } else { "-mod=mod " };
        script += &format!("go list {mode}-e -deps -test ./... >/dev/null\n");
        if !required.is_empty() {
            script += &format!("go mod download -- {}\n", required.join(" "));
        }
    }
    recipe.download = Some(script + "go mod download");
    recipe.lockfiles = vec![join(dir, "go.mod"), join(dir, "go.sum")];
    recipe
        .lockfiles
        .extend(workspace.map(|dir| join(dir, "go.work.sum")));
    recipe
}

/// The modules that a go.mod requires, quoted for the shell.
fn required(manifest: &str) -> Vec<String> {
    let mut modules = Vec::new();
    let mut in_block = false;
    for line in manifest.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["require", "(", ..] | ["require(", ..] => in_block = true,
            [")", ..] => in_block = false,
            ["require", module, ..] => modules.push(quote(module)),
            [module, _, ..] if in_block && !module.starts_with("//") => modules.push(quote(module)),
            _ => {}
        }
    }
    modules
}
