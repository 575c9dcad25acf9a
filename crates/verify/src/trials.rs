//! Tries commands that models wrote, on one commit.

use std::collections::BTreeSet;

use tokio::task::block_in_place;

use super::Verifier;
use super::cores::shared;
use super::demos::{DemoClone, lanes_for};
use super::measure::GateCommand;
use super::reach::Reach;
use crate::measure::Measured;
use autobots_config::VerifySettings;
use autobots_core::baseline::Baseline;
use autobots_core::error::Result;
use autobots_core::handoff::{
    Check, CheckResult, CommitId, Role, Trial, TrialResult, TrialSubject,
};
use autobots_core::packages::GateSource;
use autobots_core::review::EarlierCheck;
use autobots_core::text::pattern;
use autobots_workspace::FolderReads;
use autobots_workspace::SetupError;
use autobots_workspace::Workspace;

/// Runs commands that models wrote on one commit. The clone is made when the first command needs it.
pub struct Trials<'a> {
    verifier: &'a Verifier,
    commit: &'a CommitId,
    before: &'a Baseline,
    /// The clone's name, which also picks its build cache.
    place: &'static str,
    lane: usize,
    workspace: Option<Workspace>,
    demo_clone: Option<Box<DemoClone>>,
    /// The commit's files, if what each earlier check reads is to be noted.
    tracked: Option<BTreeSet<String>>,
    /// The clone as the last command left it.
    reads: Option<FolderReads>,
}

impl<'a> Trials<'a> {
    pub fn on(verifier: &'a Verifier, commit: &'a CommitId, before: &'a Baseline) -> Self {
        Self {
            verifier,
            commit,
            before,
            place: Role::Verifier.key(),
            lane: 0,
            workspace: None,
            demo_clone: None,
            tracked: None,
            reads: None,
        }
    }

    /// Notes the reach of each earlier check, where that can be seen. A service or the user's own set-up reads
    /// sources before the check does.
    pub fn noting_reaches(mut self) -> Result<Self> {
        let VerifySettings {
            setup,
            prepare,
            services,
            ..
        } = &self.verifier.settings;
        let mut scripts = setup.iter().chain(prepare).map(|script| script.trim());
        if scripts.all(|script| {
            pattern!(r"^(?:true|(?:npm|pnpm|yarn|bun) (?:ci|install)(?: --[\w-]+)*)?$")
                .is_match(script)
        }) && services
            .values()
            .all(|it| it.start.is_none() && it.prepare.is_none())
        {
            self.tracked = Some(self.verifier.repo.paths(self.commit)?.into_iter().collect());
        }
        Ok(self)
    }

    /// Uses a build cache that is only for hidden probes. The code that a probe runs could otherwise leave what it
    /// saw in the cache, for the task's own check to print.
    pub fn in_secret(self) -> Self {
        Self {
            place: "probes",
            ..self
        }
    }

    /// The commands share a clone, so a failure is believed only in one that no other has used.
    pub async fn run(
        &mut self,
        subject: TrialSubject,
        name: &str,
        command: &str,
    ) -> Result<Trial, SetupError> {
        let shared = self.workspace.is_some();
        let mut check = self.once(command).await?;
        if shared && check.result != CheckResult::Pass {
            self.close().await;
            check = self.once(command).await?;
        }
        Ok(match check.result {
            CheckResult::Pass => Trial::not_run(subject, name, TrialResult::Holds),
            _ => Trial {
                run: check.run,
                ..Trial::not_run(subject, name, TrialResult::Fails)
            },
        })
    }

    pub async fn run_earlier(&mut self, check: &EarlierCheck) -> Result<Trial, SetupError> {
        let EarlierCheck {
            subject,
            name,
            command,
            ..
        } = check;
        if !check.is_demo {
            let trial = self.run(*subject, name, command).await?;
            self.note_reach(check, &trial);
            return Ok(trial);
        }
        let mut clone = match self.demo_clone.take() {
            Some(clone) => clone,
            None => {
                self.close().await;
                Box::new(
                    Box::pin(DemoClone::open(
                        self.verifier,
                        self.commit,
                        self.before,
                        self.lane,
                    ))
                    .await?,
                )
            }
        };
        if self.tracked.is_some() {
            clone.note_reads();
        }
        let tried = Box::pin(clone.try_again(*subject, name, command)).await;
        self.demo_clone = Some(clone);
        let (trial, reads) = tried?;
        self.remember(check, &trial, reads.as_ref().map(|it| (&it.0, &it.1)));
        Ok(trial)
    }

    /// Replays earlier demonstrations, side by side where there are cores to spare.
    pub async fn replay_demos(
        &mut self,
        demos: &[&EarlierCheck],
    ) -> Result<Vec<Trial>, SetupError> {
        let commands = demos.iter().map(|demo| demo.command.as_str());
        let cores = self.verifier.cores.more_lanes(lanes_for(commands));
        let mut others = Vec::from_iter((1..=cores.len()).map(|lane| Self {
            lane,
            tracked: self.tracked.clone(),
            ..Self::on(self.verifier, self.commit, self.before)
        }));
        let lanes = &mut Vec::from_iter([self].into_iter().chain(&mut others));
        let trials = shared(lanes, demos.len(), &demos, |demos, lane, at| {
            Box::pin(lane.run_earlier(demos[at]))
        })
        .await?;
        for other in &mut others {
            other.close().await;
        }
        Ok(trials)
    }

    fn note_reach(&mut self, check: &EarlierCheck, trial: &Trial) {
        let Some(workspace) = &self.workspace else {
            return;
        };
        let before = self.reads.take();
        self.reads = before
            .as_ref()
            .and_then(|_| block_in_place(|| FolderReads::take(&workspace.clone.dir)));
        self.remember(check, trial, before.as_ref().zip(self.reads.as_ref()));
    }

    fn remember(
        &self,
        check: &EarlierCheck,
        trial: &Trial,
        seen: Option<(&FolderReads, &FolderReads)>,
    ) {
        if let Some(tracked) = &self.tracked {
            let seen = seen.filter(|_| trial.result == TrialResult::Holds);
            let reach = seen.and_then(|seen| Reach::of(check, self.commit, tracked, seen));
            self.verifier.reaches.note(&check.command, reach);
        }
    }

    pub async fn close(&mut self) {
        if let Some(clone) = self.demo_clone.take() {
            clone.close().await;
        }
        if let Some(workspace) = self.workspace.take() {
            workspace.close().await;
        }
    }

    async fn once(&mut self, command: &str) -> Result<Check, SetupError> {
        let (workspace, again) = match &mut self.workspace {
            Some(workspace) => (workspace, true),
            none => {
                let workspaces = &self.verifier.workspaces;
                let clone = workspaces.clones.fresh(self.place, self.commit).await?;
                let fresh = workspaces
                    .set_up(clone, Role::Verifier, &self.before.project, &[])
                    .await?;
                self.reads = self
                    .tracked
                    .as_ref()
                    .and_then(|_| block_in_place(|| FolderReads::take(&fresh.clone.dir)));
                (none.insert(fresh), false)
            }
        };
        // As a gate, so that a command which is the project's own is not blamed for its old failures.
        let gate = GateCommand {
            name: String::new(),
            command: command.to_owned(),
            source: GateSource::Project,
        };
        let deadline = self.before.deadline(self.verifier.deadline);
        let result = Measured::by_running(&gate, workspace, again, deadline).await?;
        Ok(result.judge(&gate, self.before.measure_of(command)))
    }
}
