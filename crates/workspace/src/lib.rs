//! Finds out how a project is set up and checked, and makes a clone of it ready to run.
//!
//! [`detect_project`] finds the packages from their files, and [`gate_commands`] gives the project's own
//! checks. Start reading at [`Workspaces`], which opens a [`Workspace`]: a fresh clone with its dependencies
//! installed, its services started and its sandbox open. Commands run through its [`PreparedClone`]. A
//! [`SetupContext`] holds what all clones share, and a [`SetupError`] says why one could not be made ready.
//!
//! Dependencies are installed in a stage, a folder that holds only what the install reads, so that the result
//! can be kept for the next clone (`recipe`, `store`). Each language has a module that finds its packages and
//! writes their recipes.
//!
//! Agents and the Verifier both work in these clones, so this crate knows neither. It calls no model, and does
//! not judge a check's result.

mod command_env;
mod container;
mod detection;
mod env_file;
mod environment;
mod front_end;
mod gate;
mod go;
mod healing;
mod held_secrets;
mod hook_environments;
mod in_place;
mod java;
mod leftovers;
mod makefile;
mod node;
mod node_scripts;
mod on_demand;
mod own_downloads;
mod playwright;
mod prepared_clone;
mod preparing;
mod proxying;
mod put;
mod python;
mod reading;
mod recipe;
mod registries;
mod rust;
mod services;
mod setup;
mod setup_context;
mod setup_error;
mod sharing;
mod snapshot;
mod store;
#[cfg(test)]
mod tests;
mod toolchain;
mod tree;
mod workspaces;

pub use command_env::names_a_fixed_server;
pub use detection::{detect_project, needed_programs};
pub use environment::write_shims;
pub use gate::{gate_commands, test_commands};
pub use held_secrets::{HeldSecrets, learn_env_files};
pub use hook_environments::{HookEnvironments, HookSetup};
pub use leftovers::WritableArea;
pub use playwright::playwright_folder;
pub use prepared_clone::PreparedClone;
pub use preparing::env_files_in;
pub use put::put;
pub use reading::FolderReads;
pub use setup_context::{CloneSpec, SetupContext};
pub use setup_error::{SetupError, SetupFailure};
pub use snapshot::FolderSnapshot;
pub use workspaces::{Workspace, Workspaces, setup_transcript, transcript};

#[cfg(test)]
mod stand_in {
    #[ctor::ctor]
    fn serve_inner_command() {
        autobots_testkit::inner_command::serve(autobots_sandbox::run_inner_command);
    }
}
