//! One round's evidence, the cheapest part first: the task's check and proof, its probes, the gates, earlier tasks, its demonstrations.

use std::collections::BTreeSet;

use autobots_core::handoff::MutantId;
use autobots_core::plan::TaskKind;
use serde::{Deserialize, Serialize};

use super::Verifier;
use super::job::Job;
use super::measure::{GateCommand, Measured};
use super::proof::Claim;
use super::trials::Trials;
use autobots_core::baseline::{Baseline, Measure, Measurement};
use autobots_core::error::Result;
use autobots_core::handoff::{
    Candidate, Check, CheckResult, CommitId, Demo, Evidence, Probe, Proof, Trial, TrialResult,
    TrialSubject,
};
use autobots_core::packages::GateSource;
use autobots_core::review::EarlierCheck;
use autobots_workspace::SetupError;
use autobots_workspace::setup_transcript;

/// Enough to tell what a task is about, however many files it vendors.
const PATHS_KEPT: usize = 200;

/// What the Verifier is asked for.
#[derive(Clone, Serialize, Deserialize)]
pub struct EvidenceRequest {
    pub work: Candidate,
    pub kind: Option<TaskKind>,
    /// The work only takes an accepted task back.
    #[serde(default)]
    pub is_undo: bool,
    /// The mutants that the Lead has ruled out in this run.
    pub meaningless: Vec<MutantId>,
    pub before: Baseline,
    pub probes: Vec<(TrialSubject, Probe)>,
    pub demos: Vec<(TrialSubject, Demo)>,
    pub earlier: Vec<EarlierCheck>,
    /// The earlier checks that this task has a finding on. No budget excuses them.
    pub broken: Vec<TrialSubject>,
    /// The earlier checks that have been tried on this base, and whether each failed there.
    pub failed_on_base: Vec<(TrialSubject, bool)>,
    /// The work could be accepted even if it is `unproven`.
    pub may_go_unproven: bool,
    /// If the work is turned back now, the human is asked about it.
    #[serde(default)]
    pub is_last_round: bool,
    /// Results on the same tree and check, which are taken over and not sought again.
    pub known: Option<(Evidence, Measurement)>,
}

impl Verifier {
    #[tracing::instrument(name = "verification", skip_all, fields(commit = request.work.commit.short()))]
    pub async fn evidence(&self, request: &EvidenceRequest) -> Result<(Evidence, Measurement)> {
        if let Some(found) = self
            .elsewhere(Job::Evidence(Box::new(request.clone())))
            .await?
        {
            return Ok(found);
        }
        self.soundly(self.gather(request), |(evidence, _)| {
            evidence.proof() == Proof::Failed
        })
        .await
    }

    async fn gather(&self, request: &EvidenceRequest) -> Result<(Evidence, Measurement)> {
        let (mut evidence, mut measured) = match request.known.clone() {
            Some((evidence, measured)) => (
                Evidence {
                    reused: true,
                    ..evidence
                },
                measured,
            ),
            None => self.nothing_yet(request)?,
        };
        match self.complete(request, &mut evidence, &mut measured).await {
            Ok(()) => {}
            Err(SetupError::Fault(error)) => return Err(error),
            Err(SetupError::Setup(failure)) => {
                let detail = format!(
                    "The project cannot be set up in a fresh clone. {}",
                    failure.fix
                );
                evidence.check_failed |= evidence.checks.is_empty();
                evidence.checks.push(
                    Check::new("set-up", CheckResult::Fail, detail)
                        .with(setup_transcript(&failure)),
                );
                (evidence.own, measured.own) = (Proof::Failed, None);
            }
        }
        evidence.worker = self.worker();
        Ok((evidence, measured))
    }

    fn nothing_yet(&self, request: &EvidenceRequest) -> Result<(Evidence, Measurement)> {
        let work = &request.work;
        let mut changed = self.repo.changed_paths(&work.base, &work.commit)?;
        changed.truncate(PATHS_KEPT);
        let evidence = Evidence {
            tree: work.tree.clone(),
            own: Proof::Failed,
            check_failed: false,
            checks: Vec::new(),
            gates: None,
            trials: Vec::new(),
            untouched: 0,
            changed,
            is_look: false,
            in_application: false,
            reused: false,
            worker: None,
        };
        let baseline = request.before.clone();
        Ok((
            evidence,
            Measurement {
                baseline,
                own: None,
            },
        ))
    }

