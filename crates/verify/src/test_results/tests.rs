//! The samples are the output of real runs, with paths shortened.

use super::*;

fn sample(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/test_results/samples");
    std::fs::read_to_string(format!("{folder}/{name}.txt")).unwrap()
}

#[track_caller]
fn reads(samples: &[&str], [passed, failed, skipped]: [u32; 3], failing: &[&str]) {
    let expected = TestResults {
        passed,
        failed,
        skipped,
        failing: failing.iter().map(|name| name.to_string()).collect(),
        broken: false,
    };
    for name in samples {
        assert_eq!(
            test_results(&sample(name)).as_ref(),
            Some(&expected),
            "{name}"
        );
    }
}

#[test]
fn python_runners_name_each_failure_without_its_message() {
    let failing = [
        "test_m.py::T::test_bad",
        "test_m.py::T::test_sub(i=1)",
        "test_m.py::T::test_sub(i=2)",
        "test_m.py::test_e",
        "test_m.py::test_p[a - b]",
    ];
    reads(&["pytest", "pytest-q"], [2, 5, 1], &failing);
    let failing = [
        "test_bad (test_m.T.test_bad)",
        "test_sub (test_m.T.test_sub) (i=1)",
        "test_sub (test_m.T.test_sub) (i=2)",
    ];
    reads(&["unittest"], [1, 3, 1], &failing);
    reads(
        &["django"],
        [1, 1, 1],
        &["test_adds (shop.tests.CartTests.test_adds)"],
    );
}

#[test]
fn both_of_nodes_reporters_give_the_same_results() {
    let failing = ["math", "math > adds", "parent", "parent > child"];
    reads(&["node-tap", "node-spec"], [2, 3, 2], &failing);
}

#[test]
fn javascript_runners_name_a_failure_with_its_suite() {
    reads(&["jest"], [1, 1, 1], &["j/a.test.js › math › adds"]);
    reads(&["vitest"], [1, 1, 1], &["v/a.test.js > math > adds"]);
    reads(&["mocha"], [1, 1, 1], &["math > adds"]);
    reads(&["ava"], [0, 1, 1], &["adds"]);
    reads(&["tape"], [1, 1, 0], &["math > should be strictly equal"]);
}

#[test]
fn playwright_names_a_failure_by_project_and_not_by_line_and_a_flaky_test_passes() {
    let failing = [
        "[desktop] › tests/shop.spec.js › cart › adds",
        "[mobile phone] › tests/shop.spec.js › cart › adds",
    ];
    let reporters = ["playwright-list", "playwright-line", "playwright-dot"];
    reads(&reporters, [4, 2, 2], &failing);
    let text = sample("playwright-list").replace("adds", "has exited");
    assert!(!test_results(&text).unwrap().broken);
}

#[test]
fn bun_names_a_failure_once_and_with_its_file() {
    let failing = [
        "src/a.test.ts > math > adds",
        "src/a.test.ts > slow",
        "src/b.test.ts > math > adds",
    ];
    reads(
        &["bun", "bun-terminal", "bun-quiet", "bun-dots"],
        [1, 3, 2],
        &failing,
    );
    reads(&["bun-many"], [23, 3, 2], &failing);
}

#[test]
fn rust_tests_are_told_apart_by_target_and_doctests_have_no_line() {
    let failing = [
        "it tests/it.rs: bad",
        "m src/lib.rs - f",
        "m src/lib.rs: bad",
    ];
    reads(&["cargo"], [1, 3, 1], &failing);
    reads(&["cargo-q"], [1, 1, 1], &["bad"]);
    reads(&["nextest"], [1, 2, 1], &["m bad", "m::it bad"]);
}

#[test]
fn go_names_the_same_failures_with_and_without_v() {
    let failing = ["m/a TestBad", "m/a TestBad/one"];
    reads(&["go"], [1, 2, 0], &failing);
    reads(&["go-v"], [2, 2, 1], &failing);
}

