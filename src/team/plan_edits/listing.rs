//! Reads one copy of a plan into tasks that can be told apart from one version to the next.

use std::collections::{BTreeMap, BTreeSet};

use autobots_core::handoff::Block;
use autobots_core::plan;
use autobots_core::plan::{Plan, Task, TaskId};
use autobots_core::text::{clip, decode, digest, headline, pattern, plain};

/// A task as one copy of a plan has it, with a fingerprint of its words that outlasts a change of id.
pub struct Listed {
    pub fingerprint: String,
    pub task: Task,
    pub is_wanted: bool,
    /// Why it is uncertain that these words are a task, if it is.
    pub doubt: Option<String>,
}

/// Lists the tasks of `plan`, and one more for each line that is new since `before` and may be work.
pub fn of(plan: &Plan, before: &Plan, shown: &str) -> Vec<Listed> {
    let approved = BTreeSet::from_iter(before.remarks.doubts.iter().map(|doubt| &doubt.text));
    let mut doubts: Vec<_> = plan.remarks.doubts.iter().collect();
    doubts.retain(|doubt| !approved.contains(&doubt.text));
    let mut seen = BTreeMap::new();
    let mut listed = Vec::new();
    for task in &plan.tasks {
        let words = fingerprint(&task.own_words());
        let alike: &mut usize = seen.entry(words.clone()).or_default();
        *alike += 1;
        let doubt = doubts.iter().find(|it| it.task.as_ref() == Some(&task.id));
        listed.push(Listed {
            fingerprint: format!("{words}.{alike}"),
            task: task.clone(),
            is_wanted: plan.wants(task),
            doubt: doubt.map(ToString::to_string),
        });
    }
    for doubt in doubts.iter().filter(|doubt| doubt.task.is_none()) {
        let line = headline(&doubt.text, 80);
        let title = format!("Build what was added to {shown}: {line}");
        listed.push(unread(title, &doubt.text, doubt.to_string()));
    }
    listed
}

/// One task for all the new lines of a file that cannot be read as the same plan, if it has any.
pub fn of_new_lines(then: &[u8], now: &[u8], shown: &str, why: String) -> Option<Listed> {
    let [then, now] = [then, now].map(|bytes| plain(&decode(bytes)));
    let unticked = |line: &str| pattern!(r"\[.\]").replace(line.trim(), "[ ]").into_owned();
    let old = BTreeSet::from_iter(then.lines().map(unticked));
    let mut new: Vec<_> = now.lines().collect();
    new.retain(|line| !line.trim().is_empty() && !old.contains(&unticked(line)));
    let first = headline(new.first()?, 80);
    let title = format!("Build what was added to {shown}: {first}");
    Some(unread(title, &clip(&new.join("\n"), 32 * 1024), why))
}

pub fn parse_again(now: &[u8], before: &Plan, shown: &str) -> Result<Plan, String> {
    let plan = plan::parse(now, shown).map_err(|error| format!("{}.", error.message))?;
    let titles = BTreeSet::from_iter(before.tasks.iter().map(|task| &task.title));
    if titles.len() > 1 && !plan.tasks.iter().any(|task| titles.contains(&task.title)) {
        return Err("It has none of this run's tasks, so it may be another plan.".into());
    }
    Ok(plan)
}

pub fn question(reason: String) -> Block {
    Block::new(reason, "Should the team build this?")
        .recommending("Reply \"yes\" to have it built, or skip it. You can also mend the plan's file, and resume.")
}

fn unread(title: String, lines: &str, doubt: String) -> Listed {
    Listed {
        fingerprint: fingerprint(lines),
        task: Task {
            description: lines.to_owned(),
            ..Task::titled(TaskId::new("added"), title)
        },
        is_wanted: true,
        doubt: Some(doubt),
    }
}

fn fingerprint(words: &str) -> String {
    digest(words)[..16].to_owned()
}
