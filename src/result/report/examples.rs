//! Each example that the user asked for: how far it was shown, and what its demonstration recorded.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::concern::{Concern, ConcernKind};
use super::tasks::TaskStanding;
use super::words::{Foreign, Quote, count, team, words};
use super::{Report, Sources};
use crate::result::pictures;
use autobots_core::handoff::{RecordedStep, Recording, Trial, TrialResult};
use autobots_core::plan::{ExampleKind, TaskId, TaskKind};
use autobots_core::review::{ExampleState, ReviewStep, Showing, TaskState};
use autobots_core::stored_demo::StoredDemo;
use autobots_journal::{History, JournalEntry, RunFolder};

const MOST_CHANGED: usize = 6;

/// One example, as the report shows it.
pub struct ReportedExample {
    pub task: TaskId,
    pub text: Foreign,
    pub kind: ExampleKind,
    pub state: ExampleState,
    /// Whether its task's work is on the branch.
    pub is_built: bool,
    pub steps: Vec<ReportedStep>,
    pub step_before: Option<ReportedStep>,
    /// Its last step, in the latest replay. A look stays as it was approved.
    pub latest: Option<ReportedStep>,
    pub printed: Option<Quote>,
    pub printed_before: Option<Quote>,
    /// The command, and the Verifier's doubts and hints.
    pub for_engineers: Vec<Quote>,
    /// The paths of its committed pictures: on a computer, on a phone, and before the task.
    pub committed: [Option<String>; 3],
}

impl ReportedExample {
    pub fn words(&self) -> &'static str {
        match self.state {
            ExampleState::Shown => "shown",
            ExampleState::NotShown if self.is_built => "not shown",
            ExampleState::NotShown => "not built yet",
            ExampleState::Failed => "failed",
            ExampleState::ForYourEyes => "for your eyes",
            ExampleState::Approved => "approved by you",
        }
    }
}

/// A page after one step. The pictures are read only when the report is written as a page.
pub struct ReportedStep {
    pub caption: Foreign,
    pub recorded: RecordedStep,
}

/// An earlier demonstration that ends on another picture than it did.
pub struct ChangedPicture {
    pub example: Foreign,
    pub was: Vec<u8>,
    pub is: Vec<u8>,
}

impl Report {
    /// The examples, as `--json` gives them.
    pub fn examples_json(&self) -> Value {
        let examples = self.examples.iter();
        examples
            .map(|it| json!({"task": it.task, "text": it.text.as_str(), "state": it.state}))
            .collect()
    }
}

/// Every replay that held before the journal's line `until`, the oldest first.
fn recordings(history: &History, until: u64) -> impl Iterator<Item = &Recording> {
    let lines = history.lines().iter();
    let trials = lines
        .take_while(move |line| line.record.seq < until)
        .flat_map(|line| {
            match (&line.record.entry, line.record.entry.step()) {
                (JournalEntry::Concluded(check), _) => &check.trials[..],
                // Work that was sent back is not what ships.
                (entry, Some(ReviewStep::Verified { evidence })) => {
                    let state = entry.task().and_then(|task| history.run.get(task));
                    let ships = state.is_some_and(|it| {
                        TaskStanding::of(&history.run, it).is_built()
                            && it.review.work.iter().any(|work| work.tree == evidence.tree)
                    });
                    if ships { &evidence.trials[..] } else { &[] }
                }
                _ => &[],
            }
        });
    trials
        .filter(|trial| trial.result == TrialResult::Holds)
        .flat_map(|trial| trial.recording.as_deref())
}

fn latest_steps(history: &History, until: u64) -> BTreeMap<&str, &RecordedStep> {
    recordings(history, until)
        .filter_map(|it| Some((it.id.as_str(), it.steps.last()?)))
        .collect()
}

/// The tasks that answer for their own work, and are not skipped.
fn deciders(history: &History) -> impl Iterator<Item = &TaskState> {
    let run = &history.run;
    run.tasks().iter().filter(|state| {
        let standing = TaskStanding::of(run, state);
        run.decider(state).task.id == state.task.id
            && !matches!(
                standing,
                TaskStanding::Skipped | TaskStanding::Undone | TaskStanding::Ticked
            )
    })
}

