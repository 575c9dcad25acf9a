//! Decides whether a role may have what it asks for.

mod action;
mod gate;
mod links;
mod policy;
mod rule;
mod shell;
mod territory;

pub use action::Action;
pub use gate::{Need, Tool};
pub use links::resolve;
pub use policy::Policy;
pub use shell::Script;
pub use territory::Territory;
