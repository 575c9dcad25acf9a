//! Measures the commit that a run starts from, and finds the checks that cannot run there.

use super::Verifier;
use super::job::Job;
use super::measure::{self, GateCommand, Measured};
use autobots_core::baseline::Baseline;
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, Role};
use autobots_core::packages::GateSource;
use autobots_core::packages::Project;
use autobots_workspace::SetupError;
use autobots_workspace::{Workspace, setup_transcript};

/// A measured start, with what the journal does not keep.
pub(super) struct Start {
    pub baseline: Baseline,
    pub results: Vec<(GateCommand, Measured)>,
    /// The tracked files that set-up changed.
    pub changed: Vec<String>,
    /// The files that set-up made and git does not ignore.
    pub made: Vec<String>,
    /// There is none if set-up failed.
    pub workspace: Option<Workspace>,
}

impl Verifier {
    /// Sets up the starting commit, and runs the project's gate and the plan's commands on it.
    #[tracing::instrument(skip_all, fields(commit = start.short()))]
    pub async fn baseline(&self, start: &CommitId, validation: &[String]) -> Result<Baseline> {
        let job = Job::Baseline {
            start: start.clone(),
            validation: validation.to_vec(),
        };
        if let Some(baseline) = self.elsewhere(job).await? {
            return Ok(baseline);
        }
        let measuring = async {
            let measured = self.measure_start(start, validation).await?;
            if let Some(workspace) = measured.workspace {
                workspace.close().await;
            }
            Ok(measured.baseline)
        };
        let fails = |baseline: &Baseline| {
            let mut measures = baseline.measures.iter();
            !baseline.not_ready.is_empty() || measures.any(|measure| measure.failure.is_some())
        };
        self.soundly(measuring, fails).await
    }

    pub(super) async fn measure_start(
        &self,
        start: &CommitId,
        validation: &[String],
    ) -> Result<Start> {
        let commit = self.without_trails(start, start).await?;
        let clones = &self.workspaces.clones;
        let clone = clones.fresh(Role::Verifier.key(), &commit).await?;
        let project = autobots_workspace::detect_project(&clone.dir);
        let mut measured = Start {
            baseline: Baseline {
                project: project.clone(),
                platform: self.worker().map(|worker| worker.platform),
                ..Baseline::default()
            },
            results: Vec::new(),
            changed: Vec::new(),
            made: Vec::new(),
            workspace: None,
        };
        let opened = self.workspaces.set_up(clone, Role::Verifier, &project, &[]);
        let workspace = match opened.await {
            Ok(workspace) => workspace,
            Err(SetupError::Setup(failure)) => {
                let hosts = self.workspaces.setup_context.take_lacking_hosts();
                if hosts.is_empty() && failure.has_known_cause() {
                    return Err(SetupError::Setup(failure).into());
                }
                measured.baseline.wanted_hosts = hosts;
                measured.baseline.not_ready.push(setup_transcript(&failure));
                return Ok(measured);
            }
            Err(setup_error) => return Err(setup_error.into()),
        };
        if self.settings.setup.is_some() || self.settings.prepare.is_some() {
            measured.changed = workspace.changed_files().await?;
            measured.made = workspace.new_files().await?;
        }

        let baseline = &mut measured.baseline;
        baseline.project.never_commit(&measured.made);
        for gate in self.gates_at_start(&project, validation) {
            let again = !baseline.measures.is_empty();
            let result = Measured::by_running(&gate, &workspace, again, self.deadline).await?;
            if gate.source == GateSource::Plan || self.settings.check.is_some() {
                result.require_usable()?;
            }
            if gate.source == GateSource::Build {
                baseline.project.never_commit(&workspace.new_files().await?);
            }
            baseline.not_ready.extend(result.if_it_cannot_run());
            baseline.measures.push(result.measure.clone());
            measured.results.push((gate, result));
        }
        measured.workspace = Some(workspace);
        Ok(measured)
    }

    fn gates_at_start(&self, project: &Project, validation: &[String]) -> Vec<GateCommand> {
        let from_plan = validation.iter().map(|command| GateCommand {
            name: "plan's validation".into(),
            command: command.clone(),
            source: GateSource::Plan,
        });
        // What the plan asks for must pass, even if it is the project's lint.
        let mut gates = autobots_workspace::gate_commands(project, &self.settings);
        gates.retain(|gate| gate.source != GateSource::Lint || !validation.contains(&gate.command));
        measure::distinct(gates.into_iter().chain(from_plan))
    }
}
