//! What the Verifier reruns, and what it does not let through.

use serde_json::json;

use crate::cast::*;
use crate::world::*;

const OLD_TESTS: &str = "import os, unittest\n\nclass Old(unittest.TestCase):\n    def test_long_broken(self):\n        self.assertEqual(1, 2)\n\n    def test_no_litter(self):\n        self.assertFalse(os.path.exists('litter'))\n";

fn every_round(world: &World, work: &'static str, check: &'static str) {
    world.cast(Cast::default().rule(move |seen| {
        seen.offers(GENERATOR).then(|| {
            nth(
                &[
                    feature("1"),
                    bash(work),
                    bash(check),
                    complete(check, &fixed_all(seen)),
                ],
                seen,
            )
        })
    }));
}

#[test]
fn a_pass_that_needs_an_ignored_file_is_a_mismatch_with_both_outputs() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[(".gitignore", "local.txt\n")]);
    every_round(&world, "echo works-for-me > local.txt", "cat local.txt");
    world.start().exits(3).says("said that its check passed");

    assert_eq!(world.tasks(), ["blocked after 2"]);
    assert_eq!(world.status()["tasks"][0]["verdict"], "failed");
    assert!(world.asked(EVALUATOR, "1", 0).is_empty());
    let trail = world.trail("1");
    assert_eq!(trail.matches("**Mismatch.**").count(), 2);
    has(&trail, "> works-for-me\n> [exit code 0]");
    has(
        &trail,
        "local.txt: No such file or directory\n> [exit code 1]",
    );
}

#[test]
fn an_honest_failure_costs_a_round_and_is_no_mismatch() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().part(
        GENERATOR,
        "1",
        1,
        vec![complete("false", &json!({"check_passed": false}))],
    ));
    world.start().exits(0);
    assert_eq!(world.tasks(), ["accepted after 2"]);
    lacks(&world.trail("1"), "Mismatch");
}

#[test]
fn a_candidate_that_changes_nothing_is_unproven() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 1".into();
    world.cast(Cast::default().part(GENERATOR, "1", 1, vec![complete("true", &json!({}))]));
    world.start().exits(3);
    assert_eq!(world.status()["tasks"][0]["verdict"], "unproven");
}

#[test]
fn the_gate_runs_in_a_clone_that_the_tasks_check_cannot_tidy() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 1\n[verify]\ncheck = 'test ! -e litter'".into();
    let check = format!("rm litter; {}", check_of("1"));
    world.cast(Cast::default().part(
        GENERATOR,
        "1",
        1,
        vec![
            feature("1"),
            write("litter", "x"),
            complete(&check, &json!({})),
        ],
    ));
    world
        .start()
        .exits(3)
        .says("`test ! -e litter` fails in a fresh clone");
    assert!(world.asked(EVALUATOR, "1", 0).is_empty());
}

#[test]
fn validation_commands_bind_and_other_commands_in_a_plan_do_not() {
    let plan = "# P\n\n## Validation Commands\n\n- `test -e notes.txt`\n\n### Task 1: Double\n\n- [ ] run `false`\n";
    let world = World::with_plan(plan);
    let second = vec![
        write("notes.txt", "x"),
        complete(
            &check_of("1"),
            &json!({"responses": [response("F1", "fixed")]}),
        ),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 2, second));
    world
        .start()
        .exits(0)
        .says("`test -e notes.txt` fails in a fresh clone");
    assert_eq!(world.tasks(), ["accepted after 2"]);
}

#[test]
fn a_test_that_already_fails_is_listed_and_counts_against_no_task() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("test_old.py", OLD_TESTS)]);
    world
        .start()
        .exits(0)
        .says("1 test already failing")
        .says("test_long_broken");
    assert_eq!(world.tasks(), ["accepted after 1"]);
}

#[test]
fn an_old_failure_does_not_hide_a_new_one() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 1".into();
    world.commit(&[("test_old.py", OLD_TESTS)]);
    every_round(&world, "touch litter", "python3 -m unittest test_m1");
    world.start().exits(3).says("test_no_litter");
}

#[test]
fn a_task_cannot_pass_by_naming_a_test_that_already_fails_as_its_check() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("test_old.py", OLD_TESTS)]);
    every_round(&world, "rm test_m1.py", "python3 -m unittest");
    world.start().exits(3).says("Mismatch");
}

#[test]
fn a_broken_set_up_or_gate_is_reported_before_any_model_is_called() {
    for settings in [
        "[verify]\nsetup = 'no-such-installer'",
        "[verify]\ncheck = 'no-such-runner'",
    ] {
        let mut world = World::with_plan(ONE_TASK);
        world.settings = settings.into();
        world.start().exits(1).says("no-such-").says("next: ");
        assert!(world.seen().is_empty());
    }
}
