//! Writes to the terminal from a thread of its own, so that a slow reader never holds up the team.

use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};

enum Piece {
    Out(String),
    Err(String),
    Flush(Sender<()>),
}

static UNREAD: AtomicBool = AtomicBool::new(false);

static MID_LINE: AtomicBool = AtomicBool::new(false);

static QUEUE: LazyLock<Sender<Piece>> = LazyLock::new(|| {
    let (queue, pieces) = channel();
    std::thread::spawn(move || pieces.into_iter().for_each(write));
    queue
});

/// Writes one piece. A failure is only noted, since a reader that has gone away is no reason to stop the run.
fn write(piece: Piece) {
    match piece {
        Piece::Out(text) => {
            let mut out = std::io::stdout().lock();
            if out
                .write_all(text.as_bytes())
                .and_then(|()| out.flush())
                .is_err()
            {
                UNREAD.store(true, Ordering::Relaxed);
            }
        }
        Piece::Err(text) => drop(std::io::stderr().write_all(text.as_bytes())),
        Piece::Flush(done) => drop(done),
    }
}

pub fn print(line: &str) {
    end_line();
    let _ = QUEUE.send(Piece::Out(format!("{}\n", line.trim_end())));
}

/// Writes text that may stop in the middle of a line. The next whole line ends that line first.
pub fn stream(text: String) {
    if !text.is_empty() {
        MID_LINE.store(!text.ends_with('\n'), Ordering::Relaxed);
        let _ = QUEUE.send(Piece::Out(text));
    }
}

fn end_line() {
    if MID_LINE.swap(false, Ordering::Relaxed) {
        let _ = QUEUE.send(Piece::Out("\n".into()));
    }
}

pub fn to_stderr(text: String) {
    end_line();
    let _ = QUEUE.send(Piece::Err(text));
}

pub fn has_reader() -> bool {
    !UNREAD.load(Ordering::Relaxed)
}

/// Returns once everything is written.
pub fn flush() {
    let (done, written) = channel();
    let _ = QUEUE.send(Piece::Flush(done));
    let _ = written.recv();
}
