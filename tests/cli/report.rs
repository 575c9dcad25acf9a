//! The report: an honest answer in each state of a run, and a page that hostile text cannot use.

use std::fs;

use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;
use autobots_testkit::scripted::Reply;

const LOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/report/look.mjs");
const ATTACK: &str = "<script>window.ran=true</script><img src=beacon.png onerror='window.ran=true'><a href=elsewhere>x</a>";

/// The answer, and the page's text.
#[track_caller]
fn report(world: &World) -> (String, String) {
    let made = world.run(&["team", "report", "--json"]).exits(0).json();
    let page = fs::read_to_string(made["path"].as_str().unwrap()).unwrap();
    let text = regex::Regex::new("<[^>]*>").unwrap().replace_all(&page, "");
    let ship = made["answer"]["ship"].as_str().unwrap();
    (ship.into(), text.replace("&quot;", "\""))
}

#[track_caller]
fn answers(world: &World, ship: &str, parts: &[&str]) -> String {
    let (answer, text) = report(world);
    assert_eq!(answer, ship, "{text}");
    let mut rest = text.as_str();
    for part in parts {
        has(rest, part);
        rest = rest.split_once(part).unwrap().1;
    }
    text
}

/// What Chromium, cut off from the network, makes of a page.
fn look(world: &World, page: &str) -> Value {
    require("node");
    let browser = which::which("google-chrome").map_or("chromium", |_| "google-chrome");
    require(browser);
    let cut_off = "bwrap --dev-bind / / --unshare-net --unshare-pid --proc /proc";
    serde_json::from_str(&world.sh(&format!(
        "{cut_off} timeout 120 node '{LOOK}' {browser} {page}"
    )))
    .unwrap()
}

#[test]
fn a_proven_run_ends_in_yes_which_holds_only_while_the_branch_is_the_code_that_was_checked() {
    let world = World::with_plan(ONE_TASK);
    world
        .run(&["team", "report"])
        .exits(2)
        .says("no team has run");
    world
        .start()
        .exits(0)
        .says("Can I ship this? Yes. ")
        .says("1 task: 1 proven.")
        .says("report.html");
    let text = answers(
        &world,
        "yes",
        &[
            "autobots team try",
            "1 of 1 passed together, on this code",
            "It doubles.",
            "without the change?yes",
            "I tried it.",
            "$ ls",
            "Task 1: accepted.",
            "Generator test/maker",
        ],
    );
    lacks(&text, "What needs you");
    assert_eq!(world.sh("git status --porcelain"), "");

    world
        .run(&["team", "report", "-o", "plan.md"])
        .exits(2)
        .says("is not a report");
    has(&world.read("plan.md"), "Double a number");
    world
        .run(&["team", "report", "-o", "no/such.html"])
        .exits(2)
        .says("could not write");

    let checked = world.sh("git rev-parse HEAD");
    world.commit(&[("plan.md", "My notes")]);
    answers(
        &world,
        "after_a_look",
        &["1 commit that the team did not review", "By the user"],
    );
    world.commit(&[("m1.py", "broken")]);
    answers(
        &world,
        "not_yet",
        &[
            "1 file changed after the last check",
            "m1.py",
            "2 commits that",
            "on earlier code",
        ],
    );

    world.sh(&format!("git reset -q --hard {checked}~"));
    answers(&world, "not_yet", &["may no longer be on it"]);
    world.sh(&format!(
        "git reset -q --hard {checked}; git commit -q --amend -m Reworded"
    ));
    answers(&world, "after_a_look", &["history was rewritten"]);
    world.sh("git checkout -q --detach; git branch -q -D feature");
    answers(&world, "after_a_look", &["The branch is gone"]);
    world.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    answers(&world, "not_yet", &["is no longer in this repo"]);
}

#[test]
fn a_blocked_task_is_a_no_and_its_waiver_is_never_a_yes_and_a_live_probe_stays_hidden() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\nrounds = 2".into();
    let probe = probing(&[("It triples", "echo HUSHWORD; false")]);
    let upheld = Reply::call(
        LEAD,
        json!({"rulings": [{"finding": "F1", "side": "human", "reason": "HUSHWORD, or not?"}]}),
    );
    world.cast(
        Cast::default()
            .part(
                PROBER,
                "1",
                0,
                [vec![tell("HUSHWORD is my probe")], probe].concat(),
            )
            .part(GENERATOR, "1", 2, answering("1", "pushback"))
            .part(LEAD, "1", 0, vec![upheld]),
    );
    world.start().exits(3).says("Can I ship this? No.");
    let text = answers(
        &world,
        "no",
        &[
            "Task 1 is blocked",
            "team inbox",
            "never saw?no",
            "Claim",
            "It triples",
            "my reason on F1",
            "left it to you",
            "Withheld",
        ],
    );
    lacks(&text, "HUSHWORD");

    world.run(&["team", "waive", "1"]).exits(0);
    answers(&world, "not_yet", &["The run is not finished"]);
    world.resume().exits(0);
    answers(
        &world,
        "on_trust",
        &[
            "Task 1 was waived",
            "Its checks FAIL",
            "It triples",
            "HUSHWORD, or not?",
        ],
    );
}

