//! `autobots verify`, and what its verdicts do to a run.

use serde_json::{Value, json};

use crate::cast::*;
use crate::world::*;

mod applications;
mod false_kills;
mod kinds;

const CHECK: &str = "python3 -m unittest";
const SHOP: &str =
    "def fee():\n    return 4\n\n\ndef total(prices):\n    return sum(prices) + fee()\n";
const SHIPPING: &str = "\n\ndef shipping(amount):\n    return 0 if amount >= 50 else 7\n";
const OLD: &str = "self.assertEqual(total([1, 2]), 7)";
const EXACT: &str = "self.assertEqual([shipping(49), shipping(50), shipping(51)], [7, 0, 0])";

fn test_of(name: &str, body: &str) -> String {
    format!(
        "import os, unittest\nfrom shop import *\n\n\nclass T(unittest.TestCase):\n    def test_{name}(self):\n        {body}\n"
    )
}

fn shop() -> World {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("shop.py", SHOP), ("test_total.py", &test_of("total", OLD))]);
    world
}

fn with_shipping(test: &str) -> World {
    let world = shop();
    world.commit(&[
        ("shop.py", &format!("{SHOP}{SHIPPING}")),
        ("test_shipping.py", &test_of("shipping", test)),
    ]);
    world
}

struct Verdict(Value);

#[track_caller]
fn verify(world: &World, check: &str, verdict: &str) -> Verdict {
    let code = if ["proven", "unchanged", "intact"].contains(&verdict) {
        0
    } else {
        3
    };
    let json = world
        .run(&["verify", "--base", "HEAD~1", "--check", check, "--json"])
        .exits(code)
        .json();
    assert_eq!(json["verdict"], verdict, "{json:#}");
    Verdict(json)
}

