//! From a change, the things that changed and the ways to break them.
//!
//! `units` cuts a file into functions and top-level statements, `tokens` reduces each to what can
//! matter when it runs, `pairing` drops those that stayed or only moved, and `novelty` judges the
//! rest. `dialect`, `handlers`, `lines` and `finer` break them, and `steps` and `watch` note which of them run.
//! `quiet` and `wiring` say what needs no test of its own. Markup goes to `pages`, and a migration's
//! SQL to `schema`. Other files go to `hunks`, their code to `textual`, and a script's functions to `shell`.
//! For a demonstration, `gutting` breaks a whole change at once, and `unguarding` takes an app's guards away.

mod comparison;
mod dialect;
mod finer;
mod function;
mod gutting;
mod handlers;
mod hunks;
mod idioms;
mod inert;
mod lines;
mod masking;
mod mutant;
mod naming;
mod novelty;
mod pages;
mod pairing;
mod platform;
mod quiet;
mod schema;
mod shell;
mod source;
mod sql;
mod steps;
#[cfg(test)]
mod tests;
mod textual;
mod tokens;
mod top_level;
mod unguarding;
mod units;
mod watch;
mod wiring;
mod wording;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use super::{FileChange, FileKind, markup, migrations};
pub use gutting::{BrokenFiles, guttings};
pub use lines::{LineBreak, Weight};
use mutant::Edit;
pub use mutant::Mutant;
use novelty::Judge;
use pairing::Pairing;
pub use quiet::Quiet;
use source::Source;
pub use steps::{Step, StepRole};
pub use textual::Passage;
pub use unguarding::unguarded;
pub(crate) use units::is_function;
pub use watch::{COUNTED, Watch, mark_of_file};
use wiring::Brought;

/// One thing that changed, and the ways to break it.
#[derive(Debug, Clone)]
pub struct MutationTarget {
    pub path: String,
    /// The bare name of a function. Empty for anything else, and for a function with no name.
    pub name: String,
    /// For a person: "Cart.total()", "lines 3-5 of run.sh".
    pub label: String,
    pub line: usize,
    pub shape: TargetShape,
    pub novelty: Novelty,
    pub need: Need,
    /// It had an error or a condition that the change has dropped.
    pub drops_a_guard: bool,
    /// Mutants that take the target's work away. They are alternatives: use the first that builds.
    pub gut: Vec<Mutant>,
    pub wrong: Vec<WrongResult>,
    /// Takes the place of `wrong` in code that no grammar reads.
    pub passages: Vec<Passage>,
    /// Just this target as it was at the base.
    pub revert: Option<Mutant>,
    /// A function's entry, and its new or changed statements and branches.
    pub steps: Vec<Step>,
    /// Breaks of single lines, the weightiest first.
    pub lines: Vec<LineBreak>,
    /// Small slips on new or changed lines, the most telling first.
    pub finer: Vec<Mutant>,
    /// The harmless edits that [`control`] inserts.
    inert: Vec<Edit>,
}

impl MutationTarget {
    fn bare(path: &str, label: String, line: usize, shape: TargetShape, novelty: Novelty) -> Self {
        Self {
            path: path.to_owned(),
            name: String::new(),
            label,
            line,
            shape,
            novelty,
            need: Need::Test,
            drops_a_guard: false,
            gut: Vec::new(),
            wrong: Vec::new(),
            passages: Vec::new(),
            revert: None,
            steps: Vec::new(),
            lines: Vec::new(),
            finer: Vec::new(),
            inert: Vec::new(),
        }
    }

    /// The step that must run for a mutant of one of its lines to take effect.
    pub fn step_of(&self, mutant: &Mutant) -> Option<&Step> {
        let around = self
            .steps
            .iter()
            .filter(|step| step.range.contains(&mutant.place()));
        around
            .min_by_key(|step| step.range.len())
            .or(self.steps.first())
    }
}

/// What the tests owe a [`MutationTarget`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Test,
    /// It only connects other new code, which has its own need.
    Wiring,
    /// It is looks or a declaration. A test that notices it counts all the same.
    Nothing,
}

/// The sort of code or data that a [`MutationTarget`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TargetShape {
    Function,
    /// Constants, tables, class attributes, and script or wiring statements.
    TopLevel,
    /// Lines of code that could not be parsed.
    Hunk,
    /// Markup or a migration, which is broken only line by line.
    Lines,
    Data,
}

/// Whether a target is new, and if it is not, whether its change evidently alters behaviour.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Novelty {
    New,
    /// Could be a refactor.
    Rewritten,
    /// Evidently changes behaviour, in this way.
    Behaviour(String),
}

/// A function made to return a wrong value: a near one, and one too far off to be rounded away.
#[derive(Debug, Clone)]
pub struct WrongResult {
    pub mild: Mutant,
    pub extreme: Option<Mutant>,
    /// It is the one before it, the other way. An exact test that noticed that one would notice this too.
    pub is_mirror: bool,
}

