//! A run, for a reader who has two minutes: one value, drawn from the journal and git, and three ways to show it.
//!
//! A report may be published, so it holds nothing of a live probe but its name.

mod answer;
mod branch;
mod changes;
mod concern;
mod dependencies;
mod disputes;
mod gates;
mod html;
mod markdown;
mod outcomes;
mod tasks;
mod terminal;
#[cfg(test)]
mod tests;
mod timeline;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use crate::error::Result;
use crate::handoff::{CommitId, Role};
use crate::journal::{Entry, History, RunId, Spending};
use crate::repo::Repo;
use crate::review::{Status, TaskState};
use crate::text::Redactor;
pub use answer::Answer;
use branch::Branch;
use concern::Concern;
use disputes::Dispute;
use tasks::{Task, Walk};
use timeline::Moment;
use words::{Foreign, Pen};

pub struct Report {
    pub answer: Answer,
    run: RunId,
    goal: Foreign,
    branch: Foreign,
    /// The commit that the report describes, if the repo still has it.
    head: Option<CommitId>,
    /// The riskiest first.
    concerns: Vec<Concern>,
    tasks: Vec<Task>,
    walk: Option<Walk>,
    disputes: Vec<Dispute>,
    timeline: Vec<Moment>,
    spending: Spending,
    models: BTreeMap<Role, Vec<Foreign>>,
    is_blocked: bool,
}

/// What each part of a report is drawn from.
#[derive(Clone, Copy)]
struct Sources<'a> {
    history: &'a History,
    repo: &'a Repo,
    pen: Pen<'a>,
}

impl Report {
    pub async fn of(history: &History, repo: &Repo, redactor: &Redactor) -> Result<Self> {
        let (pen, run) = (Pen(redactor), &history.run);
        let sources = Sources { history, repo, pen };
        let branch = Branch::read(sources).await?;
        let disputes = disputes::all(sources);
        let mut concerns = outcomes::concerns(sources);
        concerns.extend(disputes::overruled(&disputes));
        concerns.extend(branch.concerns(sources));
        concerns.extend(changes::concerns(sources, &branch)?);
        concerns.sort_by_key(|concern| concern.kind);
        let is_blocked = |state: &TaskState| state.status() == Status::Blocked;
        Ok(Self {
            answer: Answer::of(history, &branch, &concerns),
            run: history.charter.run.clone(),
            goal: pen.line(&goal(history)),
            branch: pen.line(&history.charter.branch),
            head: branch.head,
            concerns,
            tasks: tasks::all(sources),
            walk: tasks::walk(sources),
            disputes,
            timeline: timeline::of(sources),
            spending: history.spending.clone(),
            models: models(sources),
            is_blocked: run.everything().iter().any(is_blocked)
                || run.failed_final_check().is_some()
                || history.open_asks().next().is_some(),
        })
    }

    /// Whether a task, a plan, a pause or a failed final check waits for the human.
    pub fn has_blocked(&self) -> bool {
        self.is_blocked
    }

    /// One line of plain text, which mentions nobody and names no issue.
    pub fn title(&self) -> String {
        markdown::unlinked(&self.goal.cut(72)).replace("://", ":\u{2060}//")
    }
}

fn models(Sources { history, pen, .. }: Sources<'_>) -> BTreeMap<Role, Vec<Foreign>> {
    let spenders = history
        .lines()
        .iter()
        .filter_map(|line| match &line.record.entry {
            Entry::Spent { role, model, .. } => Some((*role, model)),
            _ => None,
        });
    let mut models = BTreeMap::<_, Vec<_>>::new();
    for (role, model) in spenders.collect::<BTreeSet<_>>() {
        models.entry(role).or_default().push(pen.line(model));
    }
    models
}

/// The first line of the goal, or of the plan, or else the first task's title.
fn goal(history: &History) -> String {
    let charter = &history.charter;
    let wished = charter.wish.iter().map(|wish| &wish.words);
    let titles = charter.plan.tasks.iter().map(|task| &task.title);
    let lines = wished
        .chain([&charter.plan.goal])
        .chain(titles)
        .flat_map(|text| text.lines());
    lines
        .map(|line| crate::text::pattern!(r"^\s*#+\s").replace(line, ""))
        .find(|line| !line.trim().is_empty())
        .map_or_else(|| format!("Run {}", charter.run), Into::into)
}
