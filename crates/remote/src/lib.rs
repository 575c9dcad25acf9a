//! Runs the Verifier's jobs on other machines. Only a build with the `workers` feature has this crate.
//!
//! Jobs go to `autobots worker` processes through Temporal, and their commits through a git remote. Temporal
//! keeps the queue, notices a lost worker, and tries again. Start at [`Dispatch`], the sender's side, which
//! implements [`autobots_verify::Executor`]. [`serve`] is the worker's side, and runs each job with an ordinary
//! Verifier.
//!
//! No other crate knows of Temporal. Like `autobots-verify`, this one cannot reach a model, an agent or the journal.

mod dispatch;
mod link;
mod outstanding;
mod payload;
mod remote_job;
mod worker;
mod workflow;

pub use dispatch::{Dispatch, host_name};
pub use worker::{WorkerOptions, serve};
