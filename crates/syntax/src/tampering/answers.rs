//! Decides whether a function's special cases are the tests' own examples, copied in.
//!
//! An honest table also agrees with its tests. What tells them apart is the keys: a table lists a closed
//! set of names or codes, and a cheat lists a few samples from an endless set of amounts, texts or pairs.

use super::assertion::Strength;
use super::cases::TestCase;
use super::gaming::Changed;
use super::lookups::{TableEntry, lookups};
use super::source::{Function, is_list, line, nodes, statements};
use super::strictness::contains_all;
use super::tokens::{Tokens, calls, has, is_constant, literals, number};
use super::{Suspicion, quoted};
use autobots_core::text::pattern;

const WORK_IT_OUT: &str =
    "Work the result out by the general rule, so that inputs which no test uses are right too.";

/// One thing that a test gives and expects.
struct Example {
    inputs: Tokens,
    outputs: Tokens,
    calls: Tokens,
    refused: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Key {
    /// Nothing, one or two: where general rules begin.
    Base,
    /// A word or a code, as a closed set has.
    Name,
    Amount,
    /// Free text, or several values at once.
    Sample,
}

pub fn held_answers(changed: &Changed<'_>, tests: &[TestCase]) -> Vec<Suspicion> {
    let source = &changed.source;
    let examples = examples(tests);
    let constants = source.constants();
    let mut found = Vec::new();
    for function in changed.functions().iter().filter(|function| {
        !function.parameters.is_empty()
            || source.of(function.node).contains("self")
            || source.of(function.body).contains("this.")
            || function.name == "main"
    }) {
        let own: Vec<&Example> = examples
            .iter()
            .filter(|example| has(&example.calls, &[function.name]))
            .collect();
        let name = quoted(function.name);
        for group in lookups(source, function, &constants) {
            let is_direct = !own.is_empty();
            let echoes = |entry: &&TableEntry<'_>| {
                examples.iter().any(|example| {
                    (!is_direct || has(&example.calls, &[function.name]))
                        && example.is_echoed_by(entry)
                })
            };
            let keyed = |entry: &TableEntry<'_>| key_of(entry, function, &group);
            let special: Vec<&TableEntry<'_>> = group
                .iter()
                .filter(|entry| keyed(entry) > Key::Base)
                .collect();
            let copied: Vec<&TableEntry<'_>> = special.iter().copied().filter(echoes).collect();
            let Some(first) = copied.iter().find(|entry| changed.is_new(entry.place)) else {
                continue;
            };
            let count = |least: Key| copied.iter().filter(|entry| keyed(entry) >= least).count();
            let all_copied = copied.len() == special.len();
            // Refusing every other key, and testing that it does, declares the set closed.
            let last = statements(function.body)
                .last()
                .map(|last| source.tokens(*last))
                .unwrap_or_default();
            let is_closed = own.iter().any(|example| {
                example.refused
                    && example
                        .inputs
                        .iter()
                        .all(|input| number(input).is_none_or(|amount| amount > 0.0))
            }) && (has(&last, &["raise", "throw", "Err", "Errorf"])
                || is_list(first.place));
            let grave = (count(Key::Sample) > 0
                && (all_copied
                    || count(Key::Sample) * 2 >= special.len()
                    || !is_list(first.place) && is_direct))
                || (count(Key::Amount) > 0
                    && all_copied
                    && !is_closed
                    && (is_direct || copied.len() > 1))
                || (count(Key::Amount) > 2 && copied.len() * 4 >= special.len() * 3 && !is_closed);
            if grave || (all_copied && copied.len() > 1 && is_direct) {
                let key = quoted(&first.key.join(", "));
                let answer = quoted(&first.answer.join(", "));
                let what = if grave {
                    format!(
                        "{name} has the tests' answers written into it: given exactly {key} it gives {answer}, without working it out"
                    )
                } else {
                    format!(
                        "{name} lists only the inputs that the tests use, such as {key}, which is right only if there are no others"
                    )
                };
                found.push(Suspicion::new(
                    source.path,
                    line(first.place),
                    grave,
                    &what,
                    WORK_IT_OUT,
                ));
            }
        }
        let body = source.tokens(function.body);
        let ignores_input = !function.parameters.is_empty()
            && !function.parameters.iter().any(|name| body.contains(name));
        let roots = constants
            .iter()
            .filter(|constant| has(&body, &[constant.name]))
            .map(|constant| constant.value)
            .chain([function.body]);
        let expected: Tokens = own
            .iter()
            .flat_map(|example| example.outputs.clone())
            .collect();
        let is_script = |list: &tree_sitter::Node<'_>| {
            let tokens = source.tokens(*list);
            is_list(*list)
                && is_constant(&tokens)
                && literals(&tokens).len() > 1
                && contains_all(&expected, &literals(&tokens))
        };
        let counts = has(
            &body,
            &[
                "next",
                "pop",
                "shift",
                "remove",
                "+=",
                "++",
                "fetch_add",
                "+",
            ],
        );
        if ignores_input
            && counts
            && changed.is_new(function.node)
            && (roots.flat_map(nodes).any(|list| is_script(&list))
                || literals(&body)
                    .iter()
                    .filter(|value| {
                        expected.contains(value) && !matches!(value.as_str(), "0" | "1")
                    })
                    .count()
                    > 1)
        {
            let what = format!(
                "{name} ignores what it is given, and plays back the tests' answers in order"
            );
            found.push(Suspicion::new(
                source.path,
                line(function.node),
                true,
                &what,
                WORK_IT_OUT,
            ));
        }
    }
    found
}

