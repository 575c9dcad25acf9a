//! What the Verifier runs, and when, counted by a server that each command reports to.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::cast::*;
use crate::world::*;

#[derive(Clone)]
struct Runs {
    port: u16,
    log: Arc<Mutex<Vec<String>>>,
}

impl Runs {
    /// The world's gate reports as "gate".
    fn counted_in(world: &mut World) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let runs = Self {
            port: listener.local_addr().unwrap().port(),
            log: Arc::default(),
        };
        let log = runs.log.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let line = BufReader::new(&stream).lines().next();
                log.lock().unwrap().extend(line.and_then(Result::ok));
            }
        });
        world.settings = format!(
            "[sandbox]\nnetwork = true\n[verify]\ncheck = '{}'",
            runs.of("gate", "true")
        );
        runs
    }

    /// `command`, once the server has noted `label`.
    fn of(&self, label: &str, command: &str) -> String {
        format!(
            "(exec 3<>/dev/tcp/127.0.0.1/{}; echo {label} >&3; cat <&3); {command}",
            self.port
        )
    }

    /// A cast that notes each hand-off of a Generator, a Lead or a reviewer among the runs.
    fn cast(&self) -> Cast {
        let log = self.log.clone();
        Cast::default().rule(move |seen| {
            let roles = [(GENERATOR, "BUILD"), (LEAD, "RULE"), (EVALUATOR, "REVIEW")];
            let role = roles
                .iter()
                .find(|(tool, _)| seen.turn == 0 && seen.offers(tool));
            log.lock()
                .unwrap()
                .extend(role.map(|(_, word)| (*word).to_owned()));
            None
        })
    }

    /// The proof runs a task's own check as often as it needs, so those runs count as one.
    fn story(&self) -> String {
        let mut log = self.log.lock().unwrap().clone();
        log.dedup_by(|now, last| now == last && now.starts_with("own"));
        log.join(" ")
    }
}

fn pushback() -> serde_json::Value {
    json!({"responses": [response("F1", "pushback")]})
}

#[test]
fn a_failure_costs_no_gate_and_a_withdrawal_runs_only_what_has_not_run() {
    let mut world = World::with_plan(ONE_TASK);
    let runs = Runs::counted_in(&mut world);
    let own = runs.of("own", &check_of("1"));
    let probes = probing(&[
        ("Wrong", &runs.of("wrong", "false")),
        ("Right", &runs.of("right", "true")),
    ]);
    world.cast(
        runs.cast()
            .part(
                GENERATOR,
                "1",
                1,
                vec![feature("1"), complete(&own, &json!({}))],
            )
            .part(PROBER, "1", 1, probes)
            .part(GENERATOR, "1", 2, vec![complete(&own, &pushback())])
            .part(LEAD, "1", 2, ruling("author")),
    );
    world.start().exits(0);
    assert_eq!(
        runs.story(),
        "gate BUILD own wrong right BUILD RULE gate REVIEW"
    );
}

#[test]
fn unproven_work_reaches_the_gate_only_once_it_is_disputed() {
    let mut world = World::with_plan(ONE_TASK);
    let runs = Runs::counted_in(&mut world);
    let own = runs.of("own", "true");
    world.cast(
        runs.cast()
            .part(GENERATOR, "1", 1, vec![complete(&own, &json!({}))])
            .part(GENERATOR, "1", 2, vec![complete(&own, &pushback())])
            .part(LEAD, "1", 2, ruling("author")),
    );
    world.start().exits(0).says("accepted without proof");
    assert_eq!(runs.story(), "gate BUILD own BUILD gate RULE REVIEW");
}

#[test]
fn the_same_failing_work_runs_again_only_after_the_human_has_answered() {
    let mut world = World::with_plan(ONE_TASK);
    let runs = Runs::counted_in(&mut world);
    let own = runs.of("own", "false");
    world.cast(runs.cast().rule(move |seen| {
        seen.offers(GENERATOR)
            .then(|| nth(&[feature("1"), complete(&own, &fixed_all(seen))], seen))
    }));
    world.start().exits(3);
    world
        .run(&["team", "reply", "1", "I mended the machine"])
        .exits(0);
    world.resume().exits(3);
    assert_eq!(runs.story(), "gate BUILD own BUILD BUILD own BUILD");
}

#[test]
fn a_command_that_several_tasks_share_runs_once_on_each_tree_and_not_again_at_the_end() {
    let mut world = World::with_plan("- [ ] One\n- [ ] Two\n- [ ] Three\n");
    let runs = Runs::counted_in(&mut world);
    let shared = probing(&[("Shared", &runs.of("shared", "true"))]);
    let own = runs.of("own", "python3 -m unittest");
    world.cast(
        runs.cast()
            .rule(move |seen| {
                seen.offers(GENERATOR)
                    .then(|| nth(&[feature(&task_of(seen)), complete(&own, &json!({}))], seen))
            })
            .part(PROBER, "1", 0, shared.clone())
            .part(PROBER, "2", 0, shared),
    );
    world.start().exits(0);
    assert_eq!(
        runs.story(),
        "gate BUILD own shared gate REVIEW BUILD own shared gate REVIEW BUILD own gate shared REVIEW"
    );
}
