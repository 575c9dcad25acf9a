//! What must hold once a run has ended, however often it was killed. It reads git, not the journal.

use sha2::{Digest, Sha256};

use super::killer::survivors;
use crate::world::*;

const TASKS: [&str; 2] = ["1", "2"];

/// Each task's headings, apart from notes of interruptions, and the new evidence of whichever task was overtaken.
pub fn headings(world: &World) -> Vec<String> {
    let all = TASKS.iter().flat_map(|task| {
        world
            .headings(task)
            .into_iter()
            .map(move |heading| format!("{task}: {heading}"))
    });
    let mut all: Vec<_> = all
        .filter(|heading| !heading.ends_with("was interrupted"))
        .collect();
    let is_rebase = |three: &[String]| {
        let ends = [": Accepted", ": Rebased", ": Evidence: proven"];
        three
            .iter()
            .zip(ends)
            .all(|(heading, end)| heading.ends_with(end))
    };
    if let Some(at) = all
        .windows(3)
        .position(is_rebase)
        .filter(|_| is_side_by_side(world))
    {
        all.drain(at..at + 3);
    }
    all
}

fn is_side_by_side(world: &World) -> bool {
    !world.settings.ends_with("jobs = 1")
}

pub fn violations(world: &World, expected: &[String]) -> Vec<String> {
    let status = world.status();
    let (branch, worktree) = (
        status["branch"].as_str().unwrap(),
        status["worktree"].as_str().unwrap(),
    );
    let mut wrong = Vec::new();
    let (mut accepted, found) = (world.accepted(branch), headings(world));
    if is_side_by_side(world) {
        accepted.sort();
    }
    if accepted != TASKS {
        wrong.push(format!("the tasks accepted were {accepted:?}"));
    }
    if found != expected {
        wrong.push(format!("the headings are {found:?}, not {expected:?}"));
    }
    for task in TASKS
        .into_iter()
        .filter(|task| !is_chained(&world.trail(task)))
    {
        wrong.push(format!("the chain of trail {task} is broken"));
    }
    let silent = [
        (
            "uncommitted files",
            format!("git status --porcelain; git -C '{worktree}' status --porcelain"),
        ),
        (
            "the work is not whole",
            format!(
                "cd '{worktree}'; cat m1.py m2.py >/dev/null; python3 -B -m unittest -q >/dev/null 2>&1 || echo tests"
            ),
        ),
        (
            "the plan is not ticked",
            format!("git show {branch}:plan.md | grep -F '[ ]'"),
        ),
        (
            "the history is not straight",
            format!("git rev-list --merges {branch}"),
        ),
        (
            "other worktrees are left",
            format!(
                "git worktree list --porcelain | grep '^worktree' | grep -vFx -e \"worktree $PWD\" -e 'worktree {worktree}'"
            ),
        ),
    ];
    wrong.extend(
        silent
            .iter()
            .filter_map(|(what, script)| complaint(world, what, script)),
    );
    wrong.extend(litter(world));
    wrong
}

/// What no run may leave behind.
pub fn litter(world: &World) -> Vec<String> {
    let silent = [
        (
            "locks or drafts are left",
            "find .git -name '*.lock' -o -name autobots-index",
        ),
        ("kept work is left", "git for-each-ref refs/autobots"),
        ("fsck complains", "git fsck --no-dangling --no-progress"),
    ];
    let left = survivors(world)
        .into_iter()
        .map(|command| format!("a process is left: {command}"));
    silent
        .iter()
        .filter_map(|(what, script)| complaint(world, what, script))
        .chain(left)
        .collect()
}

/// What a script says that should say nothing.
fn complaint(world: &World, what: &str, script: &str) -> Option<String> {
    let said = world.sh(&format!("set +e; {{ {script}; }} 2>&1; true"));
    (!said.is_empty()).then(|| format!("{what}: {said}"))
}

/// Each mark holds the digest of the text before it, and no number is less than the one before.
fn is_chained(trail: &str) -> bool {
    let mut numbers = Vec::new();
    for (at, mark) in trail.match_indices("\n<!-- entry ") {
        let words: Vec<_> = trail[at + mark.len()..].splitn(4, ' ').collect();
        if words[2] != format!("{:x}", Sha256::digest(&trail[..at])) {
            return false;
        }
        numbers.push(words[0].parse::<u64>().unwrap());
    }
    !numbers.is_empty() && numbers.is_sorted()
}
