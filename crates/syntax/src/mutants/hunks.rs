//! Makes targets of changed lines, in files that no grammar reads.

use super::finer::next_number;
use super::mutant::{Edit, Mutant};
use super::shell;
use super::source::{file_name, quoted};
use super::textual::CodeText;
use super::words::words;
use super::{MutationTarget, Need, Novelty, TargetShape};
use crate::{FileChange, FileKind};
use autobots_core::text::pattern;
use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

const MOST: usize = 6;
static PIECE: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r#""(?:[^"\\\n]|\\.)*"|-(?:eq|ne|lt|le|gt|ge)\b|[$\w]+(?:\.\d+)*|[<>=!]=+|&&|\|\||\S"#)
});
static VERSION: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"(?i)^\W*version\W+v?\d+\.\d+\S*\s*$"));
static BLOCK_COMMENT: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"(?s)(?:^|\s)/\*.*?\*/|<!--.*?-->"));

/// The old lines and the new lines that took their place, counted from 0.
type Hunk = (Range<usize>, Range<usize>);

pub fn differences(old: &str, new: &str) -> Vec<Hunk> {
    compare(
        &old.lines().collect::<Vec<_>>(),
        &new.lines().collect::<Vec<_>>(),
    )
}

fn compare<T: Eq + std::hash::Hash + Ord>(old: &[T], new: &[T]) -> Vec<Hunk> {
    let steps = capture_diff_slices(Algorithm::Myers, old, new).into_iter();
    let changed = steps
        .map(|step| step.as_tag_tuple())
        .filter(|(tag, ..)| *tag != DiffTag::Equal);
    changed.map(|(_, old, new)| (old, new)).collect()
}

/// One side of a file.
struct Side<'a> {
    text: &'a str,
    /// Where each line starts, and where the last ends.
    starts: Vec<usize>,
    /// Each line's pieces, without comments and spacing.
    code: Vec<Vec<String>>,
}

impl<'a> Side<'a> {
    fn new(path: &str, text: Option<&'a str>) -> Self {
        let text = text.unwrap_or_default();
        let ending = ending(path);
        let sign = comment_sign(ending, text);
        let blanked = match sign {
            Some("#") => text.into(),
            _ => BLOCK_COMMENT.replace_all(text, |found: &regex::Captures<'_>| {
                "\n".repeat(found[0].matches('\n').count())
            }),
        };
        let indents_matter = matches!(
            ending,
            "yaml" | "yml" | "py" | "coffee" | "nim" | "haml" | "pug" | "sass"
        );
        let read = |line: &str| {
            let opens_comment = |at: usize| {
                sign.is_some_and(|sign| line[at..].starts_with(sign))
                    && !line.starts_with("#!")
                    && (at == 0 || line[..at].ends_with(char::is_whitespace))
            };
            let found = PIECE
                .find_iter(line)
                .take_while(|piece| !opens_comment(piece.start()));
            let mut pieces: Vec<String> = found.map(|piece| piece.as_str().to_owned()).collect();
            if VERSION.is_match(line) {
                pieces.clear();
            }
            if indents_matter && !pieces.is_empty() {
                pieces.insert(0, line[..line.len() - line.trim_start().len()].to_owned());
            }
            pieces
        };
        let ends = text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        let starts: Vec<usize> = std::iter::once(0).chain(ends).collect();
        let mut code: Vec<_> = blanked.lines().map(read).collect();
        code.resize(starts.len() - 1, Vec::new());
        Self { text, starts, code }
    }

    fn bytes(&self, lines: &Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    fn pieces(&self, lines: &Range<usize>) -> Vec<&str> {
        self.code[lines.clone()]
            .iter()
            .flatten()
            .map(String::as_str)
            .collect()
    }
}

pub fn ending(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit('.').next().unwrap_or(name)
}

pub fn comment_sign(ending: &str, text: &str) -> Option<&'static str> {
    let among = |list: &str| list.split(' ').any(|known| known == ending);
    if among(
        "c h cc cpp hpp cs java kt scala swift dart php js jsx mjs cjs ts tsx rs go zig scss less jsonc proto groovy \
         cxx hh cu m mm kts fs fsx sol gleam res",
    ) {
        Some("//")
    } else if among("sql lua hs elm") {
        Some("--")
    } else if among("clj cljs cljc rkt scm lisp el") {
        Some(";")
    } else if ending == "erl" {
        Some("%")
    } else if among(
        "sh bash zsh fish rb rake cr pl pm tcl gd coffee pyx py r R ex exs jl nim ps1 awk tf yaml yml toml ini cfg conf env properties mk Makefile Dockerfile",
    ) || text.starts_with("#!")
    {
        Some("#")
    } else {
        None
    }
}

