//! One throw-away database: who logs in to it, what it holds, and the commands that run it.

use super::address::{Address, DatabaseUrl, LOOPBACK};
use super::bson;
use crate::environment::{Env, pairs};
use crate::recipe::quote;
use autobots_config::{ServiceKind, ServiceSettings};
use autobots_core::text::pattern;

/// Debian and Homebrew keep PostgreSQL's programs off PATH.
pub const FIND_POSTGRES: &str = r#"command -v initdb >/dev/null || for bin in /usr/lib/postgresql/*/bin /usr/pgsql-*/bin /opt/homebrew/opt/postgresql*/bin /usr/local/opt/postgresql*/bin; do
  if [ -x "$bin/initdb" ]; then PATH="$bin:$PATH"; fi
done"#;
const START_POSTGRES: &str = r#"initdb -D "$SERVICE_DIR/data" -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null
postgres --single -F -D "$SERVICE_DIR/data" postgres <"$SERVICE_DIR/init.sql" >/dev/null
exec postgres -D "$SERVICE_DIR/data" -p "$PORT" -h 127.0.0.1 -k '' -F -c synchronous_commit=off -c full_page_writes=off"#;
/// A new data folder takes MySQL seconds to make, so each start copies the first.
const START_MYSQL: &str = r#"set -- --no-defaults --skip-log-bin --innodb-doublewrite=OFF --innodb-flush-log-at-trx-commit=0 --loose-innodb-redo-log-capacity=16M --tmpdir="$SERVICE_DIR"
if [ "$(id -u)" = 0 ]; then set -- "$@" --user=root; fi
if [ ! -d "$SERVICE_DIR.empty" ]; then
  mysqld "$@" --initialize-insecure --datadir="$SERVICE_DIR/data"
  mv "$SERVICE_DIR/data" "$SERVICE_DIR.empty"
fi
cp -R "$SERVICE_DIR.empty" "$SERVICE_DIR/data"
exec mysqld "$@" --datadir="$SERVICE_DIR/data" --init-file="$SERVICE_DIR/init.sql" --port="$PORT" --bind-address=127.0.0.1 --socket= --loose-mysqlx=OFF --skip-name-resolve --performance-schema=OFF"#;
const START_REDIS: &str = r#"exec redis-server --port "$PORT" --bind 127.0.0.1 --dir "$SERVICE_DIR" --save '' --requirepass"#;
const START_MONGODB: &str = r#"exec mongod --dbpath "$SERVICE_DIR" --port "$PORT" --bind_ip 127.0.0.1 --nounixsocket --wiredTigerCacheSizeGB 0.25"#;
const CONNECT: &str = "exec 3<>/dev/tcp/127.0.0.1/$PORT";

/// The name of a database, and a password, where the project gives none.
const DEFAULT_NAME: &str = "test";

/// What a throw-away database server must offer to stand in for the project's own: its kind, port, users and names.
#[derive(Clone)]
pub struct Database {
    pub kind: ServiceKind,
    pub port: u16,
    /// Each user and password. The first is the default, as is the first of `names`.
    accounts: Vec<(String, String)>,
    names: Vec<String>,
    /// The PostgreSQL release and the extension that the project's image has.
    pub release: Option<u32>,
    pub extension: Option<&'static str>,
    /// The project's files that fill a new database, in order.
    pub init_scripts: Vec<String>,
}

impl Database {
    pub fn new(kind: ServiceKind, port: u16) -> Self {
        Self {
            kind,
            port,
            accounts: Vec::new(),
            names: Vec::new(),
            release: None,
            extension: None,
            init_scripts: Vec::new(),
        }
    }

