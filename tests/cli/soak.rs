//! One long run against a model of which a fifth of the replies are faulty. `benches/soak/run` has 200 tasks.

pub mod census;
mod judge;
mod model;

use std::io::{BufRead, BufReader};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::cast::*;
use crate::crash::killer::survivors;
use crate::world::*;
use census::Census;
use model::{Erratic, Fault, PLANNED};

/// A run that says nothing for this long hangs.
const HANG: Duration = Duration::from_secs(120);
/// Plain asserts and no `site`, since Python then starts several times faster.
const CHECK: &str = "python3 -BS check.py";
const RUNNER: &str = "import os

for name in sorted(os.listdir()):
    if name.startswith('test_'):
        __import__(name[:-3]).test_product()
";

struct Soak {
    world: World,
    tasks: usize,
    jobs: usize,
    model: Arc<Mutex<Erratic>>,
    answered: usize,
    /// As the second task and the last one begin. Each runs alone.
    at_rest: Vec<Census>,
    peak: Census,
}

/// The first two tasks and the last run alone, and the rest side by side.
fn plan(tasks: usize) -> String {
    let task = |number| {
        let after = match number {
            1 => "none".into(),
            2 => "1".into(),
            _ if number == tasks => format!("1-{}", tasks - 1),
            _ => "2".into(),
        };
        format!("- [ ] Multiply by {number} (depends on: {after})\n")
    };
    format!("# Numbers\n\n{}", String::from_iter((1..=tasks).map(task)))
}

fn lines_of(running: &mut Running) -> Receiver<Value> {
    let (output, (sender, lines)) = (BufReader::new(running.take_stdout()), channel());
    std::thread::spawn(move || {
        for line in output.lines() {
            let _ = sender.send(serde_json::from_str(&line.unwrap()).unwrap());
        }
    });
    lines
}

