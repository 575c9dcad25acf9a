//! Finds the words of the user's that roles may read, and that must not be published.
//!
//! A password has no shape, so a reply is published only if all of it is known to be ordinary.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::shapes::{is_mixed, pattern};
use super::{MARK, Redactor, SHORTEST, SecretShape};

/// A reply with more unknown words than this is in another language, or full of names.
const LONGEST_PASSPHRASE: usize = 6;
/// In such a reply, how many words after a mention of a login may be the password.
const REACH: usize = 5;
const SHORTEST_WORD: usize = 4;
/// The shortest sentence of a private document that is hidden, in words. A shorter phrase may be anybody's.
const SHORTEST_SENTENCE: usize = 5;
const MOST_SENTENCES: usize = 1000;

static ORDINARY: LazyLock<BTreeSet<&str>> =
    LazyLock::new(|| include_str!("ordinary.txt").split_whitespace().collect());

const LOGIN: &str = r"pass(?:word|wd|phrase|code|wort)|\b(?:pwd?|pin|otp|keys?|creds?)\b|\b(?:log|sign)(?:g?ed|g?ing|s)?[ -]?[io]ns?\b|secret|token|credential|\bauth(?:\b|enti|ori[sz])|user ?name|\bget in\b|unlock|(?:access|security|verification) code|_key\b|kennwort|contraseña|mot de passe|senha|lösenord|wachtwoord|пароль|密码|パスワード";
static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(LOGIN));
static MENTION_OF_THE_HIDDEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?:{LOGIN})(?: is)?\W{{1,4}}\[redacted\]")));

/// Whether the text speaks of a password, a key or signing in.
pub fn mentions_a_login(text: &str) -> bool {
    MENTION.is_match(&text.to_lowercase())
}

/// The user's words that roles may read but that are never published, sorted by where each is hidden.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PrivateWords {
    /// Hidden wherever they are published.
    pub anywhere: BTreeSet<String>,
    /// Hidden in any passage that mentions a login.
    pub(super) beside_logins: BTreeSet<String>,
    /// The words that can hardly be anything but a real password. No code that holds one is accepted.
    pub passwords: BTreeSet<String>,
    /// Task titles, which name commits, and so are published whatever they quote.
    pub titles: BTreeSet<String>,
}

impl PrivateWords {
    /// Notes what may be a password in `reply`, and says whether the reply can be published.
    /// A word of `asked` or of `published` gives nothing away.
    pub fn note_reply(&mut self, asked: &str, reply: &str, published: &str) -> bool {
        let public = format!("{asked}\n{published}").to_lowercase();
        let public: BTreeSet<&str> = runs(&public).collect();
        let shapes = Redactor::default();
        for (shape, place) in shapes.find(reply) {
            let value = &reply[place];
            if value.len() >= SHORTEST_WORD && !published.contains(value) {
                self.anywhere.insert(value.to_owned());
                if matches!(shape, SecretShape::Token | SecretShape::PrivateKey) || is_strong(value)
                {
                    self.passwords.insert(value.to_owned());
                }
            }
        }
        let rest = shapes.redact(reply);
        let is_asked_for = mentions_a_login(asked);
        let is_about_a_login = is_asked_for
            || MENTION.is_match(&MENTION_OF_THE_HIDDEN.replace_all(&rest.to_lowercase(), ""));
        let words = words(&rest);
        let unknown: Vec<_> = (0..words.len())
            .filter(|at| !is_known(words[*at], &public, is_about_a_login))
            .collect();
        for &at in &unknown {
            let word = words[at].trim_end_matches('!');
            let is_strong = is_strong(words[at]);
            let may_be_it = is_about_a_login
                && (unknown.len() <= LONGEST_PASSPHRASE
                    || is_mixed(word)
                    || mentions_a_login(&words[at.saturating_sub(REACH)..at].join(" ")));
            // A model that repeats it need not say what it is.
            let looks_made_up = word.len() >= SHORTEST && is_mixed(word) && !word.contains('/');
            if is_strong || may_be_it || looks_made_up {
                self.anywhere.insert(word.to_owned());
                let parts = runs(word).filter(|part| part.len() > SHORTEST_WORD && is_mixed(part));
                self.anywhere.extend(parts.map(str::to_owned));
            } else if unknown.len() <= LONGEST_PASSPHRASE || is_mixed(word) {
                self.beside_logins.insert(word.to_owned());
            }
            let is_given = is_asked_for
                && word.len() >= SHORTEST
                && is_mixed(word)
                && !word.contains(['/', '.', '_']);
            if is_given || (is_strong && is_about_a_login) {
                self.passwords.insert(word.to_owned());
            }
        }
        if !is_about_a_login {
            return unknown.is_empty();
        }
        // Here even ordinary words may be the password.
        let is_bare = |word: &&str| word.len() < SHORTEST_WORD;
        if words.iter().all(is_bare) {
            return true;
        }
        let is_new = |part: &&str| {
            part.len() >= SHORTEST_WORD && !runs(&part.to_lowercase()).all(|it| public.contains(it))
        };
        let quoted = rest.split(['"', '`', '“', '”']).skip(1).step_by(2);
        let phrases = quoted.chain([rest.trim()]).filter(is_new);
        self.beside_logins.extend(phrases.map(str::to_owned));
        let is_introduced = |at: &usize| match at.checked_sub(1) {
            Some(before) => {
                ["is", "with"].contains(&words[before]) || mentions_a_login(words[before])
            }
            None => true,
        };
        let last = words.len().checked_sub(1).filter(is_introduced);
        let last = last.map(|at| words[at].trim_end_matches('!'));
        let last = last.filter(|word| is_new(word) && !mentions_a_login(word));
        self.beside_logins.extend(last.map(str::to_owned));
        false
    }

