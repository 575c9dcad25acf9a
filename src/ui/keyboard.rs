//! Lines that the human types, read without holding up anything else.

use std::io;
use std::time::Duration;

use nix::libc;
use tokio::sync::oneshot;

const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;
const CTRL_U: u8 = 21;
/// The lines of one paste come closer together than this.
const PASTE_GAP: Duration = Duration::from_millis(30);

/// Reads lines from standard input on a thread, so that an async caller can stop waiting for one.
#[derive(Default)]
pub struct Keyboard {
    /// The read that is under way. It cannot be cancelled, so if nobody waits for it any more, it
    /// serves the next question.
    reading: Option<oneshot::Receiver<String>>,
}

impl Keyboard {
    /// Drops unread input, because what was typed before a question was shown is no answer to it.
    pub fn forget(&mut self) {
        self.reading
            .take_if(|reading| reading.try_recv() != Err(oneshot::error::TryRecvError::Empty));
        // SAFETY: this only drops the terminal's unread input.
        unsafe { libc::tcflush(0, libc::TCIFLUSH) };
    }

    /// The next line, trimmed, or `None` at the end of the input. It is safe to cancel.
    pub async fn line(&mut self) -> Option<String> {
        let reading = self.reading.get_or_insert_with(|| {
            let (sender, line) = oneshot::channel();
            std::thread::spawn(move || {
                let mut text = String::new();
                if io::stdin()
                    .read_line(&mut text)
                    .is_ok_and(|count| count > 0)
                {
                    let _ = sender.send(text.trim().to_owned());
                }
            });
            line
        });
        let line = reading.await.ok();
        self.reading = None;
        line
    }
}

/// What is typed or pasted up to Enter, without showing it. `None` on Ctrl-C.
/// `prompt` is called once nothing is echoed any more.
pub fn read_unseen(prompt: impl FnOnce()) -> io::Result<Option<Vec<u8>>> {
    // Raw mode is used, because a terminal's own line buffer holds only 1024 bytes on macOS.
    crossterm::terminal::enable_raw_mode()?;
    // SAFETY: `mode` is plain data that the first call fills in. The prompt's line must end as usual.
    unsafe {
        let mut mode = std::mem::zeroed();
        if libc::tcgetattr(0, &mut mode) == 0 {
            mode.c_oflag |= libc::OPOST;
            libc::tcsetattr(0, libc::TCSANOW, &mode);
        }
    }
    prompt();
    let typed = read_keys();
    crossterm::terminal::disable_raw_mode()?;
    typed
}

fn read_keys() -> io::Result<Option<Vec<u8>>> {
    let mut typed = Vec::new();
    loop {
        let mut key = [0];
        let count = nix::unistd::read(io::stdin(), &mut key)?;
        match key[0] {
            _ if count == 0 => return Ok(Some(typed)),
            CTRL_C => return Ok(None),
            CTRL_D => return Ok(Some(typed)),
            CTRL_U => typed.clear(),
            // Backspace removes a whole UTF-8 character, however many bytes it has.
            8 | 127 => while typed.pop().is_some_and(|byte| byte & 0xc0 == 0x80) {},
            // The rest of a pasted key file must not be left for the shell.
            b'\r' | b'\n' if !has_more_input() => return Ok(Some(typed)),
            byte => typed.push(byte),
        }
    }
}

fn has_more_input() -> bool {
    std::thread::sleep(PASTE_GAP);
    let mut waiting: libc::c_int = 0;
    // SAFETY: this only writes the number of unread bytes to `waiting`.
    unsafe { libc::ioctl(0, libc::FIONREAD, &mut waiting) == 0 && waiting > 0 }
}
