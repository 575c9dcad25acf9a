//! Tells a change that evidently alters behaviour from one that could be a refactor.
//!
//! In doubt it says `Rewritten`: claiming behaviour for a refactor would be a false alarm.

use super::Novelty;
use super::comparison::Comparison;
use super::inert::{call_with_logged_error, is_error};
use super::pairing::{Change, Pairing};
use super::source::quoted;
use super::tokens::{Class, Token};
use super::units::Unit;
use super::words::words;
use crate::FileChange;
use autobots_core::text::pattern;
use regex::Regex;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

/// Decorators that a refactor adds.
static HARMLESS: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"cache|method|property|override|final|wraps"));
/// Words that a refactor adds without adding behaviour.
const GLUE: &str = "= := & * else return self this Self new async function move ref as clone \
    to_string to_owned into iter as_str as_ref None undefined from Field";

/// Decides the [`Novelty`] of each changed unit, from what the whole change adds and removes.
pub struct Judge<'a> {
    pairing: &'a Pairing<'a>,
    /// Every word and number on the old side.
    known: HashSet<String>,
    comparisons: Vec<Comparison>,
    /// How many more of each token the change leaves than it found.
    growth: HashMap<&'a str, isize>,
    /// Tokens that some unit gave up.
    lost: HashSet<&'a str>,
}

impl<'a> Judge<'a> {
    pub fn new(pairing: &'a Pairing<'a>, unparsed: &[&FileChange]) -> Self {
        let tokens = pairing.old.iter().flat_map(|unit| &unit.tokens);
        let texts = tokens.map(|token| token.text.as_str());
        let texts = texts.chain(unparsed.iter().filter_map(|file| file.old.as_deref()));
        let mut growth = count_words(
            pairing.changes().map(|change| change.new),
            pairing.disturbed(),
        );
        growth.retain(|_, more| *more != 0);
        let mut lost = HashSet::new();
        for old in pairing.disturbed() {
            let heirs = pairing
                .changes()
                .filter(|c| c.old.is_some_and(|o| std::ptr::eq(o, old)));
            let counts = count_words(heirs.map(|change| change.new), [old].into_iter());
            lost.extend(
                counts
                    .into_iter()
                    .filter(|(_, more)| *more < 0)
                    .map(|(text, _)| text),
            );
        }
        Self {
            pairing,
            known: texts.flat_map(words).collect(),
            comparisons: pairing.old.iter().flat_map(Comparison::all_in).collect(),
            growth,
            lost,
        }
    }

    pub fn novelty(&self, change: Change<'_>) -> Novelty {
        let Change { old, new } = change;
        let Some(old) = old else {
            return if self.was_extracted(new) {
                Novelty::Rewritten
            } else {
                Novelty::New
            };
        };
        self.loss(change)
            .or_else(|| self.substitution(old, new))
            .or_else(|| self.addition(old, new))
            .or_else(|| new_decorator(old, new))
            .or_else(|| self.new_value(new))
            .or_else(|| self.new_comparison(new))
            .or_else(|| self.new_condition(new))
            .map_or(Novelty::Rewritten, Novelty::Behaviour)
    }

    /// An error or a condition that the unit had, and the change has dropped.
    pub fn loss(&self, Change { old, new }: Change<'_>) -> Option<String> {
        self.lost_error(old?, new)
            .or_else(|| swallowed_error(old?, new))
            .or_else(|| self.lost_condition(old?, new))
    }

    fn was_extracted(&self, new: &Unit<'_>) -> bool {
        let telling = |t: &&Token| t.class != Class::Keyword && !new.binds(t) && !is_glue(t);
        let was_there = |token: &&&Token| {
            self.lost.contains(token.text.as_str())
                || (token.class == Class::Text && !self.lost.is_empty() && self.is_known(token))
        };
        let tokens: Vec<&Token> = new.content().filter(telling).collect();
        let is_used = || {
            let mut changes = self.pairing.changes();
            changes
                .any(|change| !std::ptr::addr_eq(change.new, new) && change.new.mentions(&new.name))
        };
        // A name for something else that the change adds says nothing either way.
        let weighed = tokens
            .iter()
            .filter(|t| !t.is_name() || !self.pairing.was_added(&t.text));
        let kept = weighed.clone().filter(was_there).count();
        let all = weighed.count();
        kept > 0
            && kept * 10 >= all * 6
            && is_used()
            && self.new_value(new).is_none()
            && self.new_comparison(new).is_none()
    }

