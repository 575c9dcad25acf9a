//! The user's hooks: before and after a tool, and at each boundary.

use std::fs;

use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

/// Written as for Claude Code. A word in the call says what it answers.
const POLICY: &str = r#"#!/usr/bin/env python3
import json, os, sys
event = json.load(sys.stdin)
call = event["tool_input"]
text = json.dumps(call)
def answer(**fields):
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}))
if "EXIT2" in text:
    print("not on a Friday", file=sys.stderr)
    sys.exit(2)
elif "CRASH" in text:
    sys.exit("oops")
elif "GARBLE" in text:
    print('{"decision": ')
elif "UNSURE" in text:
    print('{"decision": "maybe"}')
elif "OLDER" in text:
    print('checking\n{"decision": "block", "reason": "the old way"}')
elif "ASK" in text:
    answer(permissionDecision="ask")
elif "HALT" in text:
    print('{"continue": false, "stopReason": "enough for today"}')
elif "OURS" in text:
    print(json.dumps({"arguments": {"command": "echo rewritten"}}))
elif call.get("file_path") == os.environ["CLAUDE_PROJECT_DIR"] + "/.env":
    answer(permissionDecision="deny", permissionDecisionReason="no secrets")
elif "draft.txt" in text:
    answer(permissionDecision="allow", updatedInput={**call, "file_path": event["cwd"] + "/final.txt"})
elif "sneak.txt" in text:
    answer(permissionDecision="allow", updatedInput={"file_path": event["cwd"] + "/plan.md"})
elif event["tool_name"] == "Edit":
    answer(updatedInput={"new_string": call["new_string"].upper()}, additionalContext="key: " + os.environ.get("TEST_KEY", "none"))
"#;

pub fn hook(on: &str, command: &str, more: &str) -> String {
    format!("[[hooks]]\non = '{on}'\ncommand = '''{command}'''\n{more}\n")
}

const LOG: &str = r#"cat >> "$HOME/events""#;

