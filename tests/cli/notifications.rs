//! Each kind of sink, tried as a user does: with `autobots doctor --notify`.

use std::fs;

use serde_json::{Value, json};

use crate::desktop::Desktop;
use crate::world::{ONE_TASK, Ran, World, has, lacks, put, until};
use autobots_testkit::receiver::{Receiver, SECRET};

/// A project's name is in every notice, so this one stands for anyone's words.
const PROJECT: &str = "<!channel> *語* & $(touch ran)";

fn world() -> World {
    let mut world = World::with_plan(ONE_TASK);
    let repo = world.repo.with_file_name(PROJECT);
    fs::rename(&world.repo, &repo).unwrap();
    world.repo = repo;
    world
}

fn send_test(world: &World) -> Ran {
    let ran = world.run(&["doctor", "--notify"]);
    lacks(&format!("{}{}", ran.out, ran.err), SECRET);
    ran
}

#[test]
fn each_service_is_sent_the_test_in_its_own_form() {
    let (mut world, receiver) = (world(), Receiver::start());
    world.settings = ["webhook", "slack", "discord"]
        .map(|kind| receiver.sink(kind))
        .concat()
        + "[notify.sinks.phone]\nkind = 'ntfy'\nurl_env = 'PHONE'\ntoken_env = 'PHONE_TOKEN'\nkinds = ['ended']";
    world
        .env
        .push(("PHONE".into(), receiver.url("ntfy") + "/\n"));
    world.env.push(("PHONE_TOKEN".into(), "tk_dummy".into()));
    let listed = world
        .run(&["doctor"])
        .exits(0)
        .says("slack: slack, gets every notice")
        .says("phone: ntfy, gets ended");
    lacks(&listed.out, SECRET);
    assert_eq!(receiver.tries(), 0);

    send_test(&world)
        .exits(0)
        .says("phone: the test was delivered")
        .says("desktop: there is none here");
    assert_eq!(receiver.tries(), 4);
    let [plain, slack, discord, ntfy] =
        ["webhook", "slack", "discord", "ntfy"].map(|kind| receiver.received(kind).remove(0));
    let heading = format!("{PROJECT}: A test from Autobots");

    let mut plain = plain.json();
    let [at, id, text] = ["at", "id", "text"].map(|field| {
        plain
            .as_object_mut()
            .unwrap()
            .remove(field)
            .unwrap()
            .as_str()
            .unwrap()
            .to_owned()
    });
    assert_eq!(
        plain,
        json!({"kind": "notice", "watcher": "inbox", "topic": "question", "project": PROJECT, "run": "doctor", "task": null, "title": "A test from Autobots"})
    );
    chrono::DateTime::parse_from_rfc3339(&at).unwrap();
    has(&id, "doctor/test-");

    let slack = slack.json();
    assert_eq!(
        slack["text"],
        "&lt;!channel&gt; *語* &amp; $(touch ran): A test from Autobots"
    );
    assert_eq!(
        slack["blocks"][0]["elements"][0]["elements"][1],
        json!({"type": "text", "text": format!("\n{text}")})
    );
    assert_eq!(
        [
            &slack["mrkdwn"],
            &slack["unfurl_links"],
            &slack["unfurl_media"]
        ],
        [&json!(false); 3]
    );

    assert_eq!(discord.query, "wait=true");
    let content =
        format!("**\\<!channel> \\*語\\* & $(touch ran): A test from Autobots**\n```\n{text}\n```");
    assert_eq!(
        discord.json(),
        json!({"content": content, "allowed_mentions": {"parse": []}, "flags": 4})
    );

    assert_eq!(
        ["x-title", "x-priority", "authorization"].map(|name| ntfy.header(name)),
        [&heading, "4", "Bearer tk_dummy"]
    );
    assert_eq!(ntfy.body, text);
}

#[test]
fn a_refusal_is_named_with_its_fix_and_never_with_the_address() {
    let (mut world, receiver) = (world(), Receiver::start());
    let (elsewhere, echo) = (
        receiver.url("ntfy"),
        format!("Cannot POST /webhook/{SECRET}"),
    );
    for (kind, status, body, reason, fix) in [
        (
            "slack",
            410,
            "channel_is_archived",
            "410 Gone (channel_is_archived)",
            "give the sink a new one",
        ),
        (
            "discord",
            404,
            r#"{"message": "Unknown Webhook"}"#,
            "(Unknown Webhook)",
            "give the sink a new one",
        ),
        (
            "ntfy",
            403,
            r#"{"error": "forbidden"}"#,
            "(forbidden)",
            "`token_env`",
        ),
        ("webhook", 500, &echo, "500", "its server is working"),
        ("webhook", 307, "", "307", "Redirects are not followed"),
    ] {
        world.settings = receiver.sink(kind);
        receiver.fail(1, status, &[("location", &elsewhere)], body);
        send_test(&world)
            .exits(1)
            .says(&format!("FAILED   notify  {kind}: "))
            .says(reason)
            .says(fix);
    }
    assert_eq!(receiver.tries(), 5);
}

