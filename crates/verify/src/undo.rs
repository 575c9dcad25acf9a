//! Evidence for work that only takes a task back. It has no check of its own: what is left must still hold.

use std::collections::BTreeSet;

use super::{EvidenceRequest, Verifier};
use autobots_core::baseline::{CheckFailure, Measure, Measurement};
use autobots_core::handoff::{Check, CheckResult, Evidence, Proof};
use autobots_core::packages::GateSource;
use autobots_core::text::{headline, listed};
use autobots_workspace::SetupError;

impl Verifier {
    /// The gate is found afresh, since the task may have brought tests or a whole package.
    pub(super) async fn check_what_is_left(
        &self,
        request: &EvidenceRequest,
        evidence: &mut Evidence,
        measured: &mut Measurement,
    ) -> Result<(), SetupError> {
        let before = &request.before;
        let from_plan = before
            .measures
            .iter()
            .filter(|it| it.source == GateSource::Plan);
        let validation = Vec::from_iter(from_plan.map(|it| it.command.clone()));
        let left = self.baseline(&request.work.commit, &validation).await?;
        let (own, result, detail) = if left.is_not_set_up() {
            (
                Proof::Failed,
                CheckResult::Fail,
                "The project can no longer be set up.",
            )
        } else {
            (
                Proof::Intact,
                CheckResult::Pass,
                "It is the exact reverse of the task's change.",
            )
        };
        (evidence.own, evidence.checks) = (own, vec![Check::new("revert", result, detail)]);
        let gates = left
            .measures
            .iter()
            .map(|now| judge(now, before.measure_of(&now.command)));
        evidence.gates = Some(gates.collect());
        measured.baseline = left;

        // Those that the gate has just judged are not run again.
        let commands = measured
            .baseline
            .measures
            .iter()
            .filter(|it| it.failure.is_none());
        let passed = BTreeSet::from_iter(commands.map(|it| it.command.as_str()));
        let commit = self
            .without_trails(&request.work.commit, &request.work.base)
            .await?;
        let request = EvidenceRequest {
            broken: request.earlier.iter().map(|check| check.subject).collect(),
            ..request.clone()
        };
        self.try_earlier(&request, &commit, &passed, evidence).await
    }
}

fn judge(now: &Measure, before: Option<&Measure>) -> Check {
    let old = before.and_then(|before| before.failure.as_ref());
    let (result, words) = match (&now.failure, old) {
        (None, _) => (CheckResult::Pass, "passes in a fresh clone".into()),
        (Some(CheckFailure::NoTestsYet), _) => (CheckResult::Skipped, "has no tests left".into()),
        (Some(CheckFailure::Tests(now)), Some(CheckFailure::Tests(old))) if now.is_subset(old) => (
            CheckResult::Pass,
            "passes, but for tests that failed before".into(),
        ),
        (Some(failure), Some(old)) if failure.is_like(old) || now.source == GateSource::Lint => {
            (CheckResult::Skipped, "fails as it did before".into())
        }
        (Some(CheckFailure::Tests(names)), _) => (
            CheckResult::Fail,
            format!("fails at: {}", listed(names.iter().take(10))),
        ),
        (Some(_), _) => (CheckResult::Fail, "fails".into()),
    };
    Check::new(
        &now.name,
        result,
        format!("`{}` {words}.", headline(&now.command, 120)),
    )
}
