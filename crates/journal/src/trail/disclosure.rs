//! What a trail kept back while its task was open: the hidden probes, and the words of those who saw them.

use super::entries::{TrailEntry, signed, trail_entries, trail_entry};
use crate::History;
use autobots_core::handoff::Role;
use autobots_core::review::TaskState;
use autobots_core::text::markdown::{quote, verbatim};

pub fn of(history: &History, state: &TaskState) -> Vec<TrailEntry> {
    let mut body = Vec::new();
    for (subject, hidden) in state.review.all_probes() {
        let withdrawn = state.review.findings.set_aside(subject);
        body.extend([
            if withdrawn {
                "**Probe, withdrawn**"
            } else {
                "**Probe**"
            }
            .to_owned(),
            quote(&hidden.probe.name),
            verbatim(&hidden.probe.command),
        ]);
        if let Some(run) = &hidden.last_failure {
            let output = format!("{}\n[{}]", run.output.trim_end(), run.exit);
            body.extend(["When it last failed:".into(), verbatim(output.trim_start())]);
        }
    }
    let mut disclosed = Vec::new();
    if !body.is_empty() {
        disclosed.push(trail_entry(
            "The hidden probes, in full",
            signed(Role::Lead, None),
            body,
        ));
    }
    for line in history
        .lines_of(&state.task.id)
        .filter(|line| line.sees_probes)
    {
        let both = trail_entries(history, line, false)
            .into_iter()
            .zip(trail_entries(history, line, true));
        disclosed.extend(
            both.filter(|(whole, shown)| whole != shown)
                .map(|(whole, _)| TrailEntry {
                    heading: format!("Withheld from entry {}: {}", line.record.seq, whole.heading),
                    ..whole
                }),
        );
    }
    disclosed
}
