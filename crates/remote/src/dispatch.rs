//! The sender's side: push a job's commits, wait for a worker in plain sight, and take the commits back.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde_json::Value;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio::sync::RwLock;
use tokio::time::{sleep, timeout};

use super::link::Link;
use super::outstanding::{Note, Sent};
use super::payload::{JobRequest, Terms};
use super::remote_job::{Progress, RemoteJob, new_id};
use super::workflow::HEARTBEAT;
use autobots_config::Settings;
use autobots_core::error::{Error, Result};
use autobots_core::text::{Redactor, digest, duration, headline, listed};
use autobots_git::Repo;
use autobots_host::activity::{CHECK, Heartbeat, WaitReason, track};
use autobots_verify::job::Job;
use autobots_verify::{Executor, Teller};
use futures::FutureExt;
use futures::future::BoxFuture;

/// A command with no watchers speaks up after this long.
const TELL_AFTER: Duration = Duration::from_secs(4);
const CLEAN_UP: Duration = Duration::from_secs(20);

/// The executor that sends each of the Verifier's jobs to a worker, and waits for its result.
#[derive(Clone)]
pub struct Dispatch(Arc<JobSender>);

struct JobSender {
    repo: Repo,
    settings: Settings,
    /// A fault in the settings matters only to a command that sends a job.
    link: Result<Link>,
    notes: PathBuf,
    teller: OnceLock<Teller>,
    /// Each job in flight holds a read lock, so that the last clean-up can wait for them all to end.
    in_flight: RwLock<()>,
}

impl Executor for Dispatch {
    fn run(&self, job: Job) -> BoxFuture<'_, Result<Value>> {
        self.send(job).boxed()
    }

    fn describe(&self) -> Result<String> {
        let link = self.0.link()?;
        Ok(format!(
            "Checks run on workers: queue {} at {}, with commits handed over through {}.",
            link.settings.queue,
            link.server,
            Redactor::default().redact(self.0.remote())
        ))
    }

    fn examine(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        self.examine_queue().boxed()
    }

    fn tell_through(&self, teller: Teller) {
        let _ = self.0.teller.set(teller);
    }

    fn recall(&self) -> BoxFuture<'_, Option<String>> {
        self.withdraw_all().boxed()
    }
}

impl Dispatch {
    pub fn new(repo: &Repo, settings: &Settings, cache: &Path) -> Self {
        Self(Arc::new(JobSender {
            repo: repo.clone(),
            settings: settings.clone(),
            link: Link::new(&settings.workers, &host_name()),
            notes: cache.join("jobs"),
            teller: OnceLock::new(),
            in_flight: RwLock::default(),
        }))
    }

    /// Tries the remote and the server, and says who has lately asked for jobs.
    async fn examine_queue(&self) -> Result<Vec<String>> {
        let sender = &self.0;
        let link = self.0.link()?;
        sender
            .repo
            .try_remote(sender.remote())
            .await
            .map_err(about_remote)?;
        let Some(client) = link.client_if_up().await? else {
            return Err(Error::environment(link.unreachable())
                .hint("Start it, or check `server` under [workers]."));
        };
        let request = DescribeTaskQueueRequest {
            namespace: link.settings.namespace.clone(),
            task_queue: Some(TaskQueue {
                name: link.settings.queue.clone(),
                ..TaskQueue::default()
            }),
            ..DescribeTaskQueueRequest::default()
        };
        let queue = client
            .clone()
            .describe_task_queue(request.into_request())
            .await;
        let pollers = queue
            .map_err(|status| link.explain(&status))?
            .into_inner()
            .pollers;
        if pollers.is_empty() {
            return Err(Error::environment(format!(
                "no worker is listening on the queue {}",
                link.settings.queue
            ))
            .hint("Start one with `autobots worker`."));
        }
        let names = listed(pollers.iter().map(|poller| headline(&poller.identity, 80)));
        Ok(vec![
            self.describe()?,
            format!("seen in the last five minutes: {names}"),
        ])
    }

    async fn send(&self, job: Job) -> Result<Value> {
        let shown = format!("{}, on a worker", job.title());
        track(CHECK, &shown, self.0.send(job), |result| match result {
            Ok(_) => (true, "the worker answered".into()),
            Err(error) => (false, error.message.clone()),
        })
        .await
    }

    /// Withdraws every job that was cut off, by this process or by an earlier one. Gives a warning if it cannot.
    async fn withdraw_all(&self) -> Option<String> {
        let work = async {
            let _quiet = self.0.in_flight.write().await;
            self.0.sweep().await
        };
        let why = match timeout(CLEAN_UP, work).await {
            Ok(result) => result.err()?.message,
            Err(_) => "it took too long".into(),
        };
        Some(format!(
            "Some refs under refs/autobots/jobs are still in the workers' remote: {why}. The next job removes them."
        ))
    }
}

