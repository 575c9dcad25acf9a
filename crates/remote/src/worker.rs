//! The worker's side: take a job, fetch its commits, and run it with a Verifier like any other.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use serde_json::Value;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::IntoRequest;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker};
use tokio::signal::unix::{SignalKind, signal};

use super::link::Link;
use super::payload::{JobRequest, Terms, write_reply};
use super::remote_job::{RemoteJob, new_id};
use super::workflow::{AutobotsJob, HEARTBEAT, Jobs};
use autobots_config::Settings;
use autobots_config::UserFolders;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{Redactor, counted, headline};
use autobots_git::Repo;
use autobots_sandbox::SandboxLauncher;
use autobots_verify::cores::Cores;
use autobots_verify::job::{Job, WorkerState, platform, require_platform};
use autobots_verify::{CloneCache, Teller, Verifier};

/// How long a worker that was told to stop tries to give its jobs back.
const FAREWELL: Duration = Duration::from_secs(5);

/// All that a worker starts from.
pub struct WorkerOptions {
    pub name: String,
    pub jobs: Option<usize>,
    pub settings: Settings,
    pub folders: UserFolders,
    pub launcher: SandboxLauncher,
    pub teller: Teller,
}

/// What all the jobs on one worker share: its options, its connection and its cores.
pub struct RunningWorker {
    worker_options: WorkerOptions,
    link: Link,
    cores: Arc<Cores>,
}

/// Takes jobs until a signal comes.
pub async fn serve(worker_options: WorkerOptions) -> Result<()> {
    let usable = Cores::usable(&worker_options.launcher, &worker_options.settings);
    let slots = worker_options.jobs.map_or(usable, |jobs| jobs.min(usable));
    let running = Arc::new(RunningWorker {
        link: Link::new(&worker_options.settings.workers, &worker_options.name)?,
        cores: Arc::new(Cores::new(slots)),
        worker_options,
    });
    let worker_options = &running.worker_options;
    let link = &running.link;
    let (repo, lock) = running.depot("0").await?;
    repo.try_remote(running.remote()).await.map_err(|error| {
        Error::input(format!("could not reach the git remote: {}", error.message)).hint(
            "Give --remote a full address, from which git can fetch without asking for a password.",
        )
    })?;
    drop(lock);
    if link.client_if_up().await?.is_none() {
        (worker_options.teller)(format!("{}. Waiting for it.", link.unreachable()));
    }
    let client = link.client().await?.clone();
    let namespace = DescribeNamespaceRequest {
        namespace: link.settings.namespace.clone(),
        ..Default::default()
    };
    let known = client
        .clone()
        .describe_namespace(namespace.into_request())
        .await;
    known.map_err(|status| link.explain(&status))?;

    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(10))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .build();
    let options = temporalio_sdk::WorkerOptions::new(link.settings.queue.clone())
        .deployment_options(WorkerDeploymentOptions::from_build_id(
            env!("CARGO_PKG_VERSION").into(),
        ))
        .tuner(tuner)
        // A cached workflow would wait for its own worker, even a dead one.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .graceful_shutdown_period(Duration::ZERO)
        .register_activities(Jobs(running.clone()))
        .register_workflow::<AutobotsJob>()
        .or_could_not("start the worker")?
        .build();
    let runtime =
        Runtime::from_current_tokio(Default::default()).or_could_not("start the worker")?;
    let mut worker = Worker::new(&runtime, client, options).or_could_not("start the worker")?;

    let listen = |kind| signal(kind).or_could_not("listen for signals");
    let mut int = listen(SignalKind::interrupt())?;
    let mut term = listen(SignalKind::terminate())?;
    let shut_down = worker.shutdown_handle();
    let stop = async {
        tokio::select! { _ = int.recv() => {}, _ = term.recv() => {} }
        (worker_options.teller)("Stopping. Unfinished jobs go to another worker.".into());
        shut_down();
        tokio::time::sleep(FAREWELL).await;
    };
    (worker_options.teller)(format!(
        "The worker {} ({}, sandbox: {}) is listening on the queue {} at {}, for {} at once.",
        worker_options.name,
        platform(),
        worker_options.launcher.backend(),
        link.settings.queue,
        link.server,
        counted(slots, "job")
    ));
    tokio::select! {
        result = worker.run() => result.or_could_not("take jobs from Temporal"),
        () = stop => Ok(()),
    }
}

