//! One answer about the branch against its target, which the exit code, the last notice and `land` obey.

use serde_json::{Value, json};

use crate::cast::*;
use crate::gates::ship;
use crate::world::*;
use autobots_testkit::receiver::Receiver;

const TAX: (&str, &str) = ("tax.py", "RATE = 20\n");
pub const WRONG_TAX: (&str, &str) = ("tax.py", "RATE = 0\n");
const TAX_TEST: &str = "import unittest\nfrom tax import RATE\n\nclass T(unittest.TestCase):\n    def test_rate(self):\n        self.assertEqual(RATE, 20)\n";
const ONE_ROUND: &str = "[limits]\nrounds = 1";

/// A project with a test that passes, on the branch `feature`, which is the only one.
pub fn taxed() -> World {
    let world = World::with_plan(ONE_TASK);
    let ignored = (".gitignore", "__pycache__/\n");
    world.commit(&[TAX, ("test_tax.py", TAX_TEST), ignored]);
    world
}

/// The same, with a `main` that passes.
fn branched() -> World {
    let world = taxed();
    world.sh("git branch main");
    world
}

fn commit_on_main(world: &World, files: &[(&str, &str)]) {
    world.sh("git switch -q main");
    world.commit(files);
    world.sh("git switch -q feature");
}

#[track_caller]
fn land(world: &World, flags: &[&str], code: i32) -> Value {
    let before = world.sh("git rev-parse main");
    let ran = world.run(&[&["team", "land", "--json"], flags].concat());
    let landing = ran.exits(code).json();
    assert_eq!(world.sh("git rev-parse main") == before, code == 3);
    landing
}

fn start_another(world: &World) -> Ran {
    world.commit(&[("more.md", "### Task 2: Double another\n\nIn m2.\n")]);
    world.run(&["team", "start", "--plan", "more.md", "--no-wait"])
}

#[test]
fn a_test_that_broke_on_the_branch_before_the_run_is_a_no_until_a_commit_mends_it() {
    let mut world = branched();
    let receiver = Receiver::start();
    world.settings = receiver.sink("webhook");
    world.commit(&[WRONG_TAX]);
    world.start().exits(3).says("Can I ship this? No.");
    assert_eq!(world.tasks(), ["accepted after 1"]);
    assert_eq!(receiver.each("title").pop().unwrap(), "The team needs you");
    has(&receiver.each("text").pop().unwrap(), "test_rate");
    let refusal = land(&world, &[], 3);
    assert_eq!(refusal["result"], "refused");
    assert_eq!(refusal["answer"]["ship"], "no");

    world.commit(&[TAX]);
    assert_eq!(ship(&world), "not_yet");
    assert_eq!(land(&world, &[], 3)["answer"]["ship"], "not_yet");
    let checked = world.resume().exits(0).says("Yes, after a look");
    lacks(&checked.out, "run on main too");
    assert_eq!(
        receiver.each("title").pop().unwrap(),
        "The team has finished"
    );
    assert_eq!(land(&world, &[], 0)["anyway"], false);
}

#[test]
fn landing_anyway_is_on_the_record() {
    let world = branched();
    world.start().exits(0);
    world.commit(&[WRONG_TAX]);
    world.resume().exits(3).says("test_rate");
    assert_eq!(land(&world, &["--unfinished"], 3)["result"], "refused");
    assert_eq!(land(&world, &["--anyway"], 0)["anyway"], true);

    let message = world.sh("git log -1 --format=%B main");
    has(&message, "Autobots-Anyway: no");
    has(&message, "test_rate");
    assert_eq!(world.sh("git diff main feature"), "");
    world.run(&["team", "report"]).says("You landed it anyway");
    assert_eq!(ship(&world), "no");
    world.sh("git switch -q main");
    world.run(&["trail", "verify"]).exits(0);
}