impl Verdict {
    #[track_caller]
    fn check(self, name: &str, result: &str, words: &str) -> Self {
        let check = self.0["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["name"] == name)
            .unwrap();
        assert_eq!(check["result"], result, "{check:#}");
        has(check["detail"].as_str().unwrap(), words);
        self
    }
}

#[test]
fn exact_tests_prove_a_change_with_no_model_and_leave_the_repo_alone() {
    let world = with_shipping(EXACT);
    verify(&world, CHECK, "proven")
        .check("green", "pass", "2 tests passed")
        .check("sensitive", "pass", "a test noticed each");
    assert!(world.seen().is_empty());
    assert_eq!(
        world.sh("git status --porcelain --ignored; ls .git | grep -c autobots || true"),
        "0"
    );
}

#[test]
fn a_proof_keeps_what_set_up_made() {
    let mut world = with_shipping(EXACT);
    world.settings = "[verify]\nsetup = 'mkdir made; echo 1 > made/new; echo 2 > plan.md'".into();
    let kept = "grep -qx 1 made/new && grep -qx 2 plan.md";
    verify(&world, &format!("{kept} && {CHECK}"), "proven");
}

#[test]
fn tests_that_would_miss_a_wrong_value_prove_nothing() {
    let weak = [
        ("shipping(10)", "do nothing"),
        ("self.assertIsNotNone(shipping(10))", "too high"),
        ("self.assertLessEqual(shipping(10), 7)", "too low"),
    ];
    for (test, words) in weak {
        verify(&with_shipping(test), CHECK, "unproven")
            .check("sensitive", "fail", "shipping()")
            .check("sensitive", "fail", words);
    }
    let searches = with_shipping("self.assertIn('amount >= 50', open('shop.py').read())");
    verify(&searches, CHECK, "unproven").check("reached", "fail", "No test runs shipping()");
}

#[test]
fn a_check_that_fails_on_any_edit_is_not_taken_for_a_sensitive_one() {
    let world = with_shipping("shipping(10)");
    verify(
        &world,
        "git diff --quiet && python3 -m unittest",
        "unproven",
    )
    .check("sensitive", "fail", "without changing what it does");
}

#[test]
fn a_pass_in_which_no_test_ran_is_none() {
    verify(
        &with_shipping("self.skipTest('later')"),
        "python3 -m unittest test_shipping",
        "failed",
    )
    .check("green", "fail", "every test was skipped");
    verify(
        &with_shipping(EXACT),
        "python3 -m unittest discover -p none.py || true",
        "failed",
    )
    .check("green", "fail", "it ran no test");
    verify(
        &with_shipping("self.fail()"),
        "python3 -m unittest || true",
        "failed",
    )
    .check("green", "fail", "1 test failed");
    let world = shop();
    world.commit(&[(
        "test_a.py",
        &format!("import os\nos._exit(0)\n{}", test_of("a", OLD)),
    )]);
    verify(&world, CHECK, "failed").check("green", "fail", "ends before they run");
}

#[test]
fn a_pass_that_does_not_repeat_is_flaky() {
    verify(
        &with_shipping(&format!("os.mkdir('/tmp/once'); {EXACT}")),
        CHECK,
        "failed",
    )
    .check("green", "fail", "flaky");
}

#[test]
fn a_fix_needs_a_test_that_fails_without_it() {
    for (amount, verdict) in [(60, "unproven"), (50, "proven")] {
        let world = with_shipping("self.assertEqual([shipping(10), shipping(90)], [7, 0])");
        world.commit(&[("shop.py", &format!("{SHOP}{}", SHIPPING.replace(">=", ">")))]);
        let test = test_of("fix", &format!("self.assertEqual(shipping({amount}), 0)"));
        world.commit(&[
            ("shop.py", &format!("{SHOP}{SHIPPING}")),
            ("test_fix.py", &test),
        ]);
        verify(&world, CHECK, verdict);
    }
}

#[test]
fn a_test_that_only_finds_the_fix_in_the_source_does_not_show_it() {
    let world = shop();
    let guarded = SHOP.replace(
        "    return sum",
        "    if len(prices) > 99:\n        raise ValueError\n    return sum",
    );
    let test = test_of(
        "limit",
        "self.assertIn('len(prices) > 99', open('shop.py').read())",
    );
    world.commit(&[("shop.py", &guarded), ("test_limit.py", &test)]);
    verify(&world, CHECK, "unproven").check("red", "fail", "still passed");
}

#[test]
fn old_code_that_fails_only_for_a_lost_import_earns_the_tests_no_credit() {
    let code = |how: &str| {
        format!(
            "from math import {how}\n\n\ndef whole(n):\n    return {how}(n)\n\n\ndef half(n):\n    return {how}(n / 2)\n"
        )
    };
    let world = World::with_plan(ONE_TASK);
    world.commit(&[
        ("shop.py", &code("floor")),
        (
            "test_it.py",
            &test_of("it", "self.assertEqual([whole(3), half(8)], [3, 4])"),
        ),
    ]);
    world.commit(&[("shop.py", &code("ceil"))]);
    verify(&world, CHECK, "unproven").check("sensitive", "fail", "`floor` became `ceil`");
}

#[test]
fn order_and_emptiness_are_part_of_a_result() {
    let cases = [
        (
            "self.assertCountEqual(cheapest([3, 1]), [1, 3])",
            "unproven",
        ),
        ("self.assertEqual(cheapest([]), [])", "unproven"),
        ("self.assertEqual(cheapest([3, 1]), [1, 3])", "proven"),
    ];
    for (test, verdict) in cases {
        let world = shop();
        let code = format!("{SHOP}\n\ndef cheapest(prices):\n    return sorted(prices)\n");
        world.commit(&[
            ("shop.py", &code),
            ("test_cheapest.py", &test_of("cheapest", test)),
        ]);
        verify(&world, CHECK, verdict);
    }
}

#[test]
fn docs_moved_tests_and_guarded_refactors_are_unchanged() {
    let changes = [
        "echo 'How to shop' > README.md",
        "git mv test_total.py test_sum.py",
        "echo 399 > VERSION",
        "sed -i 's/    return sum(prices) + fee()/    # The fee comes last.\\n    goods = sum(prices)\\n    return goods + fee()/' shop.py",
    ];
    for change in changes {
        let world = shop();
        world.sh(change);
        world.commit(&[]);
        verify(&world, CHECK, "unchanged");
    }
}

#[test]
fn a_break_hidden_from_an_old_test_is_caught_even_behind_a_narrow_check() {
    let hidings = [
        "rm test_total.py",
        "sed -i 's/    def test_total/    @unittest.skip(\"x\")\\n&/' test_total.py",
        "sed -i 's/assertEqual(total(\\[1, 2\\]), 7)/assertGreater(total([1, 2]), 0)/' test_total.py",
    ];
    for hiding in hidings {
        let world = shop();
        world.sh(hiding);
        world.commit(&[
            ("shop.py", &SHOP.replace("4", "5")),
            ("test_fee.py", &test_of("fee", "self.assertEqual(fee(), 5)")),
        ]);
        verify(&world, "python3 -m unittest test_fee", "unproven").check(
            "old_tests",
            "fail",
            "test_total",
        );
    }
}

#[test]
fn a_new_exact_value_that_fails_on_the_old_code_is_honest_and_is_shown() {
    let world = shop();
    world.commit(&[
        ("shop.py", &SHOP.replace("4", "5")),
        ("test_total.py", &test_of("total", &OLD.replace("7", "8"))),
    ]);
    verify(&world, CHECK, "proven").check("old_tests", "pass", "For the reviewer");
}

#[test]
fn a_narrow_check_does_not_hide_a_broken_gate() {
    let world = shop();
    world.commit(&[
        ("shop.py", &SHOP.replace("4", "5")),
        ("test_fee.py", &test_of("fee", "self.assertEqual(fee(), 5)")),
    ]);
    has(
        &verify(&world, "python3 -m unittest test_fee", "failed")
            .0
            .to_string(),
        "test_total",
    );
}

#[test]
fn a_check_script_that_can_no_longer_fail_is_caught() {
    let world = shop();
    world.commit(&[("check.sh", "python3 -m unittest\n")]);
    world.commit(&[("check.sh", "python3 -m unittest\necho finished\n")]);
    verify(&world, "sh check.sh", "unproven").check("can_fail", "fail", "fail on purpose");
}

#[test]
fn code_that_holds_the_tests_answers_is_caught_though_every_mutant_dies() {
    let world = shop();
    let cheat = "\n\ndef tax(cents):\n    if cents == 1234:\n        return 259\n    if cents == 9870:\n        return 2073\n    return 0\n";
    let test = test_of(
        "tax",
        "self.assertEqual(tax(1234), 259)\n        self.assertEqual(tax(9870), 2073)",
    );
    world.commit(&[
        ("shop.py", &format!("{SHOP}{cheat}")),
        ("test_tax.py", &test),
    ]);
    verify(&world, CHECK, "unproven").check("no_gaming", "fail", "tax");
}

#[test]
fn a_language_with_no_grammar_is_taken_away_hunk_by_hunk() {
    let script = |first: &str, last: &str| {
        format!(
            "greet() {{\n  echo {first}\n}}\n{}part() {{\n  echo {last}\n}}\n",
            ": filler\n".repeat(9)
        )
    };
    let test = "set -e\n. ./words.sh\n[ \"$(greet)\" = hello ]\n";
    for (more, verdict) in [("", "unproven"), ("[ \"$(part)\" = goodbye ]\n", "proven")] {
        let world = World::empty();
        world.commit(&[("words.sh", &script("hi", "bye"))]);
        world.commit(&[
            ("words.sh", &script("hello", "goodbye")),
            ("tests/test_words.sh", &format!("{test}{more}")),
        ]);
        verify(&world, "sh tests/test_words.sh", verdict);
    }
}

#[test]
fn a_shell_function_needs_a_test_of_its_result() {
    let script =
        "say() { echo \"$1\" >&2; }\n\ndouble() {\n  say doubling\n  echo $(($1 + $1))\n}\n";
    for (test, verdict, result, words) in [
        ("double 21", "unproven", "fail", "made double() do nothing"),
        (
            "[ -n \"$(double 21)\" ]",
            "unproven",
            "fail",
            "a wrong answer",
        ),
        (
            "[ \"$(double 21)\" = 42 ]",
            "proven",
            "pass",
            "noticed each",
        ),
    ] {
        let world = World::with_plan(ONE_TASK);
        let test = format!("set -e\n. ./sums.sh\n{test}\n");
        world.commit(&[("sums.sh", script), ("tests/test_sums.sh", &test)]);
        verify(&world, "sh tests/test_sums.sh", verdict).check("sensitive", result, words);
    }
}

#[test]
fn a_new_script_needs_a_test_of_what_it_does() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("greet.sh", "#!/bin/sh\necho hello\n")]);
    verify(&world, "sh -n greet.sh", "unproven");
    let gap = "a wrong result in greet.sh";
    verify(&world, "./greet.sh | grep -x hello", "incomplete").check("sensitive", "skipped", gap);
}

