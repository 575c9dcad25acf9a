//! SIGKILL at any instant, then a resume. `benches/crash/run` does the same many more times.

mod checker;
mod journey;
pub mod killer;

use std::collections::BTreeMap;

use serde_json::json;

use crate::cast::*;
use crate::world::*;
use autobots_testkit::fuzzing::Dice;
use autobots_testkit::scripted::Reply;
use checker::{headings, violations};
use killer::{Aim, POINTS, life};

/// Two tasks, with a message to the human, a finding, a pushback and a ruling.
fn eventful(jobs: u32) -> World {
    let mut world = World::with_plan(&crate::jobs::independent(2));
    world.settings = format!("[limits]\njobs = {jobs}");
    let message = Reply::call("message_human", json!({"text": "I am starting."}));
    world.cast(
        dispute()
            .part(GENERATOR, "1", 1, after(vec![message], "1"))
            .part(LEAD, "1", 0, ruling("author")),
    );
    world
}

#[derive(Default)]
struct Tally {
    jobs: u32,
    fell: BTreeMap<String, usize>,
    with_descendants: usize,
    runs: usize,
    violations: Vec<String>,
}

impl Tally {
    fn kills(&self) -> usize {
        self.fell.values().sum()
    }

    /// One run, killed as `aims` says for as long as it says so, then seen to its end and checked.
    fn run(&mut self, expected: &[String], own_worktree: bool, aims: impl Iterator<Item = Aim>) {
        let (world, mut story) = (eventful(self.jobs), Vec::new());
        if own_worktree {
            world.sh("git branch -m main");
        }
        let mut wrong = Vec::new();
        for aim in aims.chain([Aim::default()]) {
            match life(&world, &aim) {
                Ok(place) => {
                    story.push(format!("{place} ({aim:?})"));
                    *self.fell.entry(place).or_default() += 1;
                    self.with_descendants += usize::from(aim.descendants);
                }
                Err(ended) => {
                    if ended.code != 0 {
                        wrong.push(format!("it ended with {}:\n{}", ended.code, ended.out));
                    }
                    break;
                }
            }
        }
        if wrong.is_empty() {
            wrong = violations(&world, expected);
        }
        self.runs += 1;
        if !wrong.is_empty() {
            eprintln!("Run {} was killed:\n  {}", self.runs, story.join("\n  "));
        }
        self.violations.extend(
            wrong
                .iter()
                .map(|what| format!("run {}: {what}", self.runs)),
        );
    }

    /// The first run is killed at each step of an acceptance, and the others as the seed has it.
    fn of(kills: usize, seed: u64, jobs: u32) -> Self {
        let unkilled = eventful(jobs);
        unkilled.start().exits(0);
        let (expected, mut tally, mut dice) = (
            headings(&unkilled),
            Self {
                jobs,
                ..Self::default()
            },
            Dice(seed),
        );
        tally.run(&expected, false, POINTS.into_iter().map(Aim::at));
        while tally.kills() < kills && tally.runs < kills {
            let (left, own_worktree) = (kills - tally.kills(), tally.runs % 2 == 1);
            tally.run(
                &expected,
                own_worktree,
                (0..left).map(|_| Aim::random(&mut dice)),
            );
        }
        tally
    }

    /// Adds whole journeys, until there have been `kills` in all. `most` bounds the kills of each of their commands.
    fn travel(&mut self, kills: usize, seed: u64, most: [usize; 4]) {
        let mut dice = Dice(seed);
        while self.kills() < kills && self.violations.len() < 5 {
            let (fell, wrong) = journey::travel(&mut dice, most);
            self.runs += 1;
            if !wrong.is_empty() {
                eprintln!("Run {} was killed: {fell:#?}", self.runs);
            }
            self.violations.extend(
                wrong
                    .iter()
                    .map(|what| format!("run {}: {what}", self.runs)),
            );
            for (place, descendants) in fell {
                *self.fell.entry(place).or_default() += 1;
                self.with_descendants += usize::from(descendants);
            }
        }
    }

