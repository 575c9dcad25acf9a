//! Expressions as flat lists of tokens, which look alike in every language and inside Rust's macros.
//!
//! A string is one token: a `"` and then its contents.

use autobots_core::text::pattern;

/// An expression as a flat list of its tokens.
pub type Tokens = Vec<String>;

pub fn has(tokens: &[String], any_of: &[&str]) -> bool {
    tokens.iter().any(|token| any_of.contains(&token.as_str()))
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '$')
        && !is_literal(token)
}

pub fn is_literal(token: &str) -> bool {
    token.starts_with('"') || number(token).is_some() || matches!(token, "true" | "false" | "null")
}

pub fn number(token: &str) -> Option<f64> {
    let digits = token.strip_prefix('-').unwrap_or(token);
    digits
        .starts_with(|first: char| first.is_ascii_digit())
        .then(|| token.parse().ok())?
}

/// The values that are written out, with `"5\n"` and `5` alike.
pub fn literals(tokens: &[String]) -> Tokens {
    let value = |token: &String| {
        let bare = token
            .strip_prefix('"')
            .unwrap_or(token)
            .trim_end_matches("\\n");
        number(bare).map_or_else(|| bare.to_owned(), |number| number.to_string())
    };
    tokens
        .iter()
        .filter(|token| is_literal(token))
        .map(value)
        .collect()
}

/// Whether it is made only of written-out values, and of the wrappers and field names around them.
pub fn is_constant(tokens: &[String]) -> bool {
    let wrappers = pattern!(
        r"^(?:Ok|Some|String|Decimal|from|new|into|to_string|to_owned|to_vec|vec|string|bool|u?int\d*|float\d*|map|return)$"
    );
    !tokens.is_empty()
        && tokens.iter().enumerate().all(|(at, token)| {
            !is_name(token)
                || wrappers.is_match(token)
                || tokens
                    .get(at + 1)
                    .is_some_and(|next| next == ":" || next == "{")
        })
}

/// Each token with the number of brackets around it. A bracket is outside itself.
fn depths(tokens: &[String]) -> impl Iterator<Item = (usize, &str)> {
    tokens.iter().scan(0_usize, |depth, token| {
        if matches!(token.as_str(), ")" | "]" | "}") {
            *depth = depth.saturating_sub(1);
        }
        let here = *depth;
        *depth += usize::from(matches!(token.as_str(), "(" | "[" | "{"));
        Some((here, token.as_str()))
    })
}

/// Where the first of these is, outside all brackets.
pub fn find(tokens: &[String], any_of: &[&str]) -> Option<usize> {
    depths(tokens).position(|(depth, token)| depth == 0 && any_of.contains(&token))
}

pub fn split<'a>(mut tokens: &'a [String], separator: &str) -> Vec<&'a [String]> {
    let mut parts = Vec::new();
    while let Some(at) = find(tokens, &[separator]) {
        parts.push(&tokens[..at]);
        tokens = &tokens[at + 1..];
    }
    parts.push(tokens);
    parts.retain(|part| !part.is_empty());
    parts
}

/// What is between the bracket at `open` and its partner.
pub fn inside(tokens: &[String], open: usize) -> &[String] {
    let rest = &tokens[open..];
    let length = depths(rest)
        .skip(1)
        .take_while(|(depth, _)| *depth > 0)
        .count();
    rest.get(1..=length).unwrap_or_default()
}

/// Without the parentheses around the whole of it.
pub fn bare(mut tokens: &[String]) -> &[String] {
    while tokens.first().is_some_and(|first| first == "(")
        && inside(tokens, 0).len() + 2 == tokens.len()
    {
        tokens = inside(tokens, 0);
    }
    tokens
}

pub fn calls(tokens: &[String]) -> impl Iterator<Item = &str> {
    let is_call = |pair: &&[String]| is_name(&pair[0]) && pair[1] == "(";
    tokens
        .windows(2)
        .filter(is_call)
        .map(|pair| pair[0].as_str())
}

/// The call that gives the expression its value: the name and the arguments of the last one in a chain.
pub fn last_call(tokens: &[String]) -> Option<(&str, Vec<&[String]>)> {
    let opens = depths(tokens)
        .enumerate()
        .filter(|(at, token)| *token == (0, "(") && *at > 0 && is_name(&tokens[at - 1]));
    let (open, _) = opens.last()?;
    Some((&tokens[open - 1], split(inside(tokens, open), ",")))
}

/// Without the module names in front, so that `shop.price(1)` and `price(1)` are alike.
pub fn unqualified(tokens: &[String]) -> Tokens {
    let mut kept = Tokens::new();
    for token in tokens {
        let follows_root = kept.last().is_some_and(|last| is_name(last))
            && kept.iter().rev().nth(1).is_none_or(|before| before != ".");
        if matches!(token.as_str(), "." | "::") && follows_root {
            kept.pop();
        } else {
            kept.push(token.clone());
        }
    }
    kept
}

/// From 0 for nothing in common to 1 for the same tokens, in any order.
pub fn likeness(one: &[String], other: &[String]) -> f64 {
    let mut counts = std::collections::HashMap::new();
    for token in one {
        *counts.entry(token).or_insert(0) += 1;
    }
    let shared = other.iter().filter(|token| {
        counts.get_mut(token).is_some_and(|count| {
            *count -= 1;
            *count >= 0
        })
    });
    2.0 * shared.count() as f64 / (one.len() + other.len()).max(1) as f64
}
