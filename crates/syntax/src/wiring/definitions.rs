//! Lists the files, functions, classes and settings that a change adds, each with its uses.

use std::collections::HashSet;

use super::Definition;
use super::mentions::Product;
use super::project::{is_called_by_name, is_found_by_place, is_offered, is_read_by_django};
use crate::language::{is_rust_test_item, walk};
use crate::markup::{is_component, is_markup};
use crate::mutants::is_function;
use crate::source::{Source, ancestors};
use crate::tampering::file_name;
use crate::usage::references::{parent, stem};
use crate::{FileChange, Language};
use autobots_core::text::pattern;
use tree_sitter::Node;

/// How code can get at a name.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Only from the file that has it.
    Local,
    /// From a file that imports its module.
    Module,
    /// Through any value of its type.
    Member,
}

struct Named<'a> {
    name: &'a str,
    node: Node<'a>,
    noun: &'static str,
    reach: Reach,
}

/// `changed` are the files to look into, and `all` the whole change, so that what only moved is not new.
pub fn added<'a>(
    changed: &[&'a FileChange],
    all: &[FileChange],
    product: &Product<'a>,
) -> Vec<Definition<'a>> {
    let names_in = |file: &FileChange, text: &Option<String>| {
        let source = text
            .as_deref()
            .and_then(|text| Source::of_product(&file.path, text));
        HashSet::<String>::from_iter(source.iter().flat_map(named).map(|it| it.name.to_owned()))
    };
    let moved = all.iter().filter(|file| file.kind.is_product());
    let moved = HashSet::<String>::from_iter(
        moved.flat_map(|file| &names_in(file, &file.old) - &names_in(file, &file.new)),
    );
    let mut found = Vec::new();
    for file in changed {
        let path = file.path.as_str();
        let text = file.new.as_deref().unwrap_or_default();
        let is_renamed = all.iter().any(|other| {
            other.new.is_none() && (other.old == file.new || stem(&other.path) == stem(path))
        });
        if file.old.is_none() && !is_renamed && needs_loading(path, text, product) {
            found.push(Definition {
                path,
                range: 0..text.len(),
                what: format!("the file `{}`", file_name(path)),
                uses: product.loads(path),
            });
        }
        let Some(source) = Source::of_product(path, text) else {
            continue;
        };
        let before = names_in(file, &file.old);
        for it in named(&source) {
            let owner = ancestors(it.node).find(|node| node.kind() == "class_definition");
            let offered = owner.map_or(it.name, |owner| source.field(owner, "name"));
            if before.contains(it.name)
                || moved.contains(it.name)
                || is_called_by_name(path, it.name)
                || (it.reach != Reach::Local && is_offered(path, offered, product.texts))
            {
                continue;
            }
            let may_use = |user: &str, text: &str| match it.reach {
                _ if user == path => true,
                Reach::Local => false,
                Reach::Member => true,
                Reach::Module => {
                    is_markup(user)
                        || text.contains(stem(path))
                        || text.contains(file_name(parent(path)))
                        || text.contains("import *")
                        || it.name.len() > 9
                }
            };
            // What a file's own first byte is part of is the file.
            let range = it.node.start_byte().max(1)..it.node.end_byte();
            found.push(Definition {
                path,
                range,
                what: format!("the {} `{}`", it.noun, it.name),
                uses: product.uses(it.name, may_use),
            });
        }
    }
    found
}

/// Whether a file does nothing until another one loads it.
fn needs_loading(path: &str, text: &str, product: &Product<'_>) -> bool {
    let is_module =
        pattern!(r"\.(?:py|[cm]?[jt]sx?|css|scss)$").is_match(path) || is_component(path);
    let is_template = is_markup(path)
        && pattern!(r"(?:^|/)(?:templates|views)/").is_match(path)
        && !text.contains("{{define")
        && !text.contains("{{ define");
    let has_code = pattern!(r"[({<]").is_match(text)
        && (!pattern!(r"\.tsx?$").is_match(path)
            || pattern!(r"\b(?:function|const|class)\b").is_match(text));
    (is_module || is_template)
        && has_code
        && !is_found_by_place(path, text, product.texts)
        && !is_offered(path, stem(path), product.texts)
}

