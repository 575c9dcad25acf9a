//! One package of a project: where it is, what installs it and what checks it.

use serde::{Deserialize, Serialize};

use crate::text::headline;

/// What Yarn 2 and later write beside `node_modules`, or in its place.
pub const BERRY_FILES: &[&str] = &[
    ".pnp.cjs",
    ".pnp.data.json",
    ".pnp.loader.mjs",
    ".yarn/cache",
    ".yarn/install-state.gz",
    ".yarn/unplugged",
];

/// A folder of the repo that has its own manifest, with the tool that installs it and the command that tests it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Package {
    /// From the repo's root, which is itself the empty string.
    pub dir: String,
    pub tool: PackageTool,
    /// Runs in `dir`.
    pub check: Option<String>,
    /// Whether it has a lockfile.
    pub locked: bool,
    /// Whether the root of a workspace sets it up.
    pub member: bool,
    /// Whether a task brought it.
    pub added: bool,
}

/// The package manager or build tool that sets a [`Package`] up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PackageTool {
    Npm,
    Pnpm,
    Yarn,
    YarnBerry,
    Bun,
    Pip,
    Uv,
    Poetry,
    Pipenv,
    Cargo,
    Go,
    Maven,
    Gradle,
}

impl PackageTool {
    pub fn language(self) -> &'static str {
        match self {
            Self::Npm | Self::Pnpm | Self::Yarn | Self::YarnBerry | Self::Bun => "Node",
            Self::Pip | Self::Uv | Self::Poetry | Self::Pipenv => "Python",
            Self::Cargo => "Rust",
            Self::Go => "Go",
            Self::Maven | Self::Gradle => "Java",
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::Yarn | Self::YarnBerry => "yarn",
            Self::Bun => "bun",
            Self::Pip => "pip",
            Self::Uv => "uv",
            Self::Poetry => "poetry",
            Self::Pipenv => "pipenv",
            Self::Cargo => "cargo",
            Self::Go => "go",
            Self::Maven => "mvn",
            Self::Gradle => "gradle",
        }
    }

    /// The lockfile that the tool writes unasked.
    pub fn generated_lockfile(self) -> Option<&'static str> {
        match self {
            Self::Npm => Some("package-lock.json"),
            Self::Pnpm => Some("pnpm-lock.yaml"),
            Self::Yarn | Self::YarnBerry => Some("yarn.lock"),
            Self::Bun => Some("bun.lock"),
            Self::Uv => Some("uv.lock"),
            Self::Poetry => Some("poetry.lock"),
            Self::Pipenv => Some("Pipfile.lock"),
            Self::Cargo => Some("Cargo.lock"),
            // Go cannot build without its go.sum, so a new one belongs in the commit.
            Self::Pip | Self::Go | Self::Maven | Self::Gradle => None,
        }
    }
}

impl Package {
    pub fn new(dir: &str, tool: PackageTool, check: Option<String>, locked: bool) -> Self {
        Self {
            dir: dir.to_owned(),
            tool,
            check,
            locked,
            member: false,
            added: false,
        }
    }

    /// A package stays the same one when it moves to another tool of its language.
    pub fn is(&self, other: &Package) -> bool {
        self.dir == other.dir && self.tool.language() == other.tool.language()
    }

    pub fn name(&self) -> String {
        match self.dir.as_str() {
            "" => self.tool.language().to_owned(),
            dir => format!("{} in {}", self.tool.language(), headline(dir, 200)),
        }
    }

    /// Whether its lockfile belongs in the repo. A package of the user's that has none does not gain one.
    pub fn keeps_lockfile(&self) -> bool {
        self.locked || self.added
    }

    pub fn artifacts(&self) -> Vec<String> {
        let mut names = match self.tool {
            PackageTool::Npm | PackageTool::Pnpm | PackageTool::Yarn | PackageTool::Bun => {
                vec!["coverage/"]
            }
            PackageTool::YarnBerry => [&["coverage/"], BERRY_FILES].concat(),
            PackageTool::Pip | PackageTool::Uv | PackageTool::Poetry | PackageTool::Pipenv => {
                vec!["htmlcov/"]
            }
            PackageTool::Cargo => vec!["target"],
            PackageTool::Go => vec![],
            PackageTool::Maven => vec!["target/"],
            PackageTool::Gradle => vec!["build/", ".gradle/", ".kotlin/"],
        };
        if self.tool.language() == "Node" {
            names.extend(["playwright-report/", "test-results/"]);
        }
        let lockfile = self.tool.generated_lockfile();
        names.extend(lockfile.filter(|_| !self.keeps_lockfile()));
        let literal = self.dir.chars().flat_map(|c| {
            let escape = matches!(c, '*' | '?' | '[' | ']' | '\\').then_some('\\');
            escape.into_iter().chain([c])
        });
        let dir: String = literal.collect();
        let patterns = names.iter().map(|name| format!("/{}", join(&dir, name)));
        patterns.collect()
    }

    pub fn describe(&self) -> String {
        let name = self.name();
        let program = self.tool.program();
        let by = if self.member { "its workspace's " } else { "" };
        format!("{name}: set up by {by}{program}")
    }
}

/// The path of `name` in `dir`, where the repo's root is the empty string.
pub fn join(dir: &str, name: &str) -> String {
    match dir {
        "" => name.to_owned(),
        _ => format!("{dir}/{name}"),
    }
}
