//! A task's hidden probes: who may see them, when one goes to the Lead, and the rounds that it cost.

use super::{FindingOrigin, FindingStanding, Review, ReviewPhase, StepEffect};
use crate::handoff::{Evidence, Probe, Transcript, TrialSubject};

/// Stands in for the words of a role that has seen a probe.
pub const WITHHELD: &str =
    "Withheld until the task is accepted, because it may give away a hidden probe.";

/// A hidden probe, and its latest failure.
#[derive(Debug, Clone, PartialEq)]
pub struct HiddenProbe {
    pub probe: Probe,
    pub last_failure: Option<Transcript>,
    /// The latest round in which it failed.
    failed_in: Option<u32>,
}

impl From<&Probe> for HiddenProbe {
    fn from(probe: &Probe) -> Self {
        Self {
            probe: probe.clone(),
            last_failure: None,
            failed_in: None,
        }
    }
}

impl Review {
    /// Every probe of this task, withdrawn ones too.
    pub fn all_probes(&self) -> impl Iterator<Item = (TrialSubject, &HiddenProbe)> {
        (0..)
            .map(TrialSubject::Probe)
            .zip(self.probes.iter().flatten())
    }

    pub fn live_probes(&self) -> impl Iterator<Item = (TrialSubject, &HiddenProbe)> {
        self.all_probes()
            .filter(|(subject, _)| !self.findings.set_aside(*subject))
    }

    pub fn disputed_probes(&self) -> impl Iterator<Item = (TrialSubject, &HiddenProbe)> {
        self.all_probes().filter(|(subject, _)| {
            self.findings
                .has(FindingOrigin::Trial(*subject), FindingStanding::Disputed)
        })
    }

    /// Whether the role whose turn it is can see a probe, so that nothing it says may reach the others.
    pub fn has_seen_probes(&self) -> bool {
        match self.phase {
            ReviewPhase::Probing => true,
            ReviewPhase::Ruling => self.disputed_probes().next().is_some(),
            _ => false,
        }
    }

    pub(super) fn refer_repeated_failures(
        &mut self,
        evidence: &Evidence,
        effects: &mut Vec<StepEffect>,
    ) {
        for trial in evidence.trials.iter().filter(|trial| trial.fails()) {
            if let TrialSubject::Probe(at) = trial.subject
                && let Some(hidden) = self.probes.iter_mut().flatten().nth(at)
            {
                hidden.last_failure.clone_from(&trial.run);
                let before = hidden.failed_in.replace(self.rounds);
                if before.is_some_and(|round| round < self.rounds) {
                    self.findings
                        .refer(FindingOrigin::Trial(trial.subject), effects);
                }
            }
        }
    }

    /// Gives back each round that failed only on probes or demonstrations which have since been withdrawn. A round that
    /// something else would have ended anyway was not lost to a probe.
    pub(super) fn give_back_rounds(&mut self, effects: &mut Vec<StepEffect>) {
        let withdrawn = |origin: &FindingOrigin| matches!(origin, FindingOrigin::Trial(subject @ (TrialSubject::Probe(_) | TrialSubject::Demo(_))) if self.findings.set_aside(*subject));
        let lost = self
            .sent_back
            .extract_if(.., |causes| causes.iter().all(withdrawn))
            .count() as u32;
        if lost > 0 {
            self.last_round = self.last_round.saturating_add(lost);
            effects.push(StepEffect::RoundsGivenBack(lost));
        }
    }
}
