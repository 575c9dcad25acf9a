//! What holds for any order of events. Each case is a seed; most events fit the moment, and some do not.

use std::collections::BTreeSet;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::stories::task;
use super::*;
use crate::plan::TaskId;

const CASES: u8 = 250;
const PROOFS: [Proof; 5] = [
    Proof::Proven,
    Proof::Unchanged,
    Proof::Unproven,
    Proof::Incomplete,
    Proof::Failed,
];

pub struct Dice(TestRng);

impl Dice {
    pub fn seeded(seed: u8) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]))
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.0.next_u32() as usize % options.len()].clone()
    }

    fn work(&mut self) -> Candidate {
        let responses: Vec<_> = (1..30)
            .map(|id| (id, self.pick(&[Stance::Fixed, Stance::Pushback])))
            .collect();
        let mut work = candidate(
            self.pick(&[1, 2]),
            self.pick(&[&responses[..], &responses, &responses, &[]]),
        );
        work.completion.check_passed = self.pick(&[true, false]);
        work.completion.covers =
            self.pick(&[None, None, Some(vec![TaskId::new("c"), TaskId::new("a")])]);
        work
    }

    /// Some of it skips the gates or a probe, or tries what was set aside.
    fn evidence(&mut self, number: u8) -> Evidence {
        use TrialResult::{FailedBefore, Fails, Holds, NotReached};
        let probe = self.pick(&[None, None, Some(Holds), Some(Holds), Some(Fails)]);
        let earlier = self.pick(&[
            None,
            None,
            None,
            None,
            Some(Holds),
            Some(Fails),
            Some(FailedBefore),
            Some(NotReached),
        ]);
        let trials = [
            (TrialSubject::Probe(0), probe),
            (TrialSubject::Earlier(0), earlier),
        ];
        let trials: Vec<_> = trials
            .into_iter()
            .filter_map(|(subject, result)| Some((subject, result?)))
            .collect();
        let mut evidence = evidence(number, self.pick(&PROOFS), &trials);
        match self.0.next_u32() % 12 {
            0 | 1 => evidence.gates = None,
            2 => evidence.gates = Some(vec![Check::new("gate", CheckResult::Fail, "red")]),
            _ => {}
        }
        evidence
    }

    pub fn step(&mut self, with_human: bool) -> ReviewStep {
        let number = self.pick(&[1, 2]);
        let findings = [
            (Severity::Major, "x"),
            (Severity::Blocker, "y"),
            (Severity::Minor, "z"),
        ];
        let sides = [
            RulingSide::Author,
            RulingSide::Author,
            RulingSide::Author,
            RulingSide::Reviewer,
            RulingSide::Tie,
            RulingSide::Human,
        ];
        match self.0.next_u32() % if with_human { 100 } else { 94 } {
            0..20 => ReviewStep::HandedOff { work: self.work() },
            20..48 => ReviewStep::Verified {
                evidence: self.evidence(number),
            },
            48..53 => probed(self.pick(&[0, 1, 1])),
            53 => ReviewStep::NoProbes {
                reason: "prose".into(),
            },
            54..70 => reviewed(
                self.pick(&[Some(number), Some(number), None]),
                self.pick(&[VerdictDecision::Accept, VerdictDecision::Revise]),
                self.pick(&[&[][..], &[], &findings[..1], &findings[1..], &findings[2..]]),
            ),
            70..84 => ruled(&(1..30).zip([self.pick(&sides); 30]).collect::<Vec<_>>()),
            84..86 => ReviewStep::NoRuling {
                reason: "down".into(),
            },
            86 => ReviewStep::SkipProposed {
                reason: "nothing".into(),
            },
            87 => ReviewStep::Blocked {
                role: Role::Generator,
                block: Block::new("why", "what"),
            },
            88..90 => ReviewStep::Interrupted {
                role: Role::Verifier,
                reason: "panic".into(),
            },
            90..93 => ReviewStep::Rebased {
                work: self.work(),
                overtaken: self.pick(&[true, false]),
            },
            93 => ReviewStep::Conflicted {
                paths: vec!["file".into()],
            },
            94..98 => ReviewStep::Answered {
                text: "go on".into(),
            },
            98 => ReviewStep::Waived,
            _ => ReviewStep::SkippedByHuman,
        }
    }
}

