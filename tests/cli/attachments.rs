//! `--attach`, the mock-up and `team ask`.

use std::path::PathBuf;

use base64::Engine;
use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

/// One green pixel.
pub fn png() -> Vec<u8> {
    let text = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M/wHwAEBgIApD5fRAAAAABJRU5ErkJggg==";
    base64::prelude::BASE64_STANDARD.decode(text).unwrap()
}

pub fn logo(world: &World) -> PathBuf {
    let path = world.home.join("my $(logo).png");
    std::fs::write(&path, png()).unwrap();
    path
}

#[test]
fn attachments_and_the_approved_mockup_reach_each_role_on_each_wire() {
    for kind in ["openai", "anthropic", "openai-responses"] {
        let mut world = World::with_plan("");
        world.kind = kind;
        put(&world.home.join("prices.csv"), "mat,12\n");
        let copy = bash("cp $TMPDIR/attachments/*.png logo.png");
        let planning = vec![
            bash("cat $TMPDIR/attachments/prices.csv"),
            plan(&["1"], &json!({"mockup": "<h1>Twice</h1>"})),
        ];
        world.cast(Cast::default().part(PLANNER, "plan-v1", 0, planning).part(
            GENERATOR,
            "1",
            0,
            after(vec![copy], "1"),
        ));
        let (logo, prices) = (logo(&world), world.home.join("prices.csv"));
        world
            .wish(&[
                "--yes",
                "--attach",
                logo.to_str().unwrap(),
                "--attach",
                prices.to_str().unwrap(),
            ])
            .exits(0);
        has(&world.results(PLANNER, "plan-v1")[0], "mat,12");
        assert_eq!(std::fs::read(world.repo.join("logo.png")).unwrap(), png());
        for (role, task) in [(PLANNER, "plan-v1"), (GENERATOR, "1"), (EVALUATOR, "1")] {
            let seen = world.asked(role, task, 0).pop().unwrap();
            assert_eq!(seen.images, [png()]);
            has(&seen.body.to_string(), "image/png");
            has(&seen.system, "my-logo-.png, prices.csv");
            assert_eq!(
                seen.texts.concat().contains("<h1>Twice</h1>"),
                role != PLANNER
            );
        }
    }
}

#[test]
fn a_model_that_cannot_see_goes_on_without_the_pictures_and_says_so() {
    let world = World::with_plan(ONE_TASK);
    let refusal = Reply {
        status: 400,
        ..Reply::text("This model does not support image input")
    };
    world
        .cast(Cast::default().rule(move |seen| (!seen.images.is_empty()).then(|| refusal.clone())));
    world
        .start_with(&["--attach", logo(&world).to_str().unwrap()])
        .exits(0)
        .says("without seeing the pictures");
}

#[test]
fn a_file_that_cannot_be_attached_is_refused_before_anything_begins() {
    let world = World::with_plan(ONE_TASK);
    world.sh("cd ~ && head -c 3500001 /dev/zero | tr '\\0' a > big.txt && head -c 2000 /bin/sh > logo.png && touch empty.txt");
    for (name, why) in [
        ("big.txt", "over 3.5 MB"),
        ("logo.png", "not a kind of file"),
        ("empty.txt", "is empty"),
        ("none.png", "could not read"),
    ] {
        world
            .start_with(&["--attach", world.home.join(name).to_str().unwrap()])
            .exits(2)
            .says(why);
    }
    assert!(world.seen().is_empty());
}

#[test]
fn a_question_is_answered_from_the_teams_branch_and_changes_nothing() {
    let world = World::with_plan(ONE_TASK);
    world.sh("git branch -m main");
    world.start().exits(0);
    let state = "git for-each-ref; git status --porcelain; cat .git/autobots/runs/*/journal.jsonl";
    let before = world.sh(state);
    let steps = [
        bash("cat m1.py; echo x > m1.py"),
        write("a.txt", "a"),
        Reply::text("Put it on a host."),
    ];
    world.cast(Cast::default().rule(move |seen| Some(nth(&steps, seen))));
    let answer = world
        .run(&["team", "ask", "How do I get this online?", "--json"])
        .exits(0)
        .json();
    assert_eq!(answer, json!({"answer": "Put it on a host."}));
    let seen = world.seen().pop().unwrap();
    has(&seen.texts[0], "Can I ship this? Yes");
    has(&seen.results[0], "return n * 2");
    has(&seen.results[0], "Read-only file system");
    has(&seen.results[1], "no tool `write_file`");
    assert_eq!(world.sh(state), before);
}
