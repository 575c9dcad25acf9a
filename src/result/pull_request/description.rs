//! Which parts of a pull request are Autobots' to change, and which are its reader's.

use std::ops::Range;

use super::PullRequest;
use autobots_core::error::{Error, Result};
use autobots_core::text::{digest, headline, pattern};

/// GitHub's limit is in characters, so this many bytes always fit. Gitea's is no lower.
const LONGEST_BODY: usize = 65_535;
/// Both forges take 255 characters, and a draft's prefix needs some.
const LONGEST_TITLE: usize = 240;
const FOR_MARKS: usize = 300;
pub const MARK: &str = "<!-- autobots:";

/// What Autobots would write in the pull request now, before anyone's edits are taken into account.
pub struct PullDescription {
    pub title: String,
    pub report: String,
    pub is_ready: bool,
}

/// The title, body and draft state to send to the forge, with people's own edits kept.
pub struct Described {
    pub title: String,
    pub body: String,
    pub draft: bool,
}

/// Where Autobots' report is in a pull request's body, and what its opening mark records of the last update.
struct Written<'a> {
    place: Range<usize>,
    title_digest: &'a str,
    is_our_draft: bool,
}

fn written(body: &str) -> Option<Written<'_>> {
    let found = pattern!(r"(?s)<!-- autobots:begin v=1 title=(\w+) draft=(\w+)[^>]*-->.*?(?:<!-- autobots:end -->|\z)").captures(body)?;
    Some(Written {
        place: found.get_match().range(),
        title_digest: found.get(1)?.as_str(),
        is_our_draft: &found[2] == "true",
    })
}

fn short_digest(title: &str) -> String {
    digest(title.trim())[..12].to_owned()
}

/// How many bytes the report may have, beside what people have written around it.
pub fn room_beside(pull: Option<&PullRequest>) -> Result<usize> {
    let body = pull
        .and_then(|pull| pull.body.as_deref())
        .unwrap_or_default();
    let theirs = body.len() - written(body).map_or(0, |old| old.place.len());
    let room = LONGEST_BODY
        .checked_sub(theirs + FOR_MARKS)
        .filter(|room| *room >= 2000);
    room.ok_or_else(|| {
        Error::pause("the pull request's description leaves no room for the report")
            .hint("Shorten it, and run `autobots team pr` again.")
    })
}

impl PullDescription {
    pub(super) fn first(&self) -> Described {
        Described {
            title: self.short_title(),
            body: self.section(!self.is_ready),
            draft: !self.is_ready,
        }
    }

    /// Lays this description over `pull`. A person's title, their words around the report, and a
    /// draft of their making all stay.
    pub(super) fn over(&self, pull: &PullRequest) -> Described {
        let mut body = pull.body.clone().unwrap_or_default();
        let old = written(&body);
        let is_our_title = old
            .as_ref()
            .is_some_and(|old| old.title_digest == short_digest(&pull.title));
        let is_their_draft = pull.draft && !old.as_ref().is_some_and(|old| old.is_our_draft);
        let section = self.section(!self.is_ready && !is_their_draft);
        match old.map(|old| old.place) {
            Some(place) => body.replace_range(place, &section),
            None => {
                body = format!("{body}\n\n{section}")
                    .trim_start_matches('\n')
                    .to_owned()
            }
        }
        Described {
            title: if is_our_title {
                self.short_title()
            } else {
                pull.title.clone()
            },
            body,
            draft: !self.is_ready || is_their_draft,
        }
    }

    fn short_title(&self) -> String {
        headline(&self.title, LONGEST_TITLE)
    }

    fn section(&self, is_our_draft: bool) -> String {
        format!(
            "{MARK}begin v=1 title={} draft={is_our_draft} (`autobots team pr` replaces this part; write above or below it) -->\n\n{}\n\n{MARK}end -->",
            short_digest(&self.short_title()),
            // A mark that the report quotes must not end the section.
            self.report.trim().replace(MARK, "<!-- autobots ")
        )
    }
}
