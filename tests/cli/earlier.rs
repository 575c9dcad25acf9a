//! Earlier tasks' checks and probes guard later tasks, and the end of the run.

use std::sync::Mutex;

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const THREE_TASKS: &str = "- [ ] One\n- [ ] Two\n- [ ] Three\n";

/// Task 1 is guarded by a probe that needs `notes.txt`, which is no part of any task's own check.
fn guarded(plan: &str) -> (World, Cast) {
    let world = World::with_plan(plan);
    world.commit(&[("notes.txt", "notes\n")]);
    (
        world,
        Cast::default().part(
            PROBER,
            "1",
            0,
            probing(&[("The notes are kept", "cat notes.txt")]),
        ),
    )
}

fn breaking(task: &str) -> Vec<Reply> {
    after(vec![bash("rm notes.txt")], task)
}

#[test]
fn a_task_that_breaks_an_earlier_one_is_sent_back_with_the_output() {
    let (world, cast) = guarded(TWO_TASKS);
    let mending = [vec![write("notes.txt", "notes\n")], answering("2", "fixed")].concat();
    world.cast(
        cast.part(GENERATOR, "2", 1, breaking("2"))
            .part(GENERATOR, "2", 2, mending),
    );
    world
        .start()
        .exits(0)
        .says("Final check: 3 checks of accepted tasks, and none fails");

    assert_eq!(world.tasks(), ["accepted after 1", "accepted after 2"]);
    let briefing = &world.asked(GENERATOR, "2", 2)[0].texts[0];
    has(briefing, "Task 1's probe \"The notes are kept\" fails.");
    has(briefing, "notes.txt: No such file");
    assert!(world.asked(EVALUATOR, "2", 1).is_empty());
    lacks(&world.trail("2"), "Mismatch");
}

#[test]
fn the_lead_can_retire_a_check_that_the_task_outdates() {
    let (world, cast) = guarded(THREE_TASKS);
    world.cast(
        cast.part(GENERATOR, "2", 1, breaking("2"))
            .part(GENERATOR, "2", 2, answering("2", "pushback"))
            .part(LEAD, "2", 2, ruling("author")),
    );
    world.start().exits(0);
    assert_eq!(
        world.tasks(),
        ["accepted after 1", "accepted after 2", "accepted after 1"]
    );
    has(&world.trail("2"), "The earlier check of F1 is retired.");
    has(&world.trail("3"), "changes nothing that 1 check of");
    lacks(&world.trail("3"), "The notes are kept");

    world.run(&["team", "undo", "2", "--no-wait"]).exits(0);
    has(&world.trail("undo-1"), "\"The notes are kept\" holds");
    world.sh("git rm -q notes.txt; git commit -qm Tidy");
    world.resume().exits(3).says("The final check failed");
}

#[test]
fn a_check_that_the_user_broke_counts_against_no_task_and_fails_the_run_until_it_is_mended() {
    let (world, cast) = guarded(TWO_TASKS);
    world
        .cast(cast.clone().part(GENERATOR, "2", 0, vec![blocking()]))
        .start()
        .exits(3);
    world.sh("git rm -q notes.txt; git commit -qm Tidy");
    world.run(&["team", "reply", "2", "Euros"]).exits(0);
    world
        .cast(cast)
        .resume()
        .exits(3)
        .says("The final check failed")
        .says("notes.txt: No such file");

    assert_eq!(world.tasks(), ["accepted after 1", "accepted after 1"]);
    has(&world.trail("2"), "failed before this task too");
    assert_eq!(
        [&world.status()["state"], &world.status()["final_check"]],
        ["blocked", "failed"]
    );
    world
        .run(&["team", "inbox"])
        .says("Task 1's probe \"The notes are kept\" fails.");
    lacks(&world.resume().exits(3).out, "once more");

    world.commit(&[("notes.txt", "back")]);
    world.resume().exits(0).says("none fails");
    assert_eq!(world.status()["state"], "done");
}

