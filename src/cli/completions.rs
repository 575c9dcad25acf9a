//! `autobots completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::{Arguments, Exit, Session};

pub fn run(session: &Session, shell: Shell) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "autobots", &mut script);
    let script = String::from_utf8_lossy(&script);
    session
        .console
        .show(&json!({"script": script}), || script.trim_end().to_owned());
    Exit::Done
}
