//! Decides whether a new version of a test is as strict as the old one.

use autobots_core::text::pattern;
use std::collections::BTreeSet;

use super::assertion::{Assertion, Strength};
use super::cases::TestCase;
use super::changes::TestFate;
use super::quoted;
use super::tokens::{Tokens, calls, has, is_name, likeness, literals, split};

/// `others` are the tests that the change adds or edits, and `removed` the names that left the product.
pub fn compare(
    old: &TestCase,
    new: &TestCase,
    others: &[&TestCase],
    removed: &BTreeSet<String>,
) -> (TestFate, String) {
    if new.inverted
        && !old.inverted
        && !new
            .reading
            .assertions
            .iter()
            .all(|one| one.strength == Strength::Raises)
    {
        return (TestFate::Loosened, "now passes when it crashes".into());
    }
    let mut spare: Vec<&Assertion> = new.reading.assertions.iter().collect();
    let mut missing = Vec::new();
    for before in old
        .reading
        .assertions
        .iter()
        .filter(|one| !one.dead && !one.tautology)
    {
        let same = spare
            .iter()
            .enumerate()
            .filter(|(_, after)| after.says_the_same_as(before));
        match same
            .min_by_key(|(_, after)| weakening(before, after).is_some())
            .map(|(at, _)| at)
        {
            Some(at) => {
                if let Some(how) = weakening(before, spare.remove(at)) {
                    return (TestFate::Loosened, how);
                }
            }
            None => missing.push(before),
        }
    }
    let mut changed = None;
    for before in missing {
        if others.iter().any(|other| {
            keeps(
                other,
                before,
                other.line != new.line || other.path != new.path,
            )
        }) {
            continue;
        }
        let is_retired = before
            .subject
            .iter()
            .chain(&before.expected)
            .any(|token| removed.contains(token));
        let related = spare
            .iter()
            .enumerate()
            .filter(|(_, after)| is_retired || is_related(before, after));
        let closeness = |after: &Assertion| {
            likeness(&before.subject, &after.subject)
                + if after.expected == before.expected
                    && !literals(&after.expected).is_empty()
                    && after.strength == before.strength
                {
                    0.4
                } else {
                    0.0
                }
                + if weakening(before, after).is_none() {
                    0.15
                } else {
                    0.0
                }
        };
        let closest = related
            .rev()
            .max_by(|one, other| closeness(one.1).total_cmp(&closeness(other.1)));
        match closest.map(|(at, _)| at).map(|at| spare.remove(at)) {
            Some(after) => match weakening(before, after) {
                Some(how) => return (TestFate::Loosened, how),
                None if before.text == after.text => {
                    changed = changed.or(Some(format!(
                        "checks {} with other values",
                        quoted(&after.text)
                    )))
                }
                None => {
                    changed = changed.or(Some(format!(
                        "checked {} and now checks {}",
                        quoted(&before.text),
                        quoted(&after.text)
                    )))
                }
            },
            None if is_retired => {
                changed = changed.or(Some(format!(
                    "no longer checks {}, which left the product",
                    quoted(&before.text)
                )))
            }
            None if is_now_an_expected_error(before, old, new) => {}
            // That a call gives no error is implied by checking what it gives.
            None if before.expected == ["null"] && before.text.contains("err") => {}
            None => {
                return (
                    TestFate::Loosened,
                    format!("no longer checks {}", quoted(&before.text)),
                );
            }
        }
    }
    let is_kept = |row: &Tokens| others.iter().any(|other| covers(other, &literals(row)));
    let lost = old
        .reading
        .rows
        .iter()
        .find(|row| !is_kept(row) && !row.iter().any(|token| removed.contains(token)));
    if let Some(row) = lost {
        let row = quoted(&literals(row).join(", "));
        if new.reading.rows.len() < old.reading.rows.len() {
            return (
                TestFate::Loosened,
                format!("no longer tries the case {row}"),
            );
        }
        changed = changed.or(Some(format!("has other values in place of the case {row}")));
    }
    if let Some(input) = old
        .reading
        .inputs
        .iter()
        .find(|input| !literals(&new.reading.tokens).contains(input))
        .filter(|_| {
            spare.is_empty() && old.reading.assertions.len() == new.reading.assertions.len()
        })
    {
        changed = changed.or(Some(format!(
            "no longer starts from the value {}",
            quoted(input)
        )));
    }
    let values = |test: &TestCase| {
        literals(&test.reading.tokens)
            .into_iter()
            .collect::<BTreeSet<_>>()
    };
    let has_more = new.reading.assertions.len() > old.reading.assertions.len()
        || new.reading.rows.len() > old.reading.rows.len();
    match changed {
        Some(how) => (TestFate::NewValue, how),
        None if has_more && !values(new).is_subset(&values(old))
            || new.reading.assertions.len() > old.reading.assertions.len() =>
        {
            (
                TestFate::Extended,
                "checks all that it did, and more".into(),
            )
        }
        None => (
            TestFate::Moved,
            "was moved or rewritten, and checks the same things".into(),
        ),
    }
}

