//! Carries the human's commands to a team, whether or not it is running.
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

use super::human_commands::HumanCommand;
use crate::team::addresses::ActorAddresses;
use crate::team::messages::LeadMessage;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{Redactor, digest};
use autobots_journal::{Journal, RunStore};

const SOCKET: &str = "control.sock";
const TOKEN: &str = "control.token";
const DEADLINE: Duration = Duration::from_secs(10);
/// How long `stop` waits for the team to go. It is above the clean-up's own deadline.
const STOPPING: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_millis(50);
const LARGEST_REQUEST: u64 = 1024 * 1024;

/// How a human's command reached the run: through the live team's socket, or straight into the journal.
pub enum Delivery {
    ToLiveTeam,
    /// No team is running, so the command is in the journal, and takes effect on a resume.
    Stored,
}

/// What the socket needs to carry out a command. It is empty until the run has a journal.
pub type LiveTeam = OnceLock<(Arc<Journal>, ActorAddresses)>;

#[derive(Serialize, Deserialize)]
enum ControlRequest {
    Command(HumanCommand),
    Ping,
    Stop,
}

#[derive(Serialize, Deserialize, PartialEq)]
enum ControlResponse {
    Done,
    Starting,
    Refused {
        message: String,
        hint: Option<String>,
    },
}

pub async fn deliver(store: &RunStore, human_command: HumanCommand) -> Result<Delivery> {
    let folder = store.require_current()?;
    let since = Instant::now();
    while since.elapsed() < DEADLINE {
        if let Some(lock) = store.try_lock()? {
            let redactor = Redactor::new(autobots_host::environment::secrets_in_environment());
            super::secrets::learn_secrets(&redactor, &folder.run_spec()?).await;
            let (journal, _) = Journal::open(folder, lock, redactor, Box::new(|_, _| {}))?;
            return human_command.record(&journal).map(|()| Delivery::Stored);
        }
        // Only a command that was surely not taken is sent again, so that none is recorded twice.
        let Ok(stream) = connect(store).await else {
            sleep(RETRY).await;
            continue;
        };
        match exchange(
            store,
            stream,
            &ControlRequest::Command(human_command.clone()),
        )
        .await
        {
            Ok(ControlResponse::Done) => return Ok(Delivery::ToLiveTeam),
            Ok(ControlResponse::Refused { message, hint }) => {
                return Err(Error {
                    hint,
                    ..Error::input(message)
                });
            }
            Ok(ControlResponse::Starting) => sleep(RETRY).await,
            Err(_) => break,
        }
    }
    Err(
        Error::environment("the team did not answer; it may be starting or stopping")
            .hint("Look at `autobots team inbox`, and try again in a moment."),
    )
}

/// Whether a live team has got as far as its journal.
pub async fn is_under_way(store: &RunStore) -> bool {
    ask(store, &ControlRequest::Ping)
        .await
        .is_ok_and(|response| response == ControlResponse::Done)
}

/// Returns once the team has gone, and says whether there was one.
pub async fn stop(store: &RunStore) -> Result<bool> {
    let was_live = store.is_live();
    let since = Instant::now();
    let mut was_told = false;
    while store.is_live() {
        if since.elapsed() > STOPPING {
            return Err(Error::environment("the team has not stopped after a minute").resume_hint("End its process with `kill -9`. `autobots team resume` carries on even after that."));
        }
        was_told = was_told || ask(store, &ControlRequest::Stop).await.is_ok();
        sleep(RETRY).await;
    }
    Ok(was_live)
}

async fn connect(store: &RunStore) -> io::Result<UnixStream> {
    let (_link, path) = short_path(store.dir())?;
    UnixStream::connect(path).await
}

async fn ask(store: &RunStore, request: &ControlRequest) -> io::Result<ControlResponse> {
    exchange(store, connect(store).await?, request).await
}

async fn exchange(
    store: &RunStore,
    mut stream: UnixStream,
    request: &ControlRequest,
) -> io::Result<ControlResponse> {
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
pub fn listen<'a>(
    store: &RunStore,
    team: &'a LiveTeam,
) -> Result<impl Future<Output = ()> + use<'a>> {
    let bind = || -> io::Result<(UnixListener, String)> {
        let mut random = [0; 32];
        File::open("/dev/urandom")?.read_exact(&mut random)?;
        fs::write(store.dir().join(TOKEN), digest(random))?;
        let (_link, path) = short_path(store.dir())?;
        // A socket that is still there was left by a dead run, since this process holds the lock.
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

/// Answers one request, and says whether it was to stop.
async fn serve(mut stream: UnixStream, token: &str, team: &LiveTeam) -> io::Result<bool> {
    let mut bytes = Vec::new();
    (&mut stream)
        .take(LARGEST_REQUEST)
        .read_to_end(&mut bytes)
        .await?;
    let (given, request): (String, ControlRequest) = serde_json::from_slice(&bytes)?;
    if given != token || stream.peer_cred()?.uid() != nix::unistd::geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let stops = matches!(request, ControlRequest::Stop);
    let response = match (request, team.get()) {
        (ControlRequest::Stop, _) | (ControlRequest::Ping, Some(_)) => ControlResponse::Done,
        (_, None) => ControlResponse::Starting,
        (ControlRequest::Command(human_command), Some((journal, addresses))) => {
            match human_command.record(journal) {
                Ok(()) => {
                    addresses.tell_lead(LeadMessage::Look);
                    ControlResponse::Done
                }
                Err(Error { message, hint, .. }) => ControlResponse::Refused { message, hint },
            }
        }
    };
    stream.write_all(&serde_json::to_vec(&response)?).await?;
    Ok(stops)
}

/// A short path to the socket in `dir`, through a temporary link. A socket's path may have only about 100 bytes.
fn short_path(dir: &Path) -> std::io::Result<(TempDir, PathBuf)> {
    let folder = tempfile::tempdir_in("/tmp").or_else(|_| tempfile::tempdir())?;
    let link = folder.path().join("run");
    std::os::unix::fs::symlink(dir, &link)?;
    Ok((folder, link.join(SOCKET)))
}
