//! The rules of Autobots, and the types that roles hand to each other or that the journal stores.
//!
//! Start with [`review::Run`], the state machine of a whole plan: `apply` takes an event, and `actions` says what to do
//! next. Each task in it has a [`review::Review`], the loop of hand-off, evidence, verdict and ruling. [`handoff`] has
//! the values that cross between roles, [`plan`] reads a plan file into tasks, and [`baseline`] holds how the project's
//! own checks stood before a task. [`text`] and [`error`] serve every other crate.
//!
//! This crate is pure. It opens no file, reads no clock or environment, runs nothing async, and uses no other crate of
//! Autobots, so the same events always lead to the same state, and a run can be replayed from its journal.
//!
//! Take care with two kinds of type. Many that derive `Serialize` are stored in journals, so a renamed field needs
//! `#[serde(rename)]`. The doc comments of those that derive `JsonSchema` are text that a model reads.
//!
//! The one look at the machine is in `Redactor::is_secret`, which asks whether a value is the path of a file.

pub mod baseline;
pub mod error;
pub mod gate_run;
pub mod handoff;
pub mod hook_event;
pub mod logged_commit;
pub mod packages;
pub mod places;
pub mod plan;
pub mod review;
pub mod skill_card;
pub mod stored_demo;
pub mod territory;
pub mod text;
pub mod usage;
