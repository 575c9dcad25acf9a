//! The steps that set up one package, as plain data.

use std::collections::BTreeMap;

use super::tree::Tree;
use super::{go, java, node, python, rust};
use autobots_core::packages::Package;
use autobots_core::packages::{PackageTool, Project};
use autobots_core::text::digest;

/// What set-up may do to a lockfile.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lockfiles {
    /// A lockfile that is out of step with its manifest fails set-up.
    Keep,
    /// A lockfile that is out of step is mended in the stage, and left as it is in the clone.
    Tolerate,
    Update,
}

/// The files and scripts that install one package's dependencies.
///
/// They are installed in a stage: a folder laid out like the clone that holds only `inputs`. The result then
/// depends on nothing else in the clone, so it can be kept under their digest.
///
/// Paths are from the root. Scripts run in the package's folder, and `$DOWNLOADS` is the shared cache.
#[derive(Debug, Default)]
pub struct Recipe {
    pub inputs: BTreeMap<String, Vec<u8>>,
    /// Files that the tool expects, but whose content plays no part.
    pub stand_ins: BTreeMap<String, &'static str>,
    /// Runs in the stage with credentials and a writable cache, so it must run no package's code.
    pub download: Option<String>,
    /// Runs the dependencies' own scripts in the stage, with no credentials and no writable cache.
    pub build: Option<String>,
    /// Copied from the stage into the clone.
    pub outputs: Vec<String>,
    /// Copied into the clone when they are to be updated.
    pub lockfiles: Vec<String>,
    /// Runs the project's own scripts in the clone, with no credentials and no writable cache.
    pub finish: Option<String>,
    /// Tried first, so that a lockfile that is in step is installed once, however strictly it is asked for.
    pub stricter: Option<Box<Self>>,
}

impl Recipe {
    /// `known` holds the checks that must keep working, whatever the clone has become.
    pub fn of(tree: &Tree, package: &Package, known: &Project, lockfiles: Lockfiles) -> Self {
        match package.tool {
            PackageTool::Npm
            | PackageTool::Pnpm
            | PackageTool::Yarn
            | PackageTool::YarnBerry
            | PackageTool::Bun => node::recipe(tree, package, lockfiles),
            PackageTool::Pip | PackageTool::Uv | PackageTool::Poetry | PackageTool::Pipenv => {
                python::recipe(tree, package, known, lockfiles)
            }
            PackageTool::Cargo => rust::recipe(tree, package, lockfiles),
            PackageTool::Maven | PackageTool::Gradle => java::recipe(tree, package),
            PackageTool::Go => go::recipe(tree, package, lockfiles),
        }
    }

    /// The recipe for a package of a clone, with what it may do to the lockfile.
    pub fn for_clone(
        tree: &Tree,
        package: &Package,
        known: &Project,
        lockfiles: Lockfiles,
    ) -> Self {
        if lockfiles == Lockfiles::Update {
            let package = Package {
                locked: package.keeps_lockfile(),
                ..package.clone()
            };
            return Self::of(tree, &package, known, lockfiles);
        }
        let recipe = Self::of(tree, package, known, lockfiles);
        if known.locked_at_start.contains(&recipe.fingerprint()) {
            let tolerant = Self::of(tree, package, known, Lockfiles::Tolerate);
            let stricter = (recipe.download != tolerant.download).then(|| Box::new(recipe));
            Self {
                stricter,
                ..tolerant
            }
        } else {
            recipe
        }
    }

    /// A digest of the inputs, such as the manifests and the lockfile.
    pub fn fingerprint(&self) -> String {
        let inputs = self.inputs.iter();
        let inputs: Vec<_> = inputs.map(|(path, bytes)| (path, digest(bytes))).collect();
        digest(format!("{inputs:?}"))[..16].to_owned()
    }

    /// Makes a file of the clone an input, if it is there.
    pub fn take(&mut self, tree: &Tree, path: &str) {
        if let Some(bytes) = tree.bytes(path) {
            self.inputs.insert(path.to_owned(), bytes);
        }
    }
}

/// `word` as one word of a shell command.
pub fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| "''".into(), Into::into)
}
