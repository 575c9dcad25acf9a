//! What part a file plays in a change.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Product code in a language that has a grammar. Rust's may hold tests too.
    Code,
    /// Product code in any other language.
    OtherCode,
    /// Settings, styles, markup and data that the product reads.
    Data,
    /// Tests, and their support code, fixtures and snapshots.
    Test,
    /// What decides which tests run and whether a failure counts: check scripts, runner settings, CI.
    Harness,
    /// Dependencies and build settings. Some hold runner settings too.
    Manifest,
    /// Prose, pictures and whatever else does not run.
    Docs,
}
