//! The short version, for a terminal.

use super::Report;
use super::concern::ConcernKind;
use super::words::{Foreign, Piece};

const SHOWN: usize = 6;
/// The most items that are shown of one list.
const NAMED: usize = 5;

impl Report {
    pub fn short(&self) -> String {
        let answer = &self.answer;
        let mut lines = vec![format!(
            "Can I ship this? {} {}",
            answer.ship.words(),
            answer.reason
        )];
        lines.extend(answer.grounds.iter().cloned());
        lines.extend(named(&self.uncommitted));
        if !self.concerns.is_empty() {
            lines.push("\nWhat needs you, the riskiest first:".into());
        }
        for concern in self.concerns.iter().take(SHOWN) {
            lines.push(format!("  - {}", sentence(&concern.headline)));
            // The status and the inbox already speak of work that is left.
            if !concern.kind.ship().goes_ahead() && !concern.kind.is_work_left() {
                lines.extend(named(&concern.items));
                let next = sentence(&concern.next);
                lines.extend((!next.is_empty()).then(|| format!("    {next}")));
            } else if concern.kind == ConcernKind::ForYourEyes {
                lines.push(format!("    {}", sentence(&concern.next)));
            }
        }
        if self.concerns.len() > SHOWN {
            lines.push(format!("  - and {} more", self.concerns.len() - SHOWN));
        }
        lines.join("\n")
    }
}

fn named(items: &[Foreign]) -> Vec<String> {
    let shown = items.iter().take(NAMED).map(|item| quoted(item, 160));
    let more = (items.len() > NAMED).then(|| format!("and {} more", items.len() - NAMED));
    shown.chain(more).map(|it| format!("      {it}")).collect()
}

pub fn sentence(words: &[Piece]) -> String {
    words.iter().map(piece).collect()
}

/// Puts text that is not ours in quotation marks that it cannot close.
fn quoted(text: &Foreign, most: usize) -> String {
    format!("\"{}\"", text.cut(most).replace(['"', '“', '”'], "'"))
}

fn piece(piece: &Piece) -> String {
    match piece {
        Piece::Ours(text) | Piece::Code(text) => text.clone(),
        Piece::Theirs(text) => quoted(text, 60),
    }
}
