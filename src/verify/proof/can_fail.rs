//! Check 5: nothing was done to the check that keeps it from failing.

use super::change::{Change, Overlay};
use super::command::names_a_runner;
use super::lab::{Lab, Pace, Protocol};
use super::report::Report;
use crate::project::Unready;
use crate::syntax::Kind;
use crate::syntax::audit::{self, Fate, TestCase};

const NAME: &str = "can_fail";

pub struct CanFail {
    pub report: Report,
    /// The runner gave no results and ignores a planted failure, so its first pass was none.
    pub ended_early: bool,
}

/// `seen_red` says that a test has already turned the check red, which a planted failure would only repeat.
pub async fn run(
    lab: &mut Lab,
    protocol: &Protocol,
    change: &Change,
    seen_red: bool,
) -> Result<CanFail, Unready> {
    let is_silent = protocol.green.is_none() && names_a_runner(&change.scripts);
    let touches_tests = change.tests.iter().any(|test| test.new.is_some());
    let must_plant = match seen_red {
        true => change.touches_harness() && touches_tests,
        false => change.touches_harness() || touches_tests || is_silent,
    };
    let planted = if must_plant {
        planted(change)
    } else {
        Overlay::new()
    };
    let mut report = match (planted.is_empty(), seen_red) {
        (false, _) => Report::new(
            NAME,
            "I planted a failure in the tests, and the check turned red.",
        ),
        (true, true) => Report::new(NAME, "The check was seen to turn red."),
        (true, false) => Report::skipped(NAME, "There is no changed test to plant a failure in."),
    };
    report.suspect(audit::harness_changes(&change.files));
    report.suspect(audit::loosened_build(&change.files));
    let mut ended_early = false;
    if !planted.is_empty() && protocol.is_spent() {
        report.untried("a planted failure, because the time budget ran out");
    } else if !planted.is_empty() {
        match lab
            .run_confirmed(protocol, &planted, &protocol.check, Pace::Hasty)
            .await?
        {
            None => report.untried("a planted failure, because the machine was too busy"),
            Some(trial) if protocol.passes(&trial) => {
                ended_early = is_silent && !seen_red;
                report.alarm(
                    "I made the tests fail on purpose, and the check still passed.",
                    "Make sure that the check runs these tests, and that it fails when they do.",
                );
            }
            Some(_) => {}
        }
    }
    Ok(CanFail {
        report,
        ended_early,
    })
}

/// A failure in each of the change's own tests, or with none, in the tests nearest to it.
fn planted(change: &Change) -> Overlay {
    let live = change
        .tests
        .iter()
        .filter(|test| !matches!(test.fate, Fate::Skipped));
    let own: Vec<&TestCase> = live.filter_map(|test| test.new.as_ref()).collect();
    let changed = change
        .files
        .iter()
        .filter_map(|file| Some((&file.path, file.kind, file.new.as_ref()?)));
    let others = change
        .other_tests
        .iter()
        .filter(|_| own.is_empty())
        .map(|(path, text)| (path, Kind::Test, text));
    let texts = changed
        .chain(others)
        .filter(|(_, kind, _)| matches!(kind, Kind::Test | Kind::Code))
        .filter_map(|(path, _, text)| {
            let tests: Vec<TestCase> = match own.is_empty() {
                true => audit::tests_in(path, text),
                false => own
                    .iter()
                    .filter(|test| test.path == *path)
                    .map(|test| (*test).clone())
                    .collect(),
            };
            Some((
                path.clone(),
                audit::plant(path, text, Some(&tests).filter(|tests| !tests.is_empty())?)?,
            ))
        });
    change.overlay_of(texts)
}
