//! The words of each trail entry.

use super::evidence::checks;
use super::planning;
use crate::{Ask, History, JournalEntry, JournalLine, Remark};
use autobots_core::handoff::{
    Candidate, FindingResponse, Role, Ruling, RulingSide, Stance, TreeId, Verdict,
};
use autobots_core::plan::TaskId;
use autobots_core::review::{
    Finding, FindingOrigin, FindingStanding, ReviewKind, ReviewStep, RunEvent, StepEffect,
    TaskOutcome, WITHHELD,
};
use autobots_core::text::markdown::{inline, quote, verbatim};
use autobots_core::text::{counted, listed};

/// One section of a trail, before it is redacted and written.
#[derive(PartialEq)]
pub struct TrailEntry {
    pub heading: String,
    pub author: String,
    pub body: Vec<String>,
}

pub const HUMAN: &str = "The human";

pub fn trail_entry(
    heading: impl Into<String>,
    author: impl Into<String>,
    body: Vec<String>,
) -> TrailEntry {
    TrailEntry {
        heading: heading.into(),
        author: author.into(),
        body,
    }
}

pub fn signed(role: Role, model: Option<&str>) -> String {
    format!("{role} · {}", model.map_or("no model".into(), inline))
}

/// Shows a role's words, or keeps them back.
type Words = fn(&str) -> String;

fn withheld(_: &str) -> String {
    format!("*{WITHHELD}*")
}

/// The trail entries for one journal line. They have yet to be redacted.
pub fn trail_entries(history: &History, line: &JournalLine, sees_probes: bool) -> Vec<TrailEntry> {
    let words: Words = if sees_probes { withheld } else { quote };
    match &line.record.entry {
        JournalEntry::Decided {
            task,
            model,
            event: RunEvent::Stepped { step, .. },
            ..
        } => {
            let mut trail_entries = step_entries(
                (history, task),
                step,
                model.as_deref(),
                &line.effects,
                words,
            );
            trail_entries.extend(
                outcome(line).and_then(|outcome| closing(outcome, step, &line.effects, words)),
            );
            trail_entries
        }
        JournalEntry::Remarked {
            role,
            model,
            remark,
            ..
        } => remark_entry(remark, signed(*role, model.as_deref()), words)
            .into_iter()
            .collect(),
        JournalEntry::Asked {
            role,
            ask: Ask::Permission(permit),
            ..
        } => {
            let said = [&permit.call].into_iter().chain(&permit.reason);
            vec![trail_entry(
                "Permission asked",
                role.to_string(),
                said.map(|text| words(text)).collect(),
            )]
        }
        entry => super::human::trail_entry_of(history, entry)
            .into_iter()
            .collect(),
    }
}

/// The entry for a task that `decider` covered, if this is the line that accepted them.
pub fn covered(line: &JournalLine, decider: &TaskId) -> Option<TrailEntry> {
    let TaskOutcome::Accepted(acceptance) = outcome(line)? else {
        return None;
    };
    let body = format!(
        "This task was built, verified and reviewed as one with task {}. [That trail]({}.md) holds the thread.",
        inline(decider.as_str()),
        decider.file_name().replace('%', "%25"),
    );
    Some(trail_entry(
        capitalised(acceptance.label()),
        signed(Role::Lead, None),
        vec![body],
    ))
}

pub fn outcome(line: &JournalLine) -> Option<&TaskOutcome> {
    line.effects.iter().find_map(|effect| match effect {
        StepEffect::Closed(outcome) => Some(outcome),
        _ => None,
    })
}

