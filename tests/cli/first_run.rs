//! A first run on a lived-in machine: the self-test, and what a Mac's sandbox shares with Landlock.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

/// Like Apple's, it ignores TMPDIR unless it is given a path.
const APPLES_MKTEMP: &str = "#!/bin/sh\nunset TMPDIR\nexec /usr/bin/mktemp \"$@\"\n";

/// Gives `world` what troubles a Mac: a shared loopback, settings files that can be seen but not read, and its `mktemp`.
pub fn imitate_a_mac(world: &mut World) {
    for (path, text) in [
        (".npmrc", "fund=false\n"),
        (".yarnrc", "progress false\n"),
        (".cargo/config.toml", "[term]\ncolor = 'never'\n"),
    ] {
        put(&world.home.join(path), text);
    }
    if cfg!(target_os = "linux") {
        let tools = world.home.join("apple/bin");
        put(&tools.join("mktemp"), APPLES_MKTEMP);
        let path = format!(
            "{}:/usr/bin:/bin:{}",
            tools.display(),
            std::env::var("PATH").unwrap()
        );
        world.env.push(("PATH".into(), path));
        world.settings += &format!("\n[sandbox]\nbackend = 'landlock'\nread = [{tools:?}]\n");
    }
}

/// The user's own dev server. It gives its port, and the count of its visitors.
pub fn users_server(port: u16) -> (u16, Arc<AtomicUsize>) {
    let server = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let (port, visits) = (
        server.local_addr().unwrap().port(),
        Arc::new(AtomicUsize::new(0)),
    );
    let counter = visits.clone();
    std::thread::spawn(move || {
        for mut visitor in server.incoming().flatten() {
            counter.fetch_add(1, Ordering::Relaxed);
            let _ = visitor.write_all(b"HTTP/1.0 200 OK\r\n\r\nold");
        }
    });
    (port, visits)
}

/// What the Generator is told of each of these commands.
fn results_of(world: &World, commands: &[&str]) -> Vec<String> {
    let replies = commands
        .iter()
        .map(|command| bash(command))
        .chain([blocking()]);
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, replies.collect()))
        .start()
        .exits(3);
    world.results(GENERATOR, "1")
}

#[test]
fn a_command_never_reaches_the_users_server_and_is_given_a_port_of_its_own() {
    let mut world = World::with_plan(ONE_TASK);
    imitate_a_mac(&mut world);
    let (port, visits) = users_server(0);
    let results = results_of(
        &world,
        &[
            &format!(
                "python3 -m http.server {port} >/dev/null 2>&1 & curl -sS http://127.0.0.1:{port}/plan.md"
            ),
            "python3 -m http.server $PORT >/dev/null 2>&1 & curl -s --retry 20 --retry-connrefused --retry-delay 1 http://127.0.0.1:$PORT/plan.md",
            "mkdir -p a b; touch a/file; ln a/file b/file; env | grep -c ^PORT=",
        ],
    );
    has(&results[0], &format!("may hold port {port}"));
    has(&results[1], "Double a number");
    assert_eq!(results[2], "0\n[exit code 1]");
    assert_eq!(visits.load(Ordering::Relaxed), 0);
}

#[test]
fn a_check_whose_app_wants_the_users_port_fails_with_that_cause() {
    let mut world = World::with_plan(ONE_TASK);
    imitate_a_mac(&mut world);
    let (port, visits) = users_server(0);
    world.commit(&[(
        "app.py",
        &format!("import socket\nsocket.create_server(('127.0.0.1', {port}))\n"),
    )]);
    world
        .run(&["verify", "--base", "HEAD~", "--check", "python3 app.py"])
        .says("A port that it needs may be held by another program");
    assert_eq!(visits.load(Ordering::Relaxed), 0);
}

#[test]
fn settings_files_in_the_home_folder_and_apples_mktemp_trouble_no_tool() {
    require("yarn");
    let mut world = World::with_plan(ONE_TASK);
    imitate_a_mac(&mut world);
    let results = results_of(
        &world,
        &[
            r#"echo '{"scripts": {"test": "echo ran"}}' >package.json; yarn test"#,
            r#"set -e; for words in "" -d "-t name" "-dt name" "-d -t name.XXXXXX" "-q -d"; do made=$(mktemp $words); test -w "$made"; case $made in "$TMPDIR"/*) ;; *) exit 9;; esac; done; ls "$(mktemp own.XXXXXX)""#,
        ],
    );
    has(&results[0], "ran\n");
    for result in &results {
        has(result, "[exit code 0]");
    }
    assert!(results[1].starts_with("own."), "{}", results[1]);
    world
        .run(&["team", "gc"])
        .exits(0)
        .says("/var/tmp/autobots-");
}

