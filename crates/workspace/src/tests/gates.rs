//! Which commands are a project's gate, for manifests as their makers write them.

use serde_json::{Value, json};

use super::*;

fn gates(files: &[(&str, &str)]) -> Vec<String> {
    let gates = crate::gate_commands(&User::with(files).project(), &VerifySettings::default());
    gates.into_iter().map(|gate| gate.command).collect()
}

fn of_scripts(scripts: Value) -> Vec<String> {
    gates(&[("package.json", &json!({"scripts": scripts}).to_string())])
}

#[test]
fn scripts_run_in_the_order_build_types_tests_lint() {
    let vue = json!({"lint": "eslint . --fix", "test:unit": "vitest", "type-check": "vue-tsc --build",
        "build": "run-p type-check build-only", "dev": "vite", "test:e2e": "playwright test"});
    let order = ["build", "type-check", "test:unit", "test:e2e", "lint"];
    assert_eq!(of_scripts(vue), order.map(|name| format!("npm run {name}")));
}

#[test]
fn what_the_test_script_runs_is_not_run_again() {
    let svelte = json!({"check": "svelte-kit sync && svelte-check", "test:unit": "vitest",
        "test": "npm run test:unit -- --run", "test:ci": "vitest --coverage"});
    assert_eq!(of_scripts(svelte), ["npm run check", "npm test"]);
}

#[test]
fn a_script_that_never_ends_gives_way_to_one_that_does() {
    let watching = json!({"test": "jest --watch", "test:ci": "jest --ci", "e2e": "cypress open"});
    assert_eq!(of_scripts(watching), ["npm run test:ci"]);
    let once = json!({"test:unit": "ng test --watch=false", "build": "tsc --watch false"});
    assert_eq!(of_scripts(once), ["npm run build", "npm run test:unit"]);
}

#[test]
fn typescript_that_no_script_checks_is_checked_where_it_passes() {
    let manifest =
        r#"{"scripts": {"build": "vite build"}, "devDependencies": {"typescript": "5"}}"#;
    let files = [
        ("package.json", manifest),
        ("tsconfig.json", "{}"),
        ("tsconfig.app.json", "{}"),
    ];
    let found = crate::gate_commands(&User::with(&files).project(), &VerifySettings::default());
    assert_eq!(
        (found[1].command.as_str(), found[1].source),
        (
            "npx --no-install tsc --noEmit -p tsconfig.app.json",
            GateSource::Lint
        )
    );
}

#[test]
fn members_are_built_after_what_they_need_unless_the_root_builds_them_all() {
    let app = r#"{"name": "app", "scripts": {"build": "x"}, "dependencies": {"ui": "*"}}"#;
    let ui = r#"{"name": "ui", "scripts": {"build": "x"}}"#;
    let with_root = |root| {
        gates(&[
            ("package.json", root),
            ("app/package.json", app),
            ("ui/package.json", ui),
        ])
    };
    assert_eq!(
        with_root(r#"{"workspaces": ["*"]}"#),
        ["cd ./ui && npm run build", "cd ./app && npm run build"]
    );
    assert_eq!(
        with_root(r#"{"workspaces": ["*"], "scripts": {"build": "turbo run build"}}"#),
        ["npm run build"]
    );
    assert_eq!(
        with_root(r#"{"workspaces": ["*"], "scripts": {"build": "turbo build --filter=ui"}}"#),
        ["npm run build", "cd ./app && npm run build"]
    );
}

#[test]
fn a_test_target_takes_the_place_of_the_runner_that_it_calls() {
    let with = |name, text| gates(&[(name, text), ("tests/test_a.py", "def test_a(): pass")]);
    let makefile = "\u{feff}PY := python3\r\n.PHONY: test\r\ntest: unit ## all\r\n\r\nunit:\r\n\t$(PY) -m pytest\r\n";
    assert_eq!(with("Makefile", makefile), ["make test"]);
    let justfile =
        "set dotenv-load\nlint:\n  ruff check\n\n@test *args='-q':\n  uv run pytest {{args}}\n";
    assert_eq!(with("justfile", justfile), ["just test", "just lint"]);
    assert_eq!(with("Makefile", "test:\n\t./smoke.sh\n").len(), 2);
    for unusable in ["test:\n\tdocker compose run app pytest\n", "test := a:b\n"] {
        let found = with("Makefile", unusable);
        assert!(
            found.len() == 1 && found[0].contains("-m pytest"),
            "{found:?}"
        );
    }
}

#[test]
fn the_tests_setting_keeps_the_build_and_the_check_setting_replaces_it() {
    let manifest = r#"{"scripts": {"build": "x", "test": "y"}}"#;
    let project = User::with(&[("package.json", manifest)]).project();
    let commands = |verify: VerifySettings| -> Vec<String> {
        let gates = crate::gate_commands(&project, &verify).into_iter();
        gates.map(|gate| gate.command).collect()
    };
    let mine = Some("mine".to_owned());
    let tests = VerifySettings {
        tests: mine.clone(),
        ..VerifySettings::default()
    };
    assert_eq!(commands(tests), ["npm run build", "mine"]);
    let check = VerifySettings {
        check: mine,
        ..VerifySettings::default()
    };
    assert_eq!(commands(check), ["mine"]);
}
