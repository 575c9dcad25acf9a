//! The supervision tree: the Lead drives the rules, and the Generator, Evaluator and Verifier do the work.

mod adoption;
mod approval;
mod beginning;
mod control;
mod costing;
mod crew;
mod critic;
mod evaluator;
mod failpoint;
mod final_check;
pub mod gc;
mod generator;
mod job;
mod landing;
mod launch;
mod lead;
mod orders;
mod placing;
mod planner;
mod preflight;
mod probing;
mod responses;
mod ruling;
mod screenshots;
mod supervisor;
mod verifier;
mod vigil;
mod walk;
mod worker;

pub use beginning::Brief;
pub use control::{Delivery, deliver, is_under_way, stop};
pub use crew::{Audience, News};
pub use launch::Launch;
pub use orders::{Answer, Order};
pub use preflight::{check_repo, consented_sandbox};
