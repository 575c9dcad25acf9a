//! Before any task: makes the project's checks run, by a model's settings or else by asking the human.

mod assignment;
mod examining;
mod proposal;

use std::path::Path;
use std::sync::Arc;

use super::launch::Launch;
use crate::agent::{Budget, Ending, Prompts};
use crate::config::{self, LOCAL_FILE, Sources, Verify};
use crate::error::{Error, Result};
use crate::handoff::{Block, CommitId, Role};
use crate::journal::{Ask, AskState, Baseline, Entry, Journal, Remedy, Settlement, Trouble};
use crate::plan::TaskId;
use crate::tools::Kit;
use crate::verify::Verifier;
use proposal::Proposal;

pub(super) struct SetUp<'a> {
    launch: &'a Launch,
    journal: &'a Arc<Journal>,
    kit: &'a Arc<Kit>,
    prompts: &'a Prompts,
    budget: Budget,
    /// The task that is held up, in whose trail this goes.
    task: TaskId,
    validation: Vec<String>,
}

impl<'a> SetUp<'a> {
    /// `None` if the checks can run, or the human has chosen to go on without them.
    pub fn if_needed(
        launch: &'a Launch,
        journal: &'a Arc<Journal>,
        kit: &'a Arc<Kit>,
        prompts: &'a Prompts,
    ) -> Option<Self> {
        let (task, validation) = journal.read(|history| {
            let last = history.troubles().last();
            let goes_on = last.and_then(|state| state.remedy()) == Some(Remedy::GoOn);
            if history.baseline.unready.is_empty() || goes_on {
                return None;
            }
            let task = history.run.next()?.0;
            Some((task, history.charter.plan.validation.clone()))
        })?;
        let limits = launch.settings.limits.clone();
        Some(Self {
            budget: Budget::new(journal.clone(), limits, launch.waits),
            launch,
            journal,
            kit,
            prompts,
            task,
            validation,
        })
    }

    /// Returns once tasks may begin. `verifier` then has the settings that made it so.
    pub async fn see_through(&self, verifier: &mut Verifier) -> Result<()> {
        loop {
            let asked: Vec<_> = self
                .journal
                .read(|history| history.troubles().cloned().collect());
            match asked.last().and_then(|state| state.remedy()) {
                Some(Remedy::GoOn) => return Ok(()),
                Some(Remedy::AllowHosts(hosts)) => self.allow(verifier, &hosts)?,
                _ => {}
            }
            let commit = self.tip()?;
            if !asked.is_empty() {
                self.measure_again(verifier, &commit).await?;
            }
            let baseline = self.journal.read(|history| history.baseline.clone());
            let open = asked.last().filter(|state| state.settlement.is_none());
            if baseline.unready.is_empty() {
                return open.map_or(Ok(()), |state| {
                    self.journal.record(Entry::Settled {
                        task: state.task.clone(),
                        ask: state.id,
                        settlement: Settlement::Lapsed,
                    })
                });
            }
            let ask = match open {
                Some(state) => state.ask.clone(),
                None => {
                    let answers: Vec<String> = asked.iter().filter_map(exchange).collect();
                    let attempt = asked.len() as u32;
                    match self.repair(verifier, &commit, attempt, &answers).await? {
                        Ok(()) => return Ok(()),
                        Err(block) => Ask::SetUp(self.trouble(verifier, &baseline, block).await),
                    }
                }
            };
            self.budget.pause(&self.task, Role::Lead, ask).await?;
        }
    }

    /// The inner error is the model's account of what it could not supply, if it gave one.
    async fn repair(
        &self,
        verifier: &mut Verifier,
        commit: &CommitId,
        attempt: u32,
        answers: &[String],
    ) -> Result<Result<(), Option<Block>>> {
        let before = self.journal.read(|history| history.baseline.clone());
        // Nothing tried here would hold on a worker, and only the human can allow a host.
        if verifier.dispatch.is_some() || !before.wanted_hosts.is_empty() {
            return Ok(Err(None));
        }
        self.launch
            .say("Before any task, a model looks for what the project's checks lack.".into());
        let ending = self.assign(verifier, (commit, &before), attempt, answers);
        let repair = match Box::pin(ending).await? {
            Ending::HandedOff(repair) => repair,
            Ending::Blocked(block) => return Ok(Err(Some(block))),
            Ending::NoHandOff(_) | Ending::Looping => return Ok(Err(None)),
            Ending::Unavailable(error) => return Err(error),
        };
        let settings = repair.proposal.keep_in(&self.kept_file())?;
        self.launch.say(format!(
            "The checks run with these settings, which {} keeps for later runs:\n{}",
            self.kept_file().display(),
            settings.trim_end()
        ));
        *verifier = repair.verifier;
        self.record(repair.baseline, Some(settings)).map(Ok)
    }

