//! The four watchers, and the way of their notices to the human.

use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::cast::*;
use crate::desktop::Desktop;
use crate::world::*;
use autobots_testkit::receiver::Receiver;
use autobots_testkit::scripted::Reply;

const START: [&str; 6] = ["team", "start", "--plan", "plan.md", "--no-wait", "--json"];
const RESUME: [&str; 4] = ["team", "resume", "--no-wait", "--json"];

/// A world whose notices the test can read while the team runs.
fn watched(plan: &str, settings: &str) -> (World, Receiver) {
    let (mut world, receiver) = (World::with_plan(plan), Receiver::start());
    world.settings = format!("{settings}\n{}", receiver.sink("webhook"));
    (world, receiver)
}

#[track_caller]
fn hears(receiver: &Receiver, text: &str) {
    until(text, || {
        receiver
            .each("text")
            .iter()
            .any(|heard| heard.contains(text))
    });
}

/// Task 1 sends a message and is accepted. Task 2 is blocked.
fn eventful() -> Cast {
    Cast::default()
        .part(
            GENERATOR,
            "1",
            0,
            after(vec![tell("The README is stale.")], "1"),
        )
        .part(GENERATOR, "2", 0, vec![blocking()])
}

#[test]
fn each_event_is_reported_once_with_or_without_file_notifications_and_across_restarts() {
    for polls in [false, true] {
        let (mut world, receiver) = watched(TWO_TASKS, "");
        world
            .env
            .extend(polls.then(|| ("AUTOBOTS_POLL".into(), "1".into())));
        let running = world.cast(eventful()).start_waiting();
        hears(&receiver, "Which currency?");
        hears(&receiver, "That is task 1");
        world.run(&["team", "stop"]).exits(0);
        let ran = running.wait();
        let commit = world.status()["tasks"][0]["commit"].as_str().unwrap()[..7].to_owned();
        let ([accepted], [message, question]) =
            (&ran.notices("commit")[..], &ran.notices("inbox")[..])
        else {
            panic!("{}", ran.out);
        };
        has(accepted, &commit);
        has(message, "The README is stale.");
        for part in [
            "What happened: The task names",
            "Tasks that wait for it",
            "We recommend:",
            "autobots team reply 2",
        ] {
            has(question, part);
        }

        let again = world.run(&RESUME).exits(3);
        assert_eq!(
            [again.notices("commit"), again.notices("inbox")].concat(),
            [""; 0]
        );
        let mut topics = receiver.each("topic");
        topics.sort();
        assert_eq!(topics, ["accepted", "ended", "message", "question"]);
    }
}

#[test]
fn a_watcher_that_crashes_is_restarted_and_repeats_nothing() {
    for watcher in ["commit", "inbox", "stuck_tool", "tail"] {
        let mut world = World::with_plan(TWO_TASKS);
        world
            .env
            .push(("AUTOBOTS_FAILPOINT".into(), format!("{watcher}:9999")));
        let ran = world
            .cast(eventful())
            .run(&[&START[..], &["--tail"]].concat())
            .exits(3);
        has(
            &ran.out,
            &format!("The {watcher} watcher crashed, and restarts in 200 ms"),
        );
        assert_eq!(
            (ran.notices("commit").len(), ran.notices("inbox").len()),
            (1, 2),
            "{}",
            ran.out
        );
        let told = ran
            .lines()
            .into_iter()
            .filter(|line| line["kind"] == "call" && line["tool"] == "message_human");
        assert_eq!(told.count(), 1);
    }
}

#[test]
fn an_acceptance_is_reported_though_the_lead_never_learns_of_it() {
    let mut world = World::with_plan(ONE_TASK);
    world
        .env
        .push(("AUTOBOTS_FAILPOINT".into(), "landed:99".into()));
    let ran = world.run(&START).exits(1);
    assert_eq!(
        (ran.notices("commit").len(), world.tasks()),
        (1, vec!["active after 1".into()])
    );
    world.env.clear();
    assert_eq!(world.run(&RESUME).exits(0).notices("commit"), [""; 0]);
}

#[test]
fn a_stalled_model_a_rate_limit_and_a_silent_command_are_told_apart_and_each_clears() {
    let (world, receiver) = watched(ONE_TASK, "[watch]\nstuck_after_secs = 2");
    let (hold, limited) = (Hold::default(), AtomicUsize::new(0));
    let limit = Reply {
        status: 429,
        headers: vec![("retry-after".into(), "5".into())],
        ..Reply::text("slow down")
    };
    let cast = hold
        .at(GENERATOR, "1", 0)
        .rule(move |seen| {
            (seen.turn == 1 && limited.fetch_add(1, Ordering::SeqCst) == 0).then(|| limit.clone())
        })
        .part(
            GENERATOR,
            "1",
            0,
            after(vec![bash("true"), bash("sleep 5; echo survived")], "1"),
        );
    let running = world.cast(cast).start_waiting();
    hears(
        &receiver,
        "A stalled model: the Generator's request to test/maker",
    );
    hold.release();
    let notices = running.wait().exits(0).notices("stuck_tool");
    let starts: Vec<_> = notices
        .iter()
        .filter(|text| text.contains("Generator"))
        .map(|text| text.split(':').next().unwrap())
        .collect();
    assert_eq!(
        starts,
        [
            "A stalled model",
            "Cleared",
            "A rate limit",
            "Cleared",
            "A silent command",
            "Cleared"
        ]
    );
    has(
        &notices.concat(),
        "bash call `sleep 5; echo survived` has printed nothing",
    );
    has(&world.results(GENERATOR, "1")[1], "survived");
    assert_eq!(world.tasks(), ["accepted after 1"]);
}

