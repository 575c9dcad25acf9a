//! Ctrl-C, SIGTERM and a closed terminal, and the lock that keeps a second run out.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::*;
use crate::cast::*;
use crate::crash::killer::{START, survivors, wrapped};

const STUBBORN: &str =
    "trap '' TERM INT HUP; setsid sleep 600 & touch stubborn; while :; do sleep 1; done";

/// Runs its arguments on a new terminal. A line of input is typed there, and no input closes it.
const TERMINAL: &str = "
import os, pty, sys
child, terminal = pty.fork()
if child == 0:
    os.execv(sys.argv[1], sys.argv[1:])
keys = sys.stdin.read()
os.write(terminal, keys.encode()) if keys else os.close(terminal)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
";

#[test]
fn no_way_of_stopping_leaves_a_process_behind_not_even_one_that_ignores_term() {
    for in_baseline in [true, false] {
        for how in ["Ctrl-C", "a closed terminal", "SIGTERM"] {
            let mut world = World::with_plan(ONE_TASK);
            if in_baseline {
                world.settings = format!("[verify]\ncheck = {STUBBORN:?}");
            }
            world.cast(Cast::default().part(GENERATOR, "1", 1, vec![bash(STUBBORN)]));
            let wrapper: &[&str] = if how == "SIGTERM" {
                &[]
            } else {
                &["python3", "-c", TERMINAL]
            };
            let mut running = wrapped(&world, wrapper, &START)
                .stdin(Stdio::piped())
                .spawn()
                .unwrap();
            until("the command to start", || {
                !world
                    .sh("find ~ -name stubborn 2>/dev/null || true")
                    .is_empty()
            });
            world.start().exits(2).says("already running");
            match how {
                "Ctrl-C" => {
                    std::io::Write::write_all(running.stdin.as_mut().unwrap(), b"\x03").unwrap()
                }
                "SIGTERM" => kill(Pid::from_raw(running.id() as i32), Signal::SIGTERM).unwrap(),
                _ => {}
            }
            assert_eq!(running.wait().unwrap().code(), Some(1), "{how}");
            // The page that a terminal starts stays on purpose: the run can be resumed from it.
            let mut left = survivors(&world);
            left.retain(|command| wrapper.is_empty() || !command.contains(" web --no-open "));
            assert_eq!(left, [""; 0], "{how}");
            assert_eq!(world.sh("find ~ -name stubborn"), "", "{how}");
        }
    }
}

#[test]
fn a_signal_to_the_whole_group_during_a_landing_lets_it_finish() {
    for (signal, git) in [("INT", FAST_FORWARD), ("TERM", "'update-ref -m autobots'*")] {
        let mut world = World::with_plan(ONE_TASK);
        intercept(
            &mut world,
            git,
            &format!("kill -{signal} -- -$PPID; sleep 1; git \"$@\""),
        );
        let stopped = wrapped(&world, &[], &START)
            .process_group(0)
            .output()
            .unwrap();
        Ran::from(stopped).exits(1).says("stopped");
        assert_eq!(
            world.sh("find .git -name '*.lock'; git status --porcelain; ls m1.py"),
            "m1.py"
        );
        world.resume().exits(0);
        assert_landed_once(&world);
    }
}

#[test]
fn no_child_inherits_the_runs_lock() {
    let mut world = World::with_plan(ONE_TASK);
    let outlive =
        "exec >/dev/null 2>&1; kill -KILL $PPID; while [ -d \"$HOME/once\" ]; do sleep 0.1; done";
    intercept(&mut world, FAST_FORWARD, outlive);
    world.start().exits(-1);
    assert_eq!(world.status()["state"], "stopped");
    world.sh("flock -n .git/autobots/lock true; ! flock -n .git/autobots/leash true");
}
