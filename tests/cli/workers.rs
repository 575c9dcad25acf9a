//! `[workers]` and `autobots worker`. What needs a Temporal server is in `workers/`, behind the feature.

#[cfg(feature = "workers")]
mod fleet;
#[cfg(feature = "workers")]
mod jobs;
#[cfg(feature = "workers")]
mod troubles;

use crate::jobs::independent;
use crate::world::*;

const VERIFY: [&str; 5] = ["verify", "--base", "HEAD", "--check", "true"];

#[test]
fn a_repo_cannot_name_a_server_a_remote_or_a_key_until_it_is_trusted() {
    let world = World::with_plan(ONE_TASK);
    let table =
        "[workers]\nserver = 'http://127.0.0.1:9'\nremote = 'theirs'\napi_key_env = 'TEST_KEY'\n";
    world.commit(&[("autobots.toml", table)]);
    world
        .run(&VERIFY)
        .exits(2)
        .says("workers.server = \"http://127.0.0.1:9\"")
        .says("workers.remote = \"theirs\"")
        .says("workers.api_key_env = \"TEST_KEY\"")
        .says("autobots trust");
    world.run(&["trust"]).exits(0);
    lacks(&world.run(&VERIFY).err, "autobots trust");
}

#[test]
fn half_a_table_is_refused_and_does_not_leave_checks_on_this_machine() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[workers]\nqueue = 'linux'".into();
    world
        .run(&VERIFY)
        .exits(2)
        .says("[workers] has no `server`");
    world.settings = "[workers]\nserver = 'http://127.0.0.1:9'".into();
    world
        .run(&VERIFY)
        .exits(2)
        .says("[workers] has no `remote`");
}

#[cfg(not(feature = "workers"))]
#[test]
fn a_build_without_workers_says_how_to_get_them_and_runs_nothing_in_their_place() {
    let mut world = World::with_plan(ONE_TASK);
    world.run(&["worker"]).exits(2).says("--features workers");
    world.settings = "[workers]\nserver = 'http://127.0.0.1:9'\nremote = 'origin'".into();
    world.run(&VERIFY).exits(2).says("--features workers");
    world.start().exits(2).says("--features workers");
    assert!(world.seen().is_empty());
    world.run(&["doctor"]).exits(1).says("--features workers");
}

/// Checks that share a loopback could meet on a port, so they go one at a time.
#[test]
fn with_no_workers_no_more_checks_run_at_once_than_there_are_cores() {
    let cores = std::thread::available_parallelism().unwrap().get();
    for (settings, most) in [("", cores), ("[sandbox]\nnetwork = true", 1)] {
        let mut world = World::with_plan(&independent(3));
        world.settings = settings.into();
        world.start_with(&["--jobs", "3"]).exits(0);
        let (mut open, mut peak) = (0, 0);
        for line in world
            .sh("cat $(find .git/autobots -name stream.jsonl)")
            .lines()
        {
            let line: serde_json::Value = serde_json::from_str(line).unwrap();
            if line["role"] == "verifier" && line["tool"] == "check" {
                open = if line["kind"] == "call" {
                    open + 1
                } else {
                    open - 1
                };
                peak = peak.max(open);
            }
        }
        assert!(
            (most.min(2)..=most).contains(&peak),
            "{peak} at once, with {settings:?}"
        );
    }
}