    /// Adds what the evidence lacks, for as long as the work could still be accepted.
    async fn complete(
        &self,
        request: &EvidenceRequest,
        evidence: &mut Evidence,
        measured: &mut Measurement,
    ) -> Result<(), SetupError> {
        if request.is_undo {
            return Box::pin(self.check_what_is_left(request, evidence, measured)).await;
        }
        if !evidence.reused {
            self.prove_own(request, evidence, measured).await?;
        }
        if evidence.check_failed {
            return Ok(());
        }
        let commit = self
            .without_trails(&request.work.commit, &request.work.base)
            .await?;
        let mut trials = Trials::on(self, &commit, &request.before).in_secret();
        for (subject, probe) in &request.probes {
            let trial = match evidence.result_of(*subject) {
                Some(_) => continue,
                None if probe.command == request.work.check() => {
                    Trial::not_run(*subject, &probe.name, TrialResult::Holds)
                }
                None => trials.run(*subject, &probe.name, &probe.command).await?,
            };
            evidence.trials.push(trial);
        }
        trials.close().await;

        let is_turned_back = evidence.proof() == Proof::Unproven && !request.may_go_unproven;
        // The human may waive unproven work, and must know by then what it breaks.
        let gates = self.gates(&request.before, &measured.baseline.project);
        let has_build = gates.iter().any(|gate| gate.source == GateSource::Build);
        let can_wait = is_turned_back && !has_build && !request.is_last_round;
        if evidence.proof() == Proof::Failed || can_wait {
            return Ok(());
        }
        if evidence.gates.is_none() {
            evidence.gates = Some(self.pass_gates(request, &commit, measured).await?);
        }
        if evidence.proof() == Proof::Failed || is_turned_back {
            return Ok(());
        }
        // Each gate's measure is in the place of its check.
        let gates = measured
            .baseline
            .measures
            .iter()
            .zip(evidence.gates.iter().flatten());
        let passed: BTreeSet<&str> = gates
            .filter(|(_, check)| check.result == CheckResult::Pass)
            .map(|(measure, _)| measure.command.as_str())
            .chain(
                request
                    .probes
                    .iter()
                    .map(|(_, probe)| probe.command.as_str()),
            )
            .chain([request.work.check()])
            .collect();
        self.try_earlier(request, &commit, &passed, evidence)
            .await?;
        if evidence.proof() == Proof::Failed {
            return Ok(());
        }
        Box::pin(self.try_demos(request, &commit, evidence)).await
    }

    async fn prove_own(
        &self,
        request: &EvidenceRequest,
        evidence: &mut Evidence,
        measured: &mut Measurement,
    ) -> Result<(), SetupError> {
        let claim = Claim {
            base: request.work.base.clone(),
            head: request.work.commit.clone(),
            check: request.work.check().to_owned(),
            before: request.before.clone(),
            probes: request
                .probes
                .iter()
                .map(|(_, probe)| probe.command.clone())
                .collect(),
            in_plan: true,
            kind: request.kind,
            meaningless: request.meaningless.clone(),
        };
        let mut proved = self.prove(&claim).await?;
        // The proof may have run a probe, and every role reads its checks.
        for check in &mut proved.checks {
            check
                .run
                .take_if(|run| run.command != claim.check && claim.probes.contains(&run.command));
        }
        let own_fails = proved
            .checks
            .first()
            .is_some_and(|own| own.result == CheckResult::Fail);
        evidence.check_failed = own_fails && proved.proof == Proof::Failed;
        (evidence.is_look, evidence.in_application) = (proved.is_look, proved.in_application);
        (evidence.own, evidence.checks) = (proved.proof, proved.checks);
        (measured.baseline.project, measured.own) = (proved.project, Some(proved.own.measure));
        Ok(())
    }

    /// A gate that is the task's own check has already passed, and more strictly.
    async fn pass_gates(
        &self,
        request: &EvidenceRequest,
        commit: &CommitId,
        measured: &mut Measurement,
    ) -> Result<Vec<Check>, SetupError> {
        let mut gates = self.gates(&request.before, &measured.baseline.project);
        let twin = gates
            .iter()
            .position(|gate| gate.command == request.work.check());
        let twin = twin
            .zip(measured.own.clone())
            .map(|(at, own)| (at, gates.remove(at), own));
        let ran = self.run_gates(commit, &gates, &request.before).await?;
        let leak = Box::pin(self.front_end_leak(request, &gates, &ran)).await?;
        let judged = |(gate, result): (&GateCommand, Measured)| {
            (
                result.judge(gate, request.before.measure_of(&gate.command)),
                result.measure,
            )
        };
        let mut results: Vec<_> = gates.iter().zip(ran).map(judged).collect();
        if let Some((at, gate, own)) = twin {
            let check = Check::new(
                &gate.name,
                CheckResult::Pass,
                "It is the task's own check, which passes.",
            );
            let measure = Measure {
                name: gate.name,
                command: gate.command,
                source: gate.source,
                ..own
            };
            results.insert(at, (check, measure));
        }
        let mut checks: Vec<_>;
        (checks, measured.baseline.measures) = results.into_iter().unzip();
        checks.extend(leak);
        Ok(checks)
    }
}
