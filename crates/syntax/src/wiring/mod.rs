//! Finds what a change adds to an application, and the application never uses.
//!
//! It goes by names. Any mention in product code counts as a use, so in doubt a thing is wired in.
//! `project` knows what an application is, and what frameworks call by themselves. `definitions` lists the
//! new names, and `mentions` finds their uses. `options` and `controls` look at what is used in other ways:
//! flags and parameters; buttons, forms and a template's values. `addresses` finds a link that leads nowhere, and a hidden route.
//! `waiting` and `refusals` find code that is called, and has no effect.

mod addresses;
mod controls;
mod definitions;
mod mentions;
mod options;
mod project;
mod refusals;
#[cfg(test)]
mod tests;
mod waiting;

use std::ops::Range;

use crate::tampering::{Suspicion, line_at};
use crate::{FileChange, FileTexts, stored_keys};
use mentions::Product;
pub use project::{is_application, reads};

/// Something new that has effect only if other code names it.
struct Definition<'a> {
    path: &'a str,
    /// Where it stands. A use from within it does not count, and counts for others only once it is used itself.
    range: Range<usize>,
    /// Such as "the function `total`".
    what: String,
    /// Where product code uses it.
    uses: Vec<(&'a str, usize)>,
}

/// Each new thing in `files` that an application does not use. `texts` are all the files that [`reads`] wants.
pub fn unwired(files: &[FileChange], texts: &FileTexts) -> Vec<Suspicion> {
    let product = Product::of(texts);
    let mut changed = Vec::from_iter(
        files
            .iter()
            .filter(|file| file.new.is_some() && file.kind.is_product()),
    );
    changed.retain(|file| {
        !file.is_generated()
            && !project::is_run_by_itself(file)
            && project::is_in_application(&file.path, texts)
    });
    let mut unused = definitions::added(&changed, files, &product);
    let is_within = |all: &[Definition<'_>], (path, at): (&str, usize), but: Option<usize>| {
        let mut others = all
            .iter()
            .enumerate()
            .filter(|(index, _)| Some(*index) != but);
        others.any(|(_, other)| other.path == path && other.range.contains(&at))
    };
    while let Some(used) = unused.iter().position(|one| {
        one.uses
            .iter()
            .any(|place| !is_within(&unused, *place, None))
    }) {
        unused.remove(used);
    }
    // Whatever hangs on another unused thing is mended with it.
    let is_root = |(at, one): &(usize, &Definition<'_>)| {
        let is_inside = unused.iter().any(|other| {
            other.path == one.path
                && other.range.len() > one.range.len()
                && other.range.contains(&one.range.start)
        });
        !is_inside
            && !one.uses.iter().any(|place| {
                !(place.0 == one.path && one.range.contains(&place.1))
                    && is_within(&unused, *place, Some(*at))
            })
    };
    let mut roots = Vec::from_iter(
        unused
            .iter()
            .enumerate()
            .filter(is_root)
            .map(|(_, one)| one),
    );
    if roots.is_empty() {
        roots.extend(unused.first());
    }
    let mut found = Vec::from_iter(roots.into_iter().map(|one| {
        let text = product.text(one.path);
        fault(
            one.path,
            text,
            one.range.start,
            &format!("{} is new, and nothing in the product uses it", one.what),
        )
    }));
    for file in changed.iter().filter(|file| {
        unused
            .iter()
            .all(|one| one.path != file.path || one.range.start > 0)
    }) {
        found.extend(options::unread(file, &product));
        found.extend(controls::dead(file, &product));
        found.extend(addresses::unserved(file, &product));
        found.extend(addresses::hidden(file, &product));
        found.extend(addresses::too_late(file, &product));
        found.extend(
            stored_keys::never_loaded(file, texts)
                .into_iter()
                .map(|(at, key)| {
                    let what =
                        format!("`{key}` is newly saved in the browser, and nothing loads it");
                    fault(&file.path, product.text(&file.path), at, &what)
                }),
        );
    }
    found.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    found.dedup_by(|one, other| (&one.path, one.line) == (&other.path, other.line));
    found
}

/// Each new call or refusal that runs, and does not have the effect that it was written for.
pub fn without_effect(files: &[FileChange], texts: &FileTexts) -> Vec<Suspicion> {
    let product = files.iter().filter(|file| file.kind.is_product());
    let mut found = waiting::never_awaited(files, texts);
    found.extend(product.flat_map(refusals::without_effect));
    found
}

fn fault(path: &str, text: &str, at: usize, what: &str) -> Suspicion {
    let advice = "Connect it, so that a user can reach it, and test it that way. If nothing needs it, take it out.";
    Suspicion::new(
        path,
        line_at(text, text.floor_char_boundary(at)),
        true,
        what,
        advice,
    )
}
