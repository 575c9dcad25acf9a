//! Planning cycles: the same loop with another author, and what an approved plan does to a run.

use super::properties::Dice;
use super::stories::task;
use super::*;
use crate::plan::{Plan, Task, TaskId};

fn proposed(spec: &str, responses: &[(usize, Stance)]) -> ReviewStep {
    let submission = PlanSubmission {
        mockup: None,
        spec: spec.into(),
        tasks: Vec::new(),
        requests: Vec::new(),
        assumptions: Vec::new(),
        left_out: Vec::new(),
        responses: candidate(1, responses).completion.responses,
    };
    let proposal = PlanProposal {
        submission,
        version: "v".into(),
        file: String::new(),
        changes: Vec::new(),
        cost: String::new(),
    };
    ReviewStep::Proposed {
        proposal: Box::new(proposal),
    }
}

fn read_back() -> ReviewStep {
    ReviewStep::ReadBack {
        text: "a shop".into(),
    }
}

fn approved(tasks: &[Task], unseen: bool) -> ReviewStep {
    let plan = Plan {
        tasks: tasks.to_vec(),
        ..Plan::default()
    };
    ReviewStep::Approved {
        approval: Approval {
            plan,
            edited: None,
            unseen,
        },
    }
}

fn faulted() -> ReviewStep {
    reviewed(None, VerdictDecision::Revise, &[(Severity::Major, "added")])
}

/// Whose turn it is after each step.
fn turns(review: &mut Review, steps: &[ReviewStep]) -> Vec<Option<Role>> {
    steps
        .iter()
        .map(|step| review.apply(step).map(|_| review.next()).unwrap())
        .collect()
}

#[test]
fn a_tie_goes_to_the_critic_and_the_cap_blocks_and_yes_approves_no_plan_that_it_did_not_accept() {
    use Role::{Critic, Lead, Planner};
    let mut review = Review::new(ReviewKind::Plan, RULES);
    let pushback = || proposed("a", &[(1, Stance::Pushback)]);
    let steps = [
        proposed("a", &[]),
        read_back(),
        faulted(),
        pushback(),
        ruled(&[(1, RulingSide::Tie)]),
        pushback(),
    ];
    assert_eq!(
        turns(&mut review, &steps),
        [Critic, Critic, Planner, Lead, Planner, Lead].map(Some)
    );
    review.apply(&ruled(&[(1, RulingSide::Reviewer)])).unwrap();
    assert!(matches!(review.outcome(), Some(TaskOutcome::Blocked(_))));
    assert!(review.apply(&approved(&[], false)).is_err());
    review.apply(&ReviewStep::Waived).unwrap();
    assert!(review.apply(&approved(&[], true)).is_err());
    review.apply(&approved(&[], false)).unwrap();
}

#[test]
fn no_plan_is_offered_without_a_read_back_of_its_spec_and_a_verdict_or_else_a_waiver() {
    let mut offered = [0, 0];
    for seed in 0..100 {
        let mut dice = Dice::seeded(seed);
        let mut review = Review::new(ReviewKind::Plan, RULES);
        let mut spec = "";
        let mut was_read = false;
        let mut was_judged = false;
        for _ in 0..300 {
            let new = dice.pick(&["a", "b"]);
            let stance = dice.pick(&[Stance::Fixed, Stance::Pushback]);
            let answers: Vec<_> = (1..30).map(|id| (id, stance)).collect();
            let other = dice.step(true);
            let step = dice.pick(&[
                proposed(new, &answers),
                read_back(),
                faulted(),
                other.clone(),
                other,
            ]);
            if review.apply(&step).is_err() {
                continue;
            }
            match step {
                ReviewStep::Proposed { .. } => {
                    (was_read, was_judged, spec) = (was_read && spec == new, false, new)
                }
                ReviewStep::ReadBack { .. } => was_read = true,
                ReviewStep::Reviewed { .. } => was_judged = true,
                ReviewStep::HandedOff { .. }
                | ReviewStep::Verified { .. }
                | ReviewStep::SkipProposed { .. } => {
                    panic!("seed {seed}: a plan took {step:?}")
                }
                _ => {}
            }
            if let Some(TaskOutcome::Proposed { waived }) = review.outcome() {
                assert!(
                    *waived
                        || (was_read && was_judged && !review.findings.any(FindingStanding::Open)),
                    "seed {seed}"
                );
                offered[usize::from(*waived)] += 1;
            }
        }
    }
    assert!(offered.iter().all(|count| *count > 0), "{offered:?}");
}