    fn assert_sound(&self, kills: usize) {
        assert!(self.violations.is_empty(), "{}", self.violations.join("\n"));
        assert!(self.kills() >= kills);
        for point in POINTS {
            assert!(
                self.fell.contains_key(&format!("acceptance: {point}")),
                "no kill at {point}"
            );
        }
    }
}

#[test]
fn kills_at_each_step_of_an_acceptance_and_at_random_lose_nothing_and_double_nothing() {
    let kills = POINTS.len() + 16;
    Tally::of(kills, 4, 1).assert_sound(kills);
}

#[test]
fn kills_with_tasks_side_by_side_lose_nothing_and_double_nothing() {
    let kills = POINTS.len() + 16;
    Tally::of(kills, 5, 2).assert_sound(kills);
}

#[test]
fn kills_from_the_goal_to_the_landing_lose_nothing_and_double_nothing() {
    let mut tally = Tally::default();
    tally.travel(8, 6, [10, 4, 3, 3]);
    assert_eq!(tally.violations, [""; 0]);
}

#[test]
#[ignore = "a benchmark: benches/crash/run"]
fn benchmark() {
    let number = |name: &str| std::env::var(name).expect(name).parse::<u64>().expect(name);
    let (kills, seed) = (number("CRASH_KILLS") as usize, number("CRASH_SEED"));
    let began = std::time::Instant::now();
    let mut tally = Tally::of(kills / 4, seed, number("CRASH_JOBS") as u32);
    tally.travel(kills, seed, [60, 20, 12, 10]);
    println!("\n| Where the kill fell | Kills |\n|---|---|");
    for (place, count) in &tally.fell {
        println!("| {place} | {count} |");
    }
    println!(
        "\n{} kills ({} with all descendants) in {} runs, seed {seed}, {} s: {} violations",
        tally.kills(),
        tally.with_descendants,
        tally.runs,
        began.elapsed().as_secs(),
        tally.violations.len()
    );
    tally.assert_sound(kills.max(POINTS.len()));
}

#[test]
fn the_checker_notices_each_kind_of_damage() {
    let world = eventful(1);
    world.start().exits(0);
    let expected = headings(&world);
    for part in ["Message", "Ruling", "Accepted"] {
        has(&expected.join("\n"), part);
    }
    assert_eq!(violations(&world, &expected), [""; 0]);

    let (good, trail) = (world.sh("git rev-parse HEAD"), world.trail_path("1"));
    let edit = |script: &str| format!("sed -i '{script}' {trail}; git commit -qam Damage");
    let cases = [
        (
            "git commit -q --allow-empty -m Again -m 'Autobots-Task: 2'".into(),
            "accepted were",
        ),
        ("git commit -q --amend -m Forgotten".into(), "accepted were"),
        (edit("/^## Ruling/d"), "headings"),
        (edit("/^## Ruling/p"), "headings"),
        (edit("s/I am starting/I am done/"), "chain"),
        ("git rm -q m1.py; git commit -qm Gone".into(), "m1.py"),
        ("echo > m2.py".into(), "uncommitted"),
        ("touch .git/packed-refs.lock".into(), "lock"),
        (
            "mkdir -p .git/objects/00; echo torn > .git/objects/00/$(printf %038d 1)".to_owned(),
            "fsck",
        ),
    ];
    for (damage, complaint) in cases {
        world.sh(&damage);
        has(&violations(&world, &expected).join("\n"), complaint);
        world.sh(&format!("rm -f .git/*.lock; git reset -q --hard {good}"));
    }
    let mut straggler = world.command("sleep").arg("600").spawn().unwrap();
    let found = violations(&world, &expected).join("\n");
    straggler.kill().unwrap();
    straggler.wait().unwrap();
    has(&found, "sleep 600");
}
