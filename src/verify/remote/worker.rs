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
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::signal::unix::{SignalKind, signal};

use super::errand::{Errand, new_id};
use super::link::Link;
use super::payload::{Request, Terms, write_reply};
use super::workflow::{AutobotsJob, HEARTBEAT, Jobs};
use crate::config::Settings;
use crate::error::{Context, Error, Result};
use crate::repo::Repo;
use crate::text::{Redactor, counted, headline};
use crate::verify::cores::Cores;
use crate::verify::job::{Job, Shift, platform, require_platform};
use crate::verify::{Cache, Posting, Verifier};

/// How long a worker that was told to stop tries to give its jobs back.
const FAREWELL: Duration = Duration::from_secs(5);

pub struct Station {
    posting: Posting,
    link: Link,
    cores: Arc<Cores>,
}

/// Takes jobs until a signal comes.
pub async fn serve(posting: Posting) -> Result<()> {
    let usable = Cores::usable(&posting.launcher, &posting.settings);
    let slots = posting.jobs.map_or(usable, |jobs| jobs.min(usable));
    let station = Arc::new(Station {
        link: Link::new(&posting.settings.workers, &posting.name)?,
        cores: Arc::new(Cores::new(slots)),
        posting,
    });
    let (posting, link) = (&station.posting, &station.link);
    let (repo, lock) = station.depot("0").await?;
    repo.try_remote(station.remote()).await.map_err(|error| {
        Error::input(format!("could not reach the git remote: {}", error.message)).hint(
            "Give --remote a full address, from which git can fetch without asking for a password.",
        )
    })?;
    drop(lock);
    if link.client_if_up().await?.is_none() {
        (posting.teller)(format!("{}. Waiting for it.", link.unreachable()));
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
    let options = WorkerOptions::new(link.settings.queue.clone())
        .deployment_options(WorkerDeploymentOptions::from_build_id(
            env!("CARGO_PKG_VERSION").into(),
        ))
        .tuner(tuner)
        // A cached workflow would wait for its own worker, even a dead one.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .graceful_shutdown_period(Duration::ZERO)
        .register_activities(Jobs(station.clone()))
        .register_workflow::<AutobotsJob>()
        .or_could_not("start the worker")?
        .build();
    let runtime =
        Runtime::from_current_tokio(Default::default()).or_could_not("start the worker")?;
    let mut worker = Worker::new(&runtime, client, options).or_could_not("start the worker")?;

    let listen = |kind| signal(kind).or_could_not("listen for signals");
    let (mut int, mut term) = (
        listen(SignalKind::interrupt())?,
        listen(SignalKind::terminate())?,
    );
    let shut_down = worker.shutdown_handle();
    let stop = async {
        tokio::select! { _ = int.recv() => {}, _ = term.recv() => {} }
        (posting.teller)("Stopping. Unfinished jobs go to another worker.".into());
        shut_down();
        tokio::time::sleep(FAREWELL).await;
    };
    (posting.teller)(format!(
        "The worker {} ({}, sandbox: {}) is listening on the queue {} at {}, for {} at once.",
        posting.name,
        platform(),
        posting.launcher.backend(),
        link.settings.queue,
        link.server,
        counted(slots, "job")
    ));
    tokio::select! {
        result = worker.run() => result.or_could_not("take jobs from Temporal"),
        () = stop => Ok(()),
    }
}

impl Station {
    /// A job that cannot be done anywhere gets a reply. An error is for what another worker might not meet.
    pub async fn answer(self: Arc<Self>, request: Value) -> Result<Value> {
        let (name, tell, began) = (&self.posting.name, &self.posting.teller, Instant::now());
        let mut secrets = Redactor::secrets_in_environment();
        secrets.extend(self.link.key());
        let read = Request::read(request).and_then(|request| {
            request
                .platform
                .iter()
                .try_for_each(|wanted| require_platform(wanted))?;
            Ok(request)
        });
        let Request { terms, job, .. } = match read {
            Ok(request) => request,
            Err(error) => {
                tell(format!("Refused a job: {}.", headline(&error.message, 300)));
                return Ok(write_reply(Err(error), name, &Redactor::new(secrets)));
            }
        };
        let title = job.title();
        tell(format!("Took {title}."));
        let result = async {
            let (verifier, _cache) = self.equip(terms, &job).await?;
            secrets.extend(verifier.workspaces.workshop.secrets());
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
        Repo::depot(&self.posting.folders.cache.join("depots").join(project)).await
    }

    /// The sandbox, the registries and the remote are this machine's own. A job has no say in them.
    async fn equip(self: &Arc<Self>, terms: Terms, job: &Job) -> Result<(Verifier, Cache)> {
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
        let Posting {
            folders,
            launcher,
            name,
            ..
        } = &self.posting;
        let mut settings = Settings {
            sandbox: self.posting.settings.sandbox.clone(),
            verify: terms.verify.clone(),
            ..Settings::default()
        };
        settings.verify.env_files.clear();
        settings.limits.command_secs = terms.command_secs;
        let cache = Cache::beside_any_team(folders, &repo)?;
        let mut verifier =
            Verifier::new(&repo, &settings, folders, launcher.clone(), &cache).await?;
        verifier.workspaces.workshop.try_image().await?;
        let station = self.clone();
        verifier.cores = self.cores.clone();
        verifier.shift = Some(Shift {
            name: name.clone(),
            offer: Box::new(move |job| {
                Offer::carry(station.clone(), Request::new(terms.clone(), job)).boxed()
            }),
            helpers: Default::default(),
        });
        Ok((verifier, cache))
    }
}

/// A job that this worker has put on the queue. It is withdrawn if it is dropped unanswered.
struct Offer(Option<(Arc<Station>, String)>);

impl Offer {
    async fn carry(station: Arc<Station>, request: Request) -> Result<Value> {
        let id = new_id();
        let mut offer = Self(Some((station.clone(), id.clone())));
        let result = Errand {
            link: &station.link,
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
        if let Some((station, id)) = self.0.take() {
            tokio::spawn(async move {
                Errand {
                    link: &station.link,
                    id: &id,
                }
                .withdraw()
                .await
            });
        }
    }
}
