//! Check 1: the check passes, its tests really ran, and the pass repeats.

use super::change::{Change, Overlay};
use super::check_run::CheckRun;
use super::lab::{CheckPlan, Lab};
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

/// Runs the check again, on the `control`: an edit that changes no behaviour. Only if that fails do further
/// runs tell a flaky check from one that fails on any edit.
///
/// These runs alone meet what earlier ones left behind, as a second run in the user's checkout would.
pub async fn repeat(
    lab: &mut Lab,
    check_plan: &mut CheckPlan,
    change: &Change,
    control: &Overlay,
) -> Result<Repeat, SetupError> {
    let check = check_plan.check.clone();
    let untouched = Overlay::new();
    let second = lab.run(check_plan, control, &check).await?;
    let mut outcome = Repeat::Steady;
    if !check_plan.passes(&second) {
        let third = lab.run(check_plan, control, &check).await?;
        let fourth = lab.run(check_plan, &untouched, &check).await?;
        if check_plan.passes(&third) || control.is_empty() {
            return Ok(Repeat::Flaky(second.transcript()));
        } else if !check_plan.passes(&fourth) {
            return Ok(Repeat::Flaky(fourth.transcript()));
        }
        check_plan.tests_alone_decide = true;
        if !check_plan.passes(&second) {
            check_plan.tests_alone_decide = false;
            outcome = Repeat::ControlFails(second.transcript());
        }
    }
    for _ in 0..if is_chancy(change) { CHANCY_REPEATS } else { 0 } {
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

fn is_chancy(change: &Change) -> bool {
    let chance = pattern!(
        r"\b(u?random|rand|RANDOM|uuid4|getpid|hrtime|time_ns|UnixNano|subsec_nanos|RandomState)\b|time\.(time|Now)\(|Date\.now\(|SystemTime::now"
    );
    let count = |text: &Option<String>| {
        text.as_deref()
            .map_or(0, |text| chance.find_iter(text).count())
    };
    change.files.iter().any(|file| {
        file.kind != autobots_syntax::FileKind::Docs && count(&file.new) > count(&file.old)
    })
}