#[test]
fn a_slow_suite_is_reported_once_then_neither_killed_nor_nagged_about_and_printing_is_life() {
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[("suite", "#!/bin/sh\nsleep 6\n")]);
    world.settings = "[watch]\nstuck_after_secs = 3\n[verify]\ncheck = './suite'".into();
    let calls = vec![
        bash("sh suite --verbose 2>&1 | tail"),
        bash("for n in $(seq 25); do echo $n; sleep 0.2; done"),
    ];
    let ran = world
        .cast(Cast::default().part(GENERATOR, "1", 0, after(calls, "1")))
        .run(&START)
        .exits(0);
    let notices = ran.notices("stuck_tool");
    let about = |text: &str| {
        notices
            .iter()
            .filter(|notice| notice.contains(text) && !notice.starts_with("Cleared"))
            .count()
    };
    assert_eq!(
        (
            about("suite"),
            about("the Verifier's check call `./suite`"),
            about("seq 25")
        ),
        (1, 1, 0),
        "{notices:?}"
    );
    has(&world.results(GENERATOR, "1")[0], "exit code 0");
}

#[test]
fn an_install_or_a_build_may_be_silent_but_not_a_server_that_follows_one() {
    let mut world = World::with_plan(ONE_TASK);
    let scripts =
        r#"{"scripts": {"build": "sleep 3", "dev": "sleep 3", "postinstall": "sleep 3"}}"#;
    world.settings =
        "[watch]\nstuck_after_secs = 2\n[verify]\nsetup = 'sleep 3'\ncheck = 'true'".into();
    let calls = vec![
        bash(&format!(
            "mkdir /tmp/app; echo '{scripts}' >/tmp/app/package.json"
        )),
        bash(&format!(
            "cd /tmp/app; cat >a.js <<'E'\n{}E\ncat >b.js <<'E'\nb();\nE\nnpm install --silent",
            "a();\n".repeat(900)
        )),
        bash("cd /tmp/app && CI=1 npm run build 2>&1 | tail -5"),
        bash("cd /tmp/app && npm run build >/dev/null\nnpm start &\nautobots-browser"),
        bash("cd /tmp/app && npm run build && npm run dev"),
        blocking(),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 0, calls));
    let mut notices = world.run(&START).exits(3).notices("stuck_tool");
    notices.retain(|notice| !notice.starts_with("Cleared"));
    assert!(
        !notices.is_empty() && notices.iter().all(|it| it.contains("npm run dev")),
        "{notices:?}"
    );
}

#[test]
fn tail_follows_a_live_team_and_filters() {
    let (world, hold) = (World::with_plan(TWO_TASKS), Hold::default());
    let calls = after(
        vec![bash(&format!("echo {KEY}; printf '\\033[2Jwiped'; false"))],
        "2",
    );
    let running = world
        .cast(hold.at(GENERATOR, "2", 0).part(GENERATOR, "2", 0, calls))
        .start_waiting();
    hold.reached();
    let live = world.spawn(&[
        "team",
        "tail",
        "--json",
        "--role",
        "generator",
        "--tool",
        "complete_task",
    ]);
    hold.release();
    running.wait().exits(0);
    let lines = live.wait().exits(0).lines();
    let seen: Vec<_> = lines
        .iter()
        .map(|line| json!([line["task"], line["kind"]]))
        .collect();
    assert_eq!(
        json!(seen),
        json!([
            ["1", "call"],
            ["1", "result"],
            ["2", "call"],
            ["2", "result"]
        ])
    );

    let tail = |flags: &[&str]| world.run(&[&["team", "tail"], flags].concat()).exits(0).out;
    let failed = tail(&["--failed", "--task", "2", "--role", "Generator"]);
    assert_eq!(failed.lines().count(), 1);
    has(&failed, "[2] Generator < bash failed in");
    lacks(&failed, "\x1b");
    lacks(&world.sh("cat .git/autobots/runs/*/stream.jsonl"), KEY);
    has(
        &tail(&["--grep", "UNITTEST test_m1"]),
        "[1] Verifier > check python3 -m unittest test_m1",
    );
    has(&tail(&["--grep", "accepted", "-n", "1"]), "That is task 2");
    world
        .run(&["team", "tail", "--task", "9"])
        .exits(2)
        .says("no task `9`");
}

#[test]
fn a_sink_that_hangs_holds_up_nothing_and_gets_its_notices_later() {
    let (world, receiver) = watched(ONE_TASK, "");
    receiver.hold(true);
    world.start().exits(0);
    assert_eq!(world.accepted("feature"), ["1"]);
    receiver.hold(false);
    world.resume().exits(0);
    let mut topics = receiver.each("topic");
    topics.dedup();
    assert_eq!(topics, ["accepted", "ended"]);
}

#[test]
fn a_question_and_a_failure_reach_the_desktop_with_default_settings() {
    let mut world = World::with_plan(TWO_TASKS);
    let desktop = Desktop::start(&mut world);
    let running = world.cast(eventful()).start_waiting();
    let shows = |text: &str| {
        desktop
            .popups()
            .iter()
            .any(|popup| popup.body.contains(text))
    };
    until("the question", || shows("Which currency?"));
    running.signal(Signal::SIGTERM);
    running.wait().exits(1);
    until("the end", || shows("autobots team resume"));
}

#[test]
fn a_terminal_that_nobody_reads_holds_up_nothing() {
    let world = World::with_plan(ONE_TASK);
    let messages = (0..12)
        .map(|n| tell(&format!("{n} {}", "word ".repeat(1500))))
        .collect();
    let running = world
        .cast(Cast::default().part(GENERATOR, "1", 0, after(messages, "1")))
        .start_waiting();
    until("the task to be accepted", || {
        world.accepted("feature") == ["1"]
    });
    assert_eq!(running.wait().exits(0).notices("inbox").len(), 12);
}
