//! The `outline` and `find_symbol` tools.

use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::grep::note;
use super::territory::FileAccess;
use super::{PAGE, walk};
use autobots_core::error::{Error, Result};
use autobots_syntax::Language;
use autobots_syntax::outline;
use autobots_syntax::outline::Definition;

const LANGUAGES: &str = "Python, JavaScript, TypeScript, Rust and Go";
/// A longer source file was made by a program, and its tree would fill the memory.
const LONGEST_SOURCE: usize = 2 << 20;
const MAX_FOUND: usize = 100;
const DEEPEST_INDENT: usize = 12;

/// List what a Python, JS, TS, Rust or Go file defines.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outline {
    pub path: String,
}

/// Find where a name such as `total` or `Cart.total` is defined.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindSymbol {
    pub name: String,
}

impl Outline {
    pub(super) fn run(&self, territory: &FileAccess) -> Result<String> {
        let name = &self.path;
        let contents = Contents::load(&territory.to_read(name)?, name)?;
        let text = String::from_utf8_lossy(&contents.text);
        let refusal = |why: String| Error::input(why).hint("Use grep or read_file for it.");
        let language = Language::of(name, &text)
            .ok_or_else(|| refusal(format!("{name} has no outline: only {LANGUAGES} files do.")))?;
        let outline = parse(language, &text).ok_or_else(|| {
            refusal(format!(
                "{name} is over 2 MB or nests over 500 deep, so it has no outline."
            ))
        })?;
        let mut page = String::new();
        let mut all = outline.definitions;
        // One declaration can define several names.
        all.dedup_by(|a, b| (a.lines, &a.heading) == (b.lines, &b.heading));
        for (shown, definition) in all.iter().enumerate() {
            if page.len() > PAGE {
                page += &format!(
                    "[{} more, from line {} on, were cut. Use find_symbol or grep.]\n",
                    all.len() - shown,
                    definition.lines.0
                );
                break;
            }
            let indent = "  ".repeat(definition.depth.min(DEEPEST_INDENT));
            page += &format!("{indent}{} {}\n", span(definition), definition.heading);
        }
        if all.is_empty() {
            page = format!("[{name} defines nothing.]\n");
        }
        if outline.has_errors {
            page += "[Part of this file could not be parsed, so definitions may be missing.]\n";
        }
        Ok(page)
    }
}

impl FindSymbol {
    pub(super) fn run(&self, territory: &FileAccess) -> Result<String> {
        let asked = self.name.trim().trim_end_matches("()");
        let mut parts = asked.rsplit(['.', ':']).filter(|part| !part.is_empty());
        let name = parts.next().unwrap_or_default();
        let owner = parts.next();
        let word = Regex::new(&regex::escape(name)).ok();
        let word = word.filter(|_| !name.is_empty() && !name.contains(char::is_whitespace));
        let word = word.ok_or_else(|| {
            Error::input("`name` must be one name, such as `total` or `Cart.total`.")
                .hint("Use grep for a pattern.")
        })?;
        let mut found = Vec::new();
        let mut unparsed = Vec::new();
        for entry in walk::files(territory, territory.root()) {
            let path = territory.relative(entry.path()).display().to_string();
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
            let contents = is_file.then(|| Contents::load_if_text(entry.path(), &path).ok()?);
            let Some(contents) = contents.flatten().filter(|file| word.is_match(&file.text)) else {
                continue;
            };
            let text = String::from_utf8_lossy(&contents.text);
            match Language::of(&path, &text).and_then(|language| parse(language, &text)) {
                Some(outline) => found.extend(
                    (outline.definitions.into_iter())
                        .filter(|definition| definition.name == name && !definition.is_holder)
                        .map(|definition| (path.clone(), definition)),
                ),
                None => unparsed.push(path),
            }
        }
        // What comes before the name may be a module, which the syntax does not show.
        let is_owned = |definition: &Definition| definition.owner.as_deref() == owner;
        if owner.is_some() && found.iter().any(|(_, definition)| is_owned(definition)) {
            found.retain(|(_, definition)| is_owned(definition));
        }
        if found.is_empty() {
            return Ok(format!(
                "No definition of `{name}` is in the project's {LANGUAGES} files. {}\n{}",
                walk::IGNORED,
                note("The name is in files that cannot be outlined", &unparsed)
            ));
        }
        let mut page = String::new();
        for (path, definition) in found.iter().take(MAX_FOUND) {
            let within = definition
                .owner
                .as_ref()
                .map_or(String::new(), |owner| format!(" (in {owner})"));
            page += &format!(
                "{path}:{} {}{within}\n",
                span(definition),
                definition.heading
            );
        }
        if found.len() > MAX_FOUND {
            page += &format!(
                "[The first {MAX_FOUND} of {}. Name its class or type too, as in `Cart.{name}`.]\n",
                found.len()
            );
        }
        Ok(page)
    }
}

fn parse(language: Language, text: &str) -> Option<outline::Outline> {
    (text.len() <= LONGEST_SOURCE).then(|| outline::Outline::of(language, text))?
}

fn span(definition: &Definition) -> String {
    match definition.lines {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    }
}