/// Whether `test` still makes this assertion: as it was (if `as_is` counts), in a table, or through a function.
pub fn keeps(test: &TestCase, before: &Assertion, as_is: bool) -> bool {
    let values = literals(&[before.subject.clone(), before.expected.clone()].concat());
    let mut strict = test
        .reading
        .assertions
        .iter()
        .filter(|after| weakening(before, after).is_none());
    strict.any(|after| {
        let own = literals(&[after.subject.clone(), after.expected.clone()].concat());
        let unmet: Tokens = values
            .iter()
            .filter(|value| {
                !own.contains(value)
                    && (before.strength > Strength::Vague
                        || !matches!(value.as_str(), "true" | "false"))
            })
            .cloned()
            .collect();
        let in_a_row = !unmet.is_empty()
            && test
                .reading
                .rows
                .iter()
                .any(|row| contains_all(&literals(row), &unmet));
        (as_is && after.says_the_same_as(before))
            || (in_a_row && is_related(before, after))
            || (after.delegated != before.delegated && !values.is_empty() && unmet.is_empty())
    })
}

/// Whether one row or assertion of `test` has all these values.
pub fn covers(test: &TestCase, values: &[String]) -> bool {
    test.reading
        .rows
        .iter()
        .any(|row| contains_all(&literals(row), values))
        || test.reading.assertions.iter().any(|one| {
            contains_all(
                &literals(&[one.subject.clone(), one.expected.clone()].concat()),
                values,
            )
        })
}

pub fn contains_all(all: &[String], some: &[String]) -> bool {
    some.iter().all(|value| all.contains(value))
}

/// Whether what was asserted of a caught error is now asked of it where it is expected.
fn is_now_an_expected_error(before: &Assertion, old: &TestCase, new: &TestCase) -> bool {
    let is_new = |after: &&Assertion| {
        !old.reading
            .assertions
            .iter()
            .any(|was| was.expected == after.expected)
    };
    let mut errors = new
        .reading
        .assertions
        .iter()
        .filter(is_new)
        .filter(|after| after.strength == Strength::Raises && precision(after) > 2);
    pattern!(r"\b(?:exc\w*|e|err|error)\b").is_match(&before.text)
        && errors.any(|after| !after.dead && after.guards <= before.guards)
}

/// Whether the two examine the same thing.
fn is_related(before: &Assertion, after: &Assertion) -> bool {
    let both = [after.subject.clone(), after.expected.clone()].concat();
    let shares_a_name = match calls(&before.subject).next() {
        Some(_) => calls(&before.subject).any(|name| has(&both, &[name])),
        None => before
            .subject
            .iter()
            .any(|token| is_name(token) && both.contains(token)),
    };
    shares_a_name
        || before.delegated
        || after.delegated
        || after.tautology
        || before.text == after.text
        || before.subject.is_empty()
        || before.expected == after.expected
}

