//! Which targets a change gives, and what their mutants do when they are really run.

mod applications;
mod fuzz;
mod hunks;
mod judging;
mod running;

use super::{MutationTarget, Survey};
use crate::{FileChange, FileKind, Language};

/// An empty side is a file that does not exist.
fn file(path: &str, old: &str, new: &str) -> FileChange {
    let side = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    FileChange {
        path: path.to_owned(),
        kind: match Language::of(path, "") {
            Some(_) => FileKind::Code,
            None if path.ends_with(".yaml") => FileKind::Data,
            None => FileKind::OtherCode,
        },
        old: side(old),
        new: side(new),
    }
}

fn targets(files: &[FileChange], marker: &str) -> Vec<MutationTarget> {
    Survey::of(files, marker, false).targets
}

fn found(path: &str, old: &str, new: &str) -> Vec<MutationTarget> {
    targets(&[file(path, old, new)], "/nowhere")
}

fn labels(targets: &[MutationTarget]) -> Vec<&str> {
    targets.iter().map(|target| &*target.label).collect()
}
