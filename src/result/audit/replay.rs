//! Runs each acceptance's recorded check and probes again, on its commit.

use super::outcome::{AuditFinding, AuditedAcceptance, Code, Level, TrailAudit};
use autobots_core::error::Result;
use autobots_core::handoff::{Check, CheckResult};
use autobots_core::text::Redactor;
use autobots_verify::Verifier;

/// Adds the replay's results and findings to `audit`. `begins` is told of each task before its commands run.
pub async fn replay(
    audit: &mut TrailAudit,
    verifier: &Verifier,
    begins: impl Fn(&str),
) -> Result<()> {
    for run in &mut audit.runs {
        let any_retired = run.trails.values().any(|trail| trail.retires_a_check());
        for acceptance in run.acceptances.iter_mut().filter(|it| !it.record.is_undo) {
            let task = &acceptance.tasks[0];
            begins(task);
            let mut checks = checks_of(acceptance, verifier).await?;
            let redactor = verifier.workspaces.setup_context.redactor();
            let has_later_work = acceptance.parent.is_none() && acceptance.code != Code::Exact;
            for check in &mut checks {
                check.detail = redactor.redact(&check.detail);
                for run in check.run.iter_mut() {
                    run.output = redactor.redact(&run.output);
                }
                let (level, why) = match check.result {
                    CheckResult::Pass => continue,
                    CheckResult::Skipped => (Level::NotShown, ""),
                    _ if acceptance.record.is_waived => {
                        (Level::Note, " The human waived this task.")
                    }
                    _ if has_later_work && any_retired => {
                        (Level::NotShown, " A later task may have retired it.")
                    }
                    _ => (Level::Broken, ""),
                };
                audit.findings.push(AuditFinding {
                    level,
                    run: Some(run.run.clone()),
                    commit: acceptance.commit.clone(),
                    text: format!("Replay of task {task}: {}{why}", check.detail),
                });
            }
            acceptance.replayed = checks;
        }
    }
    Ok(())
}

async fn checks_of(acceptance: &AuditedAcceptance, verifier: &Verifier) -> Result<Vec<Check>> {
    let record = &acceptance.record;
    let commit = &acceptance.commit;
    let not_run = |name: &str, what: &str| {
        let detail = format!("{what} was not run, because a secret was redacted from it.");
        Check::new(name, CheckResult::Skipped, detail)
    };
    let mut checks = vec![match &record.check {
        None => Check::new("check", CheckResult::Skipped, "Its trail holds no check."),
        Some(command) if command.contains(Redactor::MARK) => not_run("check", "Its check"),
        Some(command) => {
            let before = acceptance
                .parent
                .as_ref()
                .filter(|_| record.had_old_failures);
            verifier.replay_check(commit, command, before).await?
        }
    }];
    let probes = record.probes.iter().cloned();
    let (redacted, probes): (Vec<_>, Vec<_>) =
        probes.partition(|(_, command)| command.contains(Redactor::MARK));
    let held = verifier.replay_probes(commit, &probes).await?;
    for ((name, _), held) in probes.iter().zip(held) {
        let (result, verb) = if held {
            (CheckResult::Pass, "holds")
        } else {
            (CheckResult::Fail, "fails")
        };
        checks.push(Check::new(
            "probe",
            result,
            format!("The probe \"{name}\" {verb}."),
        ));
    }
    for (name, _) in redacted {
        checks.push(not_run("probe", &format!("The probe \"{name}\"")));
    }
    Ok(checks)
}