pub fn targets(files: &[&FileChange]) -> Vec<MutationTarget> {
    let sides: Vec<_> = files
        .iter()
        .map(|file| {
            let old = Side::new(&file.path, file.old.as_deref());
            let new = Side::new(&file.path, file.new.as_deref());
            let mut hunks = differences(old.text, new.text);
            hunks.retain(|(was, is)| old.pieces(was) != new.pieces(is));
            (old, new, hunks)
        })
        .collect();
    let mut removed = HashSet::new();
    let mut added = HashSet::new();
    for (old, new, hunks) in &sides {
        removed.extend(hunks.iter().map(|(was, _)| old.pieces(was)));
        added.extend(hunks.iter().map(|(_, is)| new.pieces(is)));
    }
    let known: HashSet<String> = sides.iter().flat_map(|(old, ..)| words(old.text)).collect();
    let mut targets = Vec::new();
    for (file, (old, new, hunks)) in files
        .iter()
        .zip(&sides)
        .filter(|(file, _)| file.new.is_some())
    {
        let only_moved = |(was, is): &Hunk| match (old.pieces(was), new.pieces(is)) {
            (was, is) if was.is_empty() => removed.contains(&is),
            (was, is) => is.is_empty() && added.contains(&was),
        };
        let tests = new
            .text
            .find("#[cfg(test)]")
            .filter(|_| ending(&file.path) == "rs");
        let tests = tests.map_or(usize::MAX, |at| new.text[..at].lines().count());
        let kept = hunks
            .iter()
            .filter(|hunk| !only_moved(hunk) && hunk.1.start < tests);
        let kept = kept.map(|(was, is)| (was.clone(), is.start..is.end.min(tests)));
        let groups = merged(kept.collect());
        let mut functions = shell::functions(&file.path, new.text);
        let in_functions: Vec<_> = functions
            .iter()
            .map(|function| function.rows.clone())
            .collect();
        let code = (file.kind != FileKind::Data).then(|| CodeText::new(&file.path, new.text));
        for group in &groups {
            let mut target = target(file, old, new, group, &known);
            if let Some(code) = &code {
                let rows = group.iter().flat_map(|(_, is)| is.clone());
                let is_in_function = |row| in_functions.iter().any(|rows| rows.contains(&row));
                (target.passages, target.finer) =
                    code.passages(rows, is_in_function, &target.label);
            }
            let is_changed = |function: &mut shell::Function| {
                let mut rows = group.iter().flat_map(|(_, is)| is.clone());
                rows.any(|row| function.rows.contains(&row) && !new.code[row].is_empty())
            };
            for function in functions.extract_if(.., is_changed) {
                target.wrong.extend(function.breaks(&file.path));
                target.inert.push(function.control());
            }
            targets.push(target);
        }
    }
    targets
}

/// Joins the nearest hunks until few enough are left.
fn merged(hunks: Vec<Hunk>) -> Vec<Vec<Hunk>> {
    let mut cuts: Vec<usize> = (1..hunks.len()).collect();
    cuts.sort_by_key(|&at| std::cmp::Reverse(hunks[at].1.start - hunks[at - 1].1.end));
    cuts.truncate(MOST - 1);
    let mut groups: Vec<Vec<Hunk>> = Vec::new();
    for (at, hunk) in hunks.into_iter().enumerate() {
        match groups.last_mut().filter(|_| !cuts.contains(&at)) {
            Some(group) => group.push(hunk),
            None => groups.push(vec![hunk]),
        }
    }
    groups
}

