//! Whether a change's own check passes, and shows that the change works.

use super::Verifier;
use super::measure::{Gate, Measured};
use crate::handoff::{Check, CheckResult, CommitId, Proof, Role};
use crate::journal::{Baseline, Source};
use crate::project::{Project, Unready};

pub struct Claim {
    pub base: CommitId,
    pub head: CommitId,
    pub check: String,
    pub before: Baseline,
    /// The commands of this task's live probes. Those that drive the browser count as evidence.
    /// The Generator reads every check's detail, so none may quote a probe or its output.
    pub probes: Vec<String>,
}

pub struct Proved {
    pub proof: Proof,
    /// The first is the task's own check.
    pub checks: Vec<Check>,
    pub project: Project,
    pub own: Measured,
}

impl Verifier {
    pub async fn prove(&self, claim: &Claim) -> Result<Proved, Unready> {
        let before = &claim.before;
        let commit = self.without_trails(&claim.head, &claim.base).await?;
        let gate = Gate {
            name: "task's check".into(),
            command: claim.check.clone(),
            source: Source::Task,
        };
        let workspace = self
            .workspaces
            .open(Role::Verifier, &commit, &before.project, &[])
            .await?;
        let project = workspace.project.clone();
        let own = gate
            .run(&workspace, false, before.deadline(self.deadline))
            .await?;
        workspace.close().await;

        let mut checks = vec![own.judge(&gate, before.measure_of(&gate.command))];
        let proof = if checks[0].result == CheckResult::Fail {
            Proof::Failed
        } else if self.repo.tree_of(&claim.head)? == self.repo.tree_of(&claim.base)? {
            let detail = "The work changes no file, so a passing check shows nothing. Make the change, or propose a skip.";
            checks.push(Check::new("a change was made", CheckResult::Fail, detail));
            Proof::Unproven
        } else {
            // A rerun shows a pass, and no more. It cannot earn `proven`.
            Proof::Incomplete
        };
        Ok(Proved {
            proof,
            checks,
            project,
            own,
        })
    }
}
