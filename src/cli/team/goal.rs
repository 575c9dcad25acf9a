//! Reads the user's words from an argument, a file or standard input.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::cli::mistyped;
use autobots_core::error::{Error, Result};
use autobots_core::text::{RETYPE, unclear_encoding};
use autobots_core::text::{decode, plain};
use autobots_host::bounded;

/// The most bytes that the user's words may have, because they go into every role's prompt uncut.
const LONGEST: usize = 32 * 1024;

/// The goal, and the canonical path of its file. A mistyped file name must not be built as if it were the goal.
pub fn read(goal: Option<String>, file: Option<PathBuf>) -> Result<(String, Option<PathBuf>)> {
    let goal = goal.unwrap_or_default();
    let is_file = Path::new(&goal).is_file();
    if file.is_none() && !is_file && mistyped::is_a_file_name(&goal) {
        let advice = "If these words are what you want built, say so in a whole sentence.";
        let why = if Path::new(&goal).is_dir() {
            "it is a folder"
        } else {
            "there is no such file"
        };
        return Err(
            Error::input(format!("could not read {}: {why}", plain(&goal)))
                .hint(mistyped::hint(Path::new(&goal), advice)),
        );
    }
    let file = file.or(is_file.then(|| goal.clone().into()));
    match file {
        Some(file) if file != Path::new("-") => Ok((
            from(bounded::open_named(&file), &file.display().to_string())?,
            file.canonicalize().ok(),
        )),
        Some(_) => Ok((words_or_input("-".into())?, None)),
        None => Ok((words_or_input(goal)?, None)),
    }
}

pub fn words_or_input(words: String) -> Result<String> {
    match words.as_str() {
        "-" => from(Ok(std::io::stdin()), "standard input"),
        _ => from(Ok(words.as_bytes()), "the argument"),
    }
}

fn from(source: std::io::Result<impl Read>, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .and_then(|source| source.take(LONGEST as u64 * 4).read_to_end(&mut bytes))
        .map_err(|error| {
            Error::input(format!("could not read {name}: {error}")).hint(mistyped::hint(
                Path::new(name),
                "Give what you want in quotes, or the path of a text file that says it.",
            ))
        })?;
    if let Some(why) = unclear_encoding(&bytes).filter(|_| bytes.len() < LONGEST * 4) {
        return Err(Error::input(format!("{name}: {why}")).hint(RETYPE));
    }
    let text = decode(&bytes);
    if text.contains('\0') {
        return Err(
            Error::input(format!("{name} is not text")).hint(autobots_core::text::SAVE_AS_UTF_8)
        );
    }
    let words = plain(&text).trim().to_owned();
    match words.len() {
        0 => Err(Error::input(format!("{name} is empty"))
            .hint("Say what you want, such as \"Let customers pay by card\".")),
        // Input that reached the read limit may have been cut, so it is refused even if the trimmed text would fit.
        1..=LONGEST if bytes.len() < LONGEST * 4 => Ok(words),
        _ => Err(Error::input(format!("{name} is over 32 KB"))
            .hint("Commit the long part as a file, and name that file in a shorter text.")),
    }
}
