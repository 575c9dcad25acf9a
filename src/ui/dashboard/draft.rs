//! The words that the human is typing.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::fit::{glyphs, width};
use crate::text::plain;

/// The cursor is between the two parts.
#[derive(Default)]
pub struct Draft {
    before: String,
    after: String,
}

impl Draft {
    pub fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    pub fn is_empty(&self) -> bool {
        self.text().trim().is_empty()
    }

    pub fn insert(&mut self, text: &str) {
        self.before += &plain(text);
    }

    pub fn edit(&mut self, key: KeyEvent) {
        let is_control = key.modifiers == KeyModifiers::CONTROL;
        match (key.code, is_control) {
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(self.take_left()),
            (KeyCode::Delete, _) => drop(self.take_right()),
            (KeyCode::Left, _) => self.after = self.take_left() + &self.after,
            (KeyCode::Right, _) => {
                let glyph = self.take_right();
                self.before += &glyph;
            }
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => {
                (self.before, self.after) = (String::new(), self.text());
            }
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => {
                (self.before, self.after) = (self.text(), String::new());
            }
            (KeyCode::Char('u'), true) => self.before.clear(),
            (KeyCode::Char('k'), true) => self.after.clear(),
            (KeyCode::Char('w'), true) => {
                let words = self.before.trim_end();
                let kept = words.trim_end_matches(|c: char| !c.is_whitespace());
                self.before.truncate(kept.len());
            }
            (KeyCode::Char('j'), true) => self.insert("\n"),
            (KeyCode::Char(c), false) => self.insert(&c.to_string()),
            _ => {}
        }
    }

    fn take_left(&mut self) -> String {
        let line = self.before.rsplit(['\n', '\t']).next().unwrap_or_default();
        let length = glyphs(line).last().map_or(1, String::len);
        self.before
            .split_off(self.before.len().saturating_sub(length))
    }

    fn take_right(&mut self) -> String {
        let line = self.after.split(['\n', '\t']).next().unwrap_or_default();
        let length = glyphs(line).first().map_or(1, String::len);
        self.after.drain(..length.min(self.after.len())).collect()
    }

    /// Its rows on the screen, and the cursor's column and row.
    pub fn rows(&self, columns: usize) -> (Vec<String>, (usize, usize)) {
        let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
        let [cursor, _] = [&self.before, &self.after].map(|part| {
            for glyph in glyphs(&part.replace('\n', "↵").replace('\t', " ")) {
                row += &glyph;
                used += width(&glyph);
                // There is always room for one more wide character.
                if used + 2 > columns {
                    rows.push(std::mem::take(&mut row));
                    used = 0;
                }
            }
            (used, rows.len())
        });
        rows.push(row);
        (rows, cursor)
    }
}
