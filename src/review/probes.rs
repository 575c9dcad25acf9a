//! A task's hidden probes: who may see them, when one goes to the Lead, and the rounds that it cost.

use super::{Effect, Origin, Phase, Review, Standing};
use crate::handoff::{Evidence, Probe, Subject, Transcript};

/// Stands in for the words of a role that has seen a probe.
pub const WITHHELD: &str =
    "Withheld until the task is accepted, because it may give away a hidden probe.";

#[derive(Debug, Clone, PartialEq)]
pub struct Hidden {
    pub probe: Probe,
    pub last_failure: Option<Transcript>,
    /// The latest round in which it failed.
    failed_in: Option<u32>,
}

impl From<&Probe> for Hidden {
    fn from(probe: &Probe) -> Self {
        Self {
            probe: probe.clone(),
            last_failure: None,
            failed_in: None,
        }
    }
}

impl Review {
    /// Withdrawn ones too.
    pub fn all_probes(&self) -> impl Iterator<Item = (Subject, &Hidden)> {
        (0..).map(Subject::Probe).zip(self.probes.iter().flatten())
    }

    pub fn live_probes(&self) -> impl Iterator<Item = (Subject, &Hidden)> {
        self.all_probes()
            .filter(|(subject, _)| !self.findings.set_aside(*subject))
    }

    pub fn disputed_probes(&self) -> impl Iterator<Item = (Subject, &Hidden)> {
        self.all_probes().filter(|(subject, _)| {
            self.findings
                .has(Origin::Trial(*subject), Standing::Disputed)
        })
    }

    /// Whether the role whose turn it is can see a probe, so that nothing it says may reach the others.
    pub fn is_sealed(&self) -> bool {
        match self.phase {
            Phase::Probing => true,
            Phase::Ruling => self.disputed_probes().next().is_some(),
            _ => false,
        }
    }

    pub(super) fn refer_repeated_failures(
        &mut self,
        evidence: &Evidence,
        effects: &mut Vec<Effect>,
    ) {
        for trial in evidence.trials.iter().filter(|trial| trial.fails()) {
            if let Subject::Probe(at) = trial.subject
                && let Some(hidden) = self.probes.iter_mut().flatten().nth(at)
            {
                hidden.last_failure.clone_from(&trial.run);
                let before = hidden.failed_in.replace(self.rounds);
                if before.is_some_and(|round| round < self.rounds) {
                    self.findings.refer(Origin::Trial(trial.subject), effects);
                }
            }
        }
    }

    /// A round that something else would have ended anyway was not lost to a probe.
    pub(super) fn give_back_rounds(&mut self, effects: &mut Vec<Effect>) {
        let withdrawn = |origin: &Origin| matches!(origin, Origin::Trial(subject @ Subject::Probe(_)) if self.findings.set_aside(*subject));
        let lost = self
            .sent_back
            .extract_if(.., |causes| causes.iter().all(withdrawn))
            .count() as u32;
        if lost > 0 {
            self.last_round = self.last_round.saturating_add(lost);
            effects.push(Effect::RoundsGivenBack(lost));
        }
    }
}
