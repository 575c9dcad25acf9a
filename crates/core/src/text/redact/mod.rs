//! Takes secrets out of text.
//!
//! A known secret is hidden everywhere, from the roles too. What only may be a secret, by its shape
//! or as the user's private words, is hidden where text is published.
//!
//! This is written by hand, because a secret scanner finds only what has the shape of a secret, and
//! this must also hide known values, in prose.

mod private;
mod restoring;
mod spellings;

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use regex::{Captures, Regex};

pub use private::{PrivateWords, mentions_a_login};
pub use restoring::restore_redacted;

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

fn pattern(source: &str) -> Regex {
    Regex::new(&source.replace(r"\b", r"(?-u:\b)")).expect("valid")
}

/// Tokens that their issuers made recognisable. One may follow an escaped line end or a colour.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"sk-(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{16,}",
        r"sk-[A-Za-z0-9_-]*[A-Za-z0-9]{20}[A-Za-z0-9_-]*",
        r"(?:gsk_|xai-|hf_|pplx-|npm_)[A-Za-z0-9]{30,}",
        r"gh[pousr]_[A-Za-z0-9]{20,}",
        r"github_pat_[A-Za-z0-9_]{20,}",
        r"gl(?:pat|dt|rt|ptt|cbt)-[A-Za-z0-9_-]{20,}(?:\.[A-Za-z0-9]+)*",
        r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
        r"hooks\.slack\.com/services/[A-Za-z0-9/]{20,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
        r"pypi-Ag[A-Za-z0-9_-]{20,}",
        r"AIza[A-Za-z0-9_-]{30,}",
        r"(?:ya29\.|GOCSPX-)[A-Za-z0-9_-]{20,}(?:\.[A-Za-z0-9_-]+)*",
        r"SG\.[A-Za-z0-9_-]{20,}\.[A-Za-z0-9_-]{20,}",
        r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
    ];
    pattern(&format!(
        r"(?:\b|_|\\[nrt]|\x1b\[[0-9;]*m)({})",
        shapes.join("|")
    ))
});

static AUTHORIZATION: LazyLock<Regex> = LazyLock::new(|| {
    let value = "[A-Za-z0-9._~+/=-]";
    pattern(&format!(
        r#"(?i-u:authorization)[\\"'\]]*[ \t]*[:=,][ \t\\"']*(?:(?i-u:bearer|basic|token|bot|apikey) +({value}{{6,}})|({value}{{20,}}))|\bBearer +({value}{{20,}})"#
    ))
});

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"://[^\s/:@"'\[]*:([^\s/?"']+)@"#));

