//! How a whole function is gutted (made to return at once) or falsified (made to return a wrong value)
//! in each language.
//!
//! Code is only inserted. What was there stays, so imports are still used, strict builds still
//! pass, and a test that searches the source text does not fail for the wrong reason.

pub mod go;
pub mod python;
pub mod rust;
mod rust_values;
pub mod script;

use super::mutant::Edit;
use super::source::Source;
use super::units::{Unit, is_function};
use crate::Language;
use crate::language::walk;
use tree_sitter::Node;

/// The edits that gut or falsify one function, in its own language.
#[derive(Default)]
pub struct Breaks {
    /// Ways to return at once, the likeliest to build first.
    pub idle: Vec<Vec<Edit>>,
    /// For when no value can be made.
    pub crash: Option<Vec<Edit>>,
    /// The same insertion, never taken.
    pub inert: Vec<Edit>,
    pub wrong: Vec<(Falsehood, Vec<Edit>)>,
    pub marks: bool,
}

/// The way in which a result is made wrong. The numbers are what the falsifiers in this folder are
/// given: a sign, doubled for far off.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Falsehood {
    High = 1,
    Low = -1,
    FarHigh = 2,
    FarLow = -2,
    /// Only Python's and JavaScript's falsifiers know this one.
    Reversed = 3,
}

impl Falsehood {
    const BY_TYPE: [Self; 4] = [Self::High, Self::Low, Self::FarHigh, Self::FarLow];
    const AT_RUN_TIME: [Self; 5] = [
        Self::High,
        Self::Low,
        Self::FarHigh,
        Self::FarLow,
        Self::Reversed,
    ];

    fn each(known: &[Self], edits: impl Fn(Self) -> Option<Vec<Edit>>) -> Vec<(Self, Vec<Edit>)> {
        known
            .iter()
            .copied()
            .filter_map(|how| Some((how, edits(how).filter(|edits| !edits.is_empty())?)))
            .collect()
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::High => "a wrong value (too high, garbled or always true)",
            Self::Low => "a wrong value (too low, cut short or always false)",
            Self::Reversed => "its results in the opposite order",
            Self::FarHigh => "a wildly wrong value (far too high, or always true)",
            Self::FarLow => "a wildly wrong value (far too low, empty or always false)",
        }
    }
}

pub fn breaks(unit: &Unit<'_>, sources: &[Source<'_>], marker: &str) -> Option<Breaks> {
    let body = unit.body()?;
    match unit.source.language {
        Language::Python => python::breaks(unit, body, marker),
        Language::Rust => rust::breaks(unit, body, sources, marker),
        Language::Go => go::breaks(unit, body, marker),
        _ => Some(script::breaks(unit, body, marker)),
    }
}

pub fn is_dynamic(source: &Source<'_>) -> bool {
    !matches!(source.language, Language::Rust | Language::Go)
}

/// The nodes of a kind that belong to this body, and not to a function inside it.
fn own<'a>(body: Node<'a>, kind: &str) -> Vec<Node<'a>> {
    walk(body, |node| {
        !is_function(node) && node.kind() != "async_block"
    })
    .filter(|node| node.is_named() && node.kind() == kind)
    .collect()
}

/// A string literal that Python, JavaScript and Go all read as `text`.
pub fn literal(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('\r', "").replace('\n', "\\n"))
}
