//! Keeps one page open between a role's calls, in a process that ends with the role's sandbox.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::page::Page;
use super::step::Step;
use crate::error::{Cause, Error, Result};

/// In the sandbox's own temporary folder.
const SOCKET: &str = "autobots-browser.socket";
const CALLER: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub held: bool,
    /// A browser took the step. Not so where there is none, or no page is open.
    pub ran: bool,
    pub text: String,
    /// In base64.
    pub jpeg: Option<String>,
    /// The picture has something masked.
    pub masked: bool,
}

impl Answer {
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

/// The hidden subcommand `autobots __browser-call`: one [`Step`] in and its [`Answer`] out, as JSON.
pub fn call() -> ExitCode {
    let relayed = connect().and_then(|mut keeper| {
        io::copy(&mut io::stdin(), &mut keeper)?;
        keeper.shutdown(Shutdown::Write)?;
        io::copy(&mut keeper, &mut io::stdout())?;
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

/// Starts the keeper if there is none. It is handed a socket that already listens, so nobody waits for it.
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
    let (listener, mut keeper) = (UnixListener::from(socket), Keeper::default());
    loop {
        // An open page needs its dialogs answered and its console read between calls too.
        let caller = listener
            .set_nonblocking(keeper.page.is_some())
            .and_then(|()| listener.accept());
        match caller {
            // A caller that has gone needs no answer.
            Ok((caller, _)) => drop(keeper.serve(caller)),
            Err(reason) if reason.kind() == io::ErrorKind::WouldBlock => keeper.idle(),
            Err(_) => return ExitCode::FAILURE,
        }
    }
}

#[derive(Default)]
struct Keeper {
    page: Option<Page>,
    /// What became of the page between two calls.
    lost: Option<String>,
}

impl Keeper {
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

    fn answer(&mut self, step: &Step) -> Answer {
        match self.page_for(step).map(|page| page.perform(step)) {
            Ok(Ok(outcome)) => Answer {
                held: true,
                ran: true,
                text: outcome.text,
                jpeg: outcome.jpeg,
                masked: outcome.masked,
            },
            Ok(Err(error)) if error.cause == Cause::Input => Answer::failed(&error, true),
            Ok(Err(error)) => {
                self.page = None;
                Answer::failed(
                    &error.hint("The browser was closed. `open` starts a new one."),
                    true,
                )
            }
            Err(error) => Answer::failed(&error, false),
        }
    }

    fn page_for(&mut self, step: &Step) -> Result<&mut Page> {
        let lost = self.lost.take();
        let page = match (self.page.take(), step) {
            (Some(page), _) => page,
            (None, Step::Open(url)) => super::step::address(url).and_then(|_| Page::start())?,
            (None, _) => {
                let why = lost.unwrap_or_else(|| "No page is open.".into());
                return Err(Error::input(why).hint("Use `open` first."));
            }
        };
        Ok(self.page.insert(page))
    }
}