    /// The human may have changed the settings, the machine or the branch.
    async fn measure_again(&self, verifier: &mut Verifier, commit: &CommitId) -> Result<()> {
        let verify = self.load(&self.kept_file()).await?;
        // Their secrets are known to no redactor of this process.
        if verify.env_files != verifier.settings.env_files {
            return Err(Error::pause(
                "The env files are read when the team starts. Run `autobots team resume`.",
            ));
        }
        if verifier.dispatch.is_none() {
            *verifier = verifier.using(verify)?;
        }
        self.launch.say("Trying the project's checks again.".into());
        let baseline = verifier.baseline(commit, &self.validation).await?;
        self.record(baseline, None)
    }

    fn record(&self, baseline: Baseline, settings: Option<String>) -> Result<()> {
        self.launch.tell_measures(&baseline);
        self.journal.record(Entry::Prepared {
            task: self.task.clone(),
            baseline: Box::new(baseline),
            settings,
        })
    }

    async fn trouble(
        &self,
        verifier: &Verifier,
        baseline: &Baseline,
        block: Option<Block>,
    ) -> Trouble {
        Trouble {
            commands: baseline
                .unready
                .iter()
                .map(|run| run.command.clone())
                .collect(),
            account: block,
            env_files: self
                .launch
                .unnamed_env_files(&verifier.settings, baseline)
                .await,
            hosts: baseline.wanted_hosts.clone(),
            can_go_on: !baseline.measures.is_empty(),
        }
    }

    fn allow(&self, verifier: &Verifier, hosts: &[String]) -> Result<()> {
        for host in hosts {
            config::trust_host(&self.launch.folders, &self.launch.repo.common_dir, host)?;
            verifier.workspaces.workshop.allow_host(host);
        }
        Ok(())
    }

    /// The `[verify]` settings as they stand now, with `kept` in the place of the kept file.
    async fn load(&self, kept: &Path) -> Result<Verify> {
        let launch = self.launch;
        let sources = Sources {
            folders: &launch.folders,
            project: Some(&launch.repo.root),
            kept: Some(kept.to_owned()),
            local_is_tracked: launch.repo.tracks(LOCAL_FILE).await,
            flag: launch.config.as_deref(),
        };
        Ok(config::load(&sources)?.settings.verify)
    }

    fn tip(&self) -> Result<CommitId> {
        let charter = self.journal.read(|history| history.charter.clone());
        Ok(self
            .launch
            .repo
            .tip(&charter.branch)?
            .unwrap_or(charter.start))
    }
}

/// An answer in the human's own words, with the question that makes sense of it.
fn exchange(state: &AskState) -> Option<String> {
    let Remedy::Words(words) = state.remedy()? else {
        return None;
    };
    let asked = state.trouble()?.account.as_ref().map(|block| {
        let advice = block.recommendation.as_deref().unwrap_or_default();
        format!("Asked: {} {} {advice}\n", block.reason, block.question)
    });
    Some(format!("{}Answered: {words}", asked.unwrap_or_default()))
}

/// Records the human's word that the checks may read these files.
pub(super) fn keep_env_files(git_dir: &Path, files: &[String]) -> Result<()> {
    let path = config::kept_file(git_dir);
    let mut kept = Proposal::kept_in(&path);
    kept.env_files.retain(|file| !files.contains(file));
    kept.env_files.extend_from_slice(files);
    kept.keep_in(&path).map(drop)
}

impl Launch {
    /// The env files in the user's checkout that no clone gets.
    pub(super) async fn unnamed_env_files(
        &self,
        verify: &Verify,
        baseline: &Baseline,
    ) -> Vec<String> {
        let mut unnamed = Vec::new();
        for path in baseline.project.env_files_in(&self.repo.root) {
            let is_named = verify.env_files.iter().any(|named| named.ends_with(&path));
            if !is_named && !self.repo.tracks(&path).await {
                unnamed.push(path);
            }
        }
        unnamed
    }
}
