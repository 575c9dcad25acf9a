//! `--jobs`: independent tasks side by side, and the queue in which they land.

mod timing;

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::cast::*;
use crate::dashboard::Terminal;
use crate::world::*;
use autobots_testkit::scripted::{Reply, Seen};

pub fn independent(tasks: usize) -> String {
    let task = |number| format!("- [ ] Double with m{number} (depends on: none)\n");
    format!("# Numbers\n\n{}", String::from_iter((1..=tasks).map(task)))
}

fn start(world: &World, jobs: &str) -> Running {
    world.spawn(&[
        "team",
        "start",
        "--plan",
        "plan.md",
        "--no-wait",
        "--json",
        "--jobs",
        jobs,
    ])
}

/// Answers none of a role's requests of that turn until `tasks` tasks have made one, which one job could never do.
pub fn meeting(cast: Cast, role: &'static str, turn: usize, tasks: usize) -> Cast {
    let arrived = Mutex::new(BTreeSet::new());
    cast.rule(move |seen| {
        if seen.offers(role) && seen.turn == turn {
            arrived.lock().unwrap().insert(task_of(seen));
            until("the other tasks", || arrived.lock().unwrap().len() >= tasks);
        }
        None
    })
}

/// Both tasks are built on the same commit, and task 1 lands first.
fn racing(world: &World) -> Cast {
    let repo = world.repo.clone();
    meeting(Cast::default(), GENERATOR, 0, 2).rule(move |seen| {
        if is(seen, EVALUATOR, "2", 0) {
            until("task 1 to land", || repo.join("m1.py").exists());
        }
        None
    })
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}

#[test]
fn with_no_setting_there_is_a_job_for_each_core_unless_the_network_is_open() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let mut world = World::with_plan(&independent(2));
    world.has_one_job = false;
    world.cast(meeting(Cast::default(), GENERATOR, 0, cores.min(2)));
    world.start().exits(0);
    assert_eq!(sorted(world.accepted("feature")), ["1", "2"]);

    let mut world = World::with_plan(&independent(2));
    (world.has_one_job, world.settings) = (false, "[sandbox]\nnetwork = true".into());
    lacks(&world.start().exits(0).out, "one at a time");
    assert!(world.seen().iter().map(task_of).is_sorted());
}

#[test]
fn independent_tasks_are_built_at_once_and_land_in_a_straight_line_each_with_evidence_on_its_own_commit()
 {
    let world = World::with_plan(&(independent(3) + "- [ ] Double last (depends on: 1, 2, 3)\n"));
    let cast = meeting(meeting(Cast::default(), GENERATOR, 0, 3), EVALUATOR, 1, 3);
    world.cast(cast.part(GENERATOR, "4", 0, after(vec![bash("ls m*.py")], "4")));
    start(&world, "8").wait().exits(0).says("Up to 8 tasks");

    assert_eq!(world.tasks(), ["accepted after 1"; 4]);
    let order = world.accepted("feature");
    assert_eq!(sorted(order.clone()), ["1", "2", "3", "4"]);
    has(&world.results(GENERATOR, "4")[0], "m1.py\nm2.py\nm3.py");
    assert_eq!(
        world.sh("git rev-list --merges HEAD; git status --porcelain"),
        ""
    );
    lacks(&world.read("plan.md"), "[ ]");
    for (task, rebases) in order.iter().zip([0, 1, 1, 0]) {
        let count = |start| {
            world
                .headings(task)
                .iter()
                .filter(|heading| heading.starts_with(start))
                .count()
        };
        assert_eq!(
            [
                count("Rebased"),
                count("Evidence: proven"),
                count("Verdict")
            ],
            [rebases, 1 + rebases, 1]
        );
    }
    let audit = world
        .run(&["trail", "verify", "--strict", "--json"])
        .exits(0)
        .json();
    assert_eq!(audit["verdict"], "intact");
}

#[test]
fn a_conflict_goes_back_to_the_generator_as_a_finding_and_costs_no_round() {
    let world = World::with_plan(&independent(2));
    world.commit(&[("NAMES.md", "none\n")]);
    world.cast(racing(&world).rule(|seen| {
        let (task, is_first) = (task_of(seen), seen.standing("open findings") == "none");
        let name = if is_first {
            bash(&format!("echo m{task} > NAMES.md"))
        } else {
            bash(&format!("echo m{task} >> NAMES.md"))
        };
        let replies = [vec![name], building(&task, &fixed_all(seen))].concat();
        seen.offers(GENERATOR).then(|| nth(&replies, seen))
    }));
    start(&world, "2").wait().exits(0);

    assert_eq!(world.tasks(), ["accepted after 1"; 2]);
    assert_eq!(world.read("NAMES.md"), "m1\nm2\n");
    let briefing = &world.asked(GENERATOR, "2", 0).pop().unwrap().texts[0];
    has(briefing, "conflicts with theirs, in: NAMES.md");
    has(&world.trail("2"), "**This costs no round**");
    assert_eq!(
        world
            .headings("2")
            .iter()
            .filter(|heading| heading.starts_with("Verdict"))
            .count(),
        2
    );
    world.run(&["trail", "verify", "--strict"]).exits(0);
}

