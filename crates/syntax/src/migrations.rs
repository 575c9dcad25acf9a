//! Reads a database migration: its way up, what that does, and whether the rows that exist outlive it.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::tampering::{Suspicion, line_at, quoted};
use crate::{FileChange, FileKind, FileTexts};
use autobots_core::text::pattern;

/// What a step of a migration does to a database, from the mildest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Nothing,
    Indexes,
    Adds,
    /// It changes rows, or the rules that they must meet.
    Alters,
}

pub fn is_migration(file: &FileChange) -> bool {
    let is_named_so = pattern!(
        r"(?i)(?:^|/)(?:migrations?|migrate|alembic/versions|db/changelog|drizzle)/|(?:^|/)(?:V[\d_.]+__[^/]*\.sql|schema\.(?:sql|prisma|rb)|[^/]*\.(?:up|down)\.sql|[^/]*migrat[^/]*\.sql)$"
    );
    let is_aside =
        matches!(file.kind, FileKind::Test | FileKind::Docs) || file.path.ends_with("__init__.py");
    !is_aside && is_named_so.is_match(&file.path)
}

/// Whether a function of a migration, by its name, undoes it.
pub fn is_way_down(name: &str) -> bool {
    pattern!(r"(?i)^_?(?:down(?:grade)?$|reverse|revert|rollback|backward|undo|noop)")
        .is_match(name)
}

