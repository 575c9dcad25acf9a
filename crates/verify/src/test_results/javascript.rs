//! Reads Jest, Vitest, Mocha and AVA.

use super::Reading;
use autobots_core::text::pattern;

pub fn jest(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let mut file = String::new();
    let mut repeating = false;
    for line in lines {
        if let Some(found) =
            pattern!(r"^ ?(?:FAIL|PASS) +(.*?)(?: \([\d.]+ ?m?s.*\))?$").captures(line)
        {
            file = found[1].to_owned();
        } else if *line == "Summary of all failing tests" {
            repeating = true;
        } else if let Some(found) = pattern!(r"^Tests: +(.*\d+ total)$").captures(line) {
            reading.summary(&found[1]);
            repeating = false;
        } else if let Some(name) = line.strip_prefix("  ● ") {
            if name == "Test suite failed to run" {
                reading.breaks();
            } else if name != "Console" && !repeating {
                reading.names.push(format!("{file} › {name}"));
            }
        }
    }
    reading
}

pub fn vitest(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    for line in lines {
        if let Some(found) = pattern!(r"^ +Tests  (\d+ .*\(\d+\)|no tests)$").captures(line) {
            reading.seen = true;
            reading.summary(&found[1]);
        } else if pattern!(r"^⎯+ (?:Failed Suites|Unhandled Errors?|Startup Error) ").is_match(line)
        {
            reading.breaks();
        } else if let Some(name) = line.strip_prefix(" FAIL  ")
            && name.contains(" > ")
        {
            reading.names.push(name.to_owned());
        }
    }
    reading
}

pub fn mocha(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let mut listing = false;
    for (index, line) in lines.iter().enumerate() {
        if pattern!(r"^  \d+ passing \(\d+\w+\)$").is_match(line) {
            reading.summary(line);
            listing = false;
        } else if reading.seen && pattern!(r"^  \d+ (?:pending|failing)$").is_match(line) {
            reading.summary(line);
            listing = line.ends_with("failing");
        } else if listing && let Some(found) = pattern!(r"^  \d+\) (.*)$").captures(line) {
            // The title has one line for each suite, and ends in a colon.
            let rest = lines[index + 1..].iter().take(20).map(|line| line.trim());
            let title: Vec<&str> = [&found[1]].into_iter().chain(rest).collect();
            if let Some(end) = title.iter().position(|part| part.ends_with(':')) {
                let name = title[..=end].join(" > ");
                // A failed hook keeps the rest of its suite from running.
                reading.broken |= name.contains("\" hook") || name.starts_with("Uncaught error");
                reading.names.push(name.trim_end_matches(':').to_owned());
            }
        }
    }
    reading
}

pub fn ava(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    for line in lines {
        if pattern!(r"^  \d+ tests? (?:passed|failed|skipped|todo)$").is_match(line) {
            reading.summary(line);
        } else if pattern!(
            r"^  (?:\d+ (?:uncaught exception|unhandled rejection|hooks? failed|tests? remained pending)|✘ (?:\S.*)?(?:exited|Timed out|No tests found))"
        )
        .is_match(line)
        {
            reading.breaks();
        } else if let Some(failure) = line.strip_prefix("  ✘ [fail]: ") {
            // The message follows the title with no separator. The details repeat the title alone.
            let titles = lines.iter().filter_map(|line| line.strip_prefix("  "));
            let title = titles
                .filter(|title| !title.is_empty() && failure.starts_with(title))
                .max_by_key(|title| title.len());
            reading.names.extend(title.map(str::to_owned));
        }
    }
    reading
}
