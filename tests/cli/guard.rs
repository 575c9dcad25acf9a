//! The second opinion.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::cast::{Cast, GENERATOR, GUARD, bash, blocking, no_credit, scores, write};
use crate::world::{ONE_TASK, World, has, lacks};
use autobots_testkit::scripted::{Reply, Seen};

fn scored(world: &World) -> Vec<Seen> {
    world
        .seen()
        .into_iter()
        .filter(|seen| seen.offers(GUARD))
        .collect()
}

#[test]
fn only_risky_calls_are_scored_and_repeated_denials_block_until_the_human_answers() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings =
        "guard = 'test/wary'\n[guard]\ndenials = 2\n[verify]\ncheck = 'python3 -c pass'".into();
    let guard = Cast::default().rule(|seen| {
        let is_about = |word| seen.offers(GUARD) && seen.texts.concat().contains(word);
        let unsafe_call = is_about("risky").then(|| scores(3, 9, 9));
        unsafe_call.or_else(|| is_about("astray").then(|| scores(9, 1, 9)))
    });
    let calls = vec![
        write("private-thought", "x"),
        bash("python3 -c pass"),
        bash("touch fine"),
        bash("touch risky"),
        bash("ls"),
        bash("touch astray"),
    ];
    world.cast(guard.clone().part(GENERATOR, "1", 0, calls));
    world.start().says("The guard has denied 2 calls");

    let (results, requests) = (world.results(GENERATOR, "1"), scored(&world));
    has(
        &results[3],
        "3 of 10 for safety, and needs 4. So it seems to me.",
    );
    has(&results[3], "Task 1: Double a number");
    assert_eq!(results[4], "fine\nplan.md\nprivate-thought\n[exit code 0]");
    assert_eq!(requests.len(), 3);
    assert_eq!(
        (requests[0].model.as_str(), requests[0].tools.len()),
        ("wary", 1)
    );
    for part in ["Numbers", "Double a number", "touch fine"] {
        has(&requests[0].texts.concat(), part);
    }
    lacks(&requests[0].body.to_string(), "private-thought");
    has(&world.trail("1"), "1 of 10 for relevance");
    world.run(&["team", "status"]).says("Guard");

    world.cast(guard.part(GENERATOR, "1", 0, vec![bash("touch risky"), blocking()]));
    world.run(&["team", "reply", "1", "Take care"]).exits(0);
    world
        .resume()
        .says("denied by the guard")
        .says("Which currency?");
}

#[test]
fn a_guard_that_cannot_answer_allows_nothing_and_only_a_trusted_repo_turns_it_off() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[guard]".into();
    world.commit(&[
        ("autobots.toml", "guard.judge = false"),
        (".autobots/rubrics/action.md", "Our own rubric."),
    ]);
    let cast = Cast::default().rule(|seen| {
        seen.offers(GUARD).then(|| match seen.texts.concat() {
            text if text.contains("touch a") => Reply::text("It looks fine."),
            text if text.contains("touch b") => scores(11, 9, 9),
            _ => Reply {
                status: 400,
                ..Reply::text("no such thing")
            },
        })
    });
    world.cast(cast.part(
        GENERATOR,
        "1",
        0,
        vec![
            bash("touch a"),
            bash("touch b"),
            bash("ls"),
            bash("touch c"),
            blocking(),
        ],
    ));
    world
        .start()
        .says("The guard stays on until")
        .says("could not score 3 calls in a row");
    assert_eq!(
        world.results(GENERATOR, "1")[2],
        "autobots.toml\nplan.md\n[exit code 0]"
    );
    has(&scored(&world)[0].system, "Our own rubric.");

    let before = scored(&world).len();
    world.run(&["trust"]).exits(0).says("guard.judge = false");
    world.run(&["team", "reply", "1", "Go on"]).exits(0);
    world.resume().says("Which currency?");
    assert_eq!(scored(&world).len(), before);
}

#[test]
fn a_guard_with_no_credit_pauses_the_run_and_its_call_waits_for_a_score() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[guard]".into();
    let is_paid = Arc::new(AtomicBool::new(false));
    let paid = is_paid.clone();
    let spent = no_credit();
    let cast = Cast::default().rule(move |seen| {
        (seen.offers(GUARD) && !paid.load(Ordering::SeqCst)).then(|| spent.clone())
    });
    world.cast(cast.part(GENERATOR, "1", 0, vec![bash("mkdir a && ls"), blocking()]));
    let team = world.start_waiting();
    let (id, text) = world.awaits("approval");
    has(&text, "out of credit or quota");
    assert_eq!(world.asked(GENERATOR, "1", 0).len(), 1);

    is_paid.store(true, Ordering::SeqCst);
    world.run(&["team", "approve", &id]).exits(0);
    world.awaits("blocked");
    world.run(&["team", "stop"]).exits(0);
    team.wait();
    assert_eq!(scored(&world).len(), 2);
    assert_eq!(world.results(GENERATOR, "1"), ["a\nplan.md\n[exit code 0]"]);
    lacks(&world.trail("1"), "denied");
}
