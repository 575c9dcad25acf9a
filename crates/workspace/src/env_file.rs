//! Gives a clone the env files that git left out: examples, and real ones that the user named.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use autobots_core::packages::NEVER_COMMITTED;
use regex::Captures;

use super::environment::Env;
use super::tree;
use super::tree::{Tree, name, parent};
use autobots_core::error::{Error, Result};
use autobots_core::packages::Project;
use autobots_core::packages::join;
use autobots_core::text::{Redactor, decode, pattern};
use regex::Regex;
use std::sync::LazyLock;

const EXAMPLES: [&str; 18] = [
    ".env.example",
    ".env.sample",
    ".env.template",
    ".env.dist",
    ".env.defaults",
    "env.example",
    "example.env",
    ".env-example",
    ".env_example",
    ".env-sample",
    ".example.env",
    "env.sample",
    "sample.env",
    ".env.local.example",
    ".env.local.sample",
    ".env.example.local",
    ".env.development.example",
    ".env.dev.example",
];

/// What a project may commit beside its example, each winning over those before it.
const COMMITTED: [&str; 6] = [
    ".env",
    ".env.development",
    ".env.local",
    ".env.test.example",
    ".env.testing",
    ".env.test",
];

/// What one env file says, for a reader that looks at them all.
pub struct EnvLayer {
    pub path: String,
    pub variables: Env,
    pub is_example: bool,
    /// Whether Compose would take its values for the folder's `.env`.
    pub is_for_compose: bool,
}

/// Env files by their path in a clone, in the order in which they apply.
#[derive(Clone, Default)]
pub struct EnvFiles {
    files: Vec<EnvFile>,
    /// The variables of each `.env` that the clone tracks, which the project loads by itself.
    committed: Vec<Env>,
}

#[derive(Clone)]
struct EnvFile {
    path: String,
    text: String,
    /// Whether every command gets all of its variables.
    exported: bool,
    placed: bool,
}