#[test]
fn two_tasks_that_pass_alone_and_fail_together_do_not_both_land_as_they_are() {
    let world = World::with_plan(&independent(2));
    world.commit(&[("factor.py", "FACTOR = 2\n"), ("NOTES.md", "")]);
    let uses = |name: &str, seen: &Seen| {
        let code = format!("from factor import {name}\n\ndef double(n):\n    return n * {name}\n");
        let task = task_of(seen);
        vec![
            feature(&task),
            write(&format!("m{task}.py"), &code),
            complete(&check_of(&task), &fixed_all(seen)),
        ]
    };
    world.cast(racing(&world).rule(move |seen| {
        let replies = match (&*task_of(seen), &*seen.standing("open findings")) {
            ("1", _) => [vec![write("factor.py", "TIMES = 2\n")], uses("TIMES", seen)].concat(),
            (_, "none") => uses("FACTOR", seen),
            _ => uses("TIMES", seen),
        };
        seen.offers(GENERATOR).then(|| nth(&replies, seen))
    }));
    start(&world, "2").wait().exits(0);

    assert_eq!(world.tasks(), ["accepted after 1"; 2]);
    has(
        &world.asked(GENERATOR, "2", 0).pop().unwrap().texts[0],
        "cannot import name 'FACTOR'",
    );
    lacks(&world.trail("2"), "Mismatch");
    world.sh("python3 -B -m unittest -q");
}

