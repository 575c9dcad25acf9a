//! Keeps the start and the end of a command's output, in bounded memory.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::overflow::Overflow;

/// A command's output so far, of which only the start and the end are kept once it passes a cap.
pub struct Capture {
    cap: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: usize,
    overflow: Option<Box<Overflow>>,
}

impl Capture {
    pub fn new(cap: usize) -> Self {
        Self {
            cap,
            head: Vec::new(),
            tail: VecDeque::new(),
            cut: 0,
            overflow: None,
        }
    }

    /// With a folder, output that passes the cap is also kept in a file there.
    pub fn keeping_in(self, folder: Option<PathBuf>) -> Self {
        let overflow = folder.map(|folder| Box::new(Overflow::new(folder, self.cap)));
        Self { overflow, ..self }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if let Some(overflow) = &mut self.overflow {
            overflow.push(bytes);
        }
        let room = self.cap / 2 - self.head.len();
        let (head, tail) = bytes.split_at(room.min(bytes.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.cap.div_ceil(2));
        self.tail.drain(..excess);
        self.cut += excess;
    }

    pub fn into_text(mut self) -> String {
        let tail = &*self.tail.make_contiguous();
        if self.cut == 0 {
            return decode(&[&self.head, tail].concat());
        }
        let last = self.head.utf8_chunks().last();
        let torn_end = last.map_or(0, |chunk| chunk.invalid().len());
        let continues = |byte: &&u8| **byte & 0xc0 == 0x80;
        let torn_start = tail.iter().take(3).take_while(continues).count();
        let start = format!(
            "{}\n[… {} bytes cut …]\n",
            decode(&self.head[..self.head.len() - torn_end]),
            torn_end + self.cut + torn_start,
        );
        let end = decode(&tail[torn_start..]);
        let kept = self
            .overflow
            .and_then(|overflow| overflow.finish(&format!("{start}{end}")));
        start + &kept.map_or(String::new(), |line| line + "\n") + &end
    }
}

/// U+FFFD takes three bytes, so with it binary output would grow to three times the cap.
fn decode(bytes: &[u8]) -> String {
    let mark = |invalid: &[u8]| if invalid.is_empty() { "" } else { "?" };
    bytes
        .utf8_chunks()
        .flat_map(|chunk| [chunk.valid(), mark(chunk.invalid())])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn capture(bytes: &[u8], cap: usize, piece: usize) -> String {
        let mut capture = Capture::new(cap);
        for piece in bytes.chunks(piece) {
            capture.push(piece);
        }
        capture.into_text()
    }

    #[test]
    fn output_that_fits_is_whole_however_it_arrives() {
        for piece in 1..10 {
            assert_eq!(capture("日本語".as_bytes(), 9, piece), "日本語");
        }
    }

    #[test]
    fn a_cut_keeps_whole_characters_and_counts_every_other_byte() {
        for shift in 0..4 {
            let text = "a".repeat(shift) + &"語".repeat(100);
            let kept = capture(text.as_bytes(), 20, 7);
            let (head, rest) = kept.split_once("\n[… ").unwrap();
            let (count, tail) = rest.split_once(" bytes cut …]\n").unwrap();
            assert!(text.starts_with(head) && head.len() >= 8, "{kept}");
            assert_eq!(tail, "語語語");
            assert_eq!(count.parse(), Ok(text.len() - head.len() - tail.len()));
        }
    }

    #[test]
    fn binary_output_does_not_grow() {
        assert_eq!(capture(b"a\xff\xfeb", 4, 1), "a??b");
    }
}