    /// Notes the sentences of a document that is not to be published, in case a model quotes one.
    /// Its commands are left out, because a trail must hold those that were run.
    pub fn note_document(&mut self, text: &str) {
        let sentences = text.lines().flat_map(|line| line.split(". "));
        let sentences = sentences.flat_map(|sentence| sentence.split(": "));
        let sentences = sentences.map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
        let is_prose = |sentence: &&str| {
            sentence.split_whitespace().count() >= SHORTEST_SENTENCE
                && !sentence.contains(['`', '=', '{', '/', '|', '_'])
                && !sentence.contains(" -")
        };
        let sentences = sentences.filter(is_prose).take(MOST_SENTENCES);
        self.anywhere.extend(sentences.map(str::to_owned));
    }

    pub(super) fn includes(&self, other: &Self) -> bool {
        other.anywhere.is_subset(&self.anywhere)
            && other.beside_logins.is_subset(&self.beside_logins)
            && other.titles.is_subset(&self.titles)
    }
}

fn runs(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|c: char| !c.is_alphanumeric());
    runs.filter(|run| !run.is_empty())
}

/// Splits text into words. A closing `!` stays, because it ends many a password.
fn words(text: &str) -> Vec<&str> {
    let words = text
        .split(MARK)
        .flat_map(|part| part.split(|c: char| c.is_whitespace() || "\"`“”{}[](),;:=".contains(c)));
    words
        .map(|word| word.trim_matches(['.', '?', '\'', '‘', '’']))
        .filter(|word| !word.is_empty())
        .collect()
}

fn is_known(word: &str, public: &BTreeSet<&str>, may_be_a_pin: bool) -> bool {
    let word = word.to_lowercase();
    let is_ordinary = |run: &str| {
        let endings = [
            "", "s", "es", "d", "ed", "ing", "ly", "r", "er", "est", "ies", "ied",
        ];
        let mut stems = endings.iter().filter_map(|ending| run.strip_suffix(ending));
        stems.any(|stem| {
            let undoubled = &stem[..stem.floor_char_boundary(stem.len().saturating_sub(1))];
            [stem, &format!("{stem}e"), &format!("{stem}y")]
                .iter()
                .any(|stem| ORDINARY.contains(stem))
                || (stem.ends_with(|c| undoubled.ends_with::<char>(c))
                    && ORDINARY.contains(undoubled))
        })
    };
    let is_count = |run: &str| !may_be_a_pin && run.len() < 6 && run.parse::<u32>().is_ok();
    let is_jumble = word.len() >= 6 && has_symbol(word.trim_matches(['!', '*', '$', '%', '#']));
    runs(&word).all(|run| public.contains(run))
        || (!is_jumble
            && runs(&word).all(|run| {
                run.chars().count() < SHORTEST_WORD
                    || public.contains(run)
                    || is_count(run)
                    || is_ordinary(run)
            }))
}

fn has_symbol(word: &str) -> bool {
    word.contains(['!', '@', '#', '$', '%', '^', '&', '*', '+', '?', '~'])
}

/// Whether it looks like a password, and not like a path, an address or a name in code.
fn is_strong(word: &str) -> bool {
    let pairs = word.chars().zip(word.chars().skip(1));
    let turns = pairs.filter(|(one, next)| one.is_ascii_digit() && next.is_ascii_alphabetic());
    let is_address = word.contains('/') || (word.contains('@') && word.contains('.'));
    word.len() >= SHORTEST
        && is_mixed(word)
        && !is_address
        && (has_symbol(word) || (word.len() >= 10 && turns.count() >= 2))
}
