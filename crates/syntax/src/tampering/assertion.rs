//! One assertion, reduced to what it examines, what it expects and how strictly, whichever library spells it.

use super::tokens::{
    Tokens, bare, calls, find, has, inside, is_constant, last_call, number, split, unqualified,
};
use autobots_core::text::pattern;
use regex::Regex;

/// How much an assertion pins down, from the weakest to the strictest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Truthy, of some type, or anything but one value.
    #[default]
    Vague,
    /// Contains, matches, or is above or below.
    Partial,
    Raises,
    Near,
    Exact,
}

/// One assertion of a test, in a form that can be compared across versions and libraries.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Assertion {
    pub text: String,
    pub subject: Tokens,
    pub expected: Tokens,
    pub strength: Strength,
    /// A tolerance or a bound: the larger, the more it lets through.
    pub slack: Option<f64>,
    /// How many conditions can keep it from being reached.
    pub guards: usize,
    /// It is never reached, or its failure is caught and dropped.
    pub dead: bool,
    /// It holds whatever the product does.
    pub tautology: bool,
    /// The subject is a mock.
    pub mocked: bool,
    /// The subject is this function of the test file itself.
    pub copy: Option<String>,
    /// It is a call to a function that does the asserting.
    pub delegated: bool,
}

impl Assertion {
    pub fn new(strength: Strength, subject: &[String], expected: &[String]) -> Self {
        let mut subject = bare(subject);
        let mut expected = bare(expected);
        if is_constant(subject) && !expected.is_empty() && !is_constant(expected) {
            std::mem::swap(&mut subject, &mut expected);
        }
        Self {
            subject: subject.to_vec(),
            expected: expected.to_vec(),
            strength,
            ..Self::default()
        }
    }

    pub fn says_the_same_as(&self, other: &Self) -> bool {
        (self.strength, self.slack) == (other.strength, other.slack)
            && unqualified(&self.subject) == unqualified(&other.subject)
            && unqualified(&self.expected) == unqualified(&other.expected)
    }

    fn with_slack(self, slack: Option<f64>) -> Self {
        Self { slack, ..self }
    }

    fn equal(subject: &[String], expected: &[String]) -> Self {
        let plain = Self::new(Strength::Exact, subject, expected);
        if let Some(("approx", arguments)) = last_call(&plain.expected)
            && let [value, options @ ..] = arguments.as_slice()
        {
            return Self::new(Strength::Near, &plain.subject, value)
                .with_slack(tolerance(options).or(Some(1e-6)));
        }
        let wildcard = has(
            &without_random_fields(&plain.expected),
            &[
                "ANY",
                "anything",
                "any",
                "objectContaining",
                "arrayContaining",
                "stringContaining",
                "stringMatching",
            ],
        );
        let of_type = plain
            .subject
            .first()
            .is_some_and(|first| first == "typeof" || first == "type");
        let strength = match (of_type, wildcard) {
            (true, _) => Strength::Vague,
            (_, true) => Strength::Partial,
            _ => Strength::Exact,
        };
        Self { strength, ..plain }
    }

    fn ordered(low: &[String], high: &[String]) -> Self {
        let value = |side: &[String]| match bare(side) {
            [only] => number(only),
            _ => None,
        };
        if let Some(("abs" | "Abs" | "fabs", arguments)) = last_call(low) {
            let difference = arguments.first().copied().unwrap_or_else(|| inside(low, 0));
            if let Some(minus) = find(difference, &["-"]) {
                return Self::new(
                    Strength::Near,
                    &difference[..minus],
                    &difference[minus + 1..],
                )
                .with_slack(value(high).or(Some(1e-9)));
            }
        }
        Self::new(Strength::Partial, low, high)
            .with_slack(value(high).or(value(low).map(|bound| -bound)))
    }

