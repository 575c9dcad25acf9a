//! What git shows that the reader should know of: changed tests, dependencies, migrations, and code that
//! nothing uses.

use super::branch::Branch;
use super::concern::{Concern, ConcernKind};
use super::words::{count, team, words};
use super::{Sources, dependencies};
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::review::RunEvent;
use autobots_journal::{History, JournalEntry};
use autobots_syntax::tampering::{TestFate, runner_settings_changed, test_changes};
use autobots_syntax::{FileChange, FileKind as Part, FileTexts, Language, migrations, wiring};

/// Each commit that the team made, and its parent.
pub fn made(history: &History) -> impl Iterator<Item = (&CommitId, &CommitId)> {
    history
        .lines()
        .iter()
        .filter_map(|line| match &line.record.entry {
            JournalEntry::Decided {
                event: RunEvent::CommitMade { commit, parent },
                ..
            } => Some((commit, parent)),
            _ => None,
        })
}

/// The concerns, and the notes that decide nothing.
pub fn concerns(
    Sources { repo, pen, .. }: Sources<'_>,
    branch: &Branch,
    start: &CommitId,
) -> Result<(Vec<Concern>, Vec<Concern>)> {
    let Some(head) = &branch.head else {
        return Ok(Default::default());
    };
    // If the starting commit is lost, so is the checked one, and the branch's own concerns say so.
    let files = match super::survey::survey(repo, start, head, &branch.records) {
        Err(_) if !repo.contains(head, start)? => return Ok(Default::default()),
        files => files?,
    };
    let tests = changed_tests(&files);
    let texts = repo.texts(head, wiring::reads)?;
    let unwired = wiring::unwired(&files, &texts);
    let mut concerns = vec![
        Concern::new(
            ConcernKind::Unwired,
            words![count(unwired.len(), "new part"), " that the product does not use"],
            "Its tests pass, but no user can get to it.",
        )
        .then(words!["Ask for it with ", team("replan \"wire it in\"")])
        .listing(unwired.iter().map(|each| pen.line(&each.meaning))),
        Concern::new(
            ConcernKind::ChangedTests,
            words![count(tests.len(), "change"), " to existing tests"],
            "A changed test no longer guards what it did. That is right only if you asked for that behaviour to change.",
        )
        .listing(tests.iter().map(|detail| pen.line(detail))),
    ];
    let dependencies = dependencies::changed(&files);
    let migrations = Vec::from_iter(files.iter().filter_map(|file| migration(file, &texts)));
    let foundations = [
        Concern::new(
            ConcernKind::Dependencies,
            words![count(dependencies.len(), "change"), " to dependencies"],
            "This is other people's code, which nobody here reviewed. Check that each name is one that you know or expect.",
        )
        .listing(dependencies.iter().map(|line| pen.line(line))),
        Concern::new(
            ConcernKind::Migrations,
            words![count(migrations.len(), "database migration")],
            "A migration changes stored data, and going back to the old code does not undo it. Take a backup before you ship.",
        )
        .listing(migrations.iter().map(|line| pen.line(line))),
    ];
    // A project that the team began has no data to lose, and every one of its packages is new.
    let is_code = |path: &String| {
        !path.starts_with('.') && matches!(Part::of(path, "", &[]), Part::Code | Part::Manifest)
    };
    let mut notes = Vec::new();
    let is_new_project = !repo.paths(start)?.iter().any(is_code);
    let list = if is_new_project {
        &mut notes
    } else {
        &mut concerns
    };
    list.extend(foundations);
    let [concerns, notes] = [concerns, notes].map(|list| list.into_iter().flatten().collect());
    Ok((concerns, notes))
}

/// A sentence for each change to a test that was there before the team began.
fn changed_tests(files: &[FileChange]) -> Vec<String> {
    let mut changes = Vec::new();
    let mut read = Vec::new();
    for change in test_changes(files) {
        let Some(old) = change.old else { continue };
        // A test with new inputs can be classed as moved. If its path and name are the same, it was really rewritten.
        let is_in_place = change
            .new
            .is_some_and(|new| (&new.path, &new.name) == (&old.path, &old.name));
        if change.fate == TestFate::Moved && is_in_place {
            let sentence = format!("The test \"{}\" ({}) was rewritten.", old.name, old.path);
            changes.push(sentence);
        } else if !matches!(change.fate, TestFate::Moved | TestFate::Extended) {
            changes.push(change.detail);
        }
        read.push(old.path);
    }
    for file in files.iter().filter(|file| !read.contains(&file.path)) {
        let Some(old) = &file.old else { continue };
        let new = file.new.as_deref().unwrap_or_default();
        let only_grew = || {
            let mut lines = new.lines();
            old.lines().all(|line| lines.any(|kept| kept == line))
        };
        let what = match file.kind {
            Part::Test if Language::of(&file.path, old).is_none() && !only_grew() => "holds tests",
            Part::Harness => "decides how the tests run",
            Part::Manifest if runner_settings_changed(file) => "decides how the tests run",
            _ => continue,
        };
        let sentence = format!("{}, which {what}, was {}.", file.path, fate(file));
        changes.push(sentence);
    }
    changes
}

fn migration(file: &FileChange, texts: &FileTexts) -> Option<String> {
    if !migrations::is_migration(file) {
        return None;
    }
    let loses_rows = !migrations::lost_rows(std::slice::from_ref(file), texts).is_empty();
    let warning = if loses_rows {
        ", and holds a step that deletes data or cannot run on it"
    } else {
        ""
    };
    Some(format!("{} was {}{warning}.", file.path, fate(file)))
}

pub fn fate(file: &FileChange) -> &'static str {
    match (&file.old, &file.new) {
        (None, Some(_)) => "added",
        (Some(_), None) => "deleted",
        _ => "changed",
    }
}