fn step_entries(
    (history, task): (&History, &TaskId),
    step: &ReviewStep,
    model: Option<&str>,
    effects: &[StepEffect],
    words: Words,
) -> Vec<TrailEntry> {
    let by = |role| signed(role, model);
    let kind = history
        .run
        .get(task)
        .map_or(ReviewKind::Build, |state| state.review.kind);
    let round = effects.iter().find_map(|effect| match effect {
        StepEffect::Round(round) => Some(*round),
        _ => None,
    });
    let round = round.unwrap_or_default();
    let mut own = match step {
        ReviewStep::HandedOff { work } if let Some((undone, commit)) = history.run.get(task).and_then(|it| it.undoes()) => trail_entry(
            "Hand-off of a revert",
            signed(Role::Lead, None),
            vec![
                format!("The human asked to take back commit `{commit}`. The work is tree `{}`.", work.tree),
                format!("**The earlier check of task {} is retired** once this is accepted, with its probes and demonstrations.", inline(undone.as_str())),
            ],
        ),
        ReviewStep::HandedOff { work } => return hand_off(work, round, &by(Role::Generator)),
        ReviewStep::Proposed { proposal } => {
            let author = by(Role::Planner);
            return [planning::proposed(&history.run_spec.run, proposal, round, &author)].into_iter().chain(answers(&proposal.submission.responses, &author)).collect();
        }
        ReviewStep::ReadBack { text } => trail_entry("Read-back", by(Role::Critic), vec!["A fresh reader, who saw only the spec, says what will be built:".into(), quote(text)]),
        ReviewStep::Approved { approval } => planning::approved(approval),
        ReviewStep::Walked { walk } => planning::walked(task, walk, by(Role::Evaluator)),
        ReviewStep::SkipProposed { reason } => trail_entry(
            format!("Skip proposed, round {round}"),
            by(Role::Generator),
            vec![quote(reason)],
        ),
        ReviewStep::Probed { probes, .. } if probes.is_empty() => trail_entry(
            "Hidden probes: none",
            by(Role::Evaluator),
            vec![if model.is_some() { "The Evaluator found nothing to probe without guessing." } else { "A change of look needs none." }.into()],
        ),
        ReviewStep::Probed { probes, .. } => trail_entry(
            format!("Hidden probes: {}", probes.len()),
            by(Role::Evaluator),
            ["Written from the task alone. Their commands enter this trail when the task is accepted.".into()]
                .into_iter()
                .chain(probes.iter().map(|probe| quote(&probe.name)))
                .collect(),
        ),
        ReviewStep::NoProbes { reason } => trail_entry(
            "No hidden probes could be had",
            by(Role::Evaluator),
            vec!["The Evaluator made no usable hand-off, so the task goes on without probes.".into(), words(reason)],
        ),
        ReviewStep::Verified { evidence } if effects.contains(&StepEffect::Demonstrated) => trail_entry(
            "Demonstrations replayed",
            by(Role::Verifier),
            [vec![format!("On tree `{}`, in a fresh clone:", evidence.tree)], super::demos::trials(evidence)].concat(),
        ),
        ReviewStep::Verified { evidence } => trail_entry(
            format!("Evidence: {}", evidence.proof()),
            by(Role::Verifier),
            checks(evidence),
        ),
        ReviewStep::Ruled { rulings } => trail_entry(
            "Ruling",
            by(Role::Lead),
            rulings.iter().flat_map(|each| ruling(each, kind.author(), words)).collect(),
        ),
        ReviewStep::NoRuling { reason } => trail_entry(
            "No ruling could be had",
            by(Role::Lead),
            vec![words(reason)],
        ),
        ReviewStep::Reviewed { tree, verdict, ran, screenshots, .. } => {
            let decision = verdict.decision;
            trail_entry(
                format!("Verdict: {decision}"),
                by(kind.reviewer()), review(kind, tree.as_ref(), verdict, ran).into_iter().chain(screenshots.iter().map(|name| image(task, name))).collect(),
            )
        }
        ReviewStep::Blocked { role, block } => {
            let mut body = vec![ words(&block.reason), "The question for the human:".into(), words(&block.question), ];
body.extend(block.recommendation.iter().flat_map(|advice| ["The recommendation:".into(), words(advice)]));
            trail_entry("Block reported", by(*role), body)
        }
        ReviewStep::Interrupted { role, reason } => trail_entry(
            format!("The {role} was interrupted"),
            signed(Role::Lead, None),
            vec![words(reason)],
        ),
        ReviewStep::Rebased { work, .. } => {
            let body = format!(
                "The branch moved, so the work was replayed on commit `{}`. It is now tree `{}`.",
                work.base, work.tree
            );
            trail_entry("Rebased", by(Role::Lead), vec![body])
        }
        ReviewStep::Conflicted { .. } => trail_entry(
            "Conflict",
            signed(Role::Lead, None),
            vec!["Another task landed first, and the work cannot be replayed on top of it.".into()],
        ),
        ReviewStep::Answered { text } => trail_entry("Answer", HUMAN, vec![super::human::reply(history, text, text)]),
        ReviewStep::Waived => trail_entry("Waiver", HUMAN, vec!["Accept the work as it is.".into()]),
        ReviewStep::SkippedByHuman => trail_entry("Skip", HUMAN, vec!["Go on without this task.".into()]),
    };
    if let ReviewStep::Probed { examples, .. } = step
        && !examples.is_empty()
    {
        own.body.extend([
            "The Evaluator drew these examples from the task:".into(),
            words(&format!("- {}", examples.join("\n- "))),
        ]);
    }
    let mut raised = Vec::new();
    for effect in effects {
        match effect {
            StepEffect::Raised(finding) => raised.push(finding_entry(finding, &own.author)),
            StepEffect::Stands(id) => own.body.push(format!("**{id} stands.**")),
            StepEffect::Resolved(id) => own.body.push(format!("**{id} is closed.**")),
            StepEffect::Overruled(id) => own.body.push(format!("**{id} is overruled.**")),
            StepEffect::Referred(id) => own.body.push(format!("**{id} goes to the Lead**, because its probe has failed twice.")),
            StepEffect::Withdrawn(id) => own.body.push(format!("**The probe or demonstration of {id} is withdrawn.**")),
            StepEffect::Retired(id) => own.body.push(format!(
                "**The earlier check of {id} is retired.** Once this task is accepted, it guards no later task."
            )),
            StepEffect::RoundsGivenBack(rounds) => own.body.push(format!("**Given back: {}.**", counted(*rounds as usize, "round"))),
            StepEffect::RoundSpared => own.body.push("**This costs no round**, because it is the task's first clash with another's work.".into()),
            StepEffect::Mismatch => own.body.push(
                "**Mismatch.** The Generator claimed a pass, and the fresh clone contradicts it. \
                 Its own output is in the hand-off above."
                    .into(),
            ),
            StepEffect::DemosSentBack => own.body.push("**The Evaluator is asked for a better demonstration.** That costs no round.".into()),
            StepEffect::Round(_) | StepEffect::NotReviewed | StepEffect::Demonstrated | StepEffect::Closed(_) => {}
        }
    }
    [own].into_iter().chain(raised).collect()
}

