//! The entries that only a planning cycle or a walk-through has.

use super::entries::{HUMAN, Post, image, post};
use super::{DOCS, plan_path, spec_path};
use crate::handoff::{Proposal, WalkThrough};
use crate::journal::RunId;
use crate::plan::TaskId;
use crate::review::Approval;
use crate::text::markdown::{quote, verbatim};

pub fn proposed(run: &RunId, proposal: &Proposal, round: u32, author: &str) -> Post {
    let link = |path: String| path.replacen(DOCS, "../..", 1);
    let (version, tasks) = (&proposal.version, proposal.submission.tasks.iter());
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
    post(format!("Hand-off, round {round}"), author, body)
}

pub fn approved(approval: &Approval) -> Post {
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
    post("Approved", HUMAN, body)
}

pub fn walked(task: &TaskId, walk: &WalkThrough, author: String) -> Post {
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
    post("Walk-through", author, body)
}
