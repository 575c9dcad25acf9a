//! Conversations that outgrow the model's window. The scripted server refuses any call that is parted from its result.

use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::Signal;
use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::{Reply, Seen};

const DIGEST: &str = "Decided: cents, never floats.";

fn too_long() -> Reply {
    Reply {
        status: 400,
        ..Reply::text("prompt is too long")
    }
}

/// Takes a note, makes twelve turns of two large results each, and then asks the human.
fn rambling(limit: usize, digest: impl Fn(&Seen) -> String + Send + Sync + 'static) -> Cast {
    let turns = AtomicUsize::new(0);
    Cast::default().rule(move |seen| {
        Some(match seen {
            _ if seen.body.to_string().len() > limit => too_long(),
            _ if seen.tools.is_empty() => Reply::text(&digest(seen)),
            _ => match turns.fetch_add(1, Ordering::SeqCst) {
                0 => Reply::call("note", json!({"text": "Tests run with unittest."})),
                turn @ 1..=12 => {
                    let print = |side| {
                        bash(&format!(
                            "echo {side}{turn}; head -c 2500 /dev/zero | tr '\\0' x"
                        ))
                        .calls
                    };
                    Reply {
                        calls: [print("left"), print("right")].concat(),
                        ..Reply::default()
                    }
                }
                _ => blocking(),
            },
        })
    })
}

#[test]
fn a_request_that_is_refused_as_too_long_is_compacted_and_keeps_the_task_the_notes_the_humans_words_and_the_last_turns()
 {
    for kind in ["anthropic", "openai", "openai-responses"] {
        let (mut world, hold) = (World::with_plan(ONE_TASK), Hold::default());
        world.kind = kind;
        let rambling = rambling(48_000, |_| DIGEST.into());
        world.cast(
            hold.at(GENERATOR, "1", 1)
                .rule(move |seen| Some(rambling.play(seen))),
        );
        let running = world.spawn(&["team", "start", "--plan", "plan.md", "--no-wait"]);
        hold.reached();
        world
            .run(&["team", "say", "generator", "Mind the zero"])
            .exits(0);
        hold.release();
        running
            .wait()
            .exits(3)
            .says("was compacted")
            .says("Which currency?");

        let last = world.asked(GENERATOR, "1", 0).pop().unwrap();
        for kept in [
            "Task 1: Double a number",
            DIGEST,
            "Tests run with unittest.",
            "Mind the zero",
        ] {
            has(&last.texts.concat(), kept);
        }
        let all = [last.texts, last.results].concat().concat();
        has(
            &all,
            &format!("right12\n{}\n[exit code 0]", "x".repeat(2500)),
        );
        lacks(&all, "right1\nxxx");
        let asked_for_digest = world
            .seen()
            .into_iter()
            .find(|seen| seen.tools.is_empty())
            .unwrap();
        has(&asked_for_digest.texts[0], "echo left1;");
        has(&asked_for_digest.texts[0], "Double a number");
    }
}

#[test]
fn with_a_known_window_no_request_is_ever_refused_even_if_the_digests_are_as_long_as_their_input() {
    let mut world = World::with_plan(ONE_TASK);
    put(
        &world.home.join(".config/autobots/config.toml"),
        "[providers.test]\ncontext_window = 12000",
    );
    world.settings = "[limits]\nretries = 0".into();
    world
        .cast(rambling(56_000, |seen| seen.texts.concat()))
        .start()
        .exits(3)
        .says("Which currency?");
    assert!(
        world
            .seen()
            .iter()
            .all(|seen| seen.body.to_string().len() <= 56_000)
    );
    assert!(world.seen().iter().any(|seen| seen.tools.is_empty()));
}

#[test]
fn when_nothing_can_be_freed_the_task_is_blocked_with_the_reason() {
    for from_turn in [0, 1] {
        let (world, asked) = (World::with_plan(ONE_TASK), AtomicUsize::new(0));
        let cast = Cast::default().rule(move |_| {
            Some(if asked.fetch_add(1, Ordering::SeqCst) < from_turn {
                bash("seq 2000")
            } else {
                too_long()
            })
        });
        world
            .cast(cast)
            .start()
            .exits(3)
            .says("nothing more could be freed");
        assert!(world.seen().len() < 12, "{}", world.seen().len());
    }
}

#[test]
fn a_model_can_ask_for_it_and_a_kill_afterwards_resumes_the_short_conversation() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let held = hold.clone();
    let cast = Cast::default().rule(move |seen| {
        Some(match seen.turn {
            _ if seen.tools.is_empty() => Reply::text(DIGEST),
            _ if seen.texts[0].contains(DIGEST) => (held.wait(), blocking()).1,
            turn @ 0..6 => bash(&format!("seq {turn} 900")),
            _ => Reply::call("compact", json!({})),
        })
    });
    let running = world.cast(cast).start_waiting();
    hold.reached();
    running.signal(Signal::SIGKILL);
    running.wait();
    hold.release();
    world.resume().exits(3);
    let asked = world.asked(GENERATOR, "1", 0);
    let [.., before, after] = &asked[..] else {
        panic!()
    };
    assert_eq!((after.turn, asked.len()), (0, 9));
    assert!(after.texts[0].starts_with(before.texts[0].split("<standing-state>").next().unwrap()));
    has(&after.texts[0], "seq 5 900\"}\nResult: 5\n6\n");
    assert_eq!(after.standing("next"), before.standing("next"));
}