/// Judges an acceptance from the steps alone, and names the grounds that make it lawful.
fn grounds(steps: &[ReviewStep], acceptance: Acceptance) -> &'static str {
    let since = steps
        .iter()
        .rposition(|step| matches!(step, ReviewStep::HandedOff { .. }))
        .expect("work was handed off");
    let ReviewStep::HandedOff { work: reviewed } = &steps[since] else {
        unreachable!()
    };
    let recent = &steps[since..];
    let Acceptance::OnEvidence(proof) = acceptance else {
        assert!(
            recent.iter().any(|step| matches!(step, ReviewStep::Waived)),
            "only the human waives"
        );
        return "waiver";
    };
    let latest = recent
        .iter()
        .rposition(|step| {
            matches!(
                step,
                ReviewStep::HandedOff { .. } | ReviewStep::Rebased { .. }
            )
        })
        .unwrap();
    let (ReviewStep::HandedOff { work } | ReviewStep::Rebased { work, .. }) = &recent[latest]
    else {
        unreachable!()
    };
    let evidence = recent[latest..].iter().rev().find_map(|step| match step {
        ReviewStep::Verified { evidence } => Some(evidence),
        _ => None,
    });
    let evidence = evidence.expect("evidence since the work was handed off");
    assert!(
        evidence.tree == work.tree && evidence.proof() == proof && evidence.own != Proof::Failed,
        "no passing evidence on the accepted tree"
    );
    let gates = evidence.gates.as_ref().expect("the gates ran");
    assert!(
        gates.iter().all(|gate| gate.result == CheckResult::Pass)
            && !evidence.trials.iter().any(Trial::fails),
        "a gate, a probe or an earlier check fails"
    );
    let verdict = recent.iter().rev().find_map(|step| match step {
        ReviewStep::Reviewed { tree, verdict, .. } if tree.as_ref() == Some(&reviewed.tree) => {
            Some(verdict)
        }
        _ => None,
    });
    let holds_back = verdict
        .expect("a verdict on the tree")
        .findings
        .iter()
        .any(|finding| finding.severity != Severity::Minor);
    let lead_agreed = steps.iter().any(|step| matches!(step, ReviewStep::Ruled { rulings } if rulings.iter().any(|ruling| ruling.side == RulingSide::Author)));
    assert!(
        lead_agreed || !(holds_back || proof == Proof::Unproven),
        "a finding was passed over with no ruling"
    );
    let probes = steps.iter().find_map(|step| match step {
        ReviewStep::Probed { probes, .. } => Some(probes.len()),
        ReviewStep::NoProbes { .. } => Some(0),
        _ => None,
    });
    assert!(probes.is_some(), "probes come before any acceptance");
    let withdrawn =
        probes == Some(1) && evidence.result_of(TrialSubject::Probe(0)) != Some(TrialResult::Holds);
    assert!(
        lead_agreed || !withdrawn,
        "a probe was passed over with no ruling"
    );
    match (latest > 0, proof) {
        _ if withdrawn => "withdrawal",
        (true, _) => "rebase",
        (_, Proof::Unproven) => "let go",
        _ => "plain",
    }
}

fn acceptances() -> BTreeSet<&'static str> {
    let mut seen = BTreeSet::new();
    for seed in 0..CASES {
        let mut dice = Dice::seeded(seed);
        let mut review = Review::new(ReviewKind::Build, RULES);
        let mut steps = Vec::new();
        for _ in 0..400 {
            let step = dice.step(true);
            let before = review.clone();
            if review.apply(&step).is_err() {
                assert_eq!(
                    review, before,
                    "seed {seed}: a refused step changed the state"
                );
                continue;
            }
            steps.push(step);
            assert!(review.rounds <= review.last_round, "seed {seed}");
            let hidden = |finding: &&Finding| {
                matches!(finding.origin, FindingOrigin::Trial(TrialSubject::Probe(_)))
            };
            for finding in review.findings.all().iter().filter(hidden) {
                let reason = finding
                    .ruling
                    .as_ref()
                    .map_or(WITHHELD, |ruling| &ruling.reason);
                assert_eq!(
                    (&*finding.objection.evidence, reason),
                    ("", WITHHELD),
                    "seed {seed}"
                );
            }
            if let Some(TaskOutcome::Accepted(acceptance)) = review.outcome() {
                seen.insert(grounds(&steps, *acceptance));
            }
        }
    }
    seen
}

