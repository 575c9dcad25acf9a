//! The user's checkout and the team's worktree, when a landing is cut short or the user is busy there.

use super::*;
use crate::cast::*;
use crate::git::meanwhile;

#[test]
fn a_half_written_checkout_is_finished_whatever_became_of_each_file() {
    let mut world = World::with_plan(ONE_TASK);
    world.commit(&[
        ("gone.txt", "x"),
        ("was-file", "x"),
        ("was-dir/a.txt", "x"),
        ("mode.txt", "x"),
        ("crlf.txt", "a\n"),
    ]);
    world.sh("git config core.autocrlf true; rm crlf.txt plan.md; git checkout -q .");
    let changes = "rm -r gone.txt was-file was-dir; mkdir was-file; echo 1 > was-file/a.txt; ln -s was-file was-dir; chmod +x mode.txt; echo b >> crlf.txt; seq 5000 > '語 *.txt'";
    world.cast(Cast::default().part(GENERATOR, "1", 1, after(vec![bash(changes)], "1")));
    let cut = "git \"$@\"; truncate -s 4096 '語 *.txt'; : > m1.py; rm test_m1.py; touch .git/autobots-index.lock; kill -KILL $PPID";
    intercept(&mut world, FAST_FORWARD, cut);
    world.start().exits(-1);
    world.sh("test -e .git/index.lock");
    lacks(&world.resume().exits(0).out, "Warning");
    assert_landed_once(&world);
    assert_eq!(
        world.sh("test ! -e gone.txt -a -x mode.txt -a -L was-dir; wc -l < '語 *.txt'"),
        "5000"
    );
}

#[test]
fn a_sparse_checkout_stays_sparse_when_its_landing_is_finished() {
    let mut world = World::with_plan(ONE_TASK);
    world.sh("git sparse-checkout set near");
    killed_at(&mut world, "branch-moved");
    world.resume().exits(0);
    assert_landed_once(&world);
    assert!(!world.repo.join(".agent-docs").exists());
}

#[test]
fn a_resume_waits_for_a_git_that_outlived_the_killed_run() {
    let mut world = World::with_plan(ONE_TASK);
    let late =
        "exec >/dev/null 2>&1; kill -KILL $PPID; sleep 3; git \"$@\"; echo $? > \"$HOME/late\"";
    intercept(&mut world, "'update-ref -m autobots'*", late);
    world.start().exits(-1);
    world.resume().exits(0);
    assert_eq!(world.sh("cat \"$HOME/late\""), "0");
    assert_landed_once(&world);
}

#[test]
fn the_ref_locks_of_a_killed_git_are_removed() {
    let cases = [
        (
            "'update-ref -m autobots'*",
            "echo \"${@: -2:1}\" > .git/refs/heads/feature.lock; touch .git/HEAD.lock",
        ),
        (
            "'update-ref -d'*",
            "touch \".git/${@: -1}.lock\" .git/packed-refs.lock",
        ),
    ];
    for (pattern, locks) in cases {
        let mut world = World::with_plan(ONE_TASK);
        intercept(&mut world, pattern, &format!("{locks}; kill -KILL $PPID"));
        world.start().exits(-1);
        world.resume().exits(0);
        assert_landed_once(&world);
    }
}

#[test]
fn the_locks_of_a_live_git_of_the_users_are_never_removed() {
    let mut world = World::with_plan(ONE_TASK);
    intercept(&mut world, "'update-ref -m autobots'*", "kill -KILL $PPID");
    world.start().exits(-1);
    // It locks the branch and HEAD, leaves both locks empty, and waits.
    let mut git = world.command("git");
    let mut git = git
        .args(["update-ref", "--stdin"])
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let order = format!(
        "start\nverify refs/heads/feature {}\nprepare\n",
        world.sh("git rev-parse HEAD")
    );
    std::io::Write::write_all(git.stdin.as_mut().unwrap(), order.as_bytes()).unwrap();
    let lock = world.repo.join(".git/refs/heads/feature.lock");
    until("the user's lock", || lock.exists());
    world
        .resume()
        .exits(1)
        .says("a git command of yours is running");
    assert!(lock.exists());
    git.wait().unwrap();

    world.sh("rm .git/index.lock; touch .git/index.lock");
    let running = world.spawn(&["team", "resume", "--no-wait"]);
    outages::held_up(&world, "another git command is using this checkout");
    world.sh("rm .git/index.lock");
    running.wait().exits(0);
    assert_landed_once(&world);
}

#[test]
fn edits_made_between_a_kill_and_the_resume_are_kept_and_named() {
    let mut world = World::with_plan(ONE_TASK);
    killed_at(&mut world, "branch-moved");
    world.sh("echo mine > m1.py; sed -i '$d' plan.md; echo draft > draft.txt");
    world
        .resume()
        .exits(0)
        .says("m1.py, plan.md. Your edits are untouched");
    assert_eq!(
        world.sh("cat m1.py plan.md; git status --porcelain"),
        "mine\n# Numbers\n\n M m1.py\n M plan.md\n?? draft.txt"
    );
    assert_eq!(world.accepted("feature"), ["1"]);
}

#[test]
fn a_commit_from_the_stale_index_cannot_take_accepted_work_away() {
    for point in ["branch-moved", "files-written"] {
        let mut world = World::with_plan(ONE_TASK);
        killed_at(&mut world, point);
        world.sh("echo mine > notes.txt; git add notes.txt && exit 1; rm .git/index.lock; git add notes.txt; git commit -qm Mine; ! git cat-file -e HEAD:m1.py");
        world
            .resume()
            .exits(0)
            .says("brings the team's work back, and keeps yours");
        assert_landed_once(&world);
        assert_eq!(
            world.sh("git diff --name-only HEAD~2; cat notes.txt"),
            "notes.txt\nmine"
        );
        world.run(&["trail", "verify", "--strict"]).exits(0);
    }
}

