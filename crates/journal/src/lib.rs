//! The journal: each decision is one appended, synced JSON line, and all else is a view of it.
//!
//! Start with [`JournalEntry`], which lists what a line can say. [`Journal`] is a run's one writer: it puts each entry
//! to the rules in `core`, and appends it only if they take it. [`History`] is the lines replayed, so a resumed run and
//! a command in another process, which follows the file with a [`JournalReader`], see the same state. [`RunStore`] says
//! where runs are kept. [`trail`] and [`inbox`] are the views that a person reads.
//!
//! The lines are a stored format: add to it, and change nothing, so that older runs still open.
//!
//! This crate does no work on a task. It knows nothing of settings, models, sandboxes or how evidence is gathered.

mod asks;
mod entry;
mod file;
mod history;
pub mod inbox;
mod intent;
mod memory;
mod permits;
mod privacy;
mod spending;
mod store;
mod subagents;
#[cfg(test)]
mod tests;
pub mod trail;
mod trouble;

use parking_lot::{Mutex, MutexGuard};

use autobots_core::baseline::Baseline;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

pub use asks::{Ask, AskId, AskState, Settlement};

pub use entry::{JournalEntry, PlanRequest, Record, Remark, RunId, RunSpec};
pub use file::JournalReader;

pub use history::{History, JournalLine};
pub use memory::Corrections;
pub use permits::{DeniedCall, Denier, PermissionRequest};
pub use privacy::secret_is_set;
pub use spending::{Spending, SpendingMeter};
pub use store::{RunFolder, RunLock, RunStore};
pub use subagents::{SubagentKind, SubagentRecord, SubagentStatus};
pub use trouble::{SetupRemedy, SetupTrouble};

use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::review::RuleViolation;
use autobots_core::text::Redactor;
use file::JournalFile;

/// A callback that is told of each line once it is on disk.
pub type Listener = Box<dyn Fn(&History, &JournalLine) + Send + Sync>;

/// The one writer of a run's journal.
pub struct Journal {
    open: Mutex<(JournalFile, History)>,
    folder: RunFolder,
    redactor: Redactor,
    listener: Listener,
    grown: Notify,
    _lock: RunLock,
}

impl Journal {
    /// Starts a journal with its first entries, and makes it the worktree's current run.
    pub fn begin(
        store: &RunStore,
        lock: &RunLock,
        run_spec: RunSpec,
        baseline: Baseline,
    ) -> Result<RunFolder> {
        let folder = store.folder(&run_spec.run);
        let run = run_spec.run.clone();
        let begun = JournalEntry::Begun {
            run_spec: Box::new(run_spec),
            baseline: Box::new(baseline),
        };
        JournalFile::create(&folder.journal())?.append(&Record::now(0, begun))?;
        store.set_current(lock, &run)?;
        Ok(folder)
    }

    /// Also returns a warning if a torn last line had to be removed.
    pub fn open(
        folder: RunFolder,
        lock: RunLock,
        redactor: Redactor,
        listener: Listener,
    ) -> Result<(Self, Option<String>)> {
        let (history, whole) = file::replay(&folder.journal())?;
        let (file, torn) = JournalFile::reopen(&folder.journal(), whole)?;
        redactor.learn_private(&history.private);
        let warning = torn.then(|| {
            "The journal's last line was torn, as by a crash, and was removed. That step is done again.".to_owned()
        });
        Ok((
            Self {
                open: Mutex::new((file, history)),
                folder,
                redactor,
                listener,
                grown: Notify::new(),
                _lock: lock,
            },
            warning,
        ))
    }

    pub fn folder(&self) -> &RunFolder {
        &self.folder
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    pub fn read<T>(&self, view: impl FnOnce(&History) -> T) -> T {
        view(&self.guard().1)
    }

    /// Waits until `view` finds something.
    pub async fn until<T>(&self, view: impl Fn(&History) -> Option<T>) -> T {
        loop {
            let grown = self.grown.notified();
            if let Some(found) = self.read(&view) {
                return found;
            }
            grown.await;
        }
    }

    /// Reads the history again from the file, because a panic may have left the one in memory half changed.
    pub fn replay(&self) -> Result<()> {
        let mut open = self.guard();
        open.1 = file::replay(&self.folder.journal())?.0;
        Ok(())
    }

    /// Records an entry unless the rules refuse it, and gives its line's number.
    pub fn offer(&self, entry: JournalEntry) -> Result<Result<u64, RuleViolation>> {
        let entry = without_secrets(&entry, &self.redactor)?;
        let mut open = self.guard();
        let (file, history) = &mut *open;
        let record = Record::now(history.lines().len() as u64, entry);
        if let Err(refused) = history.apply(record.clone()) {
            tracing::warn!(?record, ?refused, "dropped an event");
            return Ok(Err(refused));
        }
        self.redactor.learn_private(&history.private);
        if let Err(error) = file.append(&record) {
            *history = file::replay(&self.folder.journal())?.0;
            return Err(error);
        }
        history
            .lines()
            .last()
            .inspect(|line| (self.listener)(history, line));
        self.grown.notify_waiters();
        Ok(Ok(record.seq))
    }

    pub fn record(&self, entry: JournalEntry) -> Result<()> {
        self.record_numbered(entry).map(drop)
    }

    pub fn record_numbered(&self, entry: JournalEntry) -> Result<u64> {
        self.offer(entry)?.map_err(|RuleViolation(why)| {
            Error::environment(format!("the rules refused a step, because {why}"))
                .resume_hint("Nothing is lost. Run `autobots team resume`.")
        })
    }

    fn guard(&self) -> MutexGuard<'_, (JournalFile, History)> {
        self.open.lock()
    }
}

/// A copy of a value with only the known secrets taken out. The roles are briefed from the journal, so
/// it keeps all else whole.
pub fn without_secrets<T: Serialize + DeserializeOwned>(
    value: &T,
    redactor: &Redactor,
) -> Result<T> {
    let mut json = serde_json::to_value(value).or_could_not("encode a journal entry")?;
    redact(&mut json, redactor);
    serde_json::from_value(json).or_could_not("encode a journal entry")
}

/// What is run or looked up again must stay exact. The views redact it when they show it.
fn redact(json: &mut serde_json::Value, redactor: &Redactor) {
    const EXACT: [&str; 11] = [
        "demos",
        "errand",
        "look",
        "desktop",
        "phone",
        "check_command",
        "baseline",
        "task",
        "covers",
        "probes",
        "screenshots",
    ];
    match json {
        serde_json::Value::String(text) => *text = redactor.hide_known(text),
        serde_json::Value::Array(items) => items.iter_mut().for_each(|item| redact(item, redactor)),
        serde_json::Value::Object(fields) => fields
            .iter_mut()
            .filter(|(key, _)| !EXACT.contains(&key.as_str()))
            .for_each(|(_, value)| redact(value, redactor)),
        _ => {}
    }
}
