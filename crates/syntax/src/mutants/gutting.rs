//! Breaks a whole change at once, so that a demonstration of it must fail while the app still starts.
//!
//! Code is only inserted, so a command that searches the source still finds what it looks for.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::handlers::{WayOut, empty_page, passing_on, takes_a_request};
use super::hunks::differences;
use super::mutant::{Edit, Mutant};
use super::source::{Source, ancestors, line, parent_kind, parts};
use super::units::{is_function, passed_to};
use super::{MutationTarget, Survey, TargetShape};
use crate::language::walk;
use crate::markup::{Markup, is_markup};
use crate::tampering::line_at;
use crate::{FileChange, FileKind, FileTexts, Language, migrations};
use autobots_core::text::pattern;

/// The path and the broken text of each file that one way of gutting changes.
pub type BrokenFiles = Vec<(String, String)>;

/// The ways to gut `files`, the most telling first. If the demonstration `is_served`, code that starts the server is
/// spared, wherever in `product` it is called.
pub fn guttings(files: &[FileChange], product: &FileTexts, is_served: bool) -> Vec<BrokenFiles> {
    let targets = Survey::of(files, "", false).targets;
    let is_ours = |file: &&FileChange| {
        file.kind.is_product() && !file.is_generated() && !migrations::is_migration(file)
    };
    let files = Vec::from_iter(files.iter().filter(is_ours));
    let sources = Vec::from_iter(files.iter().filter_map(|file| {
        let has_code = file.kind == FileKind::Code || is_markup(&file.path);
        Some((
            *file,
            Source::of_product(&file.path, file.new.as_deref().filter(|_| has_code)?)?,
        ))
    }));
    let is_unchanged_code = |(path, text): &(&String, &String)| {
        is_served
            && FileKind::of(path, text, &[]) == FileKind::Code
            && files.iter().all(|file| file.path != **path)
    };
    let unchanged = product.iter().filter(is_unchanged_code);
    let unchanged =
        Vec::from_iter(unchanged.filter_map(|(path, text)| Source::of_product(path, text)));
    let changed = || sources.iter().map(|(_, source)| source);
    let starting = names_called_at_start(&Vec::from_iter(changed().chain(&unchanged)));
    let starting_here = names_called_at_start(&Vec::from_iter(changed()));
    let functions = |is_spared: &dyn Fn(&Source<'_>, Node<'_>) -> bool| {
        let mut mutants = Vec::new();
        for (file, source) in &sources {
            let changed = changed_lines(file);
            let is_changed = |node: &Node<'_>| {
                changed
                    .range(line(*node)..=node.end_position().row + 1)
                    .next()
                    .is_some()
            };
            let nodes = walk(source.root(), |_| true).filter(|node| is_function(*node));
            let nodes = nodes.filter(|node| is_changed(node) && !is_spared(source, *node));
            mutants.extend(nodes.filter_map(|node| idle(source, node, &targets)));
        }
        mutants
    };
    let pages = |take_out| files.iter().filter_map(move |file| page(file, take_out));
    let used = functions(&|source, node| runs_at_start(source, node, &starting));
    let is_other = |target: &&MutationTarget| {
        !matches!(target.shape, TargetShape::Function | TargetShape::Lines)
            && !sources
                .iter()
                .any(|(file, source)| only_gains_functions(file, source, target))
    };
    let others = targets.iter().filter(is_other).filter_map(|target| {
        let slips = target
            .finer
            .iter()
            .chain(target.passages.iter().flat_map(|it| &it.mutants));
        slips
            .chain(&target.revert)
            .chain(&target.gut)
            .next()
            .cloned()
    });
    let ways = [
        Vec::from_iter(used.iter().cloned().chain(pages(false))),
        // A client that reads the page's source sees what is only hidden.
        Vec::from_iter(used.iter().cloned().chain(pages(is_served))),
        // A script, such as one that seeds the database, also calls things outside any function.
        match functions(&|source, node| runs_at_start(source, node, &starting_here)) {
            more if is_served && !more.is_empty() => more.into_iter().chain(pages(true)).collect(),
            _ => Vec::from_iter(functions(&|_, _| false).into_iter().chain(pages(is_served))),
        },
        others.collect(),
        // A start can call code by ways that cannot be followed, but calls no handler.
        functions(&|source, node| !(is_served && takes_a_request(source, node))),
    ];
    let mut distinct = Vec::new();
    for way in ways.map(|mutants| applied(&files, &mutants)) {
        if !way.is_empty() && !distinct.contains(&way) {
            distinct.push(way);
        }
    }
    distinct
}