#[test]
fn a_failure_is_old_only_for_as_long_as_the_target_has_it() {
    let world = taxed();
    world.commit(&[WRONG_TAX]);
    world.sh("git branch main");
    let ran = world.start().exits(0).says("do not all pass");
    lacks(&ran.out, "run on main too");
    lacks(&ran.out, "checks on the branch");

    // The target now passes, and would not once the team's file had joined it.
    let mended = "import os\nRATE = 0 if os.path.exists('m1.py') else 20\n";
    commit_on_main(&world, &[("tax.py", mended)]);
    let failed = land(&world, &[], 3);
    assert_eq!(failed["result"], "failed");
    has(&failed["checks"].to_string(), "test_rate");
    assert_eq!(ship(&world), "no");

    // What the target breaks by itself is no fault of the branch's.
    let broken = TAX_TEST.replace("test_rate", "test_later");
    commit_on_main(&world, &[WRONG_TAX, ("test_later.py", &broken)]);
    world.resume().exits(0).says("run on main too");
    has(&land(&world, &[], 0)["checks"].to_string(), "test_later");
}

#[test]
fn a_lint_or_a_build_that_only_the_branch_fails_is_a_no() {
    require("npm");
    let world = World::with_plan(ONE_TASK);
    let scripts = json!({"scripts": {"build": "test ! -e unbuilt", "lint": "test ! -e untidy"}});
    world.commit(&[("package.json", &scripts.to_string())]);
    world.sh("git branch main");
    world.commit(&[("untidy", "")]);
    world.start().exits(3).says("Can I ship this? No.");
    world.sh("git mv untidy unbuilt; git commit -qm Moved");
    world.resume().exits(3).says("npm run build");
}

#[test]
fn the_question_before_a_waiver_and_the_answer_after_it_name_the_test_that_the_work_breaks() {
    let mut world = branched();
    world.settings = ONE_ROUND.into();
    let hollow = complete("python3 -c 'import os'", &json!({}));
    let work = vec![write(WRONG_TAX.0, WRONG_TAX.1), hollow];
    world.cast(Cast::default().part(GENERATOR, "1", 1, work));
    world.start().exits(3);
    world.run(&["team", "inbox"]).says("test_rate");
    world.run(&["team", "waive", "1"]).exits(0);
    world.resume().exits(3).says("Can I ship this? No.");
    world.run(&["team", "report"]).says("test_rate");

    world.commit(&[TAX]);
    world.resume().exits(0).says("Only on trust.");
}

#[test]
fn an_earlier_run_s_waiver_counts_until_the_target_has_it() {
    let mut world = branched();
    world.settings = ONE_ROUND.into();
    let work = vec![feature("1"), complete("false", &json!({}))];
    world.cast(Cast::default().part(GENERATOR, "1", 1, work));
    world.start().exits(3);
    world.run(&["team", "waive", "1"]).exits(0);
    world.resume().exits(0);
    let waived = "1 task of an earlier run, which you waived";

    // By its commit, where its trail is gone.
    world.sh("git branch first; git rm -qr .agent-docs; git commit -qm Tidy");
    start_another(&world).exits(0).says(waived);
    assert_eq!(ship(&world), "on_trust");

    // By its trail, where its commit is gone.
    world
        .sh("git checkout first -- .agent-docs; git reset -q --soft main; git commit -qm Squashed");
    world.run(&["team", "report"]).says(waived);

    world.sh("git branch -f main first");
    assert_eq!(ship(&world), "after_a_look");
}

#[test]
fn a_missing_request_is_a_no_that_a_later_run_does_not_hide() {
    let world = branched();
    let missing = json!({"decision": "revise", "requests": [{"request": 1, "result": "missing", "evidence": "It crashes"}]});
    world.cast(Cast::default().part(EVALUATOR, "walk-v1", 0, walking(&missing)));
    world.wish(&["--yes"]).exits(3);
    assert_eq!(land(&world, &[], 3)["result"], "refused");
    start_another(&world)
        .exits(3)
        .says("An earlier run on this branch left 1 thing missing")
        .says(GOAL);
    assert_eq!(land(&world, &[], 3)["answer"]["ship"], "no");
}

#[test]
fn uncommitted_edits_are_named_and_do_not_ship() {
    let world = branched();
    world.start().exits(0);
    world.put("m1.py", "mine\n");
    let said = "The uncommitted edits to 1 file were not checked";
    world.run(&["team", "report"]).says(said).says("\"m1.py\"");
    world.run(&["team", "land"]).exits(0).says(said);
    has(&world.sh("git show main:m1.py"), "n * 2");
    assert_eq!(world.read("m1.py"), "mine\n");
}