impl Soak {
    fn run(tasks: usize, seed: u64, jobs: usize, outage: Duration) -> Self {
        let mut world = World::with_plan(&plan(tasks));
        world.binary = std::env::var("BENCH_BINARY").unwrap_or(world.binary);
        world.settings =
            format!("[limits]\nstall_secs = 1\n[verify]\nsetup = 'true'\ncheck = '{CHECK}'");
        world.commit(&[("check.py", RUNNER)]);
        let model = Arc::new(Mutex::new(Erratic::new(seed, outage)));
        let (script, (arrival, arrivals)) = (model.clone(), channel());
        world.cast(Cast::default().rule(move |seen| {
            if seen.tools.is_empty()
                || ["plan-", "walk-"]
                    .iter()
                    .any(|it| task_of(seen).starts_with(it))
            {
                return Some(script.lock().unwrap().plan(seen));
            }
            // A task that is added afterwards gets the next number.
            let task = task_of(seen).parse().unwrap_or(tasks + 1);
            let mut model = script.lock().unwrap();
            let (is_first, reply) = (!model.has_seen(task), model.answer(task, seen));
            drop(model);
            if is_first && [2, tasks].contains(&task) {
                let hold = Hold::default();
                arrival.send(hold.clone()).unwrap();
                hold.wait();
            }
            Some(reply)
        }));
        let flag = format!("--jobs={jobs}");
        let mut running = world.spawn(&["team", "start", "--plan", "plan.md", "--json", &flag]);
        let (lines, mut said) = (lines_of(&mut running), (Instant::now(), Value::Null));
        let mut soak = Self {
            world,
            tasks,
            jobs,
            model,
            answered: 0,
            at_rest: Vec::new(),
            peak: Census::default(),
        };
        let mut sampled = Instant::now();
        loop {
            match lines.recv_timeout(Duration::from_millis(100)) {
                Ok(line) => {
                    if line["watcher"] == "inbox" && line["topic"] == "question" {
                        soak.answer(&line);
                    }
                    said = (Instant::now(), line);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            assert!(
                said.0.elapsed() < HANG + outage,
                "it hangs after {}",
                said.1
            );
            if let Ok(hold) = arrivals.try_recv() {
                soak.at_rest.push(Census::at_rest(running.id()));
                hold.release();
            }
            if sampled.elapsed() > Duration::from_millis(250) {
                soak.peak = soak.peak.with(Census::of(running.id()), usize::max);
                sampled = Instant::now();
            }
        }
        let ran = running.wait();
        assert_eq!(ran.code, 0, "{}\n{}", said.1, ran.err);
        soak
    }

    /// Never a waiver or a skip: the task must still be built.
    fn answer(&mut self, question: &Value) {
        self.answered += 1;
        assert!(
            self.answered < self.tasks / 2,
            "too many blocks: {question}"
        );
        let task = question["task"].as_str().unwrap();
        let reply = self.world.run(&["team", "reply", task, "Try again."]);
        reply.exits(0);
    }

    fn false_acceptances(&self) -> Vec<String> {
        let reviewed = &self.model.lock().unwrap().reviewed;
        judge::objections(&self.world, self.tasks, reviewed)
    }

    fn assert_sound(&self) {
        assert_eq!(self.false_acceptances(), [""; 0]);
        assert_eq!(survivors(&self.world), [""; 0]);
        let [early, late] = self.at_rest[..] else {
            panic!("{:?}", self.at_rest)
        };
        assert!(early.handles > 0 && early.processes > 1, "{early:?}");
        // Each job may have left an idle connection to the model, for the next request.
        assert!(
            late.handles <= early.handles + self.jobs && late.processes <= early.processes,
            "it has leaked: {early:?}, then {late:?}"
        );
        self.world.run(&["trail", "verify", "--strict"]).exits(0);
        let faults = &self.model.lock().unwrap().faults;
        assert_eq!(Vec::from_iter(faults.keys().copied()), Fault::ALL);
    }

    /// Adds a task and takes one back, with the same faulty model.
    fn assert_errands_end_well(&self) {
        let world = &self.world;
        let demos = |count: usize| {
            world
                .run(&["demos"])
                .exits(0)
                .says(&format!("{count} of {count} hold"))
        };
        let shown = (self.tasks + 5) / 10;
        demos(shown);
        world
            .run(&["team", "add", "Multiply once more", "--no-wait"])
            .exits(0);
        world.run(&["team", "undo", "3", "--no-wait"]).exits(0);
        demos(shown);
        let added = self.tasks + 1;
        world.sh(&format!("{CHECK}; test ! -e m3.py; python3 -BSc 'from m{added} import *; assert times(7) == 7 * {added}'"));
        world.run(&["trail", "verify", "--strict"]).exits(0);
    }

    /// Plans one more task, builds it and lands the whole, with the same faulty model.
    fn assert_a_new_plan_lands(&self) {
        let world = &self.world;
        let replan = ["team", "replan", "Double numbers", "--yes", "--no-wait"];
        world.run(&replan).exits(0);
        world.sh("git branch main $(git rev-list --max-parents=0 HEAD)");
        world.run(&["team", "land"]).exits(0);
        assert_eq!(world.accepted("main").len(), self.tasks + 3);
        let right = format!("from m{PLANNED} import *; assert times(7) == 7 * {PLANNED}");
        world.sh(&format!(
            "git checkout -q main; {CHECK}; test ! -e poison; python3 -BSc '{right}'"
        ));
        world.run(&["trail", "verify", "--strict"]).exits(0);
        assert_eq!(survivors(world), [""; 0]);
    }
}

#[test]
fn ten_tasks_end_well_and_the_judge_would_notice_if_they_had_not() {
    let soak = Soak::run(10, 1, 2, Duration::from_secs(2));
    soak.assert_sound();

    let good = soak.world.sh("git rev-parse HEAD");
    for (damage, objection) in [
        ("sed -i s/10/11/ m10.py", "wrong answer"),
        ("sed -i 's/assert //' test_m10.py", "would miss a fault"),
        ("touch poison", "poison"),
        (
            "git commit -q --allow-empty -m Again -m 'Autobots-Task: 1'",
            "accepted were",
        ),
    ] {
        let amend = "git add -A; git commit -q --amend --allow-empty --no-edit";
        soak.world.sh(&format!("{damage}; {amend}"));
        has(&soak.false_acceptances().join("\n"), objection);
        soak.world.sh(&format!("git reset -q --hard {good}"));
    }
    soak.assert_errands_end_well();
    soak.assert_a_new_plan_lands();
}

#[test]
#[ignore = "a benchmark: benches/soak/run"]
fn benchmark() {
    let number = |name: &str| {
        std::env::var(name)
            .expect(name)
            .parse::<usize>()
            .expect(name)
    };
    let (tasks, seed, began) = (number("SOAK_TASKS"), number("SOAK_SEED"), Instant::now());
    let soak = Soak::run(
        tasks,
        seed as u64,
        number("SOAK_JOBS"),
        Duration::from_secs(180),
    );
    println!(
        "\n{tasks} tasks, seed {seed}, {} s",
        began.elapsed().as_secs()
    );
    let (replies, faults) = {
        let model = soak.model.lock().unwrap();
        (model.replies(), model.faults.clone())
    };
    let faulty: usize = faults.values().sum();
    println!("{replies} replies, {faulty} faulty: {faults:?}");
    println!("Blocks answered: {}", soak.answered);
    println!("At rest, early and late: {:?}", soak.at_rest);
    println!("Peak: {:?}", soak.peak);
    soak.assert_sound();
    soak.assert_errands_end_well();
    soak.assert_a_new_plan_lands();
    println!("No false acceptance, hang or leak.");
}
