//! Gives a clone the env files that git left out: examples, and real ones that the user named.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Captures;

use super::Project;
use super::environment::Env;
use super::tree::{self, Tree, join, name};
use crate::error::{Error, Result};
use crate::text::{Pattern, pattern};

pub const NEVER_COMMITTED: [&str; 3] = [".env", ".env.local", ".env.*.local"];

const EXAMPLES: [&str; 7] = [
    ".env.example",
    ".env.sample",
    ".env.template",
    ".env.dist",
    ".env.defaults",
    "env.example",
    "example.env",
];

/// Env files by their path in a clone, in the order in which they apply.
#[derive(Clone, Default)]
pub struct EnvFiles {
    files: Vec<EnvFile>,
}

#[derive(Clone)]
struct EnvFile {
    path: String,
    text: String,
    exported: bool,
    placed: bool,
}

impl EnvFiles {
    /// The real files that the settings name.
    pub fn consented(checkout: &Path, paths: &[std::path::PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            let bytes = crate::bounded::read_named(&checkout.join(path), crate::bounded::MB);
            let text =
                bytes.and_then(|bytes| String::from_utf8(bytes).map_err(std::io::Error::other));
            let text = text.map_err(|reason| {
                let file = checkout.join(path);
                Error::input(format!(
                    "could not read the env file {}: {reason}",
                    file.display()
                ))
                .hint("Create it, or take it out of `[verify] env_files`.")
            })?;
            let inside = path.strip_prefix(checkout).unwrap_or(path);
            let inside = tree::resolve("", &inside.to_string_lossy());
            files.push(EnvFile {
                placed: inside.is_some(),
                path: inside.unwrap_or_default(),
                text,
                exported: true,
            });
        }
        Ok(Self { files })
    }

    /// These files, after the examples of a fresh clone. What the clone tracks stays as it is.
    pub fn for_clone(&self, tree: &Tree, project: &Project) -> Self {
        let dirs = project.packages.iter().map(|package| package.dir.as_str());
        let mut files = Vec::new();
        for dir in BTreeSet::from_iter(dirs.chain([""])) {
            let path = join(dir, ".env");
            let covered = tree.has("", &path) || self.files.iter().any(|real| real.path == path);
            if let Some(example) = EXAMPLES.iter().find(|name| !covered && tree.has(dir, name)) {
                files.push(EnvFile {
                    path,
                    text: tree.text(dir, example),
                    // Two packages may give one name different values.
                    exported: dir.is_empty(),
                    placed: true,
                });
            }
        }
        for real in &self.files {
            // A real file goes only where it cannot be committed.
            let never = NEVER_COMMITTED.map(String::from);
            let safe = tree::selects(&never, name(&real.path)) || tree.is_ignored(&real.path);
            files.push(EnvFile {
                placed: real.placed && safe && !tree.has("", &real.path),
                ..real.clone()
            });
        }
        Self { files }
    }

    /// Writes the files. `winners` replace their values, for a program that reads only the file.
    pub fn place(&self, clone: &Path, winners: &Env) -> Result<()> {
        for file in self.files.iter().filter(|file| file.placed) {
            let mut text = String::new();
            for line in file.text.lines() {
                let assigned = line.split('=').next().unwrap_or_default();
                let variable = assigned.trim().trim_start_matches("export ").trim();
                match winners
                    .get(variable)
                    .filter(|value| !value.contains(['\'', '\n']))
                {
                    Some(value) => text += &format!("{assigned}='{value}'\n"),
                    None => text += &format!("{line}\n"),
                }
            }
            tree::write(clone, &file.path, text.as_bytes(), false)?;
        }
        Ok(())
    }

    pub fn variables(&self) -> Env {
        let exported = self.files.iter().filter(|file| file.exported);
        let mut variables: Env = exported.flat_map(|file| parse(&file.text)).collect();
        if variables.is_empty() {
            return variables;
        }
        // These would steer the shell and the test runner, which a project's own loader never does.
        let steering = pattern!(
            r"^(?:PATH|HOME|PWD|TMPDIR|CI|ENV|BASH\w*|SHELLOPTS|NODE_(?:ENV|OPTIONS)|PYTEST_\w+|PYTHON[A-Z]+|(?i:LD|DYLD|GIT|CARGO|NPM_CONFIG)_\w+)$"
        );
        variables.retain(|name, _| !steering.is_match(name));
        variables
    }

    /// The values that would do harm in a log. Redacting `3000` or `development` would ruin it.
    pub fn secrets(&self) -> Vec<String> {
        let all = self.files.iter().flat_map(|file| parse(&file.text));
        let is_word =
            |value: &str| value.len() < 16 && value.chars().all(|c| c.is_ascii_lowercase());
        let secret =
            |(name, value): &(String, String)| match super::registries::names_a_secret(name) {
                true => value.len() >= 4,
                false => value.len() >= 8 && !is_word(value),
            };
        all.filter(secret).map(|(_, value)| value).collect()
    }
}

/// Not dotenvy, which fills `${NAME}` in from the environment of this process, where the keys are.
fn parse(text: &str) -> Env {
    let assignment = pattern!(
        r#"(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=[ \t]*(?:'([^']*)'|"((?:[^"\\]|\\.)*)"|(.*))"#
    );
    let mut variables = BTreeMap::new();
    for found in assignment.captures_iter(text).take(1000) {
        let value = match (found.get(2), found.get(3)) {
            (Some(literal), _) => literal.as_str().to_owned(),
            (_, Some(quoted)) => expand(
                &quoted.as_str().replace("\\n", "\n").replace("\\\"", "\""),
                &variables,
            ),
            _ if found[4].starts_with('#') => String::new(),
            _ => expand(
                found[4].split(" #").next().unwrap_or_default().trim(),
                &variables,
            ),
        };
        if !value.contains('\0') && value.len() <= 8192 {
            variables.insert(found[1].to_owned(), value);
        }
    }
    variables
}

/// Fills in `$NAME` and `${NAME}` from `known`, and leaves any other as it is.
pub fn expand(text: &str, known: &Env) -> String {
    static REFERENCE: Pattern = Pattern::new(r"\$(?:\{\w+\}|\w+)");
    let fill = |found: &Captures| {
        let value = known.get(found[0].trim_matches(['$', '{', '}']));
        value.map_or(&found[0], String::as_str).to_owned()
    };
    REFERENCE.replacen(text, 32, fill).into_owned()
}
