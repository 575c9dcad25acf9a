//! Tells the Generator, as soon as it makes one, of a file that its hand-off would leave out.

use std::collections::BTreeSet;
use std::path::Path;

use autobots_agent::guard::{ToolAction, ToolNeed};
use autobots_agent::tools::Toolbox;
use autobots_core::text::{headline, listed};
use autobots_git::UntakenFiles;
use autobots_model::ToolCall;
use autobots_workspace::Workspace;

const MOST_NAMED: usize = 10;

/// Paths that only tools write, wherever they are, so the Generator is not told of them. The project's own
/// artifacts are added to these.
const CACHES: [&str; 26] = [
    ".angular/",
    ".astro/",
    ".cache/",
    ".docusaurus/",
    ".expo/",
    ".gradle/",
    ".next/",
    ".nuxt/",
    ".nx/",
    ".output/",
    ".parcel-cache/",
    ".react-router/",
    ".svelte-kit/",
    ".vercel/",
    ".vite/",
    ".wrangler/",
    "playwright-report/",
    "storybook-static/",
    "test-results/",
    ".DS_Store",
    "next-env.d.ts",
    "*.tsbuildinfo",
    "*.class",
    "*.o",
    "*.so",
    "*.pid",
];
/// Folder names that mean build output when they are beside a manifest. Deeper down, such a folder holds source.
const OUTPUT: [&str; 11] = [
    "_build",
    "build",
    "coverage",
    "dist",
    "dist-ssr",
    "htmlcov",
    "out",
    "staticfiles",
    "target",
    "tmp",
    "venv",
];
const MANIFESTS: [&str; 8] = [
    "package.json",
    "pyproject.toml",
    "setup.py",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
];

/// Follows the files in the Generator's clone that a hand-off would not take, so that each is named only once.
pub struct LeftOut {
    /// The paths that set-up left, and those that the Generator has been told of.
    known: BTreeSet<String>,
}

impl LeftOut {
    pub async fn after_setup(workspace: &Workspace) -> Self {
        let mut left_out = Self {
            known: BTreeSet::new(),
        };
        left_out.new_note(workspace, "").await;
        left_out
    }

    /// What to add to the result of a call that has just run.
    pub async fn after(&mut self, call: &ToolCall, toolbox: &Toolbox<'_>) -> Option<String> {
        let workspace = toolbox.workspace;
        match toolbox.need_of(call)? {
            ToolNeed::Read if call.name != "await_subagents" => None,
            ToolNeed::Shell
                if ToolAction::of(call, ToolNeed::Shell, &workspace.clone.dir).is_read_only() =>
            {
                None
            }
            ToolNeed::Write => match written_by(call, &workspace.clone.dir) {
                Some(path) => self.written(workspace, &path).await,
                None => self.new_note(workspace, "").await,
            },
            _ => self.new_note(workspace, &call.arguments).await,
        }
    }

    /// The note for a file that a file tool wrote. Such a file is meant to last, even in a cache or in build output.
    async fn written(&mut self, workspace: &Workspace, path: &str) -> Option<String> {
        let artifacts = workspace.artifacts();
        let found = workspace.clone.left_out(&artifacts, &[], Some(path)).await;
        self.tell(found.ok()?)
    }

    /// The note for any new files that would be left out. Build output counts only where `command` names the very file.
    async fn new_note(&mut self, workspace: &Workspace, command: &str) -> Option<String> {
        let clone = &workspace.clone;
        let artifacts = workspace.artifacts();
        let is_generated = |pattern: &&str| !pattern.starts_with(".env");
        let unread = artifacts.iter().map(String::as_str).filter(is_generated);
        let unread: Vec<_> = unread.chain(CACHES).collect();
        // A clone that cannot be listed cannot be handed off, and the Generator is told so then.
        let mut found = clone.left_out(&artifacts, &unread, None).await.ok()?;
        let is_news = |path: &String| {
            command.contains(path) || !(is_output(&clone.dir, path) || self.is_among_many(path))
        };
        found.ignored.retain(is_news);
        self.tell(found)
    }

    /// Whether the folder of `path` is known to be full of ignored files, as one that a tool fills is.
    fn is_among_many(&self, path: &str) -> bool {
        path.rfind('/').is_some_and(|end| {
            let folder = &path[..=end];
            let mut known = self.known.range(folder.to_owned()..);
            known
                .nth(MOST_NAMED)
                .is_some_and(|other| other.starts_with(folder))
        })
    }

    fn tell(&mut self, found: UntakenFiles) -> Option<String> {
        let mut new = |mut paths: Vec<String>| {
            paths.retain(|path| self.known.insert(path.clone()));
            let named = listed(
                paths
                    .iter()
                    .take(MOST_NAMED)
                    .map(|path| headline(path, 200)),
            );
            match paths.len() {
                0 => None,
                count if count > MOST_NAMED => {
                    Some(format!("{named} and {} more", count - MOST_NAMED))
                }
                _ => Some(named),
            }
        };
        let repos = new(found.repos).map(|folders| {
            format!(
                "Note: none of the files in {folders} will be handed off, because such a folder is a git repo of its own. \
                 If they are part of your work, delete the `.git` in it."
            )
        });
        let ignored = new(found.ignored).map(|files| {
            format!(
                "Note: git ignores {files}, so that will not be handed off, and your checks will run without it. \
                 That is right for keys and data. If it is part of your work, move it, or add a `!` line to .gitignore; `git check-ignore -v PATH` shows the rule. \
                 `git add -f` does not help, and .env files and installed packages are never handed off."
            )
        });
        let notes: Vec<_> = repos.into_iter().chain(ignored).collect();
        (!notes.is_empty()).then(|| notes.join("\n"))
    }
}

fn written_by(call: &ToolCall, root: &Path) -> Option<String> {
    let arguments = autobots_core::handoff::object_from(&call.arguments).ok()?;
    let file = root.join(arguments.get("path")?.as_str()?);
    let file = file.canonicalize().ok()?;
    Some(file.strip_prefix(root).ok()?.to_str()?.to_owned())
}

fn is_output(root: &Path, path: &str) -> bool {
    Path::new(path).ancestors().skip(1).any(|folder| {
        let is_package = |dir: &Path| {
            dir == Path::new("")
                || MANIFESTS
                    .iter()
                    .any(|name| root.join(dir).join(name).exists())
        };
        OUTPUT.iter().any(|name| folder.ends_with(name)) && folder.parent().is_some_and(is_package)
    })
}
