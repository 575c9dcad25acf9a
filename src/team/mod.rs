//! The supervision tree: the Lead drives the rules, and the Generator, Evaluator and Verifier do the work.

mod control;
mod crew;
mod evaluator;
mod failpoint;
mod final_check;
mod generator;
mod job;
mod landing;
mod launch;
mod lead;
mod placing;
mod preflight;
mod probing;
mod ruling;
mod screenshots;
mod supervisor;
mod verifier;
mod worker;

pub use control::{Answer, Delivery, answer};
pub use crew::{Audience, News};
pub use launch::Launch;
pub use preflight::{check_repo, consented_sandbox};
