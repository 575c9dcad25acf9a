//! Finds where product code mentions a name or a file. Comments, imports and lists of exports are no use of it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use crate::language::{is_rust_test_item, walk};
use crate::markup::{is_markup, scripts};
use crate::source::Source;
use crate::tampering::file_name;
use crate::usage::references::{parent, references, stem};
use crate::{FileKind, FileTexts};
use autobots_core::text::pattern;
use tree_sitter::Node;

/// So many uses of a name settle that it is used.
const ENOUGH: usize = 40;

/// Every file of a commit that may use product code: all but tests and documents.
pub struct Product<'a> {
    pub texts: &'a FileTexts,
    files: BTreeMap<&'a str, (&'a str, OnceCell<Words<'a>>)>,
}

/// Where each word of one file is used.
type Words<'a> = HashMap<&'a str, Vec<usize>>;

impl<'a> Product<'a> {
    pub fn of(texts: &'a FileTexts) -> Self {
        let is_user = |(path, text): &(&String, &String)| {
            let is_route = pattern!(r"(?:^|/)(?:app|pages|routes)/").is_match(path);
            match FileKind::of(path, text, &[]) {
                FileKind::Test => false,
                FileKind::Docs => is_route,
                FileKind::Harness => path.contains(".github/"),
                _ => !path.contains(".stories."),
            }
        };
        let files = texts.iter().filter(is_user);
        let files = files.map(|(path, text)| (path.as_str(), (text.as_str(), OnceCell::new())));
        Self {
            texts,
            files: files.collect(),
        }
    }

    pub fn text(&self, path: &str) -> &'a str {
        self.texts.get(path).map_or("", String::as_str)
    }

    pub fn files(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.files.iter().map(|(path, (text, _))| (*path, *text))
    }

    /// Each use of `name` in the files that `may_use` it, given their path and text.
    pub fn uses(&self, name: &str, may_use: impl Fn(&str, &str) -> bool) -> Vec<(&'a str, usize)> {
        let holders = self
            .files
            .iter()
            .filter(|(path, (text, _))| text.contains(name) && may_use(path, text));
        let places = holders.flat_map(|(path, (text, words))| {
            let places = words.get_or_init(|| words_of(path, text)).get(name);
            places
                .into_iter()
                .flatten()
                .take(ENOUGH / 2)
                .map(|at| (*path, *at))
        });
        places.take(ENOUGH).collect()
    }

    /// Whether any file that `counts` holds the word at all, in code or not.
    pub fn holds(&self, word: &str, counts: impl Fn(&str) -> bool) -> bool {
        self.files()
            .any(|(path, text)| counts(path) && places_of(word, text).next().is_some())
    }

    /// Where another file loads `file`, and uses what it gets.
    pub fn loads(&self, file: &str) -> Vec<(&'a str, usize)> {
        let own = if matches!(stem(file), "index" | "__init__") {
            file_name(parent(file))
        } else {
            stem(file)
        };
        let scans = pattern!(
            r"readdir|import\.meta\.glob|require\.context|import\(`|importlib|pkgutil|ParseGlob|ParseFS|go:embed|autoload"
        );
        let mut found = Vec::new();
        for (user, text) in self.files().filter(|(user, _)| *user != file) {
            let is_template = is_markup(file) && !crate::markup::is_component(file);
            let is_scanned = !is_template
                && scans.is_match(text)
                && (parent(user) == parent(file) || text.contains(file_name(parent(file))));
            let Some(at) = places_of(own, text).next().or(is_scanned.then_some(0)) else {
                continue;
            };
            let is_imported = || {
                references(user, text).iter().any(|it| {
                    it.leads_to(file, user, text) || it.path.ends_with(&format!("/{own}"))
                })
            };
            let is_named = text.contains(file_name(file))
                || (file.ends_with(".py")
                    && text.contains(&format!("{}.{own}.", file_name(parent(file)))))
                || (is_template
                    && pattern!(r#"["'/]([\w-]+)["']|>\s*([\w-]+)"#)
                        .captures_iter(text)
                        .any(|it| it.iter().flatten().any(|it| it.as_str() == own)));
            if !(is_scanned || is_named || is_imported()) {
                continue;
            }
            let bound = bindings(own, text);
            let passes_it_on = matches!(stem(user), "index" | "__init__")
                || own == "signals"
                || text.contains("noqa");
            let kebab = |name: &str| {
                pattern!(r"([a-z])([A-Z])")
                    .replace_all(name, "$1-$2")
                    .to_lowercase()
            };
            let uses = bound.iter().flat_map(|name| {
                let as_tag = text
                    .find(&format!("<{}", kebab(name)))
                    .filter(|_| user.ends_with(".vue"));
                self.uses(name, |path, _| path == user)
                    .into_iter()
                    .chain(as_tag.map(|at| (user, at)))
            });
            found.extend(uses.chain((bound.is_empty() || passes_it_on).then_some((user, at))));
        }
        found
    }
}

