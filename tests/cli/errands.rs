//! `team add`, `team undo` and `team runs`.

use serde_json::json;

use crate::browser::counter;
use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

fn add(world: &World, words: &str) -> Ran {
    world.run(&["team", "add", words, "--no-wait"])
}

fn undo(world: &World, task: &str) -> Ran {
    world.run(&["team", "undo", task, "--no-wait"])
}

/// Builds each errand as the module of its number.
fn errands() -> Cast {
    Cast::default().rule(|seen| {
        let module = task_of(seen).strip_prefix("add-")?.repeat(2);
        seen.offers(GENERATOR)
            .then(|| nth(&building(&module, &fixed_all(seen)), seen))
    })
}

pub fn green(more: &serde_json::Value) -> Vec<Reply> {
    vec![
        bash(
            "sed -i 's/margin-top: 8rem;/margin-top: 8rem; background: lightgreen;/' public/index.html",
        ),
        complete("npm test", more),
    ]
}

#[test]
fn a_look_takes_one_generator_and_pictures_and_the_users_eye_is_its_verdict() {
    require("chromium");
    let world = counter(4);
    let shown = json!({"show": "npm start & autobots-browser open localhost:3000 click 'Add one'"});
    let larger = vec![
        bash("sed -i 's/font: 2rem/font: 4rem/' public/index.html"),
        complete("npm test", &shown),
    ];
    world.cast(
        Cast::default()
            .part(GENERATOR, "add-1", 0, green(&json!({})))
            .part(GENERATOR, "add-2", 0, larger),
    );
    add(&world, "Make the page green")
        .exits(0)
        .says("Yes, after a look");
    add(&world, "Make the count larger").exits(0);
    assert!(world.seen().iter().all(|seen| seen.offers(GENERATOR)));
    assert_eq!(world.accepted("HEAD").len(), 2);
    has(
        &world.trail("add-1"),
        "No model reviewed it. It changes only a look",
    );
    let pictures = world.sh("git ls-files .agent-docs/demos | sed 's|.*/add|add|' | xargs");
    assert_eq!(
        pictures,
        "add-1/1-before.jpg add-1/1-phone.jpg add-1/1.jpg add-2/1-before.jpg add-2/1-phone.jpg add-2/1.jpg"
    );
    world
        .run(&["team", "approve", "add-1"])
        .exits(0)
        .says("after a look");
    world
        .run(&["team", "approve", "add-2"])
        .exits(0)
        .says("Can I ship this? Yes.");
    world.run(&["trail", "verify", "--strict"]).exits(0);
}

#[test]
fn a_look_that_breaks_something_gets_the_whole_review() {
    let world = counter(4);
    let cast = Cast::default()
        .part(
            GENERATOR,
            "add-1",
            1,
            vec![
                green(&json!({})).remove(0),
                complete("false", &json!({"check_passed": false})),
            ],
        )
        .part(
            GENERATOR,
            "add-1",
            2,
            vec![complete(
                "npm test",
                &json!({"responses": [response("F1", "fixed")]}),
            )],
        );
    add(world.cast(cast), "Make the page green").exits(0);
    assert!(!world.asked(EVALUATOR, "add-1", 2).is_empty());
    lacks(&world.trail("add-1"), "No model reviewed it");
}

#[test]
fn a_change_of_behaviour_is_probed_and_reviewed_and_nothing_else_is_built_again() {
    let world = World::with_plan(ONE_TASK);
    world.cast(errands().part(
        PROBER,
        "add-1",
        0,
        probing(&[(
            "It doubles",
            "python3 -c 'import m11; assert m11.double(2) == 4'",
        )]),
    ));
    world.start().exits(0);
    let before = world.seen().len();
    add(&world, "Double again").exits(0);
    assert!(
        world.seen()[before..]
            .iter()
            .all(|seen| task_of(seen) == "add-1")
    );
    assert_eq!(world.status()["tasks"][1]["verdict"], "proven");
    has(&world.trail("add-1"), "Hidden probes: 1");
    has(&world.trail("add-1"), "Verdict: accept");
    assert_eq!(world.read("plan.md"), ONE_TASK.replace("[ ]", "[x]"));
    add(&world, "  ").exits(2).says("empty");
}

#[test]
fn a_change_joins_a_live_run_once_and_outlasts_a_replan() {
    let (world, hold) = (World::with_plan(ONE_TASK), Hold::default());
    let inner = errands().rule(|seen| seen.offers(PLANNER).then(|| plan(&["2"], &json!({}))));
    world.cast(
        hold.at(GENERATOR, "1", 0)
            .rule(move |seen| Some(inner.play(seen))),
    );
    let team = world.start_waiting();
    hold.reached();
    for _ in 0..2 {
        add(&world, "Double again").exits(0).says("The team has it");
    }
    world
        .run(&["team", "replan", "And once more", "--yes"])
        .exits(0);
    hold.release();
    team.wait().exits(0);
    let mut accepted = world.accepted("HEAD");
    accepted.sort();
    assert_eq!(accepted, ["1", "2", "add-1"]);
}

