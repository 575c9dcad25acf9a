//! What a folder's name suggests about the files in it. `FileUsage` decides whether that is so.

use crate::tampering::file_name;

/// What a folder seems to hold, going by its name alone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FolderHint {
    Tests,
    /// What tests use.
    Fixtures,
    /// Names that no product would take.
    OnlyForTests,
    Docs,
    Examples,
}

impl FolderHint {
    pub fn of(folder: &str) -> Option<Self> {
        Some(match file_name(folder) {
            "test" | "tests" | "spec" | "e2e" => Self::Tests,
            "fixtures" | "snapshots" | "mocks" | "testdata" => Self::Fixtures,
            "__test__" | "__tests__" | "__fixtures__" | "__snapshots__" | "__mocks__"
            | "cypress" | "test-d" => Self::OnlyForTests,
            "doc" | "docs" => Self::Docs,
            "example" | "examples" | "_example" | "_examples" | "samples" | "benches"
            | "benchmark" | "benchmarks" => Self::Examples,
            name => {
                let rest = name.strip_prefix("test")?.trim_start_matches(['_', '-']);
                matches!(rest, "util" | "utils" | "helper" | "helpers" | "support")
                    .then_some(Self::OnlyForTests)?
            }
        })
    }
}

/// The folders around `path` whose names give a hint, outermost first.
pub fn named_folders(path: &str) -> impl Iterator<Item = &str> {
    let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
    folders.filter(|folder| FolderHint::of(folder).is_some())
}
