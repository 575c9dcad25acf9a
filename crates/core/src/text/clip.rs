//! Shortens text on character boundaries, and says what was cut.

use super::plain;

/// Keeps the start and the end of `text`, about `limit` bytes in all.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    format!(
        "{}\n[… {} bytes cut …]\n{}",
        &text[..head],
        tail - head,
        &text[tail..]
    )
}

/// `text` as one printable line of at most `limit` characters.
pub fn headline(text: &str, limit: usize) -> String {
    let line = plain(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limit {
        return line;
    }
    let kept: String = line.chars().take(limit.saturating_sub(1)).collect();
    format!("{}…", kept.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_never_splits_a_character() {
        for shift in 0..4 {
            let text = "a".repeat(shift) + &"語".repeat(100);
            let clipped = clip(&text, 20);
            let (head, rest) = clipped.split_once("\n[… ").unwrap();
            let (count, tail) = rest.split_once(" bytes cut …]\n").unwrap();
            assert_eq!(
                head.len() + count.parse::<usize>().unwrap() + tail.len(),
                text.len()
            );
            assert_eq!(headline(&text, 10).chars().count(), 10);
        }
    }
}
