//! Finds what has the shape of a secret, or stands where one would, without knowing any secret.

use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::SHORTEST;

pub fn pattern(source: &str) -> Regex {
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

/// Each place in `text` that may hold a secret, and what gave it away.
pub fn find(text: &str) -> Vec<(SecretShape, Range<usize>)> {
    let mut found = Vec::new();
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

pub fn is_mixed(value: &str) -> bool {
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

pub fn names_a_secret(name: &str) -> bool {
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
