//! Which dependencies a change adds, or takes in another version or from another place.

use std::collections::BTreeSet;

use serde_json::Value;

use super::changes::fate;
use autobots_core::text::pattern;
use autobots_syntax::{FileChange, FileKind};

/// The dependencies that a manifest declares: each one's name, and the version or source that is asked for.
type Declared = BTreeSet<(String, String)>;

/// One sentence for each dependency that `files` add or change, and for each such file that cannot be explained.
pub fn changed(files: &[FileChange]) -> Vec<String> {
    let mut sentences = Vec::new();
    let mut locks = Vec::new();
    let mut explained = Vec::new();
    for file in files.iter().filter(|file| file.kind != FileKind::Test) {
        let (path, Some(new)) = (&file.path, &file.new) else {
            continue;
        };
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if pattern!(r"\.lockb?$|-lock\.(?:json|yaml)$|^go\.sum$").is_match(name) {
            locks.extend(file.old.is_some().then_some((folder, path)));
            continue;
        }
        let Some(read) = reader(path, name) else {
            continue;
        };
        let Some(new) = read(new) else {
            sentences.push(format!(
                "{path} was {}. It can name dependencies, and was not read.",
                fate(file)
            ));
            explained.push(folder);
            continue;
        };
        let old = file.old.as_deref().and_then(read).unwrap_or_default();
        for (name, wanted) in new.difference(&old) {
            let now = format!("{name} {wanted}");
            sentences.push(match old.iter().find(|(known, _)| known == name) {
                Some((_, was)) if was != wanted => format!(
                    "Changed in {path}: {} (was {})",
                    now.trim(),
                    if was.is_empty() { "any" } else { was }
                ),
                _ => format!("New in {path}: {}", now.trim()),
            });
        }
        explained.extend((new != old).then_some(folder));
    }
    locks.retain(|(folder, _)| !explained.iter().any(|within| within.starts_with(folder)));
    sentences.extend(
        locks.iter().map(|(_, path)| {
            format!("{path}, which fixes the dependencies' versions, was changed.")
        }),
    );
    sentences
}

/// The parser for a manifest, or `None` for a file that names no dependencies. The parser gives
/// `None` if it cannot read them.
fn reader(path: &str, name: &str) -> Option<fn(&str) -> Option<Declared>> {
    let is_requirements =
        pattern!(r"(?:^|/)(?:[\w-]*requirements[^/]*|requirements/[^/]+)\.(?:txt|in)$");
    let is_other = pattern!(
        r"^(?:pom\.xml|.*\.gradle(?:\.kts)?|.*\.(?:csproj|gemspec)|Gemfile|setup\.(?:py|cfg)|mix\.exs|pubspec\.yaml|Package\.swift|environment\.ya?ml|\.gitmodules)$"
    );
    Some(match name {
        "package.json" | "composer.json" => {
            |text| Some(in_tables(&serde_json::from_str(text).ok()?))
        }
        "Cargo.toml" | "pyproject.toml" | "Pipfile" => {
            |text| Some(in_tables(&toml::from_str(text).ok()?))
        }
        "go.mod" => |text| {
            let lines = pattern!(
                r"(?m)^\s*(?:require\s+|replace\s+)?(\S+\.\S+)\s+((?:v\d|=>).*?)\s*(?://.*)?$"
            );
            Some(
                lines
                    .captures_iter(text)
                    .map(|found| (found[1].into(), found[2].into()))
                    .collect(),
            )
        },
        _ if is_requirements.is_match(path) => {
            |text| Some(text.lines().filter_map(requirement).collect())
        }
        _ if is_other.is_match(name) => |_| None,
        _ => return None,
    })
}

fn in_tables(manifest: &Value) -> Declared {
    let holds_them = pattern!(
        r"^(?:(?:dev|peer|optional|build)[-_]?)?[dD]ependenc(?:ies|y-groups)$|^(?:requires?(?:-dev)?|dev-packages|overrides|resolutions|sources|crates-io)$"
    );
    let mut declared = Declared::new();
    for (key, value) in manifest.as_object().into_iter().flatten() {
        let is_list =
            holds_them.is_match(key) || (key == "packages" && manifest.get("source").is_some());
        declared.extend(if is_list {
            listed(value)
        } else {
            in_tables(value)
        });
    }
    declared
}

fn listed(list: &Value) -> Declared {
    match list {
        Value::Array(lines) => lines
            .iter()
            .filter_map(|line| requirement(line.as_str()?))
            .collect(),
        Value::Object(entries) => entries
            .iter()
            .flat_map(|(name, wanted)| match wanted {
                Value::Array(_) => listed(wanted),
                Value::String(version) => [(name.clone(), version.clone())].into(),
                table => [(name.clone(), table.to_string())].into(),
            })
            .collect(),
        _ => Declared::new(),
    }
}

/// Reads a line of requirements as pip does. An option, such as another index, counts as a dependency.
fn requirement(line: &str) -> Option<(String, String)> {
    let found = pattern!(r"^\s*([\w.-]+)(.*?)\s*(?:\s#.*|\\)?$").captures(line)?;
    (&found[1] != "--hash").then(|| (found[1].to_lowercase(), found[2].trim().to_owned()))
}
