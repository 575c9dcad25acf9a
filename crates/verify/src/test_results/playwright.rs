//! Reads Playwright Test, whose list, line and dot reporters end in the same summary.

use super::Reading;
use autobots_core::text::pattern;

pub fn test(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    // Whether a run has begun, and has not yet come to its summary.
    let mut started = false;
    let mut running = false;
    let mut listing = false;
    let mut held_back = false;
    for line in lines {
        if pattern!(r"^Running \d+ tests? using \d+ workers?(?:, shard \d+ of \d+)?$")
            .is_match(line)
        {
            reading.broken |= running;
            (started, running) = (true, true);
        } else if !started {
            continue;
        } else if let Some(found) = pattern!(
            r"^  (\d+) (failed|interrupted|flaky|skipped|did not run|passed)(?: \([\d.]+\w+\))?$"
        )
        .captures(line)
        {
            let word = match &found[2] {
                // A flaky test passed when it was tried again.
                "flaky" => "passed",
                "did not run" | "interrupted" => "skipped",
                word => word,
            };
            reading.count(word, &found[1]);
            reading.broken |= &found[2] == "interrupted";
            held_back |= &found[2] == "did not run";
            (running, listing) = (false, word == "failed");
        } else if listing && let Some(title) = line.strip_prefix("    ") {
            // A test's line and column change with every edit above it.
            let title = pattern!(r":\d+:\d+ ›").replace(title.trim_end_matches([' ', '─']), " ›");
            reading.names.push(title.into_owned());
        } else {
            listing = false;
            reading.broken |= pattern!(
                r"^  \d+ errors? (?:was|were) not a part of any test|^    Error: browserType\.launch|^Timed out waiting .* for the test suite"
            )
            .is_match(line);
        }
    }
    // As when the project that signs in fails, and all others depend on it.
    if running || held_back && reading.passed == 0 {
        reading.breaks();
    }
    reading
}
