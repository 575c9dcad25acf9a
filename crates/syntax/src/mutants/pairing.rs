//! Finds what each unit was at the base, and sets aside those that stayed, moved or were renamed.

use super::inert::is_remark;
use super::mutant::{Edit, edited};
use super::naming::declared;
use super::source::{Source, parts};
use super::tokens::{Class, Token};
use super::units::{Unit, units};
use crate::Language;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::collections::{HashMap, HashSet};

/// The share of tokens that a renamed or unnamed unit must keep to count as the same one, edited.
const ALIKE: f64 = 0.6;

/// The units of the changed files before and after the change, with each new one matched to what it was.
pub struct Pairing<'a> {
    pub old: Vec<Unit<'a>>,
    pub new: Vec<Unit<'a>>,
    /// Each new or edited unit, and what it was.
    changed: Vec<(usize, Option<usize>)>,
    /// The old units that were edited or removed.
    disturbed: Vec<usize>,
    /// How many more times each name is declared than it was.
    declarations: HashMap<&'a str, isize>,
}

/// A new or edited unit, and its old version if it had one.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub old: Option<&'a Unit<'a>>,
    pub new: &'a Unit<'a>,
}

impl<'a> Pairing<'a> {
    pub fn of(before: &'a [Source<'a>], after: &'a [Source<'a>]) -> Self {
        let paths = before.iter().chain(after).map(|source| source.path);
        let folders_and_files = paths.flat_map(|path| path.rsplit('/').take(2));
        let modules: HashSet<&str> = folders_and_files
            .filter_map(|n| n.split('.').next())
            .collect();
        let cut = |side: &'a [Source<'a>]| side.iter().flat_map(|s| units(s, &modules)).collect();
        let mut declarations = HashMap::new();
        for (side, step) in [(before, -1), (after, 1)] {
            for name in side.iter().flat_map(declared) {
                *declarations.entry(name).or_default() += step;
            }
        }
        let mut pairing = Self {
            old: cut(before),
            new: cut(after),
            changed: Vec::new(),
            disturbed: Vec::new(),
            declarations,
        };
        (pairing.changed, pairing.disturbed) = pairing.pair();
        pairing
    }

    fn pair(&self) -> (Vec<(usize, Option<usize>)>, Vec<usize>) {
        let mut olds: Vec<usize> = (0..self.old.len()).collect();
        let mut news: Vec<usize> = (0..self.new.len()).collect();
        // Each pass takes, for each unit that is left, the old one that scores highest.
        let mut pass = |score: &dyn Fn(&Unit<'_>, &Unit<'_>) -> Option<f64>| {
            let mut pairs = Vec::new();
            news.retain(|&index| {
                let new = &self.new[index];
                let scored = olds.iter().enumerate().rev().filter_map(|(at, &old)| {
                    let old = &self.old[old];
                    (old.is_function == new.is_function).then(|| Some((at, score(old, new)?)))?
                });
                let best = scored.max_by(|a, b| a.1.total_cmp(&b.1));
                pairs.extend(best.map(|(at, _)| (index, Some(olds.remove(at)))));
                best.is_none()
            });
            pairs
        };
        let same_name = |a: &Unit<'_>, b: &Unit<'_>| a.name == b.name && a.owner == b.owner;
        let same_place =
            |a: &Unit<'_>, b: &Unit<'_>| a.source.path == b.source.path && same_name(a, b);
        let is_named = |u: &Unit<'_>| !u.name.is_empty() || (u.is_function && !u.owner.is_empty());
        pass(&|a, b| (same_place(a, b) && self.is_same(a, b)).then_some(1.0));
        let mut changed = pass(&|a, b| (same_place(a, b) && is_named(b)).then(|| likeness(a, b)));
        pass(&|a, b| self.is_same(a, b).then(|| f64::from(same_name(a, b))));
        changed.extend(pass(&|a, b| {
            if same_name(a, b) && is_named(b) {
                return Some(1.0 + likeness(a, b));
            }
            let could_be = a.source.path == b.source.path
                && is_named(a) == is_named(b)
                && (b.is_function || !is_named(b));
            could_be
                .then(|| likeness(a, b))
                .filter(|&share| share >= ALIKE)
        }));
        olds.extend(changed.iter().filter_map(|(_, old)| *old));
        changed.extend(news.into_iter().map(|new| (new, None)));
        changed.sort_unstable();
        (changed, olds)
    }

    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        self.changed.iter().map(|&(new, old)| Change {
            old: old.map(|old| &self.old[old]),
            new: &self.new[new],
        })
    }

    pub fn disturbed(&self) -> impl Iterator<Item = &Unit<'a>> {
        self.disturbed.iter().map(|&old| &self.old[old])
    }

    pub fn was_added(&self, name: &str) -> bool {
        self.declarations.get(name).is_some_and(|&more| more > 0)
    }

    pub fn was_removed(&self, name: &str) -> bool {
        self.declarations.get(name).is_some_and(|&more| more < 0)
    }

    fn is_same(&self, old: &Unit<'_>, new: &Unit<'_>) -> bool {
        old.tokens.len() == new.tokens.len() && self.differences(old, new).next().is_none()
    }

    /// Place by place, the tokens that differ by more than a consistent renaming.
    pub fn differences<'u>(
        &self,
        old: &'u Unit<'_>,
        new: &'u Unit<'_>,
    ) -> impl Iterator<Item = (usize, &'u Token, &'u Token)> {
        let mut forward = HashMap::new();
        let mut back = HashMap::new();
        let pairs = old.tokens.iter().zip(&new.tokens).enumerate();
        pairs
            .map(|(at, (a, b))| (at, a, b))
            .filter(move |&(_, a, b)| {
                if !a.is_name() || a.class != b.class {
                    return a.key() != b.key();
                }
                let was = a.text.as_str();
                let is = b.text.as_str();
                let allowed = was == is
                    || (old.binds(a) && new.binds(b))
                    || (self.was_removed(was) && self.was_added(is));
                !(allowed
                    && *forward.entry(a.key()).or_insert(is) == is
                    && *back.entry(b.key()).or_insert(was) == was)
            })
    }
}