#[test]
fn maven_and_gradle_name_a_failure_with_its_class_in_every_module() {
    let failing = ["com.example.CartTest.adds", "com.example.PageTest.crashes"];
    reads(&["maven", "maven-q"], [2, 2, 1], &failing);
    // Surefire 3 words the same lines in its own way.
    let newer = sample("maven")
        .replace("! - in ", "! -- in ")
        .replace(
            "adds(com.example.CartTest)  Time",
            "com.example.CartTest.adds -- Time",
        )
        .replace("crashes  Time", "com.example.PageTest.crashes -- Time")
        .replace(" There are test failures.", " ");
    assert_eq!(test_results(&newer), test_results(&sample("maven")));
    let failing = ["com.example.CartTest.adds", "the module web (not run)"];
    reads(&["maven-held-back"], [1, 1, 1], &failing);

    let failing = [
        ":core:test CartTest > adds",
        ":web:test PageTest > crashes()",
    ];
    reads(&["gradle"], [2, 2, 1], &failing);
    let plain = test_results(&sample("gradle").replace("Results of", "")).unwrap();
    assert_eq!(
        (plain.passed, plain.failing.len(), plain.broken),
        (2, 2, false)
    );
}

#[test]
fn an_import_error_a_build_error_or_a_crash_is_broken() {
    for name in [
        "pytest-import",
        "unittest-import",
        "node-tap-import",
        "node-spec-import",
        "jest-import",
        "vitest-import",
        "playwright-no-browser",
        "playwright-stopped",
        "bun-import",
        "bun-hook",
        "bun-bail",
        "cargo-build",
        "cargo-crash",
        "go-build",
        "go-panic",
        "maven-build",
        "maven-crash",
        "maven-hook",
        "gradle-build",
    ] {
        assert!(test_results(&sample(name)).unwrap().broken, "{name}");
    }
}

#[test]
fn a_run_that_ends_before_its_summary_is_broken() {
    for (name, end) in [
        ("pytest", "= FAILURES"),
        ("node-tap", "1..5"),
        ("playwright-dot", "  2 failed"),
        ("bun", " 1 pass"),
        ("maven", "[INFO] Results"),
        ("cargo", "test result"),
        ("go", "FAIL\tm/a"),
    ] {
        let text = sample(name);
        assert!(
            test_results(&text[..text.find(end).unwrap()])
                .unwrap()
                .broken,
            "{name}"
        );
    }
}

#[test]
fn failures_that_are_not_all_named_are_broken() {
    let unnamed = sample("pytest-q").replace("ERROR test_m.py::test_e\n", "");
    assert!(test_results(&unnamed).unwrap().broken);
    let long = sample("go") + &"noise\n".repeat(1000) + &sample("go");
    assert!(!test_results(&long).unwrap().broken);
    assert!(
        test_results(&autobots_core::text::clip(&long, 1000))
            .unwrap()
            .broken
    );
}

#[test]
fn runners_are_summed_and_namesakes_stay_apart() {
    let sum =
        test_results(&[sample("mocha"), sample("cargo-q"), sample("mocha")].concat()).unwrap();
    assert_eq!((sum.passed, sum.failed, sum.broken), (3, 3, false));
    assert_eq!(
        Vec::from_iter(sum.failing),
        ["bad", "math > adds", "math > adds #2"]
    );
}

#[test]
fn colours_and_a_workspace_prefix_change_nothing() {
    let text = sample("vitest");
    let dressed: Vec<_> = text
        .lines()
        .map(|line| format!("packages/a test: \x1b[31m{line}\x1b[0m\r\n"))
        .collect();
    assert_eq!(test_results(&dressed.concat()), test_results(&text));
}

#[test]
fn other_output_is_no_results() {
    assert_eq!(
        test_results("ok\nFAILED\n3 files checked in 0.2s\nerror: 1 failed\n"),
        None
    );
}
