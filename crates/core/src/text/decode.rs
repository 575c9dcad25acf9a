//! Reads a file that a person saved, whatever its encoding, and edits it in that encoding.

use std::ops::Range;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// The next step for a file whose text holds NULs, as UTF-16 with no byte-order mark does.
pub const SAVE_AS_UTF_8: &str =
    "Save it as plain text in UTF-8. UTF-16 can be read only with a byte-order mark.";

/// The text of a file, without its byte-order mark. Line ends are kept as they are.
pub fn decode(bytes: &[u8]) -> String {
    encoding_of(bytes).decode(bytes).0.into_owned()
}

/// Says why a file has no one right reading, and on which line.
pub fn unclear_encoding(bytes: &[u8]) -> Option<String> {
    mixed_encodings(bytes).or_else(|| unclear_sign(bytes))
}

/// The bytes of `£` and `¥` in Windows-1252 are letters in other encodings, and [`decode`] may take them for those.
fn unclear_sign(bytes: &[u8]) -> Option<String> {
    let western = guess(bytes, Some(b"uk")).decode(bytes).0;
    let sign = super::pattern!(r"(?:^|\P{L})[£¥](?:\P{L}|$)");
    let text = decode(bytes);
    let mut lines = western.lines().zip(text.lines());
    let line = lines.position(|(western, read)| western != read && sign.is_match(western))? + 1;
    Some(format!(
        "it is not in UTF-8, and a character on line {line} may be a letter or a sign such as £"
    ))
}

/// A file in UTF-8 may hold a byte of another encoding, as a paste from elsewhere leaves.
/// [`decode`] would then garble all its other accents.
fn mixed_encodings(bytes: &[u8]) -> Option<String> {
    let chunks = || bytes.utf8_chunks();
    let letters = chunks().flat_map(|chunk| chunk.valid().chars());
    let in_utf8 = letters.filter(|letter| !letter.is_ascii()).count();
    let strays = chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    // A few bytes of an older encoding spell UTF-8 by chance.
    let is_mixed = (1..=in_utf8 * 3).contains(&strays) && !bytes.contains(&0);
    let line = chunks().next()?.valid().matches('\n').count() + 1;
    is_mixed
        .then(|| format!("it is in UTF-8, but line {line} holds a character in another encoding"))
}

/// The next step after [`unclear_encoding`].
pub const RETYPE: &str = "Type that line's accents and quotes again, and save the file as UTF-8.";

/// The words of a file that is searched for secrets. The NULs that pad UTF-16 with no byte-order mark
/// are left out, so that they hide no secret. Any other NUL stays, because it parts two words.
pub fn decode_for_search(bytes: &[u8]) -> String {
    let unpadded = |run: &regex::Captures| run[0].replace('\0', "");
    let text = decode(bytes);
    super::pattern!(r"(?:[^\x00]\x00){4,}")
        .replace_all(&text, unpadded)
        .into_owned()
}

/// The file with an ASCII `letter` in place of each of `places`, and every other byte as it was.
///
/// `places` are ranges of `decode(bytes)`, in order and apart.
pub fn overwrite(bytes: &[u8], places: &[Range<usize>], letter: u8) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (encoding_of(bytes), 0));
    let letter: &[u8] = match encoding.name() {
        "UTF-16LE" => &[letter, 0],
        "UTF-16BE" => &[0, letter],
        _ => &[letter],
    };
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut in_text = 0;
    let mut in_file = mark;
    let mut seek = |offset: usize| {
        while in_text < offset && in_file < bytes.len() {
            in_text += decoder
                .decode_to_utf8(&bytes[in_file..=in_file], &mut [0; 16], false)
                .2;
            in_file += 1;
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

/// Guesses the encoding from the bytes. A byte-order mark overrules this guess.
fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    guess(bytes, None)
}

/// A `country`, as its top-level domain, favours the encodings that are usual there.
fn guess(bytes: &[u8], country: Option<&[u8]>) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The bytes may have been cut at a limit, in the middle of a character.
    detector.feed(bytes, false);
    detector.guess(country, Utf8Detection::Allow)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every_unicode_form(text: &str) -> [Vec<u8>; 4] {
        let marked = format!("\u{feff}{text}");
        [
            text.into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into(),
        ]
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
    fn an_older_encoding_is_read_and_ticked() {
        for (encoding, words) in [
            (encoding_rs::WINDOWS_1252, "Add the “café” menu"),
            (encoding_rs::WINDOWS_1251, "Добавить страницу входа"),
            (encoding_rs::SHIFT_JIS, "一つ目の仕事を終える"),
        ] {
            let text = |mark| format!("# {words}\n- [{mark}] {words}\n");
            let file = |mark| encoding.encode(&text(mark)).0.into_owned();
            assert_eq!(decode(&file(' ')), text(' '));
            assert_eq!(unclear_encoding(&file(' ')), None);
            let at = text(' ').find("[ ]").expect("it has a box") + 1;
            let place = at..at + 1;
            assert_eq!(overwrite(&file(' '), &[place], b'x'), file('x'));
        }
    }

    #[test]
    fn a_byte_of_another_encoding_in_utf8_is_named() {
        let said = unclear_encoding(b"# Caf\xc3\xa9\n\n- [ ] Add the \x93menu\x94\n");
        assert!(said.is_some_and(|said| said.contains("line 3")));
        for bytes in every_unicode_form("# Café 🎉\n") {
            assert_eq!(unclear_encoding(&bytes), None);
        }
    }

    #[test]
    fn a_currency_sign_is_never_silently_read_as_a_letter() {
        for text in [
            "# Fees\nCharge £5",
            "# Fees\nCharge 5£ each",
            "# Fees\nnaïve ¥300 ½",
        ] {
            let said = unclear_encoding(&encoding_rs::WINDOWS_1252.encode(text).0);
            assert!(said.is_some_and(|said| said.contains("line 2")), "{text}");
        }
        let polish = encoding_rs::WINDOWS_1250.encode("Dodaj opłatę za wysyłkę do Łodzi");
        assert_eq!(unclear_encoding(&polish.0), None);
        for bytes in every_unicode_form("Ask Ł. Nowak for £5") {
            assert_eq!(unclear_encoding(&bytes), None);
        }
    }

    #[test]
    fn a_token_is_found_after_a_nul_and_in_utf16_with_no_mark() {
        let token = format!("ghp_{}", "a1".repeat(18));
        let line = format!("key {token}\n");
        for bytes in [
            format!("users\0{token}\0next").into_bytes(),
            line.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            line.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ] {
            let text = decode_for_search(&bytes);
            let found = crate::text::Redactor::default().likely_secrets(&text);
            let found = Vec::from_iter(found.into_iter().map(|(_, place)| &text[place]));
            assert_eq!(found, [&token]);
        }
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
        assert_eq!(
            overwrite(b"\xff\xfe\x00\xd8[\0 \0]\0 \0[\0 \0]\0!", &places, b'x'),
            b"\xff\xfe\x00\xd8[\0x\0]\0 \0[\0x\0]\0!"
        );
    }
}
