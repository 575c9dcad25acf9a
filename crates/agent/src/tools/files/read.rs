//! The `read_file` tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PAGE;
use super::contents::Contents;
use super::territory::FileAccess;
use autobots_core::error::{Error, Result};

const MAX_LINE: usize = 8 * 1024;

/// Read a text file in pages, with line numbers added. All paths start at the repo's root.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    pub path: String,
    /// First line, from 1.
    pub offset: Option<usize>,
    /// Most lines.
    pub limit: Option<usize>,
}

impl ReadFile {
    pub(super) fn run(&self, territory: &FileAccess) -> Result<String> {
        let name = &self.path;
        let contents = match territory.output(name) {
            Some(output) => Contents::load_output(&output, name)?,
            None => Contents::load(&territory.to_read(name)?, name)?,
        };
        let total = contents.lines().count();
        if total == 0 {
            return Ok(format!("[{name} is empty.]"));
        }
        let beyond = "Only the first 10 MB of this file can be read here. For the rest, use `tail` or `sed -n` in bash.";
        let first = self.offset.unwrap_or(1).max(1);
        if first > total {
            let error = Error::input(format!("Line {first} is past the last line, {total}."));
            return Err(error.hint(if contents.cut {
                beyond
            } else {
                "Give a smaller offset."
            }));
        }
        let limit = self.limit.filter(|limit| *limit > 0).unwrap_or(total);
        let mut page = String::new();
        let mut last = first;
        for (number, line) in (1..).zip(contents.lines()).skip(first - 1).take(limit) {
            let shown = show(number, line);
            if page.len() + shown.len() > PAGE {
                break;
            }
            page += &shown;
            last = number;
        }
        if last < total {
            let next = last + 1;
            let more = if contents.cut { " or more" } else { "" };
            page += &format!(
                "[Lines {first} to {last} of {total}{more}. For more, call read_file with offset {next}.]\n"
            );
        }
        if contents.is_legacy() {
            page += "[This file is not UTF-8. It is shown as Windows-1252. An edit keeps its bytes, so copy even odd characters exactly.]\n";
        }
        if contents.cut {
            page += &format!("[{beyond}]\n");
        }
        Ok(page)
    }
}

fn show(number: usize, line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let (kept, rest) = line.split_at(line.floor_char_boundary(MAX_LINE));
    match rest.len() {
        0 => format!("{number}\t{kept}\n"),
        cut => format!(
            "{number}\t{kept} [… {cut} bytes of this line cut. See them in bash: sed -n {number}p FILE | cut -b {}- …]\n",
            kept.len() + 1
        ),
    }
}
