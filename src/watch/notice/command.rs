//! Runs the user's own command for a notice, away from the files that the team writes.

use tokio::process::Command;

use super::sink::{Retry, SinkFailure};
use super::{Notice, NoticeOrigin, payload};
use autobots_core::text::{decode, plain};
use autobots_host::process;

const MOST_KEPT: usize = 2000;

pub async fn send(line: &str, notice: &Notice, origin: &NoticeOrigin) -> Result<(), SinkFailure> {
    let json = payload::plain(notice, origin);
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).env("AUTOBOTS_DIR", &origin.dir);
    for (field, value) in json.as_object().into_iter().flatten() {
        command.env(
            format!("AUTOBOTS_{}", field.to_uppercase()),
            plain(value.as_str().unwrap_or_default()),
        );
    }
    keep_out_of_checkout(&mut command, origin);
    run(command, format!("{json}\n")).await
}

/// Keeps the command's folder and `PATH` out of the checkout. Accepted work is committed there, and a model's code must
/// never run outside the sandbox.
fn keep_out_of_checkout(command: &mut Command, origin: &NoticeOrigin) {
    // With no repo, `doctor` stands wherever the user does, which may be their home.
    let checkout = Some(origin.dir.as_path()).filter(|dir| dir.join(".git").exists());
    let home =
        std::env::home_dir().filter(|home| home.is_dir() && process::is_apart(home, checkout));
    command
        .current_dir(home.unwrap_or_else(|| "/".into()))
        .env("PATH", process::path_apart_from(checkout));
}

pub async fn run(command: Command, input: String) -> Result<(), SinkFailure> {
    let broken = |error: std::io::Error| SinkFailure {
        reason: format!("its command could not be run: {error}"),
        fix: "Check that this machine can start programs.".into(),
        retry: Retry::Soon,
    };
    let output = process::run(command, input.as_bytes(), MOST_KEPT)
        .await
        .map_err(broken)?;
    let status = output.status;
    if status.success() {
        return Ok(());
    }
    let said = decode(&output.stderr);
    let said = match said.trim() {
        "" => String::new(),
        words => format!(": {words}"),
    };
    let (retry, fix) = match status.code() {
        Some(126 | 127) => (
            Retry::Never,
            "It runs in your home folder: give the program's full path, and make it executable.",
        ),
        _ => (
            Retry::Soon,
            "Make the command exit with 0 once it has delivered.",
        ),
    };
    Err(SinkFailure {
        reason: format!("its command failed ({status}){said}"),
        fix: fix.into(),
        retry,
    })
}
