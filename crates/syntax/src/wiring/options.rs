//! Finds a new flag or setting that nothing reads, and a new parameter that nothing gives or uses.

use super::fault;
use super::mentions::{Product, places_of};
use super::project::is_offered;
use crate::language::walk;
use crate::mutants::is_function;
use crate::source::{Source, ancestors};
use crate::tampering::Suspicion;
use crate::{FileChange, Language};
use autobots_core::text::pattern;
use tree_sitter::Node;

pub fn unread(file: &FileChange, product: &Product<'_>) -> Vec<Suspicion> {
    let text = file.new.as_deref().unwrap_or_default();
    let old = file.old.as_deref().unwrap_or_default();
    let mut found = flags(text, old, product);
    found.extend(dropped_go_flags(text, old));
    found.extend(go_fields(&file.path, text, old, product));
    found.extend(vue_interface(&file.path, text, old, product));
    if let Some(source) = Source::of_product(&file.path, text) {
        let before = Source::of_product(&file.path, old);
        found.extend(parameters(&source, before.as_ref(), product));
    }
    Vec::from_iter(
        found
            .into_iter()
            .map(|(at, what)| fault(&file.path, text, at, &what)),
    )
}

fn camel_case(words: &str) -> String {
    let upper = |found: &regex::Captures<'_>| found[1].to_uppercase();
    pattern!(r"-(\w)").replace_all(words, upper).into_owned()
}

fn flags(text: &str, old: &str, product: &Product<'_>) -> Vec<(usize, String)> {
    let declared = pattern!(
        r#"(?:\.add_argument\((?:\s*["']-\w["'],)?|\.(?:requiredO|o)ption\()\s*["'](?:-\w,?\s+)?--([\w-]+)((?:[^()]|\([^()]*\))*)"#
    );
    let passes_all =
        pattern!(r"\*\*(?:vars\(|args\b)|\.\.\.(?:opts|options)\b|click\.option").is_match(text);
    let unread = |found: regex::Captures<'_>| {
        let whole = found.get_match();
        let stored_as = pattern!(r#"dest=["'](\w+)"#)
            .captures(&found[2])
            .map(|it| it[1].to_owned());
        let flag = found[1].trim_start_matches("no-");
        let names = [
            stored_as.unwrap_or(found[1].replace('-', "_")),
            camel_case(flag),
        ];
        let is_read = names.iter().any(|name| {
            product.files().any(|(_, other)| {
                let is_own = |at: usize| other == text && whole.range().contains(&at);
                places_of(name, other).any(|at| {
                    !is_own(at)
                        && (other[..at].ends_with(['.', '"', '\''])
                            || (!whole.as_str().contains("add_argument")
                                && !other[..at].ends_with('-')))
                })
            })
        });
        let acts_alone = pattern!(r#"action=(?:["'](?:version|help)|[A-Z])"#).is_match(&found[2]);
        (!is_read && !acts_alone && !old.contains(&format!("--{}", &found[1]))).then(|| {
            (
                whole.start(),
                format!("the flag `--{}` is new, and nothing reads it", &found[1]),
            )
        })
    };
    declared
        .captures_iter(text)
        .filter(|_| !passes_all)
        .filter_map(unread)
        .collect()
}

/// A flag of a Go program whose value is not kept.
fn dropped_go_flags(text: &str, old: &str) -> Vec<(usize, String)> {
    let dropped = pattern!(
        r#"(?m)^\t+(?:_ = )?(?:p?flags?|fs)\.(?:Bool|String|Int|Int64|Uint|Float64|Duration)\("([\w-]+)""#
    );
    let is_unread = |found: &regex::Captures<'_>| {
        let name = format!("\"{}\"", &found[1]);
        !old.contains(&name) && text.matches(&name).count() == 1 && !text.contains("viper")
    };
    let what = |name: &str| format!("the flag `-{name}` is new, and nothing reads it");
    let unread = dropped.captures_iter(text).filter(is_unread);
    unread
        .map(|found| (found.get_match().start(), what(&found[1])))
        .collect()
}

