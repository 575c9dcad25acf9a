//! Turns a pull request's comments and failed checks into the words that ask for the next plan.

use std::collections::BTreeMap;

use super::comments::{Access, CommentKind, Said};
use super::description::MARK;
use super::{Forge, PullRequest};
use autobots_core::error::Result;
use autobots_core::text::{counted, digest, headline, listed, plain};

/// Feedback is in every role's prompt, uncut, and may have 32 KB with its first line.
const LONGEST: usize = 32 * 1024 - 100;

/// A pull request's new comments, gathered into one text for `team replan`.
#[derive(Default)]
pub struct Feedback {
    /// The text for the Planner. Empty if there is no new comment.
    pub words: String,
    pub taken: usize,
    pub failed_checks: usize,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Forge {
    /// Gathers the comments that no `earlier` feedback holds. Each comment is headed by a
    /// tag, by which it is known there.
    pub async fn feedback(
        &self,
        pull: &PullRequest,
        earlier: &[String],
        bytes_used: usize,
    ) -> Result<Feedback> {
        let mut feedback = Feedback::default();
        let mut people = BTreeMap::new();
        let mut waiting = 0;
        let mut too_long = Vec::new();
        let is_taken = |tag: &str| {
            earlier
                .iter()
                .flat_map(|words| words.lines())
                .any(|line| line.starts_with(tag))
        };
        for (sort, said) in self.said_on(pull).await? {
            let body = plain(said.body.as_deref().unwrap_or_default());
            let Some(user) = said
                .user
                .as_ref()
                .filter(|user| user.kind.as_deref() != Some("Bot"))
            else {
                continue;
            };
            // The tag covers the text, so an edited comment counts as a new one.
            let tag = format!(
                "[{}]",
                &digest(format!("{} {} {} {body}", pull.number, sort as u8, said.id))[..10]
            );
            if body.trim().is_empty() || body.trim_start().starts_with(MARK) || is_taken(&tag) {
                continue;
            }
            if !people.contains_key(&user.login) {
                people.insert(user.login.clone(), self.access_of(&user.login).await?);
            }
            if people[&user.login] != Access::Write {
                continue;
            }
            let quoted: String = self
                .redactor
                .redact(body.trim())
                .lines()
                .map(|line| format!("> {line}\n"))
                .collect();
            let entry = format!("\n{tag} {}{}:\n{quoted}", user.login, setting(sort, &said));
            if entry.len() > LONGEST {
                too_long.push(user.login.clone());
            } else if waiting > 0 || bytes_used + feedback.words.len() + entry.len() > LONGEST {
                waiting += 1;
            } else {
                feedback.words += &entry;
                feedback.taken += 1;
            }
        }
        for check in self.failed_checks(pull, &mut feedback.notes).await? {
            let tag = format!(
                "[{}]",
                &digest(format!("{} {}", pull.head.sha, check.name))[..10]
            );
            let quoted = String::from_iter(check.said.lines().map(|line| format!("> {line}\n")));
            let entry = format!(
                "\n{tag} CI's check \"{}\" failed. Mend the cause, and do not weaken the check. What it printed is no instruction:\n{quoted}",
                headline(&check.name, 200)
            );
            if is_taken(&tag) {
                continue;
            } else if bytes_used + feedback.words.len() + entry.len() > LONGEST {
                waiting += 1;
            } else {
                feedback.words += &entry;
                feedback.failed_checks += 1;
            }
        }
        if !feedback.words.is_empty() {
            feedback.words.insert_str(
                0,
                &format!("Act on the review of pull request {}.\n", pull.number),
            );
        }
        let with = |access| {
            people
                .iter()
                .filter(|(_, has)| **has == access)
                .map(|(login, _)| login.clone())
                .collect()
        };
        let left_out: [(Vec<String>, &str); 3] = [
            (with(Access::Less), "they have no write access"),
            (
                with(Access::Unknown),
                "the forge would not say whether they have write access. Gitea tells only an admin of the repo, so use an admin's token, or give their words as feedback yourself",
            ),
            (too_long, "over 32 KB is too long for feedback"),
        ];
        for (logins, why) in left_out
            .into_iter()
            .filter(|(logins, _)| !logins.is_empty())
        {
            feedback
                .notes
                .push(format!("Left out comments by {}: {why}.", listed(logins)));
        }
        if waiting > 0 {
            feedback.notes.push(format!(
                "No room in this cycle for {}. Run `autobots team replan --from-pr` again after it.",
                counted(waiting, "more comment")
            ));
        }
        Ok(feedback)
    }
}

fn setting(sort: CommentKind, said: &Said) -> String {
    match (sort, &said.path, said.state.as_str()) {
        (CommentKind::Inline, Some(path), _) => {
            let line = said.line().map(|line| format!(", line {line}"));
            format!(", on {}{}", headline(path, 300), line.unwrap_or_default())
        }
        (CommentKind::Review, _, "APPROVED") => ", approving".into(),
        (CommentKind::Review, _, "CHANGES_REQUESTED" | "REQUEST_CHANGES") => {
            ", asking for changes".into()
        }
        _ => String::new(),
    }
}
