//! The check `sensitive`: break the changed code, and the check must notice.

use futures::future::try_join_all;

use super::batch::Sharing;
use super::breaking::{Breaker, Coarse};
use super::change::Change;
use super::finer::try_finer;
use super::lab::Lab;
use super::plan::CheckPlan;
use super::reached::never_ran;
use super::red::Red;
use super::report::CheckReport;
use crate::Verifier;
use crate::cores::{Core, shared};
use autobots_core::handoff::{CheckName, Transcript};
use autobots_core::text::{counted, listed, pattern};
use autobots_syntax::mutants::{MutationTarget, Need, Novelty, TargetShape};
use autobots_workspace::SetupError;

const NAME: CheckName = CheckName::Sensitive;

/// What the mutants of a change showed about its check.
pub struct Sensitivity {
    pub report: CheckReport,
    pub noticed_any: bool,
}

impl Sensitivity {
    /// A check that fails on any edit would seem to notice every mutant.
    pub fn blind(run: Transcript) -> Self {
        let mut report = CheckReport::new(NAME, "");
        report.alarm(
            "I edited the code without changing what it does, and the check failed. So it judges the code's text, and its failures say nothing about behaviour.",
            "Use a check that runs the code and compares its results.",
        );
        report.run = Some(run);
        Self {
            report,
            noticed_any: false,
        }
    }
}

pub async fn run(
    verifier: &Verifier,
    lab: &mut Lab,
    check_plan: &CheckPlan,
    change: &Change,
    targets: &[MutationTarget],
    red: &Red,
    is_faulted: bool,
) -> Result<Sensitivity, SetupError> {
    if targets.iter().all(|target| never_ran(check_plan, target)) {
        let why = if targets.is_empty() {
            "No code is new or behaves differently, so there is nothing to break."
        } else {
            "No test runs the changed code, so none could notice a break."
        };
        let mut report = CheckReport::skipped(NAME, why);
        if red.fails() {
            confirm(&mut [lab], check_plan, &mut report).await?;
        }
        return Ok(Sensitivity {
            report,
            noticed_any: false,
        });
    }
    let breaker = Breaker {
        check_plan,
        change,
        red: red.into(),
        targets,
        is_faulted,
    };
    let worthwhile = labs_that_pay(lab, check_plan, targets);
    let (mut others, _cores) = more_labs(verifier, check_plan, worthwhile).await?;
    let mut labs: Vec<&mut Lab> = [lab].into_iter().chain(&mut others).collect();

    let sharing = Sharing {
        verifier,
        breaker: &breaker,
        answered: Default::default(),
    };
    let offers = sharing.offer(worthwhile / labs.len());
    let coarse = shared(
        &mut labs,
        targets.len(),
        &sharing,
        |sharing, lab, at| match sharing.take(at) {
            Some(found) => Box::pin(async { Ok(found) }),
            None => Box::pin(sharing.breaker.coarse(lab, &sharing.breaker.targets[at])),
        },
    );
    let coarse = tokio::select! {
        coarse = coarse => coarse?,
        never = offers => match never {},
    };
    let mut noticed: usize = coarse.iter().map(|found| found.noticed as usize).sum();
    let mut report = judge_coarse(&breaker, coarse, red);
    // Breaks of single lines have done the finer mutants' job already.
    let lines: usize = targets.iter().map(|target| target.lines.len()).sum();
    if !report.is_alarmed() && !is_faulted && lines == 0 {
        noticed += try_finer(&mut labs, &breaker, &mut report).await?;
    }
    if !report.is_alarmed() && !is_faulted {
        confirm(&mut labs, check_plan, &mut report).await?;
    }
    report.summary = match noticed {
        0 => "I found nothing to break that a test ought to notice.".into(),
        _ if report.has_hints() => format!(
            "I broke the changed code in {} that a test noticed.",
            counted(noticed, "way")
        ),
        _ => format!(
            "I broke the changed code in {}, and a test noticed each.",
            counted(noticed, "way")
        ),
    };
    for other in others {
        other.close().await;
    }
    Ok(Sensitivity {
        report,
        noticed_any: noticed > 0,
    })
}

/// Failures count only if the check still passes on unbroken code, wherever they were seen.
async fn confirm(
    labs: &mut [&mut Lab],
    check_plan: &CheckPlan,
    report: &mut CheckReport,
) -> Result<(), SetupError> {
    let controls = labs
        .iter_mut()
        .map(|lab| lab.closing_control(check_plan, &check_plan.control));
    let Some(failed) = try_join_all(controls).await?.into_iter().flatten().next() else {
        return Ok(());
    };
    if failed.was_stopped() {
        report.untried("a last run on the unbroken code, because the machine was too busy");
    } else {
        report.alarm(
            "After I had broken the code, the check failed on the unbroken code too. So its failures do not show that a test noticed anything.",
            "Make the tests independent of chance, and of what an earlier run left behind.",
        );
        report.run = Some(failed.transcript());
    }
    Ok(())
}

