//! Makes a role's reply from the end of its conversation, and journal entries from that reply.

use super::assignment::AssignmentId;
use super::messages::{
    CriticHandOff, EvaluatorHandOff, GeneratorHandOff, HandOff, PlannerHandOff, Reply,
    RulingHandOff, VerifierHandOff,
};
use autobots_agent::tools::AgentContext;
use autobots_agent::{AssignmentEnd, REPEATS};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{Block, Probes, Role};
use autobots_core::review::ReviewStep;
use autobots_journal::JournalEntry;

impl<H> Reply<H> {
    pub fn of(agent: &AgentContext, ending: AssignmentEnd<H>) -> Self {
        let model = agent.model.name().to_owned();
        match ending {
            AssignmentEnd::HandedOff(hand_off) => Self::HandedOff {
                hand_off,
                model: Some(model),
            },
            AssignmentEnd::Blocked(block) => Self::Blocked { block, model },
            AssignmentEnd::NoHandOff(why) => Self::Unfinished { why, model },
            AssignmentEnd::Looping => Self::Unfinished {
                why: format!(
                    "it repeated the same calls {REPEATS} times in a row, though it was warned"
                ),
                model,
            },
            AssignmentEnd::Unavailable(error) => Self::Halted(error),
        }
    }

    pub fn of_error(error: Error) -> Self {
        if error.halts_the_run() {
            Self::Halted(error)
        } else {
            Self::Interrupted(error.to_string())
        }
    }

    pub fn map<T>(self, wrap: impl FnOnce(H) -> T) -> Reply<T> {
        match self {
            Self::HandedOff { hand_off, model } => Reply::HandedOff {
                hand_off: wrap(hand_off),
                model,
            },
            Self::Blocked { block, model } => Reply::Blocked { block, model },
            Self::Unfinished { why, model } => Reply::Unfinished { why, model },
            Self::Interrupted(reason) => Reply::Interrupted(reason),
            Self::Halted(error) => Reply::Halted(error),
        }
    }
}

/// What the Lead records of `reply`. An error ends the run.
pub fn entries(assignment: &AssignmentId, reply: Reply<HandOff>) -> Result<Vec<JournalEntry>> {
    let role = assignment.role;
    let by = |model: Option<String>, step| {
        JournalEntry::stepped(&assignment.task, assignment.turn, model.as_deref(), step)
    };
    Ok(match reply {
        Reply::HandedOff { hand_off, model } => {
            let mut entries = Vec::new();
            if let HandOff::Verifier(VerifierHandOff { measurement, .. }) = &hand_off {
                entries.push(JournalEntry::Measured {
                    task: assignment.task.clone(),
                    measurement: measurement.clone(),
                });
            }
            entries.push(by(model, step_of(hand_off)));
            entries
        }
        Reply::Blocked { block, model } => {
            vec![by(Some(model), ReviewStep::Blocked { role, block })]
        }
        // These are Autobots' own words, so no model is named for them.
        Reply::Unfinished { why, model } => {
            let block = Block::new(
                format!("The {role}'s model, {model}, did not finish: {why}"),
                "Should the team try again? A stronger model or a smaller task may help.",
            )
            .recommending(
                "Reply with a hint on where to start. \
                 If it happens again, name a stronger model under [models].",
            );
            let role = Role::Lead;
            vec![by(None, ReviewStep::Blocked { role, block })]
        }
        Reply::Interrupted(reason) => vec![assignment.interrupted(reason)],
        Reply::Halted(error) => return Err(error),
    })
}

fn step_of(hand_off: HandOff) -> ReviewStep {
    match hand_off {
        HandOff::Planner(PlannerHandOff(proposal)) => ReviewStep::Proposed { proposal },
        HandOff::Critic(CriticHandOff::ReadBack(text)) => ReviewStep::ReadBack { text },
        HandOff::Critic(CriticHandOff::Verdict { verdict, ran }) => ReviewStep::Reviewed {
            tree: None,
            verdict,
            ran,
            commands: Vec::new(),
            screenshots: Vec::new(),
            demos: Vec::new(),
        },
        HandOff::Generator(GeneratorHandOff::Work(work)) => ReviewStep::HandedOff { work: *work },
        HandOff::Generator(GeneratorHandOff::SkipProposed { reason }) => {
            ReviewStep::SkipProposed { reason }
        }
        HandOff::Verifier(VerifierHandOff { evidence, .. }) => ReviewStep::Verified { evidence },
        HandOff::Evaluator(EvaluatorHandOff::Probes(Probes { probes, examples })) => {
            ReviewStep::Probed { probes, examples }
        }
        HandOff::Evaluator(EvaluatorHandOff::NoProbes { reason }) => {
            ReviewStep::NoProbes { reason }
        }
        HandOff::Evaluator(EvaluatorHandOff::Verdict {
            tree,
            verdict,
            ran,
            commands,
            screenshots,
            demos,
        }) => ReviewStep::Reviewed {
            tree,
            verdict,
            ran,
            commands,
            screenshots,
            demos,
        },
        HandOff::Evaluator(EvaluatorHandOff::WalkThrough(walk)) => ReviewStep::Walked { walk },
        HandOff::Ruling(RulingHandOff::Rulings(rulings)) => ReviewStep::Ruled { rulings },
        HandOff::Ruling(RulingHandOff::NoRuling { reason }) => ReviewStep::NoRuling { reason },
    }
}
