//! Finds the changed code, and the ways to break it.