pub(super) fn applied(files: &[&FileChange], mutants: &[Mutant]) -> BrokenFiles {
    let broken = |file: &&FileChange| {
        let own = Vec::from_iter(mutants.iter().filter(|mutant| mutant.path == file.path));
        let text = file.new.as_deref()?;
        Some((file.path.clone(), Mutant::apply_all(&own, text)))
            .filter(|(_, broken)| broken != text)
    };
    files.iter().filter_map(broken).collect()
}

/// The lines, from 1, that are new or that follow a removal.
fn changed_lines(file: &FileChange) -> BTreeSet<usize> {
    let [old, new] = [&file.old, &file.new].map(|text| text.as_deref().unwrap_or_default());
    let hunks = differences(old, new).into_iter();
    hunks
        .flat_map(|(_, rows)| rows.start + 1..=rows.end.max(rows.start + 1))
        .collect()
}

/// Whether `target` is a table, such as of routes, whose changed lines all hold functions. Those are gutted in place.
fn only_gains_functions(file: &FileChange, source: &Source<'_>, target: &MutationTarget) -> bool {
    let rows = |node: Node<'_>| line(node)..=node.end_position().row + 1;
    let mut statements = parts(source.root()).into_iter();
    let table = statements.find(|it| file.path == target.path && rows(*it).contains(&target.line));
    table.is_some_and(|table| {
        let functions = Vec::from_iter(walk(table, |_| true).filter(|node| is_function(*node)));
        let is_in_one = |row| functions.iter().any(|it| rows(*it).contains(row));
        // In a table of one line, a changed value would pass for its neighbour.
        rows(table).count() > 1 && changed_lines(file).range(rows(table)).all(is_in_one)
    })
}

fn name_of<'a>(source: &Source<'a>, function: Node<'_>) -> &'a str {
    let holder = function
        .parent()
        .filter(|it| matches!(it.kind(), "variable_declarator" | "pair"));
    let names = [Some(function), holder].into_iter().flatten();
    let mut names = names.flat_map(|node| ["name", "key"].map(|field| source.field(node, field)));
    names.find(|name| !name.is_empty()).unwrap_or_default()
}

fn runs_at_start(source: &Source<'_>, function: Node<'_>, called: &BTreeSet<&str>) -> bool {
    let name = name_of(source, function);
    if !name.is_empty() {
        let is_known = pattern!(
            r"^(?:main|init|__init__|constructor|lifespan|ready|create_?[aA]pp|set_?[uU]p)$"
        );
        return called.contains(name) || is_known.is_match(name);
    }
    // A function with no name is a handler, unless it is run on the spot.
    let callee = passed_to(function).map_or("", |call| source.field(call, "function"));
    // In better-sqlite3, a transaction that is given a name is a function for later.
    let is_named =
        passed_to(function).is_some_and(|call| parent_kind(call) == "variable_declarator");
    let is_run = pattern!(r"\b(?:map|flatMap|filter|reduce|sort|find|some|every|forEach|then|serialize|defineConfig|register|Promise)$").is_match(callee)
        || (callee.ends_with("transaction") && !is_named)
        || function.parent().is_some_and(|it| it.kind() == "parenthesized_expression");
    let around = ancestors(function).find(|node| is_function(*node));
    is_run && around.is_none_or(|around| runs_at_start(source, around, called))
}

