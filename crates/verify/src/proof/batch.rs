//! Shares a proof's mutants with idle workers.
//!
//! The proof never waits for a batch. It goes through its targets in order, and takes an answer
//! if one has come by then, so a fleet with no idle worker cannot deadlock.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;

use parking_lot::Mutex;
use std::time::Duration;

use futures::future::{join_all, pending};
use serde::{Deserialize, Serialize};

use super::Claim;
use super::breaking::{Breaker, Coarse, OnOldCode};
use crate::Verifier;
use crate::job::Job;
use crate::test_results::TestResults;
use autobots_syntax::mutants::TargetShape;

/// The most shares into which a proof's mutants are split, the proof's own included.
const MOST_SHARES: usize = 8;
/// The last share must be first in the queue, since the proof itself comes to the early ones before any helper could.
const BETWEEN_OFFERS: Duration = Duration::from_millis(300);

/// One worker's share of a proof's mutants. The mutants themselves are not sent: the same version of Autobots
/// makes the same ones from the same commits.
#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    pub claim: Claim,
    targets: Range<usize>,
    green: Option<TestResults>,
    /// The files whose functions run where they cannot be watched.
    unwatched: Vec<String>,
    probes: Vec<String>,
    red: OnOldCode,
    pub budget: Duration,
}

/// A worker's name and what it found, or `None` if the check does not behave there as it does here.
type BatchResult = Option<(String, Vec<Coarse>)>;

/// Offers one proof's mutants to other workers, and holds the answers that have come.
pub struct Sharing<'a> {
    pub verifier: &'a Verifier,
    pub breaker: &'a Breaker<'a>,
    pub answered: Mutex<BTreeMap<usize, (String, Coarse)>>,
}

impl Sharing<'_> {
    /// Keeps the first of `shares`, and offers the others for as long as it is polled.
    pub async fn offer(&self, shares: usize) -> Infallible {
        let check_plan = self.breaker.check_plan;
        let count = self.breaker.targets.len();
        let Some(worker_state) = &self.verifier.worker_state else {
            return pending().await;
        };
        let shares = shares.min(MOST_SHARES).min(count);
        let offer = async |share: usize| {
            tokio::time::sleep(BETWEEN_OFFERS * (shares - 1 - share) as u32).await;
            let targets = share * count / shares..(share + 1) * count / shares;
            let job = Job::Mutants(Box::new(Batch {
                claim: check_plan.claim.clone(),
                targets: targets.clone(),
                green: check_plan.green.clone(),
                unwatched: self
                    .breaker
                    .targets
                    .iter()
                    .filter(|it| it.shape == TargetShape::Function && it.steps.is_empty())
                    .map(|it| it.path.clone())
                    .collect(),
                probes: check_plan.probes.clone(),
                red: self.breaker.red,
                budget: check_plan.time_left(),
            }));
            match (worker_state.offer)(job)
                .await
                .map(serde_json::from_value::<BatchResult>)
            {
                Ok(Ok(Some((name, found)))) => {
                    let whole = targets
                        .zip(found)
                        .filter(|(_, found)| !found.cut_short && !found.too_busy);
                    let mut answered = self.answered.lock();
                    answered.extend(whole.map(|(at, found)| (at, (name.clone(), found))));
                }
                other => {
                    tracing::info!(error = ?other.err(), "a batch of mutants came back untried")
                }
            }
        };
        join_all((1..shares).map(offer)).await;
        pending().await
    }

    /// What another worker found for this target, if its answer is here.
    pub fn take(&self, at: usize) -> Option<Coarse> {
        let (name, found) = self.answered.lock().remove(&at)?;
        let worker_state = self.verifier.worker_state.as_ref()?;
        if name != worker_state.name {
            worker_state.helpers.lock().insert(name);
        }
        Some(found)
    }
}

mod helping {
    use tokio::task::block_in_place;

    use super::{Batch, BatchResult, Breaker, Verifier};
    use crate::proof::change::Change;
    use crate::proof::green::{self, Repeat};
    use crate::proof::lab::Lab;
    use crate::proof::plan::CheckPlan;
    use autobots_core::error::Result;

    impl Verifier {
        pub async fn try_batch(&self, batch: &Batch) -> Result<BatchResult> {
            self.soundly(self.help(batch), Option::is_some).await
        }

        async fn help(&self, batch: &Batch) -> Result<BatchResult> {
            let claim = &batch.claim;
            let change = block_in_place(|| Change::read(&self.repo, claim))?;
            let commit = self.without_trails(&claim.head, &claim.base).await?;
            let mut check_plan =
                CheckPlan::new(claim, commit, claim.before.deadline(self.deadline));
            let mut lab = Lab::open(self, &check_plan, 0).await?;
            let first = lab.first_run(&check_plan).await?;
            check_plan.calibrate(&first, &change);
            let (survey, watch) = self.prepare(&change, &lab, &mut check_plan);
            check_plan.allow(batch.budget);
            let mut targets = survey.targets;
            for target in targets
                .iter_mut()
                .filter(|it| batch.unwatched.contains(&it.path))
            {
                target.steps.clear();
            }
            check_plan.probes.clone_from(&batch.probes);
            lab.keeps_litter = false;

            // A command that fails here for a reason of this machine's would seem to notice every mutant.
            let watched = change.overlay_of(watch.texts);
            let repeat = green::watch(&mut lab, &mut check_plan, &change, watched).await?;
            let mut is_sound = check_plan.green == batch.green && matches!(repeat, Repeat::Steady);
            for probe in &check_plan.probes {
                is_sound = is_sound && {
                    let check_run = lab.run(&check_plan, &check_plan.control, probe).await?;
                    check_plan.passes(&check_run)
                };
            }
            let breaker = Breaker {
                check_plan: &check_plan,
                change: &change,
                red: batch.red,
                targets: &targets,
                is_faulted: false,
            };
            let mut found = Vec::new();
            for target in targets
                .get(batch.targets.clone())
                .filter(|_| is_sound)
                .unwrap_or_default()
            {
                found.push(breaker.coarse(&mut lab, target).await?);
            }
            is_sound = is_sound
                && lab
                    .closing_control(&check_plan, &check_plan.control)
                    .await?
                    .is_none();
            lab.close().await;
            Ok(self
                .worker()
                .filter(|_| is_sound)
                .map(|worker| (worker.name, found)))
        }
    }
}
