//! Starts or resumes a run, sees it to its end, and cleans up once.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ractor::Actor;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use super::crew::{Audience, Crew};
use super::placing::Placing;
use super::preflight::Equipment;
use super::supervisor::{Roster, Supervisor};
use super::{control, final_check};
use crate::config::{Folders, Settings};
use crate::error::{Context, Error, Result};
use crate::guard::Territory;
use crate::journal::{Charter, History, Journal, Lock, RunFolder, RunId, Store};
use crate::plan::Plan;
use crate::repo::{Clones, Repo};
use crate::review::Rules;
use crate::text::counted;

const CLEAN_UP: Duration = Duration::from_secs(30);

pub struct Launch {
    /// Where the user stands.
    pub repo: Repo,
    pub folders: Folders,
    pub settings: Settings,
    pub config: Option<PathBuf>,
    /// Whether the team waits for the human when nothing else can be done.
    pub waits: bool,
    pub audience: Arc<dyn Audience>,
}

impl Launch {
    /// `source` is the plan's canonical path, and `bytes` its content.
    pub async fn start(
        &self,
        plan: Plan,
        source: &Path,
        bytes: &[u8],
        own_worktree: bool,
    ) -> Result<History> {
        let store = Store::of(&self.repo.git_dir);
        let lock = store.lock()?;
        if let Some(folder) = store.current()
            && self.carries_on(&folder.history()?, &plan, source).await?
        {
            self.say("This plan already has a run here, so the team carries on with it.".into());
            return self.carry_on(&store, lock, folder).await;
        }
        let equipment = self.equip().await?;
        let clones = equipment.verifier.workspaces.clones.clone();
        self.to_the_end(&clones, async {
            let folder = self
                .begin(
                    &store,
                    &lock,
                    &equipment,
                    (plan, source, bytes),
                    own_worktree,
                )
                .await?;
            self.drive(&store, lock, folder, equipment).await
        })
        .await
    }

    pub async fn resume(&self) -> Result<History> {
        let store = Store::of(&self.repo.git_dir);
        let folder = store.require_current()?;
        self.carry_on(&store, store.lock()?, folder).await
    }

    async fn carry_on(&self, store: &Store, lock: Lock, folder: RunFolder) -> Result<History> {
        let history = folder.history()?;
        let tip = self.repo.tip(&history.charter.branch)?;
        if history.run.is_finished() && !tip.is_some_and(|tip| history.run.wants_final_check(&tip))
        {
            return Ok(history);
        }
        let equipment = self.equip().await?;
        let clones = equipment.verifier.workspaces.clones.clone();
        self.say(format!(
            "Resuming run {} on branch {}.",
            history.charter.run, history.charter.branch
        ));
        self.to_the_end(&clones, self.drive(store, lock, folder, equipment))
            .await
    }

    /// Whether the last run was of this very plan, and its work is still where the user would look for it.
    async fn carries_on(&self, last: &History, plan: &Plan, source: &Path) -> Result<bool> {
        let charter = &last.charter;
        let same_tasks = plan.tasks.len() == last.run.tasks().len()
            && plan.tasks.iter().zip(last.run.tasks()).all(|(now, then)| {
                let unchanged =
                    now.description == then.task.description && now.done == then.task.done;
                now.id == then.task.id
                    && now.title == then.task.title
                    && (unchanged || (now.done && then.status() != crate::review::Status::Pending))
            });
        let in_place = charter.worktree != self.repo.root
            || self.repo.branch().await.as_ref() == Some(&charter.branch);
        let Some(tip) = self
            .repo
            .tip(&charter.branch)?
            .filter(|_| in_place && charter.worktree.exists())
        else {
            return Ok(false);
        };
        Ok(same_tasks
            && charter.place.source == source
            && self
                .repo
                .contains(&tip, last.landed.last().unwrap_or(&charter.start))?)
    }

    async fn begin(
        &self,
        store: &Store,
        lock: &Lock,
        equipment: &Equipment,
        (plan, source, bytes): (Plan, &Path, &[u8]),
        own_worktree: bool,
    ) -> Result<RunFolder> {
        let (run, verifier) = (RunId::generate(), &equipment.verifier);
        let placing = Placing::survey(
            &self.repo,
            &verifier.trees,
            &run,
            source,
            self.config.as_deref(),
        )
        .await?;
        let ticked = plan.tasks.iter().filter(|task| task.done).count();
        self.say(format!(
            "The plan has {}, with {ticked} already done.",
            counted(plan.tasks.len(), "task")
        ));
        placing
            .unseen_warning()
            .into_iter()
            .for_each(|warning| self.warn(warning));
        if !self.repo.has_identity().await {
            self.warn(
                "Git does not know your name and email, so the commits will be by Autobots.".into(),
            );
        }
        let baseline = self
            .measure(verifier, &placing.start, &plan.validation)
            .await?;

        let (worktree, branch, why) = placing
            .settle(&self.repo, store, &self.folders, &run, own_worktree)
            .await?;
        self.say(match why {
            Some(why) => format!(
                "{why}, so the team works on a new branch, {branch}, in {}",
                worktree.root.display()
            ),
            None => format!("The team commits to your branch, {branch}."),
        });
        store.folder(&run).create(bytes)?;
        let limits = &self.settings.limits;
        let charter = Charter {
            run,
            plan,
            place: placing.plan,
            rules: Rules {
                rounds: limits.rounds,
                mismatches: limits.mismatches,
            },
            checkout: self.repo.root.clone(),
            branch,
            worktree: worktree.root,
            worktree_git_dir: worktree.git_dir,
            start: placing.start,
            config: self.config.clone(),
        };
        Journal::begin(store, lock, charter, baseline)
    }

