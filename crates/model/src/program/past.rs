//! What a new process is given of a conversation that began without it.

use crate::Message;

/// The messages that the program takes as its own history, and the words that it is to answer.
pub fn resumed(messages: &[Message]) -> (Vec<Message>, String) {
    let mut past = messages.to_vec();
    let Some(Message::User { results, text }) = past.pop() else {
        return (Vec::new(), retold(messages));
    };
    if !results.is_empty() {
        past.push(Message::User {
            results,
            text: String::new(),
        });
    }
    (past, text)
}

/// A conversation as one message, for a process that will not take it as its history.
pub fn retold(messages: &[Message]) -> String {
    match messages {
        [Message::User { text, .. }] => text.clone(),
        [Message::User { text, .. }, since @ ..] => format!(
            "{text}\n\nYou were interrupted. This is what happened since the message above. Carry on from its end, with real tool calls.\n\n{}",
            crate::transcript(since, usize::MAX, str::trim)
        ),
        _ => String::new(),
    }
}
