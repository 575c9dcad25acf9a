//! What a journal line can say. This is a stored format: add to it, and change nothing.

use std::fmt;
use std::path::PathBuf;

use autobots_core::stored_demo::StoredDemo;
use chrono::{DateTime, SubsecRound, Utc};
use serde::{Deserialize, Serialize};

use super::{Ask, AskId, Settlement, SubagentKind, SubagentStatus};
use autobots_core::baseline::{Baseline, Measurement};
use autobots_core::gate_run::GateRun;

use autobots_core::handoff::{CommitId, Role, Transcript};
use autobots_core::hook_event::HookEvent;
use autobots_core::logged_commit::LoggedCommit;
use autobots_core::places::PlanPlace;
use autobots_core::plan::{Plan, TaskId};
use autobots_core::review::{FinalCheck, PlanEdit, ReviewStep, RunEvent, RunRules};
use autobots_core::text::digest;
use autobots_core::usage::TokenUsage;

pub const VERSION: u32 = 1;

/// One line as it is stored: the format's version, the line's number, its time and its entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub v: u32,
    pub seq: u64,
    pub at: DateTime<Utc>,
    pub entry: JournalEntry,
}

impl Record {
    pub(super) fn now(seq: u64, entry: JournalEntry) -> Self {
        Self {
            v: VERSION,
            seq,
            at: Utc::now().trunc_subsecs(3),
            entry,
        }
    }
}

/// All that a journal line can record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalEntry {
    Begun {
        #[serde(rename = "charter")]
        run_spec: Box<RunSpec>,
        baseline: Box<Baseline>,
    },
    /// An event for the rules, and the model behind it, if any.
    Decided {
        task: TaskId,
        model: Option<String>,
        event: RunEvent,
    },
    /// Something on the record that decides nothing.
    Remarked {
        task: TaskId,
        role: Role,
        model: Option<String>,
        remark: Remark,
    },
    /// How the checks came out on this task's latest work. This line comes just before the evidence on that work.
    Measured {
        task: TaskId,
        measurement: Box<Measurement>,
    },
    Concluded(FinalCheck),
    /// The gate ran on a commit of the branch or of its target, apart from any task.
    Gated(Box<GateRun>),
    /// `team land` checked the branch at `work`, merged into its target at `onto`.
    MergeTried {
        work: CommitId,
        onto: CommitId,
        failures: Vec<String>,
    },
    /// `team land --anyway` made `commit`, and is about to move the target to it.
    LandedAnyway {
        into: String,
        commit: CommitId,
        despite: Vec<String>,
    },
    Spent {
        task: TaskId,
        role: Role,
        model: String,
        usage: TokenUsage,
        /// At the price that held then. `None` if there was none.
        #[serde(default)]
        dollars: Option<f64>,
        /// A subscription paid, so nobody is charged `dollars`.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        notional: bool,
    },
    Delegated {
        task: TaskId,
        role: Role,
        kind: SubagentKind,
        brief: String,
    },
    /// `subagent` is the number of the line that started it.
    Returned {
        task: TaskId,
        subagent: u64,
        status: SubagentStatus,
        report: String,
    },
    /// The user's hooks for the boundary that `line` crossed have run.
    Hooked {
        on: HookEvent,
        line: u64,
    },
    /// Time at work since the last such line.
    Worked {
        millis: u64,
    },
    /// A role waits for the human's yes or no.
    Asked {
        task: TaskId,
        role: Role,
        ask: Ask,
    },
    Settled {
        task: TaskId,
        ask: AskId,
        settlement: Settlement,
    },
    /// The human's words for a role. They go into the trail of `task`.
    Steered {
        task: TaskId,
        role: Role,
        text: String,
    },
    /// The role was given the words of that line, while at work on `task`.
    Heard {
        task: TaskId,
        role: Role,
        steered: u64,
    },
    /// Commits that someone else put on the branch, before `task` or after the last.
    Adopted {
        task: Option<TaskId>,
        commits: Vec<LoggedCommit>,
        /// How the project's checks stand with them, if they changed any code.
        baseline: Option<Box<Baseline>>,
    },
    /// The start was measured again before `task`, because its checks could not run.
    Prepared {
        task: TaskId,
        baseline: Box<Baseline>,
        /// The settings that the set-up assignment found, as TOML.
        settings: Option<String>,
    },
    /// The human asks for the planning cycle `task`.
    #[serde(rename = "wished")]
    PlanRequested {
        task: TaskId,
        #[serde(rename = "wish")]
        plan_request: PlanRequest,
    },
    /// The human changed a plan's file during the run. `plan` is its path, or empty for their own.
    PlanEdited {
        plan: String,
        edit: Box<PlanEdit>,
    },
    /// The file of a proposed plan, as the human had left it when they asked for a revision.
    TypedOver {
        task: TaskId,
        text: String,
    },
    /// The human is content with how an accepted task looks, and with what else it changed.
    WorkApproved {
        task: TaskId,
    },
}

