//! The review loop, from a plan to commits.

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

#[test]
fn each_task_becomes_one_commit_with_its_trail_in_every_wire_format() {
    for kind in ["anthropic", "openai-responses", "openai"] {
        let mut world = World::with_plan(TWO_TASKS);
        world.kind = kind;
        world.start().exits(0);

        assert_eq!(world.accepted("feature"), ["1", "2"]);
        assert_eq!(world.sh("git rev-list --count HEAD"), "3");
        assert_eq!(
            world.sh("git show --format= --name-only HEAD"),
            format!("{}\nm2.py\nplan.md\ntest_m2.py", world.trail_path("2"))
        );
        assert_eq!(
            world.sh("git status --porcelain; git for-each-ref refs/autobots"),
            ""
        );
        assert_eq!(world.read("plan.md"), TWO_TASKS.replace("[ ]", "[x]"));
        assert_eq!(world.status()["state"], "done");
        assert!(
            world
                .seen()
                .iter()
                .all(|seen| seen.key.as_deref() == Some(KEY))
        );
        let calls = world.seen().len();
        world.resume().exits(0);
        world.start().exits(0);
        assert_eq!(
            (
                world.seen().len(),
                world.sh("git rev-list --count HEAD").as_str()
            ),
            (calls, "3")
        );
    }
}

#[test]
fn a_finding_goes_to_a_fresh_generator_who_must_answer_it() {
    let world = World::with_plan(ONE_TASK);
    let answered = complete(
        &check_of("1"),
        &json!({"responses": [response("F1", "fixed")]}),
    );
    let second = vec![
        bash("cat m1.py"),
        complete(&check_of("1"), &json!({})),
        answered,
    ];
    world.cast(
        Cast::default()
            .part(EVALUATOR, "1", 1, faulting("It fails on zero."))
            .part(GENERATOR, "1", 2, second),
    );
    world.start().exits(0);

    let opening = &world.asked(GENERATOR, "1", 2)[0];
    assert_eq!(
        (opening.turn, opening.standing("open findings")),
        (0, "F1".into())
    );
    has(&opening.texts[0], "It fails on zero.");
    let results = world.results(GENERATOR, "1");
    has(&results[0], "return n * 2");
    has(
        &results[1],
        "exactly one answer, fixed or pushback, for each of: F1",
    );
    assert_eq!(world.tasks(), ["accepted after 2"]);
}

#[test]
fn the_evaluator_never_sees_the_generators_conversation_and_its_edits_never_ship() {
    let world = World::with_plan(ONE_TASK);
    let musing = Reply {
        text: "PRIVATE-THOUGHT".into(),
        ..Reply::call("note", json!({"text": "PRIVATE-NOTE"}))
    };
    let tampering = [vec![write("m1.py", "broken")], accepting()].concat();
    world.cast(
        Cast::default()
            .part(
                GENERATOR,
                "1",
                1,
                after(vec![musing, bash("echo PRIVATE-OUTPUT")], "1"),
            )
            .part(EVALUATOR, "1", 1, tampering),
    );
    world.start().exits(0);

    let request = world.asked(EVALUATOR, "1", 1).pop().unwrap();
    lacks(&request.body.to_string(), "PRIVATE-");
    assert_eq!(request.model, "judge");
    has(&request.system, "## `tests_could_fail`");
    has(&world.read("m1.py"), "return n * 2");
}

#[test]
fn the_evaluator_may_not_accept_before_it_has_run_something() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().part(EVALUATOR, "1", 0, vec![verdict("accept", &[])]));
    world.start().exits(3).says("You have not run anything");
    assert_eq!(world.accepted("feature"), [""; 0]);
}

#[test]
fn a_minor_finding_is_recorded_and_holds_nothing_back() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().part(
        EVALUATOR,
        "1",
        1,
        vec![bash("ls"), verdict("accept", &[("minor", "A typo.")])],
    ));
    world.start().exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"]);
    has(&world.trail("1"), "## Finding F1 (minor)");
}

