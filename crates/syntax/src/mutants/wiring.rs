//! Tells a line that only connects new code, which is proven or faulted by itself, from a line of logic.

use std::collections::HashSet;

use super::pairing::{Change, Pairing};
use super::tokens::{Class, Token, is_control};
use crate::FileChange;
use autobots_core::text::pattern;

/// The names of the functions, classes and files that a change adds.
pub struct Brought(HashSet<String>);

impl Brought {
    pub fn by(files: &[FileChange], pairing: &Pairing<'_>) -> Self {
        let added = pairing
            .changes()
            .filter(|change| change.old.is_none() && change.new.is_function);
        let names = added.flat_map(|change| [&change.new.name, &change.new.owner]);
        let mut names = HashSet::from_iter(names.filter(|name| pairing.was_added(name)).cloned());
        let new_files = files
            .iter()
            .filter(|file| file.old.is_none() && file.kind.is_product());
        for file in new_files {
            let mut steps = file
                .path
                .rsplit('/')
                .filter_map(|step| step.split('.').next());
            names.extend(
                steps
                    .find(|step| !matches!(*step, "index" | "__init__" | "mod"))
                    .map(str::to_owned),
            );
        }
        // A new file may be imported under any name.
        let import = pattern!(
            r#"(?:import|const)\s+(\w+)\s+(?:from|=\s*require\()\s*["'][^"']*/([\w-]+)[.\w]*["']"#
        );
        for found in files
            .iter()
            .flat_map(|file| import.captures_iter(file.new.as_deref().unwrap_or_default()))
        {
            if names.contains(&found[2]) {
                names.insert(found[1].to_owned());
            }
        }
        Self(names)
    }

    pub fn is_in(&self, code: &str) -> bool {
        pattern!(r"\w+")
            .find_iter(code)
            .any(|word| self.0.contains(word.as_str()))
    }

    /// Whether all that changed in an old function or statement is a few lines that use what was brought.
    pub fn is_wired_by(&self, change: Change<'_>, fresh: &[&Token], in_application: bool) -> bool {
        let unit = change.new;
        let is_host = !unit.is_function || pattern!(r"^(?:main|App|(?:create|make|build|new)_?(?i:app|server|router|parser|mux)|(?i:routes|setup|register\w*))$").is_match(&unit.name);
        if (change.old.is_none() && unit.is_function && unit.name != "main")
            || !(is_host && unit.is_function || in_application)
        {
            return false;
        }
        let rows = HashSet::<usize>::from_iter(fresh.iter().map(|token| token.row));
        let uses = fresh
            .iter()
            .filter(|token| self.is_in(&token.text) && token.text != unit.name)
            .count();
        let is_start = unit.name == "main";
        let reasons = |token: &&Token| match token.class {
            Class::Operator => !matches!(&*token.text, "=" | ":=" | "&" | "...") && !is_start,
            Class::Keyword => {
                matches!(&*token.text, "if" | "elif" | "for" | "while" | "try") && !is_start
            }
            // A control of the host's own is a feature, and no wire.
            Class::Name => {
                is_control(&token.text) && unit.source.text[..token.range.start].ends_with('<')
            }
            _ => false,
        };
        uses > 0
            && rows.len()
                <= uses
                    * if is_start {
                        10
                    } else if is_host {
                        4
                    } else {
                        2
                    }
            && !fresh.iter().any(reasons)
    }
}

/// Whether a function only stops passing values to another, which the change has made do without them.
pub fn only_drops_idle_arguments(change: Change<'_>, pairing: &Pairing<'_>) -> bool {
    let Some(old) = change.old else { return false };
    let is_idle = |token: &Token| {
        let before = &old.source.text[..token.range.start];
        let call =
            pattern!(r"(\w+)\([\w\s,]*$").captures(before.rsplit('\n').next().unwrap_or(before));
        let mut callees = pairing
            .changes()
            .filter(|callee| call.as_ref().is_some_and(|call| call[1] == callee.new.name));
        callees.any(|callee| {
            callee.old.is_some_and(|was| was.binds(token)) && !callee.new.mentions(&token.text)
        })
    };
    let mut kept = change.new.content().peekable();
    let dropped = old
        .content()
        .filter(|token| kept.next_if(|next| next.text == token.text).is_none());
    let dropped = Vec::from_iter(dropped);
    kept.next().is_none() && !dropped.is_empty() && dropped.into_iter().all(is_idle)
}