pub fn all(sources: Sources<'_>) -> Vec<ReportedExample> {
    let history = sources.history;
    let latest = latest_steps(history, u64::MAX);
    let mut examples = Vec::new();
    for state in deciders(history) {
        let is_built = TaskStanding::of(&history.run, state).is_built();
        for (showing, number) in history.run.showings(state).into_iter().zip(1..) {
            let is_outdated = showing
                .demo
                .is_some_and(|demo| history.run.has_retired(&demo.command));
            // An example that was drawn beside hidden probes could give one away.
            let is_hidden = !is_built && showing.demo.is_none() && state.task.examples.is_empty();
            let is_another_tasks = !is_built && *showing.task != state.task.id;
            if (showing.is_owed || showing.demo.is_some())
                && !is_outdated
                && !is_hidden
                && !is_another_tasks
            {
                examples.push(example(sources, state, &showing, number, &latest));
            }
        }
    }
    examples
}

fn example(
    sources: Sources<'_>,
    state: &TaskState,
    showing: &Showing<'_>,
    number: usize,
    latest: &BTreeMap<&str, &RecordedStep>,
) -> ReportedExample {
    let Sources { history, pen, .. } = sources;
    let is_built = TaskStanding::of(&history.run, state).is_built();
    let recording = showing.trial.and_then(|trial| trial.recording.as_deref());
    let is_its = |trial: &Trial| {
        trial
            .recording
            .as_ref()
            .zip(recording)
            .is_some_and(|(one, own)| one.id == own.id)
    };
    let broke = history
        .run
        .failed_final_check()
        .and_then(|check| check.failures().find(|trial| is_its(trial)));
    let reached = match showing.state() {
        _ if broke.is_some() => ExampleState::Failed,
        ExampleState::Failed => ExampleState::Failed,
        _ if !is_built => ExampleState::NotShown,
        ExampleState::ForYourEyes if history.has_approved(showing.task) => ExampleState::Approved,
        reached => reached,
    };
    let trial = broke.or(showing.trial);
    let seen = trial.and_then(|trial| trial.recording.as_deref());
    let step = |recorded: &RecordedStep| ReportedStep {
        caption: pen.line(&recorded.caption),
        recorded: recorded.clone(),
    };
    // A step that only looks at the page shares the picture of the one before it.
    let is_same = |one: &RecordedStep, next: &RecordedStep| {
        (&one.desktop, &one.phone) == (&next.desktop, &next.phone)
    };
    let together = |same: &[RecordedStep]| ReportedStep {
        caption: pen
            .prose(
                "",
                &Vec::from_iter(same.iter().map(|it| &*it.caption)).join(". "),
            )
            .text,
        recorded: same[0].clone(),
    };
    let steps = seen.iter().flat_map(|it| it.steps.chunk_by(is_same));
    let steps = Vec::from_iter(steps.map(together));
    let printed = |label, output: &str| {
        (steps.is_empty() && !output.trim().is_empty()).then(|| pen.verbatim(label, output))
    };
    let mut for_engineers = Vec::from_iter(
        showing
            .demo
            .map(|demo| pen.verbatim("The demonstration", &demo.command)),
    );
    let notes = recording
        .iter()
        .flat_map(|it| [&it.detail].into_iter().chain(&it.hints));
    for_engineers.extend(
        notes
            .filter(|note| !note.is_empty())
            .map(|note| pen.prose("The Verifier found", note)),
    );
    let step_before = recording.and_then(|it| it.step_before.as_ref());
    let path = StoredDemo::path_of(&history.run_spec.run, &state.task.id, number);
    let mut committed = StoredDemo::pictures_of(&path)
        .map(|path| (is_built && showing.holds() && !steps.is_empty()).then_some(path));
    committed[2].take_if(|_| step_before.is_none());
    ReportedExample {
        task: showing.task.clone(),
        text: pen.prose("", &showing.example.text).text,
        kind: showing.example.kind,
        state: reached,
        is_built,
        step_before: step_before.map(step),
        latest: recording
            .and_then(|it| match history.approval_of(showing.task) {
                Some(at) if reached == ExampleState::Approved => {
                    latest_steps(history, at).remove(it.id.as_str())
                }
                _ => latest.get(it.id.as_str()).copied(),
            })
            .map(step),
        printed: trial.and_then(|trial| printed("What it printed", &trial.run.as_ref()?.output)),
        printed_before: recording
            .and_then(|it| printed("Before this task", &it.run_before.as_ref()?.output)),
        steps,
        for_engineers,
        committed,
    }
}

