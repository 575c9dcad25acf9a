//! What requests cost. `benches/peers` measures the same beside other programs.

use std::time::Duration;

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::{Reply, Seen};

/// Of version 2.1.358, in bytes, as `benches/peers/run.py --only requests` prints it.
const CLAUDE_CODES_FIRST_REQUEST: usize = 51_600;

fn size(seen: &Seen) -> usize {
    seen.body.to_string().len()
}

#[test]
fn a_generators_first_request_is_a_quarter_of_claude_codes() {
    let mut world = World::with_plan(ONE_TASK);
    world.kind = "anthropic";
    let cast = Cast::default().part(GENERATOR, "1", 0, vec![blocking()]);
    world.cast(cast).start().exits(3);
    let size = size(&world.seen()[0]);
    assert!(size <= CLAUDE_CODES_FIRST_REQUEST / 4, "{size} bytes");
}

#[test]
fn a_generator_is_told_how_to_dispute_only_once_it_has_findings() {
    let world = World::with_plan(ONE_TASK);
    let cast = Cast::default().part(EVALUATOR, "1", 1, faulting("It should triple."));
    world.cast(cast).start().exits(0);
    let advice = include_str!("../../roles/findings.md");
    lacks(&world.asked(GENERATOR, "1", 1)[0].system, advice);
    has(&world.asked(GENERATOR, "1", 2)[0].system, advice);
}

#[test]
fn nine_tenths_of_a_thirty_call_task_repeat_the_request_before() {
    let world = World::with_plan(ONE_TASK);
    let calls = (0..30).map(|number| bash(&format!("seq {number} 400")));
    let replies = calls.chain([blocking()]).collect();
    let cast = Cast::default().part(GENERATOR, "1", 0, replies);
    world.cast(cast).start().exits(3);

    // In the order in which a provider's cache reads them.
    let prompt = |seen: &Seen| format!("{}{}", seen.body["tools"], seen.body["messages"]);
    let prompts: Vec<_> = world.seen().iter().map(prompt).collect();
    let shared = |pair: &[String]| {
        let bytes = pair[0].bytes().zip(pair[1].bytes());
        bytes.take_while(|(old, new)| old == new).count()
    };
    let repeated: usize = prompts.windows(2).map(shared).sum();
    let sent = prompts.concat().len();
    assert_eq!(prompts.len(), 31);
    assert!(repeated * 10 >= sent * 9, "{repeated} of {sent} bytes");
}

/// Task 2 covers all but the last two. Every role has left as many notes as it is shown, at full length.
#[test]
fn task_200_opens_with_at_most_a_quarter_more_than_task_1() {
    let tasks = (1..=200).map(|number| format!("- [ ] Write page {number} of the manual\n"));
    let world = World::with_plan(&format!("# Manual\n\n{}", tasks.collect::<String>()));
    let cast = Cast::default().rule(|seen| {
        let task = task_of(seen);
        let mut first = bash(&format!("echo text > page{task}.md"));
        let note = |number| Reply::call("note", json!({"text": format!("{number}").repeat(500)}));
        if task == "1" {
            first
                .calls
                .extend((0..9).flat_map(|number| note(number).calls));
        }
        let covered = (3..199)
            .filter(|_| task == "2")
            .map(|id: u32| id.to_string());
        let done =
            json!({"summary": "It is written. ".repeat(20), "covers": covered.collect::<Vec<_>>()});
        let last = match () {
            () if seen.offers(GENERATOR) => complete(&format!("test -s page{task}.md"), &done),
            () if seen.offers(PROBER) => probing(&[]).remove(0),
            () => verdict("accept", &[]),
        };
        Some(nth(&[first, last], seen))
    });
    world.cast(cast).start().exits(0);

    for role in [GENERATOR, PROBER, EVALUATOR] {
        let [first, last] = ["1", "200"].map(|task| world.asked(role, task, 0).remove(0));
        has(&last.standing("task"), "200 Write page 200");
        has(&last.texts[0], &"8".repeat(300));
        let sizes = (size(&first), size(&last));
        assert!(sizes.1 * 4 <= sizes.0 * 5, "{role}: {sizes:?} bytes");
    }
}

#[test]
fn a_team_that_waits_for_the_human_calls_no_model() {
    let world = World::with_plan(ONE_TASK);
    let cast = Cast::default().part(GENERATOR, "1", 0, vec![blocking()]);
    let running = world.cast(cast).start_waiting();
    until("the team to wait", || {
        let status = world.run(&["team", "status"]);
        status.out.contains("waiting for you")
    });
    // Every watcher looks at least twice in this time.
    std::thread::sleep(Duration::from_millis(1500));
    world.run(&["team", "skip", "1"]).exits(0);
    running.wait().exits(0);
    assert_eq!(world.seen().len(), 1);
}
