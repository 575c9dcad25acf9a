//! A full disk and a deleted cache, neither of which may count against the work, and a command
//! that would fill the disk itself.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;

use serde_json::json;

use super::*;
use crate::cast::*;
use crate::crash::killer::{RESUME, START, wrapped};

/// A small disk in the place of a folder, in a mount namespace that lasts as long as this.
struct SmallDisk {
    holder: Child,
    /// The folder, as seen from inside.
    inside: PathBuf,
}

impl SmallDisk {
    fn over(world: &World, folder: &Path) -> Self {
        Self::with(world, folder, "size=8m")
    }

    fn with(world: &World, folder: &Path, options: &str) -> Self {
        ["unshare", "nsenter"].into_iter().for_each(require);
        fs::create_dir_all(folder).unwrap();
        let script = "cd \"$0\"; mount -t tmpfs -o $1 small \"$0\"; cp -a . \"$0\"; cd /; echo mounted; read _";
        let mut command = world.command("unshare");
        let mut holder = command
            .args(["-Urm", "sh", "-ec", script])
            .arg(folder)
            .arg(options)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert!(
            said.is_some(),
            "THIS TEST NEEDS user namespaces, to mount a tmpfs."
        );
        let inside = format!("/proc/{}/root{}", holder.id(), folder.display()).into();
        Self { holder, inside }
    }

    fn command(&self, world: &World, args: &[&str]) -> Command {
        let (id, repo) = (self.holder.id().to_string(), world.repo.to_str().unwrap());
        wrapped(
            world,
            &[
                "nsenter",
                "-U",
                "-m",
                "--preserve-credentials",
                "-t",
                &id,
                "env",
                "-C",
                repo,
            ],
            args,
        )
    }

    fn run(&self, world: &World, args: &[&str]) -> Ran {
        self.command(world, args).output().unwrap().into()
    }

