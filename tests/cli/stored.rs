//! What an earlier release stored opens whole. The files are a run of that release's demo, and its own views of it.

mod whole_run;

use serde_json::Value;

use crate::world::*;

#[test]
fn a_journal_of_format_1_gives_the_same_trail_and_status() {
    let world = World::with_plan(ONE_TASK);
    let status: Value =
        serde_json::from_str(include_str!("../stored/journal-1.status.json")).unwrap();
    let run = status["run"].as_str().unwrap();
    world.put(".git/autobots/current", run);
    world.put(
        &format!(".git/autobots/runs/{run}/journal.jsonl"),
        include_str!("../stored/journal-1.jsonl"),
    );

    assert_eq!(
        world.run(&["trail", "show"]).exits(0).out,
        include_str!("../stored/journal-1.trail.txt")
    );
    let now = world.status();
    for (key, value) in status.as_object().unwrap() {
        assert_eq!(&now[key], value, "{key}");
    }
    assert!(now["spending"]["total"]["unpriced_tokens"].as_u64() > Some(0));
}
