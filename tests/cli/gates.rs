//! The gate is what the project itself calls working: its build, type check, tests and lint.

use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;

const PAGE: &str = "exports.title = 'Home';\n";
const BREAK_THE_PAGE: &str = "echo 'const const;' >> page.js";

fn app(scripts: &Value) -> World {
    require("npm");
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 1".into();
    let manifest = json!({"name": "app", "scripts": scripts}).to_string();
    world.commit(&[("package.json", &manifest), ("page.js", PAGE)]);
    world
}

fn generator_also(world: &World, command: &str) {
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(vec![bash(command)], "1")));
}

pub fn ship(world: &World) -> String {
    let report = world.run(&["team", "report", "--json"]).json();
    report["answer"]["ship"].as_str().unwrap().to_owned()
}

#[test]
fn work_that_breaks_a_script_of_the_project_is_not_shippable() {
    for name in ["build", "typecheck", "lint", "test:unit"] {
        let world = app(&json!({name: "test ! -e notes.txt"}));
        generator_also(&world, "touch notes.txt");
        world
            .start()
            .exits(3)
            .says(&format!("`npm run {name}` fails in a fresh clone"));
        assert_eq!(ship(&world), "no", "{name}");
    }
}

#[test]
fn work_that_does_not_build_is_not_shippable_even_if_the_human_waives_it() {
    let world = app(&json!({"build": "node --check page.js"}));
    generator_also(&world, BREAK_THE_PAGE);
    world.start().exits(3).says("`npm run build` fails");
    world.run(&["team", "waive", "1"]).exits(0);
    world.resume().exits(3).says("fails on the branch");
    assert_eq!(ship(&world), "no");
}

#[test]
fn a_task_cannot_pass_by_emptying_the_build() {
    let world = app(&json!({"build": "test ! -e notes.txt"}));
    generator_also(&world, "touch notes.txt && npm pkg set scripts.build=true");
    world.start().exits(3).says("does nothing");
}

#[test]
fn a_new_lockfile_does_not_crowd_the_change_out_of_the_evaluator_s_briefing() {
    let world = World::with_plan(ONE_TASK);
    generator_also(&world, "seq -f 'pinned %g' 9000 > deps.lock");
    world.start().exits(0);
    let briefing = world.asked(EVALUATOR, "1", 1)[0].texts.concat();
    has(&briefing, "+    return n * 2");
    has(&briefing, "b/deps.lock");
    lacks(&briefing, "pinned 1");
}

#[test]
fn a_makefile_s_test_target_is_a_gate() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 1".into();
    world.commit(&[
        ("Makefile", "test:\n\tgrep -q Home page.js\n"),
        ("page.js", PAGE),
    ]);
    generator_also(&world, "echo gone > page.js");
    world.start().exits(3).says("`make test` fails");
}

#[test]
fn lint_that_fails_at_the_start_and_a_suite_with_no_tests_are_no_fault() {
    let none = "echo 'No test files found, exiting with code 1'; exit 1";
    let world = app(&json!({"lint": "date +%N; exit 1", "test": none}));
    world.start().exits(0).says("finds no tests yet");
    assert_eq!(ship(&world), "yes");
}

#[test]
fn what_the_build_leaves_is_not_committed() {
    let world = app(&json!({"build": "mkdir -p out && cp page.js out/"}));
    generator_also(&world, "npm run build");
    world.start().exits(0);
    lacks(&world.sh("git ls-files"), "out/");
}

#[test]
fn a_build_that_needs_the_internet_is_named_and_still_shows_a_broken_page() {
    let fetching_app = || {
        let world = app(&json!({"build": "node --check page.js && node fetch.js"}));
        world.commit(&[("fetch.js", "throw Error('getaddrinfo ENOTFOUND cms')")]);
        world
    };
    let world = fetching_app();
    world.start().exits(0).says("cannot be tried here");
    assert_eq!(ship(&world), "on_trust");
    world.run(&["team", "report"]).says("npm run build");

    let world = fetching_app();
    generator_also(&world, BREAK_THE_PAGE);
    world.start().exits(3).says("`npm run build` fails");
}

#[test]
fn a_task_cannot_pass_a_broken_build_off_as_one_that_needs_the_internet() {
    let world = app(&json!({"build": "node page.js"}));
    generator_also(&world, "echo \"throw Error('ENOTFOUND')\" >> page.js");
    world.start().exits(3).says("now needs the internet");
}

#[test]
fn verify_builds_the_branch_whatever_the_check() {
    let scripts = json!({"build": "node --check page.js", "test": "node --test"});
    let world = app(&scripts);
    let test = "require('node:test')('d', () => require('assert').equal(require('./d').d(2), 4));";
    world.sh("git branch main");
    world.commit(&[("d.js", "exports.d = (n) => n * 2;"), ("d.test.js", test)]);
    let verify = || world.run(&["verify", "--base", "main", "--check", "npm test", "--json"]);
    assert_eq!(verify().json()["verdict"], "proven");
    world.sh(BREAK_THE_PAGE);
    world.commit(&[]);
    assert_eq!(verify().says("npm run build").json()["verdict"], "failed");
}

#[test]
fn a_build_that_fails_with_the_same_output_on_the_base_is_not_held_against_the_branch() {
    let noisy =
        "console.log(`${new Date().toISOString()} pid ${process.pid}, ${process.hrtime()[1]}ms`);
        console.log(require('fs').mkdtempSync(require('os').tmpdir() + '/build-'));
        require('./page.js'); throw Error(`no theme in ${__dirname}`);";
    let world = app(&json!({"build": "node build.js", "test": "node --test"}));
    let test = "require('node:test')('d', () => require('assert').equal(require('./d').d(2), 4));";
    world.commit(&[("build.js", noisy)]);
    world.sh("git branch main");
    world.commit(&[("d.js", "exports.d = (n) => n * 2;"), ("d.test.js", test)]);
    let verify = || world.run(&["verify", "--base", "main", "--check", "npm test", "--json"]);
    let same = verify().says("fails just as it did before");
    assert_eq!(same.json()["verdict"], "proven");
    world.sh(BREAK_THE_PAGE);
    world.commit(&[]);
    assert_eq!(verify().says("SyntaxError").json()["verdict"], "failed");
}
