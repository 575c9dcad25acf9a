//! Where the human is in the dashboard.

use super::draft::Draft;
use super::feed::Scene;
use crate::run::control::Delivery;
use crate::run::human_commands::HumanAnswer;
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_journal::inbox::InboxItem;

/// The dashboard's whole state: the run as last read, and what the human has chosen, opened and typed.
pub struct Dashboard {
    pub scene: Scene,
    pub mode: Mode,
    pub focus: Pane,
    /// The chosen inbox item, by id so that new items do not move the choice. With none, the first is chosen.
    pub chosen: Option<String>,
    /// The item that fills the screen. It is a copy, so that it stays if the inbox loses it.
    pub opened: Option<InboxItem>,
    pub reading: Scroll,
    pub tasks: Scroll,
    pub stream: Scroll,
    /// What the human has typed. Only a delivery empties it, so that a failed send loses no words.
    pub draft: Draft,
    pub note: Option<Note>,
}

/// What the keys do at present: move around, type a text, or confirm an answer.
pub enum Mode {
    Looking,
    /// The human is typing a reply to the opened item.
    Replying,
    Steering(Role),
    /// An answer to the opened item, and what the human is asked first.
    Confirming(HumanAnswer, &'static str),
}

/// A part of the dashboard that can have the focus.
#[derive(Clone, Copy, PartialEq)]
pub enum Pane {
    Inbox,
    Stream,
    Tasks,
}

/// A message above the key help, which says how the last action went, until the next key.
pub enum Note {
    Info(String),
    Trouble(String),
}

/// A window on some rows, which follows the run until the human moves it.
#[derive(Default)]
pub struct Scroll {
    top: usize,
    is_moved: bool,
    pub page: usize,
}

impl Scroll {
    pub fn by(&mut self, rows: isize) {
        (self.top, self.is_moved) = (self.top.saturating_add_signed(rows), true);
    }

    /// The rows to show. Unless the human has scrolled, the row `wanted` is in their middle.
    pub fn window(&mut self, rows: usize, page: usize, wanted: usize) -> std::ops::Range<usize> {
        if !self.is_moved {
            self.top = wanted.saturating_sub(page / 2);
        }
        (self.top, self.page) = (self.top.min(rows.saturating_sub(page)), page);
        self.top..rows.min(self.top + page)
    }
}

impl Dashboard {
    pub fn new(scene: Scene) -> Self {
        Self {
            scene,
            mode: Mode::Looking,
            focus: Pane::Inbox,
            chosen: None,
            opened: None,
            reading: Scroll::default(),
            tasks: Scroll::default(),
            stream: Scroll::default(),
            draft: Draft::default(),
            note: None,
        }
    }

    pub fn chosen_index(&self) -> usize {
        let mut items = self.scene.inbox.iter();
        let index = items.position(|item| Some(&item.id) == self.chosen.as_ref());
        index.unwrap_or(0)
    }

    /// The inbox item that an answer would go to: the opened one, or else the chosen one.
    pub fn item(&self) -> Option<&InboxItem> {
        let chosen = || self.scene.inbox.get(self.chosen_index());
        self.opened.as_ref().or_else(chosen)
    }

    pub fn open(&mut self) {
        if self.opened.is_none() {
            (self.opened, self.reading) = (self.item().cloned(), Scroll::default());
        }
    }

    pub fn delivered(&mut self, delivery: Result<Delivery>) {
        let note = match (delivery, &self.mode) {
            (Err(error), _) => {
                return self.note = Some(Note::Trouble(format!("Not sent: {error}")));
            }
            (Ok(Delivery::Stored), _) => "Recorded. Run `autobots team resume` to carry on.".into(),
            (_, Mode::Steering(role)) => {
                format!("Your words will be in the {role}'s next request.")
            }
            _ => "The team has your answer.".into(),
        };
        if matches!(self.mode, Mode::Replying | Mode::Steering(_)) {
            self.draft = Draft::default();
        }
        (self.mode, self.opened, self.chosen) = (Mode::Looking, None, None);
        self.note = Some(Note::Info(note));
    }
}
