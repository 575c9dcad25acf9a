//! Finds the build, tests, type check and lint among the targets of a Makefile or a justfile.

use std::collections::{BTreeMap, BTreeSet};

use super::tree::Tree;
use autobots_core::packages::Package;
use autobots_core::packages::{GatePurpose, GateScript};
use autobots_core::text::{headline, pattern};

pub const RUNNERS: [(&str, &[&str]); 2] = [
    ("make", &["GNUmakefile", "makefile", "Makefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
];

const TARGETS: [(GatePurpose, &[&str]); 4] = [
    (GatePurpose::Build, &["build"]),
    (GatePurpose::Types, &["typecheck", "type-check"]),
    (GatePurpose::Tests, &["test", "tests"]),
    (GatePurpose::Lint, &["lint"]),
];

#[derive(Default)]
struct Target {
    needs: Vec<String>,
    commands: String,
}

/// `named` are the packages' own scripts, which are not run a second time through a target.
pub fn find(tree: &Tree, packages: &[Package], named: &[GateScript]) -> Vec<GateScript> {
    let dirs = packages.iter().map(|package| package.dir.as_str());
    let mut scripts: Vec<GateScript> = Vec::new();
    for dir in dirs.chain([""]).collect::<BTreeSet<_>>() {
        for (program, files) in RUNNERS {
            let Some(file) = files.iter().find(|file| tree.has(dir, file)) else {
                continue;
            };
            let targets = targets(&tree.text(dir, file));
            for (purpose, names) in TARGETS {
                let Some(name) = names.iter().find(|name| targets.contains_key(**name)) else {
                    continue;
                };
                let commands = commands_of(&targets, name);
                let is_known = |script: &GateScript| script.dir == dir && script.purpose == purpose;
                let is_repeat = purpose != GatePurpose::Tests && named.iter().any(is_known);
                if is_repeat || scripts.iter().any(is_known) || needs_containers(&commands) {
                    continue;
                }
                let place = match dir {
                    "" => String::new(),
                    dir => format!(" in {}", headline(dir, 200)),
                };
                let mut checked = packages
                    .iter()
                    .filter(|package| package.dir == dir && package.check.is_some());
                scripts.push(GateScript {
                    dir: dir.to_owned(),
                    purpose,
                    name: format!("{file}{place}: {}", purpose.words()),
                    command: format!("{program} {name}"),
                    replaces_check: purpose == GatePurpose::Tests
                        && checked.all(|package| runs_tests_of(package, &commands)),
                });
            }
        }
    }
    scripts
}

/// Both formats put a target at the start of a line, and indent its commands.
fn targets(text: &str) -> BTreeMap<String, Target> {
    let mut targets: BTreeMap<String, Target> = BTreeMap::new();
    let mut current: Vec<&str> = Vec::new();
    let heading = pattern!(r"^@?([\w./-][^:#]*?)\s*::?(?:([^=:].*))?$");
    for line in text.lines().map(str::trim_end) {
        if line.starts_with([' ', '\t']) {
            for name in &current {
                let target = targets.entry((*name).to_owned()).or_default();
                target.commands += &format!("{line}\n");
            }
        } else if let Some(found) = heading.captures(line) {
            let head = found.get(1).map_or("", |head| head.as_str());
            if pattern!(r"^(export |override )?[\w.-]+\s*[?+!]?=").is_match(head) {
                continue;
            }
            // What follows a justfile's target is its parameters, which no target is named like.
            current = head.split_whitespace().collect();
            let rest = found.get(2).map_or("", |rest| rest.as_str());
            let (needs, command) = rest.split_once(';').unwrap_or((rest, ""));
            let needs = needs.split('#').next().unwrap_or_default();
            for name in &current {
                let target = targets.entry((*name).to_owned()).or_default();
                target
                    .needs
                    .extend(needs.split_whitespace().map(Into::into));
                target.commands += command;
            }
        }
    }
    targets
}

/// The target's commands, and those of all that it needs.
fn commands_of(targets: &BTreeMap<String, Target>, name: &str) -> String {
    let mut seen = BTreeSet::new();
    let mut waiting = vec![name];
    let mut commands = String::new();
    while let Some(name) = waiting.pop() {
        if let Some(target) = targets.get(name).filter(|_| seen.insert(name)) {
            commands += &target.commands;
            waiting.extend(target.needs.iter().map(String::as_str));
        }
    }
    commands
}

/// No container starts inside the sandbox.
fn needs_containers(commands: &str) -> bool {
    pattern!(r"(?i)docker|podman|compose").is_match(commands)
}

fn runs_tests_of(package: &Package, commands: &str) -> bool {
    let runner = match package.tool.language() {
        "Node" => pattern!(r"\b(npm|pnpm|yarn|bun)( run)? test(\s|$)"),
        "Python" => pattern!(r"(?i)pytest|unittest|manage(\.py|\))? test"),
        "Rust" => pattern!(r"(?i)cargo\)? (test|nextest)"),
        "Go" => pattern!(r"(?i)\bgo\)? test"),
        _ => return false,
    };
    runner.is_match(commands)
}
