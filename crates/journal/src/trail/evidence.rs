//! The body of an entry of evidence. It never holds a hidden probe's command or output.

use autobots_core::handoff::{CheckResult, Evidence, Trial, TrialSubject};
use autobots_core::text::markdown::{inline, quote, verbatim};
use autobots_core::text::{clip, counted};

/// How much of a passing check's output is shown. It says little beyond its summary, and is repeated each round.
const PASSING_OUTPUT: usize = 800;

pub fn checks(evidence: &Evidence) -> Vec<String> {
    let mut body = vec![format!(
        "On tree `{}`, {}.",
        evidence.tree,
        evidence.proof().meaning()
    )];
    body.extend(
        evidence
            .worker
            .iter()
            .map(|worker| inline(&worker.to_string())),
    );
    if evidence.reused {
        body.push("The tree and the check are as they were, so nothing that had already run was run again.".into());
    }
    for check in evidence.checks_and_gates() {
        body.extend([
            format!("**{}: {}**", inline(&check.name), check.result),
            quote(&check.detail),
        ]);
        let room = if check.result == CheckResult::Fail {
            usize::MAX
        } else {
            PASSING_OUTPUT
        };
        body.extend(
            check
                .run
                .as_ref()
                .map(|run| verbatim(&clip(&run.to_string(), room))),
        );
    }
    let (probes, earlier): (Vec<_>, Vec<_>) = evidence
        .trials
        .iter()
        .filter(|trial| !trial.is_of_a_demo())
        .partition(|trial| matches!(trial.subject, TrialSubject::Probe(_)));
    for (heading, trials) in [
        ("**Hidden probes**", probes),
        ("**Earlier tasks**", earlier),
    ] {
        if trials.is_empty() {
            continue;
        }
        let list = format!("- {}", Trial::lines(&trials).join("\n- "));
        body.extend([heading.into(), quote(&list)]);
        let runs = trials.iter().filter_map(|trial| trial.public_run());
        body.extend(runs.map(|run| verbatim(&run.to_string())));
    }
    if evidence.untouched > 0 {
        body.push(format!(
            "This work changes nothing that {} of earlier tasks read when last run. The final check runs them all.",
            counted(evidence.untouched, "check")
        ));
    }
    body.extend(super::demos::trials(evidence));
    if evidence.gates.is_none() {
        body.push("The project's gate and the earlier tasks' checks wait for work that could be accepted.".into());
    }
    body
}