    /// What is asserted by requiring `condition` to be `wanted`. Where booleans are `typed`, truth is exact.
    pub fn of_condition(condition: &[String], wanted: bool, typed: bool) -> Vec<Self> {
        let mut found = Vec::new();
        let mut pending = vec![(condition, wanted)];
        while let Some((condition, wanted)) = pending.pop() {
            let condition = bare(condition);
            let (all, any) = if wanted { ("&&", "||") } else { ("||", "&&") };
            let negated = condition
                .first()
                .is_some_and(|first| first == "not" || first == "!");
            if find(condition, &[any]).is_some() {
                let always = split(condition, any)
                    .iter()
                    .any(|part| *part == [wanted.to_string()]);
                found.push(Self {
                    tautology: always,
                    ..Self::new(Strength::Vague, condition, &[])
                });
            } else if find(condition, &[all]).is_some() {
                pending.extend(
                    split(condition, all)
                        .into_iter()
                        .rev()
                        .map(|part| (part, wanted)),
                );
            } else if negated {
                pending.push((&condition[1..], !wanted));
            } else {
                found.push(Self::of_comparison(condition, wanted, typed));
            }
        }
        found
    }

    fn of_comparison(condition: &[String], mut wanted: bool, typed: bool) -> Self {
        let operator =
            find(condition, &["==", "!=", "is", "in", "not", "instanceof"]).or_else(|| {
                find(condition, &["<", ">", "<=", ">="])
                    .filter(|at| *at == 0 || condition[at - 1] != "::")
            });
        if let Some(at) = operator {
            let left = &condition[..at];
            let mut right = &condition[at + 1..];
            let mut operator = condition[at].as_str();
            if let Some(second) = right
                .first()
                .filter(|second| operator == "not" || *second == "not")
            {
                operator = if operator == "not" { second } else { operator };
                (right, wanted) = (&right[1..], !wanted);
            }
            return match (operator, wanted) {
                ("==" | "is", true) | ("!=", false) => match last_call(left) {
                    Some(("Diff", sides)) if sides.len() > 1 => Self::equal(sides[0], sides[1]),
                    _ => Self::equal(left, right),
                },
                ("<" | "<=", true) | (">" | ">=", false) => Self::ordered(left, right),
                ("<" | "<=" | ">" | ">=", _) => Self::ordered(right, left),
                ("in", true) => Self::new(Strength::Partial, left, right),
                _ => Self::new(Strength::Vague, left, right),
            };
        }
        let (name, arguments) = last_call(condition).unwrap_or_default();
        let truth = [wanted.to_string()];
        match arguments.as_slice() {
            [one, other, ..] if wanted && pattern!(r"(?i)equal|^eq$|^Is$").is_match(name) => Self::equal(one, other),
            [one, other, options @ ..] if pattern!(r"(?i)close|approx|near").is_match(name) => {
                Self::new(Strength::Near, one, other).with_slack(tolerance(options).or(Some(1e-9)))
            }
            _ if pattern!(r"(?i)^(?:contains|includes|starts_?with|ends_?with|has(?:prefix|suffix)|(?:is_)?match\w*|search|test)$").is_match(name) || has(condition, &["matches"]) => {
                Self::new(Strength::Partial, condition, &truth)
            }
            _ if typed && !pattern!(r"^is_(?:ok|some|err|finite)$").is_match(name) && (wanted || name != "is_empty") => Self::new(Strength::Exact, condition, &truth),
            _ => Self::new(Strength::Vague, condition, &truth),
        }
    }

