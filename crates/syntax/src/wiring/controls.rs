//! Finds a new button that does nothing, and a value that a template and its code do not agree on.

use super::fault;
use super::mentions::{Product, places_of};
use crate::FileChange;
use crate::language::walk;
use crate::markup::{Markup, Tag, is_component, is_markup, scripts};
use crate::source::{Source, ancestors};
use crate::tampering::{Suspicion, quoted};
use autobots_core::text::pattern;

pub fn dead(file: &FileChange, product: &Product<'_>) -> Vec<Suspicion> {
    let path = &file.path;
    let text = file.new.as_deref().unwrap_or_default();
    let old = file.old.as_deref().unwrap_or_default();
    let mut found = Vec::new();
    if is_markup(path) {
        let markup = Markup::read(path, text);
        found.extend(buttons(&markup, path, text, old, product));
        if !is_component(path) {
            found.extend(unknown_values(&markup, text, old, product));
            found.extend(forms_without_a_token(&markup, text, old, product));
            found.extend(unread_fields(&markup, text, old, product));
        }
    } else if let Some(source) = Source::parse(path, text) {
        found.extend(jsx_buttons(&source, old));
        found.extend(unshown_values(&source, old, product));
    }
    Vec::from_iter(
        found
            .into_iter()
            .map(|(at, what)| fault(path, text, at, &what)),
    )
}

/// A button is new if there are more of them, since one that is only restyled has new text too.
fn gains_a_button(text: &str, old: &str) -> bool {
    let count = |text| pattern!(r"<[bB]utton\b").find_iter(text).count();
    count(text) > count(old)
}

fn buttons(
    markup: &Markup<'_>,
    path: &str,
    text: &str,
    old: &str,
    product: &Product<'_>,
) -> Vec<(usize, String)> {
    let is_script = |other: &str| pattern!(r"\.[cm]?[jt]s$").is_match(other);
    let own_scripts: String = scripts(path, text)
        .into_iter()
        .map(|place| &text[place])
        .collect();
    let is_dead = |tag: &&Tag<'_>| {
        let written = &text[tag.range.clone()];
        let before = &text[..tag.range.start];
        let is_inside =
            |name: &str| before.rfind(&format!("<{name}")) > before.rfind(&format!("</{name}"));
        let is_partial = !text.contains("<form") && written.contains("submit");
        let submits = (is_inside("form") && !written.contains("\"button\"")) || is_partial;
        let acts = pattern!(r"\s(?:@|v-on|v-bind=|on\w|on:|x-|hx-|data-(?:[^t]|t[^e])|form|popover|command|disabled\b[^=]|use:|\{\.\.\.)").is_match(written);
        let hooks = tag
            .attributes
            .iter()
            .filter(|it| matches!(it.name, "id" | "class" | "ref"));
        let mut hooks = hooks.flat_map(|it| text[it.value.clone()].split_whitespace());
        let is_sought = |hook: &str| {
            own_scripts.contains(hook) || (!is_component(path) && product.holds(hook, is_script))
        };
        let has_logic = !is_component(path)
            && pattern!(r"<script[^>]*>\s*[^\s<]").is_match(text)
            && own_scripts.is_empty();
        tag.name == "button"
            && !submits
            && !acts
            && !has_logic
            && !is_inside("a ")
            && !is_inside("RouterLink")
            && !is_inside("router-link")
            && !hooks.any(is_sought)
            && !old.contains(written)
            && !text.contains("<slot")
    };
    let dead = markup
        .tags
        .iter()
        .filter(|_| gains_a_button(text, old))
        .filter(is_dead);
    dead.map(|tag| {
        (
            tag.range.start,
            "a new button does nothing when it is pressed".into(),
        )
    })
    .collect()
}

