//! pip and uv.

use super::*;

const TEST: &str = "import app, six\ndef test_it(): print('from', app.__file__)\n";

fn pyproject(name: &str, dependencies: &str, more: &str) -> String {
    format!(
        "[project]\nname = '{name}'\nversion = '1'\nrequires-python = '>=3.10'\ndependencies = [{dependencies}]\n\
         [build-system]\nrequires = ['hatchling']\nbuild-backend = 'hatchling.build'\n{more}"
    )
}

async fn imports_resolve_in_the_clone(
    user: &User,
    owner: Role,
    prepared: &PreparedClone,
    command: &str,
) {
    let printed = says(prepared, command).await;
    let expected = format!("from {}/", user.clone_of(owner).display());
    assert!(
        printed.contains(&expected) && printed.contains("src/app/__init__.py"),
        "{printed}"
    );
}

#[tokio::test]
async fn pip_installs_a_package_once_and_each_clone_imports_its_own_code() {
    let extras = "[project.optional-dependencies]\ntest = ['pytest']\n";
    let user = User::with(&[
        ("pyproject.toml", &pyproject("app", "", extras)),
        ("src/app/__init__.py", ""),
        ("tests/test_app.py", TEST),
    ]);
    let prepared = user.open(Role::Generator).await;
    assert!(
        run(&prepared, "pytest")
            .await
            .text
            .contains("No module named 'six'")
    );
    plant(
        &user.clone_of(Role::Generator),
        &[("pyproject.toml", &pyproject("app", "'six'", extras))],
    );
    assert_eq!(
        install(&prepared).await,
        "The dependencies are installed for Python (pip)."
    );
    imports_resolve_in_the_clone(&user, Role::Generator, &prepared, "pytest -s").await;
    user.accept("pyproject.toml");

    plant(
        &user.at("home"),
        &[(".config/pip/pip.conf", "[global]\nno-index = true\n")],
    );
    let prepared = user.open(Role::Verifier).await;
    imports_resolve_in_the_clone(&user, Role::Verifier, &prepared, "cd tests && pytest -s").await;
    user.passes(&prepared).await;
    if prepared.files() != user.clone_of(Role::Verifier) {
        let own = user.clone_of(Role::Verifier).join(".venv/pyvenv.cfg");
        assert!(!own.exists(), "the packages were copied");
    }
    says(&prepared, "rm -rf .venv && test ! -e .venv").await;
    assert_eq!(user.changes(&prepared, Role::Verifier).await, [""; 0]);
    assert_eq!(user.stages(), 2);
}

#[tokio::test]
async fn a_uv_workspace_gains_a_dependency() {
    let root = "[tool.uv.workspace]\nmembers = ['libs/*']\n";
    let user = User::with(&[
        ("pyproject.toml", root),
        ("libs/app/pyproject.toml", &pyproject("app", "", "")),
        ("libs/app/src/app/__init__.py", ""),
        ("libs/app/tests/test_app.py", TEST),
    ]);
    let prepared = user.open(Role::Generator).await;
    assert!(!user.clone_of(Role::Generator).join("uv.lock").exists());
    let added = pyproject("app", "'six'", "");
    let lockfile = "version = 1\nrequires-python = '>=3.10'\n";
    plant(
        &user.clone_of(Role::Generator),
        &[("libs/app/pyproject.toml", &added), ("uv.lock", lockfile)],
    );
    install(&prepared).await;
    user.passes(&prepared).await;
    user.accept("libs/app/pyproject.toml");
    assert!(user.accept("uv.lock").contains("name = \"six\""));

    let prepared = user.open(Role::Verifier).await;
    imports_resolve_in_the_clone(
        &user,
        Role::Verifier,
        &prepared,
        "cd libs/app && uv run pytest -s",
    )
    .await;
    assert_eq!(user.changes(&prepared, Role::Verifier).await, [""; 0]);
    let stale = pyproject("app", "'six', 'idna'", "");
    let failure = user.failure(&[("libs/app/pyproject.toml", &stale)]).await;
    assert!(
        failure.fix.starts_with("The lockfile no longer matches"),
        "{failure:#?}"
    );
}

#[tokio::test]
async fn setup_py_runs_without_credentials_and_a_source_archive_is_built() {
    let user = User::with(&[
        ("app.py", ""),
        (
            "test_app.py",
            "import unittest, app, docopt\nclass T(unittest.TestCase):\n  def test(self): pass\n",
        ),
    ]);
    let script = format!(
        "import setuptools, subprocess\nopen('seen', 'w').write('saw [%s]' % subprocess.getoutput({:?}))\n\
         setuptools.setup(name='app', py_modules=['app'], install_requires=['docopt==0.6.2'])\n",
        search_for_token(&user)
    );
    plant(&user.at("checkout"), &[("setup.py", &script)]);
    plant(
        &user.at("home"),
        &[(
            ".netrc",
            &format!("machine index.invalid login me password {TOKEN}\n"),
        )],
    );
    let prepared = user.open(Role::Verifier).await;
    user.passes(&prepared).await;
    assert_eq!(says(&prepared, "cat seen").await, "saw []");
    assert_eq!(user.changes(&prepared, Role::Verifier).await, ["seen"]);
}

#[tokio::test]
async fn each_package_of_a_monorepo_gets_its_own_python() {
    let test =
        |version| format!("import six\ndef test_it(): assert six.__version__ == '{version}'\n");
    let user = User::with(&[
        ("old/requirements.txt", "six==1.15.0 # pinned\n"),
        ("old/test_old.py", &test("1.15.0")),
        ("new/requirements-dev.txt", "-r pins/all.txt\n"),
        ("new/pins/all.txt", "six==1.16.0\n"),
        ("new/test_new.py", &test("1.16.0")),
        (
            "web/package.json",
            r#"{"scripts": {"test": "semver 1.2.3"}, "devDependencies": {"semver": "7.6.0"}}"#,
        ),
    ]);
    let prepared = user.open(Role::Generator).await;
    assert_eq!(user.passes(&prepared).await.matches("1 passed").count(), 2);
    assert_eq!(says(&prepared, "semver 1.2.3").await, "1.2.3");

    let added = [
        ("tool/requirements.txt", "idna\n"),
        ("tool/main.py", "import idna; print('found')"),
    ];
    plant(&user.clone_of(Role::Generator), &added);
    says(&prepared, "rm -r old").await;
    install(&prepared).await;
    assert_eq!(says(&prepared, "cd tool && python main.py").await, "found");
}
