//! The typed values that cross between roles. One type gives the schema, the validation and the view.

mod author;
mod evidence;
mod ids;
mod probe;
mod proposal;
mod role;
mod rubric;
mod ruling;
mod schema;
mod trial;
mod verdict;
mod walk;

pub use author::{Block, Candidate, Completion, Response, SkipProposal, Stance};
pub use evidence::{Check, CheckResult, Evidence, Proof, Transcript, Tried, Worker};
pub use ids::{CommitId, FindingId, TreeId};
pub use probe::{Probe, Probes};
pub use proposal::{PlannedTask, Proposal, Question, Submission};
pub use role::Role;
pub use rubric::Rubric;
pub use ruling::{Ruling, Rulings, Side};
pub use schema::{Schema, from_value, object_from, said};
pub use trial::{Subject, Trial, TrialResult};
pub use verdict::{Decision, Objection, Severity, Verdict};
pub use walk::{Showing, Shown, WalkThrough, WalkVerdict};