/// The names under which `text` imports from the module `own`. None if it is loaded for its effects.
fn bindings<'t>(own: &str, text: &'t str) -> Vec<&'t str> {
    let import = pattern!(
        r#"(?m)^\s*import\s+([^;'"]*?)\s+from\s+['"]([^'"]+)|^\s*(?:const|let|var)\s+([^=;]+)=\s*require\(['"]([^'"]+)['"]\);?\s*$|^\s*from\s+(\S+)\s+import\s+(\([^)]*|.*)"#
    );
    let mut names = Vec::new();
    for found in import.captures_iter(text) {
        let part = |groups: [usize; 3]| {
            groups
                .into_iter()
                .find_map(|at| found.get(at))
                .map_or("", |it| it.as_str())
        };
        let is_its = places_of(own, part([2, 4, 5])).next().is_some();
        let items = part([1, 3, 6])
            .split(',')
            .filter(|item| is_its || places_of(own, item).next().is_some());
        names.extend(
            items.filter_map(|item| Some(pattern!(r"[\w$]+").find_iter(item).last()?.as_str())),
        );
    }
    names
}

/// Where `word` stands whole in `text`.
pub fn places_of<'t>(word: &'t str, text: &'t str) -> impl Iterator<Item = usize> + 't {
    let joins = |c: char| c.is_alphanumeric() || c == '_';
    let places = text.match_indices(word).map(|(at, _)| at);
    places.filter(move |at| {
        !text[..*at].ends_with(joins) && !text[at + word.len()..].starts_with(joins)
    })
}

fn words_of<'a>(path: &'a str, text: &'a str) -> Words<'a> {
    let mut words = Words::new();
    let mut add = |from: usize, part: &'a str| {
        for word in pattern!(r"[\w$]+").find_iter(part) {
            words
                .entry(word.as_str())
                .or_default()
                .push(from + word.start());
        }
    };
    let source = Source::of_product(path, text);
    let parsed = if is_markup(path) {
        scripts(path, text)
    } else {
        Vec::from_iter(source.as_ref().map(|_| 0..text.len()))
    };
    let mut done = 0;
    for part in parsed
        .into_iter()
        .chain(std::iter::once(text.len()..text.len()))
    {
        add(done, &text[done..part.start]);
        done = part.end;
    }
    let Some(source) = source else { return words };
    let mut aliases = Vec::new();
    for node in walk(source.root(), |node| !is_no_use(&source, node)) {
        let code = source.of(node);
        if is_no_use(&source, node) {
            let renames = pattern!(r"(\w+)(?:\s+as\s+|\s*:\s*)(\w+)").captures_iter(code);
            let renames = renames.filter_map(|found| {
                Some((
                    found.get(1)?.as_str(),
                    found.get(2)?.as_str(),
                    node.start_byte(),
                ))
            });
            aliases.extend(renames.filter(|_| !node.kind().contains("comment")));
        } else if node.kind().contains("identifier") && !is_being_defined(node) {
            add(node.start_byte(), code);
        } else if pattern!(r"string_(?:content|fragment|literal_content)$").is_match(node.kind()) {
            // A name may be looked up by its text, as in "shop.views.cart", or stand in a template.
            let is_a_name = pattern!(r"^[A-Za-z_][\w.:]*$").is_match(code)
                && (path.ends_with(".py") || code.contains(|c: char| c.is_uppercase() || c == '_'));
            if is_a_name
                || code.contains("{{")
                || code.contains("{%")
                || pattern!(r"\son\w+=").is_match(code)
            {
                add(node.start_byte(), code);
            }
        }
    }
    for (name, alias, at) in aliases {
        // An export under another name may be used anywhere.
        let places = words.get(alias).cloned().unwrap_or(vec![at]);
        words.entry(name).or_default().extend(places);
    }
    words
}

fn is_no_use(source: &Source<'_>, node: Node<'_>) -> bool {
    let code = source.of(node);
    match node.kind() {
        "import_statement" | "import_from_statement" | "use_declaration" | "export_clause" => true,
        "lexical_declaration" | "variable_declaration" => {
            pattern!(r#"^\w+\s[^=]+=\s*require\(['"][^'"]+['"]\);?$"#).is_match(code)
        }
        "expression_statement" => {
            pattern!(r"^(?:__all__\b|(?:module\.)?exports(?:\.\w+)?\s*=\s*\{?[\w\s,]*\}?;?$)")
                .is_match(code)
        }
        "mod_item" | "function_item" => is_rust_test_item(node, source.text),
        kind => kind.contains("comment"),
    }
}

fn is_being_defined(name: Node<'_>) -> bool {
    name.parent().is_some_and(|holder| {
        let defines = pattern!(r"(?:_definition|_declaration|_declarator|_item|_spec)$")
            .is_match(holder.kind());
        defines && holder.child_by_field_name("name") == Some(name)
    })
}
