//! Pushes a branch.
