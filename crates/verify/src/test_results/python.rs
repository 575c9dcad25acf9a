//! Reads pytest and unittest.

use super::Reading;
use autobots_core::text::pattern;

pub fn pytest(lines: &[&str]) -> Reading {
    let summary = pattern!(
        r"^(?:=+ )?((?:\d+ [a-z ]+, )*\d+ (?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?|rerun|subtests \w+)|no tests ran) in [\d.]+s(?: \([\d:]+\))?(?: =+)?$"
    );
    let failure = pattern!(r"^(?:FAILED|ERROR|SUBFAIL(?:ED)?(\(.*?\)|\[.*?\].*?)?) (\S.*)$");
    let mut reading = Reading::default();
    let mut running = false;
    let mut listing = false;
    for line in lines {
        if let Some(found) = summary.captures(line) {
            reading.seen = true;
            reading.summary(&found[1]);
            (running, listing) = (false, false);
        } else if line.starts_with('=') {
            running |= line.contains(" test session starts ");
            listing = line.contains(" short test summary info ");
        } else if pattern!(
            r"^(?:INTERNALERROR>|ImportError while loading conftest|!+ (?:Interrupted|KeyboardInterrupt|_pytest.outcomes.Exit))"
        )
        .is_match(line)
        {
            reading.breaks();
        } else if listing && let Some(found) = failure.captures(line) {
            let id = without_message(&found[2]);
            // Only a file that could not be collected is named without a test.
            reading.broken |= !id.contains("::");
            let case = found.get(1).map_or("", |case| case.as_str());
            reading.names.push(format!("{id}{case}"));
        }
    }
    if running {
        reading.breaks();
    }
    reading
}

/// Cuts ` - message` off a test's id, whose parameters may hold the same characters.
fn without_message(text: &str) -> &str {
    text.match_indices(" - ")
        .map(|(at, _)| &text[..at])
        .find(|id| !id.contains('[') || id.ends_with(']'))
        .unwrap_or(text)
}

pub fn unittest(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let mut ran: Option<u32> = None;
    let mut failing_tests = std::collections::BTreeSet::new();
    for pair in lines.windows(2) {
        let before = pair[0];
        let line = pair[1];
        if pattern!(r"^(?:={70}|UNEXPECTED SUCCESS: .*)$").is_match(before)
            && let Some(found) =
                pattern!(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ((\S+(?: \(\S+\))?).*)$")
                    .captures(line)
        {
            reading.broken |= line.contains("unittest.loader.");
            reading.names.push(found[1].to_owned());
            failing_tests.insert(found[2].to_owned());
        } else if let Some(found) = pattern!(r"^Ran (\d+) tests? in [\d.]+s$").captures(line) {
            reading.broken |= ran.is_some();
            ran = found[1].parse().ok();
        } else if pattern!(r"^(?:OK|FAILED|NO TESTS RAN)(?: \(.*\))?$").is_match(line)
            && let Some(ran) = ran.take()
        {
            let skipped_before = reading.skipped;
            for found in pattern!(r"([a-z][a-z ]*)=(\d+)").captures_iter(line) {
                let skipped = matches!(&found[1], "skipped" | "expected failures");
                reading.count(if skipped { "skipped" } else { "failed" }, &found[2]);
            }
            // Each failing subtest is a failure, but they ran as one test.
            let passed = ran
                .saturating_sub(reading.skipped - skipped_before)
                .saturating_sub(std::mem::take(&mut failing_tests).len() as u32);
            reading.count("passed", &passed.to_string());
        }
    }
    if ran.is_some() {
        reading.breaks();
    }
    reading
}
