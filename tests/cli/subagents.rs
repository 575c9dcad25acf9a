//! Subagents: in the background, with a fresh conversation, a step cap and no more rights than their parent.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::{Reply, Seen};

fn start(kind: &str, brief: &str) -> Reply {
    Reply::call("subagent", json!({"kind": kind, "brief": brief}))
}

fn wait() -> Reply {
    Reply::call("await_subagents", json!({}))
}

fn is_briefed(seen: &Seen, brief: &str) -> bool {
    seen.system.starts_with("You are a subagent") && seen.texts[0].contains(brief)
}

fn last_of(world: &World, brief: &str) -> Seen {
    world
        .seen()
        .into_iter()
        .rfind(|seen| is_briefed(seen, brief))
        .unwrap()
}

#[test]
fn a_subagent_works_while_its_parent_goes_on_and_no_hand_off_passes_its_report() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let (held, done) = (hold.clone(), || complete(&check_of("1"), &json!({})));
    let cast = Cast::default()
        .rule(move |seen| {
            is_briefed(seen, "Write m1").then(|| {
                held.wait();
                nth(&[feature("1"), Reply::text("I wrote m1.py.")], seen)
            })
        })
        .part(
            GENERATOR,
            "1",
            0,
            vec![
                bash("echo PARENTS_SECRET"),
                start("general", "Write m1"),
                done(),
                wait(),
                done(),
            ],
        );
    let running = world.cast(cast).start_waiting();
    hold.reached();
    until("the parent to go on", || {
        world.asked(GENERATOR, "1", 0).len() == 4
    });
    assert_eq!(world.status()["subagents"][0]["status"], "running");
    hold.release();
    running.wait().exits(0);

    let parent = world.asked(GENERATOR, "1", 0).pop().unwrap();
    has(&parent.results[2], "Not handed off: a subagent");
    assert_eq!(parent.texts.concat().matches("I wrote m1.py.").count(), 1);
    lacks(
        &last_of(&world, "Write m1").body.to_string(),
        "PARENTS_SECRET",
    );
    let stored = &world.status()["subagents"][0];
    assert_eq!(
        json!([stored["kind"], stored["status"], stored["report"]]),
        json!(["general", "done", "I wrote m1.py."])
    );
    assert_eq!(world.tasks(), ["accepted after 1"]);
}

#[test]
fn each_kind_has_no_more_rights_than_it_should_and_all_have_a_step_cap() {
    let mut world = World::empty();
    world.settings = "[limits]\nsteps = 8".into();
    let tries = [
        write("x", "x"),
        bash("touch made; ls"),
        tell("Hi"),
        blocking(),
        start("general", "more"),
        Reply::text("Tried."),
    ];
    let starts = |last| {
        vec![
            start("explore", "job-e"),
            start("verification", "job-v"),
            start("general", "job-g"),
            wait(),
            last,
        ]
    };
    let cast = Cast::default()
        .rule(|seen| is_briefed(seen, "job-g").then(|| bash(&format!("echo {}", seen.turn))))
        .rule(move |seen| is_briefed(seen, "job-").then(|| nth(&tries, seen)))
        .part(
            PLANNER,
            "plan-v1",
            0,
            vec![start("general", "job-p"), wait(), plan(&["1"], &json!({}))],
        )
        .part(GENERATOR, "1", 0, starts(blocking()));
    world.cast(cast).wish(&["--yes"]).exits(3);

    for (brief, shell) in [
        ("job-e", "read-only"),
        ("job-v", "made\n"),
        ("job-p", "Read-only file system"),
    ] {
        let results = last_of(&world, brief).results;
        has(&results[1], shell);
        [0, 2, 3, 4]
            .iter()
            .for_each(|at| has(&results[*at], "has no tool"));
    }
    let status = world.status();
    assert_eq!(
        (
            &status["subagents"][3]["status"],
            last_of(&world, "job-g").turn
        ),
        (&json!("failed"), 7)
    );
    lacks(&world.run(&["team", "inbox"]).out, "Hi");
}

#[test]
fn after_a_kill_the_parent_is_told_that_its_subagent_did_not_finish() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let held = hold.clone();
    let cast = Cast::default()
        .rule(move |seen| {
            is_briefed(seen, "Look").then(|| (held.wait(), Reply::text("Too late.")).1)
        })
        .part(
            GENERATOR,
            "1",
            0,
            vec![start("explore", "Look"), wait(), blocking()],
        );
    let running = world.cast(cast).start_waiting();
    until("the parent to wait", || {
        world.asked(GENERATOR, "1", 0).len() == 2
    });
    running.signal(Signal::SIGKILL);
    running.wait();
    hold.release();
    world.resume().exits(3);
    has(
        &world.asked(GENERATOR, "1", 0).pop().unwrap().texts.concat(),
        "(interrupted)",
    );
    assert_eq!(world.status()["subagents"][0]["status"], "interrupted");
}
