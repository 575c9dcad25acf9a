//! `team replan`: the next version of a plan, during a run or after it.

use serde_json::json;

use crate::cast::*;
use crate::world::*;

const V2: &str = "plan-v2";

#[test]
fn a_replan_after_a_standard_run_sees_what_stands_and_rebuilds_none_of_it() {
    let world = World::with_plan(TWO_TASKS);
    let mut changed = planned("1");
    changed["title"] = json!("Triple a number");
    let mut repeated = planned("1");
    repeated["title"] = json!("Double a number");
    let calls = vec![
        plan(&[], &json!({"tasks": [changed]})),
        plan(&[], &json!({"tasks": [repeated, planned("3")]})),
    ];
    let cast = Cast::default()
        .part(GENERATOR, "2", 0, vec![blocking()])
        .part(PLANNER, V2, 0, calls);
    world.cast(cast).start().exits(3);
    assert!(
        world
            .seen()
            .iter()
            .all(|seen| !seen.offers(PLANNER) && !seen.tools.is_empty())
    );

    world
        .run(&[
            "team",
            "replan",
            "Forget the second; do a third",
            "--no-wait",
        ])
        .exits(3)
        .says("Finished, and not built again: 1.")
        .says("New: task 3")
        .says("Dropped: task 2, Double another");
    let opening = &world.asked(PLANNER, V2, 0)[0].texts[0];
    for known in [
        "Forget the second; do a third",
        "[accepted] Task 1: Double a number",
        "[blocked] Task 2",
        "The task names no currency.",
    ] {
        has(opening, known);
    }
    has(&world.results(PLANNER, V2)[0], "add a task with a new id");
    assert_eq!(world.tasks(), ["accepted after 1", "blocked after 0"]);
    world.run(&["team", "approve", V2]).exits(0);
    world.start().exits(0).says("already has a run here");

    assert_eq!(world.accepted("feature"), ["1", "3"]);
    assert_eq!(
        (world.asked(GENERATOR, "1", 0).len(), world.tasks().len()),
        (2, 2)
    );
    lacks(&world.run(&["team", "inbox"]).out, "is blocked");
    world
        .run(&["trail", "show", "2"])
        .exits(0)
        .says("Block reported");
}

#[test]
fn a_replan_during_a_run_waits_for_the_task_boundary_and_then_holds_the_old_plan() {
    let (world, hold) = (World::empty(), Hold::default());
    let cast = hold
        .at(GENERATOR, "1", 0)
        .part(PLANNER, "plan-v1", 0, vec![plan(&["1", "2"], &json!({}))])
        .part(PLANNER, V2, 0, vec![plan(&["3"], &json!({}))]);
    let running =
        world
            .cast(cast)
            .spawn(&["team", "start", GOAL, "--detach", "--no-wait", "--yes"]);
    running.wait().exits(0);
    hold.reached();
    world
        .run(&["team", "replan", "Not m2"])
        .exits(0)
        .says("once its present task has ended");
    world.run(&["team", "replan", "Rather m3"]).exits(0);
    hold.release();
    world.run(&["team", "tail"]).exits(0);
    assert_eq!(world.tasks(), ["accepted after 1", "pending after 0"]);
    assert!(
        world
            .asked(EVALUATOR, "1", 0)
            .iter()
            .all(|seen| !seen.texts[0].contains("Not m2"))
    );
    has(
        &world.asked(PLANNER, V2, 0)[0].texts[0],
        "Not m2\n\nRather m3",
    );

    world
        .run(&["team", "replan", "Once more", "--no-wait"])
        .exits(3)
        .says("Plan v2.2");
    world.run(&["team", "deny", V2]).exits(0);
    world.resume().exits(0);
    assert_eq!(world.accepted("feature"), ["1", "2"]);
    lacks(&world.asked(GENERATOR, "2", 0)[0].texts[0], "Not m2");
}

#[test]
fn days_later_the_planners_wake_with_what_they_knew_and_the_old_version_stays_as_it_was() {
    let world = World::with_plan(ONE_TASK);
    let note =
        autobots_testkit::scripted::Reply::call("note", json!({"text": "Modules are named mN."}));
    let cast = Cast::default()
        .part(PLANNER, "plan-v1", 1, vec![note, plan(&["1"], &json!({}))])
        .part(CRITIC, "plan-v1", 1, vec![critique(&["Mind the zero."])])
        .part(
            PLANNER,
            V2,
            0,
            vec![plan(&["1", "2"], &json!({"spec": "Two of them."}))],
        );
    world.cast(cast).wish(&["--yes", "--worktree"]).exits(0);
    let branch = world.status()["branch"].as_str().unwrap().to_owned();
    let before = world.sh(&format!("git rev-parse {branch}"));
    world.run(&["team", "gc"]).exits(0);
    world
        .run(&["team", "replan", "Another one", "--yes", "--no-wait"])
        .exits(0);

    let opening = &world.asked(PLANNER, V2, 0)[0].texts[0];
    for known in [
        GOAL,
        "Another one",
        "A number is doubled.",
        "Modules are named mN.",
        "Mind the zero.",
    ] {
        has(opening, known);
    }
    has(&world.asked(GENERATOR, "2", 0)[0].texts[0], "Two of them.");
    assert_eq!(world.accepted(&branch), ["1", "2"]);
    assert_eq!(
        world.sh(&format!(
            "git diff --name-only --diff-filter=a {before} {branch}"
        )),
        ""
    );
    has(&world.trail(V2), "> Another one");
    has(&world.trail("walk-v2"), "## Walk-through");
}

#[test]
fn a_replan_that_comes_during_the_final_check_is_taken_up_by_the_same_run() {
    let world = World::with_plan(TWO_TASKS);
    let hold = Hold::default();
    // The user's commit leaves the final check something to run, and makes it hang.
    let slow = format!("test ! -e slow || sleep 600; {}", check_of("1"));
    let cast = hold
        .at(GENERATOR, "2", 0)
        .part(
            GENERATOR,
            "1",
            0,
            vec![feature("1"), complete(&slow, &json!({}))],
        )
        .part(
            GENERATOR,
            "2",
            0,
            vec![autobots_testkit::scripted::Reply::call(
                "propose_skip",
                json!({"reason": "Done already."}),
            )],
        );
    let _running = world
        .cast(cast.part(PLANNER, V2, 0, vec![plan(&["3"], &json!({}))]))
        .start_waiting();
    hold.reached();
    world.commit(&[("slow", "")]);
    hold.release();
    until("the final check", || world.status()["final_check"] == "due");
    world.run(&["team", "replan", "One more"]).exits(0);
    has(&world.awaits("plan").1, "New: task 3");
    assert_eq!(world.status()["state"], "waiting");
}
