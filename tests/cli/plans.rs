//! Plan files: reading, ticking, copying, and tasks that are not one provable change.

mod editing;

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn plan_show_gives_the_contracts_json() {
    let world = World::with_plan("# Title\n\n- [x] One\n- [ ] Two\n\n```\n- [ ] An example\n```\n");
    let shown = world
        .run(&["--json", "plan", "show", "plan.md"])
        .exits(0)
        .json();
    assert_eq!(shown["dialect"], "plain");
    assert_eq!(
        shown["tasks"],
        json!([{"id": "1", "title": "One", "done": true, "depends_on": []}, {"id": "2", "title": "Two", "done": false, "depends_on": ["1"]}])
    );
}

#[test]
fn a_bad_plan_is_refused_with_its_place_before_any_model_is_called() {
    let world = World::with_plan(ONE_TASK);
    let cases = [
        ("Just words.\n".to_owned(), "no tasks"),
        ("- [ ] T001 One\n- [ ] T001 Two\n".to_owned(), "line 2"),
        (r#"{"tasks":[{"id":1,"title":"a","dependencies":[2]},{"id":2,"title":"b","dependencies":[1]}]}"#.to_owned(), "cycle"),
        ("- [ ] x\n".repeat(1_400_000), "10 MB"),
    ];
    for (plan, message) in cases {
        world.put("plan.md", &plan);
        world.start().exits(2).says("plan.md").says(message);
    }
    world
        .run(&["team", "start", "--plan", "absent.md"])
        .exits(2)
        .says("absent.md");
    assert!(world.seen().is_empty());
}

#[test]
fn a_guess_is_shown_and_built_only_once_it_is_approved() {
    let world = World::with_plan("- [ ] ~~Sell the data~~\n- Double a number\n");
    let shown = world.run(&["plan", "show", "plan.md", "--json"]).json();
    assert_eq!(
        (&shown["guess"], &shown["set_aside"]),
        (&json!(true), &json!(["1"]))
    );
    world
        .start()
        .exits(3)
        .says("This reading is a guess")
        .says("Line 2, \"Double a number\", has no box");
    assert!(world.seen().is_empty());

    world.start_with(&["--yes"]).exits(0).says("is struck out");
    assert_eq!(world.tasks(), ["skipped after 0", "accepted after 1"]);
    world.start().exits(0).says("already has a run here");
}

#[test]
fn a_mistyped_file_name_is_refused_with_the_nearest_file_and_a_goal_may_mention_one() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[
        ("my goals.txt", "x"),
        ("docs/roadmap.md", "x"),
        ("app.js", ""),
    ]);
    for (typed, meant) in [
        ("my goal.txt", "'my goals.txt'"),
        ("plan.rtf", "plan.md"),
        ("docs/roadmap", "docs/roadmap.md"),
        ("raodmap.md", "docs/roadmap.md"),
        ("~/test.toml", "/test.toml'"),
    ] {
        let ran = world.run(&["team", "start", typed, "--no-wait"]);
        ran.exits(2).says(&format!("{meant}?"));
    }
    let ran = world.run(&["team", "start", "--plan", "plna.md"]);
    ran.exits(2).says("Did you mean plan.md?");
    assert!(world.seen().is_empty());

    for goal in ["Fix the bug in app.js", "Add CHANGELOG.md"] {
        world.run(&["team", "start", goal, "--plan-only"]).exits(3);
        let asked = world.asked(PLANNER, "plan-v1", 0).pop().unwrap();
        has(&asked.texts[0], &format!("Their goal:\n{goal}"));
    }
}

#[test]
fn a_question_in_prose_reaches_the_inbox_whether_the_role_stops_or_goes_on() {
    let world = World::with_plan(TWO_TASKS);
    let goes_on = after(vec![Reply::text("Whole numbers only?")], "1");
    let stops = vec![Reply::text("Kronor or euros?"), Reply::text("I wait.")];
    let cast = Cast::default().part(GENERATOR, "1", 1, goes_on);
    world.cast(cast.part(PROBER, "2", 0, stops));
    world.start().exits(3);

    assert_eq!(world.accepted("feature"), ["1"]);
    has(&world.awaits("blocked").1, "Question: Kronor or euros?");
    has(&world.awaits("message").1, "Whole numbers only?");
}

