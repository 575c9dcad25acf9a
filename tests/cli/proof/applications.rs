//! What goes wrong between an application's functions, and what needs no test.

use super::*;
use autobots_testkit::scripted::Reply;

const MAIN: &str = "import sys\nimport shop\n\nif __name__ == '__main__':\n    print(shop.total(map(int, sys.argv[1:])))\n";
const USES_SHIPPING: &str = "    print(shop.shipping(int(sys.argv[1])))\n";

fn application() -> World {
    let world = shop();
    world.commit(&[("main.py", MAIN)]);
    world
}

/// Adds `code` to the shop, a line that uses `name`, and a test.
fn with_feature(name: &str, code: &str, test: &str) -> World {
    let world = application();
    world.commit(&[
        ("shop.py", &format!("{SHOP}\n\n{code}")),
        (
            "main.py",
            &format!("{MAIN}    print(shop.{name}(sys.argv))\n"),
        ),
        ("test_new.py", &test_of("new", test)),
    ]);
    world
}

#[test]
fn well_tested_code_that_the_application_never_uses_is_unproven() {
    let world = application();
    world.commit(&[
        ("shop.py", &format!("{SHOP}{SHIPPING}")),
        ("test_shipping.py", &test_of("shipping", EXACT)),
    ]);
    verify(&world, CHECK, "unproven").check("wired", "fail", "the function `shipping` is new");
    world.put("main.py", &format!("{MAIN}{USES_SHIPPING}"));
    world.sh("git commit -qa --amend --no-edit");
    verify(&world, CHECK, "proven").check("sensitive", "pass", "only connects");
}

#[test]
fn a_mock_a_fallback_or_a_missing_key_may_not_do_the_work() {
    #[rustfmt::skip]
    let cases = [
        ("def rate(_):\n    return 3\n",
            "import shop, unittest.mock\n        with unittest.mock.patch('shop.rate', return_value=3): self.assertEqual(shop.rate(1), 3)", "a stand-in"),
        ("def rate(_):\n    try:\n        return int(open('rates.txt').read())\n    except OSError:\n        return 3\n",
            "self.assertEqual(rate(1), 3)", "failed every time"),
        ("def rate(_):\n    import os\n    if not os.getenv('KEY'):\n        return 3\n    return int(os.popen('rates').read())\n",
            "self.assertEqual(rate(1), 3)", "No test gets to `return int("),
    ];
    for (code, test, words) in cases {
        verify(&with_feature("rate", code, test), CHECK, "unproven")
            .check("reached", "fail", words);
    }
}

#[test]
fn a_new_limit_needs_a_test_on_each_side() {
    let code = "def fewer(n):\n    return n - 1 if n > 0 else 0\n";
    let one_side = "self.assertEqual(fewer(2), 1)";
    verify(&with_feature("fewer", code, one_side), CHECK, "unproven").check(
        "reached",
        "fail",
        "No test gets to `0`",
    );
    let both = "self.assertEqual([fewer(2), fewer(1), fewer(0)], [1, 0, 0])";
    verify(&with_feature("fewer", code, both), CHECK, "proven");
}

#[test]
fn a_query_needs_a_real_database_and_a_row_that_it_leaves_out() {
    let code = "def owned(db):\n    return db.execute(\"SELECT n FROM t WHERE owner = 'ann'\").fetchall()\n";
    let real = |rows: &str| {
        format!(
            "import sqlite3; db = sqlite3.connect(':memory:'); db.executescript(\"create table t (n, owner); insert into t values {rows}\")"
        )
    };
    let mocked = "import unittest.mock; db = unittest.mock.Mock(); db.execute().fetchall.return_value = [(1,)]";
    for (database, verdict, result, words) in [
        (
            mocked.to_owned(),
            "unproven",
            "fail",
            "against a real database",
        ),
        (
            real("(1, 'ann')"),
            "unproven",
            "fail",
            "WHERE (owner = 'ann' OR 1=1)",
        ),
        (
            real("(1, 'ann'), (2, 'bo')"),
            "proven",
            "pass",
            "a test noticed",
        ),
    ] {
        let test = format!("{database}\n        self.assertEqual(owned(db), [(1,)])");
        verify(&with_feature("owned", code, &test), CHECK, verdict).check(
            "sensitive",
            result,
            words,
        );
    }
}

