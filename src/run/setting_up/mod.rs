//! Before any task: makes the project's checks run, by a model's settings or else by asking the human.

mod assignment;
mod examining;
mod proposal;

use std::path::Path;
use std::sync::Arc;

use super::RunOptions;
use crate::team::addresses::ActorAddresses;
use crate::team::roles::prompts::Prompts;
use autobots_agent::{AssignmentEnd, Budget};

use autobots_agent::tools::AgentResources;
use autobots_config::{SettingsSources, VerifySettings};
use autobots_core::baseline::Baseline;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{Block, CommitId, Role};
use autobots_core::places::LOCAL_FILE;
use autobots_core::plan::TaskId;
use autobots_journal::{
    Ask, AskState, Journal, JournalEntry, Settlement, SetupRemedy, SetupTrouble,
};
use autobots_verify::Verifier;
use proposal::SetupProposal;

pub(super) struct SetUp<'a> {
    run_options: &'a RunOptions,
    journal: &'a Arc<Journal>,
    resources: &'a Arc<AgentResources>,
    prompts: &'a Prompts,
    budget: Budget,
    /// The task that set-up holds up, and whose trail records it.
    task: TaskId,
    validation: Vec<String>,
}

impl<'a> SetUp<'a> {
    /// `None` if the checks can run, or the human has chosen to go on without them.
    pub fn if_needed(
        run_options: &'a RunOptions,
        journal: &'a Arc<Journal>,
        resources: &'a Arc<AgentResources>,
        prompts: &'a Prompts,
    ) -> Option<Self> {
        let (task, validation) = journal.read(|history| {
            let last = history.troubles().last();
            let goes_on = last.and_then(|state| state.remedy()) == Some(SetupRemedy::GoOn);
            if history.baseline.not_ready.is_empty() || goes_on {
                return None;
            }
            let task = history.run.next()?.0;
            Some((task, history.run_spec.plan.validation.clone()))
        })?;
        let limits = run_options.settings.limits.clone();
        Some(Self {
            budget: Budget::new(journal.clone(), limits, run_options.waits),
            run_options,
            journal,
            resources,
            prompts,
            task,
            validation,
        })
    }

