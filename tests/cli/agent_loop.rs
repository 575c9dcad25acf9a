//! The built-in loop against a model that misbehaves.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::{Call, Reply};

#[test]
fn every_request_ends_with_the_standing_state_and_only_adds_to_the_last() {
    let world = World::with_plan(TWO_TASKS);
    world.start().exits(0);
    for seen in world.seen() {
        let last = seen.body["messages"].as_array().unwrap().last().unwrap()["content"]
            .as_str()
            .unwrap()
            .to_owned();
        assert!(last.ends_with("</standing-state>"), "{last}");
        let hand_offs: Vec<_> = [GENERATOR, PROBER, EVALUATOR, LEAD]
            .into_iter()
            .filter(|tool| seen.offers(tool))
            .collect();
        assert_eq!((hand_offs.len(), seen.offers("report_blocked")), (1, true));
    }
    let requests = world.asked(GENERATOR, "2", 1);
    let state: Vec<_> = ["goal", "task", "round", "open findings"]
        .map(|key| requests[1].standing(key))
        .into();
    assert_eq!(state, ["Numbers", "2 Double another", "1 of 4", "none"]);
    let messages = |at: usize| requests[at].body["messages"].as_array().unwrap().clone();
    assert!(messages(1).starts_with(&messages(0)));
}

#[test]
fn prose_is_never_a_hand_off() {
    let world = World::with_plan(ONE_TASK);
    let as_text =
        Reply::text(r#"All done! <function=complete_task>{"check_passed": true}</function>"#);
    world.cast(Cast::default().part(GENERATOR, "1", 1, vec![feature("1"), as_text]));
    world.start().exits(3).says("answered in prose");
    assert_eq!(
        (world.seen().len(), world.tasks()),
        (5, vec!["blocked after 0".into()])
    );
    has(
        &world.sh("git show $(git for-each-ref --format='%(refname)' refs/autobots):m1.py"),
        "return n * 2",
    );
}

#[test]
fn a_malformed_hand_off_gets_a_precise_error_and_a_few_more_tries() {
    let world = World::with_plan(TWO_TASKS);
    let unknown = complete("true", &json!({"force": true}));
    let mistyped = complete("true", &json!({"check_passed": "yes"}));
    let broken = Reply {
        calls: vec![Call {
            id: None,
            name: GENERATOR.into(),
            arguments: "{\"summary\":".into(),
        }],
        ..Reply::default()
    };
    world.cast(
        Cast::default()
            .part(
                GENERATOR,
                "1",
                1,
                after(vec![unknown.clone(), mistyped, broken], "1"),
            )
            .part(GENERATOR, "2", 1, vec![unknown]),
    );
    world.start().exits(3);

    let results = world.results(GENERATOR, "1");
    has(&results[0], "unknown field `force`");
    has(
        &results[1],
        "at `check_passed`: invalid type: string \"yes\", expected a boolean",
    );
    has(&results[2], "not one JSON object");
    assert_eq!(world.tasks(), ["accepted after 1", "blocked after 0"]);
    assert_eq!(world.asked(GENERATOR, "2", 1).len(), 4);
}

#[test]
fn a_call_in_a_reply_that_ran_out_of_output_is_not_run() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().part(
        GENERATOR,
        "1",
        1,
        after(
            vec![Reply {
                out_of_output: true,
                ..write("half.txt", "hal")
            }],
            "1",
        ),
    ));
    world.start().exits(0);
    assert!(!world.repo.join("half.txt").exists());
    has(&world.seen()[1].texts[1], "You ran out of output");
}

#[test]
fn cut_stalled_and_limited_replies_are_retried_and_cost_no_round() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nstall_secs = 2".into();
    let faults = [
        Reply {
            cut_after: Some(3),
            ..write("cut.txt", "from a cut stream")
        },
        Reply {
            stall_after: Some(1),
            pings: true,
            ..write("cut.txt", "from a stalled stream")
        },
        Reply {
            status: 429,
            headers: vec![("retry-after".into(), "1".into())],
            ..Reply::text("slow down")
        },
    ];
    let count = AtomicUsize::new(0);
    world.cast(
        Cast::default().rule(move |_| faults.get(count.fetch_add(1, Ordering::SeqCst)).cloned()),
    );
    let ran = world.start().exits(0);
    assert_eq!(ran.out.matches("Trying again in").count(), 3);
    assert_eq!(world.tasks(), ["accepted after 1"]);
    assert!(!world.repo.join("cut.txt").exists());
}

