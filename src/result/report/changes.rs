//! What git shows that the reader should know of: changed tests, dependencies and migrations.

use std::collections::BTreeSet;

use super::branch::Branch;
use super::concern::{Concern, ConcernKind};
use super::words::{count, words};
use super::{Sources, dependencies};
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::review::RunEvent;
use autobots_core::text::pattern;
use autobots_journal::{History, JournalEntry};
use autobots_syntax::tampering::{TestFate, runner_settings_changed, test_changes};
use autobots_syntax::{FileChange, FileKind as Part, Language};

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

pub fn concerns(
    Sources {
        history, repo, pen, ..
    }: Sources<'_>,
    branch: &Branch,
    start: &CommitId,
) -> Result<Vec<Concern>> {
    let Some(head) = &branch.head else {
        return Ok(Vec::new());
    };
    // If the starting commit is lost, so is the checked one, and the branch's own concerns say so.
    let files = match super::survey::survey(repo, start, head, &branch.records) {
        Err(_) if !repo.contains(head, start)? => return Ok(Vec::new()),
        files => files?,
    };
    let mut tests = changed_tests(&files);
    // A test that one task added and another weakened is simply new, when seen from the start.
    let on_branch: BTreeSet<_> = repo.log(start, head)?.into_iter().map(|it| it.id).collect();
    for (commit, parent) in made(history) {
        if on_branch.contains(commit) {
            for (key, detail) in changed_tests(&super::survey::survey(
                repo,
                parent,
                commit,
                &branch.records,
            )?) {
                if tests.iter().all(|(known, _)| *known != key) {
                    tests.push((key, detail));
                }
            }
        }
    }
    let dependencies: Vec<_> = dependencies::changed(&files);
    let migrations: Vec<_> = files.iter().filter_map(migration).collect();
    let concerns = [
        Concern::new(
            ConcernKind::ChangedTests,
            words![count(tests.len(), "change"), " to existing tests"],
            "A changed test no longer guards what it did. That is right only if you asked for that behaviour to change.",
        )
        .listing(tests.iter().map(|(_, detail)| pen.line(detail))),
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
    Ok(concerns.into_iter().flatten().collect())
}

/// Each change to an existing test, as a key that tells it from the others and a sentence for the reader.
fn changed_tests(files: &[FileChange]) -> Vec<(String, String)> {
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
            changes.push((format!("{} {}", old.path, old.name), sentence));
        } else if !matches!(change.fate, TestFate::Moved | TestFate::Extended) {
            changes.push((
                format!("{} {} {:?}", old.path, old.name, change.fate),
                change.detail,
            ));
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
        changes.push((file.path.clone(), sentence));
    }
    changes
}

fn migration(file: &FileChange) -> Option<String> {
    let is_named_so = pattern!(
        r"(?i)(?:^|/)(?:migrations?|migrate|alembic/versions|db/changelog|drizzle)/|(?:^|/)(?:V[\d_.]+__[^/]*\.sql|schema\.(?:sql|prisma|rb)|[^/]*\.(?:up|down)\.sql|[^/]*migrat[^/]*\.sql)$"
    );
    let is_aside =
        matches!(file.kind, Part::Test | Part::Docs) || file.path.ends_with("__init__.py");
    if is_aside || !is_named_so.is_match(&file.path) {
        return None;
    }
    let destroys = pattern!(
        r"(?i)\b(?:drop[ _]?(?:table|column|schema|database)|truncate|delete\s+from|remove_?(?:column|field)|DeleteModel)\b"
    );
    let drops = |text: &Option<String>| {
        text.as_ref()
            .map_or(0, |text| destroys.find_iter(text).count())
    };
    let warning = if drops(&file.new) > drops(&file.old) {
        ", and holds a step that deletes data"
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
