//! From a goal to a plan: the Planner, the checks of structure, the Plan-Critic and the Lead.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const V1: &str = "plan-v1";

#[test]
fn a_goal_in_an_empty_repo_is_planned_built_and_walked_through() {
    for kind in ["openai", "anthropic", "openai-responses"] {
        let mut world = World::empty();
        world.kind = kind;
        world.settings = "planner = 'test/thinker'\ncritic = 'test/doubter'".into();
        let tasks = json!({"tasks": [planned("b_2"), planned("A")]});
        world.cast(Cast::default().part(PLANNER, V1, 0, vec![plan(&[], &tasks)]));
        world
            .wish(&["--yes"])
            .exits(0)
            .says("Planner: test/thinker")
            .says("approved, because of --yes")
            .says("1 shown, 0 not shown");

        assert_eq!(world.accepted("feature"), ["b_2", "A"]);
        let models: Vec<_> = world.seen()[..3]
            .iter()
            .map(|seen| (seen.model.clone(), seen.offers("interview")))
            .collect();
        assert_eq!(
            json!(models),
            json!([["thinker", false], ["doubter", false], ["doubter", false]])
        );
        assert_eq!(
            world.headings(V1),
            [
                "Hand-off, round 1",
                "Read-back",
                "Verdict: accept",
                "Ready for approval",
                "Approved"
            ]
        );
        let shown = world
            .run(&["plan", "show", "--json", &world.version("v1.1-plan.md")])
            .exits(0)
            .json();
        assert_eq!(
            shown["tasks"][0],
            json!({"id": "b_2", "title": "Double with mb_2", "done": true, "depends_on": []})
        );
        assert_eq!(
            (world.sh("git status --porcelain"), world.tasks().len()),
            (String::new(), 2)
        );
        let asked = world.seen().len();
        world
            .wish(&["--yes"])
            .exits(0)
            .says("already has a run here");
        assert_eq!(world.seen().len(), asked);
    }
}

#[test]
fn the_planner_and_the_critic_can_look_and_cannot_write() {
    let world = World::with_plan(ONE_TASK);
    let tries = |last| {
        vec![
            bash("cat plan.md; echo x > plan.md"),
            write("new.txt", "x"),
            last,
        ]
    };
    world.cast(
        Cast::default()
            .part(PLANNER, V1, 0, tries(plan(&["1"], &json!({}))))
            .part(CRITIC, V1, 0, tries(critique(&[]))),
    );
    world.wish(&["--plan-only"]).exits(3);
    for role in [PLANNER, CRITIC] {
        let results = world.results(role, V1);
        has(&results[0], "Double a number");
        has(&results[0], "Read-only file system");
        has(&results[1], "has no tool `write_file`");
    }
}

#[test]
fn a_faulty_structure_goes_back_before_the_critic_is_paid_and_costs_no_round() {
    let with = |id: &str, key: &str, value| {
        let mut task = planned(id);
        task[key] = value;
        task
    };
    let faulty = [
        json!({"tasks": [planned("1"), planned("1"), planned("../x"), planned("walk-v1"), with("2", "acceptance", json!([])), with("3", "depends_on", json!(["9"]))]}),
        json!({"tasks": [with("1", "depends_on", json!(["2"])), with("2", "depends_on", json!(["1"]))]}),
        json!({"tasks": [planned("1"), planned("2")], "requests": [{"words": "twice", "tasks": ["1"]}, {"words": "thrice", "tasks": []}]}),
        json!({}),
    ];
    let world = World::empty();
    world.cast(Cast::default().part(
        PLANNER,
        V1,
        0,
        faulty.iter().map(|more| plan(&["1"], more)).collect(),
    ));
    world.wish(&[]).exits(3);
    let told = world.results(PLANNER, V1);
    for fault in [
        "`1` has the same id",
        "`../x` needs another id",
        "`walk-v1` needs another id",
        "`2` needs an acceptance example",
        "3 depends on 9",
    ] {
        has(&told[0], fault);
    }
    has(&told[1], "cycle: 1 → 2 → 1");
    has(&told[2], "No task gives the request \"thrice\"");
    has(&told[2], "Task 2 serves no request and no assumption");
    assert_eq!(
        (world.seen().len(), &world.status()["planning"][0]["rounds"]),
        (6, &json!(1))
    );
}

#[test]
fn a_dispute_over_a_plan_goes_to_the_lead_and_every_version_is_kept() {
    let world = World::empty();
    let answer = |spec: &str, stance| {
        vec![plan(
            &["1"],
            &json!({"spec": spec, "responses": [response("F1", stance)]}),
        )]
    };
    let cast = Cast::default()
        .part(CRITIC, V1, 1, vec![critique(&["Zero is not covered."])])
        .part(PLANNER, V1, 2, answer("Still the same", "pushback"))
        .part(LEAD, V1, 0, ruling("tie"))
        .part(
            PLANNER,
            V1,
            3,
            answer("Zero too. <script>x</script> ![a](http://x)", "fixed"),
        );
    world.cast(cast).wish(&["--yes"]).exits(0);
    has(
        &world.asked(LEAD, V1, 0)[0].texts[0],
        "The Planner pushed back",
    );
    has(&world.trail(V1), "a tie, which goes against the Planner");
    let names: Vec<_> = world.versions().into_iter().map(|(name, _)| name).collect();
    assert_eq!(
        names,
        [
            "v1.1-plan.md",
            "v1.1-spec.md",
            "v1.2-plan.md",
            "v1.2-spec.md",
            "v1.3-plan.md",
            "v1.3-spec.md"
        ]
    );
    has(
        &world.read(&world.version("v1.2-spec.md")),
        "Still the same",
    );
    has(
        &world.read(&world.version("v1.3-spec.md")),
        "Zero too. &lt;script>x&lt;/script> !\\[a]",
    );
}

