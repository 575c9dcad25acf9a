//! Stand-ins and drivers that the tests of several crates share.
//!
//! [`scripted::Server`] is a model on loopback that answers from a test's script. [`receiver`] stands
//! in for the services that take notices, and [`podman`] gives a test a container store of its own.
//! [`fuzzing`] drives the fuzzers, [`inner_command`] lets a test program run inside a sandbox, and
//! [`manual`] checks the manual's generated pages.
//!
//! This crate is for tests only. It uses no other crate of Autobots, so that any of them can use it,
//! and so that a stand-in does not share a mistake with the code that it tests.
#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "this is test code"
)]

pub mod fuzzing;
pub mod inner_command;
pub mod manual;
pub mod podman;
pub mod receiver;
pub mod scripted;