impl JournalEntry {
    pub fn decided(task: &TaskId, event: RunEvent) -> Self {
        Self::Decided {
            task: task.clone(),
            model: None,
            event,
        }
    }

    pub fn stepped(task: &TaskId, turn: u32, model: Option<&str>, step: ReviewStep) -> Self {
        let event = RunEvent::Stepped {
            turn,
            step: Box::new(step),
        };
        Self::Decided {
            task: task.clone(),
            model: model.map(str::to_owned),
            event,
        }
    }

    pub fn step(&self) -> Option<&ReviewStep> {
        match self {
            Self::Decided {
                event: RunEvent::Stepped { step, .. },
                ..
            } => Some(step),
            _ => None,
        }
    }

    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Begun { .. } | Self::Concluded(_) | Self::Worked { .. } => None,
            Self::Hooked { .. } | Self::Gated(_) => None,
            Self::MergeTried { .. } | Self::LandedAnyway { .. } => None,
            Self::Adopted { task, .. } => task.as_ref(),
            Self::PlanEdited { edit, .. } => Some(edit.task()),
            Self::Decided { task, .. }
            | Self::Remarked { task, .. }
            | Self::Measured { task, .. }
            | Self::Prepared { task, .. }
            | Self::Delegated { task, .. }
            | Self::Returned { task, .. }
            | Self::Asked { task, .. }
            | Self::Settled { task, .. }
            | Self::Steered { task, .. }
            | Self::Heard { task, .. }
            | Self::PlanRequested { task, .. }
            | Self::TypedOver { task, .. }
            | Self::WorkApproved { task }
            | Self::Spent { task, .. } => Some(task),
        }
    }
}

/// Something that is put on a task's record and decides nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remark {
    ToHuman(String),
    Note(String),
    /// Changes outside the Generator's territory, which were left out of its candidate.
    Dropped(Vec<String>),
    Denied(super::DeniedCall),
    HooksRejected(Transcript),
    HooksChanged(Vec<String>),
    /// Why the role has another model than its usual one, in Autobots' own words.
    Routed(String),
    /// One of the user's hooks kept a tool call from running.
    HookDenied {
        call: String,
        reason: String,
    },
    HookChanged {
        hook: String,
        from: String,
        to: String,
    },
}

/// What a run was asked to do, fixed at its start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSpec {
    pub run: RunId,
    pub plan: Plan,
    pub place: PlanPlace,
    pub rules: RunRules,
    /// Where the user stood, and where settings are read from.
    pub checkout: PathBuf,
    pub branch: String,
    pub worktree: PathBuf,
    pub worktree_git_dir: PathBuf,
    pub start: CommitId,
    /// The branch that the user stood on, if the team made one of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branched_from: Option<String>,
    /// The `--config` file, which a resume reads again unless it is given another.
    pub config: Option<PathBuf>,
    /// `--jobs`, which holds for a resume unless it is given again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jobs: Option<u32>,
    /// The goal, if the team is to write the plan. `plan` then has no tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "wish")]
    pub plan_request: Option<PlanRequest>,
    /// The demonstrations that `start` holds, which all of the run's work must keep true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub demos: Vec<StoredDemo>,
}

/// A goal, or the feedback that asks for the next plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanRequest {
    pub words: String,
    pub skips_interview: bool,
    /// The plan that the Plan-Critic accepts is built without being shown first.
    pub approves: bool,
    /// The number of the forge's issue that the words come from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub issue: Option<u64>,
}

impl RunSpec {
    /// Whether it began from a plan file, and not from a goal or an errand.
    pub fn has_users_plan(&self) -> bool {
        self.plan_request.is_none() && self.plan.tasks.iter().all(|task| task.errand.is_none())
    }

    /// Where a task's work is kept until it is accepted.
    pub fn work_ref(&self, task: &TaskId) -> String {
        format!("refs/autobots/{}/{}", self.run, task.file_name())
    }
}

/// The name of a run, which begins with the time of its start.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RunId(pub(super) String);

impl RunId {
    /// A new id, which sorts by time. The suffix keeps apart runs that start in the same second.
    pub fn generate() -> Self {
        let now = Utc::now();
        let suffix = digest(format!("{now:?} {}", std::process::id()));
        Self(format!("{}-{}", now.format("%Y%m%d-%H%M%S"), &suffix[..4]))
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
