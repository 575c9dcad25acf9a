//! Finds and sets up Maven and Gradle builds.
//!
//! Both resolve a dependency only as a step needs it, and run the project's plugins to do so.
//! So nothing is staged: they download as they run, into a cache that belongs to one clone.

mod home;
mod release;

pub use home::furnish_home;
pub use release::JavaReleases;

use super::recipe::Recipe;
use super::tree::{Tree, outward};
use autobots_core::packages::join;
use autobots_core::packages::{Package, PackageTool};

const POM: &str = "pom.xml";
const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];
const BUILDS: [&str; 2] = ["build.gradle", "build.gradle.kts"];

/// One command tests all of a build, so its modules are members with no check.
/// A folder with both kinds of build is Maven's.
pub fn detect(tree: &Tree) -> Vec<Package> {
    let poms = tree.holding(POM);
    let scripts = SETTINGS
        .iter()
        .chain(&BUILDS)
        .flat_map(|name| tree.holding(name));
    let mut dirs: Vec<_> = poms.into_iter().chain(scripts).collect();
    // A Gradle module needs no script of its own.
    dirs.extend(
        tree.below("")
            .filter_map(|path| Some(path.split_once("/src/main/")?.0)),
    );
    dirs.sort_unstable();
    dirs.dedup();
    let mut packages: Vec<Package> = Vec::new();
    for dir in dirs {
        let has_any = |dir: &str, names: [&str; 2]| names.iter().any(|name| tree.has(dir, name));
        let takes_it_in = |root: &&Package| {
            !root.member
                && outward(dir).any(|outer| outer == root.dir)
                && match root.tool {
                    PackageTool::Maven => tree.text(&root.dir, POM).contains("<module>"),
                    _ => has_any(&root.dir, SETTINGS),
                }
        };
        if let Some(tool) = packages.iter().find(takes_it_in).map(|root| root.tool) {
            packages.push(Package {
                member: true,
                ..Package::new(dir, tool, None, false)
            });
        } else if tree.is_own(dir) && tree.has(dir, POM) {
            packages.push(root(tree, dir, PackageTool::Maven));
        } else if tree.is_own(dir)
            && (has_any(dir, SETTINGS) || has_any(dir, BUILDS))
            && !is_android(tree, dir)
        {
            packages.push(root(tree, dir, PackageTool::Gradle));
        }
    }
    packages
}

fn root(tree: &Tree, dir: &str, tool: PackageTool) -> Package {
    let program = wrapper(tree, dir, tool).unwrap_or_else(|| tool.program().to_owned());
    // Gradle has no `test` task in a build with no code.
    let is_code = |path: &str| {
        [".java", ".kt", ".groovy", ".scala"]
            .iter()
            .any(|end| path.ends_with(end))
    };
    let check = match tool {
        PackageTool::Maven => Some(format!("{program} -B --fail-at-end test")),
        _ => tree
            .below(dir)
            .any(is_code)
            .then(|| format!("{program} test --continue")),
    };
    Package::new(dir, tool, check, false)
}

/// Whether this is an Android build, which needs the Android SDK, and in a React Native or Capacitor app holds
/// none of the project's tests.
fn is_android(tree: &Tree, dir: &str) -> bool {
    tree.below(dir)
        .any(|path| path.ends_with("/AndroidManifest.xml"))
}

/// The command for the script that fetches the version which the project names, if that script can run.
fn wrapper(tree: &Tree, dir: &str, tool: PackageTool) -> Option<String> {
    let (name, needed) = match tool {
        PackageTool::Maven => ("mvnw", ".mvn/wrapper/maven-wrapper.properties"),
        _ => ("gradlew", "gradle/wrapper/gradle-wrapper.jar"),
    };
    let script = tree.text(dir, name);
    let first = script
        .split('\n')
        .next()
        .filter(|line| line.starts_with("#!") && !line.ends_with('\r'))?;
    // A wrapper that was committed on Windows is not executable.
    let shell = if first.contains("bash") { "bash" } else { "sh" };
    tree.has("", &join(dir, needed))
        .then(|| format!("{shell} ./{name}"))
}

/// The programs that the package's check calls.
pub fn programs(package: &Package) -> Vec<&'static str> {
    let is_wrapped = package
        .check
        .as_ref()
        .is_some_and(|check| !check.starts_with(package.tool.program()));
    let own = (!is_wrapped).then(|| package.tool.program());
    own.into_iter().chain(["java"]).collect()
}

/// Only set-up can reach the hosts that a wrapper downloads from.
pub fn recipe(tree: &Tree, package: &Package) -> Recipe {
    Recipe {
        finish: wrapper(tree, &package.dir, package.tool)
            .map(|wrapper| format!("{wrapper} --version")),
        ..Recipe::default()
    }
}