    /// The same shape, with another operator, value or name in it.
    fn substitution(&self, old: &Unit<'_>, new: &Unit<'_>) -> Option<String> {
        if old.tokens.len() != new.tokens.len() {
            return None;
        }
        let differences: Vec<_> = self.pairing.differences(old, new).collect();
        let fits = |a: &Token, b: &Token| {
            let is_value = |token: &Token| token.is_literal() || token.class == Class::Name;
            (a.class == b.class && a.class != Class::Structure) || (is_value(a) && is_value(b))
        };
        if !differences.iter().all(|(_, a, b)| fits(a, b)) || is_reordering(&differences, new) {
            return None;
        }
        let (_, was, is) = differences.into_iter().find(|(_, a, b)| {
            // A name for the old value, or for code that did the same, may stand in for it.
            let stands_in = (b.is_name() && self.pairing.was_added(&b.text) && !new.binds(b))
                || (a.is_name() && self.pairing.was_removed(&a.text) && !old.binds(a))
                || (a.is_literal() && b.is_name() && !new.binds(b))
                || (b.is_literal() && a.is_name() && !old.binds(a));
            !stands_in && plain(a) != plain(b)
        })?;
        let was = &old.source.text[was.range.clone()];
        let is = &new.source.text[is.range.clone()];
        Some(format!("{} became {}", quoted(was), quoted(is)))
    }

    /// All that was there still is, in order, with more among it.
    fn addition(&self, old: &Unit<'_>, new: &Unit<'_>) -> Option<String> {
        let counts = |token: &&Token| token.class != Class::Label;
        let mut wanted = old.content().filter(counts).peekable();
        let added: Vec<&Token> = new
            .content()
            .filter(counts)
            .filter(|token| wanted.next_if(|next| next.text == token.text).is_none())
            .collect();
        if wanted.next().is_some() {
            return None;
        }
        let first = added.iter().find(|token| {
            let is_new_variable = new.binds(token) && !old.binds(token);
            let moved_here = self
                .growth
                .get(token.text.as_str())
                .is_none_or(|&more| more < 0);
            let multiplies =
                token.text == "*" && new.source.text[token.range.end..].starts_with(' ');
            (multiplies || !is_glue(token)) && !is_new_variable && !moved_here
        })?;
        let line = new.source.text.lines().nth(first.row)?;
        Some(format!("code was added in {}", quoted(line)))
    }

    fn is_known(&self, token: &Token) -> bool {
        words(&token.text)
            .all(|word| matches!(&*word, "0" | "1" | "tmp" | "temp") || self.known.contains(&word))
    }

    fn new_value(&self, new: &Unit<'_>) -> Option<String> {
        let (_, value) = new
            .content()
            .zip(new.content().skip(1))
            .find(|(before, token)| {
                matches!(token.class, Class::Number | Class::Text)
                    && before.text != "expect"
                    && !self.is_known(token)
            })?;
        let written = &new.source.text[value.range.clone()];
        Some(format!("the value {} is new", quoted(written)))
    }

    fn new_comparison(&self, new: &Unit<'_>) -> Option<String> {
        let mut found = Comparison::all_in(new).into_iter();
        let novel = found.find(|comparison| comparison.is_new_beside(&self.comparisons))?;
        Some(format!("the comparison {} is new", quoted(&novel.written)))
    }

    /// One choice more than there was, made on a variable that the old code did not have.
    fn new_condition(&self, new: &Unit<'_>) -> Option<String> {
        self.growth.get("if").filter(|more| **more > 0)?;
        let is_new_state = |token: &Token| {
            token.class == Class::Name
                && !new.binds(token)
                && self.pairing.was_added(&token.text)
                && token.text.contains(char::is_lowercase)
                && !new.source.text[token.range.end..].starts_with('(')
        };
        let choices = new.nodes().filter(|node| node.kind() == "if_statement");
        let condition = choices
            .filter_map(|choice| choice.child_by_field_name("condition"))
            .find(|condition| {
                let place = condition.byte_range();
                new.content()
                    .any(|token| place.contains(&token.range.start) && is_new_state(token))
            })?;
        Some(format!(
            "the condition {} is new",
            quoted(new.source.of(condition))
        ))
    }

