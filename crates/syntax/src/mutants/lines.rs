//! Breaks a changed line where applications go wrong: a query, what is shown or handled, and what is stored.

use std::ops::Range;

use super::comparison::operation;
use super::finer::Slip;
use super::mutant::{Edit, Mutant};
use super::pairing::Change;
use super::source::{ancestors, parent_kind, parts, quoted};
use super::sql;
use super::tokens::{Token, is_text};
use super::units::Unit;
use crate::Language;
use crate::language::walk;
use autobots_core::text::pattern;
use tree_sitter::Node;

/// One way to break one line, and what it means if no test notices.
#[derive(Debug, Clone)]
pub struct LineBreak {
    pub mutant: Mutant,
    /// The test that would notice.
    pub advice: String,
    pub weight: Weight,
    /// The condition that it makes a query ignore.
    pub(super) term: Option<String>,
}

/// How much a [`LineBreak`] that goes unnoticed counts against the change, the most first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// It shows that no database ever saw the statement.
    Query,
    Decisive,
    /// A test seldom checks every value, so it is enough that half of these are noticed.
    Shown,
    /// Tests often miss it, but a reviewer should know.
    Hint,
    /// It matters too little to be tried.
    Slight,
}

/// Whether code is about money or about who may do what.
pub fn is_grave(code: &str) -> bool {
    pattern!(r"(?i)price|total\b|amount|cost|\bfees?\b|tax|vat\b|discount|balance|cents|refund|charge|money|currency|admin|owner|\brole|permi|authoriz|authenticat|staff|\bcan[A-Z_]|user_?id|\.user\b").is_match(code)
}

fn weight_of_value(code: &str) -> Weight {
    if is_grave(code) {
        Weight::Decisive
    } else {
        Weight::Shown
    }
}

impl LineBreak {
    /// For a `mutant` that makes a query ignore `term`. A test of one row is usual for a look-up by its key.
    pub(super) fn ignored(mutant: Mutant, term: &str, is_key: bool) -> Self {
        Self {
            term: Some(term.to_owned()),
            mutant,
            advice: format!(
                "Add a row that {} must leave out, and check that it does.",
                quoted(term)
            ),
            weight: if is_key {
                Weight::Slight
            } else {
                Weight::Decisive
            },
        }
    }

    pub(super) fn shown(path: &str, code: &str, edits: Vec<Edit>) -> Self {
        Self {
            term: None,
            mutant: Mutant::new(
                path,
                format!("put a wrong value in place of {}", quoted(code)),
                edits,
            ),
            advice: format!(
                "Check the exact value that a user gets for {}.",
                quoted(code)
            ),
            weight: weight_of_value(code),
        }
    }

    pub(super) fn decided(path: &str, code: &str, truth: bool, edits: Vec<Edit>) -> Self {
        Self {
            term: None,
            mutant: Mutant::new(path, format!("made {} always {truth}", quoted(code)), edits),
            advice: format!(
                "Check what a user sees both when {} holds and when it does not.",
                quoted(code)
            ),
            weight: weight_of_value(code),
        }
    }

    pub(super) fn handled(path: &str, code: &str, edits: Vec<Edit>) -> Self {
        let is_minor = pattern!(r"(?i)cancel|close|dismiss|blur|focus|hover|mouse|key(?:down|up)|scroll|drag|OpenChange|\((?:false|null)\)|=\s*(?:false|null)|back\b").is_match(code);
        Self {
            term: None,
            mutant: Mutant::new(path, format!("made {} do nothing", quoted(code)), edits),
            advice: "Use that control in a test, as a user would, and check what changes.".into(),
            weight: if is_minor {
                Weight::Slight
            } else {
                Weight::Decisive
            },
        }
    }
}

