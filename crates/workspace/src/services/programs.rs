//! Finds a database's programs on this machine, or has them fetched.

use std::path::PathBuf;

use super::database::{Database, FIND_POSTGRES};
use crate::environment::Env;
use crate::setup_context::SetupContext;
use crate::setup_error::SetupError;
use autobots_config::ServiceKind;

/// Prints a word for each server that is installed, with PostgreSQL's release and extensions.
/// MariaDB has a `mysqld` too, which starts in another way.
const SURVEY: &str = r#"if command -v initdb >/dev/null; then
  echo postgresql "$(initdb --version | sed -E 's/[^0-9]*([0-9]+).*/release=\1/')"
  share=$(pg_config --sharedir 2>/dev/null) || true
  if [ -e "$share/extension/vector.control" ]; then echo pgvector; fi
  if [ -e "$share/extension/postgis.control" ]; then echo postgis; fi
fi
if command -v redis-server >/dev/null; then echo redis; fi
if command -v mysql >/dev/null && mysqld --version 2>/dev/null | grep -qv MariaDB; then echo mysql; fi
if command -v mongod >/dev/null; then echo mongodb; fi"#;

/// The folder of the programs that were fetched, or `None` if the machine's own will do.
pub async fn locate(
    setup_context: &SetupContext,
    database: &Database,
) -> Result<Option<PathBuf>, SetupError> {
    // An image is another system, which brings its own servers.
    if setup_context.launcher.image_id().is_some() {
        return Ok(None);
    }
    let script = format!("{FIND_POSTGRES}\n{SURVEY}");
    let survey = setup_context.ask(&script, &Env::new()).await?;
    let has = |word: &str| survey.split_whitespace().any(|each| each == word);
    let release = survey
        .split_whitespace()
        .find_map(|word| word.strip_prefix("release=")?.parse::<u32>().ok());
    let is_installed = has(database.kind.scheme());
    let lacks_extension = database.extension.is_some_and(|extension| !has(extension));
    if is_installed && !lacks_extension && release >= database.release {
        return Ok(None);
    }
    let any: &[&str] = match database.kind {
        ServiceKind::Postgres => &["postgresql"],
        ServiceKind::Redis => &["redis-server"],
        ServiceKind::Mysql => &["mysql-server", "mysql-client"],
        ServiceKind::Mongodb => &["mongodb"],
    };
    // Another release, or one without the extension, runs most tests, and is better than none.
    let exact = database
        .release
        .map(|release| format!("postgresql={release}"));
    let mut choices: Vec<Vec<&str>> = Vec::new();
    choices.extend(
        exact
            .as_deref()
            .map(|exact| [exact].into_iter().chain(database.extension).collect()),
    );
    choices.extend(
        database
            .extension
            .filter(|_| lacks_extension)
            .map(|extension| vec!["postgresql", extension]),
    );
    choices.extend((!is_installed).then(|| any.to_vec()));
    let mut outcome = Ok(None);
    for packages in choices {
        outcome = setup_context.fetch_programs(&packages).await.map(Some);
        if outcome.is_ok() {
            break;
        }
    }
    outcome.or_else(|setup_error| {
        if is_installed {
            Ok(None)
        } else {
            Err(setup_error)
        }
    })
}
