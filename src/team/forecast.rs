//! Verifies each task in the landing queue on the code that will be there when its turn comes.
//!
//! A forecast decides nothing. It is used only if it passed, and on exactly the code and the checks
//! that the task then has. So the queue takes the time of one verification, given the cores.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use super::crew::Crew;
use super::job::Ticket;
use super::verifier;
use crate::error::Result;
use crate::handoff::{
    Candidate, CommitId, Evidence, Proof, Role, Subject, TreeId, Trial, TrialResult,
};
use crate::journal::{History, Measurement};
use crate::plan::TaskId;
use crate::review::TaskState;
use crate::verify::Order;

#[derive(Default)]
pub struct Forecasts(Mutex<BTreeMap<TaskId, Forecast>>);

struct Forecast {
    order: Arc<Order>,
    /// The code that the work was replayed on.
    on: TreeId,
    result: oneshot::Receiver<(Evidence, Measurement)>,
}

/// A task in the queue, and the branch as it will be once that has landed.
struct Link {
    task: TaskId,
    commit: CommitId,
    job: Option<AbortHandle>,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.job.iter().for_each(AbortHandle::abort);
    }
}

impl Forecasts {
    /// What was found in advance that answers `order`. Some earlier checks may be missing from it.
    pub async fn take(
        &self,
        crew: &Crew,
        task: &TaskId,
        order: &Order,
    ) -> Result<Option<(Evidence, Measurement)>> {
        let Some(Forecast {
            order: then,
            on,
            result,
        }) = self.all().remove(task)
        else {
            return Ok(None);
        };
        let is_same = (&then.work.tree, then.work.check())
            == (&order.work.tree, order.work.check())
            && then.probes == order.probes
            && then.before.asks_the_same_as(&order.before)
            && on == crew.code_of(&order.work.base).await?;
        if !is_same {
            return Ok(None);
        }
        let passed = result
            .await
            .ok()
            .filter(|(evidence, _)| matches!(evidence.proof(), Proof::Proven | Proof::Unchanged));
        Ok(passed.map(|(mut evidence, measurement)| {
            // Earlier checks get their numbers and names only when their tasks land.
            let held = order.earlier.iter().filter(|check| {
                let mut same = then
                    .earlier
                    .iter()
                    .filter(|other| other.command == check.command);
                same.any(|other| evidence.result_of(other.subject) == Some(TrialResult::Holds))
            });
            let held: Vec<_> = held
                .map(|check| Trial {
                    subject: check.subject,
                    name: check.name.clone(),
                    result: TrialResult::Holds,
                    run: None,
                })
                .collect();
            evidence
                .trials
                .retain(|trial| matches!(trial.subject, Subject::Probe(_)));
            evidence.trials.extend(held);
            (evidence, measurement)
        }))
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<TaskId, Forecast>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn look_ahead(crew: &Arc<Crew>) -> Infallible {
    let (mut chain, mut queue) = (Vec::<Link>::new(), Vec::new());
    loop {
        let changed = |history: &History| {
            let now: Vec<TaskId> = history
                .run
                .queue()
                .map(|state| state.task.id.clone())
                .collect();
            (now != queue).then_some(now)
        };
        queue = crew.journal.until(changed).await;
        crew.journal.read(|history| {
            chain.retain(|link| {
                !history
                    .run
                    .get(&link.task)
                    .is_some_and(TaskState::is_finished)
            })
        });
        // What was forecast behind a task that has been sent back is of no use.
        let stands = chain
            .iter()
            .zip(&queue)
            .take_while(|(link, task)| link.task == **task)
            .count();
        chain.truncate(stands);
        while queue.len() > chain.len().max(1) {
            match extend(crew, chain.last(), &queue[chain.len()]).await {
                Ok(link) => chain.push(link),
                Err(error) => {
                    tracing::warn!(%error, "the queue is not verified in advance");
                    break;
                }
            }
        }
    }
}

async fn extend(crew: &Arc<Crew>, last: Option<&Link>, task: &TaskId) -> Result<Link> {
    let ticket = Ticket {
        task: task.clone(),
        turn: 0,
        role: Role::Verifier,
    };
    let (trees, work) = (&crew.verifier.trees, crew.work_on(&ticket)?);
    let base = last.map_or_else(|| crew.tip(), |link| Ok(link.commit.clone()))?;
    let mut link = Link {
        task: task.clone(),
        commit: base.clone(),
        job: None,
    };
    let Some(tree) = trees
        .rebase(&work.base, &work.commit, &crew.repo.tree_of(&base)?)
        .await?
    else {
        return Ok(link);
    };
    link.commit = trees.commit(&tree, &base, "The Generator's work").await?;
    // The first in the queue is the Verifier's already.
    let Some(last) = last else {
        return Ok(link);
    };
    let on = crew.code_of(&base).await?;
    let work = Candidate {
        tree: crew.code_of(&link.commit).await?,
        commit: link.commit.clone(),
        base,
        ..work
    };
    let order = crew.journal.read(|history| {
        let state = history.run.get(task)?;
        let before = history
            .measured
            .get(&last.task)
            .map_or(&history.baseline, |measured| &measured.baseline);
        Some(Arc::new(Order {
            before: before.clone(),
            earlier: history.run.earlier_checks_ahead(state),
            may_go_unproven: false,
            known: None,
            ..verifier::order(history, state, work)
        }))
    });
    if let Some(order) = order {
        let ((deliver, result), own) = (oneshot::channel(), (crew.clone(), order.clone()));
        crew.forecasts
            .all()
            .insert(task.clone(), Forecast { order, on, result });
        let job = crew.on(&ticket, async move {
            let (crew, order) = own;
            // A fault is met again, and reported, when the task's turn comes.
            if let Ok(found) = crew.verifier.evidence(&order).await {
                let _ = deliver.send(found);
            }
        });
        link.job = Some(tokio::spawn(job).abort_handle());
    }
    Ok(link)
}
