//! Comparisons by where they draw the line, so that `a > b`, `b < a` and `a <= b` are one.

use super::source::{parent_kind, parts};
use super::tokens::is_number;
use super::units::Unit;
use autobots_core::text::pattern;
use tree_sitter::Node;

#[derive(PartialEq, Clone, Copy)]
enum Cut {
    Equal,
    /// Equal values go with the greater ones.
    Below,
    Above,
}

/// A comparison in the code, reduced to its two sides and where it divides their values.
pub struct Comparison {
    pub written: String,
    sides: [String; 2],
    cut: Cut,
    /// Against nothing, zero or one, or counting a loop: refactors bring these in freely.
    routine: bool,
}

/// The left side, operator and right side of an operation on two values.
pub fn operation(node: Node<'_>) -> Option<[Node<'_>; 3]> {
    match node.kind() {
        "comparison_operator" => {
            let sides = parts(node);
            Some([
                *sides.first()?,
                node.child_by_field_name("operators")?,
                *sides.get(1)?,
            ])
        }
        _ => Some([
            node.child_by_field_name("left")?,
            node.child_by_field_name("operator")?,
            node.child_by_field_name("right")?,
        ]),
    }
}

impl Comparison {
    pub fn all_in(unit: &Unit<'_>) -> Vec<Self> {
        let operations = Vec::from_iter(unit.nodes().filter(|node| operation(*node).is_some()));
        let constants = operations.first().map(|_| unit.source.constants());
        let numbers = constants
            .into_iter()
            .flatten()
            .filter(|it| is_number(it.value));
        let numbers = Vec::from_iter(numbers.map(|it| (it.name, it.value)));
        operations
            .into_iter()
            .filter_map(|node| Self::at(unit, node, &numbers))
            .collect()
    }

    fn at<'a>(unit: &Unit<'a>, node: Node<'a>, constants: &[(&str, Node<'a>)]) -> Option<Self> {
        let [left, operator, right] = operation(node)?;
        let (cut, mirrored) = match operator.kind() {
            "==" | "!=" | "===" | "!==" | "is" | "is not" => (Cut::Equal, Cut::Equal),
            "<" | ">=" => (Cut::Below, Cut::Above),
            ">" | "<=" => (Cut::Above, Cut::Below),
            _ => return None,
        };
        let is_trivial = |side: Node<'_>| {
            let text = unit.source.of(side).trim_matches(['"', '\'', '-']);
            matches!(
                text,
                "" | "0" | "1" | "0.0" | "None" | "null" | "nil" | "undefined"
            )
        };
        // A constant stands for its number.
        let resolved = |side: Node<'a>| {
            let constant = constants
                .iter()
                .find(|(name, _)| *name == unit.source.of(side));
            constant.map_or(side, |(_, value)| *value)
        };
        let [left, right] = [left, right].map(resolved);
        // Against a telling number, what the other side is called does not matter.
        let name = |side: Node<'_>, other: Node<'_>| {
            if is_number(other) && !is_trivial(other) {
                String::new()
            } else {
                unit.source.of(side).split_whitespace().collect()
            }
        };
        let a = name(left, right);
        let b = name(right, left);
        let (sides, cut) = if a <= b {
            ([a, b], cut)
        } else {
            ([b, a], mirrored)
        };
        Some(Self {
            written: unit.source.of(node).to_owned(),
            sides,
            cut,
            routine: is_trivial(left) || is_trivial(right) || parent_kind(node).starts_with("for"),
        })
    }

    pub fn orders(&self) -> bool {
        self.cut != Cut::Equal
    }

    /// Whether it bounds a value, and does not just count a loop or ask if something is empty.
    pub fn is_bound(&self) -> bool {
        self.orders() && !pattern!(r"(?i)len|size|count|index|\b[ijkn]\b").is_match(&self.written)
    }

    /// Whether it moves a line that `old` drew, or is of a sort that `old` lacks altogether.
    pub fn is_new_beside(&self, old: &[Self]) -> bool {
        let kin: Vec<&Self> = old
            .iter()
            .filter(|other| other.orders() == self.orders())
            .collect();
        let mut twins = kin
            .iter()
            .filter(|other| other.sides == self.sides)
            .peekable();
        match twins.peek() {
            Some(_) => twins.all(|twin| twin.cut != self.cut),
            None => kin.is_empty() && !self.routine,
        }
    }
}