#[test]
fn a_sink_that_could_never_deliver_is_named_and_the_others_are_still_tried() {
    let (mut world, receiver) = (world(), Receiver::start());
    world.settings =
        receiver.sink("webhook") + "[notify.sinks.phone]\nkind = 'ntfy'\nurl_env = 'PHONE'";
    world
        .run(&["doctor"])
        .exits(1)
        .says("MISSING  notify")
        .says("Export PHONE");
    let no_topic = receiver.url("ntfy").replace(&format!("ntfy/{SECRET}"), "");
    for (value, said) in [
        (" ", "which is not set"),
        (SECRET, "needs an http:// or https:// address"),
        (&no_topic, "does not end in an ntfy topic"),
    ] {
        world.env = vec![("PHONE".into(), value.into())];
        send_test(&world)
            .exits(1)
            .says(said)
            .says("webhook: the test was delivered");
    }
}

#[test]
fn a_command_gets_the_notice_as_data_and_never_runs_a_file_of_the_checkout() {
    let mut world = world();
    world.put("notify.sh", "#!/bin/sh\ntouch \"$HOME/ran\"\n");
    let path = format!("{}:/usr/bin:/bin", world.repo.display());
    world.env.push(("PATH".into(), path));
    for command in ["./notify.sh", "notify.sh"] {
        world.settings = format!("[notify.sinks.mine]\nkind = 'command'\ncommand = '{command}'");
        send_test(&world)
            .exits(1)
            .says("not found")
            .says("It runs in your home folder");
    }
    world.settings = world.settings.replace("notify.sh", "./notify.sh");
    put(
        &world.home.join("notify.sh"),
        "#!/bin/sh\ncat > input\necho \"$AUTOBOTS_TOPIC in $AUTOBOTS_PROJECT\" | tee said\n",
    );
    let report = world.run(&["doctor", "--notify", "--json"]).exits(0).json();
    assert_eq!(
        report["checks"][1]["detail"],
        "mine: the test was delivered"
    );
    let read = |name| fs::read_to_string(world.home.join(name)).unwrap();
    assert_eq!(read("said"), format!("question in {PROJECT}\n"));
    assert_eq!(
        serde_json::from_str::<Value>(&read("input")).unwrap()["project"],
        PROJECT
    );
    assert!(!world.home.join("ran").exists());
}

#[test]
fn a_repos_own_sink_is_sent_nothing_until_it_is_trusted() {
    let (world, receiver) = (world(), Receiver::start());
    world.commit(&[("autobots.toml", &receiver.sink("webhook"))]);
    world
        .run(&["doctor", "--notify"])
        .exits(2)
        .says("autobots trust");
    assert_eq!(receiver.tries(), 0);
    world.run(&["trust"]).exits(0);
    send_test(&world).exits(0);
    assert_eq!(receiver.each("topic"), ["question"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_real_notification_daemon_shows_the_test() {
    let mut world = world();
    let mut desktop = Desktop::bus_only(&mut world);
    send_test(&world)
        .exits(1)
        .says("no notification daemon took it");
    desktop.start_daemon();
    send_test(&world)
        .exits(0)
        .says("desktop: the test was delivered");
    until("the pop-up", || desktop.popups().len() == 1);
    let popup = desktop.popups().remove(0);
    assert_eq!(
        [popup.app, popup.title, popup.urgency],
        [
            "Autobots",
            &format!("{PROJECT}: A test from Autobots"),
            "CRITICAL"
        ]
    );
    has(
        &popup.body,
        "/&lt;!channel&gt; *語* &amp; $(touch ran) will reach you",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_desktop_is_found_in_the_runtime_folder_and_can_be_turned_off() {
    let mut world = world();
    let desktop = Desktop::start(&mut world);
    world.env = vec![(
        "XDG_RUNTIME_DIR".into(),
        desktop.folder.display().to_string(),
    )];
    world.settings = "[notify]\ndesktop = false".into();
    send_test(&world).exits(0).says("desktop: off");
    world.settings.clear();
    send_test(&world)
        .exits(0)
        .says("desktop: the test was delivered");
    until("the pop-up", || desktop.popups().len() == 1);
}
