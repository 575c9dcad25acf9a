//! Check 2: with the new tests and the old code, the check fails.

use super::change::{Change, Overlay};
use super::lab::{Lab, Pace, Protocol};
use super::report::Report;
use super::trial::Trial;

use crate::project::Unready;
use crate::syntax::mutants::{Novelty, Target};
use crate::text::listed;

pub const NAME: &str = "red";

pub enum Red {
    /// Only tests or settings changed.
    NoCode,
    /// The budget ran out, or the machine was too busy to tell.
    Untried,
    Passes,
    /// The new tests cannot load or are not there without the change, which says little.
    Weak(Option<Trial>),
    Fails(Trial),
    /// Only a hidden browser probe fails.
    InBrowser,
}

impl Red {
    pub async fn run(
        lab: &mut Lab,
        protocol: &mut Protocol,
        change: &Change,
        probes: &[String],
    ) -> Result<Self, Unready> {
        let old_code = change.old_code();
        if old_code.is_empty() {
            return Ok(Self::NoCode);
        } else if protocol.is_spent() {
            return Ok(Self::Untried);
        }
        for probe in probes
            .iter()
            .filter(|probe| probe.contains(crate::browser::PROGRAM))
        {
            if !lab.run(protocol, &Overlay::new(), probe).await?.output.ok() {
                continue;
            }
            let before = lab
                .run_confirmed(protocol, &old_code, probe, Pace::ToItsEnd)
                .await?;
            if before.is_some_and(|trial| !trial.output.ok()) {
                protocol.probes.push(probe.clone());
            }
        }
        let trial = lab.run_confirmed(protocol, &old_code, &protocol.check, Pace::ToItsEnd);
        let Some(trial) = trial.await? else {
            return Ok(Self::Untried);
        };
        let ran_fewer = trial
            .tally
            .as_ref()
            .zip(protocol.green.as_ref())
            .is_some_and(|(now, green)| now.passed < green.passed);
        Ok(match protocol.passes(&trial) {
            false if trial.is_broken() => Self::Weak(Some(trial)),
            false => Self::Fails(trial),
            true if !protocol.probes.is_empty() => Self::InBrowser,
            true if ran_fewer => Self::Weak(None),
            true => Self::Passes,
        })
    }

    /// The check itself was seen to go red.
    pub fn trial(&self) -> Option<&Trial> {
        match self {
            Self::Fails(trial) | Self::Weak(Some(trial)) => Some(trial),
            _ => None,
        }
    }

    /// A test ran on the old code, and failed.
    pub fn fails(&self) -> bool {
        matches!(self, Self::Fails(_) | Self::InBrowser)
    }

    /// A test that cannot load may only have followed a rename, so that needs new code as well.
    pub fn shows_new_behaviour(&self, targets: &[Target]) -> bool {
        match self {
            Self::Fails(_) | Self::InBrowser => true,
            Self::Weak(_) => targets
                .iter()
                .any(|target| !matches!(target.novelty, Novelty::Rewritten)),
            Self::NoCode | Self::Untried | Self::Passes => false,
        }
    }

    /// A pass without the change is right for a refactor, and a fault only when the change is not guarded.
    pub fn report(&self, unguarded: bool) -> Report {
        match self {
            Self::NoCode => Report::skipped(
                NAME,
                "Only tests or settings changed, so there is no change to take away.",
            ),
            Self::Untried => {
                let mut report = Report::new(NAME, "");
                report.untried("the new tests on the old code");
                report
            }
            Self::Passes if unguarded => {
                let mut report = Report::new(NAME, "");
                report.alarm(
                    "I took the change away, and the check still passed.",
                    "Write a test that fails on the old code.",
                );
                report
            }
            Self::Passes => Report::skipped(
                NAME,
                "The check also passes without the change, so it shows no new behaviour. That is right only for docs, tests or a refactor.",
            ),
            Self::Weak(_) => Report::new(
                NAME,
                "Without the change, the new tests cannot even run. That is weak evidence, so breaking the code decides.",
            ),
            Self::InBrowser => Report::new(
                NAME,
                "A hidden probe in a real browser fails without the change, and holds with it.",
            ),
            Self::Fails(trial) if trial.failing().next().is_none() => Report::new(
                NAME,
                "I took the change away, and the check failed, as it should.",
            ),
            Self::Fails(trial) => Report::new(
                NAME,
                format!(
                    "I took the change away, and these failed, as they should: {}.",
                    listed(trial.failing().take(5))
                ),
            ),
        }
    }
}
