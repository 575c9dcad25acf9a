//! Takes over the terminal, and gives it back however the dashboard ends.

use std::io::{self, IsTerminal, stdout};
use std::mem::ManuallyDrop;

use crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::style::Color;
use ratatui::{DefaultTerminal, Terminal};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::draw;
use super::state::Dashboard;
use autobots_core::error::{ErrorContext, Result};

/// The terminal in raw mode, on its alternate screen. Dropping this gives the terminal back.
pub struct Screen {
    /// Never dropped, because ratatui's `drop` panics once the terminal is closed. `restore` does the same job.
    terminal: ManuallyDrop<DefaultTerminal>,
    has_colour: bool,
}

impl Screen {
    pub fn enter() -> Result<(Self, UnboundedReceiver<Event>)> {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            usual(panic);
        }));
        let screen = Self::take_over().or_could_not("set up the terminal")?;
        let (sender, events) = unbounded_channel();
        // On a closed terminal the read never returns, so nothing waits for this thread.
        std::thread::spawn(move || while event::read().is_ok_and(|e| sender.send(e).is_ok()) {});
        Ok((screen, events))
    }

    fn take_over() -> io::Result<Self> {
        let screen = Self {
            terminal: ManuallyDrop::new(Terminal::new(CrosstermBackend::new(stdout()))?),
            has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        };
        terminal::enable_raw_mode()?;
        let clear = terminal::Clear(terminal::ClearType::All);
        execute!(stdout(), EnterAlternateScreen, clear, EnableBracketedPaste)?;
        Ok(screen)
    }

    /// Whether the terminal is still there. It can close without a SIGHUP reaching this process.
    pub fn is_open(&self) -> bool {
        stdout().is_terminal()
    }

    /// Makes the next draw start from a blank screen. A terminal that shrank has lost text, even if
    /// it is back at its old size.
    pub fn wipe(&mut self) -> Result<()> {
        // `clear` would ask where the cursor is, and the reader's thread would take the answer.
        let size = self.terminal.size();
        size.and_then(|size| self.terminal.resize(size.into()))
            .or_could_not("draw the dashboard")
    }

    pub fn draw(&mut self, dashboard: &mut Dashboard) -> Result<()> {
        let drawn = self.terminal.draw(|frame| {
            draw::draw(frame, dashboard);
            if !self.has_colour {
                for cell in &mut frame.buffer_mut().content {
                    cell.set_fg(Color::Reset).set_bg(Color::Reset);
                }
            }
        });
        drawn.map(drop).or_could_not("draw the dashboard")
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// Gives the terminal back, and only once: leaving the screen again would move the cursor back over a panic's message.
fn restore() {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        let _ = terminal::disable_raw_mode();
        let _ = execute!(
            stdout(),
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
    }
}
