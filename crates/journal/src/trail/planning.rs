//! The entries that only a planning cycle or a walk-through has.

use super::entries::{HUMAN, TrailEntry, image, trail_entry};
use super::{plan_path, spec_path};
use crate::RunId;
use autobots_core::handoff::{PlanProposal, WalkThrough};
use autobots_core::places::DOCS;
use autobots_core::plan::TaskId;
use autobots_core::review::Approval;
use autobots_core::text::markdown::{quote, verbatim};

pub fn proposed(run: &RunId, proposal: &PlanProposal, round: u32, author: &str) -> TrailEntry {
    let link = |path: String| path.replacen(DOCS, "../..", 1);
    let version = &proposal.version;
    let tasks = proposal.submission.tasks.iter();
    let titles: Vec<_> = tasks
        .map(|task| format!("- {}: {}", task.id, task.title))
        .collect();
    let mut body = vec![
        format!(
            "Version {version}: [the spec]({}) and [the plan]({}). Its structure is sound.",
            link(spec_path(run, version)),
            link(plan_path(run, version))
        ),
        quote(&titles.join("\n")),
    ];
    if !proposal.changes.is_empty() {
        body.extend([
            "What changes:".into(),
            quote(&format!("- {}", proposal.changes.join("\n- "))),
        ]);
    }
    trail_entry(format!("Hand-off, round {round}"), author, body)
}

pub fn approved(approval: &Approval) -> TrailEntry {
    let mut body = vec![
        if approval.unseen {
            "Approved in advance, with `--yes`."
        } else {
            "Build it."
        }
        .to_owned(),
    ];
    if approval.edited.is_some() {
        body.push("The human edited the plan first. The Plan-Critic has not seen that edit, which is a version of its own beside the others.".into());
    }
    trail_entry("Approved", HUMAN, body)
}

pub fn walked(task: &TaskId, walk: &WalkThrough, author: String) -> TrailEntry {
    let mut body = vec![quote(&walk.summary)];
    for request in &walk.requests {
        body.extend([
            format!("**This is {}:**", request.result),
            quote(&format!("{}\n\n{}", request.words, request.evidence)),
        ]);
    }
    if !walk.ran.is_empty() {
        body.extend(["The Evaluator ran:".into(), verbatim(&walk.ran.join("\n"))]);
    }
    body.extend(walk.screenshots.iter().map(|name| image(task, name)));
    trail_entry("Walk-through", author, body)
}