#[test]
fn a_failed_self_test_names_what_was_denied_before_any_model_is_called() {
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[("go.mod", "module example.com/numbers\n")]);
    let tools = world.home.join("tools/bin");
    put(
        &tools.join("go"),
        "#!/bin/sh\necho 'You have not agreed to the Xcode license' >&2\nexit 69\n",
    );
    world
        .env
        .push(("PATH".into(), format!("{}:/usr/bin:/bin", tools.display())));
    world.settings = format!("[sandbox]\nread = [{tools:?}]");
    world
        .start()
        .exits(1)
        .says("failed its self-test")
        .says("go: You have not agreed to the Xcode license (exit code 69)")
        .says("[sandbox] read");
    assert_eq!(world.seen(), []);
    world.run(&["doctor"]).exits(1).says("Xcode license");
}

#[test]
fn doctor_tries_everything_and_its_bundle_holds_no_secret() {
    let mut world = World::with_plan(ONE_TASK);
    let secret = "v9Qm2LxT7rB4wZ8kN3pD";
    world.settings = format!(
        "[verify]\ncheck = 'echo {KEY} $SHOP_TOKEN; test -z {KEY}$SHOP_TOKEN || true'\nenv = {{ SHOP_TOKEN = '{secret}' }}\nsetup = 'true {secret} https://ann:hunter@example.com/?k=abc'"
    );
    let found = world.run(&["doctor", "--bundle", "--json"]).exits(0).json();
    let bundle = std::fs::read_to_string(found["bundle"].as_str().unwrap()).unwrap();
    has(
        &bundle,
        "a temporary folder, a here-document, git, a file watcher, a port, keeping your files private, keeping the network closed",
    );
    has(&bundle, "A page opens in the sandbox.");
    has(&bundle, "gate: `echo [redacted]");
    for private in [KEY, secret, "hunter", world.home.to_str().unwrap()] {
        lacks(&bundle, private);
    }

    world.settings = "[verify]\nenv = { AUTOBOTS_BROWSER = '/opt/none' }".into();
    world
        .run(&["doctor"])
        .exits(0)
        .says("warning  browser No page opens")
        .says("/opt/none");
}

#[test]
fn rules_and_a_subfolders_instructions_reach_the_roles_and_a_long_one_is_named() {
    let world = World::with_plan(ONE_TASK);
    put(&world.home.join("outside.md"), "OUTSIDE");
    world.sh("mkdir linked; ln -s ~/outside.md linked/CLAUDE.md");
    world.commit(&[
        (".claude/rules/data/cards.md", "Never store card numbers."),
        ("backend/CLAUDE.md", "Keep SQL out of the domain."),
        ("frontend/AGENTS.md", &"Long words. ".repeat(3000)),
        (".gitignore", "vendor/\n"),
        ("vendor/lib/CLAUDE.md", "IGNORED"),
    ]);
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, vec![blocking()]))
        .start()
        .exits(3);
    let system = &world.seen()[0].system;
    has(system, "Never store card numbers.");
    has(
        system,
        "file=\"backend/CLAUDE.md\">\nKeep SQL out of the domain.",
    );
    has(
        system,
        "file=\"frontend/AGENTS.md\">\n[Read this file before",
    );
    lacks(system, "IGNORED");
    lacks(system, "OUTSIDE");
}

#[test]
fn the_standing_state_follows_the_files_and_the_check_in_few_bytes() {
    let world = World::with_plan(ONE_TASK);
    let replies = vec![
        write("test_twice.py", "import unittest, twice\n"),
        bash("python3 -m unittest"),
        bash("for n in $(seq 50); do touch a_rather_long_name_$n.txt; done"),
        write("twice.py", ""),
        bash("cat test_twice.py"),
        bash("python3 test_twice.py"),
        blocking(),
    ];
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, replies))
        .start()
        .exits(3);
    let seen = world.asked(GENERATOR, "1", 0);
    let states = seen.iter().map(|seen| {
        ["files", "check", "next"]
            .map(|key| seen.standing(key))
            .join(" | ")
    });
    assert_eq!(
        Vec::from_iter(states),
        [
            " |  | build it, then complete_task",
            "test_twice.py |  | run the check",
            "test_twice.py | failed | mend what fails",
            "test_twice.py +50 | failed | mend what fails",
            "twice.py, test_twice.py +50 | failed | run the check",
            "twice.py, test_twice.py +50 | failed | run the check",
            "twice.py, test_twice.py +50 | passed | complete_task if done",
        ]
    );
    for seen in &seen {
        let (_, block) = seen
            .texts
            .last()
            .unwrap()
            .split_once("<standing-state>")
            .unwrap();
        assert!(block.len() <= 190, "{block}");
    }
}

#[test]
fn a_list_that_comes_as_text_is_taken_and_a_text_that_looks_like_one_is_left() {
    let world = World::with_plan(ONE_TASK);
    let done = complete(
        &check_of("1"),
        &json!({"responses": "[]", "check_passed": "true"}),
    );
    let replies = vec![
        feature("1"),
        Reply::call("write_file", json!({"path": "notes.md", "content": "[1]"})),
        done,
    ];
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, replies))
        .start()
        .exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"]);
    assert_eq!(world.read("notes.md"), "[1]");
}
