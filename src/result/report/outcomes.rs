//! What the journal shows that the reader should know of: how the tasks, the walk-through and the run ended.

use super::Sources;
use super::concern::{Concern, ConcernKind};
use super::tasks::{TaskStanding, is_disclosed};
use super::words::{Pen, Quote, count, team, words};
use autobots_core::handoff::{CheckResult, RequestOutcome, TrialResult, WalkThrough};
use autobots_core::review;
use autobots_core::review::{Review, ReviewStep, TaskOutcome, TaskState, TaskStatus};
use autobots_journal::{JournalEntry, Remark};

pub fn concerns(sources: Sources<'_>) -> Vec<Concern> {
    let run = &sources.history.run;
    let beside = run.open_cycle().into_iter().chain(run.walk());
    let states = run.tasks().iter().chain(beside);
    let mut concerns: Vec<_> = states.filter_map(|state| of_task(sources, state)).collect();
    let of_run = [
        final_check(sources),
        paused(sources),
        unfinished(sources),
        walked(sources, RequestOutcome::Missing),
        walked(sources, RequestOutcome::NotShown),
        unseen_plan(sources),
        messages(sources),
    ];
    concerns.extend(of_run.into_iter().flatten());
    concerns
}

fn of_task(Sources { history, pen, .. }: Sources<'_>, state: &TaskState) -> Option<Concern> {
    let review = &history.run.decider(state).review;
    let id = pen.argument(&state.task.id);
    let about = |kind, what: &'static str, meaning| {
        let headline = words![
            "Task ",
            pen.id(&state.task.id),
            what,
            pen.line(&state.task.title)
        ];
        Concern {
            task: Some(state.task.id.clone()),
            ..Concern::new(kind, headline, meaning)
        }
    };
    let try_it = || words!["Try it yourself with ", team("try")];
    Some(
        match (TaskStanding::of(&history.run, state), review.outcome()?) {
            (TaskStanding::Blocked, TaskOutcome::Proposed { .. }) => Concern::new(
                ConcernKind::Waiting,
                words!["A plan awaits your approval"],
                "Nothing in it is built until you approve it.",
            )
            .then(words!["Read it with ", team("inbox")]),
            (TaskStanding::Blocked, _) => {
                let blocked = about(
                    ConcernKind::Blocked,
                    " is blocked: ",
                    "None of its work is on the branch.",
                );
                match review.public_block() {
                    Some(block) => blocked
                        .quoting([
                            pen.prose("What happened", &block.reason),
                            pen.prose("The question for you", &block.question),
                        ])
                        .then(words![
                            "Answer with ",
                            team(&format!("reply {id} \"your answer\"")),
                            ", or go on without it with ",
                            team(&format!("skip {id}"))
                        ]),
                    None => blocked.then(words![
                        "The reason may give away a hidden probe, so read it with ",
                        team("inbox")
                    ]),
                }
            }
            (TaskStanding::Waived, _) => {
                let meaning = match review.current_evidence().map(|evidence| evidence.proof()) {
                    Some(autobots_core::handoff::Proof::Failed) => {
                        "Its checks FAIL. It is on the branch only because it was waived."
                    }
                    _ => {
                        "The team did not accept it. It is on the branch only because it was waived."
                    }
                };
                let open = review
                    .findings
                    .all()
                    .iter()
                    .filter(|finding| finding.is_live());
                about(ConcernKind::Waived, " was waived: ", meaning)
                    .quoting(open.map(|finding| {
                        pen.prose(
                            format!("Still open, {}", finding.id),
                            &finding.objection.text,
                        )
                    }))
                    .then(try_it())
            }
            (TaskStanding::Unproven, _) => about(
                ConcernKind::Unproven,
                " was accepted without proof: ",
                "Its checks pass, but do not show that it works. The Lead let it go.",
            )
            .quoting(gaps(pen, review, CheckResult::Fail))
            .then(try_it()),
            (TaskStanding::Incomplete, _) => about(
                ConcernKind::Incomplete,
                " has an incomplete proof: ",
                "Its checks pass, but the proof did not get to its end.",
            )
            .quoting(gaps(pen, review, CheckResult::Skipped))
            .then(try_it()),
            (TaskStanding::Skipped, TaskOutcome::Skipped { reason })
                if state.undoes().is_none() =>
            {
                let meaning = match review.kind {
                    review::ReviewKind::Walk => "Nobody has used the product as a whole.",
                    _ => "No code ships for it. If it is yours to do, it is still to be done.",
                };
                about(ConcernKind::Skipped, " was skipped: ", meaning)
                    .quoting([pen.prose("The reason given", reason)])
            }
            _ => return None,
        },
    )
}

fn gaps(pen: Pen<'_>, review: &Review, result: CheckResult) -> Option<Quote> {
    let evidence = review.evidence.as_ref()?;
    let checks = evidence
        .checks
        .iter()
        .filter(|check| check.result == result);
    let trials = evidence
        .trials
        .iter()
        .filter(|trial| trial.result == TrialResult::NotReached);
    let lines = checks
        .map(|check| check.detail.clone())
        .chain(trials.map(ToString::to_string));
    let lines: Vec<_> = lines.collect();
    (!lines.is_empty()).then(|| pen.prose("The Verifier found", &lines.join("\n")))
}

