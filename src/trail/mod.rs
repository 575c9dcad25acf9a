//! The trail: one append-only markdown thread per task, drawn from the journal.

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

use crate::journal::{Entry, History, Line, RunId};
use crate::plan::TaskId;
use crate::review::{Event, Kind, Outcome, Step, TaskState};
use crate::text::markdown::{inline, quote, requote, verbatim};
use crate::text::{Redactor, digest};
use entries::Post;
pub use human::listed_as;

pub const DOCS: &str = ".agent-docs";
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
    // An acceptance that a rebase or a failed landing undid discloses nothing.
    let accepted = history
        .run
        .get(task)
        .filter(|state| matches!(state.review.outcome(), Some(Outcome::Accepted(_))));
    let closing = history
        .lines_of(task)
        .rfind(|line| entries::outcome(line).is_some());
    for line in lines_for(history, task).filter(|line| Some(line.record.seq) > last) {
        let mut posts = entries::posts(history, line, line.sealed);
        if let Some(state) = accepted
            && closing.is_some_and(|closing| closing.record.seq == line.record.seq)
        {
            let acceptance = posts.pop();
            posts.extend(disclosure::of(history, state));
            posts.extend(acceptance);
        }
        append(&mut text, line, posts, redactor);
    }
    if task != decider
        && let Some((line, post)) = history
            .lines_of(decider)
            .rev()
            .find_map(|line| Some((line, entries::covered(line, decider)?)))
    {
        append(&mut text, line, vec![post], redactor);
    }
    text
}

/// The task's lines, and each list of other people's commits that it moved on before the next landing.
/// Those may have been noticed while no task was under way, or for one that lands much later.
fn lines_for<'a>(history: &'a History, task: &'a TaskId) -> impl Iterator<Item = &'a Line> {
    let inherits = |adoption: &&Line| {
        for line in &history.lines()[adoption.record.seq as usize..] {
            match &line.record.entry {
                entry if matches!(entry.step(), Some(Step::Answered { .. })) => {}
                Entry::Decided { task: moved, .. } if moved == task => return true,
                Entry::Decided {
                    event: Event::Landed { .. },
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
    let mut lines: Vec<&Line> = history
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
        history.charter.run,
    );
    if history.is_from_private_file(&task.id) {
        text += "\nWhat it asks is in a file of the user's that is kept out of the repo.\n";
        return text;
    }
    if !task.description.trim().is_empty() {
        let _ = write!(
            text,
            "\nThe {} asks:\n\n{}\n",
            if state.review.kind == Kind::Plan {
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
fn append(text: &mut String, line: &Line, posts: Vec<Post>, redactor: &Redactor) {
    for post in posts {
        // The audit compares a list of commits with git's own, which is published anyway.
        let is_from_git = post.heading == human::UNREVIEWED;
        let body = post.body.iter().map(|block| match block {
            _ if !block.starts_with('>') => redactor.redact_secrets(block),
            _ if is_from_git => requote(block, |text| redactor.redact_secrets(text)),
            _ => requote(block, |text| redactor.redact(text)),
        });
        let before = digest(text.as_bytes());
        let _ = write!(
            text,
            "\n{MARK}{} after {before} -->\n## {}\n\n*{} · {}*\n\n{}\n",
            line.record.seq,
            post.heading,
            post.author,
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
