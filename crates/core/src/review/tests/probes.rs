//! The rules of hidden probes.

use super::stories::*;
use super::*;
use TrialResult::{Fails, Holds};
use TrialSubject::Probe as P;

fn failed_once() -> Code {
    after([
        handed(1, &[]),
        probed(2),
        tried(1, &[(P(0), Fails), (P(1), Holds)]),
    ])
}

fn failed_twice() -> Code {
    then(
        failed_once(),
        [
            handed(2, &[(1, Stance::Fixed)]),
            tried(2, &[(P(0), Fails), (P(1), Holds)]),
        ],
    )
}

#[test]
fn probes_are_written_once_after_the_first_hand_off_and_never_for_a_skip() {
    let first = after([handed(1, &[])]);
    assert_eq!(
        (&first.phase, first.next()),
        (&ReviewPhase::Probing, Some(Role::Evaluator))
    );
    assert_eq!(
        then(failed_once(), [handed(2, &[])]).phase,
        ReviewPhase::Verifying
    );
    let skip = after([
        ReviewStep::SkipProposed {
            reason: "none".into(),
        },
        reviewed(None, VerdictDecision::Accept, &[]),
    ]);
    assert!(matches!(skip.outcome(), Some(TaskOutcome::Skipped { .. })));
}

#[test]
fn each_failing_probe_is_a_finding_that_holds_only_its_name_and_is_no_mismatch() {
    let mut review = after([handed(1, &[]), probed(2)]);
    let effects = review
        .apply(&tried(1, &[(P(0), Fails), (P(1), Fails)]))
        .unwrap();
    assert!(!effects.contains(&StepEffect::Mismatch));
    assert_eq!(standings(&review), [FindingStanding::Open; 2]);
    let findings = format!("{:?}", review.findings);
    assert!(
        findings.contains("Probe(1)\\\" fails") && !findings.contains("SECRET"),
        "{findings}"
    );
}

#[test]
fn a_second_failure_goes_to_the_lead_and_a_third_does_not_once_it_has_ruled() {
    assert_eq!(failed_once().next(), Some(Role::Generator));
    assert!(failed_twice().has_seen_probes());
    let upheld = then(failed_twice(), [ruled(&[(1, RulingSide::Reviewer)])]);
    assert_eq!(
        upheld.findings.all()[0].ruling.as_ref().unwrap().reason,
        WITHHELD
    );
    let third = then(
        upheld,
        [
            handed(1, &[(1, Stance::Fixed)]),
            tried(1, &[(P(0), Fails), (P(1), Holds)]),
        ],
    );
    assert!(matches!(third.outcome(), Some(TaskOutcome::Blocked(_))));
}

#[test]
fn a_withdrawal_gives_back_the_lost_round_and_verifies_the_same_work_again() {
    let mut review = then(failed_twice(), [ruled(&[(1, RulingSide::Author)])]);
    assert_eq!(
        (&review.phase, review.rounds, review.last_round),
        (&ReviewPhase::Verifying, 2, 4)
    );
    assert!(
        review
            .apply(&tried(2, &[(P(0), Fails), (P(1), Holds)]))
            .is_err()
    );
    assert_eq!(
        review.apply(&tried(2, &[])),
        Err(RuleViolation(
            "it skipped a probe, a demonstration or the gate"
        ))
    );
    let review = then(
        review,
        [
            tried(2, &[(P(1), Holds)]),
            reviewed(Some(2), VerdictDecision::Accept, &[]),
        ],
    );
    assert_eq!(review.phase, accepted(Proof::Proven));
}

#[test]
fn a_round_that_another_fault_also_ended_is_not_given_back() {
    let review = after([
        handed(1, &[]),
        probed(2),
        tried(1, &[(P(0), Fails), (P(1), Fails)]),
        handed(2, &[(1, Stance::Pushback), (2, Stance::Fixed)]),
        tried(2, &[(P(0), Fails), (P(1), Holds)]),
        ruled(&[(1, RulingSide::Author)]),
    ]);
    assert_eq!(
        (&review.phase, review.last_round),
        (&ReviewPhase::Verifying, 3)
    );
}

#[test]
fn a_fix_is_not_believed_while_its_probe_has_not_run() {
    let review = then(
        failed_once(),
        [handed(2, &[(1, Stance::Fixed)]), verified(2, Proof::Failed)],
    );
    assert_eq!(
        standings(&review),
        [FindingStanding::Claimed, FindingStanding::Open]
    );
}
