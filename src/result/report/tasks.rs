//! What each task does, how it was shown to work, and what the Evaluator saw of it.

use std::mem::discriminant;

use super::Sources;
use super::words::{Foreign, Pen, Piece, Quote};
use autobots_core::handoff::CheckName;
use autobots_core::handoff::{
    Check, CheckResult, Evidence, Proof, RequestOutcome, Trial, TrialResult, TrialSubject,
};
use autobots_core::plan::TaskId;
use autobots_core::review;
use autobots_core::review::{Acceptance, ReviewStep, Run, TaskOutcome, TaskState, TaskStatus};
use autobots_journal::trail;
use autobots_journal::{History, JournalLine};

/// Where a task stands and, if it was accepted, on what proof. `is_built` relies on the order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskStanding {
    Proven,
    Unchanged,
    Intact,
    Incomplete,
    Unproven,
    Waived,
    Blocked,
    Skipped,
    Undone,
    Active,
    Pending,
    Ticked,
}

impl TaskStanding {
    pub fn of(run: &Run, state: &TaskState) -> Self {
        match (state.status(), run.decider(state).review.outcome()) {
            (TaskStatus::Accepted, Some(TaskOutcome::Accepted(acceptance))) => match acceptance {
                Acceptance::OnEvidence(Proof::Proven) => Self::Proven,
                Acceptance::OnEvidence(Proof::Unchanged) => Self::Unchanged,
                Acceptance::OnEvidence(Proof::Intact) => Self::Intact,
                Acceptance::OnEvidence(Proof::Incomplete) => Self::Incomplete,
                Acceptance::OnEvidence(Proof::Unproven | Proof::Failed) => Self::Unproven,
                Acceptance::Waived => Self::Waived,
            },
            (TaskStatus::Accepted, _) => Self::Ticked,
            (TaskStatus::Blocked, _) => Self::Blocked,
            (TaskStatus::Skipped, _) if state.is_undone() => Self::Undone,
            (TaskStatus::Skipped, _) => Self::Skipped,
            (TaskStatus::Active, _) => Self::Active,
            (TaskStatus::Pending, _) => Self::Pending,
        }
    }

    /// Whether this run put the task's code on the branch.
    pub fn is_built(self) -> bool {
        self <= Self::Waived
    }

    /// The class that colours its badge.
    pub fn tone(self) -> &'static str {
        match self {
            Self::Proven | Self::Unchanged | Self::Intact => "good",
            Self::Incomplete | Self::Unproven | Self::Waived => "doubt",
            Self::Blocked => "bad",
            Self::Skipped | Self::Undone | Self::Active | Self::Pending | Self::Ticked => "plain",
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Proven => "proven",
            Self::Unchanged => "checked, no new behaviour",
            Self::Intact => "checked with no test needed",
            Self::Incomplete => "accepted, proof incomplete",
            Self::Unproven => "accepted without proof",
            Self::Waived => "waived",
            Self::Blocked => "blocked",
            Self::Skipped => "skipped",
            Self::Undone => "undone",
            Self::Active => "under way",
            Self::Pending => "to do",
            Self::Ticked => "ticked before this run, not checked",
        }
    }
}

/// What the report shows of one task: what was asked, what was built, and the evidence.
pub struct ReportedTask {
    pub id: TaskId,
    pub name: Piece,
    pub title: Foreign,
    pub standing: TaskStanding,
    pub rounds: u32,
    /// The task that it was built and judged with.
    pub covered_by: Option<Piece>,
    /// The path of the task's trail, once that is on the branch.
    pub trail: Option<String>,
    /// The command that prints its trail, once it has begun.
    pub shown_by: Option<Piece>,
    pub asked: Option<Quote>,
    /// The Generator's summary, if the work was taken.
    pub does: Option<Quote>,
    pub proofs: Vec<Test>,
    /// The worker that ran the checks, if they did not run on the user's machine.
    pub worker: Option<Foreign>,
    pub checkpoint: Option<Quote>,
    pub tried: Option<Tried>,
    pub minor_findings: Vec<Quote>,
}

