//! A branch, for a reader who has two minutes: one value, drawn from the journal and git, and three ways to show it.
//!
//! `Report::against` gives the one answer to "can I ship this?". A run's exit code and last notice,
//! `land` and `pr` obey it.
//!
//! A report may be published, so it holds nothing of a live probe but its name.

mod answer;
mod branch;
mod changes;
mod concern;
mod dependencies;
mod disputes;
mod earlier_runs;
mod examples;
mod gates;
mod html;
mod markdown;
mod outcomes;
mod survey;
mod target;
mod tasks;
mod terminal;
#[cfg(test)]
mod tests;
mod timeline;
mod words;

use std::collections::{BTreeMap, BTreeSet};

pub use answer::{Ship, ShipAnswer};
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, Role};
use autobots_core::plan::ExampleKind;
use autobots_core::review::ExampleState;
use autobots_core::text::Redactor;
use autobots_git::Repo;
use autobots_journal::{History, JournalEntry, RunFolder, RunId, RunStore, Spending};
use branch::Branch;
use concern::{Concern, ConcernKind};
use disputes::Dispute;
use earlier_runs::EarlierRuns;
use examples::{ChangedPicture, ReportedExample};
pub use gates::GateComparison;
pub use html::{STYLE, image};
pub use markdown::unlinked;
pub use survey::survey;
pub use target::TargetBranch;
pub use tasks::TaskStanding;
use tasks::{ReportedTask, Walk};
use timeline::Moment;
use words::{Foreign, Pen, Words, team, words};

/// Everything that is said of a run's branch, ready to be shown as a page, as markdown or at a terminal.
pub struct Report {
    pub answer: ShipAnswer,
    run: RunId,
    goal: Foreign,
    branch: Foreign,
    /// The commit that the report describes, if the repo still has it.
    head: Option<CommitId>,
    /// What needs the reader, the riskiest first.
    concerns: Vec<Concern>,
    /// What an engineer might like to know. It decides nothing.
    notes: Vec<Concern>,
    examples: Vec<ReportedExample>,
    changed_pictures: Vec<ChangedPicture>,
    assumed: Vec<Foreign>,
    left_out: Vec<Foreign>,
    /// The user has asked for small changes, which the plan knows nothing of.
    has_errands: bool,
    /// Where the local page serves the pictures. With none, they are written into the page, which then has no buttons.
    pub pictures_at: Option<String>,
    /// Holds the pictures.
    folder: RunFolder,
    tasks: Vec<ReportedTask>,
    walk: Option<Walk>,
    disputes: Vec<Dispute>,
    timeline: Vec<Moment>,
    spending: Spending,
    models: BTreeMap<Role, Vec<Foreign>>,
    /// The files with uncommitted edits. Their names stay out of a pull request.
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
    /// As `of`, in the checkout where the run was started, or else in its worktree.
    pub async fn of_run(history: &History, redactor: &Redactor) -> Result<Self> {
        let repo = match Repo::discover(&history.run_spec.checkout).await {
            Ok(repo) => repo,
            Err(_) => Repo::discover(&history.run_spec.worktree).await?,
        };
        Self::of(history, &repo, redactor).await
    }

