//! Whether a branch may land: by the answer to "can I ship this?", and by the checks on the merged result.

use std::collections::BTreeSet;

use super::{BranchMerge, Draft, LandOutcome};
use crate::result::gating::Gating;
use crate::result::report::{Report, Ship, TargetBranch, unlinked};
use crate::team::context::{Reporter, UiEvent};
use autobots_core::error::{Error, Result};
use autobots_core::gate_run::{GateResult, GateStanding};
use autobots_core::handoff::{Check, CheckResult, CommitId, Trial, TrialResult};
use autobots_core::text::{Redactor, counted, headline, listed};
use autobots_journal::{History, Journal, JournalEntry};
use autobots_verify::{GateSide, Verifier};

/// Which objections the user has told `team land` to go past, with `--unfinished` or `--anyway`.
#[derive(Clone, Copy, PartialEq)]
pub enum Allowance {
    Nothing,
    UnfinishedTasks,
    Anything,
}

/// What speaks for and against landing a branch: its report, and the checks on the merged result.
pub struct Judgement {
    pub report: Report,
    /// The checks on the merged result. There are none if the report's answer had already stopped the landing.
    pub checks: Vec<Check>,
    /// The answer, if it is against landing, and each reason for it.
    pub objection: Option<(Ship, Vec<String>)>,
}

impl Judgement {
    pub fn refusal(&self, allowance: Allowance) -> Option<LandOutcome> {
        if self.objection.is_none() || allowance == Allowance::Anything {
            None
        } else if self.checks.is_empty() {
            Some(LandOutcome::Refused)
        } else {
            Some(LandOutcome::Failed)
        }
    }
}

impl BranchMerge {
    pub fn open_journal(&self, redactor: &Redactor) -> Result<Journal> {
        let lock = self.locks.iter().flatten().next();
        let lock = lock.ok_or_else(|| Error::input("a team is still running"))?;
        let folder = self.folder.clone();
        let opened = Journal::open(folder, lock.clone(), redactor.clone(), Box::new(|_, _| {}));
        Ok(opened?.0)
    }

    pub async fn judge(
        &self,
        verifier: &Verifier,
        journal: &Journal,
        draft: &Draft,
        allowance: Allowance,
        reporter: &dyn Reporter,
    ) -> Result<Judgement> {
        let gating = Gating {
            journal,
            verifier,
            target: &TargetBranch::at(&self.into, draft.onto.clone()),
            reporter,
        };
        let answer = async || {
            let history = journal.read(History::clone);
            Report::against(&history, &verifier.repo, gating.target, journal.redactor()).await
        };
        let mut report = answer().await?;
        if report.awaits_gate() {
            gating.complete(&draft.work).await?;
            report = answer().await?;
        }
        let mut objection = report.objection_to_landing(allowance == Allowance::UnfinishedTasks);
        let mut checks = Vec::new();
        if objection.is_none() || allowance == Allowance::Anything {
            checks = self.verify(&gating, draft).await?;
        }
        let failures: Vec<_> = checks
            .iter()
            .filter(|check| check.result == CheckResult::Fail)
            .map(|check| format!("{}: {}", check.name, check.detail))
            .collect();
        if !failures.is_empty() {
            let (_, mut reasons) = objection.unwrap_or((Ship::No, Vec::new()));
            let publishable =
                |text: &String| unlinked(&headline(&journal.redactor().redact(text), 300));
            reasons.extend(failures.iter().map(publishable));
            objection = Some((Ship::No, reasons));
        }
        if !checks.is_empty() {
            journal.record(JournalEntry::MergeTried {
                work: draft.work.clone(),
                onto: draft.onto.clone(),
                failures,
            })?;
            report = answer().await?;
        }
        Ok(Judgement {
            report,
            checks,
            objection,
        })
    }

