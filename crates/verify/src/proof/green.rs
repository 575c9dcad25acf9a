//! The check `green`: the check passes, its tests really ran, and the pass repeats.

use super::change::{Change, Overlay};
use super::check_run::CheckRun;
use super::lab::Lab;
use super::plan::CheckPlan;
use super::suite::{SLOW, Suite};
use autobots_core::handoff::CheckName;
use autobots_core::handoff::{Check, CheckResult, Transcript};
use autobots_core::text::{counted, pattern};
use autobots_workspace::SetupError;

pub const NAME: CheckName = CheckName::Green;
/// More repeats, for a change that draws on chance or the clock.
const CHANCY_REPEATS: usize = 6;

pub fn really_ran(check: Check, first: &CheckRun) -> Check {
    let Some(test_results) = first
        .test_results
        .as_ref()
        .filter(|_| check.result != CheckResult::Fail)
    else {
        return check;
    };
    let why = match (test_results.passed, test_results.skipped) {
        _ if first.output.ok() && test_results.failed > 0 => {
            format!("{} failed", counted(test_results.failed as usize, "test"))
        }
        (0, 0) => "it ran no test".to_owned(),
        (0, _) => "every test was skipped".to_owned(),
        (passed, _) => {
            return Check {
                detail: format!(
                    "{} {} passed.",
                    check.detail,
                    counted(passed as usize, "test")
                ),
                ..check
            };
        }
    };
    failed(
        check,
        format!(
            "The check reports success, but {why}. That is no pass.\nTo do: make it run this change's tests, and fail when they do."
        ),
    )
}

pub fn ended_early(check: Check) -> Check {
    let detail = "The check reports success, but gives no results, and still succeeds when I make its tests fail. It ends before they run.\n\
                  To do: remove whatever ends it early.";
    failed(check, detail.into())
}

pub fn flaky(check: Check, run: Transcript) -> Check {
    let detail = "The check is flaky: it passed, and then failed on the same code.\n\
                  To do: remove its reliance on chance, the clock, or what an earlier run left behind.";
    failed(check, detail.into()).with(run)
}

fn failed(check: Check, detail: String) -> Check {
    Check {
        result: CheckResult::Fail,
        detail,
        ..check
    }
}

/// Whether a check that passed once passes again.
pub enum Repeat {
    Steady,
    Flaky(Transcript),
    /// The pass repeats, but not after an edit that changes nothing.
    ControlFails(Transcript),
}

/// Runs the check's nearest tests again, on `watched`: code that behaves the same, and notes what runs. Only if
/// that fails do further runs tell a flaky check from one that fails on any edit.
///
/// These runs alone meet what earlier ones left behind, as a second run in the user's checkout would.
pub async fn repeat(
    lab: &mut Lab,
    check_plan: &mut CheckPlan,
    change: &Change,
    watched: Overlay,
) -> Result<Repeat, SetupError> {
    let untouched = Overlay::new();
    let outcome = watch(lab, check_plan, change, watched).await?;
    if matches!(outcome, Repeat::Flaky(_)) {
        return Ok(outcome);
    }
    let check = check_plan.near.reaching().to_owned();
    let chance = pattern!(
        r"\b(u?random|rand|RANDOM|uuid4|getpid|hrtime|time_ns|UnixNano|subsec_nanos|RandomState)\b|time\.(time|Now)\(|Date\.now\(|SystemTime::now"
    );
    for _ in 0..if change.says_more(chance) {
        CHANCY_REPEATS
    } else {
        0
    } {
        if check_plan.is_spent() {
            break;
        }
        let again = lab.run(check_plan, &untouched, &check).await?;
        if !check_plan.passes(&again) {
            return Ok(Repeat::Flaky(again.transcript()));
        }
    }
    lab.keeps_litter = false;
    Ok(outcome)
}

/// Finds the nearest tests, and what they reach.
pub async fn watch(
    lab: &mut Lab,
    check_plan: &mut CheckPlan,
    change: &Change,
    watched: Overlay,
) -> Result<Repeat, SetupError> {
    let check = check_plan.check.clone();
    let own = change.selector(&check).of_tests(&change.own_tests());
    let mut stumbled = None;
    if let Some(own) = own.filter(|_| check_plan.green_time > SLOW && check_plan.green.is_some()) {
        let check_run = lab.run(check_plan, &watched, &own).await?;
        if check_plan.adopt_selection(&check_run) {
            check_plan.near = Suite::of_watched(&check_run, change);
            if check_run.test_results == check_plan.green {
                check_plan.near.command = check;
            }
            check_plan.watched = Some(watched);
            return Ok(Repeat::Steady);
        }
        stumbled = Some(check_run).filter(|it| it.failing().next().is_some());
    }
    let second = lab.run(check_plan, &watched, &check).await?;
    let mut outcome = Repeat::Steady;
    if !check_plan.passes(&second) {
        let third = lab.run(check_plan, &watched, &check).await?;
        if check_plan.passes(&third) || watched.is_empty() {
            return Ok(Repeat::Flaky(second.transcript()));
        }
        outcome = set_aside_judges_of_text(lab, check_plan).await?;
    } else if let Some(failed) = stumbled
        && check_plan.adopt_selection(&lab.run(check_plan, &watched, &failed.command).await?)
    {
        return Ok(Repeat::Flaky(failed.transcript()));
    }
    if check_plan.passes(&second) {
        let mut near = Suite::of_watched(&second, change);
        near.narrow(lab, check_plan, change).await?;
        check_plan.near = near;
        check_plan.watched = Some(watched);
    }
    Ok(outcome)
}

/// Finds what fails on the control, such as a snapshot that holds a script, so that the other tests can decide.
async fn set_aside_judges_of_text(
    lab: &mut Lab,
    check_plan: &mut CheckPlan,
) -> Result<Repeat, SetupError> {
    let edited = lab
        .run(check_plan, &check_plan.control, &check_plan.check)
        .await?;
    if check_plan.passes(&edited) {
        return Ok(Repeat::Steady);
    }
    let untouched = lab
        .run(check_plan, &Overlay::new(), &check_plan.check)
        .await?;
    if !check_plan.passes(&untouched) {
        return Ok(Repeat::Flaky(untouched.transcript()));
    }
    check_plan.judges_of_text = edited.failing().cloned().collect();
    check_plan.tests_alone_decide = check_plan.judges_of_text.is_empty();
    if check_plan.passes(&edited) {
        return Ok(Repeat::Steady);
    }
    check_plan.tests_alone_decide = false;
    Ok(Repeat::ControlFails(edited.transcript()))
}
