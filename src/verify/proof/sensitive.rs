//! Check 3: break the changed code, and the check must notice.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::{BoxFuture, try_join_all};

use super::batch::Sharing;
use super::breaking::{Breaker, Coarse, Fate};
use super::change::{Change, Overlay};
use super::command;
use super::lab::{Lab, Protocol};
use super::red::Red;
use super::report::Report;
use crate::handoff::Transcript;
use crate::project::Unready;
use crate::syntax::audit;
use crate::syntax::mutants::{Mutant, Novelty, Shape, Target};
use crate::text::{counted, listed};
use crate::verify::Verifier;
use crate::verify::cores::Core;

const NAME: &str = "sensitive";
/// A quicker check gains nothing from being narrowed.
const SLOW: Duration = Duration::from_millis(1500);
/// Finer mutants that are always tried, and that are tried if most of those survive.
const FINER: [usize; 2] = [3, 10];
/// Fewer survivors than this are too few to judge by.
const MANY_SURVIVORS: usize = 4;
/// How many clones may try one proof's mutants at once.
const MOST_LANES: usize = 4;

pub struct Sensitivity {
    pub report: Report,
    pub noticed_any: bool,
}

impl Sensitivity {
    /// A check that fails on any edit would seem to notice every mutant.
    pub fn blind(run: Transcript) -> Self {
        let mut report = Report::new(NAME, "");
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
    protocol: &mut Protocol,
    change: &Change,
    targets: &[Target],
    control: &Overlay,
    red: &Red,
) -> Result<Sensitivity, Unready> {
    if targets.is_empty() {
        let mut report = Report::skipped(
            NAME,
            "No code is new or behaves differently, so there is nothing to break.",
        );
        if red.fails() {
            confirm(&mut [lab], protocol, control, &mut report).await?;
        }
        return Ok(Sensitivity {
            report,
            noticed_any: false,
        });
    }
    // Unless the check is known to run the new tests, a narrowed one might run tests that it does not.
    if protocol.green_time > SLOW
        && red.trial().is_some()
        && !protocol.is_spent()
        && let Some(narrow) =
            command::narrowed(&protocol.check, &change.scripts, &change.test_paths())
    {
        let trial = lab.run(protocol, control, &narrow).await?;
        let ran_fewer = trial
            .tally
            .as_ref()
            .zip(protocol.green.as_ref())
            .is_some_and(|(now, green)| (1..green.passed).contains(&now.passed));
        protocol.likeliest = (trial.output.ok() && ran_fewer).then_some(narrow);
    }
    let protocol = &*protocol;
    let breaker = Breaker {
        protocol,
        change,
        red: red.into(),
        targets,
        test_text: change.files.iter().map(audit::test_text).collect(),
    };
    let worthwhile = labs_that_pay(lab, protocol, targets);
    let (mut others, _cores) = more_labs(verifier, protocol, control, worthwhile).await?;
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
        confirm(&mut labs, protocol, control, &mut report).await?;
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
    protocol: &Protocol,
    control: &Overlay,
    report: &mut Report,
) -> Result<(), Unready> {
    let controls = labs
        .iter_mut()
        .map(|lab| lab.closing_control(protocol, control));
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
fn labs_that_pay(lab: &Lab, protocol: &Protocol, targets: &[Target]) -> usize {
    let runs: u32 = targets
        .iter()
        .map(|target| 1 + (target.wrong.len() + target.passages.len()) as u32)
        .sum();
    let labs =
        (lab.warm_time * runs).div_duration_f64((lab.opening_time + protocol.green_time) * 2);
    match protocol.is_spent() {
        true => 0,
        false => targets.len().min(labs as usize),
    }
}

async fn more_labs<'a>(
    verifier: &'a Verifier,
    protocol: &Protocol,
    control: &Overlay,
    worthwhile: usize,
) -> Result<(Vec<Lab>, Vec<Core<'a>>), Unready> {
    let open = async |lane| {
        let mut lab = Lab::open(verifier, protocol, lane).await?;
        let sound = protocol.passes(&lab.run(protocol, control, &protocol.check).await?);
        Ok::<_, Unready>(sound.then_some(lab))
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
    job: impl for<'a> Fn(&'a C, &'a mut Lab, usize) -> BoxFuture<'a, Result<T, Unready>> + Sync,
) -> Result<Vec<T>, Unready> {
    let (next, job) = (&AtomicUsize::new(0), &job);
    let mut lanes = Vec::new();
    for lab in labs {
        lanes.push(async move {
            let mut done = Vec::new();
            while let Some(at) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < count)
            {
                done.push((at, job(context, lab, at).await?));
            }
            Ok::<_, Unready>(done)
        });
    }
    let mut done: Vec<(usize, T)> = try_join_all(lanes).await?.into_iter().flatten().collect();
    done.sort_by_key(|(at, _)| *at);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}

fn judge_coarse(targets: &[Target], coarse: Vec<Coarse>, red: &Red) -> Report {
    let mut report = Report::new(NAME, "");
    let something_shown = coarse.iter().any(|found| found.noticed > 0);
    let result_shown = targets
        .iter()
        .zip(&coarse)
        .any(|(target, found)| match target.shape {
            Shape::Function | Shape::TopLevel => found.noticed > 0,
            Shape::Hunk | Shape::Data => found.result_noticed,
        });
    for (target, mut found) in targets.iter().zip(coarse) {
        match found.wiring_survivor.take() {
            Some((what, _)) if result_shown => found.leads.push(what),
            missed => found.survivor = found.survivor.or(missed),
        }
        if target.shape == Shape::Hunk && !result_shown && found.unbroken.is_empty() {
            found.unbroken.push(target.label.clone());
        }
        // Wiring, styles and data often come along with tested code, and have no test of their own.
        let is_incidental = match (&target.shape, &target.novelty) {
            (Shape::Function | Shape::Hunk, _) | (Shape::TopLevel, Novelty::Behaviour(_)) => false,
            (Shape::TopLevel, Novelty::Rewritten) => true,
            (Shape::TopLevel, Novelty::New) => something_shown,
            (Shape::Data, _) => something_shown || red.fails(),
        };
        found
            .leads
            .iter()
            .for_each(|what| report.lead(unnoticed(what)));
        match found.survivor {
            Some((what, _)) if is_incidental => report.lead(unnoticed(&what)),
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
            None if target.shape == Shape::Hunk && !found.result_noticed => {
                report.lead(format!(
                    "I could only take {} away, and tried no wrong result there. A test that calls it and compares nothing would notice that too.",
                    target.label
                ));
            }
            None => {}
        }
    }
    report
}

/// Returns how many were noticed.
async fn try_finer(
    labs: &mut [&mut Lab],
    breaker: &Breaker<'_>,
    report: &mut Report,
) -> Result<usize, Unready> {
    // Each target's most telling mutant comes before any target's second.
    let mut ranked: Vec<(usize, &Mutant)> = breaker
        .targets
        .iter()
        .flat_map(|target| target.traps.iter().chain(&target.finer).enumerate())
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let finer: Vec<&Mutant> = ranked.into_iter().map(|(_, mutant)| mutant).collect();
    let (mut fates, mut survivors, mut noticed) = (Vec::new(), Vec::new(), 0);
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
            .filter(|(_, fate)| **fate == Fate::Survived)
            .map(|(mutant, _)| unnoticed(&mutant.what))
            .collect();
        noticed = fates.iter().filter(|fate| **fate == Fate::Noticed).count();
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
    survivors
        .into_iter()
        .for_each(|survivor| report.lead(survivor));
    Ok(noticed)
}

fn unnoticed(what: &str) -> String {
    format!("I {what}, and no test noticed.")
}
