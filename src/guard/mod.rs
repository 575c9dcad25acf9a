//! Decides whether a role may have what it asks for.

mod action;
mod gate;
mod policy;
mod rule;
mod shell;
mod territory;

pub use action::Action;
pub use gate::{Need, Tool};
pub use policy::Policy;
pub use shell::Script;
pub use territory::Territory;