impl JobSender {
    fn link(&self) -> Result<&Link> {
        if !self.settings.verify.env_files.is_empty() {
            return Err(Error::input("`env_files` under [verify] holds your real secrets, which are never sent to a worker")
                .hint("Give checks test values with `env` under [verify], or take [workers] out of your settings."));
        }
        self.link.as_ref().map_err(Error::clone)
    }

    fn remote(&self) -> &str {
        self.settings.workers.remote.as_deref().unwrap_or_default()
    }

    async fn send(&self, job: Job) -> Result<Value> {
        let link = self.link()?;
        let id = new_id();
        let first = job.commits()[0].clone();
        if let Some(what) = self.repo.beyond_workers(&first).await? {
            return Err(Error::outage(format!(
                "this repo has {what}, and workers cannot fetch those"
            ))
            .hint("Take [workers] out of your settings, to run checks on this machine."));
        }
        let job_refs = self.repo.job_refs(&id, &job.commits()).await?;
        let terms = Terms {
            id: id.clone(),
            project: digest(format!(
                "{} {}",
                host_name(),
                self.repo.common_dir.display()
            ))[..16]
                .into(),
            verify: self.settings.verify.clone(),
            command_secs: self.settings.limits.command_secs,
        };
        let request = JobRequest::new(terms, job);
        request.write()?;

        let _in_flight = self.in_flight.read().await;
        // What cannot be removed now stays noted, and `recall` reports it.
        let _ = self.sweep().await;
        let note = Note::write(
            &self.notes,
            Sent {
                id: id.clone(),
                remote: self.remote().into(),
                job_refs,
            },
        )?;
        self.repo
            .hand_over(self.remote(), &note.sent.job_refs)
            .await
            .map_err(about_remote)?;
        let remote_job = RemoteJob { link, id: &id };
        let result = tokio::select! {
            result = remote_job.carry(&request) => result,
            error = self.await_job(&remote_job) => Err(error),
        };
        if result.is_err() {
            remote_job.withdraw().await;
        }
        let _ = self.take_back(note).await;
        result
    }

    /// Shows how the job stands, and ends only when it has been held up for too long.
    async fn await_job(&self, remote_job: &RemoteJob<'_>) -> Error {
        let next = async || {
            sleep(HEARTBEAT).await;
            remote_job.look().await
        };
        let heartbeat = Heartbeat::current();
        let limit = self.settings.workers.wait_secs;
        let mut progress = next().await;
        let mut moved = Instant::now();
        let mut beat = None;
        loop {
            progress = match &progress {
                Progress::Running(latest) => {
                    if std::mem::replace(&mut beat, *latest) != *latest {
                        heartbeat.alive();
                    }
                    moved = Instant::now();
                    next().await
                }
                Progress::Held(why) => {
                    let wait = async {
                        let began = Instant::now();
                        let mut teller = self.teller.get();
                        while moved.elapsed().as_secs() < limit {
                            let now = next().await;
                            if now != progress {
                                return Some(now);
                            } else if let Some(tell) =
                                teller.take_if(|_| began.elapsed() >= TELL_AFTER)
                            {
                                tell(format!(
                                    "{why}. The job waits, and nothing runs on this machine in its place."
                                ));
                            }
                        }
                        None
                    };
                    match heartbeat.waiting(WaitReason::Worker, why, wait).await {
                        Some(now) => now,
                        None => {
                            return Error::outage(format!("a job has waited {} for a worker. {why}.", duration(limit)))
                                .resume_hint("Then try again; for a team, that is `autobots team resume`. `wait_secs` under [workers] sets how long a job waits.");
                        }
                    }
                }
            };
        }
    }

    async fn sweep(&self) -> Result<()> {
        let mut result = Ok(());
        for note in Note::abandoned(&self.notes) {
            if let Ok(link) = &self.link {
                RemoteJob {
                    link,
                    id: &note.sent.id,
                }
                .withdraw()
                .await;
            }
            result = result.and(self.take_back(note).await);
        }
        result
    }

    async fn take_back(&self, note: Note) -> Result<()> {
        self.repo
            .take_back(&note.sent.remote, &note.sent.job_refs)
            .await?;
        note.discard();
        Ok(())
    }
}

fn about_remote(error: Error) -> Error {
    Error::outage(format!("could not reach the workers' git remote: {}", error.message))
        .hint("Check `remote` under [workers], and that git can push there without asking for a password.")
}

/// What a worker or a sender is called, unless it is given a name.
pub fn host_name() -> String {
    nix::unistd::gethostname().map_or("unnamed".into(), |name| name.to_string_lossy().into_owned())
}
