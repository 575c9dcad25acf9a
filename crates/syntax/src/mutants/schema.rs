//! Makes targets of a migration's statements, in a file of SQL.

use super::lines::{LineBreak, Weight, is_grave};
use super::mutant::{Edit, Mutant};
use super::quiet::Quiet;
use super::source::{file_name, quoted};
use super::{MutationTarget, Novelty, Survey, TargetShape};
use crate::FileChange;
use crate::migrations::{Effect, added_names, effect, is_migration, statements, way_up};
use crate::source::spaced;
use crate::tampering::line_at;
use autobots_core::text::pattern;

const ADVICE: &str = "Run the migration in a test, on a real database that holds rows from before it, and check the result.";

/// Whether these steps of a migration must be noticed by a test. If not, `survey` is told why.
pub fn needs_a_test(path: &str, steps: &str, files: &[FileChange], survey: &mut Survey) -> bool {
    let is_used = |name: &&str| {
        let count = |text: &Option<String>| {
            pattern!(r"\w+")
                .find_iter(text.as_deref().unwrap_or_default())
                .filter(|word| word.as_str() == *name)
                .count()
        };
        let mut code = files
            .iter()
            .filter(|file| file.kind.is_product() && !is_migration(file));
        code.any(|file| count(&file.new) > count(&file.old))
    };
    match effect(steps) {
        Effect::Alters => return true,
        Effect::Adds if added_names(steps).iter().any(is_used) => return true,
        Effect::Adds => survey.hints.push(format!(
            "The migration {path} only adds, so I did not ask for a test of it."
        )),
        Effect::Indexes => drop(survey.quiet.insert(Quiet::Indexes)),
        Effect::Nothing => {}
    }
    false
}

/// Whether a statement only gives a new column its first values, which are not about money or access, and take the
/// place of no others.
fn only_fills_in(statement: &str, migration: &str) -> bool {
    let filled =
        pattern!(r#"(?i)^update\s+\S+\s+set\s+["`]?(\w+)["`]?\s*=[^=]*$"#).captures(statement);
    filled.is_some_and(|found| added_names(migration).contains(&&found[1]))
        && !is_grave(statement)
        && !pattern!(r"(?i)\bdrop\b").is_match(migration)
}

pub fn survey(file: &FileChange, files: &[FileChange], survey: &mut Survey) {
    let Some(text) = &file.new else { return };
    let old = spaced(&way_up(&file.path, file.old.as_deref().unwrap_or_default()));
    let up = way_up(&file.path, text);
    let mut fresh =
        Vec::from_iter(statements(&up).filter(|place| !old.contains(&spaced(&up[place.clone()]))));
    // What is dropped, and a copy into a rebuilt table, are judged by what they lose.
    let drops = |step: &str| pattern!(r"(?is)^(?:drop\s|alter\s.*\sdrop\s)").is_match(step);
    let rebuilds = statements(&up).any(|place| drops(&up[place]));
    let is_judged_apart = |step: &str| {
        drops(step) || rebuilds && pattern!(r"(?is)^insert\s.*\sselect\s").is_match(step)
    };
    fresh.retain(|place| {
        !is_judged_apart(&up[place.clone()])
            && needs_a_test(&file.path, &up[place.clone()], files, survey)
    });
    let left_out = |place: &std::ops::Range<usize>| {
        // An index on a missing table would fail the migration, even where the tests bring a table of their own.
        let names = added_names(&up[place.clone()]);
        let needs_it = |later: &std::ops::Range<usize>| {
            let mut words = pattern!(r"\w+").find_iter(&up[later.clone()]);
            later.start > place.start
                && effect(&up[later.clone()]) == Effect::Indexes
                && words.any(|word| names.contains(&word.as_str()))
        };
        let places = [place.clone()]
            .into_iter()
            .chain(statements(&up).filter(needs_it));
        let edits = places.map(|place| Edit::replace(place, "SELECT 1;"));
        let what = format!("left out {}", quoted(&up[place.clone()]));
        LineBreak {
            term: None,
            mutant: Mutant::new(&file.path, what, edits.collect()),
            advice: ADVICE.into(),
            weight: if only_fills_in(&up[place.clone()], &up) {
                Weight::Hint
            } else {
                Weight::Decisive
            },
        }
    };
    if let Some(first) = fresh.first() {
        survey.targets.push(MutationTarget {
            lines: fresh.iter().map(left_out).collect(),
            ..MutationTarget::bare(
                &file.path,
                file_name(&file.path).into(),
                line_at(text, first.start),
                TargetShape::Lines,
                Novelty::New,
            )
        });
    }
}
