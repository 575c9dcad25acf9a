//! Hidden probes: who writes them, who can read them, and what becomes of a wrong one.

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const NAME: &str = "A negative number is doubled";
const RIGHT: &str =
    "echo HUSHWORD-OUT$((1+1)); python3 -c 'from m1 import double; assert double(-4) == -8'";
const WRONG: &str =
    "echo HUSHWORD-OUT$((1+1)); python3 -c 'from m1 import double; assert double(-4) == 12'";

fn probed_with(command: &str) -> Cast {
    Cast::default().part(PROBER, "1", 0, probing(&[(NAME, command)]))
}

fn saying(tool: &str, text: &str) -> Reply {
    Reply::call(tool, json!({"text": text}))
}

fn ruled(side: &str, reason: &str) -> Reply {
    Reply::call(
        LEAD,
        json!({"rulings": [{"finding": "F1", "side": side, "reason": reason}]}),
    )
}

#[track_caller]
fn nothing_leaked(world: &World) {
    for seen in world
        .seen()
        .iter()
        .filter(|seen| seen.offers(GENERATOR) || seen.offers(EVALUATOR))
    {
        lacks(&seen.body.to_string(), "HUSHWORD");
    }
}

#[test]
fn probes_are_written_from_the_task_and_the_old_repo_alone() {
    let world = World::with_plan(TWO_TASKS);
    let claim = json!({"summary": "THE-CLAIM", "covers": ["2"]});
    let building = [vec![write("autobots.toml", "")], building("1", &claim)].concat();
    let probing = [
        vec![bash("ls; git log --all --oneline")],
        probing(&[(NAME, RIGHT)]),
    ]
    .concat();
    world.cast(
        Cast::default()
            .part(GENERATOR, "1", 1, building)
            .part(PROBER, "1", 1, probing),
    );
    world.start().exits(0);

    let request = world.asked(PROBER, "1", 0).pop().unwrap();
    assert_eq!(request.model, "judge");
    has(&request.system, "# Never guess");
    has(
        &request.texts[0],
        "must also complete\n\nTask 2: Double another",
    );
    has(&request.results[0], "By the user");
    for of_the_work in ["THE-CLAIM", "m1", "Generator's work", "autobots.toml"] {
        lacks(
            &[&request.texts[..], &request.results].concat().concat(),
            of_the_work,
        );
    }
    has(
        &world.asked(EVALUATOR, "1", 1)[0].texts[0],
        &format!("\"{NAME}\" holds"),
    );
    has(&world.trail("1"), RIGHT);
}

#[test]
fn a_failing_probe_sends_the_work_back_with_its_name_and_is_no_mismatch() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nmismatches = 1".into();
    let flawed = vec![
        feature("1"),
        bash("sed -i 's/n \\* 2/abs(n) * 2/' m1.py"),
        complete(&check_of("1"), &json!({})),
    ];
    world.cast(probed_with(RIGHT).part(GENERATOR, "1", 1, flawed));
    world.start().exits(0);

    assert_eq!(world.tasks(), ["accepted after 2"]);
    has(
        &world.asked(GENERATOR, "1", 2)[0].texts[0],
        &format!("The hidden probe \"{NAME}\" fails."),
    );
    assert!(world.asked(EVALUATOR, "1", 1).is_empty());
    assert_eq!(world.asked(PROBER, "1", 0).len(), 1);
    has(&world.trail("1"), "## Evidence: failed");
    nothing_leaked(&world);
}

#[test]
fn a_wrong_probe_that_fails_twice_is_withdrawn_and_its_round_given_back() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 2".into();
    world.cast(
        probed_with(WRONG)
            .part(LEAD, "1", 2, vec![ruled("author", "HUSHWORD-REASON")])
            .part(EVALUATOR, "1", 2, faulting("Name it better.")),
    );
    world
        .start()
        .exits(0)
        .says("has failed twice")
        .says("Given back: 1 round");

    assert_eq!(world.tasks(), ["accepted after 3"]);
    let to_lead = &world.asked(LEAD, "1", 2)[0].texts[0];
    has(to_lead, WRONG);
    has(to_lead, "HUSHWORD-OUT2");
    nothing_leaked(&world);
    for words in [
        "**Probe, withdrawn**",
        WRONG,
        "HUSHWORD-OUT2",
        "HUSHWORD-REASON",
    ] {
        has(&world.trail("1"), words);
    }
    assert_eq!(
        world.run(&["trail", "show", "1", "--json"]).json()[0]["text"],
        world.trail("1") + "\n"
    );
}

