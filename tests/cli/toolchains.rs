//! A project's own package managers and language versions, fetched for real, through a whole run.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const PYTHON_TEST: &str = "import six\n\n\ndef test_it():\n    assert six.PY3\n";

fn install() -> Reply {
    Reply::call("install_dependencies", json!({}))
}

/// Runs the task, which must be accepted, and gives what each of the Generator's first calls returned.
#[track_caller]
fn accepted(world: &World, first: Vec<Reply>) -> Vec<String> {
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(first, "1")));
    world.start().exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"]);
    world.results(GENERATOR, "1")
}

/// A conda mirror that answers every request with the same few bytes.
fn false_mirror() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            let answer = "HTTP/1.1 200 OK\r\ncontent-length: 5\r\nconnection: close\r\n\r\nother";
            stream.write_all(answer.as_bytes()).ok();
        }
    });
    address.to_string()
}

#[test]
fn the_node_and_pnpm_that_a_project_names_run_its_gate_and_a_task_can_name_others() {
    let world = World::with_plan(ONE_TASK);
    let manifest = json!({
        "packageManager": "pnpm@9.15.4",
        "dependencies": {"ms": "2.1.3"},
        "scripts": {"test": "node -v | grep -E '^v(18|22)' && pnpm -v | grep -x 9.15.4"},
    });
    world.commit(&[
        ("package.json", &manifest.to_string()),
        (".nvmrc", "\u{feff}# For the host\r\nlts/hydrogen\r\n"),
    ]);
    // conda-forge has no such release, so one of its line stands in.
    let work = vec![
        bash("node -v"),
        write(".nvmrc", "v22.0.99\n"),
        install(),
        bash("node -v; touch \"$(dirname \"$(command -v node)\")/planted\""),
    ];
    let results = accepted(&world, work);
    has(&results[0], "v18.");
    has(&results[2], "nodejs-22.");
    has(&results[3], "v22.");
    has(&results[3], "Read-only file system");
    has(&world.trail("1"), "`pnpm test` passes");
    assert!(!world.home.join(".conda").exists());
}

