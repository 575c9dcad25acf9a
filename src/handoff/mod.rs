//! The typed values that cross between roles.

mod role;

pub use role::Role;
