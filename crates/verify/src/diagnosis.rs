//! Tells from a failed check's output whether tests failed, or the check could not do its work.

use super::test_results::TestResults;
use autobots_core::text::pattern;

/// Whether the runner stopped only because the project has no tests yet.
pub fn found_no_tests(output: &str, test_results: Option<&TestResults>) -> bool {
    let says_so = pattern!(
        r"(?m)No test files found|No tests found|^NO TESTS RAN$|\bno tests ran in\b|\b0 test files matching"
    );
    says_so.is_match(output)
        && test_results.is_none_or(|test_results| {
            test_results.passed + test_results.failed + test_results.skipped == 0
        })
}

/// Whether a check failed on the way to a host on the internet.
pub fn lacked_internet(output: &str, refused_hosts: &[String]) -> bool {
    let no_name = pattern!(
        r"\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|Could(n't| not) resolve host|failure in name resolution|nodename nor servname|Failed to (fetch|download) .*Google Fonts"
    );
    // A refusal alone says little, because build tools also report their use.
    let gave_up = pattern!(r"(?i)fetch failed|tunnel|\b403\b").is_match(output);
    let is_cause = |host: &String| gave_up || output.contains(host.as_str());
    no_name.is_match(output) || refused_hosts.iter().any(is_cause)
}

/// Whether these failures look like the tests' own, and not like something that the suite lacks.
pub fn are_single_failures(output: &str, test_results: &TestResults) -> bool {
    let lacks_something = pattern!(
        r"(?ix) ECONNREFUSED | connection\ refused | (could\ not|couldn't|can't|cannot|failed\ to)\ (connect|reach)
        | ImproperlyConfigured | missing\ staticfiles\ manifest | no\ such\ table | relation\ \S+\ does\ not\ exist
        | environment\ variable | os\.environ\[ | <frozen\ os> | executable\ doesn't\ exist | command\ not\ found"
    );
    let is_much_of_the_suite =
        test_results.failed >= 3 && test_results.failed >= test_results.passed / 3;
    let asserted = pattern!(r"(?i)assert|expect|--- FAIL").is_match(output);
    !lacks_something.is_match(output)
        && !is_much_of_the_suite
        && (test_results.passed > 0 || asserted)
}
