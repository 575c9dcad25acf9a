//! Steering, stopping and detaching a team, and keeping its machine awake.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::{Reply, Seen};

fn times(seen: &Seen, text: &str) -> usize {
    seen.texts.concat().matches(text).count()
}

#[test]
fn a_steering_message_is_in_the_very_next_request_once_and_in_the_trail() {
    let (world, hold) = (World::with_plan(TWO_TASKS), Hold::default());
    let calls = after(vec![bash("echo a"), bash("echo b"), bash("echo c")], "1");
    let running = world
        .cast(hold.at(GENERATOR, "1", 1).part(GENERATOR, "1", 0, calls))
        .start_waiting();
    hold.reached();
    world
        .run(&["team", "say", "Generator", "Use <b>tabs</b>"])
        .exits(0)
        .says("next request");
    world.run(&["team", "say", "lead", "Be strict"]).exits(0);
    world
        .run(&["team", "say", "verifier", "Hi"])
        .exits(2)
        .says("generator, evaluator, lead");
    world
        .run(&["team", "say", "lead", " "])
        .exits(2)
        .says("empty");
    hold.release();
    running.wait().exits(0);

    let asked = world.asked(GENERATOR, "1", 0);
    assert_eq!(
        asked
            .iter()
            .map(|seen| times(seen, "Use <b>tabs</b>"))
            .collect::<Vec<_>>(),
        [0, 0, 1, 1, 1]
    );
    assert!(
        asked[2]
            .texts
            .last()
            .unwrap()
            .ends_with("</standing-state>")
    );
    let others = [
        world.asked(EVALUATOR, "1", 0),
        world.asked(GENERATOR, "2", 0),
    ]
    .concat();
    assert!(others.iter().all(|seen| times(seen, "tabs") == 0));
    assert_eq!(
        world.headings("1")[..2],
        ["Said to the Generator", "Said to the Lead"]
    );
    has(&world.trail("1"), "> Be strict");
    lacks(&world.trail("1"), "Use <b>");
    world
        .run(&["team", "say", "lead", "Late"])
        .exits(2)
        .says("every task is decided");
}

#[test]
fn a_hand_off_that_crosses_a_steering_message_waits_until_it_is_read() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let running = world.cast(hold.at(GENERATOR, "1", 1)).start_waiting();
    hold.reached();
    world
        .run(&["team", "say", "generator", "Mind the zero"])
        .exits(0);
    hold.release();
    running.wait().exits(0);
    let last = world.asked(GENERATOR, "1", 0).pop().unwrap();
    assert_eq!((last.turn, times(&last, "Mind the zero")), (2, 1));
    assert_eq!(world.tasks(), ["accepted after 1"]);
}

#[test]
fn words_said_during_a_retry_or_to_a_stopped_team_are_in_the_next_request_too() {
    let (world, hold, tries) = (
        World::with_plan(ONE_TASK),
        Hold::default(),
        AtomicUsize::new(0),
    );
    let (second, failure) = (
        Hold::default(),
        Reply {
            status: 500,
            ..Reply::text("down")
        },
    );
    let holds = (hold.clone(), second.clone());
    let cast = Cast::default().rule(move |_| match tries.fetch_add(1, Ordering::SeqCst) {
        0 => Some((holds.0.wait(), failure.clone()).1),
        1 => (holds.1.wait(), None).1,
        _ => None,
    });
    let running = world.cast(cast).start_waiting();
    hold.reached();
    world.run(&["team", "say", "generator", "First"]).exits(0);
    hold.release();
    second.reached();
    world.run(&["team", "stop"]).exits(0).says("has stopped");
    assert_eq!(world.status()["state"], "stopped");
    running.wait().exits(1).says("team resume");
    second.release();
    world
        .run(&["team", "stop", "--json"])
        .exits(0)
        .says(r#"{"stopped":false}"#);
    world
        .run(&["team", "say", "generator", "Second"])
        .exits(0)
        .says("team resume");
    world.resume().exits(0);
    let heard: Vec<_> = world.seen()[..3]
        .iter()
        .map(|seen| (times(seen, "First"), times(seen, "Second")))
        .collect();
    assert_eq!(heard, [(0, 0), (1, 0), (1, 1)]);
}

#[test]
fn only_the_user_with_the_token_can_give_orders_and_no_sandbox_sees_the_socket() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let look = bash(&format!(
        "ls '{}/.git/autobots/'control.*",
        world.repo.display()
    ));
    let running = world
        .cast(
            hold.at(GENERATOR, "1", 1)
                .part(GENERATOR, "1", 0, after(vec![look], "1")),
        )
        .start_waiting();
    hold.reached();
    assert_eq!(
        world.sh("cd .git/autobots; stat -c %a . control.sock control.token"),
        "700\n600\n600"
    );
    let stop = r#"import socket; s = socket.socket(socket.AF_UNIX); s.connect("control.sock"); s.send(b"[\"guess\", \"Stop\"]"); s.shutdown(1); print(s.recv(99))"#;
    assert_eq!(
        world.sh(&format!("cd .git/autobots; python3 -c '{stop}'")),
        "b''"
    );
    hold.release();
    running.wait().exits(0);
    has(&world.results(GENERATOR, "1")[0], "No such file");
}

