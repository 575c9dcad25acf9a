//! A blocked task's question, and the ways to answer it.

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

/// The Generator asks about task 1 until it has been told the currency.
fn asking() -> Cast {
    Cast::default().rule(|seen| {
        let tell = Reply::call(
            "message_human",
            json!({"text": "The README is out of date."}),
        );
        (is(seen, GENERATOR, "1", 0) && !seen.texts[0].contains("The human answered: Euros"))
            .then(|| nth(&[write("draft.txt", "so far"), tell, blocking()], seen))
    })
}

#[test]
fn a_reply_to_a_stopped_team_reaches_the_generator_with_its_work_intact() {
    let world = World::with_plan(TWO_TASKS);
    world
        .cast(asking())
        .start()
        .exits(3)
        .says("Question: Which currency?")
        .says("autobots team reply 1");
    assert_eq!(world.status()["state"], "blocked");
    let inbox = world.run(&["team", "inbox", "--json"]).exits(0).json();
    assert_eq!(inbox[0]["id"], "1");
    has(
        inbox[1]["text"].as_str().unwrap(),
        "The README is out of date.",
    );
    let before = world.trail("1");

    world
        .run(&["team", "reply", "2", "Euros"])
        .exits(2)
        .says("Blocked tasks: 1");
    world
        .run(&["team", "waive", "1"])
        .exits(2)
        .says("nothing to accept");
    world
        .run(&[
            "team",
            "reply",
            "1",
            "Euros, and the key is sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123",
        ])
        .exits(0)
        .says("team resume");
    world.resume().exits(0);

    assert_eq!(
        (world.accepted("feature"), world.read("draft.txt")),
        (vec!["1".into(), "2".into()], "so far".into())
    );
    assert!(world.trail("1").starts_with(&before));
    has(&world.trail("1"), "> Euros, and the key is \\[redacted]");
    assert_eq!(world.trail("1").matches("## Block reported").count(), 1);
}

#[test]
fn a_waiting_team_takes_a_reply_and_finishes() {
    let world = World::with_plan(ONE_TASK);
    let running = world
        .cast(asking())
        .spawn(&["team", "start", "--plan", "plan.md"]);
    until("the team to wait", || {
        world
            .run(&["team", "status"])
            .out
            .contains("waiting for you")
    });
    world
        .run(&["team", "skip", "7"])
        .exits(2)
        .says("not a blocked task");
    world
        .run(&["team", "reply", "1", "Euros"])
        .exits(0)
        .says("carries on");
    running
        .wait()
        .exits(0)
        .says("Nothing more can be done until you answer");
}

#[test]
fn only_the_human_can_take_failed_work_and_it_is_marked() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 1".into();
    world
        .cast(Cast::default().part(
            GENERATOR,
            "1",
            1,
            vec![feature("1"), complete("false", &json!({}))],
        ))
        .start()
        .exits(3);
    world.run(&["team", "waive", "1"]).exits(0);
    world
        .resume()
        .exits(0)
        .says("accepted without proof, on the human's word");
    has(
        &world.sh("git log -1 --format=%B; cat m1.py"),
        "Autobots-Outcome: accepted without proof",
    );
    assert_eq!(
        world.headings("1").last().unwrap(),
        "Accepted without proof, on the human's word"
    );
}

#[test]
fn a_skipped_task_frees_those_that_waited() {
    let world = World::with_plan(TWO_TASKS);
    world.cast(asking()).start().exits(3);
    world.run(&["team", "skip", "1"]).exits(0);
    world.resume().exits(0);
    assert_eq!(world.tasks(), ["skipped after 0", "accepted after 1"]);
}
