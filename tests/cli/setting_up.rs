//! A suite that cannot run is never excused: a model proposes settings, or else the human is asked.

use serde_json::{Value, json};

use crate::cast::*;
use crate::gates::ship;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const SET_UP: &str = "submit_setup";
const SUITE: &str = "import os, unittest

class Shop(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(1 + 1, 2)

    @unittest.skipIf(os.getenv('QUICK'), 'slow')
    def test_name(self):
        self.assertEqual(os.environ['SHOP'], 'corner')
";

fn shop() -> World {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("test_shop.py", SUITE), (".gitignore", ".env\n")]);
    world
}

fn propose(settings: Value) -> Reply {
    Reply::call(SET_UP, settings)
}

fn the_shop_s_name() -> Reply {
    propose(json!({"env": {"SHOP": "corner"}}))
}

fn setting_up(replies: Vec<Reply>) -> Cast {
    Cast::default().rule(move |seen| seen.offers(SET_UP).then(|| nth(&replies, seen)))
}

fn requests(world: &World, tool: &str) -> usize {
    world.seen().iter().filter(|seen| seen.offers(tool)).count()
}

fn asked(world: &World) -> String {
    world.cast(setting_up(vec![blocking()]));
    world.start().exits(3);
    world.awaits("question").0
}

#[test]
fn settings_that_make_the_suite_run_are_used_shown_in_the_trail_and_kept() {
    let world = shop();
    world.cast(setting_up(vec![the_shop_s_name()]));
    world.start().exits(0).says("`python3 -m unittest` passes");
    has(&world.seen()[0].texts[0], "KeyError: 'SHOP'");
    has(&world.trail("1"), "SHOP = \"corner\"");
    assert_eq!(ship(&world), "yes");

    world.commit(&[("more.md", "# More\n\n### Task 2: Double again\n")]);
    world
        .run(&["team", "start", "--plan", "more.md", "--no-wait"])
        .exits(0);
    assert_eq!(requests(&world, SET_UP), 1);
}

#[test]
fn settings_that_narrow_the_tests_or_do_not_help_are_refused() {
    let cases = [
        (json!({"env": {"OTHER": "1"}}), "still cannot run"),
        (json!({"check": "true"}), "narrow the tests"),
        (
            json!({"check": "python3 -m unittest -k adds"}),
            "narrow the tests",
        ),
        (json!({"env": {"QUICK": "1"}}), "narrow the tests"),
        (
            json!({"check": "printf '%070d\\n' 0 | tr 0 -; printf 'Ran 2 tests in 0.1s\\n\\nOK\\n'"}),
            "every test file is broken",
        ),
        (
            json!({"prepare": "sed -i.x \"s/os.environ..SHOP../'corner'/\" test_shop.py"}),
            "may not change the project's files",
        ),
        (json!({"env": {"PYTEST_ADDOPTS": "-k x"}}), "steers"),
        (json!({"env_files": [".env"]}), "Only the user"),
    ];
    for (settings, reason) in cases {
        let world = shop();
        world.put(".env", "SHOP=corner\n");
        world.cast(setting_up(vec![propose(settings), blocking()]));
        world.start().exits(3);
        has(&world.seen()[1].results[0], reason);
        assert_eq!(requests(&world, GENERATOR), 0);
        assert!(!world.repo.join(".git/autobots-setup.toml").exists());
    }
}

#[test]
fn a_step_before_the_tests_runs_in_every_clone_and_what_it_makes_is_not_committed() {
    let world = World::with_plan(ONE_TASK);
    let suite = "import unittest\nfrom made import name\n\nclass T(unittest.TestCase):\n    def test_name(self):\n        self.assertEqual(name.IT, 1)\n";
    world.commit(&[("test_made.py", suite)]);
    let check = "mkdir made && echo 'IT = 1' > made/name.py && python3 -m unittest";
    let work = after(vec![bash("cat made/name.py")], "1");
    world.cast(setting_up(vec![propose(json!({"check": check}))]).part(GENERATOR, "1", 1, work));
    world.start().exits(0);
    has(&world.results(GENERATOR, "1")[0], "IT = 1");
    lacks(&world.sh("git ls-files"), "made/");
}

