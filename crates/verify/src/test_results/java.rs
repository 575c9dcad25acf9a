//! Reads Maven's Surefire and Gradle.

use super::Reading;
use autobots_core::text::pattern;

pub fn maven(lines: &[&str]) -> Reading {
    let counts = pattern!(
        r"^Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?(, Time elapsed: .*?(?: --? in (.*))?)?$"
    );
    let mut reading = Reading::default();
    let mut class = String::new();
    let mut running = false;
    for whole in lines {
        let line = pattern!(r"^\[(?:INFO|WARN(?:ING)?|ERROR)\] ").replace(whole, "");
        if line == " T E S T S" {
            running = true;
        } else if let Some(name) = line.strip_prefix("Running ").filter(|_| running) {
            name.clone_into(&mut class);
        } else if let Some(found) = counts.captures(&line) {
            if let Some(name) = found.get(6) {
                name.as_str().clone_into(&mut class);
            }
            // Each class has a timed line, and the module's sum has no time.
            if found.get(5).is_none() {
                let [run, failures, errors, skipped] = [1, 2, 3, 4].map(|index| found[index].parse().unwrap_or(0));
                reading.ran(run, u32::saturating_add(failures, errors), skipped);
                running = false;
            }
        } else if let Some(found) =
            pattern!(r"^(.*?)(?: --| ) Time elapsed: .*<<< (?:FAILURE|ERROR)!$").captures(&line)
        {
            let test = found[1].trim_end_matches(&format!("({class})"));
            // Only a class that could not be set up is named without a test.
            reading.broken |= test == class || test.ends_with("initializationError");
            let name = if test.starts_with(&class) { test.to_owned() } else { format!("{class}.{test}") };
            // A test that is tried again fails once for each try.
            if reading.names.last() != Some(&name) {
                reading.names.push(name);
            }
        } else if let Some(found) = pattern!(r"^\[INFO\] (.*?) \.* ?SKIPPED$").captures(whole) {
            // A skipped module waits on one that failed, so it is excused only as long as that failure is.
            reading.names.push(format!("the module {} (not run)", &found[1]));
        } else if pattern!(r"^\[ERROR\] (?:Failed to execute goal |COMPILATION ERROR|The forked VM terminated)").is_match(whole)
            && !pattern!(r"maven-(?:surefire|failsafe)-plugin:.* on project [^:]*:(?: There are test failures\.)?$").is_match(whole)
        {
            reading.breaks();
        }
    }
    if running {
        reading.breaks();
    }
    reading
}

/// Set-up has Gradle print each test task's counts. Without that, it prints only those of a task that fails.
pub fn gradle(lines: &[&str]) -> Reading {
    let counts = pattern!(r"^Results of (:\S*): (\d+ passed, \d+ failed, \d+ skipped)$");
    let has_counts = lines.iter().any(|line| counts.is_match(line));
    let mut reading = Reading::default();
    let mut failing = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if let Some(found) = pattern!(r"^([^>\s].* > .*) FAILED$").captures(line) {
            reading.broken |= pattern!(r" > (?:initializationError|executionError|classMethod)$")
                .is_match(&found[1]);
            failing.push(found[1].to_owned());
        } else if let Some(found) = counts.captures(line) {
            reading.summary(&found[2]);
            let named = failing
                .drain(..)
                .map(|test| format!("{} {test}", &found[1]));
            reading.names.extend(named);
        } else if !has_counts
            && let Some(found) =
                pattern!(r"^(\d+) tests? completed, (\d+) failed(?:, (\d+) skipped)?$")
                    .captures(line)
        {
            let number = |index| {
                found
                    .get(index)
                    .and_then(|it| it.as_str().parse().ok())
                    .unwrap_or(0)
            };
            reading.ran(number(1), number(2), number(3));
            reading.names.append(&mut failing);
        } else if *line == "* What went wrong:"
            && !lines
                .get(index + 2)
                .is_some_and(|cause| cause.starts_with("> There were failing tests"))
        {
            reading.breaks();
        }
    }
    reading.broken |= !failing.is_empty();
    reading
}

impl Reading {
    fn ran(&mut self, all: u32, failed: u32, skipped: u32) {
        let passed = all.saturating_sub(failed).saturating_sub(skipped);
        self.summary(&format!(
            "{passed} passed, {failed} failed, {skipped} skipped"
        ));
    }
}
