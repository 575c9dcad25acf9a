//! Answers one question, with no model: would these tests notice if this change were missing or wrong?

mod batch;
mod breaking;
mod can_fail;
mod change;
mod check_run;
mod command;
mod finer;
mod green;
mod lab;
mod line_breaks;
mod old_tests;
mod plan;
mod reached;
mod red;
mod report;
mod selection;
mod sensitive;
mod starting_state;
mod suite;
mod survivor;
mod wired;

use std::collections::BTreeSet;
use std::time::Duration;

use autobots_core::handoff::CheckName;
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

pub use batch::Batch;
pub use command::runs_whole_suite;

use super::Verifier;
use super::measure::{GateCommand, Measured};
use autobots_core::baseline::Baseline;
use autobots_core::handoff::{Check, CheckResult, CommitId, MutantId, Proof};
use autobots_core::packages::GateSource;
use autobots_core::packages::Project;
use autobots_core::plan::TaskKind;
use autobots_core::text::listed;
use autobots_syntax::mutants::{self, Need, Quiet, Survey, TargetShape, Watch};
use autobots_syntax::tampering::{self, TestCase, TestFate};
use autobots_syntax::{FileKind, migrations, stored_keys};
use autobots_workspace::SetupError;
pub use change::{Change, Overlay};
pub use check_run::CheckRun;
pub use lab::Lab;
use lab::MARKER;
pub use plan::CheckPlan;
use red::Red;
use report::CheckReport;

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
    /// It is one task of a plan, and not the whole of a change.
    pub in_plan: bool,
    pub kind: Option<TaskKind>,
    /// The mutants that the Lead has ruled out.
    pub meaningless: Vec<MutantId>,
}

impl Claim {
    /// A claim that is no task of a plan.
    pub fn bare(base: &CommitId, head: &CommitId, check: &str, before: &Baseline) -> Self {
        Self {
            base: base.clone(),
            head: head.clone(),
            check: check.trim().to_owned(),
            before: before.clone(),
            probes: Vec::new(),
            in_plan: false,
            kind: None,
            meaningless: Vec::new(),
        }
    }
}

/// The verdict on a [`Claim`], with the checks that it rests on.
pub struct Proved {
    pub proof: Proof,
    /// The first is the claim's own check.
    pub checks: Vec<Check>,
    pub project: Project,
    pub own: Measured,
    /// All that changed needs no test, and some of it is looks or wording.
    pub is_look: bool,
    pub in_application: bool,
    /// How many times a check was run.
    pub runs: u32,
}

