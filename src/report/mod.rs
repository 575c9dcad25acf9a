//! A branch, for a reader who has two minutes: one value, drawn from the journal and git, and three ways to show it.
//!
//! `Report::against` gives the one answer to "can I ship this?". A run's exit code and last notice, `land` and `pr` obey it.
//!
//! A report may be published, so it holds nothing of a live probe but its name.

mod answer;
mod branch;
mod changes;
mod concern;
mod dependencies;
mod disputes;
mod earlier_runs;
mod gates;
mod html;
mod markdown;
mod outcomes;
mod target;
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
use crate::text::Redactor;
pub use answer::{Answer, Ship};
use branch::Branch;
use concern::{Concern, Kind};
use disputes::Dispute;
use earlier_runs::EarlierRuns;
pub use gates::GateComparison;
pub use markdown::unlinked;
pub use target::TargetBranch;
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
    /// Their names stay out of a pull request.
    uncommitted: Vec<Foreign>,
}

/// What each part of a report is drawn from.
#[derive(Clone, Copy)]
struct Sources<'a> {
    history: &'a History,
    repo: &'a Repo,
    target: &'a TargetBranch,
    pen: Pen<'a>,
}

impl Report {
    /// Against the run's usual target, read where the run was started.
    pub async fn of_run(history: &History, redactor: &Redactor) -> Result<Self> {
        let repo = match Repo::discover(&history.charter.checkout).await {
            Ok(repo) => repo,
            Err(_) => Repo::discover(&history.charter.worktree).await?,
        };
        Self::of(history, &repo, redactor).await
    }

    /// Against the run's usual target.
    pub async fn of(history: &History, repo: &Repo, redactor: &Redactor) -> Result<Self> {
        let target = TargetBranch::of(repo, &history.charter).await?;
        Self::against(history, repo, &target, redactor).await
    }

    pub async fn against(
        history: &History,
        repo: &Repo,
        target: &TargetBranch,
        redactor: &Redactor,
    ) -> Result<Self> {
        redactor.learn_private(&history.private);
        let pen = Pen(redactor);
        let sources = Sources {
            history,
            repo,
            target,
            pen,
        };
        let branch = Branch::read(sources).await?;
        let earlier = match &branch.head {
            Some(head) => EarlierRuns::read(sources, head).await?,
            None => EarlierRuns::default(),
        };
        let start = earlier.start.as_ref().unwrap_or(&history.charter.start);
        let disputes = disputes::all(sources);
        let mut concerns = outcomes::concerns(sources);
        concerns.extend(disputes::overruled(&disputes));
        concerns.extend(branch.concerns(sources));
        concerns.extend(gates::concerns(sources, &branch));
        concerns.extend(gates::landing(sources, &branch));
        concerns.extend(earlier.concerns(sources));
        concerns.extend(changes::concerns(sources, &branch, start)?);
        concerns.sort_by_key(|concern| concern.kind);
        Ok(Self {
            answer: Answer::of(history, &branch, earlier.built(), &concerns),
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
            uncommitted: branch.uncommitted.iter().map(|it| pen.line(it)).collect(),
        })
    }

    /// Whether the answer waits for the gate, on code that has not changed since the final check.
    pub fn awaits_gate(&self) -> bool {
        self.concerns.iter().any(|it| it.kind == Kind::GateDue)
    }

    /// The answer if it is against landing, and each reason for it, in words that mention nobody.
    pub fn objection_to_landing(&self, takes_unfinished: bool) -> Option<(Ship, Vec<String>)> {
        // A landing tries the merged result again, so an earlier try decides nothing.
        let is_excused =
            |kind: Kind| kind == Kind::MergeFailed || takes_unfinished && kind.is_work_left();
        let standing: Vec<_> = self
            .concerns
            .iter()
            .filter(|it| !it.kind.ship().goes_ahead() && !is_excused(it.kind))
            .collect();
        let reason = |concern: &&Concern| {
            let items = concern.items.iter().take(5).map(|item| item.cut(120));
            let headline = terminal::sentence(&concern.headline);
            markdown::unlinked(&Vec::from_iter([headline].into_iter().chain(items)).join("; "))
        };
        Some((
            standing.first()?.kind.ship(),
            standing.iter().map(reason).collect(),
        ))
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
    let titles = history.run.tasks().iter().map(|state| &state.task.title);
    let lines = wished
        .chain([&charter.plan.goal])
        .filter(|_| !charter.place.stays_private())
        .chain(titles)
        .flat_map(|text| text.lines());
    lines
        .map(|line| crate::text::pattern!(r"^\s*#+\s").replace(line, ""))
        .find(|line| !line.trim().is_empty())
        .map_or_else(|| format!("Run {}", charter.run), Into::into)
}
