//! The rules, as a pure state machine: [`Run::apply`] takes an event and [`Run::actions`] says what to do.
//!
//! A [`Run`] holds a [`TaskState`] for each task, and each of those a [`Review`], which a [`ReviewStep`] moves on. Read
//! `step.rs` for what can happen, `cycle.rs` for one task's loop, then `run.rs` and `schedule.rs` for the plan.
//!
//! Nothing here knows of I/O, the clock or async.

mod cycle;
mod demos;
mod earlier;
mod errands;
mod finding;
mod plan_edit;
mod planning;
mod probes;
mod rebasing;
mod run;
mod schedule;
mod step;
#[cfg(test)]
mod tests;
mod weighing;

pub use cycle::{Review, ReviewPhase};
pub use demos::{ExampleState, Showing};
pub use earlier::{EarlierCheck, FinalCheck};
pub use finding::{Finding, FindingOrigin, FindingStanding};
pub use plan_edit::PlanEdit;
pub use probes::WITHHELD;
pub use run::{Run, RunEvent, TaskState, TaskStatus};
pub use schedule::NextAction;
pub use step::{
    Acceptance, Approval, ReviewKind, ReviewStep, RuleViolation, RunRules, StepEffect, TaskOutcome,
};
