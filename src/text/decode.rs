//! Reads a file that a person saved, whatever its encoding, and edits it in that encoding.

use std::ops::Range;

#[derive(Clone, Copy)]
enum Encoding {
    /// UTF-8, with Windows-1252 for each byte that is not: files edited on two systems mix them.
    Bytes,
    Utf16Le,
    Utf16Be,
}

/// The text of a file, without its byte-order mark. Line ends are kept as they are.
pub fn decode(bytes: &[u8]) -> String {
    let (encoding, mark) = detect(bytes);
    let body = &bytes[mark..];
    if let (Encoding::Bytes, Ok(text)) = (encoding, str::from_utf8(body)) {
        return text.to_owned();
    }
    characters(body, encoding).map(|(c, _)| c).collect()
}

/// The file with an ASCII `letter` in place of each of `places`, and every other byte as it was.
///
/// `places` are ranges of `decode(bytes)`, in order and apart.
pub fn overwrite(bytes: &[u8], places: &[Range<usize>], letter: u8) -> Vec<u8> {
    let (encoding, mark) = detect(bytes);
    let letter: &[u8] = match encoding {
        Encoding::Bytes => &[letter],
        Encoding::Utf16Le => &[letter, 0],
        Encoding::Utf16Be => &[0, letter],
    };
    let mut characters = characters(&bytes[mark..], encoding);
    let (mut in_text, mut in_file) = (0, mark);
    let mut seek = |offset: usize| {
        while in_text < offset
            && let Some((c, width)) = characters.next()
        {
            in_text += c.len_utf8();
            in_file += width;
        }
        in_file
    };
    let mut edited = Vec::with_capacity(bytes.len());
    let mut copied = 0;
    for place in places {
        edited.extend_from_slice(&bytes[copied..seek(place.start)]);
        edited.extend_from_slice(letter);
        copied = seek(place.end);
    }
    edited.extend_from_slice(&bytes[copied..]);
    edited
}

/// The encoding, and the length of the byte-order mark.
fn detect(bytes: &[u8]) -> (Encoding, usize) {
    match bytes {
        [0xef, 0xbb, 0xbf, ..] => return (Encoding::Bytes, 3),
        [0xff, 0xfe, ..] => return (Encoding::Utf16Le, 2),
        [0xfe, 0xff, ..] => return (Encoding::Utf16Be, 2),
        _ => {}
    }
    // In any script, UTF-16 shows in its spaces, marks and line ends. A stray NUL is too rare to count.
    let pairs = bytes.as_chunks::<2>().0;
    let ascii = |low: usize| {
        let is_ascii = |pair: &&[u8; 2]| pair[1 - low] == 0 && (1..0x80).contains(&pair[low]);
        pairs.iter().filter(is_ascii).count()
    };
    let (little, big) = (ascii(0), ascii(1));
    let encoding = if little.max(big) < (pairs.len() / 20).max(2) {
        Encoding::Bytes
    } else if little >= big {
        Encoding::Utf16Le
    } else {
        Encoding::Utf16Be
    };
    (encoding, 0)
}

/// Each character, with the number of bytes that it takes in the file.
fn characters(body: &[u8], encoding: Encoding) -> Box<dyn Iterator<Item = (char, usize)> + '_> {
    let unit = match encoding {
        Encoding::Utf16Le => u16::from_le_bytes,
        Encoding::Utf16Be => u16::from_be_bytes,
        Encoding::Bytes => {
            return Box::new(body.utf8_chunks().flat_map(|chunk| {
                let valid = chunk.valid().chars().map(|c| (c, c.len_utf8()));
                valid.chain(chunk.invalid().iter().map(|&byte| (windows(byte), 1)))
            }));
        }
    };
    let units = body.as_chunks().0.iter().map(move |&pair| unit(pair));
    Box::new(char::decode_utf16(units).map(|c| {
        let c = c.unwrap_or(char::REPLACEMENT_CHARACTER);
        (c, c.len_utf16() * 2)
    }))
}

fn windows(byte: u8) -> char {
    let byte = [byte];
    let (text, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(&byte);
    text.chars().next().unwrap_or(char::REPLACEMENT_CHARACTER)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every_unicode_form(text: &str) -> Vec<Vec<u8>> {
        let forms = |text: &str| {
            [
                text.as_bytes().to_vec(),
                text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            ]
        };
        [forms(text), forms(&format!("\u{feff}{text}"))].concat()
    }

    #[test]
    fn every_unicode_form_gives_the_same_text() {
        for text in ["", "# Café 🎉\r\n- [ ] one\n", "- 一つ目の仕事を終える\n"] {
            for bytes in every_unicode_form(text) {
                assert_eq!(decode(&bytes), text);
            }
        }
    }

    #[test]
    fn bytes_that_are_not_utf8_are_windows_1252() {
        assert_eq!(
            decode(b"\x93caf\xe9\x94 and caf\xc3\xa9"),
            "“café” and café"
        );
    }

    #[test]
    fn a_stray_nul_does_not_make_a_file_utf16() {
        assert_eq!(decode(b"one\0 two"), "one\0 two");
    }

    #[test]
    fn an_edit_is_made_in_the_encoding_of_the_file() {
        let before = every_unicode_form("🎉 [ ] é [✓] []");
        let after = every_unicode_form("🎉 [x] é [x] [x]");
        for (before, after) in before.iter().zip(after) {
            assert_eq!(overwrite(before, &[6..7, 13..16, 19..19], b'x'), after);
        }
    }

    #[test]
    fn an_edit_keeps_bytes_that_do_not_decode() {
        let places = [4..5, 8..9];
        assert_eq!(overwrite(b"\x93[ ] [ ]", &places, b'x'), b"\x93[x] [x]");
        assert_eq!(
            overwrite(b"\xff\xfe\x00\xd8[\0 \0]\0 \0[\0 \0]\0!", &places, b'x'),
            b"\xff\xfe\x00\xd8[\0x\0]\0 \0[\0x\0]\0!"
        );
    }
}
