//! Reads `bun test`.

use super::Reading;
use autobots_core::text::pattern;

pub fn test(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let mut file = String::new();
    let mut running = false;
    let mut repeating = false;
    let mut counted = false;
    for line in lines {
        if line.starts_with("bun test v") {
            reading.broken |= running;
            (running, repeating, counted) = (true, false, false);
        } else if !running {
            continue;
        } else if let Some(found) =
            pattern!(r"^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$").captures(line)
        {
            file = found[1].to_owned();
        } else if pattern!(r"^\d+ tests failed:$").is_match(line) {
            repeating = true;
        } else if let Some(found) =
            pattern!(r"^\.*(?:\(fail\)|✗) (.*?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?$")
                .captures(line)
        {
            // A failed hook has no name, and keeps the tests after it from running.
            reading.broken |= found[1].ends_with("(unnamed)");
            reading
                .names
                .extend((!repeating).then(|| format!("{file} > {}", &found[1])));
        } else if let Some(found) = pattern!(r"^ *(\d+) (pass|fail|skip|todo)$").captures(line) {
            reading.count(&found[2], &found[1]);
            counted = true;
        } else if *line == "# Unhandled error between tests" {
            reading.breaks();
        } else if pattern!(r"^Ran \d+ tests? across \d+ files?\.").is_match(line) {
            // With `--bail`, Bun stops without its counts.
            if !counted {
                reading.breaks();
            }
            running = false;
        }
    }
    if running && !file.is_empty() {
        reading.breaks();
    }
    reading
}
