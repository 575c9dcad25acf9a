//! The second executor: jobs go to `autobots worker` processes through Temporal, and commits through git.
//!
//! Temporal keeps the queue, notices a lost worker, and tries again.

mod dispatch;
mod errand;
mod link;
mod outstanding;
mod payload;
mod worker;
mod workflow;

pub use dispatch::Dispatch;
pub use worker::serve;
