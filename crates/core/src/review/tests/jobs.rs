//! Many tasks at once. The seeded cases play a branch beside the rules, and move any task that may move.

use std::collections::{BTreeMap, BTreeSet};

use super::properties::Dice;
use super::stories::{accepted, after, handed, task, then};
use super::*;
use crate::plan::TaskId;

fn reviewed_well() -> [ReviewStep; 2] {
    [
        verified(1, Proof::Proven),
        reviewed(Some(1), VerdictDecision::Accept, &[]),
    ]
}

fn ready() -> Review {
    then(after([handed(1, &[])]), reviewed_well())
}

fn rebased(overtaken: bool) -> ReviewStep {
    ReviewStep::Rebased {
        work: candidate(1, &[]),
        overtaken,
    }
}

fn conflicted() -> ReviewStep {
    ReviewStep::Conflicted {
        paths: vec!["shop.py".into()],
    }
}

#[test]
fn the_first_clash_with_another_task_costs_no_round_and_the_second_does() {
    let together = || vec![rebased(true), verified(1, Proof::Failed)];
    for (first, second) in [
        (vec![conflicted()], together()),
        (together(), vec![conflicted()]),
    ] {
        let review = then(ready(), first);
        assert_eq!((&review.phase, review.rounds), (&ReviewPhase::Authoring, 0));
        assert!(review.findings.any(FindingStanding::Open));
        let review = then(
            then(review, [handed(1, &[(1, Stance::Fixed)])]),
            reviewed_well(),
        );
        assert_eq!(
            (&review.phase, review.rounds),
            (&accepted(Proof::Proven), 1)
        );
        let review = then(review, second);
        assert_eq!((review.phase, review.rounds), (ReviewPhase::Authoring, 1));
    }
}

#[test]
fn work_that_was_made_again_after_a_conflict_is_reviewed_again() {
    let again = [
        conflicted(),
        handed(1, &[(1, Stance::Pushback)]),
        verified(1, Proof::Proven),
    ];
    assert_eq!(then(ready(), again).phase, ReviewPhase::Reviewing);
}

#[test]
fn a_failure_on_the_users_own_commits_still_costs_its_round() {
    assert_eq!(
        then(ready(), [rebased(false), verified(1, Proof::Failed)]).rounds,
        1
    );
}

#[test]
fn being_overtaken_many_times_blocks_nothing() {
    let overtaken = (0..10).flat_map(|_| [rebased(true), verified(1, Proof::Proven)]);
    assert_eq!(then(ready(), overtaken).phase, accepted(Proof::Proven));
}

/// A run, and the branch that it builds.
struct Play {
    run: Run,
    dice: Dice,
    /// How many acceptances have been committed, and how many had when each task's work began.
    tip: usize,
    bases: BTreeMap<TaskId, usize>,
    /// The tip that each task's latest evidence is for.
    proven_on: BTreeMap<TaskId, usize>,
    taken: Vec<(TaskId, RunEvent)>,
    seen: BTreeSet<&'static str>,
}

fn new_run() -> Run {
    let tasks = [
        ("a", &[][..]),
        ("b", &[]),
        ("c", &[]),
        ("d", &["a", "b"]),
        ("e", &[]),
        ("f", &["d"]),
    ];
    Run::new(&tasks.map(|(id, needs)| task(id, false, needs)), RULES)
}

impl Play {
    fn of(seed: u8) -> Self {
        let mut play = Self {
            run: new_run(),
            dice: Dice::seeded(seed),
            tip: 0,
            bases: BTreeMap::new(),
            proven_on: BTreeMap::new(),
            taken: Vec::new(),
            seen: BTreeSet::new(),
        };
        let mut jobs = 3;
        let mut most = 3;
        for offers in 0.. {
            assert!(offers < 20_000, "seed {seed}: the run does not end");
            // As when it is stopped, and resumed with another number.
            if play.dice.pick(&Vec::from_iter(0..60)) == 0 {
                jobs = play.dice.pick(&[1, 2, 5]);
                most = most.max(jobs);
            }
            let actions = play.run.actions(jobs);
            assert!(
                actions.len() <= jobs && play.run.flight().len() <= most,
                "seed {seed}"
            );
            if actions.is_empty() {
                break;
            }
            if play.run.flight().len() >= 3 {
                play.seen.insert("three at once");
            }
            let (id, action) = play.dice.pick(&actions);
            play.perform(seed, id, action);
        }
        play
    }

