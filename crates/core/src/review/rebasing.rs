//! What becomes of accepted work whose base has moved.

use super::cycle::{SETBACKS, block};
use super::{
    Acceptance, FindingOrigin, FindingStanding, Review, ReviewPhase, StepEffect, TaskOutcome,
};
use crate::handoff::{Candidate, Objection, Severity};
use crate::text::listed;

impl Review {
    pub(super) fn rebase(
        &mut self,
        work: &Candidate,
        overtaken: bool,
        acceptance: Acceptance,
    ) -> ReviewPhase {
        // A clean rebase brings no new code of the author's.
        if self.is_let_go() {
            self.let_go.push(work.tree.clone());
        }
        self.evidence_is_current &= acceptance == Acceptance::Waived;
        (self.work, self.overtaken) = (Some(work.clone()), overtaken);
        // The plan has only so many tasks, so only the user can move the branch without end.
        self.rebases += u32::from(!overtaken);
        if self.rebases > SETBACKS {
            return block(
                "The branch kept moving while this task was being accepted.",
                "Should the team try again?",
                "Hold your own commits for a few minutes, and reply \"try again\".",
            );
        }
        match acceptance {
            Acceptance::Waived => ReviewPhase::Closed(TaskOutcome::Accepted(acceptance)),
            Acceptance::OnEvidence(_) => ReviewPhase::Reverifying,
        }
    }

    pub(super) fn conflict(
        &mut self,
        paths: &[String],
        effects: &mut Vec<StepEffect>,
    ) -> ReviewPhase {
        let objection = Objection {
            severity: Severity::Blocker,
            text: format!(
                "Other tasks landed first, and this change conflicts with theirs, in: {}. \
                 Make it again on top of their work, and keep theirs whole.",
                listed(paths)
            ),
            evidence: String::new(),
        };
        self.findings.raise(
            FindingOrigin::Conflict,
            objection,
            FindingStanding::Open,
            effects,
        );
        self.evidence_is_current = false;
        self.spare_round(effects);
        self.another_round()
    }

    /// Does not count the first round that is lost to another task's work, which the author could not have known of.
    pub(super) fn spare_round(&mut self, effects: &mut Vec<StepEffect>) {
        if !std::mem::replace(&mut self.was_spared, true) {
            self.rounds -= 1;
            effects.push(StepEffect::RoundSpared);
        }
    }
}