/// A whole key, one that has lost its end, and one that has lost its start.
static PRIVATE_KEYS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let edge = |word| format!("-----{word} [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----");
    let begin = edge("BEGIN");
    let end = edge("END");
    let gap = r"(?:[\s>-]|\\+[rn])";
    let data = "[A-Za-z0-9+/=]";
    let field = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*";
    [
        format!("{begin}(?s:.*?){end}"),
        format!(r"(?m){begin}(?:{gap}*(?:{field}|{data}{{16,}}))+(?:{gap}+{data}+\r?$)?|{begin}\r?\n{data}+\r?$"),
        format!(r"(?m)(?:^{data}+\r?\n)?(?:{data}{{16,}}{gap}+)+(?:{data}+{gap}+)?{end}"),
    ]
    .map(|source| pattern(&source))
});
static KEY_DATA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[A-Za-z0-9+/]{32}|^[^\n]*\n[A-Za-z0-9+/=.\s]+-----END"));

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?<name>(?i-u:secret(?:[_-]?key(?:_base)?)?|token|pass(?:word|wd|phrase)|_pass|(?:api|access|private|signing|encryption|master)[_-]?key|_auth))\\?["']?(?<sign>[ \t]*(?::=|=>|[:=])[ \t]*| is | )(?:\\"(?<escaped>[^"\\\n]+)\\"|"(?<double>(?:[^"\\\n]|\\.)+)"|'(?<single>[^'\n]+)'|(?<bare>[^\s"'`\\&;,)}=:][^\s"'`\\&;,)}]*))"#,
    )
});
/// A value that points to a secret and is not one.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\$[A-Z_a-z{(]|[<{(]|%(?:[sv(]|[A-Z_]+%)|\*\*\*|\.\.\.|…|\[redacted\]|(?i:true|false|null|none|nil|undefined)\b|(?:process\.env|os|env|self|this|settings|config)\.)",
    )
});
static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z_][A-Za-z0-9_.:]*[(\[]"));
static SECRET_WORD: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)secret|token|password|key"));

/// What gave a secret away.
#[derive(Debug, Clone, Copy)]
pub enum SecretShape {
    Known,
    Token,
    PrivateKey,
    Login,
    Named,
}

impl fmt::Display for SecretShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Known => "one of your own keys",
            Self::Token => "an access token",
            Self::PrivateKey => "a private key",
            Self::Login => "a password in an address",
            Self::Named => "a password or key",
        })
    }
}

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
        found.extend(
            TOKENS
                .captures_iter(text)
                .filter_map(|token| Some((SecretShape::Token, token.get(1)?.range()))),
        );
        found.extend(AUTHORIZATION.captures_iter(text).filter_map(|header| {
            let unnamed = header
                .get(2)
                .or(header.get(3))
                .filter(|value| is_mixed(value.as_str()));
            Some((SecretShape::Named, header.get(1).or(unnamed)?.range()))
        }));
        let passwords = URL_PASSWORD
            .captures_iter(text)
            .filter_map(|url| url.get(1));
        found.extend(
            passwords
                .filter(|value| !REFERENCE.is_match(value.as_str()))
                .map(|value| (SecretShape::Login, value.range())),
        );
        if text.contains("PRIVATE KEY") {
            let [whole, cut @ ..] = &*PRIVATE_KEYS;
            let keys = whole
                .find_iter(text)
                .filter(|key| KEY_DATA.is_match(key.as_str()));
            found.extend(
                keys.chain(cut.iter().flat_map(|form| form.find_iter(text)))
                    .map(|key| (SecretShape::PrivateKey, key.range())),
            );
        }
        let mut at = 0;
        while let Some(assignment) = ASSIGNMENT.captures_at(text, at) {
            let secret = assigned_secret(text, &assignment);
            // After a space, what was taken for the value may be the next name.
            let next = assignment
                .name("sign")
                .filter(|sign| sign.as_str().ends_with(' ') && secret.is_none());
            at = next.map_or(assignment.get_match().end(), |sign| sign.end());
            at = secret.as_ref().map_or(at, |secret| secret.end);
            found.extend(secret.map(|place| (SecretShape::Named, place)));
        }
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

fn is_mixed(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// `NAME=value` in capitals is taken at its word. In code and prose, the value must look the part.
fn assigned_secret(text: &str, assignment: &Captures) -> Option<Range<usize>> {
    let name = assignment.name("name")?;
    let sign = &assignment["sign"];
    let quoted = ["escaped", "double", "single"]
        .into_iter()
        .find_map(|form| assignment.name(form));
    let found = quoted.or(assignment.name("bare"))?;
    let is_variable = sign == "=" && !name.as_str().contains(char::is_lowercase);
    let is_password = name.as_str().to_lowercase().contains("pass");
    let is_reference =
        REFERENCE.is_match(found.as_str()) || (quoted.is_none() && CALL.is_match(found.as_str()));
    let is_left_empty = sign == "= " && quoted.is_none();
    if is_reference || is_left_empty || (sign == " " && !is_flag(&text[..name.start()])) {
        return None;
    }
    let value = match quoted {
        Some(value) => value.as_str(),
        None if is_variable => {
            let ends = |c: char| c.is_whitespace() || "\"'`\\".contains(c);
            text[found.start()..]
                .split(ends)
                .next()?
                .trim_end_matches([',', ';', ')'])
        }
        None => found.as_str().trim_end_matches('.'),
    };
    let is_word = !value.contains(char::is_whitespace);
    let echoes_name = SECRET_WORD.is_match(value) && !is_mixed(value);
    let is_secret = if is_variable {
        let is_count = value.len() < SHORTEST && value.chars().all(|c| c.is_ascii_digit());
        value.len() >= 4 && (is_password || !is_count)
    } else if quoted.is_some() {
        let is_strong = !name.as_str().eq_ignore_ascii_case("token");
        is_word
            && value.len() >= 6
            && ((is_mixed(value) && value.len() >= SHORTEST) || (is_strong && !echoes_name))
    } else {
        let is_code =
            sign != "=" && sign != " is " && text[found.end()..].starts_with([';', ',', ')']);
        let is_name = value.len() < 20
            && (value.contains('.') || SECRET_WORD.is_match(value))
            && !is_password;
        !is_code && !is_name && is_mixed(value) && value.len() >= if is_password { 6 } else { 12 }
    };
    is_secret.then(|| found.start()..found.start() + value.len())
}

/// Whether the text so far ends within an option such as `--api-token`.
fn is_flag(before: &str) -> bool {
    let word = before
        .bytes()
        .rev()
        .take(32)
        .take_while(|byte| !byte.is_ascii_whitespace());
    before.as_bytes()[before.len() - word.count()..].starts_with(b"--")
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    let words: Vec<_> = name.split(['_', '-']).collect();
    let is_secret = |word: &&str| {
        ["KEY", "PASS", "PAT", "CREDENTIAL", "CREDENTIALS"].contains(word)
            || [
                "SECRET",
                "TOKEN",
                "PASSWORD",
                "PASSWD",
                "PASSPHRASE",
                "APIKEY",
            ]
            .iter()
            .any(|end| word.ends_with(end))
    };
    let only_points =
        |word: &&str| ["FILE", "PATH", "DIR", "URL", "NAME", "ENV", "HELPER"].contains(word);
    (words.iter().any(is_secret) || name.ends_with("_AUTH"))
        && !words.last().is_some_and(only_points)
        && !name.starts_with("GIT_CONFIG_KEY")
}

#[cfg(test)]
mod tests;
