//! Starts or resumes a run, sees it to its end, and cleans up once.

use std::path::PathBuf;
use std::sync::Arc;

use ractor::Actor;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use super::Brief;
use super::crew::{Audience, Crew};
use super::forecast::{self, Forecasts};
use super::lead::LeadMessage;
use super::preflight::Equipment;
use super::setting_up::SetUp;
use super::supervisor::{Roster, Supervisor};
use super::vigil::{self, Vigil};
use super::{adoption, boundary, control, costing, final_check, gc, placing, plan_edits};
use crate::agent::Budget;
use crate::config::{Folders, Settings};
use crate::error::{Cause, Context, Error, Result};
use crate::guard::Territory;
use crate::handoff::Role;
use crate::journal::{
    AskState, Charter, Entry, History, Journal, Lock, RunFolder, RunId, Settlement, Store,
};
use crate::notice;

use crate::repo::{FirstFiles, Repo};

use crate::text::Redactor;

pub const MOST_JOBS: u32 = 64;

pub struct Launch {
    /// Where the user stands.
    pub repo: Repo,
    pub folders: Folders,
    pub settings: Settings,
    pub config: Option<PathBuf>,
    /// `--jobs`, if it was given.
    pub jobs: Option<u32>,
    /// Whether the team waits for the human when nothing else can be done.
    pub waits: bool,
    /// No interview, and a plan that the Plan-Critic accepts is approved.
    pub yes: bool,
    /// Nothing is built: the run ends when a plan is ready.
    pub plan_only: bool,
    /// What the first commit is made of, in a repo that has none and whose user wants one.
    pub first_files: Option<FirstFiles>,
    pub audience: Arc<dyn Audience>,
}

