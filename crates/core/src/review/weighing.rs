//! What a review asks of the Verifier, and which findings its evidence makes.

use super::{FindingOrigin, FindingStanding, Review, ReviewPhase, RuleViolation, StepEffect};
use crate::handoff::{
    Check, Evidence, Objection, Proof, Ruling, RulingSide, Severity, Trial, TrialResult,
    TrialSubject,
};

pub(super) const UNPROVEN: FindingOrigin = FindingOrigin::Evidence(Proof::Unproven);

impl Review {
    /// Whether the work could be accepted even if it is `unproven`.
    pub fn may_go_unproven(&self) -> bool {
        self.is_let_go() || self.findings.has(UNPROVEN, FindingStanding::Disputed)
    }

    /// The latest evidence, if it is on the latest work, and the human has not answered since.
    pub fn current_evidence(&self) -> Option<&Evidence> {
        self.evidence.as_ref().filter(|_| self.evidence_is_current)
    }

    /// Evidence whose commands need not run again. One that ran out of time deserves another try.
    pub fn reusable_evidence(&self) -> Option<&Evidence> {
        self.current_evidence()
            .filter(|evidence| {
                evidence.proof() != Proof::Incomplete || self.phase == ReviewPhase::Demonstrating
            })
            .filter(|evidence| !self.holds_a_meaningless_mutant(evidence))
    }

    pub(super) fn is_let_go(&self) -> bool {
        self.work
            .as_ref()
            .is_some_and(|work| self.let_go.contains(&work.tree))
    }

    /// Evidence that could lead to an acceptance must have skipped nothing.
    pub(super) fn admit(&self, evidence: &Evidence) -> Result<(), RuleViolation> {
        if self.rests_on_what_was_set_aside(evidence) {
            return Err(RuleViolation("it tries a check that the Lead set aside"));
        }
        let written = self.all_probes().count();
        let unknown =
            |trial: &Trial| matches!(trial.subject, TrialSubject::Probe(at) if at >= written);
        if evidence.trials.iter().any(unknown) {
            return Err(RuleViolation("it names a probe that nobody wrote"));
        }
        let could_be_accepted = match evidence.proof() {
            Proof::Failed => false,
            Proof::Unproven => self.may_go_unproven(),
            Proof::Proven | Proof::Unchanged | Proof::Intact | Proof::Incomplete => true,
        };
        let probed = self
            .live_probes()
            .all(|(subject, _)| evidence.result_of(subject) == Some(TrialResult::Holds));
        let mut demos = self.live_demos();
        let demonstrated = demos.all(|(subject, _)| evidence.result_of(subject).is_some());
        if could_be_accepted && !(probed && demonstrated && evidence.gates.is_some()) {
            return Err(RuleViolation(
                "it skipped a probe, a demonstration or the gate",
            ));
        }
        Ok(())
    }

    pub(super) fn rests_on_what_was_set_aside(&self, evidence: &Evidence) -> bool {
        let mut trials = evidence.trials.iter();
        trials.any(|trial| self.findings.set_aside(trial.subject))
            || self.holds_a_meaningless_mutant(evidence)
    }

    /// Work that was let go keeps the evidence that it was let go on.
    fn holds_a_meaningless_mutant(&self, evidence: &Evidence) -> bool {
        !self.is_let_go() && evidence.survivors().any(|id| self.meaningless.contains(id))
    }

    /// Takes in the Lead's word on a disputed proof. To side with the author and name no mutant lets the
    /// work go without proof, and covers every mutant.
    pub(super) fn rule_on_proof(&mut self, rulings: &[Ruling]) {
        let mut disputed = self.findings.that_are(FindingStanding::Disputed);
        let ruling = disputed
            .find(|finding| finding.origin == UNPROVEN)
            .and_then(|finding| rulings.iter().find(|ruling| ruling.finding == finding.id));
        let Some(ruling) = ruling else { return };
        let survivors = Vec::from_iter(self.evidence.iter().flat_map(Evidence::survivors));
        let mut named = survivors.clone();
        named.retain(|id| ruling.meaningless.contains(id));
        if named.is_empty() && ruling.side == RulingSide::Author {
            named = survivors;
            self.let_go
                .extend(self.work.as_ref().map(|work| work.tree.clone()));
        }
        self.meaningless.extend(named.into_iter().cloned());
    }

    pub(super) fn take_findings_from(
        &mut self,
        evidence: &Evidence,
        effects: &mut Vec<StepEffect>,
    ) {
        let mut faults = Vec::new();
        let own = match evidence.own {
            Proof::Failed => Some(Severity::Blocker),
            Proof::Unproven if !self.is_let_go() => Some(Severity::Major),
            _ => None,
        };
        faults.extend(own.map(|severity| {
            let objection = from_checks(severity, evidence.failed_checks().collect());
            (FindingOrigin::Evidence(evidence.own), objection)
        }));
        let gates: Vec<_> = evidence.failed_gates().collect();
        let reached_earlier = evidence.gates.is_some() && gates.is_empty();
        if !gates.is_empty() {
            faults.push((FindingOrigin::Gate, from_checks(Severity::Blocker, gates)));
        }
        let failing = evidence.trials.iter().filter(|trial| trial.fails());
        faults
            .extend(failing.map(|trial| (FindingOrigin::Trial(trial.subject), from_trial(trial))));

        let was_tried = |origin| match origin {
            FindingOrigin::Reviewer => false,
            FindingOrigin::Evidence(_) | FindingOrigin::Conflict => true,
            FindingOrigin::Gate => evidence.gates.is_some(),
            FindingOrigin::Trial(subject @ TrialSubject::Demo(_)) => {
                evidence.result_of(subject).is_some()
            }
            FindingOrigin::Trial(subject) => evidence
                .result_of(subject)
                .map_or(reached_earlier, |result| result != TrialResult::NotReached),
        };
        self.findings.weigh(faults, was_tried, effects);
    }
}

fn from_checks(severity: Severity, checks: Vec<&Check>) -> Objection {
    let details: Vec<&str> = checks.iter().map(|check| check.detail.as_str()).collect();
    let runs = checks.iter().flat_map(|check| &check.run);
    Objection {
        severity,
        text: details.join("\n"),
        evidence: runs
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("\n\n"),
    }
}

fn from_trial(trial: &Trial) -> Objection {
    let advice = match trial.subject {
        TrialSubject::Probe(_) => {
            "It was written from the task alone. Make the work do this as the task says, or push back if it already does."
        }
        TrialSubject::Demo(_) => {
            "It is replayed in a fresh clone on each hand-off. Make it hold, or push back if the command is wrong."
        }
        TrialSubject::Earlier(_) => {
            "It passed before this change. Mend the break, or push back if this task asks for that behaviour to change."
        }
    };
    Objection {
        severity: Severity::Blocker,
        text: format!("{trial} {advice}"),
        evidence: trial
            .public_run()
            .map(ToString::to_string)
            .unwrap_or_default(),
    }
}
