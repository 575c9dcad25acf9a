//! A conversation that is interrupted, a clone that is deleted, and a user who commits meanwhile.

use nix::sys::signal::Signal;

use crate::cast::*;
use crate::world::*;

fn counting() -> Vec<autobots_testkit::scripted::Reply> {
    after(
        vec![
            bash("echo one >> log.txt"),
            tell("Halfway"),
            bash("echo two >> log.txt"),
        ],
        "1",
    )
}

#[test]
fn a_conversation_carries_on_from_its_last_whole_turn_with_its_files_even_if_the_clone_is_gone() {
    for (kind, signal) in [
        ("anthropic", Signal::SIGKILL),
        ("openai-responses", Signal::SIGTERM),
        ("openai", Signal::SIGKILL),
    ] {
        let (mut world, hold) = (World::with_plan(ONE_TASK), Hold::default());
        world.kind = kind;
        let running = world
            .cast(
                hold.at(GENERATOR, "1", 2)
                    .part(GENERATOR, "1", 0, counting()),
            )
            .start_waiting();
        hold.reached();
        running.signal(signal);
        running.wait();
        hold.release();
        world.sh("rm -rf ~/.cache/autobots; for f in .git/autobots/runs/*/conversations/*; do printf '{\"assis' >> $f; done");
        world.resume().exits(0);

        let asked = world.asked(GENERATOR, "1", 0);
        assert_eq!(
            asked.iter().map(|seen| seen.turn).collect::<Vec<_>>(),
            [0, 1, 2, 2, 3, 4]
        );
        assert_eq!(
            (&asked[3].results, &asked[3].texts[..2]),
            (&asked[2].results, &asked[2].texts[..2])
        );
        has(&asked[3].texts[2], "has resumed");
        assert_eq!(
            (world.read("log.txt"), world.tasks()),
            ("one\ntwo\n".into(), vec!["accepted after 1".into()])
        );
    }
}

#[test]
fn a_turn_that_was_cut_short_is_undone_and_says_nothing_twice() {
    let world = World::with_plan(ONE_TASK);
    let turn = |then: &str| {
        let mut reply = tell("Halfway");
        reply
            .calls
            .extend(bash(&format!("echo two >> log.txt; {then}")).calls);
        Cast::default().part(
            GENERATOR,
            "1",
            0,
            after(vec![bash("echo one >> log.txt"), reply], "1"),
        )
    };
    let running = world.cast(turn("sleep 600")).start_waiting();
    until("the command", || {
        world
            .sh("cat ~/.cache/autobots/*/work/generator/log.txt || true")
            .contains("two")
    });
    running.signal(Signal::SIGKILL);
    running.wait();
    world.cast(turn("true")).resume().exits(0);
    assert_eq!(world.read("log.txt"), "one\ntwo\n");
    assert_eq!(world.trail("1").matches("Halfway").count(), 1);
}

#[test]
fn a_resumed_evaluator_keeps_the_credit_for_what_it_ran() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let running = world.cast(hold.at(EVALUATOR, "1", 1)).start_waiting();
    hold.reached();
    running.signal(Signal::SIGKILL);
    running.wait();
    hold.release();
    world.resume().exits(0);
    assert_eq!(
        world
            .asked(EVALUATOR, "1", 0)
            .iter()
            .map(|seen| seen.turn)
            .collect::<Vec<_>>(),
        [0, 1, 1]
    );
    has(&world.trail("1"), "$ ls");
}

#[test]
fn a_clone_that_is_deleted_under_a_live_role_costs_no_round_and_no_work() {
    for (role, turn) in [(GENERATOR, 1), (EVALUATOR, 0)] {
        let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
        let cast = hold.at(role, "1", turn).rule(|seen| {
            let has_work = seen.offers(GENERATOR) && seen.texts[0].contains("your work so far");
            has_work.then(|| complete(&check_of("1"), &serde_json::json!({})))
        });
        let running = world.cast(cast).start_waiting();
        hold.reached();
        world.sh("rm -rf ~/.cache/autobots");
        hold.release();
        running.wait().exits(0).says("its clone was deleted");
        assert_eq!(world.tasks(), ["accepted after 1"]);
    }
}

#[test]
fn the_users_commits_are_adopted_as_not_reviewed_and_what_they_break_counts_against_no_task() {
    let (mut world, hold) = (World::with_plan(TWO_TASKS), Hold::default());
    world.settings = "[verify]\ncheck = 'python3 -m unittest test_own'".into();
    let test = "import unittest\nclass T(unittest.TestCase):\n    def test_own(self):\n        self.assertEqual(1, 1)\n";
    world.commit(&[("test_own.py", test)]);
    let running = world.cast(hold.at(EVALUATOR, "1", 0)).start_waiting();
    hold.reached();
    world.commit(&[("test_own.py", &test.replace("1, 1", "1, 2"))]);
    let own = world.sh("git rev-parse HEAD");
    hold.release();
    running
        .wait()
        .exits(3)
        .says("adopts and has not reviewed")
        .says("The branch fails a check of the project's own.");

    assert_eq!(world.tasks(), ["accepted after 1", "accepted after 1"]);
    has(&world.trail("1"), "## Commits not reviewed by the team");
    has(&world.trail("1"), &format!("{own} By the user (Test)"));
    lacks(&world.trail("2"), "not reviewed");
    assert_eq!(
        world.status()["unreviewed"],
        serde_json::json!([{"id": own, "author": "Test", "subject": "By the user"}])
    );
}

#[test]
fn what_a_background_command_wrote_is_saved_after_a_call_that_only_looks() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let calls = vec![
        bash(
            "mkfifo /tmp/go /tmp/done; (echo > /tmp/go; echo late > late.txt; echo > /tmp/done) &",
        ),
        bash("cat /tmp/go /tmp/done"),
        blocking(),
    ];
    let cast = hold.at(GENERATOR, "1", 2).part(GENERATOR, "1", 0, calls);
    let _running = world.cast(cast).start_waiting();
    hold.reached();
    let kept = "git show $(git for-each-ref --format='%(refname)' refs/autobots):late.txt";
    assert_eq!(world.sh(kept), "late");
    hold.release();
}