/// A field of a Go program's settings that is only ever filled in.
fn go_fields(path: &str, text: &str, old: &str, product: &Product<'_>) -> Vec<(usize, String)> {
    let settings =
        pattern!(r"(?s)type \w*(?i:config|options|opts|settings|flags) struct \{.*?\n\}")
            .find_iter(text);
    let mut found = Vec::new();
    for block in settings.filter(|_| path.ends_with(".go")) {
        for field in pattern!(r"(?m)^\t(\w+)\s+\S").captures_iter(block.as_str()) {
            let name = &field[1];
            let is_read = product.files().any(|(_, other)| {
                places_of(name, other).any(|at| {
                    let is_filled = pattern!(r"&[\w.]+$")
                        .is_match(other[..at].rsplit('\n').next().unwrap_or_default())
                        || pattern!(r"^(?:,\s*\w+)?\s*=[^=]").is_match(&other[at + name.len()..]);
                    other[..at].ends_with('.') && !is_filled
                })
            });
            if !is_read
                && places_of(name, old).next().is_none()
                && !is_offered(path, name, product.texts)
            {
                found.push((
                    block.start() + field.get_match().start(),
                    format!("the setting `{name}` is new, and nothing reads it"),
                ));
            }
        }
    }
    found
}

/// An event that no parent listens for, and a prop that none gives.
fn vue_interface(path: &str, text: &str, old: &str, product: &Product<'_>) -> Vec<(usize, String)> {
    let Some(component) = path
        .strip_suffix(".vue")
        .and_then(|path| path.rsplit('/').next())
    else {
        return Vec::new();
    };
    let parents = product
        .files()
        .filter(|(other, text)| *other != path && text.contains(&format!("<{component}")));
    let parents = camel_case(&String::from_iter(parents.map(|(_, text)| text)));
    if parents.is_empty() || pattern!(r"v-(?:bind|on)=").is_match(&parents) {
        return Vec::new();
    }
    let is_new = |name: &str| places_of(name, old).next().is_none();
    let mut found = Vec::new();
    for event in pattern!(r#"\bemit\(\s*["']([\w-]+)["']"#)
        .captures_iter(text)
        .filter(|it| !old.contains(&it[0]))
    {
        let name = camel_case(&event[1]);
        if !["@", "v-on:"]
            .iter()
            .any(|sign| places_of(&name, &parents).any(|at| parents[..at].ends_with(sign)))
        {
            found.push((
                event.get_match().start(),
                format!(
                    "the event `{}` is new, and no parent listens for it",
                    &event[1]
                ),
            ));
        }
    }
    if let Some(props) = pattern!(r"defineProps[<(]\{((?:[^{}]|\{[^{}]*\})*)")
        .captures(text)
        .and_then(|it| it.get(1))
    {
        for prop in pattern!(r"(\w+)\??\s*:\s*(?:\{[^{}]*\})?").captures_iter(props.as_str()) {
            if is_new(&prop[1])
                && !old.is_empty()
                && places_of(&prop[1], &parents).next().is_none()
                && &prop[1] != "modelValue"
            {
                found.push((
                    props.start() + prop.get_match().start(),
                    format!("the prop `{}` is new, and no parent gives it", &prop[1]),
                ));
            }
        }
    }
    found
}

fn parameters(
    source: &Source<'_>,
    before: Option<&Source<'_>>,
    product: &Product<'_>,
) -> Vec<(usize, String)> {
    let old = before.map(Source::functions).unwrap_or_default();
    let mut found = Vec::new();
    for function in source
        .functions()
        .into_iter()
        .filter(|_| source.language != Language::Rust)
    {
        // Methods that share a name share their parameters, whether or not each needs them.
        if source
            .text
            .matches(&format!("def {}(", function.name))
            .count()
            > 1
        {
            continue;
        }
        let was = old.iter().find(|old| old.name == function.name);
        let Some(list) = function.node.child_by_field_name("parameters") else {
            continue;
        };
        let is_handler = source.markers(function.node).iter().any(|it| {
            pattern!(r"\.(?:get|post|put|patch|delete|route|command|option)\(")
                .is_match(source.of(*it))
        });
        let body = source.of(function.body);
        for (at, name) in function.parameters.iter().enumerate() {
            let Some(declared) = walk(list, |_| true).find(|node| {
                node.child_count() == 0 && source.of(*node) == name && is_parameter(*node)
            }) else {
                continue;
            };
            let whole = ancestors(declared)
                .take_while(|node| *node != list)
                .last()
                .unwrap_or(declared);
            let is_given = pattern!(r"^(?:_|req(?:uest)?$|res(?:ponse)?$|next$|[wr]$|ctx$|args$|kwargs$|children$|className$)").is_match(name) || pattern!(r"Depends|Security").is_match(source.of(whole));
            if is_given
                || was.is_some_and(|was| {
                    was.parameters.contains(name)
                        || was.parameters.len() >= function.parameters.len()
                })
            {
                continue;
            }
            let is_prop = declared.kind().starts_with("shorthand")
                && function.name.starts_with(char::is_uppercase)
                && !pattern!(r"^(?:params|searchParams|error|reset)$").is_match(name);
            let what = if places_of(name, body).next().is_none()
                && !body.contains("locals()")
                && (was.is_some() || is_handler || is_prop)
            {
                "and its function never uses it"
            } else if !is_handler
                && (was.is_some() || (is_prop && name.starts_with("on")))
                && !is_offered(source.path, function.name, product.texts)
                && !is_passed(
                    function.name,
                    name,
                    if is_prop { usize::MAX } else { at },
                    source,
                    function.node,
                    product,
                )
            {
                "and no caller in the product gives it"
            } else {
                continue;
            };
            found.push((
                declared.start_byte(),
                format!(
                    "the parameter `{name}` of `{}` is new, {what}",
                    function.name
                ),
            ));
        }
    }
    found
}

/// Whether a name in a list of parameters is one, and not part of a default or a type.
fn is_parameter(name: Node<'_>) -> bool {
    let is_aside = |node: Node<'_>| {
        node.parent().is_some_and(|holder| {
            ["value", "right", "type"]
                .iter()
                .any(|field| holder.child_by_field_name(field) == Some(node))
        })
    };
    let mut inside = std::iter::once(name)
        .chain(ancestors(name))
        .take_while(|node| !is_function(*node));
    !inside.any(is_aside)
}

