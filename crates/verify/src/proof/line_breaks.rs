//! Tries the breaks of one target's single lines, and weighs those that go unnoticed.

use super::breaking::{Breadth, Breaker, Coarse, MutantFate};
use super::lab::Lab;
use autobots_syntax::mutants::{LineBreak, MutationTarget, Weight};
use autobots_workspace::SetupError;

/// How many are tried in one target, and about how many in a whole change.
const MOST_LINES: usize = 4;
const LINES_IN_ALL: usize = 9;

impl Breaker<'_> {
    pub async fn break_lines(
        &self,
        lab: &mut Lab,
        target: &MutationTarget,
        found: &mut Coarse,
    ) -> Result<(), SetupError> {
        let share = (LINES_IN_ALL / self.targets.len()).clamp(2, MOST_LINES);
        let lines =
            Vec::from_iter(
                target
                    .lines
                    .iter()
                    .take(if self.is_faulted { 1 } else { share }),
            );
        let is_shown = |line: &&&LineBreak| line.weight == Weight::Shown;
        let mut unseen = Vec::new();
        let mut seen = 0;
        for (at, line) in lines.iter().enumerate() {
            let is_settled = is_shown(&line)
                && seen >= unseen.len() + lines[at..].iter().filter(is_shown).count();
            if is_settled || !found.survivors.is_empty() {
                continue;
            }
            let breadth = if line.weight < Weight::Shown {
                Breadth::All
            } else {
                Breadth::Near
            };
            match (
                self.fate_of_line(lab, target, &line.mutant, breadth)
                    .await?,
                line.weight,
            ) {
                (MutantFate::Survived, Weight::Shown) => unseen.push(*line),
                (MutantFate::Survived, Weight::Hint) => {
                    found.hints.push(self.unnoticed_nearby(&line.mutant))
                }
                (fate, weight) => {
                    // Invalid SQL fails a test that checks nothing.
                    seen += usize::from(fate == MutantFate::Noticed && weight != Weight::Query);
                    self.note(found, fate, &line.mutant, &line.advice);
                }
            }
        }
        // Only the other tests can now keep these from faulting the target.
        let mut at = 0;
        while unseen.len() > seen
            && let Some(line) = unseen.get(at)
        {
            match self
                .fate_of_line(lab, target, &line.mutant, Breadth::Others)
                .await?
            {
                MutantFate::Survived => at += 1,
                fate => {
                    seen += usize::from(fate == MutantFate::Noticed);
                    self.note(found, fate, &line.mutant, &line.advice);
                    unseen.remove(at);
                }
            }
        }
        for line in &unseen {
            if unseen.len() > seen {
                self.note(found, MutantFate::Survived, &line.mutant, &line.advice);
            } else {
                found.hints.push(self.unnoticed_nearby(&line.mutant));
            }
        }
        found.result_noticed |= seen > 0;
        Ok(())
    }
}