/// The names that are called outside any function, or by a function of such a name.
fn names_called_at_start<'a>(sources: &[&Source<'a>]) -> BTreeSet<&'a str> {
    let mut called = BTreeSet::new();
    loop {
        let known = called.len();
        for source in sources {
            let is_run =
                |node: Node<'_>| !is_function(node) || runs_at_start(source, node, &called);
            let callees = walk(source.root(), is_run).filter_map(|node| match node.kind() {
                "call" | "call_expression" => Some(source.field(node, "function")),
                "decorator" => Some(source.of(node)),
                _ => None,
            });
            let names = callees.filter_map(|callee| callee.rsplit(['.', ':', '@']).next());
            let names = Vec::from_iter(names);
            called.extend(names);
        }
        if called.len() == known {
            return called;
        }
    }
}

/// Makes a function return at once.
fn idle(source: &Source<'_>, function: Node<'_>, targets: &[MutationTarget]) -> Option<Mutant> {
    let body = function.child_by_field_name("body")?;
    let nothing = WayOut::value(WayOut::of(source, function).as_ref(), source);
    let inside = body.start_byte() + 1;
    let edits = match source.language {
        Language::Python if body.kind() == "block" => {
            let first = *parts(body).first()?;
            let end = source
                .indent(first)
                .map_or("; ".into(), |indent| format!("\n{indent}"));
            // An async generator may not return even `None`.
            let value = passing_on(source, body).or_else(|| empty_page(source, function));
            let leave = format!("return {}{end}", value.unwrap_or_default());
            vec![Edit::insert(first.start_byte(), leave)]
        }
        _ if source.is_script() && body.kind() == "statement_block" => {
            let first = parts(body)
                .into_iter()
                .find(|it| !source.of(*it).starts_with(['"', '\'']))?;
            vec![Edit::insert(
                first.start_byte(),
                format!("if (Date.now() > 0) return {nothing}; "),
            )]
        }
        _ if source.is_script() => Edit::around(
            body.byte_range(),
            format!("(Date.now() > 0 ? {nothing} : ("),
            "))",
        ),
        Language::Go if source.field(function, "result").is_empty() => {
            let call = passing_on(source, body).unwrap_or_default();
            vec![Edit::insert(
                inside,
                format!(" if true {{ {call}; return }}; "),
            )]
        }
        _ => {
            let is_it = |target: &&MutationTarget| {
                target.path == source.path && target.line == line(function)
            };
            return targets.iter().find(is_it)?.gut.first().cloned();
        }
    };
    Some(Mutant::new(source.path, String::new(), edits))
}

/// Hides a page's changed elements, or takes their words and attributes out.
fn page(file: &FileChange, take_out: bool) -> Option<Mutant> {
    let text = file.new.as_deref().filter(|_| is_markup(&file.path))?;
    let changed = changed_lines(file);
    let is_changed = |at: usize| changed.contains(&line_at(text, at));
    let markup = Markup::read(&file.path, text);
    let is_frame =
        pattern!(r"(?i)^(?:!.*|html|head|body|meta|link|script|style|template|slot|svelte:.*)$");
    let mut edits = Vec::new();
    for tag in markup
        .tags
        .iter()
        .filter(|tag| is_changed(tag.range.start) && !is_frame.is_match(tag.name))
    {
        if tag.attributes.iter().all(|it| it.name != "hidden") {
            edits.push(Edit::insert(
                tag.range.start + 1 + tag.name.len(),
                " hidden",
            ));
        }
        let plain = tag
            .attributes
            .iter()
            .filter(|it| take_out && pattern!(r"^[a-z]+$").is_match(it.name));
        edits.extend(plain.map(|it| Edit::replace(it.range.clone(), "")));
    }
    for words in markup.words.iter().filter(|words| is_changed(words.start)) {
        edits.extend(if take_out {
            vec![Edit::replace(words.clone(), "")]
        } else {
            Edit::around(words.clone(), "<!-- ", " -->")
        });
    }
    let pieces = markup
        .pieces()
        .into_iter()
        .filter(|piece| is_changed(piece.range.start));
    let is_in_words = |at: usize| markup.words.iter().any(|words| words.contains(&at));
    let breaks = pieces
        .filter_map(|mut piece| piece.breaks.pop())
        .filter(|(place, _)| !is_in_words(place.start));
    edits.extend(breaks.map(|(place, with)| Edit::replace(place, with)));
    Some(Mutant::new(&file.path, String::new(), edits))
}