/// Another lab needs its own set-up, build and control, so it is opened only where that pays.
fn labs_that_pay(lab: &Lab, check_plan: &CheckPlan, targets: &[MutationTarget]) -> usize {
    let runs: u32 = targets
        .iter()
        .filter(|target| target.need == Need::Test && !never_ran(check_plan, target))
        .map(|target| 1 + (target.lines.len() + target.passages.len()).min(5) as u32)
        .sum();
    let labs =
        (lab.warm_time * runs).div_duration_f64((lab.opening_time + check_plan.green_time) * 2);
    if check_plan.is_spent() {
        0
    } else {
        targets.len().min(labs as usize)
    }
}

async fn more_labs<'a>(
    verifier: &'a Verifier,
    check_plan: &CheckPlan,
    worthwhile: usize,
) -> Result<(Vec<Lab>, Vec<Core<'a>>), SetupError> {
    let open = async |lane| {
        let mut lab = Lab::open(verifier, check_plan, lane).await?;
        let sound = check_plan.passes(
            &lab.run(check_plan, &check_plan.control, &check_plan.check)
                .await?,
        );
        Ok::<_, SetupError>(sound.then_some(lab))
    };
    let cores = verifier.cores.more_lanes(worthwhile);
    let labs = try_join_all((1..=cores.len()).map(open)).await?;
    Ok((labs.into_iter().flatten().collect(), cores))
}

fn judge_coarse(breaker: &Breaker<'_>, coarse: Vec<Coarse>, red: &Red) -> CheckReport {
    let Breaker {
        check_plan,
        targets,
        change,
        ..
    } = *breaker;
    let mut report = CheckReport::new(NAME, "");
    let something_shown = coarse.iter().any(|found| found.noticed > 0);
    let result_shown = targets
        .iter()
        .zip(&coarse)
        .any(|(target, found)| match target.shape {
            TargetShape::Function | TargetShape::TopLevel | TargetShape::Lines => found.noticed > 0,
            TargetShape::Hunk | TargetShape::Data => found.result_noticed,
        });
    for (target, mut found) in targets.iter().zip(coarse) {
        if target.need == Need::Wiring && target.steps.is_empty() {
            report.hint(format!(
                "I did not break {}, which only connects other new code.",
                target.label
            ));
        }
        if target.need != Need::Test || never_ran(check_plan, target) {
            continue;
        }
        match found.wiring_survivor.take() {
            Some(missed) if result_shown => found.hints.push(missed.unnoticed()),
            missed => found.survivors.extend(missed),
        }
        if target.shape == TargetShape::Hunk && !result_shown && found.unbroken.is_empty() {
            found.unbroken.push(target.label.clone());
        }
        // Constants, data and the developers' own scripts often come along with tested code, and have no test of their own.
        let is_incidental = match (&target.shape, &target.novelty) {
            _ if change.is_application
                && something_shown
                && pattern!(r"^(?:scripts?|tools)/").is_match(&target.path) =>
            {
                true
            }
            (TargetShape::Function | TargetShape::Hunk | TargetShape::Lines, _)
            | (TargetShape::TopLevel, Novelty::Behaviour(_)) => false,
            (TargetShape::TopLevel, _) if !target.lines.is_empty() => false,
            (TargetShape::TopLevel, Novelty::Rewritten) => true,
            (TargetShape::TopLevel, Novelty::New) => something_shown,
            (TargetShape::Data, _) => something_shown || red.fails(),
        };
        for hint in found.hints {
            report.hint(hint);
        }
        let is_faulted = !found.survivors.is_empty();
        for survivor in found.survivors {
            if is_incidental {
                report.hint(survivor.unnoticed());
            } else {
                survivor.raise(&mut report);
            }
        }
        match () {
            () if is_faulted => {}
            () if found.cut_short => report.untried(format!(
                "breaking {}, because the time budget ran out",
                target.label
            )),
            () if found.too_busy => report.untried(format!(
                "breaking {}, because the machine was too busy to tell a hang from a slow run",
                target.label
            )),
            () if !found.unbroken.is_empty() => report.untried(format!(
                "a wrong result in {}, because it has no operator, number or truth value that I could change and still run it",
                listed(&found.unbroken)
            )),
            () if found.noticed == 0
                && !something_shown
                && !red.fails()
                && !is_incidental
                && !target.gut.is_empty() =>
            {
                report.untried(format!(
                    "breaking {}, because no broken version of it would build, or each was ruled meaningless",
                    target.label
                ));
            }
            () if target.shape == TargetShape::Hunk && !found.result_noticed => {
                report.hint(format!(
                    "I could only take {} away, and tried no wrong result there. A test that calls it and compares nothing would notice that too.",
                    target.label
                ));
            }
            () => {}
        }
    }
    report
}