/// Everything in a change that tests ought to guard, and what they need not.
#[derive(Default)]
pub struct Survey {
    /// By path and line.
    pub targets: Vec<MutationTarget>,
    /// The kinds of thing that changed, and need no test.
    pub quiet: BTreeSet<Quiet>,
    /// What was left alone, and a reviewer should know of.
    pub hints: Vec<String>,
}

/// What is known of the whole change while one of its units is made a target.
#[derive(Clone, Copy)]
struct Context<'a> {
    pairing: &'a Pairing<'a>,
    judge: &'a Judge<'a>,
    brought: &'a Brought,
    sources: &'a [Source<'a>],
    marker: &'a str,
    in_application: bool,
}

impl Survey {
    /// A mutant with `marks` creates the file `marker` when it really returns something different.
    pub fn of(files: &[FileChange], marker: &str, in_application: bool) -> Self {
        let mut survey = Self::default();
        let mut before = Vec::new();
        let mut after = Vec::new();
        let mut plain = Vec::new();
        let mut pages = Vec::new();
        for file in files.iter().filter(|file| file.kind.is_product()) {
            let is_page = markup::is_markup(&file.path);
            if let Some(kind) = Quiet::of_file(&file.path) {
                survey.quiet.insert(kind);
            } else if file.is_generated() {
                survey.hints.push(format!(
                    "{} looks generated, so I left it alone.",
                    file.path
                ));
            } else if migrations::is_migration(file) && file.kind != FileKind::Code {
                schema::survey(file, files, &mut survey);
            } else if let Some((old, new)) = (file.kind == FileKind::Code || is_page)
                .then(|| Source::both_sides(file))
                .flatten()
            {
                before.extend(old);
                after.extend(new);
                pages.extend(is_page.then_some(file));
            } else {
                plain.push(file);
            }
        }
        let pairing = Pairing::of(&before, &after);
        let context = Context {
            pairing: &pairing,
            judge: &Judge::new(&pairing, &plain),
            brought: &Brought::by(files, &pairing),
            sources: &after,
            marker,
            in_application,
        };
        let mut changes = Vec::from_iter(pairing.changes());
        changes.retain(|change| {
            !quiet::only_serves_quiet_code(*change, &pairing) && survey.keeps(*change, files)
        });
        survey.targets.extend(hunks::targets(&plain));
        survey
            .targets
            .extend(top_level::targets(&changes, &context));
        let functions = changes
            .iter()
            .filter_map(|change| function::target(*change, &context));
        let functions = Vec::from_iter(functions);
        let lays_out = functions.iter().any(|target| target.need == Need::Nothing);
        survey.quiet.extend(lays_out.then_some(Quiet::Looks));
        survey.targets.extend(functions);
        pages::survey(&pages, context.brought, &mut survey);
        survey.note_quiet_changes(&before, &after);
        survey
            .targets
            .sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        survey.hints.dedup();
        survey
    }

    /// Whether a changed unit is held to the tests. If it is not, the survey notes why.
    fn keeps(&mut self, change: pairing::Change<'_>, files: &[FileChange]) -> bool {
        let unit = change.new;
        let path = unit.source.path;
        if files
            .iter()
            .any(|file| file.path == path && migrations::is_migration(file))
        {
            let steps = migrations::way_up(path, unit.source.of(unit.outer));
            let is_down = migrations::is_way_down(&unit.name);
            // Django runs its list of operations before any test, so only its functions can go untried.
            return !is_down && schema::needs_a_test(path, &steps, files, self) && unit.is_function;
        }
        let quiet = Quiet::of_addition(change);
        self.quiet.extend(quiet);
        quiet.is_none()
    }

    fn note_quiet_changes(&mut self, before: &[Source<'_>], after: &[Source<'_>]) {
        let mut growth = BTreeMap::<_, isize>::new();
        for (side, step) in [(before, -1), (after, 1)] {
            for word in side.iter().flat_map(quiet::all_in) {
                *growth.entry(word).or_default() += step;
            }
        }
        let changed = growth.into_iter().filter(|(_, more)| *more != 0);
        self.quiet.extend(changed.map(|((kind, _), _)| kind));
    }
}

/// Paths and texts that are edited as the mutants are, but build and behave as the originals do.
pub fn control(files: &[FileChange], targets: &[MutationTarget]) -> Vec<(String, String)> {
    let edited = |file: &FileChange| {
        let here = targets.iter().filter(|target| target.path == file.path);
        let mut edits: Vec<Edit> = here.flat_map(|target| target.inert.clone()).collect();
        edits.dedup();
        let text = file.new.as_deref().filter(|_| !edits.is_empty())?;
        Some((file.path.clone(), mutant::edited(text, &edits)))
    };
    files.iter().filter_map(edited).collect()
}
