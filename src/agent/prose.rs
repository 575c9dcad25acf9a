//! What a role has said in prose when it should have called a tool. A question in it must reach the human.

use super::Ending;
use crate::error::Result;
use crate::handoff::Block;
use crate::journal::Remark;
use crate::text::{asks_something, clip};
use crate::tools::Seat;

const LONGEST: usize = 4096;

/// The replies since the role's last call.
#[derive(Default)]
pub struct Prose {
    questions: Vec<String>,
    last: Option<String>,
}

impl Prose {
    pub fn hear(&mut self, text: &str) {
        let text = clip(text.trim(), LONGEST);
        if asks_something(&text) && !self.questions.contains(&text) {
            self.questions.push(text);
        } else if !text.is_empty() {
            self.last = Some(text);
        }
    }

    /// The role has gone on without an answer, so its question holds nothing up.
    pub fn pass_on(&mut self, seat: &Seat) -> Result<()> {
        let questions = std::mem::take(self).questions.join("\n\n");
        if questions.is_empty() {
            return Ok(());
        }
        seat.remark(Remark::ToHuman(format!(
            "{questions}\n\nIt asked this, and went on with no answer. To give one: autobots team say {} \"your answer\"",
            seat.role.key()
        )))
    }

    /// The role has stopped, because of `why`.
    pub fn end<T>(self, seat: &Seat, why: String) -> Result<Ending<T>> {
        if !self.questions.is_empty() {
            let reason = format!("The {} stopped to ask you something.", seat.role);
            return Ok(Ending::Blocked(Block::new(
                reason,
                self.questions.join("\n\n"),
            )));
        }
        // Not every request for help reads as a question.
        if let Some(last) = self.last {
            seat.remark(Remark::ToHuman(last))?;
        }
        Ok(Ending::NoHandOff(why))
    }
}
