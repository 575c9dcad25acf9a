//! Loads a text file, and saves it again in the encoding that it had.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use autobots_core::error::{Error, Result};
use autobots_sandbox::LONGEST_KEPT;

pub const MAX_FILE: usize = 10 * 1024 * 1024;
/// As far as git looks for the NUL that marks a binary file.
const SNIFF: usize = 8000;

/// How a file's text is stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Stored {
    #[default]
    Utf8,
    /// After a byte-order mark.
    Marked(&'static Encoding),
    /// Not UTF-8, and no mark says what it is. As Windows-1252, every byte is read and written back
    /// as it was. But the file may be in another encoding, so no new character is put in it.
    Legacy,
}

/// A text file's content, with what is needed to save it again in the encoding that it had.
#[derive(Default)]
pub struct Contents {
    /// Without the mark. It is UTF-8, unless it is a command's output.
    pub text: Vec<u8>,
    /// The file goes on past `MAX_FILE`.
    pub cut: bool,
    stored: Stored,
    /// Some bytes did not decode, so the text cannot give them back.
    is_lossy: bool,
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
            for byte in text.iter_mut().filter(|byte| **byte == 0) {
                *byte = b'?';
            }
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
            if !bytes.contains(&0) || Encoding::for_bom(&bytes).is_some() {
                file.set_limit((MAX_FILE + 1 - bytes.len()) as u64);
                file.read_to_end(&mut bytes)?;
            }
            Ok(())
        };
        read().map_err(|reason| failure("read", name, reason))?;
        let cut = bytes.len() > MAX_FILE;
        bytes.truncate(MAX_FILE);
        let (stored, encoding) = match Encoding::for_bom(&bytes) {
            Some((encoding, _)) => (Stored::Marked(encoding), encoding),
            None if cut || str::from_utf8(&bytes).is_ok() => (Stored::Utf8, UTF_8),
            None => (Stored::Legacy, WINDOWS_1252),
        };
        let (text, is_lossy) = encoding.decode_with_bom_removal(&bytes);
        let text = text.into_owned().into_bytes();
        let is_text = !text[..text.len().min(SNIFF)].contains(&0);
        Ok(is_text.then_some(Self {
            text,
            cut,
            stored,
            is_lossy,
        }))
    }

    pub fn has_mark(&self) -> bool {
        matches!(self.stored, Stored::Marked(_))
    }

    pub fn is_legacy(&self) -> bool {
        self.stored == Stored::Legacy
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

    /// Writes `text` in place of the old one, which keeps the file's mode.
    pub fn save(&mut self, text: Vec<u8>, file: &Path, name: &str) -> Result<()> {
        let new = String::from_utf8_lossy(&text);
        self.require_storable(&new, name)?;
        let wide = |order: fn(u16) -> [u8; 2]| {
            let units = [0xfeff].into_iter().chain(new.encode_utf16());
            units.flat_map(order).collect()
        };
        let bytes: Vec<u8> = match self.stored {
            Stored::Utf8 => text.clone(),
            Stored::Marked(encoding) if encoding == UTF_16LE => wide(u16::to_le_bytes),
            Stored::Marked(encoding) if encoding == UTF_16BE => wide(u16::to_be_bytes),
            Stored::Marked(_) => ["\u{feff}".as_bytes(), &text].concat(),
            Stored::Legacy => WINDOWS_1252.encode(&new).0.into_owned(),
        };
        if bytes.len() > MAX_FILE {
            return Err(Error::input(format!(
                "{name} would be larger than 10 MB, so nothing was written."
            ))
            .hint("Generate a file of that size with a command in bash."));
        }
        (file.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(file, bytes))
            .map_err(|reason| failure("write", name, reason))?;
        self.text = text;
        Ok(())
    }

    fn require_storable(&self, new: &str, name: &str) -> Result<()> {
        if self.is_lossy {
            return Err(Error::input(format!(
                "{name} has bytes that are not valid in its encoding and would be lost, so nothing was written."
            ))
            .hint("Change it with a command in bash that keeps them, such as `LC_ALL=C sed`."));
        }
        let old = String::from_utf8_lossy(&self.text);
        let known: HashSet<char> = old.chars().filter(|c| !c.is_ascii()).collect();
        let mut added = new.chars().filter(|c| !c.is_ascii() && !known.contains(c));
        match added.find(|c| self.is_legacy() || *c == char::REPLACEMENT_CHARACTER) {
            None => Ok(()),
            Some(char::REPLACEMENT_CHARACTER) => Err(Error::input(format!(
                "The text for {name} holds \u{fffd}, which stands for a byte that could not be shown. Nothing was written."
            ))
            .hint("Copy the text from read_file, and not from a command's output. If you mean that very character, write it as an escape.")),
            Some(character) => Err(Error::input(format!(
                "{name} is not UTF-8 and does not say what it is, so `{character}` may not fit its encoding. Nothing was written."
            ))
            .hint("Write the character as an escape. Or find out which encoding the project reads the file in, and write those bytes with a command in bash.")),
        }
    }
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
