//! One settings file: read, parsed and checked on its own.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use autobots_core::text::{RETYPE, unclear_encoding};
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::keys::{self, Problem};
use autobots_core::error::{Error, Result};
use autobots_core::text::{decode, plain};
use autobots_host::bounded;

const MAX_BYTES: u64 = 1024 * 1024;

/// One settings file, and whether it is the user's own word.
pub struct Layer {
    pub path: PathBuf,
    /// Whether the user wrote it. Otherwise it came with the repo.
    pub trusted: bool,
    pub table: Table,
    text: String,
}

impl Layer {
    /// `None` if there is no such file.
    pub fn read(path: &Path, trusted: bool) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        let open = if trusted {
            bounded::open_named
        } else {
            bounded::open
        };
        match open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => {
                return Err(
                    Error::input(format!("could not read {}: {error}", path.display()))
                        .hint("Check that it is a file, and that you may read it."),
                );
            }
            Ok(length) if length as u64 > MAX_BYTES => {
                return Err(Error::input(format!(
                    "{} is too large: settings may have up to 1 MB",
                    path.display()
                ))
                .hint("Check that this is the right file."));
            }
            Ok(_) => {}
        }
        if let Some(why) = unclear_encoding(&bytes) {
            return Err(Error::input(format!("{}: {why}", path.display())).hint(RETYPE));
        }
        let mut layer = Self {
            path: path.to_owned(),
            trusted,
            table: Table::new(),
            text: decode(&bytes).replace("\r\n", "\n").replace('\r', "\n"),
        };
        layer.table = layer
            .text
            .parse()
            .map_err(|error| layer.syntax_error(&error))?;
        keys::check(
            &super::schema::ROOT,
            &Value::Table(layer.table.clone()),
            &[],
        )
        .map_err(|problem| layer.error(problem))?;
        Ok(Some(layer))
    }

    /// Where its relative paths start.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The file and line where `key` is set, if it is set here.
    pub fn place(&self, key: &[impl AsRef<str>]) -> Option<String> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let mut value = &root;
        let mut offset = 0;
        for part in key {
            if let Some(list) = value.as_array() {
                let item = list.get(part.as_ref().parse::<usize>().ok()?.checked_sub(1)?)?;
                (value, offset) = (item.get_ref(), item.span().start);
                continue;
            }
            let (name, inner) = value
                .as_table()?
                .iter()
                .find(|(name, _)| name.get_ref() == part.as_ref())?;
            (value, offset) = (inner.get_ref(), name.span().start);
        }
        Some(format!(
            "{}, line {}",
            self.path.display(),
            self.line_at(offset)
        ))
    }

    pub fn error(&self, problem: Problem) -> Error {
        let place = self
            .place(&problem.key)
            .unwrap_or_else(|| self.path.display().to_string());
        Error::input(plain(&format!("{place}: {}", problem.message))).hint(plain(&problem.hint))
    }

    fn line_at(&self, offset: usize) -> usize {
        self.text
            .bytes()
            .take(offset)
            .filter(|&byte| byte == b'\n')
            .count()
            + 1
    }

    /// Words a TOML error without quoting its line, which may hold a secret.
    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let number = self.line_at(error.span().map_or(0, |span| span.start));
        let line = self.text.lines().nth(number - 1).unwrap_or_default();
        let hint = if self.text.contains('\0') {
            autobots_core::text::SAVE_AS_UTF_8
        } else if line.starts_with("```") {
            "Remove the code fence: the lines of backticks that were copied with the settings."
        } else if line.contains('\u{a0}') {
            "That line has a no-break space, as text from a web page does. Type its spaces again."
        } else if line.contains(['“', '”', '‘', '’']) {
            "That line has curly quotes. Type straight ones: \"like this\"."
        } else {
            "Each line is a [table], or key = value with text in quotes, and no key comes twice."
        };
        let path = self.path.display();
        Error::input(plain(&format!(
            "{path}, line {number}: this is not valid TOML: {}",
            error.message()
        )))
        .hint(hint)
    }
}