impl RunningWorker {
    /// A job that cannot be done anywhere gets a reply. An error is for what another worker might not meet.
    pub async fn answer(self: Arc<Self>, request: Value) -> Result<Value> {
        let name = &self.worker_options.name;
        let tell = &self.worker_options.teller;
        let began = Instant::now();
        let mut secrets = autobots_host::environment::secrets_in_environment();
        secrets.extend(self.link.key());
        let read = JobRequest::read(request).and_then(|request| {
            request
                .platform
                .iter()
                .try_for_each(|wanted| require_platform(wanted))?;
            Ok(request)
        });
        let JobRequest { terms, job, .. } = match read {
            Ok(request) => request,
            Err(error) => {
                tell(format!("Refused a job: {}.", headline(&error.message, 300)));
                return Ok(write_reply(Err(error), name, &Redactor::new(secrets)));
            }
        };
        let title = job.title();
        tell(format!("Took {title}."));
        let result = async {
            let (verifier, _cache) = self.verifier_for(terms, &job).await?;
            secrets.extend(verifier.workspaces.setup_context.secrets());
            let result = job.perform(&verifier).await;
            let _ = verifier.workspaces.clones.remove_all().await;
            match result {
                Err(error) if error.halts_the_run() => Err(error),
                result => Ok(result),
            }
        }
        .await;
        let redactor = Redactor::new(secrets);
        match result {
            Ok(result) => {
                tell(format!(
                    "Finished {title} in {:.1} s.",
                    began.elapsed().as_secs_f64()
                ));
                Ok(write_reply(result, name, &redactor))
            }
            Err(error) => {
                let why = redactor.redact(&error.to_string());
                tell(format!("Gave back {title}: {why}"));
                Err(Error::environment(format!("on the worker {name}: {why}")))
            }
        }
    }

    fn remote(&self) -> &str {
        self.link.settings.remote.as_deref().unwrap_or_default()
    }

    async fn depot(&self, project: &str) -> Result<(Repo, std::fs::File)> {
        Repo::exchange_repo(
            &self
                .worker_options
                .folders
                .cache
                .join("depots")
                .join(project),
        )
        .await
    }

    /// Makes the Verifier for a job. The sandbox, the registries and the remote are this machine's own: a job has
    /// no say in them.
    async fn verifier_for(
        self: &Arc<Self>,
        terms: Terms,
        job: &Job,
    ) -> Result<(Verifier, CloneCache)> {
        let (repo, lock) = self.depot(&terms.project).await?;
        repo.collect(self.remote(), &terms.id).await?;
        drop(lock);
        if let Some(commit) = job
            .commits()
            .into_iter()
            .find(|commit| repo.tree_of(commit).is_err())
        {
            return Err(Error::environment(format!("commit {} is not in its git remote", commit.short()))
                .hint("The worker's --remote and the sender's `remote` under [workers] must be the same repo."));
        }
        let WorkerOptions {
            folders,
            launcher,
            name,
            ..
        } = &self.worker_options;
        let mut settings = Settings {
            sandbox: self.worker_options.settings.sandbox.clone(),
            verify: terms.verify.clone(),
            ..Settings::default()
        };
        settings.verify.env_files.clear();
        settings.limits.command_secs = terms.command_secs;
        let cache = CloneCache::beside_any_team(launcher.folders(), &repo)?;
        let mut verifier =
            Verifier::new(&repo, &settings, folders, launcher.clone(), &cache).await?;
        verifier.workspaces.setup_context.try_image().await?;
        let running = self.clone();
        verifier.cores = self.cores.clone();
        verifier.worker_state = Some(WorkerState {
            name: name.clone(),
            offer: Box::new(move |job| {
                Offer::carry(running.clone(), JobRequest::new(terms.clone(), job)).boxed()
            }),
            helpers: Default::default(),
        });
        Ok((verifier, cache))
    }
}

/// A job that this worker has put on the queue. It is withdrawn if it is dropped unanswered.
struct Offer(Option<(Arc<RunningWorker>, String)>);

impl Offer {
    async fn carry(running: Arc<RunningWorker>, request: JobRequest) -> Result<Value> {
        let id = new_id();
        let mut offer = Self(Some((running.clone(), id.clone())));
        let result = RemoteJob {
            link: &running.link,
            id: &id,
        }
        .carry(&request)
        .await;
        offer.0.take();
        result
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        if let Some((running, id)) = self.0.take() {
            tokio::spawn(async move {
                RemoteJob {
                    link: &running.link,
                    id: &id,
                }
                .withdraw()
                .await
            });
        }
    }
}