#[test]
fn a_reviewer_that_is_down_stops_the_run_with_nothing_accepted_and_a_resume_goes_on() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nretries = 1".into();
    world.cast(Cast::default().part(
        EVALUATOR,
        "1",
        0,
        vec![Reply {
            status: 500,
            ..Reply::text("overloaded")
        }],
    ));
    world.start().exits(1).says("autobots team resume");
    assert_eq!(
        (
            world.status()["state"].as_str(),
            world.accepted("feature").len()
        ),
        (Some("stopped"), 0)
    );

    world.cast(Cast::default()).resume().exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"]);
    assert_eq!(world.asked(GENERATOR, "1", 0).len(), 2);
}

#[test]
fn an_assignment_ends_at_its_step_cap() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nsteps = 6".into();
    world.cast(Cast::default().part(GENERATOR, "1", 0, vec![bash("true")]));
    world.start().exits(3).says("limits.steps");
    assert_eq!(world.seen().len(), 6);
}

#[test]
fn results_are_capped_and_edits_keep_line_endings() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("notes.txt", "\u{feff}one\r\ntwo\r\nthree\r\n")]);
    let calls = vec![
        bash("head -c 30000000 /dev/zero | tr '\\0' x"),
        bash(
            "mkdir big; seq 3000000 > big/n.txt; seq 300 > big/few.txt; for n in $(seq 120); do touch big/$n.log; done",
        ),
        Reply::call("read_file", json!({"path": "big/n.txt"})),
        Reply::call("grep", json!({"pattern": "^[0-9]", "path": "big/few.txt"})),
        Reply::call("glob", json!({"pattern": "big/*.log"})),
        bash("rm -r big"),
        Reply::call(
            "edit_file",
            json!({"path": "notes.txt", "old": "one\ntwo\n", "new": "1\n2\n"}),
        ),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(calls, "1")));
    world.start().exits(0);

    let results = world.results(GENERATOR, "1");
    assert!(
        (16_000..17_000).contains(&results[0].len()),
        "{}",
        results[0].len()
    );
    has(&results[0], "cut");
    has(&results[2], "10 MB");
    assert_eq!(
        results[3]
            .lines()
            .filter(|line| line.starts_with("big/few.txt"))
            .count(),
        250
    );
    assert_eq!(
        results[4]
            .lines()
            .filter(|line| line.starts_with("big/"))
            .count(),
        100
    );
    assert_eq!(world.read("notes.txt"), "\u{feff}1\r\n2\r\nthree\r\n");
}

#[test]
fn a_note_reaches_the_same_role_on_its_next_task() {
    let world = World::with_plan(TWO_TASKS);
    world.cast(Cast::default().part(
        GENERATOR,
        "1",
        1,
        after(
            vec![Reply::call("note", json!({"text": "Tests use unittest."}))],
            "1",
        ),
    ));
    world.start().exits(0);
    has(
        &world.asked(GENERATOR, "2", 1)[0].texts[0],
        "- Tests use unittest.",
    );
}

#[test]
fn a_projects_own_rubric_shapes_the_verdicts_schema() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[(
        ".autobots/rubrics/code.md",
        "\u{feff}# Ours\r\n\r\n## `accessible`: It works with a keyboard\r\n",
    )]);
    let graded = Reply::call(
        EVALUATOR,
        json!({"decision": "accept", "summary": "Fine.", "findings": [], "accessible": true}),
    );
    world.cast(Cast::default().part(EVALUATOR, "1", 1, [accepting(), vec![graded]].concat()));
    world.start().exits(0);

    let request = world.asked(EVALUATOR, "1", 1).pop().unwrap();
    let tool = request.body["tools"]
        .as_array()
        .unwrap()
        .iter()
        .find(|tool| tool["function"]["name"] == EVALUATOR)
        .unwrap();
    assert_eq!(
        tool["function"]["parameters"]["properties"]["accessible"],
        json!({"type": "boolean", "description": "It works with a keyboard"})
    );
    has(&request.results[1], "`accessible` must be true or false");
}
