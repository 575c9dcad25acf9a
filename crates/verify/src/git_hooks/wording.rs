//! The ways to word one commit's message, for a repo whose hooks insist on a convention.

use autobots_core::text::{pattern, plain};
use regex::Regex;
use std::sync::LazyLock;

/// The type and scope of a Conventional Commit.
static TYPED: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r"\b(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^)]*\))?!?: ")
});
/// What a convention puts before a subject's words: types, areas, tags, issue keys and emoji.
static PREFIX: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r"^(?:(?:\[[^\]]+\]:?|[A-Z][A-Z0-9]+-\d+:?|#\d+:?|:\w+:|\p{Extended_Pictographic}\x{FE0F}?|[\w/.-]+(?:\([^)]*\))?!?:) +)+"
    )
});
const MOST_BORROWED: usize = 4;
const LINE: usize = 72;

/// What is known of a repo's convention.
pub struct Habits {
    /// The user's branch, whose name may hold an issue key.
    pub branch: String,
    /// The subjects of its latest commits, the newest first.
    pub subjects: Vec<String>,
}

/// `text` itself, then the same in each usual convention, then in the forms of the repo's own commits.
pub fn wordings(text: &str, habits: &Habits) -> Vec<String> {
    let (subject, body) = split(text);
    let typed = TYPED
        .captures(subject)
        .filter(|it| subject.starts_with(&it[0]));
    let words = &subject[typed.as_ref().map_or(0, |typed| typed[0].len())..];
    let words = words.trim_end_matches(['.', '!', '?', ':', ';', ',', ' ']);
    let kind = typed.as_ref().map_or_else(|| kind_of(words), |it| &it[1]);
    let small = uncapitalised(words);
    let capital = capitalised(words);

    let mut subjects = Vec::from_iter(typed.as_ref().map(|it| format!("{}{small}", &it[0])));
    subjects.extend([
        format!("{kind}: {small}"),
        format!("{kind}: {}", words.to_lowercase()),
        format!("{kind}: {capital}"),
        capital.clone(),
    ]);
    if let Some(ticket) = pattern!(r"[A-Z][A-Z0-9]+-\d+").find(&habits.branch) {
        let ticket = ticket.as_str();
        subjects.extend([
            format!("{ticket}: {capital}"),
            format!("{ticket} {capital}"),
            format!("[{ticket}] {capital}"),
            format!("{kind}({ticket}): {small}"),
            format!("{kind}: {ticket} {small}"),
        ]);
    }
    let prefixes = habits.subjects.iter().filter_map(|it| PREFIX.find(it));
    let prefixes = prefixes.map(|prefix| prefix.as_str().replace("!:", ":"));
    for prefix in distinct(prefixes).into_iter().take(MOST_BORROWED) {
        let own_kind = TYPED.replace(&prefix, format!("{kind}${{2}}: "));
        subjects.extend([
            format!("{own_kind}{small}"),
            format!("{prefix}{small}"),
            format!("{prefix}{capital}"),
        ]);
    }
    subjects.push(format!("chore: {small}"));
    let reworded = subjects
        .iter()
        .map(|subject| shortened(format!("{subject}\n\n{body}").trim(), LINE));
    distinct([text.to_owned()].into_iter().chain(reworded))
}

/// How a message is set out, apart from its words.
#[derive(Default)]
pub struct Layout {
    /// The longest subject. With one, every other line is kept to 72 characters too.
    subject_width: Option<usize>,
    sign_off: Option<String>,
}

impl Layout {
    /// Gives way to what a hook said in rejecting a message. False if there is nothing more to give.
    pub fn adapt(&mut self, complaint: &str, author: &str) -> bool {
        if self.sign_off.is_none() && pattern!(r"(?i)sign(?:ed)?[- ]?off").is_match(complaint) {
            self.sign_off = Some(format!("Signed-off-by: {author}"));
            return true;
        }
        let too_long =
            pattern!(r"(?i)max\w*[- ](?:line-)?length|too long|longer than|exceed|\d+ char");
        let narrower = match self.subject_width {
            None => LINE,
            Some(LINE) => 50,
            Some(_) => return false,
        };
        let is_too_long = too_long.is_match(complaint);
        if is_too_long {
            self.subject_width = Some(narrower);
        }
        is_too_long
    }

    pub fn text(&self, text: &str) -> String {
        self.subject_width
            .map_or_else(|| text.to_owned(), |width| shortened(text, width))
    }

