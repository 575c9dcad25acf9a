//! Runs an assignment's subagents beside it: each on the same two rails, with a fresh conversation.
//!
//! The journal is their queue. A tool writes the line that starts one, and its report is another line.

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::{Assignment, Caller, Conversation, Ending, InProse, Rail, system};
use crate::error::{Error, Result};
use crate::journal::{Entry, Subagent, SubagentKind, SubagentStatus};
use crate::model::Class;
use crate::text::clip;
use crate::tools::{Rights, Seat, Toolbox};

const STEPS: u32 = 40;
const LONGEST_REPORT: usize = 12 * 1024;

/// Returns only with a fault that ends the parent's assignment too. `system` is the parent's prompt.
pub async fn serve(parent: Toolbox<'_>, caller: Caller<'_>, system: String) -> Error {
    let seat = parent.seat;
    let (mut working, mut seen) = (FuturesUnordered::new(), 0);
    loop {
        let started = seat.journal.until(move |history| {
            let all = history.subagents_on(&seat.task).into_iter();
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
    caller: Caller<'_>,
    system: &str,
    subagent: Subagent,
) -> Result<()> {
    let (status, report) = match subagent.number < parent.seat.since {
        true => (
            SubagentStatus::Interrupted,
            "The team was stopped before it had finished. Start another if you still need it."
                .into(),
        ),
        false => match work(parent, caller, system, &subagent).await? {
            Ending::HandedOff(report) => (SubagentStatus::Done, clip(&report, LONGEST_REPORT)),
            Ending::Blocked(block) => (SubagentStatus::Failed, block.reason),
            Ending::NoHandOff(why) => {
                (SubagentStatus::Failed, format!("It did not finish: {why}."))
            }
            Ending::Looping => (
                SubagentStatus::Failed,
                "It kept repeating the same calls.".into(),
            ),
            Ending::Unavailable(error) => (SubagentStatus::Failed, error.message),
        },
    };
    parent.seat.journal.record(Entry::Returned {
        task: subagent.task,
        subagent: subagent.number,
        status,
        report,
    })
}

async fn work(
    parent: &Toolbox<'_>,
    caller: Caller<'_>,
    system: &str,
    subagent: &Subagent,
) -> Result<Ending<String>> {
    let (rights, duty) = match subagent.kind {
        SubagentKind::Explore => (
            Rights::Looking,
            "Find things out. You can read, and change nothing.",
        ),
        SubagentKind::Verification => (
            Rights::Trying,
            "Try to show that it does not work. Run things, and edit no file of the project.",
        ),
        SubagentKind::General => (
            Rights::Working,
            "Do the job. Your parent works in the same clone, so change only the files that the job needs.",
        ),
    };
    let (models, own) = (&parent.seat.kit.models, &parent.seat.model);
    let model = if subagent.kind == SubagentKind::Explore {
        models.beside(own, parent.seat.role, Class::Fast)
    } else {
        own
    };
    let seat = Seat {
        rights,
        subagent: Some(subagent.number),
        may_interview: false,
        model: model.echoing(None),
        ..parent.seat.clone()
    };
    let prompt = system::instead(include_str!("../../roles/subagent.md"), system);
    let mut conversation = Conversation::open(&seat, &prompt)?;
    conversation.begin(format!("{duty}\n\n# Your brief\n\n{}", subagent.brief), "");
    let assignment = Assignment {
        conversation,
        toolbox: parent.blank_for(&seat),
        desk: InProse,
        steps: seat.kit.settings.limits.steps.min(STEPS) as usize,
        rail: Rail::new(Caller {
            seat: &seat,
            ..caller
        }),
    };
    assignment.act().await
}

/// The reports that the conversation lacks. It moves `reported` on.
pub fn news(seat: &Seat, reported: &mut u64) -> String {
    let (known, mut text) = (*reported, String::new());
    for subagent in own(seat)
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

pub fn are_unheard(seat: &Seat, reported: u64) -> bool {
    own(seat)
        .iter()
        .any(|each| each.returned.is_none_or(|line| line > reported))
}

fn own(seat: &Seat) -> Vec<Subagent> {
    match seat.is_subagent() {
        true => Vec::new(),
        false => seat
            .journal
            .read(|history| history.subagents_on(&seat.task)),
    }
}
