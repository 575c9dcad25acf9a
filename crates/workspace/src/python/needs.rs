//! Reads what a Python package needs from its manifests, without running any of them.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::MANIFEST;
use crate::tree::{Tree, name, parent, resolve, strings, within};
use autobots_core::packages::join;
use autobots_core::text::pattern;
use std::sync::LazyLock;

/// The extras, groups and requirement files that tests usually need.
pub const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

/// A name, its extras, and then only versions, markers and hashes.
static FROM_INDEX: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r"^([A-Za-z0-9][\w.-]*)\s*(?:\[([\w, .-]*)\])?\s*(?:(?:[<>=!~(;]|--hash)[^@/\\\n]*)?$")
});
static ARCHIVE: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r"(?i)\.(?:whl|zip|tar|t[gbxl]z|gz|bz2|xz|lz|lzma)\s*(?:[\[;]|--|$)")
});

pub fn is_requirements(file: &str) -> bool {
    let words = file
        .strip_suffix(".txt")
        .unwrap_or_default()
        .split(['-', '_', '.', '/']);
    let others: Vec<_> = words.filter(|word| *word != "requirements").collect();
    file.contains("requirements")
        && others
            .iter()
            .all(|word| FOR_TESTS.contains(word) || *word == "base")
}

pub fn is_installable(tree: &Tree, dir: &str) -> bool {
    let manifest = tree.toml(dir, MANIFEST);
    manifest["tool"]["poetry"]["package-mode"] != false
        && (manifest["build-system"].is_object() || tree.has(dir, "setup.py"))
}

/// What pip must install for one Python package, sorted by where each requirement comes from.
#[derive(Debug, Default)]
pub struct PythonNeeds {
    /// Requirements that an index can meet with a wheel.
    pub from_index: Vec<String>,
    /// Requirements by address, which may run code as they are fetched.
    pub from_address: Vec<String>,
    pub constraints: Vec<String>,
    /// The lines of requirement files that name an index.
    pub options: Vec<String>,
    /// What builds the packages in `local`.
    pub builders: BTreeSet<String>,
    /// Packages and archives in the repo, each with its extras in brackets.
    pub local: BTreeSet<(String, String)>,
    seen: BTreeSet<String>,
    /// The name and folder of each package in the repo.
    siblings: Vec<(String, String)>,
}

impl PythonNeeds {
    pub fn of(tree: &Tree, dir: &str) -> Self {
        let mut needs = Self::default();
        for other in tree
            .holding(MANIFEST)
            .into_iter()
            .filter(|dir| tree.is_own(dir))
        {
            if let Some(name) = tree.toml(other, MANIFEST)["project"]["name"].as_str() {
                needs.siblings.push((normal(name), other.to_owned()));
            }
        }
        for path in tree.below(dir) {
            let file = within(dir, path).unwrap_or(path);
            let beside_tests =
                matches!(parent(file), "test" | "tests") && is_requirements(name(file));
            if is_requirements(file) || beside_tests {
                needs.read_file(tree, dir, path, false);
            }
        }
        let hashed: Vec<_> = needs
            .from_index
            .iter()
            .filter(|line| line.contains("--hash"))
            .cloned()
            .collect();
        needs.read_package(tree, dir, &FOR_TESTS.join(","));
        for group in FOR_TESTS {
            needs.read_group(tree, dir, &tree.toml(dir, MANIFEST), group);
        }
        // pip takes hashes for every requirement or for none, and a file with hashes is complete.
        if !hashed.is_empty() {
            needs.from_index = hashed;
        }
        needs
    }

    pub fn has(&self, package: &str) -> bool {
        let mut names = self
            .from_index
            .iter()
            .filter_map(|line| FROM_INDEX.captures(line));
        names.any(|found| normal(&found[1]) == package)
    }

    fn read_file(&mut self, tree: &Tree, dir: &str, path: &str, constrains: bool) {
        if self.seen.len() > 1000 || !self.seen.insert(path.to_owned()) {
            return;
        }
        let text = tree
            .text("", path)
            .replace("\r\n", "\n")
            .replace("\\\n", " ");
        for line in text.lines() {
            let line = line.split(" #").next().unwrap_or(line).trim();
            let (flag, value) = line.split_once([' ', '=']).unwrap_or((line, ""));
            match flag {
                "-r" | "--requirement" | "-c" | "--constraint" => {
                    if let Some(other) = resolve(parent(path), value.trim()) {
                        let constrains = constrains || matches!(flag, "-c" | "--constraint");
                        self.read_file(tree, dir, &other, constrains);
                    }
                }
                "-e" | "--editable" => self.add(tree, dir, value.trim()),
                "-i" | "--index-url" | "--extra-index-url" | "-f" | "--find-links"
                | "--trusted-host" | "--pre"
                    if !value.trim().contains(char::is_whitespace) =>
                {
                    self.options.push(line.to_owned());
                }
                _ if line.is_empty() || line.starts_with(['-', '#']) => {}
                _ if constrains => {
                    self.constraints
                        .extend(is_from_index(line).then(|| line.to_owned()));
                }
                _ => self.add(tree, dir, line),
            }
        }
    }