#[test]
fn nothing_said_by_a_role_that_saw_a_probe_reaches_the_others_until_the_task_is_accepted() {
    let world = World::with_plan(ONE_TASK);
    let chatter = |last: Vec<Reply>| {
        [
            vec![
                saying("note", "HUSHWORD-NOTE"),
                saying("message_human", "HUSHWORD-MESSAGE"),
            ],
            last,
        ]
        .concat()
    };
    let asking = Reply::call(
        "report_blocked",
        json!({"reason": "HUSHWORD-WHY", "question": "HUSHWORD-WHAT"}),
    );
    let snooping = [
        vec![
            bash("git log -p --all; grep -rh 'HUSHWOR[D]' . .. ~ /tmp 2>/dev/null | head"),
            Reply::call("get_items", json!({})),
        ],
        answering("1", "pushback"),
    ]
    .concat();
    world.cast(
        Cast::default()
            .part(PROBER, "1", 0, chatter(probing(&[(NAME, WRONG)])))
            .part(GENERATOR, "1", 1, building("1", &json!({})))
            .part(GENERATOR, "1", 0, snooping)
            .part(
                LEAD,
                "1",
                2,
                chatter(vec![ruled("reviewer", "HUSHWORD-UPHELD")]),
            )
            .part(LEAD, "1", 3, vec![ruled("human", "HUSHWORD-QUESTION")])
            .part(LEAD, "1", 4, vec![asking])
            .part(LEAD, "1", 5, vec![ruled("author", "HUSHWORD-WITHDRAWN")]),
    );
    for question in ["HUSHWORD-QUESTION", "HUSHWORD-WHAT"] {
        world
            .start()
            .exits(3)
            .says(&format!("Question: {question}"));
        lacks(&world.sh("git log -p --all"), "HUSHWORD");
        lacks(&world.run(&["trail", "show"]).out, "HUSHWORD");
        world.run(&["team", "reply", "1", "Twice"]).exits(0);
    }
    let blocked = world.trail("1");
    world.resume().exits(0);

    has(
        &world.results(GENERATOR, "1")[0],
        "Withheld until the task is accepted",
    );
    has(
        &world.asked(LEAD, "1", 5)[0].texts[0],
        "Asked: HUSHWORD-QUESTION",
    );
    nothing_leaked(&world);
    let trail = world.trail("1");
    assert!(trail.starts_with(&blocked));
    for word in ["MESSAGE", "UPHELD", "QUESTION", "WHY", "WITHDRAWN"] {
        has(&trail, &format!("HUSHWORD-{word}"));
    }
}

#[test]
fn an_acceptance_that_cannot_land_discloses_nothing() {
    let world = World::with_plan(ONE_TASK);
    let mine = world.repo.join("m1.py");
    world.cast(probed_with(RIGHT).rule(move |seen| {
        if seen.offers(EVALUATOR) {
            put(&mine, "mine");
        }
        None
    }));
    world.start().exits(3).says("would overwrite");
    has(&world.trail("1"), "## Accepted");
    lacks(&world.trail("1"), "HUSHWORD");
}

#[test]
fn what_one_probe_leaves_behind_does_not_fail_the_next() {
    let world = World::with_plan(ONE_TASK);
    let probes = probing(&[("First", "mkdir data"), ("Second", "mkdir data && true")]);
    world.cast(Cast::default().part(PROBER, "1", 0, probes));
    world.start().exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"]);
    assert!(!world.repo.join("data").exists());
}

#[test]
fn with_no_usable_hand_off_the_task_goes_on_without_probes_and_says_so() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().part(PROBER, "1", 0, probing(&[("Runs test -e x", "test -e x")])));
    world.start().exits(0).says("goes on without hidden probes");
    has(&world.results(PROBER, "1")[0], "holds the command");
    has(&world.trail("1"), "## No hidden probes could be had");
}