impl Launch {
    pub async fn start(&self, brief: Brief, own_worktree: bool) -> Result<History> {
        let brief = self.without_secrets(brief)?;
        let store = Store::of(&self.repo.git_dir);
        let lock = store.lock()?;
        placing::recover(&self.repo, &store, &self.folders).await?;
        if let Some(folder) = store.current()
            && self.carries_on(&folder, &brief).await?
        {
            self.say(format!(
                "This {} already has a run here, so the team carries on with it.",
                brief.noun()
            ));
            return self.carry_on(&store, lock, folder).await;
        }
        self.see_through(
            &store,
            lock,
            RunId::generate(),
            Some((brief, own_worktree)),
            false,
        )
        .await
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
        let owes_hooks = boundary::is_any_owed(&history, &self.settings);
        let has_work = match &tip {
            _ if !history.run.is_finished() => true,
            Some(tip) => {
                owes_hooks
                    || plan_edits::await_the_team(&history, &folder, &self.repo)?
                    || final_check::is_wanted(&history, &self.repo, tip).await?
            }
            None => false,
        };
        if !has_work {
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
        let (run, replans) = (charter.run.clone(), history.run.open_cycle().is_some());
        // The journal is about to be opened for writing, with a history of its own.
        drop(history);
        self.see_through(store, lock, run, None, replans).await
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
            kit,
            prompts,
            mut verifier,
            redactor,
            has_own_ports,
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
        verifier.workspaces.clones.work_on(&charter.branch);
        vigil.watch(&self.repo, &charter);
        for host in journal.read(History::allowed_hosts) {
            verifier.workspaces.workshop.allow_host(&host);
        }
        let (journal, roster) = (Arc::new(journal), Roster::default());
        let _ = team.set((journal.clone(), roster.clone()));
        if let Some(set_up) = SetUp::if_needed(self, &journal, &kit, &prompts) {
            let setting_up = Box::pin(set_up.see_through(&mut verifier));
            match vigil.stream.scope(Role::Verifier, None, setting_up).await {
                Err(error) if error.cause == Cause::Pause => {
                    self.say(error.message);
                    return Ok(journal.read(History::clone));
                }
                result => result.map_err(|error| resumable(error, journal.redactor()))?,
            }
        }
        let yes_to = journal.read(|history| {
            Some(
                history
                    .run
                    .open_cycle()
                    .filter(|_| self.yes)?
                    .task
                    .id
                    .clone(),
            )
        });
        let mut territory = Territory::around(&charter.place);
        territory.protected.extend(kit.hooks.protected_paths());
        let crew = Arc::new(Crew {
            budget: Budget::new(journal.clone(), self.settings.limits.clone(), self.waits),
            stream: vigil.stream.clone(),
            journal,
            repo: Repo {
                root: charter.worktree.clone(),
                git_dir: charter.worktree_git_dir.clone(),
                common_dir: self.repo.common_dir.clone(),
            },
            territory,
            hooks: verifier.hooks_at(&charter.start).await?,
            jobs: self.jobs(&charter, has_own_ports),
            charter,
            verifier,
            forecasts: Forecasts::default(),
            kit,
            prompts,
            limits: self.settings.limits.clone(),
            waits: self.waits,
            yes_to,
            plan_only: self.plan_only,
            audience: self.audience.clone(),
        });

        let questions: Vec<_> = crew.journal.read(|history| {
            history
                .open_questions()
                .filter(|_| self.yes)
                .cloned()
                .collect()
        });
        for AskState { task, id, .. } in questions {
            crew.journal.record(Entry::Settled {
                task,
                ask: id,
                settlement: Settlement::Lapsed,
            })?;
        }

        let (ended, mut ending) = mpsc::unbounded_channel();
        let supervisor = Supervisor {
            crew: crew.clone(),
            roster: roster.clone(),
            ended,
        };
        let (supervisor, mut stopped) = Actor::spawn(None, supervisor, ())
            .await
            .or_could_not("start the team")?;
        let tree = Tree(supervisor.get_cell(), crew.clone());
        let finish = async {
            let result = loop {
                let rested = tokio::select! {
                    Some(result) = ending.recv() => result,
                    never = forecast::look_ahead(&crew) => match never {},
                    _ = &mut stopped => Err(Error::environment("the team's supervisor stopped")),
                };
                // An answer or a replan can bring more work while the run is being wound up.
                let goes_on = rested.is_ok() && !self.plan_only;
                tokio::select! {
                    biased;
                    _ = crew.journal.until(|history| history.run.next()), if goes_on => {}
                    result = wind_up(&crew, rested) => {
                        // The final check takes time, and the plan may have been edited meanwhile.
                        match result.and_then(|()| Ok(goes_on && plan_edits::take_up(&crew)?)) {
                            Ok(true) => roster.tell_lead(LeadMessage::Look),
                            result => break result.map(drop),
                        }
                    }
                }
            };
            boundary::end(&crew, result).await
        };
        match crew.stream.scope(Role::Verifier, None, finish).await {
            Err(error) if error.cause == Cause::Pause => self.say(error.message),
            result => result.map_err(|error| resumable(error, crew.journal.redactor()))?,
        }
        // Its last line is written first, because a line that follows the copy would copy all the others.
        drop(tree);
        Ok(crew.journal.read(History::clone))
    }

    fn jobs(&self, charter: &Charter, has_own_ports: bool) -> usize {
        let asked = self
            .jobs
            .or(charter.jobs)
            .unwrap_or(self.settings.limits.jobs);
        let jobs = if has_own_ports {
            asked.min(MOST_JOBS)
        } else {
            1
        };
        if jobs < asked && has_own_ports {
            self.warn(format!(
                "At most {MOST_JOBS} tasks are built at once, not {asked}."
            ));
        } else if jobs < asked {
            self.warn(format!(
                "Tasks are built one at a time, not {asked} at once. This sandbox shares the machine's ports, \
                 so one task's server could fail another's check. Jobs need bubblewrap, with `sandbox.network` off."
            ));
        } else if jobs > 1 {
            self.say(format!("Up to {jobs} tasks are built at once, where the plan says that they are independent."));
        }
        jobs as usize
    }

    /// Ends on a signal or on the human's word too. Dropping the work ends every actor, job and sandbox.
    async fn see_through(
        &self,
        store: &Store,
        lock: Lock,
        run: RunId,
        new: Option<(Brief, bool)>,
        replans: bool,
    ) -> Result<History> {
        let listen = |kind| signal(kind).or_could_not("listen for signals");
        let equipment = self
            .equip(replans || matches!(new, Some((Brief::Goal { .. }, _))))
            .await?;
        let (mut int, mut term, mut hup) = (
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        );
        let (clones, folder) = (
            equipment.verifier.workspaces.clones.clone(),
            store.folder(&run),
        );
        let recall = equipment.verifier.recall();
        new.iter()
            .try_for_each(|(brief, _)| folder.create(brief.bytes()))?;
        let mut vigil = Vigil::begin(self, &folder, &run, &equipment.redactor).await?;
        vigil.guard_against_kill(self, &run);
        let team = control::Team::new();
        let told_to_stop = control::listen(store, &team)?;
        let work = async {
            if let Some((brief, own_worktree)) = new {
                let begin =
                    Box::pin(self.begin(store, &lock, &equipment, run, brief, own_worktree));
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
        let stop = async {
            // Whoever stops the team themselves needs no notice of it.
            let is_news = tokio::select! {
                _ = term.recv() => true,
                _ = hup.recv() => true,
                _ = int.recv() => false,
                () = told_to_stop => false,
            };
            self.say("Stopping. It takes a few seconds to end every command and clean up.".into());
            is_news
        };
        let (result, is_news) = tokio::select! {
            result = Box::pin(work) => (result, true),
            is_news = stop => (Err(Error::stopped("the team was stopped").hint(RESUME)), is_news),
            never = vigil::stay_awake(self) => match never {},
        };
        let unfinished = gc::after_run(&self.repo, &clones);
        let (unfinished, left, ()) =
            tokio::join!(unfinished, recall, vigil.end(is_news.then_some(&result)));
        unfinished
            .into_iter()
            .chain(left)
            .for_each(|warning| self.warn(warning));
        folder.remove_if_unbegun();
        result
    }
}

async fn wind_up(crew: &Crew, rested: Result<()>) -> Result<()> {
    rested?;
    adoption::adopt(crew, None)
        .await?
        .into_iter()
        .try_for_each(|entry| crew.journal.record(entry))?;
    final_check::run(crew).await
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
