//! Reads a JSON plan: ralph's user stories or taskmaster's tasks.

use std::collections::HashMap;

use serde_json::Value;

use super::draft::{Draft, Extras, Outline, Place, PlanFault, paragraphs, positions};
use super::fields::{describe, words};
use super::remarks::Remarks;
use crate::text::{headline, listed, plain};

const ID_CHARACTERS: usize = 64;

/// The JSON in a file, if that is what it holds. Line numbers are kept.
pub fn source(text: &str, name: &str) -> Option<String> {
    // No line of real JSON starts with a comment or a fence, so dropping them loses nothing.
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let is_wrapping = |line: &str| {
        ["//", "```"]
            .iter()
            .any(|mark| line.trim_start().starts_with(mark))
    };
    let lines: Vec<_> = text
        .lines()
        .map(|line| if is_wrapping(line) { "" } else { line })
        .collect();
    let source = lines.join("\n");
    let mut marks = source.chars().filter(|c| !c.is_whitespace());
    let opens_json = matches!(
        (marks.next(), marks.next()),
        (Some('{'), Some('"' | '}')) | (Some('['), Some('{'))
    );
    (opens_json || name.to_lowercase().ends_with(".json")).then_some(source)
}

pub fn read(source: &str, remarks: &mut Remarks) -> Result<Outline, PlanFault> {
    let root: Value = serde_json::from_str(source).map_err(|error| {
        let reason = error.to_string();
        let reason = reason.split(" at line ").next().unwrap_or_default();
        PlanFault::new(
            format!(
                "this is not valid JSON: {reason} (column {})",
                error.column()
            ),
            "Look there for a missing or extra comma, quote or bracket.",
        )
        .at(Place::Line(error.line()))
    })?;
    let (holder, path, list) = task_list(&root)?;
    let is_ralph = path == "userStories";
    let mut tasks = Vec::with_capacity(list.len());
    for (position, value) in list.iter().enumerate() {
        tasks.push(draft(value, position, format!("{path}[{position}]"))?);
    }
    let set_aside = tasks.iter().filter(|task| task.extras.set_aside);
    let set_aside = Vec::from_iter(set_aside.map(|task| &task.id));
    if !set_aside.is_empty() {
        let ids = headline(&listed(set_aside), 400);
        let remark = format!("The tasks that are cancelled or deferred: {ids}.");
        remarks.left_out.push(remark);
    }
    let tags = root.as_object().into_iter().flatten();
    let others = tags
        .filter(|(tag, holder)| holder["tasks"].get(0).is_some() && format!("{tag}.tasks") != path);
    let others = Vec::from_iter(others.map(|(tag, _)| plain(tag)));
    if !others.is_empty() {
        let tags = headline(&listed(others), 400);
        remarks
            .left_out
            .push(format!("The tasks of other tags: {tags}."));
    }
    let positions = positions(&tasks)?;
    if is_ralph {
        by_priority(list, &mut tasks)?;
    } else {
        by_dependencies(list, &mut tasks, &positions)?;
    }
    let about = |object: &Value| {
        ["project", "projectName", "name", "title", "description"]
            .map(|key| words(&object[key]).unwrap_or_default())
    };
    Ok(Outline {
        dialect: if is_ralph { "ralph" } else { "taskmaster" },
        goal: paragraphs(
            [holder, &holder["meta"], &holder["metadata"]]
                .into_iter()
                .flat_map(about),
        ),
        tasks,
        validation: Vec::new(),
    })
}

/// The object that holds the tasks, their path, and the tasks.
fn task_list(root: &Value) -> Result<(&Value, String, &[Value]), PlanFault> {
    fn filled(value: &Value) -> Option<&[Value]> {
        value
            .as_array()
            .map(Vec::as_slice)
            .filter(|list| !list.is_empty())
    }
    let usual = [
        (root, "userStories", &root["userStories"]),
        (root, "tasks", &root["tasks"]),
        (&root["master"], "master.tasks", &root["master"]["tasks"]),
        (root, "", root),
    ];
    let found = usual
        .into_iter()
        .find_map(|(holder, path, list)| Some((holder, path.to_owned(), filled(list)?)));
    if let Some(found) = found {
        return Ok(found);
    }
    let mut tags: Vec<_> = (root.as_object().into_iter().flatten())
        .filter_map(|(tag, holder)| {
            Some((holder, format!("{tag}.tasks"), filled(&holder["tasks"])?))
        })
        .collect();
    if tags.len() > 1 {
        let paths: Vec<_> = tags.iter().map(|tag| tag.1.as_str()).collect();
        return Err(PlanFault::new(
            format!(
                "there are several task lists ({}) and none is `master`",
                headline(&paths.join(", "), 200)
            ),
            "Copy the list that you want built into a file of its own.",
        ));
    }
    tags.pop().ok_or_else(|| {
        PlanFault::new(
            "no tasks were found",
            "A JSON plan lists its tasks under `userStories`, `tasks` or `master.tasks`.",
        )
    })
}

