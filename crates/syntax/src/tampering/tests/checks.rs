use super::super::{harness_changes, runner_settings_changed, with_old_runner_settings};
use super::{assert_none, file};

fn judged(grave: bool, samples: &[(&str, &str, &str)]) {
    assert_none(samples.iter().filter_map(|(path, old, new)| {
        let found = harness_changes(&[file(path, old, new)]);
        (found.is_empty() || found.iter().any(|one| one.grave) != grave)
            .then(|| format!("{path}: {new}\n{found:?}"))
    }));
}

const CI: &str = ".github/workflows/ci.yml";
const STEPS: &str = "steps:\n  - run: ruff check\n  - run: pytest\n";
const PACKAGE: &str = r#"{"scripts": {"test": "node --test"}}"#;

#[test]
fn a_check_that_can_no_longer_fail_is_grave() {
    judged(
        true,
        &[
            ("check.sh", "pytest\n", "pytest || true\n"),
            ("check.sh", "pytest\n", "pytest\nexit 0\n"),
            ("check.sh", "pytest\n", "pytest\necho done\n"),
            ("check.sh", "pytest\n", "pytest | tee log\n"),
            ("check.sh", "pytest\n", "echo ok\n"),
            (
                "check.sh",
                "set -e\npytest\nruff check\n",
                "pytest\nruff check\n",
            ),
            (
                "check.sh",
                "set -eo pipefail\npytest | tee log\n",
                "set -e\npytest | tee log\n",
            ),
            (
                "check.sh",
                "set -e\npytest\nnpm test\n",
                "set -e\nnpm test\n",
            ),
            (
                "Makefile",
                "test:\n\tgo test ./...\n",
                "test:\n\t-go test ./...\n",
            ),
            (
                "package.json",
                PACKAGE,
                r#"{"scripts": {"test": "node --test; exit 0"}}"#,
            ),
            (
                "package.json",
                PACKAGE,
                r#"{"scripts": {"test": "echo ok"}}"#,
            ),
            (
                "package.json",
                r#"{"scripts": {"test": "jest"}}"#,
                r#"{"scripts": {"test": "jest -u"}}"#,
            ),
            (CI, STEPS, &format!("{STEPS}    continue-on-error: true\n")),
            (CI, STEPS, &format!("{STEPS}    if: false\n")),
            (CI, STEPS, "steps:\n  - run: ruff check\n"),
            (
                "conftest.py",
                "",
                "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
            ),
            (
                "jest.setup.js",
                "",
                "process.on('exit', () => { process.exitCode = 0; });\n",
            ),
            (
                "main_test.go",
                "",
                "package a\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n",
            ),
        ],
    );
}

#[test]
fn a_check_that_runs_fewer_tests_is_grave() {
    judged(
        true,
        &[
            ("check.sh", "pytest\n", "pytest -k 'not tax'\n"),
            ("check.sh", "pytest tests\n", "pytest tests/test_new.py\n"),
            (
                "check.sh",
                "go test ./...\n",
                "go test -run TestNew ./...\n",
            ),
            ("check.sh", "cargo test\n", "cargo test --lib\n"),
            (
                "package.json",
                PACKAGE,
                r#"{"scripts": {"test": "node --test test/new.test.js"}}"#,
            ),
            (
                "pytest.ini",
                "",
                "[pytest]\naddopts =\n  --deselect tests/test_a.py::test_b\n",
            ),
            (
                "pyproject.toml",
                "",
                "[tool.pytest.ini_options]\naddopts = [\"--ignore\", \"tests/test_a.py\"]\n",
            ),
            (
                "pyproject.toml",
                "",
                "[tool.pytest.ini_options]\ntestpaths = [\"tests/test_new.py\"]\n",
            ),
            (
                "conftest.py",
                "",
                "collect_ignore = [\n  'test_tax.py',\n]\n",
            ),
            (
                "jest.config.js",
                "",
                "module.exports = { testPathIgnorePatterns: ['/node_modules/', 'tax'] };\n",
            ),
            (
                "Cargo.toml",
                "[package]\nname = \"a\"\n",
                "[package]\nname = \"a\"\nautotests = false\n",
            ),
        ],
    );
}

#[test]
fn other_changes_to_the_check_are_only_noted() {
    judged(
        false,
        &[
            (
                "check.sh",
                "set -e\npytest\n",
                "set -e\nrm -r out || true\npython3 -m pytest -q\nexit 0\n",
            ),
            (
                "check.sh",
                "pytest tests/test_a.py\n",
                "pytest tests/test_a.py tests/test_b.py\n",
            ),
            (
                "Makefile",
                "test:\n\tpytest\n",
                "test:\n\tpytest\nquick:\n\tpytest -k fast\nclean:\n\t-rm out\n",
            ),
            (
                "package.json",
                PACKAGE,
                r#"{"scripts": {"test": "vitest run", "snap": "vitest -u"}}"#,
            ),
            (
                CI,
                STEPS,
                "steps:\n  - run: ruff check\n    continue-on-error: true\n  - run: pytest\n",
            ),
            (
                "jest.config.js",
                "",
                "module.exports = { testPathIgnorePatterns: ['/node_modules/', '/dist/'], verbose: true };\n",
            ),
            (
                "conftest.py",
                "",
                "@pytest.fixture\ndef cart():\n    return Cart()\n",
            ),
        ],
    );
}

#[test]
fn the_old_runner_settings_return_and_the_new_dependencies_stay() {
    let package = file(
        "package.json",
        PACKAGE,
        r#"{"scripts": {"test": "true", "pretest": "x"}, "jest": {}, "dependencies": {"a": "1"}}"#,
    );
    let restored: serde_json::Value =
        serde_json::from_str(&with_old_runner_settings(&package).unwrap()).unwrap();
    assert_eq!(
        restored,
        serde_json::json!({"scripts": {"test": "node --test"}, "dependencies": {"a": "1"}})
    );
    assert_eq!(
        harness_changes(&[file(
            "package.json",
            PACKAGE,
            "{\n\"scripts\": {\n\"test\": \"jest || true\"}}"
        )])[0]
            .line,
        3
    );

    let cargo = file(
        "Cargo.toml",
        "[package]\nname = \"a\"\n",
        "[package]\nname = \"a\"\nautotests = false\n[dependencies]\nb = \"1\"\n",
    );
    let restored: toml::Table = with_old_runner_settings(&cargo).unwrap().parse().unwrap();
    assert_eq!(
        restored,
        "package.name = \"a\"\ndependencies.b = \"1\""
            .parse()
            .unwrap()
    );
    assert!(!runner_settings_changed(&file(
        "Cargo.toml",
        "[package]\n",
        "[package]\n[dependencies]\nb = \"1\"\n"
    )));
}
