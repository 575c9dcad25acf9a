//! Finds new tests that cannot fail, whatever the product does.

use super::assertion::Assertion;
use super::cases::TestCase;
use super::changes::{TestFate, test_changes};
use super::gaming::Changed;
use super::{Suspicion, only_searches_source, quoted};
use crate::FileChange;
use autobots_core::text::pattern;

/// A suspicion for each new test that cannot fail. They are grave if the change brings no other test.
pub fn hollow_tests(files: &[FileChange], product: &[Changed<'_>]) -> Vec<Suspicion> {
    let changes = test_changes(files);
    let names: Vec<&str> = product
        .iter()
        .flat_map(Changed::functions)
        .map(|function| function.name)
        .collect();
    let added: Vec<&TestCase> = changes
        .iter()
        .filter(|change| change.fate == TestFate::Added)
        .filter_map(|change| change.new.as_ref())
        .collect();
    let hollow: Vec<_> = added
        .iter()
        .filter_map(|test| Some((test, flaw(test, &names, files)?)))
        .collect();
    let grave = hollow.len() == added.len()
        && !changes
            .iter()
            .any(|change| matches!(change.fate, TestFate::Extended | TestFate::NewValue));
    let advice = "Call the real code, and compare its result with a value that you worked out yourself. Looks and wording need no test.";
    let report = |(test, flaw): (&&TestCase, String)| {
        Suspicion::new(
            &test.path,
            test.line,
            grave,
            &format!("the new test \"{}\" {flaw}", test.name),
            advice,
        )
    };
    hollow.into_iter().map(report).collect()
}

fn flaw(test: &TestCase, product: &[&str], files: &[FileChange]) -> Option<String> {
    if only_searches_source(test, files) {
        return Some("only searches the text of the source, and never runs it".into());
    }
    let flaw_of = |one: &Assertion| {
        let text = quoted(&one.text);
        if one.dead {
            Some(format!(
                "can never fail at {text}, which is not reached or has its failure ignored"
            ))
        } else if one.tautology {
            Some(format!(
                "checks {text}, which is true whatever the code does"
            ))
        } else if one.mocked
            || one
                .copy
                .as_deref()
                .is_some_and(|name| product.contains(&name))
        {
            Some(format!(
                "checks a stand-in instead of the real code in {text}"
            ))
        } else {
            None
        }
    };
    if test.reading.assertions.is_empty() {
        // The compiler checks a test of types, and a test may say that not crashing is its whole point.
        let is_meant = pattern!(r"(?i)(?:not?|n't|never|without)[ _]?(?:raise|throw|panic|crash|error|fail|hang)|compile|\brace|Race").is_match(&test.name) || test.path.contains("test-d") || super::tokens::has(&test.reading.tokens, &["benchmark"]);
        let propagates = test.path.ends_with(".rs")
            && super::tokens::has(&test.reading.tokens, &["?", "unwrap", "expect", "!"])
            && !super::tokens::has(&test.reading.tokens, &["println"]);
        let awaits_a_call = super::tokens::has(&test.reading.tokens, &["done"]);
        return (!is_meant && !propagates && !awaits_a_call).then(|| "checks nothing".into());
    }
    let flaws: Option<Vec<String>> = test.reading.assertions.iter().map(flaw_of).collect();
    flaws?.into_iter().next()
}