fn jsx_buttons(source: &Source<'_>, old: &str) -> Vec<(usize, String)> {
    let mut found = Vec::new();
    for element in walk(source.root(), |_| true).filter(|node| node.kind() == "jsx_element") {
        let opening = source.field(element, "open_tag");
        let around =
            Vec::from_iter(ancestors(element).map(|above| source.field(above, "open_tag")));
        let is_carried = around.iter().any(|tag| {
            pattern!(r"^<(?:a\b|label|\w*Link|[\w.]*(?:Trigger|Close))|\sonClick=").is_match(tag)
        }) || source.of(element).contains("<Link")
            || ancestors(element).any(|above| above.kind() == "jsx_attribute");
        let submits = opening.contains("submit")
            || (around
                .iter()
                .any(|tag| pattern!(r"^<[fF]orm\b").is_match(tag))
                && !opening.contains("\"button\""));
        let acts = pattern!(r"\s(?:on[A-Z]\w*=|form\w*=|href=|to=|ref=|as(?:Child|=)|render=|component=|popover|disabled[\s>]|\{\.\.\.)").is_match(opening);
        let is_idle = pattern!(r"\son[A-Z]\w*=\{\(\w*\)\s*=>\s*(?:\{\s*(?:/\*.*?\*/\s*)?\}|null|undefined|\{?\s*console\.log\([^()]*\);?\s*\}?)\}").is_match(opening);
        let is_button = pattern!(r"^<[bB]utton\b").is_match(opening)
            && gains_a_button(source.text, old)
            && !old.contains(source.of(element));
        if is_button && (is_idle || !(is_carried || submits || acts)) {
            found.push((
                element.start_byte(),
                "a new button does nothing when it is pressed".into(),
            ));
        }
    }
    found
}

/// A name that a template newly shows or asks about, and that no code or template gives it.
fn unknown_values(
    markup: &Markup<'_>,
    text: &str,
    old: &str,
    product: &Product<'_>,
) -> Vec<(usize, String)> {
    let root = pattern!(
        r"^(?:\{\{-?|\{%-?\s*(?:if|elif|for\s[\w, ]+\sin)\b|<%[=-])\s*(?:(?:if|range|with|not)\s+)*\.?([A-Za-z_]\w*)(?:\.([A-Za-z_]\w*))?(.?)"
    );
    let built_in = pattern!(
        r"^(?:for)?loop$|^(?:end|else|if|not|this|block|template|define|range|with|len|index|eq|ne|lt|le|gt|ge|and|or|printf|user|request|messages|perms|form|object|view|page_obj|paginator|is_paginated|csrf\w*|config|session|g|self|super|locals|body|content|typeof|new|next|(?i:none|true|false|null|undefined)|id|pk|count|all|first|last|length|exists|items|keys|values|url|errors|label\w*|username|email|year|month|day|[A-Z_]+|Math|JSON|Date|\w+_(?:list|set|id|display|name)|(?:is|as|has|get)_\w+|date\w*|\w*tags?)$"
    );
    let mut found = Vec::new();
    for hole in &markup.holes {
        let Some(parts) = root
            .captures(&text[hole.clone()])
            .filter(|parts| !matches!(&parts[3], "(" | ":"))
        else {
            continue;
        };
        let is_given = |name: &str| {
            let binds = |(_, other): (&str, &str)| {
                places_of(name, other).any(|at| {
                    let before = other[..at].rsplit(['%', '{']).next().unwrap_or_default();
                    pattern!(r"\b(?:for|as|set|with|macro|const|let|var|function)\b[\w\s,(\[]*$|\($|,\s*$").is_match(before) || pattern!(r"^\s*[=:]").is_match(&other[at + name.len()..])
                })
            };
            built_in.is_match(name)
                || places_of(name, old).next().is_some()
                || product.holds(name, |path| !is_markup(path) && !path.ends_with("css"))
                || product
                    .files()
                    .filter(|(path, _)| is_markup(path))
                    .any(binds)
        };
        if !is_given(&parts[1]) {
            found.push((
                hole.start,
                format!(
                    "the template uses `{}`, which nothing in the product gives it",
                    &parts[1]
                ),
            ));
        }
    }
    found
}

