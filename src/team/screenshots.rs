//! Keeps the screenshots that back a verdict, until they are committed beside the trail.

use std::fs;
use std::path::Path;

use crate::error::{Context, Result};
use crate::handoff::WalkThrough;
use crate::journal::{Entry, History, RunFolder};
use crate::plan::TaskId;
use crate::review::{Event, Step};
use crate::text::Redactor;
use crate::tools::{Screenshot, Toolbox};
use crate::trail;

const KEPT: usize = 3;

/// Keeps a reviewer's last screenshots, and gives their names.
pub fn of(toolbox: &Toolbox<'_>) -> Result<Vec<String>> {
    let (seat, journal) = (toolbox.seat, &toolbox.seat.journal);
    keep(
        &journal.folder().screenshots(&seat.task),
        seat.turn,
        &toolbox.screenshots,
        journal.redactor(),
    )
}

/// Stores the last few, and returns their names: the turn, a number, and the caption's first words.
fn keep(
    folder: &Path,
    turn: u32,
    taken: &[Screenshot],
    redactor: &Redactor,
) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (number, screenshot) in (1..).zip(&taken[taken.len().saturating_sub(KEPT)..]) {
        let caption = redactor.redact(&screenshot.caption).to_lowercase();
        let words = caption
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty());
        let words: String = words
            .flat_map(|word| ['-'].into_iter().chain(word.chars()))
            .take(60)
            .collect();
        let name = format!("{turn}-{number}{}.jpg", words.trim_end_matches('-'));
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(folder.join(&name), screenshot.image.bytes()))
            .or_could_not("store a screenshot")?;
        names.push(name);
    }
    Ok(names)
}

/// Those of all of a task's verdicts, by their paths in the repo.
pub fn files(
    history: &History,
    folder: &RunFolder,
    task: &TaskId,
) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for line in history.lines_of(task) {
        if let Entry::Decided {
            event: Event::Stepped { step, .. },
            ..
        } = &line.record.entry
            && let Step::Reviewed { screenshots, .. }
            | Step::Walked {
                walk: WalkThrough { screenshots, .. },
            } = &**step
        {
            for name in screenshots {
                let path = folder.screenshots(task).join(name);
                let jpeg = fs::read(&path).or_could_not(format!("read {}", path.display()))?;
                files.push((
                    trail::screenshot_path(&history.charter.run, task, name),
                    jpeg,
                ));
            }
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_three_are_kept_under_names_that_hold_no_path_or_secret() {
        let folder = tempfile::tempdir().unwrap();
        let captions = ["first", "The cart, empty", "../../up", "as hunter2secret"];
        let taken = captions.map(|caption| Screenshot {
            caption: caption.into(),
            image: crate::model::Image::jpeg(caption.as_bytes()),
        });
        let redactor = Redactor::new(vec!["hunter2secret".to_owned()]);
        let names = keep(folder.path(), 7, &taken, &redactor).unwrap();
        assert_eq!(
            names,
            [
                "7-1-the-cart-empty.jpg",
                "7-2-up.jpg",
                "7-3-as-redacted.jpg"
            ]
        );
        assert_eq!(
            fs::read(folder.path().join(&names[1])).unwrap(),
            b"../../up"
        );
    }
}