#[test]
fn after_a_landing_a_change_begins_a_run_of_its_own_and_both_are_listed() {
    let world = World::with_plan(ONE_TASK);
    world.sh("git branch -m main");
    assert_eq!(
        world.run(&["team", "runs", "--json"]).exits(0).json(),
        json!([])
    );
    world.cast(errands()).start().exits(0);
    let first = world.status()["run"].clone();
    add(&world, "Double again").exits(0);
    assert_eq!(world.status()["run"], first);
    world.run(&["team", "land"]).exits(0);
    world.cast(Cast::default().part(GENERATOR, "add-1", 0, vec![blocking()]));
    add(&world, "Charge for it").exits(3);

    let runs = world.run(&["team", "runs", "--json"]).exits(0).json();
    assert_eq!(
        runs,
        json!([{"id": world.status()["run"], "goal": "Charge for it", "state": "blocked", "ship": "no"}, {"id": first, "goal": "Numbers", "state": "done", "ship": "yes"}])
    );
    let first = first.as_str().unwrap();
    world
        .run(&["team", "status", "--run", first])
        .exits(0)
        .says("Double again");
    world
        .run(&["team", "report", "--run", first])
        .exits(0)
        .says(&format!("{first}/report.html"));
    world
        .run(&["team", "status", "--run", "../x"])
        .exits(2)
        .says("autobots team runs");
}

#[test]
fn an_undo_reverts_in_a_new_commit_with_no_model_and_retires_the_tasks_checks() {
    let world = World::with_plan("");
    world.cast(errands().rule(|seen| seen.offers(PLANNER).then(|| plan(&["1", "2"], &json!({})))));
    world.wish(&["--yes"]).exits(0);
    let (tip, asked) = (world.sh("git rev-parse HEAD"), world.seen().len());
    undo(&world, "1").exits(0);
    assert_eq!(world.seen().len(), asked);
    assert_eq!(world.sh("git rev-parse HEAD~1"), tip);
    assert_eq!(world.sh("ls *.py | xargs"), "m2.py test_m2.py");
    assert_eq!(
        world.sh("git ls-files .agent-docs/demos | cut -d/ -f4-"),
        "2/1.sh"
    );
    has(&world.trail("1"), "## Accepted");
    has(&world.trail("undo-1"), "It only takes work back");
    world.run(&["team", "status"]).says("undone");
    let report = world.run(&["team", "report", "--json"]).json();
    assert_eq!(
        (
            report["examples"].as_array().unwrap().len(),
            &report["answer"]["ship"]
        ),
        (1, &json!("yes"))
    );
    for (task, why) in [
        ("1", "undone already"),
        ("undo-1", "an undo itself"),
        ("plan-v1", "built nothing"),
        ("9", "no such task"),
    ] {
        undo(&world, task).exits(2).says(why);
    }
    add(&world, "Double again").exits(0);
    // With every task gone, so are the project's tests.
    undo(&world, "2").exits(0);
    undo(&world, "add-1").exits(0);
    assert_eq!(world.sh("git ls-files '*.py'"), "");
    world
        .run(&["trail", "verify", "--strict", "--replay"])
        .exits(0);
}

#[test]
fn an_undo_ends_where_only_one_check_may_run_at_a_time() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[sandbox]\nbackend = 'landlock'".into();
    world.start().exits(0);
    undo(&world, "1").exits(0);
    assert!(!world.repo.join("m1.py").exists());
}

#[test]
fn an_undo_that_later_work_needs_names_that_work_and_changes_no_code() {
    let uses = "printf 'from m1 import double as twice\\n\\ndef double(n):\\n    return twice(n)\\n' > m2.py";
    let edits = "printf 'def double(n):\\n    return n * 2  # Twice\\n' > m1.py";
    for (change, why) in [
        (uses, "Task 2's check"),
        (
            edits,
            "task 2 (Double another) changed the same lines, in m1.py",
        ),
    ] {
        let world = World::with_plan(TWO_TASKS);
        let second = vec![
            feature("2"),
            bash(change),
            complete("python3 -m unittest test_m1 test_m2", &json!({})),
        ];
        world
            .cast(Cast::default().part(GENERATOR, "2", 0, second))
            .start()
            .exits(0);
        let tip = world.sh("git rev-parse HEAD");
        undo(&world, "1").exits(3).says(why);
        assert_eq!(
            world.sh(&format!("git diff --name-only {tip} -- . ':!.agent-docs'")),
            ""
        );
        assert_eq!(world.status()["tasks"][0]["status"], "accepted");
        world.resume().exits(0);
        undo(&world, "2").exits(0);
        undo(&world, "1").exits(0);
        world.run(&["trail", "verify", "--strict"]).exits(0);
    }
}

#[test]
fn a_git_revert_keeps_the_trail_whole_and_one_that_leaves_the_code_does_not() {
    let world = World::with_plan(TWO_TASKS);
    world.sh("git branch main");
    world.start().exits(0);
    world.sh("git tag built && git revert --no-edit HEAD");
    world
        .run(&["trail", "verify", "--strict"])
        .exits(0)
        .says("It reverts commit");
    world.sh("git branch reverted && git revert --no-edit HEAD");
    world.run(&["trail", "verify", "--strict"]).exits(0);
    world.sh("git checkout -q -b other built && echo a > a.txt && git add a.txt && git commit -qm a && git merge -q --no-edit reverted");
    world.run(&["trail", "verify", "--strict"]).exits(0);
    world.sh("git checkout -q main && git merge -q --no-ff --no-edit built && git revert --no-edit -m 1 HEAD");
    world
        .run(&["trail", "verify", "--strict", "--head", "HEAD"])
        .exits(0);

    world.sh("git checkout -q -b hidden built && git revert -n HEAD && git checkout built -- m2.py && git commit -q --no-edit");
    world.run(&["trail", "verify"]).exits(3).says("was deleted");
}