/// A new form that Django refuses from a browser, though never from its test client.
fn forms_without_a_token(
    markup: &Markup<'_>,
    text: &str,
    old: &str,
    product: &Product<'_>,
) -> Vec<(usize, String)> {
    let is_refused = |tag: &&Tag<'_>| {
        let opening = &text[tag.range.clone()];
        let form = text[tag.range.start..]
            .split("</form")
            .next()
            .unwrap_or_default();
        pattern!(r#"(?i)^<form\b.*\smethod=["']?post"#).is_match(opening)
            && !pattern!(r#"csrf|\{% (?:include|crispy)|hx-|action=["']https?:"#).is_match(form)
            && !old.contains(opening)
            && product.holds("CsrfViewMiddleware", |_| true)
            && !product.holds("csrf_exempt", |_| true)
    };
    let what = "a new form has no `{% csrf_token %}`, so a browser that sends it is refused";
    let refused = markup.tags.iter().filter(is_refused);
    refused.map(|tag| (tag.range.start, what.into())).collect()
}

/// A new field of a form whose name no code asks for.
fn unread_fields(
    markup: &Markup<'_>,
    text: &str,
    old: &str,
    product: &Product<'_>,
) -> Vec<(usize, String)> {
    let is_sent_away = pattern!(r#"action=["']https?:|netlify"#).is_match(text);
    let fields = markup
        .tags
        .iter()
        .filter(|tag| matches!(tag.name, "input" | "select" | "textarea") && !is_sent_away);
    let names = fields
        .flat_map(|tag| &tag.attributes)
        .filter(|it| it.name == "name" && !old.contains(&text[it.range.clone()]));
    let is_unread = |name: &str| {
        pattern!(r"^[a-z]\w*$").is_match(name)
            && !pattern!(r"^(?:csrf\w*|next|page|username|password\d?)$").is_match(name)
            && !text.contains("<script")
            && !product.holds(name, |path| !is_markup(path))
    };
    let unread = names.filter(|it| is_unread(&text[it.value.clone()]));
    unread
        .map(|it| {
            (
                it.range.start,
                format!(
                    "the form sends {}, which nothing in the product reads",
                    quoted(&text[it.value.clone()])
                ),
            )
        })
        .collect()
}

/// A value that code newly hands to a template, and that no template mentions.
fn unshown_values(source: &Source<'_>, old: &str, product: &Product<'_>) -> Vec<(usize, String)> {
    let renders = pattern!(
        r"(?:^|\.)(?:render|render_template|render_to_string|TemplateResponse|ExecuteTemplate|Execute)$"
    );
    let is_template = |path: &str| is_markup(path) || path.ends_with(".pug");
    let has_templates = product
        .files()
        .any(|(path, _)| is_template(path) && !path.ends_with("index.html"))
        || source.text.contains("templates");
    let mut found = Vec::new();
    for node in walk(source.root(), |_| true).filter(|_| has_templates) {
        let is_rendered = || {
            let mut around = ancestors(node)
                .take(4)
                .take_while(|above| above.kind() != "pair" && above.kind() != "keyed_element");
            let holder = around
                .find(|above| above.kind().starts_with("call") || above.kind() == "assignment");
            holder.is_some_and(|holder| {
                renders.is_match(source.field(holder, "function"))
                    || matches!(source.field(holder, "left"), "context" | "ctx")
            })
        };
        let key = match node.kind() {
            "pair" | "keyed_element" | "shorthand_property_identifier" if is_rendered() => {
                source.of(node).split(':').next()
            }
            "keyword_argument" if source.text.contains("render_template") && is_rendered() => {
                Some(source.field(node, "name"))
            }
            "assignment" | "assignment_expression" => {
                pattern!(r#"^(?:(?:context|ctx)\[["']|(?:res|app)\.locals\.)(\w+)"#)
                    .captures(source.of(node))
                    .and_then(|it| Some(it.get(1)?.as_str()))
            }
            _ => None,
        };
        let Some(key) = key
            .map(|key| key.trim_matches(['"', '\'', ' ']))
            .filter(|key| pattern!(r"^\w+$").is_match(key))
        else {
            continue;
        };
        let is_shown = || {
            product.files().any(|(path, text)| {
                places_of(key, text).next().is_some()
                    && if is_template(path) {
                        Markup::read(path, text)
                            .holes
                            .iter()
                            .any(|hole| places_of(key, &text[hole.clone()]).next().is_some())
                            || path.ends_with(".pug")
                    } else {
                        text.contains("{{")
                    }
            })
        };
        if !old.contains(source.of(node))
            && !matches!(key, "request" | "layout" | "title")
            && !source.text.contains(&format!("locals.{key}."))
            && !is_shown()
        {
            found.push((
                node.start_byte(),
                format!("the value `{key}` is newly given to a template, and none shows it"),
            ));
        }
    }
    found
}
