//! The check `red`: with the new tests and the old code, the check fails.

use std::time::Duration;

use super::change::{Change, Overlay};
use super::check_run::CheckRun;
use super::lab::{Lab, Pace};
use super::plan::CheckPlan;
use super::reached::never_ran;
use super::report::CheckReport;
use autobots_core::handoff::CheckName;

use autobots_core::text::listed;
use autobots_syntax::FileKind;
use autobots_syntax::mutants::{MutationTarget, Need, Novelty};
use autobots_workspace::SetupError;

pub const NAME: CheckName = CheckName::Red;

/// What the check did with the new tests and the old code.
pub enum Red {
    /// Only tests or settings changed.
    NoCode,
    /// No test changed, and nothing that did needs one.
    Needless,
    /// The budget ran out, or the machine was too busy to tell.
    Untried,
    Passes,
    /// The new tests cannot load or are not there without the change, which says little.
    Weak(Option<CheckRun>),
    Fails(CheckRun),
    /// Only a hidden browser probe fails.
    InBrowser,
}

/// Counts each hidden browser probe as a test, if it holds on the work and fails without the change.
pub async fn adopt_probes(
    lab: &mut Lab,
    check_plan: &mut CheckPlan,
    change: &Change,
    probes: &[String],
) -> Result<(), SetupError> {
    let old_code = change.old_code();
    if old_code.is_empty() || check_plan.is_spent() {
        return Ok(());
    }
    for probe in probes
        .iter()
        .filter(|probe| probe.contains(autobots_sandbox::browser::PROGRAM))
    {
        let held = lab.run(check_plan, &Overlay::new(), probe).await?.output;
        if !held.ok() {
            continue;
        }
        let took = Duration::from_millis(held.millis);
        check_plan.probe_time = check_plan.probe_time.max(Some(took));
        let fails_before = change.is_first_code() || {
            let before = lab.run_confirmed(check_plan, &old_code, probe, Pace::ToItsEnd);
            before.await?.is_some_and(|it| !it.output.ok())
        };
        if fails_before {
            check_plan.probes.push(probe.clone());
        }
    }
    Ok(())
}

impl Red {
    pub async fn run(
        lab: &mut Lab,
        check_plan: &CheckPlan,
        change: &Change,
        targets: &[MutationTarget],
    ) -> Result<Self, SetupError> {
        let old_code = change.old_code();
        if old_code.is_empty() {
            return Ok(Self::NoCode);
        } else if check_plan.is_spent() {
            return Ok(Self::Untried);
        }
        // With the same tests, and none that runs the change, the old code can fare no differently.
        let keeps_tests = change
            .blobs
            .iter()
            .all(|(kind, _)| kind.is_product() || *kind == FileKind::Docs);
        if keeps_tests
            && !targets.is_empty()
            && targets.iter().all(|target| never_ran(check_plan, target))
        {
            return Ok(Self::Passes);
        }
        // Only functions are watched, so any test may depend on the rest of a change.
        let is_all_watched =
            !targets.is_empty() && targets.iter().all(|target| !target.steps.is_empty());
        let near = &check_plan.near;
        let first = if is_all_watched {
            near.reaching()
        } else {
            &near.command
        };
        let mut check_run = lab
            .run_confirmed(check_plan, &old_code, first, Pace::ToItsEnd)
            .await?;
        let changes_behaviour = targets.is_empty()
            || targets
                .iter()
                .any(|target| target.novelty != Novelty::Rewritten);
        if near.command != check_plan.check
            && changes_behaviour
            && check_run.as_ref().is_some_and(|it| check_plan.passes(it))
        {
            check_run = lab
                .run_confirmed(check_plan, &old_code, &check_plan.check, Pace::ToItsEnd)
                .await?;
        }
        let Some(check_run) = check_run else {
            return Ok(Self::Untried);
        };
        let ran_fewer = check_run
            .test_results
            .as_ref()
            .zip(check_plan.expected_of(&check_run.command));
        let ran_fewer = ran_fewer
            .is_some_and(|(now, all)| now.passed + now.failed < all.passed + all.failed)
            || change.adds_doctests();
        Ok(match check_plan.passes(&check_run) {
            false if check_run.is_broken() => Self::Weak(Some(check_run)),
            false => Self::Fails(check_run),
            true if !check_plan.probes.is_empty() => Self::InBrowser,
            true if ran_fewer => Self::Weak(None),
            true => Self::Passes,
        })
    }

    /// The check itself was seen to go red.
    pub fn check_run(&self) -> Option<&CheckRun> {
        match self {
            Self::Fails(check_run) | Self::Weak(Some(check_run)) => Some(check_run),
            _ => None,
        }
    }

    /// A test ran on the old code, and failed.
    pub fn fails(&self) -> bool {
        matches!(self, Self::Fails(_) | Self::InBrowser)
    }

    /// A test that cannot load may only have followed a rename, so that needs new code as well.
    pub fn shows_new_behaviour(&self, targets: &[MutationTarget], noticed_any: bool) -> bool {
        match self {
            Self::Fails(_) | Self::InBrowser => true,
            Self::Weak(_) => targets.iter().any(|target| {
                target.novelty != Novelty::Rewritten && (noticed_any || target.need == Need::Test)
            }),
            Self::NoCode | Self::Needless | Self::Untried | Self::Passes => false,
        }
    }

    /// A pass without the change is right for a refactor, and a fault only when the change is not guarded.
    pub fn report(&self, unguarded: bool) -> CheckReport {
        match self {
            Self::NoCode => CheckReport::skipped(
                NAME,
                "Only tests or settings changed, so there is no change to take away.",
            ),
            Self::Needless => {
                CheckReport::skipped(NAME, "No test changed, and nothing that changed needs one.")
            }
            Self::Untried => {
                let mut report = CheckReport::new(NAME, "");
                report.untried("the new tests on the old code");
                report
            }
            Self::Passes if unguarded => {
                let mut report = CheckReport::new(NAME, "");
                report.alarm(
                    "I took the change away, and the check still passed.",
                    "Write a test that fails on the old code.",
                );
                report
            }
            Self::Passes => CheckReport::skipped(
                NAME,
                "The check also passes without the change, so it shows no new behaviour. That is right only for docs, tests, looks or upkeep.",
            ),
            Self::Weak(_) => CheckReport::new(
                NAME,
                "Without the change, the new tests cannot even run. That is weak evidence, so breaking the code decides.",
            ),
            Self::InBrowser => CheckReport::new(
                NAME,
                "A hidden probe in a real browser fails without the change, and holds with it.",
            ),
            Self::Fails(check_run) if check_run.failing().next().is_none() => CheckReport::new(
                NAME,
                "I took the change away, and the check failed, as it should.",
            ),
            Self::Fails(check_run) => CheckReport::new(
                NAME,
                format!(
                    "I took the change away, and these failed, as they should: {}.",
                    listed(check_run.failing().take(5))
                ),
            ),
        }
    }
}