    /// Runs the gate and the accepted tasks' checks on the merged result. No earlier result on the branch is reused,
    /// and only what fails on the target now is excused.
    async fn verify(&self, gating: &Gating<'_>, draft: &Draft) -> Result<Vec<Check>> {
        let Gating {
            verifier, reporter, ..
        } = gating;
        let history = gating.journal.read(History::clone);
        let earlier = history.run.earlier_checks();
        self.warn_of_unreviewed(draft, *reporter)?;
        reporter.tell(UiEvent::Info(format!(
            "Verifying {} merged into {}, in a fresh clone: the project's gate, and {} of accepted tasks.",
            history.run_spec.branch, self.into, counted(earlier.len(), "check")
        )));
        let merged = verifier
            .whole_gate(&draft.trial, &history.baseline, GateSide::Branch)
            .await?;
        let on_target = gating.run_on_target_for(&merged).await?;
        let results = merged.against(on_target.as_ref(), &history.baseline, &history.gate_runs);
        let mut checks: Vec<_> = results.iter().map(|it| self.gate_check(it)).collect();
        if !merged.baseline.is_not_set_up() {
            let excusing = merged.excusing(&results, &history.baseline);
            let trials = verifier
                .final_check(
                    (&draft.trial, &draft.onto),
                    &earlier,
                    &BTreeSet::new(),
                    &excusing,
                )
                .await?;
            checks.extend(trials.iter().map(trial_check));
        }
        Ok(checks)
    }

    fn warn_of_unreviewed(&self, draft: &Draft, reporter: &dyn Reporter) -> Result<()> {
        let mut foreign = self.repo.log(&self.history.run_spec.start, &draft.work)?;
        let is_in_target = |id: &CommitId| self.repo.contains(&draft.onto, id).unwrap_or(false);
        foreign.retain(|it| !self.history.committed.contains(&it.id) && !is_in_target(&it.id));
        if !foreign.is_empty() {
            let lines = foreign
                .iter()
                .take(10)
                .map(|commit| format!("\n{} {}", commit.id.short(), headline(&commit.subject, 80)));
            reporter.tell(UiEvent::Warning(format!(
                "The branch also has {} that this run did not review:{}",
                counted(foreign.len(), "commit"),
                lines.collect::<String>()
            )));
        }
        Ok(())
    }

    fn gate_check(&self, gate: &GateResult) -> Check {
        let command = headline(&gate.command, 120);
        let tests = listed(gate.tests.iter().take(10));
        let into = &self.into;
        let (result, detail) = match gate.standing {
            GateStanding::Passes => (CheckResult::Pass, "passes in a fresh clone".into()),
            GateStanding::OldFailures => (
                CheckResult::Pass,
                format!("passes, but for what fails on {into} too: {tests}"),
            ),
            GateStanding::DoesNotCount | GateStanding::Untried => (
                CheckResult::Skipped,
                format!("does not pass on {into} either, so it shows nothing"),
            ),
            GateStanding::Broken if gate.tests.is_empty() => (
                CheckResult::Fail,
                format!("fails on the merged result. That failure is not on {into}"),
            ),
            GateStanding::Broken => (
                CheckResult::Fail,
                format!("fails on the merged result. These tests do not fail on {into}: {tests}"),
            ),
        };
        Check {
            run: gate.transcript.clone(),
            ..Check::new(&gate.name, result, format!("`{command}` {detail}."))
        }
    }
}

fn trial_check(trial: &Trial) -> Check {
    let (result, detail) = match trial.result {
        TrialResult::Fails => (CheckResult::Fail, "It fails on the merged result."),
        TrialResult::Holds => (CheckResult::Pass, "It holds on the merged result."),
        TrialResult::FailedBefore => (
            CheckResult::Skipped,
            "It fails on the target too, so it shows nothing.",
        ),
        TrialResult::NotReached | TrialResult::ShowsNothing => {
            (CheckResult::Skipped, "It could not be tried here.")
        }
    };
    Check {
        run: trial.public_run().cloned(),
        ..Check::new(&trial.name, result, detail)
    }
}
