//! Verifies each task in the commit queue on the code that will be there when its turn comes.
//!
//! Such a result decides nothing. It is used only if it passed, and on exactly the code and the checks
//! that the task then has. So the queue takes the time of one verification, given the cores.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::team::addresses::ActorAddresses;
use crate::team::messages::VerifierQuery;
use parking_lot::{Mutex, MutexGuard};

use tokio::sync::oneshot;

use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use autobots_core::baseline::Measurement;
use autobots_core::error::Result;
use autobots_core::handoff::{
    Candidate, CommitId, Evidence, Role, TreeId, Trial, TrialResult, TrialSubject,
};
use autobots_core::plan::TaskId;
use autobots_core::review::TaskState;
use autobots_journal::History;
use autobots_verify::EvidenceRequest;

/// The verifications that were started in advance, by task, each kept until its task's turn comes.
#[derive(Default)]
pub struct Speculations(Mutex<BTreeMap<TaskId, Speculation>>);

struct Speculation {
    request: Arc<EvidenceRequest>,
    /// The code that the work was replayed on.
    on: TreeId,
    result: oneshot::Receiver<(Evidence, Measurement)>,
}

/// A task in the queue, and the branch as it will be once that is committed.
struct Link {
    task: TaskId,
    commit: CommitId,
    /// Dropping this sender withdraws the query for the task.
    _query: Option<oneshot::Sender<()>>,
}

impl Speculations {
    /// What was found in advance that answers `request`. Some earlier checks may be missing from it.
    pub async fn take(
        &self,
        context: &RunContext,
        task: &TaskId,
        request: &EvidenceRequest,
    ) -> Result<Option<(Evidence, Measurement)>> {
        let Some(Speculation {
            request: then,
            on,
            result,
        }) = self.all().remove(task)
        else {
            return Ok(None);
        };
        let is_same = (&then.work.tree, then.work.check())
            == (&request.work.tree, request.work.check())
            && (&then.probes, &then.demos) == (&request.probes, &request.demos)
            && then.before.asks_the_same_as(&request.before)
            && on == context.code_of(&request.work.base).await?;
        if !is_same {
            return Ok(None);
        }
        let passed = result
            .await
            .ok()
            .filter(|(evidence, _)| evidence.proof().is_sound());
        Ok(passed.map(|(mut evidence, measurement)| {
            // Earlier checks get their numbers and names only when their tasks are committed.
            let held = request.earlier.iter().filter(|check| {
                let mut same = then
                    .earlier
                    .iter()
                    .filter(|other| other.command == check.command);
                same.any(|other| evidence.result_of(other.subject) == Some(TrialResult::Holds))
            });
            let held: Vec<_> = held
                .map(|check| Trial::not_run(check.subject, &check.name, TrialResult::Holds))
                .collect();
            evidence
                .trials
                .retain(|trial| !matches!(trial.subject, TrialSubject::Earlier(_)));
            evidence.trials.extend(held);
            (evidence, measurement)
        }))
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<TaskId, Speculation>> {
        self.0.lock()
    }
}

/// Follows the commit queue, and asks for each waiting task to be verified in advance. It runs for
/// as long as the team does.
pub async fn look_ahead(context: &Arc<RunContext>, actors: &ActorAddresses) {
    let mut chain = Vec::<Link>::new();
    let mut queue = Vec::new();
    loop {
        let changed = |history: &History| {
            let now: Vec<TaskId> = history
                .run
                .queue()
                .map(|state| state.task.id.clone())
                .collect();
            (now != queue).then_some(now)
        };
        queue = context.journal.until(changed).await;
        context.journal.read(|history| {
            chain.retain(|link| {
                !history
                    .run
                    .get(&link.task)
                    .is_some_and(TaskState::is_finished)
            })
        });
        // What was verified behind a task that has been sent back is of no use.
        let stands = chain
            .iter()
            .zip(&queue)
            .take_while(|(link, task)| link.task == **task)
            .count();
        chain.truncate(stands);
        while queue.len() > chain.len().max(1) {
            match extend(context, actors, chain.last(), &queue[chain.len()]).await {
                Ok(link) => chain.push(link),
                Err(error) => {
                    tracing::warn!(%error, "the queue is not verified in advance");
                    break;
                }
            }
        }
    }
}

async fn extend(
    context: &Arc<RunContext>,
    actors: &ActorAddresses,
    last: Option<&Link>,
    task: &TaskId,
) -> Result<Link> {
    let assignment = AssignmentId {
        task: task.clone(),
        turn: 0,
        role: Role::Verifier,
    };
    let trees = &context.trees;
    let work = context.work_on(&assignment)?;
    let base = last.map_or_else(|| context.tip(), |link| Ok(link.commit.clone()))?;
    let mut link = Link {
        task: task.clone(),
        commit: base.clone(),
        _query: None,
    };
    let Some(tree) = trees
        .rebase(&work.base, &work.commit, &context.repo.tree_of(&base)?)
        .await?
    else {
        return Ok(link);
    };
    link.commit = trees.commit(&tree, &base, "The Generator's work").await?;
    // The first task in the queue needs nothing in advance: its turn has come.
    let Some(last) = last else {
        return Ok(link);
    };
    let on = context.code_of(&base).await?;
    let work = Candidate {
        tree: context.code_of(&link.commit).await?,
        commit: link.commit.clone(),
        base,
        ..work
    };
    let request = context.journal.read(|history| {
        let state = history.run.get(task)?;
        let before = history
            .measured
            .get(&last.task)
            .map_or(&history.baseline, |measured| &measured.baseline);
        Some(Arc::new(EvidenceRequest {
            before: before.clone(),
            earlier: history.run.earlier_checks_ahead(state),
            may_go_unproven: false,
            known: None,
            ..super::request(history, state, work)
        }))
    });
    if let Some(request) = request {
        let (answer, result) = oneshot::channel();
        let (standing, withdrawn) = oneshot::channel();
        let query = VerifierQuery::VerifyAhead {
            context: context.clone(),
            request: request.clone(),
            answer,
            withdrawn,
        };
        let speculation = Speculation {
            request,
            on,
            result,
        };
        context
            .verifier
            .speculations
            .all()
            .insert(task.clone(), speculation);
        actors.tell_verifier(Some(task.clone()), query);
        link._query = Some(standing);
    }
    Ok(link)
}