/// The breaks of a unit's new and changed lines, and the harmless edits that go with them.
pub fn breaks(
    change: Change<'_>,
    fresh: &[&Token],
    slips: &[(Slip, Mutant)],
    in_application: bool,
) -> (Vec<LineBreak>, Vec<Edit>) {
    let unit = change.new;
    let source = unit.source;
    let old = change.old.map_or("", |old| old.source.of(old.outer));
    let is_fresh = |node: Node<'_>| {
        fresh
            .iter()
            .any(|token| node.byte_range().contains(&token.range.start))
    };
    let scope = if unit.is_function {
        source.of(unit.outer)
    } else {
        source.text
    };
    let runs_sql = pattern!(
        r"(?i)\b(?:exec\w*|query\w*|prepare\w*|raw|run|all|get|fetch\w*)(?:<[^()]*>)?\(|\bsql`"
    )
    .is_match(scope);
    let mut found = Vec::new();
    let mut inert = Vec::new();
    for node in unit.nodes().filter(|node| is_fresh(*node)) {
        match node.kind() {
            _ if is_text(node) && runs_sql => {
                if let Some(place) =
                    inside(unit, node).filter(|place| sql::is_sql(&source.text[place.clone()]))
                {
                    let breaks = sql::breaks(source.path, source.text, place.clone(), old);
                    inert.extend(sql::respaced(source.text, place).filter(|_| !breaks.is_empty()));
                    found.extend(breaks);
                }
            }
            "jsx_expression" => found.extend(of_jsx(unit, node, &is_fresh)),
            "binary_expression" | "boolean_operator" if in_application => {
                found.extend(of_access_term(unit, node, old))
            }
            "keyword_argument" | "pair" | "shorthand_property_identifier" if in_application => {
                found.extend(of_entry(unit, node))
            }
            _ => {}
        }
    }
    let slips = slips.iter().filter(|_| in_application);
    let slips =
        Vec::from_iter(slips.filter_map(|(slip, mutant)| of_slip(unit, old, *slip, mutant)));
    for (weight, most) in [(Weight::Decisive, 2), (Weight::Shown, 2), (Weight::Hint, 1)] {
        found.extend(
            slips
                .iter()
                .filter(|line| line.weight == weight)
                .take(most)
                .cloned(),
        );
    }
    found.retain(|line| line.weight != Weight::Slight);
    found.sort_by_key(|line| line.weight);
    (found, inert)
}