    /// What a call asserts, if it is one of an assertion library's.
    pub fn of_call(call: &[String], typed: bool) -> Option<Vec<Self>> {
        if let [require, _, module, _, rest @ ..] = call
            && require == "require"
            && module.contains("assert")
            && !rest.is_empty()
        {
            return Self::of_call(&[&["assert".to_owned()], rest].concat(), typed);
        }
        let open = call
            .iter()
            .position(|token| matches!(token.as_str(), "(" | "[" | "{"))?;
        let path: Vec<&str> = call[..open]
            .iter()
            .map(String::as_str)
            .filter(|token| !matches!(*token, "." | "::" | "!"))
            .collect();
        let mut arguments = split(inside(call, open), ",");
        let rest = call
            .get(open + inside(call, open).len() + 2..)
            .unwrap_or_default();
        if matches!(
            path.as_slice(),
            ["expect"] | ["expect", "soft"] | ["chai", "expect"]
        ) && !rest.is_empty()
        {
            return Some(Self::of_chain(arguments.first()?, rest, typed));
        }
        if let Some(at) = find(call, &["should"]).filter(|at| *at > 1) {
            return Some(Self::of_chain(&call[..at - 1], &call[at..], typed));
        }
        let (name, owners) = path.split_last()?;
        let is_library = owners
            .iter()
            .any(|owner| matches!(*owner, "assert" | "require"))
            || (owners == ["t"] && !typed);
        let is_known = pattern!(r"^(?:(?:debug_|prop_)?assert|(?:strict|(?:partialD|notD|d)eep(?:Strict)?|not(?:Strict)?)Equal$|(?:raises|warns|throws|rejects|equal|ok|match|ifError|doesNot(?:Match|Throw|Reject))$)").is_match(name)
            && (name.contains("assert") || (!typed && matches!(owners, [] | ["pytest"])));
        if !(is_library || is_known) || pattern!(r"^(?:test|plan|end|log|skip|todo|pass|fail|diagnostic|comment|teardown|timeout|after\w*|before\w*|New)$").is_match(name) {
            return None;
        }
        if typed && arguments.first().is_some_and(|first| *first == ["t"]) {
            arguments.remove(0);
        }
        let name = name.to_lowercase().replace('_', "");
        let name = pattern!(r"^(?:debug|prop)?assert").replace(&name, "");
        if pattern!(r"^(?:not|any|has)?(?:called|awaited|calls?$)").is_match(&name) {
            let strength = if arguments.is_empty() && name == "called" {
                Strength::Vague
            } else {
                Strength::Exact
            };
            return Some(vec![Self::new(
                strength,
                &call[..open],
                &arguments.concat(),
            )]);
        }
        if pattern!(r"^(?:raises|warns)").is_match(&name) {
            arguments.insert(0, &[]);
            // Whatever else `assertRaises` is given is the call under test.
            if name == "raises" && owners == ["self"] && arguments.len() > 2 {
                return Some(vec![Self::new(
                    Strength::Raises,
                    &arguments[2..].concat(),
                    arguments[1],
                )]);
            }
        }
        let (subject, others) = arguments.split_first()?;
        Some(
            Self::of_matcher(&name, subject, others, typed).unwrap_or_else(|| {
                vec![Self {
                    delegated: true,
                    ..Self::new(Strength::Exact, inside(call, open), &[])
                }]
            }),
        )
    }

    /// `expect(subject).not.toBe(1)` and `subject.should.equal(1)`.
    fn of_chain(subject: &[String], chain: &[String], typed: bool) -> Vec<Self> {
        let (name, arguments) = match chain.last() {
            Some(last) if last != ")" => (last.as_str(), Vec::new()),
            _ => last_call(chain).unwrap_or_default(),
        };
        let name = name.to_lowercase();
        let name = pattern!(r"^to(?:be|have)?").replace(&name, "");
        let name = match (name.as_ref(), find(chain, &["not"])) {
            (_, Some(_)) => format!("not{name}"),
            ("", _) => "equal".into(),
            ("true" | "false", _) => return vec![Self::equal(subject, &[name.into_owned()])],
            _ => name.into_owned(),
        };
        Self::of_matcher(&name, subject, &arguments, typed).unwrap_or_else(|| {
            let strength = if arguments.is_empty() {
                Strength::Vague
            } else {
                Strength::Exact
            };
            vec![Self::new(strength, subject, &arguments.concat())]
        })
    }

