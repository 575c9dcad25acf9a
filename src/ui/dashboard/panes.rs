//! The rows of each pane. Whatever a colour says, a word says too.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use chrono::{Local, Utc};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::feed::Scene;
use super::fit::{cell, cut, width};
use crate::ui::describe_activity;
use crate::ui::status::{Row, State};
use autobots_core::handoff::Role;
use autobots_core::review::TaskStatus;
use autobots_core::text::{counted, duration, headline as one_line};
use autobots_host::activity::{ActivityKind, MODEL, OpenCall, SET_UP, WaitReason};
use autobots_journal::inbox::{InboxItem, InboxItemKind};

type Rows = Vec<Line<'static>>;

pub fn headline(scene: &Scene, columns: usize) -> Rows {
    let snapshot = &scene.snapshot;
    let style = Style::new().bold();
    let (state, style) = match snapshot.state {
        State::Running => ("Working", style.cyan()),
        State::Waiting => ("Waiting for you", style.yellow()),
        State::Done => ("Done", style.green()),
        State::Blocked => (
            "Needs you. Answer, then run `autobots team resume`",
            style.yellow(),
        ),
        State::Stopped => ("Stopped. Run `autobots team resume`", style.yellow()),
    };
    let name = "Autobots  ";
    let room = columns.saturating_sub(name.len() + state.len());
    let branch = cut(&snapshot.branch, room.saturating_sub(2));
    let gap = " ".repeat(room.saturating_sub(width(&branch)));

    let count = |status| {
        snapshot
            .tasks
            .iter()
            .filter(|row| row.status == status)
            .count()
    };
    let all = snapshot.tasks.len();
    let accepted = count(TaskStatus::Accepted);
    let mut progress = format!("  {accepted} of {all} accepted");
    for status in [TaskStatus::Skipped, TaskStatus::Blocked] {
        if count(status) > 0 {
            progress += &format!(", {} {status}", count(status));
        }
    }
    let bar = columns.saturating_sub(progress.len());
    let full = bar * (accepted + count(TaskStatus::Skipped)) / all.max(1);
    vec![
        Line::from_iter([
            name.bold(),
            Span::styled(state, style),
            (gap + &branch).dim(),
        ]),
        Line::from_iter([
            "█".repeat(full).green(),
            "░".repeat(bar - full).dim(),
            progress.into(),
        ]),
    ]
}

/// The index of the task to keep in view: the first active one, or else blocked, or else pending.
pub fn current_task(scene: &Scene) -> usize {
    let rows = &scene.snapshot.rows;
    let first = |status| rows.iter().position(|row| row.status == status);
    let wanted = [TaskStatus::Active, TaskStatus::Blocked, TaskStatus::Pending];
    wanted.into_iter().find_map(first).unwrap_or(rows.len())
}

pub fn tasks(scene: &Scene, shown: Range<usize>, columns: usize) -> Rows {
    const ROUNDS: usize = 10;
    let rows = &scene.snapshot.rows[shown];
    let widest = |of: fn(&Row) -> &str| rows.iter().map(|row| width(of(row))).max().unwrap_or(0);
    let ids = widest(|row| row.id.as_str()).min(columns / 5);
    let labels = widest(|row| &row.label).max(18).min(columns / 3);
    let titles = columns.saturating_sub(ids + labels + ROUNDS + 5).min(70);
    let line = |row: &Row| {
        let plain = Style::new();
        let (mark, style, title) = match row.status {
            TaskStatus::Accepted if row.label.contains("proof") => ("✓", plain.yellow(), plain),
            TaskStatus::Accepted => ("✓", plain.green(), plain),
            TaskStatus::Active => ("▶", plain.cyan(), plain.bold()),
            TaskStatus::Blocked => ("!", plain.red().bold(), plain),
            TaskStatus::Pending => ("·", plain.dim(), plain),
            TaskStatus::Skipped => ("–", plain.dim(), plain.dim()),
        };
        let rounds = match row.rounds {
            0 => String::new(),
            rounds => counted(rounds as usize, "round"),
        };
        Line::from_iter([
            Span::styled(mark, style),
            format!(" {} ", cell(row.id.as_str(), ids)).dim(),
            Span::styled(cell(&row.title, titles), title),
            Span::styled(format!("  {}", cell(&row.label, labels)), style),
            format!("{rounds:>ROUNDS$}").into(),
        ])
    };
    rows.iter().map(line).collect()
}

pub fn spent(scene: &Scene) -> String {
    format!("Spent: {}", scene.spending.total)
}

