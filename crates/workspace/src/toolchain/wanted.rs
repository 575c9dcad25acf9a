//! Reads which versions of its languages and package managers a project asks for.

use nodejs_semver::{Range, Version};
use serde_json::Value;

use crate::tree::{Tree, outward};
use autobots_core::packages::Project;
use autobots_core::packages::join;
use autobots_core::packages::{Package, PackageTool};
use autobots_core::text::pattern;

/// Longer text is no real request, and ranges that overlap multiply when they are intersected.
const LONGEST_RANGE: usize = 400;

const NODE_LTS: [(&str, &str); 7] = [
    ("erbium", "12"),
    ("fermium", "14"),
    ("gallium", "16"),
    ("hydrogen", "18"),
    ("iron", "20"),
    ("jod", "22"),
    ("krypton", "24"),
];

/// The versions of one program that would do.
#[derive(Debug, Clone, Default)]
pub struct Wanted {
    /// All that the project declares. Of two requests that conflict, the first counts.
    pub range: Option<Range>,
    /// The files that narrowed `range`.
    pub files: Vec<String>,
    /// What its dependencies declare. They are met if that is possible.
    pub wanted_versions: Vec<Range>,
}

impl Wanted {
    fn require(&mut self, dir: &str, file: &str, text: Option<impl AsRef<str>>) {
        let Some(range) = text.and_then(|text| parse(text.as_ref())) else {
            return;
        };
        let both = match &self.range {
            Some(known) => known.intersect(&range),
            None => Some(range),
        };
        if let Some(both) = both.filter(|both| both.to_string().len() <= LONGEST_RANGE) {
            self.range = Some(both);
            let file = join(dir, file);
            if !self.files.contains(&file) {
                self.files.push(file);
            }
        }
    }

    /// Takes the versions of Node that a lockfile's entries, or a dependency's manifest, run on.
    pub fn wanted_by_engines(&mut self, text: &str) {
        let engines = pattern!(r#"\bengines"?:\s*\{[^{}]*?\bnode"?:\s*["']?([^"',}\n]+)"#);
        let asked = engines.captures_iter(text);
        let asked: std::collections::BTreeSet<_> = asked.map(|found| found[1].to_owned()).collect();
        for range in asked.iter().filter_map(|text| parse(text)) {
            // A forgotten package that names only old versions must not bring one in.
            let is_current = (22..40).any(|major| range.satisfies(&last_of(major)));
            if is_current && !self.wanted_versions.contains(&range) {
                self.wanted_versions.push(range);
            }
        }
    }

    pub fn allows(&self, version: &Version) -> bool {
        let range = self.range.as_ref();
        range.is_none_or(|range| range.satisfies(version))
    }

    /// The one version that is asked for, if it is only one.
    pub fn exact(&self) -> Option<Version> {
        let range = self.range.as_ref()?;
        let least = range.min_version()?;
        let later = Range::parse(format!(">{least}")).ok()?;
        (!range.allows_any(&later)).then_some(least)
    }

    /// Takes what version managers' files say of a program, in `dir` and around it.
    fn read_pins(&mut self, tree: &Tree, dir: &str, files: &[&str], names: &[&str]) {
        for dir in outward(dir) {
            for file in files {
                let text = tree.text(dir, file);
                let first = lines(&text).find_map(|line| line.split_whitespace().next());
                self.require(dir, file, first.and_then(pinned));
            }
            for line in lines(&tree.text(dir, ".tool-versions")) {
                let mut words = line.split_whitespace();
                if words.next().is_some_and(|name| names.contains(&name)) {
                    self.require(dir, ".tool-versions", words.next().and_then(pinned));
                }
            }
            for file in ["mise.toml", ".mise.toml"] {
                let settings = tree.toml(dir, file);
                for entry in names.iter().map(|name| &settings["tools"][name]) {
                    let forms = [entry, &entry[0], &entry["version"]];
                    let text = forms.into_iter().find_map(Value::as_str);
                    self.require(dir, file, text.and_then(pinned));
                }
            }
        }
    }
}

/// Later than every release of that major version.
pub fn last_of(major: u64) -> Version {
    Version::from((major, 999, 0))
}

fn parse(text: &str) -> Option<Range> {
    let is_sane = text.len() <= LONGEST_RANGE && text.contains(|c: char| c.is_ascii_digit());
    is_sane.then(|| Range::parse(text).ok())?
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split('#').next())
}

