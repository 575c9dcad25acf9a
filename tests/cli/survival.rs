//! What a run survives: each story has one mishap at a chosen moment. `crash.rs` has the random ones.

mod checkout;
mod disk;
mod gc;
mod killed;
pub mod outages;
mod signals;

use crate::world::*;

/// Starts the run, or resumes it, and has it killed at a step.
fn killed_at(world: &mut World, point: &str) {
    world
        .env
        .push(("AUTOBOTS_FAILPOINT".into(), format!("kill:{point}")));
    world.start().exits(-1);
    world.env.pop();
}

/// Runs `script` in place of the first git whose words end as `pattern` says. `git` there is the real one.
fn intercept(world: &mut World, pattern: &str, script: &str) {
    let (bin, path) = (world.home.join("bin"), world.sh("echo \"$PATH\""));
    let shim = format!(
        "#!/bin/bash\nexport PATH='{path}'\ncase \"$*\" in *{pattern}) if mkdir \"$HOME/once\" 2>/dev/null; then {script}; exit; fi;; esac\nexec git \"$@\"\n"
    );
    put(&bin.join("git"), &shim);
    world
        .env
        .push(("PATH".into(), format!("{}:{path}", bin.display())));
}

/// The git that updates the user's files.
const FAST_FORWARD: &str = "'read-tree -m -u '[0-9a-f]*";

#[track_caller]
fn assert_landed_once(world: &World) {
    let status = world.status();
    assert_eq!(world.accepted(status["branch"].as_str().unwrap()), ["1"]);
    assert_eq!(world.tasks(), ["accepted after 1"]);
    let look = format!(
        "find .git -name '*.lock'; cd '{}'; git status --porcelain; grep -c 'n [*] 2' m1.py",
        status["worktree"].as_str().unwrap()
    );
    assert_eq!(world.sh(&look), "1");
}

fn on_main(plan: &str) -> World {
    let world = World::with_plan(plan);
    world.sh("git branch -m main");
    world
}

fn worktree(world: &World) -> String {
    world.status()["worktree"].as_str().unwrap().into()
}