/// One question that the Verifier put to the work.
pub struct Test {
    pub question: &'static str,
    pub result: CheckResult,
    pub detail: Foreign,
    /// The Verifier saw something that decides nothing, and left it to a reviewer.
    pub has_note: bool,
}

/// The Evaluator's use of the product.
pub struct Tried {
    pub summary: Quote,
    pub ran: Option<Quote>,
    pub screenshots: Vec<ReportedScreenshot>,
}

/// One of the Evaluator's screenshots, read from the task's commit.
pub struct ReportedScreenshot {
    pub caption: Foreign,
    /// The image. `None` if the repo no longer has it.
    pub jpeg: Option<Vec<u8>>,
}

/// What the report shows of the walk-through, in which the Evaluator used the whole product.
pub struct Walk {
    /// Each request, its result, and what the Evaluator saw.
    pub requests: Vec<(Foreign, RequestOutcome, Foreign)>,
    pub tried: Tried,
}

/// Whether a journal line's words may be shown. As in the trail, words written in sight of probes are held
/// back until their task is accepted.
pub fn is_disclosed(history: &History, line: &JournalLine) -> bool {
    let state = line.record.entry.task().and_then(|id| history.run.get(id));
    !line.sees_probes || state.is_some_and(|state| state.status() == TaskStatus::Accepted)
}

pub fn all(sources: Sources<'_>) -> Vec<ReportedTask> {
    let states = sources.history.run.tasks().iter();
    states.map(|state| task(sources, state)).collect()
}

fn task(sources: Sources<'_>, state: &TaskState) -> ReportedTask {
    let Sources { history, pen, .. } = sources;
    let task = &state.task;
    let review = &state.review;
    let decider = history.run.decider(state);
    let standing = TaskStanding::of(&history.run, state);
    let examples = task.examples.iter().map(|example| format!("\n• {example}"));
    let asked = task.description.clone() + &examples.collect::<String>();
    let work = review.work.as_ref().filter(|_| standing.is_built());
    let has_evidence = standing.is_built() || standing == TaskStanding::Blocked;
    let evidence = review.current_evidence().filter(|_| has_evidence);
    let noted = review.findings.that_are(review::FindingStanding::Noted);
    ReportedTask {
        id: task.id.clone(),
        name: pen.id(&task.id),
        title: pen.line(&task.title),
        standing,
        rounds: review.rounds,
        covered_by: (decider.task.id != task.id).then(|| pen.id(&decider.task.id)),
        trail: state
            .commit
            .as_ref()
            .map(|_| trail::path(&history.run_spec.run, &task.id)),
        shown_by: (review.turn > 0 || state.commit.is_some())
            .then(|| Piece::Code(format!("autobots trail show {}", pen.argument(&task.id)))),
        asked: (!asked.trim().is_empty() && !history.is_from_private_file(&task.id))
            .then(|| pen.prose("The plan asks", &asked)),
        does: work.map(|work| {
            pen.prose(
                "The Generator, which built it, says",
                &work.completion.summary,
            )
        }),
        proofs: evidence
            .map(|evidence| proofs(pen, evidence))
            .unwrap_or_default(),
        worker: evidence
            .and_then(|evidence| evidence.worker.as_ref())
            .map(|worker| pen.line(&worker.to_string())),
        checkpoint: work
            .and(task.checkpoint.as_ref())
            .map(|text| pen.prose("To try it, the plan suggests", text)),
        tried: last_verdict(sources, state).filter(|_| has_evidence),
        minor_findings: noted
            .map(|finding| {
                pen.prose(
                    format!("Minor finding {}, left as it is", finding.id),
                    &finding.objection.text,
                )
            })
            .collect(),
    }
}

