//! The four watchers. Each looks at its own source, and none depends on the Lead.

mod commit;
mod inbox;
mod patience;
mod post;
mod stuck;
mod supervisor;
mod tail;

pub use commit::Commits;
pub use inbox::Inbox;
pub use post::{Post, Watcher};
pub use stuck::StuckTool;
pub use supervisor::Watchers;
pub use tail::Tail;
