//! The `write_file` tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::territory::FileAccess;
use autobots_core::error::{Error, Result};

/// Create a file and its folders, or replace it whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    pub path: String,
    pub content: String,
}

impl WriteFile {
    pub(super) fn run(&self, territory: &FileAccess) -> Result<String> {
        let name = &self.path;
        let file = territory.to_write(name)?;
        if name.ends_with('/') {
            return Err(Error::input(format!("{name} names a folder, not a file."))
                .hint("Add the file's name. Its folders are made for you."));
        }
        let existed = file.exists();
        let mut contents = Contents::default();
        if existed {
            contents = Contents::load_if_text(&file, name)?.ok_or_else(|| {
                Error::input(format!("{name} is binary, or text in an encoding that cannot be kept. Nothing was written."))
                    .hint("Change it with a command in bash. To put a UTF-8 file in its place, delete it first.")
            })?;
        }
        let text = match self.content.strip_prefix('\u{feff}') {
            Some(rest) if contents.has_mark() => rest,
            _ => &self.content,
        };
        let text = if mostly_crlf(&contents.text) {
            text.replace("\r\n", "\n").replace('\n', "\r\n").into()
        } else {
            text.into()
        };
        contents.save(text, &file, name)?;
        let done = if existed { "Replaced" } else { "Created" };
        Ok(match contents.lines().count() {
            1 => format!("{done} {name} (1 line)."),
            lines => format!("{done} {name} ({lines} lines)."),
        })
    }
}

fn mostly_crlf(text: &[u8]) -> bool {
    let endings = text.iter().filter(|byte| **byte == b'\n').count();
    text.windows(2).filter(|pair| pair == b"\r\n").count() * 2 > endings
}
