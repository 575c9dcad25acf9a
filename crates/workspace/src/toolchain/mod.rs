//! Gives a project the languages and programs that it asks for. What the user has installed is used
//! if it will do. The rest is fetched into the cache, and put first on PATH.

mod channel;
mod conda;
mod language;
mod manager;
mod micromamba;
#[cfg(test)]
mod tests;
mod wanted;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use nodejs_semver::Version;

pub use conda::Conda;

use super::environment::Env;
use super::java::JavaReleases;
use super::setup_context::SetupContext;
use super::setup_error::{SetupError, SetupFailure};
use super::tree::Tree;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::packages::Project;
use autobots_core::packages::join;
use autobots_core::packages::{Package, PackageTool};
use autobots_core::text::pattern;
use autobots_host::activity::{SET_UP, track};
use channel::Channel;
pub use language::NODE;
use language::{GO, PYTHON, UV};
pub use wanted::Wanted;

/// Programs of which any version will do, each with its conda package.
const PACKAGES: [(&str, &str); 6] = [
    ("cargo", "rust"),
    ("gradle", "gradle"),
    ("just", "just"),
    ("make", "make"),
    ("mvn", "maven"),
    ("pre-commit", "pre-commit"),
];

/// What a project needs of its machine.
pub struct Needs {
    node: Wanted,
    python: Wanted,
    go: Wanted,
    java: JavaReleases,
    programs: BTreeSet<&'static str>,
    roots: Vec<Package>,
}

impl Needs {
    /// `known` may have gates whose programs the clone's own files no longer call for.
    pub fn of(tree: &Tree, found: &Project, known: &Project) -> Self {
        let mut programs = crate::needed_programs(found);
        programs.extend(crate::needed_programs(known));
        Self {
            node: wanted::node(tree, found),
            python: wanted::python(tree, found),
            go: wanted::go(tree, found),
            java: JavaReleases::of(tree, &found.packages),
            roots: found.roots().cloned().collect(),
            programs,
        }
    }

    /// Adds the versions of Node that the dependencies installed in `dir` run on. Says whether any is new.
    pub fn wanted_by_installed(&mut self, root: &Path, dir: &str) -> bool {
        let modules = join(dir, "node_modules");
        let mut folders = vec![modules.clone()];
        let mut manifests = String::new();
        while let Some(folder) = folders.pop() {
            let entries = std::fs::read_dir(root.join(&folder)).into_iter().flatten();
            for name in entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()) {
                let path = join(&folder, &name);
                // pnpm and Bun keep each package in a hidden folder, and only link to it.
                let holds_packages = name.starts_with('@') && !folder.contains("/@")
                    || folder == modules && matches!(&*name, ".pnpm" | ".bun");
                if folder.ends_with("/.pnpm") || folder.ends_with("/.bun") {
                    folders.push(join(&path, "node_modules"));
                } else if holds_packages {
                    folders.push(path);
                } else if let Some(bytes) = super::tree::read(root, &join(&path, "package.json")) {
                    let text = String::from_utf8_lossy(&bytes);
                    let engines = text.find("\"engines\"").map_or("", |at| &text[at..]);
                    manifests.extend(engines.split_inclusive('}').next());
                }
            }
        }
        let before = self.node.wanted_versions.len();
        self.node.wanted_by_engines(&manifests);
        self.node.wanted_versions.len() > before
    }

    fn has(&self, language: &str) -> bool {
        let mut roots = self.roots.iter();
        roots.any(|package| package.tool.language() == language)
    }
}

impl SetupContext {
    /// Adds to `tools` what makes commands find all that the project needs.
    pub(super) async fn provide(
        &self,
        tree: &Tree,
        needs: &Needs,
        tools: &mut Env,
    ) -> Result<(), SetupError> {
        // An image is another system, which brings its own languages.
        if self.launcher.image_id().is_none() {
            self.provide_languages(tree, needs, tools).await?;
            self.provide_programs(needs, tools).await?;
        }
        let base = tools.clone();
        let mut served = BTreeSet::new();
        for package in &needs.roots {
            if served.insert(package.tool.program())
                && let Some(folder) = self.fetch_manager(tree, package, &base).await?
            {
                put_first(tools, &folder);
            }
        }
        Ok(())
    }

    async fn provide_languages(
        &self,
        tree: &Tree,
        needs: &Needs,
        tools: &mut Env,
    ) -> Result<(), SetupError> {
        let uv = needs
            .roots
            .iter()
            .find(|package| package.tool == PackageTool::Uv);
        let uv_version = uv.map(|package| wanted::manager(tree, package));
        let uv_version = uv_version.unwrap_or_default();
        let base = tools.clone();
        for (language, wanted, is_used) in [
            (&NODE, &needs.node, needs.has("Node")),
            (&PYTHON, &needs.python, needs.has("Python")),
            (&GO, &needs.go, needs.has("Go")),
            (&UV, &uv_version, uv.is_some()),
        ] {
            if !is_used && wanted.range.is_none() {
                continue;
            }
            let choice = match self.choose(language, wanted, &base).await {
                Ok(Some(choice)) => choice,
                Err(setup_error) if is_used => return Err(setup_error),
                // A version manager's file may name a language that no package is written in.
                _ => continue,
            };
            match language.programs[0] {
                // uv would go by `.python-version`, or prefer a Python of its own.
                "python3" => drop(tools.insert("UV_PYTHON".into(), choice.version.to_string())),
                // conda-forge's Go is built not to call a C compiler unless it is told of one.
                "go" if self.is_on_path("cc") => {
                    tools.extend(
                        [("CGO_ENABLED", "1"), ("CC", "cc")]
                            .map(|(name, value)| (name.into(), value.into())),
                    );
                }
                _ => {}
            }
            if let Some(folder) = choice.folder {
                if language.programs[0] == "go" {
                    // The user's own GOROOT would point Go at another version's library.
                    tools.insert("GOROOT".into(), String::new());
                }
                put_first(tools, &folder);
            }
        }
        Ok(())
    }

