//! Gives a role what the human has told it. The words hold for the rest of the task on which they are heard.

use crate::tools::AgentContext;
use autobots_core::error::Result;
use autobots_journal::{History, JournalEntry};

/// `heard` is the last journal line whose words this conversation holds.
pub fn is_waiting(agent: &AgentContext, heard: u64) -> bool {
    agent
        .journal
        .read(|history| !unheard(history, agent, heard).is_empty())
}

/// The words that this conversation lacks. It moves `heard` on.
pub fn hear(agent: &AgentContext, heard: &mut u64) -> Result<String> {
    let mut said = String::new();
    for (steered, text, is_new) in agent
        .journal
        .read(|history| unheard(history, agent, *heard))
    {
        if is_new {
            agent.journal.record(JournalEntry::Heard {
                task: agent.task.clone(),
                role: agent.role,
                steered,
            })?;
        }
        said += &format!("\n\n# The human tells you\n\n{text}");
        *heard = steered;
    }
    Ok(said)
}

/// Each line's number, its words, and whether this task has yet to hear them.
fn unheard(history: &History, agent: &AgentContext, heard: u64) -> Vec<(u64, String, bool)> {
    let later = history.steering.range(heard + 1..);
    later
        .filter(|(_, said)| {
            said.role == agent.role && !agent.is_subagent() && said.is_for(&agent.task)
        })
        .map(|(seq, said)| {
            (
                *seq,
                said.text.clone(),
                !said.heard_on.contains(&agent.task),
            )
        })
        .collect()
}