/// The range for a word such as `v22`, `3.12.4` or `lts/jod`. A name such as `system` asks for nothing.
fn pinned(word: &str) -> Option<String> {
    let word = word.to_lowercase();
    if let Some(name) = word.strip_prefix("lts") {
        let named = NODE_LTS.iter().find(|(each, _)| name.ends_with(each));
        return Some(named.map_or(">=22", |(_, major)| major).to_owned());
    }
    let number = pattern!(r"^(?:c?python[-@]?|v)?([0-9]+(?:\.[0-9]+){0,2})(?:\.[x*])*t?$");
    Some(number.captures(&word)?[1].to_owned())
}

/// The folders of a language's packages, outer ones first. The root's files count even with none.
fn dirs<'a>(project: &'a Project, language: &str) -> Vec<&'a str> {
    let own = project
        .packages
        .iter()
        .filter(|package| package.tool.language() == language);
    own.map(|package| &*package.dir).chain([""]).collect()
}

pub fn node(tree: &Tree, project: &Project) -> Wanted {
    let mut wanted = Wanted::default();
    let dirs = dirs(project, "Node");
    for dir in &dirs {
        wanted.read_pins(tree, dir, &[".nvmrc", ".node-version"], &["node", "nodejs"]);
    }
    for dir in dirs {
        let manifest = tree.json(dir, "package.json");
        for text in [
            manifest["volta"]["node"].as_str(),
            manifest["engines"]["node"].as_str(),
            dev_engine(&manifest, "runtime", "node"),
        ] {
            wanted.require(dir, "package.json", text);
        }
    }
    for package in project.roots() {
        match package.tool {
            PackageTool::Npm => {
                wanted.wanted_by_engines(&tree.text(&package.dir, "package-lock.json"))
            }
            PackageTool::Pnpm => {
                wanted.wanted_by_engines(&tree.text(&package.dir, "pnpm-lock.yaml"));
                let least = manager(tree, package).range.and_then(|it| it.min_version());
                if least.is_some_and(|version| version.major() == 11) {
                    wanted.wanted_versions.extend(parse(">=22.13"));
                }
            }
            _ => {}
        }
    }
    wanted
}

fn dev_engine<'a>(manifest: &'a Value, kind: &str, name: &str) -> Option<&'a str> {
    let entry = &manifest["devEngines"][kind];
    let mut entries = entry.as_array().into_iter().flatten().chain([entry]);
    entries.find(|entry| entry["name"] == name)?["version"].as_str()
}

pub fn python(tree: &Tree, project: &Project) -> Wanted {
    let mut wanted = Wanted::default();
    let dirs = dirs(project, "Python");
    for dir in &dirs {
        wanted.read_pins(tree, dir, &[".python-version"], &["python"]);
    }
    for dir in dirs {
        let requires = &tree.toml(dir, "Pipfile")["requires"];
        for key in ["python_full_version", "python_version"] {
            wanted.require(dir, "Pipfile", requires[key].as_str().and_then(pinned));
        }
        let manifest = tree.toml(dir, "pyproject.toml");
        for text in [
            &manifest["project"]["requires-python"],
            &manifest["tool"]["poetry"]["dependencies"]["python"],
        ] {
            wanted.require(dir, "pyproject.toml", text.as_str().map(from_python));
        }
    }
    wanted
}

/// PEP 440's and Poetry's notation in npm's. `!=` is passed over, as it only ever names old releases.
fn from_python(specifiers: &str) -> String {
    let clause = pattern!(r"(~=|===?|!=|<=?|>=?|\^|~)?\s*([0-9]+(?:\.[0-9]+){0,2})(\.\*)?[\w.]*");
    let convert = |found: regex::Captures| {
        let number = &found[2];
        let whole = format!("{number}{}", ".0".repeat(2 - number.matches('.').count()));
        match found.get(1).map_or("", |operator| operator.as_str()) {
            "!=" => String::new(),
            "~=" if number == whole => format!("~{number}"),
            "~=" => format!("^{number}"),
            // To Python, 3.10.1 is more than 3.10. To npm, it is part of it.
            operator @ (">" | "<=") => format!("{operator}{whole}"),
            "==" | "===" if found.get(3).is_none() => whole,
            "==" | "===" => number.to_owned(),
            operator => format!("{operator}{number}"),
        }
    };
    let alternatives = specifiers.split('|').filter(|each| !each.is_empty());
    let alternatives = alternatives.map(|each| {
        let clauses: Vec<_> = clause.captures_iter(each).map(convert).collect();
        clauses.join(" ").trim().to_owned()
    });
    alternatives.collect::<Vec<_>>().join(" || ")
}

