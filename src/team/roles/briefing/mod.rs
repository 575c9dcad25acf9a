//! The first message of an assignment, drawn from the journal. No role's conversation is in it.

mod demos;
mod planning;

use autobots_agent::tools::{outline, task_text};
use autobots_core::handoff::{
    Candidate, CheckName, Evidence, Role, RulingSide, Stance, TrialResult, TrialSubject,
};
use autobots_core::review::{
    Finding, FindingOrigin, FindingStanding, ReviewKind, TaskState, TaskStatus, WITHHELD,
};
use autobots_core::text::{clip, headline, listed, pattern};
use autobots_journal::{History, JournalEntry, Remark};

/// The most bytes of a role's notes in a briefing, so that a late task opens with little more than the first.
const NOTES_BUDGET: usize = 2 * 1024;

/// The opening message for one role on one task, as it is put together from markdown sections.
pub struct Briefing<'a> {
    history: &'a History,
    state: &'a TaskState,
    sections: Vec<String>,
}

impl<'a> Briefing<'a> {
    pub fn for_generator(history: &'a History, state: &'a TaskState, clone_holds: &str) -> String {
        let mut briefing = Self::about(history, state, Role::Generator);
        briefing.add(
            "The plan around it",
            outline(&history.run, &state.task.id, 5),
        );
        briefing.add("Finished lately", briefing.finished());
        briefing.add(
            "What earlier tasks added, and had not wired in",
            briefing.unwired(),
        );
        briefing.add("The project's own checks", briefing.gates());
        briefing.add("Your clone", clone_holds);
        briefing.add_dropped();
        if let Some(work) = &state.review.work {
            let completion = &work.completion;
            let covers = listed(work.covers());
            briefing.add(
                "Your last hand-off",
                format!(
                    "{}\nCheck: {}\nCovers: {covers}",
                    clip(&completion.summary, 2048),
                    completion.check_command
                ),
            );
        }
        briefing.add_findings(
            "Open findings, each of which needs your answer",
            &[FindingStanding::Open],
        );
        briefing.sections.join("\n\n")
    }

    /// The briefing for writing hidden probes. It says nothing of the work, or of what its author claims.
    pub fn for_probes(history: &'a History, state: &'a TaskState) -> String {
        let mut briefing = Self::about(history, state, Role::Evaluator);
        briefing.add_covered();
        briefing.add(
            "The plan around it",
            outline(&history.run, &state.task.id, 3),
        );
        briefing.add("The project's own checks", briefing.gates());
        briefing.add(
            "Your copy",
            "It holds the repo as it stood before this task, and is set up.",
        );
        briefing.sections.join("\n\n")
    }

    pub fn for_evaluator(
        history: &'a History,
        state: &'a TaskState,
        work: &Candidate,
        diff: &str,
    ) -> String {
        let mut briefing = Self::about(history, state, Role::Evaluator);
        briefing.add(
            "The plan around it",
            outline(&history.run, &state.task.id, 3),
        );
        briefing.add_work(work, diff);
        briefing.add_model_demo();
        briefing.add_examples_to_show();
        briefing.add_findings("Earlier findings that the Generator says are fixed: check each, and raise it again if not", &[FindingStanding::Claimed]);
        briefing.add_findings(
            "Findings that the Lead overruled: do not raise them again",
            &[FindingStanding::Overruled],
        );
        briefing.sections.join("\n\n")
    }

    pub fn for_skip(history: &'a History, state: &'a TaskState, reason: &str) -> String {
        let mut briefing = Self::about(history, state, Role::Evaluator);
        briefing.add(
            "The plan around it",
            outline(&history.run, &state.task.id, 3),
        );
        briefing.add(
            "The Generator proposes to skip this task",
            format!("Its reason:\n{}\n\nYour copy holds the branch as it stands. Accept to agree to the skip.", clip(reason, 4096)),
        );
        briefing.add_findings(
            "Findings that were open",
            &[FindingStanding::Open, FindingStanding::Claimed],
        );
        briefing.sections.join("\n\n")
    }

    pub fn for_lead(
        history: &'a History,
        state: &'a TaskState,
        work: &Candidate,
        diff: &str,
    ) -> String {
        let mut briefing = Self::about(history, state, Role::Lead);
        briefing.add_work(work, diff);
        briefing.add_findings(
            "Disputed findings, each of which needs your ruling",
            &[FindingStanding::Disputed],
        );
        let probes = state.review.disputed_probes().map(|(_, hidden)| {
            let run = hidden.last_failure.as_ref().map(ToString::to_string);
            format!(
                "## {}\n{}",
                hidden.probe.name,
                clip(&run.unwrap_or_default(), 12 * 1024)
            )
        });
        briefing.add(
            "The hidden probes in dispute, which the Generator cannot see",
            probes.collect::<Vec<_>>().join("\n\n"),
        );
        briefing.sections.join("\n\n")
    }