/// Does what the rules ask for `id`, with these steps, until its outcome is committed.
fn carry_out(run: &mut Run, id: &str, steps: &[ReviewStep]) {
    let id = TaskId::new(id);
    let commit = CommitId::new("c");
    let mut steps = steps.iter();
    loop {
        let (wanted, action) = run.next().unwrap();
        assert_eq!(wanted, id);
        let event = match action {
            NextAction::Start => RunEvent::Started {
                base: commit.clone(),
            },
            NextAction::Assign { .. } => stepped(run, &id, steps.next().unwrap()),
            NextAction::Commit => RunEvent::CommitMade {
                commit: commit.clone(),
                parent: commit.clone(),
            },
            NextAction::AdvanceBranch { commit, .. } => {
                return drop(run.apply(&id, &RunEvent::Committed { commit }).unwrap());
            }
        };
        run.apply(&id, &event).unwrap();
    }
}

fn stepped(run: &Run, id: &TaskId, step: &ReviewStep) -> RunEvent {
    RunEvent::Stepped {
        turn: run.get(id).unwrap().review.turn,
        step: Box::new(step.clone()),
    }
}

fn building() -> [ReviewStep; 4] {
    [
        ReviewStep::HandedOff {
            work: candidate(1, &[]),
        },
        probed(0),
        verified(1, Proof::Proven),
        reviewed(Some(1), VerdictDecision::Accept, &[]),
    ]
}

/// a is accepted, b is blocked, and c was under way when a new plan was asked for. d and e have not begun.
fn replanned(answer: &ReviewStep) -> Run {
    let mut run = Run::new(
        &["a", "b", "c", "d", "e"].map(|id| task(id, false, &[])),
        RULES,
    );
    carry_out(&mut run, "a", &building());
    carry_out(
        &mut run,
        "b",
        &[ReviewStep::Blocked {
            role: Role::Generator,
            block: Block::new("why", "what"),
        }],
    );
    run.apply(
        &TaskId::new("c"),
        &RunEvent::Started {
            base: CommitId::new("c"),
        },
    )
    .unwrap();
    let cycle = run.cycle_for_request().unwrap();
    run.plan_request(&cycle, "more").unwrap();
    run.plan_request(&cycle, "and more").unwrap();
    carry_out(&mut run, "c", &building());
    carry_out(
        &mut run,
        "plan-v2",
        &[
            proposed("a", &[]),
            read_back(),
            reviewed(None, VerdictDecision::Accept, &[]),
        ],
    );
    assert_eq!((run.next(), run.cycle_for_request().is_err()), (None, true));
    assert_eq!(
        run.get(&cycle).unwrap().task.description,
        "more\n\nand more"
    );
    run.apply(&cycle, &stepped(&run, &cycle, answer)).unwrap();
    carry_out(&mut run, "plan-v2", &[]);
    run
}

fn standing(run: &Run) -> Vec<String> {
    run.tasks()
        .iter()
        .map(|state| format!("{} {}", state.task.id, state.status()))
        .collect()
}

#[test]
fn a_new_plan_keeps_finished_work_replaces_the_rest_and_ends_in_a_walk_through() {
    let mut run = replanned(&approved(
        &[
            task("a", false, &[]),
            task("f", false, &["b"]),
            task("b", false, &["a"]),
        ],
        false,
    ));
    assert_eq!(
        standing(&run),
        ["a accepted", "c accepted", "f pending", "b pending"]
    );
    carry_out(&mut run, "b", &building());
    carry_out(&mut run, "f", &building());
    assert!(!run.is_finished());
    let walk = WalkThrough {
        summary: "seen".into(),
        requests: Vec::new(),
        ran: Vec::new(),
        commands: Vec::new(),
        screenshots: Vec::new(),
    };
    carry_out(&mut run, "walk-v2", &[ReviewStep::Walked { walk }]);
    assert!(run.is_finished() && run.awaits_final_check());
}

#[test]
fn a_plan_that_is_turned_down_leaves_the_old_one_in_force() {
    let run = replanned(&ReviewStep::SkippedByHuman);
    assert_eq!(
        standing(&run),
        [
            "a accepted",
            "b blocked",
            "c accepted",
            "d pending",
            "e pending"
        ]
    );
    assert_eq!(run.next(), Some((TaskId::new("d"), NextAction::Start)));
}