impl Verifier {
    pub async fn prove(&self, claim: &Claim) -> Result<Proved, SetupError> {
        let change = block_in_place(|| Change::read(&self.repo, claim))?;
        let commit = self.without_trails(&claim.head, &claim.base).await?;
        let mut check_plan = CheckPlan::new(claim, commit, claim.before.deadline(self.deadline));
        let mut lab = Lab::open(self, &check_plan, 0).await?;

        // Outside a plan, nobody chose the check for this change, so tests that failed before may go on failing.
        let source = if claim.in_plan || claim.before.measures.is_empty() {
            GateSource::Task
        } else {
            GateSource::Project
        };
        let gate = GateCommand {
            name: green::NAME.into(),
            command: claim.check.trim().to_owned(),
            source,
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
            check_plan.calibrate(&first, &change);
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
            is_look: proof == Proof::Intact && check_plan.changes_looks,
            in_application: change.is_application,
            runs: check_plan.runs(),
        })
    }

    /// Reads what is to be broken and watched, and tells `check_plan` what it needs for that.
    fn prepare(&self, change: &Change, lab: &Lab, check_plan: &mut CheckPlan) -> (Survey, Watch) {
        block_in_place(|| {
            let survey = Survey::of(&change.files, MARKER, change.is_application);
            let needy = survey.targets.iter().filter(|it| it.need == Need::Test);
            let scaled = budget(check_plan.green_time, needy.count());
            check_plan.allow(
                self.settings
                    .budget_secs
                    .map_or(scaled, Duration::from_secs),
            );
            check_plan.changes_looks = quiet_kinds(change, &survey)
                .iter()
                .any(|kind| matches!(kind, Quiet::Looks | Quiet::Wording));
            check_plan.control =
                change.overlay_of(mutants::control(&change.files, &survey.targets));
            check_plan.gate_tests =
                autobots_workspace::test_commands(lab.project(), &self.settings);
            let watch = Watch::of(&change.files, &survey.targets, &new_tests(change), MARKER);
            (survey, watch)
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
        let (mut survey, watch) = self.prepare(change, lab, check_plan);
        // More runs of the same tests could show nothing about documents or looks.
        let is_settled = check_plan.green.is_some()
            && claim.kind != Some(TaskKind::Behaviour)
            && survey
                .targets
                .iter()
                .all(|target| target.need == Need::Nothing)
            && change
                .blobs
                .iter()
                .all(|(kind, _)| kind.is_product() || *kind == FileKind::Docs)
            && change.tests.is_empty()
            && claim.probes.is_empty()
            && !change.adds_doctests();
        let mut blind = None;
        if !is_settled {
            let watched = change.overlay_of(watch.texts);
            match Box::pin(green::repeat(lab, check_plan, change, watched)).await? {
                green::Repeat::Steady => {}
                green::Repeat::Flaky(run) => {
                    return Ok((Proof::Failed, vec![green::flaky(green, run)]));
                }
                green::Repeat::ControlFails(run) => blind = Some(run),
            }
            Box::pin(red::adopt_probes(lab, check_plan, change, &claim.probes)).await?;
        }
        let marked = new_tests(change).into_iter().zip(watch.tests);
        let marked = Vec::from_iter(marked.filter_map(|(test, mark)| Some((test, mark?))));
        let reached = Box::pin(reached::run(
            lab,
            check_plan,
            change,
            &mut survey.targets,
            &marked,
        ))
        .await?;
        let red = if is_settled {
            Red::Needless
        } else {
            Box::pin(Red::run(lab, check_plan, change, &survey.targets)).await?
        };
        let wired = block_in_place(|| wired::run(change, claim.in_plan));
        let is_faulted = wired.is_alarmed() || reached.is_alarmed();
        let mut sensitive = match blind {
            Some(run) => sensitive::Sensitivity::blind(run),
            None => {
                Box::pin(sensitive::run(
                    self,
                    lab,
                    check_plan,
                    change,
                    &survey.targets,
                    &red,
                    is_faulted,
                ))
                .await?
            }
        };
        let is_unguarded = sensitive.report.is_alarmed() || reached.is_alarmed();
        let is_new = red.shows_new_behaviour(&survey.targets, sensitive.noticed_any)
            || (sensitive.noticed_any && change.adds_doctests());
        let old_tests = Box::pin(old_tests::run(lab, check_plan, change, &red, is_new)).await?;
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
        let tests_bite = red.check_run().is_some() && sensitive.noticed_any && !is_unguarded;
        let written = Vec::from_iter(
            change
                .files
                .iter()
                .filter(|file| !file.is_generated())
                .cloned(),
        );
        gaming.suspect(block_in_place(|| {
            tampering::gaming(&written, &change.other_tests, tests_bite)
        }));
        for what in change.unread.iter() {
            gaming.untried(what);
        }

        let mut lost_rows = migrations::lost_rows(&change.files, &change.texts);
        lost_rows.extend(stored_keys::renamed(&change.files));
        let quiet = all_that_changed(change, &survey).filter(|_| !is_new && lost_rows.is_empty());
        if let Some(kinds) = &quiet {
            sensitive.report.summary = format!("What changed needs no test: {kinds}.");
        }
        sensitive.report.suspect(lost_rows);
        sensitive
            .report
            .suspect(migrations::rewritten(&change.files, !claim.in_plan));
        for hint in survey.hints {
            sensitive.report.hint(hint);
        }
        for test in &check_plan.judges_of_text {
            sensitive.report.hint(format!(
                "The test {test} fails on any edit of the code, so I gave it no credit."
            ));
        }
        let mut reports = [
            red.report(is_unguarded),
            wired,
            reached,
            sensitive.report,
            old_tests,
            can_fail.report,
            gaming,
        ];
        let proof = match () {
            () if reports.iter().any(CheckReport::is_alarmed) => Proof::Unproven,
            () if reports.iter().any(CheckReport::is_cut_short) => Proof::Incomplete,
            () if is_new => Proof::Proven,
            () if claim.kind == Some(TaskKind::Behaviour) => {
                reports[0].alarm(
                    "This task is to change what the product does, and no test fails without the change.",
                    "Build that behaviour, with a test that fails on the old code. If the product already has it, propose a skip.",
                );
                Proof::Unproven
            }
            () if quiet.is_some() => Proof::Intact,
            () => Proof::Unchanged,
        };
        let checks = [green]
            .into_iter()
            .chain(reports.map(CheckReport::into_check));
        Ok((proof, checks.collect()))
    }
}

/// The time for a proof: six runs of the check for each thing to break, and from 60 to 300 in all.
/// A quick check is given more, since its mutants may also meet a browser's probes.
fn budget(run: Duration, targets: usize) -> Duration {
    run.max(Duration::from_secs(3)) * (targets * 6).clamp(60, 300) as u32
}

fn new_tests(change: &Change) -> Vec<&TestCase> {
    let added = change
        .tests
        .iter()
        .filter(|test| test.fate == TestFate::Added);
    added
        .flat_map(|test| &test.new)
        .filter(|test| test.is_meant_to_run())
        .collect()
}

/// The kinds of thing that changed, and need no test.
fn quiet_kinds(change: &Change, survey: &Survey) -> BTreeSet<Quiet> {
    let mut kinds = survey.quiet.clone();
    let others = change
        .blobs
        .iter()
        .filter(|(kind, _)| *kind != FileKind::Test);
    kinds.extend(others.filter_map(|(_, file)| Quiet::of_file(&file.path)));
    kinds
}

/// Those kinds in words, if nothing else changed.
fn all_that_changed(change: &Change, survey: &Survey) -> Option<String> {
    let kinds = quiet_kinds(change, survey);
    // A new column is data, though it needs no test.
    let is_quiet = |target: &mutants::MutationTarget| {
        target.need != Need::Test
            && (target.shape != TargetShape::TopLevel || target.need == Need::Wiring)
    };
    (!kinds.is_empty() && survey.hints.is_empty() && survey.targets.iter().all(is_quiet))
        .then(|| listed(kinds.into_iter().map(Quiet::words)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_grows_with_the_check_and_with_the_change_up_to_a_bound() {
        let seconds = |run, targets| budget(Duration::from_secs(run), targets).as_secs();
        assert_eq!([seconds(1, 2), seconds(10, 2)], [180, 600]);
        assert_eq!([seconds(2, 30), seconds(2, 900)], [540, 900]);
    }
}
