//! Dependencies, packages, env files and databases, through a whole run.

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

fn python_test(imports: &str, actual: &str, expected: &str) -> String {
    format!(
        "import unittest\n{imports}\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual({actual}, {expected})\n"
    )
}

#[test]
fn the_generator_adds_a_real_dependency_through_set_up() {
    require("npm");
    let world = World::with_plan(ONE_TASK);
    world.put(
        "package.json",
        r#"{"name": "shop", "scripts": {"test": "node --test"}}"#,
    );
    world.sh("npm install --silent");
    world.commit(&[]);
    let test = "const assert = require('assert'); const { valid } = require('./valid');\n\
                require('node:test')('valid', () => { assert.equal(valid('5'), true); assert.equal(valid('x'), false); });";
    let work = vec![
        bash("npm pkg set dependencies.is-number=7.0.0"),
        Reply::call("install_dependencies", json!({})),
        write(
            "valid.js",
            "exports.valid = (text) => require('is-number')(text);",
        ),
        write("valid.test.js", test),
        bash("npm test"),
        complete("npm test", &json!({})),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, work));
    world.start().exits(0);
    has(&world.results(GENERATOR, "1")[4], "[exit code 0]");
    has(&world.read("package-lock.json"), "node_modules/is-number");
    lacks(&world.sh("git ls-files"), "node_modules");
}

#[test]
fn a_package_that_a_task_adds_brings_a_gate_that_later_tasks_cannot_remove() {
    require("npm");
    let mut world = World::with_plan(TWO_TASKS);
    world.settings = "[limits]\nrounds = 1".into();
    let add = vec![
        write(
            "web/package.json",
            r#"{"name": "web", "scripts": {"test": "test -e page.txt"}}"#,
        ),
        write("web/page.txt", "hi"),
    ];
    let remove = vec![
        write("web/package.json", r#"{"name": "web"}"#),
        bash("rm web/page.txt"),
    ];
    world.cast(
        Cast::default()
            .part(GENERATOR, "1", 1, after(add, "1"))
            .part(GENERATOR, "2", 1, after(remove, "2")),
    );
    world.start().exits(3).says("npm test` fails");
    assert_eq!(world.tasks(), ["accepted after 1", "blocked after 1"]);
}

#[test]
fn the_example_env_file_is_used_and_the_real_one_only_with_consent() {
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[
        (".gitignore", ".env\n"),
        (".env.example", "PAY_TOKEN=example\n"),
    ]);
    world.put(".env", "PAY_TOKEN=the-real-secret-value\n");
    let tell = Reply::call(
        "report_blocked",
        json!({"reason": "It is the-real-secret-value.", "question": "Now what?"}),
    );
    world.cast(Cast::default().part(GENERATOR, "1", 0, vec![bash("cat .env"), blocking()]));
    world.start().exits(3);
    assert_eq!(
        world.results(GENERATOR, "1"),
        ["PAY_TOKEN=example\n[exit code 0]"]
    );

    world.settings = "[verify]\nenv_files = ['.env']".into();
    world.run(&["team", "reply", "1", "Use mine."]).exits(0);
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, vec![bash("cat .env"), tell]))
        .resume()
        .exits(3);
    has(&world.results(GENERATOR, "1")[0], "PAY_TOKEN=[redacted]");
    has(&world.trail("1"), "It is \\[redacted].");
}

#[test]
fn each_check_gets_its_own_real_postgres() {
    require("psql");
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[verify.services.db]\nkind = 'postgres'\nprepare = 'psql -c \"create table orders (id int primary key)\"'".into();
    let store = "import os, subprocess\n\ndef place(id):\n    sql = f'insert into orders values ({id}); select sum(id) from orders'\n    \
                 return int(subprocess.check_output(['psql', os.environ['DATABASE_URL'], '-qAtc', sql]))\n";
    let check = "python3 -m unittest test_store";
    let work = vec![
        write("store.py", store),
        write(
            "test_store.py",
            &python_test("from store import place", "place(7)", "7"),
        ),
        bash(check),
        complete(check, &json!({})),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, work));
    world.start().exits(0);
    // The same key went in for the Generator, for its check and for the gate.
    assert_eq!(world.tasks(), ["accepted after 1"]);
    has(&world.trail("1"), "`python3 -m unittest` passes");
}