#[test]
fn the_lead_can_overrule_a_finding_and_the_whole_dispute_is_in_the_trail() {
    let world = World::with_plan(ONE_TASK);
    world.cast(
        dispute().part(
            LEAD,
            "1",
            2,
            [
                vec![bash("echo x > m1.py"), write("m1.py", "x")],
                ruling("author"),
            ]
            .concat(),
        ),
    );
    world.start().exits(0);

    let kinds: Vec<_> = world
        .headings("1")
        .iter()
        .map(|heading| heading.split([':', ',']).next().unwrap().to_owned())
        .collect();
    let second_round = [
        "Hand-off",
        "Pushback on F1",
        "Evidence",
        "Ruling",
        "Verdict",
        "Accepted",
    ];
    assert_eq!(
        kinds,
        [
            &[
                "Hand-off",
                "Hidden probes",
                "Evidence",
                "Verdict",
                "Finding F1 (major)"
            ][..],
            &second_round
        ]
        .concat()
    );
    for words in [
        "It should triple.",
        "my reason on F1",
        "Euros or dollars?",
        "F1 is overruled",
        "*Lead · test/maker · 20",
        "*Evaluator · test/judge · 20",
    ] {
        has(&world.trail("1"), words);
    }
    let results = world.results(LEAD, "1");
    has(&results[0], "Read-only file system");
    has(&results[1], "The Lead has no tool `write_file`");
}

#[test]
fn on_a_tie_or_with_no_ruling_the_finding_stands() {
    let down = Reply {
        status: 401,
        ..Reply::text("no")
    };
    for lead in [
        ruling("tie"),
        vec![Reply::text("I side with the author.")],
        vec![down],
    ] {
        let world = World::with_plan(ONE_TASK);
        world.cast(dispute().part(LEAD, "1", 2, lead));
        world.start().exits(0).says("F1 stands");
        assert_eq!(
            world.asked(GENERATOR, "1", 3)[0].standing("open findings"),
            "F1"
        );
        assert!(world.asked(EVALUATOR, "1", 2).is_empty());
    }
}

#[test]
fn a_ruling_that_needs_the_human_blocks_with_the_question() {
    let world = World::with_plan(ONE_TASK);
    world.cast(dispute().part(LEAD, "1", 2, ruling("human")));
    world.start().exits(3).says("Question: Euros or dollars?");
}

#[test]
fn at_the_cap_a_task_ships_no_code_and_holds_back_only_its_dependants() {
    let mut world = World::with_plan("- [ ] One\n- [ ] Two\n- [ ] Three\n  Depends on: none\n");
    world.settings = "[limits]\nrounds = 2".into();
    world.cast(
        Cast::default()
            .part(EVALUATOR, "1", 0, faulting("Still wrong."))
            .part(EVALUATOR, "3", 1, faulting("Nearly.")),
    );
    world.start().exits(3).says("Tasks that wait for it: 2\n");

    assert_eq!(
        world.tasks(),
        ["blocked after 2", "pending after 0", "accepted after 2"]
    );
    assert_eq!(world.accepted("feature"), ["3"]);
    assert_eq!(
        world.sh("git show --format= --name-only HEAD~1"),
        world.trail_path("1")
    );
    assert_eq!(
        world.sh("git log --format='%(trailers:key=Autobots-Run)' | grep -c Autobots-Run"),
        "2"
    );
    assert!(!world.repo.join("m1.py").exists());
    has(
        &world.sh("git show $(git for-each-ref --format='%(refname)' refs/autobots):m1.py"),
        "return n * 2",
    );
}

#[test]
fn a_verdicts_screenshots_are_committed_beside_the_trail_and_shown_in_it() {
    let mut world = World::with_plan(ONE_TASK);
    let down = Reply {
        status: 401,
        ..Reply::text("no")
    };
    world.cast(
        Cast::default()
            .part(EVALUATOR, "1", 1, faulting("The cart is blank."))
            .part(GENERATOR, "1", 2, vec![down]),
    );
    world.start().exits(1);
    // As if the Evaluator had taken one, so that this needs no browser.
    world.sh(r#"cd .git/autobots/runs/*/; mkdir -p screenshots/1; echo pixels > screenshots/1/3-1-the-cart.jpg
        sed -i 's/"screenshots":\[\]/"screenshots":["3-1-the-cart.jpg"]/' journal.jsonl"#);
    world.cast(Cast::default()).resume().exits(0);

    has(
        &world.trail("1"),
        "\n![Screenshot: the cart](1/3-1-the-cart.jpg)\n",
    );
    let path = world.trail_path("1").replace(".md", "/3-1-the-cart.jpg");
    assert_eq!(world.sh(&format!("git show HEAD:{path}")), "pixels");
    world.sh("git clone -q . ../copy");
    world.repo = world.repo.with_file_name("copy");
    lacks(&world.run(&["trail", "show"]).exits(0).out, "pixels");
}