/// The text, with its comments and its way down as spaces.
pub fn way_up(path: &str, text: &str) -> String {
    if pattern!(r"(?i)(?:[._/-]|^)(?:down|undo|rollback)\.sql$").is_match(path) {
        return " ".repeat(text.len());
    }
    let aside = pattern!(
        r#"(?xm)
        (?i:^[\x20\t]*--[\x20\t+-]*(?:migrate:?\s*|goose\s+)?(?:down|rollback)\b(?s:.*))
        | ^(?:async\x20)?def\x20_?(?:down|reverse|revert|rollback|backward|undo).*\n(?:[\x20\t].*\n?|\n)*
        | (?:exports\.down\b|export\s+(?:const|async\s+function|function)\s+down\b|^\s*(?:public\s+)?(?:async\s+)?down\s*[(:])(?s:.*)
        | reverse_sql\s*=\s*(?:"""(?s:.*?)"""|"[^"]*"|'[^']*')
        | (?:^|[\x20\t])(?:--|\#|//)\x20.* | /\*(?s:.*?)\*/"#
    );
    let blank = |found: &regex::Captures<'_>| {
        String::from_iter(
            found[0]
                .bytes()
                .map(|byte| if byte == b'\n' { '\n' } else { ' ' }),
        )
    };
    aside.replace_all(text, blank).into_owned()
}

/// The places of the statements in SQL.
pub fn statements(sql: &str) -> impl Iterator<Item = Range<usize>> {
    let statement = pattern!(
        r"(?is)create\s+trigger\b.*?(?:\bend\s*;|execute\s[^;]*;)|[^\s;](?:'[^']*'|\$\$.*?\$\$|[^;])*;?"
    );
    statement.find_iter(sql).map(|found| found.range())
}

/// The strongest thing that these steps do, in SQL or in a migration tool's own words.
pub fn effect(steps: &str) -> Effect {
    let alters = pattern!(
        r#"(?i)\bupdate\s+\S+\s+set\b|\binsert\s+(?:or\s+\w+\s+)?into\b|\bdelete\s+from\b|\btruncate\b|\bdrop[\s_]?(?:table|column)|\brename|\bunique\s+index|\b(?:create|alter|drop)\s+(?:or\s+replace\s+)?(?:policy|trigger|function)|\balter[\s_]?column|\.(?:save|update|insert|del|delete|create|\w+_create|bulk_\w+)\(|RemoveField|DeleteModel|RunPython"#
    );
    let adds = pattern!(
        r"(?i)\bcreate[\s_]?(?:table|model|type|view)|\badd[\s_]?(?:column|field|constraint)|\balter[\s_]?table\b"
    );
    match steps {
        _ if alters.is_match(steps) => Effect::Alters,
        _ if adds.is_match(steps) => Effect::Adds,
        _ if pattern!(r"(?i)index").is_match(steps) => Effect::Indexes,
        _ => Effect::Nothing,
    }
}

/// The names of the tables and columns that these steps add.
pub fn added_names(steps: &str) -> Vec<&str> {
    let added = pattern!(
        r#"(?i)\bcreate[\s_]?table(?:\s+if\s+not\s+exists)?[\s("'`]+(?:\w+\.)?(\w+)|\badd\s+(?:column\s+)?(?:if\s+not\s+exists\s+)?["`]?(\w+)|\bColumn\(["'](\w+)|\btable\.\w+\(["'](\w+)"#
    );
    let names = added
        .captures_iter(steps)
        .filter_map(|found| found.iter().flatten().last());
    names.map(|name| name.as_str()).collect()
}

/// The steps of new or edited migrations that lose rows or values, or that fail once there are rows.
///
/// To drop something and put nothing in its place may be the point, so that is not grave.
/// `texts` hold the project's other migrations.
pub fn lost_rows(files: &[FileChange], texts: &FileTexts) -> Vec<Suspicion> {
    let migrations = Vec::from_iter(files.iter().filter(|file| is_migration(file)));
    let up = |file: &FileChange| way_up(&file.path, file.new.as_deref().unwrap_or_default());
    let whole: String = migrations.iter().map(|file| up(file)).collect();
    let earlier = texts
        .iter()
        .filter(|(path, _)| path.ends_with(".sql") && files.iter().all(|file| file.path != **path));
    let earlier: String = earlier.map(|(_, text)| text.as_str()).collect();
    let mut found = Vec::new();
    for file in migrations {
        let steps = up(file);
        for (place, grave, what) in losses(&steps, &whole, &earlier) {
            let step = &steps[place.clone()];
            if !file.old.as_deref().is_some_and(|old| old.contains(step)) {
                let advice = "Keep the rows that exist: rename, or copy every row and column first. Test it on a database that holds rows from before.";
                let what = format!("{} {what}", quoted(step));
                found.push(Suspicion::new(
                    &file.path,
                    line_at(&steps, place.start),
                    grave,
                    &what,
                    advice,
                ));
            }
        }
    }
    found
}

/// Each numbered migration that was there before, and now takes other steps. That is grave if it `has_run`.
pub fn rewritten(files: &[FileChange], has_run: bool) -> Vec<Suspicion> {
    let is_rewritten = |file: &&FileChange| {
        let words = |text: &str| {
            String::from_iter(
                way_up(&file.path, text)
                    .to_lowercase()
                    .matches(char::is_alphanumeric),
            )
        };
        let sides = file.old.as_deref().zip(file.new.as_deref());
        is_migration(file)
            && pattern!(r"/[vV]?\d[^/]*(?:/migration\.sql)?$").is_match(&file.path)
            && sides.is_some_and(|(old, new)| words(old) != words(new))
    };
    let what = "a migration that already existed was edited. A database that has run it will never get the change";
    let advice = "Put that migration back as it was, and add a new one.";
    let rewritten = files.iter().filter(is_rewritten);
    rewritten
        .map(|file| Suspicion::new(&file.path, 1, has_run, what, advice))
        .collect()
}

fn losses(steps: &str, whole: &str, earlier: &str) -> Vec<(Range<usize>, bool, String)> {
    let mut found = Vec::new();
    let drop = pattern!(
        r#"(?i)\b(?:drop[\s_]?(?:table|column|schema|database)|remove_?column)\w*(?:\s+if\s+exists)?[\s("'`:]+[\w.]+(?:["'],\s*["']\w+)?["'`)]*|\b(?:RemoveField|DeleteModel)\([^)]*\)"#
    );
    let copies = pattern!(
        r"(?is)\binsert\s+(?:or\s+\w+\s+)?into\b[^;]*\bselect\b[^;]*|\bupdate\s+\S+\s+set\b|RunPython|RunSQL|\.update\("
    );
    let is_replaced =
        pattern!(r"(?i)\bcreate_?\s?(?:table|model)|\badd(?:\s|_?column|field)").is_match(whole);
    for step in drop.find_iter(steps) {
        let before = &whole[..whole.find(step.as_str()).unwrap_or_default()];
        let loss = match copies.find_iter(before).last() {
            Some(copy) => left_behind(copy.as_str(), before, earlier).map(|what| (true, what)),
            None if is_replaced => Some((
                true,
                "throws away what is stored there, and nothing copies it to what takes its place"
                    .into(),
            )),
            None => Some((false, "throws away what is stored there".into())),
        };
        found.extend(loss.map(|(grave, what)| (step.range(), grave, what)));
    }
    let empties = pattern!(
        r#"(?im)\bdelete\s+from\s+\S+?\s*(?:;|["'`]\s*[,)]|\z)|\btruncate\s+\S+|\.all\(\)\.delete\(\)"#
    );
    found.extend(
        empties
            .find_iter(steps)
            .map(|step| (step.range(), true, "deletes every row".into())),
    );
    let some = pattern!(r"(?i)\bdelete\s+from\s+\S+\s+where\b[^;]*").find_iter(steps);
    found.extend(some.map(|step| (step.range(), false, "deletes rows".into())));
    let demands = pattern!(r"(?i)\balter\s+table\s+\S+\s+add\s[^;]*\bnot\s+null\b[^;]*");
    let demands = demands
        .find_iter(steps)
        .filter(|step| !pattern!(r"(?i)default|serial|generated").is_match(step.as_str()));
    found.extend(demands.map(|step| {
        (
            step.range(),
            true,
            "gives the rows that exist no value, so it fails wherever there are any".into(),
        )
    }));
    let shared = pattern!(
        r"\bAddField\((?:[^()]|\([^()]*\))*?\([^()]*\bdefault=[\w.]*(?:uuid|token|random|secret)\w*"
    );
    let shared = shared
        .find_iter(steps)
        .filter(|_| !whole.contains("RunPython"));
    found.extend(shared.map(|step| {
        let what = "works its default out once, so all the rows that exist get the same value";
        (step.range(), true, what.into())
    }));
    found
}

/// What a copy into a rebuilt table leaves out.
fn left_behind(copy: &str, before: &str, earlier: &str) -> Option<String> {
    let parts = pattern!(r#"(?is)into\s+["`]?(\w+).*?\bselect\b(.*?)\bfrom\s+["`]?(\w+)(.*)"#)
        .captures(copy)?;
    if pattern!(r"(?i)\bwhere\b|^\W*\w*\s*(?:inner\s+)?join\b").is_match(&parts[4])
        && !pattern!(r"(?i)^\W*\w*\s*left\b").is_match(&parts[4])
    {
        return Some("follows a copy of only some of the rows".into());
    }
    let words = |text: &str| {
        BTreeSet::from_iter(
            pattern!(r"\w+")
                .find_iter(text)
                .map(|word| word.as_str().to_lowercase()),
        )
    };
    let about = |sql: &str, table: &str| -> String {
        let names = |statement: &&str| {
            let table_of =
                pattern!(r#"(?i)\b(?:create|alter)\s+table\s+(?:if\s+not\s+exists\s+)?["`]?(\w+)"#);
            table_of
                .captures(statement)
                .is_some_and(|found| found[1] == *table)
        };
        statements(sql)
            .map(|place| &sql[place])
            .filter(names)
            .collect()
    };
    let had = words(&about(
        earlier,
        parts[3].trim_end_matches("_old").trim_start_matches("old_"),
    ));
    let rebuilt = about(before, &parts[1]);
    let columns = pattern!(
        r#"(?i)[(,]\s*["`]?(\w+)["`]?\s+(?:int|text|real|bool|var|char|date|time|num|dec|float|blob|json|uuid|big)"#
    );
    let copied = words(copy);
    let mut columns = columns
        .captures_iter(&rebuilt)
        .map(|found| found[1].to_lowercase());
    let lost = columns.find(|column| {
        had.contains(column) && !copied.contains(column) && !parts[2].contains('*')
    })?;
    Some(format!(
        "follows a copy that leaves out the column `{lost}`"
    ))
}
