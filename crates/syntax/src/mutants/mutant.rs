//! One way to break one file, held as edits to its text.

use std::ops::Range;

/// One deliberate fault in one file, which a good test ought to notice.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mutant {
    pub path: String,
    /// What was broken, in words that complete the sentence "I ...".
    pub what: String,
    /// Whether it creates the marker file when it takes effect. If it passes without doing so,
    /// there was nothing to falsify.
    pub marks: bool,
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
            edits: None,
        }
    }

    /// The broken text, given the file as the change left it. `None` means: delete the file.
    pub fn apply(&self, new_text: &str) -> Option<String> {
        Some(edited(new_text, self.edits.as_ref()?))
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
