//! Loads a text file, and saves it again in the encoding that it had.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use crate::error::{Error, Result};
use crate::sandbox::LONGEST_KEPT;

pub const MAX_FILE: usize = 10 * 1024 * 1024;
/// As far as git looks for the NUL that marks a binary file.
const SNIFF: usize = 8000;

/// The byte-order mark that a file starts with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Mark {
    #[default]
    None,
    Utf8,
    Utf16Le,
    Utf16Be,
}

#[derive(Default)]
pub struct Contents {
    /// Without the mark. UTF-16 has become UTF-8; any other bytes are as they were.
    pub text: Vec<u8>,
    /// The file goes on past `MAX_FILE`.
    pub cut: bool,
    mark: Mark,
}

impl Contents {
    /// `name` is the path as the model gave it.
    pub fn load(file: &Path, name: &str) -> Result<Self> {
        Self::load_if_text(file, name)?.ok_or_else(|| {
            Error::input(format!("{name} is a binary file."))
                .hint("Look at it in bash, with `file` or `od -c | head`.")
        })
    }

    /// A command's kept output, which may be longer than other files, and is text whatever it holds.
    pub fn load_output(file: &Path, name: &str) -> Result<Self> {
        if !file.exists() {
            return Err(
                Error::input(format!("{name} is no longer kept.")).hint("Run the command again.")
            );
        }
        require_plain_file(file, name)?;
        let mut text = Vec::new();
        File::open(file)
            .and_then(|file| file.take(LONGEST_KEPT as u64).read_to_end(&mut text))
            .map_err(|reason| failure("read", name, reason))?;
        if text.contains(&0) {
            text.iter_mut()
                .filter(|byte| **byte == 0)
                .for_each(|byte| *byte = b'?');
        }
        Ok(Self {
            text,
            ..Self::default()
        })
    }

    pub fn load_if_text(file: &Path, name: &str) -> Result<Option<Self>> {
        require_plain_file(file, name)?;
        let mut bytes = Vec::new();
        let mut read = || {
            let mut file = File::open(file)?.take(SNIFF as u64);
            file.read_to_end(&mut bytes)?;
            if !bytes.contains(&0) || matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
                file.set_limit((MAX_FILE + 1 - bytes.len()) as u64);
                file.read_to_end(&mut bytes)?;
            }
            Ok(())
        };
        read().map_err(|reason| failure("read", name, reason))?;
        let cut = bytes.len() > MAX_FILE;
        bytes.truncate(MAX_FILE);
        let (mark, text) = match &bytes[..] {
            [0xef, 0xbb, 0xbf, rest @ ..] => (Mark::Utf8, Some(rest.to_vec())),
            [0xff, 0xfe, rest @ ..] => (Mark::Utf16Le, utf16(encoding_rs::UTF_16LE, rest)),
            [0xfe, 0xff, rest @ ..] => (Mark::Utf16Be, utf16(encoding_rs::UTF_16BE, rest)),
            _ => (Mark::None, Some(bytes)),
        };
        let text = text.filter(|text| !text[..text.len().min(SNIFF)].contains(&0));
        Ok(text.map(|text| Self { text, cut, mark }))
    }

    pub fn has_mark(&self) -> bool {
        self.mark != Mark::None
    }

    /// Each line without its ending.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.text
            .split_inclusive(|byte| *byte == b'\n')
            .map(|line| {
                let bare = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n"));
                bare.unwrap_or(line)
            })
    }

    /// Writes in place, which keeps the file's mode.
    pub fn save(&self, file: &Path, name: &str) -> Result<()> {
        let wide = |order: fn(u16) -> [u8; 2]| {
            let text = String::from_utf8_lossy(&self.text);
            let units = [0xfeff].into_iter().chain(text.encode_utf16());
            units.flat_map(order).collect()
        };
        let bytes: Vec<u8> = match self.mark {
            Mark::None => self.text.clone(),
            Mark::Utf8 => ["\u{feff}".as_bytes(), &self.text].concat(),
            Mark::Utf16Le => wide(u16::to_le_bytes),
            Mark::Utf16Be => wide(u16::to_be_bytes),
        };
        if bytes.len() > MAX_FILE {
            return Err(Error::input(format!(
                "{name} would be larger than 10 MB, so nothing was written."
            ))
            .hint("Generate a file of that size with a command in bash."));
        }
        (file.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(file, bytes))
            .map_err(|reason| failure("write", name, reason))
    }
}

fn utf16(encoding: &'static encoding_rs::Encoding, bytes: &[u8]) -> Option<Vec<u8>> {
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
    Some(text.into_owned().into_bytes())
}

/// Opening a pipe would wait for ever.
fn require_plain_file(file: &Path, name: &str) -> Result<()> {
    let about = fs::metadata(file).map_err(|reason| failure("open", name, reason))?;
    if about.is_dir() {
        Err(Error::input(format!("{name} is a folder, not a file."))
            .hint("List its files with glob, and name one of them."))
    } else if !about.is_file() {
        Err(
            Error::input(format!("{name} is a pipe, socket or device, not a file."))
                .hint("Look at it with `ls -l` in bash."),
        )
    } else {
        Ok(())
    }
}

pub fn failure(action: &str, name: &str, reason: io::Error) -> Error {
    match reason.kind() {
        ErrorKind::NotFound => {
            Error::input(format!("{name} does not exist.")).hint("Find the right path with glob.")
        }
        ErrorKind::NotADirectory | ErrorKind::AlreadyExists => {
            Error::input(format!("A folder in the path {name} is really a file."))
                .hint("Find the right path with glob.")
        }
        _ => Error::input(format!("Could not {action} {name}: {reason}."))
            .hint("Look at it with `ls -l` in bash."),
    }
}