fn named<'a>(source: &'a Source<'a>) -> Vec<Named<'a>> {
    let is_test = |node: Node<'_>| {
        source.language == Language::Rust
            && node.kind().ends_with("_item")
            && is_rust_test_item(node, source.text)
    };
    let nodes = walk(source.root(), |node| !is_test(node)).filter(|node| !is_test(*node));
    let mut found = Vec::from_iter(nodes.filter_map(|node| {
        function(source, node)
            .or_else(|| class(source, node))
            .or_else(|| setting(source, node))
    }));
    found.retain(|it| pattern!(r"^[A-Za-z_]\w*$").is_match(it.name));
    found
}

fn function<'a>(source: &Source<'a>, node: Node<'a>) -> Option<Named<'a>> {
    let holder = node.parent().filter(|_| is_function(node))?;
    let is_hooked = holder.kind() == "arguments"
        && holder.parent().is_some_and(|call| {
            pattern!(
            r"^(?:React\.)?(?:useCallback|useMemo|computed|memo|forwardRef|debounce|asyncHandler)$"
        )
        .is_match(source.field(call, "function"))
        });
    let holder = if is_hooked {
        holder.parent()?.parent()?
    } else {
        holder
    };
    let is_nested = ancestors(node).any(is_function);
    let scope = if is_nested {
        Reach::Local
    } else {
        Reach::Module
    };
    let (name, whole, reach) = match (node.kind(), holder.kind()) {
        (_, "export_statement") if source.of(holder).starts_with("export default") => return None,
        ("function_definition", _) => {
            let owner = ancestors(node)
                .take(3)
                .find(|above| above.kind() == "class_definition");
            let name = source.field(node, "name");
            let wraps = pattern!(
                r"^@(?:\w+\.)*(?:staticmethod|classmethod|\w*property|\w*cache|wraps|\w*contextmanager|\w+_required|require_\w+|csrf_\w+|atomic|api_view|user_passes_test|permission_classes|filter|simple_tag|inclusion_tag|display)\b|^@admin\.action"
            );
            let is_registered = source
                .markers(node)
                .iter()
                .any(|it| !wraps.is_match(source.of(*it)) || source.of(*it).contains("name="));
            if is_registered
                || owner
                    .is_some_and(|owner| may_override(source.field(owner, "superclasses"), name))
            {
                return None;
            }
            (
                name,
                node,
                if owner.is_some() {
                    Reach::Member
                } else {
                    scope
                },
            )
        }
        ("function_declaration" | "generator_function_declaration", _)
            if source.language != Language::Go =>
        {
            (source.field(node, "name"), node, scope)
        }
        ("function_declaration" | "method_declaration", _) => {
            (source.field(node, "name"), node, Reach::Member)
        }
        ("function_item", _) => {
            let is_dictated = ancestors(node).any(|above| {
                above.kind() == "trait_item" || !source.field(above, "trait").is_empty()
            }) || !source.markers(node).is_empty();
            (
                source.field(node, "name"),
                Some(node).filter(|_| !is_dictated)?,
                Reach::Member,
            )
        }
        (_, "variable_declarator") => (source.field(holder, "name"), holder, scope),
        (_, "assignment_expression") => (
            source.field(holder, "left").split_once("exports.")?.1,
            holder,
            Reach::Module,
        ),
        ("method_definition", "class_body") => {
            let is_dictated = pattern!(r"^[^{]*(?:\bextends\b|\bimplements\b|@)")
                .is_match(source.of(holder.parent()?))
                || node
                    .prev_named_sibling()
                    .is_some_and(|it| it.kind() == "decorator");
            (
                source.field(node, "name"),
                Some(node).filter(|_| !is_dictated)?,
                Reach::Member,
            )
        }
        ("method_definition", "object") => (
            source.field(node, "name"),
            Some(node).filter(|_| is_own_object(source, holder))?,
            Reach::Member,
        ),
        (_, "pair") if is_own_object(source, holder.parent()?) => {
            (source.field(holder, "key"), holder, Reach::Member)
        }
        _ => return None,
    };
    let noun = if name.starts_with(char::is_uppercase) && source.of(node).contains("</") {
        "component"
    } else {
        "function"
    };
    Some(Named {
        name,
        node: whole,
        noun,
        reach,
    })
}