    /// Makes room for the user and the database that `wanted` names, and gives the address that works.
    /// A user keeps the password that it was first given.
    pub fn admit(&mut self, wanted: &Address) -> Address {
        let is_name = |text: &&str| pattern!(r"^[\w][\w.-]{0,62}$").is_match(text);
        let first = self.accounts.first().map(|(user, _)| user.as_str());
        let named = Some(wanted.user.as_str()).filter(is_name);
        let user = match self.kind {
            ServiceKind::Postgres => named.or(first).unwrap_or("postgres"),
            ServiceKind::Mysql => named.or(first).unwrap_or("root"),
            ServiceKind::Mongodb => named.unwrap_or_default(),
            ServiceKind::Redis => "",
        }
        .to_owned();
        let password = match (self.kind, wanted.password.as_str()) {
            (ServiceKind::Mongodb, _) if user.is_empty() => "",
            (ServiceKind::Postgres, "") => "postgres",
            (ServiceKind::Mongodb, "") => DEFAULT_NAME,
            (_, odd) if odd.len() > 128 || odd.contains(char::is_control) => DEFAULT_NAME,
            (_, password) => password,
        };
        let known = self.accounts.iter().find(|(known, _)| *known == user);
        let password = known.map_or(password, |(_, password)| password).to_owned();
        if known.is_none() {
            self.accounts.push((user.clone(), password.clone()));
        }
        let named = Some(wanted.database.as_str()).filter(is_name);
        let database = match self.kind {
            ServiceKind::Redis => named
                .filter(|name| name.parse::<u8>().is_ok())
                .unwrap_or_default(),
            _ => named
                .or(self.names.first().map(String::as_str))
                .unwrap_or(DEFAULT_NAME),
        }
        .to_owned();
        if !self.names.contains(&database) {
            self.names.push(database.clone());
        }
        Address {
            host: LOOPBACK.to_owned(),
            port: Some(self.port),
            user,
            password,
            database,
        }
    }

    /// The default user's address.
    pub fn address(&self) -> Address {
        let user = self.accounts.first().map(|(user, _)| user.clone());
        self.clone().admit(&Address {
            user: user.unwrap_or_default(),
            ..Address::default()
        })
    }

    /// The variables by which programs usually find a database of this kind.
    pub fn usual_variables(&self, scheme: &str) -> Env {
        let address = self.address();
        let url = DatabaseUrl::plain(self.kind, scheme).at(&address);
        let port = self.port.to_string();
        match self.kind {
            ServiceKind::Postgres => pairs(&[
                ("DATABASE_URL", &url),
                ("PGHOST", LOOPBACK),
                ("PGPORT", &port),
                ("PGUSER", &address.user),
                ("PGPASSWORD", &address.password),
                ("PGDATABASE", &address.database),
            ]),
            ServiceKind::Mysql => pairs(&[
                ("DATABASE_URL", &url),
                ("MYSQL_HOST", LOOPBACK),
                ("MYSQL_TCP_PORT", &port),
            ]),
            ServiceKind::Redis => pairs(&[("REDIS_URL", &url)]),
            ServiceKind::Mongodb => pairs(&[("MONGODB_URI", &url)]),
        }
    }

    /// Its commands, of which `prepare` does what the database's image does at its first start.
    pub fn service(&self) -> ServiceSettings {
        let mut filled = self.clone();
        let address = filled.admit(&self.address());
        let save = |statements: Vec<String>| {
            format!(
                "printf '%s\\n' {} >\"$SERVICE_DIR/init.sql\"",
                quote(&statements.join("\n"))
            )
        };
        let answers = format!("bash -c {}", quote(CONNECT));
        let (start, ready) = match self.kind {
            ServiceKind::Postgres => (
                format!(
                    "{FIND_POSTGRES}\n{}\n{START_POSTGRES}",
                    save(filled.postgres_statements())
                ),
                format!(
                    "{FIND_POSTGRES}\npg_isready -q -h 127.0.0.1 -p \"$PORT\" -U postgres -d postgres"
                ),
            ),
            ServiceKind::Mysql => (
                format!("{}\n{START_MYSQL}", save(filled.mysql_statements())),
                // It listens before it is ready, and greets only then.
                format!(
                    "bash -c {}",
                    quote(&format!("{CONNECT} && read -r -n 1 <&3"))
                ),
            ),
            ServiceKind::Redis => (
                format!("{START_REDIS} {}", quote(&address.password)),
                answers,
            ),
            ServiceKind::Mongodb => (START_MONGODB.to_owned(), answers),
        };
        let steps = filled.first_steps(&address);
        ServiceSettings {
            kind: Some(self.kind),
            start: Some(format!("set -e\n{start}")),
            ready: Some(ready),
            prepare: (!steps.is_empty()).then(|| format!("set -e\n{}", steps.join("\n"))),
            env: Env::new(),
        }
    }

