//! One rule at a time.

use super::*;
use crate::plan::{Task, TaskId};

pub type Code = Review;

pub fn handed(number: u8, responses: &[(usize, Stance)]) -> ReviewStep {
    ReviewStep::HandedOff {
        work: candidate(number, responses),
    }
}

pub fn after(steps: impl IntoIterator<Item = ReviewStep>) -> Code {
    then(Review::new(ReviewKind::Build, RULES), steps)
}

/// Unless a story has probes of its own, the Evaluator writes none.
pub fn then(mut review: Code, steps: impl IntoIterator<Item = ReviewStep>) -> Code {
    for step in steps {
        if review.phase == ReviewPhase::Probing && !matches!(step, ReviewStep::Probed { .. }) {
            review.apply(&probed(0)).unwrap();
        }
        review.apply(&step).unwrap();
    }
    review
}

fn faulted(number: u8) -> [ReviewStep; 2] {
    [
        verified(number, Proof::Proven),
        reviewed(
            Some(number),
            VerdictDecision::Revise,
            &[(Severity::Major, "wrong")],
        ),
    ]
}

fn approved(number: u8) -> [ReviewStep; 2] {
    [
        verified(number, Proof::Proven),
        reviewed(Some(number), VerdictDecision::Accept, &[]),
    ]
}

fn disputed() -> Code {
    then(
        then(after([handed(1, &[])]), faulted(1)),
        [
            handed(1, &[(1, Stance::Pushback)]),
            verified(1, Proof::Proven),
        ],
    )
}

pub fn standings(review: &Code) -> Vec<FindingStanding> {
    review
        .findings
        .all()
        .iter()
        .map(|finding| finding.standing)
        .collect()
}

pub fn accepted(proof: Proof) -> ReviewPhase {
    ReviewPhase::Closed(TaskOutcome::Accepted(Acceptance::OnEvidence(proof)))
}

fn block(review: &Code) -> &Block {
    match review.outcome() {
        Some(TaskOutcome::Blocked(block)) => block,
        other => panic!("not blocked: {other:?}"),
    }
}

#[test]
fn a_tie_goes_to_the_evaluator() {
    for step in [
        ruled(&[(1, RulingSide::Tie)]),
        ruled(&[]),
        ReviewStep::NoRuling {
            reason: "down".into(),
        },
    ] {
        let review = then(disputed(), [step]);
        assert_eq!(
            (review.next(), standings(&review)),
            (Some(Role::Generator), vec![FindingStanding::Open])
        );
    }
}

#[test]
fn an_overruled_finding_cannot_be_raised_again_in_the_same_words() {
    let review = then(disputed(), [ruled(&[(1, RulingSide::Author)])]);
    assert_eq!(review.next(), Some(Role::Evaluator));
    let review = then(
        review,
        [reviewed(
            Some(1),
            VerdictDecision::Revise,
            &[(Severity::Major, "wrong")],
        )],
    );
    assert_eq!(review.phase, accepted(Proof::Proven));
}

#[test]
fn a_call_for_human_judgement_blocks_with_the_question() {
    assert_eq!(
        block(&then(disputed(), [ruled(&[(1, RulingSide::Human)])])).question,
        "Which one?"
    );
}

#[test]
fn a_minor_finding_is_kept_and_holds_nothing_back() {
    let review = after([
        handed(1, &[]),
        verified(1, Proof::Proven),
        reviewed(
            Some(1),
            VerdictDecision::Revise,
            &[(Severity::Minor, "typo")],
        ),
    ]);
    assert_eq!(
        (&review.phase, standings(&review)),
        (&accepted(Proof::Proven), vec![FindingStanding::Noted])
    );
}

#[test]
fn the_word_accept_cannot_carry_a_major_finding() {
    let review = after([
        handed(1, &[]),
        verified(1, Proof::Proven),
        reviewed(
            Some(1),
            VerdictDecision::Accept,
            &[(Severity::Major, "wrong")],
        ),
    ]);
    assert_eq!(review.next(), Some(Role::Generator));
}

