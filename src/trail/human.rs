//! The entries for what the human does beside the review: steering, approvals and commits.

use super::entries::{HUMAN, Post, post, signed};
use crate::handoff::Role;
use crate::journal::{Ask, Entry, History, Settlement};
use crate::repo::LoggedCommit;
use crate::text::markdown::{inline, quote, verbatim};
use crate::text::{Redactor, headline};

pub const UNREVIEWED: &str = "Commits not reviewed by the team";

/// A commit's subject and author, as a trail lists them.
pub fn listed_as(commit: &LoggedCommit) -> String {
    format!(
        "{} ({})",
        headline(&commit.subject, 100),
        headline(&commit.author, 60)
    )
}

pub fn post_of(history: &History, entry: &Entry, redactor: &Redactor) -> Option<Post> {
    let words = |text: &str| quote(&redactor.redact(text));
    Some(match entry {
        Entry::Steered { role, text, .. } => {
            post(format!("Said to the {role}"), HUMAN, vec![words(text)])
        }
        Entry::Heard {
            task,
            role,
            steered,
        } => {
            let said = history
                .steering
                .get(steered)
                .filter(|said| said.said_on != *task)?;
            let when = format!(
                "This was said during task {}, and reached the {role} now.",
                inline(said.said_on.as_str())
            );
            post(
                format!("Said to the {role}"),
                HUMAN,
                vec![when, words(&said.text)],
            )
        }
        Entry::Asked {
            role,
            ask: Ask::Question(asked),
            ..
        } => {
            let text = format!(
                "{}\n\n- {}\n\nRecommended: {}",
                asked.question,
                asked.options.join("\n- "),
                asked.recommendation
            );
            post("Question", role.to_string(), vec![words(&text)])
        }
        Entry::Settled { ask, .. } if history.ask(*ask)?.question().is_some() => post(
            "Answer",
            HUMAN,
            vec![words(&history.ask(*ask)?.exchange()?)],
        ),
        Entry::Settled { ask, settlement, .. } if history.ask(*ask)?.trouble().is_some() && *settlement != Settlement::Lapsed => post(
            "Answer",
            HUMAN,
            vec![words(&history.ask(*ask)?.remedy()?.to_string())],
        ),
        Entry::Prepared {
            settings: Some(settings),
            ..
        } => post(
            "Set-up",
            signed(Role::Verifier, None),
            vec![
                "The project's checks could not run. A model proposed these settings, and they run with them.".into(),
                verbatim(settings),
            ],
        ),
        Entry::Asked {
            role,
            ask: ask @ Ask::Skill(_),
            ..
        } => post(
            "Skill proposed",
            role.to_string(),
            vec![words(&ask.to_string())],
        ),
        // The answer may come long after the task's trail is committed.
        Entry::Settled { ask, .. } if history.ask(*ask)?.skill().is_some() => return None,
        Entry::Asked { ask, .. } => post(
            "Paused",
            signed(Role::Lead, None),
            vec![words(&ask.to_string())],
        ),
        Entry::Settled {
            ask, settlement, ..
        } => match (settlement, &history.ask(*ask)?.ask) {
            (Settlement::Approved, Ask::Cap { meter, more, .. }) => post(
                "Approval",
                HUMAN,
                vec![format!("Go on, with {} more.", inline(&meter.show(*more)))],
            ),
            (Settlement::Approved, Ask::Permission(permit)) if permit.host.is_none() => {
                post("Approval", HUMAN, vec!["Allowed, once.".into()])
            }
            (Settlement::ApprovedForRun, _) | (Settlement::Approved, Ask::Permission(_)) => post(
                "Approval",
                HUMAN,
                vec!["Allowed for the rest of the run.".into()],
            ),
            // The denied call has an entry of its own.
            (Settlement::Denied, Ask::Permission(_)) => return None,
            (Settlement::Approved, _) => post("Approval", HUMAN, vec!["Go on.".into()]),
            (Settlement::Denied, _) => post("Denial", HUMAN, vec!["Stop here.".into()]),
            (Settlement::Lapsed | Settlement::Replied(_), _) => return None,
        },
        Entry::Adopted { commits, .. } => {
            let lines = commits
                .iter()
                .map(|commit| format!("{} {}", commit.id, listed_as(commit)));
            post(
                UNREVIEWED,
                signed(Role::Lead, None),
                vec![
                    "Someone else put these on the branch. The team builds on them, and has not reviewed them.".into(),
                    verbatim(&lines.collect::<Vec<_>>().join("\n")),
                ],
            )
        }
        _ => return None,
    })
}
