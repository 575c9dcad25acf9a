//! What `team try`, `team land` and `team pr` all need: the run's settings, a sandbox, and a clean end on Ctrl-C.

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::cli::Session;
use crate::run::preflight::consented_sandbox;
use autobots_config::UserFolders;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::Redactor;
use autobots_git::Repo;
use autobots_journal::RunSpec;
use autobots_sandbox::SandboxBackend;
use autobots_verify::{CloneCache, Verifier};

/// A Verifier with an earlier run's settings, for a command that runs that run's code with no team.
pub struct EquippedRun {
    pub verifier: Verifier,
    pub redactor: Redactor,
    /// Whether the sandbox has a loopback of its own.
    pub is_private: bool,
    _cache: CloneCache,
}

impl EquippedRun {
    /// Reads the settings from the checkout where the run was started, wherever the user now stands.
    pub async fn for_run(session: &Session, run_spec: &RunSpec) -> Result<Self> {
        crate::cli::session::log_to_terminal();
        let repo = if run_spec.checkout.is_dir() {
            Repo::discover(&run_spec.checkout).await?
        } else {
            session.repo().await?
        };
        repo.check_filters().await?;
        let folders = UserFolders::find()?;
        let console = &session.console;
        let config = session.config.as_ref().or(run_spec.config.as_ref());
        let settings = session
            .settings(&folders, Some(&repo), config.map(|path| path.as_path()))
            .await?;
        let launcher = consented_sandbox(&settings, &folders, console).await?;
        let backend = launcher.backend();
        if backend.needs_consent() {
            console.aside(&format!(
                "note: the sandbox is {backend}. {}",
                backend.gaps().join(" ")
            ));
        }
        let cache = CloneCache::beside_any_team(launcher.folders(), &repo)?;
        let verifier =
            crate::run::executor::new_verifier(&repo, &settings, &folders, launcher, &cache)
                .await?;
        verifier.workspaces.clones.work_on(&run_spec.branch);
        crate::cli::verify::tell_of_waits(&verifier, console);
        Ok(Self {
            redactor: verifier.workspaces.setup_context.redactor(),
            verifier,
            is_private: backend == SandboxBackend::Bubblewrap && !settings.sandbox.network,
            _cache: cache,
        })
    }

    /// Runs `work`, and gives `None` if a signal ends it first. Either way, its sandboxes and clones are then removed.
    pub async fn until<T>(
        &self,
        signals: Signals,
        work: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        let result = tokio::select! {
            result = Box::pin(work) => result.map(Some),
            () = signals.first() => Ok(None),
        };
        let _ = self.verifier.tidy().await;
        result.map_err(|mut error| {
            error.message = self.redactor.redact(&error.message);
            error
        })
    }
}

/// Listeners for SIGINT, SIGTERM and SIGHUP. Once they exist, those signals no longer end the process.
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

    /// Waits for any one of them.
    pub async fn first(self) {
        let Self([mut int, mut term, mut hup]) = self;
        tokio::select! {
            _ = int.recv() => {}
            _ = term.recv() => {}
            _ = hup.recv() => {}
        }
    }
}
