//! The rules, tested with no I/O.

mod properties;
mod stories;

use super::*;
use crate::handoff::*;

const RULES: Rules = Rules {
    rounds: 3,
    mismatches: 2,
};

fn tree(number: u8) -> TreeId {
    TreeId::new(format!("tree{number}"))
}

fn candidate(number: u8, responses: &[(usize, Stance)]) -> Candidate {
    let response = |(finding, stance): &(usize, Stance)| Response {
        finding: FindingId::numbered(*finding),
        stance: *stance,
        reason: "because".into(),
    };
    Candidate {
        completion: Completion {
            summary: "done".into(),
            check_command: "check".into(),
            check_passed: true,
            responses: responses.iter().map(response).collect(),
            covers: None,
            commit_subject: None,
        },
        base: CommitId::new("base"),
        commit: CommitId::new("work"),
        tree: tree(number),
        message: "Do it".into(),
        own_run: None,
    }
}

fn verified<W>(number: u8, proof: Proof) -> Step<W> {
    let result = if matches!(proof, Proof::Failed | Proof::Unproven) {
        CheckResult::Fail
    } else {
        CheckResult::Pass
    };
    let checks = vec![Check::new("check", result, proof.meaning())];
    Step::Verified {
        evidence: Evidence {
            tree: tree(number),
            proof,
            check_failed: proof == Proof::Failed,
            checks,
        },
    }
}

fn reviewed<W>(number: Option<u8>, decision: Decision, findings: &[(Severity, &str)]) -> Step<W> {
    let objection = |(severity, text): &(Severity, &str)| Objection {
        severity: *severity,
        text: (*text).into(),
        evidence: "seen".into(),
    };
    let verdict = Verdict {
        decision,
        summary: "looked".into(),
        findings: findings.iter().map(objection).collect(),
        criteria: [].into(),
    };
    Step::Reviewed {
        tree: number.map(tree),
        verdict,
        ran: Vec::new(),
    }
}

fn ruled<W>(sides: &[(usize, Side)]) -> Step<W> {
    let ruling = |(finding, side): &(usize, Side)| Ruling {
        finding: FindingId::numbered(*finding),
        side: *side,
        reason: "Which one?".into(),
    };
    Step::Ruled {
        rulings: sides.iter().map(ruling).collect(),
    }
}
