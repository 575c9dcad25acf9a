//! An audit in words, the answer first.

use super::outcome::{AuditVerdict, AuditedAcceptance, Code, Level, RunAudit, TrailAudit};
use autobots_core::handoff::CheckResult;
use autobots_core::text::{counted, headline, listed};
use autobots_journal::trail::listed_as;

const COMMITS_NAMED: usize = 5;

pub fn account(audit: &TrailAudit) -> String {
    let answer = match audit.verdict() {
        AuditVerdict::Intact => {
            "Intact. The trails only grew, their entries chain, and each acceptance names the code that was committed."
        }
        AuditVerdict::Partial => {
            "Only partly shown. Nothing contradicts the trail, but this history cannot confirm all of it."
        }
        AuditVerdict::Broken => {
            "BROKEN. Do not rely on this trail until what follows is explained. `git show COMMIT` shows each commit."
        }
        AuditVerdict::None => {
            "There is nothing to audit: no commit since the base touches a trail."
        }
    };
    let mut parts = vec![vec![answer.to_owned()]];
    for (level, heading) in [
        (Level::Broken, "What is wrong:"),
        (Level::NotShown, "What is not shown:"),
        (Level::Note, "Worth knowing:"),
    ] {
        let findings = audit.findings.iter().filter(|it| it.level == level);
        let lines: Vec<_> = findings
            .map(|it| format!("  - Commit {}: {}", it.commit.short(), it.text))
            .collect();
        if !lines.is_empty() {
            parts.push([vec![heading.to_owned()], lines].concat());
        }
    }
    parts.extend(audit.runs.iter().map(run));
    if audit.verdict() == AuditVerdict::Partial && audit.runs.iter().any(lacks_a_replay) {
        parts.push(vec![
            "`autobots trail verify --replay` runs the recorded checks on the code as it is here."
                .into(),
        ]);
    }
    // A path or a subject may hold a line break, and must not start a line of its own.
    let part = |lines: &Vec<String>| Vec::from_iter(lines.iter().map(|it| one_line(it))).join("\n");
    Vec::from_iter(parts.iter().map(part)).join("\n\n")
}

fn one_line(line: &str) -> String {
    let indent = line.len() - line.trim_start().len();
    format!("{}{}", &line[..indent], headline(line, 1000))
}

fn lacks_a_replay(run: &RunAudit) -> bool {
    run.acceptances.iter().any(|it| it.replayed.is_empty())
}

fn run(run: &RunAudit) -> Vec<String> {
    let mut lines = vec![format!(
        "Run {}: {} in {}.",
        run.run,
        counted(run.trails.len(), "trail"),
        counted(run.commits, "commit")
    )];
    lines.extend(run.acceptances.iter().map(acceptance));
    if !run.listed.is_empty() {
        lines.push(format!(
            "  The trails list {} that the team did not review: {}.",
            counted(run.listed.len(), "commit"),
            listed(run.listed.iter().take(COMMITS_NAMED).map(|id| id.short()))
        ));
    }
    if !run.after.is_empty() {
        lines.push(format!(
            "  No trail covers {} after the run's last entry, or merged in beside it:",
            counted(run.after.len(), "commit")
        ));
        let latest = run.after.iter().rev().take(COMMITS_NAMED);
        lines.extend(latest.map(|it| format!("    {} {}", it.id.short(), listed_as(it))));
        if run.after.len() > COMMITS_NAMED {
            lines.push(format!("    and {} more", run.after.len() - COMMITS_NAMED));
        }
    }
    lines.push(format!(
        "  Signed commits: {} of {}. {}",
        run.signed,
        run.commits,
        if run.signed == run.commits && run.signed > 0 {
            "`git log --show-signature` says whose the signatures are, and whether they are good."
        } else {
            "Whoever can rewrite the whole branch could have rewritten the trail too."
        }
    ));
    lines
}

fn acceptance(acceptance: &AuditedAcceptance) -> String {
    let code = match acceptance.code {
        Code::Exact => "holds exactly that code",
        Code::SameChange => "makes the same change on another base",
        Code::NotShown => "is not shown to hold that code",
        Code::Different => "holds OTHER code",
    };
    let mut line = format!(
        "  Task {}: {}. Commit {} {code}.",
        acceptance.tasks.join(" with "),
        acceptance.outcome,
        acceptance.commit.short()
    );
    let checks = &acceptance.replayed;
    if !checks.is_empty() {
        let passed = checks.iter().filter(|it| it.result == CheckResult::Pass);
        line += &format!(
            " Replayed: {} of {} passed.",
            passed.count(),
            counted(checks.len(), "check")
        );
    }
    line
}
