//! The executor's seam: each thing that a Verifier can be asked, as a value that can cross to a worker.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::proof::Batch;
use super::{EvidenceRequest, GateSide, Verifier};
use autobots_core::baseline::Baseline;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{CommitId, WorkerIdentity};
use autobots_core::review::EarlierCheck;

/// One thing that a Verifier can be asked, as a value that can be sent to a worker.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Baseline {
        start: CommitId,
        validation: Vec<String>,
    },
    Evidence(Box<EvidenceRequest>),
    Mutants(Box<Batch>),
    FinalCheck {
        tip: CommitId,
        target: CommitId,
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
pub struct WorkerState {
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
        .resume_hint("Put [workers] back as it was when the run began, and give each queue workers of one platform only. Then run `autobots team resume`.")),
    }
}

impl Job {
    /// The commits that the job needs, the one under test first.
    pub fn commits(&self) -> Vec<&CommitId> {
        match self {
            Self::Baseline { start: commit, .. }
            | Self::Gate { commit, .. }
            | Self::ReplayProbes { commit, .. } => vec![commit],
            Self::FinalCheck { tip, target, .. } => vec![tip, target],
            Self::Evidence(request) => vec![&request.work.commit, &request.work.base],
            Self::Mutants(batch) => vec![&batch.claim.head, &batch.claim.base],
            Self::Range { base, head, .. } => vec![head, base],
            Self::ReplayCheck {
                commit, excused_by, ..
            } => [commit].into_iter().chain(excused_by).collect(),
        }
    }

    /// The platform on which the job must run, if it is judged against something that was measured before.
    pub fn platform(&self) -> Option<String> {
        let baseline = match self {
            Self::Evidence(request) => &request.before,
            Self::FinalCheck { baseline, .. } | Self::Gate { baseline, .. } => baseline,
            Self::Mutants(_) => return Some(platform()),
            _ => return None,
        };
        Some(baseline.platform.clone().unwrap_or_else(platform))
    }

    /// What the job is called in public. The title holds no command, since one may be a hidden probe.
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

    pub async fn perform(&self, verifier: &Verifier) -> Result<Value> {
        use serde_json::to_value;
        match self {
            Self::Baseline { start, validation } => {
                to_value(verifier.baseline(start, validation).await?)
            }
            Self::Evidence(request) => to_value(verifier.evidence(request).await?),
            Self::Mutants(batch) => to_value(verifier.try_batch(batch).await?),
            Self::FinalCheck {
                tip,
                target,
                checks,
                passed,
                baseline,
            } => to_value(
                verifier
                    .final_check((tip, target), checks, passed, baseline)
                    .await?,
            ),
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
        let Some(executor) = &self.executor else {
            job.platform()
                .iter()
                .try_for_each(|wanted| require_platform(wanted))?;
            return Ok(None);
        };
        let result = executor.run(job).await?;
        serde_json::from_value(result)
            .map(Some)
            .or_could_not("read a worker's result")
    }

    /// This machine's identity, if it is a worker.
    pub(super) fn worker(&self) -> Option<WorkerIdentity> {
        let worker_state = self.worker_state.as_ref()?;
        let helpers = worker_state.helpers.lock();
        Some(WorkerIdentity {
            name: worker_state.name.clone(),
            platform: platform(),
            helpers: helpers.iter().cloned().collect(),
        })
    }
}
