//! What each key does, and the help that says so.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::state::{Dashboard, Mode, Note, Pane, Scroll};
use crate::run::human_commands::{HumanAnswer, HumanCommand};
use autobots_core::handoff::Role;
use autobots_journal::inbox::InboxItemKind;

/// What a key asks for beyond the dashboard's own state: to send the team a command, or to quit.
pub enum Intent {
    Send(HumanCommand),
    Quit,
}

enum Action {
    Reply,
    Send(HumanAnswer),
    Confirm(HumanAnswer, &'static str),
}

/// The answers that an item takes: each one's key, name and action.
fn offers(kind: InboxItemKind) -> Vec<(&'static str, &'static str, Action)> {
    const SKIP: &str = "Go on without this task?";
    const WAIVE: &str = "Accept this task as it is, on your word and without proof?";
    match kind {
        InboxItemKind::Blocked => vec![
            ("r", "reply", Action::Reply),
            ("s", "skip", Action::Confirm(HumanAnswer::Skip, SKIP)),
            ("w", "waive", Action::Confirm(HumanAnswer::Waive, WAIVE)),
        ],
        InboxItemKind::Approval => vec![
            ("a", "approve", Action::Send(HumanAnswer::Approve)),
            ("d", "deny", Action::Send(HumanAnswer::Deny)),
        ],
        InboxItemKind::Permission => vec![
            ("a", "allow once", Action::Send(HumanAnswer::Approve)),
            (
                "r",
                "for the run",
                Action::Confirm(
                    HumanAnswer::ApproveForRun,
                    "Allow this for the rest of the run?",
                ),
            ),
            ("d", "deny", Action::Send(HumanAnswer::Deny)),
        ],
        InboxItemKind::Question => vec![
            ("r", "reply", Action::Reply),
            ("a", "you decide", Action::Send(HumanAnswer::Approve)),
        ],
        InboxItemKind::Plan => vec![
            (
                "a",
                "approve",
                Action::Confirm(HumanAnswer::Approve, "Build this plan?"),
            ),
            ("r", "revise", Action::Reply),
            (
                "d",
                "deny",
                Action::Confirm(HumanAnswer::Deny, "Turn this plan down?"),
            ),
        ],
        InboxItemKind::Failure | InboxItemKind::Message => Vec::new(),
    }
}

pub fn scrolls(event: &Event) -> bool {
    use KeyCode::{Down, PageDown, PageUp, Up};
    matches!(event, Event::Key(key) if matches!(key.code, Up | Down | PageUp | PageDown))
}

impl Dashboard {
    /// Each key that does something now, and what it does.
    pub fn help(&self) -> Vec<(&'static str, &'static str)> {
        let send = ("Enter", "send");
        let clear = ("Ctrl-U", "clear");
        let back = ("Esc", "back");
        match self.mode {
            Mode::Replying => vec![send, back, clear, ("↑↓", "scroll")],
            Mode::Steering(_) => vec![send, back, clear, ("Tab", "another role")],
            Mode::Confirming(..) => vec![("y", "yes"), ("n", "no")],
            Mode::Looking => {
                let offers = self.item().into_iter().flat_map(|item| offers(item.kind));
                let mut help: Vec<_> = offers.map(|(key, name, _)| (key, name)).collect();
                help.extend(match (&self.opened, self.item()) {
                    (Some(_), _) => vec![("↑↓", "scroll"), back],
                    (_, Some(_)) => vec![("Enter", "read"), ("↑↓", "move"), ("Tab", "pane")],
                    (_, None) => vec![("↑↓", "move"), ("Tab", "pane")],
                });
                help.extend([("t", "tell a role"), ("q", "quit")]);
                help
            }
        }
    }

