//! `verify` with no flags, its Stop hook, and its GitHub Action.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;

pub const TRIPLE: &str = "def triple(n):\n    return n * 3\n";

pub fn test_of_triple(assertion: &str) -> String {
    format!(
        "import unittest\nfrom three import triple\n\nclass T(unittest.TestCase):\n    def test_triples(self):\n        self.{assertion}\n"
    )
}

pub const EXACT: &str = "assertEqual(triple(5), 15)";
pub const HOLLOW: &str = "assertIsNotNone(triple(5))";
const OLD_TEST: &str = "import unittest\n\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.assertEqual(len('ab'), 2)\n";

/// A project with one test, on a branch off `main`.
pub fn project() -> World {
    let world = World::empty();
    world.commit(&[
        ("test_old.py", OLD_TEST),
        (".gitignore", "__pycache__/\n"),
        ("README.md", "# Numbers\n"),
    ]);
    world.sh("git branch main");
    world
}

fn verdict_of(world: &World, flags: &[&str]) -> Value {
    world.run(&[&["verify", "--json"], flags].concat()).json()["verdict"].clone()
}

#[test]
fn verify_needs_no_flags_and_takes_uncommitted_work_without_touching_it() {
    let world = project();
    world.run(&["verify"]).exits(2).says("--uncommitted");
    world.put("three.py", TRIPLE);
    world.put("test_three.py", &test_of_triple(HOLLOW));
    world.put(".env", "API_KEY=planted-8f3a9c1d77\n");
    world.sh("git add three.py && rm README.md");
    let state = "git status --porcelain && git rev-parse HEAD && git for-each-ref";
    let before = world.sh(state);
    assert_eq!(verdict_of(&world, &["--uncommitted"]), "unproven");
    world.put("test_three.py", &test_of_triple(EXACT));
    let proven = world
        .run(&["verify", "--uncommitted", "--json"])
        .exits(0)
        .json();
    assert_eq!(
        world.sh(&format!(
            "git ls-tree --name-only {} | xargs",
            proven["head"]
        )),
        ".gitignore test_old.py test_three.py three.py"
    );
    assert_eq!(world.sh(state), before);
    world.sh("rm .env");
    world.commit(&[]);
    assert_eq!(verdict_of(&world, &[]), "proven");
}

#[test]
fn a_test_that_fails_on_the_base_is_excused_and_proves_nothing() {
    let world = project();
    world.commit(&[("test_broken.py", &OLD_TEST.replace("2)", "3)"))]);
    world.sh("git branch -f main");
    world.commit(&[("README.md", "# More\n")]);
    assert_eq!(verdict_of(&world, &[]), "unchanged");
    world.commit(&[
        ("three.py", TRIPLE),
        ("test_three.py", &test_of_triple(HOLLOW)),
    ]);
    assert_eq!(verdict_of(&world, &[]), "unproven");
    world.commit(&[("test_three.py", &test_of_triple(EXACT))]);
    world
        .run(&["verify"])
        .exits(0)
        .says("but for 1 test that failed before")
        .says("Verdict: proven");
    world.commit(&[(
        "test_three.py",
        &test_of_triple("assertEqual(triple(5), 16)"),
    )]);
    assert_eq!(verdict_of(&world, &[]), "failed");
}

#[test]
fn with_no_tests_a_change_of_style_passes_and_one_of_code_does_not() {
    let world = World::empty();
    world.commit(&[("site.css", "h1 { color: red; }\n")]);
    world.sh("git branch main");
    world.commit(&[("site.css", "h1 { color: green; }\n")]);
    assert_eq!(verdict_of(&world, &[]), "intact");
    world.commit(&[("three.py", TRIPLE)]);
    assert_eq!(verdict_of(&world, &[]), "unproven");
}