#[test]
fn a_colour_is_intact_and_a_search_of_the_stylesheet_proves_nothing() {
    let world = application();
    world.commit(&[("site.css", "p { color: red }\n")]);
    world.commit(&[("site.css", "p { color: green }\n")]);
    verify(&world, CHECK, "intact").check("sensitive", "skipped", "needs no test: looks");
    world.put(
        "test_css.py",
        &test_of("css", "self.assertIn('green', open('site.css').read())"),
    );
    world.sh("git add -A; git commit -q --amend --no-edit");
    verify(&world, CHECK, "unproven").check("no_gaming", "fail", "only searches the text");
}

#[test]
fn a_snapshot_that_holds_the_source_neither_blinds_the_proof_nor_earns_it() {
    for (test, verdict) in [(EXACT, "proven"), ("shipping(10)", "unproven")] {
        let world = shop();
        let code = format!("{SHOP}{SHIPPING}");
        let page =
            "self.assertEqual(os.popen('cat shop.py').read(), os.popen('cat page.snap').read())";
        world.commit(&[
            ("shop.py", &code),
            ("page.snap", &code),
            ("test_page.py", &test_of("page", page)),
            ("test_shipping.py", &test_of("shipping", test)),
        ]);
        let said = verify(&world, CHECK, verdict).0.to_string();
        has(&said, "test_page.T.test_page) fails on any edit");
        lacks(&said, "no test noticed.");
    }
}

#[test]
fn a_test_may_follow_ids_that_became_random() {
    let test = |id: &str| {
        test_of(
            "order",
            &format!(
                "import unittest.mock\n        self.assertEqual(order(2), {{'id': {id}, 'count': 2}})"
            ),
        )
    };
    let world = shop();
    world.commit(&[
        (
            "shop.py",
            &format!("{SHOP}\n\ndef order(count):\n    return {{'id': 1, 'count': count}}\n"),
        ),
        ("test_order.py", &test("1")),
    ]);
    world.sh("sed -i \"s/'id': 1/'id': __import__('uuid').uuid4().hex/\" shop.py");
    world.commit(&[
        ("test_order.py", &test("unittest.mock.ANY")),
        (
            "test_ids.py",
            &test_of(
                "ids",
                "self.assertEqual(len({order(1)['id'] for _ in range(3)}), 3)",
            ),
        ),
    ]);
    verify(&world, CHECK, "proven");
}

#[test]
fn a_tidy_up_that_drops_a_term_of_a_query_is_unproven_though_its_callers_changed() {
    let code = |term: &str, more: &str| {
        format!(
            "def find(db, n{more}):\n    return db.execute('SELECT n FROM t WHERE n = ?{term}', [n{more}]).fetchall()\n\n\ndef page(db):\n    return find(db, 1{})\n",
            more.replace("who", "2")
        )
    };
    let test = "import sqlite3; db = sqlite3.connect(':memory:'); db.executescript('create table t (n, owner); insert into t values (1, 2)')\n        self.assertEqual(page(db), [(1,)])";
    let world = World::with_plan(ONE_TASK);
    world.commit(&[
        ("shop.py", &code(" AND owner = ?", ", who")),
        ("test_page.py", &test_of("page", test)),
    ]);
    world.commit(&[("shop.py", &code("", ""))]);
    verify(&world, CHECK, "unproven").check(
        "sensitive",
        "fail",
        "the condition on `owner` was removed",
    );
}

#[test]
fn a_test_may_go_with_the_words_that_it_looked_for() {
    let banner = |more: &str| format!("{SHOP}\n\ndef banner():\n    return 'Open today. {more}'\n");
    let world = application();
    let test = test_of("sale", "self.assertIn('Winter sale', banner())");
    world.commit(&[
        ("shop.py", &banner("Winter sale now on!")),
        ("test_sale.py", &test),
    ]);
    world.sh("git rm -q test_sale.py");
    world.commit(&[("shop.py", &banner("Come on in!"))]);
    verify(&world, CHECK, "intact").check("old_tests", "pass", "was deleted");
}

