//! Bounds how many checks run at once. A job waits for one core, and takes more only if they are free.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::{BoxFuture, try_join_all};
use tokio::sync::{Semaphore, SemaphorePermit};

use autobots_config::Settings;
use autobots_host::activity::Heartbeat;
use autobots_sandbox::{SandboxBackend, SandboxLauncher};
use autobots_workspace::SetupError;

/// How many clones, called lanes, may work on one job at once.
const MOST_LANES: usize = 4;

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
        Heartbeat::current().permit(&self.0).await
    }

    /// The cores for the further lanes of a job that has one already, and work for `lanes` in all.
    pub fn more_lanes(&self, lanes: usize) -> Vec<Core<'_>> {
        self.spare(lanes.min(MOST_LANES).saturating_sub(1))
    }

    /// Takes up to `most` cores that are free, and none for which a job waits.
    pub fn spare(&self, most: usize) -> Vec<Core<'_>> {
        (0..most).map_while(|_| self.0.try_acquire().ok()).collect()
    }
}

/// Does `count` jobs, each in whichever lane is free, and returns their results in order.
pub async fn shared<L: Send, C: Sync, T>(
    lanes: &mut [&mut L],
    count: usize,
    context: &C,
    job: impl for<'a> Fn(&'a C, &'a mut L, usize) -> BoxFuture<'a, Result<T, SetupError>> + Sync,
) -> Result<Vec<T>, SetupError> {
    let next = &AtomicUsize::new(0);
    let job = &job;
    let mut work = Vec::new();
    for lane in lanes {
        work.push(async move {
            let mut done = Vec::new();
            while let Some(at) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < count)
            {
                done.push((at, job(context, lane, at).await?));
            }
            Ok::<_, SetupError>(done)
        });
    }
    let mut done: Vec<(usize, T)> = try_join_all(work).await?.into_iter().flatten().collect();
    done.sort_by_key(|(at, _)| *at);
    Ok(done.into_iter().map(|(_, result)| result).collect())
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
