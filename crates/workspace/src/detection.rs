//! Finds a project's packages and checks from its files.

use std::collections::BTreeSet;
use std::path::Path;

use super::recipe::{Lockfiles, Recipe};
use super::toolchain::Needs;
use super::tree::Tree;
use super::{gate, go, java, makefile, node, python, rust, services};
use autobots_core::packages::{Package, PackageTool, Project};

/// Finds the packages in `dir`, and their checks. It reads files, and runs nothing.
pub fn detect_project(dir: &Path) -> Project {
    let tree = Tree::list(dir);
    let mut project = project_of(&tree);
    let locked = project.roots().filter(|package| package.locked);
    let recipes = locked.map(|package| Recipe::of(&tree, package, &project, Lockfiles::Keep));
    project.locked_at_start = recipes.map(|recipe| recipe.fingerprint()).collect();
    project.databases = services::describe(&tree, &project);
    // The files that name a language's version are otherwise first read by set-up.
    Needs::of(&tree, &project, &project);
    project.malformed = tree.into_malformed();
    project
}

pub fn project_of(tree: &Tree) -> Project {
    let finders = [
        node::detect,
        python::detect,
        rust::detect,
        go::detect,
        java::detect,
    ];
    let mut packages: Vec<_> = finders.iter().flat_map(|find| find(tree)).collect();
    packages.sort_by(|a, b| a.dir.cmp(&b.dir));
    Project {
        scripts: gate::find_scripts(tree, &packages),
        packages,
        ..Project::default()
    }
}

/// The programs that set-up cannot do without.
pub fn needed_programs(project: &Project) -> BTreeSet<&'static str> {
    let needed = |package: &Package| match package.tool {
        PackageTool::Pip => vec!["python3"],
        PackageTool::YarnBerry => vec!["node"],
        PackageTool::Maven | PackageTool::Gradle => java::programs(package),
        tool => vec![tool.program()],
    };
    let runners = makefile::RUNNERS.into_iter().map(|(program, _)| program);
    let runners = runners.filter(|program| {
        let mut commands = project.scripts.iter().map(|script| &script.command);
        commands.any(|command| command.split(' ').next() == Some(program))
    });
    project.roots().flat_map(needed).chain(runners).collect()
}