    fn of_matcher(
        name: &str,
        subject: &[String],
        others: &[&[String]],
        typed: bool,
    ) -> Option<Vec<Self>> {
        let expected = others.first().copied().unwrap_or_default();
        let options = others.get(1..).unwrap_or_default();
        let is = |pattern: &Regex| pattern.is_match(name);
        Some(vec![match name {
            "" | "ok" | "true" | "truthy" => return Some(Self::of_condition(subject, true, typed)),
            "notok" | "false" | "falsy" => return Some(Self::of_condition(subject, false, typed)),
            "isnone" | "nil" | "null" | "undefined" | "noerror" | "iferror" => {
                Self::equal(subject, &["null".into()])
            }
            "length" | "len" | "lengthof" => Self::equal(
                &[subject, &[".".into(), "length".into()]].concat(),
                expected,
            ),
            _ if is(pattern!(
                r"^(?:is|does)?not|^ne$|instance|type|defined|^an?$|^error$|^exists?$"
            )) =>
            {
                Self::new(Strength::Vague, subject, expected)
            }
            _ if is(pattern!(r"^(?:raises|warns|throw|reject|panics)")) => Self {
                subject: subject.to_vec(),
                expected: others.join(&",".to_owned()),
                strength: Strength::Raises,
                ..Self::default()
            },
            _ if is(pattern!(
                r"almost|close|approx|indelta|inepsilon|(?:relative|absdiff)eq"
            )) =>
            {
                let counts_places = name == "closeto"
                    || (name.contains("almost") && !has(&options.concat(), &["delta"]));
                let usual = if name == "closeto" { 0.005 } else { 1e-7 };
                let slack = tolerance(options).map(|given| {
                    if counts_places {
                        0.5 * 10_f64.powf(-given)
                    } else {
                        given
                    }
                });
                Self::new(Strength::Near, subject, expected).with_slack(slack.or(Some(usual)))
            }
            _ if is(pattern!(r"^(?:less|below)")) => Self::ordered(subject, expected),
            _ if is(pattern!(r"^(?:greater|above)")) => Self::ordered(expected, subject),
            _ if is(pattern!(
                r"^in$|contain|include|regex|^match(?:es|object|snapshot)?$|^like$|property|subset"
            )) =>
            {
                Self::new(Strength::Partial, subject, expected)
            }
            _ if is(pattern!(r"equal|^eql?$|^is$|same|inlinesnapshot")) => {
                Self::equal(subject, expected)
            }
            _ => return None,
        }])
    }

    /// Whether the expected value comes from the very function that is examined.
    pub fn is_circular(&self) -> bool {
        last_call(&self.subject).is_some_and(|(name, _)| {
            // Two values that are built or converted alike are compared for what went into them.
            !pattern!(r"^(?:[A-Z]\w*|new|from|unwrap|len|str|repr|hash|sorted|set|list|stringify|to_?[sS]tring)$").is_match(name)
                && calls(&self.expected).any(|call| call == name)
        })
    }
}

/// Whether a field holds an id or a time stamp, which may differ in each run.
pub fn is_random(field: &str) -> bool {
    pattern!(r"^\W?(?:_?id|uuid|token|timestamp|\w+(?:_id|Id|ID|_at|At)|ID)$").is_match(field)
}

/// A value with no such fields, of which nothing exact can be asked.
pub fn without_random_fields(value: &[String]) -> Tokens {
    let fields = value.split(|token| matches!(token.as_str(), "," | "{" | "}"));
    let is_fixed = |field: &&[String]| !matches!(field, [key, sign, ..] if is_random(key) && matches!(sign.as_str(), ":" | "="));
    fields.filter(is_fixed).flatten().cloned().collect()
}

fn tolerance(options: &[&[String]]) -> Option<f64> {
    options
        .concat()
        .iter()
        .filter_map(|token| number(token))
        .reduce(f64::max)
}