fn hand_off(work: &Candidate, round: u32, author: &str) -> Vec<TrailEntry> {
    let completion = &work.completion;
    let mut body = vec![
        quote(&completion.summary),
        format!("The work is tree `{}`.", work.tree),
    ];
    if !work.covers().is_empty() {
        body.push(format!(
            "It also covers: {}.",
            inline(&listed(work.covers()))
        ));
    }
    let claim = if completion.check_passed {
        "passes"
    } else {
        "does not pass"
    };
    body.extend([
        format!("The Generator says that this check {claim}:"),
        verbatim(&completion.check_command),
    ]);
    match &work.own_run {
        Some(run) => body.extend(["Its own last run of it:".into(), verbatim(&run.to_string())]),
        None => body.push("It did not run that command.".into()),
    }
    [trail_entry(
        format!("Hand-off, round {round}"),
        author,
        body,
    )]
    .into_iter()
    .chain(answers(&completion.responses, author))
    .collect()
}

fn answers(responses: &[FindingResponse], author: &str) -> impl Iterator<Item = TrailEntry> {
    responses.iter().map(move |response| {
        let id = inline(&response.finding.to_string());
        let heading = match response.stance {
            Stance::Fixed => format!("Answer to {id}: fixed"),
            Stance::Pushback => format!("Pushback on {id}"),
        };
        trail_entry(heading, author, vec![quote(&response.reason)])
    })
}

fn review(
    kind: ReviewKind,
    tree: Option<&TreeId>,
    verdict: &Verdict,
    ran: &[String],
) -> Vec<String> {
    let treeless = if kind == ReviewKind::Plan {
        "On the spec and the plan above:"
    } else {
        "On the proposed skip:"
    };
    let subject = tree.map_or(treeless.into(), |tree| format!("On tree `{tree}`:"));
    let grades = verdict
        .criteria
        .iter()
        .map(|(key, met)| format!("- `{key}`: {}", if *met { "yes" } else { "**no**" }));
    let mut body = vec![
        subject,
        quote(&verdict.summary),
        grades.collect::<Vec<_>>().join("\n"),
    ];
    if !ran.is_empty() {
        body.extend([
            format!("The {} ran:", kind.reviewer()),
            verbatim(&ran.join("\n")),
        ]);
    }
    body
}

/// The markdown that shows a screenshot. `name` needs no escaping: Autobots made it, of letters, digits and dashes.
pub fn image(task: &TaskId, name: &str) -> String {
    let caption = name.trim_end_matches(".jpg").split('-').skip(2);
    format!(
        "![Screenshot: {}]({}/{name})",
        caption.collect::<Vec<_>>().join(" "),
        task.file_name().replace('%', "%25")
    )
}

fn ruling(ruling: &Ruling, author: Role, words: Words) -> [String; 2] {
    let side = match ruling.side {
        RulingSide::Author => format!("for the {author}"),
        RulingSide::Reviewer => format!("against the {author}"),
        RulingSide::Tie => format!("a tie, which goes against the {author}"),
        RulingSide::Human => "only the human can decide".into(),
    };
    let meaningless = match ruling.meaningless.as_slice() {
        [] => String::new(),
        ids => format!(
            " These mutants are meaningless: {}.",
            inline(&autobots_core::text::listed(ids))
        ),
    };
    [
        format!(
            "On {}: {side}.{meaningless}",
            inline(&ruling.finding.to_string())
        ),
        words(&ruling.reason),
    ]
}

