//! Keeps one page open between a role's calls, in a process that ends with the role's sandbox.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, ExitCode, Stdio};

use serde::Deserialize;
use serde_json::json;

use super::driver;
use super::step::BrowserStep;
use autobots_core::error::{ErrorContext, Result};

/// In the sandbox's own temporary folder.
const SOCKET: &str = "autobots-browser.socket";

/// What the process that keeps the page open answers to one step.
#[derive(Deserialize)]
pub struct BrowserAnswer {
    pub held: bool,
    /// A browser took the step. Not so where there is none, or no page is open.
    pub ran: bool,
    pub text: String,
    /// In base64.
    pub jpeg: Option<String>,
    /// The picture has something masked.
    #[serde(default)]
    pub masked: bool,
}

/// The hidden subcommand `autobots __browser-call`: one [`BrowserStep`] in and its [`BrowserAnswer`] out, as JSON.
pub fn call() -> ExitCode {
    let answer = relay().unwrap_or_else(|error| {
        json!({"held": false, "ran": false, "text": error.to_string()}).to_string()
    });
    match io::stdout().write_all(answer.as_bytes()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn relay() -> Result<String> {
    let step: BrowserStep = serde_json::from_reader(io::stdin()).or_could_not("read the step")?;
    let step = json!(step.resolved()?).to_string();
    driver::require_browser()?;
    let exchange = |mut server: UnixStream| {
        server.write_all(step.as_bytes())?;
        server.shutdown(Shutdown::Write)?;
        io::read_to_string(server)
    };
    connect()
        .and_then(exchange)
        .or_could_not("reach the browser")
}

/// Connects to the process that keeps the page open, and starts it if there is none. That process is handed a
/// socket that already listens, so nobody waits for it.
fn connect() -> io::Result<UnixStream> {
    let workdir = std::env::current_dir()?;
    // A socket's whole path must fit in about 100 bytes.
    std::env::set_current_dir(std::env::temp_dir())?;
    UnixStream::connect(SOCKET).or_else(|_| {
        let _ = std::fs::remove_file(SOCKET);
        Command::new(std::env::current_exe()?)
            .arg("__browser-keep")
            .current_dir(workdir)
            .stdin(OwnedFd::from(UnixListener::bind(SOCKET)?))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        UnixStream::connect(SOCKET)
    })
}

/// The hidden subcommand `autobots __browser-keep`, whose standard input is the listening socket.
pub fn keep() -> ExitCode {
    driver::run(json!({})).unwrap_or(ExitCode::FAILURE)
}
