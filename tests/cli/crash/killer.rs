//! Starts or resumes a run, kills it, and says where the kill fell.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::world::*;
use autobots_testkit::fuzzing::Dice;

/// The steps of an acceptance, in order.
pub const POINTS: [&str; 9] = [
    "decided",
    "commit-made",
    "commit-recorded",
    "index-locked",
    "branch-moved",
    "files-written",
    "index-written",
    "landed",
    "work-dropped",
];
const HANG: Duration = Duration::from_secs(180);

/// The kill comes with whichever of these is first.
#[derive(Debug, Default)]
pub struct Aim {
    point: Option<&'static str>,
    /// So many new lines in the journal, and then so many milliseconds.
    clock: Option<(usize, u64)>,
    /// The moment that a git is seen holding a lock in the user's repo, but for the first so many.
    lock: Option<u64>,
    /// All of its descendants die with it. Otherwise they live on, and race with the resume.
    pub descendants: bool,
}

impl Aim {
    pub fn at(point: &'static str) -> Self {
        Self {
            point: Some(point),
            ..Self::default()
        }
    }

    pub fn random(dice: &mut Dice) -> Self {
        let lines = *dice.pick(&[0, 0, 1, 1, 1, 2, 3, 4]);
        Self {
            // A resume does not pass the steps that are done, so in the end one gets through.
            point: Some(*dice.pick(&POINTS)),
            clock: Some((lines, dice.below(if lines == 0 { 700 } else { 200 }) as u64)),
            lock: Some(dice.below(6) as u64).filter(|skipped| *skipped < 3),
            descendants: dice.below(2) == 0,
        }
    }

    /// For a command that is over in a moment, and writes no journal.
    pub fn soon(dice: &mut Dice) -> Self {
        Self {
            clock: Some((0, dice.below(1500) as u64)),
            ..Self::random(dice)
        }
    }
}

/// The binary with the world's settings, run by `wrapper`.
pub fn wrapped(world: &World, wrapper: &[&str], args: &[&str]) -> Command {
    let config = world.home.join("test.toml");
    if !config.exists() {
        world.run(&["--version"]).exits(0);
    }
    let words = [wrapper, &[env!("CARGO_BIN_EXE_autobots")], args].concat();
    let mut command = world.command(words[0]);
    command.args(&words[1..]).arg("--config").arg(config);
    command
}

pub const START: [&str; 5] = ["team", "start", "--plan", "plan.md", "--no-wait"];
pub const RESUME: [&str; 3] = ["team", "resume", "--no-wait"];

/// Where the kill fell, or else how the run ended by itself.
pub fn life(world: &World, aim: &Aim) -> Result<String, Ran> {
    life_of(world, if has_begun(world) { &RESUME } else { &START }, aim)
}

pub fn has_begun(world: &World) -> bool {
    journal(world).is_some()
}

