//! Tells a mistyped file name from a goal, and finds the file that was meant.

use std::path::{Path, PathBuf};

use autobots_core::text::{begins_as_an_order, pattern, shell_word};

const MOST_FILES: usize = 20_000;
/// How alike two names must be, from 0 to 1: `OFFERED` to suggest one for the other, and `SLIP` to take it for a typo.
const OFFERED: f64 = 0.5;
const SLIP: f64 = 0.85;

/// Whether `words`, which name no existing file, were meant as a file name. "Fix the bug in app.js" only mentions one.
pub fn is_a_file_name(words: &str) -> bool {
    let words = words.trim();
    if words.is_empty() || words.len() > 255 || words.contains('\n') || words.contains("://") {
        return false;
    }
    let has_ending = pattern!(r"\.[A-Za-z][A-Za-z0-9]{0,7}$").is_match(words);
    let is_document =
        pattern!(r"(?i)\.(?:md|markdown|txt|text|json|rtf|docx?|odt|pages|pdf)$").is_match(words);
    let is_near = || nearest(Path::new(words)).is_some_and(|(alike, _)| alike >= SLIP);
    let parts: Vec<_> = words.split_whitespace().collect();
    if let [word] = parts[..] {
        // Some languages write a whole sentence with no space.
        let is_path = word.is_ascii() && (has_ending || word.contains(['/', '\\']));
        return is_path || is_document || is_near();
    }
    if begins_as_an_order(words) || !has_ending {
        return false;
    }
    let is_rooted = pattern!(r"^(?:~|\.{1,2})?/").is_match(words);
    let is_sentence = parts.len() > 4
        || pattern!(r"(?i)\s(?:in|to|from|of|as|per|into|with|using|the)\s").is_match(words)
        || parts.last().is_some_and(|last| Path::new(last).is_file());
    (is_document && (is_rooted || !is_sentence)) || is_near()
}

/// Gives `advice`, with "Did you mean …?" before it if `missing` is no file and a file has a similar name.
pub fn hint(missing: &Path, advice: &str) -> String {
    match (!missing.is_file()).then(|| nearest(missing)).flatten() {
        Some((_, file)) => format!(
            "Did you mean {}? {advice}",
            shell_word(&file.to_string_lossy())
        ),
        None => advice.to_owned(),
    }
}

/// The file whose name is most like `missing`, and how alike the two are. The search covers the folder of `missing`,
/// and four levels under the current one.
fn nearest(missing: &Path) -> Option<(f64, PathBuf)> {
    // The shell does not expand a `~` in quotes, so that is done here.
    let missing = match (missing.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => missing.to_owned(),
    };
    let walk = |folder: &Path, depth| {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.hidden(false).max_depth(Some(depth));
        walk.filter_entry(|entry| entry.file_name() != ".git");
        let entries = walk.build().flatten().take(MOST_FILES);
        entries.map(ignore::DirEntry::into_path)
    };
    let folder = missing.parent().filter(|it| !it.as_os_str().is_empty());
    // Files that git ignores count here, since a plan is often such a file.
    let beside = std::fs::read_dir(folder.unwrap_or(Path::new(".")));
    let beside = beside.into_iter().flatten().flatten().take(MOST_FILES);
    let files = beside
        .map(|entry| entry.path())
        .chain(walk(Path::new("."), 4));
    let mut best: Option<(f64, PathBuf)> = None;
    for file in files {
        let alike = likeness(&missing, &file);
        let is_better = best.as_ref().is_none_or(|(other, _)| alike > *other);
        if alike >= OFFERED && is_better && file.is_file() {
            best = Some((alike, file.strip_prefix(".").unwrap_or(&file).to_owned()));
        }
    }
    best
}

/// How alike two file names are, from 0 to 1. The extension counts for little, since it is what people most
/// often get wrong or leave out.
fn likeness(one: &Path, other: &Path) -> f64 {
    let alike = |part: fn(&Path) -> Option<&std::ffi::OsStr>| {
        let [one, other] = [one, other].map(|path| {
            let part = part(path).unwrap_or_default().to_string_lossy();
            part.to_lowercase().replace([' ', '_'], "-")
        });
        strsim::normalized_damerau_levenshtein(&one, &other)
    };
    0.9 * alike(Path::file_stem) + 0.1 * alike(Path::file_name)
}
