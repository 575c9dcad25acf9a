//! Masks the secrets that a page shows, for as long as its picture is taken.
//!
//! The browser's own snapshot is searched, because it reaches every frame and shadow tree.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::devtools::Devtools;
use super::events::text;
use autobots_core::error::{Error, Result};

/// A page that keeps drawing its secret anew is given this many tries.
const TRIES: usize = 4;
const TEXT_NODE: usize = 3;
const SHOWN_ATTRIBUTES: [&str; 3] = ["placeholder", "alt", "label"];

/// Changes the node, and gives a function that changes it back.
const APPLY: &str = r#"function (property, masked) {
  if (property) {
    const was = this[property];
    this[property] = masked;
    const now = this[property];
    return () => { if (this[property] === now) this[property] = was; };
  }
  const was = this.style.cssText;
  this.style.setProperty("transition", "none", "important");
  this.style.setProperty("opacity", "0", "important");
  return () => { this.style.cssText = was; };
}"#;

#[derive(Clone, PartialEq)]
enum Mask {
    /// A property of the node gets this text.
    Text(&'static str, String),
    /// Its text is out of reach, so the element is made invisible.
    Element,
}

/// What `take` gives while the secrets are masked, and whether any was.
pub fn around(
    devtools: &mut Devtools,
    secrets: &[String],
    take: impl Fn(&mut Devtools) -> Result<String>,
) -> Result<(String, bool)> {
    if secrets.is_empty() {
        return Ok((take(devtools)?, false));
    }
    let secrets: Vec<String> = secrets.iter().map(|it| squeezed(it)).collect();
    let mut undoing = Vec::new();
    let taken = take_masked(devtools, &secrets, take, &mut undoing);
    let was_masked = !undoing.is_empty();
    for undo in undoing.into_iter().rev() {
        let call = json!({"objectId": undo, "functionDeclaration": "function () { this(); }"});
        // The node's frame may have gone meanwhile.
        let _ = devtools.ask("Runtime.callFunctionOn", call);
    }
    Ok((taken?, was_masked))
}

fn take_masked(
    devtools: &mut Devtools,
    secrets: &[String],
    take: impl Fn(&mut Devtools) -> Result<String>,
    undoing: &mut Vec<Value>,
) -> Result<String> {
    let mut invisible = BTreeSet::new();
    let mut shown = search(devtools, secrets)?;
    for _ in 0..TRIES {
        for (node, mask) in shown {
            if let Some(undo) = apply(devtools, node, &mask) {
                undoing.push(undo);
                invisible.extend((mask == Mask::Element).then_some(node));
            }
        }
        let picture = take(devtools)?;
        // The page's scripts ran on, so the picture counts only if there is still nothing to mask.
        shown = search(devtools, secrets)?;
        shown.retain(|node, _| !invisible.contains(node));
        if shown.is_empty() {
            return Ok(picture);
        }
    }
    Err(Error::input(
        "No screenshot was taken: the page shows a secret that could not be masked.",
    ))
}

fn apply(devtools: &mut Devtools, node: usize, mask: &Mask) -> Option<Value> {
    let node = json!({"backendNodeId": node});
    let node = devtools.ask("DOM.resolveNode", node).ok()?;
    let arguments = match mask {
        Mask::Text(property, masked) => json!([{"value": property}, {"value": masked}]),
        Mask::Element => json!([]),
    };
    let call = json!({"objectId": node["object"]["objectId"], "functionDeclaration": APPLY, "arguments": arguments});
    let mut answer = devtools.ask("Runtime.callFunctionOn", call).ok()?;
    (answer["result"]["type"] == "function").then(|| answer["result"]["objectId"].take())
}

/// The nodes that show a secret, by the browser's id for each.
fn search(devtools: &mut Devtools, secrets: &[String]) -> Result<BTreeMap<usize, Mask>> {
    let snapshot = devtools.ask("DOMSnapshot.captureSnapshot", json!({"computedStyles": []}))?;
    let strings = list(&snapshot["strings"]);
    let string = |at: &Value| number(at).and_then(|at| strings.get(at)).map_or("", text);
    let holds = |text: &str| masked(&[text], secrets)[0] != text;
    // A script that has a secret may have drawn it.
    let is_in_the_source = strings.iter().any(|it| holds(text(it)));
    let mut found = BTreeMap::new();
    for document in list(&snapshot["documents"]) {
        let nodes = &document["nodes"];
        let id = |at: usize| number(&nodes["backendNodeId"][at]).unwrap_or_default();
        let parent = |at: usize| number(&nodes["parentIndex"][at]).unwrap_or_default();
        let is = |at: usize, tag: &str| string(&nodes["nodeName"][at]).eq_ignore_ascii_case(tag);
        let pairs = |indexes: &Value, values: &Value| -> Vec<(usize, &str)> {
            let pairs = list(indexes).iter().zip(list(values));
            pairs
                .filter_map(|(at, it)| Some((number(at)?, string(it))))
                .collect()
        };
        let drawn = pairs(
            &document["layout"]["nodeIndex"],
            &document["layout"]["text"],
        );
        let has_box: BTreeSet<usize> = drawn.iter().map(|(at, _)| *at).collect();
        let is_text = |at: usize| number(&nodes["nodeType"][at]) == Some(TEXT_NODE);
        let all = 0..list(&nodes["nodeType"]).len();

        let texts = all.clone().filter(|at| is_text(*at));
        let texts: Vec<_> = texts
            .filter(|at| has_box.contains(at) || is(parent(*at), "option"))
            .collect();
        let values: Vec<_> = texts
            .iter()
            .map(|at| string(&nodes["nodeValue"][*at]))
            .collect();
        for ((at, was), now) in texts.iter().zip(&values).zip(masked(&values, secrets)) {
            found.extend((now != *was).then(|| (id(*at), Mask::Text("data", now))));
        }
        for field in [&nodes["inputValue"], &nodes["textValue"]] {
            for (at, was) in pairs(&field["index"], &field["value"]) {
                let now = masked(&[was], secrets).concat();
                found.extend((now != was).then(|| (id(at), Mask::Text("value", now))));
            }
        }
        for (at, generated) in drawn {
            if !is_text(at) && holds(generated) {
                found.insert(id(parent(at)), Mask::Element);
            }
        }
        for at in all {
            let mut attributes = list(&nodes["attributes"][at]).chunks_exact(2);
            let shows_it = attributes.any(|pair| {
                let name = string(&pair[0]);
                (SHOWN_ATTRIBUTES.contains(&name) || (name == "src" && is(at, "img")))
                    && holds(string(&pair[1]))
            });
            if shows_it || (is_in_the_source && is(at, "canvas")) {
                let element = if is(at, "option") { parent(at) } else { at };
                found.insert(id(element), Mask::Element);
            }
        }
    }
    Ok(found)
}

/// The texts with dots for each secret, which may run from one text into the next.
fn masked(texts: &[&str], secrets: &[String]) -> Vec<String> {
    let whole = squeezed(&texts.concat());
    let mut is_secret = vec![false; whole.len()];
    for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
        for (at, _) in whole.match_indices(secret) {
            is_secret[at..at + secret.len()].fill(true);
        }
    }
    let mut at = 0;
    let mut mask = |c: char| {
        if is_unseen(c) {
            return c;
        }
        at += c.len_utf8();
        if is_secret[at - 1] { '•' } else { c }
    };
    texts
        .iter()
        .map(|text| text.chars().map(&mut mask).collect())
        .collect()
}

/// A page may space a secret out, or change its case.
fn squeezed(text: &str) -> String {
    text.replace(is_unseen, "").to_ascii_lowercase()
}

fn is_unseen(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{ad}' | '\u{200b}')
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> Option<usize> {
    usize::try_from(value.as_u64()?).ok()
}
