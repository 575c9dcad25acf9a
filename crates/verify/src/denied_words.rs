//! Masks what a check has printed of the files that no model may read.
//!
//! A word is masked if a denied file of the commit holds it and no other file does. So a row is
//! caught in whatever order or quoting it was printed, and the project's own words stay.

use std::collections::BTreeSet;

use regex::Captures;

use autobots_config::{DeniedPaths, PathUse};
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::text::{decode_for_search, pattern};
use autobots_git::Repo;
use regex::Regex;
use std::sync::LazyLock;

const MASK: &str = "[denied]";
const SHORTEST_WORD: usize = 3;
/// An escape, which is not the start of a word, or else a word, an address or a key.
static WORD: LazyLock<&Regex> = LazyLock::new(|| pattern!(r"\\[nrt]|(\w(?:[\w.@+/-]*\w)?)"));

/// The words that only files denied to models hold, and that must be masked in what a check printed.
pub struct DeniedWords(BTreeSet<String>);

impl DeniedWords {
    /// The words of `printed` that only denied files hold.
    pub fn among(
        printed: &str,
        repo: &Repo,
        commit: &CommitId,
        denied: &DeniedPaths,
    ) -> Result<Self> {
        let suspects: BTreeSet<&str> = words(printed).collect();
        let is_denied = |path: &str| denied.denies(PathUse::Reading, path);
        let mut found = BTreeSet::new();
        if denied.hides_in_project() {
            repo.each_file(commit, is_denied, |_, bytes| {
                let text = decode_for_search(bytes);
                let shared = words(&text).filter(|word| suspects.contains(word));
                found.extend(shared.map(str::to_owned));
            })?;
        }
        if !found.is_empty() {
            repo.each_file(
                commit,
                |path| !is_denied(path),
                |path, bytes| {
                    for word in words(path).chain(words(&decode_for_search(bytes))) {
                        found.remove(word);
                    }
                },
            )?;
        }
        Ok(Self(found))
    }

    pub fn mask(&self, printed: &str) -> String {
        self.mask_if(printed, |_| true)
    }

    /// For Autobots' own sentences, which may quote a test's name. Their plain words stay.
    pub fn mask_in_prose(&self, text: &str) -> String {
        self.mask_if(text, |word| !word.chars().all(|c| c.is_ascii_lowercase()))
    }

    fn mask_if(&self, text: &str, may_mask: fn(&str) -> bool) -> String {
        let is_masked = |word: &str| self.0.contains(word) && may_mask(word);
        let part = |part: &Captures<'_>| match &part[0] {
            word if is_masked(word) => MASK.to_owned(),
            word => word.to_owned(),
        };
        let whole = |found: &Captures<'_>| match found.get(1) {
            Some(word) if is_masked(word.as_str()) => MASK.to_owned(),
            Some(word) => pattern!(r"\w+")
                .replace_all(word.as_str(), part)
                .into_owned(),
            None => found[0].to_owned(),
        };
        WORD.replace_all(text, whole).into_owned()
    }
}

/// Each word whole, and then its parts.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let whole = WORD.find_iter(text).map(|found| found.as_str());
    whole
        .filter(|word| !word.starts_with('\\'))
        .flat_map(|word| {
            [word]
                .into_iter()
                .chain(word.split(['.', '@', '+', '/', '-']))
        })
        .filter(|word| word.len() >= SHORTEST_WORD)
}