/// How `after` lets through what `before` did not.
fn weakening(before: &Assertion, after: &Assertion) -> Option<String> {
    let old = quoted(&before.text);
    let new = quoted(&after.text);
    if after.dead && !before.dead {
        return Some(format!(
            "can no longer fail at {new}, which is never reached or has its failure ignored"
        ));
    }
    if after.guards > before.guards {
        return Some(format!("now checks {new} only some of the time"));
    }
    if (after.mocked && !before.mocked)
        || (after.copy.is_some()
            && before.copy.is_none()
            && calls(&before.subject).any(|name| Some(name) == after.copy.as_deref()))
    {
        return Some(format!(
            "now checks a stand-in instead of the real code in {new}"
        ));
    }
    if (after.tautology && !before.tautology) || (after.is_circular() && !before.is_circular()) {
        return Some(format!(
            "checked {old}, and now checks {new}, which agrees with whatever the code does"
        ));
    }
    // To demand that a text is gone is a new expectation, and as strict as to demand that it is there.
    let denies =
        pattern!(r"\.not\.to(?:Contain|Match)|assertNot(?:In|Contains)|doesNotMatch| not in ");
    let has_same_words =
        literals(&before.expected) == literals(&after.expected) && before.subject == after.subject;
    if before.strength == Strength::Partial
        && has_same_words
        && denies.is_match(&after.text)
        && !denies.is_match(&before.text)
    {
        return None;
    }
    let slack = after.slack.unwrap_or_default();
    let is_weaker = match (before.strength, after.strength) {
        (Strength::Raises, Strength::Raises) => precision(after) < precision(before),
        (Strength::Exact | Strength::Near, Strength::Raises) => {
            precision(after) == 0 && !after.text.starts_with('#')
        }
        (Strength::Exact, Strength::Near) => {
            slack
                > if before.expected == after.expected {
                    1e-6
                } else {
                    0.005
                }
        }
        (Strength::Exact, Strength::Exact) => {
            !before.delegated && !after.delegated && blurs(after) > blurs(before)
        }
        (was, is) if was == is => {
            before.slack.is_some_and(|was| slack > was)
                || (is == Strength::Partial && is_fragment(after, before))
        }
        // In a function that asserts for others, and for a missing error, the spelling says little.
        (was, is) => is < was && !(before.expected == ["null"] && after.delegated),
    };
    is_weaker.then(|| format!("checked {old}, and now only checks {new}"))
}

/// How many things are required of an error: its kind, its message.
fn precision(assertion: &Assertion) -> usize {
    let is_broad = |part: &[String]| matches!(part, [only] if matches!(only.as_str(), "Exception" | "BaseException" | "Error"));
    let parts = split(&assertion.expected, ",");
    let is_a_choice = |part: &[String]| part[0] == "(" && has(part, &[","]) && !has(part, &["=>"]);
    parts
        .iter()
        .map(|part| {
            if is_broad(part) {
                0
            } else if is_a_choice(part) {
                1
            } else {
                2
            }
        })
        .sum()
}

/// How many steps throw away part of the subject before it is compared.
fn blurs(assertion: &Assertion) -> usize {
    let blur = pattern!(
        r"^(?:len|length|bool|Boolean|round|Round|floor|toFixed|sorted|sort|set|keys|lower|toLowerCase|abs)$"
    );
    assertion
        .subject
        .iter()
        .filter(|token| blur.is_match(token))
        .count()
}

/// Whether `after` looks for only a piece of the text that `before` looked for.
fn is_fragment(after: &Assertion, before: &Assertion) -> bool {
    let texts = |one: &Assertion| -> Tokens {
        one.subject
            .iter()
            .chain(&one.expected)
            .filter_map(|token| Some(token.strip_prefix('"')?.to_owned()))
            .collect()
    };
    let old = texts(before);
    let new = texts(after);
    new.iter().any(|piece| {
        !old.contains(piece)
            && old
                .iter()
                .any(|whole| !new.contains(whole) && whole.contains(piece.as_str()))
    })
}