#[test]
fn a_plan_that_the_critic_never_accepts_is_blocked_and_yes_does_not_approve_it() {
    let mut world = World::empty();
    world.settings = "[limits]\nrounds = 2".into();
    world.cast(Cast::default().part(CRITIC, V1, 0, vec![critique(&["It halves."])]));
    world
        .wish(&["--yes"])
        .exits(3)
        .says("After 2 rounds, this is still open");
    world.run(&["team", "approve", V1]).exits(2);
    world.run(&["team", "waive", V1]).exits(0);
    world
        .run(&["team", "resume", "--no-wait", "--yes"])
        .exits(3)
        .says("The Plan-Critic did not accept it")
        .says("- It halves.");
    assert!(world.asked(GENERATOR, "1", 0).is_empty());
    world.run(&["team", "approve", V1]).exits(0);
    world.resume().exits(0);
}

#[test]
fn the_goal_may_be_a_file_or_standard_input_and_a_mistyped_one_starts_nothing() {
    let world = World::with_plan(ONE_TASK);
    world
        .run(&["team", "start", "goal.md"])
        .exits(2)
        .says("could not read goal.md");
    world.run(&["team", "start", " "]).exits(2).says("is empty");
    world
        .run(&["team", "start", GOAL, "--plan", "plan.md"])
        .exits(2);
    world
        .run(&["team", "replan", "More"])
        .exits(2)
        .says("no team has run");
    world.put("goal.md", "\u{feff}From a file\r\nin two lines\r\n");
    world
        .run(&["team", "start", "goal.md", "--plan-only"])
        .exits(3)
        .says("The team commits to your branch");
    has(
        &world.seen()[0].texts[0],
        "Their goal:\nFrom a file\nin two lines\n",
    );

    let piped = format!(
        "rm goal.md; echo From a pipe | '{}' team start - --yes --detach --config ~/test.toml",
        env!("CARGO_BIN_EXE_autobots")
    );
    world.sh(&piped);
    world.run(&["team", "tail"]).exits(0);
    assert_eq!(world.status()["state"], "done");
    has(
        &world.asked(GENERATOR, "1", 0)[0].texts[0],
        "Their goal:\nFrom a pipe",
    );
}

#[test]
fn a_planning_model_that_cannot_be_had_stops_only_a_run_that_plans() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "planner = 'nowhere/model'".into();
    world.wish(&[]).exits(2).says("nowhere");
    world.start().exits(0);
}

#[test]
fn a_reader_that_says_nothing_is_no_read_back() {
    let world = World::empty();
    world.cast(Cast::default().rule(|seen| {
        seen.tools.is_empty().then(|| Reply {
            refused: true,
            ..Reply::text("No.")
        })
    }));
    world
        .wish(&["--yes"])
        .exits(3)
        .says("no whole answer in prose");
    assert!(world.asked(CRITIC, V1, 0).is_empty());
}

#[test]
fn a_kill_at_each_step_of_planning_loses_and_doubles_nothing() {
    let mut world = World::empty();
    let exploring = vec![bash("ls"), bash("pwd"), plan(&["1"], &json!({}))];
    let resume = ["team", "resume", "--no-wait"];
    let start = ["team", "start", GOAL, "--no-wait", "--yes"];
    for (at, (role, turn)) in [(PLANNER, 1), (CRITIC, 0)].into_iter().enumerate() {
        let hold = Hold::default();
        world.cast(
            hold.at(role, V1, turn)
                .part(PLANNER, V1, 0, exploring.clone()),
        );
        let running = world.spawn(if at == 0 { &start } else { &resume });
        hold.reached();
        running.signal(Signal::SIGKILL);
        running.wait();
        hold.release();
    }
    for point in [
        "decided",
        "commit-made",
        "commit-recorded",
        "branch-moved",
        "landed",
    ] {
        world.env = vec![("AUTOBOTS_FAILPOINT".into(), format!("kill:{point}"))];
        world.run(&resume).exits(-1);
    }
    world.env.clear();
    world.resume().exits(0);
    assert_eq!(
        world
            .asked(PLANNER, V1, 0)
            .iter()
            .map(|seen| seen.turn)
            .collect::<Vec<_>>(),
        [0, 1, 1, 2]
    );
    assert_eq!(
        world
            .seen()
            .iter()
            .filter(|seen| seen.tools.is_empty())
            .count(),
        1
    );
    assert_eq!(
        world.headings(V1),
        [
            "Hand-off, round 1",
            "Read-back",
            "Verdict: accept",
            "Ready for approval",
            "Approved"
        ]
    );
    assert_eq!(
        world.sh("git status --porcelain; git log --format=%s | grep -c plan-v1"),
        "1"
    );
}

#[test]
fn the_demo_shows_an_interview_a_critics_round_an_approval_and_a_v2() {
    let out = World::empty().run(&["demo", "--autonomous"]).exits(0).out;
    let story = [
        "SCRIPTED",
        "The Planner asks",
        "Plan-Critic says revise",
        "What you will be able to do",
        "approve plan-v1",
        "something to try",
        "team replan",
        "New: task 2",
        "approve plan-v2",
        "$14.90 and $90.00",
    ];
    story.iter().fold(out.as_str(), |rest, part| {
        rest.split_once(part)
            .unwrap_or_else(|| panic!("{part:?} is not next in:\n{out}"))
            .1
    });
}