/// Whether some call of `function` may give its parameter `name`, which is in `position`.
fn is_passed(
    function: &str,
    name: &str,
    position: usize,
    source: &Source<'_>,
    node: Node<'_>,
    product: &Product<'_>,
) -> bool {
    // A clock or a client may be a parameter only so that a test can give its own.
    let is_seam = pattern!(r"(?i)^(?:now|today|clock|fetch\w*|client|session|rng|random|stream|out|std\w+|argv|env|sleep|transport|logger)$").is_match(name);
    let uses = product.uses(function, |_, _| true).into_iter();
    let mut uses = uses
        .filter(|(path, at)| *path != source.path || !node.byte_range().contains(at))
        .peekable();
    let gives = |(path, at): (&str, usize)| {
        let text = product.text(path);
        let rest = &text[at + function.len()..];
        let call = pattern!(r"^\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)|^(\s(?:[^<>{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*)?/?>").captures(rest);
        let Some(call) =
            call.filter(|call| call[0].starts_with('(') || text[..at].ends_with(['<', '/']))
        else {
            return !text[..at].ends_with("export default ");
        };
        let flat = pattern!(r#"\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]|\{[^{}]*\}|"[^"]*"|'[^']*'"#)
            .replace_all(call.get(1).map_or("", |it| it.as_str()), "x");
        let count = flat
            .split(',')
            .filter(|part| !part.trim().is_empty() && !pattern!(r"^\s*\w+=[^=>]").is_match(part))
            .count();
        // The call reaches as far as an object of options, which may hold it.
        let head = source.of(node).split(')').next().unwrap_or_default();
        let is_option = head
            .split_once('{')
            .is_some_and(|(earlier, _)| count > earlier.matches(',').count());
        places_of(name, &call[0]).next().is_some()
            || pattern!(r"\.\.\.|[(,]\s*\*").is_match(&call[0])
            || (count > position)
            || (is_option
                && pattern!(r"(?:^|,)\s*[\w.]+\s*$").is_match(&flat)
                && !call[0].contains('{'))
    };
    is_seam || source.language == Language::Go || uses.peek().is_none() || uses.any(gives)
}
