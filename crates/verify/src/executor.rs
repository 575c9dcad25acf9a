//! Where checks run: on this machine, unless the Verifier has been given an executor.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::Value;

use super::Verifier;
use super::job::Job;
use autobots_core::error::Result;

/// Shows a line to the human.
pub type Teller = Arc<dyn Fn(String) + Send + Sync>;

/// Runs a Verifier's jobs on other machines.
pub trait Executor: Send + Sync {
    /// The job's result, as JSON. Dropping the future withdraws the job.
    fn run(&self, job: Job) -> BoxFuture<'_, Result<Value>>;
    /// Where checks go, or why they cannot.
    fn describe(&self) -> Result<String>;
    /// Tries the way to the other machines, and says what it found.
    fn examine(&self) -> BoxFuture<'_, Result<Vec<String>>>;
    /// Says where to tell of long waits, in a command that has no watchers.
    fn tell_through(&self, teller: Teller);
    /// Withdraws the jobs that were cut off. Gives a warning if any is left.
    fn recall(&self) -> BoxFuture<'_, Option<String>>;
}

impl Verifier {
    /// Refuses settings under which no check could run. Gives a line if checks run anywhere but in the usual sandbox.
    pub async fn readiness(&self) -> Result<Option<String>> {
        match &self.executor {
            Some(executor) => executor.describe().map(Some),
            None => self.workspaces.setup_context.try_image().await,
        }
    }

    /// Withdraws the jobs that were cut off, once it is awaited. Gives a warning if any is left.
    pub fn recall(&self) -> impl Future<Output = Option<String>> + use<> {
        let executor = self.executor.clone();
        async move { executor?.recall().await }
    }

    /// Withdraws the jobs that were cut off, and removes the clones. Gives a warning if any job is left.
    pub async fn tidy(&self) -> Option<String> {
        let _ = self.workspaces.clones.remove_all().await;
        self.recall().await
    }
}
