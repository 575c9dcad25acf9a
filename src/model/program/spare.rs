//! A process that is started ahead of need, for a caller whose every question is a new conversation.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::{Program, Session};
use crate::model::Request;

/// The process ends when the last clone of this is dropped.
#[derive(Clone, Default)]
pub struct Spare(Arc<Mutex<Option<Waiting>>>);

struct Waiting {
    wanted: oneshot::Sender<()>,
    session: JoinHandle<Option<Session>>,
}

impl Spare {
    /// Starts one for the next request that is like this one. If it cannot, that request says why.
    pub(in crate::model) fn prepare(&self, program: &Program, model: &str, request: &Request<'_>) {
        let Ok(mut session) = Session::start(program, model, request, &[]) else {
            return;
        };
        let (wanted, is_wanted) = oneshot::channel();
        let session = tokio::spawn(async move {
            tokio::select! {
                _ = session.idle() => None,
                wanted = is_wanted => wanted.ok().map(|()| session),
            }
        });
        self.replace(Some(Waiting { wanted, session }));
    }

    pub(in crate::model) async fn take(&self, request: &Request<'_>) -> Option<Session> {
        let Waiting { wanted, session } = self.replace(None)?;
        wanted.send(()).ok()?;
        session.await.ok()??.asked(request)
    }

    fn replace(&self, waiting: Option<Waiting>) -> Option<Waiting> {
        std::mem::replace(
            &mut self.0.lock().unwrap_or_else(PoisonError::into_inner),
            waiting,
        )
    }
}

impl fmt::Debug for Spare {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Spare")
    }
}
