//! The human's answers to a blocked task, whether or not the team is running.
//!
//! A live team listens on a socket in the run's private folder. A request must carry a token from
//! that folder, because not every sandbox can stop a command from connecting to a socket.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;

use super::lead::LeadMessage;
use super::supervisor::Roster;
use crate::error::{Context, Error, Result};
use crate::journal::{Entry, Journal, Store};
use crate::review::{Status, Step};
use crate::text::{Redactor, digest, listed};

const SOCKET: &str = "control.sock";
const TOKEN: &str = "control.token";
const DEADLINE: Duration = Duration::from_secs(10);
const LARGEST_REQUEST: u64 = 1024 * 1024;

#[derive(Debug, Serialize, Deserialize)]
pub enum Answer {
    Reply(String),
    Waive,
    Skip,
}

pub enum Delivery {
    ToLiveTeam,
    /// It is in the journal, and takes effect on a resume.
    Stored,
}

#[derive(Serialize, Deserialize)]
struct Request {
    token: String,
    id: String,
    answer: Answer,
}

impl Answer {
    pub(super) fn record(self, journal: &Journal, id: &str) -> Result<()> {
        let entry = journal.read(|history| {
            let Some(state) = history.find(id).filter(|state| state.status() == Status::Blocked) else {
                let blocked = history.run.tasks().iter().filter(|state| state.status() == Status::Blocked);
                return Err(Error::input(format!("`{id}` is not a blocked task"))
                    .hint(format!("Blocked tasks: {}. `autobots team inbox` shows their questions.", listed(blocked.map(|state| &state.task.id)))));
            };
            let step = match self {
                Self::Reply(text) if text.trim().is_empty() => {
                    return Err(Error::input("the reply is empty").hint("Put your answer in quotes after the id."));
                }
                Self::Waive if state.review.work.is_none() => {
                    return Err(Error::input(format!("task {id} has handed off no work, so there is nothing to accept"))
                        .hint("Answer it with `autobots team reply`, or go on without it with `autobots team skip`."));
                }
                Self::Reply(text) => Step::Answered { text },
                Self::Waive => Step::Waived,
                Self::Skip => Step::SkippedByHuman,
            };
            Ok(Entry::stepped(&state.task.id, state.review.turn, None, step))
        })?;
        journal.record(entry)
    }
}

pub async fn answer(store: &Store, id: &str, answer: Answer) -> Result<Delivery> {
    let folder = store.require_current()?;
    let redactor = Redactor::new(Redactor::secrets_in_environment());
    if let Some(lock) = store.try_lock()? {
        let (journal, _) = Journal::open(folder, lock, redactor, Box::new(|_, _| {}))?;
        return answer.record(&journal, id).map(|()| Delivery::Stored);
    }
    let exchange = async {
        let token = std::fs::read_to_string(store.dir().join(TOKEN))?;
        let (_link, path) = short_path(store.dir())?;
        let mut stream = UnixStream::connect(path).await?;
        stream
            .write_all(&serde_json::to_vec(&Request {
                token,
                id: id.into(),
                answer,
            })?)
            .await?;
        stream.shutdown().await?;
        let mut reply = Vec::new();
        stream.read_to_end(&mut reply).await?;
        std::io::Result::Ok(serde_json::from_slice::<Option<(String, Option<String>)>>(
            &reply,
        )?)
    };
    match tokio::time::timeout(DEADLINE, exchange).await {
        Ok(Ok(None)) => Ok(Delivery::ToLiveTeam),
        Ok(Ok(Some((message, hint)))) => Err(Error {
            hint,
            ..Error::input(message)
        }),
        _ => Err(Error::environment(
            "the team did not take the answer; it may be starting or stopping",
        )
        .hint("Try again in a moment.")),
    }
}

/// Returns the future that serves the socket.
pub fn listen(store: &Store, roster: Roster) -> Result<impl Future<Output = ()> + use<>> {
    let bind = || -> std::io::Result<(UnixListener, String)> {
        let mut random = [0; 32];
        std::fs::File::open("/dev/urandom")?.read_exact(&mut random)?;
        std::fs::write(store.dir().join(TOKEN), digest(random))?;
        let (_link, path) = short_path(store.dir())?;
        // One that is still there was left by a dead run: we hold the lock.
        let _ = std::fs::remove_file(&path);
        Ok((UnixListener::bind(path)?, digest(random)))
    };
    let (listener, token) = bind().or_could_not("open the team's control socket")?;
    Ok(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let served = tokio::time::timeout(DEADLINE, serve(stream, &token, &roster)).await;
            tracing::debug!(?served, "control request");
        }
    })
}

async fn serve(mut stream: UnixStream, token: &str, roster: &Roster) -> std::io::Result<()> {
    let mut bytes = Vec::new();
    (&mut stream)
        .take(LARGEST_REQUEST)
        .read_to_end(&mut bytes)
        .await?;
    let Request {
        token: given,
        id,
        answer,
    } = serde_json::from_slice(&bytes)?;
    if given != token {
        return Err(std::io::ErrorKind::PermissionDenied.into());
    }
    let (receipt, received) = oneshot::channel();
    roster.tell_lead(LeadMessage::Answered {
        id,
        answer,
        receipt,
    });
    let refusal = received
        .await
        .map_err(std::io::Error::other)?
        .err()
        .map(|error| (error.message, error.hint));
    stream.write_all(&serde_json::to_vec(&refusal)?).await
}

/// A socket's path may have only about 100 bytes, so it is reached through a short-lived link.
fn short_path(dir: &Path) -> std::io::Result<(TempDir, PathBuf)> {
    let folder = tempfile::tempdir_in("/tmp").or_else(|_| tempfile::tempdir())?;
    let link = folder.path().join("run");
    std::os::unix::fs::symlink(dir, &link)?;
    Ok((folder, link.join(SOCKET)))
}
