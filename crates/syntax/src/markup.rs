//! Reads pages, templates and single-file components as text: what they show, decide and handle.
//!
//! There are too many template languages for a grammar each. They agree on the shape of a tag, and differ in
//! how a hole for a value is written.

use std::ops::Range;

use autobots_core::text::pattern;

/// A part of the markup that is more than looks and wording.
#[derive(Debug, Clone)]
pub struct Piece {
    pub role: PieceRole,
    /// As it is written.
    pub range: Range<usize>,
    /// Ways to make it wrong: a place, and the text to put there.
    pub breaks: Vec<(Range<usize>, String)>,
}

/// What a [`Piece`] does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PieceRole {
    Shows,
    Decides,
    Handles,
    /// A loop, a component, or other logic that has no wrong form here.
    Arranges,
    /// A link, or what a form sends and where.
    Leads,
}

/// An opening tag.
pub struct Tag<'a> {
    pub name: &'a str,
    pub range: Range<usize>,
    pub attributes: Vec<Attribute<'a>>,
}

/// One attribute of a [`Tag`].
pub struct Attribute<'a> {
    pub name: &'a str,
    pub range: Range<usize>,
    /// Without its quotes.
    pub value: Range<usize>,
}

pub fn is_markup(path: &str) -> bool {
    is_component(path)
        || pattern!(r"\.(?:html?|ejs|erb|hbs|handlebars|mustache|njk|jinja2?|j2|twig|liquid|gohtml|tmpl|tpl)$").is_match(path)
}

pub fn is_component(path: &str) -> bool {
    pattern!(r"\.(?:vue|svelte|astro)$").is_match(path)
}

/// The code in `<script>` elements and in Astro's front matter, but for any that a server fills in.
pub fn scripts(path: &str, text: &str) -> Vec<Range<usize>> {
    let script =
        pattern!(r#"(?s)<!--.*?-->|<script\b((?:"[^"]*"|[^>])*)>(.*?)</script>|\A---(.*?\n)---"#);
    let code = |found: regex::Captures<'_>| {
        let is_data = found
            .get(1)
            .is_some_and(|it| pattern!(r"json|importmap|template").is_match(it.as_str()));
        let code = found
            .get(2)
            .or(found.get(3).filter(|_| path.ends_with(".astro")))?;
        let is_filled = !is_component(path) && pattern!(r"\{\{|\{%|<%").is_match(code.as_str());
        (!is_data && !is_filled && !code.as_str().trim().is_empty()).then(|| code.range())
    };
    script.captures_iter(text).filter_map(code).collect()
}

/// One file's markup, without its comments, styles and scripts.
pub struct Markup<'a> {
    path: &'a str,
    text: &'a str,
    /// Where the template language has its say.
    pub holes: Vec<Range<usize>>,
    pub tags: Vec<Tag<'a>>,
    /// The words between the tags.
    pub words: Vec<Range<usize>>,
}

impl<'a> Markup<'a> {
    pub fn read(path: &'a str, text: &'a str) -> Self {
        let aside = pattern!(
            r"(?s)<!--.*?-->|<style\b.*?</style>|<svg\b.*?</svg>|\{#\s.*?#\}|<%#.*?%>|\{\{-?\s*(?:/\*|!).*?\}\}"
        );
        let hidden = aside.find_iter(text).map(|found| found.range());
        let mut masked = text.to_owned();
        for range in hidden.chain(scripts(path, text)) {
            masked.replace_range(range.clone(), &" ".repeat(range.len()));
        }
        let hole = if uses_braces(path) {
            pattern!(r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}")
        } else {
            pattern!(r"(?s)\{\{\{.*?\}\}\}|\{\{.*?\}\}|\{%.*?%\}|<%.*?%>")
        };
        let holes = Vec::from_iter(hole.find_iter(&masked).map(|found| found.range()));
        for hole in &holes {
            masked.replace_range(hole.clone(), &"\0".repeat(hole.len()));
        }
        let tag = pattern!(r#"<(/?)([A-Za-z!][\w:.-]*)((?:"[^"]*"|'[^']*'|[^<>"'])*)>"#);
        let tags = tag
            .captures_iter(&masked)
            .filter(|found| found[1].is_empty());
        let tags = tags.filter_map(|found| {
            Some(Tag {
                name: &text[found.get(2)?.range()],
                range: found.get_match().range(),
                attributes: attributes(text, &masked, found.get(3)?.range()),
            })
        });
        let between = tag.replace_all(&masked, |found: &regex::Captures<'_>| {
            "\0".repeat(found[0].len())
        });
        let words = pattern!(r"[^\x00\s](?:[^\x00\n]*[^\x00\s])?").find_iter(&between);
        Self {
            path,
            text,
            holes,
            tags: tags.collect(),
            words: words.map(|found| found.range()).collect(),
        }
    }