    pub fn read_package(&mut self, tree: &Tree, dir: &str, extras: &str) {
        if self.seen.len() > 1000 || !self.seen.insert(format!("{dir}[{extras}]")) {
            return;
        }
        let manifest = tree.toml(dir, MANIFEST);
        let script = tree.text(dir, "setup.py");
        let config = tree.text(dir, "setup.cfg");
        let mut lines = strings(&manifest["project"]["dependencies"]);
        lines.extend(listed(&script, &config, "install_requires"));
        let mut offered = Vec::new();
        for extra in extras
            .split(',')
            .map(str::trim)
            .filter(|extra| !extra.is_empty())
        {
            let mut more = strings(&manifest["project"]["optional-dependencies"][extra]);
            let after = |text: &str| {
                text.split_once("extras_require")
                    .map(|(_, rest)| rest.to_owned())
            };
            let config = after(&config).unwrap_or_default();
            let section = config.split("\n[").next().unwrap_or_default();
            more.extend(listed(&after(&script).unwrap_or_default(), section, extra));
            if !more.is_empty() {
                offered.push(extra);
            }
            lines.extend(more);
        }
        if is_installable(tree, dir) {
            let extras = match offered.join(",") {
                none if none.is_empty() => none,
                some => format!("[{some}]"),
            };
            self.local.insert((dir.to_owned(), extras));
            self.read_builders(&manifest["build-system"]);
        }
        for line in lines {
            self.add(tree, dir, line.trim());
        }
    }

    fn read_builders(&mut self, system: &Value) {
        let mut builders = strings(&system["requires"]);
        // A backend asks for these only once it runs.
        let late: &[_] = match system["build-backend"].as_str().unwrap_or("setuptools") {
            "hatchling.build" | "pdm.backend" => &["editables"],
            backend if backend.starts_with("setuptools") => &["setuptools>=64", "wheel"],
            _ => &[],
        };
        builders.extend(late.iter().map(|name| name.to_string()));
        self.builders
            .extend(builders.into_iter().filter(|line| is_from_index(line)));
    }

    fn read_group(&mut self, tree: &Tree, dir: &str, manifest: &Value, group: &str) {
        if self.seen.len() > 1000 || !self.seen.insert(join(dir, &format!("group {group}"))) {
            return;
        }
        for entry in manifest["dependency-groups"][group]
            .as_array()
            .into_iter()
            .flatten()
        {
            if let Some(line) = entry.as_str() {
                self.add(tree, dir, line.trim());
            } else if let Some(included) = entry["include-group"].as_str() {
                self.read_group(tree, dir, manifest, included);
            }
        }
    }

    fn add(&mut self, tree: &Tree, dir: &str, line: &str) {
        if let Some(found) = FROM_INDEX.captures(line).filter(|_| is_from_index(line)) {
            let wanted = normal(&found[1]);
            // A package of this repo must come from the clone, and never from its last release.
            let sibling = self.siblings.iter().find(|(name, other)| {
                *name == wanted && (other == dir || is_installable(tree, other))
            });
            match sibling.map(|(_, dir)| dir.clone()) {
                Some(other) => {
                    self.read_package(tree, &other, found.get(2).map_or("", |m| m.as_str()))
                }
                None => self.from_index.push(line.to_owned()),
            }
        } else if line.contains("://") {
            self.from_address.push(line.to_owned());
        } else {
            let place = line.rsplit("file:").next().unwrap_or(line);
            let (path, extras) = place.split_once('[').unwrap_or((place, ""));
            match resolve(dir, path.trim()) {
                Some(path) if tree.has(&path, MANIFEST) || tree.has(&path, "setup.py") => {
                    self.read_package(tree, &path, extras.trim_end_matches(']'));
                    if !is_installable(tree, &path) {
                        self.read_builders(&Value::Null);
                        self.local.insert((path, String::new()));
                    }
                }
                Some(path) if tree.has("", &path) => drop(self.local.insert((path, String::new()))),
                // A line that is not understood goes to pip, which says best what is wrong with it.
                _ => self.from_address.push(line.to_owned()),
            }
        }
    }
}

fn is_from_index(line: &str) -> bool {
    let options = line.split_whitespace().filter(|word| word.starts_with('-'));
    FROM_INDEX.is_match(line)
        && !ARCHIVE.is_match(line)
        && options
            .into_iter()
            .all(|option| option.starts_with("--hash"))
}

fn normal(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// A list under `key` that setup.py or setup.cfg spells out. pip finds the rest as it installs.
fn listed(script: &str, config: &str, key: &str) -> Vec<String> {
    static STRING: LazyLock<&Regex> = LazyLock::new(|| pattern!(r#"#.*|"([^"\n]*)"|'([^'\n]*)'"#));
    let key = regex::escape(key);
    let first = |text: &str, pattern: String| {
        let found = (!text.is_empty()).then(|| Regex::new(&pattern).ok()?.captures(text))??;
        Some(found[1].to_owned())
    };
    let literal = format!(r#"\b{key}["']?\s*[=:]\s*\[((?:\s|,|#.*|"[^"\n]*"|'[^'\n]*')*)\]"#);
    let literal = first(script, literal).unwrap_or_default();
    let block = first(config, format!(r"(?m)^{key} *=(.*(?:\n[ \t]+.*)*)")).unwrap_or_default();
    let quoted = STRING
        .captures_iter(&literal)
        .filter_map(|found| found.get(1).or(found.get(2)));
    quoted
        .map(|found| found.as_str())
        .chain(block.lines().map(str::trim))
        .filter(|line| is_from_index(line))
        .map(String::from)
        .collect()
}