/// The demonstrations, of this run or of earlier ones, whose picture later work has changed.
pub fn changed_pictures(
    Sources {
        history, repo, pen, ..
    }: Sources<'_>,
    folder: &RunFolder,
) -> Vec<ChangedPicture> {
    let latest = latest_steps(history, u64::MAX);
    let inherited = history.run_spec.demos.iter().map(|demo| {
        let [path, ..] = StoredDemo::pictures_of(&demo.path);
        (
            demo.example.clone(),
            &demo.command,
            repo.file(&history.run_spec.start, &path).ok().flatten(),
        )
    });
    let own = deciders(history)
        .flat_map(|state| history.run.showings(state))
        .filter_map(|showing| {
            let first = showing.trial?.recording.as_ref()?.steps.last()?;
            Some((
                showing.example.text,
                &showing.demo?.command,
                pictures::read(folder, &first.desktop),
            ))
        });
    let changed = inherited.chain(own).filter_map(|(example, command, was)| {
        let is = pictures::read(
            folder,
            &latest.get(Recording::id_of(command).as_str())?.desktop,
        )?;
        let was = was.filter(|was| pictures::differ(was, &is))?;
        Some(ChangedPicture {
            example: pen.line(&example),
            was,
            is,
        })
    });
    changed.take(MOST_CHANGED).collect()
}

pub fn concerns(sources: Sources<'_>, examples: &[ReportedExample]) -> Vec<Concern> {
    let Sources { history, pen, .. } = sources;
    let that_are = |state| {
        examples
            .iter()
            .filter(move |it| it.is_built && it.state == state)
    };
    let texts = |state| Vec::from_iter(that_are(state).map(|it| pen.line(it.text.as_str())));
    let mut concerns = Vec::new();
    let failed = texts(ExampleState::Failed);
    // The final check's own concern names what broke later.
    if history.run.failed_final_check().is_none() {
        let headline = words![count(failed.len(), "example"), " did not come true"];
        let concern = Concern::new(
            ConcernKind::DemoFailed,
            headline,
            "It was tried as a user would try it, and it failed.",
        );
        concerns.extend(
            concern
                .then(words![
                    "Ask for a fix with ",
                    team("replan \"what is wrong\"")
                ])
                .listing(failed),
        );
    }
    let unshown = Vec::from_iter(not_shown(history).iter().map(|text| pen.line(text)));
    let headline = words![
        count(unshown.len(), "thing"),
        " that nothing has shown to work"
    ];
    let concern = Concern::new(
        ConcernKind::NotShown,
        headline,
        "It may well work, but no demonstration of it counts as proof.",
    );
    concerns.extend(
        concern
            .then(words!["Try it yourself with ", team("try")])
            .listing(unshown),
    );

    for state in history
        .run
        .tasks()
        .iter()
        .filter(|it| !history.has_approved(&it.task.id))
    {
        let id = &state.task.id;
        let approve = || team(&format!("approve {}", pen.argument(id)));
        let looks = that_are(ExampleState::ForYourEyes).filter(|it| it.task == *id);
        let look = Concern::new(
            ConcernKind::ForYourEyes,
            words![
                "Does this look right? Task ",
                pen.id(id),
                ": ",
                pen.line(&state.task.title)
            ],
            "Only you can say.",
        )
        .then(words![
            "If it does, run ",
            approve(),
            ". If not, say what to change with ",
            team("replan \"…\"")
        ])
        .listing(looks.map(|it| pen.line(it.text.as_str())));
        let work = state
            .review
            .work
            .iter()
            .filter(|_| TaskStanding::of(&history.run, state).is_built());
        let unasked = Concern::new(
            ConcernKind::Unasked,
            words![
                "Did you want this too? Task ",
                pen.id(id),
                " changed more than you asked for"
            ],
            "It ships with the rest.",
        )
        .then(words![
            "If that is fine, run ",
            approve(),
            ". If not, have it put back with ",
            team("replan \"…\"")
        ])
        .listing(
            work.flat_map(|work| &work.unasked)
                .map(|text| pen.line(text)),
        );
        concerns.extend(look.into_iter().chain(unasked).map(|concern| Concern {
            task: Some(id.clone()),
            ..concern
        }));
    }
    concerns
}

/// The built work of a run that has no demonstration: examples, and each task that changes an application and has none.
pub fn not_shown(history: &History) -> Vec<String> {
    let mut texts = Vec::new();
    for state in deciders(history).filter(|it| TaskStanding::of(&history.run, it).is_built()) {
        let showings = history.run.showings(state);
        let in_application = state
            .review
            .evidence
            .as_ref()
            .is_some_and(|it| it.in_application);
        if showings.is_empty() && in_application && state.kind() == TaskKind::Behaviour {
            texts.push(state.task.title.clone());
        }
        let lacking = showings
            .into_iter()
            .filter(|it| it.is_owed && it.state() == ExampleState::NotShown);
        texts.extend(lacking.map(|it| it.example.text));
    }
    texts
}
