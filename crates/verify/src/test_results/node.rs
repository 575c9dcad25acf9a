//! Reads Node's own test runner in both of its forms, and other runners that speak TAP.

use super::Reading;
use autobots_core::text::pattern;

/// The suites around the current line, each with its indentation.
#[derive(Default)]
struct Suites<'a>(Vec<(usize, &'a str)>);

impl<'a> Suites<'a> {
    fn enter(&mut self, indent: usize, name: &'a str) {
        self.0.retain(|(outer, _)| *outer < indent);
        self.0.push((indent, name));
    }

    fn path(&mut self, indent: usize, name: &str) -> String {
        self.0.retain(|(outer, _)| *outer < indent);
        let outer = self.0.iter().map(|(_, suite)| *suite);
        let parts: Vec<_> = outer.chain([name]).map(file_name).collect();
        parts.join(" > ")
    }
}

/// Node reports a file that failed outside any test as a test that is named by its path.
fn is_file(name: &str) -> bool {
    pattern!(r"^(?:/.*|\S+)\.[cm]?[jt]sx?$").is_match(name)
}

fn file_name(name: &str) -> &str {
    match name.rsplit_once('/') {
        Some((_, file)) if is_file(name) => file,
        _ => name,
    }
}

pub fn tap(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let mut suites = Suites::default();
    let mut running = false;
    let mut in_details = false;
    let mut heading = None;
    for line in lines {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        if line.starts_with("TAP version ") {
            reading.broken |= running;
            (reading.seen, running, in_details) = (true, true, false);
        } else if !reading.seen {
            continue;
        } else if let Some(found) = pattern!(r"^# ([a-z]+) +(\d+)$").captures(line) {
            reading.count(&found[1], &found[2]);
            running = false;
        } else if running && matches!(text, "---" | "...") {
            in_details = text == "---";
        } else if in_details && indent > 0 {
            continue;
        } else if let Some(name) = text.strip_prefix("# Subtest: ") {
            suites.enter(indent, name);
        } else if let Some(name) = line.strip_prefix("# ") {
            heading = Some(name);
        } else if text.starts_with("Bail out!") {
            reading.breaks();
        } else if let Some(found) = pattern!(r"^not ok \d+( -)? ?(.*)$").captures(text)
            && !pattern!(r"(?i) # (?:todo|skip)\b").is_match(text)
        {
            let name = pattern!(r" # time=.*$").replace(&found[2], "");
            reading.broken |= indent == 0 && is_file(&name);
            reading.names.push(match (found.get(1), heading) {
                // tape numbers assertions, under a comment that names the test.
                (None, Some(test)) => format!("{test} > {name}"),
                _ => suites.path(indent, &name),
            });
        }
    }
    reading.broken |= running;
    reading
}

pub fn spec(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let mut suites = Suites::default();
    let mut pending = Vec::new();
    // After the summary, each failure is repeated below a line that gives its place.
    let mut repeated = false;
    for line in lines {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        if let Some(found) =
            pattern!(r"^ℹ (tests|pass|fail|cancelled|skipped|todo) (\d+)$").captures(line)
        {
            reading.count(&found[1], &found[2]);
            reading.names.append(&mut pending);
        } else if let Some(name) = text.strip_prefix("▶ ") {
            suites.enter(indent, name);
        } else if !repeated && let Some(found) = pattern!(r"^✖ (.*) \([\d.]+ms\)$").captures(text)
        {
            reading.broken |= indent == 0 && is_file(&found[1]);
            pending.push(suites.path(indent, &found[1]));
        }
        repeated = line.starts_with("test at ");
    }
    reading.names.append(&mut pending);
    reading
}