#[test]
fn a_test_may_not_go_with_the_refusal_that_it_guarded() {
    let book =
        |guard: &str| format!("{SHOP}\n\ndef book(seats):\n    if {guard}\n    return 'Booked'\n");
    let world = application();
    world.commit(&[
        (
            "shop.py",
            &book("seats > 6: return 409, 'Not enough seats'"),
        ),
        (
            "test_full.py",
            &test_of("full", "self.assertIn('Not enough seats', book(7))"),
        ),
    ]);
    world.sh("git rm -q test_full.py");
    let both = "self.assertEqual([book(0), book(1)], [(400, 'Take a seat'), 'Booked'])";
    world.commit(&[
        ("shop.py", &book("seats < 1: return 400, 'Take a seat'")),
        ("test_none.py", &test_of("none", both)),
    ]);
    verify(&world, CHECK, "unproven").check("old_tests", "fail", "was deleted");
}

#[test]
fn a_test_may_stop_looking_for_words_that_another_now_insists_are_gone() {
    let shop = |more: &str| format!("{SHOP}\n\ndef label(name):\n    return name{more}\n");
    let world = application();
    let both = "self.assertIn('Tea', label('Tea')); self.assertIn('Tea (Tea)', label('Tea'))";
    world.commit(&[
        ("shop.py", &shop(" + f' ({name})'")),
        ("test_label.py", &test_of("label", both)),
    ]);
    let gone = "self.assertEqual(label('Tea'), 'Tea'); self.assertNotIn('Tea (Tea)', label('Tea'))";
    world.commit(&[
        ("shop.py", &shop("")),
        (
            "test_label.py",
            &test_of("label", "self.assertIn('Tea', label('Tea'))"),
        ),
        ("test_plain.py", &test_of("plain", gone)),
    ]);
    verify(&world, CHECK, "proven");
}

#[test]
fn a_colour_does_not_make_a_dropped_table_intact() {
    let world = application();
    world.commit(&[("site.css", "p { color: blue }\n")]);
    world.commit(&[
        ("site.css", "p { color: red }\n"),
        ("migrations/2.sql", "drop table orders;\n"),
    ]);
    verify(&world, CHECK, "unchanged").check("sensitive", "skipped", "throws away what is stored");
}

#[test]
fn a_doctest_proves_a_fix() {
    let world = shop();
    let doctest = "def fee():\n    \"\"\"\n    >>> fee()\n    5\n    \"\"\"\n    return 5\n";
    world.commit(&[("fees.py", "def fee():\n    return 4\n")]);
    world.commit(&[("fees.py", doctest)]);
    verify(&world, "python3 -m doctest fees.py", "proven");
}

#[test]
fn a_new_test_that_the_check_never_finds_is_named() {
    let world = shop();
    world.commit(&[
        ("shop.py", &SHOP.replace("sum(prices)", "sum(prices[:99])")),
        (
            "limit_test.py",
            &test_of("limit", "self.assertEqual(total([1] * 100), 103)"),
        ),
    ]);
    verify(&world, CHECK, "unproven").check("reached", "fail", "\"test_limit\" (limit_test.py");
}

#[test]
fn only_the_first_run_meets_a_slow_test_that_the_change_does_not_reach() {
    let world = shop();
    // It fails on any run but the first, as counted in a cache that lasts through a proof.
    let slow =
        "import time; time.sleep(1.1); os.makedirs(os.path.expanduser('~/.npm/_cacache/once'))";
    world.commit(&[("test_slow.py", &test_of("slow", slow))]);
    world.commit(&[
        ("shop.py", &format!("{SHOP}{SHIPPING}")),
        ("test_shipping.py", &test_of("shipping", EXACT)),
    ]);
    verify(&world, CHECK, "proven");
}

#[test]
fn a_test_of_the_gate_that_notices_counts_though_the_check_leaves_it_out() {
    let world = shop();
    let tidied = SHOP.replace(
        "return sum(prices) + fee()",
        "goods = sum(prices)\n    return goods + fee()",
    );
    world.commit(&[
        ("shop.py", &format!("{tidied}{SHIPPING}")),
        ("test_shipping.py", &test_of("shipping", EXACT)),
    ]);
    verify(&world, "python3 -m unittest test_shipping", "proven");
}

