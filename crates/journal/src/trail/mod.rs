//! The trail: one append-only markdown thread per task, drawn from the journal.

mod demos;
mod disclosure;
mod entries;
mod evidence;
mod human;
mod planning;
pub mod reading;
pub mod seal;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use crate::{History, JournalEntry, JournalLine, RunId};
use autobots_core::places::DOCS;
use autobots_core::plan::TaskId;
use autobots_core::review::{ReviewKind, ReviewStep, RunEvent, TaskOutcome, TaskState};
use autobots_core::text::markdown::{inline, quote, requote, verbatim};
use autobots_core::text::{Redactor, digest};
use entries::TrailEntry;
pub use human::listed_as;

const FORMAT: &str = "<!-- autobots trail, format 1 -->";
const MARK: &str = "<!-- entry ";

pub fn path(run: &RunId, task: &TaskId) -> String {
    format!("{DOCS}/review/{run}/{}.md", task.file_name())
}

pub fn plan_path(run: &RunId, version: &str) -> String {
    format!("{DOCS}/plans/{run}-{version}-plan.md")
}

pub fn spec_path(run: &RunId, version: &str) -> String {
    format!("{DOCS}/plans/{run}-{version}-spec.md")
}

pub fn screenshot_path(run: &RunId, task: &TaskId, name: &str) -> String {
    format!("{DOCS}/review/{run}/{}/{name}", task.file_name())
}

/// `written`, which is never changed, followed by the entries that it lacks.
///
/// `decider` is the task itself, or the one that covered it.
pub fn extend(
    written: &str,
    history: &History,
    task: &TaskId,
    decider: &TaskId,
    redactor: &Redactor,
) -> String {
    redactor.learn_private(&history.private);
    let mut text = match history.run.get(task) {
        Some(state) if written.is_empty() => header(history, state, redactor),
        _ => written.to_owned(),
    };
    let last = last_entry(written);
    // An acceptance that a rebase or a failed commit undid discloses nothing.
    let accepted = history
        .run
        .get(task)
        .filter(|state| matches!(state.review.outcome(), Some(TaskOutcome::Accepted(_))));
    let closing = history
        .lines_of(task)
        .rfind(|line| entries::outcome(line).is_some());
    for line in lines_for(history, task).filter(|line| Some(line.record.seq) > last) {
        let mut trail_entries = entries::trail_entries(history, line, line.sees_probes);
        if let Some(state) = accepted
            && closing.is_some_and(|closing| closing.record.seq == line.record.seq)
        {
            let acceptance = trail_entries.pop();
            trail_entries.extend(disclosure::of(history, state));
            trail_entries.extend(acceptance);
        }
        append(&mut text, line, trail_entries, redactor);
    }
    if task != decider
        && let Some((line, trail_entry)) = history
            .lines_of(decider)
            .rev()
            .find_map(|line| Some((line, entries::covered(line, decider)?)))
    {
        append(&mut text, line, vec![trail_entry], redactor);
    }
    text
}

/// The task's lines, and each list of other people's commits after which this task moved on before any was committed.
/// Such commits may have been noticed while no task was under way, or for a task that is committed much later.
fn lines_for<'a>(history: &'a History, task: &'a TaskId) -> impl Iterator<Item = &'a JournalLine> {
    let inherits = |adoption: &&JournalLine| {
        for line in &history.lines()[adoption.record.seq as usize..] {
            match &line.record.entry {
                entry if matches!(entry.step(), Some(ReviewStep::Answered { .. })) => {}
                JournalEntry::Decided { task: moved, .. } if moved == task => return true,
                JournalEntry::Decided {
                    event: RunEvent::Committed { .. },
                    ..
                } => break,
                _ => {}
            }
        }
        false
    };
    let others = history
        .adoptions()
        .filter(|line| line.record.entry.task() != Some(task));
    let mut lines: Vec<&JournalLine> = history
        .lines_of(task)
        .chain(others.filter(inherits))
        .collect();
    lines.sort_by_key(|line| line.record.seq);
    lines.into_iter()
}

fn header(history: &History, state: &TaskState, redactor: &Redactor) -> String {
    let task = &state.task;
    let mut text = format!(
        "{FORMAT}\n# Task {}: {}\n\nRun {}. Entries are only ever added. \
         Quoted text was written by a model, a command or a person; all else is Autobots' own record.\n",
        inline(task.id.as_str()),
        inline(&redactor.redact(&task.title)),
        history.run_spec.run,
    );
    if history.is_from_private_file(&task.id) {
        text += "\nWhat it asks is in a file of the user's that is kept out of the repo.\n";
        return text;
    }
    if !task.description.trim().is_empty() {
        let _ = write!(
            text,
            "\nThe {} asks:\n\n{}\n",
            if state.review.kind == ReviewKind::Plan || task.errand.is_some() {
                "user"
            } else {
                "plan"
            },
            quote(&redactor.redact(&task.description))
        );
    }
    if !task.examples.is_empty() {
        text += "\nThese examples must hold:\n";
        let is_line = |example: &String| !example.trim().contains('\n');
        for examples in task
            .examples
            .chunk_by(|one, next| is_line(one) && is_line(next))
        {
            let block = match examples {
                [laid_out] if !is_line(laid_out) => verbatim(&redactor.redact(laid_out)),
                lines => quote(&redactor.redact(&format!("- {}", lines.join("\n- ")))),
            };
            let _ = write!(text, "\n{block}\n");
        }
    }
    text
}

/// Each mark holds its journal line's number and the digest of all the text before it.
/// Every entry is redacted here, because the journal holds all but known secrets as they were.
fn append(
    text: &mut String,
    line: &JournalLine,
    trail_entries: Vec<TrailEntry>,
    redactor: &Redactor,
) {
    for trail_entry in trail_entries {
        // The audit compares a list of commits with git's own, which is published anyway.
        let is_from_git = trail_entry.heading == human::UNREVIEWED;
        let body = trail_entry.body.iter().map(|block| match block {
            _ if !block.starts_with('>') => redactor.redact_secrets(block),
            _ if is_from_git => requote(block, |text| redactor.redact_secrets(text)),
            _ => requote(block, |text| redactor.redact(text)),
        });
        let before = digest(text.as_bytes());
        let _ = write!(
            text,
            "\n{MARK}{} after {before} -->\n## {}\n\n*{} · {}*\n\n{}\n",
            line.record.seq,
            trail_entry.heading,
            trail_entry.author,
            line.record.at.format("%Y-%m-%d %H:%M:%S UTC"),
            Vec::from_iter(body).join("\n\n"),
        );
    }
}

fn last_entry(written: &str) -> Option<u64> {
    written
        .lines()
        .filter_map(|line| line.strip_prefix(MARK)?.split(' ').next()?.parse().ok())
        .max()
}
