//! Keeps one page open between a role's calls, in a process that ends with the role's sandbox.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::page::Page;
use super::step::BrowserStep;
use autobots_core::error::{Cause, Error, Result};

/// In the sandbox's own temporary folder.
const SOCKET: &str = "autobots-browser.socket";
const CALLER: Duration = Duration::from_secs(10);

/// What the process that keeps the page open answers to one step.
#[derive(Serialize, Deserialize)]
pub struct BrowserAnswer {
    pub held: bool,
    /// A browser took the step. Not so where there is none, or no page is open.
    pub ran: bool,
    pub text: String,
    /// In base64.
    pub jpeg: Option<String>,
    /// The picture has something masked.
    pub masked: bool,
}

impl BrowserAnswer {
    fn failed(error: &Error, ran: bool) -> Self {
        Self {
            held: false,
            ran,
            text: error.to_string(),
            jpeg: None,
            masked: false,
        }
    }
}

/// The hidden subcommand `autobots __browser-call`: one [`BrowserStep`] in and its [`BrowserAnswer`] out, as JSON.
pub fn call() -> ExitCode {
    let relayed = connect().and_then(|mut server| {
        io::copy(&mut io::stdin(), &mut server)?;
        server.shutdown(Shutdown::Write)?;
        io::copy(&mut server, &mut io::stdout())?;
        io::stdout().flush()
    });
    match relayed {
        Ok(()) => ExitCode::SUCCESS,
        Err(reason) => {
            let _ = writeln!(io::stderr(), "{reason}");
            ExitCode::FAILURE
        }
    }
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
    let Ok(socket) = io::stdin().as_fd().try_clone_to_owned() else {
        return ExitCode::FAILURE;
    };
    let listener = UnixListener::from(socket);
    let mut server = BrowserServer::default();
    loop {
        // An open page needs its dialogs answered and its console read between calls too.
        let caller = listener
            .set_nonblocking(server.page.is_some())
            .and_then(|()| listener.accept());
        match caller {
            // A caller that has gone needs no answer.
            Ok((caller, _)) => drop(server.serve(caller)),
            Err(reason) if reason.kind() == io::ErrorKind::WouldBlock => server.idle(),
            Err(_) => return ExitCode::FAILURE,
        }
    }
}

#[derive(Default)]
struct BrowserServer {
    page: Option<Page>,
    /// What became of the page between two calls.
    lost: Option<String>,
}

impl BrowserServer {
    fn idle(&mut self) {
        if let Some(Err(error)) = self.page.as_mut().map(Page::idle) {
            (self.page, self.lost) = (None, Some(error.message));
        }
    }

    fn serve(&mut self, mut caller: UnixStream) -> io::Result<()> {
        caller.set_nonblocking(false)?;
        caller.set_read_timeout(Some(CALLER))?;
        caller.set_write_timeout(Some(CALLER))?;
        let step = serde_json::from_str(&io::read_to_string(&caller)?)?;
        caller.write_all(&serde_json::to_vec(&self.answer(&step))?)
    }

    fn answer(&mut self, step: &BrowserStep) -> BrowserAnswer {
        match self.page_for(step).map(|page| page.perform(step)) {
            Ok(Ok(outcome)) => BrowserAnswer {
                held: true,
                ran: true,
                text: outcome.text,
                jpeg: outcome.jpeg,
                masked: outcome.masked,
            },
            Ok(Err(error)) if error.cause == Cause::Input => BrowserAnswer::failed(&error, true),
            Ok(Err(error)) => {
                self.page = None;
                BrowserAnswer::failed(
                    &error.hint("The browser was closed. `open` starts a new one."),
                    true,
                )
            }
            Err(error) => BrowserAnswer::failed(&error, false),
        }
    }

    fn page_for(&mut self, step: &BrowserStep) -> Result<&mut Page> {
        let lost = self.lost.take();
        let page = match (self.page.take(), step) {
            (Some(page), _) => page,
            (None, BrowserStep::Open(url)) => {
                super::step::address(url).and_then(|_| Page::start())?
            }
            (None, _) => {
                let why = lost.unwrap_or_else(|| "No page is open.".into());
                return Err(Error::input(why).hint("Use `open` first."));
            }
        };
        Ok(self.page.insert(page))
    }
}
