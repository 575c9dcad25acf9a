//! Sets up a Node package with npm, pnpm, Yarn or Bun.

use autobots_core::packages::BERRY_FILES;
use serde_json::Value;

use super::{MANIFEST, dependencies, lockfile, members};
use crate::recipe::{Lockfiles, Recipe, quote};
use crate::tree::{Tree, name, outward, resolve, within};
use autobots_core::packages::join;
use autobots_core::packages::{Package, PackageTool};
use autobots_core::text::pattern;

pub fn recipe(tree: &Tree, package: &Package, lockfiles: Lockfiles) -> Recipe {
    let root = package.dir.as_str();
    let mut manifests: Vec<_> = members(tree, root)
        .into_iter()
        .map(|dir| (dir, tree.json(dir, MANIFEST)))
        .collect();
    manifests = dependencies_first(manifests);
    manifests.push((root, tree.json(root, MANIFEST)));

    let mut recipe = Recipe {
        finish: own_scripts(tree, package, &manifests),
        ..Recipe::default()
    };
    let (_, own) = &manifests[manifests.len() - 1];
    let needs_nothing = manifests.len() == 1
        && own.is_object()
        && dependencies(own).next().is_none()
        && package.tool != PackageTool::YarnBerry
        && !(package.locked && lockfiles == Lockfiles::Update);
    if needs_nothing {
        return recipe;
    }

    for (dir, manifest) in &manifests {
        take_local_dependencies(&mut recipe, tree, dir, manifest);
    }
    for (dir, manifest) in &manifests {
        take_manifest(&mut recipe, tree, dir);
        recipe.outputs.push(join(dir, "node_modules"));
        // A program is linked only if its file is there.
        let programs = manifest["bin"]
            .as_object()
            .into_iter()
            .flat_map(|bins| bins.values());
        let programs = programs.chain([&manifest["bin"]]).filter_map(Value::as_str);
        for path in programs.filter_map(|path| resolve(dir, path)) {
            if path.len() > dir.len() && !name(&path).starts_with('.') {
                recipe.stand_ins.insert(path, "#!/usr/bin/env node\n");
            }
        }
    }
    for patches in ["patches", ".yarn/patches"] {
        let files = tree.below(&join(root, patches));
        for patch in files.filter(|path| path.ends_with(".patch") || path.ends_with(".diff")) {
            recipe.take(tree, patch);
        }
    }
    if tree.has(root, "pnpm-workspace.yaml") {
        // pnpm would fill in a variable, which may hold a token.
        let text = tree.text(root, "pnpm-workspace.yaml");
        let safe: String = text
            .split_inclusive('\n')
            .filter(|line| !line.contains("${"))
            .collect();
        recipe
            .inputs
            .insert(join(root, "pnpm-workspace.yaml"), safe.into());
    }
    let lockfile = lockfile(tree, root, package.tool).or(package.tool.generated_lockfile());
    if let Some(lockfile) = lockfile.filter(|_| package.locked) {
        take_lockfile(&mut recipe, tree, &join(root, lockfile));
    }
    if package.tool == PackageTool::YarnBerry {
        // Yarn runs no script without a lockfile, so it gets one even if the repo has none.
        let generated = (!package.locked).then_some(&"yarn.lock");
        let files = BERRY_FILES.iter().chain(generated);
        recipe.outputs.extend(files.map(|file| join(root, file)));
    }
    let lockfiles = if package.locked {
        lockfiles
    } else {
        Lockfiles::Update
    };
    let (download, build) = commands(package.tool, lockfiles, manifests.len() > 1);
    recipe.download = Some(download);
    recipe.build = Some(format!("{OWN_HEADERS}\n{build}"));
    recipe
}

