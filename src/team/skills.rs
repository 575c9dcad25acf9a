//! Saves a proposed skill when the human approves it.

use crate::error::Result;
use crate::journal::{Entry, Journal, Settlement};
use crate::skills::Approved;

/// Comes before the answer is recorded, so that an approval that could not be kept can be given again.
pub fn keep_if_approved(journal: &Journal, entry: &Entry) -> Result<()> {
    let Entry::Settled {
        ask,
        settlement: Settlement::Approved,
        ..
    } = entry
    else {
        return Ok(());
    };
    match journal.read(|history| history.ask(*ask)?.skill().cloned()) {
        Some(card) => Approved::of(&journal.folder().store().dir().join("..")).add(&card),
        None => Ok(()),
    }
}
