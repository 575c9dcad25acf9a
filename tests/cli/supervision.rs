//! Actors that panic, and a process that dies.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::cast::*;
use crate::jobs::{independent, meeting};
use crate::world::*;

fn failing(point: &str) -> World {
    let mut world = World::with_plan(ONE_TASK);
    world.env.push(("AUTOBOTS_FAILPOINT".into(), point.into()));
    world
}

#[test]
fn an_actor_that_panics_is_restarted_with_back_off_and_given_its_work_again() {
    for (role, point) in [("Generator", "role-actor:2"), ("Lead", "lead:2")] {
        let world = failing(point);
        world
            .start()
            .exits(0)
            .says(&format!("The {role} crashed, and restarts in 100 ms"))
            .says("restarts in 200 ms");
        assert_eq!(
            (world.tasks(), world.accepted("feature")),
            (vec!["accepted after 1".into()], vec!["1".into()])
        );
    }
}

#[test]
fn a_panic_in_a_roles_work_is_reported_and_ends_no_other_tasks_work() {
    for (role, tool) in [
        ("Generator", Some(GENERATOR)),
        ("Evaluator", Some(PROBER)),
        ("Verifier", None),
    ] {
        let mut world = World::with_plan(&independent(2));
        let point = format!("{}#2", role.to_lowercase());
        world.env.push(("AUTOBOTS_FAILPOINT".into(), point));
        // The task that comes first waits at the model until the other has panicked and begun again.
        if let Some(tool) = tool {
            world.cast(meeting(Cast::default(), tool, 0, 2));
        }
        let ran = world.start_with(&["--jobs", "2"]).exits(0);
        let ran = ran.says(&format!("The {role} crashed on task"));
        assert_eq!(ran.out.matches("was interrupted").count(), 1, "{}", ran.out);
        assert_eq!(world.tasks(), ["accepted after 1"; 2]);
        let openings = world.seen().into_iter();
        let openings =
            openings.filter(|seen| seen.turn == 0 && tool.is_some_and(|it| seen.offers(it)));
        assert_eq!(openings.count(), if tool.is_some() { 2 } else { 0 });
    }
}

#[test]
fn a_panic_in_planning_or_in_a_ruling_is_reported_and_the_work_goes_on() {
    for (role, point) in [("Planner", "planner:1"), ("Plan-Critic", "critic:1")] {
        let world = failing(point);
        let crashed = format!("The {role} crashed on task plan-v1: planted fault");
        world.wish(&["--yes"]).exits(0).says(&crashed);
    }
    let world = failing("ruling:1");
    world.cast(dispute().part(LEAD, "1", 2, ruling("author")));
    let ran = world.start().exits(0);
    ran.says("The Lead crashed on task 1: planted fault")
        .says("ruling on F1");
}

#[test]
fn a_panic_in_the_final_check_ends_the_run_and_a_resume_checks_again() {
    let mut world = failing("final-check:1");
    let ran = world.start().exits(1);
    ran.says("the Verifier crashed: planted fault")
        .says("team resume");
    assert_eq!(world.status()["final_check"], "due");
    world.env.clear();
    world.resume().exits(0);
    assert_eq!(world.status()["final_check"], "passed");
}

#[test]
fn an_actor_that_keeps_failing_blocks_its_task_with_the_reason() {
    for role in ["Verifier", "Lead"] {
        let world = failing(&format!("{}:99", role.to_lowercase()));
        world.start().exits(3).says(&format!(
            "The {role} failed 3 times in a row. The last time: planted fault"
        ));
    }
}

#[test]
fn a_crash_just_after_the_branch_moved_never_accepts_a_task_twice() {
    let mut world = failing("landed:99");
    world.start().exits(1).says("the Lead keeps failing");
    world.env.clear();
    world.resume().exits(0);
    assert_eq!(world.accepted("feature"), ["1"]);
}

#[test]
fn a_killed_run_leaves_no_process_and_a_new_start_carries_on() {
    for signal in [Signal::SIGKILL, Signal::SIGINT, Signal::SIGHUP] {
        let world = World::with_plan(TWO_TASKS);
        let sleep = format!("sleep 600.{}{}", std::process::id(), signal as i32);
        let is_sleeping = || {
            let mut commands = std::fs::read_dir("/proc").unwrap().filter_map(|entry| {
                std::fs::read_to_string(entry.ok()?.path().join("cmdline")).ok()
            });
            commands.any(|command| command.replace('\0', " ").trim() == sleep)
        };
        world.cast(Cast::default().part(
            GENERATOR,
            "2",
            1,
            vec![bash(&format!("trap '' TERM; setsid {sleep} & wait"))],
        ));
        let running = world.spawn(&["team", "start", "--plan", "plan.md"]);
        until("the command to start", is_sleeping);
        assert_eq!(world.status()["state"], "running");
        world.start().exits(2).says("already running");

        kill(Pid::from_raw(running.id() as i32), signal).unwrap();
        assert_ne!(running.wait().code, 0);
        until("the command to end", || !is_sleeping());
        assert_eq!(world.status()["state"], "stopped");
        world
            .cast(Cast::default())
            .start()
            .exits(0)
            .says("Resuming run");
        assert_eq!(world.accepted("feature"), ["1", "2"]);
    }
}

#[test]
fn a_torn_journal_line_is_removed_and_its_step_done_again() {
    let world = World::with_plan(ONE_TASK);
    world.start().exits(0);
    world.sh("sed -i '$d' .git/autobots/runs/*/journal.jsonl; truncate -s -10 .git/autobots/runs/*/journal.jsonl");
    world.resume().exits(0).says("torn");
    world.resume().exits(0);
    assert_eq!(
        (world.tasks(), world.accepted("feature")),
        (vec!["accepted after 1".into()], vec!["1".into()])
    );
}

#[test]
fn a_journal_from_a_newer_version_is_refused_and_left_whole() {
    let world = World::with_plan(ONE_TASK);
    world
        .cast(Cast::default().part(GENERATOR, "1", 0, vec![blocking()]))
        .start()
        .exits(3);
    let journal = world.sh("echo '{\"v\":2}' | tee -a .git/autobots/runs/*/journal.jsonl >/dev/null; cat .git/autobots/runs/*/journal.jsonl");
    world.resume().exits(1).says("a newer Autobots wrote it");
    assert_eq!(world.sh("cat .git/autobots/runs/*/journal.jsonl"), journal);
}
