//! Listens for whatever asks a run to stop: a signal, or `autobots team stop`.

use tokio::signal::unix::{Signal, SignalKind, signal};

use autobots_core::error::{ErrorContext, Result};

/// Listeners for SIGINT, SIGTERM and SIGHUP. Once they exist, those signals no longer kill the process.
pub struct StopSignals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Signal,
}

/// Who stopped the run, which decides whether the human needs a notice of it.
#[derive(PartialEq, Eq)]
pub enum StoppedBy {
    /// Ctrl-C or `autobots team stop`, so they need no notice of it.
    TheHuman,
    /// Such as a closed terminal, or a machine that shuts down.
    SomethingElse,
}

impl StopSignals {
    pub fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).or_could_not("listen for signals");
        Ok(Self {
            interrupt: listen(SignalKind::interrupt())?,
            terminate: listen(SignalKind::terminate())?,
            hangup: listen(SignalKind::hangup())?,
        })
    }

    /// Waits for a signal, or for `command`, which ends on `autobots team stop`.
    pub async fn or(&mut self, command: impl Future<Output = ()>) -> StoppedBy {
        tokio::select! {
            _ = self.terminate.recv() => StoppedBy::SomethingElse,
            _ = self.hangup.recv() => StoppedBy::SomethingElse,
            _ = self.interrupt.recv() => StoppedBy::TheHuman,
            () = command => StoppedBy::TheHuman,
        }
    }
}
