//! Keeps the screenshots that back a verdict, until they are committed beside the trail.

use std::fs;
use std::path::Path;

use autobots_agent::tools::{Screenshot, Toolbox};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::WalkThrough;
use autobots_core::plan::TaskId;
use autobots_core::review::{ReviewStep, RunEvent};
use autobots_core::text::Redactor;
use autobots_journal::trail;
use autobots_journal::{History, JournalEntry, RunFolder};

const KEPT: usize = 3;

/// Keeps a reviewer's last screenshots, and gives their names.
pub fn of(toolbox: &Toolbox<'_>) -> Result<Vec<String>> {
    let agent = toolbox.agent;
    let journal = &toolbox.agent.journal;
    keep(
        &journal.folder().screenshots(&agent.task),
        agent.turn,
        &toolbox.screenshots,
        journal.redactor(),
    )
}

/// Stores the last few screenshots, and returns their names: the turn, a number, and the caption's first words.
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

/// The screenshots of all of a task's verdicts, each with its path in the repo.
pub fn files(
    history: &History,
    folder: &RunFolder,
    task: &TaskId,
) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for line in history.lines_of(task) {
        if let JournalEntry::Decided {
            event: RunEvent::Stepped { step, .. },
            ..
        } = &line.record.entry
            && let ReviewStep::Reviewed { screenshots, .. }
            | ReviewStep::Walked {
                walk: WalkThrough { screenshots, .. },
            } = &**step
        {
            for name in screenshots {
                let path = folder.screenshots(task).join(name);
                let jpeg = fs::read(&path).or_could_not(format!("read {}", path.display()))?;
                files.push((
                    trail::screenshot_path(&history.run_spec.run, task, name),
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
            image: autobots_model::Image::of(caption.as_bytes()),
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