    /// A bound, a refusal, or a field that rows or users were chosen by, that nothing changed or called has any more.
    fn lost_condition(&self, old: &Unit<'_>, new: &Unit<'_>) -> Option<String> {
        let called = self
            .pairing
            .new
            .iter()
            .filter(|unit| new.mentions(&unit.name));
        let heirs = Vec::from_iter(
            self.pairing
                .changes()
                .map(|change| change.new)
                .chain(called),
        );
        let still_says = |words: &dyn Fn(&str) -> bool| {
            heirs.iter().any(|unit| words(unit.source.of(unit.outer)))
        };
        // It may have gone to a function in a file that did not change.
        let calls_anew = new
            .nodes()
            .filter(|node| node.kind().starts_with("call"))
            .any(|call| {
                let callee = new.source.field(call, "function");
                !callee.contains('.')
                    && !old.mentions(callee)
                    && !pattern!(r"^(?:[A-Z]\w*|bool|str|int|len|sum|list)$").is_match(callee)
                    && heirs.iter().all(|unit| unit.name != callee)
            });
        let has_bound = heirs
            .iter()
            .any(|unit| Comparison::all_in(unit).iter().any(Comparison::orders))
            || still_says(&|code| {
                pattern!(r"(?i)\b(?:min|max|clamp)\b|__[gl]te?\b|\bwhere\b").is_match(code)
            });
        let bound = Comparison::all_in(old)
            .into_iter()
            .find(|it| it.is_bound() && !has_bound);
        let terms = pattern!(
            r"\.(?:filter|exclude|filter_by)\(((?:[^()]|\([^()]*\))*=(?:[^()]|\([^()]*\))*)\)|(?:\bWHERE|\bAND)\s+(?:\w+\.)?(\w+)|(?:&&|\band)\s+(?:!|not\s+)?\w+\.(\w+)\b[^(.]"
        );
        let terms = terms.captures_iter(old.source.of(old.outer));
        let terms = terms.filter_map(|found| Some(found.iter().flatten().last()?.as_str()));
        let named = pattern!(r"^(\w+)$|(?:^|,)\s*([a-z]+)\w*=[^=>]");
        let mut fields = terms
            .flat_map(|term| named.captures_iter(term))
            .filter_map(|found| Some(found.iter().flatten().last()?.as_str()));
        let field = fields.find(|field| {
            *field != "length"
                && !self.pairing.was_removed(field)
                && !still_says(&|code| code.contains(field))
        });
        let denies = pattern!(r"\b40[13]\b|\w*(?:Forbidden|Unauthorized)");
        let denial = denies
            .find(old.source.of(old.outer))
            .map(|found| found.as_str());
        let field = field.or(denial.filter(|denial| !still_says(&|code| code.contains(denial))));
        let terms_in = |unit: &Unit<'_>| {
            let joins = |it: &&Token| {
                matches!(
                    &*it.text,
                    "&&" | "||" | "and" | "or" | "if" | "?" | "in" | "includes"
                )
            };
            unit.content().filter(joins).count()
        };
        let helpers = self
            .pairing
            .new
            .iter()
            .filter(|unit| unit.node != new.node && new.mentions(&unit.name));
        let lets_more_in = pattern!(
            r"(?i:admin|authori[sz]|authentic|permi|owner|staff|allowed)|^(?:can|may)[A-Z_]"
        )
        .is_match(&old.name)
            && terms_in(old) > terms_in(new) + helpers.map(terms_in).sum::<usize>();
        let lost = bound.map(|it| it.written).or(field.map(str::to_owned));
        let lost = lost.map(|it| format!("the condition on {} was removed", quoted(&it)));
        lost.or(lets_more_in.then(|| "it decides on access, and now asks less".into()))
            .filter(|_| !calls_anew)
    }

    /// An error that is now raised neither here, nor by anything changed or called.
    fn lost_error(&self, old: &Unit<'_>, new: &Unit<'_>) -> Option<String> {
        let changed = || self.pairing.changes().map(|change| change.new);
        let before: usize = self
            .pairing
            .disturbed()
            .map(|unit| errors(unit).len())
            .sum();
        if changed().map(|unit| errors(unit).len()).sum::<usize>() >= before {
            return None;
        }
        let called = self
            .pairing
            .new
            .iter()
            .filter(|unit| new.mentions(&unit.name));
        let heirs: Vec<&Unit<'_>> = changed().chain(called).collect();
        let (error, _) = errors(old).into_iter().find(|(_, sign)| {
            !heirs
                .iter()
                .any(|unit| unit.content().any(|token| written(unit, token) == *sign))
        })?;
        Some(format!("{} was removed", quoted(error)))
    }
}