#[test]
fn verify_replays_the_repos_demonstrations() {
    let world = World::with_plan("");
    world.wish(&["--yes"]).exits(0);
    world.sh("git branch main && sed -i 's/n \\* 2/n * 3/' m1.py && sed -i s/42/63/ test_m1.py");
    world
        .run(&["verify", "--uncommitted"])
        .exits(3)
        .says("FAIL     demonstrations")
        .says("In m1, 21 gives 42");
}

fn hook(world: &World, event: &Value) -> Value {
    let mut child = world
        .command(&world.binary)
        .arg("stop-hook")
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    write!(child.stdin.take().unwrap(), "{event}").unwrap();
    serde_json::from_str(&Ran::from(child.wait_with_output().unwrap()).exits(0).out)
        .unwrap_or_default()
}

#[test]
fn the_stop_hook_judges_only_this_turns_code_and_gives_up_after_two_tries() {
    let world = project();
    world.put(".claude/settings.local.json", "\u{feff}{\"model\": \"opus\", \"hooks\": {\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"say done\"}]}]}}");
    world
        .run(&["init", "--claude-code"])
        .exits(0)
        .says("--stop-hook");
    for _ in 0..2 {
        world
            .run(&["init", "--claude-code", "--stop-hook"])
            .exits(0);
    }
    let settings: Value = serde_json::from_str(&world.read(".claude/settings.local.json")).unwrap();
    assert_eq!(
        (
            &settings["model"],
            settings["hooks"]["Stop"].as_array().unwrap().len()
        ),
        (&json!("opus"), 2)
    );
    assert_eq!(world.sh("git status --porcelain"), "");

    let prompt = || {
        hook(
            &world,
            &json!({"hook_event_name": "UserPromptSubmit", "session_id": "a"}),
        )
    };
    let stop = |again| {
        hook(
            &world,
            &json!({"hook_event_name": "Stop", "session_id": "a", "stop_hook_active": again}),
        )
    };
    world.put("mine.py", "def mine(n):\n    return n + 1\n");
    assert_eq!(prompt(), Value::Null);
    world.put("README.md", "# More\n");
    assert_eq!(stop(false), Value::Null);
    world.commit(&[
        ("three.py", TRIPLE),
        ("test_three.py", &test_of_triple(HOLLOW)),
    ]);
    for again in [false, true] {
        let reason = stop(again)["reason"].to_string();
        has(&reason, "triple()");
        lacks(&reason, "mine");
    }
    let last = stop(true);
    assert_eq!(last["decision"], Value::Null);
    has(&last["systemMessage"].to_string(), "gave up");
    assert_eq!((prompt(), stop(false)), (Value::Null, Value::Null));

    world.put(".claude/settings.local.json", "{oops");
    world
        .run(&["init", "--claude-code", "--stop-hook"])
        .exits(2)
        .says("line 1");
    assert_eq!(world.read(".claude/settings.local.json"), "{oops");
}

#[test]
fn the_action_passes_a_teams_work_and_a_change_of_docs_and_fails_a_hollow_test() {
    let world = project();
    let folder = std::path::Path::new(&world.binary)
        .parent()
        .unwrap()
        .display()
        .to_string();
    let action = || {
        let script = format!(
            ": > ~/summary; PATH='{folder}':$PATH GITHUB_STEP_SUMMARY=~/summary BASE=$(git rev-parse main) CHECK= '{}/release/action' verify > /dev/null && echo PASSED; cat ~/summary; git branch -f main",
            env!("CARGO_MANIFEST_DIR")
        );
        world.sh(&script)
    };
    world.commit(&[("plan.md", ONE_TASK)]);
    has(&action(), "PASSED");
    world.cast(Cast::default()).start().exits(0);
    let summary = action();
    has(&summary, "PASSED");
    has(&summary, "    Verdict: proven");
    has(&summary, "## Is the review trail whole? Yes");
    world.commit(&[
        ("three.py", TRIPLE),
        ("test_three.py", &test_of_triple(HOLLOW)),
    ]);
    let summary = action();
    lacks(&summary, "PASSED");
    has(&summary, "## Does the change stand up? No");
}