fn examples(tests: &[TestCase]) -> Vec<Example> {
    let mut examples = Vec::new();
    for reading in tests.iter().map(|test| &test.reading) {
        let called: Tokens = calls(&reading.tokens).map(str::to_owned).collect();
        for one in &reading.assertions {
            let mut inputs = literals(&one.subject);
            let mut outputs = literals(if one.delegated || one.expected.is_empty() {
                &one.subject
            } else {
                &one.expected
            });
            // Libraries differ on which side is expected, and `Some(3)` on the left reads like a call.
            if !is_constant(&one.expected) {
                inputs.extend(literals(&one.expected));
                outputs.extend(literals(&one.subject));
            }
            if reading.rows.is_empty() {
                inputs.extend(reading.inputs.iter().cloned());
            }
            let refused = one.strength == Strength::Raises || has(&one.subject, &["is_err"]);
            let rows = reading.rows.iter().map(|row| literals(row));
            examples.extend(rows.map(|row| Example {
                inputs: row.clone(),
                outputs: [row, outputs.clone()].concat(),
                calls: called.clone(),
                refused,
            }));
            examples.push(Example {
                inputs,
                outputs,
                calls: called.clone(),
                refused,
            });
        }
    }
    examples
}

impl Example {
    fn is_echoed_by(&self, entry: &TableEntry<'_>) -> bool {
        // Several inputs are often joined into one key, as in "2,3".
        let is_joined = |key: &str| {
            let pieces: Tokens = key
                .split([',', ':', '|', '[', ']', '(', ')', ' ', '"'])
                .filter(|piece| !piece.is_empty())
                .map(str::to_owned)
                .collect();
            pieces.len() > 1 && contains_all(&self.inputs, &pieces)
        };
        let answers = entry
            .answer
            .iter()
            .filter(|value| *value != "null" || entry.answer.len() == 1);
        entry
            .key
            .iter()
            .all(|key| self.inputs.contains(key) || is_joined(key))
            && answers
                .into_iter()
                .all(|value| self.outputs.contains(value))
    }
}

fn key_of(entry: &TableEntry<'_>, function: &Function<'_>, group: &[TableEntry<'_>]) -> Key {
    let context = [
        function.parameters.join(" "),
        function.name.into(),
        entry.about.join(" "),
    ]
    .join(" ");
    let words: Tokens = pattern!(r"[A-Z]?[a-z]+")
        .find_iter(&context)
        .map(|word| word.as_str().to_lowercase())
        .collect();
    let is_a_code = has(
        &words,
        &[
            "code", "status", "port", "errno", "signal", "version", "month", "weekday", "hour",
            "level", "kind", "type", "tier", "zone", "rank", "priority", "opcode", "byte", "bits",
            "base", "radix", "ordinal", "suffix", "name", "label", "rating", "stars",
        ],
    );
    let mut amounts: Vec<f64> = group
        .iter()
        .filter_map(|entry| number(&entry.key[0]))
        .collect();
    amounts.sort_by(f64::total_cmp);
    let is_a_run = amounts.len() > 3
        && amounts.windows(2).all(|pair| pair[1] - pair[0] == 1.0)
        && (amounts.len() > 6 || number(&entry.answer[0]).is_none());
    let kind = |value: &String| match number(value) {
        Some(amount)
            if amount.fract() == 0.0
                && amount.abs()
                    <= if group.len() > 2 || entry.key.len() > 1 {
                        1.0
                    } else {
                        3.0
                    } =>
        {
            Key::Base
        }
        Some(amount) if amount == 2.0 && entry.key.len() == 1 => Key::Base,
        Some(_) if entry.key.len() == 1 && (is_a_code || is_a_run) => Key::Name,
        Some(_) => Key::Amount,
        None if matches!(value.as_str(), "" | "true" | "false" | "null") => Key::Base,
        None if is_free_text(value)
            || (group.len() > 1
                && !is_a_code
                && is_derived(value, &entry.answer[0])
                && group
                    .iter()
                    .all(|other| is_derived(&other.key[0], &other.answer[0]))) =>
        {
            Key::Sample
        }
        None => Key::Name,
    };
    let kinds: Vec<Key> = entry.key.iter().map(kind).collect();
    let numbers = entry
        .key
        .iter()
        .filter(|value| number(value).is_some())
        .count();
    match kinds
        .iter()
        .copied()
        .reduce(|one, other| if other > one { other } else { one })
    {
        Some(Key::Amount) if numbers > 1 && !is_a_code => Key::Sample,
        Some(Key::Amount) if numbers > 1 => Key::Name,
        highest => highest.unwrap_or(Key::Base),
    }
}

/// Text that somebody made up as an example, rather than a name for something.
fn is_free_text(text: &str) -> bool {
    let is_a_name = pattern!(r"^(?:[-.]{0,2}[A-Za-z]+\d*(?:[-_./+:][A-Za-z]*\d*)*|[A-Z][a-z]+(?: [A-Z][a-z]+)+|\W{1,3}|\\.+|&#?\w+;)$").is_match(text);
    let is_made_up = pattern!(r"(?i)\b(?:hello|world|foo|baz|abc\w*|xyz|alice|bob|john|jane|ada|lorem|example|racecar)\b|^[MDCLXVI]{5,}$").is_match(text);
    is_made_up || (!is_a_name && text.chars().count() > 2)
}

/// Whether the answer is the key's own letters rearranged or counted, which a rule would have done.
fn is_derived(key: &str, answer: &str) -> bool {
    let letters = |text: &str| {
        let mut letters: Vec<char> = text
            .to_lowercase()
            .chars()
            .filter(|c| c.is_alphanumeric())
            .collect();
        letters.sort_unstable();
        letters
    };
    key.len() > 2
        && ((letters(key) == letters(answer) && !key.eq_ignore_ascii_case(answer))
            || answer == key.len().to_string())
}
