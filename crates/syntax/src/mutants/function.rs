//! Makes a target of a new or edited function.

use super::dialect::{self, Falsehood};
use super::finer::{SORTS, Slip};
use super::handlers::WayOut;
use super::lines::holds_jsx;
use super::mutant::Mutant;
use super::pairing::Change;
use super::source::{ancestors, file_name, line, parts};
use super::tokens::{Class, Token};
use super::units::Unit;
use super::wiring::only_drops_idle_arguments;
use super::{Context, MutationTarget, Need, TargetShape, WrongResult, finer, lines, steps};
use crate::Language;
use autobots_core::text::{headline, pattern};
use regex::Regex;
use std::sync::LazyLock;

static ABSTRACT: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r"^(?:raise NotImplementedError|throw .*(?i:implement|abstract|overrid))")
});
/// Words that spell an empty value in some language.
const EMPTY: &str = "return None null nil undefined Ok Self Default default new make map \
    Vec String HashMap HashSet BTreeMap BTreeSet VecDeque vec ! false 0 0.0";

pub fn target(change: Change<'_>, context: &Context<'_>) -> Option<MutationTarget> {
    let Context {
        judge,
        sources,
        marker,
        ..
    } = *context;
    let unit = change.new;
    let was_empty = change.old.is_none_or(is_placeholder);
    let is_empty = is_placeholder(unit) && was_empty && !holds_jsx(unit.node);
    if !unit.is_function || is_trivia(unit) || is_empty || (was_empty && only_lets_go(unit)) {
        return None;
    }
    let path = unit.source.path;
    let label = label(unit);
    let mutant = |what: String, edits| Mutant::new(path, what, edits);
    let breaks = dialect::breaks(unit, sources, marker)?;
    let mut gut = Vec::new();
    let is_picture = unit.content().all(|token| token.text == "return") && holds_jsx(unit.node);
    if !does_nothing(unit) || is_picture {
        let idle = breaks.idle.into_iter();
        let nothing = match WayOut::of(unit.source, unit.node) {
            None => "do nothing",
            Some(WayOut::PassOn) => "do nothing but pass each request on",
            Some(WayOut::End(_)) => "do nothing but send an empty reply",
        };
        gut.extend(idle.map(|edits| mutant(format!("made {label} {nothing}"), edits)));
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
        mutant.shown = Some(wrong_return(unit));
        Some(mutant)
    };
    let wrong = |(mild, extreme)| {
        Some(WrongResult {
            mild: falsified(mild)?,
            extreme: falsified(extreme),
            is_mirror: mild == Falsehood::Low,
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
    let (lines, respaced) = lines::breaks(change, &fresh, &slips, context.in_application);
    let drops_a_guard = judge.loss(change).is_some();
    let need = match () {
        () if drops_a_guard => Need::Test,
        () if is_picture || is_layout(change, &fresh, context) => Need::Nothing,
        () if context
            .brought
            .is_wired_by(change, &fresh, context.in_application) =>
        {
            Need::Wiring
        }
        () if only_drops_idle_arguments(change, context.pairing) => Need::Wiring,
        () => Need::Test,
    };
    Some(MutationTarget {
        name: unit.name.clone(),
        need,
        drops_a_guard,
        lines,
        steps: steps::steps(unit, &fresh, marker),
        gut,
        // `__hash__` gets no wrong result: any hash will do, so long as it is always the same.
        wrong: pairs
            .into_iter()
            .filter(|_| unit.name != "__hash__")
            .filter_map(wrong)
            .chain(unsorted.map(|mild| WrongResult {
                mild,
                extreme: None,
                is_mirror: false,
            }))
            .collect(),
        revert: change
            .reversal()
            .map(|edit| mutant(format!("put {label} back as it was"), vec![edit])),
        finer: finer::best(slips),
        inert: [breaks.inert, respaced].concat(),
        ..MutationTarget::bare(
            path,
            label.clone(),
            line(unit.node),
            TargetShape::Function,
            judge.novelty(change),
        )
    })
}

/// Whether a component gains nothing but other components, and links, with no value or logic in them.
fn is_layout(change: Change<'_>, fresh: &[&Token], context: &Context<'_>) -> bool {
    let unit = change.new;
    let is_tag = |token: &&Token| {
        let node = unit
            .node
            .descendant_for_byte_range(token.range.start, token.range.end);
        let mut around = node.into_iter().flat_map(ancestors).map(|node| node.kind());
        let holder = around.find(|kind| kind.starts_with("jsx_"));
        token.text == "return"
            || matches!(
                holder,
                Some("jsx_opening_element" | "jsx_self_closing_element" | "jsx_attribute")
            )
    };
    let is_brought = |token: &&Token| change.old.is_some() && context.brought.is_in(&token.text);
    let loses_something = change.old.is_some_and(|old| {
        old.content()
            .any(|token| unit.content().all(|kept| kept.text != token.text))
    });
    holds_jsx(unit.node)
        && !loses_something
        && !fresh.iter().any(is_brought)
        && fresh
            .iter()
            .filter(|token| unit.content().any(|own| own.range == token.range))
            .all(is_tag)
}

fn does_not_return(statement: &str) -> bool {
    pattern!(r"^return\s*(?:null|None|undefined)?;?$").is_match(statement)
}

/// The function's last result, as it is written and as a mutant gives it.
fn wrong_return(unit: &Unit<'_>) -> [String; 2] {
    let returns = unit.nodes().filter(|node| {
        node.kind().starts_with("return_") && !does_not_return(unit.source.of(*node))
    });
    let last = unit.body().map(|body| match body.kind() {
        "block" | "statement_block" => parts(body).pop().unwrap_or(body),
        _ => body,
    });
    let last = returns
        .last()
        .filter(|_| unit.source.language != Language::Rust)
        .or(last);
    let written = Vec::from_iter(
        last.map_or("", |last| unit.source.of(last))
            .split_whitespace(),
    )
    .join(" ");
    let value = headline(
        written.trim_start_matches("return ").trim_end_matches(';'),
        100,
    );
    [format!("return {value}"), format!("return wrong({value})")]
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

/// A Python method that only closes what its object holds, or lets `with` do so. No result shows that.
fn only_lets_go(unit: &Unit<'_>) -> bool {
    let body = unit.body().map(parts).unwrap_or_default();
    let lets_go = pattern!(r"^(?:return self|(?:await )?self(?:\.\w+)?\.a?close\(\))$");
    pattern!(r"^(?:a?close|__a?(?:enter|exit)__)$").is_match(&unit.name)
        && !body.is_empty()
        && body
            .iter()
            .all(|statement| lets_go.is_match(unit.source.of(*statement)))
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
