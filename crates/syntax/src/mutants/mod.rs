//! From a change, the things that changed and the ways to break them.
//!
//! `units` cuts a file into functions and top-level statements, `tokens` reduces each to what can
//! matter when it runs, `pairing` drops those that stayed or only moved, and `novelty` judges the
//! rest. `dialect`, `finer` and `traps` break them. Other files go to `hunks`,
//! their code to `textual`, and a script's functions to `shell`.

mod comparison;
mod dialect;
mod finer;
mod function;
mod hunks;
mod inert;
mod masking;
mod mutant;
mod naming;
mod novelty;
mod pairing;
mod platform;
mod shell;
mod source;
#[cfg(test)]
mod tests;
mod textual;
mod tokens;
mod top_level;
mod traps;
mod units;
mod words;

use super::{FileChange, FileKind};
use mutant::Edit;
pub use mutant::Mutant;
use novelty::Judge;
use pairing::Pairing;
use source::Source;
pub use textual::Passage;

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
    /// Mutants that take the target's work away. They are alternatives: use the first that builds.
    pub gut: Vec<Mutant>,
    pub wrong: Vec<WrongResult>,
    /// Takes the place of `wrong` in code that no grammar reads.
    pub passages: Vec<Passage>,
    /// Just this target as it was at the base.
    pub revert: Option<Mutant>,
    /// Each ends the process if a new or changed branch is reached.
    pub traps: Vec<Mutant>,
    /// Small slips on new or changed lines, the most telling first.
    pub finer: Vec<Mutant>,
    /// The harmless edits that [`control`] inserts.
    inert: Vec<Edit>,
}

/// The sort of code or data that a [`MutationTarget`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TargetShape {
    Function,
    /// Constants, tables, class attributes, and script or wiring statements.
    TopLevel,
    /// Lines of code that could not be parsed.
    Hunk,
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
}

/// Everything in `files` that tests ought to guard, by path and line.
///
/// A mutant with `marks` creates the file `marker` when it really returns something different.
pub fn targets(files: &[FileChange], marker: &str) -> Vec<MutationTarget> {
    let mut before = Vec::new();
    let mut after = Vec::new();
    let mut plain = Vec::new();
    for file in files {
        match file.kind {
            FileKind::Code => match Source::both_sides(file) {
                Some((old, new)) => {
                    before.extend(old);
                    after.extend(new);
                }
                None => plain.push(file),
            },
            FileKind::OtherCode | FileKind::Data => plain.push(file),
            _ => {}
        }
    }
    let pairing = Pairing::of(&before, &after);
    let judge = Judge::new(&pairing, &plain);
    let mut targets = hunks::targets(&plain);
    targets.extend(top_level::targets(&pairing, &judge));
    targets.extend(
        pairing
            .changes()
            .filter_map(|change| function::target(change, &judge, &after, marker)),
    );
    targets.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    targets
}

/// Paths and texts that are edited as the mutants are, but build and behave as the originals do.
pub fn control(
    files: &[FileChange],
    targets: &[MutationTarget],
    _marker: &str,
) -> Vec<(String, String)> {
    let edited = |file: &FileChange| {
        let here = targets.iter().filter(|target| target.path == file.path);
        let mut edits: Vec<Edit> = here.flat_map(|target| target.inert.clone()).collect();
        edits.dedup();
        let text = file.new.as_deref().filter(|_| !edits.is_empty())?;
        Some((file.path.clone(), mutant::edited(text, &edits)))
    };
    files.iter().filter_map(edited).collect()
}
