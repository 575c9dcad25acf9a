//! What a project's code says of its database, where its env files leave that open.

use super::address::kind_in;
use crate::tree::{Tree, name, parent};
use autobots_config::ServiceKind;
use autobots_core::text::pattern;

const MOST_FILES: usize = 200;

/// The kind that the ORM of the package in `dir` is set to, or else the only one that it has a driver for.
pub fn kind(tree: &Tree, dir: &str) -> Option<ServiceKind> {
    let settings = [
        "prisma/schema.prisma",
        "drizzle.config.ts",
        "drizzle.config.js",
    ]
    .map(|file| tree.text(dir, file));
    let chosen = pattern!(
        r#"(?:provider\s*=|dialect\s*:)\s*["'](postgresql|mysql|mongodb|sqlite|turso|sqlserver)["']"#
    );
    if let Some(found) = chosen.captures(&settings.concat()) {
        return kind_in(&found[1]);
    }
    let manifests = [
        "package.json",
        "pyproject.toml",
        "requirements.txt",
        "Pipfile",
        "go.mod",
        "pom.xml",
        "build.gradle",
        "build.gradle.kts",
    ];
    let text = manifests.map(|file| tree.text(dir, file)).concat();
    let driver = pattern!(
        r#"(?i)"(?:pg|postgres|mysql2?|mongodb|mongoose)"\s*:|psycopg|asyncpg|pymysql|mysqlclient|pymongo|jackc/pgx|go-sql-driver/mysql|org\.postgresql|mysql-connector"#
    );
    let mut kinds = driver
        .find_iter(&text)
        .filter_map(|found| kind_in(found.as_str()));
    let first = kinds.next()?;
    kinds.all(|kind| kind == first).then_some(first)
}

/// SQLAlchemy takes its driver from the URL, so a new URL keeps the one that the code's own names.
pub fn scheme(tree: &Tree, kind: ServiceKind) -> String {
    let is_settings = pattern!(
        r"^(?:alembic\.ini|(?:config|settings|database|db|session|conftest|main|app)\.py)$"
    );
    let files = tree
        .below("")
        .filter(|path| is_settings.is_match(name(path)) && tree.is_own(parent(path)));
    let named = files.take(MOST_FILES).find_map(|path| {
        let text = tree.text("", path);
        let mut found = pattern!(r"\b(?:postgresql|mysql)\+\w+").find_iter(&text);
        let found = found.find(|found| found.as_str().starts_with(kind.scheme()));
        found.map(|found| found.as_str().to_owned())
    });
    named.unwrap_or_else(|| kind.scheme().to_owned())
}
