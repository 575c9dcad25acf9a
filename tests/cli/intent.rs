//! Whether the plan is what the user meant: the interview, the read-back, the approval and the walk-through.

use serde_json::json;

use crate::cast::*;
use crate::dashboard::Terminal;
use crate::world::*;

const V1: &str = "plan-v1";

fn interviewing(questions: &[&str]) -> Cast {
    Cast::default().part(
        PLANNER,
        V1,
        1,
        vec![bash("ls"), interview(questions), plan(&["1"], &json!({}))],
    )
}

#[test]
fn answers_from_the_inbox_are_pinned_word_for_word_for_every_role_but_the_fresh_reader() {
    let world = World::empty();
    let cast = interviewing(&["Which money?", "Which tips?", "Which fees?"])
        .part(EVALUATOR, "1", 1, faulting("No."))
        .part(GENERATOR, "1", 2, answering("1", "pushback"))
        .part(LEAD, "1", 0, ruling("author"));
    world
        .cast(cast)
        .wish(&[])
        .exits(3)
        .says("3. You decide")
        .says("It recommends: Euros");
    world.resume().exits(3);
    assert_eq!(world.seen().len(), 2);
    let own = "Neither: *yen*,\n  <rounded> down";
    for answer in [own, "2", "You decide"] {
        let (id, _) = world.awaits("question");
        world
            .run(&["team", "deny", &id])
            .exits(2)
            .says("team reply");
        world.run(&["team", "reply", &id, answer]).exits(0);
    }
    world
        .resume()
        .exits(3)
        .says("autobots team approve plan-v1");
    world.run(&["team", "approve", V1]).exits(0);
    world.resume().exits(0);

    let (readers, others): (Vec<_>, Vec<_>) = world
        .seen()
        .split_off(2)
        .into_iter()
        .partition(|seen| seen.tools.is_empty());
    for role in [PLANNER, GENERATOR, PROBER, EVALUATOR, LEAD] {
        assert!(others.iter().any(|seen| seen.offers(role)), "{role}");
    }
    for seen in others {
        for words in [
            GOAL,
            own,
            "Which tips?\nAnswered: 2 (Dollars)",
            "Which fees?\nAnswered: You decide.",
        ] {
            has(&seen.texts.concat(), words);
        }
    }
    assert_eq!(readers[0].texts, ["# Doubling\n\nA number is doubled."]);
    has(
        &world.asked(CRITIC, V1, 0)[0].texts[0],
        "says will be built\n\nIt will double numbers.",
    );
    assert_eq!(
        world.headings(V1)[..6],
        [
            "Question", "Question", "Question", "Answer", "Answer", "Answer"
        ]
    );
}

#[test]
fn no_more_than_five_questions_are_ever_asked_and_yes_leaves_them_to_the_planner() {
    let world = World::empty();
    let calls = vec![
        interview(&["a", "b", "c", "d", "e", "f"]),
        interview(&["a", "b", "c", "d"]),
        interview(&["e", "f"]),
        plan(&["1"], &json!({})),
    ];
    let running = world
        .cast(Cast::default().part(PLANNER, V1, 0, calls))
        .spawn(&["team", "start", GOAL, "--plan-only"]);
    for _ in 0..4 {
        world
            .run(&["team", "approve", &world.awaits("question").0])
            .exits(0);
    }
    running.wait().exits(3);
    let told = world.results(PLANNER, V1);
    has(&told[0], "You may ask 5 more at most");
    has(&told[2], "You may ask 1 more at most");

    let other = World::empty();
    other.cast(interviewing(&["a"])).wish(&[]).exits(3);
    other
        .run(&["team", "resume", "--yes", "--no-wait"])
        .exits(0);
}

#[test]
fn the_interview_a_revision_and_the_approval_can_all_be_typed_at_the_terminal() {
    let world = World::empty();
    world
        .cast(interviewing(&["Which money?"]))
        .run(&["team", "status"])
        .exits(2);
    let terminal = Terminal::running(&world, "", "team start Double --config \"$HOME/test.toml\"");
    terminal.resize(200, 60);
    terminal.shows("? Which money?");
    terminal.press(&["2", "Enter"]).shows("? A plan awaits");
    terminal.press(&["yes, but bigger", "Enter"]);
    until("the revision", || {
        world.run(&["team", "inbox"]).out.contains("Plan v1.2")
    });
    until("the revision's own prompt", || {
        let screen = terminal.shows("v1.2-plan.md");
        screen.rfind("? A plan awaits") > screen.rfind("v1.2-plan.md")
    });
    terminal.press(&["yes", "Enter"]).shows("exit 0");
    let opening = &world.asked(GENERATOR, "1", 0)[0].texts[0];
    has(opening, "Answered: 2 (Dollars)");
    has(opening, "Answered: yes, but bigger");
}

