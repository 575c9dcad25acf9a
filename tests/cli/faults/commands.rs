//! Commands that would hang, flood or outlive the run, and git inside the sandbox.

use std::fs;

use serde_json::json;

use crate::cast::*;
use crate::crash::killer::survivors;
use crate::soak::census::family;
use crate::world::*;
use autobots_testkit::scripted::Reply;

#[test]
fn no_command_hangs_on_a_pipe_or_a_prompt_or_outlives_a_run_that_ends_well() {
    let world = World::with_plan(ONE_TASK);
    // A call that waited for any of these would end at its deadline, with no exit code.
    let timed = |command| Reply::call("bash", json!({"command": command, "timeout_secs": 30}));
    let calls = [
        "sleep 600 & echo hi",
        "setsid sleep 600 & echo hi",
        "cat; echo hi",
        "git config core.editor 'sleep 600'; git commit --allow-empty || echo hi",
        "git config core.pager 'sleep 600'; git --paginate log -1 --format=tformat:hi",
        "read answer </dev/tty || echo hi",
        "(trap '' TERM HUP; while sleep 0.1; do echo >> /tmp/grows; done) & echo hi",
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(calls.map(timed).into(), "1")));
    world.start().exits(0);
    for result in &world.results(GENERATOR, "1")[..calls.len()] {
        assert!(result.ends_with("hi\n[exit code 0]"), "{result}");
    }
    assert_eq!(survivors(&world), [""; 0]);
}

#[test]
fn a_flood_from_a_command_or_a_check_leaves_memory_records_and_requests_small() {
    const FLOOD: &str = "printf A; head -c 300000000 /dev/zero | tr -c x x; printf Z";
    let (mut world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    world.settings = format!("[verify]\ncheck = '{FLOOD}'");
    let cast = hold.at(EVALUATOR, "1", 1);
    let cast = cast.part(GENERATOR, "1", 1, after(vec![bash(FLOOD)], "1"));
    let cast = cast.part(EVALUATOR, "1", 1, vec![bash(FLOOD), verdict("accept", &[])]);
    let running = world.cast(cast).start_waiting();
    hold.reached();
    let peak_kilobytes = |id: u32| -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
        let figure = status.split_once("VmHWM:")?.1.split_whitespace().next();
        figure?.parse().ok()
    };
    let peaks = family(running.id()).into_iter().filter_map(peak_kilobytes);
    let peak = peaks.max().unwrap();
    hold.release();
    running.wait().exits(0);

    assert!(peak < 200_000, "{peak} KB");
    let result = &world.results(GENERATOR, "1")[0];
    assert!(result.starts_with("Axx") && result.contains("xxZ"));
    has(result, "299983618 bytes cut");
    let sizes = world.seen().into_iter().map(|it| it.body.to_string().len());
    assert!(sizes.max() < Some(100_000));
    let kept = world.sh("du -sk --apparent-size .git/autobots | cut -f1");
    assert!(kept.parse::<u64>().unwrap() < 1000, "{kept} KB");
}

#[test]
fn git_works_in_the_sandbox_of_a_run_in_a_linked_worktree() {
    let mut world = World::with_plan(ONE_TASK);
    world.sh("git worktree add -q -b side '../side tree'");
    world.repo = world.repo.with_file_name("side tree");
    world.settings = "[verify]\ncheck = 'git rev-parse HEAD && git status'".into();
    let replies = vec![
        feature("1"),
        bash("git add m1.py && git status --short && git diff --cached"),
        complete(&check_of("1"), &json!({})),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 1, replies));
    world.start().exits(0);
    let staged = &world.results(GENERATOR, "1")[1];
    has(staged, "A  m1.py");
    has(staged, "+    return n * 2\n[exit code 0]");
    assert_eq!(world.accepted("side"), ["1"]);
}