    async fn drive(
        &self,
        store: &Store,
        lock: Lock,
        folder: RunFolder,
        equipment: Equipment,
    ) -> Result<History> {
        let Equipment {
            models,
            prompts,
            verifier,
            redactor,
        } = equipment;
        let audience = self.audience.clone();
        let (journal, torn) = Journal::open(
            folder,
            lock,
            redactor,
            Box::new(move |history, line| audience.recorded(history, line)),
        )?;
        torn.into_iter().for_each(|warning| self.warn(warning));
        let charter = journal.read(|history| history.charter.clone());
        if !charter.worktree.is_dir() || !charter.worktree_git_dir.is_dir() {
            return Err(Error::environment(format!(
                "the team's worktree, {}, is gone",
                charter.worktree.display()
            ))
            .hint(format!(
                "Accepted work is on the branch {}. Start a new run from there.",
                charter.branch
            )));
        }
        let crew = Arc::new(Crew {
            journal: Arc::new(journal),
            repo: Repo {
                root: charter.worktree.clone(),
                git_dir: charter.worktree_git_dir.clone(),
                common_dir: self.repo.common_dir.clone(),
            },
            territory: Territory::around(&charter.place),
            hooks: self.hooks(&charter.start).await?,
            charter,
            verifier,
            models,
            prompts,
            limits: self.settings.limits.clone(),
            waits: self.waits,
            audience: self.audience.clone(),
        });

        let (roster, (ended, mut ending)) = (Roster::default(), mpsc::unbounded_channel());
        let control = control::listen(store, roster.clone())?;
        let supervisor = Supervisor {
            crew: crew.clone(),
            roster,
            ended,
        };
        let (supervisor, mut stopped) = Actor::spawn(None, supervisor, ())
            .await
            .or_could_not("start the team")?;
        let _tree = Tree(supervisor.get_cell());
        let lost = |what: &str| Err(Error::environment(format!("the team's {what} stopped")));
        let result = tokio::select! {
            Some(result) = ending.recv() => result,
            _ = &mut stopped => lost("supervisor"),
            () = control => lost("control socket"),
        };
        let result = match result {
            Ok(()) => final_check::run(&crew).await,
            failed => failed,
        };
        result.map_err(|error| resumable(error, crew.journal.redactor()))?;
        Ok(crew.journal.read(History::clone))
    }

    /// Ends on a signal too. Dropping `run` ends every actor, job and sandbox.
    async fn to_the_end(
        &self,
        clones: &Clones,
        run: impl Future<Output = Result<History>>,
    ) -> Result<History> {
        let listen = |kind| signal(kind).or_could_not("listen for signals");
        let (mut int, mut term, mut hup) = (
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        );
        let signalled = async {
            tokio::select! { _ = int.recv() => {} _ = term.recv() => {} _ = hup.recv() => {} }
        };
        let result = tokio::select! {
            result = Box::pin(run) => result,
            () = signalled => Err(Error::environment("the team was stopped").hint(RESUME)),
        };
        if !matches!(
            tokio::time::timeout(CLEAN_UP, clones.remove_all()).await,
            Ok(Ok(()))
        ) {
            self.warn(format!(
                "Some clones could not be removed. It is safe to delete {}.",
                self.folders.cache.display()
            ));
        }
        result
    }
}

const RESUME: &str = "Accepted work is safe, and `autobots team resume` carries on from here.";

fn resumable(error: Error, redactor: &crate::text::Redactor) -> Error {
    let hint = match error.hint {
        Some(hint) if hint.contains("team resume") => hint,
        Some(hint) => format!("{hint} {RESUME}"),
        None => RESUME.into(),
    };
    Error::environment(redactor.redact(&error.message)).hint(hint)
}

/// Kills the supervisor when dropped, which kills its children.
struct Tree(ractor::ActorCell);

impl Drop for Tree {
    fn drop(&mut self) {
        self.0.kill();
    }
}
