//! Reads what a run changed.
