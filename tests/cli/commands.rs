//! The commands around a run.

use serde_json::Value;

use crate::world::*;

#[test]
fn the_demo_says_it_is_scripted_and_shows_a_dispute_and_an_acceptance() {
    let mut world = World::empty();
    world
        .env
        .push(("TMPDIR".into(), world.home.display().to_string()));
    let ran = world.run(&["demo"]).exits(0).says("SCRIPTED");
    ran.says("wrote 1 hidden probe")
        .says("Finding F1")
        .says("Pushback on F2")
        .says("ruling on F2")
        .says("Task accepted")
        .says("shows as $100.07");
    assert_eq!(
        world.sh("cd \"$HOME\"/autobots-demo-*/shop; python3 -B shop.py 5000"),
        "$50.00"
    );
    let trail = world.sh("cat \"$HOME\"/autobots-demo-*/shop/.agent-docs/review/*/1.md");
    let (_, shown) = include_str!("../../README.md")
        .split_once("```text\n")
        .unwrap();
    let mut lines = trail.lines();
    for line in shown.lines().take_while(|line| *line != "```") {
        assert!(
            lines.any(|own| own == line),
            "the README's {line:?} is not in the trail"
        );
    }
    world.sh(&format!(
        "cd \"$HOME\"/autobots-demo-*/shop; '{}' team land; git diff --exit-code main",
        env!("CARGO_BIN_EXE_autobots")
    ));
    assert!(
        world.seen().is_empty(),
        "the demo called the user's own model"
    );
}

#[test]
fn with_json_every_line_of_a_run_is_an_object_with_a_time_and_a_kind() {
    let world = World::with_plan(ONE_TASK);
    let ran = world
        .run(&["--json", "team", "start", "--plan", "plan.md", "--yes"])
        .exits(0);
    let lines: Vec<Value> = ran
        .out
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    for line in &lines {
        chrono::DateTime::parse_from_rfc3339(line["at"].as_str().unwrap()).unwrap();
    }
    let kinds: Vec<_> = lines
        .iter()
        .map(|line| line["kind"].as_str().unwrap())
        .filter(|kind| !["info", "notice"].contains(kind))
        .collect();
    assert_eq!(
        kinds,
        [
            "task_started",
            "hand_off",
            "probes",
            "evidence",
            "verdict",
            "accepted",
            "final_check",
            "run_ended"
        ]
    );
    has(&world.read(".git/autobots/log"), "tool call");
}

#[test]
fn init_writes_settings_that_doctor_accepts_and_never_overwrites_them() {
    let world = World::with_plan(ONE_TASK);
    world.run(&["init"]).exits(0);
    world
        .run(&["doctor"])
        .exits(0)
        .says("bubblewrap")
        .says("test/maker")
        .says("All set");
    world.put("autobots.toml", "[limits]\nround = 2\n");
    world.run(&["init"]).exits(0).says("left as it is");
    world
        .run(&["doctor"])
        .exits(2)
        .says("line 2")
        .says("rounds");
    assert!(world.seen().is_empty());
}

#[test]
fn doctor_names_what_is_missing_and_the_fix() {
    let mut world = World::with_plan(ONE_TASK);
    world.env.push(("TEST_KEY".into(), "wrong-key-1234".into()));
    let report = world.spawn(&["doctor", "--json"]).wait().exits(1).json();
    let failed: Vec<_> = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|check| check["ok"] == false)
        .collect();
    assert_eq!(
        (failed.len(), failed[0]["name"].as_str()),
        (1, Some("models"))
    );
    has(failed[0]["fix"].as_str().unwrap(), "TEST_KEY");
}

#[test]
fn status_before_any_run_says_how_to_start_one() {
    World::with_plan(ONE_TASK)
        .run(&["team", "status"])
        .exits(2)
        .says("autobots team start --plan FILE");
}
