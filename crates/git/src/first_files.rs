//! Sorts the files of a folder that has no commit yet into those for its first commit and those that stay out.

use std::fs;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::clone::LARGEST_FILE;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{Redactor, SecretShape, decode, pattern};
use autobots_host::bounded;

/// A folder with more is somebody's documents or downloads, and no project.
const MOST_FILES: usize = 20_000;

/// What a desktop or an editor leaves in any folder, and the settings that are one person's.
const LITTER: [&str; 10] = [
    ".DS_Store",
    "._*",
    ".localized",
    "Icon[\r]",
    "Thumbs.db",
    "desktop.ini",
    ".directory",
    "*.swp",
    "/autobots.local.toml",
    "**/.claude/settings.local.json",
];
/// Settings, which a folder may well get before its project does.
const SETTINGS: [&str; 6] = [
    "/autobots.toml",
    "/.autobots/",
    "/.claude/",
    "/.cursor/",
    "/.vscode/",
    "/.idea/",
];
pub(super) const GENERATED: [&str; 19] = [
    "node_modules",
    "bower_components/",
    ".pnpm-store/",
    ".venv",
    "__pycache__/",
    "*.egg-info/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".tox/",
    ".next/",
    ".nuxt/",
    ".output/",
    ".svelte-kit/",
    ".astro/",
    ".turbo/",
    ".vercel/",
    ".gradle/",
    ".terraform/",
];
/// Folders that are generated only when they lie beside the file.
const GENERATED_BESIDE: [(&str, &str); 7] = [
    ("dist", "package.json"),
    ("coverage", "package.json"),
    ("dist", "pyproject.toml"),
    ("target", "Cargo.toml"),
    ("target", "pom.xml"),
    ("build", "build.gradle"),
    ("build", "build.gradle.kts"),
];
pub(super) const SECRET: [&str; 30] = [
    ".env",
    ".env.*",
    "*.env",
    ".envrc",
    ".dev.vars",
    ".netrc",
    ".pypirc",
    ".git-credentials",
    ".ssh/",
    ".aws/",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.jks",
    "*.keystore",
    "*.tfvars",
    "*.tfstate*",
    ".env-*",
    ".env_*",
    ".dev.vars.*",
    ".flaskenv",
    ".pgpass",
    ".secrets",
    "*.p8",
    "!*.example",
    "!*.sample",
    "!*.template",
    "!.env.dist",
    "!example.env",
    "!sample.env",
];
const DATA: [&str; 4] = ["*.sqlite", "*.sqlite3", "*.db", "*.log"];