pub fn go(tree: &Tree, project: &Project) -> Wanted {
    let mut wanted = Wanted::default();
    let dirs = dirs(project, "Go");
    let least = pattern!(r"(?m)^\s*(go\s+|toolchain\s+go)([0-9]+(?:\.[0-9]+){1,2})");
    for dir in &dirs {
        for file in ["go.mod", "go.work"] {
            for found in least.captures_iter(&tree.text(dir, file)) {
                let range = format!(">={}", &found[2]);
                if found[1].starts_with("go") {
                    wanted.require(dir, file, Some(range))
                } else {
                    wanted.wanted_versions.extend(parse(&range))
                }
            }
        }
    }
    for dir in dirs {
        wanted.read_pins(tree, dir, &[".go-version"], &["go", "golang"]);
    }
    wanted
}

/// The version of the package's own package manager.
pub fn manager(tree: &Tree, package: &Package) -> Wanted {
    let dir = package.dir.as_str();
    let name = package.tool.program();
    let mut wanted = Wanted::default();
    // Any Yarn hands over to the one that the repo holds.
    if name == "yarn" && outward(dir).any(|dir| tree.text(dir, ".yarnrc.yml").contains("yarnPath:"))
    {
        return wanted;
    }
    let manifest = tree.json(dir, "package.json");
    let named = manifest["packageManager"].as_str().and_then(|text| {
        let version = text.strip_prefix(name)?.strip_prefix('@')?;
        version.split('+').next().filter(|it| !it.contains('/'))
    });
    wanted.require(dir, "package.json", named);
    let (lockfile, needed) = for_lockfile(tree, package);
    wanted.require(dir, lockfile, needed);
    wanted.read_pins(tree, dir, &[&format!(".{name}-version")], &[name]);
    for text in [
        dev_engine(&manifest, "packageManager", name),
        manifest["volta"][name].as_str(),
        manifest["engines"][name].as_str(),
    ] {
        wanted.require(dir, "package.json", text);
    }
    let manifest = tree.toml(dir, "pyproject.toml");
    let required = match package.tool {
        PackageTool::Poetry => manifest["tool"]["poetry"]["requires-poetry"].as_str(),
        PackageTool::Uv => manifest["tool"]["uv"]["required-version"].as_str(),
        _ => None,
    };
    wanted.require(dir, "pyproject.toml", required.map(from_python));
    wanted
}

/// The package's lockfile, and the versions of its tool that can use that as it is.
fn for_lockfile(tree: &Tree, package: &Package) -> (&'static str, Option<&'static str>) {
    let file = package.tool.generated_lockfile().unwrap_or_default();
    let text = tree.text(&package.dir, file);
    let format = pattern!(
        r#"(?m)(?:^\s*"?lockfileVersion"?:|^__metadata:\s+version:|^lock-version =)\s*["']?([0-9.]+)"#
    );
    let format = format.captures(&text);
    let needed = match (package.tool, format.as_ref().map_or("", |found| &found[1])) {
        (PackageTool::Pnpm, "5.3") => "6",
        (PackageTool::Pnpm, "5.4") => "7",
        (PackageTool::Pnpm, "6.0" | "6.1") => "8",
        (PackageTool::Pnpm, "9.0") => ">=9",
        (PackageTool::Yarn, _) => "1",
        (PackageTool::YarnBerry, "4") => "2",
        (PackageTool::YarnBerry, "5" | "6") => "3",
        // A later Yarn would rewrite the lockfile in its own format.
        (PackageTool::YarnBerry, "8") => ">=4 <4.14",
        (PackageTool::YarnBerry, "9") => "4.14",
        (PackageTool::YarnBerry, _) => ">=4",
        (PackageTool::Bun, "0" | "1") => ">=1.2",
        (PackageTool::Bun, "2") => ">=1.4",
        (PackageTool::Poetry, "2.1") => ">=2",
        _ => return (file, None),
    };
    (file, Some(needed))
}