    fn postgres_statements(&self) -> Vec<String> {
        let users = self.accounts.iter().filter(|(user, _)| user != "postgres");
        let users = users.map(|(user, _)| format!("CREATE ROLE \"{user}\" SUPERUSER LOGIN"));
        let names = self.names.iter().filter(|name| *name != "postgres");
        let names = names.map(|name| format!("CREATE DATABASE \"{name}\""));
        users.chain(names).collect()
    }

    fn mysql_statements(&self) -> Vec<String> {
        let users = self.accounts.iter().map(|(user, password)| {
            let password = password.replace('\\', "\\\\").replace('\'', "''");
            format!(
                "CREATE USER '{user}'@'%' IDENTIFIED BY '{password}';\nGRANT ALL ON *.* TO '{user}'@'%' WITH GRANT OPTION;"
            )
        });
        let names = self.names.iter();
        let names = names.map(|name| format!("CREATE DATABASE IF NOT EXISTS `{name}`;"));
        users.chain(names).collect()
    }

    fn first_steps(&self, address: &Address) -> Vec<String> {
        let [user, password, name] =
            [&address.user, &address.password, &address.database].map(|text| quote(text));
        let (login, client) = match self.kind {
            ServiceKind::Postgres => (
                format!(
                    "{FIND_POSTGRES}\nexport PGHOST=127.0.0.1 PGPORT=\"$PORT\" PGUSER={user} PGDATABASE={name} POSTGRES_USER={user} POSTGRES_DB={name}"
                ),
                "psql -X -q -v ON_ERROR_STOP=1".to_owned(),
            ),
            ServiceKind::Mysql => (
                format!(
                    "export MYSQL_HOST=127.0.0.1 MYSQL_TCP_PORT=\"$PORT\" MYSQL_PWD={password}"
                ),
                format!("mysql --no-defaults -u {user} {name}"),
            ),
            ServiceKind::Mongodb => return self.mongodb_users(),
            ServiceKind::Redis => return Vec::new(),
        };
        let run = |path: &String| match path.rsplit_once('.')?.1 {
            "sql" => Some(format!("{client} <{}", quote(path))),
            "gz" => Some(format!("gzip -dc <{} | {client}", quote(path))),
            "sh" => Some(format!("bash {}", quote(&format!("./{path}")))),
            _ => None,
        };
        let mut steps: Vec<_> = self.init_scripts.iter().filter_map(run).collect();
        if !steps.is_empty() {
            steps.insert(0, login);
        }
        steps
    }

    /// The server comes with no client. It asks for no login, but refuses one that it does not know.
    fn mongodb_users(&self) -> Vec<String> {
        let places = self.names.iter().map(String::as_str).chain(["admin"]);
        let users = self.accounts.iter().filter(|(user, _)| !user.is_empty());
        let create = |(user, password): &(String, String), place| {
            let message = bson::create_user(user, password, place);
            let bytes: String = message.iter().map(|byte| format!("\\{byte:03o}")).collect();
            let exchange = format!("{CONNECT} && printf '{bytes}' >&3 && read -r -n 1 <&3");
            format!("bash -c {}", quote(&exchange))
        };
        let each =
            users.flat_map(|account| places.clone().map(move |place| create(account, place)));
        each.collect()
    }
}
