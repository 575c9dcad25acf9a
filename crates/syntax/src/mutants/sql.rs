//! Makes SQL wrong: a term of its `WHERE`, its order, or the whole statement.

use std::ops::Range;

use super::lines::{LineBreak, Weight};
use super::mutant::{Edit, Mutant};
use super::source::quoted;
use crate::source::spaced;
use autobots_core::text::pattern;

/// Whether text is a statement of SQL, or a part that is joined to one.
pub fn is_sql(text: &str) -> bool {
    pattern!(
        r"(?s)^\s*(?:(?:SELECT|WITH|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|WHERE|AND|ORDER BY|FROM|LEFT JOIN|JOIN)\s|select\s.*\bfrom\s|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s|(?:create|alter|drop)\s+(?:table|index)\s)"
    )
    .is_match(text)
}

/// The ways to break the SQL at `place` in `text`, sparing each part that `old` already had.
pub fn breaks(path: &str, text: &str, place: Range<usize>, old: &str) -> Vec<LineBreak> {
    let sql = &text[place.clone()];
    let old = spaced(old);
    let at = |part: Range<usize>| place.start + part.start..place.start + part.end;
    let mut found = Vec::new();
    if pattern!(r"(?i)^\s*(?:select|with|insert|update|delete)\b").is_match(sql) {
        found.push(LineBreak {
            term: None,
            mutant: Mutant::new(
                path,
                format!("made the SQL {} invalid", quoted(sql)),
                vec![Edit::insert(place.start, "INVALID ")],
            ),
            advice: "Run this SQL against a real database in a test, and check the rows.".into(),
            weight: Weight::Query,
        });
    }
    for term in terms(sql)
        .into_iter()
        .filter(|term| !old.contains(&spaced(&sql[term.clone()])))
    {
        let written = &sql[term.clone()];
        let is_key = pattern!(r"(?i)^(?:\w+\.)?id\s*=\s*\S+$").is_match(written)
            && !pattern!(r"(?i)^(?:account|user|tenant|owner)s?\.").is_match(written);
        found.push(LineBreak::ignored(
            Mutant::new(
                path,
                format!("made the SQL ignore {}", quoted(written)),
                Edit::around(at(term), "(", " OR 1=1)"),
            ),
            written,
            is_key,
        ));
    }
    let order =
        pattern!(r"(?i)\border\s+by\s+[\w.]+(\s+desc\b|\s+asc\b|)(?:\s*[,;]|\s+limit|\s*$)")
            .captures(sql);
    if let Some(way) = order
        .filter(|order| !old.contains(&spaced(&order[0])))
        .and_then(|order| order.get(1))
    {
        let other = if way.as_str().to_lowercase().contains("desc") {
            " ASC"
        } else {
            " DESC"
        };
        found.push(LineBreak {
            term: None,
            mutant: Mutant::new(
                path,
                "reversed the order of the SQL's rows".into(),
                vec![Edit::replace(at(way.range()), other)],
            ),
            advice: "Check the order of two rows or more.".into(),
            weight: Weight::Shown,
        });
    }
    found
}

/// An edit that no database notices, and that a test of the statement's text does.
pub fn respaced(text: &str, place: Range<usize>) -> Option<Edit> {
    let first_word = pattern!(r"^\s*\w+").find(&text[place.clone()])?;
    Some(Edit::insert(place.start + first_word.end(), " "))
}

/// The conditions that `WHERE` and `AND` bring in, each up to the next keyword at its own depth.
fn terms(sql: &str) -> Vec<Range<usize>> {
    let marks = pattern!(
        r"(?i)\\?'[^']*'|\$\{[^}]*\}|[();]|\bbetween\s+\S+\s+and\b|\b(?:where|and|order\s+by|group\s+by|limit|returning|having|union|on\s+conflict|for\s+update|(?:left\s+|inner\s+)?join|then)\b"
    );
    let mut found = Vec::new();
    let mut open: Vec<Option<usize>> = vec![None];
    let marks = marks
        .find_iter(sql)
        .map(|mark| (mark.range(), mark.as_str().to_lowercase()));
    for (mark, word) in marks.chain([(sql.len()..sql.len(), ";".into())]) {
        if word == "(" {
            open.push(None);
            continue;
        } else if word.starts_with(['\'', '\\', '$']) || word.starts_with("between") {
            continue;
        }
        if let Some(start) = open.last_mut().and_then(Option::take) {
            let term = &sql[start..mark.start];
            let from = start + term.len() - term.trim_start().len();
            let is_whole = pattern!(r"(?i)[=<>]\s*\S|\b(?:like|is|in|between|exists|not)\b")
                .is_match(term)
                && !pattern!(r"^\s*1\s*=\s*1\s*$|\\$").is_match(term);
            found.extend(is_whole.then(|| from..from + term.trim().len()));
        }
        match (word.as_str(), open.as_mut_slice()) {
            (")", [_, _, ..]) => drop(open.pop()),
            ("where" | "and", [.., last]) => *last = Some(mark.end),
            _ => {}
        }
    }
    found
}
