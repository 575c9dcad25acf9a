//! A process that is started ahead of need, for a caller whose every question is a new conversation.

use std::fmt;
use std::sync::Arc;

use crate::wire::Manner;
use parking_lot::Mutex;

use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::{Program, ProgramSession};
use crate::ModelRequest;

/// A program's process that is started ahead of the next request. It ends when the last clone of this is dropped.
#[derive(Clone, Default)]
pub struct SpareSession(Arc<Mutex<Option<Waiting>>>);

struct Waiting {
    wanted: oneshot::Sender<()>,
    session: JoinHandle<Option<ProgramSession>>,
}

impl SpareSession {
    /// Starts a process for the next request that is like this one. If it cannot, that request says why.
    pub(crate) fn prepare(
        &self,
        program: &Program,
        model: (&str, &Manner),
        request: &ModelRequest<'_>,
    ) {
        let Ok(mut session) = ProgramSession::start(program, model, request, &[]) else {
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

    pub(crate) async fn take(&self, request: &ModelRequest<'_>) -> Option<ProgramSession> {
        let Waiting { wanted, session } = self.replace(None)?;
        wanted.send(()).ok()?;
        session.await.ok()??.asked(request)
    }

    fn replace(&self, waiting: Option<Waiting>) -> Option<Waiting> {
        std::mem::replace(&mut self.0.lock(), waiting)
    }
}

impl fmt::Debug for SpareSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Spare")
    }
}
