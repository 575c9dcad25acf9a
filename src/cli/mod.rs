//! Parses arguments, and turns a command's result into an exit code.

mod agent;
mod aside;
mod completions;
mod demo;
mod demos;
mod doctor;
mod init;
mod mistyped;
mod new_project;
mod plan;
#[cfg(test)]
mod reference;
mod restore;
mod review;
mod session;
mod skills;
mod stop_hook;
mod team;
mod trail;
mod trust;
mod verify;
mod web;
mod worker;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::ui::Console;
use autobots_core::error::{Cause, ErrorContext, Result};
use session::Session;

/// A supervised team of coding agents. A task is done only when something other than its author has shown it.
#[derive(Parser)]
#[command(name = "autobots", version)]
struct Arguments {
    /// Settings that override all other files
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Write only JSON to standard output
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a whole run on a sample project, with a scripted model, no key and no network
    Demo {
        /// Start from a goal: an interview, a plan and its review, an approval, and a second version
        #[arg(long)]
        autonomous: bool,
    },
    /// Write a commented autobots.toml
    Init(init::Options),
    /// Say what is missing on this machine or in this repo, and how to fix it
    Doctor(doctor::Options),
    /// Run the team, see how it is doing, and answer its questions
    #[command(subcommand)]
    Team(team::Command),
    /// Open the page on which the whole job can be done in your browser
    Web(web::Options),
    /// One agent with no team, for a one-off edit in your checkout. Nobody reviews its work
    Agent(agent::Options),
    /// Find out, with no model, whether tests would notice if a change were missing or wrong
    Verify(verify::Options),
    /// Verify someone's pull request in the sandbox, and have the Evaluator try it
    Review(review::Options),
    /// What Claude Code runs, once `init --claude-code` has added the hook
    #[command(hide = true)]
    StopHook,
    /// Replay, with no model, the demonstrations that this repo holds
    Demos,
    /// Run checks for other machines, taking their jobs from a Temporal server
    Worker(worker::Options),
    /// Look at a plan file
    #[command(subcommand)]
    Plan(plan::Command),
    /// Read the review trail
    #[command(subcommand)]
    Trail(trail::Command),
    /// List the skills that agents can load here, and where each comes from
    Skills,
    /// Allow the sensitive settings in this repo's autobots.toml
    Trust(trust::Options),
    /// Print the script that lets your shell complete these commands
    Completions { shell: clap_complete::Shell },
}

/// The exit code of a command. One that fails gets its code from the error's cause.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Unfit = 1,
    BadInput = 2,
    HumanNeeded = 3,
}

pub fn main() -> ExitCode {
    // Inner commands run inside a sandbox, at worst once for each call, so they skip the parser and the runtime.
    if let Some(exit) =
        autobots_agent::run_inner_command().or_else(crate::run::self_test::run_inner_command)
    {
        return exit;
    }
    // The kill notifier starts `autobots __killed` after a run was killed, to tell the human.
    if std::env::args_os()
        .nth(1)
        .is_some_and(|word| word == "__killed")
    {
        return crate::watch::notice::tell_of_kill();
    }
    share_one_heap();
    let arguments = Arguments::parse();
    let console = Console::new(arguments.json);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        // As much stack as the main thread has. A debug build keeps large futures on the stack.
        .thread_stack_size(8 << 20)
        .enable_all()
        .build();
    let result = runtime.or_could_not("start").and_then(|runtime| {
        let result = runtime.block_on(dispatch(arguments, console.clone()));
        runtime.shutdown_timeout(std::time::Duration::from_secs(2));
        result
    });
    let exit = match result {
        Ok(exit) => exit,
        Err(error) => {
            console.error(&error);
            match error.cause {
                Cause::Environment
                | Cause::Outage
                | Cause::DiskFull
                | Cause::Busy
                | Cause::Stopped => Exit::Unfit,
                Cause::Input => Exit::BadInput,
                Cause::Pause => Exit::HumanNeeded,
            }
        }
    };
    console.flush();
    ExitCode::from(exit as u8)
}

/// Saves memory: glibc would give each thread a heap that keeps what it has freed. Our threads mostly wait, so sharing
/// one heap does not slow them.
fn share_one_heap() {
    // SAFETY: it only sets a number in the allocator, and no other thread has started.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1)
    };
}

async fn dispatch(arguments: Arguments, console: Console) -> Result<Exit> {
    let session = Session::new(console, arguments.config)?;
    match arguments.command {
        Command::Demo { autonomous } => demo::run(&session, autonomous).await,
        Command::Init(options) => init::run(&session, &options).await,
        Command::Doctor(options) => doctor::run(&session, &options).await,
        Command::Team(command) => team::run(&session, command).await,
        Command::Agent(options) => agent::run(&session, options).await,
        Command::Verify(options) => verify::run(&session, &options).await,
        Command::Web(options) => web::run(&session, &options).await,
        Command::Review(options) => review::run(&session, &options).await,
        Command::StopHook => stop_hook::run(&session).await,
        Command::Demos => demos::run(&session).await,
        Command::Worker(options) => worker::run(&session, options).await,
        Command::Plan(command) => plan::run(&session, command),
        Command::Trail(command) => trail::run(&session, command).await,
        Command::Completions { shell } => Ok(completions::run(&session, shell)),
        Command::Skills => skills::run(&session).await,
        Command::Trust(options) => trust::run(&session, &options).await,
    }
}
