//! One job on its way through Temporal: start it, look at it, get its result, withdraw it.

use std::time::Duration;

use serde_json::Value;
use temporalio_client::errors::{
    WorkflowGetResultError, WorkflowInteractionError, WorkflowStartError,
};
use temporalio_client::{
    RetryOptions, RpcOptions, UntypedWorkflow, WorkflowDescribeOptions, WorkflowGetResultOptions,
    WorkflowIdConflictPolicy, WorkflowStartOptions, WorkflowTerminateOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::PendingActivityState;

use super::link::{Link, is_passing};
use super::payload::{JobRequest, read_reply};
use super::workflow::AutobotsJob;
use autobots_core::error::{Error, Result};
use autobots_core::text::shell_word;
use autobots_host::http::root_cause;

/// The handle of one job in Temporal.
pub struct RemoteJob<'a> {
    pub link: &'a Link,
    pub id: &'a str,
}

/// Whether a job is running on a worker, or is held up.
#[derive(PartialEq)]
pub enum Progress {
    /// Why nothing happens, and what would help.
    Held(String),
    /// The time of the worker's last heartbeat.
    Running(Option<i64>),
}

fn patiently() -> RpcOptions {
    let for_ever = RetryOptions::builder()
        .max_retries(0)
        .max_elapsed_time(None)
        .build();
    RpcOptions::builder().retry_options(for_ever).build()
}

fn briefly() -> RpcOptions {
    RpcOptions::builder()
        .retry_options(RetryOptions::no_retries())
        .timeout(Duration::from_secs(3))
        .build()
}

impl RemoteJob<'_> {
    fn workflow(&self) -> String {
        format!("autobots-{}", self.id)
    }

    /// Starts the job and waits for its reply, through any number of restarts of the server.
    pub async fn carry(&self, request: &JobRequest) -> Result<Value> {
        let input = request.write()?;
        let client = self.link.client().await?;
        let options = WorkflowStartOptions::new(self.link.settings.queue.clone(), self.workflow())
            .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
            .execution_timeout(request.lifetime())
            .static_summary(request.job.title())
            .rpc_options(patiently())
            .build();
        let handle = client
            .start_workflow(AutobotsJob::run, input, options)
            .await
            .map_err(|error| match error {
                WorkflowStartError::Rpc(status) => self.link.explain(&status),
                other => Error::environment(format!("could not send a job: {other}")),
            })?;
        loop {
            let options = WorkflowGetResultOptions::builder()
                .rpc_options(patiently())
                .build();
            return match handle.get_result(options).await {
                Ok(reply) => read_reply(reply),
                // A long poll has ended, as when this machine slept.
                Err(WorkflowGetResultError::Rpc(status)) if is_passing(&status) => continue,
                Err(
                    WorkflowGetResultError::Rpc(status) | WorkflowGetResultError::NotFound(status),
                ) => Err(self.link.explain(&status)),
                Err(other) => Err(Error::outage(format!(
                    "no worker could finish {}: {}",
                    request.job.title(),
                    root_cause(&other)
                ))
                .hint("Look at what the workers printed, mend that, and try again.")),
            };
        }
    }

    pub async fn look(&self) -> Progress {
        let Some(client) = self.link.connected() else {
            return Progress::Held(self.link.unreachable());
        };
        let handle = client.get_workflow_handle::<UntypedWorkflow>(self.workflow());
        let seen = handle
            .describe(
                WorkflowDescribeOptions::builder()
                    .rpc_options(briefly())
                    .build(),
            )
            .await;
        let server = &self.link.server;
        let queue = &self.link.settings.queue;
        let activities = match &seen {
            Ok(seen) => &seen.raw().pending_activities[..],
            Err(WorkflowInteractionError::NotFound(_)) => &[],
            Err(_) => {
                return Progress::Held(format!(
                    "The Temporal server at {server} cannot be reached: it has stopped answering"
                ));
            }
        };
        match activities
            .iter()
            .find(|activity| activity.state() == PendingActivityState::Started)
        {
            Some(activity) => {
                Progress::Running(activity.last_heartbeat_time.map(|time| time.seconds))
            }
            None => Progress::Held(format!(
                "No worker has taken the job: none is listening on the queue {queue} at {server}, or all are busy. \
                 Start one with `autobots worker --server {} --queue {} --remote ADDRESS`",
                shell_word(server),
                shell_word(queue)
            )),
        }
    }

    /// Takes the job off the queue. If the server cannot be told, the job ends by itself, since its commits are gone.
    pub async fn withdraw(&self) {
        if let Ok(Some(client)) = self.link.client_if_up().await {
            let handle = client.get_workflow_handle::<UntypedWorkflow>(self.workflow());
            let options = WorkflowTerminateOptions::builder()
                .reason("its sender no longer needs it")
                .rpc_options(briefly());
            let _ = handle.terminate(options.build()).await;
        }
    }
}

/// A job's id: hexadecimal, and never the same twice.
pub fn new_id() -> String {
    use std::hash::BuildHasher;
    let random = || std::hash::RandomState::new().hash_one(std::time::SystemTime::now());
    format!("{:016x}{:016x}", random(), random())
}