/// Lovable records the addresses of its own copy of the npm registry, which only it can reach.
/// The hashes in the lockfile hold for the public one too.
fn take_lockfile(recipe: &mut Recipe, tree: &Tree, path: &str) {
    recipe.lockfiles.push(path.to_owned());
    recipe.take(tree, path);
    let private = pattern!(r#"https://[\w-]+\.pkg\.dev/lovable-[\w-]+/[\w-]+/([^"\s]*)"#);
    let text = tree.text("", path);
    let public = match name(path) {
        "bun.lockb" => return,
        "bun.lock" => "",
        _ => "https://registry.npmjs.org/$1",
    };
    if private.is_match(&text) {
        let text = private.replace_all(&text, public).into_owned();
        recipe.inputs.insert(path.to_owned(), text.into());
    }
}

/// To compile a native package, node-gyp would fetch Node's headers, which most installations have already.
const OWN_HEADERS: &str = r#"node_home=$(node -p 'path.dirname(path.dirname(process.execPath))' 2>/dev/null) || true
if [ -e "$node_home/include/node/common.gypi" ]; then export npm_config_nodedir="$node_home"; fi"#;

/// Yarn 1's `--frozen-lockfile` overlooks a workspace's members, so the entries are compared instead.
const YARN_BEFORE: &str = r#"entries() { grep '^[^ #]' yarn.lock | tr -d '": ' | tr , '\n'; }
entries >"$HOME/entries"
"#;
const YARN_AFTER: &str = r#"
if entries | grep -vxFf "$HOME/entries"; then echo 'The lockfile needs to be updated for these.'; exit 1; fi"#;

/// pnpm writes to its store whatever it does, and refuses any but the one that `node_modules` names.
/// Only a download may write to the shared one, so the build names one of its own.
const PNPM_MOVE_STORE: &str = r#"node -e 'const fs = require("fs"), file = "node_modules/.modules.yaml";
const moved = (_, key, version) => key + JSON.stringify(process.argv[1] + version);
if (fs.existsSync(file)) fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(/^( *"?storeDir"?: ).*(\/v\d+)["\x27]?/m, moved))'"#;

/// The download and the build.
fn commands(tool: PackageTool, lockfiles: Lockfiles, workspace: bool) -> (String, String) {
    // Yarn 2 runs no script in a clone whose lockfile is out of step.
    let frozen = lockfiles == Lockfiles::Keep
        || lockfiles == Lockfiles::Tolerate && tool == PackageTool::YarnBerry;
    let either = |if_frozen, otherwise| if frozen { if_frozen } else { otherwise };
    match tool {
        PackageTool::Pnpm => {
            // pnpm would keep its locks in /tmp, which not every sandbox can offer.
            let pnpm = r#"XDG_RUNTIME_DIR="$HOME" pnpm"#;
            let store = r#"--store-dir "$DOWNLOADS/pnpm""#;
            let own_store = r#""$HOME/pnpm-store""#;
            let lockfile = either("--frozen-lockfile", "--no-frozen-lockfile");
            let members = if workspace { " --recursive" } else { "" };
            (
                format!(
                    "{pnpm} install {lockfile} --ignore-scripts --ignore-pnpmfile {store} --config.engine-strict=false \
                     --config.package-import-method=clone-or-copy --config.enable-global-virtual-store=false"
                ),
                format!(
                    "{PNPM_MOVE_STORE} {own_store}\n\
                     {pnpm} rebuild{members} --pending --store-dir {own_store} --config.side-effects-cache=false \
                     --config.ignore-pnpmfile=true --config.strict-dep-builds=false"
                ),
            )
        }
        PackageTool::Yarn => {
            let before = either(YARN_BEFORE, "");
            let after = either(YARN_AFTER, "");
            let install = r#"yarn install --ignore-scripts --ignore-engines --non-interactive --cache-folder "$DOWNLOADS/yarn""#;
            (format!("{before}{install}{after}"), "npm rebuild".into())
        }
        PackageTool::YarnBerry => (
            format!(
                "YARN_GLOBAL_FOLDER=\"$DOWNLOADS/berry\" yarn install {} --mode=skip-build",
                either("--immutable", "--no-immutable")
            ),
            "yarn rebuild".into(),
        ),
        PackageTool::Bun => {
            // Bun has no rebuild. It installs again from a cache that lasts as long as the stage's steps.
            let install = "bun install --cache-dir \"$PWD/.bun-downloads\"";
            let lockfile = either(" --frozen-lockfile", "");
            (
                format!("{install} --ignore-scripts{lockfile}"),
                format!("rm -rf node_modules\n{install}\nrm -rf .bun-downloads"),
            )
        }
        _ => {
            // The Node that the dependencies need may be known only once they are there.
            let flags = "--ignore-scripts --engine-strict=false --include=dev --no-audit --no-fund --cache \"$DOWNLOADS/npm\"";
            let commands: &[_] = match lockfiles {
                Lockfiles::Keep => &["ci --prefer-offline"],
                Lockfiles::Tolerate => &["install", "install --legacy-peer-deps"],
                Lockfiles::Update => &["install"],
            };
            let tries = commands
                .iter()
                .map(|command| format!("npm {command} {flags}"));
            (
                tries.collect::<Vec<_>>().join(" ||\n"),
                "npm rebuild".into(),
            )
        }
    }
}

/// Stages a manifest with its scripts made harmless. The lockfile records that there are some.
fn take_manifest(recipe: &mut Recipe, tree: &Tree, dir: &str) {
    let path = join(dir, MANIFEST);
    let mut manifest = tree.json(dir, MANIFEST);
    let Some(fields) = manifest.as_object_mut() else {
        // A manifest that cannot be read is staged as it is: the package manager says best what is wrong with it.
        return recipe.take(tree, &path);
    };
    if let Some(Value::Object(scripts)) = fields.get_mut("scripts") {
        scripts.retain(|name, _| matches!(name.as_str(), "preinstall" | "install" | "postinstall"));
        for script in scripts.values_mut() {
            *script = "true".into();
        }
    }
    recipe.inputs.insert(path, format!("{manifest:#}\n").into());
}

/// Some tools copy a `file:` dependency, so all of it counts as an input.
fn take_local_dependencies(recipe: &mut Recipe, tree: &Tree, dir: &str, manifest: &Value) {
    for (_, wanted) in dependencies(manifest) {
        let local = ["file:", "link:", "portal:"]
            .iter()
            .find_map(|kind| wanted.strip_prefix(kind));
        let Some(target) = resolve(dir, local.unwrap_or(wanted))
            .filter(|_| local.is_some() || wanted.starts_with('.'))
        else {
            continue;
        };
        if target.ends_with(".tgz") || target.ends_with(".tar.gz") {
            recipe.take(tree, &target);
        } else if !outward(dir).any(|outer| outer == target) {
            let visible = |path: &&str| !path.split('/').any(|step| step.starts_with('.'));
            for path in tree.below(&target).filter(visible) {
                recipe.take(tree, path);
            }
        }
        take_manifest(recipe, tree, &target);
    }
}

/// A member's `prepare` often builds what the next one imports.
fn dependencies_first(mut waiting: Vec<(&str, Value)>) -> Vec<(&str, Value)> {
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_waiting = |name: &str| waiting.iter().any(|(_, other)| other["name"] == name);
        let free =
            |(_, manifest): &(_, Value)| !dependencies(manifest).any(|(name, _)| is_waiting(name));
        let next = waiting.iter().position(free).unwrap_or(0);
        ordered.push(waiting.remove(next));
    }
    ordered
}

fn own_scripts(tree: &Tree, package: &Package, manifests: &[(&str, Value)]) -> Option<String> {
    let mut lines = Vec::new();
    for (dir, manifest) in manifests.iter().filter(|(dir, _)| tree.is_own(dir)) {
        let script = |name: &str| manifest["scripts"][name].as_str();
        // Running `install` brings its `pre` and `post` scripts with it.
        let names: &[_] = match (package.tool, script("install")) {
            (PackageTool::YarnBerry, _) => &["preinstall", "install", "postinstall"],
            (_, Some(_)) => &["install", "prepare"],
            (_, None) => &["preinstall", "postinstall", "prepare"],
        };
        let place = quote(&format!("./{}", within(&package.dir, dir).unwrap_or("")));
        for name in names {
            // `only-allow` would be downloaded each time, only to confirm the choice of tool.
            if script(name).is_some_and(|text| !text.contains("only-allow")) {
                lines.push(format!(
                    "(cd {place} && {} run {name})",
                    package.tool.program()
                ));
            }
        }
    }
    let has_playwright = |(_, manifest): &&(&str, Value)| {
        dependencies(manifest).any(|(name, _)| matches!(name, "@playwright/test" | "playwright"))
    };
    for (dir, _) in manifests.iter().filter(has_playwright) {
        let place = quote(&format!("./{}", within(&package.dir, dir).unwrap_or("")));
        let runner = match package.tool {
            PackageTool::YarnBerry => "yarn ",
            _ => "",
        };
        // Tests that lack the browser say so themselves, and the others can still run.
        lines.push(format!(
            "(cd {place} && {runner}playwright install chromium >/dev/null 2>&1) || echo \"Playwright's Chromium could not be downloaded.\""
        ));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}
