//! Bounds how many checks run at once. A job waits for one core, and takes more only if they are free.

use tokio::sync::{Semaphore, SemaphorePermit};

use autobots_config::Settings;
use autobots_host::activity::{Heartbeat, WaitReason};
use autobots_sandbox::{SandboxBackend, SandboxLauncher};

/// The permits that bound how many checks run at once on this machine.
pub struct Cores(Semaphore);

/// The permit to run one check, which is given back when it is dropped.
pub type Core<'a> = SemaphorePermit<'a>;

impl Cores {
    pub fn new(count: usize) -> Self {
        Self(Semaphore::new(count))
    }

    /// How many checks may run at once. On a shared loopback that is one, because two checks could fail each other,
    /// which would pass for noticing a mutant.
    pub fn usable(launcher: &SandboxLauncher, settings: &Settings) -> usize {
        if launcher.backend() == SandboxBackend::Bubblewrap && !settings.sandbox.network {
            std::thread::available_parallelism().map_or(1, usize::from)
        } else {
            1
        }
    }

    /// Waits for a core, first come, first served. A tool call that waits here is not taken for stuck.
    pub async fn one(&self) -> Core<'_> {
        match self.0.try_acquire() {
            Ok(core) => core,
            Err(_) => Heartbeat::current()
                .waiting(WaitReason::Calls, "", self.0.acquire())
                .await
                .expect("the semaphore is never closed"),
        }
    }

    /// Takes up to `most` cores that are free, and none for which a job waits.
    pub fn spare(&self, most: usize) -> Vec<Core<'_>> {
        (0..most).map_while(|_| self.0.try_acquire().ok()).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures::poll;

    use super::*;

    #[tokio::test]
    async fn a_job_waits_for_a_core_and_comes_before_a_spare_lane() {
        let cores = Cores::new(3);
        let first = cores.one().await;
        let lanes = cores.spare(5);
        assert_eq!(lanes.len(), 2);

        let mut second = pin!(cores.one());
        assert!(poll!(&mut second).is_pending());
        drop(first);
        assert!(cores.spare(5).is_empty());
        let _second = second.await;
        drop(lanes);
        assert_eq!(cores.spare(5).len(), 2);
    }
}