/// What goes into a folder's first commit, and what stays out and why.
#[derive(Debug, Clone, Default)]
pub struct FirstFiles {
    /// The files to commit, relative to the folder and in order.
    pub taken: Vec<PathBuf>,
    /// Each path that stays out, with the reason. A folder's path ends in a slash.
    pub left_out: Vec<(String, &'static str)>,
    /// Whether the folder holds anything but settings and the files that it was told of.
    pub holds_work: bool,
    /// Ignore patterns that keep all the rest out of later commits too.
    pub(super) ignored: Vec<String>,
}

impl FirstFiles {
    /// Reads the folder, as its own `.gitignore` files say, and changes nothing.
    /// `brief` is the goal's or the plan's file and `config` is that of `--config`, both canonical.
    pub fn survey(dir: &Path, brief: Option<&Path>, config: Option<&Path>) -> Result<Self> {
        let [litter, settings, generated, private] = [
            &LITTER[..],
            &SETTINGS,
            &GENERATED,
            &[&DATA[..], &SECRET].concat(),
        ]
        .map(|it| matcher(dir, it));
        let redactor = Redactor::new(autobots_host::environment::secrets_in_environment());
        let mut found = Self {
            ignored: LITTER.map(String::from).into(),
            ..Self::default()
        };
        let pruned = generated.clone();
        let is_closed = move |path: &Path| reason_for_folder(path, &pruned).is_some();
        let top = dir.to_owned();
        let walk = WalkBuilder::new(dir)
            .hidden(false)
            .ignore(false)
            .parents(false)
            .require_git(false)
            .sort_by_file_name(Ord::cmp)
            // A folder that stays out is listed, and nothing in it.
            .filter_entry(move |entry| {
                let parent = entry.path().parent().filter(|parent| *parent != top);
                entry.file_name() != ".git" && !parent.is_some_and(&is_closed)
            })
            .build();
        // The files are counted before any is read, so that a huge folder is refused quickly.
        let entries: Vec<_> = walk.skip(1).take(MOST_FILES + 1).collect();
        if entries.len() > MOST_FILES {
            return Err(Error::input(format!(
                "{} holds over 20,000 files, which is too many to take as a new project",
                dir.display()
            ))
            .hint("Make a new folder for the project, and start the team there."));
        }
        for entry in entries {
            let entry = entry.or_could_not(format_args!("read {}", dir.display()))?;
            let path = entry.path();
            let kind = entry.file_type();
            let relative = path.strip_prefix(dir).unwrap_or(path);
            let name = relative.to_string_lossy();
            let is_in = |list: &Gitignore| {
                list.matched_path_or_any_parents(relative, false)
                    .is_ignore()
            };
            if kind.is_some_and(|kind| kind.is_dir()) {
                if let Some(reason) = reason_for_folder(path, &generated) {
                    found.leave_out(format!("{name}/"), reason);
                }
            } else if config == Some(path) {
                found.ignored.push(literal(&name));
            } else if is_in(&litter) || !kind.is_some_and(|it| it.is_file() || it.is_symlink()) {
                continue;
            } else if is_in(&generated) {
                found.leave_out(name.into_owned(), "generated");
            } else if is_in(&private) || holds_a_secret(path, &redactor) {
                found.leave_out(name.into_owned(), "may hold secrets or private data");
            } else if entry.metadata().is_ok_and(|it| it.len() > LARGEST_FILE) {
                found.leave_out(name.into_owned(), "over 100 MB");
            } else {
                found.holds_work |= brief != Some(path) && !is_in(&settings);
                found.taken.push(relative.to_owned());
            }
        }
        if !found.holds_work {
            // Nobody is asked, so nothing is committed. An editor's settings must not count as unseen work.
            let is_ours = |name: &str| name == "autobots.toml" || name.starts_with(".autobots/");
            for path in std::mem::take(&mut found.taken) {
                let name = path.to_string_lossy();
                if brief != Some(&dir.join(&path)) && !is_ours(&name) {
                    found.ignored.push(literal(&name));
                }
            }
        }
        Ok(found)
    }

    fn leave_out(&mut self, path: String, reason: &'static str) {
        self.holds_work = true;
        self.ignored.push(literal(&path));
        self.left_out.push((path, reason));
    }
}

pub(super) fn is_generated(folder: &Path, generated: &Gitignore) -> bool {
    let is_output = |(name, beside): &(&str, &str)| {
        folder.ends_with(name) && folder.with_file_name(beside).is_file()
    };
    generated.matched(folder, true).is_ignore()
        || folder.join("pyvenv.cfg").is_file()
        || GENERATED_BESIDE.iter().any(is_output)
}

fn reason_for_folder(path: &Path, generated: &Gitignore) -> Option<&'static str> {
    if is_generated(path, generated) {
        return Some("generated");
    }
    let is_repo = path.join(".git").symlink_metadata().is_ok();
    is_repo.then_some("a git repo of its own")
}

/// Code often names a password in a test, or holds a web token that is meant for every visitor.
/// So those count only in a file whose name says that it is for secrets or for a tool's login.
pub(super) fn holds_a_secret(path: &Path, redactor: &Redactor) -> bool {
    if fs::symlink_metadata(path).is_ok_and(|it| it.is_symlink()) {
        return false;
    }
    let text = decode(&bounded::read(path, bounded::MB).unwrap_or_default());
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_for_logins = pattern!(
        r"(?i)^\.(?:npmrc|yarnrc.*|mcp\.json)$|(?:secret|credential|password|token)[^.]*(?:\.(?:json|ya?ml|toml|ini|txt|csv))?$"
    )
    .is_match(&name);
    let secrets = redactor.likely_secrets(&text);
    secrets.into_iter().any(|(shape, place)| match shape {
        SecretShape::Known | SecretShape::PrivateKey => true,
        SecretShape::Token => is_for_logins || !text[place].starts_with("eyJ"),
        SecretShape::Login | SecretShape::Named => is_for_logins,
    })
}

pub(super) fn matcher(dir: &Path, patterns: &[&str]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(dir);
    for pattern in patterns {
        builder.add_line(None, pattern).expect("it is a constant");
    }
    builder.build().expect("they are constants")
}

/// An ignore pattern for just this path.
fn literal(path: &str) -> String {
    let escaped = pattern!(r"[\\*?\[\] ]").replace_all(path, r"\$0");
    format!("/{}", escaped.replace(['\n', '\r'], "?"))
}