    pub fn pieces(&self) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for tag in &self.tags {
            if is_component(self.path)
                && tag.name.starts_with(char::is_uppercase)
                && !is_icon(tag.name)
            {
                let name = tag.range.start..tag.range.start + 1 + tag.name.len();
                pieces.push(unbreakable(PieceRole::Arranges, name));
            }
            pieces.extend(
                tag.attributes
                    .iter()
                    .filter_map(|it| self.of_attribute(tag, it)),
            );
        }
        pieces.extend(
            self.holes
                .iter()
                .filter_map(|hole| self.of_hole(hole.clone())),
        );
        for words in &self.words {
            let places = amounts(&self.text[words.clone()]).map(|found| found.range());
            let places = places.map(|at| words.start + at.start..words.start + at.end);
            pieces.extend(places.map(|at| replaced(PieceRole::Shows, at.clone(), at, "wrong")));
        }
        pieces.sort_by_key(|piece| piece.range.start);
        pieces
    }

    fn of_attribute(&self, tag: &Tag<'_>, attribute: &Attribute<'_>) -> Option<Piece> {
        let Attribute { name, range, value } = attribute;
        let written = &self.text[value.clone()];
        let with = |role, text: &str| replaced(role, range.clone(), value.clone(), text);
        let is_field = matches!(
            tag.name,
            "input" | "select" | "textarea" | "button" | "form"
        );
        Some(match *name {
            _ if is_for_looks(name.trim_start_matches("v-bind").trim_start_matches(':')) => {
                return None;
            }
            "v-if" | "v-else-if" | "v-show" => Piece {
                role: PieceRole::Decides,
                range: range.clone(),
                breaks: Vec::from(["true", "false"].map(|truth| (value.clone(), truth.to_owned()))),
            },
            "v-for" | "v-else" => unbreakable(PieceRole::Arranges, range.clone()),
            _ if pattern!(
                r"^(?:@|v-on:|v-model|x-on:|bind:|on:?[a-z]{4}|hx-(?:get|post|put|patch|delete))"
            )
            .is_match(name) =>
            {
                replaced(PieceRole::Handles, range.clone(), range.clone(), "")
            }
            _ if pattern!(r"^(?::|v-bind:|v-text|v-html)").is_match(name) => {
                with(PieceRole::Shows, "undefined")
            }
            "href" | "to"
                if tag.name != "link"
                    && !pattern!(r"^(?:https?:|mailto:|tel:|#)").is_match(written) =>
            {
                unbreakable(PieceRole::Leads, range.clone())
            }
            "src" if tag.name == "script" => unbreakable(PieceRole::Leads, range.clone()),
            "action" | "method" | "name" | "required" | "min" | "max" | "maxlength" | "pattern"
            | "disabled"
                if is_field =>
            {
                unbreakable(PieceRole::Leads, range.clone())
            }
            _ => return None,
        })
    }

    fn of_hole(&self, hole: Range<usize>) -> Option<Piece> {
        let mut attributes = self.tags.iter().flat_map(|tag| &tag.attributes);
        let around = attributes.find(|it| it.value.start <= hole.start && hole.end <= it.value.end);
        let is_spoken_for = |it: &Attribute<'_>| {
            is_for_looks(it.name) || pattern!(r"^(?:on|bind:|href$|action$)").is_match(it.name)
        };
        let written = &self.text[hole.clone()];
        let is_layout = pattern!(
            r#"^\W*(?:end\w*|else|empty|block\w*|load|extends|static|trans\w*|define|comment|children|slot)\b(?:\s+[^i]|\W*$|\s+i[^f])|^\{+[-~\s]*/|^<%[-_\s]*[})\s;]*(?:else\s*\{)?[-_\s]*%>$|^\{+\s*(?:\$?t|_)\(|^\{+\s*["'][^"']*["']\s*\}+$"#
        );
        if around.is_some_and(is_spoken_for) || is_layout.is_match(written) {
            return None;
        }
        let choice = pattern!(
            r"(?s)^(\{%-?\s*(?:el)?if\s+)(.*?)\s*-?%\}$|^(\{\{-?\s*(?:else\s+)?if\s+)(.*?)\s*-?\}\}$|^(\{(?:#|:else\s+)if\s+)(.*)\}$|^(<%[-_\s}]*(?:else\s+)?if\s*\()(.*)\)\s*\{[-_\s]*%>$"
        );
        if let Some(found) = choice.captures(written) {
            let condition = found.iter().flatten().last()?.range();
            let condition = hole.start + condition.start..hole.start + condition.end;
            let truths = if written.starts_with("{%") {
                ["1 == 1", "1 == 0"]
            } else {
                ["true", "false"]
            };
            let breaks = Vec::from(truths.map(|truth| (condition.clone(), truth.to_owned())));
            return Some(Piece {
                role: PieceRole::Decides,
                range: hole,
                breaks,
            });
        }
        let is_logic = pattern!(
            r"^\{%|^<%(?:[^=-]|[=-]\s*include\b)|^\{+[-~\s]*(?:[#:>^@]|\.\.\.|(?:range|with|template)\s|\$\w+\s*:?=)"
        );
        Some(if is_logic.is_match(written) || written.contains("</") {
            unbreakable(PieceRole::Arranges, hole)
        } else {
            replaced(PieceRole::Shows, hole.clone(), hole, "wrong")
        })
    }
}

