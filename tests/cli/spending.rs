//! Counting tokens and money, the caps, and models that will not or cannot go on.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

/// Every request counts a million tokens, which cost the Generator $2 and the Evaluator $1.
fn costly(plan: &str, limits: &str) -> World {
    let mut world = World::with_plan(plan);
    world.settings = format!(
        "[limits]\n{limits}\n[prices]\n'test/maker' = {{ input = 2, output = 0 }}\njudge = {{ input = 1, output = 0 }}"
    );
    world.cast(Cast::default().rule(|seen| {
        Some(Reply {
            prompt_tokens: Some(1_000_000),
            ..Cast::default().play(seen)
        })
    }));
    world
}

#[test]
fn the_cost_is_announced_first_and_then_counted_by_role_and_task() {
    let world = costly(TWO_TASKS, "");
    let out = world.start().exits(0).says("Spent: $14.00, 10M tokens").out;
    let before = out.split("Building:").next().unwrap();
    has(
        before,
        "test/maker is billed to the account of $TEST_KEY at 127.0.0.1. A million tokens cost $2.00 in",
    );
    has(
        before,
        "A rough estimate for 2 tasks: 1.1M to 10.1M tokens, or $",
    );
    has(before, "caps: $50.00, 100M tokens, 12 h of work.");
    let spending = &world.status()["spending"];
    let dollars = [
        "/by_role/generator",
        "/by_role/evaluator",
        "/by_task/1",
        "/by_task/2",
    ]
    .map(|part| spending.pointer(part).unwrap()["dollars"].clone());
    assert_eq!(json!(dollars), json!([8.0, 6.0, 7.0, 7.0]));
}

#[test]
fn a_cap_pauses_survives_a_resume_and_moves_only_on_approval() {
    for (limit, said) in [
        ("dollars = 4.5", "used $5.00, and its cap is $4.50"),
        ("tokens = 2500000", "used 3M tokens"),
    ] {
        let world = costly(ONE_TASK, limit);
        world.start().exits(3).says(said);
        let (id, _) = world.awaits("approval");
        world
            .resume()
            .exits(3)
            .says(&format!("autobots team approve {id}"));
        assert_eq!(
            (world.seen().len(), world.status()["state"].as_str()),
            (3, Some("blocked"))
        );
        world
            .run(&["team", "reply", &id, "yes"])
            .exits(2)
            .says("team approve");
        world.run(&["team", "approve", &id]).exits(0);
        world
            .run(&["team", "approve", &id])
            .exits(2)
            .says("does not wait");
        world.resume().exits(0);
        assert_eq!(
            (world.seen().len(), world.tasks()),
            (5, vec!["accepted after 1".into()])
        );
        has(&world.headings("1").join("|"), "Paused|Approval");
    }
}

#[test]
fn a_waiting_team_asks_at_a_cap_and_obeys_a_no_a_yes_and_a_higher_setting() {
    let mut world = costly(TWO_TASKS, "dollars = 1");
    world.settings += "\n[watch]\nstuck_after_secs = 1";
    let running = world.start_waiting();
    let (first, text) = world.awaits("approval");
    has(&text, "To allow $1.00 more: autobots team approve");
    assert_eq!(world.status()["state"], "waiting");
    until("the stuck-tool watcher", || {
        world
            .run(&["team", "tail", "--no-follow"])
            .out
            .contains("A wait for your approval")
    });
    world.run(&["team", "approve", &first]).exits(0);
    let (second, _) = world.awaits("approval");
    world.run(&["team", "deny", &second]).exits(0);
    assert_eq!(running.wait().exits(3).notices("inbox").len(), 2);
    assert_eq!(world.seen().len(), 2);

    world.resume().exits(3);
    world.settings = world.settings.replace("dollars = 1", "dollars = 20");
    world.resume().exits(0).says("no longer needs your answer");
    assert_eq!(world.seen().len(), 10);
}

#[test]
fn the_cap_on_time_counts_work_across_resumes() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nhours = 0.0005".into();
    world.cast(Cast::default().part(GENERATOR, "1", 0, after(vec![bash("sleep 2")], "1")));
    world.start().exits(3).says("its cap is 2 s of work");
    let asked = world.seen().len();
    world.resume().exits(3);
    assert_eq!(world.seen().len(), asked);
}

#[test]
fn replies_with_no_figures_are_estimated_and_still_meet_the_cap() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\ntokens = 500".into();
    world.cast(Cast::default().rule(|_| {
        Some(Reply {
            no_usage: true,
            ..bash("true")
        })
    }));
    world
        .start()
        .exits(3)
        .says("Spent: about ")
        .says("tokens, price unknown");
    assert_eq!(world.seen().len(), 1);
}

#[test]
fn an_empty_quota_pauses_any_role_and_costs_no_round() {
    let world = World::with_plan(ONE_TASK);
    let is_paid = Arc::new(AtomicBool::new(false));
    let paid = is_paid.clone();
    let spent = no_credit();
    let cast = dispute()
        .rule(move |seen| {
            (seen.offers(LEAD) && !paid.load(Ordering::SeqCst)).then(|| spent.clone())
        })
        .part(LEAD, "1", 0, ruling("author"));
    world
        .cast(cast)
        .start()
        .exits(3)
        .says("out of credit or quota");
    let running = world.spawn(&["team", "resume"]);
    until("a second try", || world.asked(LEAD, "1", 0).len() == 2);
    let (id, text) = world.awaits("approval");
    has(&text, "We recommend: Add credit");
    is_paid.store(true, Ordering::SeqCst);
    world.run(&["team", "approve", &id]).exits(0);
    running.wait().exits(0);
    assert_eq!(
        (world.asked(LEAD, "1", 0).len(), world.tasks()),
        (3, vec!["accepted after 2".into()])
    );
}

#[test]
fn a_long_rate_limit_is_waited_out_but_a_script_is_not_kept_for_days() {
    let world = World::with_plan(ONE_TASK);
    let limited = |seconds: &str| {
        let limit = Reply {
            status: 429,
            headers: vec![("retry-after".into(), seconds.into())],
            ..Reply::text(&format!("slow down for {seconds}"))
        };
        Cast::default().rule(move |_| Some(limit.clone()))
    };
    world.cast(limited("200000")).start().exits(3);
    let running = world
        .cast(limited("3600"))
        .spawn(&["team", "resume", "--no-wait"]);
    crate::survival::outages::held_up(&world, "slow down for 3600");
    let (id, text) = world.awaits("approval");
    has(&text, "tries again by itself after 1 h");
    world.cast(Cast::default());
    world.run(&["team", "approve", &id]).exits(0);
    running.wait().exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"]);
}

#[test]
fn a_call_or_a_cycle_that_repeats_gets_a_warning_and_twenty_block_the_task() {
    for (role, cycle, warned_at) in [(GENERATOR, 1, 5), (PROBER, 2, 6)] {
        let world = World::with_plan(ONE_TASK);
        world.cast(Cast::default().rule(move |seen| {
            seen.offers(role)
                .then(|| bash(&format!("echo {}", seen.turn % cycle)))
        }));
        world
            .start()
            .exits(3)
            .says("is repeating the same calls")
            .says("repeated the same calls 20 times");
        let asked = world.asked(role, "1", 0);
        let warned = asked
            .iter()
            .position(|seen| seen.texts.last().unwrap().contains("repeat themselves"));
        assert_eq!((asked.len(), warned), (20, Some(warned_at)));
    }
}
