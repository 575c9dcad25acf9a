//! What accepted tasks leave to guard the later ones.

use super::stories::*;
use super::*;
use crate::plan::TaskId;
use TrialResult::{FailedBefore, Fails, Holds, NotReached};
use TrialSubject::{Earlier, Probe as P};

fn checked_by(command: &str, number: u8, responses: &[(usize, Stance)]) -> ReviewStep {
    let mut work = candidate(number, responses);
    work.completion.check_command = command.into();
    ReviewStep::HandedOff { work }
}

fn blocked() -> ReviewStep {
    ReviewStep::Blocked {
        role: Role::Evaluator,
        block: Block::new("why", "what"),
    }
}

/// Starts the task if need be, takes the steps, and commits their outcome.
fn commit_task(run: &mut Run, id: &str, steps: impl IntoIterator<Item = ReviewStep>) {
    let id = TaskId::new(id);
    let commit = CommitId::new("c");
    if run.get(&id).unwrap().status() == TaskStatus::Pending {
        run.apply(
            &id,
            &RunEvent::Started {
                base: commit.clone(),
            },
        )
        .unwrap();
    }
    for step in steps {
        let turn = run.get(&id).unwrap().review.turn;
        let step = Box::new(step);
        run.apply(&id, &RunEvent::Stepped { turn, step }).unwrap();
    }
    let made = RunEvent::CommitMade {
        commit: commit.clone(),
        parent: commit.clone(),
    };
    run.apply(&id, &made).unwrap();
    run.apply(&id, &RunEvent::Committed { commit }).unwrap();
}

fn with_one_accepted() -> Run {
    let mut run = Run::new(&[task("a", false, &[]), task("b", false, &[])], RULES);
    let steps = [
        checked_by("check a", 1, &[]),
        probed(1),
        tried(1, &[(P(0), Holds)]),
        reviewed(Some(1), VerdictDecision::Accept, &[]),
    ];
    commit_task(&mut run, "a", steps);
    run
}

fn commands(run: &Run) -> Vec<String> {
    run.earlier_checks()
        .into_iter()
        .map(|check| check.command)
        .collect()
}

#[test]
fn a_retirement_reaches_later_tasks_only_once_its_task_is_accepted() {
    let retiring = |end| {
        let mut run = with_one_accepted();
        let broken = [(Earlier(0), Holds), (Earlier(1), Fails)];
        let steps = [
            checked_by("check b", 2, &[]),
            probed(0),
            tried(2, &broken),
            checked_by("check b", 2, &[(1, Stance::Pushback)]),
            tried(2, &broken),
            ruled(&[(1, RulingSide::Author)]),
            tried(2, &broken[..1]),
            end,
        ];
        commit_task(&mut run, "b", steps);
        commands(&run)
    };
    assert_eq!(retiring(blocked()), ["check a", "SECRET 0"]);
    assert_eq!(
        retiring(reviewed(Some(2), VerdictDecision::Accept, &[])),
        ["check a", "check b"]
    );
}

#[test]
fn a_check_that_tasks_share_is_not_put_down_to_the_first_alone() {
    let mut run = with_one_accepted();
    assert_eq!(run.earlier_checks()[0].name, "Task a's check");
    let steps = [
        checked_by("check a", 2, &[]),
        probed(0),
        tried(2, &[(Earlier(0), Holds), (Earlier(1), Holds)]),
        reviewed(Some(2), VerdictDecision::Accept, &[]),
    ];
    commit_task(&mut run, "b", steps);
    let name = &run.earlier_checks()[0].name;
    assert_eq!(name, "The check that task a and later tasks share");
}

#[test]
fn a_waived_task_leaves_only_what_passed() {
    let waived = |evidence| {
        let mut run = Run::new(&[task("a", false, &[])], RULES);
        commit_task(
            &mut run,
            "a",
            [
                checked_by("check a", 1, &[]),
                probed(2),
                evidence,
                blocked(),
            ],
        );
        commit_task(&mut run, "a", [ReviewStep::Waived]);
        commands(&run)
    };
    assert_eq!(waived(verified(1, Proof::Failed)), [""; 0]);
    assert_eq!(
        waived(tried(1, &[(P(0), Fails), (P(1), Holds)])),
        ["check a", "SECRET 1"]
    );
}

#[test]
fn an_old_failure_counts_for_nothing_and_a_spent_budget_is_incomplete() {
    let proof = |result| evidence(1, Proof::Proven, &[(Earlier(0), result)]).proof();
    assert_eq!(
        [Fails, FailedBefore, NotReached].map(proof),
        [Proof::Failed, Proof::Proven, Proof::Incomplete]
    );
}

#[test]
fn the_final_check_runs_once_on_each_commit() {
    let mut run = with_one_accepted();
    let on = |commit: &str, result| FinalCheck {
        commit: CommitId::new(commit),
        trials: evidence(1, Proof::Proven, &[(Earlier(0), result)]).trials,
    };
    assert!(run.conclude(&on("tip", Holds)).is_err());
    let steps = [
        checked_by("check b", 2, &[]),
        probed(0),
        tried(2, &[(Earlier(0), NotReached), (Earlier(1), Holds)]),
        reviewed(Some(2), VerdictDecision::Accept, &[]),
    ];
    commit_task(&mut run, "b", steps);
    assert_eq!(
        Vec::from_iter(run.passed_on(&tree(2))),
        ["SECRET 0", "check b"]
    );

    assert!(!run.is_done());
    run.conclude(&on("tip", Fails)).unwrap();
    assert!(!run.is_done() && run.conclude(&on("tip", Holds)).is_err());
    run.conclude(&on("fix", Holds)).unwrap();
    assert!(run.is_done() && !run.wants_final_check(&CommitId::new("fix")));
    run.conclude(&on("later", Fails)).unwrap();
    assert!(!run.is_done());
}