#[test]
fn an_acceptance_changes_one_byte_of_the_plan_and_ticked_tasks_are_not_built() {
    let plan =
        "\u{feff}# Plan\r\n\r\n- [x] Old\r\n- [ ] Double it  \r\n\r\n```\r\n- [ ] Example\r\n```";
    let world = World::empty();
    std::fs::write(world.repo.join("plan.md"), utf16(plan)).unwrap();
    world.commit(&[]);
    world.start().exits(0);
    assert_eq!(
        std::fs::read(world.repo.join("plan.md")).unwrap(),
        utf16(&plan.replace("[ ] Double", "[x] Double"))
    );
    assert!(world.seen().iter().all(|seen| task_of(seen) == "2"));
}

#[test]
fn a_plan_that_is_not_committed_is_copied_and_left_alone() {
    for path in ["new/plan.md", "edited.md"] {
        let world = World::empty();
        world.commit(&[("edited.md", "An older draft\n")]);
        world.put(path, ONE_TASK);
        for _ in 0..2 {
            world
                .run(&["team", "start", "--plan", path, "--no-wait"])
                .exits(0);
        }
        assert_eq!(world.accepted("feature"), ["1"], "{path}");
        assert_eq!(world.read(path), ONE_TASK);
        assert_eq!(
            world.sh("git show HEAD:$(git ls-files .agent-docs/plans)"),
            "# Numbers\n\n- [x] Double a number"
        );
    }
}

#[test]
fn a_failing_test_task_is_accepted_as_one_with_the_task_that_it_covers() {
    let world = World::with_plan(
        "- [ ] T001 Add a failing test\n- [ ] T002 Make it pass\n  By doubling.\n",
    );
    let look = Reply::call("get_items", json!({"id": "T002"}));
    let wrong = complete(&check_of("T001"), &json!({"covers": ["T009"]}));
    let replies = [
        vec![look, wrong],
        building("T001", &json!({"covers": ["T002"]})),
    ]
    .concat();
    world.cast(Cast::default().part(GENERATOR, "T001", 1, replies).part(
        EVALUATOR,
        "T001",
        1,
        faulting("Once more."),
    ));
    world.start().exits(0);

    assert_eq!(world.accepted("feature"), ["T001+T002"]);
    assert_eq!(world.tasks(), ["accepted after 2", "accepted after 2"]);
    let results = world.asked(GENERATOR, "T001", 1).pop().unwrap().results;
    has(&results[0], "By doubling.");
    has(&results[0], "Next: work only on task T001");
    has(&results[1], "`T009`, which is not in the plan");
    has(
        &world.asked(EVALUATOR, "T001", 2)[0].texts[0],
        "Task T002: Make it pass",
    );
    has(&world.trail("T002"), "as one with task T001");
    lacks(&world.read("plan.md"), "[ ]");
}

#[test]
fn a_skip_needs_the_evaluators_agreement_and_the_human_is_told() {
    let world = World::with_plan("- [ ] Push the branch\n- [ ] Double a number\n");
    let skip = || {
        vec![
            write("stray.txt", "x"),
            Reply::call("propose_skip", json!({"reason": "It is yours to do."})),
        ]
    };
    let cast = Cast::default()
        .part(GENERATOR, "1", 1, skip())
        .part(GENERATOR, "2", 1, skip());
    world.cast(cast.part(EVALUATOR, "2", 1, faulting("There is code to write.")));
    world.start().exits(0);

    assert_eq!(world.tasks(), ["skipped after 1", "accepted after 2"]);
    assert_eq!(world.accepted("feature"), ["2"]);
    assert_eq!(
        world.read("plan.md"),
        "- [ ] Push the branch\n- [x] Double a number\n"
    );
    assert!(!world.repo.join("stray.txt").exists());
    assert_eq!(
        world.run(&["team", "inbox"]).out,
        "Task 1 was skipped: It is yours to do.\n"
    );
}

#[test]
fn the_generators_view_does_not_grow_with_the_plan() {
    let opening = |tasks: usize| {
        let world = World::with_plan(
            &(0..tasks)
                .map(|n| format!("- [ ] Task number {n:03}\n"))
                .collect::<String>(),
        );
        world.cast(Cast::default().part(
            GENERATOR,
            "1",
            1,
            vec![Reply::call("get_items", json!({})), blocking()],
        ));
        world.start().exits(3);
        world.seen()[1].body.to_string().len()
    };
    assert!(opening(500) - opening(50) < 20);
}
