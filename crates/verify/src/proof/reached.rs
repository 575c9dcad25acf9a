//! The check `reached`: the changed lines really ran under the tests, and nothing stood in for them.

use std::collections::BTreeSet;

use super::change::Change;
use super::lab::{Lab, Pace};
use super::plan::CheckPlan;
use super::report::CheckReport;
use autobots_core::handoff::CheckName;
use autobots_core::text::{listed, pattern};
use autobots_syntax::mutants::{
    COUNTED, Mutant, MutationTarget, Need, Step, StepRole, mark_of_file,
};
use autobots_syntax::tampering::TestCase;
use autobots_syntax::wiring;
use autobots_workspace::SetupError;

const NAME: CheckName = CheckName::Reached;

/// `tests` are the change's new tests, each with the mark that it leaves.
///
/// A target whose file runs where it cannot be watched loses its steps here.
pub async fn run(
    lab: &mut Lab,
    check_plan: &CheckPlan,
    change: &Change,
    targets: &mut [MutationTarget],
    tests: &[(&TestCase, String)],
) -> Result<CheckReport, SetupError> {
    let is_watched =
        check_plan.near.marks.is_some() && targets.iter().any(|target| !target.steps.is_empty());
    let mut report = if is_watched {
        CheckReport::new(NAME, "I watched the tests, and they ran the changed code.")
    } else {
        CheckReport::skipped(NAME, "No changed function could be watched.")
    };
    if check_plan.is_spent() {
        return Ok(report);
    }
    let is_in_doubt = |target: &MutationTarget| {
        target.need == Need::Test && fault(check_plan, change, target).is_some()
    };
    if targets.iter().any(is_in_doubt) {
        check_plan.wider(lab, change).await?;
        forget_what_cannot_be_watched(lab, check_plan, change, targets).await?;
    }
    let tests_of = if check_plan.has_wider() && check_plan.wider.get().is_none() {
        "The change's own tests"
    } else {
        "The tests"
    };
    for target in targets.iter().filter(|target| target.need != Need::Nothing) {
        let missed = BTreeSet::from_iter(missed(check_plan, target).map(|step| step.line));
        let missed = Vec::from_iter(missed.iter().take(5).map(usize::to_string));
        match fault(check_plan, change, target) {
            Some((meaning, advice)) if target.need == Need::Test => report.alarm(meaning, advice),
            _ if missed.is_empty() => {}
            _ if target.need == Need::Wiring => report.hint(format!(
                "{tests_of} never run the new line in {} ({}), which only connects other code.",
                target.label, target.path
            )),
            _ => report.hint(format!(
                "{tests_of} leave out all or part of these lines of {}: {}.",
                target.path,
                listed(missed)
            )),
        }
    }
    report.suspect(wiring::without_effect(&change.files, &change.texts));
    tests_that_never_ran(check_plan, tests, &mut report);
    let added = change.tests.iter().filter(|test| test.old.is_none());
    for test in added
        .flat_map(|test| &test.new)
        .filter(|test| test.is_shadowed())
    {
        let meaning = format!(
            "The new test \"{}\" ({}, line {}) never runs, because a later one has the same name.",
            test.name, test.path, test.line
        );
        report.alarm(meaning, "Give each test a name of its own.");
    }
    Ok(report)
}

/// Whether no test runs the target at all, so that no mutant of it is worth a run.
pub fn never_ran(check_plan: &CheckPlan, target: &MutationTarget) -> bool {
    let is_settled = !check_plan.has_wider() || check_plan.wider.get().is_some();
    is_settled
        && target
            .steps
            .first()
            .is_some_and(|entry| check_plan.count(&entry.mark) == Some(0))
}

fn missed<'a>(
    check_plan: &'a CheckPlan,
    target: &'a MutationTarget,
) -> impl Iterator<Item = &'a Step> {
    target
        .steps
        .iter()
        .filter(|step| check_plan.count(&step.mark) == Some(0))
}