/// A string's place, without its quotes.
fn inside(unit: &Unit<'_>, string: Node<'_>) -> Option<Range<usize>> {
    let found = pattern!(r##"(?s)^\w*#*(?:"""(.*)"""|'''(.*)'''|["'`](.*)["'`])#*$"##)
        .captures(unit.source.of(string))?;
    let inside = found.iter().flatten().last()?;
    Some(string.start_byte() + inside.start()..string.start_byte() + inside.end())
}

pub fn holds_jsx(node: Node<'_>) -> bool {
    walk(node, |_| true).any(|node| node.kind().starts_with("jsx_"))
}

fn of_jsx(unit: &Unit<'_>, hole: Node<'_>, is_fresh: &dyn Fn(Node<'_>) -> bool) -> Vec<LineBreak> {
    let source = unit.source;
    let Some(value) = parts(hole)
        .pop()
        .filter(|value| value.kind() != "spread_element")
    else {
        return Vec::new();
    };
    let instead = |node: Node<'_>, text: &str| vec![Edit::replace(node.byte_range(), text)];
    let code = source.of(value);
    if let Some(attribute) = hole
        .parent()
        .filter(|parent| parent.kind() == "jsx_attribute")
    {
        let written = source.of(attribute);
        return if pattern!(r"^(?:on[A-Z]|action=)").is_match(written) {
            vec![LineBreak::handled(
                source.path,
                written,
                instead(value, "() => {}"),
            )]
        } else if pattern!(r"^(?:href|to|src|checked|disabled)=").is_match(written) {
            vec![LineBreak::shown(source.path, written, instead(value, "''"))]
        } else {
            Vec::new()
        };
    }
    let condition = match value.kind() {
        "ternary_expression" => value.child_by_field_name("condition"),
        "binary_expression" if source.field(value, "operator") == "&&" => {
            value.child_by_field_name("left")
        }
        _ => None,
    };
    match condition {
        Some(condition)
            if is_fresh(condition)
                && !pattern!(r"(?i)^!?\w*(?:loading|pending|submitting|saving|busy|error)\w*$")
                    .is_match(source.of(condition)) =>
        {
            let forced = |truth: bool| {
                LineBreak::decided(
                    source.path,
                    source.of(condition),
                    truth,
                    instead(condition, &truth.to_string()),
                )
            };
            vec![forced(true), forced(false)]
        }
        _ if holds_jsx(value) || pattern!(r"(?i)children$|error|^t\(").is_match(code) => Vec::new(),
        _ => vec![LineBreak::shown(
            source.path,
            code,
            instead(value, "'wrong'"),
        )],
    }
}

/// A new term of a condition that asks whose something is. To swap `and` for `or` would be noticed by a test of the other term.
fn of_access_term(unit: &Unit<'_>, joint: Node<'_>, old: &str) -> Option<LineBreak> {
    let source = unit.source;
    let [left, sign, right] = operation(joint)?;
    let neutral = match (sign.kind(), source.language) {
        ("and", Language::Python) => "True",
        ("or", Language::Python) => "False",
        ("&&", _) => "true",
        ("||", _) => "false",
        _ => return None,
    };
    let term = [right, left].into_iter().find(|term| {
        let code = source.of(*term);
        operation(*term)
            .is_some_and(|[_, sign, _]| sign.kind().ends_with("==") || sign.kind() == "!=")
            && pattern!(r"(?i)owner|author(?:_?id)?\b|(?:user|account|tenant)_?id|\.user\b")
                .is_match(code)
            && !pattern!(r#"\b(?:nil|null|None|undefined)\b|["']"#).is_match(code)
            && !old.contains(code)
    })?;
    let code = source.of(term);
    let edits = vec![Edit::replace(term.byte_range(), neutral)];
    Some(LineBreak {
        term: None,
        mutant: Mutant::new(
            source.path,
            format!("made the condition ignore {}", quoted(code)),
            edits,
        ),
        advice: "Try it as someone else, and check that they are kept out.".into(),
        weight: Weight::Decisive,
    })
}

/// A condition of a query that is written in code, or a value of a reply.
fn of_entry(unit: &Unit<'_>, entry: Node<'_>) -> Option<LineBreak> {
    let source = unit.source;
    let written = source.of(entry);
    let holder = entry.parent()?.parent()?;
    let callee = source.field(holder, "function");
    let is_term = pattern!(r"\.(?:filter|filter_by|exclude)$|get_object_or_404$").is_match(callee)
        || source.field(holder, "key") == "where";
    if is_term {
        let end = entry
            .next_sibling()
            .filter(|next| next.kind() == ",")
            .unwrap_or(entry);
        let is_key = pattern!(r"^(?:id|pk|slug)\b").is_match(written);
        return Some(LineBreak::ignored(
            Mutant::new(
                source.path,
                format!("made the query ignore {}", quoted(written)),
                vec![Edit::replace(entry.start_byte()..end.end_byte(), "")],
            ),
            written,
            is_key,
        ));
    }
    let is_replied = |node: Node<'_>| {
        node.kind() == "return_statement"
            || pattern!(r"(?:\.json|JsonResponse|jsonify)$")
                .is_match(source.field(node, "function"))
    };
    let value = entry
        .child_by_field_name("value")
        .filter(|_| entry.kind() == "pair")?;
    let is_computed = pattern!(r"^(?:call|binary_|conditional_|ternary_)").is_match(value.kind())
        && !pattern!(r"(?i)date|time|now|uuid|random|error|message").is_match(written);
    (is_computed
        && ancestors(entry).skip(1).take(2).any(is_replied)
        && parent_kind(holder) != "jsx_attribute")
        .then(|| {
            LineBreak::shown(
                source.path,
                written,
                vec![Edit::replace(value.byte_range(), "\"wrong\"")],
            )
        })
}

/// Whether a line stores or sends something.
fn stores(line: &str, mutant: &Mutant) -> bool {
    let stores = pattern!(
        r"(?x)^(?:await\s+)?[\w.()]*\b(?:save|create|insert|update|delete|remove|send_|send[A-Z]|notify|setItem|[wW]riteFile|appendFile|write_text|write_bytes)\w*\(
        | \b(?:INSERT|UPDATE|DELETE)\s | ^\w+\.\w+\s*=\s*(?:append\(|[\w.]+\.filter\(|\[.*\sfor\s)
        | ^[\w\[\].]+\.\w+\s*(?:\+\+|--|[-+]=)"
    );
    (stores.is_match(line) || stores.is_match(&mutant.what) || marks_a_record(line))
        && !line.contains("EventListener")
}

/// Whether the old code changed the same field in the same way, as it has if a refactor only renames its owner.
fn was_there(line: &str, old: &str, unit: &Unit<'_>) -> bool {
    pattern!(r"^[\w\[\].]+(\.\w+\s*(?:\+\+|--|[-+]?=\s.*))")
        .captures(line)
        .is_some_and(|found| {
            let count = |code: &str| code.matches(&found[1]).count();
            count(old) >= count(unit.source.of(unit.outer))
        })
}

/// Whether the old code chose by the same condition as often, as it has if a refactor only respells the choice.
fn had_the_condition(old: &str, unit: &Unit<'_>, mutant: &Mutant) -> bool {
    let place = mutant.place();
    let condition = unit
        .nodes()
        .filter(|node| node.start_byte() == place)
        .map(|node| unit.source.of(node))
        .next();
    condition.is_some_and(|condition| {
        let count = |code: &str| code.matches(&format!("if {condition}")).count();
        (1..=count(old)).contains(&count(unit.source.of(unit.outer)))
    })
}

/// Whether a line notes on a record what has become of it, such as `order.shipped = true`.
fn marks_a_record(line: &str) -> bool {
    pattern!(r#"^\w+\.(?:(?:\w+ed|[pP]aid|[sS]ent|[dD]one)\s*=\s*(?i:true|false)|(?i:status)\s*=\s*["'])"#)
        .is_match(line)
        && !pattern!(r"^(?:self|this)\.|\.(?:\w*[aA]bled|checked|selected|muted|required)\b").is_match(line)
}

/// A small slip is enough where the line stores something, or is about money or access.
fn of_slip(unit: &Unit<'_>, old: &str, slip: Slip, mutant: &Mutant) -> Option<LineBreak> {
    let text = unit.source.text;
    let start = text[..mutant.place()].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].lines().next()?.trim();
    let both_sides = "Check the exact result, in a case on each side of this line.";
    let (weight, advice) = match slip {
        Slip::Statement if stores(line, mutant) && !was_there(line, old, unit) => (
            Weight::Decisive,
            "Check afterwards that it was really stored or sent.",
        ),
        Slip::Arithmetic | Slip::Logic | Slip::Condition if is_grave(line) => {
            (Weight::Decisive, both_sides)
        }
        Slip::Boundary if is_grave(unit.source.of(unit.outer)) => (Weight::Hint, both_sides),
        Slip::Condition if had_the_condition(old, unit, mutant) => (Weight::Hint, both_sides),
        Slip::Condition => (Weight::Shown, both_sides),
        _ => return None,
    };
    Some(LineBreak {
        term: None,
        mutant: mutant.clone(),
        advice: advice.into(),
        weight,
    })
}