#[test]
fn the_last_round_can_accept_and_otherwise_blocks() {
    let review = then(
        then(after([handed(1, &[])]), faulted(1)),
        [handed(1, &[(1, Stance::Fixed)])],
    );
    let last = then(then(review, faulted(1)), [handed(1, &[(2, Stance::Fixed)])]);
    assert_eq!(
        then(last.clone(), approved(1)).phase,
        accepted(Proof::Proven)
    );
    assert_eq!(
        block(&then(last, faulted(1))).reason,
        "After 3 rounds, this is still open:\nF3: wrong"
    );
}

#[test]
fn the_lead_cannot_overrule_a_failed_check() {
    let mut honest = candidate(1, &[(1, Stance::Pushback)]);
    honest.completion.check_passed = false;
    let review = after([
        handed(1, &[]),
        verified(1, Proof::Failed),
        ReviewStep::HandedOff { work: honest },
        verified(1, Proof::Failed),
        ruled(&[(1, RulingSide::Author)]),
    ]);
    assert_eq!(
        (review.next(), standings(&review)),
        (Some(Role::Generator), vec![FindingStanding::Open])
    );
}

#[test]
fn unproven_work_that_the_lead_lets_go_is_marked() {
    let review = after([
        handed(1, &[]),
        verified(1, Proof::Unproven),
        handed(1, &[(1, Stance::Pushback)]),
        verified(1, Proof::Unproven),
        ruled(&[(1, RulingSide::Author)]),
        reviewed(Some(1), VerdictDecision::Accept, &[]),
    ]);
    assert_eq!(review.phase, accepted(Proof::Unproven));
    assert_eq!(
        Acceptance::OnEvidence(Proof::Unproven).label(),
        "accepted without proof"
    );
}

fn let_go() -> Code {
    after([
        handed(1, &[]),
        verified(1, Proof::Unproven),
        handed(1, &[(1, Stance::Pushback)]),
        verified(1, Proof::Unproven),
        ruled(&[(1, RulingSide::Author)]),
    ])
}

#[test]
fn letting_go_outlasts_new_wording_and_a_clean_rebase_but_not_new_code() {
    let faulted = then(
        let_go(),
        [reviewed(
            Some(1),
            VerdictDecision::Revise,
            &[(Severity::Major, "wrong")],
        )],
    );
    let mut reworded = evidence(1, Proof::Unproven, &[]);
    reworded.checks[0].detail = "other words".into();
    let same_code = [
        handed(1, &[(2, Stance::Fixed)]),
        ReviewStep::Verified { evidence: reworded },
    ];
    assert_eq!(
        then(faulted.clone(), same_code).phase,
        ReviewPhase::Reviewing
    );

    let new_code = then(
        faulted,
        [
            handed(2, &[(2, Stance::Fixed)]),
            verified(2, Proof::Unproven),
        ],
    );
    assert_eq!(
        standings(&new_code),
        [
            FindingStanding::Overruled,
            FindingStanding::Claimed,
            FindingStanding::Open
        ]
    );

    let rebased = [
        reviewed(Some(1), VerdictDecision::Accept, &[]),
        ReviewStep::Rebased {
            work: candidate(2, &[]),
            overtaken: false,
        },
        verified(2, Proof::Unproven),
    ];
    assert_eq!(then(let_go(), rebased).phase, accepted(Proof::Unproven));
}

#[test]
fn evidence_may_skip_the_gate_only_on_work_that_cannot_be_accepted() {
    let ungated = |own| ReviewStep::Verified {
        evidence: Evidence {
            gates: None,
            ..evidence(1, own, &[])
        },
    };
    let skipped = Err(RuleViolation(
        "it skipped a probe, a demonstration or the gate",
    ));
    let fresh = after([handed(1, &[]), probed(0)]);
    assert_eq!(fresh.clone().apply(&ungated(Proof::Proven)), skipped);
    let mut disputed = then(
        fresh,
        [
            ungated(Proof::Unproven),
            handed(1, &[(1, Stance::Pushback)]),
        ],
    );
    assert_eq!(disputed.apply(&ungated(Proof::Unproven)), skipped);
}

