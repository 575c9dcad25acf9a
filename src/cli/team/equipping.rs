//! What `team try` and `team land` both need: the run's settings, a sandbox, and a clean end on Ctrl-C.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::cli::Session;
use crate::config::Folders;
use crate::error::{Context, Result};
use crate::journal::Charter;
use crate::repo::Repo;
use crate::sandbox::Backend;
use crate::team::consented_sandbox;
use crate::text::Redactor;
use crate::verify::{Cache, Verifier};

pub struct Equipped {
    pub verifier: Verifier,
    pub redactor: Redactor,
    /// Whether the sandbox has a loopback of its own.
    pub is_private: bool,
    _cache: Cache,
}

impl Equipped {
    /// Settings are read where the run read them, wherever the user now stands.
    pub async fn for_run(session: &Session, charter: &Charter) -> Result<Self> {
        crate::cli::session::log_to_terminal();
        let repo = match charter.checkout.is_dir() {
            true => Repo::discover(&charter.checkout).await?,
            false => session.repo().await?,
        };
        repo.check_filters().await?;
        let (folders, console) = (Folders::find()?, &session.console);
        let config = session.config.as_ref().or(charter.config.as_ref());
        let settings = session
            .settings(&folders, Some(&repo), config.map(|path| path.as_path()))
            .await?;
        let launcher = consented_sandbox(&settings, &folders, console).await?;
        let backend = launcher.backend();
        if !backend.gaps().is_empty() {
            console.aside(&format!(
                "note: the sandbox is {backend}. {}",
                backend.gaps().join(" ")
            ));
        }
        let cache = Cache::beside_any_team(&folders, &repo)?;
        let verifier = Verifier::new(&repo, &settings, &folders, launcher, &cache).await?;
        verifier.workspaces.clones.work_on(&charter.branch);
        crate::cli::verify::tell_of_waits(&verifier, console);
        Ok(Self {
            redactor: verifier.workspaces.workshop.redactor(),
            verifier,
            is_private: backend == Backend::Bubblewrap && !settings.sandbox.network,
            _cache: cache,
        })
    }

    /// `None` if a signal ended the work. Either way its sandboxes and clones are gone.
    pub async fn until<T>(
        &self,
        signals: Signals,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let Signals([mut int, mut term, mut hup]) = signals;
        let result = tokio::select! {
            result = Box::pin(work) => result.map(Some),
            _ = int.recv() => Ok(None),
            _ = term.recv() => Ok(None),
            _ = hup.recv() => Ok(None),
        };
        let _ = self.verifier.tidy().await;
        result.map_err(|mut error| {
            error.message = self.redactor.redact(&error.message);
            error
        })
    }
}

/// Once it is made, these signals no longer end the process.
pub struct Signals([Signal; 3]);

impl Signals {
    pub fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).or_could_not("listen for signals");
        Ok(Self([
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        ]))
    }
}
