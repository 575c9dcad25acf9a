//! Carries the human's orders to a team, whether or not it is running.
//!
//! A live team listens on a socket in the run's private folder. A request must come from the same
//! user, and carry a token from that folder, because not every sandbox can stop a command from
//! connecting to a socket.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};

use super::Order;
use super::lead::LeadMessage;
use super::supervisor::Roster;
use crate::error::{Context, Error, Result};
use crate::journal::{Journal, Store};
use crate::text::{Redactor, digest};

const SOCKET: &str = "control.sock";
const TOKEN: &str = "control.token";
const DEADLINE: Duration = Duration::from_secs(10);
/// Above the clean-up's own deadline.
const STOPPING: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(50);
const LARGEST_REQUEST: u64 = 1024 * 1024;

pub enum Delivery {
    ToLiveTeam,
    /// It is in the journal, and takes effect on a resume.
    Stored,
}

/// Empty until the run has a journal.
pub type Team = OnceLock<(Arc<Journal>, Roster)>;

#[derive(Serialize, Deserialize)]
enum Request {
    Order(Order),
    Ping,
    Stop,
}

#[derive(Serialize, Deserialize, PartialEq)]
enum Response {
    Done,
    Starting,
    Refused {
        message: String,
        hint: Option<String>,
    },
}

pub async fn deliver(store: &Store, order: Order) -> Result<Delivery> {
    let (folder, since) = (store.require_current()?, Instant::now());
    while since.elapsed() < DEADLINE {
        if let Some(lock) = store.try_lock()? {
            let redactor = Redactor::new(Redactor::secrets_in_environment());
            super::learn_secrets(&redactor, &folder.charter()?).await;
            let (journal, _) = Journal::open(folder, lock, redactor, Box::new(|_, _| {}))?;
            return order.record(&journal).map(|()| Delivery::Stored);
        }
        // Only an order that was surely not taken is sent again.
        let Ok(stream) = connect(store).await else {
            sleep(RETRY).await;
            continue;
        };
        match exchange(store, stream, &Request::Order(order.clone())).await {
            Ok(Response::Done) => return Ok(Delivery::ToLiveTeam),
            Ok(Response::Refused { message, hint }) => {
                return Err(Error {
                    hint,
                    ..Error::input(message)
                });
            }
            Ok(Response::Starting) => sleep(RETRY).await,
            Err(_) => break,
        }
    }
    Err(
        Error::environment("the team did not answer; it may be starting or stopping")
            .hint("Look at `autobots team inbox`, and try again in a moment."),
    )
}

/// Whether a live team has got as far as its journal.
pub async fn is_under_way(store: &Store) -> bool {
    ask(store, &Request::Ping)
        .await
        .is_ok_and(|response| response == Response::Done)
}

/// Returns once the team has gone, and says whether there was one.
pub async fn stop(store: &Store) -> Result<bool> {
    let (was_live, since) = (store.is_live(), Instant::now());
    let mut was_told = false;
    while store.is_live() {
        if since.elapsed() > STOPPING {
            return Err(Error::environment("the team has not stopped after a minute").hint("End its process with `kill -9`. `autobots team resume` carries on even after that."));
        }
        was_told = was_told || ask(store, &Request::Stop).await.is_ok();
        sleep(RETRY).await;
    }
    Ok(was_live)
}

async fn connect(store: &Store) -> io::Result<UnixStream> {
    let (_link, path) = short_path(store.dir())?;
    UnixStream::connect(path).await
}

async fn ask(store: &Store, request: &Request) -> io::Result<Response> {
    exchange(store, connect(store).await?, request).await
}

async fn exchange(
    store: &Store,
    mut stream: UnixStream,
    request: &Request,
) -> io::Result<Response> {
    let exchange = async {
        let token = fs::read_to_string(store.dir().join(TOKEN))?;
        stream
            .write_all(&serde_json::to_vec(&(token, request))?)
            .await?;
        stream.shutdown().await?;
        let mut response = Vec::new();
        stream.read_to_end(&mut response).await?;
        Ok(serde_json::from_slice(&response)?)
    };
    timeout(DEADLINE, exchange).await?
}

/// Returns the future that serves the socket, which ends when the human says to stop.
pub fn listen<'a>(store: &Store, team: &'a Team) -> Result<impl Future<Output = ()> + use<'a>> {
    let bind = || -> io::Result<(UnixListener, String)> {
        let mut random = [0; 32];
        File::open("/dev/urandom")?.read_exact(&mut random)?;
        fs::write(store.dir().join(TOKEN), digest(random))?;
        let (_link, path) = short_path(store.dir())?;
        // One that is still there was left by a dead run: we hold the lock.
        let _ = fs::remove_file(&path);
        let listener = UnixListener::bind(path)?;
        for (name, mode) in [("", 0o700), (SOCKET, 0o600), (TOKEN, 0o600)] {
            fs::set_permissions(store.dir().join(name), Permissions::from_mode(mode))?;
        }
        Ok((listener, digest(random)))
    };
    let (listener, token) = bind().or_could_not("open the team's control socket")?;
    Ok(async move {
        loop {
            let served = async {
                let (stream, _) = listener.accept().await?;
                timeout(DEADLINE, serve(stream, &token, team)).await?
            };
            match served.await {
                Ok(true) => return,
                Ok(false) => {}
                Err(error) => {
                    tracing::warn!(%error, "a control request failed");
                    sleep(RETRY).await;
                }
            }
        }
    })
}

/// Says whether the request was to stop.
async fn serve(mut stream: UnixStream, token: &str, team: &Team) -> io::Result<bool> {
    let mut bytes = Vec::new();
    (&mut stream)
        .take(LARGEST_REQUEST)
        .read_to_end(&mut bytes)
        .await?;
    let (given, request): (String, Request) = serde_json::from_slice(&bytes)?;
    if given != token || stream.peer_cred()?.uid() != nix::unistd::geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let stops = matches!(request, Request::Stop);
    let response = match (request, team.get()) {
        (Request::Stop, _) | (Request::Ping, Some(_)) => Response::Done,
        (_, None) => Response::Starting,
        (Request::Order(order), Some((journal, roster))) => match order.record(journal) {
            Ok(()) => {
                roster.tell_lead(LeadMessage::Look);
                Response::Done
            }
            Err(Error { message, hint, .. }) => Response::Refused { message, hint },
        },
    };
    stream.write_all(&serde_json::to_vec(&response)?).await?;
    Ok(stops)
}

/// A socket's path may have only about 100 bytes, so it is reached through a short-lived link.
fn short_path(dir: &Path) -> std::io::Result<(TempDir, PathBuf)> {
    let folder = tempfile::tempdir_in("/tmp").or_else(|_| tempfile::tempdir())?;
    let link = folder.path().join("run");
    std::os::unix::fs::symlink(dir, &link)?;
    Ok((folder, link.join(SOCKET)))
}