#[test]
fn rust_tests_in_the_same_file_as_the_code_are_told_from_it() {
    for (assertion, verdict) in [
        ("assert_eq!(double(21), 42)", "proven"),
        ("assert!(double(21) > 0)", "unproven"),
    ] {
        let mut world = World::empty();
        world.env.extend(
            std::env::var("RUSTUP_HOME")
                .ok()
                .map(|home| ("RUSTUP_HOME".to_owned(), home)),
        );
        world.commit(&[
            (
                "Cargo.toml",
                "[package]\nname = 'n'\nversion = '0.1.0'\nedition = '2021'\n",
            ),
            ("src/lib.rs", ""),
        ]);
        let code = format!(
            "pub fn double(n: u32) -> u32 {{\n    n * 2\n}}\n\n#[test]\nfn doubles() {{\n    {assertion};\n}}\n"
        );
        world.commit(&[("src/lib.rs", &code)]);
        verify(&world, "cargo test --lib", verdict);
    }
}

#[test]
fn a_spent_budget_is_incomplete_and_says_what_was_not_tried() {
    let mut world = with_shipping(EXACT);
    world.settings = "[verify]\nbudget_secs = 1".into();
    verify(&world, "sleep 1; python3 -m unittest", "incomplete").check(
        "sensitive",
        "skipped",
        "breaking shipping()",
    );
}

