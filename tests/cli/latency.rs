//! The benchmark of the time from an event to its notice. `benches/notices/run` runs it.
//!
//! No time is taken from the product. A clock starts just before the event, and stops when this
//! process has read the line.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::cast::*;
use crate::world::*;

const TASKS: usize = 10;
const MESSAGES_IN_A_TASK: usize = 3;
const STUCK_TEAMS: u64 = 5;
const TARGETS: [(&str, f64); 4] = [
    ("commit", 1.0),
    ("inbox", 1.0),
    ("tail", 1.0),
    ("stuck tool", 30.0),
];

/// When each event happened, by a text that its notice holds.
type Events = Arc<Mutex<BTreeMap<String, SystemTime>>>;

/// A process's lines, each with the time at which it was read.
struct Heard(Arc<Mutex<Vec<(SystemTime, Value)>>>);

impl Heard {
    fn of(running: &mut Running) -> Self {
        let (out, heard) = (running.take_stdout(), Self(Arc::default()));
        let lines = heard.0.clone();
        thread::spawn(move || {
            for line in BufReader::new(out).lines().map_while(Result::ok) {
                let line = (SystemTime::now(), serde_json::from_str(&line).unwrap());
                lines.lock().unwrap().push(line);
            }
        });
        heard
    }

    /// Waits for the first line that has this field and holds the mark.
    fn at(&self, (field, value): (&str, &str), mark: &str) -> SystemTime {
        let find = || {
            let lines = self.0.lock().unwrap();
            let mut lines = lines.iter().filter(|(_, line)| line[field] == value);
            lines
                .find(|(_, line)| line.to_string().contains(mark))
                .map(|(at, _)| *at)
        };
        until(&format!("{value}: {mark}"), || find().is_some());
        find().unwrap()
    }

    fn delays(&self, kind: (&str, &str), events: &Events) -> Vec<f64> {
        let events = events.lock().unwrap().clone();
        let delay = |(mark, at): (String, _)| self.at(kind, &mark).duration_since(at).unwrap();
        events
            .into_iter()
            .map(|event| delay(event).as_secs_f64())
            .collect()
    }
}

fn world(plan: &str, polls: bool) -> World {
    let mut world = World::with_plan(plan);
    world
        .env
        .extend(polls.then(|| ("AUTOBOTS_POLL".into(), "1".into())));
    world
}

/// The delays of the commit, inbox and tail watchers.
fn busy_team(polls: bool) -> Vec<Vec<f64>> {
    // One more task blocks, so that the last look of a team that ends is never what is measured.
    let plan: String = (0..=TASKS).map(|n| format!("- [ ] Double {n}\n")).collect();
    let (world, hold) = (world(&plan, polls), Hold::default());
    let (messages, commits) = (Events::default(), Events::default());
    let sent = messages.clone();
    world.cast(hold.at(GENERATOR, "1", 0).rule(move |seen| {
        let task = seen.offers(GENERATOR).then(|| task_of(seen))?;
        if task == (TASKS + 1).to_string() {
            return Some(blocking());
        }
        if let Some(turn) = seen.turn.checked_sub(MESSAGES_IN_A_TASK) {
            return building(&task, &fixed_all(seen)).get(turn).cloned();
        }
        // Uneven pauses spread the events over the time between two polls.
        let count = sent.lock().unwrap().len() as u64;
        thread::sleep(Duration::from_millis(count * 191 % 300));
        let mark = format!("Message {count}.");
        sent.lock().unwrap().insert(mark.clone(), SystemTime::now());
        Some(tell(&mark))
    }));
    let mut team = world.start_waiting();
    let notices = Heard::of(&mut team);
    hold.reached();
    let mut tail = world.spawn(&["team", "tail", "--json"]);
    let tailed = Heard::of(&mut tail);
    tailed.at(("kind", "started"), "");

    let branch = world.repo.join(".git/refs/heads/feature");
    // Git writes the file and then renames it, so its time is from just before the branch moved.
    let tip = || {
        let file = std::fs::File::open(&branch).unwrap();
        let at = file.metadata().unwrap().modified().unwrap();
        (std::io::read_to_string(file).unwrap()[..7].to_owned(), at)
    };
    let mut last = tip().0;
    hold.release();
    for _ in 0..TASKS {
        until("the branch to move", || tip().0 != last);
        let (commit, at) = tip();
        commits.lock().unwrap().insert(commit.clone(), at);
        last = commit;
    }
    let delays = vec![
        notices.delays(("watcher", "commit"), &commits),
        notices.delays(("watcher", "inbox"), &messages),
        tailed.delays(("kind", "call"), &messages),
    ];
    world.run(&["team", "stop"]).exits(0);
    delays
}

fn stuck_team(polls: bool, number: u64) -> f64 {
    let (world, began) = (world(ONE_TASK, polls), Events::default());
    let sent = began.clone();
    world.cast(Cast::default().rule(move |seen| {
        seen.offers(GENERATOR).then(|| {
            thread::sleep(Duration::from_millis(number * 100));
            sent.lock()
                .unwrap()
                .insert("sleep 100".into(), SystemTime::now());
            bash("sleep 100")
        })
    }));
    let mut team = world.start_waiting();
    let notices = Heard::of(&mut team);
    until("the command", || !began.lock().unwrap().is_empty());
    let delay = notices.delays(("watcher", "stuck_tool"), &began)[0];
    world.run(&["team", "stop"]).exits(0);
    delay
}

/// The median and the worst, in seconds.
fn figures(delays: &[f64]) -> (f64, f64) {
    let (mut sorted, count) = (delays.to_vec(), delays.len());
    sorted.sort_by(f64::total_cmp);
    (
        (sorted[(count - 1) / 2] + sorted[count / 2]) / 2.0,
        sorted[count - 1],
    )
}

#[test]
#[ignore = "a benchmark: benches/notices/run"]
fn from_event_to_notice() {
    // The stuck teams only sleep, so they do that while the busy ones are measured.
    let stuck = [false, true].map(|polls| {
        let start = |number| thread::spawn(move || stuck_team(polls, number));
        (0..STUCK_TEAMS).map(start).collect::<Vec<_>>()
    });
    let mut delays = [false, true].map(busy_team);
    for (delays, teams) in delays.iter_mut().zip(stuck) {
        delays.push(teams.into_iter().map(|team| team.join().unwrap()).collect());
    }
    let mut table = "\n| Watcher | Events | Notified: median, worst | Polling: median, worst | Polling ÷ notified | Target | Worst ÷ target |\n|---|---|---|---|---|---|---|\n".to_owned();
    let mut missed = Vec::new();
    for (row, (watcher, target)) in TARGETS.into_iter().enumerate() {
        let [notified, polling] = delays.each_ref().map(|delays| figures(&delays[row]));
        table += &format!(
            "| {watcher} | {} each | {:.3} s, {:.3} s | {:.3} s, {:.3} s | {:.1} | {target} s | {:.2}, {:.2} |\n",
            delays[0][row].len(),
            notified.0,
            notified.1,
            polling.0,
            polling.1,
            polling.0 / notified.0,
            notified.1 / target,
            polling.1 / target
        );
        missed.extend((notified.1.max(polling.1) >= target).then_some(watcher));
    }
    std::io::stdout().write_all(table.as_bytes()).unwrap();
    assert!(missed.is_empty(), "over the target: {missed:?}");
}
