//! Check 3: break the changed code, and the check must notice.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use autobots_core::handoff::CheckName;
use futures::future::{BoxFuture, try_join_all};

use super::batch::Sharing;
use super::breaking::{Breaker, Coarse, MutantFate};
use super::change::{Change, Overlay};
use super::command;
use super::lab::{CheckPlan, Lab};
use super::red::Red;
use super::report::CheckReport;
use crate::Verifier;
use crate::cores::Core;
use autobots_core::handoff::Transcript;
use autobots_core::text::{counted, listed};
use autobots_syntax::mutants::{Mutant, MutationTarget, Novelty, TargetShape};
use autobots_syntax::tampering;
use autobots_workspace::SetupError;

const NAME: CheckName = CheckName::Sensitive;
/// A quicker check gains nothing from being narrowed.
const SLOW: Duration = Duration::from_millis(1500);
/// Finer mutants that are always tried, and that are tried if most of those survive.
const FINER: [usize; 2] = [3, 10];
/// Fewer survivors than this are too few to judge by.
const MANY_SURVIVORS: usize = 4;
/// How many clones may try one proof's mutants at once.
const MOST_LANES: usize = 4;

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
    check_plan: &mut CheckPlan,
    change: &Change,
    targets: &[MutationTarget],
    control: &Overlay,
    red: &Red,
) -> Result<Sensitivity, SetupError> {
    if targets.is_empty() {
        let mut report = CheckReport::skipped(
            NAME,
            "No code is new or behaves differently, so there is nothing to break.",
        );
        if red.fails() {
            confirm(&mut [lab], check_plan, control, &mut report).await?;
        }
        return Ok(Sensitivity {
            report,
            noticed_any: false,
        });
    }
    // Unless the check is known to run the new tests, a narrowed one might run tests that it does not.
    if check_plan.green_time > SLOW
        && red.check_run().is_some()
        && !check_plan.is_spent()
        && let Some(narrow) =
            command::narrowed(&check_plan.check, &change.scripts, &change.test_paths())
    {
        let check_run = lab.run(check_plan, control, &narrow).await?;
        let ran_fewer = check_run
            .test_results
            .as_ref()
            .zip(check_plan.green.as_ref())
            .is_some_and(|(now, green)| (1..green.passed).contains(&now.passed));
        check_plan.likeliest = (check_run.output.ok() && ran_fewer).then_some(narrow);
    }
    let check_plan = &*check_plan;
    let breaker = Breaker {
        check_plan,
        change,
        red: red.into(),
        targets,
        test_text: change.files.iter().map(tampering::test_text).collect(),
    };
    let worthwhile = labs_that_pay(lab, check_plan, targets);
    let (mut others, _cores) = more_labs(verifier, check_plan, control, worthwhile).await?;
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
    let mut report = judge_coarse(targets, coarse, red);
    if !report.is_alarmed() {
        noticed += try_finer(&mut labs, &breaker, &mut report).await?;
    }
    if !report.is_alarmed() {
        confirm(&mut labs, check_plan, control, &mut report).await?;
    }
    report.summary = format!(
        "I broke the changed code in {}, and a test noticed each.",
        counted(noticed, "way")
    );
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
    control: &Overlay,
    report: &mut CheckReport,
) -> Result<(), SetupError> {
    let controls = labs
        .iter_mut()
        .map(|lab| lab.closing_control(check_plan, control));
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
        .map(|target| 1 + (target.wrong.len() + target.passages.len()) as u32)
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
    control: &Overlay,
    worthwhile: usize,
) -> Result<(Vec<Lab>, Vec<Core<'a>>), SetupError> {
    let open = async |lane| {
        let mut lab = Lab::open(verifier, check_plan, lane).await?;
        let sound = check_plan.passes(&lab.run(check_plan, control, &check_plan.check).await?);
        Ok::<_, SetupError>(sound.then_some(lab))
    };
    let cores = verifier
        .cores
        .spare(worthwhile.min(MOST_LANES).saturating_sub(1));
    let labs = try_join_all((1..=cores.len()).map(open)).await?;
    Ok((labs.into_iter().flatten().collect(), cores))
}

/// Does `count` jobs, each in whichever lab is free, and returns their results in order.
async fn shared<C: Sync, T>(
    labs: &mut [&mut Lab],
    count: usize,
    context: &C,
    job: impl for<'a> Fn(&'a C, &'a mut Lab, usize) -> BoxFuture<'a, Result<T, SetupError>> + Sync,
) -> Result<Vec<T>, SetupError> {
    let next = &AtomicUsize::new(0);
    let job = &job;
    let mut lanes = Vec::new();
    for lab in labs {
        lanes.push(async move {
            let mut done = Vec::new();
            while let Some(at) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < count)
            {
                done.push((at, job(context, lab, at).await?));
            }
            Ok::<_, SetupError>(done)
        });
    }
    let mut done: Vec<(usize, T)> = try_join_all(lanes).await?.into_iter().flatten().collect();
    done.sort_by_key(|(at, _)| *at);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}

