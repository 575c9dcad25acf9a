//! Decides whether a role may have what it asks for.

mod gate;
mod territory;

pub use gate::{Need, Tool};
pub use territory::Territory;
