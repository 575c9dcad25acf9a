//! Looks for secrets in every commit that a push would send, and says where without showing them.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use autobots_core::error::{Error, Result};
use autobots_core::text::{Redactor, counted, decode_for_search, digest, headline};
use autobots_git::publishing::OutgoingText;

const MOST_SHOWN: usize = 30;

/// The likely secrets that have been found so far in what a push would send.
#[derive(Default)]
pub struct Scan {
    hits: Vec<Hit>,
    ids: BTreeSet<String>,
}

struct Hit {
    /// A digest of the hit's place alone, so it says nothing of the secret, and allowing it excuses no other hit.
    id: String,
    what: String,
}

impl Scan {
    pub fn look(&mut self, outgoing: &OutgoingText, redactor: &Redactor) {
        let text = decode_for_search(outgoing.bytes);
        let before = LazyCell::new(|| {
            (outgoing.before)()
                .iter()
                .map(|bytes| decode_for_search(bytes))
                .collect::<Vec<_>>()
        });
        for (shape, place) in redactor.likely_secrets(&text) {
            // A secret is reported only at the commit that brought it, and so not at all if the remote has that commit.
            if before.iter().any(|old| old.contains(&text[place.clone()])) {
                continue;
            }
            let file = outgoing.path.map_or("the message".into(), |path| {
                headline(&redactor.redact(path), 200)
            });
            let line = text[..place.start].matches('\n').count() + 1;
            let hit = Hit {
                id: digest(format!(
                    "{} {:?} {}",
                    outgoing.commit.as_str(),
                    outgoing.path,
                    place.start
                ))[..8]
                    .to_owned(),
                what: format!(
                    "{shape} in {file}, line {line}, of commit {}",
                    outgoing.commit.short()
                ),
            };
            if self.ids.insert(hit.id.clone()) {
                self.hits.push(hit);
            }
        }
    }

    /// Fails on any hit whose id the user has not `allowed`.
    pub fn require_clean(&self, allowed: &[String]) -> Result<()> {
        let hits: Vec<_> = self
            .hits
            .iter()
            .filter(|hit| !allowed.contains(&hit.id))
            .collect();
        if hits.is_empty() {
            return Ok(());
        }
        let shown = &hits[..hits.len().min(MOST_SHOWN)];
        let mut message = format!(
            "nothing was pushed, because the branch seems to hold {}:",
            counted(hits.len(), "secret")
        );
        message.extend(
            shown
                .iter()
                .map(|hit| format!("\n  {}  {}", hit.id, hit.what)),
        );
        if hits.len() > shown.len() {
            message += &format!("\n  and {} more", hits.len() - shown.len());
        }
        let ids: Vec<_> = allowed
            .iter()
            .chain(shown.iter().map(|hit| &hit.id))
            .map(String::as_str)
            .collect();
        Err(Error::pause(message).hint(format!(
            "If a secret is real, revoke it where it was issued. Deleting it in a later commit is not enough, because a push sends every commit.\n\
             Once each is revoked, or if it is only an example, push with:\n  autobots team pr --allow {}",
            ids.join(",")
        )))
    }
}
