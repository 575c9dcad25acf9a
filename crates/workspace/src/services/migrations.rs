//! Finds the command that gives a new database a package's tables.

use super::address::DatabaseUrl;
use crate::setup_error::SetupFailure;
use crate::tree::Tree;
use autobots_core::packages::Project;
use autobots_core::packages::join;
use autobots_core::text::{headline, pattern};

const SCRIPTS: [&str; 8] = [
    "db:migrate:deploy",
    "migrate:deploy",
    "db:migrate",
    "migrate:latest",
    "migrate:up",
    "migration:run",
    "migrations:run",
    "migrate",
];

/// The command that gives a new database a package's tables, and the folder in which it runs.
pub struct Migration {
    pub dir: String,
    pub command: String,
}

impl Migration {
    pub fn failure(&self, output: String) -> SetupFailure {
        let place = match self.dir.as_str() {
            "" => String::new(),
            dir => format!(" in {}", headline(dir, 200)),
        };
        SetupFailure {
            fix: format!(
                "The database may lack its tables, because `{}` fails{place}.",
                headline(&self.command, 200)
            ),
            command: self.command.clone(),
            output,
        }
    }
}

/// `is_cut_off` says that no command can reach a database of the user's.
/// Otherwise a tool runs only if its settings hold no address, and so take the one in our variables.
pub fn find(tree: &Tree, project: &Project, is_cut_off: bool) -> Vec<Migration> {
    let mut dirs: Vec<_> = project
        .packages
        .iter()
        .map(|package| package.dir.as_str())
        .collect();
    dirs.dedup();
    let mut migrations = Vec::new();
    let mut scripts = Vec::new();
    for dir in dirs {
        let migration = |command| Migration {
            dir: dir.to_owned(),
            command,
        };
        match tool(tree, dir) {
            Some((command, settings))
                if is_cut_off || !holds_address(&tree.text(dir, &settings)) =>
            {
                migrations.push(migration(command.to_owned()));
            }
            Some(_) => {}
            None => scripts.extend(script(tree, dir).filter(|_| is_cut_off).map(migration)),
        }
    }
    // In a workspace, the root's script usually calls a member's tool.
    if migrations.is_empty() {
        scripts
    } else {
        migrations
    }
}

/// The command, and the file that says which database it changes.
fn tool(tree: &Tree, dir: &str) -> Option<(&'static str, String)> {
    let first = |names: &[&str]| {
        names
            .iter()
            .find(|name| tree.has(dir, name))
            .map(|name| name.to_string())
    };
    let has_below = |folder: &str, end: &str| {
        tree.below(&join(dir, folder))
            .any(|path| path.ends_with(end))
    };
    let found = if let Some(file) = first(&["alembic.ini"]) {
        ("python -m alembic upgrade heads", file)
    } else if let Some(file) = first(&["migrations/alembic.ini"]) {
        ("python -m flask db upgrade", file)
    } else if let Some(file) = first(&[
        "prisma/schema.prisma",
        "prisma/schema/schema.prisma",
        "schema.prisma",
    ]) {
        if has_below("", "/migration.sql") {
            ("prisma migrate deploy", file)
        } else {
            ("prisma db push", file)
        }
    } else if let Some(file) = first(&[
        "drizzle.config.ts",
        "drizzle.config.js",
        "drizzle.config.mjs",
    ]) {
        if has_below("", "meta/_journal.json") || has_below("", "/migration.sql") {
            ("drizzle-kit migrate", file)
        } else {
            ("drizzle-kit push --force", file)
        }
    } else {
        (
            "knex migrate:latest",
            first(&["knexfile.js", "knexfile.cjs", "knexfile.ts"])?,
        )
    };
    // A migration of SQLite would leave a database file in the clone.
    let is_sqlite = pattern!(r#"(?m)^[^#;/\n]*[=:]\s*["']?(?:better-)?sqlite"#)
        .is_match(&tree.text(dir, &found.1));
    (!is_sqlite).then_some(found)
}

fn holds_address(settings: &str) -> bool {
    let mut urls = pattern!(r#"(?m)^[^#;/\n]*?([a-z][\w+]*://[^\s"'`]*)"#).captures_iter(settings);
    // After `process.env.DATABASE_URL ??`, an address is only a fallback.
    urls.any(|found| DatabaseUrl::parse(&found[1]).is_some() && !found[0].contains("env."))
        || pattern!(r#"\b(?:host|database)\s*:\s*["']"#).is_match(settings)
}

fn script(tree: &Tree, dir: &str) -> Option<String> {
    let manifest = tree.json(dir, "package.json");
    let script = SCRIPTS
        .iter()
        .find_map(|name| manifest["scripts"][name].as_str())?;
    // These write a new migration, or are meant for a hosted database.
    let is_unfit =
        pattern!(r"migrate dev|generate|prod|remote|supabase|wrangler|docker").is_match(script);
    (!is_unfit).then(|| script.to_owned())
}
