//! Begins the journal of one task that stands behind a lone agent.

use std::path::PathBuf;

use serde_json::json;

use super::Solo;
use crate::run::RunOptions;
use autobots_agent::tools::AgentResources;
use autobots_core::baseline::{Baseline, Measure};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_core::hook_event::HookEvent;
use autobots_core::packages::Project;
use autobots_core::places::{DOCS, PlanPlace};
use autobots_core::plan::{Plan, Task, TaskId};
use autobots_core::review::{RunEvent, RunRules};
use autobots_core::text::headline;
use autobots_journal::{Journal, JournalEntry, RunFolder, RunId, RunLock, RunSpec, RunStore};

pub fn no_plan() -> PlanPlace {
    PlanPlace {
        source: PathBuf::new(),
        in_repo: None,
        on_branch: DOCS.into(),
        is_private: false,
    }
}

/// Starts the one task, if the user's hooks allow it.
pub async fn start(journal: &Journal, resources: &AgentResources) -> Result<()> {
    let task = TaskId::new(Solo::TASK);
    let base = journal.read(|history| history.run_spec.start.clone());
    // The rules refuse this on a resume, when the task has begun already.
    let _ = journal.offer(JournalEntry::decided(&task, RunEvent::Started { base }))?;
    let on = HookEvent::TaskStart;
    let details = json!({});
    match resources
        .hooks
        .fire(on, journal, Some(&task), &details)
        .await
        .pop()
    {
        Some(refusal) => Err(Error::pause(refusal)
            .hint("The agent did nothing. Mend what the hook names, then run it again.")),
        None => Ok(()),
    }
}

/// Begins a journal of one task, with no branch of its own.
pub fn begin(
    run_options: &RunOptions,
    (store, lock): (&RunStore, &RunLock),
    prompt: &str,
    baseline: Baseline,
    head: Option<CommitId>,
) -> Result<RunFolder> {
    let repo = &run_options.repo;
    let run = RunId::generate();
    store.folder(&run).create(&[])?;
    let task = Task {
        description: prompt.into(),
        ..Task::titled(TaskId::new(Solo::TASK), headline(prompt, 200))
    };
    let run_spec = RunSpec {
        demos: Vec::new(),
        run,
        plan: Plan {
            goal: "Do what the user asks".into(),
            tasks: vec![task],
            ..Plan::default()
        },
        place: no_plan(),
        rules: RunRules {
            rounds: 1,
            mismatches: 1,
        },
        checkout: repo.root.clone(),
        branch: String::new(),
        branched_from: None,
        jobs: None,
        worktree: repo.root.clone(),
        worktree_git_dir: repo.git_dir.clone(),
        start: head.unwrap_or(CommitId::new("")),
        config: run_options.config.clone(),
        plan_request: None,
    };
    Journal::begin(store, lock, run_spec, baseline)
}

/// A baseline that lists the gate's commands without running them. The permission check then lets them through, and the
/// closing hint offers one to `autobots verify`.
pub fn unmeasured(run_options: &RunOptions, project: &Project) -> Baseline {
    let known =
        autobots_workspace::gate_commands(project, &run_options.settings.verify).into_iter();
    let measures = known.map(|gate| Measure {
        name: gate.name,
        command: gate.command,
        source: gate.source,
        millis: 0,
        passed: 0,
        failure: None,
    });
    Baseline {
        project: project.clone(),
        measures: measures.collect(),
        ..Baseline::default()
    }
}