impl EnvFiles {
    /// The real files that the settings name.
    pub fn consented(checkout: &Path, paths: &[std::path::PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            let bytes = autobots_host::bounded::read_named(
                &checkout.join(path),
                autobots_host::bounded::MB,
            );
            let text = bytes.map(|bytes| decode(&bytes)).map_err(|reason| {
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
        Ok(Self {
            files,
            committed: Vec::new(),
        })
    }

    /// Leaves out the real files that `is_denied` names. `paths` are those that were consented to.
    pub(super) fn withhold(
        &mut self,
        paths: &[std::path::PathBuf],
        is_denied: impl Fn(&Path) -> bool,
    ) {
        let mut paths = paths.iter();
        self.files
            .retain(|_| !paths.next().is_some_and(|path| is_denied(path)));
    }

    /// These files, after the examples of a fresh clone. What the clone tracks stays as it is.
    pub fn for_clone(&self, tree: &Tree, project: &Project) -> Self {
        let mut files = Vec::new();
        for dir in folders(project) {
            let path = join(dir, ".env");
            let covered = tree.has("", &path) || self.files.iter().any(|real| real.path == path);
            if let Some(example) = EXAMPLES.iter().find(|name| !covered && tree.has(dir, name)) {
                files.push(EnvFile {
                    path,
                    text: tree.text(dir, example),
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
        let committed = folders(project)
            .into_iter()
            .map(|dir| parse(&tree.text(dir, ".env")));
        Self {
            files,
            committed: committed.collect(),
        }
    }

    /// The clone's own env files and then these, each folder's in the order in which they apply.
    pub fn layers(&self, tree: &Tree, project: &Project) -> Vec<EnvLayer> {
        let mut layers = Vec::new();
        // A folder with a Compose file may have env files and no package.
        let composed = tree
            .below("")
            .filter(|path| path.ends_with("compose.yml") || path.ends_with("compose.yaml"));
        let mut dirs = folders(project);
        dirs.extend(composed.map(parent).filter(|dir| tree.is_own(dir)));
        for dir in dirs {
            let example = EXAMPLES.iter().find(|name| tree.has(dir, name));
            let committed = COMMITTED.iter().filter(|name| tree.has(dir, name));
            layers.extend(example.into_iter().chain(committed).map(|name| EnvLayer {
                path: join(dir, name),
                variables: parse(&tree.text(dir, name)),
                is_example: Some(name) == example,
                is_for_compose: Some(name) == example || *name == ".env",
            }));
        }
        layers.extend(self.files.iter().map(|real| EnvLayer {
            path: real.path.clone(),
            variables: parse(&real.text),
            is_example: false,
            is_for_compose: name(&real.path) == ".env",
        }));
        layers
    }

    /// Gives the variables in each folder's files new values.
    pub fn redirect(&mut self, by_folder: &BTreeMap<String, Env>) {
        for file in &mut self.files {
            if let Some(values) = by_folder.get(parent(&file.path)) {
                file.text = with_values(&file.text, values);
            }
        }
    }

    /// Writes the files. `winners` replace their values, for a program that reads only the file.
    pub fn place(&self, clone: &Path, winners: &Env) -> Result<()> {
        for file in self.files.iter().filter(|file| file.placed) {
            let text = with_values(&file.text, winners);
            tree::write(clone, &file.path, text.as_bytes(), false)?;
        }
        Ok(())
    }

    /// A package's example counts too, but for a name that another file gives another value.
    pub fn variables(&self) -> Env {
        let parsed: Vec<_> = self.files.iter().map(|file| parse(&file.text)).collect();
        let is_agreed = |(name, value): &(&String, &String)| {
            let mut all = parsed.iter().chain(&self.committed);
            all.all(|other| other.get(*name).is_none_or(|theirs| theirs == *value))
        };
        let files = self.files.iter().zip(&parsed);
        let all = files.flat_map(|(file, variables)| {
            variables
                .iter()
                .filter(|variable| file.exported || is_agreed(variable))
        });
        all.filter(|(name, _)| !steers(name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    /// The keys and passwords among the values, which no role may read and no commit may hold.
    pub fn keys(&self) -> Vec<String> {
        let all = self.files.iter().flat_map(|file| parse(&file.text));
        all.flat_map(|(name, value)| Redactor::secrets_of_variable(&name, &value))
            .collect()
    }

    /// Has `redactor` hide the keys from everyone, and the other values where text is published.
    pub fn teach(&self, redactor: &Redactor) {
        for key in self.keys().iter() {
            redactor.learn_certain(key);
        }
        redactor.learn_unpublished(self.secrets().into_iter().filter(|value| value.len() >= 8));
    }

    /// The values that would do harm in a log. Redacting `3000` or `development` would ruin it.
    pub fn secrets(&self) -> Vec<String> {
        let all = self.files.iter().flat_map(|file| parse(&file.text));
        let is_word =
            |value: &str| value.len() < 16 && value.chars().all(|c| c.is_ascii_lowercase());
        let secret = |(name, value): &(String, String)| {
            if super::registries::names_a_secret(name) {
                value.len() >= 4
            } else {
                value.len() >= 8 && !is_word(value)
            }
        };
        all.filter(secret).map(|(_, value)| value).collect()
    }
}

/// The root, and each package's folder.
fn folders(project: &Project) -> BTreeSet<&str> {
    let dirs = project.packages.iter().map(|package| package.dir.as_str());
    dirs.chain([""]).collect()
}

/// Whether a variable would steer the shell or the test runner, which a project's own loader never does.
pub fn steers(name: &str) -> bool {
    pattern!(r"^(?:PATH|HOME|PWD|TMPDIR|CI|ENV|BASH\w*|SHELLOPTS|NODE_(?:ENV|OPTIONS)|PYTEST_\w+|PYTHON[A-Z]+|(?i:LD|DYLD|GIT|CARGO|NPM_CONFIG)_\w+)$").is_match(name)
}

fn with_values(text: &str, values: &Env) -> String {
    let rewrite = |line: &str| {
        let assigned = line.split('=').next().unwrap_or_default();
        let variable = assigned.trim().trim_start_matches("export ").trim();
        match values
            .get(variable)
            .filter(|value| !value.contains(['\'', '\n']))
        {
            Some(value) => format!("{assigned}='{value}'\n"),
            None => format!("{line}\n"),
        }
    };
    text.lines().map(rewrite).collect()
}

/// Reads an env file. Dotenvy would fill `${NAME}` in from the environment of this process, where the keys are.
pub fn parse(text: &str) -> Env {
    let assignment = pattern!(
        r#"(?m)^[ \t\xa0]*(?:export[ \t\xa0]+)?([A-Za-z_]\w*)[ \t\xa0]*=[ \t\xa0]*(?:'([^']*)'|"((?:[^"\\]|\\.)*)"|(.*))"#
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
    static REFERENCE: LazyLock<&Regex> = LazyLock::new(|| pattern!(r"\$(?:\{\w+\}|\w+)"));
    let fill = |found: &Captures| {
        let value = known.get(found[0].trim_matches(['$', '{', '}']));
        value.map_or(&found[0], String::as_str).to_owned()
    };
    REFERENCE.replacen(text, 32, fill).into_owned()
}
