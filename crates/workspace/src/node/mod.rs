//! Finds Node packages and their workspaces.

mod recipe;

use serde_json::{Value, json};

pub use recipe::recipe;

use super::tree::{Tree, selects, strings, within};
use autobots_core::packages::{Package, PackageTool};
use autobots_core::text::pattern;

const MANIFEST: &str = "package.json";
const DEPENDENCIES: [&str; 4] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
];

pub fn detect(tree: &Tree) -> Vec<Package> {
    let mut packages: Vec<Package> = Vec::new();
    for dir in tree.holding(MANIFEST) {
        if !tree.is_own(dir) || packages.iter().any(|known| known.dir == dir) {
            continue;
        }
        let manifest = tree.json(dir, MANIFEST);
        let members = members(tree, dir);
        // Such a file only tells Node what kind of module its neighbours are.
        let marker = manifest.is_object()
            && manifest["scripts"].is_null()
            && dependencies(&manifest).next().is_none();
        if marker && members.is_empty() && !dir.is_empty() {
            continue;
        }
        let tool = tool(tree, dir, &manifest);
        let locked = lockfile(tree, dir, tool).is_some();
        // A manifest that is not JSON must not pass for one without tests. The tool then names the fault.
        let unreadable = || json!({"scripts": {"test": "unreadable"}});
        let scripts = manifest.is_null().then(unreadable);
        let own_check = check(tool, scripts.as_ref().unwrap_or(&manifest)).or_else(|| {
            (members.is_empty() && has_bun_tests(tree, dir, tool)).then(|| "bun test".into())
        });
        packages.push(Package::new(dir, tool, own_check, locked));
        for member in members.into_iter().filter(|member| tree.is_own(member)) {
            let own = tree.json(member, MANIFEST);
            let is_covered = test_script(&manifest).is_some_and(|test| runs_member(test, &own));
            let check = check(tool, &own).filter(|_| !is_covered);
            packages.push(Package {
                member: true,
                ..Package::new(member, tool, check, locked)
            });
        }
    }
    packages
}

fn tool(tree: &Tree, dir: &str, manifest: &Value) -> PackageTool {
    let named = manifest["packageManager"].as_str().unwrap_or_default();
    let has = |name| tree.has(dir, name);
    match named.split_once('@') {
        Some(("npm", _)) => PackageTool::Npm,
        Some(("pnpm", _)) => PackageTool::Pnpm,
        Some(("bun", _)) => PackageTool::Bun,
        Some(("yarn", version)) if version.starts_with("1.") => PackageTool::Yarn,
        Some(("yarn", _)) => PackageTool::YarnBerry,
        _ if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") => PackageTool::Pnpm,
        // Bun can write a yarn.lock too, and a package-lock.json beside its own is a leftover.
        _ if has("bun.lock") || has("bun.lockb") => PackageTool::Bun,
        _ if has(".yarnrc.yml") || tree.text(dir, "yarn.lock").contains("\n__metadata:") => {
            PackageTool::YarnBerry
        }
        _ if has("yarn.lock") => PackageTool::Yarn,
        _ if has("bunfig.toml") && !has("package-lock.json") => PackageTool::Bun,
        _ => PackageTool::Npm,
    }
}

fn lockfile(tree: &Tree, dir: &str, tool: PackageTool) -> Option<&'static str> {
    let names: &[_] = match tool {
        PackageTool::Npm => &["npm-shrinkwrap.json", "package-lock.json"],
        PackageTool::Pnpm => &["pnpm-lock.yaml"],
        PackageTool::Bun => &["bun.lock", "bun.lockb"],
        _ => &["yarn.lock"],
    };
    names.iter().copied().find(|name| tree.has(dir, name))
}

fn test_script(manifest: &Value) -> Option<&str> {
    let script = manifest["scripts"]["test"].as_str()?.trim();
    (!script.is_empty() && !script.contains("no test specified")).then_some(script)
}

fn check(tool: PackageTool, manifest: &Value) -> Option<String> {
    test_script(manifest).map(|_| match tool {
        // `bun test` is Bun's own runner, whatever the script says.
        PackageTool::Bun => "bun run test".into(),
        _ => format!("{} test", tool.program()),
    })
}

/// Bun's own runner needs no script.
fn has_bun_tests(tree: &Tree, dir: &str, tool: PackageTool) -> bool {
    let is_test = |path: &&str| pattern!(r"[._](?:test|spec)\.[cm]?[jt]sx?$").is_match(path);
    let mut tests = tree.below(dir).filter(is_test);
    tool == PackageTool::Bun && tests.any(|path| tree.text("", path).contains("bun:test"))
}

/// Whether a script of a workspace's root runs the script of that name in this member.
pub fn runs_member(script: &str, member: &Value) -> bool {
    let words = script.split(|c: char| c.is_whitespace() || "='\"".contains(c));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let is_filter =
        |word: &str| matches!(word, "--filter" | "-F" | "-w" | "--workspace" | "workspace");
    let filters = words.windows(2).filter(|pair| is_filter(pair[0]));
    let filters: Vec<&str> = filters.map(|pair| pair[1]).collect();
    if !filters.is_empty() {
        let name = member["name"].as_str().unwrap_or_default();
        return filters.iter().any(|each| [name, "*", "**"].contains(each));
    }
    let has = |word| words.contains(&word);
    let everywhere = [
        "--workspaces",
        "-ws",
        "--ws",
        "workspaces",
        "turbo",
        "lerna",
        "run-many",
    ];
    everywhere.into_iter().any(has) || has("pnpm") && (has("-r") || has("--recursive"))
}

/// Each dependency's name and the version or place that is asked for.
fn dependencies(manifest: &Value) -> impl Iterator<Item = (&str, &str)> {
    let tables = DEPENDENCIES
        .iter()
        .filter_map(|key| manifest[key].as_object());
    tables
        .flatten()
        .map(|(name, wanted)| (name.as_str(), wanted.as_str().unwrap_or_default()))
}

fn members<'a>(tree: &'a Tree, root: &str) -> Vec<&'a str> {
    let listed = &tree.json(root, MANIFEST)["workspaces"];
    let pnpm = pnpm_patterns(&tree.text(root, "pnpm-workspace.yaml"));
    let patterns = [strings(listed), strings(&listed["packages"]), pnpm].concat();
    if patterns.is_empty() {
        return Vec::new();
    }
    let mut dirs = tree.holding(MANIFEST);
    dirs.retain(|dir| within(root, dir).is_some_and(|path| selects(&patterns, path)));
    dirs
}

/// The `packages` list, in either of YAML's forms.
fn pnpm_patterns(yaml: &str) -> Vec<String> {
    let lines = yaml
        .lines()
        .map(|line| line.split('#').next().unwrap_or(line));
    let mut lines = lines.skip_while(|line| !line.starts_with("packages:"));
    let first = lines.next().map(|line| &line["packages:".len()..]);
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '-']));
    let items =
        first
            .into_iter()
            .chain(rest)
            .flat_map(|line| match line.trim().strip_prefix("- ") {
                Some(item) => vec![item],
                None => line.split([',', '[', ']']).collect(),
            });
    items
        .map(|item| item.trim().trim_matches(['"', '\'']).to_owned())
        .filter(|item| !item.is_empty())
        .collect()
}
