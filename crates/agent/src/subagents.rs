//! Runs an assignment's subagents beside it: each with the same loop and middleware, and a fresh conversation.
//!
//! The journal is their queue. A tool writes the line that starts one, and its report is another line.

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::{Assignment, AssignmentEnd, Conversation, InProse, Middleware, ModelCaller, system};
use crate::tools::{AgentContext, ToolRights, Toolbox};
use autobots_core::error::{Error, Result};
use autobots_core::text::clip;
use autobots_journal::{JournalEntry, SubagentKind, SubagentRecord, SubagentStatus};
use autobots_model::ModelClass;

const STEPS: u32 = 40;
const LONGEST_REPORT: usize = 12 * 1024;

/// Returns only with a fault that ends the parent's assignment too. `system` is the parent's prompt.
pub async fn serve(parent: Toolbox<'_>, caller: ModelCaller<'_>, system: String) -> Error {
    let agent = parent.agent;
    let mut working = FuturesUnordered::new();
    let mut seen = 0;
    loop {
        let started = agent.journal.until(move |history| {
            let all = history.subagents_on(&agent.task).into_iter();
            all.filter(|each| each.status == SubagentStatus::Running)
                .find(|each| each.number > seen)
        });
        tokio::select! {
                   subagent = started => {
                       seen = subagent.number;
                       working.push(Box::pin(run(&parent, caller, &system, subagent)));
                   }
                   Some(ended) = working.next() => if let Err(error) = ended {
        return error;
        },
               }
    }
}

async fn run(
    parent: &Toolbox<'_>,
    caller: ModelCaller<'_>,
    system: &str,
    subagent: SubagentRecord,
) -> Result<()> {
    let (status, report) = if subagent.number < parent.agent.since {
        (
            SubagentStatus::Interrupted,
            "The team was stopped before it had finished. Start another if you still need it."
                .into(),
        )
    } else {
        match work(parent, caller, system, &subagent).await? {
            AssignmentEnd::HandedOff(report) => {
                (SubagentStatus::Done, clip(&report, LONGEST_REPORT))
            }
            AssignmentEnd::Blocked(block) => (SubagentStatus::Failed, block.reason),
            AssignmentEnd::NoHandOff(why) => {
                (SubagentStatus::Failed, format!("It did not finish: {why}."))
            }
            AssignmentEnd::Looping => (
                SubagentStatus::Failed,
                "It kept repeating the same calls.".into(),
            ),
            AssignmentEnd::Unavailable(error) => (SubagentStatus::Failed, error.message),
        }
    };
    parent.agent.journal.record(JournalEntry::Returned {
        task: subagent.task,
        subagent: subagent.number,
        status,
        report,
    })
}

async fn work(
    parent: &Toolbox<'_>,
    caller: ModelCaller<'_>,
    system: &str,
    subagent: &SubagentRecord,
) -> Result<AssignmentEnd<String>> {
    let (rights, purpose) = match subagent.kind {
        SubagentKind::Explore => (
            ToolRights::Looking,
            "Find things out. You can read, and change nothing.",
        ),
        SubagentKind::Verification => (
            ToolRights::Trying,
            "Try to show that it does not work. Run things, and edit no file of the project.",
        ),
        SubagentKind::General => (
            ToolRights::Working,
            "Do the job. Your parent works in the same clone, so change only the files that the job needs.",
        ),
    };
    let models = &parent.agent.resources.models;
    let own = &parent.agent.model;
    let model = if subagent.kind == SubagentKind::Explore {
        models.beside(own, parent.agent.role, ModelClass::Fast)
    } else {
        own.clone()
    };
    let agent = AgentContext {
        rights,
        subagent: Some(subagent.number),
        may_interview: false,
        model: model.echoing(None),
        ..parent.agent.clone()
    };
    let prompt = system::instead(agent.resources.texts.subagent, system);
    let mut conversation = Conversation::open(&agent, &prompt)?;
    conversation.begin(
        format!("{purpose}\n\n# Your brief\n\n{}", subagent.brief),
        "",
    );
    let assignment = Assignment {
        conversation,
        toolbox: parent.blank_for(&agent),
        handler: InProse,
        steps: agent.resources.settings.limits.steps.min(STEPS) as usize,
        middleware: Middleware::new(ModelCaller {
            agent: &agent,
            ..caller
        }),
    };
    assignment.act().await
}

/// The reports that the conversation lacks. It moves `reported` on.
pub fn unheard(agent: &AgentContext, reported: &mut u64) -> String {
    let known = *reported;
    let mut text = String::new();
    for subagent in own(agent)
        .into_iter()
        .filter(|each| each.returned.is_some_and(|line| line > known))
    {
        let status = format!("{:?}", subagent.status).to_lowercase();
        text += &format!(
            "\n\n# Subagent S{} ({status}). Its report is a claim, not evidence\n\n{}",
            subagent.number, subagent.report
        );
        *reported = subagent.returned.unwrap_or_default().max(*reported);
    }
    text
}

pub fn are_unheard(agent: &AgentContext, reported: u64) -> bool {
    own(agent)
        .iter()
        .any(|each| each.returned.is_none_or(|line| line > reported))
}

fn own(agent: &AgentContext) -> Vec<SubagentRecord> {
    if agent.is_subagent() {
        Vec::new()
    } else {
        agent
            .journal
            .read(|history| history.subagents_on(&agent.task))
    }
}
