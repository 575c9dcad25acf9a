//! The typed values that cross between roles. One type gives the schema, the validation and the view.

mod author;
mod demo;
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

pub use author::{Block, Candidate, Completion, FindingResponse, SkipProposal, Stance};
pub use demo::{Demo, DemoSubmission, Picture, RecordedStep, Recording};
pub use evidence::{
    Check, CheckName, CheckResult, Evidence, Proof, ReviewerCommand, Transcript, WorkerIdentity,
};
pub use ids::{CommitId, FindingId, MutantId, TreeId};
pub use probe::{Probe, Probes};
pub use proposal::{InterviewQuestion, PlanProposal, PlanSubmission, PlannedTask};
pub use role::Role;
pub use rubric::Rubric;
pub use ruling::{Ruling, RulingSide, Rulings};
pub use schema::{ToolSchema, from_value, object_from, said};
pub use trial::{Trial, TrialResult, TrialSubject};
pub use verdict::{Objection, Severity, Verdict, VerdictDecision};
pub use walk::{RequestOutcome, WalkThrough, WalkVerdict, WalkedRequest};