/// What is wrong with how the target ran, and what would mend it.
fn fault(
    check_plan: &CheckPlan,
    change: &Change,
    target: &MutationTarget,
) -> Option<(String, String)> {
    let MutationTarget { label, path, .. } = target;
    let missed = Vec::from_iter(missed(check_plan, target));
    if missed.iter().any(|step| step.role == StepRole::Entry) {
        let mocks = pattern!(r"(?i)mock|patch|stub|spyOn|override");
        let is_mocked = !target.name.is_empty()
            && change
                .test_text
                .lines()
                .any(|line| mocks.is_match(line) && line.contains(&target.name));
        let why = if is_mocked {
            " The tests put a stand-in in its place."
        } else {
            ""
        };
        return Some((
            format!("No test runs {label} ({path}, line {}).{why}", target.line),
            format!(
                "Test what {label} does, with exact expected results, and make sure that the check runs that test. Mock only what lies outside the product."
            ),
        ));
    }
    for step in &target.steps {
        if let StepRole::Rescue(attempt) = &step.role
            && let Some(tries @ 1..COUNTED) = check_plan.count(attempt)
            && check_plan.count(&step.mark) >= Some(tries)
        {
            return Some((
                format!(
                    "In {label}, what is tried failed every time that a test ran it, and {} did the work in its place ({path}, line {}).",
                    step.code, step.line
                ),
                "Find out why it fails, and test the case in which it succeeds.".into(),
            ));
        }
    }
    let is_work = |step: &&Step| matches!(step.role, StepRole::Work | StepRole::MainWork);
    let undone = Vec::from_iter(missed.iter().copied().filter(is_work));
    let is_most = undone.len() * 2 > target.steps.iter().filter(is_work).count();
    let weighty = missed
        .iter()
        .find(|step| matches!(step.role, StepRole::Guard | StepRole::MainWork));
    let step = weighty
        .or(undone.first().filter(|_| is_most))
        .filter(|_| change.is_application)?;
    Some((
        format!(
            "No test gets to {} in {label} ({path}, line {}), so it has never run.",
            step.code, step.line
        ),
        "Add a test that takes that path, and check what it does there.".into(),
    ))
}

/// A file that left no note was never loaded, or else ran where no note can be left. To gut all of it tells which.
async fn forget_what_cannot_be_watched(
    lab: &mut Lab,
    check_plan: &CheckPlan,
    change: &Change,
    targets: &mut [MutationTarget],
) -> Result<(), SetupError> {
    let suites = Vec::from_iter(
        [&check_plan.near]
            .into_iter()
            .chain(check_plan.wider(lab, change).await?),
    );
    let is_silent = |target: &&MutationTarget| {
        let mut marks = suites.iter().flat_map(|suite| &suite.marks);
        never_ran(check_plan, target)
            && !marks.any(|marks| marks.any_starts_with(&mark_of_file(&target.path)))
    };
    let silent = BTreeSet::from_iter(
        targets
            .iter()
            .filter(is_silent)
            .map(|target| target.path.clone()),
    );
    let gutted = |path: &String| {
        let guts = targets
            .iter()
            .filter(|target| target.path == *path && !target.steps.is_empty());
        let guts = Vec::from_iter(guts.filter_map(|target| target.gut.first()));
        (
            path.clone(),
            Mutant::apply_all(&guts, change.new_text(path)),
        )
    };
    let overlay = change.overlay_of(silent.iter().map(gutted));
    for suite in suites.iter().filter(|_| !silent.is_empty()) {
        let check_run = lab
            .run_confirmed(check_plan, &overlay, &suite.command, Pace::Hasty)
            .await?;
        if check_run.is_none_or(|check_run| !check_plan.passes(&check_run)) {
            for target in targets
                .iter_mut()
                .filter(|target| silent.contains(&target.path))
            {
                target.steps.clear();
            }
            break;
        }
    }
    Ok(())
}

fn tests_that_never_ran(
    check_plan: &CheckPlan,
    tests: &[(&TestCase, String)],
    report: &mut CheckReport,
) {
    // With no note at all, it may be the watching that failed.
    let Some(marks) = check_plan
        .near
        .marks
        .as_ref()
        .filter(|marks| marks.any_starts_with(""))
    else {
        return;
    };
    let idle = Vec::from_iter(tests.iter().filter(|(_, mark)| marks.count(mark) == 0));
    for (test, _) in &idle {
        let meaning = format!(
            "The new test \"{}\" ({}, line {}) never runs under the check.",
            test.name, test.path, test.line
        );
        if idle.len() == tests.len() {
            report.alarm(
                meaning,
                "Name it and place it so that the check finds it, and see that nothing skips it.",
            );
        } else {
            report.hint(meaning);
        }
    }
}