    async fn provide_programs(&self, needs: &Needs, tools: &mut Env) -> Result<(), SetupError> {
        for (program, spec) in PACKAGES {
            if needs.programs.contains(program) && !self.is_on_path(program) {
                put_first(tools, &self.fetch_programs(&[spec]).await?);
            }
        }
        if !needs.programs.contains("java") {
            return Ok(());
        }
        // A Mac has a `javac` that only says that there is none.
        let version = r#""${JAVA_HOME:+$JAVA_HOME/bin/}javac" -version 2>&1 || true"#;
        if !needs.java.allow(&self.ask(version, tools).await?) {
            let spec = format!("openjdk={}", needs.java.best());
            let folder = self.fetch_programs(&[&spec]).await?;
            if let Ok(java) = folder.join("java").canonicalize()
                && let Some(home) = java.ancestors().nth(2)
            {
                tools.insert("JAVA_HOME".into(), home.display().to_string());
            }
            put_first(tools, &folder);
        }
        Ok(())
    }

    /// A folder with the programs of these conda-forge packages, such as `postgresql=16`.
    /// Every sandbox can read it, even one that is already open.
    pub async fn fetch_programs(&self, specs: &[&str]) -> Result<PathBuf, SetupError> {
        let installed = self.install_conda(specs).await;
        installed.map_err(|error| failure(&specs.join(" and "), &error.message))
    }

    async fn install_conda(&self, specs: &[&str]) -> Result<PathBuf> {
        if let Some(folder) = self.conda.find(specs) {
            return Ok(folder);
        }
        let what = format!("fetch {} from conda-forge", specs.join(" "));
        self.unless_failed(&what, self.conda.install(specs)).await
    }

    /// Shows `work` as a step of set-up. A failure stands for a minute, so that with no network
    /// each clone and each fall-back does not wait for it again.
    async fn unless_failed<T>(
        &self,
        what: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if let Some((at, error)) = self.failed_fetches.lock().await.get(what)
            && at.elapsed().as_secs() < 60
        {
            return Err(error.clone());
        }
        let work = async {
            work.await
                .map_err(|error| Error::environment(Channel::scrub(&error.message)))
        };
        let outcome = track(SET_UP, what, work, |outcome| match outcome {
            Ok(_) => (true, String::new()),
            Err(error) => (false, error.message.clone()),
        })
        .await;
        if let Err(error) = &outcome {
            let failed = (std::time::Instant::now(), error.clone());
            self.failed_fetches.lock().await.insert(what.into(), failed);
        }
        outcome
    }

    fn is_on_path(&self, program: &str) -> bool {
        which::which_in(program, Some(self.launcher.path()), "/").is_ok()
    }

    /// Where fetched programs are kept: those that all repos share, and this repo's package managers.
    pub(super) fn program_folders(&self) -> [PathBuf; 2] {
        [self.conda.installed(), self.cache.join("programs")]
    }

    /// A sandbox shows only the folders that were there when it opened.
    pub(super) fn prepare_programs(&self) -> Result<()> {
        self.program_folders().iter().try_for_each(|folder| {
            std::fs::create_dir_all(folder).or_could_not(format_args!("make {}", folder.display()))
        })
    }

    /// A line that names each language or program that came from conda-forge, or nothing.
    pub(super) fn describe_fetched(&self, tools: &Env) -> String {
        let folders = self.fetched_in(tools);
        let all = self.conda.installed();
        let names = folders.iter().filter_map(|folder| {
            let name = Path::new(folder).strip_prefix(&all).ok()?.iter().next()?;
            name.to_str()
        });
        match names.collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => none,
            names => format!("Fetched, and first on PATH: {names}.\n"),
        }
    }

    /// The entries of PATH that were fetched. Their names tell their versions.
    pub(super) fn fetched_in<'a>(&self, tools: &'a Env) -> Vec<&'a str> {
        let ours = self.program_folders();
        let entries = tools.get("PATH").into_iter().flat_map(|it| it.split(':'));
        entries
            .filter(|entry| ours.iter().any(|root| Path::new(entry).starts_with(root)))
            .collect()
    }
}

pub fn put_first(tools: &mut Env, folder: &Path) {
    let path = tools.entry("PATH".into()).or_default();
    *path = format!("{}:{path}", folder.display());
}

/// The version in what a program prints of itself.
fn version_in(said: &str) -> Option<Version> {
    let found = pattern!(r"([0-9]+)\.([0-9]+)(?:\.([0-9]+))?").captures(said)?;
    let part = |index| {
        found
            .get(index)
            .map_or(Some(0), |it| it.as_str().parse::<u32>().ok())
    };
    Some(Version::from((part(1)?, part(2)?, part(3)?)))
}

fn failure(what: &str, reason: &str) -> SetupError {
    SetupError::Setup(SetupFailure {
        command: format!("fetch {what}"),
        output: reason.to_owned(),
        fix: format!(
            "The project needs {what}, which is not installed and could not be fetched. \
             Check the version and the network, or install it and put it on PATH. \
             If you reach conda-forge through a mirror, name that as `channel_alias` in ~/.condarc."
        ),
    })
}
