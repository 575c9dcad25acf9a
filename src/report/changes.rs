//! What git shows that the reader should know of: changed tests, dependencies and migrations.

use std::collections::BTreeSet;

use super::branch::Branch;
use super::concern::{Concern, Kind};
use super::words::{count, words};
use super::{Sources, dependencies};
use crate::error::Result;
use crate::handoff::CommitId;
use crate::journal::{Entry, History};
use crate::review::Event;
use crate::syntax::audit::{Fate, runner_settings_changed, test_changes};
use crate::syntax::{FileChange, Kind as Part, Language};
use crate::text::pattern;

/// Each commit that the team made, and its parent.
pub fn made(history: &History) -> impl Iterator<Item = (&CommitId, &CommitId)> {
    history
        .lines()
        .iter()
        .filter_map(|line| match &line.record.entry {
            Entry::Decided {
                event: Event::CommitMade { commit, parent },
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
    // A start that is lost took the checked commit with it, and the branch's concerns say so.
    let files = match repo.survey(start, head, &branch.records) {
        Err(_) if !repo.contains(head, start)? => return Ok(Vec::new()),
        files => files?,
    };
    let mut tests = changed_tests(&files);
    // A test that one task added and another weakened is simply new, when seen from the start.
    let on_branch: BTreeSet<_> = repo.log(start, head)?.into_iter().map(|it| it.id).collect();
    for (commit, parent) in made(history) {
        if on_branch.contains(commit) {
            for (key, detail) in changed_tests(&repo.survey(parent, commit, &branch.records)?) {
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
            Kind::ChangedTests,
            words![count(tests.len(), "change"), " to existing tests"],
            "A changed test no longer guards what it did. That is right only if you asked for that behaviour to change.",
        )
        .listing(tests.iter().map(|(_, detail)| pen.line(detail))),
        Concern::new(
            Kind::Dependencies,
            words![count(dependencies.len(), "change"), " to dependencies"],
            "This is other people's code, which nobody here reviewed. Check that each name is one that you know or expect.",
        )
        .listing(dependencies.iter().map(|line| pen.line(line))),
        Concern::new(
            Kind::Migrations,
            words![count(migrations.len(), "database migration")],
            "A migration changes stored data, and going back to the old code does not undo it. Take a backup before you ship.",
        )
        .listing(migrations.iter().map(|line| pen.line(line))),
    ];
    Ok(concerns.into_iter().flatten().collect())
}

/// For each, what tells it from the others, and a sentence.
fn changed_tests(files: &[FileChange]) -> Vec<(String, String)> {
    let (mut changes, mut read) = (Vec::new(), Vec::new());
    for change in test_changes(files) {
        let Some(old) = change.old else { continue };
        // Other inputs can pass for the same test, so only one that left its place counts as moved.
        let is_in_place = change
            .new
            .is_some_and(|new| (&new.path, &new.name) == (&old.path, &old.name));
        if change.fate == Fate::Moved && is_in_place {
            let sentence = format!("The test \"{}\" ({}) was rewritten.", old.name, old.path);
            changes.push((format!("{} {}", old.path, old.name), sentence));
        } else if !matches!(change.fate, Fate::Moved | Fate::Extended) {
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
    let warning = match drops(&file.new) > drops(&file.old) {
        true => ", and holds a step that deletes data",
        false => "",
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