fn proofs(pen: Pen<'_>, evidence: &Evidence) -> Vec<Test> {
    let test = |question, check: &Check| Test {
        question,
        result: check.result,
        has_note: check.hints > 0,
        detail: pen.prose("", &check.detail).text,
    };
    let own = evidence.checks.iter().map(|check| {
        let question = match check.name.parse() {
            Ok(CheckName::Green) => "Does its check pass in a fresh clone?",
            Ok(CheckName::Red) => "Does the check fail without the change?",
            Ok(CheckName::Wired) => "Does the product use the new code?",
            Ok(CheckName::Reached) => "Did the changed code really run?",
            Ok(CheckName::Sensitive) => "Does it notice when the change is broken on purpose?",
            Ok(CheckName::OldTests) => "Are the older tests free of tampering?",
            Ok(CheckName::CanFail) => "Is the check able to fail?",
            Ok(CheckName::NoGaming) => "Is the code free of tricks to pass its tests?",
            Err(_) => "Could the work be set up and checked?",
        };
        test(question, check)
    });
    let gates = evidence.gates.iter().flatten();
    let mut tests: Vec<_> = own
        .chain(gates.map(|gate| test("Does the project's own check pass?", gate)))
        .collect();
    for (question, subject) in [
        (
            "Does it pass probes that its author never saw?",
            TrialSubject::Probe(0),
        ),
        ("Do the earlier tasks still work?", TrialSubject::Earlier(0)),
        ("Do its demonstrations count?", TrialSubject::Demo(0)),
    ] {
        let trials = evidence.trials.iter();
        let trials: Vec<_> = trials
            .filter(|trial| discriminant(&trial.subject) == discriminant(&subject))
            .collect();
        let result = match () {
            () if trials.is_empty() => continue,
            () if trials.iter().any(|trial| trial.fails()) => CheckResult::Fail,
            () if trials
                .iter()
                .all(|trial| trial.result == TrialResult::Holds) =>
            {
                CheckResult::Pass
            }
            () => CheckResult::Skipped,
        };
        let lines = Trial::lines(&trials);
        tests.push(test(question, &Check::new("", result, lines.join("\n"))));
    }
    tests
}

/// What the Evaluator tried in its last review. `None` if work was handed off since, of
/// which that verdict says nothing.
fn last_verdict(sources: Sources<'_>, state: &TaskState) -> Option<Tried> {
    let lines = sources.history.lines_of(&state.task.id).rev();
    let mut steps = lines.filter_map(|line| line.record.entry.step());
    match steps.find(|step| {
        matches!(
            step,
            ReviewStep::Reviewed { .. } | ReviewStep::HandedOff { .. }
        )
    })? {
        ReviewStep::Reviewed {
            tree: Some(_),
            verdict,
            ran,
            screenshots,
            ..
        } => Some(tried(sources, state, &verdict.summary, ran, screenshots)),
        _ => None,
    }
}

pub fn walk(sources: Sources<'_>) -> Option<Walk> {
    let pen = sources.pen;
    let state = sources.history.run.walk()?;
    let walk = state.review.walk.as_ref()?;
    let requests = walk.requests.iter();
    Some(Walk {
        requests: requests
            .map(|each| {
                (
                    pen.line(&each.words),
                    each.result,
                    pen.prose("", &each.evidence).text,
                )
            })
            .collect(),
        tried: tried(sources, state, &walk.summary, &walk.ran, &walk.screenshots),
    })
}

fn tried(
    Sources {
        history, repo, pen, ..
    }: Sources<'_>,
    state: &TaskState,
    summary: &str,
    ran: &[String],
    screenshots: &[String],
) -> Tried {
    let screenshot = |name: &String| {
        let path = trail::screenshot_path(&history.run_spec.run, &state.task.id, name);
        let caption: Vec<_> = name.trim_end_matches(".jpg").split('-').skip(2).collect();
        ReportedScreenshot {
            caption: pen.line(&caption.join(" ")),
            jpeg: state
                .commit
                .as_ref()
                .and_then(|commit| repo.file(commit, &path).ok()?),
        }
    };
    Tried {
        summary: pen.prose("The Evaluator, which tried it, says", summary),
        ran: (!ran.is_empty()).then(|| pen.verbatim("What the Evaluator ran", &ran.join("\n"))),
        screenshots: screenshots.iter().map(screenshot).collect(),
    }
}