#[test]
fn a_commit_of_half_written_files_is_pointed_out() {
    let mut world = World::with_plan(ONE_TASK);
    killed_at(&mut world, "files-written");
    world.sh("rm .git/index.lock; echo mine > m1.py; git add -A; git commit -qm Mine");
    world.resume().exits(1).says("may have undone part of it");
    world.sh("git checkout -q HEAD~1 -- m1.py; git commit -qm Back");
    world.resume().exits(0);
    assert_landed_once(&world);
}

#[test]
fn a_landing_waits_for_an_index_that_is_busy_for_a_moment() {
    let world = World::with_plan(ONE_TASK);
    let until_landing =
        "until grep -qs commit_made .git/autobots/runs/*/journal.jsonl; do sleep 0.05; done";
    meanwhile(
        &world,
        &format!(
            "touch .git/index.lock; ({until_landing}; sleep 1; mv .git/index.lock \"$HOME/mine\") >/dev/null 2>&1 &"
        ),
    );
    world.start().exits(0);
    assert_eq!(world.sh("wc -c < \"$HOME/mine\""), "0");
    assert_landed_once(&world);
}

#[test]
fn a_merge_commit_and_uncommitted_edits_made_meanwhile_all_survive() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("a.txt", "a\n"), ("b.txt", "b\n")]);
    world.sh("git checkout -qb side; echo side > side.txt; git add .; git commit -qm Side; git checkout -q feature");
    meanwhile(
        &world,
        "git merge -q --no-ff -m Merge side; echo staged >> a.txt; git add a.txt; echo edited >> b.txt",
    );
    world.start().exits(0);
    assert_eq!(
        world.sh("git log -2 --first-parent --format=%s; git log -1 --format=%s HEAD^^2; git status --porcelain; cat a.txt b.txt side.txt"),
        "Double a number\nMerge\nSide\nM  a.txt\n M b.txt\na\nstaged\nb\nedited\nside"
    );
}

#[test]
fn a_merge_a_rebase_or_another_worktree_on_the_branch_stops_the_run_until_it_is_over() {
    let cases = [
        (
            "git merge -q --no-ff --no-commit side",
            "middle of a merge or rebase",
            "git commit -qm Merge",
        ),
        (
            "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD",
            "middle of a merge or rebase",
            "git rebase --continue",
        ),
        (
            "git checkout -q side; git worktree add -q ../other feature",
            "in use in another worktree",
            "git worktree remove ../other; git checkout -q feature",
        ),
    ];
    for (begin, message, end) in cases {
        let world = World::with_plan(ONE_TASK);
        world.sh(
            "git checkout -qb side; git commit -q --allow-empty -m Side; git checkout -q feature",
        );
        meanwhile(&world, begin);
        world.start().exits(1).says(message);
        assert_eq!(world.accepted("feature"), [""; 0]);
        world.sh(end);
        world.resume().exits(0);
        assert_landed_once(&world);
    }
}

#[test]
fn a_worktree_that_was_half_made_is_taken_back_by_the_next_start() {
    let mut world = on_main(ONE_TASK);
    intercept(
        &mut world,
        "'worktree add'*",
        "git \"$@\"; cd .git/worktrees/*; : > commondir; echo initializing > locked; kill -KILL $PPID",
    );
    world.start().exits(-1);
    killed_at(&mut world, "worktree-made");
    world.start().exits(0);
    assert_landed_once(&world);
    let counts = "git worktree list | wc -l; git branch | wc -l; ls ~/.local/share/autobots/worktrees | wc -l";
    assert_eq!(world.sh(counts), "2\n2\n1");
}

#[test]
fn a_deleted_worktree_is_rebuilt_and_the_repo_around_it_is_left_alone() {
    for damage in [
        "rm -r \"$w\"",
        "rm \"$w/.git\"",
        "git worktree remove \"$w\"",
        "rm -r .git/worktrees",
    ] {
        let mut world = on_main(ONE_TASK);
        killed_at(&mut world, "decided");
        let look = "git rev-parse HEAD; git status --porcelain; git -C ~ count-objects";
        world.sh("git init -q ~");
        let before = world.sh(look);
        world.sh(&format!("w='{}'; {damage}", worktree(&world)));
        world.resume().exits(0).says("was rebuilt");
        assert_landed_once(&world);
        assert_eq!(world.sh(look), before);
        world.repo = worktree(&world).into();
        assert_eq!(world.status()["state"], "done");
    }
}

#[test]
fn a_worktree_that_is_removed_under_a_live_run_is_rebuilt() {
    let world = on_main(ONE_TASK);
    meanwhile(
        &world,
        "git worktree remove ~/.local/share/autobots/worktrees/*",
    );
    world.start().exits(0).says("was rebuilt");
    assert_landed_once(&world);
}

#[test]
fn a_worktree_is_not_rebuilt_while_the_user_has_its_branch() {
    let mut world = on_main(ONE_TASK);
    killed_at(&mut world, "decided");
    let branch = world.status()["branch"].as_str().unwrap().to_owned();
    world.sh(&format!(
        "git worktree remove '{}'; git checkout -q {branch}",
        worktree(&world)
    ));
    world.resume().exits(1).says("is now in use in");
    world.sh("git checkout -q main");
    world.resume().exits(0);
    assert_landed_once(&world);
}
