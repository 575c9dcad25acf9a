//! The program's own regular expressions, each compiled when it is first used.

use regex::Regex;

/// What `\w` stands for: ASCII's word characters, and the blocks of Unicode that hold the world's scripts.
/// Unicode's own class takes some 50 KB wherever it stands, and a run uses it in hundreds of places.
/// The East Asian blocks hold no letter with a case, so a pattern that ignores case need not go through them.
const WORD: &str = r"[:word:]\u{c0}-\u{1fff}\u{3040}-\u{a63f}\u{ac00}-\u{d7ff}";

/// A `&'static Regex` from a constant.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::text::compile($source));
        &*PATTERN
    }};
}

/// Compiles a pattern that is part of the program. Its `\d` is an ASCII digit, as `parse` expects.
pub fn compile(source: &str) -> Regex {
    let parts = source.split(r"\\").map(|part| {
        part.replace(r"\w", &format!("[{WORD}]"))
            .replace(r"\W", &format!("[^{WORD}]"))
            .replace(r"\d", "[0-9]")
    });
    Regex::new(&Vec::from_iter(parts).join(r"\\")).expect("it is a constant, and a test uses it")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_may_be_in_any_script_and_ends_at_a_sign() {
        let text = "a_1 › größe\u{a0}вход ✓ 仕事 🎉 x.y";
        let words = pattern!(r"[\w.]+").find_iter(text);
        assert_eq!(
            Vec::from_iter(words.map(|word| word.as_str())),
            ["a_1", "größe", "вход", "仕事", "x.y"]
        );
        assert!(pattern!(r"^\\w\W\d$").is_match(r"\w 7"));
    }
}
