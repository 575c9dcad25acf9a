//! Trouble that passes is waited out, with one notice. `engines/scenarios.rs` has that of each engine.

use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::Signal;

use super::*;
use crate::cast::*;
use crate::proxy::internet::{Internet, Page};
use autobots_testkit::scripted::Reply;

const WATCHFUL: &str = "[watch]\nstuck_after_secs = 1\n";

#[track_caller]
pub fn held_up(world: &World, why: &str) {
    until(why, || {
        let status = world.run(&["team", "status"]).out;
        status.starts_with("Held up") && status.contains(why)
    });
}

/// Returns once a watcher has said this.
#[track_caller]
pub fn told(world: &World, text: &str) {
    until(text, || {
        world
            .sh("cat .git/autobots/runs/*/notices.jsonl 2>/dev/null || true")
            .contains(text)
    });
}

pub fn unattended(world: &World, flags: &[&str]) -> Running {
    let start = ["team", "start", "--plan", "plan.md", "--no-wait", "--json"];
    world.spawn(&[&start, flags].concat())
}

#[track_caller]
pub fn assert_told_once(ran: &Ran, text: &str) {
    let notices = ran.notices("stuck_tool");
    let times = notices.iter().filter(|notice| notice.contains(text));
    assert_eq!(times.count(), 1, "{notices:#?}");
}

#[test]
fn two_tasks_outlast_more_failures_than_any_count_and_the_user_hears_of_it_once() {
    let mut world = World::with_plan(&crate::jobs::independent(2));
    world.settings = WATCHFUL.into();
    let tries = [AtomicUsize::new(0), AtomicUsize::new(0)];
    let both = AtomicUsize::new(0);
    world.cast(Cast::default().rule(move |seen| {
        let tried = tries[usize::from(task_of(seen) == "2")].fetch_add(1, Ordering::SeqCst);
        if tried == 0 {
            both.fetch_add(1, Ordering::SeqCst);
            until("both tasks", || both.load(Ordering::SeqCst) == 2);
        }
        (tried < 8).then(|| Reply {
            status: 529,
            headers: vec![("retry-after-ms".into(), "1".into())],
            ..Reply::text("Overloaded")
        })
    }));
    let ran = unattended(&world, &["--jobs", "2"]).wait().exits(0);
    assert_eq!(world.tasks(), ["accepted after 1"; 2]);
    assert_told_once(&ran, "is overloaded");
    assert_eq!(ran.out.matches("Trying again in").count(), 2);
}

#[test]
fn a_wait_ends_at_the_users_word_and_that_is_no_error() {
    let world = World::with_plan(ONE_TASK);
    world.cast(Cast::default().rule(|_| {
        Some(Reply {
            status: 503,
            headers: vec![("retry-after".into(), "500".into())],
            ..Reply::text("Back soon")
        })
    }));
    for by_signal in [true, false] {
        let running = unattended(&world, &[]);
        held_up(&world, "Back soon");
        if by_signal {
            running.signal(Signal::SIGINT);
        } else {
            world.run(&["team", "stop"]).exits(0);
        }
        let ran = running.wait().exits(1).says("Stopping.");
        lacks(&ran.err, "error");
        lacks(&world.run(&["team", "status"]).out, "Held up");
    }
}

#[test]
fn replies_that_keep_being_cut_off_count_towards_the_caps() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = "[limits]\ntokens = 500".into();
    world.cast(Cast::default().rule(|_| {
        Some(Reply {
            cut_after: Some(3),
            ..bash("true")
        })
    }));
    world.start().exits(3).says("its cap is 500 tokens");
    assert_eq!(world.seen().len(), 1);
}

#[test]
fn a_signing_key_that_locks_during_the_run_is_waited_for() {
    let mut world = World::with_plan(ONE_TASK);
    world.settings = WATCHFUL.into();
    put(
        &world.home.join("sign"),
        "#!/bin/sh\n[ -e ~/locked ] && { echo the vault is locked >&2; exit 1; }\nexec ssh-keygen \"$@\"",
    );
    world.sh(
        "ssh-keygen -qt ed25519 -N '' -f ~/key; git config gpg.format ssh; git config commit.gpgsign true
         git config user.signingkey ~/key; git config gpg.ssh.program ~/sign",
    );
    let locked = world.home.join("locked");
    world.cast(Cast::default().rule(move |_| {
        put(&locked, "");
        None
    }));
    let running = unattended(&world, &[]);
    held_up(&world, "the vault is locked");
    told(&world, "Unlock your signing key");
    world.sh("rm ~/locked");
    assert_told_once(&running.wait().exits(0), "could not be signed");
    assert_landed_once(&world);
    has(&world.sh("git cat-file commit HEAD"), "BEGIN SSH SIGNATURE");
}

#[test]
fn a_branch_that_another_git_holds_is_waited_for() {
    let world = World::with_plan(ONE_TASK);
    let lock = world.repo.join(".git/refs/heads/feature.lock");
    let held = lock.clone();
    world.cast(Cast::default().rule(move |_| {
        put(&held, "");
        None
    }));
    let running = unattended(&world, &[]);
    held_up(&world, "feature.lock");
    std::fs::remove_file(lock).unwrap();
    running.wait().exits(0);
    assert_landed_once(&world);
}

#[test]
fn a_registry_that_is_down_during_set_up_is_waited_for() {
    const ADDRESS: &str = "https://registry.npmjs.org/left-pad";
    let mut world = World::with_plan(ONE_TASK);
    let internet = Internet::of(&mut world);
    internet.put(ADDRESS, Page::Down);
    world.settings = format!("{WATCHFUL}[verify]\nsetup = 'curl -fsS {ADDRESS}'");
    let running = unattended(&world, &[]);
    told(&world, "registry.npmjs.org is down");
    internet.put(ADDRESS, Page::File("{}".into()));
    assert_told_once(&running.wait().exits(0), "is down");
    assert_eq!(world.tasks(), ["accepted after 1"]);
}
