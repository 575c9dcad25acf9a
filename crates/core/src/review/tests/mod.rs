//! The rules, tested with no I/O.

mod earlier;
mod jobs;
mod planning;
mod probes;
mod properties;
mod stories;

use super::*;
use crate::handoff::*;

const RULES: RunRules = RunRules {
    rounds: 3,
    mismatches: 2,
};

fn tree(number: u8) -> TreeId {
    TreeId::new(format!("tree{number}"))
}

fn candidate(number: u8, responses: &[(usize, Stance)]) -> Candidate {
    let response = |(finding, stance): &(usize, Stance)| FindingResponse {
        finding: FindingId::numbered(*finding),
        stance: *stance,
        reason: "because".into(),
    };
    Candidate {
        look: None,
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
        unasked: Vec::new(),
    }
}

fn verified(number: u8, proof: Proof) -> ReviewStep {
    let evidence = evidence(number, proof, &[]);
    ReviewStep::Verified { evidence }
}

/// The gates have passed, unless the task's check or a probe fails.
fn evidence(number: u8, own: Proof, trials: &[(TrialSubject, TrialResult)]) -> Evidence {
    let result = if matches!(own, Proof::Failed | Proof::Unproven) {
        CheckResult::Fail
    } else {
        CheckResult::Pass
    };
    let trial = |&(subject, result): &(TrialSubject, TrialResult)| Trial {
        subject,
        name: format!("{subject:?}"),
        result,
        recording: None,
        run: Some(Transcript {
            command: "SECRET".into(),
            exit: "exit code 1".into(),
            output: "SECRET".into(),
        }),
    };
    let probe_fails = trials
        .iter()
        .any(|trial| matches!(trial, (TrialSubject::Probe(_), TrialResult::Fails)));
    Evidence {
        tree: tree(number),
        own,
        check_failed: own == Proof::Failed,
        checks: vec![Check::new("check", result, own.meaning())],
        gates: (own != Proof::Failed && !probe_fails).then(Vec::new),
        trials: trials.iter().map(trial).collect(),
        changed: Vec::new(),
        is_look: false,
        in_application: false,
        reused: false,
        untouched: 0,
        worker: None,
    }
}

fn tried(number: u8, trials: &[(TrialSubject, TrialResult)]) -> ReviewStep {
    let evidence = evidence(number, Proof::Proven, trials);
    ReviewStep::Verified { evidence }
}

fn probed(count: usize) -> ReviewStep {
    let probe = |at| Probe {
        name: format!("behaviour {at}"),
        command: format!("SECRET {at}"),
    };
    ReviewStep::Probed {
        examples: Vec::new(),
        probes: (0..count).map(probe).collect(),
    }
}

fn reviewed(
    number: Option<u8>,
    decision: VerdictDecision,
    findings: &[(Severity, &str)],
) -> ReviewStep {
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
    ReviewStep::Reviewed {
        tree: number.map(tree),
        verdict,
        ran: Vec::new(),
        commands: Vec::new(),
        screenshots: Vec::new(),
        demos: Vec::new(),
    }
}

fn ruled(sides: &[(usize, RulingSide)]) -> ReviewStep {
    let ruling = |(finding, side): &(usize, RulingSide)| Ruling {
        finding: FindingId::numbered(*finding),
        side: *side,
        reason: "Which one?".into(),
        meaningless: Vec::new(),
    };
    ReviewStep::Ruled {
        rulings: sides.iter().map(ruling).collect(),
    }
}
