//! A run, for a reader who has two minutes.