    /// The report against the run's usual target, which `TargetBranch::of` finds.
    pub async fn of(history: &History, repo: &Repo, redactor: &Redactor) -> Result<Self> {
        let target = TargetBranch::of(repo, &history.run_spec).await?;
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
        let start = earlier.start.as_ref().unwrap_or(&history.run_spec.start);
        let disputes = disputes::all(sources);
        let mut concerns = outcomes::concerns(sources);
        concerns.extend(disputes::overruled(&disputes));
        concerns.extend(branch.concerns(sources));
        concerns.extend(gates::concerns(sources, &branch));
        concerns.extend(gates::landing(sources, &branch));
        concerns.extend(earlier.concerns(sources));
        let (changes, notes) = changes::concerns(sources, &branch, start)?;
        concerns.extend(changes);
        let examples = examples::all(sources);
        concerns.extend(examples::concerns(sources, &examples));
        let folder = RunStore::of(&repo.git_dir).folder(&history.run_spec.run);
        let plan = history.in_force().map(|(_, proposal)| &proposal.submission);
        concerns.sort_by_key(|concern| concern.kind);
        Ok(Self {
            answer: ShipAnswer::of(history, &branch, earlier.built(), &concerns, &examples),
            run: history.run_spec.run.clone(),
            goal: pen.line(&goal(history)),
            branch: pen.line(&history.run_spec.branch),
            head: branch.head,
            concerns,
            notes,
            examples,
            changed_pictures: examples::changed_pictures(sources, &folder),
            assumed: plan
                .iter()
                .flat_map(|it| it.assumed())
                .map(|(_, text)| pen.line(&text))
                .collect(),
            left_out: plan
                .iter()
                .flat_map(|it| it.non_goals())
                .map(|text| pen.line(&text))
                .collect(),
            has_errands: history
                .run
                .tasks()
                .iter()
                .any(|it| it.task.errand.is_some()),
            pictures_at: None,
            folder,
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
        self.concerns
            .iter()
            .any(|it| it.kind == ConcernKind::GateDue)
    }

    /// The answer if it is against landing, and each reason for it, in words that mention nobody.
    pub fn objection_to_landing(&self, takes_unfinished: bool) -> Option<(Ship, Vec<String>)> {
        // `team land` tries the merged result again, so an earlier failed try decides nothing.
        let is_excused = |kind: ConcernKind| {
            kind == ConcernKind::MergeFailed || takes_unfinished && kind.is_work_left()
        };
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

    /// What the owner should do now.
    fn next_step(&self) -> Words {
        let worst = self
            .concerns
            .iter()
            .find(|it| !it.kind.is_for_engineers() && it.kind.ship() == self.answer.ship);
        match worst.filter(|it| !it.next.is_empty()) {
            Some(worst) => [worst.headline.clone(), words![". "], worst.next.clone()].concat(),
            None if self.answer.ship == Ship::Nothing => {
                words!["Ask for something with ", team("replan \"what you want\"")]
            }
            None if self.answer.ship.goes_ahead() => words![
                "Try it with ",
                team("try"),
                ". To keep it, run ",
                team("land")
            ],
            None => words!["See where the run stands with ", team("status")],
        }
    }

    /// The examples whose picture could stand for the app. A look that awaits its approval comes first. An email, a
    /// refusal and an approved look, whose picture may be old, do so only if nothing else can.
    fn cover_examples(&self) -> Vec<&ReportedExample> {
        let fitness = |example: &ReportedExample| {
            let mut captions = example.steps.iter().map(|it| it.caption.as_str());
            let place = self.tasks.iter().position(|task| task.id == example.task);
            (
                example.state == ExampleState::ForYourEyes,
                !captions.any(|caption| caption.contains("/view/")),
                example.state != ExampleState::Approved,
                example.kind != ExampleKind::Forbidden,
                place.filter(|_| example.state == ExampleState::Approved),
            )
        };
        let pictured = self
            .examples
            .iter()
            .filter(|it| it.is_built && it.latest.is_some());
        let best = pictured.clone().map(fitness).max();
        pictured.filter(|it| Some(fitness(it)) == best).collect()
    }

    /// A title for the pull request: one line of plain text, which mentions nobody and links to no issue.
    pub fn title(&self) -> String {
        markdown::unlinked(&self.goal.cut(72)).replace("://", ":\u{2060}//")
    }
}

fn models(Sources { history, pen, .. }: Sources<'_>) -> BTreeMap<Role, Vec<Foreign>> {
    let spenders = history
        .lines()
        .iter()
        .filter_map(|line| match &line.record.entry {
            JournalEntry::Spent { role, model, .. } => Some((*role, model)),
            _ => None,
        });
    let mut models = BTreeMap::<_, Vec<_>>::new();
    for (role, model) in spenders.collect::<BTreeSet<_>>() {
        models.entry(role).or_default().push(pen.line(model));
    }
    models
}

/// The first line of the goal, or of the plan, or else the first task's title.
pub fn goal(history: &History) -> String {
    let run_spec = &history.run_spec;
    let requested = run_spec.plan_request.iter().map(|request| &request.words);
    let titles = history.run.tasks().iter().map(|state| &state.task.title);
    let lines = requested
        .chain([&run_spec.plan.goal])
        .filter(|_| !run_spec.place.stays_private())
        .chain(titles)
        .flat_map(|text| text.lines());
    lines
        .map(|line| autobots_core::text::pattern!(r"^\s*#+\s").replace(line, ""))
        .find(|line| !line.trim().is_empty())
        .map_or_else(|| format!("Run {}", run_spec.run), Into::into)
}
