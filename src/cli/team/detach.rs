//! `--detach`: runs the same command in a session of its own, and shows its start.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use crate::ui::EventKind;
use chrono::Utc;

use crate::cli::{Exit, Session};
use autobots_core::error::{ErrorContext, Result};
use autobots_host::follow::FileFollower;

/// Starts the command again in the background, and relays its output until the team is under way. `input` is what this
/// process has already read from standard input, and `flags` stand for the answers that the user has already given.
pub async fn run(session: &Session, input: &str, flags: &[&str]) -> Result<Exit> {
    let store = session.store().await?;
    let console = &session.console;
    // Taking the lock fails if a team is live here, whose output files must not be overwritten.
    drop(store.lock()?);
    let out = store.dir().join("detached.out");
    let err = store.dir().join("detached.err");
    let mut child =
        spawn(input, flags, &out, &err).or_could_not("start the team in the background")?;
    let starting =
        "The team is starting in the background. Closing this terminal will not stop it.";
    console.event(Utc::now(), EventKind::Info, None, starting);
    let mut printed = FileFollower::from_start(out.clone());
    let mut complained = FileFollower::from_start(err);
    loop {
        let is_under_way = crate::run::control::is_under_way(&store).await;
        let ended = child.try_wait().or_could_not("follow the team")?;
        for line in lines(&mut printed) {
            console.relay(&line);
        }
        for line in lines(&mut complained) {
            console.aside(line.trim_end());
        }
        match ended.map(|status| status.code()) {
            Some(Some(0)) => return Ok(Exit::Done),
            Some(Some(2)) => return Ok(Exit::BadInput),
            Some(Some(3)) => return Ok(Exit::HumanNeeded),
            Some(_) => return Ok(Exit::Unfit),
            None if is_under_way => break,
            None => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
    let text = format!(
        "The team is at work, as process {}. Follow it with `autobots team watch`, and end it with `autobots team stop`.\nIts output goes to {}",
        child.id(),
        out.display()
    );
    console.event(Utc::now(), EventKind::Detached, None, &text);
    crate::cli::web::offer(session).await;
    Ok(Exit::Done)
}

fn spawn(input: &str, flags: &[&str], out: &Path, err: &Path) -> std::io::Result<Child> {
    let mut given = tempfile::tempfile()?;
    given.write_all(input.as_bytes())?;
    given.rewind()?;
    let mut words: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let Some(at) = words.iter().position(|word| word == "--detach") {
        words.splice(at..=at, flags.iter().map(Into::into));
    }
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(words)
        .stdin(given)
        .stdout(File::create(out)?)
        .stderr(File::create(err)?);
    // SAFETY: setsid is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) }.spawn()
}

fn lines(file: &mut FileFollower) -> impl Iterator<Item = String> {
    let lines = file.lines().into_iter().flatten().flatten();
    lines.map(|line| String::from_utf8_lossy(&line).into_owned())
}