/// The same for any command.
pub fn life_of(world: &World, args: &[&str], aim: &Aim) -> Result<String, Ran> {
    require("unshare");
    // When the first process of a namespace dies, the kernel kills all the others at once.
    let namespace = [
        "unshare",
        "-Urpf",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-c",
        "\"$@\"; exit $?",
        "sh",
    ];
    let (wrapper, begun) = (
        if aim.descendants { &namespace[..] } else { &[] },
        journal(world),
    );
    let mut command = wrapped(world, wrapper, args);
    command.envs(
        aim.point
            .map(|point| ("AUTOBOTS_FAILPOINT", format!("kill:{point}"))),
    );
    let log = world.home.join("output");
    let file = File::create(&log).unwrap();
    let mut child = command
        .stdout(file.try_clone().unwrap())
        .stderr(file)
        .spawn()
        .unwrap();

    let git = world.repo.join(".git");
    let (began, stale, lines) = (Instant::now(), git_locks(&git), entries(world).len());
    let (mut due, mut looked, mut held, mut seen) = (None, began, None, 0);
    let (status, shot) = loop {
        if let Some(status) = child.try_wait().unwrap() {
            break (status, false);
        }
        if let Some((more, millis)) = aim
            .clock
            .filter(|_| due.is_none() && looked.elapsed().as_millis() >= 10)
        {
            looked = Instant::now();
            due = (entries(world).len() >= lines + more)
                .then(|| looked + Duration::from_millis(millis));
        }
        if aim.lock.is_some() {
            let now = git_locks(&git)
                .into_iter()
                .find(|lock| !stale.contains(lock));
            seen += u64::from(now.is_some() && now != held);
            held = now;
        }
        let hung = began.elapsed() > HANG;
        if hung
            || due.is_some_and(|due| Instant::now() >= due)
            || aim.lock.is_some_and(|skipped| seen > skipped)
        {
            let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", child.id()));
            let first = children
                .ok()
                .filter(|_| aim.descendants)
                .and_then(|ids| ids.trim().parse().ok());
            let _ = kill(
                Pid::from_raw(first.unwrap_or(child.id() as i32)),
                Signal::SIGKILL,
            );
            let status = child.wait().unwrap();
            assert!(
                !hung,
                "the run hangs:\n{}",
                fs::read_to_string(&log).unwrap()
            );
            break (status, true);
        }
        std::thread::sleep(Duration::from_millis(if aim.lock.is_some() {
            1
        } else {
            5
        }));
    };
    let out = fs::read_to_string(&log).unwrap();
    // The shell in the namespace reports a signal as 128 more than its number.
    let by_itself = status.signal() == Some(9) || status.code() == Some(137);
    match (shot, aim.point) {
        (true, _) if !status.success() && !out.contains("error: ") => Ok(
            if git_locks(&git).iter().any(|lock| !stale.contains(lock)) {
                "inside a git that held a lock".into()
            } else {
                stage(world, &out, begun.is_some())
            },
        ),
        (false, Some(point)) if by_itself => Ok(format!("acceptance: {point}")),
        _ => Err(Ran {
            code: status.code().unwrap_or(-1),
            out,
            err: String::new(),
        }),
    }
}

/// The locks that git itself takes on refs and indexes.
fn git_locks(git: &Path) -> Vec<PathBuf> {
    let (mut locks, mut queue) = (Vec::new(), vec![git.to_owned()]);
    while let Some(dir) = queue.pop() {
        for entry in fs::read_dir(&dir).into_iter().flatten().flatten() {
            let name = entry.file_name().into_string().unwrap();
            if name.ends_with(".lock") && name != "index.lock" {
                locks.push(entry.path());
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                && (dir != git || ["refs", "worktrees"].contains(&&*name))
            {
                queue.push(entry.path());
            }
        }
    }
    locks
}

fn journal(world: &World) -> Option<PathBuf> {
    let store = world.repo.join(".git/autobots");
    let run = fs::read_to_string(store.join("current")).ok()?;
    Some(store.join("runs").join(run).join("journal.jsonl"))
}

fn entries(world: &World) -> Vec<String> {
    let text = journal(world).and_then(|path| fs::read_to_string(path).ok());
    text.unwrap_or_default().lines().map(Into::into).collect()
}

/// The last decision in the journal names the stage that followed it.
fn stage(world: &World, out: &str, had_begun: bool) -> String {
    if journal(world).is_none() {
        return "before the run began".into();
    }
    if had_begun && !out.contains("Resuming run") {
        return "while a resume started up".into();
    }
    let decision = entries(world).iter().rev().find_map(|line| {
        let event = &serde_json::from_str::<Value>(line).ok()?["entry"]["decided"]["event"];
        let name = event["step"]["step"].as_str().or(event["event"].as_str())?;
        Some(name.replace('_', " "))
    });
    format!("after `{}`", decision.unwrap_or("begun".into()))
}

/// The commands that still run in this world, once they have had time to die.
pub fn survivors(world: &World) -> Vec<String> {
    let root = world.home.parent().unwrap();
    let look = || -> Vec<String> {
        let processes = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.path());
        let of_world = |process: PathBuf| {
            let command = String::from_utf8_lossy(&fs::read(process.join("cmdline")).ok()?)
                .replace('\0', " ");
            let is_inside = process
                .join("cwd")
                .read_link()
                .is_ok_and(|cwd| cwd.starts_with(root));
            (is_inside || command.contains(root.to_str().unwrap())).then_some(command)
        };
        processes.filter_map(of_world).collect()
    };
    let began = Instant::now();
    while !look().is_empty() && began.elapsed() < Duration::from_secs(5) {
        std::thread::sleep(Duration::from_millis(50));
    }
    look()
}