#[test]
fn evidence_is_reusable_on_the_same_tree_and_check_until_the_human_answers() {
    let reusable =
        |review: &Code, steps: Vec<_>| then(review.clone(), steps).reusable_evidence().is_some();
    let review = then(after([handed(1, &[])]), faulted(1));
    let mut other_check = candidate(1, &[]);
    other_check.completion.check_command = "another".into();
    let answered = vec![
        ReviewStep::Blocked {
            role: Role::Generator,
            block: Block::new("why", "what"),
        },
        ReviewStep::Answered {
            text: "mended".into(),
        },
        handed(1, &[]),
    ];
    assert!(reusable(&review, vec![handed(1, &[])]));
    assert!(!reusable(&review, vec![handed(2, &[])]));
    assert!(!reusable(
        &review,
        vec![ReviewStep::HandedOff { work: other_check }]
    ));
    assert!(!reusable(&review, answered));
    assert!(!reusable(
        &after([handed(1, &[])]),
        vec![verified(1, Proof::Incomplete)]
    ));
}

#[test]
fn the_second_mismatch_blocks_and_an_answer_gives_new_rounds() {
    let review = after([
        handed(1, &[]),
        verified(1, Proof::Failed),
        handed(2, &[(1, Stance::Fixed)]),
        verified(2, Proof::Failed),
    ]);
    assert!(block(&review).reason.contains("2 times in all"));
    let review = then(
        review,
        [ReviewStep::Answered {
            text: "try this".into(),
        }],
    );
    assert_eq!(
        (review.next(), review.last_round),
        (Some(Role::Generator), 5)
    );
}

#[test]
fn a_clean_rebase_needs_new_evidence_and_no_new_review() {
    let review = then(
        then(after([handed(1, &[])]), approved(1)),
        [ReviewStep::Rebased {
            work: candidate(2, &[]),
            overtaken: false,
        }],
    );
    assert_eq!(
        review.clone().apply(&verified(1, Proof::Proven)),
        Err(RuleViolation("it names another tree"))
    );
    assert_eq!(
        then(review.clone(), [verified(2, Proof::Proven)]).phase,
        accepted(Proof::Proven)
    );
    assert_eq!(
        then(review, [verified(2, Proof::Failed)]).next(),
        Some(Role::Generator)
    );
}

pub fn task(id: &str, done: bool, depends_on: &[&str]) -> Task {
    let depends_on = depends_on.iter().copied().map(TaskId::new).collect();
    Task {
        done,
        depends_on,
        ..Task::titled(TaskId::new(id), id.into())
    }
}

#[test]
fn a_block_holds_back_its_dependants_even_through_a_ticked_task_and_no_others() {
    let tasks = [
        task("a", false, &[]),
        task("b", true, &["a"]),
        task("c", false, &["b"]),
        task("d", false, &[]),
    ];
    let mut run = Run::new(&tasks, RULES);
    let a = TaskId::new("a");
    let commit = CommitId::new("c");
    let step = Box::new(ReviewStep::Blocked {
        role: Role::Generator,
        block: Block::new("why", "what"),
    });
    for event in [
        RunEvent::Started {
            base: commit.clone(),
        },
        RunEvent::Stepped { turn: 0, step },
        RunEvent::CommitMade {
            commit: commit.clone(),
            parent: commit.clone(),
        },
        RunEvent::Committed { commit },
    ] {
        run.apply(&a, &event).unwrap();
    }
    assert_eq!(run.held_by(&a), [&TaskId::new("c")]);
    assert_eq!(run.next(), Some((TaskId::new("d"), NextAction::Start)));
}
