//! The inbox item for a call that waits for the human's permission.

use super::{InboxItem, InboxItemKind, commands, indented};
use crate::{AskId, PermissionRequest};
use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;
use autobots_core::text::{duration, headline};

pub fn item(id: AskId, task: &TaskId, role: Role, permit: &PermissionRequest) -> InboxItem {
    if let Some(host) = &permit.host {
        return host_item(id, task, role, permit, host);
    }
    let mut lines = vec![
        format!("The {role} asks your permission, on task {task}."),
        format!("It wants to run {}", indented(&escaped(&permit.call))),
    ];
    lines.extend(
        permit
            .reason
            .iter()
            .map(|reason| format!("Its reason: {}", indented(reason))),
    );
    if permit.reason.is_some() {
        lines.push("With the network, it could send out any file of the project that it can read, env files included.".into());
    }
    lines.extend([
        format!(
            "Allowed for the run, this covers: {}",
            indented(&escaped(&permit.grants.join("; ")))
        ),
        format!(
            "With no answer within {}, the call is denied and the work goes on.",
            duration(permit.secs)
        ),
    ]);
    lines.extend(commands(vec![
        ("To allow it once".into(), format!("approve {id}")),
        (
            "To allow it for the run".into(),
            format!("approve {id} --for-run"),
        ),
        ("To refuse".into(), format!("deny {id}")),
    ]));
    InboxItem {
        id: id.to_string(),
        kind: InboxItemKind::Permission,
        task: Some(task.clone()),
        title: format!(
            "The {role} asks to run {}",
            headline(&escaped(&permit.call), 120)
        ),
        text: lines.join("\n"),
    }
}

fn host_item(
    id: AskId,
    task: &TaskId,
    role: Role,
    permit: &PermissionRequest,
    host: &str,
) -> InboxItem {
    let title = format!("May the team download from {host}?");
    let mut lines = vec![
        title.clone(),
        format!(
            "The {role} wants to, on task {task}. It is not one of the project's package registries."
        ),
    ];
    let reason = permit.reason.iter();
    lines.extend(reason.map(|reason| format!("Its reason: {}", indented(reason))));
    lines.push(format!(
        "Nothing can be uploaded there, but a request can still tell that site small pieces of your project, so say yes only if you trust it. \
         Your answer holds for this run. With none within {}, the work goes on without it.",
        duration(permit.secs)
    ));
    lines.extend(commands(vec![
        ("To allow it".into(), format!("approve {id}")),
        ("To refuse".into(), format!("deny {id}")),
    ]));
    InboxItem {
        id: id.to_string(),
        kind: InboxItemKind::Approval,
        task: Some(task.clone()),
        title,
        text: lines.join("\n"),
    }
}

/// Shows control sequences as escapes, because cleaning one away would hide a part of what is approved.
fn escaped(text: &str) -> String {
    let show = |c: char| {
        if c.is_control() && !"\n\t".contains(c) {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.chars().map(show).collect()
}
