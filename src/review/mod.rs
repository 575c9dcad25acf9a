//! The rules, as a pure state machine: `apply` takes an event and `actions` says what to do.
//!
//! Nothing here knows of I/O, the clock or async.

mod cycle;
mod earlier;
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

pub use cycle::{Phase, Review};
pub use earlier::{EarlierCheck, FinalCheck};
pub use finding::{Finding, Origin, Standing};
pub use plan_edit::PlanEdit;
pub use probes::WITHHELD;
pub use run::{Event, Run, Status, TaskState};
pub use schedule::Action;
pub use step::{Acceptance, Approval, Effect, Kind, Outcome, Refused, Rules, Step};
