//! Saves a proposed skill when the human approves it.

use autobots_agent::skills::ApprovedSkills;
use autobots_core::error::Result;
use autobots_journal::{Journal, JournalEntry, Settlement};

/// Saves the skill that `entry` approves, if any. Call it before recording the entry, so that an approval whose skill
/// could not be saved can be given again.
pub fn keep_if_approved(journal: &Journal, entry: &JournalEntry) -> Result<()> {
    let JournalEntry::Settled {
        ask,
        settlement: Settlement::Approved,
        ..
    } = entry
    else {
        return Ok(());
    };
    match journal.read(|history| history.ask(*ask)?.skill().cloned()) {
        Some(card) => ApprovedSkills::of(&journal.folder().store().dir().join("..")).add(&card),
        None => Ok(()),
    }
}
