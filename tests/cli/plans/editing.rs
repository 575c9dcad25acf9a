//! A plan's file that the user changes while the team has it.

use serde_json::json;

use crate::cast::*;
use crate::world::*;

const V1: &str = "plan-v1";

/// Runs the plan, and makes the edit while the first task is being built.
fn edited_mid_run(world: &World, edit: impl FnOnce()) -> Ran {
    let hold = Hold::default();
    world.cast(hold.at(GENERATOR, "1", 0));
    let running = world.spawn(&["team", "start", "--plan", "plan.md", "--no-wait"]);
    hold.reached();
    edit();
    hold.release();
    running.wait()
}

#[test]
fn tasks_that_are_added_reworded_and_removed_take_effect_once_the_file_is_saved() {
    let world = World::with_plan("- [ ] Double one\n- [ ] Double two\n- [ ] Sell the data\n");
    let edited = "- [ ] Double one\n- [ ] Double two\n  And zero.\n- [ ] A new thing\n";
    edited_mid_run(&world, || world.put("plan.md", edited))
        .exits(0)
        .says("has gained this task: A new thing");

    assert_eq!(world.accepted("feature"), ["1", "2", "3a"]);
    has(&world.asked(GENERATOR, "2", 0)[0].texts[0], "And zero.");
    has(
        &world.run(&["team", "inbox"]).out,
        "no longer asks for task 3, \"Sell the data\"",
    );
    assert_eq!(world.read("plan.md"), edited.replace("[ ]", "[x]"));
    let asked = world.seen().len();
    world.start().exits(0).says("already has a run here");
    assert_eq!(world.seen().len(), asked);
}

#[test]
fn a_change_that_comes_too_late_or_is_unclear_is_asked_about() {
    let world = World::with_plan(ONE_TASK);
    let edited = format!("{ONE_TASK}  Negative ones too.\n- Maybe triple it\n");
    edited_mid_run(&world, || world.commit(&[("plan.md", &edited)]))
        .exits(3)
        .says("You changed task 1 in plan.md");
    assert_eq!(world.accepted("feature"), ["1"]);

    world.run(&["team", "reply", "1a", "yes"]).exits(0);
    world
        .resume()
        .exits(3)
        .says("\"Maybe triple it\", has no box");
    has(
        &world.asked(GENERATOR, "1a", 0)[0].texts[0],
        "Negative ones",
    );
    world.run(&["team", "skip", "2"]).exits(0);
    world.resume().exits(0);
    assert_eq!(world.accepted("feature"), ["1", "1a"]);
}

#[test]
fn a_task_that_is_saved_on_the_default_branch_after_the_end_is_built_alone() {
    let world = World::with_plan("## Step 1: Double a number\n");
    world.sh("git branch -M main");
    world.start().exits(0);
    let branch = world.status()["branch"].as_str().unwrap().to_owned();

    world.sh(
        "git checkout -qb other; echo '## Step 7: Elsewhere' >> plan.md; git commit -qam Other",
    );
    world.resume().exits(0);
    world.sh("git checkout -q main; echo '## Step 2: Double another' >> plan.md");
    world.start().exits(0);
    assert_eq!(world.accepted(&branch), ["1", "2"]);

    world.sh("echo 'Depends on: Step 9' >> plan.md");
    world.resume().exits(3).says("no such task");
}

#[test]
fn an_edit_goes_to_the_planner_with_the_reply_and_a_plain_yes_approves() {
    let world = World::empty();
    world.wish(&[]).exits(3);
    let path = world.version("v1.1-plan.md");
    let edited = world.read(&path) + "- Example: a refund is free\n";
    world.put(&path, &edited);
    world
        .run(&["team", "reply", V1, "Yes, but round it"])
        .exits(0);
    world.resume().exits(3);

    let told = &world.asked(PLANNER, V1, 2)[0].texts[0];
    has(told, "Yes, but round it");
    has(told, "+- Example: a refund is free");
    assert_eq!(world.read(&world.version("v1.1-edited-plan.md")), edited);
    assert_eq!(world.sh("git status --porcelain"), "");

    world.run(&["team", "reply", V1, "Looks good!"]).exits(0);
    world.resume().exits(0);
    assert_eq!(world.status()["planning"][0]["rounds"], json!(2));
    lacks(&world.read(".git/autobots-corrections.md"), "Looks good");

    let path = world.version("v1.2-plan.md");
    world.put(&path, &(world.read(&path) + "\n## Task 2: Double more\n"));
    world.resume().exits(0);
    assert_eq!(world.accepted("feature"), ["1", "2"]);
}
