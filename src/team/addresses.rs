//! Where each actor can be reached now. A restarted actor has a new address, so nobody keeps one.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ractor::ActorCell;
use tokio::sync::oneshot;

use super::messages::{LeadMessage, RoleMessage, VerifierQuery};
use super::role::RoleWork;
use super::roles::verifier::VerifierRole;
use autobots_core::baseline::Baseline;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, Role};
use autobots_core::plan::TaskId;
use autobots_verify::Verifier;

/// The Lead and the roles that are alive.
///
/// A message to a dead actor is lost. Its restart makes the Lead hand the work out again.
#[derive(Clone, Default)]
pub struct ActorAddresses(Arc<Mutex<BTreeMap<Role, ActorCell>>>);

impl ActorAddresses {
    pub(super) fn register(&self, role: Role, actor: ActorCell) {
        self.0.lock().insert(role, actor);
    }

    pub fn tell_lead(&self, message: LeadMessage) {
        self.send(Role::Lead, message);
    }

    pub(super) fn tell<R: RoleWork>(&self, message: RoleMessage<R>) {
        self.send(R::ROLE, message);
    }

    /// Has the Verifier run set-up and the gate on `commit`, on behalf of `task` if there is one.
    pub async fn baseline(
        &self,
        task: Option<TaskId>,
        verifier: Arc<Verifier>,
        commit: &CommitId,
        validation: &[String],
    ) -> Result<Baseline> {
        let query = |answer| VerifierQuery::Baseline {
            verifier,
            commit: commit.clone(),
            validation: validation.to_vec(),
            answer,
        };
        self.ask_verifier(task, query).await
    }

    pub(super) async fn ask_verifier<T>(
        &self,
        task: Option<TaskId>,
        query: impl FnOnce(oneshot::Sender<Result<T>>) -> VerifierQuery,
    ) -> Result<T> {
        let (answer, answered) = oneshot::channel();
        let (on_crash, crashed) = oneshot::channel();
        self.tell::<VerifierRole>(RoleMessage::Query {
            task,
            query: query(answer),
            on_crash: Some(on_crash),
        });
        if let Ok(result) = answered.await {
            return result;
        }
        let reason = crashed.await.unwrap_or("its actor has gone".into());
        Err(Error::environment(format!("the Verifier crashed: {reason}")).hint(super::REPORT_IT))
    }

    /// Gives the Verifier a query whose answer nobody needs.
    pub(super) fn tell_verifier(&self, task: Option<TaskId>, query: VerifierQuery) {
        self.tell::<VerifierRole>(RoleMessage::Query {
            task,
            query,
            on_crash: None,
        });
    }

    fn send(&self, role: Role, message: impl ractor::Message) {
        if let Some(actor) = self.0.lock().get(&role) {
            let _ = actor.send_message(message);
        }
    }
}
