//! Reads from a test runner's output which tests ran and which failed.
