//! A database's address as a project writes it: one URL, or a family of variables.

use std::collections::BTreeMap;

use regex::Captures;

use crate::environment::Env;
use autobots_config::ServiceKind;
use autobots_core::text::pattern;

pub const LOOPBACK: &str = "127.0.0.1";

/// A part that is not given is empty.
#[derive(Clone, Default)]
pub struct Address {
    pub host: String,
    pub port: Option<u16>,
    pub user: String,
    pub password: String,
    pub database: String,
}

impl Address {
    pub fn is_on_this_machine(&self) -> bool {
        [
            "",
            "localhost",
            LOOPBACK,
            "0.0.0.0",
            "[::1]",
            "::1",
            "host.docker.internal",
        ]
        .contains(&self.host.as_str())
    }
}

/// A database's URL, taken apart so that it can be pointed at a throw-away server.
pub struct DatabaseUrl {
    pub kind: ServiceKind,
    pub address: Address,
    /// With the driver that it names, as in `postgresql+asyncpg`.
    scheme: String,
    query: String,
}

impl DatabaseUrl {
    /// Examples hold placeholders such as `<user>` and `:PORT`, which a strict parser refuses.
    pub fn parse(text: &str) -> Option<Self> {
        let found = pattern!(
            r"^((?:jdbc:|r2dbc:)?([a-z][a-z0-9]*)(?:\+\w+)?)://(?:([^:/]*)(?::([^/]*))?@)?(\[[^/\]]*\]|[^:/?,]*)(?::(\d+))?[^/?]*/?([^?]*)\??(.*)$"
        )
        .captures(text.trim())?;
        let part = |index| found.get(index).map_or("", |part| part.as_str());
        let kind = match part(2) {
            "postgres" | "postgresql" | "postgis" | "psql" | "pgsql" => ServiceKind::Postgres,
            "redis" | "rediss" | "valkey" => ServiceKind::Redis,
            "mysql" | "mysql2" | "mariadb" => ServiceKind::Mysql,
            "mongodb" => ServiceKind::Mongodb,
            _ => return None,
        };
        Some(Self {
            kind,
            scheme: part(1).replace("rediss", "redis").replace("+srv", ""),
            address: Address {
                user: decoded(part(3)),
                password: decoded(part(4)),
                host: part(5).to_owned(),
                port: part(6).parse().ok(),
                database: decoded(part(7)),
            },
            query: part(8).to_owned(),
        })
    }

    pub fn plain(kind: ServiceKind, scheme: &str) -> Self {
        Self {
            kind,
            address: Address::default(),
            scheme: scheme.to_owned(),
            query: String::new(),
        }
    }

    /// The same URL for a throw-away server, which stands alone and has no TLS.
    pub fn at(&self, address: &Address) -> String {
        let is_dropped = pattern!(
            r"(?i)^(?:$|host(?:addr)?=|port=|(?:unix_)?socket|replicaSet=|channel_binding=|options=endpoint|(?:use|require)?(?:ssl|tls)[\w-]*=)"
        );
        let is_off = pattern!(r"(?i)ssl[\w-]*=(?:false|disabled?)$");
        let mut query: Vec<_> = (self.query.split('&'))
            .map(|pair| {
                if pair.starts_with("sslmode=") {
                    "sslmode=disable"
                } else {
                    pair
                }
            })
            .filter(|pair| is_off.is_match(pair) || !is_dropped.is_match(pair))
            .map(str::to_owned)
            .collect();
        let user = encoded(&address.user);
        let password = encoded(&address.password);
        let login = match (user.as_str(), password.as_str()) {
            // JDBC takes the login from variables of its own, or from the query.
            _ if self.scheme.starts_with("jdbc:") => String::new(),
            ("", "") => String::new(),
            (_, "") => format!("{user}@"),
            _ => format!("{user}:{password}@"),
        };
        query.dedup();
        let query = if query.is_empty() {
            String::new()
        } else {
            format!("?{}", query.join("&"))
        };
        let path = if address.database.is_empty() && query.is_empty() {
            String::new()
        } else {
            format!("/{}", address.database)
        };
        let port = address.port.unwrap_or_default();
        format!(
            "{}://{login}{}:{port}{path}{query}",
            self.scheme, address.host
        )
    }
}

fn decoded(text: &str) -> String {
    let byte = |found: &Captures| {
        char::from(u8::from_str_radix(&found[1], 16).unwrap_or(b'?')).to_string()
    };
    pattern!(r"%([2-7][0-9A-Fa-f])")
        .replace_all(text, byte)
        .into_owned()
}

fn encoded(text: &str) -> String {
    let each = text.bytes().map(|byte| {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    });
    each.collect()
}

/// The part of a database's address that one variable, such as `DB_HOST`, holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Host,
    Port,
    User,
    Password,
    Database,
    Driver,
}

/// Variables with one prefix, such as `DB_HOST` and `DB_NAME`.
#[derive(Default)]
pub struct Family {
    pub prefix: String,
    /// The name and the value of each.
    pub parts: BTreeMap<Part, (String, String)>,
}

impl Family {
    pub fn all_in(variables: &Env) -> Vec<Self> {
        let member = pattern!(
            r"^((?:\w+?_)??(?:POSTGRESQL|POSTGRES|PG|MYSQL|MARIADB|REDIS|VALKEY|MONGODB|MONGO|DATABASE|DATASOURCE|DB|SQL|TYPEORM)(?:_TEST)?_?)(?:(HOST|HOSTNAME|SERVER)|(PORT)|(USER|USERNAME)|(PASSWORD|PASS|PWD)|(DB|DATABASE|NAME|DB_?NAME)|(CONNECTION|DIALECT|ENGINE|TYPE|DRIVER|CLIENT))$"
        );
        let parts = [
            Part::Host,
            Part::Port,
            Part::User,
            Part::Password,
            Part::Database,
            Part::Driver,
        ];
        let mut families = BTreeMap::<String, Self>::new();
        for (name, value) in variables {
            let Some(found) = member.captures(name) else {
                continue;
            };
            let family = families.entry(found[1].to_owned()).or_default();
            family.prefix = found[1].to_owned();
            for (part, _) in parts
                .into_iter()
                .zip(found.iter().skip(2))
                .filter(|(_, group)| group.is_some())
            {
                family.parts.insert(part, (name.clone(), value.clone()));
            }
        }
        families.into_values().collect()
    }

    pub fn value(&self, part: Part) -> &str {
        match self.parts.get(&part).map_or("", |(_, value)| value) {
            // Laravel's word for none.
            "null" => "",
            value => value,
        }
    }

    pub fn address(&self) -> Address {
        let host = self.value(Part::Host);
        let (host, port) = match host.split_once(':') {
            Some((host, port)) if port.parse::<u16>().is_ok() => (host, port),
            _ => (host, self.value(Part::Port)),
        };
        Address {
            host: host.to_owned(),
            port: port.parse().ok(),
            user: self.value(Part::User).to_owned(),
            password: self.value(Part::Password).to_owned(),
            database: self.value(Part::Database).to_owned(),
        }
    }
}

/// The kind that a variable's name, a driver or a dependency speaks of.
pub fn kind_in(word: &str) -> Option<ServiceKind> {
    let found = pattern!(
        r"(?i)(postg|pgsql|psycopg|asyncpg|(?:^|[_\W])pgx?(?:$|[_\W]))|(redis|valkey)|(mysql|mariadb)|(mongo)"
    )
    .captures(word)?;
    let mut kinds = ServiceKind::ALL.into_iter().zip(found.iter().skip(1));
    kinds.find_map(|(kind, group)| group.map(|_| kind))
}
