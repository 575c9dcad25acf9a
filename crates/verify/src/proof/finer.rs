//! Tries small slips on the changed lines. One that goes unnoticed is a hint, and many are a fault.

use super::breaking::{Breadth, Breaker, MutantFate};
use super::lab::Lab;
use super::reached::never_ran;
use super::report::CheckReport;
use super::survivor::Survivor;
use crate::cores::shared;
use autobots_syntax::mutants::{Mutant, Need, StepRole};
use autobots_workspace::SetupError;

/// Finer mutants that are always tried, and that are tried if most of those survive.
/// An application gets one less at first, since more of its lines have been broken by then.
const FINER: [usize; 2] = [2, 10];
/// Fewer survivors than this are too few to judge by.
const MANY_SURVIVORS: usize = 4;

/// Tries the finer mutants, and returns how many were noticed. A branch that never ran counts as one survivor.
pub async fn try_finer(
    labs: &mut [&mut Lab],
    breaker: &Breaker<'_>,
    report: &mut CheckReport,
) -> Result<usize, SetupError> {
    let check_plan = breaker.check_plan;
    let targets = breaker
        .targets
        .iter()
        .filter(|target| target.need == Need::Test && !never_ran(check_plan, target));
    // Each target's most telling mutant comes before any target's second.
    let mut ranked = Vec::new();
    for target in targets.clone() {
        let runs = |mutant: &&Mutant| {
            target
                .step_of(mutant)
                .is_none_or(|step| check_plan.count(&step.mark) != Some(0))
        };
        let untried = target
            .finer
            .iter()
            .filter(|mutant| target.lines.iter().all(|line| line.mutant != **mutant));
        ranked.extend(
            untried
                .filter(runs)
                .enumerate()
                .map(|(rank, mutant)| (rank, target, mutant)),
        );
    }
    ranked.sort_by_key(|(rank, ..)| *rank);
    let steps = targets
        .filter(|target| target.revert.is_some())
        .flat_map(|target| &target.steps);
    let unreached = || {
        steps
            .clone()
            .filter(|step| step.role != StepRole::Entry && check_plan.count(&step.mark) == Some(0))
            .count()
            .min(MANY_SURVIVORS - 1)
    };
    let mut survivors = Vec::new();
    let mut noticed = 0;
    let mut tried = 0;
    for until in [
        FINER[0] - usize::from(breaker.change.is_application),
        FINER[1],
    ] {
        let batch = &ranked[tried..until.min(ranked.len())];
        tried += batch.len();
        let fates = shared(
            labs,
            batch.len(),
            &(breaker, batch),
            |(breaker, batch), lab, at| {
                Box::pin(breaker.fate_of_line(lab, batch[at].1, batch[at].2, Breadth::Near))
            },
        )
        .await?;
        noticed += fates
            .iter()
            .filter(|fate| **fate == MutantFate::Noticed)
            .count();
        survivors.extend(
            batch
                .iter()
                .zip(fates)
                .filter(|(_, fate)| *fate == MutantFate::Survived)
                .map(|((_, target, mutant), _)| (*target, *mutant)),
        );
        if survivors.len() + unreached() <= noticed {
            break;
        }
    }
    let is_too_many = |missed: usize, noticed| {
        missed + unreached() >= MANY_SURVIVORS && missed + unreached() > noticed
    };
    let mut at = 0;
    while is_too_many(survivors.len(), noticed)
        && let Some((target, mutant)) = survivors.get(at)
    {
        match breaker
            .fate_of_line(labs[0], target, mutant, Breadth::Others)
            .await?
        {
            MutantFate::Survived => at += 1,
            fate => {
                noticed += usize::from(fate == MutantFate::Noticed);
                survivors.remove(at);
            }
        }
    }
    let is_faulted = is_too_many(survivors.len(), noticed);
    for (_, mutant) in survivors {
        if is_faulted {
            Survivor::of(
                mutant,
                breaker,
                "Test each branch and each boundary of the new code.",
            )
            .raise(report);
        } else {
            report.hint(breaker.unnoticed_nearby(mutant));
        }
    }
    Ok(noticed)
}
