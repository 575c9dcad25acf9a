//! The four watchers. Each looks at its own source, and none depends on the Lead.

mod actor;
mod commit;
mod inbox;
pub mod monitor;
pub mod notice;
mod patience;
mod stuck;
mod tail;
mod watchers;

pub use actor::{Watcher, WatcherActor};
pub use commit::CommitWatcher;
pub use inbox::InboxWatcher;
pub use stuck::StuckTool;
pub use tail::TailWatcher;
pub use watchers::{Warn, Watchers};