#[test]
fn nothing_is_accepted_without_evidence_and_a_verdict_on_the_same_tree() {
    assert_eq!(
        acceptances(),
        BTreeSet::from(["let go", "plain", "rebase", "waiver", "withdrawal"])
    );
}

fn new_run() -> Run {
    Run::new(
        &[
            task("a", false, &["d"]),
            task("b", true, &["a"]),
            task("c", false, &["b"]),
            task("d", false, &[]),
            task("e", false, &[]),
        ],
        RULES,
    )
}

/// Offers events until the rules have nothing more to ask, and returns those that they took.
fn play(seed: u8, run: &mut Run) -> Vec<(TaskId, RunEvent)> {
    let mut dice = Dice::seeded(seed);
    let mut taken = Vec::new();
    let commit = CommitId::new("c");
    let mut offers = 0;
    while let Some((wanted, _)) = run.next() {
        offers += 1;
        assert!(offers < 20_000, "seed {seed}: the rules refuse everything");
        assert!(taken.len() < 400, "seed {seed}: the run does not end");
        let stray = TaskId::new(dice.pick(&["b", "nobody"]));
        let id = dice.pick(&[&wanted, &wanted, &wanted, &stray]).clone();
        let turn = run.get(&wanted).unwrap().review.turn;
        let event = match dice.0.next_u32() % 12 {
            0 => RunEvent::Started {
                base: commit.clone(),
            },
            1 => RunEvent::CommitMade {
                commit: commit.clone(),
                parent: commit.clone(),
            },
            2 => RunEvent::Committed {
                commit: commit.clone(),
            },
            _ => RunEvent::Stepped {
                turn: dice.pick(&[turn, turn, turn, turn.wrapping_sub(1)]),
                step: Box::new(dice.step(false)),
            },
        };
        let stale = matches!(event, RunEvent::Stepped { turn: given, .. } if given != turn);
        if run.apply(&id, &event).is_ok() {
            assert!(
                !stale && id == wanted,
                "seed {seed}: an outdated event was taken"
            );
            taken.push((id, event));
        }
    }
    taken
}

#[test]
fn every_run_ends_finished_or_held_by_a_block() {
    let mut finished = 0;
    for seed in 0..CASES {
        let mut run = new_run();
        play(seed, &mut run);
        let blocked: Vec<_> = run
            .tasks()
            .iter()
            .filter(|state| state.status() == TaskStatus::Blocked)
            .collect();
        for state in run
            .tasks()
            .iter()
            .filter(|state| !state.is_finished() && state.status() != TaskStatus::Blocked)
        {
            let is_held = blocked
                .iter()
                .any(|block| run.held_by(&block.task.id).contains(&&state.task.id));
            assert!(
                is_held,
                "seed {seed}: {} was left for no reason",
                state.task.id
            );
        }
        finished += u8::from(run.is_finished());
    }
    assert!(
        (1..CASES).contains(&finished),
        "the cases reach both kinds of end"
    );
}

#[test]
fn a_replay_of_the_stored_events_gives_the_same_state() {
    for seed in 0..CASES / 5 {
        let mut run = new_run();
        let mut replayed = new_run();
        let stored = serde_json::to_string(&play(seed, &mut run)).unwrap();
        for (id, event) in serde_json::from_str::<Vec<(TaskId, RunEvent)>>(&stored).unwrap() {
            replayed.apply(&id, &event).unwrap();
        }
        assert_eq!(replayed, run, "seed {seed}");
    }
}