    fn perform(&mut self, seed: u8, id: TaskId, action: NextAction) {
        let state = self.run.get(&id).unwrap().clone();
        let stepped = |step| RunEvent::Stepped {
            turn: state.review.turn,
            step: Box::new(step),
        };
        let is_accepted = matches!(state.review.outcome(), Some(TaskOutcome::Accepted(_)));
        let commit = CommitId::new(format!("{id}{}", self.taken.len()));
        let event = match action {
            NextAction::Start => {
                let is_finished = |need| self.run.get(need).unwrap().is_finished();
                assert!(
                    state.task.depends_on.iter().all(is_finished),
                    "seed {seed}: {id} began early"
                );
                RunEvent::Started { base: commit }
            }
            NextAction::Assign { .. } => stepped(self.work_on(&state)),
            NextAction::Commit if is_accepted && self.bases[&id] != self.tip => {
                let was_rebased = self
                    .taken
                    .iter()
                    .rev()
                    .filter(|(other, _)| *other == id)
                    .find_map(|(_, event)| match event {
                        RunEvent::Stepped { step, .. }
                            if matches!(**step, ReviewStep::Rebased { .. }) =>
                        {
                            Some(true)
                        }
                        RunEvent::Stepped { step, .. }
                            if matches!(**step, ReviewStep::Reviewed { .. }) =>
                        {
                            Some(false)
                        }
                        _ => None,
                    });
                assert_eq!(
                    was_rebased,
                    Some(false),
                    "seed {seed}: {id} lost its turn while it was verified again"
                );
                stepped(
                    self.dice
                        .pick(&[rebased(true), rebased(true), conflicted()]),
                )
            }
            NextAction::Commit => RunEvent::CommitMade {
                parent: commit.clone(),
                commit,
            },
            NextAction::AdvanceBranch { commit, .. } => {
                if is_accepted {
                    assert_eq!(
                        self.proven_on[&id], self.tip,
                        "seed {seed}: {id} landed on old evidence"
                    );
                    self.tip += 1;
                }
                RunEvent::Committed { commit }
            }
        };
        let Ok(effects) = self.run.apply(&id, &event) else {
            return;
        };
        if let RunEvent::Stepped { step, .. } = &event {
            if matches!(
                **step,
                ReviewStep::HandedOff { .. } | ReviewStep::Rebased { .. }
            ) {
                self.bases.insert(id.clone(), self.tip);
            } else if matches!(**step, ReviewStep::Verified { .. }) {
                self.proven_on.insert(id.clone(), self.bases[&id]);
            }
            if effects.contains(&StepEffect::RoundSpared) {
                let is_conflict = matches!(**step, ReviewStep::Conflicted { .. });
                self.seen.insert(if is_conflict {
                    "conflict"
                } else {
                    "fail together"
                });
            }
        }
        if self
            .run
            .tasks()
            .iter()
            .any(|state| self.run.is_queued(state))
        {
            self.seen.insert("a queue");
        }
        self.taken.push((id, event));
    }

    /// Mostly what leads to an acceptance, and otherwise anything that a role could hand off.
    fn work_on(&mut self, state: &TaskState) -> ReviewStep {
        let all_fixed = Vec::from_iter((1..30).map(|id| (id, Stance::Fixed)));
        match (&state.review.phase, self.dice.pick(&[true, true, false])) {
            (ReviewPhase::Authoring, true) => handed(1, &all_fixed),
            (ReviewPhase::Probing, true) => probed(0),
            (ReviewPhase::Verifying | ReviewPhase::Reverifying, true) => verified(1, Proof::Proven),
            (ReviewPhase::Reviewing, true) => reviewed(Some(1), VerdictDecision::Accept, &[]),
            _ => self.dice.step(false),
        }
    }
}

#[test]
fn tasks_in_flight_land_one_at_a_time_each_on_evidence_for_the_tip_and_every_run_ends() {
    let mut seen = BTreeSet::new();
    for seed in 0..150 {
        let Play {
            run,
            taken,
            seen: now,
            ..
        } = Play::of(seed);
        seen.extend(now);
        seen.insert(if run.is_finished() {
            "finished"
        } else {
            "blocked"
        });
        let blocked = run
            .tasks()
            .iter()
            .filter(|state| state.status() == TaskStatus::Blocked);
        let held: Vec<_> = blocked
            .flat_map(|state| run.held_by(&state.task.id))
            .collect();
        for state in run.tasks() {
            let has_ended = state.is_finished() || state.status() == TaskStatus::Blocked;
            assert!(
                has_ended || held.contains(&&state.task.id),
                "seed {seed}: {} was left",
                state.task.id
            );
        }
        let commits = taken.iter().filter_map(|(id, event)| match event {
            RunEvent::CommitMade { .. } | RunEvent::Committed { .. } => Some(id),
            _ => None,
        });
        let commits: Vec<_> = commits.collect();
        assert!(
            commits.chunks(2).all(|pair| pair[0] == pair[1]),
            "seed {seed}: two commits at once"
        );

        let mut replayed = new_run();
        let stored = serde_json::to_string(&taken).unwrap();
        for (id, event) in serde_json::from_str::<Vec<(TaskId, RunEvent)>>(&stored).unwrap() {
            replayed.apply(&id, &event).unwrap();
        }
        assert_eq!(replayed, run, "seed {seed}");
    }
    let all = [
        "a queue",
        "blocked",
        "conflict",
        "fail together",
        "finished",
        "three at once",
    ];
    assert_eq!(seen, BTreeSet::from(all));
}

#[test]
fn a_task_that_work_in_flight_covers_does_not_start_and_one_that_has_started_is_not_covered() {
    let mut run = new_run();
    let [a, b, c, e] = ["a", "b", "c", "e"].map(TaskId::new);
    for id in [&a, &b] {
        run.apply(
            id,
            &RunEvent::Started {
                base: CommitId::new("base"),
            },
        )
        .unwrap();
    }
    let mut work = candidate(1, &[]);
    work.completion.covers = Some(vec![b.clone(), c.clone()]);
    let step = Box::new(ReviewStep::HandedOff { work });
    run.apply(&a, &RunEvent::Stepped { turn: 0, step }).unwrap();
    assert_eq!(
        run.get(&a)
            .unwrap()
            .review
            .work
            .as_ref()
            .unwrap()
            .completion
            .covers,
        Some(vec![c])
    );
    assert_eq!(
        Vec::from_iter(run.actions(8).into_iter().map(|(id, _)| id)),
        [a, b, e]
    );
}