fn judge_coarse(targets: &[MutationTarget], coarse: Vec<Coarse>, red: &Red) -> CheckReport {
    let mut report = CheckReport::new(NAME, "");
    let something_shown = coarse.iter().any(|found| found.noticed > 0);
    let result_shown = targets
        .iter()
        .zip(&coarse)
        .any(|(target, found)| match target.shape {
            TargetShape::Function | TargetShape::TopLevel => found.noticed > 0,
            TargetShape::Hunk | TargetShape::Data => found.result_noticed,
        });
    for (target, mut found) in targets.iter().zip(coarse) {
        match found.wiring_survivor.take() {
            Some((what, _)) if result_shown => found.hints.push(what),
            missed => found.survivor = found.survivor.or(missed),
        }
        if target.shape == TargetShape::Hunk && !result_shown && found.unbroken.is_empty() {
            found.unbroken.push(target.label.clone());
        }
        // Wiring, styles and data often come along with tested code, and have no test of their own.
        let is_incidental = match (&target.shape, &target.novelty) {
            (TargetShape::Function | TargetShape::Hunk, _)
            | (TargetShape::TopLevel, Novelty::Behaviour(_)) => false,
            (TargetShape::TopLevel, Novelty::Rewritten) => true,
            (TargetShape::TopLevel, Novelty::New) => something_shown,
            (TargetShape::Data, _) => something_shown || red.fails(),
        };
        for what in found.hints.iter() {
            report.hint(unnoticed(what));
        }
        match found.survivor {
            Some((what, _)) if is_incidental => report.hint(unnoticed(&what)),
            Some((what, advice)) => report.alarm(
                format!(
                    "{} ({}, line {})",
                    unnoticed(&what),
                    target.path,
                    target.line
                ),
                advice,
            ),
            None if found.cut_short => report.untried(format!(
                "breaking {}, because the time budget ran out",
                target.label
            )),
            None if found.too_busy => report.untried(format!(
                "breaking {}, because the machine was too busy to tell a hang from a slow run",
                target.label
            )),
            None if !found.unbroken.is_empty() => report.untried(format!(
                "a wrong result in {}, because it has no operator, number or truth value that I could change and still run it",
                listed(&found.unbroken)
            )),
            None if found.noticed == 0
                && !something_shown
                && !red.fails()
                && !is_incidental
                && !target.gut.is_empty() =>
            {
                report.untried(format!(
                    "breaking {}, because no broken version of it would build",
                    target.label
                ));
            }
            None if target.shape == TargetShape::Hunk && !found.result_noticed => {
                report.hint(format!(
                    "I could only take {} away, and tried no wrong result there. A test that calls it and compares nothing would notice that too.",
                    target.label
                ));
            }
            None => {}
        }
    }
    report
}

/// Tries the finer mutants, and returns how many were noticed.
async fn try_finer(
    labs: &mut [&mut Lab],
    breaker: &Breaker<'_>,
    report: &mut CheckReport,
) -> Result<usize, SetupError> {
    // Each target's most telling mutant comes before any target's second.
    let mut ranked: Vec<(usize, &Mutant)> = breaker
        .targets
        .iter()
        .flat_map(|target| target.traps.iter().chain(&target.finer).enumerate())
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let finer: Vec<&Mutant> = ranked.into_iter().map(|(_, mutant)| mutant).collect();
    let mut fates = Vec::new();
    let mut survivors = Vec::new();
    let mut noticed = 0;
    for until in FINER {
        let batch = finer
            .get(fates.len()..until.min(finer.len()))
            .unwrap_or_default();
        let context = (breaker, batch);
        fates.extend(
            shared(labs, batch.len(), &context, |(breaker, batch), lab, at| {
                Box::pin(breaker.fate(lab, batch[at]))
            })
            .await?,
        );
        survivors = finer
            .iter()
            .zip(&fates)
            .filter(|(_, fate)| **fate == MutantFate::Survived)
            .map(|(mutant, _)| unnoticed(&mutant.what))
            .collect();
        noticed = fates
            .iter()
            .filter(|fate| **fate == MutantFate::Noticed)
            .count();
        if survivors.len() <= noticed {
            break;
        }
    }
    if survivors.len() >= MANY_SURVIVORS && survivors.len() > noticed {
        let meaning = format!(
            "Of {} small faults that I put in, the tests missed {}.",
            survivors.len() + noticed,
            survivors.len()
        );
        report.alarm(
            meaning,
            "Test each branch and each boundary of the new code.",
        );
    }
    for survivor in survivors {
        report.hint(survivor);
    }
    Ok(noticed)
}

fn unnoticed(what: &str) -> String {
    format!("I {what}, and no test noticed.")
}