    fn free(&self) {
        fs::remove_file(self.inside.join("ballast")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        self.holder.wait().unwrap();
    }
}

fn fill(folder: &Path) {
    let refusal = fs::write(folder.join("ballast"), vec![1; 9 << 20]).unwrap_err();
    assert_eq!(refusal.kind(), std::io::ErrorKind::StorageFull);
}

/// The task's test needs some room, and waits for as long as the returned file is there.
fn with_slow_test() -> (World, PathBuf) {
    let mut world = World::with_plan(ONE_TASK);
    let hold = world.home.with_file_name("signs").join("hold");
    put(&hold, "");
    let pause = format!(
        "import os, time\nwhile os.path.exists({hold:?}):\n    os.close(os.open('waiting', os.O_CREAT))\n    time.sleep(0.05)\n\
         with open('room', 'wb') as file:\n    file.write(bytes(200000))\nos.remove('room')\n"
    );
    world.commit(&[("pause.py", &pause)]);
    world.settings = format!("[sandbox]\nread = [{:?}]", hold.parent().unwrap());
    let replies = vec![
        feature("1"),
        bash("sed -i '1i import pause' test_m1.py"),
        complete(&check_of("1"), &json!({})),
    ];
    world.cast(Cast::default().part(GENERATOR, "1", 0, replies));
    (world, hold)
}

/// The Verifier's clone, once the test waits in it.
fn await_check(cache: &Path) -> PathBuf {
    let find = || {
        let clones = fs::read_dir(cache.join("autobots"))
            .ok()?
            .flatten()
            .map(|entry| entry.path().join("work/verifier"));
        clones
            .into_iter()
            .find(|clone| clone.join("waiting").exists())
    };
    until("the check to start", || find().is_some());
    find().unwrap()
}

#[track_caller]
fn assert_never_faulted(world: &World) {
    assert_landed_once(world);
    let mut evidence = world.headings("1");
    evidence.retain(|heading| heading.starts_with("Evidence"));
    assert_eq!(evidence, ["Evidence: proven"]);
}

#[test]
fn a_check_that_fails_for_a_full_cache_is_no_evidence() {
    let (world, hold) = with_slow_test();
    let disk = SmallDisk::over(&world, &world.home.join(".cache"));
    let running = disk.command(&world, &START).spawn().unwrap();
    await_check(&disk.inside);
    fill(&disk.inside);
    fs::remove_file(hold).unwrap();
    Ran::from(running.wait_with_output().unwrap())
        .exits(1)
        .says("is full");
    disk.free();
    fill(&disk.inside);
    disk.run(&world, &RESUME)
        .exits(1)
        .says("No space left on device");
    disk.free();
    disk.run(&world, &RESUME).exits(0);
    assert_never_faulted(&world);
}

#[test]
fn a_command_that_fills_the_disk_is_stopped_and_the_task_is_still_built() {
    let world = World::with_plan(ONE_TASK);
    let floods = [
        "echo mine > notes; cat /dev/zero > big; sleep 50",
        "mkdir many; for n in $(seq 9000); do : > many/$n; done 2>/dev/null; sleep 50",
        "exec 4> /tmp/unnamed; rm /tmp/unnamed; cat /dev/zero >&4; sleep 50",
    ];
    let mut replies: Vec<_> = floods.into_iter().map(bash).collect();
    replies.push(bash("cat notes; ls big; rm -r notes many"));
    world.cast(Cast::default().part(GENERATOR, "1", 0, after(replies, "1")));
    let disk = SmallDisk::with(
        &world,
        &world.home.join(".cache"),
        "size=32m,nr_inodes=4000",
    );
    disk.run(&world, &START).exits(0);
    let results = world.results(GENERATOR, "1");
    for result in &results[..floods.len()] {
        has(result, "[stopped at the limit on disk space]");
    }
    has(&results[0], "/big");
    has(&results[3], "mine");
    has(&results[3], "No such file");
    assert_never_faulted(&world);
}

#[test]
fn a_run_whose_repo_fills_up_stops_and_finishes_once_there_is_room() {
    for moment in [
        GENERATOR,
        EVALUATOR,
        "'update-ref -m autobots'*",
        FAST_FORWARD,
    ] {
        let mut world = World::with_plan(ONE_TASK);
        let disk = SmallDisk::over(&world, &world.repo);
        if moment.starts_with('\'') {
            intercept(
                &mut world,
                moment,
                "cat /dev/zero > .git/ballast 2>/dev/null; git \"$@\"",
            );
        } else {
            let (once, git) = (Once::new(), disk.inside.join(".git"));
            world.cast(Cast::default().rule(move |seen| {
                if seen.offers(moment) && seen.turn == 1 {
                    once.call_once(|| fill(&git));
                }
                None
            }));
        }
        disk.run(&world, &START)
            .exits(1)
            .says("No space left on device");
        fs::remove_file(disk.inside.join(".git/ballast")).unwrap();
        disk.run(&world, &RESUME).exits(0);
        world.sh(&format!(
            "rm -rf .git; cp -a '{}/.' .; git fsck",
            disk.inside.display()
        ));
        assert_never_faulted(&world);
    }
}

#[test]
fn a_check_that_only_speaks_of_a_full_disk_still_fails() {
    let world = World::with_plan(ONE_TASK);
    world.commit(&[("a.py", "")]);
    world
        .run(&[
            "verify",
            "--base",
            "HEAD~1",
            "--check",
            "echo x > /dev/full",
        ])
        .exits(3)
        .says("failed");
}

#[test]
fn a_clone_or_a_cache_that_is_deleted_under_a_check_is_no_evidence() {
    for whole_cache in [false, true] {
        let (world, hold) = with_slow_test();
        let (cache, running) = (world.home.join(".cache"), world.spawn(&START));
        let clone = await_check(&cache);
        let doomed = if whole_cache { cache } else { clone };
        until("the deletion", || fs::remove_dir_all(&doomed).is_ok());
        fs::remove_file(hold).unwrap();
        running.wait().exits(0).says("deleted while");
        assert_never_faulted(&world);
    }
}

#[test]
fn a_cache_that_is_deleted_or_left_half_made_is_made_again() {
    let mut world = World::with_plan(ONE_TASK);
    killed_at(&mut world, "decided");
    world.sh("cd ~/.cache/autobots/*/work/git; : > HEAD; touch config.lock HEAD.lock; rm ../../built/shims-*/python/*");
    killed_at(&mut world, "commit-made");
    world.sh("rm -r ~/.cache");
    intercept(
        &mut world,
        "'config --type=bool commit.gpgsign'",
        "rm -rf ~/.cache; git \"$@\"",
    );
    world.resume().exits(0);
    assert_never_faulted(&world);
}