#[test]
fn work_that_was_let_go_without_proof_or_whose_proof_ran_out_of_time_ships_only_on_trust() {
    let world = World::with_plan(ONE_TASK);
    let hollow = |more| complete("python3 -c 'import os'", &more);
    world.cast(
        Cast::default()
            .part(
                GENERATOR,
                "1",
                1,
                vec![
                    write("m1.py", "def double(n):\n    return n * 2\n"),
                    hollow(json!({})),
                ],
            )
            .part(
                GENERATOR,
                "1",
                2,
                vec![hollow(json!({"responses": [response("F1", "pushback")]}))],
            )
            .part(LEAD, "1", 0, ruling("author")),
    );
    world.start().exits(0).says("Only on trust.");
    answers(
        &world,
        "on_trust",
        &[
            "Task 1 was accepted without proof",
            "the check still passed",
        ],
    );

    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[verify]\nbudget_secs = 1".into();
    let slow = complete(&format!("sleep 1; {}", check_of("1")), &json!({}));
    world.cast(Cast::default().part(GENERATOR, "1", 1, vec![feature("1"), slow]));
    world.start().exits(0);
    answers(
        &world,
        "on_trust",
        &["Task 1 has an incomplete proof", "did not get to try"],
    );
}

#[test]
fn a_run_is_not_ready_until_its_final_check_has_passed() {
    let (world, hold) = (World::with_plan(TWO_TASKS), Hold::default());
    let skip = Reply::call("propose_skip", json!({"reason": "Deploy it yourself."}));
    world.cast(
        hold.at(GENERATOR, "2", 0)
            .part(GENERATOR, "2", 1, vec![skip]),
    );
    let running = world.spawn(&["team", "start", "--plan", "plan.md", "--no-wait", "--json"]);
    hold.reached();
    answers(
        &world,
        "not_yet",
        &["1 proven, 1 under way", "1 task still to do"],
    );
    world.commit(&[("m1.py", "def double(n):\n    return 0\n")]);
    hold.release();
    let ended = running.wait().exits(3).lines().pop().unwrap();
    assert_eq!(ended["answer"]["ship"], "no");
    answers(
        &world,
        "no",
        &[
            "The final check failed",
            "Task 1's check fails",
            "Task 2 was skipped",
            "Deploy it yourself.",
            "did not review",
        ],
    );
    answers(&world, "no", &["0 of 1 passed"]);

    // As a kill during the final check would leave it.
    world.sh("cd .git/autobots/runs/*; sed -n '/\"gated\"/q;p' journal.jsonl > cut; mv cut journal.jsonl");
    answers(&world, "not_yet", &["The final check has not run"]);
}

#[test]
fn a_plan_that_waits_is_not_ready_and_what_the_walk_through_misses_is_a_no() {
    let world = World::with_plan(ONE_TASK);
    let missing = json!({"decision": "revise", "requests": [{"request": 1, "result": "missing", "evidence": "Fractions crash"}]});
    world.cast(Cast::default().part(EVALUATOR, "walk-v1", 0, walking(&missing)));
    world.wish(&["--yes", "--plan-only"]);
    answers(&world, "not_yet", &["A plan awaits your approval"]);
    world.run(&["team", "approve", "plan-v1"]).exits(0);
    world.resume().exits(3).says("Can I ship this? No.");
    answers(
        &world,
        "no",
        &[
            "found 1 thing missing",
            "Fractions crash",
            "What you asked for",
        ],
    );
}

#[test]
fn a_run_that_built_nothing_has_nothing_to_ship() {
    let world = World::with_plan(ONE_TASK);
    let skip = Reply::call("propose_skip", json!({"reason": "It is there."}));
    world.cast(Cast::default().part(GENERATOR, "1", 1, vec![skip]));
    world.start().exits(0);
    answers(&world, "nothing", &["Task 1 was skipped"]);
}