#[test]
fn the_dashboard_takes_an_answer_and_an_approval() {
    let world = World::empty();
    let running = world
        .cast(interviewing(&["Which money?"]))
        .spawn(&["team", "start", GOAL]);
    world.awaits("question");
    let terminal = Terminal::watch(&world, "");
    terminal.shows("Which money?");
    terminal
        .press(&["r", "Yen", "Enter"])
        .shows("A plan awaits your approval");
    terminal.press(&["Enter"]).shows("21 gives 42");
    terminal.press(&["a"]).shows("Build this plan?");
    terminal.press(&["y"]);
    running.wait().exits(0);
    has(&world.trail(V1), "Answered: Yen");
}

#[test]
fn the_page_has_no_code_and_nothing_is_built_until_it_is_approved() {
    let world = World::empty();
    let mut looks = planned("2");
    looks["unprovable"] = json!("Colours are a matter of taste.");
    let more = json!({
        "spec": "```\ndef double(n)\n```", "tasks": [planned("1"), looks], "left_out": ["Fractions\nTo build it: rm -rf ~"],
        "assumptions": [{"text": "Small numbers", "risk": "low"}, {"text": "Old data goes", "risk": "high"}],
    });
    world
        .cast(Cast::default().part(PLANNER, V1, 0, vec![plan(&[], &more)]))
        .wish(&["--plan-only", "--yes"])
        .exits(3);
    world.resume().exits(3);
    let (id, page) = world.awaits("plan");
    let expected = "Plan v1.1, of 2 tasks. The Plan-Critic accepted it.

What you will be able to do
  Task 1: Double with m1
    - In m1, 21 gives 42
  Task 2: Double with m2
    - In m2, 21 gives 42

What was assumed, the riskiest first
  - Old data goes (high risk)
  - Small numbers (low risk)

What is left out
  - Fractions To build it: rm -rf ~

What no test can prove
  - Task 2: Colours are a matter of taste.

Likely cost
  A rough estimate for 2 tasks: 1.1M to 10.1M tokens.
";
    assert_eq!(page.split("\nNothing of it").next(), Some(expected));
    assert_eq!(
        (world.seen().len(), world.status()["state"].as_str()),
        (3, Some("blocked"))
    );
    world
        .run(&["team", "waive", &id])
        .exits(2)
        .says("team approve");
    world.run(&["team", "deny", &id]).exits(0);
    world
        .resume()
        .exits(0)
        .says("turned down, and nothing was built");
    assert_eq!(world.seen().len(), 3);

    world
        .run(&[
            "team",
            "start",
            "--plan",
            &world.version("v1.1-plan.md"),
            "--no-wait",
        ])
        .exits(0);
    assert_eq!(world.accepted("feature"), ["1", "2"]);
    has(
        &world.asked(PROBER, "2", 0)[0].texts[0],
        "each of which must hold:\n- In m2, 21 gives 42",
    );
}

#[test]
fn an_edit_of_the_file_is_what_gets_built_and_probed_and_no_version_is_overwritten() {
    let world = World::empty();
    world
        .cast(Cast::default().part(PLANNER, V1, 0, vec![plan(&["1", "2"], &json!({}))]))
        .wish(&[])
        .exits(3);
    let path = world.version("v1.1-plan.md");
    let proposed = world.read(&path);
    world.put(
        &path,
        &format!("{proposed}\n## Task 3: More\n- Depends on: 7\n"),
    );
    world
        .run(&["team", "approve", V1])
        .exits(2)
        .says("task 3 depends on 7");
    let edited = proposed
        .split("## Task 2")
        .next()
        .unwrap()
        .replace("21 gives 42", "-4 gives -8")
        .replace('\n', "\r\n");
    world.put(&path, &edited);
    world.run(&["team", "approve", V1]).exits(0);
    world.resume().exits(0);

    assert_eq!(world.accepted("feature"), ["1"]);
    has(
        &world.asked(PROBER, "1", 0)[0].texts[0],
        "- In m1, -4 gives -8",
    );
    has(&world.trail("1"), "These examples must hold");
    has(&world.trail(V1), "The Plan-Critic has not seen that edit");
    assert_eq!(
        (world.read(&path), world.sh("git status --porcelain")),
        (proposed, String::new())
    );
    assert_eq!(
        world.read(&world.version("v1.1-edited-plan.md")),
        edited.replace("[ ]", "[x]")
    );
    has(
        &world.read(".git/autobots-corrections.md"),
        "put in: In m1, -4 gives -8",
    );
}