    /// Returns once tasks may begin. `verifier` is replaced whenever the settings change on the way.
    pub async fn make_ready(
        &self,
        verifier: &mut Arc<Verifier>,
        actors: &ActorAddresses,
    ) -> Result<()> {
        loop {
            let asked: Vec<_> = self
                .journal
                .read(|history| history.troubles().cloned().collect());
            match asked.last().and_then(|state| state.remedy()) {
                Some(SetupRemedy::GoOn) => return Ok(()),
                Some(SetupRemedy::AllowHosts(hosts)) => self.allow(verifier, &hosts)?,
                _ => {}
            }
            let commit = self.tip()?;
            if !asked.is_empty() {
                self.measure_again(verifier, actors, &commit).await?;
            }
            let baseline = self.journal.read(|history| history.baseline.clone());
            let open = asked.last().filter(|state| state.settlement.is_none());
            if baseline.not_ready.is_empty() {
                return open.map_or(Ok(()), |state| {
                    self.journal.record(JournalEntry::Settled {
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

    /// Runs the set-up assignment, and keeps the settings that it finds. The inner error is the model's account of what
    /// it could not supply, if it gave one.
    async fn repair(
        &self,
        verifier: &mut Arc<Verifier>,
        commit: &CommitId,
        attempt: u32,
        answers: &[String],
    ) -> Result<Result<(), Option<Block>>> {
        let before = self.journal.read(|history| history.baseline.clone());
        // Nothing tried here would hold on a worker, and only the human can allow a host.
        if verifier.executor.is_some() || !before.wanted_hosts.is_empty() {
            return Ok(Err(None));
        }
        self.run_options
            .say("Before any task, a model looks for what the project's checks lack.".into());
        let ending = self.assign(verifier, (commit, &before), attempt, answers);
        let repair = match Box::pin(ending).await? {
            AssignmentEnd::HandedOff(repair) => repair,
            AssignmentEnd::Blocked(block) => return Ok(Err(Some(block))),
            AssignmentEnd::NoHandOff(_) | AssignmentEnd::Looping => return Ok(Err(None)),
            AssignmentEnd::Unavailable(error) => return Err(error),
        };
        let settings = repair.proposal.keep_in(&self.kept_file())?;
        self.run_options.say(format!(
            "The checks run with these settings, which {} keeps for later runs:\n{}",
            self.kept_file().display(),
            settings.trim_end()
        ));
        *verifier = Arc::new(repair.verifier);
        self.record(repair.baseline, Some(settings)).map(Ok)
    }

    /// Runs the checks again after an answer, since the human may have changed the settings, the machine or the branch.
    async fn measure_again(
        &self,
        verifier: &mut Arc<Verifier>,
        actors: &ActorAddresses,
        commit: &CommitId,
    ) -> Result<()> {
        let verify = self.load(&self.kept_file()).await?;
        // New env files need a restart, because no redactor of this process knows their secrets.
        if verify.env_files != verifier.settings.env_files {
            return Err(Error::pause(
                "The env files are read when the team starts. Run `autobots team resume`.",
            ));
        }
        if verifier.executor.is_none() {
            *verifier = Arc::new(verifier.using(verify)?);
        }
        self.run_options
            .say("Trying the project's checks again.".into());
        let baseline = actors
            .baseline(None, verifier.clone(), commit, &self.validation)
            .await?;
        self.record(baseline, None)
    }

    fn record(&self, baseline: Baseline, settings: Option<String>) -> Result<()> {
        self.run_options.tell_measures(&baseline);
        self.journal.record(JournalEntry::Prepared {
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
    ) -> SetupTrouble {
        SetupTrouble {
            commands: baseline
                .not_ready
                .iter()
                .map(|run| run.command.clone())
                .collect(),
            account: block,
            env_files: self
                .run_options
                .unnamed_env_files(&verifier.settings, baseline)
                .await,
            hosts: baseline.wanted_hosts.clone(),
            can_go_on: !baseline.measures.is_empty(),
        }
    }

    fn allow(&self, verifier: &Verifier, hosts: &[String]) -> Result<()> {
        for host in hosts {
            autobots_config::trust_host(
                &self.run_options.folders,
                &self.run_options.repo.common_dir,
                host,
            )?;
            verifier.workspaces.setup_context.allow_host(host);
        }
        Ok(())
    }

    /// The `[verify]` settings as they stand now, with `kept` in the place of the kept file.
    async fn load(&self, kept: &Path) -> Result<VerifySettings> {
        let run_options = self.run_options;
        let sources = SettingsSources {
            folders: &run_options.folders,
            project: Some(&run_options.repo.root),
            kept: Some(kept.to_owned()),
            local_is_tracked: run_options.repo.tracks(LOCAL_FILE).await,
            flag: run_options.config.as_deref(),
        };
        Ok(autobots_config::load(&sources)?.settings.verify)
    }

    fn tip(&self) -> Result<CommitId> {
        let run_spec = self.journal.read(|history| history.run_spec.clone());
        Ok(self
            .run_options
            .repo
            .tip(&run_spec.branch)?
            .unwrap_or(run_spec.start))
    }
}

/// An answer in the human's own words, with the question that makes sense of it.
fn exchange(state: &AskState) -> Option<String> {
    let SetupRemedy::Words(words) = state.remedy()? else {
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
    let path = autobots_config::kept_file(git_dir);
    let mut kept = SetupProposal::kept_in(&path);
    kept.env_files.retain(|file| !files.contains(file));
    kept.env_files.extend_from_slice(files);
    kept.keep_in(&path).map(drop)
}

impl RunOptions {
    /// The env files in the user's checkout that no clone gets.
    pub(super) async fn unnamed_env_files(
        &self,
        verify: &VerifySettings,
        baseline: &Baseline,
    ) -> Vec<String> {
        let mut unnamed = Vec::new();
        for path in autobots_workspace::env_files_in(&baseline.project, &self.repo.root) {
            let is_named = verify.env_files.iter().any(|named| named.ends_with(&path));
            if !is_named && !self.repo.tracks(&path).await {
                unnamed.push(path);
            }
        }
        unnamed
    }
}
