//! The activity stream: every model request, tool call and check, as it begins and ends.
//!
//! It decides nothing, so it is not synced, and a line that cannot be written is dropped.

mod board;
mod call;
pub mod outage;
mod record;
mod stream;

pub use board::{OpenCall, OpenCalls};
pub use call::{Heartbeat, track};
pub use record::{Activity, ActivityKind, CHECK, MODEL, OUTAGE, PAUSE, SET_UP, WaitReason};
pub use stream::{ActivityStream, current_task};