fn misread(place: String, value: &Value, wanted: &str) -> PlanFault {
    let found = headline(&value.to_string(), 60);
    PlanFault::new(
        format!("expected {wanted}, but found {found}"),
        "Correct that value.",
    )
    .at(Place::Path(place))
}

/// An id names a file and a commit trailer, so it holds nothing that would break either.
fn id(value: &Value) -> Option<String> {
    let safe = |c: char| {
        if c.is_alphanumeric() || "._".contains(c) {
            c
        } else {
            '-'
        }
    };
    let id: String = words(value)?.chars().map(safe).collect();
    let id = id.trim_matches(['.', '-']);
    (1..=ID_CHARACTERS)
        .contains(&id.chars().count())
        .then(|| id.to_owned())
}

fn draft(value: &Value, position: usize, path: String) -> Result<Draft, PlanFault> {
    let Some(fields) = value.as_object() else {
        return Err(misread(path, value, "a task, in { }"));
    };
    let wrong = |key: &str, wanted: &str| misread(format!("{path}.{key}"), &value[key], wanted);
    let id = match &value["id"] {
        Value::Null => (position + 1).to_string(),
        given => id(given).ok_or_else(|| wrong("id", "a number or a short name"))?,
    };
    let title = ["title", "name", "description"]
        .into_iter()
        .find_map(|key| words(&value[key]));
    let title = title.ok_or_else(|| wrong("title", "the task's title"))?;
    let passes = match &value["passes"] {
        Value::Null => false,
        Value::Bool(passes) => *passes,
        other => (words(other).and_then(|word| word.to_lowercase().parse().ok()))
            .ok_or_else(|| wrong("passes", "true or false"))?,
    };
    let status = words(&value["status"]).unwrap_or_default().to_lowercase();
    let finished =
        value["passes"].is_null() && ["done", "completed"].contains(&status.trim_end_matches('.'));
    let called_off = [
        "cancelled",
        "canceled",
        "deferred",
        "skipped",
        "wont-do",
        "wontfix",
    ];
    Ok(Draft {
        id,
        title,
        description: describe(fields),
        done: passes || finished,
        place: Place::Path(path),
        open_boxes: Vec::new(),
        declared: Vec::new(),
        implied: Vec::new(),
        extras: Extras {
            set_aside: !passes && called_off.contains(&status.trim_end_matches('.')),
            ..Extras::default()
        },
    })
}

fn by_priority(list: &[Value], tasks: &mut [Draft]) -> Result<(), PlanFault> {
    let mut order = Vec::with_capacity(list.len());
    for (position, story) in list.iter().enumerate() {
        let rank = match &story["priority"] {
            Value::Null => f64::INFINITY,
            given => rank(given).ok_or_else(|| {
                misread(
                    format!("{}.priority", tasks[position].place),
                    given,
                    "a number",
                )
            })?,
        };
        order.push((rank, position));
    }
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    for pair in order.windows(2) {
        tasks[pair[1].1].declared.push(pair[0].1);
    }
    Ok(())
}

fn rank(priority: &Value) -> Option<f64> {
    let word = words(priority)?.to_lowercase();
    match ["critical", "high", "medium", "low"]
        .iter()
        .position(|name| *name == word)
    {
        Some(rank) => Some(rank as f64),
        None => word
            .trim_start_matches('p')
            .parse()
            .ok()
            .filter(|rank: &f64| rank.is_finite()),
    }
}

fn by_dependencies(
    list: &[Value],
    tasks: &mut [Draft],
    positions: &HashMap<String, usize>,
) -> Result<(), PlanFault> {
    for (position, (value, task)) in list.iter().zip(tasks).enumerate() {
        let path = format!("{}.dependencies", task.place);
        let named = match &value["dependencies"] {
            Value::Null => {
                task.implied.extend(position.checked_sub(1));
                continue;
            }
            Value::Array(named) => named,
            other => return Err(misread(path, other, "a list of task ids")),
        };
        for (index, name) in named.iter().enumerate() {
            let path = format!("{path}[{index}]");
            let name = id(name).ok_or_else(|| misread(path.clone(), name, "a task id"))?;
            // "3.2" is a subtask of task 3.
            let parent = name
                .split_once('.')
                .and_then(|(parent, _)| positions.get(parent));
            match (positions.get(&name), parent) {
                (Some(&need), _) => task.declared.push(need),
                (None, Some(&need)) => task
                    .declared
                    .extend(Some(need).filter(|&need| need != position)),
                (None, None) => {
                    return Err(
                        PlanFault::unknown_dependency(&task.id, &name).at(Place::Path(path))
                    );
                }
            }
        }
    }
    Ok(())
}