fn target(
    file: &FileChange,
    old: &Side<'_>,
    new: &Side<'_>,
    group: &[Hunk],
    known: &HashSet<String>,
) -> MutationTarget {
    let path = &file.path;
    let name = file_name(&file.path);
    let first = group[0].1.start + 1;
    let last = group[group.len() - 1].1.end;
    let label = match file.old {
        None => name.to_owned(),
        Some(_) if last > first => format!("lines {first}-{last} of {name}"),
        Some(_) => format!("line {first} of {name}"),
    };
    let written = group.iter().filter(|(_, is)| !is.is_empty());
    // An emptied script must still start, or any test that calls it would seem to notice.
    let kept = usize::from(file.old.is_none() && new.text.starts_with("#!"));
    let removals: Vec<Edit> = written
        .map(|(_, is)| Edit::replace(new.bytes(&(is.start.max(kept)..is.end)), ""))
        .collect();
    let reversals = group
        .iter()
        .map(|(was, is)| Edit::replace(new.bytes(is), &old.text[old.bytes(was)]));
    let evidence = || {
        group
            .iter()
            .find_map(|(was, is)| behaviour(&old.pieces(was), &new.pieces(is), known))
    };
    let is_code = file.kind != FileKind::Data;
    // A blank line at the end is output in a template, and a record in a table.
    let takes_blank = ending(path) == "json"
        || (comment_sign(ending(path), new.text).is_some() && ending(path) != "php");
    MutationTarget {
        path: path.clone(),
        name: String::new(),
        line: first,
        shape: if is_code {
            TargetShape::Hunk
        } else {
            TargetShape::Data
        },
        novelty: if group.iter().all(|(was, _)| old.pieces(was).is_empty()) {
            Novelty::New
        } else {
            evidence().map_or(Novelty::Rewritten, Novelty::Behaviour)
        },
        gut: Vec::from_iter((!removals.is_empty()).then(|| {
            Mutant::new(
                path,
                format!(
                    "{} {label}",
                    if file.old.is_none() {
                        "emptied"
                    } else {
                        "took out"
                    }
                ),
                removals,
            )
        })),
        wrong: Vec::new(),
        revert: Some(match file.old {
            None => Mutant::deletion(path, format!("deleted {label}")),
            Some(_) => Mutant::new(
                path,
                format!("undid the change to {label}"),
                reversals.collect(),
            ),
        }),
        need: Need::Test,
        drops_a_guard: false,
        steps: Vec::new(),
        lines: Vec::new(),
        passages: Vec::new(),
        finer: Vec::new(),
        inert: Vec::from_iter(takes_blank.then(|| Edit::insert(new.text.len(), "\n"))),
        label,
    }
}

fn behaviour(old: &[&str], new: &[&str], known: &HashSet<String>) -> Option<String> {
    let is_number = |piece: &str| piece.parse::<f64>().is_ok_and(f64::is_finite);
    let bare = |piece: &str| piece.trim_matches('"').to_owned();
    // With no grammar a changed word may be a rename, so only values and operators count.
    let is_value = |piece: &str| {
        is_number(piece)
            || next_number(piece).is_some()
            || compares(piece)
            || matches!(piece, "true" | "false" | "+" | "-" | "*" | "/")
            || (piece.starts_with('"') && !piece.contains(['$', '{']))
    };
    if old.len() == new.len() {
        let mut pairs = old.iter().zip(new).filter(|(a, b)| bare(a) != bare(b));
        if pairs.clone().count() <= 2
            && let Some((was, is)) = pairs.find(|(a, b)| is_value(a) && is_value(b))
        {
            return Some(format!("{} became {}", quoted(was), quoted(is)));
        }
    }
    let is_new = |piece: &str| {
        words(piece).any(|word| !matches!(&*word, "0" | "1") && !known.contains(&word))
    };
    if let Some(value) = new
        .iter()
        .find(|piece| is_value(piece) && !compares(piece) && is_new(piece))
    {
        return Some(format!("the value {} is new", quoted(value)));
    }
    let mut wanted = old.iter().peekable();
    let added: Vec<&str> = new
        .iter()
        .filter(|piece| wanted.next_if_eq(piece).is_none())
        .copied()
        .collect();
    let tells = |piece: &&str| {
        is_value(piece)
            || (piece.starts_with(char::is_alphabetic)
                && !matches!(
                    *piece,
                    "const" | "final" | "local" | "readonly" | "static" | "private" | "public"
                ))
    };
    (wanted.next().is_none() && added.iter().any(tells))
        .then(|| format!("{} was added", quoted(&added.join(" "))))
}

fn compares(piece: &str) -> bool {
    "< <= > >= == != === !== -lt -le -gt -ge -eq -ne"
        .split(' ')
        .any(|sign| sign == piece)
}