fn attributes<'a>(text: &'a str, masked: &str, inside: Range<usize>) -> Vec<Attribute<'a>> {
    let attribute = pattern!(r#"([^\s=/"'\x00]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s]+)))?"#);
    let placed = |found: regex::Match<'_>| inside.start + found.start()..inside.start + found.end();
    let read = |found: regex::Captures<'_>| {
        let range = placed(found.get_match());
        Some(Attribute {
            name: &text[placed(found.get(1)?)],
            value: found
                .iter()
                .skip(2)
                .flatten()
                .next()
                .map_or(range.end..range.end, placed),
            range,
        })
    };
    attribute
        .captures_iter(&masked[inside.clone()])
        .filter_map(read)
        .collect()
}

fn uses_braces(path: &str) -> bool {
    path.ends_with(".svelte") || path.ends_with(".astro")
}

fn unbreakable(role: PieceRole, range: Range<usize>) -> Piece {
    Piece {
        role,
        range,
        breaks: Vec::new(),
    }
}

fn replaced(role: PieceRole, range: Range<usize>, place: Range<usize>, text: &str) -> Piece {
    Piece {
        role,
        range,
        breaks: vec![(place, text.to_owned())],
    }
}

/// Whether an attribute, whatever its value, only styles an element or describes it.
pub fn is_for_looks(attribute: &str) -> bool {
    pattern!(r"^(?:class(?:Name|Names)?(?::.*)?|\w+ClassName|style(?::.*)?|sx|css|key|alt|placeholder|role|aria-.*|data-test\w*|size|width|height|colou?r|variant|icon|\w+Icon|tabIndex|transition.*)$").is_match(attribute)
}

pub fn is_icon(component: &str) -> bool {
    pattern!(r"Icon$|^Icon|Spinner$|^Skeleton").is_match(component)
}

/// Sums of money and percentages, which are never mere wording.
pub fn amounts(words: &str) -> regex::Matches<'static, '_> {
    pattern!(r"[$€£¥]\s?\d+(?:[.,]\d+)*|\d+(?:[.,]\d+)*\s?(?:[%€]|USD|EUR|GBP)").find_iter(words)
}
