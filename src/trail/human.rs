//! The entries for what the human does beside the review: steering, approvals and commits.

use super::entries::{HUMAN, Post, post, signed};
use crate::handoff::Role;
use crate::journal::{Ask, Entry, History, Settlement};
use crate::repo::LoggedCommit;
use crate::text::headline;
use crate::text::markdown::{inline, quote, verbatim};

pub const UNREVIEWED: &str = "Commits not reviewed by the team";

/// A commit's subject and author, as a trail lists them.
pub fn listed_as(commit: &LoggedCommit) -> String {
    format!(
        "{} ({})",
        headline(&commit.subject, 100),
        headline(&commit.author, 60)
    )
}

/// `shown`, unless the reply that it holds may hold a password.
pub fn reply(history: &History, typed: &str, shown: &str) -> String {
    if history.is_withheld(typed) {
        return "*These words are kept out of the repo, because they may hold a password. The team read them whole.*".into();
    }
    quote(shown)
}

pub fn post_of(history: &History, entry: &Entry) -> Option<Post> {
    let settled = |settlement: &Settlement, shown: &str| match settlement {
        Settlement::Replied(typed) => reply(history, typed, shown),
        _ => quote(shown),
    };
    Some(match entry {
        Entry::Steered { role, text, .. } => {
            post(format!("Said to the {role}"), HUMAN, vec![reply(history, text, text)])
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
                vec![when, reply(history, &said.text, &said.text)],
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
            post("Question", role.to_string(), vec![quote(&text)])
        }
        Entry::Settled { ask, settlement, .. } if history.ask(*ask)?.question().is_some() => post(
            "Answer",
            HUMAN,
            vec![settled(settlement, &history.ask(*ask)?.exchange()?)],
        ),
        Entry::Settled { ask, settlement, .. } if history.ask(*ask)?.trouble().is_some() && *settlement != Settlement::Lapsed => post(
            "Answer",
            HUMAN,
            vec![settled(settlement, &history.ask(*ask)?.remedy()?.to_string())],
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
            vec![quote(&ask.to_string())],
        ),
        // The answer may come long after the task's trail is committed.
        Entry::Settled { ask, .. } if history.ask(*ask)?.skill().is_some() => return None,
        Entry::Asked { ask, .. } => post(
            "Paused",
            signed(Role::Lead, None),
            vec![quote(&ask.to_string())],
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