#[test]
fn a_detached_team_outlives_its_command_and_takes_answers() {
    let world = World::with_plan(ONE_TASK);
    let asks =
        |seen: &Seen| (seen.offers(GENERATOR) && !seen.texts[0].contains("Euros")).then(blocking);
    let start = ["team", "start", "--plan", "plan.md", "--detach", "--json"];
    let started = world.cast(Cast::default().rule(asks)).run(&start).exits(0);
    assert_eq!(started.lines().last().unwrap()["kind"], "detached");
    let (id, _) = world.awaits("blocked");
    assert_eq!(world.status()["state"], "waiting");
    world.run(&start).exits(2).says("already running");
    world
        .run(&["team", "approve", &id])
        .exits(2)
        .says("team reply");
    world.run(&["team", "reply", &id, "Euros"]).exits(0);
    world.run(&["team", "tail"]).exits(0).says("That is task 1");
    assert_eq!(world.status()["state"], "done");
}

#[test]
fn a_detached_start_that_fails_says_why_with_its_exit_code() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\ndollars = 0".into();
    world
        .run(&["team", "start", "--plan", "plan.md", "--detach"])
        .exits(2)
        .says("limits.dollars must be a number above 0");
}

/// The login manager is stood in for by a script, which takes the same arguments.
#[test]
fn sleep_is_held_off_for_just_as_long_as_the_process_lives() {
    let (mut world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let log = world.home.join("inhibit.log");
    put(
        &world.home.join("bin/systemd-inhibit"),
        "#!/bin/sh\necho \"$1\" >~/inhibit.log; shift 3; \"$@\"; echo released >>~/inhibit.log\n",
    );
    world.env.push((
        "PATH".into(),
        format!("{}/bin:/usr/bin:/bin", world.home.display()),
    ));
    let running = world.cast(hold.at(GENERATOR, "1", 0)).start_waiting();
    hold.reached();
    let reads = |text: &str| std::fs::read_to_string(&log).is_ok_and(|log| log == text);
    until("the lock", || reads("--what=idle:sleep\n"));
    running.signal(Signal::SIGKILL);
    until("its release", || reads("--what=idle:sleep\nreleased\n"));
    hold.release();
}

/// Stopping the process stands in for sleep.
#[test]
fn after_a_sleep_the_request_whose_connection_died_is_made_again_at_once() {
    let (mut world, tries) = (World::with_plan(ONE_TASK), AtomicUsize::new(0));
    world.settings = "[limits]\nretries = 0\nstall_secs = 9999".into();
    let dead = Reply {
        stall_after: Some(1),
        ..Reply::call("bash", json!({"command": "true"}))
    };
    let cast = Cast::default()
        .rule(move |_| (tries.fetch_add(1, Ordering::SeqCst) == 0).then(|| dead.clone()));
    let running = world.cast(cast).start_waiting();
    until("the request", || !world.seen().is_empty());
    running.signal(Signal::SIGSTOP);
    std::thread::sleep(Duration::from_secs(11));
    running.signal(Signal::SIGCONT);
    until("another request", || world.seen().len() > 1);
    running.wait().exits(0).says("The machine slept for");
}