#[test]
fn the_queue_is_verified_in_advance_and_that_counts_only_on_the_very_code_that_lands() {
    for user_commits in [false, true] {
        let mut world = World::with_plan(&independent(3));
        // A hook holds the Lead's desk while both other tasks join the queue.
        world.settings =
            "[[hooks]]\non = 'task_accepted'\ncommand = 'until [ -e ~/go ]; do sleep 0.05; done'"
                .into();
        let repo = world.repo.clone();
        world.cast(meeting(Cast::default(), GENERATOR, 0, 3).rule(move |seen| {
            let journal = || {
                let run = std::fs::read_to_string(repo.join(".git/autobots/current")).unwrap();
                std::fs::read_to_string(
                    repo.join(".git/autobots/runs")
                        .join(run)
                        .join("journal.jsonl"),
                )
                .unwrap()
            };
            if is(seen, EVALUATOR, "2", 0) {
                until("task 1 to land", || {
                    journal().contains(r#""event":"landed""#)
                });
            } else if is(seen, EVALUATOR, "3", 0) {
                until("task 2's verdict", || {
                    journal().matches(r#""step":"reviewed""#).count() == 2
                });
            }
            None
        }));
        let running = start(&world, "3");
        let runs_of_task_2s_check = || {
            let stream = world.sh("cat .git/autobots/runs/*/*.jsonl 2>/dev/null || true");
            let calls = stream.lines().filter(|line| {
                line.contains(r#""tool":"check""#) && line.contains(r#""task":"3""#)
            });
            calls
                .filter(|line| line.contains("unittest test_m2"))
                .count()
        };
        until("task 3 to be tried on task 2's work", || {
            runs_of_task_2s_check() == 1
        });
        assert_eq!(world.accepted("feature"), ["1"]);
        if user_commits {
            world.commit(&[("mine.py", "MINE = 1\n")]);
        }
        put(&world.home.join("go"), "");
        running.wait().exits(0);
        assert_eq!(runs_of_task_2s_check(), 1 + usize::from(user_commits));
        has(&world.trail("3"), "Task 2's check");
        world.run(&["trail", "verify", "--strict"]).exits(0);
    }
}

#[test]
fn work_is_not_held_to_the_checks_of_a_task_that_landed_after_it_began() {
    let world = World::with_plan(&independent(2));
    let repo = world.repo.clone();
    world.cast(meeting(Cast::default(), GENERATOR, 0, 2).rule(move |seen| {
        if is(seen, PROBER, "2", 0) {
            until("task 1 to land", || repo.join("m1.py").exists());
        }
        None
    }));
    start(&world, "2").wait().exits(0);
    let trail = world.trail("2");
    let (before, since) = trail.split_once("## Rebased").unwrap();
    lacks(before, "Task 1");
    has(since, "Task 1's check");
}

#[test]
fn each_task_has_its_own_clone_ports_and_database() {
    require("psql");
    let mut world = World::with_plan(&independent(2));
    world.settings = "[verify.services.db]\nkind = 'postgres'\nprepare = 'psql -c \"create table t (id int primary key)\"'".into();
    world.cast(meeting(Cast::default(), GENERATOR, 1, 2).rule(|seen| {
        let task = task_of(seen);
        let serve = format!(
            "echo task{task} > who; psql -qc 'insert into t values (1)' && (python3 -m http.server 8123 >/dev/null 2>&1 &)"
        );
        let look = "curl -s --retry 30 --retry-connrefused --retry-delay 1 127.0.0.1:8123/who; psql -Atc 'select count(*) from t'";
        let replies = [bash(&serve), bash(look), blocking()];
        seen.offers(GENERATOR).then(|| nth(&replies, seen))
    }));
    start(&world, "2").wait().exits(3);
    for task in ["1", "2"] {
        has(
            &world.results(GENERATOR, task)[1],
            &format!("task{task}\n1\n"),
        );
    }
}

#[test]
fn tasks_that_would_share_a_server_are_built_one_at_a_time_and_it_is_said() {
    for settings in [
        "[sandbox]\nnetwork = true",
        "[sandbox]\nbackend = 'landlock'\n[verify.env]\nPGPORT = '5999'",
    ] {
        let mut world = World::with_plan(&independent(2));
        world.settings = settings.into();
        start(&world, "2")
            .wait()
            .exits(0)
            .says("Tasks are built one at a time, not 2 at once");
        assert!(Vec::from_iter(world.seen().iter().map(task_of)).is_sorted());
        start(&world, "0").wait().exits(2).says("--jobs");
    }
}

#[test]
fn tasks_on_a_shared_loopback_are_built_at_once_and_each_meets_only_its_own_server() {
    let mut world = World::with_plan(&independent(3));
    world.settings = "[sandbox]\nbackend = 'landlock'".into();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    drop(listener);
    // Each Generator has run a command, and let go of the turn, before any starts its server.
    let cast = meeting(Cast::default(), GENERATOR, 1, 3).rule(move |seen| {
        let task = task_of(seen);
        let steps = vec![
            bash(&format!("echo task{task} > \"$TMPDIR/who\"")),
            bash(&format!(
                "python3 -m http.server {port} -d \"$TMPDIR\" >/dev/null 2>&1 &"
            )),
            bash(&format!(
                "curl -s --retry 30 --retry-delay 1 --retry-connrefused --noproxy '*' 127.0.0.1:{port}/who"
            )),
        ];
        let replies = after(steps, &task);
        seen.offers(GENERATOR).then(|| nth(&replies, seen))
    });
    world.cast(cast);
    start(&world, "3").wait().exits(0).says("Up to 3 tasks");

    assert_eq!(world.tasks(), ["accepted after 1"; 3]);
    for task in ["1", "2", "3"] {
        has(&world.results(GENERATOR, task)[2], &format!("task{task}\n"));
    }
}

#[test]
fn one_tasks_rate_limit_holds_the_others_requests_too() {
    let world = World::with_plan(&independent(2));
    let (hold, is_limited) = (Hold::default(), AtomicBool::new(false));
    let limit = Reply {
        status: 429,
        headers: vec![("retry-after".into(), "500".into())],
        ..Reply::text("slow down")
    };
    let waiting = hold.clone();
    world.cast(meeting(Cast::default(), GENERATOR, 0, 2).rule(move |seen| {
        if task_of(seen) == "2" {
            waiting.wait();
            return None;
        }
        (!is_limited.swap(true, Ordering::SeqCst)).then(|| limit.clone())
    }));
    let _running = start(&world, "2");
    hold.reached();
    let terminal = Terminal::watch(&world, "");
    terminal.shows("Generator [1] waiting out a rate");
    terminal.shows("Generator [2] asking test/maker");
    hold.release();
    terminal.shows("Generator [2] waiting out a rate");
    assert_eq!(world.seen().len(), 2);
}

#[test]
fn all_tasks_share_one_cap_and_one_question_about_it() {
    let mut world = World::with_plan(&independent(3));
    world.settings = "[limits]\ntokens = 2500000".into();
    world.cast(meeting(Cast::default(), GENERATOR, 0, 3).rule(|seen| {
        let prompt_tokens = Some(if seen.offers(GENERATOR) && seen.turn == 0 {
            1_000_000
        } else {
            3000
        });
        Some(Reply {
            prompt_tokens,
            ..Cast::default().play(seen)
        })
    }));
    let running = world.spawn(&["team", "start", "--plan", "plan.md", "--jobs", "3"]);
    let (id, _) = world.awaits("approval");
    assert_eq!(world.accepted("feature"), [""; 0]);
    world.run(&["team", "approve", &id]).exits(0);
    running.wait().exits(0);
    let journal = world.sh("cat .git/autobots/runs/*/journal.jsonl");
    assert_eq!(journal.matches(r#"{"asked":"#).count(), 1);
}

#[test]
fn steering_stuck_notices_stop_and_resume_reach_every_task_in_flight() {
    let mut world = World::with_plan(&independent(4));
    world.settings = "[watch]\nstuck_after_secs = 1".into();
    let hold = Hold::default();
    let waiting = hold.clone();
    world.cast(Cast::default().rule(move |seen| {
        if seen.turn == 1 {
            waiting.wait();
        }
        None
    }));
    let running = start(&world, "3");
    until("three stalls to be told", || {
        let stream = world.sh("cat .git/autobots/runs/*/*.jsonl 2>/dev/null || true");
        stream.matches("A stalled model:").count() >= 3
            && world.seen().len() == 6
            && ["1", "2", "3"].iter().all(|task| {
                stream.lines().any(|line| {
                    line.contains("A stalled model:")
                        && line.contains(&format!(r#""task":"{task}""#))
                })
            })
    });
    assert_eq!(
        world.tasks(),
        [
            "active after 0",
            "active after 0",
            "active after 0",
            "pending after 0"
        ]
    );
    world
        .run(&["team", "say", "generator", "Use tabs."])
        .exits(0);
    world.run(&["team", "stop"]).exits(0);
    running.wait().exits(1);
    hold.release();
    assert_eq!(crate::crash::killer::survivors(&world), [""; 0]);

    // The number of jobs is remembered, and each Generator goes on where it was.
    world
        .cast(meeting(Cast::default(), GENERATOR, 1, 3))
        .resume()
        .exits(0);
    assert_eq!(sorted(world.accepted("feature")), ["1", "2", "3", "4"]);
    for task in ["1", "2", "3"] {
        let requests = world.asked(GENERATOR, task, 0);
        assert_eq!(
            Vec::from_iter(requests.iter().map(|seen| seen.turn)),
            [0, 1, 1]
        );
        has(&requests[2].texts.concat(), "Use tabs.");
        has(&world.trail(task), "Use tabs.");
    }
}

#[test]
fn a_blocked_task_and_a_crashed_actor_hold_up_no_other_task() {
    let mut world = World::with_plan(&independent(3));
    world
        .env
        .push(("AUTOBOTS_FAILPOINT".into(), "verifier:1".into()));
    world.cast(meeting(Cast::default(), GENERATOR, 0, 3).part(GENERATOR, "2", 0, vec![blocking()]));
    start(&world, "3")
        .wait()
        .exits(3)
        .says("The Verifier crashed");
    assert_eq!(
        world.tasks(),
        ["accepted after 1", "blocked after 0", "accepted after 1"]
    );
    world.run(&["trail", "verify", "--strict"]).exits(0);
}

#[test]
fn a_commit_of_the_users_is_listed_by_whichever_task_lands_next() {
    let world = World::with_plan(&independent(3));
    let (first, rest) = (Hold::default(), Hold::default());
    let (one, others) = (first.clone(), rest.clone());
    world.cast(Cast::default().rule(move |seen| {
        match (&*task_of(seen), seen.offers(EVALUATOR)) {
            ("1", true) => one.wait(),
            ("2", true) => others.wait(),
            _ => {}
        }
        None
    }));
    let running = start(&world, "3");
    first.reached();
    rest.reached();
    until("task 3 to land", || {
        world.tasks()[2].starts_with("accepted")
    });
    world.commit(&[("MINE.md", "mine\n")]);
    first.release();
    until("task 1 to land", || {
        world.tasks()[0].starts_with("accepted")
    });
    has(&world.trail("1"), "By the user");
    world.run(&["trail", "verify", "--strict"]).exits(0);
    rest.release();
    running.wait().exits(0);
    world.run(&["trail", "verify", "--strict"]).exits(0);
}
