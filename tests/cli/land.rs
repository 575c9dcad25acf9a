//! `team land`: the merged result is verified first, and a refusal touches nothing.

use serde_json::Value;

use crate::cast::*;
use crate::world::*;

/// A finished run on a branch of its own, which began on `main`.
fn built() -> World {
    let world = World::empty();
    world.sh("git switch -q -c main");
    world.commit(&[("plan.md", ONE_TASK), ("limit.txt", "ok\n")]);
    let probe = "python3 -c 'from m1 import double; assert double(2) == 4' && grep -q ok limit.txt";
    world.cast(Cast::default().part(PROBER, "1", 0, probing(&[("Small numbers", probe)])));
    world.start().exits(0);
    world
}

fn land(world: &World, flags: &[&str], code: i32) -> Value {
    world
        .run(&[&["team", "land", "--json"], flags].concat())
        .exits(code)
        .json()
}

#[track_caller]
fn refused(world: &World, result: &str) -> Value {
    let state = || {
        world.sh(
            "git for-each-ref; git status --porcelain --ignored; git ls-files -s; cat *.*; ls .git",
        )
    };
    let (before, answer) = (state(), land(world, &[], 3));
    assert_eq!(
        (answer["result"].as_str(), state()),
        (Some(result), before),
        "{answer}"
    );
    answer
}

fn team_tip(world: &World) -> String {
    world.sh(&format!("git rev-parse {}", world.status()["branch"]))
}

#[test]
fn a_run_lands_by_fast_forward_around_uncommitted_work_and_only_once() {
    let mut world = built();
    world.put("m1.py", "mine\n");
    has(
        refused(&world, "overlap")["work"].as_str().unwrap(),
        "m1.py",
    );
    world.sh("mv m1.py mine.py");
    world
        .run(&["team", "land", "--into", "mian"])
        .exits(2)
        .says("no local branch named `mian`");

    // From the team's own worktree, it is still the user's checkout that is brought up to date.
    let teams = world.sh("git worktree list --porcelain | sed -n 's/^worktree //p' | tail -1");
    let mine = std::mem::replace(&mut world.repo, teams.into());
    let ran = world.run(&["team", "land"]).exits(0);
    world.repo = mine;
    ran.says("pass     Task 1's probe")
        .says("on main, by a fast-forward");
    assert_eq!(world.sh("git rev-parse main"), team_tip(&world));
    assert_eq!(world.sh("git status --porcelain"), "?? mine.py");
    assert_eq!(land(&world, &[], 0)["result"], "already_landed");
}

#[test]
fn a_conflict_or_a_failing_merge_touches_nothing_and_a_sound_one_is_signed() {
    require("ssh-keygen");
    let world = built();
    world.commit(&[("m1.py", "def double(n):\n    return n + n\n")]);
    assert_eq!(refused(&world, "conflict")["paths"][0], "m1.py");

    // Each side passes alone, and git sees no conflict.
    world.sh("git reset -q --hard HEAD~");
    world.commit(&[("limit.txt", "changed\n")]);
    let failing = |answer: Value| {
        let checks = answer["checks"].as_array().unwrap().iter();
        checks
            .filter(|check| check["result"] == "fail")
            .map(|check| check["name"].to_string())
            .collect::<String>()
    };
    has(&failing(refused(&world, "failed")), "Small numbers");

    // A package that the run never saw brings its own gate.
    world.sh("git reset -q --hard HEAD~");
    world.commit(&[("test_mine.py", "import os, unittest\n\nclass T(unittest.TestCase):\n    def test_alone(self):\n        self.assertFalse(os.path.exists('m1.py'))\n")]);
    has(&failing(refused(&world, "failed")), "Python tests");

    world.sh("git reset -q --hard HEAD~");
    world.commit(&[
        ("plan.md", &ONE_TASK.replace("# Numbers", "# My numbers")),
        (".gitattributes", "* merge=spy\n"),
    ]);
    let mine = world.sh("git rev-parse main");
    world.sh(r#"ssh-keygen -q -t ed25519 -N '' -f ~/key
        git config gpg.format ssh; git config user.signingkey ~/key; git config commit.gpgsign true
        git config merge.spy.driver 'touch ~/ran'
        mkdir -p .git/hooks; cd .git/hooks
        for hook in pre-merge-commit post-merge reference-transaction post-index-change; do
            printf '#!/bin/sh\ntouch ~/ran\n' >$hook; chmod +x $hook
        done"#);
    assert_eq!(land(&world, &[], 0)["fast_forward"], false);
    assert!(!world.home.join("ran").exists());
    assert_eq!(
        world.sh("git log -1 --format=%P"),
        format!("{mine} {}", team_tip(&world))
    );
    world.run(&["trail", "verify"]).exits(0);
    has(&world.sh("git cat-file commit main"), "BEGIN SSH SIGNATURE");
    assert_eq!(
        world.read("plan.md"),
        "# My numbers\n\n- [x] Double a number\n"
    );
}

#[test]
fn blocked_work_on_a_feature_branch_lands_on_the_default_branch_only_when_asked() {
    let world = World::with_plan(TWO_TASKS);
    world.sh("git branch main");
    world.cast(Cast::default().part(GENERATOR, "2", 0, vec![blocking()]));
    let team = world.start_waiting();
    until("the block", || {
        world
            .run(&["team", "inbox"])
            .out
            .contains("Which currency?")
    });
    assert_eq!(land(&world, &["--unfinished"], 3)["result"], "running");
    world.run(&["team", "stop"]).exits(0);
    team.wait();

    assert_eq!(
        refused(&world, "unfinished")["tasks"][0],
        "task 2 is blocked"
    );
    world.sh("git worktree add -q ../other main");
    assert_eq!(land(&world, &["--unfinished"], 0)["into"], "main");
    assert_eq!(world.accepted("main"), ["1"]);
    assert_eq!(
        world.sh("cd ../other; git status --porcelain; ls m*.py"),
        "m1.py"
    );
}

#[test]
fn a_target_that_moves_during_the_checks_is_left_alone() {
    let mut world = built();
    world.settings =
        "[verify]\nsetup = 'touch waiting; until [ -e go ]; do sleep 0.05; done'".into();
    let landing = world.spawn(&["team", "land", "--json"]);
    let waiting = || world.sh("find ~/.cache -name waiting -path '*/verify-0/*' 2>/dev/null || :");
    until("set-up", || !waiting().is_empty());
    world.commit(&[("later.txt", "mine\n")]);
    let mine = world.sh("git rev-parse main");
    let ended = std::thread::spawn(|| landing.wait());
    until("the landing to end", || {
        for marker in waiting().lines() {
            let _ = std::fs::write(std::path::Path::new(marker).with_file_name("go"), "");
        }
        ended.is_finished()
    });
    assert_eq!(ended.join().unwrap().exits(3).json()["result"], "moved");
    assert_eq!(world.sh("git rev-parse main; git status --porcelain"), mine);
}

#[test]
fn a_new_project_lands_on_its_empty_branch_and_a_killed_landing_is_finished() {
    let mut world = World::empty();
    world.sh("git switch -q -c main");
    world.wish(&["--yes"]).exits(0);
    world.env = vec![("AUTOBOTS_FAILPOINT".into(), "kill:branch-moved".into())];
    world.run(&["team", "land"]).exits(-1);
    assert!(!world.repo.join("m1.py").exists());

    world.env.clear();
    world.run(&["team", "land"]).exits(0).says("cut short");
    has(&world.read("m1.py"), "n * 2");
    assert_eq!(
        world.sh("git rev-parse main; git status --porcelain"),
        team_tip(&world)
    );
}
