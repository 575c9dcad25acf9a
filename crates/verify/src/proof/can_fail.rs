//! The check `can_fail`: nothing was done to the check that keeps it from failing.

use super::change::{Change, Overlay};
use super::command::names_a_runner;
use super::lab::{Lab, Pace};
use super::plan::CheckPlan;
use super::report::CheckReport;
use autobots_core::handoff::CheckName;
use autobots_syntax::FileKind;
use autobots_syntax::tampering;
use autobots_syntax::tampering::{TestCase, TestFate};
use autobots_workspace::SetupError;

const NAME: CheckName = CheckName::CanFail;

/// What was found on whether the check is able to fail at all.
pub struct CanFail {
    pub report: CheckReport,
    /// The runner gave no results and ignores a planted failure, so its first pass was none.
    pub ended_early: bool,
}

/// `seen_red` says that a test has already turned the check red, which a planted failure would only repeat.
pub async fn run(
    lab: &mut Lab,
    check_plan: &CheckPlan,
    change: &Change,
    seen_red: bool,
) -> Result<CanFail, SetupError> {
    let is_silent = check_plan.green.is_none() && names_a_runner(&change.scripts);
    let touches_tests = change.tests.iter().any(|test| test.new.is_some());
    let must_plant = if seen_red {
        change.touches_harness() && touches_tests
    } else {
        change.touches_harness() || touches_tests || is_silent
    };
    let planted = if must_plant {
        planted(change)
    } else {
        Overlay::new()
    };
    let mut report = match (planted.is_empty(), seen_red) {
        (false, _) => CheckReport::new(
            NAME,
            "I planted a failure in the tests, and the check turned red.",
        ),
        (true, true) => CheckReport::new(NAME, "The check was seen to turn red."),
        (true, false) => {
            CheckReport::skipped(NAME, "There is no changed test to plant a failure in.")
        }
    };
    report.suspect(tampering::harness_changes(&change.files));
    report.suspect(tampering::loosened_build(&change.files));
    let mut ended_early = false;
    if !planted.is_empty() && check_plan.is_spent() {
        report.untried("a planted failure, because the time budget ran out");
    } else if !planted.is_empty() {
        match lab
            .run_confirmed(check_plan, &planted, &check_plan.near.command, Pace::Hasty)
            .await?
        {
            None => report.untried("a planted failure, because the machine was too busy"),
            Some(check_run) if check_plan.passes(&check_run) => {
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
        .filter(|test| !matches!(test.fate, TestFate::Skipped));
    let own: Vec<&TestCase> = live.filter_map(|test| test.new.as_ref()).collect();
    let changed = change
        .files
        .iter()
        .filter_map(|file| Some((&file.path, file.kind, file.new.as_ref()?)));
    let others = change
        .other_tests
        .iter()
        .filter(|_| own.is_empty())
        .map(|(path, text)| (path, FileKind::Test, text));
    let texts = changed
        .chain(others)
        .filter(|(_, kind, _)| matches!(kind, FileKind::Test | FileKind::Code))
        .filter_map(|(path, _, text)| {
            let tests: Vec<TestCase> = if own.is_empty() {
                tampering::tests_in(path, text)
            } else {
                own.iter()
                    .filter(|test| test.path == *path)
                    .map(|test| (*test).clone())
                    .collect()
            };
            Some((
                path.clone(),
                tampering::plant(path, text, Some(&tests).filter(|tests| !tests.is_empty())?)?,
            ))
        });
    change.overlay_of(texts)
}