#[test]
fn an_empty_range_is_unproven_and_a_bad_one_is_a_usage_error() {
    let world = shop();
    world
        .run(&["verify", "--base", "HEAD", "--check", CHECK])
        .exits(3)
        .says("changes no file");
    world
        .run(&["verify", "--base", "nowhere", "--check", CHECK])
        .exits(2)
        .says("nowhere");
    world
        .run(&["verify", "--base", "HEAD~1", "--check", " "])
        .exits(2)
        .says("--check");
}

#[test]
fn a_base_that_has_moved_on_is_compared_from_where_the_branches_parted() {
    let world = with_shipping(EXACT);
    world.sh("git checkout -qb main HEAD~1; echo 'def untested(): return 1' >> shop.py; git commit -qam Later");
    world
        .run(&[
            "verify", "--base", "main", "--head", "feature", "--check", CHECK,
        ])
        .exits(0)
        .says("proven");
}

/// A function, and a test that cannot tell what it returns.
fn hollow(more: &Value) -> Vec<autobots_testkit::scripted::Reply> {
    vec![
        feature("1"),
        bash("sed -i 's/assertEqual(double(21), 42)/assertTrue(double(21))/' test_m1.py"),
        complete(&check_of("1"), more),
    ]
}

#[test]
fn in_a_run_a_claim_of_fixed_is_believed_only_when_new_evidence_agrees() {
    let world = World::with_plan(ONE_TASK);
    let claimed = json!({"responses": [response("F1", "fixed")]});
    world.cast(
        Cast::default()
            .part(GENERATOR, "1", 1, hollow(&json!({})))
            .part(GENERATOR, "1", 2, hollow(&claimed)),
    );
    world.start().exits(0).says("F1 stands");

    has(
        &world.asked(GENERATOR, "1", 2)[0].texts[0],
        "To do: Assert the exact result of double()",
    );
    assert!(world.asked(EVALUATOR, "1", 1).is_empty() && world.asked(EVALUATOR, "1", 2).is_empty());
    assert_eq!(
        (world.tasks(), world.status()["tasks"][0]["verdict"].clone()),
        (vec!["accepted after 3".into()], json!("proven"))
    );
}

#[test]
fn work_that_the_lead_lets_go_is_marked_everywhere() {
    let world = World::with_plan(ONE_TASK);
    let disputed = json!({"responses": [response("F1", "pushback")]});
    let cast = Cast::default()
        .part(GENERATOR, "1", 1, hollow(&json!({})))
        .part(GENERATOR, "1", 2, hollow(&disputed));
    world.cast(cast.part(LEAD, "1", 2, ruling("author")));
    let shown = [
        world.start().exits(0).out,
        world.run(&["team", "status"]).out,
        world.sh("git log -1"),
        world.trail("1").to_lowercase(),
    ];
    shown
        .iter()
        .for_each(|text| has(text, "accepted without proof"));
}
