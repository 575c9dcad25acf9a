//! Merges one branch into another.
