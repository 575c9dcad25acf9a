//! A failure that no test earned: through leftovers, a slow run, a crash or a broken build.

use super::*;

/// Nothing checks what `shipping` gives, and `fee` is tested before it.
fn half_tested() -> World {
    let world = shop();
    world.commit(&[(".gitignore", "*.db\nnode_modules\n")]);
    world.commit(&[
        ("shop.py", &format!("{}{SHIPPING}", SHOP.replace('4', "5"))),
        ("test_total.py", &test_of("total", &OLD.replace('7', "8"))),
        ("test_shipping.py", &test_of("shipping", "shipping(10)")),
    ]);
    world
}

/// A check that counts its runs in npm's cache, which lasts through a proof, and does `then` where `when`.
fn on_runs(when: &str, then: &str) -> String {
    let count = "~/.npm/_cacache/runs";
    format!(
        "mkdir -p ~/.npm/_cacache; echo >> {count}; if [ $(wc -l < {count}) {when} ]; then {then}; fi; {CHECK}"
    )
}

#[test]
fn what_a_failed_run_leaves_fails_no_later_one() {
    let mut world = half_tested();
    world.settings =
        "[verify]\nsetup = 'mkdir node_modules; touch seeded.db node_modules/index.js'".into();
    let places =
        "new.db seeded.db node_modules/new node_modules/index.js \"$HOME/new\" \"$TMPDIR/new\"";
    let check = format!(
        "for f in {places}; do [ ! -s \"$f\" ] || exit 1; done; {CHECK} || {{ echo x | tee {places}; exit 1; }}"
    );
    verify(&world, &check, "unproven").check("sensitive", "fail", "made shipping() do nothing");
}

#[test]
fn failures_count_only_if_unbroken_code_still_passes_after_them() {
    verify(&half_tested(), &on_runs("-gt 3", "exit 1"), "unproven").check(
        "sensitive",
        "fail",
        "failed on the unbroken code too",
    );
}

#[test]
fn a_run_that_is_stopped_once_has_noticed_nothing() {
    let world = with_shipping("shipping(10)");
    verify(&world, &on_runs("-eq 4", "sleep 600"), "unproven").check(
        "sensitive",
        "fail",
        "made shipping() do nothing",
    );
    verify(
        &with_shipping(EXACT),
        &on_runs("-gt 2", "timeout 0.01 sleep 9 || exit"),
        "incomplete",
    )
    .check("red", "skipped", "the new tests on the old code")
    .check("sensitive", "skipped", "too busy");
}

#[test]
fn a_mutant_that_really_hangs_is_noticed() {
    let world = shop();
    let code = "\n\ndef drain(queue):\n    queue.clear()\n";
    let test =
        "queue = [1]\n        while queue: drain(queue)\n        self.assertEqual(queue, [])";
    world.commit(&[
        ("shop.py", &format!("{SHOP}{code}")),
        ("test_drain.py", &test_of("drain", test)),
    ]);
    verify(&world, CHECK, "proven");
}

#[test]
fn code_with_no_grammar_is_proven_only_by_a_wrong_result_in_each_function() {
    require("cc");
    let fee = "int fee(int x) {\n    /* 2 + 2 */\n    return x * 10;\n}\n";
    let both = format!("{fee}\nint tax(int x) {{\n    return x + 1;\n}}\n");
    let falls_over =
        "int fee(int x) {\n    int *p = 0;\n    if (x == 7) return *p;\n    return x;\n}\n";
    let guarded =
        "#include <assert.h>\nint fee(int x) {\n    assert(x >= 0);\n    return x * 10;\n}\n";
    let same = "int fee(int x) {\n    return x;\n}\n";
    for (code, result, verdict, words) in [
        (
            fee,
            "fee(2) * 0",
            "unproven",
            "changed `*` to `+` on line 3",
        ),
        (fee, "fee(2) != 20", "proven", "a test noticed"),
        (&both, "fee(2) != 20", "unproven", "tax() in fee.c"),
        (falls_over, "fee(2) * 0", "unproven", "fee() in fee.c"),
        (guarded, "fee(2) * 0", "unproven", "fee() in fee.c"),
        (guarded, "fee(2) != 20", "proven", "a test noticed"),
        (same, "fee(2) * 0", "incomplete", "a wrong result in fee.c"),
    ] {
        let world = World::with_plan(ONE_TASK);
        let test = format!("int fee(int);\nint main(void) {{ return {result}; }}\n");
        world.commit(&[("fee.c", code), ("tests/main.c", &test)]);
        let check = "cc -o $TMPDIR/t fee.c tests/main.c && $TMPDIR/t";
        has(&verify(&world, check, verdict).0.to_string(), words);
    }
}

#[test]
fn an_earlier_commit_leaves_nothing_in_the_build_cache_for_a_later_one() {
    let mut world = World::empty();
    world
        .env
        .extend(std::env::var("RUSTUP_HOME").map(|home| ("RUSTUP_HOME".to_owned(), home)));
    let manifest = "[package]\nname = 'n'\nversion = '0.1.0'\nedition = '2021'\n";
    let script = r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/rate", "3").unwrap() }"#;
    world.commit(&[("README.md", "Rates\n")]);
    world.commit(&[
        ("Cargo.toml", manifest),
        ("build.rs", script),
        ("src/main.rs", "fn main() {}\n"),
    ]);
    let leave = "cargo build && cd -P target && touch rate ../rate debug/rate debug/deps/rate && echo LEFT$?; false";
    has(&verify(&world, leave, "failed").0.to_string(), "LEFT0");

    world.commit(&[("build.rs", "fn main() {}\n")]);
    let look = "cd -P target && echo \"found: [$(find .. -name rate -o -name n)] $(ls debug/deps)\"; false";
    has(
        &verify(&world, look, "failed").0.to_string(),
        "found: [] n-",
    );
}
