//! The clean-up at the end of a run, and `team gc`.

use std::sync::{Mutex, mpsc};

use super::*;
use crate::cast::*;
use crate::crash::killer::START;

/// Each item as "fate kind: why".
fn gc(world: &World, flags: &[&str]) -> String {
    let report = world
        .run(&[&["team", "gc", "--json"], flags].concat())
        .exits(0)
        .json();
    let word = |item: &serde_json::Value, key: &str| item[key].as_str().unwrap().to_owned();
    let line = |item| {
        format!(
            "{} {}: {}",
            word(item, "fate"),
            word(item, "kind"),
            word(item, "why")
        )
    };
    report["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

#[test]
fn a_clean_up_that_hangs_changes_no_result_and_gc_finishes_it() {
    let mut world = World::with_plan(ONE_TASK);
    world
        .env
        .push(("AUTOBOTS_FAILPOINT".into(), "hang:clean-up".into()));
    world
        .start()
        .exits(0)
        .says("`autobots team gc` removes what is left");
    assert_landed_once(&world);
    let clones = "find ~/.cache -name m1.py";
    assert_ne!(world.sh(clones), "");
    world
        .run(&["team", "gc"])
        .exits(0)
        .says("Removed the clones");
    assert_eq!(world.sh(clones), "");
    world
        .run(&["team", "gc"])
        .exits(0)
        .says("nothing to remove");
}

#[test]
fn gc_removes_what_a_killed_run_left_and_the_run_still_resumes() {
    let mut world = on_main(ONE_TASK);
    world.cast(Cast::default().part(GENERATOR, "1", 1, vec![bash("touch busy; sleep 600")]));
    let running = world.spawn(&START);
    until("the command", || {
        !world.sh("find ~ -name busy 2>/dev/null || true").is_empty()
    });
    drop(running);
    has(&gc(&world, &[]), "removed scratch");
    world.cast(Cast::default());
    killed_at(&mut world, "branch-moved");
    world.sh("mkdir -p .git/autobots/runs/half/conversations; printf '{\"v\"' > .git/autobots/runs/half/journal.jsonl");

    let everything = "find ~ . -not -name leash | sort";
    let (before, planned) = (world.sh(everything), gc(&world, &["--dry-run"]));
    assert_eq!(world.sh(everything), before);
    assert_eq!(gc(&world, &[]), planned);
    for item in [
        "removed lock",
        "removed clones",
        "removed build_cache",
        "removed run",
        "kept ref",
        "kept worktree: its run is not finished",
    ] {
        has(&planned, item);
    }
    assert_eq!(
        world.sh("find ~/.cache/autobots -mindepth 2 -type d -not -path '*/autobots/tools/installed'; ls .git/autobots/runs | wc -l"),
        "1"
    );
    world.resume().exits(0);
    assert_landed_once(&world);
}

#[test]
fn a_finished_runs_worktree_goes_only_when_nothing_of_the_users_is_in_it() {
    let mut world = on_main(ONE_TASK);
    world.start().exits(0);
    let (own, status) = (worktree(&world), world.status());
    let cases = [
        (
            "echo mine > new.txt",
            "uncommitted or untracked",
            "rm new.txt",
        ),
        (
            "echo mine >> m1.py",
            "uncommitted or untracked",
            "git checkout -q m1.py",
        ),
        (
            "mkdir notes; echo '*' > notes/.gitignore",
            "git ignores",
            "rm -r notes",
        ),
        (
            "git checkout -q --detach",
            "no longer on the team's branch",
            "git checkout -q -",
        ),
    ];
    for (change, why, undo) in cases {
        world.sh(&format!("cd '{own}'; {change}"));
        has(&gc(&world, &[]), why);
        world.sh(&format!("cd '{own}'; {undo}"));
    }
    let checkout = std::mem::replace(&mut world.repo, own.clone().into());
    has(&gc(&world, &[]), "stand in it");
    world.repo = checkout;

    has(&gc(&world, &[]), "removed worktree");
    assert_eq!(
        world.sh(&format!("test ! -e '{own}'; git worktree list | wc -l")),
        "1"
    );
    assert_eq!(world.status(), status);
    assert_eq!(world.accepted(status["branch"].as_str().unwrap()), ["1"]);
    world.run(&["trail", "show"]).exits(0).says("Accepted");
    world.resume().exits(0);
    world.start().exits(0).says("already has a run");
}

#[test]
fn kept_work_stays_until_its_task_is_accepted() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().part(GENERATOR, "1", 0, vec![feature("1"), blocking()]));
    world.start().exits(3);
    has(
        &gc(&world, &[]),
        "kept ref: it holds the work on task 1, which is blocked",
    );
    let refs = "git for-each-ref refs/autobots | wc -l";
    assert_eq!(world.sh(refs), "1");

    world.commit(&[("plan.md", TWO_TASKS)]);
    world.cast(Cast::default()).start().exits(0);
    has(
        &gc(&world, &[]),
        "removed ref: task 1 has since been accepted",
    );
    assert_eq!(
        world.sh(&format!(
            "{refs}; ls .git/autobots/runs/*/journal.jsonl | wc -l"
        )),
        "0\n2"
    );
}

#[test]
fn gc_leaves_a_live_run_alone_and_removes_the_cache_of_a_worktree_that_is_gone() {
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[("README.md", "Words")]);
    let checkout = world.repo.clone();
    for name in ["gone", "there"] {
        world.sh(&format!("git worktree add -q ../{name}"));
        world.repo = checkout.with_file_name(name);
        world
            .run(&["verify", "--base", "HEAD~1", "--check", "cat README.md"])
            .exits(0);
        world.repo = checkout.clone();
    }
    world.sh("rm -r ../gone");
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    world.cast(Cast::default().rule(move |seen| {
        if seen.turn == 1 {
            let _ = released.lock().unwrap().recv();
        }
        None
    }));
    let running = world.spawn(&START);
    until("the Generator's work", || {
        world.seen().iter().any(|seen| seen.turn == 1)
    });
    let report = gc(&world, &[]);
    drop(release);
    has(&report, "kept run: a team is running here");
    has(&report, "worktrees/gone, no longer exists");
    assert_eq!(report.lines().count(), 2, "{report}");
    lacks(&running.wait().exits(0).out, "interrupted");
    assert_eq!(world.sh("ls ~/.cache/autobots/*/owner | wc -l"), "2");
}