/// Whether a base class may call a method of this name.
fn may_override(bases: &str, name: &str) -> bool {
    let is_plain = pattern!(
        r"^(?:\((?:object|(?:\w+\.)?(?:Model|QuerySet|Manager|BaseModel|Base|SQLModel))\))?$"
    )
    .is_match(bases);
    let is_hook = pattern!(r"^(?:save|delete|clean\w*|get_(?:absolute_url|queryset)|natural_key|model_post_init|process_\w+|dispatch|has_\w*perm\w*|filter|format|emit|write|read|close|flush)$").is_match(name);
    !is_plain || is_hook
}

/// Whether an object's methods are for the product to call, and not for a library that is handed it.
fn is_own_object(source: &Source<'_>, object: Node<'_>) -> bool {
    object.parent().is_some_and(|holder| match holder.kind() {
        "pair" => matches!(
            source.field(holder, "key"),
            "methods" | "computed" | "actions" | "getters"
        ),
        "assignment_expression" => source.field(holder, "left") == "module.exports",
        "return_statement" => ancestors(holder)
            .find(|it| is_function(*it))
            .is_some_and(|it| {
                pattern!(r"^(?:create|make|use)[A-Z]").is_match(source.field(it, "name"))
            }),
        "variable_declarator" => pattern!(r"(?i)(?:api|store|service|repo\w*|client)$")
            .is_match(source.field(holder, "name")),
        _ => false,
    })
}

fn class<'a>(source: &Source<'a>, node: Node<'a>) -> Option<Named<'a>> {
    let is_class = matches!(node.kind(), "class_definition" | "class_declaration");
    let holder = node.parent().filter(|_| is_class)?;
    let is_registered = source
        .markers(node)
        .iter()
        .any(|it| !source.of(*it).contains("dataclass"))
        || source.of(holder).starts_with("export default")
        || source.of(node).starts_with('@');
    // A model is a table by itself.
    let is_table =
        pattern!(r"\bModel\b|\bBase\b|table=True").is_match(source.field(node, "superclasses"));
    let is_top = !ancestors(node).any(|above| above.kind() == "block" || is_function(above));
    (is_top && !is_registered && !is_table).then(|| Named {
        name: source.field(node, "name"),
        node,
        noun: "class",
        reach: Reach::Module,
    })
}

/// A constant, a router, or an entry among a program's settings.
fn setting<'a>(source: &Source<'a>, node: Node<'a>) -> Option<Named<'a>> {
    let is_of_settings =
        pattern!(r"(?i)(?:^|/)(?:config|settings|env|flags|features)(?:/\w+)?\.\w+$")
            .is_match(source.path);
    let named = |name, reach| {
        Some(Named {
            name,
            node,
            noun: "setting",
            reach,
        })
    };
    match node.kind() {
        "assignment" | "variable_declarator" | "const_spec"
            if !ancestors(node).any(is_function) =>
        {
            let name = source.field(
                node,
                if node.kind() == "assignment" {
                    "left"
                } else {
                    "name"
                },
            );
            let value = source.field(
                node,
                if node.kind() == "assignment" {
                    "right"
                } else {
                    "value"
                },
            );
            let owner = ancestors(node).find(|above| above.kind() == "class_definition");
            let is_constant = pattern!(r"^[A-Z][A-Z\d_]+$").is_match(name)
                && !value.contains("iota")
                && !value.is_empty();
            match owner {
                Some(owner)
                    if pattern!(r"Settings$").is_match(source.field(owner, "name"))
                        && name != "model_config" =>
                {
                    named(name, Reach::Member)
                }
                Some(_) => None,
                None if source.path.contains("settings")
                    && source.text.contains("INSTALLED_APPS") =>
                {
                    named(name, Reach::Member)
                        .filter(|_| is_constant && !is_read_by_django(name, source.text))
                }
                None if is_constant && !source.path.contains("settings/") => {
                    named(name, Reach::Member)
                }
                None => None,
            }
        }
        "pair" if is_of_settings && source.language != Language::Python => {
            let holder = node.parent()?.parent()?;
            let is_whole = matches!(
                holder.kind(),
                "variable_declarator"
                    | "assignment_expression"
                    | "export_statement"
                    | "return_statement"
            ) || holder
                .parent()
                .is_some_and(|call| source.field(call, "function") == "Object.freeze");
            named(source.field(node, "key"), Reach::Member).filter(|_| is_whole)
        }
        _ => None,
    }
}