    fn about(history: &'a History, state: &'a TaskState, role: Role) -> Self {
        let mut briefing = Self {
            history,
            state,
            sections: Vec::new(),
        };
        briefing.add("Goal", &history.run_spec.plan.goal);
        briefing.add_intent();
        if state.review.kind == ReviewKind::Build {
            briefing.add("The task", task_text(&state.task));
        }
        let sees_probes = state.review.has_seen_probes();
        // A planning cycle's answers are left out here, because `add_intent` has given them among the user's words.
        let answers = state
            .review
            .answers
            .iter()
            .filter(|_| state.review.kind != ReviewKind::Plan)
            .map(|exchange| {
                let block = &exchange.block;
                let answer = &exchange.answer;
                if exchange.sees_probes && !sees_probes {
                    return format!(
                        "The task was blocked.\nAsked: {WITHHELD}\nThe human answered: {answer}"
                    );
                }
                format!(
                    "The task was blocked: {}\nAsked: {}{}\nThe human answered: {answer}",
                    clip(&block.reason, 1024),
                    block.question,
                    block
                        .recommendation
                        .iter()
                        .map(|advice| format!("\nRecommended: {advice}"))
                        .collect::<String>()
                )
            });
        briefing.add(
            "What the human has said",
            answers.collect::<Vec<_>>().join("\n\n"),
        );
        let mut size = 0;
        let notes = history
            .notes(role, sees_probes)
            .take(8)
            .map(|note| format!("- {}", headline(note, 400)))
            .take_while(|note| {
                size += note.len();
                size <= NOTES_BUDGET
            });
        briefing.add("Your notes", notes.collect::<Vec<_>>().join("\n"));
        briefing
    }

    fn add(&mut self, heading: &str, text: impl AsRef<str>) {
        if !text.as_ref().trim().is_empty() {
            self.sections
                .push(format!("# {heading}\n\n{}", text.as_ref().trim_end()));
        }
    }

    fn add_dropped(&mut self) {
        let mut lines = self.history.lines_of(&self.state.task.id).rev();
        let dropped = lines.find_map(|line| match &line.record.entry {
            JournalEntry::Remarked {
                remark: Remark::Dropped(paths),
                ..
            } => Some(listed(paths.iter().take(20))),
            _ => None,
        });
        self.add(
            "Changes that were dropped, because they lie outside the Generator's territory",
            dropped.unwrap_or_default(),
        );
    }

    fn add_covered(&mut self) {
        let covered = self.history.run.covered_by(self.state).into_iter();
        let covered: Vec<_> = covered.map(|state| task_text(&state.task)).collect();
        self.add("This change must also complete", covered.join("\n\n"));
    }

    fn add_work(&mut self, work: &Candidate, diff: &str) {
        self.add_dropped();
        self.add_covered();
        self.add(
            "What the Generator claims",
            clip(&work.completion.summary, 4096),
        );
        self.add(
            "What it changes beyond the task, which the user will be asked about",
            work.unasked.join("\n"),
        );
        self.add(
            "The Verifier's evidence",
            self.state
                .review
                .evidence
                .as_ref()
                .map(evidence)
                .unwrap_or_default(),
        );
        self.add(
            "The change, which `git diff HEAD~1` shows in full",
            clip(&without_lockfiles(diff), 24 * 1024),
        );
    }

    fn add_findings(&mut self, heading: &str, standings: &[FindingStanding]) {
        let findings = self
            .state
            .review
            .findings
            .all()
            .iter()
            .filter(|finding| standings.contains(&finding.standing));
        self.add(
            heading,
            findings
                .map(|each| finding(each, self.state.review.kind))
                .collect::<Vec<_>>()
                .join("\n\n"),
        );
    }

    fn finished(&self) -> String {
        let earlier = self
            .history
            .run
            .tasks()
            .iter()
            .rev()
            .filter(|state| state.status() == TaskStatus::Accepted);
        let lines = earlier.filter_map(|state| {
            Some(format!(
                "- {}: {}",
                state.task.id,
                headline(&state.review.work.as_ref()?.completion.summary, 160)
            ))
        });
        lines.take(3).collect::<Vec<_>>().join("\n")
    }