#[test]
fn migrations_overruled_findings_changed_tests_and_dependencies_need_a_look_in_that_order() {
    let world = World::with_plan(TWO_TASKS);
    world.commit(&[(
        "web/composer.json",
        r#"{"require": {"kept": "1", "raised": "1"}}"#,
    ),
    ("old.py", "def double(n):\n    return 2 * n\n"),
    ("test_old.py", "import unittest\nfrom old import double\nclass T(unittest.TestCase):\n    def test_doubles(self):\n        self.assertEqual(double(21), 42)\n"),
    ]);
    let more = bash(
        r#"sed -i 's/double(21), 42/double(4), 8/' test_old.py
        echo '{"require": {"kept": "1", "raised": "2", "left-pad": "^3"}}' > web/composer.json
        mkdir migrations; echo 'DROP TABLE users;' > migrations/002.sql"#,
    );
    world.cast(
        dispute()
            .part(GENERATOR, "2", 1, after(vec![more], "2"))
            .part(LEAD, "1", 0, ruling("author")),
    );
    world
        .start()
        .exits(0)
        .says("Yes, after a look.")
        .says("  - 2 changes to dependencies");
    let text = answers(
        &world,
        "after_a_look",
        &[
            "migrations/002.sql was added, and holds a step that deletes data",
            "A finding on task 1 was overruled",
            "1 change to existing tests",
            "test_doubles",
            "New in web/composer.json: left-pad ^3",
            "raised 2 (was 1)",
            "Claim",
            "It should triple.",
            "Counter",
            "my reason on F1",
            "Evidence",
            "I ran it",
            "Ruling",
            "Euros or dollars?",
        ],
    );
    lacks(&text, "kept");
}

#[test]
fn in_a_browser_hostile_text_stays_quoted_text_at_any_width_in_light_and_dark() {
    let hostile = format!(
        "FORGED </blockquote></bdi>{ATTACK} \u{202e}\u{200f}\x1b[2J {KEY} {}",
        "W".repeat(120)
    );
    let world = World::with_plan(&format!("# {hostile}\n\n- [ ] {hostile}\n  {hostile}\n"));
    world.commit(&[("page.html", "<h1>Twice 21 is 42</h1>")]);
    let said = |stance: &str| json!({"summary": hostile, "responses": [{"finding": "F1", "stance": stance, "reason": hostile}]});
    let trying = vec![
        bash(&format!("echo \"{ATTACK}\" FORGED")),
        Reply::call("browser", json!({"action": "open", "url": "page.html"})),
        Reply::call(
            "browser",
            json!({"action": "screenshot", "caption": hostile}),
        ),
        verdict("accept", &[("minor", &hostile)]),
    ];
    let ruled = json!({"rulings": [{"finding": "F1", "side": "author", "reason": hostile}]});
    world.cast(
        Cast::default()
            .part(GENERATOR, "1", 1, after(vec![tell(&hostile)], "1"))
            .part(EVALUATOR, "1", 1, faulting(&hostile))
            .part(
                GENERATOR,
                "1",
                2,
                vec![complete(&check_of("1"), &said("pushback"))],
            )
            .part(LEAD, "1", 0, vec![Reply::call(LEAD, ruled)])
            .part(EVALUATOR, "1", 2, trying),
    );
    world.start().exits(0);
    world
        .run(&["team", "report", "--output", "report.html"])
        .exits(0);

    let looks = look(&world, "report.html");
    for (name, width, is_light) in [("desk", 900, true), ("phone", 320, false)] {
        let seen = &looks[name];
        assert_eq!(
            (&seen["ran"], &seen["requests"], &seen["links"]),
            (&json!(false), &json!([]), &json!([]))
        );
        assert_eq!(seen["images"], json!([true, true]));
        assert!(
            seen["width"].as_u64().unwrap() <= width,
            "{name}: {}",
            seen["width"]
        );
        assert_eq!(seen["brightness"].as_u64().unwrap() > 128, is_light);
        let text = seen["text"].as_str().unwrap();
        assert!(text.matches(ATTACK).count() >= 9, "{text}");
        for unsafe_text in [KEY, "\u{202e}", "\u{200f}", "\x1b"] {
            lacks(text, unsafe_text);
        }
        lacks(&seen["ours"].as_str().unwrap().to_uppercase(), "FORGED");
    }

    // Had the escaping failed, the policy would hold. Without the policy, the same look sees the attack.
    world.put(
        "forced.html",
        &world
            .read("report.html")
            .replace("<main>", &format!("<main>{ATTACK}")),
    );
    let looks = look(&world, "forced.html");
    assert_eq!(
        (&looks["desk"]["ran"], &looks["desk"]["requests"]),
        (&json!(false), &json!([]))
    );
    assert_eq!(looks["phone"]["ran"], true);
    assert_ne!(looks["phone"]["requests"], json!([]));
}