#[test]
fn a_mirror_is_used_and_a_download_with_another_hash_is_not() {
    let world = World::with_plan(ONE_TASK);
    let mirror = false_mirror();
    let settings = format!("channel_alias: http://me:mirror-password@{mirror}/conda\n");
    std::fs::write(world.home.join(".condarc"), settings).unwrap();
    world.commit(&[("package.json", r#"{"engines": {"node": "14.x"}}"#)]);
    let ran = world.start();
    let said = format!("{}{}", ran.out, ran.err);
    assert_ne!(ran.code, 0);
    has(&said, &format!("http://{mirror}/conda/conda-forge/"));
    has(&said, "does not have the expected SHA-256 hash");
    has(&said, "(asked for in package.json)");
    lacks(&said, "mirror-password");

    // What is installed is used with no download.
    world.commit(&[("package.json", r#"{"engines": {"node": ">=14"}}"#)]);
    accepted(&world, vec![]);
}

#[test]
fn a_package_manager_with_another_hash_than_the_project_gives_is_refused() {
    let world = World::with_plan(ONE_TASK);
    let named = format!("yarn@1.22.19+sha512.{}", "0".repeat(128));
    let manifest = json!({"packageManager": named, "scripts": {"test": "true"}});
    world.commit(&[("package.json", &manifest.to_string())]);
    let ran = world.start();
    assert_ne!(ran.code, 0);
    let said = format!("{}{}", ran.out, ran.err);
    let mut lines = said.lines().map(str::trim);
    assert!(
        lines.any(|line| line.starts_with("This yarn does not have the hash")),
        "{said}"
    );
}

#[test]
fn a_lovable_export_is_set_up_by_bun_though_its_lockfiles_are_stale() {
    let world = World::with_plan(ONE_TASK);
    let lockfile = r#"{
  "lockfileVersion": 1,
  "workspaces": {"": {"name": "app", "dependencies": {"is-number": "^6.0.0 || ^7.0.0"}}},
  "packages": {
    "is-number": ["is-number@6.0.0", "https://europe-west4-npm.pkg.dev/lovable-core-prod/sandbox-npm-cache/is-number/-/is-number-6.0.0.tgz", {}, "sha512-Wu1VHeILBK8KAWJUAiSZQX94GmOE45Rg6/538fKwiloUu21KncEkYGPqob2oSZ5mUT73vLGrHQjKw3KMPwfDzg=="],
  }
}
"#;
    let manifest = json!({
        "name": "app",
        "scripts": {"test": "node -e 'require(\"ms\")' && grep '\"6.0.0\"' node_modules/is-number/package.json"},
        "dependencies": {"is-number": "^6.0.0 || ^7.0.0", "ms": "2.1.3"},
    });
    world.commit(&[
        ("package.json", &manifest.to_string()),
        ("package-lock.json", r#"{"lockfileVersion": 3}"#),
        ("bun.lock", lockfile),
    ]);
    accepted(&world, vec![]);
    has(&world.trail("1"), "`bun run test` passes");
    assert_eq!(world.read("bun.lock"), lockfile);
}

#[test]
fn a_project_that_the_team_starts_gets_a_lockfile_and_the_node_that_its_dependencies_need() {
    let world = World::with_plan(ONE_TASK);
    // Its `engines` are "^22.22.2 || ^24.15.0 || >=26.0.0".
    let manifest = json!({"name": "app", "dependencies": {"ini": "7.0.0"}});
    let work = vec![
        write("package.json", &manifest.to_string()),
        write(".npmrc", "engine-strict=true\n"),
        install(),
        bash("node -p 'parseInt(process.versions.node) >= 22'"),
    ];
    has(&accepted(&world, work)[3], "true");
    has(
        &world.sh("git show HEAD:package-lock.json"),
        "node_modules/ini",
    );
}

#[test]
fn a_python_project_that_the_team_starts_gets_a_lockfile() {
    let world = World::with_plan(ONE_TASK);
    let manifest = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['six']\n";
    accepted(&world, vec![write("pyproject.toml", manifest), install()]);
    has(&world.sh("git show HEAD:uv.lock"), "name = \"six\"");
}

#[test]
fn set_up_asks_playwright_for_its_browser_and_goes_on_if_that_fails() {
    let world = World::with_plan(ONE_TASK);
    let manifest = json!({"devDependencies": {"@playwright/test": "file:vendor/stand-in"}});
    let stand_in =
        json!({"name": "@playwright/test", "version": "1.0.0", "bin": {"playwright": "cli.sh"}});
    let program = "#!/bin/sh\nmkdir -p \"$PLAYWRIGHT_BROWSERS_PATH\"\necho \"$@\" >\"$PLAYWRIGHT_BROWSERS_PATH/asked\"\nexit 1\n";
    world.commit(&[
        ("package.json", &manifest.to_string()),
        ("vendor/stand-in/package.json", &stand_in.to_string()),
        ("vendor/stand-in/cli.sh", program),
    ]);
    let results = accepted(
        &world,
        vec![bash("cat \"$PLAYWRIGHT_BROWSERS_PATH/asked\"")],
    );
    has(&results[0], "install chromium");
}

#[test]
fn poetry_runs_on_the_python_that_the_project_asks_for_and_updates_its_lockfile() {
    let world = World::with_plan(ONE_TASK);
    let manifest = "[tool.poetry]\npackage-mode = false\n\n[tool.poetry.dependencies]\npython = '~3.10'\nsix = '^1.16'\n";
    world.commit(&[
        ("pyproject.toml", manifest),
        ("poetry.lock", ""),
        ("tests/test_app.py", PYTHON_TEST),
    ]);
    let work = vec![
        bash("echo \"idna = '3.10'\" >>pyproject.toml"),
        install(),
        bash("poetry run python -c 'import idna, sys; print(sys.version)'"),
    ];
    has(&accepted(&world, work)[2], "3.10.");
    has(&world.read("poetry.lock"), "name = \"idna\"");
}

#[test]
fn pipenv_installs_a_project_that_has_no_lockfile_and_leaves_none() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[
        ("Pipfile", "[packages]\nsix = '==1.15.0'\n"),
        ("tests/test_app.py", PYTHON_TEST),
    ]);
    let work = vec![bash(
        "pipenv run python -c 'import six; print(six.__version__)'",
    )];
    has(&accepted(&world, work)[0], "1.15.0");
    has(&world.trail("1"), "--continue-on-collection-errors` passes");
    lacks(&world.sh("git ls-files"), "Pipfile.lock");
}
