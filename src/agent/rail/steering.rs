//! Gives a role what the human has told it. The words hold for the rest of the task on which they are heard.

use crate::error::Result;
use crate::journal::{Entry, History};
use crate::tools::Seat;

/// `heard` is the last journal line whose words this conversation holds.
pub fn is_waiting(seat: &Seat, heard: u64) -> bool {
    seat.journal
        .read(|history| !unheard(history, seat, heard).is_empty())
}

/// The words that this conversation lacks. It moves `heard` on.
pub fn hear(seat: &Seat, heard: &mut u64) -> Result<String> {
    let mut said = String::new();
    for (steered, text, is_new) in seat.journal.read(|history| unheard(history, seat, *heard)) {
        if is_new {
            seat.journal.record(Entry::Heard {
                task: seat.task.clone(),
                role: seat.role,
                steered,
            })?;
        }
        said += &format!("\n\n# The human tells you\n\n{text}");
        *heard = steered;
    }
    Ok(said)
}

/// Each line's number, its words, and whether this task has yet to hear them.
fn unheard(history: &History, seat: &Seat, heard: u64) -> Vec<(u64, String, bool)> {
    let later = history.steering.range(heard + 1..);
    later
        .filter(|(_, said)| {
            said.role == seat.role && !seat.is_subagent() && said.is_for(&seat.task)
        })
        .map(|(seq, said)| (*seq, said.text.clone(), !said.heard_on.contains(&seat.task)))
        .collect()
}