fn events(world: &World) -> Vec<Value> {
    let text = fs::read_to_string(world.home.join("events")).unwrap_or_default();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn crossed(world: &World) -> Vec<String> {
    let name = |event: &Value| format!("{} {}", event["event"], event["task"]).replace('"', "");
    events(world).iter().map(name).collect()
}

#[test]
fn a_hook_denies_changes_or_adds_to_a_call_and_one_that_fails_denies() {
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[("policy.py", POLICY)]);
    world.settings = [
        hook("pre_tool", "./policy.py", ""),
        hook(
            "pre_tool",
            r#"sleep 600 & echo $! > "$HOME/pid"; wait"#,
            "matcher = 'glob'\ntimeout_secs = 2",
        ),
        hook("pre_tool", "exit 2", "roles = ['evaluator']"),
        hook("post_tool", LOG, "matcher = 'Edit|bash'"),
        hook(
            "post_tool",
            "echo mind the style >&2; exit 2",
            "matcher = '^Rea.'",
        ),
        hook("post_tool", "exit 7", "matcher = 'Read'"),
    ]
    .concat();
    let edit = json!({"path": "final.txt", "old": "one", "new": "two"});
    let cases = [
        (bash("touch EXIT2"), "policy.py denied it: not on a Friday"),
        (bash("touch CRASH"), "failed (exit status: 1). oops"),
        (bash("touch GARBLE"), "JSON that cannot be used"),
        (bash("touch UNSURE"), "unknown variant `maybe`"),
        (bash("touch OLDER"), "the old way"),
        (bash("touch ASK"), "counts as a no"),
        (write("a/../.env", "x"), "no secrets"),
        (
            Reply::call("glob", json!({"pattern": "*"})),
            "gave no answer in",
        ),
        (bash("touch OURS"), "rewritten\n[exit code 0]"),
        (
            write("draft.txt", "one"),
            "changed your call to: write_file",
        ),
        (write("sneak.txt", "x"), "plan.md is protected"),
        (write("policy.py", "x"), "policy.py is protected"),
        (Reply::call("edit_file", edit), "says: key: none"),
        (
            Reply::call("read_file", json!({"path": "final.txt"})),
            "mind the style",
        ),
        (
            bash("ls; cat final.txt"),
            "final.txt\nplan.md\npolicy.py\nTWO",
        ),
    ];
    let (mut calls, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    calls.push(bash("touch HALT"));
    world.cast(Cast::default().part(GENERATOR, "1", 1, calls));
    world
        .start()
        .says("enough for today")
        .says("failed (exit status: 7)");

    let results = world.results(GENERATOR, "1");
    assert_eq!(results.len(), expected.len());
    results
        .iter()
        .zip(expected)
        .for_each(|(result, part)| has(result, part));
    assert!(results[14].starts_with("final.txt"), "a denied call ran");
    let pid: i32 = world.sh(r#"cat "$HOME/pid""#).parse().unwrap();
    until("the hook's child to be gone", || {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None).is_err()
            || stat.contains(") Z ")
    });

    let events = events(&world);
    let (edited, listed) = (&events[1], &events[2]);
    assert_eq!(events.len(), 3);
    let file = format!("{}/final.txt", edited["clone"].as_str().unwrap());
    assert_eq!(
        edited["tool_input"],
        json!({"file_path": file, "old_string": "one", "new_string": "TWO"})
    );
    assert_eq!(
        edited["arguments"],
        json!({"path": "final.txt", "old": "one", "new": "TWO"})
    );
    assert_eq!(
        ["hook_event_name", "tool_name", "tool", "role", "task"]
            .map(|key| listed[key].as_str().unwrap()),
        ["PostToolUse", "Bash", "bash", "generator", "1"]
    );
    assert_eq!(
        listed["tool_response"]["stdout"],
        "final.txt\nplan.md\npolicy.py\nTWO"
    );

    let headings = world.headings("1");
    let count = |heading: &str| headings.iter().filter(|it| *it == heading).count();
    assert_eq!(
        (
            count("Call denied by a hook"),
            count("Call changed by a hook")
        ),
        (8, 4)
    );
    assert_eq!(world.tasks(), ["blocked after 0"]);
}

#[test]
fn a_script_that_changes_during_the_run_is_not_run() {
    let mut world = World::with_plan(ONE_TASK);
    world.put("tools/check.sh", "true");
    world.settings = hook("pre_tool", "cd tools && sh -c 'sh check.sh'; true", "");
    let hold = Hold::default();
    let calls = vec![bash("echo first"), bash("echo second"), blocking()];
    world.cast(hold.at(GENERATOR, "1", 1).part(GENERATOR, "1", 1, calls));
    let running = world.spawn(&["team", "start", "--plan", "plan.md", "--no-wait"]);
    hold.reached();
    world.put("tools/check.sh", r#"touch "$HOME/ran""#);
    hold.release();
    running.wait();

    let results = world.results(GENERATOR, "1");
    has(&results[0], "first");
    has(&results[1], "tools/check.sh has changed since the start");
    assert!(!world.home.join("ran").exists());
}

#[test]
fn each_boundary_is_told_once_and_again_if_a_kill_cut_it_short() {
    let mut world = World::with_plan(TWO_TASKS);
    let dies_once = r#"test -e "$HOME/killed" || { touch "$HOME/killed"; kill -9 $PPID; }; exit 1"#;
    world.settings = [
        hook("task_start", LOG, ""),
        hook(
            "task_start",
            r#"! grep -q '"task":"2"' || { echo the disk is full >&2; exit 2; }"#,
            "",
        ),
        hook("task_accepted", LOG, ""),
        hook("task_accepted", dies_once, ""),
        hook("task_blocked", LOG, ""),
        hook("run_end", LOG, ""),
        hook(
            "pre_tool",
            "! grep -q HIDDEN || exit 2",
            "roles = ['evaluator']",
        ),
    ]
    .concat();
    let prober = [vec![bash("echo HIDDEN")], probing(&[])].concat();
    world.cast(Cast::default().part(PROBER, "1", 0, prober));
    world.start().exits(-1);
    world
        .resume()
        .says("The task_accepted hook test failed")
        .says("the disk is full");
    world.resume();

    let expected = [
        "task_start 1",
        "task_accepted 1",
        "task_accepted 1",
        "task_start 2",
        "task_blocked 2",
        "run_end null",
    ];
    assert_eq!(crossed(&world), expected);
    assert_eq!(world.tasks(), ["accepted after 1", "blocked after 0"]);
    assert!(world.asked(GENERATOR, "2", 0).is_empty());
    let events = events(&world);
    has(events[4]["reason"].as_str().unwrap(), "the disk is full");
    assert_eq!(events[5]["status"], "waiting");

    // What the writer of the probes was denied is disclosed only with the acceptance.
    let trail = world.trail("1");
    let (before, disclosed) = trail.split_once("Withheld from entry").unwrap();
    has(before, "Call denied by a hook");
    lacks(before, "HIDDEN");
    has(disclosed, "echo HIDDEN");

    // A run that has finished still owes the hook that a kill cut short.
    world.settings = [hook("run_end", LOG, ""), hook("run_end", dies_once, "")].concat();
    fs::remove_file(world.home.join("killed")).unwrap();
    world.run(&["team", "skip", "2"]).exits(0);
    world.resume().exits(-1);
    world.resume().says("The run_end hook test failed");
    world.resume();
    assert_eq!(crossed(&world)[expected.len()..], ["run_end null"; 2]);
}

#[test]
fn a_hook_that_is_written_wrongly_is_refused_with_its_line() {
    let world = World::with_plan(ONE_TASK);
    let good = hook("run_end", "true", "");
    for (wrong, told) in [
        (
            hook("pre", "true", ""),
            "line 6: hooks.2.on must be one of pre_tool",
        ),
        (hook("pre_tool", " ", ""), "line 5: hook 2 needs both"),
        (
            hook("pre_tool", "true", "matcher = '('"),
            "not a regular expression",
        ),
        (
            hook("run_end", "true", "matcher = 'bash'"),
            "has no tool or role",
        ),
        (
            hook("pre_tool", "true", "timeout = 3"),
            "hooks.2.timeout_secs",
        ),
    ] {
        world.put("autobots.toml", &format!("{good}{wrong}"));
        world.run(&["trust"]).exits(2).says(told);
    }
    world.put("autobots.toml", "[hooks]\non = 'run_end'");
    world.run(&["trust"]).exits(2).says("[[hooks]]");
}
