//! The words that the human is typing.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::fit::{glyphs, width};
use autobots_core::text::plain;

/// One answer or message, and the cursor's place in it.
#[derive(Default)]
pub struct Draft(Input);

impl Draft {
    pub fn text(&self) -> String {
        self.0.value().to_owned()
    }

    pub fn is_empty(&self) -> bool {
        self.0.value().trim().is_empty()
    }

    pub fn insert(&mut self, text: &str) {
        let (before, after) = self.around_cursor();
        let before = before.to_owned() + &plain(text);
        let cursor = before.chars().count();
        self.0 = Input::new(before + after).with_cursor(cursor);
    }

    pub fn edit(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Char('j'), true) => self.insert("\n"),
            (KeyCode::Char(c), false) => self.insert(&c.to_string()),
            _ => drop(self.0.handle_event(&Event::Key(key))),
        }
    }

    fn around_cursor(&self) -> (&str, &str) {
        let text = self.0.value();
        let cursor = text.char_indices().nth(self.0.cursor());
        text.split_at(cursor.map_or(text.len(), |(at, _)| at))
    }

    /// The draft as rows on the screen, and the cursor's column and row.
    pub fn rows(&self, columns: usize) -> (Vec<String>, (usize, usize)) {
        let mut rows = Vec::new();
        let mut row = String::new();
        let mut used = 0;
        let [cursor, _] = <[&str; 2]>::from(self.around_cursor()).map(|part| {
            for glyph in glyphs(&part.replace('\n', "↵").replace('\t', " ")) {
                row += &glyph;
                used += width(&glyph);
                // A row ends early, so that there is always room for one more wide character.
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