#[test]
fn the_one_question_names_env_files_and_services_and_no_task_begins() {
    let world = shop();
    asked(&world);
    let (_, text) = world.awaits("question");
    for part in [
        "python3 -m unittest",
        "It asks: Which currency?",
        "`env_files`",
        "`services`",
    ] {
        has(&text, part);
    }
    world.resume().exits(3);
    assert_eq!(
        world.run(&["team", "inbox", "--json"]).json()[1],
        Value::Null
    );
    assert_eq!(
        (requests(&world, SET_UP), requests(&world, GENERATOR)),
        (1, 0)
    );

    world.put("autobots.toml", "[verify]\nenv = { SHOP = 'corner' }\n");
    world.resume().exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"]);
}

#[test]
fn the_user_s_words_reach_a_new_assignment_while_the_team_waits() {
    let world = shop();
    world.cast(Cast::default().rule(|seen| {
        let knows = seen
            .texts
            .iter()
            .any(|text| text.contains("Which currency? \nAnswered: The shop is called corner"));
        let reply = if knows { the_shop_s_name() } else { blocking() };
        seen.offers(SET_UP).then_some(reply)
    }));
    let team = world.start_waiting();
    let (id, _) = world.awaits("question");
    world
        .run(&["team", "reply", &id, "The shop is called corner"])
        .exits(0);
    team.wait().exits(0);
    assert_eq!(ship(&world), "yes");
}

#[test]
fn a_real_env_file_is_handed_over_only_by_its_number() {
    let world = shop();
    world.put(".env", "SHOP=corner\n");
    let id = asked(&world);
    world
        .run(&["team", "reply", &id, "Do not use .env"])
        .exits(0);
    world.resume().exits(3);
    let (id, text) = world.awaits("question");
    has(&text, "3. Let them read my .env.");
    world.run(&["team", "reply", &id, "3"]).exits(0);
    world.resume().exits(0).says("`python3 -m unittest` passes");
}

#[test]
fn going_on_without_the_suite_is_only_on_trust() {
    let world = shop();
    let id = asked(&world);
    world.run(&["team", "reply", &id, "2"]).exits(0);
    world.resume().exits(0);
    assert_eq!(ship(&world), "on_trust");
}

#[test]
fn a_build_that_fails_at_the_start_ships_only_on_trust_until_a_task_mends_it() {
    require("npm");
    for (work, answer) in [("true", "on_trust"), ("touch page.txt", "yes")] {
        let world = World::with_plan(ONE_TASK);
        let manifest = r#"{"scripts": {"build": "test -e page.txt"}}"#;
        world.commit(&[("package.json", manifest)]);
        let id = asked(&world);
        world.run(&["team", "reply", &id, "2"]).exits(0);
        world.cast(Cast::default().part(GENERATOR, "1", 1, after(vec![bash(work)], "1")));
        world.resume();
        assert_eq!(ship(&world), answer);
    }
}

#[test]
fn much_of_a_suite_failing_is_not_taken_for_single_failures() {
    let world = World::with_plan(ONE_TASK);
    let tests =
        (0..8).map(|n| format!("    def test_{n}(self):\n        self.assertLess({n}, 4)\n"));
    let suite = format!(
        "import unittest\n\nclass T(unittest.TestCase):\n{}",
        tests.collect::<String>()
    );
    world.commit(&[("test_half.py", &suite)]);
    asked(&world);
    assert_eq!(requests(&world, GENERATOR), 0);
}

#[test]
fn an_install_that_fails_for_no_known_cause_goes_to_the_assignment() {
    require("npm");
    let world = World::with_plan(ONE_TASK);
    let manifest = r#"{"scripts": {"postinstall": "test -n \"$REGION\""}}"#;
    world.commit(&[("package.json", manifest)]);
    let settings = json!({"setup": "REGION=eu npm run postinstall"});
    world.cast(setting_up(vec![bash("ls"), propose(settings)]));
    world.start().exits(0);
    has(&world.seen()[1].results[0], "package.json");
}

#[test]
fn doctor_says_all_set_only_of_what_ran_and_offers_the_same_repair() {
    let world = shop();
    world.put(".env", "SHOP=corner\n");
    world.cast(setting_up(vec![the_shop_s_name()]));
    let ran = world.run(&["doctor"]).exits(1).says("doctor --repair");
    lacks(&ran.says("env_files").says("KeyError").out, "All set");
    assert!(world.seen().is_empty());

    world.run(&["doctor", "--repair"]).exits(0).says("All set");
    world.start().exits(0);
    assert_eq!(requests(&world, SET_UP), 1);
}
