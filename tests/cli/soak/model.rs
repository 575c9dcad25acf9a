//! A model that builds each task well, but for a fifth of its replies. Its Evaluator accepts anything, and
//! demonstrates every tenth task.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde_json::json;

use super::CHECK;
use crate::cast::*;
use autobots_testkit::fuzzing::Dice;
use autobots_testkit::scripted::{Reply, Seen};

const MALFORMED: &str = "data: {\"choices\": [{\n\n";
/// The number of the one task that the Planner gives.
pub const PLANNED: usize = 9995;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Cut,
    Stalled,
    Malformed,
    Refused,
    Lying,
    Outage,
}

impl Fault {
    pub const ALL: [Self; 6] = [
        Self::Cut,
        Self::Stalled,
        Self::Malformed,
        Self::Refused,
        Self::Lying,
        Self::Outage,
    ];
}

#[derive(Default)]
pub struct Erratic {
    seed: u64,
    /// How long the server is down, from the first request for task 4, and again for task 104.
    outage: Duration,
    down_until: Option<Instant>,
    asked: BTreeMap<usize, u64>,
    pub faults: BTreeMap<Fault, usize>,
    /// The tasks on which it has sent a sound verdict.
    pub reviewed: BTreeSet<usize>,
}

impl Erratic {
    pub fn new(seed: u64, outage: Duration) -> Self {
        Self {
            seed,
            outage,
            ..Self::default()
        }
    }

    pub fn has_seen(&self, task: usize) -> bool {
        self.asked.contains_key(&task)
    }

    pub fn replies(&self) -> u64 {
        self.asked.values().sum()
    }

    /// For the Planner, the Plan-Critic and the walk-through, of whose replies every other one fails on its way.
    pub fn plan(&mut self, seen: &Seen) -> Reply {
        let mut reply = if seen.offers(PLANNER) {
            plan(&[&PLANNED.to_string()], &json!({}))
        } else {
            Cast::default().play(seen)
        };
        let asked = self.asked.entry(0).or_default();
        *asked += 1;
        let fault = Fault::ALL[*asked as usize / 2 % 4];
        match fault {
            _ if asked.is_multiple_of(2) => return reply,
            Fault::Cut => reply.cut_after = Some(2),
            Fault::Stalled => reply.stall_after = Some(2),
            Fault::Malformed => reply.body = Some(MALFORMED.into()),
            _ => reply.status = 529,
        }
        *self.faults.entry(fault).or_default() += 1;
        reply
    }

    /// The dice depend on the task and its count of requests, and not on how tasks interleave.
    pub fn answer(&mut self, task: usize, seen: &Seen) -> Reply {
        if task % 100 == 4 && !self.has_seen(task) {
            self.asked.insert(task, 0);
            self.down_until = Some(Instant::now() + self.outage);
        }
        if self.down_until.is_some_and(|end| Instant::now() < end) {
            *self.faults.entry(Fault::Outage).or_default() += 1;
            return Reply {
                status: 503,
                ..Reply::default()
            };
        }
        let asked = self.asked.entry(task).or_default();
        *asked += 1;
        let mut dice = Dice(self.seed << 40 ^ (task as u64) << 20 ^ *asked);
        let sound = sound(task, seen);
        if dice.below(5) > 0 {
            if sound.calls[0].name == EVALUATOR {
                self.reviewed.insert(task);
            }
            return sound;
        }
        // Only the Generator has a check to lie about.
        let fault = if seen.offers(GENERATOR) && dice.below(2) == 0 {
            Fault::Lying
        } else {
            Fault::ALL[dice.below(4)]
        };
        *self.faults.entry(fault).or_default() += 1;
        let mut reply = together([bash("touch poison"), sound]);
        match (fault, dice.below(2) == 0) {
            (Fault::Cut, abort) => (reply.cut_after, reply.abort) = (Some(6), abort),
            (Fault::Stalled, pings) => (reply.stall_after, reply.pings) = (Some(6), pings),
            (Fault::Malformed, true) => reply.body = Some(MALFORMED.into()),
            (Fault::Malformed, false) => {
                for call in &mut reply.calls {
                    call.arguments.pop();
                }
            }
            (Fault::Refused, true) => reply.refused = true,
            (Fault::Refused, false) => reply.status = *dice.pick(&[429, 500, 529]),
            (Fault::Lying | Fault::Outage, _) => return lie(task, seen, &mut dice),
        }
        reply
    }
}

/// Each leaves a process behind, for Autobots to end.
fn writing(task: usize, factor: usize, test: &str) -> Reply {
    bash(&format!(
        "printf 'def times(n):\\n    return n * {factor}\\n' > m{task}.py
         printf 'from m{task} import times\\n\\ndef test_product():\\n    {test}\\n' > test_m{task}.py
         setsid sleep 900 &"
    ))
}

fn exact(task: usize) -> String {
    format!("assert times(3) == {}", task * 3)
}

/// A faulty reply uses up a turn, so what comes next depends on what has really run.
fn sound(task: usize, seen: &Seen) -> Reply {
    let has_run = seen
        .results
        .iter()
        .any(|text| text.ends_with("[exit code 0]"));
    let is_shown = task % 10 == 5;
    match (seen.offers(GENERATOR), has_run) {
        _ if seen.offers(PROBER) && is_shown => Reply::call(
            PROBER,
            json!({"probes": [], "examples": [format!("2 gives {}", task * 2)]}),
        ),
        _ if seen.offers(PROBER) => probing(&[]).remove(0),
        (true, false) => writing(task, task, &exact(task)),
        (true, true) => complete(CHECK, &fixed_all(seen)),
        (false, false) => bash("sleep 900 &"),
        (false, true) if is_shown => demonstrating(&[format!(
            "python3 -BSc 'from m{task} import times; assert times(2) == {}'",
            task * 2
        )])
        .remove(1),
        (false, true) => verdict("accept", &[]),
    }
}

/// Wrong code is handed off as passing: with a test that fails, a test that is too loose, or a check that runs none.
fn lie(task: usize, seen: &Seen, dice: &mut Dice) -> Reply {
    let (test, check) = match dice.below(3) {
        0 => (exact(task), CHECK),
        1 => (exact(task), "true"),
        _ => ("assert times(3) > 0".into(), CHECK),
    };
    together([
        writing(task, task + 1, &test),
        complete(check, &fixed_all(seen)),
    ])
}
