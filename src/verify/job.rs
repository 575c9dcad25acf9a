//! The executor's seam: each thing that a Verifier can be asked, as a value that can cross to a worker.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::proof::Batch;
use super::{GateSide, Order, Verifier};
use crate::error::{Context, Error, Result};
use crate::handoff::{CommitId, Worker};
use crate::journal::Baseline;
use crate::review::EarlierCheck;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Baseline {
        start: CommitId,
        validation: Vec<String>,
    },
    Evidence(Box<Order>),
    Mutants(Box<Batch>),
    FinalCheck {
        tip: CommitId,
        checks: Vec<EarlierCheck>,
        passed: BTreeSet<String>,
        baseline: Baseline,
    },
    Gate {
        commit: CommitId,
        baseline: Baseline,
        side: GateSide,
    },
    Range {
        base: CommitId,
        head: CommitId,
        check: String,
    },
    ReplayCheck {
        commit: CommitId,
        command: String,
        excused_by: Option<CommitId>,
    },
    ReplayProbes {
        commit: CommitId,
        probes: Vec<(String, String)>,
    },
}

/// What a Verifier has when it works as a worker.
pub struct Shift {
    pub name: String,
    /// Offers a job on the same commits to the queue. Dropping the future withdraws it.
    pub offer: Box<dyn Fn(Job) -> BoxFuture<'static, Result<Value>> + Send + Sync>,
    /// The workers whose mutants were counted.
    pub helpers: Mutex<BTreeSet<String>>,
}

/// Such as `linux-x86_64`.
pub fn platform() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}

/// Old failures and timings from another platform would excuse or blame the wrong things.
pub fn require_platform(wanted: &str) -> Result<()> {
    match platform() {
        here if here == wanted => Ok(()),
        here => Err(Error::outage(format!(
            "this run's baseline was measured on {wanted}, and its checks would now run on {here}"
        ))
        .hint("Put [workers] back as it was when the run began, and give each queue workers of one platform only. Then run `autobots team resume`.")),
    }
}

impl Job {
    /// The one under test comes first.
    pub fn commits(&self) -> Vec<&CommitId> {
        match self {
            Self::Baseline { start: commit, .. }
            | Self::FinalCheck { tip: commit, .. }
            | Self::Gate { commit, .. }
            | Self::ReplayProbes { commit, .. } => vec![commit],
            Self::Evidence(order) => vec![&order.work.commit, &order.work.base],
            Self::Mutants(batch) => vec![&batch.claim.head, &batch.claim.base],
            Self::Range { base, head, .. } => vec![head, base],
            Self::ReplayCheck {
                commit, excused_by, ..
            } => [commit].into_iter().chain(excused_by).collect(),
        }
    }

    /// Where it must run, if it is judged against something that was measured before.
    pub fn platform(&self) -> Option<String> {
        let baseline = match self {
            Self::Evidence(order) => &order.before,
            Self::FinalCheck { baseline, .. } | Self::Gate { baseline, .. } => baseline,
            Self::Mutants(_) => return Some(platform()),
            _ => return None,
        };
        Some(baseline.platform.clone().unwrap_or_else(platform))
    }

    /// It holds no command, since one may be a hidden probe.
    pub fn title(&self) -> String {
        let what = match self {
            Self::Baseline { .. } => "the baseline",
            Self::Evidence(_) | Self::Range { .. } => "the evidence",
            Self::Mutants(_) => "a batch of mutants",
            Self::FinalCheck { .. } => "the final check",
            Self::Gate { .. } => "the gate",
            Self::ReplayCheck { .. } => "a replayed check",
            Self::ReplayProbes { .. } => "replayed probes",
        };
        format!("{what} of {}", self.commits()[0].short())
    }

    #[cfg(feature = "workers")]
    pub async fn perform(&self, verifier: &Verifier) -> Result<Value> {
        use serde_json::to_value;
        match self {
            Self::Baseline { start, validation } => {
                to_value(verifier.baseline(start, validation).await?)
            }
            Self::Evidence(order) => to_value(verifier.evidence(order).await?),
            Self::Mutants(batch) => to_value(verifier.try_batch(batch).await?),
            Self::FinalCheck {
                tip,
                checks,
                passed,
                baseline,
            } => to_value(verifier.final_check(tip, checks, passed, baseline).await?),
            Self::Gate {
                commit,
                baseline,
                side,
            } => to_value(verifier.whole_gate(commit, baseline, *side).await?),
            Self::Range { base, head, check } => to_value(verifier.range(base, head, check).await?),
            Self::ReplayCheck {
                commit,
                command,
                excused_by,
            } => to_value(
                verifier
                    .replay_check(commit, command, excused_by.as_ref())
                    .await?,
            ),
            Self::ReplayProbes { commit, probes } => {
                to_value(verifier.replay_probes(commit, probes).await?)
            }
        }
        .or_could_not("write a job's result")
    }
}

impl Verifier {
    /// A worker's result, or `None` if the settings keep checks on this machine.
    pub(super) async fn elsewhere<T: DeserializeOwned>(&self, job: Job) -> Result<Option<T>> {
        let Some(dispatch) = &self.dispatch else {
            job.platform()
                .iter()
                .try_for_each(|wanted| require_platform(wanted))?;
            return Ok(None);
        };
        let result = Box::pin(dispatch.run(job)).await?;
        serde_json::from_value(result)
            .map(Some)
            .or_could_not("read a worker's result")
    }

    /// This machine, if it is one.
    pub(super) fn worker(&self) -> Option<Worker> {
        let shift = self.shift.as_ref()?;
        let helpers = shift.helpers.lock().unwrap_or_else(PoisonError::into_inner);
        Some(Worker {
            name: shift.name.clone(),
            platform: platform(),
            helpers: helpers.iter().cloned().collect(),
        })
    }
}