/// A row for each task that a role is busy with. If they do not all fit in `most` rows, the busy ones stay.
pub fn roles(scene: &Scene, columns: usize, with_unused: bool, most: usize) -> Rows {
    const NAME: usize = 13;
    const TIME: usize = 12;
    // The latest call of each role on each task.
    let calls: BTreeMap<_, _> = scene
        .calls
        .iter()
        .map(|call| ((call.role, &call.task), call))
        .collect();
    let mut rows: Vec<(Role, Option<&OpenCall>)> = Vec::new();
    for role in Role::ALL {
        let before = rows.len();
        rows.extend(
            calls
                .values()
                .filter(|call| call.role == role)
                .map(|call| (role, Some(*call))),
        );
        if rows.len() == before && ((with_unused && !role.plans()) || scene.worked.contains(&role))
        {
            rows.push((role, None));
        }
    }
    let left_out = rows
        .iter()
        .filter(|(_, call)| call.is_some())
        .count()
        .saturating_sub(most);
    if rows.len() > most {
        rows.sort_by_key(|(_, call)| call.is_none());
        rows.truncate(most);
    }
    let is_active = |row: &&Row| row.status == TaskStatus::Active;
    let names_tasks = scene.snapshot.rows.iter().filter(is_active).count() > 1;
    let spent = |role| {
        scene
            .spending
            .by_role
            .get(&role)
            .map(ToString::to_string)
            .unwrap_or_default()
    };
    let sums = rows
        .iter()
        .map(|(role, _)| spent(*role).len())
        .max()
        .unwrap_or(0);
    let room = columns.saturating_sub(NAME + sums + 2);
    let mut summed = BTreeSet::new();
    let line = |(role, call): (Role, Option<&OpenCall>)| {
        let name = cell(&role.to_string(), NAME);
        let mut spans = match call {
            Some(call) => {
                let since = if call.waiting.is_some() {
                    call.alive
                } else {
                    call.began
                };
                let seconds = (Utc::now() - since).num_seconds().max(0) as u64;
                let time = format!("{:>TIME$}", duration(seconds));
                let task = call
                    .task
                    .as_ref()
                    .filter(|_| names_tasks)
                    .map(|task| format!("[{task}] "));
                let doing = cell(
                    &(task.unwrap_or_default() + &doing(call)),
                    room.saturating_sub(TIME),
                );
                vec![name.cyan().bold(), doing.into(), time.cyan()]
            }
            None => vec![name.into(), cell("idle", room).dim()],
        };
        if summed.insert(role) {
            spans.push(format!("  {:>sums$}", spent(role)).dim());
        }
        Line::from(spans)
    };
    let mut lines: Rows = rows.into_iter().map(line).collect();
    if let [_, .., last] = &mut lines[..]
        && left_out > 0
    {
        *last = format!("and {} more at work", left_out + 1).dim().into();
    }
    lines
}

fn doing(call: &OpenCall) -> String {
    match (&call.waiting, call.tool.as_str()) {
        (Some((WaitReason::Approval, _)), _) => "waiting for your approval".into(),
        (Some((WaitReason::RateLimit, _)), _) => "waiting out a rate limit".into(),
        (Some((WaitReason::Retry, _)), _) => "waiting to try its model again".into(),
        (Some((WaitReason::Outage, why)), _) => format!("waiting: {}", one_line(why, 300)),
        (Some((WaitReason::Worker, _)), _) => "waiting for a worker".into(),
        (None, MODEL) => format!("asking {}", call.text),
        (None, SET_UP) => "setting up its clone".into(),
        (None | Some((WaitReason::Calls, _)), tool) => {
            format!("{tool} {}", one_line(&call.text, 300))
        }
    }
}

pub fn inbox(scene: &Scene, shown: Range<usize>, chosen: usize, columns: usize) -> Rows {
    if scene.inbox.is_empty() {
        return vec!["Nothing needs you.".dim().into()];
    }
    let line = |index: usize| {
        let item = &scene.inbox[index];
        let style = match item.kind {
            InboxItemKind::Message => Style::new(),
            _ => Style::new().yellow().bold(),
        };
        let mark = if index == chosen { "> " } else { "  " };
        let text = cut(&gist(item), columns.saturating_sub(mark.len()));
        Line::from_iter([mark.cyan().bold(), Span::styled(text, style)])
    };
    shown.map(line).collect()
}

fn gist(item: &InboxItem) -> String {
    let labelled = |label| item.text.lines().find_map(|line| line.strip_prefix(label));
    match labelled("Question: ").or_else(|| labelled("What happened: ")) {
        Some(point) => format!("{}. {point}", item.title),
        None if item.kind == InboxItemKind::Plan => {
            format!("{}. Press Enter to read it.", item.title)
        }
        None => item.text.lines().next().unwrap_or(&item.title).into(),
    }
}

pub fn stream(scene: &Scene, shown: Range<usize>, columns: usize) -> Rows {
    let lines = scene.recent.range(shown).filter_map(|activity| {
        let time = activity
            .at
            .with_timezone(&Local)
            .format("%H:%M:%S ")
            .to_string();
        let task = activity.task.as_ref().map(|task| format!("[{task}] "));
        let text = task.unwrap_or_default() + &describe_activity(activity)?;
        let text = cut(&text, columns.saturating_sub(time.len()));
        let style = match activity.act {
            ActivityKind::Result { ok: false, .. } => Style::new().red(),
            ActivityKind::Result { .. } => Style::new().dim(),
            ActivityKind::Notice { .. } | ActivityKind::Waiting { .. } => Style::new().yellow(),
            _ => Style::new(),
        };
        Some(Line::from_iter([time.dim(), Span::styled(text, style)]))
    });
    lines.collect()
}