    /// Folds the trailers to the width that is allowed: git reads an indented line as the rest of the trailer above
    /// it. Only the plan's path can be too long even for that, and `trail verify` finds the plan without it.
    pub fn trailers(&self, trailers: &[String]) -> Vec<String> {
        let fits = |line: &str| self.subject_width.is_none() || line.chars().count() <= LINE;
        let folded = trailers.iter().map(|trailer| {
            if fits(trailer) {
                trailer.clone()
            } else {
                trailer.replacen(": ", ":\n ", 1)
            }
        });
        let folded = folded.filter(|trailer| trailer.lines().all(fits));
        folded.chain(self.sign_off.clone()).collect()
    }
}

/// A model or a hook wrote `message`, so nothing in it may pass for a trailer of ours or hide them.
/// Nor may it make a forge close an issue or notify someone.
pub fn with_trailers(message: &str, trailers: &[String]) -> String {
    let message = plain(message);
    let message = pattern!(r"(?i)autobots-(\w+)\s*:").replace_all(&message, "Autobots $1,");
    let closing =
        pattern!(r"(?i)\b((?:clos|fix|resolv|reopen)\w*[:\s]+)([\w./-]*[#!]\d|GH-\d|https?://)");
    let message = closing.replace_all(&message, "${1}issue $2");
    let message = pattern!(r"\B@(\w)").replace_all(&message, "(at)$1");
    let lines: Vec<&str> = message
        .trim()
        .lines()
        .filter(|line| !line.starts_with("---") && !line.contains(" >8 "))
        .collect();
    let body = if lines.is_empty() {
        "Complete the task".to_owned()
    } else {
        lines.join("\n")
    };
    let ends_in_trailers = body.rsplit_once("\n\n").is_some_and(|(_, last)| {
        last.lines()
            .all(|line| pattern!(r"^[\w-]+: ").is_match(line))
    });
    let gap = if ends_in_trailers { "" } else { "\n" };
    let whole = format!("{body}\n{gap}{}", trailers.join("\n"));
    format!("{}\n", whole.trim_end())
}

/// What hooks made of a message, less the trailers that it was sent with.
pub fn without_trailers(message: &str, trailers: &[String]) -> String {
    let own: Vec<&str> = trailers.iter().flat_map(|it| it.lines()).collect();
    let lines: Vec<&str> = message.lines().filter(|line| !own.contains(line)).collect();
    pattern!(r"\n{3,}")
        .replace_all(&lines.join("\n"), "\n\n")
        .into_owned()
}

fn split(text: &str) -> (&str, &str) {
    let (subject, body) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
    (subject.trim(), body.trim())
}

fn kind_of(words: &str) -> &'static str {
    let first = words.split(' ').next().unwrap_or_default().to_lowercase();
    match first.as_str() {
        "fix" | "repair" | "correct" => "fix",
        "document" => "docs",
        "test" => "test",
        "refactor" | "rename" | "extract" | "simplify" => "refactor",
        "start" | "merge" | "bring" | "upgrade" | "bump" => "chore",
        _ => "feat",
    }
}

/// A subject that is too long is cut at a word, and given whole in the body.
fn shortened(text: &str, width: usize) -> String {
    let (subject, body) = split(text);
    let mut lines = Vec::new();
    if subject.chars().count() <= width {
        lines.extend([subject.to_owned(), String::new()]);
    } else {
        let start: String = subject.chars().take(width).collect();
        let cut = match start.rsplit_once(' ') {
            Some((words, _)) if words.len() > start.len() / 2 => words.to_owned(),
            _ => start.chars().take(width - 1).collect(),
        };
        lines.extend([format!("{cut}…"), String::new()]);
        // A subject that has been cut before is in the body already.
        if !subject.ends_with('…') {
            lines.extend(wrapped(subject));
            lines.push(String::new());
        }
    }
    lines.extend(body.lines().flat_map(wrapped));
    lines.join("\n").trim_end().to_owned()
}

fn wrapped(line: &str) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in line.split(' ') {
        match lines.last_mut() {
            Some(last) if last.is_empty() => last.push_str(word),
            Some(last) if last.chars().count() + word.chars().count() < LINE => {
                *last += &format!(" {word}");
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

fn uncapitalised(words: &str) -> String {
    let (first, rest) = words.split_at(words.find(' ').unwrap_or(words.len()));
    if first.starts_with(char::is_uppercase) {
        first.to_lowercase() + rest
    } else {
        words.to_owned()
    }
}

fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}

fn distinct(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}
