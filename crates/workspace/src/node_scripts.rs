//! Finds the build, type check, lint and further tests among a Node package's scripts.

use serde_json::Value;

use super::node::runs_member;
use super::tree::{Tree, within};
use autobots_core::packages::Package;
use autobots_core::packages::{GatePurpose, GateScript};
use autobots_core::text::pattern;

const MANIFEST: &str = "package.json";

/// Of each list, the first script that a package has is taken.
const BUILD: &[&str] = &["build"];
const TYPES: &[&str] = &[
    "typecheck",
    "type-check",
    "check-types",
    "check:types",
    "types:check",
    "test:types",
    "lint:types",
    "tsc",
];
const LINT: &[&str] = &["lint:check", "lint"];
const ALL_TESTS: &[&str] = &["test:ci", "test:run", "test:once", "tests"];
const PARTS_OF_TESTS: [&[&str]; 3] = [
    &["test:unit", "test-unit", "unit"],
    &["test:integration", "test-integration"],
    &["test:e2e", "test-e2e", "e2e"],
];

/// What a package says of itself.
struct Manifest<'a> {
    package: &'a Package,
    json: Value,
}

pub fn find(tree: &Tree, packages: &[Package]) -> Vec<GateScript> {
    let of_node = packages
        .iter()
        .filter(|package| package.tool.language() == "Node");
    let manifests: Vec<Manifest<'_>> = of_node
        .map(|package| Manifest {
            package,
            json: tree.json(&package.dir, MANIFEST),
        })
        .collect();
    let mut scripts = Vec::new();
    for manifest in in_build_order(&manifests) {
        let root = manifests.iter().rev().find(|root| {
            manifest.package.member
                && !root.package.member
                && within(&root.package.dir, &manifest.package.dir).is_some()
        });
        let is_run_by_root = |name: &str| root.is_some_and(|root| root.runs_in(manifest, name));
        let mut chosen = manifest.chosen();
        let has_type_check = chosen
            .iter()
            .any(|(purpose, _)| *purpose == GatePurpose::Types);
        chosen.retain(|(_, name)| !is_run_by_root(name));
        scripts.extend(
            chosen
                .into_iter()
                .map(|(purpose, name)| manifest.script(purpose, name)),
        );
        if !has_type_check {
            scripts.extend(manifest.implied_type_check(tree));
        }
    }
    scripts
}

/// Each package after those that it depends on.
fn in_build_order<'a>(manifests: &'a [Manifest<'a>]) -> Vec<&'a Manifest<'a>> {
    let mut waiting: Vec<&Manifest<'_>> = manifests.iter().collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |manifest: &&Manifest<'_>| {
            let mut names = waiting.iter().filter_map(|each| each.json["name"].as_str());
            !names.any(|name| manifest.depends_on(name))
        };
        let next = waiting.iter().position(is_ready).unwrap_or(0);
        ordered.push(waiting.remove(next));
    }
    ordered
}

impl Manifest<'_> {
    fn body(&self, name: &str) -> Option<&str> {
        let body = self.json["scripts"][name].as_str()?.trim();
        (!body.is_empty() && !body.contains("no test specified")).then_some(body)
    }

    /// The first of these scripts that ends by itself.
    fn first(&self, names: &[&'static str]) -> Option<&'static str> {
        let ends = |name: &&str| self.body(name).is_some_and(|body| !waits_for_user(body));
        names.iter().copied().find(ends)
    }

    fn depends_on(&self, name: &str) -> bool {
        ["dependencies", "devDependencies"]
            .iter()
            .any(|table| !self.json[table][name].is_null())
    }

    /// Whether the script `outer` runs the script `inner`, or its very command.
    fn calls(&self, outer: &str, inner: &str) -> bool {
        let Some(body) = self.body(outer) else {
            return false;
        };
        let family = inner.split_once(':').map(|(head, _)| format!("{head}:*"));
        let mut words = body.split(|c: char| c.is_whitespace() || "\"'&;".contains(c));
        self.body(inner) == Some(body)
            || words.any(|word| word == inner || Some(word) == family.as_deref())
    }

    fn runs_in(&self, member: &Manifest<'_>, name: &str) -> bool {
        // A linter walks every folder by itself.
        self.body(name)
            .is_some_and(|body| LINT.contains(&name) || runs_member(body, &member.json))
    }

    fn chosen(&self) -> Vec<(GatePurpose, &'static str)> {
        // `check` is a type check in Svelte and Astro projects, and a linter in most others.
        let checks_types = self.body("check").is_some_and(is_type_checker);
        let check = self.first(&["check"]);
        let types = self.first(TYPES).or(check.filter(|_| checks_types));
        let lint = self.first(LINT).or(check.filter(|_| !checks_types));
        let own = self.first(&["test"]);
        let all = self.first(ALL_TESTS).filter(|_| own.is_none());
        let is_covered = |name: &&str| own.or(all).is_some_and(|test| self.calls(test, name));
        let parts = PARTS_OF_TESTS.iter().filter_map(|names| self.first(names));
        let tests = all
            .into_iter()
            .chain(parts.filter(|name| !is_covered(name)));
        let others = [
            (GatePurpose::Build, self.first(BUILD)),
            (GatePurpose::Types, types),
            (GatePurpose::Lint, lint),
        ];
        let others = others
            .into_iter()
            .filter_map(|(purpose, name)| Some((purpose, name?)));
        others
            .chain(tests.map(|name| (GatePurpose::Tests, name)))
            .collect()
    }

    fn script(&self, purpose: GatePurpose, name: &str) -> GateScript {
        let command = format!("{} run {name}", self.package.tool.program());
        let script = GateScript::of(self.package, purpose, command);
        if purpose != GatePurpose::Tests {
            return script;
        }
        GateScript {
            name: format!("{} ({name})", script.name),
            replaces_check: self.body("test").is_some_and(waits_for_user),
            ..script
        }
    }

    /// Vite strips types and checks none, so many of its projects never run `tsc`.
    fn implied_type_check(&self, tree: &Tree) -> Option<GateScript> {
        let is_built_with_types = self.body("build").is_some_and(|body| {
            is_type_checker(body) || pattern!(r"\b(next|nest|ng) build\b").is_match(body)
        });
        if is_built_with_types || !self.depends_on("typescript") {
            return None;
        }
        let settings = ["tsconfig.app.json", "tsconfig.json"]
            .into_iter()
            .find(|file| tree.has(&self.package.dir, file))?;
        let runner = match self.package.tool.program() {
            "npm" => "npx --no-install".to_owned(),
            "pnpm" => "pnpm exec".to_owned(),
            program => format!("{program} run"),
        };
        let command = format!("{runner} tsc --noEmit -p {settings}");
        Some(GateScript::of(
            self.package,
            GatePurpose::ImpliedTypes,
            command,
        ))
    }
}

fn is_type_checker(body: &str) -> bool {
    pattern!(r"\b(tsc|tsgo|svelte-check|astro check|nux[ti] typecheck)\b").is_match(body)
}

fn waits_for_user(body: &str) -> bool {
    pattern!(r"(--watch(All)?|--ui|cypress open|vitest watch)(\s+[^f]|\s*$)").is_match(body)
}
