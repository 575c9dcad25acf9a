//! Who says what to whom.
//!
//! The Lead sends each role that role's own kind of request, and gets back a [`Reply`] that can
//! hold only that role's hand-off. No role talks to another, and no role's reply is a journal
//! entry: the Lead makes those, in [`super::replies`].

use std::sync::Arc;

use tokio::sync::oneshot;

use super::assignment::AssignmentId;
use super::context::RunContext;
use super::role::RoleWork;
use autobots_core::baseline::{Baseline, Measurement};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{
    Block, Candidate, CommitId, Demo, Evidence, PlanProposal, Probes, ReviewerCommand, Role,
    Ruling, TreeId, Verdict, WalkThrough,
};
use autobots_core::plan::TaskId;
use autobots_journal::JournalEntry;
use autobots_verify::{EvidenceRequest, Verifier};

/// The Lead asks the Planner for a spec and a plan, or for their next round.
pub struct WritePlan;

/// The Planner's answer to [`WritePlan`].
pub struct PlannerHandOff(pub Box<PlanProposal>);

/// What the Lead asks of the Plan-Critic.
pub enum CriticRequest {
    /// Say what will be built, having seen nothing but `spec`.
    ReadBack { spec: String },
    /// Judge the spec and the plan.
    Review,
}

/// The Plan-Critic's answer to a [`CriticRequest`].
pub enum CriticHandOff {
    ReadBack(String),
    Verdict { verdict: Verdict, ran: Vec<String> },
}

/// The Lead asks the Generator for one round of work on a task.
pub struct Build;

/// The Generator's answer to [`Build`].
pub enum GeneratorHandOff {
    Work(Box<Candidate>),
    SkipProposed { reason: String },
}

/// The Lead asks the Verifier for evidence on a task's latest candidate.
pub struct Verify;

/// The Verifier's answer to [`Verify`].
pub struct VerifierHandOff {
    pub evidence: Evidence,
    pub measurement: Box<Measurement>,
}

/// What the Verifier is asked outside any task's review. The work ends when nobody awaits `answer`.
pub enum VerifierQuery {
    /// Run set-up and the gate on `commit`. A run's settings may still change while it is being set
    /// up, so the query brings the `verifier` to use.
    Baseline {
        verifier: Arc<Verifier>,
        commit: CommitId,
        validation: Vec<String>,
        answer: oneshot::Sender<Result<Baseline>>,
    },
    /// Run the gate, and every accepted task's checks, on the branch's tip.
    FinalCheck {
        context: Arc<RunContext>,
        answer: oneshot::Sender<Result<Option<JournalEntry>>>,
    },
    /// Watch the queue of accepted tasks, and ask for each to be verified in advance.
    LookAhead {
        context: Arc<RunContext>,
        addresses: super::addresses::ActorAddresses,
    },
    /// Verify a queued task on the code that will be there when its turn comes.
    VerifyAhead {
        context: Arc<RunContext>,
        request: Arc<EvidenceRequest>,
        answer: oneshot::Sender<(Evidence, Measurement)>,
        /// Closes when the queue has changed, so that the answer is of no use.
        withdrawn: oneshot::Receiver<()>,
    },
}

/// What the Lead asks of the Evaluator.
pub enum EvaluatorRequest {
    /// Write hidden probes for a task, without sight of the work.
    WriteProbes,
    /// Try the task's latest candidate, and judge it.
    Review,
    /// Judge the Generator's proposal to skip the task.
    ReviewSkip { reason: String },
    /// Use the whole product, and say of each of the user's requests whether it was shown.
    WalkThrough,
}

/// The Evaluator's answer to an [`EvaluatorRequest`].
pub enum EvaluatorHandOff {
    Probes(Probes),
    NoProbes {
        reason: String,
    },
    /// `tree` is absent when the verdict is on a proposed skip.
    Verdict {
        tree: Option<TreeId>,
        verdict: Verdict,
        ran: Vec<String>,
        commands: Vec<ReviewerCommand>,
        screenshots: Vec<String>,
        demos: Vec<Demo>,
    },
    WalkThrough(WalkThrough),
}

/// What comes of asking the Lead's own model about a dispute.
pub enum RulingHandOff {
    Rulings(Vec<Ruling>),
    NoRuling { reason: String },
}

/// Any role's hand-off, as it reaches the Lead.
pub enum HandOff {
    Planner(PlannerHandOff),
    Critic(CriticHandOff),
    Generator(GeneratorHandOff),
    Verifier(VerifierHandOff),
    Evaluator(EvaluatorHandOff),
    Ruling(RulingHandOff),
}

/// How one assignment ended. `H` is the hand-off of the role that had it.
pub enum Reply<H> {
    /// `model` is absent for the Verifier, which has none.
    HandedOff { hand_off: H, model: Option<String> },
    /// The role has a question that only the human can answer.
    Blocked { block: Block, model: String },
    /// The model never made a usable hand-off.
    Unfinished { why: String, model: String },
    /// The work failed or panicked, and may be handed out again.
    Interrupted(String),
    /// The run cannot go on for now, through no fault of the task.
    Halted(Error),
}

/// The mailbox of the role `R`.
pub enum RoleMessage<R: RoleWork> {
    /// From the Lead.
    Assign(Arc<RunContext>, AssignmentId, R::Request),
    /// From the run or the Lead. Only the Verifier takes queries.
    Query {
        /// The task that its calls are put down to.
        task: Option<TaskId>,
        query: R::Query,
        /// Gets the reason of a panic. With none, the human is warned instead.
        on_crash: Option<oneshot::Sender<String>>,
    },
    /// From one of the role's own assignments.
    Done(AssignmentId, Reply<R::HandOff>),
}

/// The Lead's mailbox.
pub enum LeadMessage {
    /// The run has begun, or the human has moved it on.
    Look,
    /// From a role, or from the Lead's own assignment to rule on a dispute.
    Replied(AssignmentId, Box<Reply<HandOff>>),
    /// From the Lead's own work on the branch: a commit, the user's commits, or the user's hooks.
    BranchWorkDone(AssignmentId, Result<Vec<JournalEntry>>),
    /// From the supervisor. Whatever that role was doing is lost.
    Restarted { role: Role, reason: String },
}
