//! Reads `cargo test` and nextest.

use super::Reading;
use autobots_core::text::pattern;

pub fn cargo(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let mut target = String::new();
    let mut listed: Option<Vec<String>> = None;
    let mut running = false;
    let mut passed_last = false;
    for line in lines {
        if let Some(found) =
            pattern!(r"^ +Running (?:unittests )?(.+?) \(.*/([^/]+)-[0-9a-f]{16}\)$").captures(line)
        {
            target = format!("{} {}: ", &found[2], &found[1]);
        } else if let Some(found) = pattern!(r"^ +Doc-tests (\S+)$").captures(line) {
            target = format!("{} ", &found[1]);
        } else if pattern!(r"^running \d+ tests?$").is_match(line) {
            reading.broken |= running;
            (reading.seen, running, passed_last) = (true, true, false);
        } else if *line == "failures:" {
            // The first such list holds each test's output, and the last one only names.
            listed = Some(Vec::new());
        } else if let Some(summary) = line.strip_prefix("test result: ") {
            reading.summary(summary);
            reading.names.extend(listed.take().unwrap_or_default());
            (running, passed_last) = (false, summary.starts_with("ok"));
        } else if let (Some(listed), Some(name)) = (&mut listed, line.strip_prefix("    ")) {
            let name = pattern!(r" ?\(line \d+\)").replace(name, "");
            listed.push(format!("{target}{name}"));
        } else if !running
            && pattern!(
                r"^error: (?:could not compile|failed to (?:run custom build|parse manifest|load manifest))|^  process didn't exit successfully: "
            )
            .is_match(line)
            || passed_last && line.starts_with("error: test failed, to rerun")
        {
            reading.breaks();
        }
    }
    reading.broken |= running;
    reading
}

pub fn nextest(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let mut listing = false;
    for line in lines {
        if let Some(found) = pattern!(r"^ +Summary \[.*?\] (\S+) tests? run: (.*)$").captures(line) {
            reading.summary(&found[2]);
            // `2/9 tests run` means that the run was cut short.
            reading.broken |= found[1].contains('/');
            listing = true;
        } else if line.contains("Nextest run ID") {
            listing = false;
        } else if listing
            && let Some(found) = pattern!(
                r"^ *(?:TRY \d+ )?(?:FAIL|TIMEOUT|TMT|ABORT|SIG[A-Z]+|LEAK-FAIL) \[.*?\] (?:\([ \d/─]+\) )?(.+)$"
            )
            .captures(line)
        {
            reading.names.push(found[1].to_owned());
        }
    }
    reading
}