fn finding_entry(finding: &Finding, author: &str) -> TrailEntry {
    let mut body = vec![quote(&finding.objection.text)];
    // The Verifier's evidence is in the entry just above.
    if finding.origin == FindingOrigin::Reviewer {
        body.extend(["Evidence:".into(), verbatim(&finding.objection.evidence)]);
    }
    match finding.standing {
        FindingStanding::Noted => {
            body.push("It is recorded, and does not hold the task back.".into())
        }
        FindingStanding::Overruled => body.push(
            "It repeats a finding that the Lead overruled, so it does not hold the task back."
                .into(),
        ),
        _ => {}
    }
    trail_entry(
        format!("Finding {} ({})", finding.id, finding.objection.severity),
        author,
        body,
    )
}

fn closing(
    outcome: &TaskOutcome,
    cause: &ReviewStep,
    effects: &[StepEffect],
    words: Words,
) -> Option<TrailEntry> {
    let author = signed(Role::Lead, None);
    Some(match outcome {
        TaskOutcome::Approved | TaskOutcome::Walked => return None,
        TaskOutcome::Proposed { .. } => trail_entry(
            "Ready for approval",
            author,
            vec!["Nothing is built until the human approves.".into()],
        ),
        TaskOutcome::Accepted(acceptance) => {
            let grounds = match cause {
                ReviewStep::Reviewed {
                    tree: Some(tree), ..
                } => format!("The evidence and the verdict both name tree `{tree}`."),
                ReviewStep::Verified { evidence } if effects.contains(&StepEffect::NotReviewed) => {
                    format!(
                        "The evidence names tree `{}`. No model reviewed it. {}",
                        evidence.tree,
                        if evidence.is_look {
                            "It changes only a look that the human asked for, and the verdict is theirs."
                        } else {
                            "It only takes work back."
                        }
                    )
                }
                ReviewStep::Verified { evidence }
                    if effects.contains(&StepEffect::Demonstrated) =>
                {
                    format!(
                        "The evidence and the verdict both name tree `{}`.",
                        evidence.tree
                    )
                }
                ReviewStep::Verified { evidence } => format!(
                    "The rebase was clean, and new evidence names tree `{}`.",
                    evidence.tree
                ),
                _ => "The human waived whatever is still open above.".into(),
            };
            trail_entry(capitalised(acceptance.label()), author, vec![grounds])
        }
        TaskOutcome::Skipped { reason } => trail_entry(
            "Skipped",
            author,
            vec!["No code ships for this task.".into(), quote(reason)],
        ),
        TaskOutcome::Blocked(block) => {
            let mut body = vec!["No code ships for this task until the human answers.".to_owned()];
            if !matches!(cause, ReviewStep::Blocked { .. }) {
                let words = if cause.words_its_block() {
                    words
                } else {
                    quote
                };
                body.extend([
                    words(&block.reason),
                    "The question for the human:".into(),
                    words(&block.question),
                ]);
            }
            trail_entry("Blocked", author, body)
        }
    })
}

fn remark_entry(remark: &Remark, author: String, words: Words) -> Option<TrailEntry> {
    let (heading, body) = match remark {
        Remark::Note(_) => return None,
        Remark::ToHuman(text) => ("Message to the human", vec![words(text)]),
        Remark::Routed(why) => ("Change of model", vec![inline(why)]),
        Remark::Denied(denied) => (
            "Call denied",
            vec![
                format!("This call was denied {}, and did not run:", denied.by),
                words(&denied.call),
                words(&denied.why),
            ],
        ),
        Remark::Dropped(paths) => (
            "Changes dropped",
            vec![
                "These lie outside the Generator's territory, and were left out:".into(),
                verbatim(&paths.join("\n")),
            ],
        ),
        Remark::HookDenied { call, reason } => {
            ("Call denied by a hook", vec![words(call), words(reason)])
        }
        Remark::HookChanged { hook, from, to } => (
            "Call changed by a hook",
            vec![
                words(from),
                format!("The hook {} changed it to:", inline(hook)),
                words(to),
            ],
        ),
        Remark::HooksRejected(run) => (
            "Rejected by the repo's commit hooks",
            vec![
                "This went back to the Generator, and cost no round.".into(),
                verbatim(&run.to_string()),
            ],
        ),
        Remark::HooksChanged(paths) => (
            "Changed by the repo's commit hooks",
            vec![
                "What the hooks did to these files joined the work:".into(),
                verbatim(&paths.join("\n")),
            ],
        ),
    };
    Some(trail_entry(heading, author, body))
}

fn capitalised(label: &str) -> String {
    label[..1].to_uppercase() + &label[1..]
}
