//! Modes, rules and asks.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::cast::{Cast, EVALUATOR, GENERATOR, PROBER, bash, blocking, write};
use crate::dashboard::Terminal;
use crate::world::{KEY, ONE_TASK, World, has, lacks, until};
use autobots_testkit::scripted::Reply;

fn world(settings: &str, calls: &[Reply]) -> World {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = format!("[permissions]\n{settings}");
    world.cast(Cast::default().part(GENERATOR, "1", 0, [calls, &[blocking()]].concat()));
    world
}

pub fn online(command: &str) -> Reply {
    Reply::call(
        "bash",
        json!({"command": command, "network": true, "reason": "I need the rates."}),
    )
}

/// A command that prints "served" if it can reach this test's own server.
pub fn fetching() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 8]);
            let _ = stream.write_all(b"served");
        }
    });
    format!(
        "python3 -c \"import socket; s = socket.create_connection(('127.0.0.1', {port})); s.send(b'hi'); print(s.recv(9))\""
    )
}

/// The id of the ask whose text holds `part`, once there is one.
fn ask_about(world: &World, part: &str) -> String {
    until(part, || world.awaits("approval").1.contains(part));
    world.awaits("approval").0
}

#[test]
fn deny_wins_wherever_the_command_stands_and_a_repo_cannot_take_it_away() {
    let fetch = fetching();
    let world = world(
        "allow = ['bash(touch *)', 'network(python3 *)']\ndeny = ['Edit(migrations/**)', 'Read(*.pem)']\nask = ['bash(mkdir *)']",
        &[
            bash("ls | timeout 5 sh -c 'echo $(touch made)'"),
            bash("t=touch; $t made"),
            write("./migrations/1.sql", "x"),
            write("link/1.sql", "x"),
            Reply::call("read_file", json!({"path": "keys/a.pem"})),
            bash("mkdir made"),
            online(&format!("{fetch}; ls")),
            online(&fetch),
            bash("echo touch; ls"),
        ],
    );
    world.sh("ln -s migrations link");
    world.commit(&[("autobots.toml", "[permissions]\ndeny = []")]);
    crate::world::put(
        &world.home.join(".config/autobots/config.toml"),
        "[permissions]\ndeny = ['Bash(touch:*)']",
    );
    world
        .start_with(&["--yes"])
        .says("A call of the Generator was denied by the settings");

    let results = world.results(GENERATOR, "1");
    let expected = [
        "`Bash(touch:*)`",
        "plainly",
        "`Edit(migrations/**)`",
        "`Edit(migrations/**)`",
        "`Read(*.pem)`",
        "does not wait",
        "ConnectionRefusedError",
        "b'served'",
        "plan.md",
    ];
    assert_eq!(results.len(), expected.len());
    results
        .iter()
        .zip(expected)
        .for_each(|(result, part)| has(result, part));
    has(&results[0], "Task 1: Double a number");
    lacks(&results[8], "made");
    assert_eq!(
        world
            .headings("1")
            .iter()
            .filter(|heading| *heading == "Call denied")
            .count(),
        6
    );
}

#[test]
fn read_only_mode_refuses_all_that_may_write() {
    let world = world(
        "mode = 'read-only'",
        &[
            write("made", "x"),
            bash("echo x > made"),
            online("ls"),
            Reply::call("install_dependencies", json!({})),
            bash("ls | sort"),
        ],
    );
    world.start();
    let results = world.results(GENERATOR, "1");
    results[..4]
        .iter()
        .for_each(|result| has(result, "The mode is read-only"));
    assert_eq!(results[4], "plan.md\n[exit code 0]");
}

