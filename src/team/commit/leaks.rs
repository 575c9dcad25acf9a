//! Looks for the user's real secrets in a task's work, before any of it can reach the branch.

use crate::team::context::RunContext;
use autobots_core::error::Result;
use autobots_core::handoff::{Block, CommitId};
use autobots_core::text::{headline, listed};
use autobots_journal::History;

const MOST_NAMED: usize = 10;

/// Where `work` or its `check` holds a secret that `base` does not, in words that give none away.
pub async fn find(
    context: &RunContext,
    base: &CommitId,
    work: &CommitId,
    check: &str,
) -> Result<Option<String>> {
    let mut redactor = context.journal.redactor().clone();
    for password in context.journal.read(History::typed_passwords) {
        redactor = redactor.with(&password);
    }
    let mut suspects = vec![(
        "the check command".to_owned(),
        redactor.known_in_file(check.as_bytes()),
    )];
    for file in context.repo.changed_files(base, work, |_| true)? {
        let Some(new) = file.new else { continue };
        let mut found = redactor.known_in_file(&new.bytes);
        found.extend(redactor.known_in_file(file.path.as_bytes()));
        if !found.is_empty() {
            let old = file.old.map(|old| redactor.known_in_file(&old.bytes));
            found.retain(|secret| !old.iter().flatten().any(|old| old == secret));
            suspects.push((headline(&redactor.hide_known(&file.path), 200), found));
        }
    }
    let mut places = Vec::new();
    for (place, secrets) in suspects {
        for secret in secrets {
            // A value that the base already holds is no leak, such as the password of a local database.
            if places.len() < MOST_NAMED && !context.repo.has_text(base, &secret).await {
                places.push(place);
                break;
            }
        }
    }
    Ok((!places.is_empty()).then(|| listed(places)))
}

pub fn block(places: &str) -> Block {
    Block::new(
        format!("The work holds a secret of yours, in {places}. It was not accepted, and none of it is on the branch."),
        "Should the team take the secret out, and try again?",
    )
    .recommending(
        "Reply \"yes\". If the value is made up and belongs in the code, commit it there yourself first.",
    )
}
