//! Starts or resumes a run, sees it to its end, and cleans up once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ractor::Actor;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use super::crew::{Audience, Crew};
use super::placing::Placing;
use super::preflight::Equipment;
use super::supervisor::{Roster, Supervisor};
use super::vigil::{self, Vigil};
use super::{adoption, control, costing, final_check, gc, placing};
use crate::agent::Budget;
use crate::config::{Folders, Settings};
use crate::error::{Cause, Context, Error, Result};
use crate::guard::Territory;
use crate::handoff::Role;
use crate::journal::{Charter, History, Journal, Lock, RunFolder, RunId, Store};
use crate::notice;
use crate::plan::Plan;
use crate::repo::Repo;
use crate::review::Rules;
use crate::text::{Redactor, counted};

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

struct NewRun<'a> {
    plan: Plan,
    source: &'a Path,
    bytes: &'a [u8],
    own_worktree: bool,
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
        placing::recover(&self.repo, &store, &self.folders).await?;
        if let Some(folder) = store.current()
            && self.carries_on(&folder.history()?, &plan, source).await?
        {
            self.say("This plan already has a run here, so the team carries on with it.".into());
            return self.carry_on(&store, lock, folder).await;
        }
        let run = RunId::generate();
        let new = NewRun {
            plan,
            source,
            bytes,
            own_worktree,
        };
        self.see_through(&store, lock, run, Some(new)).await
    }

    pub async fn resume(&self) -> Result<History> {
        let store = Store::of(&self.repo.git_dir);
        let folder = store.require_current()?;
        let lock = store.lock()?;
        placing::recover(&self.repo, &store, &self.folders).await?;
        self.carry_on(&store, lock, folder).await
    }

    async fn carry_on(&self, store: &Store, lock: Lock, folder: RunFolder) -> Result<History> {
        let history = folder.history()?;
        let charter = &history.charter;
        let tip = self.repo.tip(&charter.branch)?;
        if history.run.is_finished() && !tip.is_some_and(|tip| history.run.wants_final_check(&tip))
        {
            // A kill or a sink that was down may have left something untold.
            let secrets = [
                notice::secrets(&self.settings.notify),
                Redactor::secrets_in_environment(),
            ];
            if let Ok(mut vigil) = Vigil::begin(
                self,
                &folder,
                &charter.run,
                &Redactor::new(secrets.concat()),
            )
            .await
            {
                vigil.watch(&self.repo, charter);
                vigil.end(None).await;
            }
            return Ok(history);
        }
        self.say(format!(
            "Resuming run {} on branch {}.",
            charter.run, charter.branch
        ));
        self.say(costing::caps(&self.settings.limits, Some(&history)));
        self.see_through(store, lock, charter.run.clone(), None)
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
        let Some(tip) = self.repo.tip(&charter.branch)?.filter(|_| in_place) else {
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
        run: RunId,
        new: NewRun<'_>,
    ) -> Result<RunFolder> {
        let (
            NewRun {
                plan,
                source,
                own_worktree,
                ..
            },
            verifier,
        ) = (new, &equipment.verifier);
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
        self.say(costing::estimate(
            &equipment.models,
            plan.tasks.len() - ticked,
        ));
        self.say(costing::caps(&self.settings.limits, None));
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
        vigil: &mut Vigil,
        team: &control::Team,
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
        let rebuilt = placing::restore(&self.repo, store, &charter).await?;
        rebuilt.into_iter().for_each(|warning| self.warn(warning));
        vigil.watch(&self.repo, &charter);
        let journal = Arc::new(journal);
        let crew = Arc::new(Crew {
            budget: Budget::new(journal.clone(), self.settings.limits.clone(), self.waits),
            stream: vigil.stream.clone(),
            journal,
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
        let _ = team.set((crew.journal.clone(), roster.clone()));
        let supervisor = Supervisor {
            crew: crew.clone(),
            roster,
            ended,
        };
        let (supervisor, mut stopped) = Actor::spawn(None, supervisor, ())
            .await
            .or_could_not("start the team")?;
        let _tree = Tree(supervisor.get_cell(), crew.clone());
        let result = tokio::select! {
            Some(result) = ending.recv() => result,
            _ = &mut stopped => Err(Error::environment("the team's supervisor stopped")),
        };
        let finish = async {
            result?;
            adoption::adopt(&crew, None)
                .await?
                .into_iter()
                .try_for_each(|entry| crew.journal.record(entry))?;
            final_check::run(&crew).await
        };
        match crew.stream.scope(Role::Verifier, None, finish).await {
            Err(error) if error.cause == Cause::Pause => self.say(error.message),
            result => result.map_err(|error| resumable(error, crew.journal.redactor()))?,
        }
        Ok(crew.journal.read(History::clone))
    }

    /// Ends on a signal or on the human's word too. Dropping the work ends every actor, job and sandbox.
    async fn see_through(
        &self,
        store: &Store,
        lock: Lock,
        run: RunId,
        new: Option<NewRun<'_>>,
    ) -> Result<History> {
        let listen = |kind| signal(kind).or_could_not("listen for signals");
        let equipment = self.equip().await?;
        let (mut int, mut term, mut hup) = (
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        );
        let (clones, folder) = (
            equipment.verifier.workspaces.clones.clone(),
            store.folder(&run),
        );
        new.iter().try_for_each(|new| folder.create(new.bytes))?;
        let mut vigil = Vigil::begin(self, &folder, &run, &equipment.redactor).await?;
        let team = control::Team::new();
        let told_to_stop = control::listen(store, &team)?;
        let work = async {
            if let Some(new) = new {
                let begin = Box::pin(self.begin(store, &lock, &equipment, run, new));
                vigil.stream.scope(Role::Verifier, None, begin).await?;
            }
            self.drive(
                store,
                lock.clone(),
                folder.clone(),
                equipment,
                &mut vigil,
                &team,
            )
            .await
        };
        let stopped = || Err(Error::environment("the team was stopped").hint(RESUME));
        // Whoever stops the team themselves needs no notice of it.
        let (result, is_news) = tokio::select! {
            result = Box::pin(work) => (result, true),
            _ = term.recv() => (stopped(), true),
            _ = hup.recv() => (stopped(), true),
            _ = int.recv() => (stopped(), false),
            () = told_to_stop => (stopped(), false),
            never = vigil::stay_awake(self) => match never {},
        };
        let unfinished = gc::after_run(&self.repo, &clones);
        let (unfinished, ()) = tokio::join!(unfinished, vigil.end(is_news.then_some(&result)));
        unfinished
            .into_iter()
            .for_each(|warning| self.warn(warning));
        folder.remove_if_unbegun();
        result
    }
}

const RESUME: &str = "Accepted work is safe, and `autobots team resume` carries on from here.";

fn resumable(error: Error, redactor: &Redactor) -> Error {
    let hint = match error.hint {
        Some(hint) if hint.contains("team resume") => hint,
        Some(hint) => format!("{hint} {RESUME}"),
        None => RESUME.into(),
    };
    Error::environment(redactor.redact(&error.message)).hint(hint)
}

/// Kills the supervisor when dropped, which kills its children, and stops the clock.
struct Tree(ractor::ActorCell, Arc<Crew>);

impl Drop for Tree {
    fn drop(&mut self) {
        self.0.kill();
        let _ = self.1.budget.stop_clock();
    }
}
