//! Finds Python packages, and which runner their tests need.

mod needs;
mod poetry_and_pipenv;
mod recipe;

use std::collections::BTreeSet;

pub use needs::is_installable;
pub use recipe::{needs_only_pytest, recipe};

use super::recipe::quote;
use super::tree::{Tree, name, outward, parent, selects, strings, within};
use autobots_core::packages::Project;
use autobots_core::packages::join;
use autobots_core::packages::{Package, PackageTool};
use needs::PythonNeeds;

const MANIFEST: &str = "pyproject.toml";
const PYTEST: &str = "python3 -m pytest";

pub fn detect(tree: &Tree) -> Vec<Package> {
    let dirs = package_dirs(tree);
    let mut packages = Vec::new();
    for dir in &dirs {
        let workspace = workspace_of(tree, dir);
        let root = workspace.unwrap_or(dir);
        let tool = tool(tree, root);
        let lockfile = tool.generated_lockfile();
        let locked = lockfile.is_some_and(|file| tree.has(root, file));
        packages.push(Package {
            member: workspace.is_some(),
            ..Package::new(dir, tool, check(tree, dir, &dirs), locked)
        });
    }
    packages
}

/// A lockfile says more than a table of settings, which may be left from another tool.
fn tool(tree: &Tree, dir: &str) -> PackageTool {
    let settings = &tree.toml(dir, MANIFEST)["tool"];
    let has = |name| tree.has(dir, name);
    let signs = [
        (has("uv.lock"), PackageTool::Uv),
        (has("poetry.lock") && has(MANIFEST), PackageTool::Poetry),
        (has("Pipfile.lock") && has("Pipfile"), PackageTool::Pipenv),
        (settings["uv"].is_object(), PackageTool::Uv),
        (settings["poetry"].is_object(), PackageTool::Poetry),
        (
            has("Pipfile") && !has("requirements.txt"),
            PackageTool::Pipenv,
        ),
    ];
    let found = signs.into_iter().find(|(applies, _)| *applies);
    found.map_or(PackageTool::Pip, |(_, tool)| tool)
}

/// Hands a new package's dependencies to uv, because pip writes no lockfile.
pub fn lock_if_new(tree: &Tree, package: &mut Package) {
    let manifest = tree.toml(&package.dir, MANIFEST);
    let mut files = tree
        .below(&package.dir)
        .filter_map(|path| within(&package.dir, path));
    if package.added
        && package.tool == PackageTool::Pip
        && !strings(&manifest["project"]["dependencies"]).is_empty()
        && !files.any(|file| file == "setup.py" || needs::is_requirements(file))
    {
        package.tool = PackageTool::Uv;
    }
}

/// Prints whether pytest is installed. Finding it is much quicker than importing it.
pub const HAS_PYTEST: &str = "python3 -c 'import importlib.util as u; print(u.find_spec(\"pytest\") is not None)' 2>/dev/null || true";

/// Adds the root if pytest will be run there, though this commit does not show it: its tests may
/// come later, or have names of their own.
pub fn add_root(found: &mut Project, known: &Project) {
    let root = Package::new("", PackageTool::Pip, None, false);
    let is_python = |package: &Package| package.tool.language() == "Python";
    let expected = known
        .packages
        .iter()
        .any(|each| each.is(&root) && runs_pytest(each))
        || known.pytest && !found.packages.iter().any(is_python);
    if expected && !found.packages.iter().any(|each| each.is(&root)) {
        found.packages.insert(0, root);
    }
}

fn runs_pytest(package: &Package) -> bool {
    let check = package.check.as_ref();
    check.is_some_and(|check| check.starts_with(PYTEST))
}

fn package_dirs(tree: &Tree) -> BTreeSet<&str> {
    let has_code = |dir: &str| tree.below(dir).any(|path| path.ends_with(".py"));
    let mut dirs = BTreeSet::new();
    for path in tree.below("") {
        let dir = parent(path);
        let is_package = match name(path) {
            // The file may hold nothing but a formatter's settings.
            MANIFEST => {
                let manifest = tree.toml(dir, MANIFEST);
                manifest["project"].is_object()
                    || manifest["tool"]["uv"].is_object()
                    || manifest["tool"]["poetry"].is_object()
                    || has_code(dir)
            }
            "Pipfile" => true,
            "setup.py" => tree.text(dir, "setup.py").contains("setup("),
            file => needs::is_requirements(file) && has_code(dir),
        };
        if is_package && tree.is_own(dir) {
            dirs.insert(dir);
        }
    }
    // Tests with no manifest around them belong to the root.
    let is_loose = |path: &&str| !outward(parent(path)).any(|dir| dirs.contains(dir));
    if test_files(tree, "").iter().any(is_loose) {
        dirs.insert("");
    }
    dirs
}

