//! The `edit_file` tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, MAX_FILE};
use super::territory::FileAccess;
use autobots_core::error::{Error, Result};

const MAX_LISTED: usize = 10;

/// Replace exact text, which must occur once unless `replace_all`. Write line breaks as \n.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditFile {
    pub path: String,
    pub old: String,
    pub new: String,
    pub replace_all: Option<bool>,
}

impl EditFile {
    pub(super) fn run(&self, territory: &FileAccess) -> Result<String> {
        let name = &self.path;
        let file = territory.to_write(name)?;
        let [old, new] = [&self.old, &self.new].map(|text| text.replace("\r\n", "\n"));
        if old.is_empty() {
            return Err(Error::input("`old` is empty.")
                .hint("Give the text to replace, or use write_file for a whole file."));
        }
        if old == new {
            return Err(
                Error::input("`old` and `new` are the same, so nothing would change.")
                    .hint("Put the changed text in `new`. To change only line endings, use bash."),
            );
        }
        let mut contents = Contents::load(&file, name)?;
        if contents.cut {
            return Err(Error::input(format!("{name} is larger than 10 MB."))
                .hint("Change it with a command in bash, such as sed."));
        }
        let flat = Flat::new(&contents.text);
        let mut places = flat.find(&old);
        if places.is_empty() {
            return Err(not_found(name, &flat, &old));
        }
        if places.len() > 1 && self.replace_all != Some(true) {
            return Err(Error::input(format!(
                "`old` occurs {} times in {name}, at {}. Nothing was changed.",
                places.len(),
                flat.lines_at(&places)
            ))
            .hint("Add lines around it to single one out, or set replace_all."));
        }
        places.dedup_by(|later, kept| *later < *kept + old.len());

        let mut edited = Vec::new();
        let mut copied = 0;
        for &place in &places {
            edited.extend(&contents.text[copied..flat.original(place)]);
            edited.extend(flat.with_endings(place, &old, &new).bytes());
            copied = flat.original(place + old.len());
            if edited.len() > 3 * MAX_FILE {
                // Too large to save in any encoding, so there is no use in filling memory.
                break;
            }
        }
        edited.extend(&contents.text[copied..]);
        contents.save(edited, &file, name)?;
        let lines = flat.lines_at(&places);
        Ok(match places.len() {
            1 => format!("Edited {name} at {lines}."),
            count => format!("Edited {name} in {count} places, at {lines}."),
        })
    }
}

/// A file's text with every line ending as `\n`, and the way back to its real bytes.
struct Flat {
    text: Vec<u8>,
    /// Where each `\n` is in `text`.
    breaks: Vec<usize>,
    /// Those of them that had a `\r` before them.
    returns: Vec<usize>,
}

impl Flat {
    fn new(original: &[u8]) -> Self {
        let mut text = Vec::new();
        let mut breaks = Vec::new();
        let mut returns = Vec::new();
        for &byte in original {
            if byte == b'\n' {
                if text.pop_if(|last| *last == b'\r').is_some() {
                    returns.push(text.len());
                }
                breaks.push(text.len());
            }
            text.push(byte);
        }
        Self {
            text,
            breaks,
            returns,
        }
    }

    /// Overlapping matches count, because they too leave open which one was meant.
    fn find(&self, wanted: &str) -> Vec<usize> {
        let windows = self.text.windows(wanted.len()).enumerate();
        windows
            .filter_map(|(place, window)| (window == wanted.as_bytes()).then_some(place))
            .collect()
    }

    fn original(&self, place: usize) -> usize {
        place + self.returns.partition_point(|at| *at < place)
    }

    /// Counting from 0.
    fn line(&self, place: usize) -> usize {
        self.breaks.partition_point(|at| *at < place)
    }

    /// A last line that has no ending borrows the one before it.
    fn ending(&self, line: usize) -> &'static str {
        match self.breaks.get(line).or(self.breaks.last()) {
            Some(at) if self.returns.binary_search(at).is_ok() => "\r\n",
            _ => "\n",
        }
    }

    /// `new`, to stand where `old` does. In a file with mixed endings a line that stays keeps its
    /// own, and any other takes that of the line in whose place it comes.
    fn with_endings(&self, place: usize, old: &str, new: &str) -> String {
        let first = self.line(place);
        let before: Vec<&str> = old.split_inclusive('\n').collect();
        let line_for_line = old.matches('\n').count() == new.matches('\n').count();
        let mut text = String::new();
        let mut next = 0;
        for line in new.split_inclusive('\n') {
            let stays = if line_for_line {
                Some(0)
            } else {
                before.iter().skip(next).position(|old| *old == line)
            };
            let model = (next + stays.unwrap_or(0)).min(before.len() - 1);
            text += &line.replace('\n', self.ending(first + model));
            next += stays.map_or(0, |skipped| skipped + 1);
        }
        text
    }

    fn lines_at(&self, places: &[usize]) -> String {
        let mut lines: Vec<usize> = places.iter().map(|place| self.line(*place) + 1).collect();
        lines.dedup();
        let listed: Vec<_> = lines
            .iter()
            .take(MAX_LISTED)
            .map(usize::to_string)
            .collect();
        match lines.len() {
            1 => format!("line {}", listed.join("")),
            ..=MAX_LISTED => format!("lines {}", listed.join(", ")),
            _ => format!("lines {} and more", listed.join(", ")),
        }
    }
}

/// Says how near the model came, so that its next try can succeed.
fn not_found(name: &str, flat: &Flat, old: &str) -> Error {
    let text = String::from_utf8_lossy(&flat.text);
    let squeeze = |line: &str| line.split_whitespace().collect::<String>();
    let lines: Vec<String> = text.lines().map(squeeze).collect();
    let wanted: Vec<String> = old.trim().lines().map(squeeze).collect();
    let line_of = |wanted: &[String]| {
        let mut windows = lines.windows(wanted.len().max(1));
        windows.position(|window| window == wanted).map(|at| at + 1)
    };
    let numbered = |line: &str| {
        let number = line.split_once('\t').map(|(number, _)| number.trim());
        number.is_some_and(|number| number.parse::<usize>().is_ok())
    };
    let hint = if old.contains('\u{fffd}') && !text.contains('\u{fffd}') {
        "A command shows bytes that are not UTF-8 as \u{fffd}. Copy the text from read_file.".into()
    } else if let Some(line) = line_of(&wanted) {
        format!("The text at line {line} differs only in spaces or tabs. Copy it exactly.")
    } else if old.lines().all(numbered) {
        "Leave out the line numbers and tabs that read_file adds.".into()
    } else if let Some(line) = wanted.get(..1).and_then(line_of) {
        format!(
            "Its first line is at line {line}, but what follows differs. Read the file again from there."
        )
    } else {
        "Read the file again, and copy the text exactly.".to_owned()
    };
    Error::input(format!(
        "`old` does not occur in {name}. Nothing was changed."
    ))
    .hint(hint)
}
