//! One job as Temporal sees it: a workflow of one activity, which is tried again if its worker is lost.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityOptions, WorkflowContext, WorkflowResult};
use tokio::task::JoinSet;

use super::worker::RunningWorker;
use autobots_core::error::ErrorContext;

pub const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
pub const HEARTBEAT: Duration = Duration::from_secs(2);
/// A worker that has been silent for this long is lost.
const SILENCE: Duration = Duration::from_secs(12);
const ATTEMPTS: u32 = 5;

/// The Temporal workflow of one job.
#[workflow]
#[derive(Default)]
pub struct AutobotsJob;

#[workflow_methods]
impl AutobotsJob {
    /// The request stays plain JSON here, so that one which a worker cannot read gets an answer that says so.
    #[run]
    pub async fn run(ctx: &mut WorkflowContext<Self>, request: Value) -> WorkflowResult<Value> {
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST)
            .heartbeat_timeout(SILENCE)
            .retry_policy(RetryPolicy::builder().maximum_attempts(ATTEMPTS).build())
            .do_not_eagerly_execute(true)
            .build();
        Ok(ctx.execute_activity(Jobs::verify, request, options).await?)
    }
}

/// The Temporal activity through which a worker runs a job.
pub struct Jobs(pub Arc<RunningWorker>);

#[activities]
impl Jobs {
    /// An error here is this worker's own trouble, so Temporal offers the job again.
    #[activity]
    pub async fn verify(
        self: Arc<Self>,
        ctx: ActivityContext,
        request: Value,
    ) -> Result<Value, ActivityError> {
        // In a task of its own, so that parsing a large change cannot hold up a heartbeat.
        let running = self.0.clone();
        let mut work = JoinSet::new();
        work.spawn(async move { Box::pin(running.answer(request)).await });
        let mut beats = tokio::time::interval(HEARTBEAT);
        loop {
            tokio::select! {
                Some(reply) = work.join_next() => return Ok(reply.or_could_not("finish a job")??),
                () = ctx.cancelled() => {
                    work.shutdown().await;
                    return Err(ActivityError::cancelled());
                }
                _ = beats.tick() => ctx.record_heartbeat(()).await?,
            }
        }
    }
}
