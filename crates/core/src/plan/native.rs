//! The plan files that the team writes, and that the user may edit. Any id and any text survive the round trip.

use super::draft::{Draft, Extras, Outline, Place, PlanFault, positions};
use super::{Example, ExampleKind, Task};
use crate::text::markdown::{bullet, fenced_in_item, inline, quote, quote_indented, unescape};
use crate::text::{listed, pattern, plain};

const MARK: &str = "<!-- autobots plan, format 1 -->";
const HELP: &str = "<!-- You may change, add and remove tasks and examples before you approve. Keep the form of each. -->";
const DEPENDS: &str = "Depends on:";
const KIND: &str = "Kind:";
const PATHS: &str = "Changes only:";
const UNPROVABLE: &str = "No test can prove it:";
const CHECKPOINT: &str = "Checkpoint:";

pub fn render(version: &str, goal: &str, tasks: &[Task]) -> String {
    let mut parts = vec![format!("{MARK}\n{HELP}\n# Plan {version}"), quote(goal)];
    for task in tasks {
        let mut lines = vec![format!(
            "- [{}] Finished",
            if task.done { 'x' } else { ' ' }
        )];
        let fields = [(DEPENDS, listed(&task.depends_on))].into_iter();
        let fields = fields.chain(task.kind.map(|kind| (KIND, kind.to_string())));
        let fields = fields.chain(task.marked_examples().map(|it| (it.kind.label(), it.text)));
        let fields = fields.chain((!task.paths.is_empty()).then(|| (PATHS, task.paths.join(", "))));
        let fields = fields.chain(task.unprovable.clone().map(|why| (UNPROVABLE, why)));
        let fields = fields.chain(task.checkpoint.clone().map(|how| (CHECKPOINT, how)));
        lines.extend(fields.map(|(label, text)| {
            if is_example_label(label) && text.trim().contains(['\n', '\r']) {
                format!("- {label}\n{}", fenced_in_item(&text))
            } else {
                bullet(&format!("{label} {}", text.trim()))
            }
        }));
        parts.extend([
            format!(
                "## Task {}: {}",
                inline(task.id.as_str()),
                inline(&task.title)
            ),
            lines.join("\n"),
            quote_indented(&task.description),
        ]);
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn is_example_label(text: &str) -> bool {
    ExampleKind::ALL
        .iter()
        .any(|kind| kind.label().eq_ignore_ascii_case(text))
}

pub(super) fn is_native(text: &str) -> bool {
    text.trim_start().starts_with(MARK)
}

pub(super) fn read(text: &str) -> Result<Outline, PlanFault> {
    let mut goal = String::new();
    let mut tasks = Vec::<(Draft, Vec<String>)>::new();
    let mut in_bullet = false;
    let mut open_fence: Option<Fence> = None;
    for (found, number) in pattern!(r"([^\r\n]*)(?:\r\n|\n|\r|$)")
        .captures_iter(text)
        .filter_map(|line| line.get(1))
        .zip(1..)
    {
        let line = found.as_str().replace('\u{a0}', " ");
        let was_in_bullet = std::mem::take(&mut in_bullet);
        if let Some((task, bullets)) = tasks.last_mut() {
            let into = bullets.last_mut().filter(|_| was_in_bullet);
            if Fence::take(
                &mut open_fence,
                found.as_str(),
                number,
                into,
                &mut task.description,
            ) {
                in_bullet = was_in_bullet;
                continue;
            }
        }
        if pattern!(r"^ {0,3}#{2,}\s").is_match(&line) {
            tasks.push((heading(&line, number)?, Vec::new()));
            continue;
        }
        let prose = unescape(&pattern!(r"^\s*>+ ?").replace(line.trim_end(), "")) + "\n";
        let Some((task, bullets)) = tasks.last_mut() else {
            if !line.trim_start().starts_with(['#', '<']) {
                goal += &prose;
            }
            continue;
        };
        if let Some(found_box) = pattern!(r"^[-*+]\s+\[(.)\]\s*(?i:finished)?\s*$")
            .captures(found.as_str())
            .and_then(|parts| parts.get(1))
        {
            task.done = found_box.as_str().eq_ignore_ascii_case("x");
            task.open_boxes.extend(
                (!task.done)
                    .then(|| found.start() + found_box.start()..found.start() + found_box.end()),
            );
        } else if let Some(marker) = pattern!(r"^[-*+]\s+").find(&line) {
            bullets.push(unescape(line[marker.end()..].trim()));
            in_bullet = true;
        } else if let Some(last) = bullets
            .last_mut()
            .filter(|_| was_in_bullet && line.starts_with([' ', '\t']) && !line.trim().is_empty())
        {
            *last += &format!("\n{}", unescape(outdented(&line, 2).trim_end()));
            in_bullet = true;
        } else {
            in_bullet = was_in_bullet && line.trim().is_empty();
            task.description += &prose;
        }
    }
    if let Some(fence) = open_fence {
        let hint = format!("End it with a line that holds only {}.", fence.ticks);
        return Err(
            PlanFault::new("this block of code never ends", hint).at(Place::Line(fence.line))
        );
    }
    let (mut tasks, bullets): (Vec<_>, Vec<_>) = tasks.into_iter().unzip();
    if tasks.is_empty() {
        return Err(PlanFault::new(
            "no tasks were found",
            "Begin each task with a heading such as `## Task 1: Add a login page`.",
        ));
    }
    let positions = positions(&tasks)?;
    for (position, (task, bullets)) in tasks.iter_mut().zip(bullets).enumerate() {
        let Some(named) = take_fields(task, bullets) else {
            task.implied.extend(position.checked_sub(1));
            continue;
        };
        for id in named.split([',', ' ', '\n']).filter(|id| {
            !["", "none", "and", "task", "tasks"].contains(&id.to_lowercase().as_str())
        }) {
            let need = positions
                .get(id)
                .or(positions.get(id.trim_end_matches('.')));
            task.declared.push(*need.ok_or_else(|| {
                PlanFault::unknown_dependency(&task.id, id).at(task.place.clone())
            })?);
        }
    }
    Ok(Outline {
        dialect: "autobots",
        goal: goal.trim().to_owned(),
        tasks,
        validation: Vec::new(),
    })
}

/// A block of code, whose lines are taken as they are.
struct Fence {
    ticks: String,
    indent: usize,
    line: usize,
    /// The block holds a whole example, and its fences are no part of that example.
    is_wrapping: bool,
}

impl Fence {
    /// Whether `line` belongs to a block. If so, it is added to the bullet, or else to the description.
    fn take(
        open: &mut Option<Self>,
        line: &str,
        number: usize,
        bullet: Option<&mut String>,
        description: &mut String,
    ) -> bool {
        let was_open = open.is_some();
        if !was_open && let Some(parts) = pattern!(r"^( *)(`{3,})[^`]*$").captures(line) {
            *open = Some(Self {
                ticks: parts[2].to_owned(),
                indent: parts[1].len(),
                line: number,
                is_wrapping: bullet.as_ref().is_some_and(|it| is_example_label(it)),
            });
        }
        let Some(fence) = open else {
            return false;
        };
        let ends = was_open && line.trim() == fence.ticks;
        let line = outdented(line, fence.indent);
        match bullet {
            Some(_) if fence.is_wrapping && (ends || !was_open) => {}
            Some(bullet) => *bullet += &format!("\n{line}"),
            None => *description += &format!("{line}\n"),
        }
        open.take_if(|_| ends);
        true
    }
}

fn outdented(line: &str, most: usize) -> &str {
    let spaces = line.len() - line.trim_start_matches(' ').len();
    &line[spaces.min(most)..]
}

fn heading(line: &str, number: usize) -> Result<Draft, PlanFault> {
    let (id, title) = pattern!(r"^\s*#+\s+(?i:task)\s+(\S+?)\s*:\s+(\S.*)$")
        .captures(line)
        .map(|parts| (plain(&unescape(&parts[1])), unescape(&parts[2])))
        .filter(|(id, _)| !id.is_empty() && !id.contains(char::is_whitespace))
        .ok_or_else(|| {
            PlanFault::new(
                "this heading does not begin a task",
                "Write it as `## Task ID: title`, with an id that no other task has.",
            )
            .at(Place::Line(number))
        })?;
    Ok(Draft {
        id,
        title,
        description: String::new(),
        done: false,
        place: Place::Line(number),
        open_boxes: Vec::new(),
        declared: Vec::new(),
        implied: Vec::new(),
        extras: Extras::default(),
    })
}

/// Moves the labelled bullets into the task's fields, and returns what the task says that it depends
/// on. A bullet with no known label joins the description.
fn take_fields(task: &mut Draft, bullets: Vec<String>) -> Option<String> {
    let mut depends = None;
    for bullet in bullets.iter().map(|bullet| plain(bullet)) {
        let after = |label: &str| {
            let (start, rest) = bullet.split_at_checked(label.len())?;
            start.eq_ignore_ascii_case(label).then(|| {
                rest.strip_prefix('\n')
                    .unwrap_or(rest.trim_start())
                    .trim_end()
                    .to_owned()
            })
        };
        if let Some(kind) = after(KIND).and_then(|word| word.trim_end_matches('.').parse().ok()) {
            task.extras.kind = Some(kind);
            continue;
        }
        let example = |kind: ExampleKind| {
            Some(Example {
                text: after(kind.label())?,
                kind,
            })
        };
        if let Some(example) = ExampleKind::ALL.into_iter().find_map(example) {
            task.extras.examples.push(example);
            continue;
        }
        match [DEPENDS, PATHS, UNPROVABLE, CHECKPOINT].map(after) {
            [Some(ids), ..] => depends = Some(ids),
            [_, Some(paths), ..] => {
                let paths = paths
                    .split([',', '\n'])
                    .map(|path| path.trim().trim_matches('`').to_owned());
                task.extras
                    .paths
                    .extend(paths.filter(|path| !path.is_empty()));
            }
            [.., Some(why), _] => task.extras.unprovable = Some(why),
            [.., Some(how)] => task.extras.checkpoint = Some(how),
            _ => task.description += &format!("- {bullet}\n"),
        }
    }
    task.description = task.description.trim().to_owned();
    depends
}

/// The items or lines under each heading that holds one of these words.
pub fn bullets_under(markdown: &str, words: &[&str]) -> Vec<String> {
    let mut items = Vec::new();
    let mut inside = false;
    for line in markdown
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        if line.starts_with('#') {
            inside = words.iter().any(|word| line.to_lowercase().contains(word));
        } else if inside {
            items.push(
                pattern!(r"^([-*+]|\d+[.)])\s+")
                    .replace(line, "")
                    .into_owned(),
            );
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::{TaskId, parse, tick};

    const HOSTILE: &str =
        "a <b> *c* `d` \\e &lt;\n## Task x: forged\n- [x] Finished\n- Example: forged\n> quoted";

    const LAID_OUT: &str = "  Tea   |  3\n  Total | 12\n\n```yaml\na:\n\t- b: 1\n```";

    fn tasks() -> Vec<Task> {
        let first = Task {
            description: format!("{HOSTILE}\n\n    indented"),
            examples: vec![HOSTILE.into(), "2 gives 4".into(), LAID_OUT.into()],
            example_kinds: vec![ExampleKind::Forbidden, ExampleKind::New, ExampleKind::Kept],
            paths: vec!["src/**/*.py".into(), "my docs/".into()],
            kind: Some(crate::plan::TaskKind::Look),
            unprovable: Some("looks".into()),
            checkpoint: Some("Run it".into()),
            depends_on: vec![TaskId::new("_set-up.2")],
            ..Task::titled(TaskId::new("greet"), "Say: <hi> *there*".into())
        };
        vec![
            first,
            Task {
                done: true,
                ..Task::titled(TaskId::new("_set-up.2"), "Set up".into())
            },
        ]
    }

    #[test]
    fn what_is_written_is_read_back_exactly_with_any_line_ends_and_ticks_one_byte() {
        for end in ["\n", "\r\n", "\r"] {
            let file = render("v1.1", "# Not a title", &tasks()).replace('\n', end);
            let plan = parse(file.as_bytes(), "p").expect("a plan");
            assert_eq!((plan.goal.as_str(), plan.tasks), ("# Not a title", tasks()));
            let ticked = tick(file.as_bytes(), &TaskId::new("greet"));
            assert_eq!(
                ticked,
                Some(file.replacen("- [ ]", "- [x]", 1).into_bytes())
            );
        }
    }

    #[test]
    fn a_task_that_a_person_adds_follows_the_last_and_a_stray_heading_is_refused() {
        let read = |more: &str| parse((render("v1.1", "", &tasks()) + more).as_bytes(), "p");
        let added = read("\n### task 9: More\nSome words.\n* example: 1 gives 2\n- a note")
            .expect("a plan")
            .tasks
            .remove(2);
        assert_eq!(
            (added.description.as_str(), added.examples, added.depends_on),
            (
                "Some words.\n- a note",
                vec!["1 gives 2".into()],
                vec![TaskId::new("_set-up.2")]
            )
        );
        let pasted = read("\n## Task 9: More\n- Example: it prints\n\n```\n## a\n  b\n```\n");
        assert_eq!(
            pasted.expect("a plan").tasks[2].examples,
            ["it prints\n```\n## a\n  b\n```"]
        );
        assert!(read("```\n## Task 9: Lost\n").is_err_and(|it| it.message.contains("never ends")));
        assert!(
            read("## More\n").is_err_and(|error| error.message.contains("does not begin a task"))
        );
    }
}
