//! Finds what a hand-off changes beyond its task, which the user is then asked about.

use ignore::gitignore::GitignoreBuilder;

use crate::result::report::survey;
use crate::team::context::RunContext;
use autobots_agent::tools::AgentContext;
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, Completion};
use autobots_core::plan::Task;
use autobots_core::text::{headline, listed, pattern};
use autobots_syntax::unasked::unasked;
use autobots_syntax::{FileChange, FileKind};

const MOST_NAMED: usize = 10;

/// Sentences for the user.
pub struct BeyondTask {
    /// Deleted files, and changed settings of access, deployment or data. The Generator is asked about these first.
    pub grave: Vec<String>,
    pub outside_paths: Option<String>,
}

pub fn beyond_task(
    context: &RunContext,
    agent: &AgentContext,
    completion: &Completion,
    (base, work): (&CommitId, &CommitId),
) -> Result<BeyondTask> {
    let (tasks, asked) = agent.view(|history, state| {
        let covered = completion
            .covers
            .iter()
            .flatten()
            .filter_map(|id| history.run.get(id));
        let tasks = Vec::from_iter([state].into_iter().chain(covered).map(|it| it.task.clone()));
        let answers = state.review.answers.iter().map(|it| it.answer.clone());
        let steering = history
            .steering
            .values()
            .filter(|it| it.heard_on.contains(&state.task.id));
        let words = tasks
            .iter()
            .map(Task::own_words)
            .chain(answers)
            .chain(steering.map(|it| it.text.clone()));
        let asked = Vec::from_iter(words).join("\n");
        (tasks, asked)
    });
    let mut files = survey(&context.repo, base, work, &context.territory.records)?;
    let outside_paths = outside(&tasks, &files);
    // A file that this run made is the team's to take away again.
    let start = &context.run_spec.start;
    files.retain(|file| {
        file.new.is_some()
            || context
                .repo
                .file(start, &file.path)
                .is_ok_and(|it| it.is_some())
    });
    let mut grave = unasked(&files, &asked);
    grave.truncate(MOST_NAMED);
    Ok(BeyondTask {
        grave,
        outside_paths,
    })
}

/// Any task may add tests and dependencies.
fn outside(tasks: &[Task], files: &[FileChange]) -> Option<String> {
    let mut patterns = GitignoreBuilder::new("");
    for task in tasks {
        task.paths.first()?;
        for path in &task.paths {
            patterns
                .add_line(None, path.trim_start_matches("./"))
                .ok()?;
        }
    }
    let patterns = patterns.build().ok()?;
    let is_bookkeeping = pattern!(r"lock|(?:^|/)(?:\.gitignore|go\.sum)$");
    let strays = files.iter().filter(|file| {
        !matches!(file.kind, FileKind::Test | FileKind::Manifest)
            && (file.kind == FileKind::Code || !is_bookkeeping.is_match(&file.path))
            && !patterns
                .matched_path_or_any_parents(&file.path, false)
                .is_ignore()
    });
    let strays = Vec::from_iter(
        strays
            .take(MOST_NAMED)
            .map(|file| headline(&file.path, 100)),
    );
    (!strays.is_empty()).then(|| {
        format!(
            "The plan did not expect this task to change {}.",
            listed(strays)
        )
    })
}