    fn unwired(&self) -> String {
        let earlier = self.history.run.tasks().iter().rev();
        let accepted = earlier.filter(|state| state.status() == TaskStatus::Accepted);
        let checks =
            accepted.flat_map(|state| state.review.evidence.iter().flat_map(|it| &it.checks));
        let debts = checks.filter(|check| check.name.parse() == Ok(CheckName::Wired));
        let lines = debts.flat_map(|check| check.detail.lines().skip(1).take(check.hints));
        let lines =
            lines.map(|line| format!("- {}", line.split_once(": ").map_or(line, |(_, hint)| hint)));
        Vec::from_iter(lines.take(5)).join("\n")
    }

    fn gates(&self) -> String {
        let baseline = &self.history.baseline;
        let mut lines: Vec<String> = baseline
            .measures
            .iter()
            .take(20)
            .map(|measure| {
                format!(
                    "- `{}`{}",
                    measure.command,
                    if measure.failure.is_some() {
                        " (failed before this task)"
                    } else {
                        ""
                    }
                )
            })
            .collect();
        if baseline.project.describe().is_empty() {
            lines.push(
                "If you start a package, its build, type check and tests become checks. A scaffolder wants an empty \
                 folder, and the repo's is not one: run it in `$(mktemp -d)`, and copy the files in."
                    .into(),
            );
        }
        if baseline.failing_tests().next().is_some() {
            lines.push(format!(
                "These tests already fail. Leave them alone and out of your check, unless the task is to mend them: {}",
                listed(baseline.failing_tests().take(20))
            ));
        }
        lines.join("\n")
    }
}

/// `diff` with only the heading of each lockfile, whose changes would crowd out those that a person wrote.
pub fn without_lockfiles(diff: &str) -> String {
    let lockfile = pattern!(r"^diff --git .*(\.lockb?|-lock\.(json|yaml)|/go\.sum)\s*$");
    let mut is_lockfile = false;
    let lines = diff.split_inclusive('\n').filter(|line| {
        let is_heading = line.starts_with("diff --git ");
        if is_heading {
            is_lockfile = lockfile.is_match(line);
        }
        is_heading || !is_lockfile
    });
    lines.collect()
}

/// The evidence in words. Every check's detail is given whole, because one that passed may still hold a hint.
fn evidence(evidence: &Evidence) -> String {
    let proof = evidence.proof();
    let mut lines = vec![format!("{proof}: {}.", proof.meaning())];
    for check in evidence.checks_and_gates() {
        lines.push(format!(
            "- {} ({}): {}",
            check.name, check.result, check.detail
        ));
        lines.extend(check.run.as_ref().map(|run| clip(&run.to_string(), 1500)));
    }
    let (held, others): (Vec<_>, Vec<_>) = evidence.trials.iter().partition(|trial| {
        matches!(trial.subject, TrialSubject::Earlier(_)) && trial.result == TrialResult::Holds
    });
    lines.extend(others.iter().take(60).map(|trial| format!("- {trial}")));
    if !held.is_empty() {
        lines.push(format!(
            "- Earlier tasks' checks and probes that still hold: {}.",
            held.len()
        ));
    }
    lines.join("\n")
}

fn finding(finding: &Finding, kind: ReviewKind) -> String {
    let objection = &finding.objection;
    let author = kind.author();
    let from = if finding.origin == FindingOrigin::Reviewer {
        kind.reviewer()
    } else {
        Role::Verifier
    };
    let mut lines = vec![format!(
        "## {} ({}, from the {from})\n{}",
        finding.id,
        objection.severity,
        clip(&objection.text, 4096)
    )];
    if !objection.evidence.is_empty() {
        lines.push(format!(
            "Evidence:\n{}",
            clip(&objection.evidence, 10 * 1024)
        ));
    }
    if let Some(response) = &finding.response {
        let stance = if response.stance == Stance::Fixed {
            "said that it is fixed"
        } else {
            "pushed back"
        };
        lines.push(format!(
            "The {author} {stance}: {}",
            clip(&response.reason, 4096)
        ));
    }
    if let Some(ruling) = &finding.ruling {
        let side = match ruling.side {
            RulingSide::Author => "sided with the author",
            RulingSide::Reviewer | RulingSide::Tie => "let the finding stand",
            RulingSide::Human => "asked the human",
        };
        lines.push(format!("The Lead {side}: {}", clip(&ruling.reason, 2048)));
    }
    lines.join("\n")
}