    pub fn take(&mut self, event: Event) -> Option<Intent> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => return self.press(key),
            Event::Paste(text) if self.is_typing() => self.draft.insert(&text),
            _ => {}
        }
        None
    }

    pub fn is_typing(&self) -> bool {
        matches!(self.mode, Mode::Replying | Mode::Steering(_))
    }

    fn press(&mut self, key: KeyEvent) -> Option<Intent> {
        self.note = None;
        let is_bare = (key.modifiers - KeyModifiers::SHIFT).is_empty();
        match (&self.mode, key.code) {
            (_, KeyCode::Char('c')) if key.modifiers == KeyModifiers::CONTROL => {
                return Some(Intent::Quit);
            }
            (_, KeyCode::Up) => self.scroll(|_| -1),
            (_, KeyCode::Down) => self.scroll(|_| 1),
            (_, KeyCode::PageUp) => self.scroll(|page| -page),
            (_, KeyCode::PageDown) => self.scroll(|page| page),
            (Mode::Looking, code) if is_bare => return self.look(code),
            (Mode::Looking, _) => {}
            (Mode::Confirming(answer, _), code) => {
                let answer = answer.clone();
                self.mode = Mode::Looking;
                if code == KeyCode::Char('y') {
                    return self.answer(answer);
                }
            }
            (_, KeyCode::Esc) => self.mode = Mode::Looking,
            (_, KeyCode::Enter) if self.draft.is_empty() => {}
            (Mode::Replying, KeyCode::Enter) => {
                return self.answer(HumanAnswer::Reply(self.draft.text()));
            }
            (&Mode::Steering(role), KeyCode::Enter) => {
                let text = self.draft.text();
                return Some(Intent::Send(HumanCommand::Say { role, text }));
            }
            (&Mode::Steering(role), KeyCode::Tab) => {
                let roles = Role::WITH_MODELS.into_iter().cycle();
                self.mode = Mode::Steering(roles.skip_while(|other| *other != role).nth(1)?);
            }
            _ => self.draft.edit(key),
        }
        None
    }

    fn look(&mut self, code: KeyCode) -> Option<Intent> {
        match code {
            KeyCode::Char('q') => return Some(Intent::Quit),
            KeyCode::Char('t') => {
                let busy = self.scene.calls.iter().map(|call| call.role);
                let role = busy.rev().find(|role| Role::WITH_MODELS.contains(role));
                self.mode = Mode::Steering(role.unwrap_or(Role::Generator));
            }
            KeyCode::Char(pressed) => {
                let mut offers = offers(self.item()?.kind).into_iter();
                self.mode = match offers.find(|(key, ..)| key.starts_with(pressed))?.2 {
                    Action::Send(answer) => return self.answer(answer),
                    Action::Reply => Mode::Replying,
                    Action::Confirm(answer, question) => Mode::Confirming(answer, question),
                };
                self.open();
            }
            KeyCode::Enter => self.open(),
            KeyCode::Esc => (self.opened, self.tasks, self.stream) = Default::default(),
            KeyCode::Tab if self.opened.is_none() => {
                (self.tasks, self.stream) = Default::default();
                self.focus = match self.focus {
                    Pane::Inbox => Pane::Stream,
                    Pane::Stream => Pane::Tasks,
                    Pane::Tasks => Pane::Inbox,
                };
            }
            _ => {}
        }
        None
    }

    /// Scrolls the opened item or the focused pane. `rows` says how far, given the height of a page.
    fn scroll(&mut self, rows: fn(isize) -> isize) {
        let shift = |scroll: &mut Scroll| scroll.by(rows(scroll.page as isize));
        match self.focus {
            _ if self.opened.is_some() => shift(&mut self.reading),
            Pane::Tasks => shift(&mut self.tasks),
            Pane::Stream => shift(&mut self.stream),
            Pane::Inbox => {
                let index = self.chosen_index().saturating_add_signed(rows(5));
                let item = self.scene.inbox.get(index).or(self.scene.inbox.last());
                self.chosen = item.map(|item| item.id.clone());
            }
        }
    }

    /// Sends `answer` only if the item is still as the human read it, since an id can come back with another question.
    fn answer(&mut self, answer: HumanAnswer) -> Option<Intent> {
        let read = self.item()?;
        let why = match self.scene.inbox.iter().find(|item| item.id == read.id) {
            Some(item) if item == read => {
                let id = item.id.clone();
                return Some(Intent::Send(HumanCommand::Answer { id, answer }));
            }
            Some(item) => {
                self.opened = Some(item.clone());
                "Not sent: the question has changed. Read it, then answer again."
            }
            None => "Not sent: this has left the inbox. Esc, then t, tells a role instead.",
        };
        self.note = Some(Note::Trouble(why.into()));
        None
    }
}
