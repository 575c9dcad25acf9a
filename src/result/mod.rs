//! What a person does with a run: read its report, audit it, try it, land it, or open a pull request.

pub mod audit;
pub mod branch;
pub mod gating;
pub mod land;
pub mod past_runs;
pub mod pictures;
pub mod pull_request;
pub mod report;
pub mod review;
pub mod try_out;
