//! Fits text to columns. All text from outside reaches the screen through here, and so through `plain`.

use ratatui::style::Style;
use ratatui::text::Span;

use autobots_core::text::plain;

pub fn width(text: &str) -> usize {
    Span::raw(text).width()
}

/// The grapheme clusters of one line, each of which a reader takes for a single character.
pub fn glyphs(line: &str) -> Vec<String> {
    let span = Span::raw(line);
    let glyphs = span.styled_graphemes(Style::new());
    glyphs.map(|glyph| glyph.symbol.to_owned()).collect()
}

/// `text` as one line of at most `columns`.
pub fn cut(text: &str, columns: usize) -> String {
    let line = plain(text).replace(['\n', '\t'], " ");
    if width(&line) <= columns {
        return line;
    }
    let mut used = 1;
    let kept = glyphs(&line).into_iter().take_while(|glyph| {
        used += width(glyph);
        used <= columns
    });
    kept.chain((columns > 0).then(|| "…".into())).collect()
}

/// `text` as one line of exactly `columns`, cut or padded.
pub fn cell(text: &str, columns: usize) -> String {
    let line = cut(text, columns);
    let padding = " ".repeat(columns.saturating_sub(width(&line)));
    line + &padding
}

/// Breaks between words where it can. A line's later rows are indented, so that none can pass for a new line.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    const INDENT: &str = "  ";
    let mut rows = Vec::new();
    for line in plain(text).replace('\t', "    ").lines() {
        let mut row = String::new();
        let mut used = 0;
        for word in line.split_inclusive(' ') {
            let pieces = if width(word) + INDENT.len() > columns {
                glyphs(word)
            } else {
                vec![word.to_owned()]
            };
            for piece in pieces {
                if used + width(piece.trim_end()) > columns && used > INDENT.len() {
                    rows.push(std::mem::replace(&mut row, INDENT.into()));
                    used = INDENT.len();
                }
                used += width(&piece);
                row += &piece;
            }
        }
        rows.push(row);
    }
    rows
}
