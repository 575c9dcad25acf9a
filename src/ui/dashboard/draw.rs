//! Lays the screen out: the headline, the panes or one item, then what is being typed and the keys.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;

use super::fit::{cut, width, wrap};
use super::panes;
use super::state::{Dashboard, Mode, Note, Pane};
use autobots_core::handoff::Role;

const TYPED_ROWS: usize = 4;

pub fn draw(frame: &mut Frame, dashboard: &mut Dashboard) {
    let area = frame.area().inner(Margin::new(1, 0));
    let columns = usize::from(area.width);
    let notes = notes(dashboard, columns);
    let help = help(dashboard, columns);
    let (typed, (column, row)) = dashboard.draft.rows(columns);
    let typing = if dashboard.is_typing() {
        1 + typed.len().min(TYPED_ROWS)
    } else {
        0
    };
    let [head, body, entry, foot] = Layout::vertical([
        length(2),
        Constraint::Fill(1),
        length(typing),
        length(notes.len() + help.len()),
    ])
    .areas(area);
    frame.render_widget(
        Paragraph::new(panes::headline(&dashboard.scene, columns)),
        head,
    );
    frame.render_widget(Paragraph::new([notes, help].concat()), foot);
    match &dashboard.opened {
        Some(item) => {
            let rows = wrap(&item.text, columns);
            let shown = dashboard.reading.window(rows.len(), page(body), 0);
            let aside = if dashboard.scene.inbox.iter().any(|open| open.id == item.id) {
                position(&shown, rows.len())
            } else {
                "no longer in the inbox".into()
            };
            let rows = rows[shown].iter().cloned().map(Line::from).collect();
            pane(
                frame,
                body,
                (&item.title, &aside),
                !dashboard.is_typing(),
                rows,
            );
        }
        None => overview(frame, body, dashboard),
    }
    let title = match dashboard.mode {
        Mode::Replying => "Your reply".into(),
        Mode::Steering(role) => format!("Tell the {role}"),
        Mode::Looking | Mode::Confirming(..) => return,
    };
    let top = (row + 1).saturating_sub(page(entry));
    let rows = typed.into_iter().skip(top).map(Line::from).collect();
    pane(frame, entry, (&title, ""), true, rows);
    if page(entry) > 0 {
        frame.set_cursor_position((entry.x + column as u16, entry.y + (1 + row - top) as u16));
    }
}

fn overview(frame: &mut Frame, area: Rect, dashboard: &mut Dashboard) {
    let scene = &dashboard.scene;
    let columns = usize::from(area.width);
    let tasks = scene.snapshot.rows.len();
    let items = scene.inbox.len();
    let room = usize::from(area.height).saturating_sub(4);
    let inbox_rows = items.clamp(1, (room / 5).max(1));
    let has_room = room >= tasks + Role::ALL.len() + inbox_rows + 5;
    let roles = panes::roles(scene, columns, has_room, (room / 3).max(1));
    let rest = room.saturating_sub(inbox_rows + roles.len());
    let task_rows = tasks.min((rest * 3).div_ceil(5));
    let [of_tasks, of_roles, of_inbox, of_stream] = Layout::vertical([
        length(1 + task_rows),
        length(1 + roles.len()),
        length(1 + inbox_rows),
        Constraint::Fill(1),
    ])
    .areas(area);
    let is_on = |pane| dashboard.focus == pane && !matches!(dashboard.mode, Mode::Steering(_));

    let shown = dashboard
        .tasks
        .window(tasks, page(of_tasks), panes::current_task(scene));
    let aside = position(&shown, tasks);
    let rows = panes::tasks(scene, shown, columns);
    pane(frame, of_tasks, ("Tasks", &aside), is_on(Pane::Tasks), rows);

    pane(
        frame,
        of_roles,
        ("Team", &panes::spent(scene)),
        false,
        roles,
    );

    let chosen = dashboard.chosen_index();
    let top = (chosen + 1).saturating_sub(inbox_rows);
    let shown = top..items.min(top + inbox_rows);
    let aside = position(&shown, items);
    let rows = panes::inbox(scene, shown, chosen, columns);
    pane(frame, of_inbox, ("Inbox", &aside), is_on(Pane::Inbox), rows);

    let lines = scene.recent.len();
    let shown = dashboard.stream.window(lines, page(of_stream), lines);
    let aside = if shown.end < lines {
        "Esc for the newest"
    } else {
        ""
    };
    let rows = panes::stream(scene, shown, columns);
    pane(
        frame,
        of_stream,
        ("Stream", aside),
        is_on(Pane::Stream),
        rows,
    );
}

/// Draws `rows` under a titled rule, which is heavy for the pane that has the focus.
fn pane(
    frame: &mut Frame,
    area: Rect,
    (title, aside): (&str, &str),
    is_on: bool,
    mut rows: Vec<Line>,
) {
    let columns = usize::from(area.width);
    let (rule, style) = if is_on {
        ("━", Style::new().cyan())
    } else {
        ("─", Style::new().dim())
    };
    let title = format!(" {} ", cut(title, columns.saturating_sub(4)));
    let room = columns.saturating_sub(width(&title) + 2);
    let aside = match aside {
        "" => String::new(),
        _ => cut(&format!(" {aside} "), room),
    };
    let between = rule.repeat(room.saturating_sub(width(&aside)));
    let ruled = |text: &str| Span::styled(text.to_owned(), style);
    let top = [
        ruled(rule),
        title.bold(),
        ruled(&between),
        aside.into(),
        ruled(rule),
    ];
    rows.insert(0, Line::from_iter(top));
    frame.render_widget(Paragraph::new(rows), area);
}

fn notes(dashboard: &Dashboard, columns: usize) -> Vec<Line<'static>> {
    let (text, style) = match (&dashboard.mode, &dashboard.note) {
        (Mode::Confirming(_, question), _) => (*question, Style::new().yellow().bold()),
        (_, Some(Note::Trouble(text))) => (text.as_str(), Style::new().red().bold()),
        (_, Some(Note::Info(text))) => (text.as_str(), Style::new().green()),
        (_, None) => return vec![Line::default()],
    };
    let rows = wrap(text, columns).into_iter().take(4);
    rows.map(|row| Line::styled(row, style)).collect()
}

fn help(dashboard: &Dashboard, columns: usize) -> Vec<Line<'static>> {
    let mut rows: Vec<Line> = Vec::new();
    for (key, name) in dashboard.help() {
        let spans = [key.cyan().bold(), format!(" {name}  ").into()];
        match rows.last_mut() {
            Some(row) if row.width() + width(key) + 1 + width(name) <= columns => row.extend(spans),
            _ => rows.push(Line::from_iter(spans)),
        }
    }
    rows
}

/// Which rows are in view, such as "1–5 of 9". Empty if all are.
fn position(shown: &std::ops::Range<usize>, all: usize) -> String {
    if shown.len() == all {
        String::new()
    } else {
        format!("{}–{} of {all}", shown.start + 1, shown.end)
    }
}

fn page(pane: Rect) -> usize {
    usize::from(pane.height.saturating_sub(1))
}

fn length(rows: usize) -> Constraint {
    Constraint::Length(u16::try_from(rows).unwrap_or(u16::MAX))
}
