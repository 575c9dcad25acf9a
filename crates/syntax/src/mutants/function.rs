//! Makes a target of a new or edited function.

use super::dialect::{self, Falsehood};
use super::finer::{SORTS, Slip};
use super::mutant::Mutant;
use super::novelty::Judge;
use super::pairing::Change;
use super::source::{Source, ancestors, file_name, line, parts};
use super::tokens::Class;
use super::units::Unit;
use super::{MutationTarget, TargetShape, WrongResult, finer, traps};
use autobots_core::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

static ABSTRACT: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r"^(?:raise NotImplementedError|throw .*(?i:implement|abstract|overrid))")
});
/// Words that spell an empty value in some language.
const EMPTY: &str = "return None null nil undefined Ok Self Default default new make map \
    Vec String HashMap HashSet BTreeMap BTreeSet VecDeque vec ! false 0 0.0";

pub fn target(
    change: Change<'_>,
    judge: &Judge<'_>,
    sources: &[Source<'_>],
    marker: &str,
) -> Option<MutationTarget> {
    let unit = change.new;
    let was_empty = change.old.is_none_or(is_placeholder);
    if !unit.is_function || is_trivia(unit) || (is_placeholder(unit) && was_empty) {
        return None;
    }
    let path = unit.source.path;
    let label = label(unit);
    let mutant = |what: String, edits| Mutant::new(path, what, edits);
    let breaks = dialect::breaks(unit, sources, marker)?;
    let mut gut = Vec::new();
    if !does_nothing(unit) {
        let idle = breaks.idle.into_iter();
        gut.extend(idle.map(|edits| mutant(format!("made {label} do nothing"), edits)));
        gut.extend(
            breaks
                .crash
                .map(|edits| mutant(format!("made {label} crash"), edits)),
        );
    }
    let falsified = |how: Falsehood| {
        let (_, edits) = breaks.wrong.iter().find(|(made, _)| *made == how)?;
        let mut mutant = mutant(
            format!("made {label} return {}", how.words()),
            edits.clone(),
        );
        mutant.marks = breaks.marks;
        Some(mutant)
    };
    let wrong = |(mild, extreme)| {
        Some(WrongResult {
            mild: falsified(mild)?,
            extreme: falsified(extreme),
        })
    };
    let pairs = [
        (Falsehood::High, Falsehood::FarHigh),
        (Falsehood::Low, Falsehood::FarLow),
    ];
    let fresh = change.fresh();
    let slips = finer::slips(unit, &fresh);
    // Where new code sorts, the order is part of the value.
    let unsorted = match dialect::is_dynamic(unit.source) {
        _ if !fresh
            .iter()
            .any(|token| token.is_name() && SORTS.is_match(&token.text)) =>
        {
            None
        }
        true => falsified(Falsehood::Reversed),
        false => slips
            .iter()
            .find(|(slip, _)| *slip == Slip::Sorting)
            .map(|(_, mutant)| mutant.clone()),
    };
    Some(MutationTarget {
        path: path.to_owned(),
        name: unit.name.clone(),
        line: line(unit.node),
        shape: TargetShape::Function,
        novelty: judge.novelty(change),
        gut,
        // `__hash__` gets no wrong result: any hash will do, so long as it is always the same.
        wrong: pairs
            .into_iter()
            .filter(|_| unit.name != "__hash__")
            .filter_map(wrong)
            .chain(unsorted.map(|mild| WrongResult {
                mild,
                extreme: None,
            }))
            .collect(),
        revert: change
            .reversal()
            .map(|edit| mutant(format!("put {label} back as it was"), vec![edit])),
        passages: Vec::new(),
        traps: change
            .old
            .map(|_| traps::traps(unit, &fresh, &label))
            .unwrap_or_default(),
        finer: finer::best(slips),
        inert: breaks.inert,
        label,
    })
}

fn label(unit: &Unit<'_>) -> String {
    match (unit.owner.as_str(), unit.name.as_str()) {
        ("", "") => format!(
            "the function on line {} of {}",
            line(unit.node),
            file_name(unit.source.path)
        ),
        (owner, "") => format!("the function given to {owner}"),
        ("", name) => format!("{name}()"),
        (owner, name) => format!("{owner}.{name}()"),
    }
}

/// What only a programmer who is debugging sees.
fn is_trivia(unit: &Unit<'_>) -> bool {
    matches!(&*unit.name, "__repr__" | "__rich_repr__" | "GoString")
        || unit.name.contains("inspect.custom")
        || ancestors(unit.node)
            .any(|around| unit.source.field(around, "trait").rsplit("::").next() == Some("Debug"))
}

/// Empty, or a method that is left for a subclass to write.
fn is_placeholder(unit: &Unit<'_>) -> bool {
    let last = unit.body().and_then(|body| parts(body).pop());
    let first = unit.content().next();
    first.is_none()
        || first.zip(last).is_some_and(|(first, last)| {
            !unit.owner.is_empty()
                && first.range.start == last.start_byte()
                && ABSTRACT.is_match(unit.source.of(last))
        })
}

/// Whether gutting would change nothing, because the body already gives the gutted value.
fn does_nothing(unit: &Unit<'_>) -> bool {
    let text = unit.source.text;
    if dialect::is_dynamic(unit.source) {
        let body = unit.body().map_or("", |body| unit.source.of(body));
        let builds_a_value = unit.tokens.iter().any(|token| {
            token.range.start + body.len() >= unit.node.end_byte()
                && matches!(&*token.text, "[" | "{")
        });
        return !builds_a_value
            && unit
                .content()
                .all(|t| matches!(&*t.text, "return" | "None" | "undefined"));
    }
    let result = ["return_type", "result"].map(|field| unit.source.field(unit.node, field));
    unit.content().all(|token| {
        let after = &text[token.range.end..];
        let is_key = token.is_name() && after.starts_with(':') && !after.starts_with("::");
        match token.class {
            Class::Text => token.text.is_empty(),
            _ => {
                is_key
                    || result.contains(&&*token.text)
                    || token.text == unit.owner
                    || EMPTY.split(' ').any(|word| word == token.text)
            }
        }
    })
}
