//! The short version, for a terminal.

use super::Report;
use super::words::Piece;

const SHOWN: usize = 6;

impl Report {
    pub fn short(&self) -> String {
        let answer = &self.answer;
        let mut lines = vec![format!(
            "Can I ship this? {} {}",
            answer.ship.words(),
            answer.reason
        )];
        lines.extend(answer.grounds.iter().cloned());
        if !self.concerns.is_empty() {
            lines.push("\nWhat needs you, the riskiest first:".into());
        }
        for concern in self.concerns.iter().take(SHOWN) {
            lines.push(format!(
                "  - {}",
                concern.headline.iter().map(piece).collect::<String>()
            ));
        }
        if self.concerns.len() > SHOWN {
            lines.push(format!("  - and {} more", self.concerns.len() - SHOWN));
        }
        lines.join("\n")
    }
}

/// What is not ours is in quotation marks that it cannot close.
fn piece(piece: &Piece) -> String {
    match piece {
        Piece::Ours(text) | Piece::Code(text) => text.clone(),
        Piece::Theirs(text) => format!("\"{}\"", text.cut(60).replace(['"', '“', '”'], "'")),
    }
}
