//! The words of each trail entry.

use super::evidence::checks;
use super::planning;
use crate::handoff::{Candidate, Response, Role, Ruling, Side, Stance, TreeId, Verdict};
use crate::journal::{Ask, Entry, History, Line, Remark};
use crate::plan::TaskId;
use crate::review::{Effect, Event, Finding, Kind, Origin, Outcome, Standing, Step, WITHHELD};
use crate::text::markdown::{inline, quote, verbatim};
use crate::text::{counted, listed};

#[derive(PartialEq)]
pub struct Post {
    pub heading: String,
    pub author: String,
    pub body: Vec<String>,
}

pub const HUMAN: &str = "The human";

pub fn post(heading: impl Into<String>, author: impl Into<String>, body: Vec<String>) -> Post {
    Post {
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

/// They have yet to be redacted.
pub fn posts(history: &History, line: &Line, sealed: bool) -> Vec<Post> {
    let words: Words = if sealed { withheld } else { quote };
    match &line.record.entry {
        Entry::Decided {
            task,
            model,
            event: Event::Stepped { step, .. },
            ..
        } => {
            let mut posts = step_posts(
                (history, task),
                step,
                model.as_deref(),
                &line.effects,
                words,
            );
            posts.extend(outcome(line).and_then(|outcome| closing(outcome, step, words)));
            posts
        }
        Entry::Remarked {
            role,
            model,
            remark,
            ..
        } => remark_post(remark, signed(*role, model.as_deref()), words)
            .into_iter()
            .collect(),
        Entry::Asked {
            role,
            ask: Ask::Permission(permit),
            ..
        } => {
            let said = [&permit.call].into_iter().chain(&permit.reason);
            vec![post(
                "Permission asked",
                role.to_string(),
                said.map(|text| words(text)).collect(),
            )]
        }
        entry => super::human::post_of(history, entry).into_iter().collect(),
    }
}

/// The entry for a task that `decider` covered, if this is the line that accepted them.
pub fn covered(line: &Line, decider: &TaskId) -> Option<Post> {
    let Outcome::Accepted(acceptance) = outcome(line)? else {
        return None;
    };
    let body = format!(
        "This task was built, verified and reviewed as one with task {}. [That trail]({}.md) holds the thread.",
        inline(decider.as_str()),
        decider.file_name().replace('%', "%25"),
    );
    Some(post(
        capitalised(acceptance.label()),
        signed(Role::Lead, None),
        vec![body],
    ))
}

pub fn outcome(line: &Line) -> Option<&Outcome> {
    line.effects.iter().find_map(|effect| match effect {
        Effect::Closed(outcome) => Some(outcome),
        _ => None,
    })
}

fn step_posts(
    (history, task): (&History, &TaskId),
    step: &Step,
    model: Option<&str>,
    effects: &[Effect],
    words: Words,
) -> Vec<Post> {
    let by = |role| signed(role, model);
    let kind = history
        .run
        .get(task)
        .map_or(Kind::Build, |state| state.review.kind);
    let round = effects.iter().find_map(|effect| match effect {
        Effect::Round(round) => Some(*round),
        _ => None,
    });
    let round = round.unwrap_or_default();
    let mut own = match step {
        Step::HandedOff { work } => return hand_off(work, round, &by(Role::Generator)),
        Step::Proposed { proposal } => {
            let author = by(Role::Planner);
            return [planning::proposed(&history.charter.run, proposal, round, &author)].into_iter().chain(answers(&proposal.submission.responses, &author)).collect();
        }
        Step::ReadBack { text } => post("Read-back", by(Role::Critic), vec!["A fresh reader, who saw only the spec, says what will be built:".into(), quote(text)]),
        Step::Approved { approval } => planning::approved(approval),
        Step::Walked { walk } => planning::walked(task, walk, by(Role::Evaluator)),
        Step::SkipProposed { reason } => post(
            format!("Skip proposed, round {round}"),
            by(Role::Generator),
            vec![quote(reason)],
        ),
        Step::Probed { probes } if probes.is_empty() => post(
            "Hidden probes: none",
            by(Role::Evaluator),
            vec!["The Evaluator found nothing to probe without guessing.".into()],
        ),
        Step::Probed { probes } => post(
            format!("Hidden probes: {}", probes.len()),
            by(Role::Evaluator),
            ["Written from the task alone. Their commands enter this trail when the task is accepted.".into()]
                .into_iter()
                .chain(probes.iter().map(|probe| quote(&probe.name)))
                .collect(),
        ),
        Step::NoProbes { reason } => post(
            "No hidden probes could be had",
            by(Role::Evaluator),
            vec!["The Evaluator made no usable hand-off, so the task goes on without probes.".into(), words(reason)],
        ),
        Step::Verified { evidence } => post(
            format!("Evidence: {}", evidence.proof()),
            by(Role::Verifier),
            checks(evidence),
        ),
        Step::Ruled { rulings } => post(
            "Ruling",
            by(Role::Lead),
            rulings.iter().flat_map(|each| ruling(each, kind.author(), words)).collect(),
        ),
        Step::NoRuling { reason } => post(
            "No ruling could be had",
            by(Role::Lead),
            vec![words(reason)],
        ),
        Step::Reviewed { tree, verdict, ran, screenshots, .. } => {
            let decision = verdict.decision;
            post(
                format!("Verdict: {decision}"),
                by(kind.reviewer()), review(kind, tree.as_ref(), verdict, ran).into_iter().chain(screenshots.iter().map(|name| image(task, name))).collect(),
            )
        }
        Step::Blocked { role, block } => {
            let mut body = vec![ words(&block.reason), "The question for the human:".into(), words(&block.question), ];
body.extend(block.recommendation.iter().flat_map(|advice| ["The recommendation:".into(), words(advice)]));
            post("Block reported", by(*role), body)
        }
        Step::Interrupted { role, reason } => post(
            format!("The {role} was interrupted"),
            signed(Role::Lead, None),
            vec![words(reason)],
        ),
        Step::Rebased { work, .. } => {
            let body = format!(
                "The branch moved, so the work was replayed on commit `{}`. It is now tree `{}`.",
                work.base, work.tree
            );
            post("Rebased", by(Role::Lead), vec![body])
        }
        Step::Conflicted { .. } => post(
            "Conflict",
            signed(Role::Lead, None),
            vec!["Another task landed first, and the work cannot be replayed on top of it.".into()],
        ),
        Step::Answered { text } => post("Answer", HUMAN, vec![super::human::reply(history, text, text)]),
        Step::Waived => post("Waiver", HUMAN, vec!["Accept the work as it is.".into()]),
        Step::SkippedByHuman => post("Skip", HUMAN, vec!["Go on without this task.".into()]),
    };
    let mut raised = Vec::new();
    for effect in effects {
        match effect {
            Effect::Raised(finding) => raised.push(finding_post(finding, &own.author)),
            Effect::Stands(id) => own.body.push(format!("**{id} stands.**")),
            Effect::Resolved(id) => own.body.push(format!("**{id} is closed.**")),
            Effect::Overruled(id) => own.body.push(format!("**{id} is overruled.**")),
            Effect::Referred(id) => own.body.push(format!("**{id} goes to the Lead**, because its probe has failed twice.")),
            Effect::Withdrawn(id) => own.body.push(format!("**The probe of {id} is withdrawn.**")),
            Effect::Retired(id) => own.body.push(format!(
                "**The earlier check of {id} is retired.** Once this task is accepted, it guards no later task."
            )),
            Effect::RoundsGivenBack(rounds) => own.body.push(format!("**Given back: {}.**", counted(*rounds as usize, "round"))),
            Effect::RoundSpared => own.body.push("**This costs no round**, because it is the task's first clash with another's work.".into()),
            Effect::Mismatch => own.body.push(
                "**Mismatch.** The Generator claimed a pass, and the fresh clone contradicts it. \
                 Its own output is in the hand-off above."
                    .into(),
            ),
            Effect::Round(_) | Effect::Closed(_) => {}
        }
    }
    [own].into_iter().chain(raised).collect()
}

fn hand_off(work: &Candidate, round: u32, author: &str) -> Vec<Post> {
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
    [post(format!("Hand-off, round {round}"), author, body)]
        .into_iter()
        .chain(answers(&completion.responses, author))
        .collect()
}

fn answers(responses: &[Response], author: &str) -> impl Iterator<Item = Post> {
    responses.iter().map(move |response| {
        let id = inline(&response.finding.to_string());
        let heading = match response.stance {
            Stance::Fixed => format!("Answer to {id}: fixed"),
            Stance::Pushback => format!("Pushback on {id}"),
        };
        post(heading, author, vec![quote(&response.reason)])
    })
}

fn review(kind: Kind, tree: Option<&TreeId>, verdict: &Verdict, ran: &[String]) -> Vec<String> {
    let treeless = if kind == Kind::Plan {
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

/// Autobots made `name`, of letters, digits and dashes.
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
        Side::Author => format!("for the {author}"),
        Side::Reviewer => format!("against the {author}"),
        Side::Tie => format!("a tie, which goes against the {author}"),
        Side::Human => "only the human can decide".into(),
    };
    [
        format!("On {}: {side}.", inline(&ruling.finding.to_string())),
        words(&ruling.reason),
    ]
}

fn finding_post(finding: &Finding, author: &str) -> Post {
    let mut body = vec![quote(&finding.objection.text)];
    // The Verifier's evidence is in the entry just above.
    if finding.origin == Origin::Reviewer {
        body.extend(["Evidence:".into(), verbatim(&finding.objection.evidence)]);
    }
    match finding.standing {
        Standing::Noted => body.push("It is recorded, and does not hold the task back.".into()),
        Standing::Overruled => body.push(
            "It repeats a finding that the Lead overruled, so it does not hold the task back."
                .into(),
        ),
        _ => {}
    }
    post(
        format!("Finding {} ({})", finding.id, finding.objection.severity),
        author,
        body,
    )
}

fn closing(outcome: &Outcome, cause: &Step, words: Words) -> Option<Post> {
    let author = signed(Role::Lead, None);
    Some(match outcome {
        Outcome::Approved | Outcome::Walked => return None,
        Outcome::Proposed { .. } => post(
            "Ready for approval",
            author,
            vec!["Nothing is built until the human approves.".into()],
        ),
        Outcome::Accepted(acceptance) => {
            let grounds = match cause {
                Step::Reviewed {
                    tree: Some(tree), ..
                } => format!("The evidence and the verdict both name tree `{tree}`."),
                Step::Verified { evidence } => format!(
                    "The rebase was clean, and new evidence names tree `{}`.",
                    evidence.tree
                ),
                _ => "The human waived whatever is still open above.".into(),
            };
            post(capitalised(acceptance.label()), author, vec![grounds])
        }
        Outcome::Skipped { reason } => post(
            "Skipped",
            author,
            vec!["No code ships for this task.".into(), quote(reason)],
        ),
        Outcome::Blocked(block) => {
            let mut body = vec!["No code ships for this task until the human answers.".to_owned()];
            if !matches!(cause, Step::Blocked { .. }) {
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
            post("Blocked", author, body)
        }
    })
}

fn remark_post(remark: &Remark, author: String, words: Words) -> Option<Post> {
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
    Some(post(heading, author, body))
}

fn capitalised(label: &str) -> String {
    label[..1].to_uppercase() + &label[1..]
}