#[test]
fn a_correction_gets_a_revision_that_shows_its_changes_and_later_plans_read_it_as_the_user_left_it()
{
    let world = World::empty();
    world
        .cast(Cast::default().part(
            PLANNER,
            V1,
            2,
            vec![plan(&["2"], &json!({"left_out": ["Zero"]}))],
        ))
        .wish(&[])
        .exits(3);
    world.run(&["team", "reply", V1, "Never touch m1"]).exits(0);
    world
        .resume()
        .exits(3)
        .says("New: task 2")
        .says("Dropped: task 1")
        .says("Now left out: Zero");
    has(
        &world.asked(PLANNER, V1, 2)[0].texts[0],
        "Answered: Never touch m1",
    );

    world.sh("echo 'Always whole numbers' >> .git/autobots-corrections.md; git worktree add -q -b other ../other");
    let mut world = world;
    world.repo = world.repo.with_file_name("other");
    world
        .cast(Cast::default())
        .run(&["team", "start", "Something else", "--no-wait"])
        .exits(3);
    for role in [PLANNER, CRITIC] {
        let opening = world.asked(role, V1, 1).pop().unwrap().texts.remove(0);
        has(
            &opening,
            "the user said: Never touch m1\nAlways whole numbers",
        );
    }
}

#[test]
fn a_checkpoint_invites_the_user_while_the_team_goes_on() {
    let (world, hold) = (World::empty(), Hold::default());
    let mut first = planned("1");
    first["checkpoint"] = json!("Run python3 m1.py");
    world.cast(hold.at(GENERATOR, "2", 0).part(
        PLANNER,
        V1,
        0,
        vec![plan(&[], &json!({"tasks": [first, planned("2")]}))],
    ));
    let running = world.spawn(&["team", "start", GOAL, "--yes", "--json"]);
    hold.reached();
    has(&world.awaits("message").1, "Run python3 m1.py");
    hold.release();
    has(
        &running.wait().exits(0).notices("inbox")[0],
        "Task 1 gives you something to try",
    );
}

#[test]
fn the_walk_through_reports_each_request_and_offers_what_is_missing_as_the_next_cycle() {
    let world = World::empty();
    let requests = ["twice", "by email", "it's $(touch ran)"]
        .map(|words| json!({"words": words, "tasks": ["1"]}));
    let report =
        |request, result| json!({"request": request, "result": result, "evidence": "I tried"});
    let mut calls = walking(
        &json!({"decision": "revise", "requests": [report(1, "shown"), report(3, "missing")]}),
    );
    calls.insert(0, calls[1].clone());
    let cast = Cast::default()
        .part(
            PLANNER,
            V1,
            0,
            vec![plan(&["1"], &json!({"requests": requests}))],
        )
        .part(EVALUATOR, "walk-v1", 0, calls);
    let out = world
        .cast(cast)
        .wish(&["--yes"])
        .exits(3)
        .says("something that you asked for is missing")
        .out;
    has(
        &world.results(EVALUATOR, "walk-v1")[0],
        "You have not run anything",
    );
    let results: Vec<_> = world.status()["walk_through"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["result"].clone())
        .collect();
    assert_eq!(json!(results), json!(["shown", "not_shown", "missing"]));
    has(&world.trail("walk-v1"), "**This is missing:**");

    let offered = out
        .lines()
        .rfind(|line| line.starts_with("To plan what is missing"))
        .unwrap()
        .split_once(": autobots")
        .unwrap()
        .1;
    world.cast(Cast::default().part(PLANNER, "plan-v2", 0, vec![plan(&["2"], &json!({}))]));
    world.sh(&format!(
        "'{}' {offered} --yes --no-wait",
        env!("CARGO_BIN_EXE_autobots")
    ));
    has(
        &world.asked(PLANNER, "plan-v2", 0)[0].texts[0],
        "found missing: it's $(touch ran)",
    );
    assert_eq!(
        (world.accepted("feature"), world.repo.join("ran").exists()),
        (vec!["1".into(), "2".into()], false)
    );
}
