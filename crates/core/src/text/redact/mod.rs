//! Takes secrets out of text.
//!
//! A known secret is hidden everywhere, from the roles too. What only may be a secret, by its shape
//! or as the user's private words, is hidden where text is published.
//!
//! This is written by hand, because a secret scanner finds only what has the shape of a secret, and
//! this must also hide known values, in prose.

mod private;
mod restoring;
mod shapes;
mod spellings;

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

pub use private::{PrivateWords, mentions_a_login};
pub use restoring::restore_redacted;
pub use shapes::SecretShape;
use shapes::{is_mixed, names_a_secret};

const MARK: &str = "[redacted]";
/// The shortest value that is hidden. Shorter ones turn up in ordinary text, where hiding them would
/// only show what they are.
const SHORTEST: usize = 8;
const STOCK_VALUES: [&str; 9] = [
    "postgres",
    "password",
    "changeme",
    "disabled",
    "required",
    "development",
    "production",
    "localhost",
    "undefined",
];

/// Hides the secrets that it was given, and any text in the shape of one.
/// Clones share what they know, so a secret that one learns is hidden by all.
#[derive(Clone, Default)]
pub struct Redactor(Arc<RwLock<Knowledge>>);

#[derive(Clone, Default)]
struct Knowledge {
    /// Every spelling of each known secret.
    secrets: BTreeSet<String>,
    private: PrivateWords,
    /// The spellings of `private`, in lower case, each with whether it is hidden anywhere.
    private_spellings: Vec<(String, bool)>,
}

impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redactor({} known)", self.knowledge().secrets.len())
    }
}

impl Redactor {
    /// What stands in the place of a secret.
    pub const MARK: &str = MARK;

    pub fn new(known: impl IntoIterator<Item = String>) -> Self {
        let redactor = Self::default();
        redactor.learn(known);
        redactor
    }

    /// Learns values that were found where secrets are kept. A short one is taken for a setting.
    pub fn learn(&self, known: impl IntoIterator<Item = String>) {
        let known = known.into_iter();
        let long = known.filter(|secret| secret.trim().chars().count() >= SHORTEST);
        for secret in long {
            self.learn_certain(&secret);
        }
    }

    /// Learns a value that is a secret for certain, however short.
    pub fn learn_certain(&self, secret: &str) {
        let secret = secret.trim();
        let is_old = self.knowledge().secrets.contains(secret);
        if is_old || STOCK_VALUES.contains(&secret) || MARK.contains(secret) {
            return;
        }
        // Hiding a short word from the roles would garble the code that they read.
        if secret.len() < SHORTEST && secret.chars().all(|c| c.is_ascii_alphabetic()) {
            return self.learn_unpublished([secret.to_owned()]);
        }
        self.knowledge_mut().secrets.extend(spellings::of(secret));
    }

    /// Learns values that the roles may read, and that are not published.
    pub fn learn_unpublished(&self, values: impl IntoIterator<Item = String>) {
        let values = values.into_iter();
        self.learn_private(&PrivateWords {
            anywhere: values
                .filter(|it| !STOCK_VALUES.contains(&it.as_str()))
                .collect(),
            ..PrivateWords::default()
        });
    }

    pub fn learn_private(&self, words: &PrivateWords) {
        if self.knowledge().private.includes(words) {
            return;
        }
        let Knowledge {
            private,
            private_spellings,
            ..
        } = &mut *self.knowledge_mut();
        private.anywhere.extend(words.anywhere.iter().cloned());
        private
            .beside_logins
            .extend(words.beside_logins.iter().cloned());
        private.titles.extend(words.titles.iter().cloned());
        let mut all = BTreeSet::new();
        for (words, anywhere) in [(&private.anywhere, true), (&private.beside_logins, false)] {
            for word in words {
                let spelt = if !word.contains(' ') {
                    spellings::of(word)
                } else if private.titles.iter().any(|title| title.contains(word)) {
                    Vec::new()
                } else {
                    vec![word.clone(), super::markdown::inline(word)]
                };
                all.extend(spelt.iter().map(|it| (it.to_ascii_lowercase(), anywhere)));
            }
        }
        all.retain(|(spelling, _)| !MARK.contains(spelling));
        *private_spellings = all.into_iter().collect();
    }

    /// Whether a variable or a header of this name holds a secret, and not the path of one.
    pub fn is_secret(name: &str, value: &str) -> bool {
        names_a_secret(name)
            && !value.is_empty()
            && !(value.starts_with('/') && Path::new(value).exists())
    }

    /// Hides all that may be secret or private, for text that is published.
    pub fn redact(&self, text: &str) -> String {
        self.redact_marking(text, |_| MARK.into())
    }

    /// Like [`Self::redact`], with as many lines as `text`, so that [`restore_redacted`] can undo it.
    pub fn redact_by_line(&self, text: &str) -> String {
        self.redact_marking(text, |hidden| {
            vec![MARK; hidden.split('\n').count()].join("\n")
        })
    }

    /// Hides secrets but not the user's private words, for Autobots' own records, where such a word is there by chance.
    pub fn redact_secrets(&self, text: &str) -> String {
        self.hide_shapes(text, |_| true)
    }

    /// Hides only known secrets, for the journal and the roles, which must have all else as it is.
    pub fn hide_known(&self, text: &str) -> String {
        hide(text, self.known_in(text), |_| MARK.into())
    }

    /// For files that go into a prompt unasked. A made-up password in them stays.
    pub fn hide_keys(&self, text: &str) -> String {
        self.hide_shapes(text, |shape| {
            !matches!(shape, SecretShape::Login | SecretShape::Named)
        })
    }

