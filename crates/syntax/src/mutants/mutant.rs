//! One way to break one file, held as edits to its text.

use std::ops::Range;

use super::hunks::differences;
use autobots_core::handoff::MutantId;
use autobots_core::text::{headline, pattern};

/// One deliberate fault in one file, which a good test ought to notice.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mutant {
    pub path: String,
    /// What was broken, in words that complete the sentence "I ...".
    pub what: String,
    /// Whether it creates the marker file when it takes effect. If it passes without doing so,
    /// there was nothing to falsify.
    pub marks: bool,
    /// The line before and after, where the edits themselves are too long to read.
    pub(super) shown: Option<[String; 2]>,
    /// `None` deletes the file.
    edits: Option<Vec<Edit>>,
}

impl Mutant {
    pub(super) fn new(path: &str, what: String, edits: Vec<Edit>) -> Self {
        Self {
            edits: Some(edits),
            ..Self::deletion(path, what)
        }
    }

    pub(super) fn deletion(path: &str, what: String) -> Self {
        Self {
            path: path.to_owned(),
            what,
            marks: false,
            shown: None,
            edits: None,
        }
    }

    /// The broken text, given the file as the change left it. `None` means: delete the file.
    pub fn apply(&self, new_text: &str) -> Option<String> {
        Some(edited(new_text, self.edits.as_ref()?))
    }

    /// The text with all of `mutants` in it at once.
    pub fn apply_all(mutants: &[&Self], new_text: &str) -> String {
        let edits = mutants
            .iter()
            .flat_map(|mutant| mutant.edits.iter().flatten());
        edited(new_text, &Vec::from_iter(edits.cloned()))
    }

    /// The byte at which it first changes the file.
    pub fn place(&self) -> usize {
        let first = self.edits.iter().flatten().next();
        first.map_or(0, |edit| edit.range.start)
    }

    /// The first lines that it changes, as they were and as it leaves them.
    pub fn before_and_after(&self, new_text: &str) -> [String; 2] {
        if let Some(shown) = &self.shown {
            return shown.clone();
        }
        let broken = self.apply(new_text).unwrap_or_default();
        let (was, is) = differences(new_text, &broken)
            .into_iter()
            .next()
            .unwrap_or_default();
        // Lines that are only put in or taken out are shown with the line after them.
        let more = usize::from(was.is_empty() || is.is_empty());
        let part = |text: &str, rows: Range<usize>| {
            let lines = text
                .lines()
                .skip(rows.start)
                .take(rows.len() + more)
                .map(str::trim);
            let code = lines.filter(|line| !pattern!(r"^(?:$|//|# )").is_match(line));
            Vec::from_iter(code.take(3)).join(" ⏎ ")
        };
        let [before, after] = [part(new_text, was), part(&broken, is)];
        // A long line is shown from shortly before the break.
        let same = before
            .chars()
            .zip(after.chars())
            .take_while(|(a, b)| a == b)
            .count();
        let from = if same > 70 { same - 40 } else { 0 };
        [before, after].map(|line| headline(&String::from_iter(line.chars().skip(from)), 120))
    }

    /// The same for as long as the broken line is, wherever it moves in its file.
    pub fn id(&self, new_text: &str) -> MutantId {
        let what = pattern!(r"lines? [\d-]+").replace_all(&self.what, "");
        let [before, after] = self.before_and_after(new_text);
        let twins = new_text[..new_text.floor_char_boundary(self.place())]
            .lines()
            .filter(|line| line.trim() == before)
            .count();
        MutantId::of(&format!("{} {what} {before} {after} {twins}", self.path))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Edit {
    range: Range<usize>,
    text: String,
}

impl Edit {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { range, text }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(at..at, text)
    }

    pub fn around(
        range: Range<usize>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) -> Vec<Self> {
        vec![
            Self::insert(range.start, before),
            Self::insert(range.end, after),
        ]
    }
}

/// Insertions at one place keep their order. An edit that overlaps an earlier one is left out.
pub(super) fn edited(text: &str, edits: &[Edit]) -> String {
    let mut edits: Vec<&Edit> = edits.iter().collect();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    let mut result = String::new();
    let mut done = 0;
    for edit in edits {
        if let Some(kept) = text.get(done..edit.range.start)
            && text.is_char_boundary(edit.range.end)
        {
            result.push_str(kept);
            result.push_str(&edit.text);
            done = edit.range.end;
        }
    }
    result + &text[done..]
}
