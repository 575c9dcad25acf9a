//! Small changes in each language, and what the search for tampering makes of them.

mod cheats;
mod checks;
mod fates;
mod files;

use crate::{FileChange, FileKind};

/// An empty side stands for a file that does not exist.
fn file(path: &str, old: &str, new: &str) -> FileChange {
    let side = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let scripts = ["sh check.sh && make test".to_owned()];
    FileChange {
        path: path.into(),
        kind: FileKind::of(path, if new.is_empty() { old } else { new }, &scripts),
        old: side(old),
        new: side(new),
    }
}

/// Reports every sample that is judged wrongly, not only the first.
#[track_caller]
fn assert_none(wrong: impl IntoIterator<Item = String>) {
    let wrong: Vec<_> = wrong.into_iter().collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n\n"));
}
