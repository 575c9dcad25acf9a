//! Works out what each task waits for, and finds cycles.

use std::collections::BTreeSet;

use super::draft::{Draft, PlanFault};

/// The most tasks that each member of a parallel group lists one by one.
const WIDEST: usize = 16;
const CYCLE_STEPS_SHOWN: usize = 12;

/// How a task of a phased plan stands to the one before it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    After,
    /// Beside the parallel tasks next to it under the heading with this number.
    Parallel(usize),
    /// It says that it depends on nothing.
    Free,
}

/// What each task follows in a plan of phases and parallel groups.
pub fn phased(paces: &[Pace]) -> Vec<Vec<usize>> {
    // All tasks so far are in `settled` or `group`, or come before one that is.
    let mut settled = Vec::new();
    let mut group = Vec::new();
    let mut current = Pace::After;
    let mut follows = Vec::with_capacity(paces.len());
    for (task, &pace) in paces.iter().enumerate() {
        if pace == Pace::Free {
            follows.push(Vec::new());
            group.push(task);
            continue;
        }
        if (pace == Pace::After || pace != current) && !group.is_empty() {
            settled = std::mem::take(&mut group);
        }
        current = pace;
        follows.push(settled.clone());
        // Behind a wide group, the first task waits for all of it and stands in for it.
        if settled.len() > WIDEST {
            settled = vec![task];
        }
        group.push(task);
    }
    follows
}

/// The positions that each task depends on. The layout gives way where it contradicts what is
/// declared, so only declarations can make a cycle.
pub fn resolve(tasks: &[Draft]) -> Result<Vec<Vec<usize>>, PlanFault> {
    let mut followers = vec![Vec::new(); tasks.len()];
    for (position, task) in tasks.iter().enumerate() {
        for &need in &task.declared {
            followers[need].push((position, true));
        }
        for &need in &task.implied {
            followers[need].push((position, false));
        }
    }
    let mut declared_left: Vec<_> = tasks.iter().map(|task| task.declared.len()).collect();
    let mut implied_left: Vec<_> = tasks.iter().map(|task| task.implied.len()).collect();
    // Tasks whose declared needs are placed. Those that the layout still holds back sort last.
    let mut ready: BTreeSet<_> = (0..tasks.len())
        .filter(|&task| declared_left[task] == 0)
        .map(|task| (implied_left[task] > 0, task))
        .collect();
    let mut placed = BTreeSet::new();
    let mut needs = vec![Vec::new(); tasks.len()];
    while let Some((held, task)) = ready.pop_first() {
        let mut list = tasks[task].declared.clone();
        list.extend(
            tasks[task]
                .implied
                .iter()
                .filter(|need| placed.contains(*need)),
        );
        if held {
            list.extend(placed.range(..task).next_back());
        }
        list.sort_unstable();
        list.dedup();
        needs[task] = list;
        placed.insert(task);
        for &(follower, declared) in &followers[task] {
            if declared {
                declared_left[follower] -= 1;
            } else {
                implied_left[follower] -= 1;
            }
            if declared_left[follower] == 0 && !placed.contains(&follower) {
                ready.remove(&(true, follower));
                ready.insert((implied_left[follower] > 0, follower));
            }
        }
    }
    match (0..tasks.len()).find(|task| !placed.contains(task)) {
        Some(stuck) => Err(cycle(tasks, &placed, stuck)),
        None => Ok(needs),
    }
}

fn cycle(tasks: &[Draft], placed: &BTreeSet<usize>, stuck: usize) -> PlanFault {
    let mut step_of = vec![None; tasks.len()];
    let mut path = Vec::new();
    let mut task = stuck;
    while step_of[task].is_none() {
        step_of[task] = Some(path.len());
        path.push(task);
        let unplaced = tasks[task]
            .declared
            .iter()
            .find(|need| !placed.contains(*need));
        task = unplaced.copied().unwrap_or(task);
    }
    let ring = &path[step_of[task].unwrap_or(0)..];
    let shown = ring.iter().take(CYCLE_STEPS_SHOWN);
    let mut ids: Vec<_> = shown.map(|&task| tasks[task].id.as_str()).collect();
    if ring.len() > CYCLE_STEPS_SHOWN {
        ids.push("…");
    }
    ids.push(&tasks[task].id);
    PlanFault::new(
        format!("tasks wait for each other in a cycle: {}", ids.join(" → ")),
        "Remove one of these dependencies, so that one task can go first.",
    )
    .at(tasks[task].place.clone())
}
