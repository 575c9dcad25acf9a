//! The entries for what the human does beside the review: steering, approvals and commits.

use super::entries::{HUMAN, TrailEntry, signed, trail_entry};
use crate::{Ask, History, JournalEntry, Settlement};
use autobots_core::handoff::Role;
use autobots_core::logged_commit::LoggedCommit;
use autobots_core::text::headline;
use autobots_core::text::markdown::{inline, quote, verbatim};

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

pub fn trail_entry_of(history: &History, entry: &JournalEntry) -> Option<TrailEntry> {
    let settled = |settlement: &Settlement, shown: &str| match settlement {
        Settlement::Replied(typed) => reply(history, typed, shown),
        _ => quote(shown),
    };
    Some(match entry {
        JournalEntry::Steered { role, text, .. } => {
            trail_entry(format!("Said to the {role}"), HUMAN, vec![reply(history, text, text)])
        }
        JournalEntry::Heard {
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
            trail_entry(
                format!("Said to the {role}"),
                HUMAN,
                vec![when, reply(history, &said.text, &said.text)],
            )
        }
        JournalEntry::Asked {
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
            trail_entry("Question", role.to_string(), vec![quote(&text)])
        }
        JournalEntry::Settled { ask, settlement, .. } if history.ask(*ask)?.question().is_some() => trail_entry(
            "Answer",
            HUMAN,
            vec![settled(settlement, &history.ask(*ask)?.exchange()?)],
        ),
        JournalEntry::Settled { ask, settlement, .. } if history.ask(*ask)?.trouble().is_some() && *settlement != Settlement::Lapsed => trail_entry(
            "Answer",
            HUMAN,
            vec![settled(settlement, &history.ask(*ask)?.remedy()?.to_string())],
        ),
        JournalEntry::Prepared {
            settings: Some(settings),
            ..
        } => trail_entry(
            "Set-up",
            signed(Role::Verifier, None),
            vec![
                "The project's checks could not run. A model proposed these settings, and they run with them.".into(),
                verbatim(settings),
            ],
        ),
        JournalEntry::Asked {
            role,
            ask: ask @ Ask::Skill(_),
            ..
        } => trail_entry(
            "Skill proposed",
            role.to_string(),
            vec![quote(&ask.to_string())],
        ),
        // The answer may come long after the task's trail is committed.
        JournalEntry::Settled { ask, .. } if history.ask(*ask)?.skill().is_some() => return None,
        JournalEntry::Asked { ask, .. } => trail_entry(
            "Paused",
            signed(Role::Lead, None),
            vec![quote(&ask.to_string())],
        ),
        JournalEntry::Settled {
            ask, settlement, ..
        } => match (settlement, &history.ask(*ask)?.ask) {
            (Settlement::Approved, Ask::Cap { meter, more, .. }) => trail_entry(
                "Approval",
                HUMAN,
                vec![format!("Go on, with {} more.", inline(&meter.show(*more)))],
            ),
            (Settlement::Approved, Ask::Permission(permit)) if permit.host.is_none() => {
                trail_entry("Approval", HUMAN, vec!["Allowed, once.".into()])
            }
            (Settlement::ApprovedForRun, _) | (Settlement::Approved, Ask::Permission(_)) => trail_entry(
                "Approval",
                HUMAN,
                vec!["Allowed for the rest of the run.".into()],
            ),
            // The denied call has an entry of its own.
            (Settlement::Denied, Ask::Permission(_)) => return None,
            (Settlement::Approved, _) => trail_entry("Approval", HUMAN, vec!["Go on.".into()]),
            (Settlement::Denied, _) => trail_entry("Denial", HUMAN, vec!["Stop here.".into()]),
            (Settlement::Lapsed | Settlement::Replied(_), _) => return None,
        },
        JournalEntry::Adopted { commits, .. } => {
            let lines = commits
                .iter()
                .map(|commit| format!("{} {}", commit.id, listed_as(commit)));
            trail_entry(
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
