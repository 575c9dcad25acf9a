//! What Autobots needs of the machine that it runs on: child processes, files, HTTP, disk space and sleep.
//!
//! [`process`] runs a command to its end, and [`orphan_guard`] starts a program that must not outlive
//! Autobots. [`files`] writes so that a crash leaves nothing half written, [`follow`] reads a file as
//! it grows, and [`bounded`] reads one that someone else supplied. [`http`] starts every HTTP client.
//! [`activity`] is the stream of calls that are under way, which the watchers and the dashboard read.
//!
//! Of Autobots' crates it uses only `core`, so it knows nothing of settings, git, the journal or
//! models. Nothing here is confined: a command that a model chose belongs in the `sandbox` crate.

pub mod activity;
pub mod bounded;
pub mod disk_space;
pub mod environment;
pub mod files;
pub mod follow;
pub mod http;
pub mod orphan_guard;
pub mod power;
pub mod process;
