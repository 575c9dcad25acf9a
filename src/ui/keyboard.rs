//! Lines that the human types, read without holding up anything else.

use nix::libc;
use tokio::sync::oneshot;

#[derive(Default)]
pub struct Keyboard {
    /// A read cannot be taken back, so one that nobody waits for any more serves the next question.
    reading: Option<oneshot::Receiver<String>>,
}

impl Keyboard {
    /// What was typed before a question was shown is no answer to it.
    pub fn forget(&mut self) {
        self.reading
            .take_if(|reading| reading.try_recv() != Err(oneshot::error::TryRecvError::Empty));
        // SAFETY: this only drops the terminal's unread input.
        unsafe { libc::tcflush(0, libc::TCIFLUSH) };
    }

    /// `None` at the end of the input. It is safe to cancel.
    pub async fn line(&mut self) -> Option<String> {
        let reading = self.reading.get_or_insert_with(|| {
            let (sender, line) = oneshot::channel();
            std::thread::spawn(move || {
                let mut text = String::new();
                if std::io::stdin()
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