/// A call whose error the unit returned, and now only logs.
fn swallowed_error(old: &Unit<'_>, new: &Unit<'_>) -> Option<String> {
    let logged = |unit: &Unit<'_>| -> Vec<String> {
        let calls = unit
            .nodes()
            .filter_map(|node| call_with_logged_error(unit.source, node));
        calls.map(|call| unit.source.of(call).to_owned()).collect()
    };
    let was = old.source.of(old.outer);
    let was_heeded = |call: &String| {
        (was.contains(&format!("return {call}")) || was.contains(&format!("err := {call}")))
            && !logged(old).contains(call)
    };
    let call = logged(new).into_iter().find(was_heeded)?;
    Some(format!("an error of {} is now only logged", quoted(&call)))
}

fn new_decorator(old: &Unit<'_>, new: &Unit<'_>) -> Option<String> {
    let decorators = |unit: &Unit<'_>| -> Vec<String> {
        let found = unit.nodes().filter(|node| node.kind() == "decorator");
        let texts = found.map(|node| unit.source.of(node));
        texts
            .filter(|text| !HARMLESS.is_match(text))
            .map(quoted)
            .collect()
    };
    let was = decorators(old);
    let is = decorators(new);
    let added = is
        .iter()
        .find(|text| is.len() > was.len() && !was.contains(text))?;
    Some(format!("{added} was added"))
}

/// Each error that a unit raises, and the token that best tells it from others.
fn errors<'a>(unit: &'a Unit<'_>) -> Vec<(&'a str, &'a str)> {
    let raised = unit.nodes().filter(|node| is_error(unit.source, *node));
    raised
        .filter_map(|node| {
            let inside = || {
                unit.content()
                    .filter(|t| node.byte_range().contains(&t.range.start))
            };
            let message = inside().find(|token| token.class == Class::Text);
            let kind = inside()
                .skip(1)
                .filter(|t| t.is_name() && !unit.binds(t))
                .last();
            let keyword = inside().next().filter(|t| t.class == Class::Keyword);
            Some((
                unit.source.of(node),
                written(unit, message.or(kind).or(keyword)?),
            ))
        })
        .collect()
}

/// A token's own words, which its `text` leaves out where they are only wording.
fn written<'a>(unit: &Unit<'a>, token: &Token) -> &'a str {
    unit.source.text[token.range.clone()].trim_matches(['"', '\'', '`'])
}

/// The same tokens in another order, unless just two swapped places where order matters.
fn is_reordering(differences: &[(usize, &Token, &Token)], new: &Unit<'_>) -> bool {
    let unsided = |token: &Token| plain(token).replace('>', "<");
    let mut was: Vec<_> = differences.iter().map(|(_, a, _)| unsided(a)).collect();
    let mut is: Vec<_> = differences.iter().map(|(_, _, b)| unsided(b)).collect();
    let moved = was != is;
    was.sort();
    is.sort();
    match differences {
        [(first, ..), (second, ..)] if moved && was == is => {
            let between = &new.tokens[first + 1..*second];
            let commutes = |t: &Token| {
                matches!(
                    &*plain(t),
                    "+" | "*" | "==" | "!=" | "&&" | "||" | "and" | "or"
                )
            };
            new.tokens[*first].row != new.tokens[*second].row || between.iter().any(commutes)
        }
        // Swapping the arms of an `if` also turns its comparison round.
        _ if differences.len() > 2 => {
            let values = |side: Vec<String>| -> Vec<String> {
                side.into_iter()
                    .filter(|t| !matches!(&**t, "<" | "<=" | "==" | "!="))
                    .collect()
            };
            let was = values(was);
            !was.is_empty() && was == values(is)
        }
        _ => false,
    }
}

/// The token, with spellings that seldom differ in effect made one.
fn plain(token: &Token) -> String {
    match (token.class, token.text.as_str()) {
        (Class::Operator, "===" | "is") => "==".into(),
        (Class::Operator, "!==") => "!=".into(),
        (Class::Operator, ":=") => "=".into(),
        (Class::Number, text) => words(text).collect(),
        (_, text) => text.into(),
    }
}

fn is_glue(token: &Token) -> bool {
    token.class != Class::Text && GLUE.split(' ').any(|word| word == token.text)
}

fn count_words<'a, 'b: 'a, 'c: 'a>(
    new: impl Iterator<Item = &'a Unit<'b>>,
    old: impl Iterator<Item = &'a Unit<'c>>,
) -> HashMap<&'a str, isize> {
    let mut counts = HashMap::new();
    let gained = new.flat_map(|unit| &unit.tokens).map(|token| (token, 1));
    for (token, step) in gained.chain(old.flat_map(|unit| &unit.tokens).map(|token| (token, -1))) {
        *counts.entry(token.text.as_str()).or_default() += step;
    }
    counts
}