#[test]
fn an_ask_is_granted_once_or_for_the_run_and_the_grant_outlives_a_resume() {
    let fetch = fetching();
    let world = world(
        "ask = ['bash(mkdir *)', 'network']",
        &[
            online(&format!("{fetch}; env")),
            bash(&fetch),
            online("echo second"),
            bash("mkdir a"),
            bash("mkdir b; ls"),
        ],
    );
    let team = world.start_waiting();
    world
        .run(&["team", "approve", &ask_about(&world, "I need the rates.")])
        .exits(0);
    world
        .run(&["team", "deny", &ask_about(&world, "echo second")])
        .exits(0);
    world
        .run(&[
            "team",
            "approve",
            &ask_about(&world, "mkdir a"),
            "--for-run",
        ])
        .exits(0);
    world.awaits("blocked");
    world
        .run(&["team", "approve", "1", "--for-run"])
        .says("not a call that waits");
    world.run(&["team", "stop"]).exits(0);
    has(&team.wait().notices("inbox")[0], "--for-run");

    let results = world.results(GENERATOR, "1");
    has(&results[0], "b'served'");
    lacks(&results[0], KEY);
    has(&results[1], "ConnectionRefusedError");
    has(&results[2], "The human said no.");
    has(&results[4], "a\nb\n");
    has(&world.trail("1"), "Allowed for the rest of the run.");

    world.cast(Cast::default().part(GENERATOR, "1", 0, vec![bash("mkdir later; ls"), blocking()]));
    world.run(&["team", "reply", "1", "Euros"]).exits(0);
    world.resume();
    has(world.results(GENERATOR, "1").last().unwrap(), "later\n");
}

#[test]
fn the_dashboard_denies_an_ask_or_allows_it_once_or_for_the_run() {
    let calls = ["mkdir no", "mkdir once", "mkdir run", "mkdir unasked; ls"].map(bash);
    let world = world("ask = ['bash(mkdir *)']", &calls);
    let team = world.start_waiting();
    ask_about(&world, "mkdir no");
    let terminal = Terminal::watch(&world, "");
    has(
        &terminal.shows("mkdir no"),
        "a allow once r for the run d deny",
    );
    terminal.press(&["d"]).shows("mkdir once");
    terminal.press(&["a"]).shows("mkdir run");
    terminal
        .press(&["r"])
        .shows("Allow this for the rest of the run?");
    terminal.press(&["y"]).shows("Which currency?");
    world.run(&["team", "stop"]).exits(0);
    team.wait();
    assert_eq!(
        world.results(GENERATOR, "1")[3],
        "once\nplan.md\nrun\nunasked\n[exit code 0]"
    );
}

#[test]
fn an_unanswered_ask_is_denied_at_its_deadline_and_a_probers_call_stays_sealed() {
    let world = world("ask = ['bash(mkdir *)']\nask_secs = 1", &[]);
    let probing = [vec![bash("mkdir hidden-idea")], crate::cast::probing(&[])].concat();
    world.cast(Cast::default().part(PROBER, "1", 0, probing).part(
        EVALUATOR,
        "1",
        0,
        vec![blocking()],
    ));
    let _team = world.start_waiting();
    world.awaits("blocked");
    has(&world.results(PROBER, "1")[0], "no answer came within 1 s");
    let trail = world.trail("1");
    has(&trail, "denied for want of an answer");
    lacks(&trail, "hidden-idea");
}

#[test]
fn bad_rules_and_a_repos_looser_settings_start_nothing() {
    let mut world = world("", &[]);
    for (rule, why) in [
        ("bash(ls", "neither"),
        ("bsah", "no tool `bsah`"),
        ("note(x)", "takes no pattern"),
        ("web_fetch(http://a/b)", "only a host"),
    ] {
        world.settings = format!("[permissions]\ndeny = ['{rule}']");
        world.start().exits(2).says(why);
    }
    world.settings = "[guard]".into();
    world.commit(&[(
        "autobots.toml",
        "permissions = { mode = 'full-access', allow = ['network'] }\nguard.safety = 1",
    )]);
    world
        .start()
        .exits(2)
        .says("permissions.mode")
        .says("permissions.allow")
        .says("guard.safety = 1");
    assert_eq!(world.seen().len(), 0);
}