fn likeness(old: &Unit<'_>, new: &Unit<'_>) -> f64 {
    let mut left: HashMap<_, isize> = HashMap::new();
    for token in old.content() {
        *left.entry(token.key()).or_default() += 1;
    }
    let shared = new.content().filter(|token| {
        let count = left.entry(token.key()).or_default();
        *count -= 1;
        *count >= 0
    });
    let total = old.content().count() + new.content().count();
    2.0 * shared.count() as f64 / total.max(1) as f64
}

impl<'a> Change<'a> {
    /// The tokens that are new, or that stand where something was removed.
    pub fn fresh(&self) -> Vec<&'a Token> {
        let solid = |unit: &'a Unit<'a>| unit.tokens.iter().filter(|t| t.class != Class::Structure);
        let tokens: Vec<&Token> = solid(self.new).collect();
        let old: Vec<_> = self
            .old
            .into_iter()
            .flat_map(solid)
            .map(Token::key)
            .collect();
        let new: Vec<_> = tokens.iter().map(|token| token.key()).collect();
        let mut fresh = Vec::new();
        for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
            let (tag, _, mut range) = step.as_tag_tuple();
            match tag {
                DiffTag::Equal => {}
                DiffTag::Delete => fresh.extend(tokens.get(range.start.saturating_sub(1))),
                _ => {
                    // An insertion can slide: prefer the place where it starts a line.
                    let starts_line = |at: usize| at == 0 || tokens[at - 1].row != tokens[at].row;
                    let slides = (0..range.start).rev().take_while(|&at| {
                        tag == DiffTag::Insert && new[at] == new[at + range.len()]
                    });
                    let mut places = std::iter::once(range.start).chain(slides);
                    if let Some(at) = places.find(|&at| starts_line(at)) {
                        range = at..at + range.len();
                    }
                    fresh.extend(&tokens[range]);
                }
            }
        }
        fresh
    }

    /// Puts the old text back, under the new name so that callers still find it.
    pub fn reversal(&self) -> Option<Edit> {
        let old = self.old?;
        let new = self.new;
        if old.source.language != new.source.language || old.node.kind() != new.node.kind() {
            return None;
        }
        let name = old
            .node
            .child_by_field_name("name")
            .filter(|_| old.is_function);
        let rename = name.filter(|_| old.name != new.name).map(|name| {
            let start = name.start_byte() - old.outer.start_byte();
            Edit::replace(start..start + name.byte_range().len(), &new.name)
        });
        // A docstring may hold the very test that ought to notice.
        let docstring = |unit: &Unit<'a>| {
            let first = *parts(unit.body()?).first()?;
            parts(first)
                .first()
                .is_some_and(|it| is_remark(*it))
                .then_some(first)
        };
        let doctests = docstring(new)
            .map(|doc| new.source.of(doc))
            .filter(|doc| doc.contains(">>>"));
        let doctests = doctests.and_then(|doc| {
            let first = *parts(old.body()?).first()?;
            let at = first.start_byte() - old.outer.start_byte();
            Some(Edit::insert(
                at,
                format!("{doc}\n{}", old.source.indent(first)?),
            ))
        });
        let edits = Vec::from_iter(rename.into_iter().chain(doctests));
        let mut text = edited(old.source.of(old.outer), &edits);
        if new.source.language == Language::Python
            && let (Some(was), Some(is)) =
                (old.source.indent(old.outer), new.source.indent(new.outer))
        {
            text = text.replace(&format!("\n{was}"), &format!("\n{is}"));
        }
        Some(Edit::replace(new.outer.byte_range(), text))
    }
}