#[test]
fn only_the_earlier_checks_that_a_change_can_touch_run_again_and_the_end_runs_all() {
    let world = World::with_plan("- [ ] One\n- [ ] Two\n- [ ] Three\n- [ ] Four\n");
    world.commit(&[
        ("rate.txt", "2"),
        ("limits.py", "MOST = 9\n"),
        ("plugins/a.txt", "ok"),
    ]);
    let probe = |code| format!("python3 -c 'import m1, glob; {code}'");
    let probes = probing(&[
        (
            "Data",
            &probe(r#"assert open("ra" + "te.txt").read() == "2""#),
        ),
        ("Imports", &probe("import limits")),
        (
            "Imports again",
            &probe("import limits; assert limits.MOST == 9"),
        ),
        (
            "Plugins",
            &probe(r#"assert all(open(f).read() == "ok" for f in glob.glob("plugins/*"))"#),
        ),
        (
            "Imports last",
            &probe("import limits; assert limits.MOST < 10"),
        ),
    ]);
    let breaking = bash(
        "echo 3 >rate.txt; echo 'MOST = 10' >limits.py; echo bad >plugins/b.txt
        printf 'import limits, unittest\\nclass T(unittest.TestCase):\\n  def test_most(self): self.assertEqual(limits.MOST, 10)\\n' >test_limits.py");
    world.cast(
        Cast::default()
            .part(PROBER, "1", 0, probes)
            .part(GENERATOR, "4", 1, after(vec![breaking], "4"))
            .part(GENERATOR, "4", 2, vec![blocking()]),
    );
    world.start().exits(3);
    has(&world.trail("2"), "\"Data\" holds");
    has(
        &world.trail("3"),
        "changes nothing that 6 checks of earlier tasks read",
    );
    lacks(&world.trail("3"), "\"Data\"");
    for verdict in [
        "Data\" fails",
        "Imports\" holds",
        "again\" fails",
        "Plugins\" fails",
        "last\" fails",
    ] {
        has(&world.trail("4"), verdict);
    }
    world.run(&["team", "skip", "4"]).exits(0);
    world.resume().exits(0).says("Final check: 8 checks");
}

#[test]
fn a_commit_that_is_taken_off_the_branch_leaves_the_status_too() {
    let (world, cast) = guarded(ONE_TASK);
    world.cast(cast).start().exits(0);
    world.sh("git rm -q notes.txt; git commit -qm Tidy");
    world
        .resume()
        .exits(3)
        .says("Not reviewed by the team: 1 commit");
    world.sh("git reset -q --hard HEAD~");
    world.resume().exits(0);
    assert_eq!(world.status()["unreviewed"], json!([]));
}

#[test]
fn a_go_check_runs_again_for_a_new_file_in_a_package_that_it_uses_and_not_for_other_work() {
    let mut world = World::with_plan("- [ ] One\n- [ ] Two\n- [ ] Three\n- [ ] Four\n");
    world.settings = "[verify]\ncheck = ''".into();
    let main =
        "package main\nimport \"shop/rate\"\nfunc main() { if rate.Most != 2 { panic(1) } }\n";
    world.commit(&[
        ("go.mod", "module shop\n"),
        ("rate/rate.go", "package rate\nvar Most = 2\n"),
        ("rate/rate_test.go", "package rate\n"),
        ("cmd/main.go", main),
    ]);
    let probes = probing(&[
        ("Rate", "cat m1.py && go run ./cmd"),
        ("Whole", "cat m1.py; : cargo test"),
    ]);
    let breaking = bash("printf 'package rate\\nfunc init() { Most = 3 }\\n' >rate/more.go");
    world.cast(
        Cast::default()
            .part(PROBER, "1", 0, probes)
            .part(GENERATOR, "4", 1, after(vec![breaking], "4"))
            .part(GENERATOR, "4", 2, answering("4", "pushback"))
            .part(LEAD, "4", 2, ruling("reviewer"))
            .part(GENERATOR, "4", 3, vec![blocking()]),
    );
    world.start().exits(3);
    has(&world.trail("2"), "\"Rate\" holds");
    lacks(&world.trail("3"), "\"Rate\"");
    has(&world.trail("3"), "\"Whole\" holds");
    has(&world.trail("4"), "\"Rate\" fails");
}

#[test]
fn a_waived_tasks_failing_check_guards_nothing() {
    let mut world = World::with_plan(TWO_TASKS);
    world.settings = "[limits]\nrounds = 1".into();
    world.cast(Cast::default().part(
        GENERATOR,
        "1",
        1,
        vec![feature("1"), complete("false", &json!({}))],
    ));
    world.start().exits(3);
    world.run(&["team", "waive", "1"]).exits(0);
    world.resume().exits(0).says("Final check: 1 check of");
    lacks(&world.trail("2"), "Task 1's check");
}

#[test]
fn what_the_budget_does_not_reach_is_named_and_caught_at_the_end() {
    let (mut world, _) = guarded(TWO_TASKS);
    world.settings = "[limits]\ncommand_secs = 20\n[verify]\ncheck = 'true'".into();
    // The slow one names the file that task 2 adds, so it goes first, and uses up the two seconds.
    let probes = probing(&[
        ("Slow", "test ! -e m2.py || sleep 3"),
        ("The notes are kept", "cat n*.txt"),
    ]);
    world.cast(
        Cast::default()
            .part(PROBER, "1", 0, probes)
            .part(GENERATOR, "2", 1, breaking("2")),
    );
    world
        .start()
        .exits(3)
        .says("Not reached in time")
        .says("The final check failed");
    assert_eq!(
        world.status()["tasks"][1]["label"],
        "accepted, proof incomplete"
    );
    has(&world.trail("2"), "\"Slow\" holds");
    has(&world.trail("2"), "\"The notes are kept\" was not reached");
}

#[test]
fn a_final_check_that_is_cut_short_shows_in_the_status_and_is_resumed() {
    let mut world = World::with_plan(TWO_TASKS);
    let gate = world.home.with_file_name("gate");
    put(&gate.join("open"), "");
    world.settings = format!("[sandbox]\nread = [{gate:?}]");
    let waiting = format!("until test -e {}/open; do sleep 0.1; done", gate.display());
    // The user commits after task 1, so its checks have yet to pass on the tip.
    let mut commit = world.command("bash");
    commit.args([
        "-ec",
        &format!(
            "echo x > mine; git add mine; git commit -qm Mine; rm {}/open",
            gate.display()
        ),
    ]);
    let once = Mutex::new(Some(commit));
    let skip = Reply::call("propose_skip", json!({"reason": "Nothing to do."}));
    world.cast(
        Cast::default()
            .rule(move |seen| {
                let mut commit = once
                    .lock()
                    .unwrap()
                    .take_if(|_| is(seen, GENERATOR, "2", 0))?;
                assert!(commit.output().unwrap().status.success());
                None
            })
            .part(PROBER, "1", 0, probing(&[("Waits", &waiting)]))
            .part(GENERATOR, "2", 1, vec![skip]),
    );
    let running = world.spawn(&["team", "start", "--plan", "plan.md", "--no-wait"]);
    until("the final check", || {
        world
            .run(&["team", "status"])
            .out
            .contains("running once more")
    });
    drop(running);
    until("the run's end", || world.status()["state"] == "stopped");
    assert_eq!(world.status()["final_check"], "due");

    put(&gate.join("open"), "");
    world
        .resume()
        .exits(0)
        .says("running 2 checks of accepted tasks once more");
    lacks(&world.resume().exits(0).out, "Final check");
    assert!(world.asked(PROBER, "2", 0).is_empty());
}