fn final_check(Sources { history, pen, .. }: Sources<'_>) -> Option<Concern> {
    if history.run.awaits_final_check() {
        let concern = Concern::new(
            ConcernKind::FinalCheckDue,
            words!["The final check has not run"],
            "The tasks' checks have yet to run together on the finished branch.",
        );
        return Some(concern.then(words!["If the team has stopped, run ", team("resume")]));
    }
    let check = history.run.failed_final_check()?;
    Concern::new(
        ConcernKind::FinalCheckFailed,
        words!["The final check failed on commit ", &check.commit],
        "This worked when its task was accepted, and did not work on the finished branch.",
    )
    .then(words![
        "Ask for a fix with ",
        team("replan \"what to fix\""),
        ", or commit one and run ",
        team("resume")
    ])
    .listing(check.failures().map(|trial| pen.line(&trial.to_string())))
}

/// The concern for open questions. Their text stays out, because a call that waits for permission may hold a probe.
fn paused(Sources { history, .. }: Sources<'_>) -> Option<Concern> {
    let asks = history.open_asks().count();
    (asks > 0).then(|| {
        Concern::new(
            ConcernKind::Waiting,
            words!["The run is paused on ", count(asks, "question"), " for you"],
            "The team cannot go on without your answer.",
        )
        .then(words!["See ", team("inbox")])
    })
}

fn unfinished(Sources { history, pen, .. }: Sources<'_>) -> Option<Concern> {
    let is_left =
        |state: &&TaskState| matches!(state.status(), TaskStatus::Pending | TaskStatus::Active);
    let left: Vec<_> = history.run.everything().iter().filter(is_left).collect();
    Concern::new(
        ConcernKind::Unfinished,
        words![count(left.len(), "task"), " still to do"],
        "This work is not on the branch.",
    )
    .then(words!["See where the run stands with ", team("status")])
    .listing(
        left.iter()
            .map(|state| pen.line(&format!("{}: {}", state.task.id, state.task.title))),
    )
}

fn walked(Sources { history, pen, .. }: Sources<'_>, result: RequestOutcome) -> Option<Concern> {
    let walk = history.run.walk()?.review.walk.as_ref()?;
    let has_unshown = !super::examples::not_shown(history).is_empty();
    let found: Vec<_> = walk
        .requests
        .iter()
        .filter(|each| each.result == result)
        // The examples that were not shown are a concern of their own.
        .filter(|each| !(has_unshown && each.evidence.starts_with(WalkThrough::UNBACKED)))
        .collect();
    let things = count(found.len(), "thing");
    let concern = match result {
        RequestOutcome::Missing => Concern::new(
            ConcernKind::Missing,
            words!["The walk-through found ", things, " missing"],
            "The Evaluator used the whole product, and this was absent or did not work.",
        )
        .then(words![
            "Ask for it with ",
            team("replan \"what is missing\"")
        ]),
        _ => Concern::new(
            ConcernKind::NotShown,
            words![
                "The walk-through could not show ",
                things,
                " that you asked for"
            ],
            "The Evaluator did not see this work in the whole product.",
        )
        .then(words!["Try it yourself with ", team("try")]),
    };
    concern.listing(
        found
            .iter()
            .map(|each| pen.line(&format!("{} — {}", each.words, each.evidence))),
    )
}

fn unseen_plan(Sources { history, pen, .. }: Sources<'_>) -> Option<Concern> {
    let (cycle, proposal) = history.in_force()?;
    let mut steps = history
        .lines_of(&cycle.task.id)
        .filter_map(|line| line.record.entry.step());
    if steps.any(|step| *step == ReviewStep::Waived) {
        let open = cycle
            .review
            .findings
            .all()
            .iter()
            .filter(|finding| finding.is_live());
        return Concern::new(
            ConcernKind::UnseenPlan,
            words!["The plan was waived past the Plan-Critic"],
            "These objections to it were still open.",
        )
        .listing(open.map(|finding| pen.line(&finding.objection.text)));
    }
    cycle
        .review
        .approval
        .as_ref()
        .filter(|approval| approval.unseen)?;
    let assumptions = &proposal.submission.assumptions;
    Concern::new(
        ConcernKind::UnseenPlan,
        words![
            "The Planner made ",
            count(assumptions.len(), "choice"),
            " for you"
        ],
        "The plan was approved in advance, so nobody has agreed to this.",
    )
    .listing(
        assumptions
            .iter()
            .map(|assumption| pen.line(&assumption.text)),
    )
}

fn messages(Sources { history, pen, .. }: Sources<'_>) -> Option<Concern> {
    let mut sent = 0;
    let mut quotes = Vec::new();
    for line in history.lines() {
        if let JournalEntry::Remarked {
            role,
            remark: Remark::ToHuman(text),
            ..
        } = &line.record.entry
        {
            sent += 1;
            quotes.extend(
                is_disclosed(history, line).then(|| pen.prose(format!("The {role} says"), text)),
            );
        }
    }
    let meaning = if quotes.len() == sent {
        "The team wanted you to know this."
    } else {
        "What may give away a hidden probe is only in the inbox."
    };
    (sent > 0).then(|| {
        Concern::new(
            ConcernKind::Messages,
            words![count(sent, "message"), " from the team"],
            meaning,
        )
        .quoting(quotes)
    })
}
