//! One assignment's messages. They only grow, and are kept for the human, never for another role.

use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};

use crate::error::{Context, Result};
use crate::model::Message;
use crate::tools::Seat;

const VERSION: u32 = 1;

pub struct Conversation {
    messages: Vec<Message>,
    file: File,
}

impl Conversation {
    pub fn start(seat: &Seat, system: &str) -> Result<Self> {
        let number = seat.journal.read(|history| history.lines().len());
        let name = format!(
            "{number:06}-{}-{}.jsonl",
            seat.task.file_name(),
            seat.role.key()
        );
        let file = File::create(seat.journal.folder().conversations().join(name))
            .or_could_not("store a conversation")?;
        let mut conversation = Self {
            messages: Vec::new(),
            file,
        };
        let (task, model) = (&seat.task, seat.model.name());
        conversation.store(&json!({"v": VERSION, "task": task, "turn": seat.turn, "role": seat.role, "model": model, "system": system}))?;
        Ok(conversation)
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn push(&mut self, message: Message) -> Result<()> {
        self.store(&json!(message))?;
        self.messages.push(message);
        Ok(())
    }

    fn store(&mut self, line: &Value) -> Result<()> {
        self.file
            .write_all(format!("{line}\n").as_bytes())
            .or_could_not("store a conversation")
    }
}
