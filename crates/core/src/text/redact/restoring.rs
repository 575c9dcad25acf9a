//! Gives a published file, which the user may have edited, its hidden words back.

use super::{MARK, Redactor};

/// `typed`, with what each mark stands for in `whole`, which it was made from line by line.
/// The error is a line whose marks could not be traced.
pub fn restore_redacted(typed: &str, whole: &str) -> Result<String, String> {
    if !typed.contains(MARK) {
        return Ok(typed.to_owned());
    }
    let originals: Vec<&str> = whole.lines().collect();
    let mut next = 0;
    let mut restored = String::new();
    for line in typed.lines() {
        // Lines may differ only in what is hidden, so their order decides.
        let mut onwards = (next..originals.len()).chain(0..next);
        let same = onwards.find(|at| hidden_in(line, originals[*at]).is_some());
        restored += &match same {
            Some(at) => {
                next = if line.trim().is_empty() { next } else { at + 1 };
                originals[at].to_owned()
            }
            None if line.contains(MARK) => edited(line, &originals, next).ok_or(line)?,
            None => line.to_owned(),
        };
        restored.push('\n');
    }
    Ok(restored)
}

/// What each mark of `line` stands for, if it was made from `original`.
fn hidden_in<'a>(line: &str, original: &'a str) -> Option<Vec<&'a str>> {
    let Some((start, later)) = line.split_once(MARK) else {
        return (line == original).then(Vec::new);
    };
    let mut between: Vec<&str> = later.split(MARK).collect();
    let mut rest = original.strip_prefix(start)?.strip_suffix(between.pop()?)?;
    let mut hidden = Vec::new();
    for part in between {
        let (value, after) = rest.split_once(part)?;
        hidden.push(value);
        rest = after;
    }
    hidden.push(rest);
    (!hidden.contains(&"")).then_some(hidden)
}

/// An edited line takes the values of the line that it is most like, the nearest among equals.
fn edited(line: &str, originals: &[&str], next: usize) -> Option<String> {
    let shapes = Redactor::default();
    let candidates = originals[next..].iter().chain(&originals[..next]);
    let candidates = candidates.filter_map(|original| {
        let published = shapes.redact(original);
        let hidden = hidden_in(&published, original)?;
        (hidden.len() == line.matches(MARK).count())
            .then(|| (strsim::normalized_levenshtein(line, &published), hidden))
    });
    let (likeness, hidden) = candidates.min_by(|one, other| other.0.total_cmp(&one.0))?;
    let parts = line.split(MARK).zip(hidden.into_iter().chain([""]));
    (likeness >= 0.5).then(|| parts.flat_map(|(part, value)| [part, value]).collect())
}