    /// The spellings of known secrets that a file holds, even over several lines or in parts.
    pub fn known_in_file(&self, bytes: &[u8]) -> Vec<String> {
        let knowledge = self.knowledge();
        if knowledge.secrets.is_empty() {
            return Vec::new();
        }
        let text = String::from_utf8_lossy(bytes);
        let joined = spellings::joined_up(&text);
        let is_there = |spelling: &&String| {
            if spelling.len() < SHORTEST {
                return spellings::places(&text, spelling).next().is_some();
            }
            let parts = spellings::joined_up(spelling);
            text.contains(*spelling) || (parts.len() >= 12 && joined.contains(&parts))
        };
        knowledge.secrets.iter().filter(is_there).cloned().collect()
    }

    /// The ways in which `secret` may be written.
    pub fn spellings_of(secret: &str) -> Vec<String> {
        spellings::of(secret)
    }

    /// The parts of a variable's value that would do harm if they got out.
    pub fn secrets_of_variable(name: &str, value: &str) -> Vec<String> {
        let shaped = Self::default().find(value).into_iter();
        let mut secrets: Vec<String> = shaped.map(|(_, place)| value[place].to_owned()).collect();
        secrets.retain(|part| !STOCK_VALUES.contains(&part.as_str()));
        let last_word = name.rsplit('_').next().unwrap_or_default();
        // Such as TOKEN_LIFETIME=86400000 and PASSWORD_RESET_PAGE=/reset.
        let is_setting = !names_a_secret(last_word)
            && (value.starts_with('/') || !value.contains(char::is_alphabetic));
        let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
        if !secrets.is_empty()
            || (Self::is_secret(name, value) && !is_setting)
            || runs.any(|run| run.len() >= 12 && is_mixed(run))
        {
            secrets.push(value.to_owned());
        }
        secrets.retain(|it| it.len() >= SHORTEST || (it.len() >= 6 && is_mixed(it)));
        secrets.retain(|it| !STOCK_VALUES.contains(&it.as_str()));
        secrets
    }

    fn redact_marking(&self, text: &str, mark: impl Fn(&str) -> String) -> String {
        // Hiding one secret can lay bare the edge of the next. The bound keeps the work linear.
        let mut text = text.to_owned();
        for _ in 0..8 {
            let shaped = self.find(&text).into_iter().map(|(_, place)| place);
            let hidden = hide(&text, shaped.chain(self.private_in(&text)).collect(), &mark);
            if hidden == text {
                break;
            }
            text = hidden;
        }
        text
    }

    fn hide_shapes(&self, text: &str, wanted: impl Fn(SecretShape) -> bool) -> String {
        let found = self.find(text).into_iter();
        let places = found.filter_map(|(shape, place)| wanted(shape).then_some(place));
        hide(text, places.collect(), |_| MARK.into())
    }

    /// The secrets that are worth stopping a push for, in order. Code and its tests are full of
    /// short, made-up passwords, so a value that only its place gives away must also look random.
    pub fn likely_secrets(&self, text: &str) -> Vec<(SecretShape, Range<usize>)> {
        let mut found = self.find(text);
        found.retain(|(shape, place)| {
            let value = &text[place.clone()];
            match shape {
                SecretShape::Known | SecretShape::Token | SecretShape::PrivateKey => true,
                SecretShape::Login => value.len() >= SHORTEST && is_mixed(value),
                SecretShape::Named => value.len() >= 2 * SHORTEST && is_mixed(value),
            }
        });
        found.sort_by_key(|(_, place)| place.start);
        found.dedup_by(|(_, later), (_, earlier)| later.start < earlier.end);
        found
    }

    /// A separate redactor that also knows `secret`.
    pub fn with(&self, secret: &str) -> Self {
        let more = Self(Arc::new(RwLock::new(self.knowledge().clone())));
        more.learn([secret.to_owned()]);
        more
    }

    fn knowledge(&self) -> RwLockReadGuard<'_, Knowledge> {
        self.0.read()
    }

    fn knowledge_mut(&self) -> RwLockWriteGuard<'_, Knowledge> {
        self.0.write()
    }

    fn known_in(&self, text: &str) -> Vec<Range<usize>> {
        let knowledge = self.knowledge();
        let secrets = knowledge.secrets.iter();
        secrets.flat_map(|it| spellings::places(text, it)).collect()
    }

    fn private_in(&self, text: &str) -> Vec<Range<usize>> {
        let knowledge = self.knowledge();
        if knowledge.private_spellings.is_empty() {
            return Vec::new();
        }
        let is_about_a_login = mentions_a_login(text);
        let text = text.to_ascii_lowercase();
        let private = knowledge.private_spellings.iter();
        private
            .filter(|(_, anywhere)| *anywhere || is_about_a_login)
            .flat_map(|(spelling, _)| spellings::places(&text, spelling))
            .collect()
    }

    fn find(&self, text: &str) -> Vec<(SecretShape, Range<usize>)> {
        let known = self.known_in(text).into_iter();
        let mut found: Vec<_> = known.map(|place| (SecretShape::Known, place)).collect();
        found.extend(shapes::find(text));
        found
    }
}

fn hide(text: &str, mut places: Vec<Range<usize>>, mark: impl Fn(&str) -> String) -> String {
    places.sort_by_key(|place| place.start);
    places.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    let mut hidden = String::with_capacity(text.len());
    let mut copied = 0;
    for place in places {
        hidden += &text[copied..place.start];
        copied = place.end;
        hidden += &mark(&text[place]);
    }
    hidden + &text[copied..]
}

#[cfg(test)]
mod tests;
