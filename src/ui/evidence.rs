//! The Verifier's evidence, for a person at a terminal.

use autobots_core::handoff::{Check, CheckResult, Proof};
use autobots_core::text::{clip, plain};

pub fn evidence(proof: Proof, all: &[Check]) -> String {
    format!(
        "{}\n\nVerdict: {proof}. That means: {}.",
        checks(all),
        proof.meaning()
    )
}

pub fn checks(checks: &[Check]) -> String {
    let mut lines = Vec::new();
    for check in checks {
        let result = if check.result == CheckResult::Fail {
            "FAIL".into()
        } else {
            check.result.to_string()
        };
        lines.push(format!("{result:8} {}", check.name));
        let run = check
            .run
            .iter()
            .filter(|_| check.result == CheckResult::Fail)
            .map(|run| clip(&run.to_string(), 3000));
        lines.extend(
            plain(&check.detail)
                .lines()
                .map(|line| format!("{:9}{line}", "")),
        );
        lines.extend(
            plain(&run.collect::<String>())
                .lines()
                .map(|line| format!("{:9}| {line}", "")),
        );
    }
    lines.join("\n")
}
