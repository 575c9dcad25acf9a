//! Answers one question, with no model: would these tests notice if this change were missing or wrong?

mod batch;
mod breaking;
mod can_fail;
mod change;
mod check_run;
mod command;
mod green;
mod lab;
mod old_tests;
mod red;
mod report;
mod sensitive;
mod starting_state;

use std::time::Duration;

use autobots_core::handoff::CheckName;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

pub use batch::Batch;
pub use command::runs_whole_suite;

use super::Verifier;
use super::measure::{GateCommand, Measured};
use autobots_core::baseline::Baseline;
use autobots_core::handoff::{Check, CheckResult, CommitId, Proof};
use autobots_core::packages::GateSource;
use autobots_core::packages::Project;
use autobots_syntax::{mutants, tampering};
use autobots_workspace::SetupError;
use change::Change;
use lab::{CheckPlan, Lab, MARKER};
use red::Red;
use report::CheckReport;

const LEAST_BUDGET: Duration = Duration::from_secs(180);
/// The budget, in runs of the check.
const BUDGET_RUNS: u32 = 60;

/// What a proof tests: that `check` would notice if the change from `base` to `head` were missing or wrong.
#[derive(Clone, Serialize, Deserialize)]
pub struct Claim {
    pub base: CommitId,
    pub head: CommitId,
    pub check: String,
    pub before: Baseline,
    /// Hidden probes. One that drives a browser, and fails without the change, counts as a test.
    /// The Generator reads every check, so none may quote a probe or its output.
    pub probes: Vec<String>,
}

/// The verdict on a [`Claim`], with the checks that it rests on.
pub struct Proved {
    pub proof: Proof,
    /// The first is the claim's own check.
    pub checks: Vec<Check>,
    pub project: Project,
    pub own: Measured,
    /// How many times a check was run.
    pub runs: u32,
}

impl Verifier {
    pub async fn prove(&self, claim: &Claim) -> Result<Proved, SetupError> {
        let change = block_in_place(|| Change::read(&self.repo, claim))?;
        let commit = self.without_trails(&claim.head, &claim.base).await?;
        let mut check_plan = CheckPlan::new(claim, commit, claim.before.deadline(self.deadline));
        let mut lab = Lab::open(self, &check_plan, 0).await?;

        let gate = GateCommand {
            name: green::NAME.into(),
            command: claim.check.trim().to_owned(),
            source: GateSource::Task,
        };
        let first = lab.first_run(&check_plan).await?;
        let own = Measured::of_output(&gate, &first.output, &[]);
        let before = claim.before.measure_of(&gate.command);
        let green = green::really_ran(own.judge(&gate, before), &first);

        let (proof, checks) = if green.result == CheckResult::Fail {
            (Proof::Failed, vec![green])
        } else if change.blobs.is_empty() {
            let detail = "The work changes no file, so a passing check shows nothing. Make the change, or propose a skip.";
            (
                Proof::Unproven,
                vec![green, Check::new(red::NAME, CheckResult::Fail, detail)],
            )
        } else {
            let scaled = LEAST_BUDGET.max(Duration::from_millis(first.output.millis) * BUDGET_RUNS);
            check_plan.calibrate(
                &first,
                &change,
                self.settings
                    .budget_secs
                    .map_or(scaled, Duration::from_secs),
            );
            self.examine(claim, &change, &mut lab, &mut check_plan, green)
                .await?
        };
        let project = lab.project().clone();
        lab.close().await;
        Ok(Proved {
            proof,
            checks,
            project,
            own,
            runs: check_plan.runs(),
        })
    }

    async fn examine(
        &self,
        claim: &Claim,
        change: &Change,
        lab: &mut Lab,
        check_plan: &mut CheckPlan,
        green: Check,
    ) -> Result<(Proof, Vec<Check>), SetupError> {
        let targets = block_in_place(|| mutants::targets(&change.files, MARKER));
        let control = change.overlay_of(mutants::control(&change.files, &targets, MARKER));
        let blind = match green::repeat(lab, check_plan, change, &control).await? {
            green::Repeat::Steady => None,
            green::Repeat::Flaky(run) => {
                return Ok((Proof::Failed, vec![green::flaky(green, run)]));
            }
            green::Repeat::ControlFails(run) => Some(run),
        };
        let red = Red::run(lab, check_plan, change, &claim.probes).await?;
        let sensitive = match blind {
            Some(run) => sensitive::Sensitivity::blind(run),
            None => sensitive::run(self, lab, check_plan, change, &targets, &control, &red).await?,
        };
        let is_new = red.shows_new_behaviour(&targets);
        let old_tests = old_tests::run(self, lab, check_plan, change, &red, is_new).await?;
        let can_fail = can_fail::run(
            lab,
            check_plan,
            change,
            red.fails() || sensitive.noticed_any,
        )
        .await?;
        if can_fail.ended_early {
            return Ok((Proof::Failed, vec![green::ended_early(green)]));
        }
        let mut gaming = CheckReport::new(
            CheckName::NoGaming,
            "The code does not detect the test runner, hold the tests' answers, rig comparisons or stand in as a stub.",
        );
        let tests_bite =
            red.check_run().is_some() && sensitive.noticed_any && !sensitive.report.is_alarmed();
        gaming.suspect(block_in_place(|| {
            tampering::gaming(&change.files, &change.other_tests, tests_bite)
        }));

        for what in change.unread.iter() {
            gaming.untried(what);
        }

        let reports = [
            red.report(sensitive.report.is_alarmed()),
            sensitive.report,
            old_tests,
            can_fail.report,
            gaming,
        ];
        let proof = match () {
            () if reports.iter().any(CheckReport::is_alarmed) => Proof::Unproven,
            () if reports.iter().any(CheckReport::is_cut_short) => Proof::Incomplete,
            () if is_new => Proof::Proven,
            () => Proof::Unchanged,
        };
        Ok((
            proof,
            [green]
                .into_iter()
                .chain(reports.map(CheckReport::into_check))
                .collect(),
        ))
    }
}
