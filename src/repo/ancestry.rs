//! Reads the commits that an audit looks at.
