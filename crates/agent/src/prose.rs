//! What a role has said in prose when it should have called a tool. A question in it must reach the human.

use super::AssignmentEnd;
use crate::tools::AgentContext;
use autobots_core::error::Result;
use autobots_core::handoff::Block;
use autobots_core::text::{asks_something, clip};
use autobots_journal::Remark;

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
    pub fn pass_on(&mut self, agent: &AgentContext) -> Result<()> {
        let questions = std::mem::take(self).questions.join("\n\n");
        if questions.is_empty() {
            return Ok(());
        }
        agent.remark(Remark::ToHuman(format!(
            "{questions}\n\nIt asked this, and went on with no answer. To give one: autobots team say {} \"your answer\"",
            agent.role.key()
        )))
    }

    /// The role has stopped, because of `why`.
    pub fn end<T>(self, agent: &AgentContext, why: String) -> Result<AssignmentEnd<T>> {
        if !self.questions.is_empty() {
            let reason = format!("The {} stopped to ask you something.", agent.role);
            return Ok(AssignmentEnd::Blocked(Block::new(
                reason,
                self.questions.join("\n\n"),
            )));
        }
        // Not every request for help reads as a question.
        if let Some(last) = self.last {
            agent.remark(Remark::ToHuman(last))?;
        }
        Ok(AssignmentEnd::NoHandOff(why))
    }
}