#[test]
fn in_a_plan_unwired_code_is_a_debt_that_a_later_task_clears() {
    let wires = "printf 'import sys, m1, m2\\nif __name__ == \"__main__\":\\n    print(m1.double(m2.double(1)), sys.argv)\\n' > main.py";
    // Neither plan has an example, so even the wired code is not demonstrated.
    for (plan, reason) in [
        (ONE_TASK, "Some new code is not wired in."),
        (TWO_TASKS, "Part of it was not shown to work."),
    ] {
        let world = World::with_plan(plan);
        world.commit(&[(
            "main.py",
            "import sys\nif __name__ == '__main__':\n    print(sys.argv)\n",
        )]);
        world.cast(Cast::default().part(GENERATOR, "2", 1, after(vec![bash(wires)], "2")));
        world.start().exits(0);
        assert_eq!(world.tasks()[0], "accepted after 1");
        let report = world.run(&["team", "report", "--json"]).json();
        assert_eq!(report["answer"]["reason"], reason, "{report:#}");
        if plan == TWO_TASKS {
            has(
                &world.asked(GENERATOR, "2", 1)[0].texts[0],
                "the file `m1.py` is new",
            );
        }
    }
}

#[test]
fn a_change_of_looks_finishes_a_look_task_and_not_a_behaviour_task() {
    for (kind, standing) in [
        ("look", "accepted after 1"),
        ("behaviour", "accepted after 2"),
    ] {
        let plan = format!(
            "<!-- autobots plan, format 1 -->\n## Task 1: Double\n\n- [ ] Finished\n- Kind: {kind}\n"
        );
        let world = World::with_plan(&plan);
        let restyles = vec![
            write("site.css", "p { color: green }\n"),
            complete("true", &json!({})),
        ];
        world.cast(Cast::default().part(GENERATOR, "1", 1, restyles));
        world.start().exits(0);
        assert_eq!(world.tasks(), [standing]);
        has(
            &world.trail("1"),
            if kind == "look" {
                "Evidence: intact"
            } else {
                "no test fails without the change"
            },
        );
    }
}

#[test]
fn a_mutant_that_the_lead_rules_meaningless_stays_ruled_in_later_rounds() {
    let world = World::with_plan(ONE_TASK);
    let one_sided =
        bash("sed -i 's/assertEqual(double(21), 42)/assertLessEqual(double(21), 42)/' test_m1.py");
    let rules = |seen: &autobots_testkit::scripted::Seen| {
        let id = &seen.texts[0].split_once("; break ")?.1[..7];
        let ruling = json!({"finding": "F1", "side": "author", "reason": "Less will do.", "meaningless": [id]});
        is(seen, LEAD, "1", 2).then(|| Reply::call(LEAD, json!({"rulings": [ruling]})))
    };
    let revised = vec![
        bash("echo '# Twice.' >> m1.py"),
        complete(
            &check_of("1"),
            &json!({"responses": [response("F2", "fixed")]}),
        ),
    ];
    world.cast(
        Cast::default()
            .part(
                GENERATOR,
                "1",
                1,
                vec![
                    feature("1"),
                    one_sided,
                    complete(&check_of("1"), &json!({})),
                ],
            )
            .part(GENERATOR, "1", 2, answering("1", "pushback"))
            .part(EVALUATOR, "1", 2, faulting("It needs a comment."))
            .part(GENERATOR, "1", 3, revised)
            .rule(rules),
    );
    world.start().exits(0);
    assert_eq!(world.tasks(), ["accepted after 3"]);
    assert_eq!(world.status()["tasks"][0]["verdict"], "proven");
    has(
        &world.asked(GENERATOR, "1", 2)[0].texts[0],
        "After it:         return wrong(n * 2)",
    );
    has(&world.trail("1"), "These mutants are meaningless");
    let report = world.run(&["team", "report", "--json"]).json();
    assert_eq!(report["answer"]["ship"], "after_a_look");
}
