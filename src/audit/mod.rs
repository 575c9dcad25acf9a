//! Checks a trail against the commits of any clone.
