//! The `grep` tool.

use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, failure};
use super::territory::FileAccess;
use super::{PAGE, walk};
use autobots_core::error::{Error, Result};

const MAX_LINES: usize = 250;
const MAX_LINE: usize = 300;
/// How much of a long line is kept before the match.
const LEAD_IN: usize = 100;

/// Search the files that git does not ignore.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    /// A regex, without look-around.
    pub pattern: String,
    pub path: Option<String>,
    /// Such as `*.py`.
    pub glob: Option<String>,
}

impl Grep {
    pub(super) fn run(&self, territory: &FileAccess) -> Result<String> {
        let regex = Regex::new(&self.pattern).map_err(|reason| {
            Error::input(format!(
                "The pattern is not a valid regular expression.\n{reason}"
            ))
            .hint("Put a backslash before a literal ( ) [ ] { } . * + ? or |.")
        })?;
        let name = self.path.as_deref().unwrap_or(".");
        let mut found = Matches::default();
        if let Some(output) = territory.output(name) {
            found.add(&regex, "output", &Contents::load_output(&output, name)?);
            return Ok(found.or("No line matches."));
        }
        let start = territory.to_read(name)?;
        let about = start.metadata().map_err(|e| failure("search", name, e))?;
        if !about.is_dir() {
            // A file that was asked for by name gets the reason why it cannot be searched.
            Contents::load(&start, name)?;
        }
        let glob = self.glob.as_deref().filter(|glob| !glob.is_empty());
        let only = glob
            .map(|glob| walk::matcher(territory, glob))
            .transpose()?;

        let mut partly = Vec::new();
        let mut unreadable = Vec::new();
        for entry in walk::files(territory, &start) {
            let path = territory.relative(entry.path());
            let below_start = entry.path().strip_prefix(&start).unwrap_or(path);
            let wanted = (only.as_ref())
                .is_none_or(|only| only.is_match(path) || only.is_match(below_start));
            if !wanted || !entry.file_type().is_some_and(|kind| kind.is_file()) {
                continue;
            }
            let path = path.display().to_string();
            let contents = match Contents::load_if_text(entry.path(), &path) {
                Ok(Some(contents)) => contents,
                Ok(None) => continue,
                Err(_) => {
                    unreadable.push(path);
                    continue;
                }
            };
            if contents.cut {
                partly.push(path.clone());
            }
            if !found.add(&regex, &path, &contents) {
                break;
            }
        }
        let mut page = found.or(&format!("No line matches. {}", walk::IGNORED));
        page += &note("Searched only in the first 10 MB", &partly);
        page += &note("Could not be read", &unreadable);
        Ok(page)
    }
}

#[derive(Default)]
struct Matches {
    page: String,
    shown: usize,
}

impl Matches {
    /// Says whether there is room for more.
    fn add(&mut self, regex: &Regex, path: &str, contents: &Contents) -> bool {
        for (number, line) in (1..).zip(contents.lines()) {
            let Some(found) = regex.find(line) else {
                continue;
            };
            if self.shown == MAX_LINES || self.page.len() > PAGE {
                self.page += &format!(
                    "[The first {} matching lines; there are more. Narrow the pattern, or give a path or glob.]\n",
                    self.shown
                );
                return false;
            }
            self.page += &format!("{path}:{number}:{}\n", excerpt(line, found.start()));
            self.shown += 1;
        }
        true
    }

    fn or(self, nothing: &str) -> String {
        match self.shown {
            0 => format!("{nothing}\n"),
            _ => self.page,
        }
    }
}

fn excerpt(line: &[u8], found: usize) -> String {
    let text = String::from_utf8_lossy(line);
    if text.len() <= MAX_LINE {
        return text.into_owned();
    }
    let found = String::from_utf8_lossy(&line[..found]).len();
    let start = text.floor_char_boundary(found.saturating_sub(LEAD_IN));
    let end = text.floor_char_boundary(start + MAX_LINE);
    let cut = |bytes| match bytes {
        0 => String::new(),
        _ => format!("[… {bytes} bytes cut …]"),
    };
    cut(start) + &text[start..end] + &cut(text.len() - end)
}

pub(super) fn note(what: &str, files: &[String]) -> String {
    match files {
        [] => String::new(),
        [file] => format!("[{what}: {file}. Use bash for it.]\n"),
        [file, rest @ ..] => format!(
            "[{what}: {file} and {} more. Use bash for them.]\n",
            rest.len()
        ),
    }
}