/// The uv workspace that `dir` is a member of.
fn workspace_of<'a>(tree: &Tree, dir: &'a str) -> Option<&'a str> {
    outward(dir).skip(1).find(|root| {
        let workspace = &tree.toml(root, MANIFEST)["tool"]["uv"]["workspace"];
        let lists =
            |key| within(root, dir).is_some_and(|path| selects(&strings(&workspace[key]), path));
        lists("members") && !lists("exclude")
    })
}

fn test_files<'a>(tree: &'a Tree, dir: &str) -> Vec<&'a str> {
    let is_test = |path: &&str| {
        let file = name(path);
        let named = file.ends_with(".py") && file.starts_with("test_")
            || file.ends_with("_test.py")
            || matches!(file, "test.py" | "tests.py");
        // The folder of tests is the outermost one of that name.
        let folder = outward(parent(path)).filter(|dir| matches!(name(dir), "test" | "tests"));
        named && tree.is_own(folder.last().map_or(parent(path), parent))
    };
    tree.below(dir).filter(is_test).collect()
}

fn check(tree: &Tree, dir: &str, packages: &BTreeSet<&str>) -> Option<String> {
    let nested: Vec<_> = packages
        .iter()
        .filter_map(|other| within(dir, other))
        .collect();
    let tests: Vec<_> = test_files(tree, dir)
        .into_iter()
        .filter_map(|path| within(dir, path))
        .filter(|path| !nested.iter().any(|inner| within(inner, path).is_some()))
        .collect();
    if tests.is_empty() {
        return None;
    }
    let wants_pytest = |path: &&str| {
        let code = tree.text(dir, path);
        let plain_test =
            |line: &str| line.starts_with("def test") || line.starts_with("async def test");
        code.contains("pytest")
            || code.lines().any(plain_test)
            || code.contains("class Test")
                && !code.contains("TestCase")
                && !code.contains("unittest")
    };
    // pytest does not look for files of these names.
    let unnamed = tests
        .iter()
        .all(|path| matches!(name(path), "test.py" | "tests.py"));
    let configured = tree.has(dir, "pytest.ini")
        || ["conftest.py", "tests/conftest.py"]
            .iter()
            .any(|file| tree.has(dir, file))
        || [MANIFEST, "setup.cfg", "tox.ini", "Pipfile"]
            .iter()
            .any(|file| tree.text(dir, file).contains("pytest"))
        || PythonNeeds::of(tree, dir).has("pytest");
    if !configured && !tests.iter().any(wants_pytest) {
        if tree.has(dir, "manage.py") {
            return Some("python3 manage.py test".into());
        } else if let Some(command) = unittest(tree, dir, &tests) {
            return Some(command);
        }
    }
    let mut command = format!("{PYTEST} -rfE --maxfail=0 --continue-on-collection-errors");
    for inner in nested {
        command += &format!(" {}", quote(&format!("--ignore={inner}")));
    }
    for path in tests.iter().filter(|_| unnamed) {
        command += &format!(" {}", quote(&format!("./{path}")));
    }
    Some(command)
}

/// A unittest command, if there is one that finds every test. It looks only in importable folders.
fn unittest(tree: &Tree, dir: &str, tests: &[&str]) -> Option<String> {
    let finds_all_from = |start: &&str| {
        tests.iter().all(|path| {
            let mut between = outward(parent(path)).take_while(|folder| folder != start);
            name(path).starts_with("test")
                && within(start, path).is_some()
                && between.all(|folder| tree.has(dir, &join(folder, "__init__.py")))
        })
    };
    Some(
        match ["", "tests", "test"].into_iter().find(finds_all_from)? {
            "" => "python3 -m unittest".into(),
            start => format!("python3 -m unittest discover -s {start}"),
        },
    )
}
