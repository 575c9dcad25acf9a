//! Shares a proof's mutants with idle workers.
//!
//! The proof never waits for a batch. It goes through its targets in order, and takes an answer
//! if one has come by then, so a fleet with no idle worker cannot deadlock.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures::future::{join_all, pending};
use serde::{Deserialize, Serialize};

use super::Claim;
use super::breaking::{Breaker, Coarse, OnOldCode};
use crate::verify::Verifier;
use crate::verify::job::Job;
use crate::verify::tally::Tally;

/// With the proof's own share.
const MOST_SHARES: usize = 8;

/// Mutants are not sent: the same version makes the same ones from the same commits.
#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    pub claim: Claim,
    targets: Range<usize>,
    green: Option<Tally>,
    likeliest: Option<String>,
    probes: Vec<String>,
    tests_alone_decide: bool,
    red: OnOldCode,
    pub budget: Duration,
}

/// A worker's name and what it found, or `None` if the check does not behave there as it does here.
type Answer = Option<(String, Vec<Coarse>)>;

pub struct Sharing<'a> {
    pub verifier: &'a Verifier,
    pub breaker: &'a Breaker<'a>,
    pub answered: Mutex<BTreeMap<usize, (String, Coarse)>>,
}

impl Sharing<'_> {
    /// Keeps the first of `shares`, and offers the others for as long as it is polled.
    pub async fn offer(&self, shares: usize) -> Infallible {
        let (protocol, count) = (self.breaker.protocol, self.breaker.targets.len());
        let Some(shift) = &self.verifier.shift else {
            return pending().await;
        };
        let shares = shares.min(MOST_SHARES).min(count);
        let offer = async |share: usize| {
            let targets = share * count / shares..(share + 1) * count / shares;
            let job = Job::Mutants(Box::new(Batch {
                claim: protocol.claim.clone(),
                targets: targets.clone(),
                green: protocol.green.clone(),
                likeliest: protocol.likeliest.clone(),
                probes: protocol.probes.clone(),
                tests_alone_decide: protocol.tests_alone_decide,
                red: self.breaker.red,
                budget: protocol.time_left(),
            }));
            match (shift.offer)(job)
                .await
                .map(serde_json::from_value::<Answer>)
            {
                Ok(Ok(Some((name, found)))) => {
                    let whole = targets
                        .zip(found)
                        .filter(|(_, found)| !found.cut_short && !found.too_busy);
                    let mut answered = self.answered.lock().unwrap_or_else(PoisonError::into_inner);
                    answered.extend(whole.map(|(at, found)| (at, (name.clone(), found))));
                }
                other => {
                    tracing::info!(error = ?other.err(), "a batch of mutants came back untried")
                }
            }
        };
        join_all((1..shares).rev().map(offer)).await;
        pending().await
    }

    /// What another worker found for this target, if its answer is here.
    pub fn take(&self, at: usize) -> Option<Coarse> {
        let (name, found) = self
            .answered
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&at)?;
        let shift = self.verifier.shift.as_ref()?;
        if name != shift.name {
            shift
                .helpers
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(name);
        }
        Some(found)
    }
}

#[cfg(feature = "workers")]
mod helping {
    use tokio::task::block_in_place;

    use super::{Answer, Batch, Breaker, Verifier};
    use crate::error::Result;
    use crate::syntax::{audit, mutants};
    use crate::verify::proof::change::Change;
    use crate::verify::proof::lab::{Lab, MARKER, Protocol};

    impl Verifier {
        pub async fn try_batch(&self, batch: &Batch) -> Result<Answer> {
            self.soundly(self.help(batch), Option::is_some).await
        }

        async fn help(&self, batch: &Batch) -> Result<Answer> {
            let claim = &batch.claim;
            let change = block_in_place(|| Change::read(&self.repo, claim))?;
            let targets = block_in_place(|| mutants::targets(&change.files, MARKER));
            let control = change.overlay_of(mutants::control(&change.files, &targets, MARKER));
            let commit = self.without_trails(&claim.head, &claim.base).await?;
            let mut protocol = Protocol::new(claim, commit, claim.before.deadline(self.deadline));
            let mut lab = Lab::open(self, &protocol, 0).await?;
            let first = lab.first_run(&protocol).await?;
            protocol.calibrate(&first, &change, batch.budget);
            protocol.likeliest.clone_from(&batch.likeliest);
            protocol.probes.clone_from(&batch.probes);
            protocol.tests_alone_decide = batch.tests_alone_decide;
            lab.keeps_litter = false;

            // A command that fails here for a reason of this machine's would seem to notice every mutant.
            let mut is_sound = protocol.green == batch.green;
            for command in [&protocol.check]
                .into_iter()
                .chain(&protocol.likeliest)
                .chain(&protocol.probes)
            {
                is_sound = is_sound && {
                    let trial = lab.run(&protocol, &control, command).await?;
                    protocol.passes(&trial)
                };
            }
            let breaker = Breaker {
                protocol: &protocol,
                change: &change,
                red: batch.red,
                targets: &targets,
                test_text: change.files.iter().map(audit::test_text).collect(),
            };
            let mut found = Vec::new();
            for target in targets
                .get(batch.targets.clone())
                .filter(|_| is_sound)
                .unwrap_or_default()
            {
                found.push(breaker.coarse(&mut lab, target).await?);
            }
            is_sound = is_sound && lab.closing_control(&protocol, &control).await?.is_none();
            lab.close().await;
            Ok(self
                .worker()
                .filter(|_| is_sound)
                .map(|worker| (worker.name, found)))
        }
    }
}
