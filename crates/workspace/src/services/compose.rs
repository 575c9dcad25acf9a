//! Reads the services of a project's Compose files.

use std::collections::BTreeMap;

use regex::Captures;
use yaml_rust2::parser::{Event, EventReceiver, Parser};
use yaml_rust2::{ScanError, Yaml, YamlLoader};

use super::address::Address;
use crate::env_file::parse;
use crate::environment::Env;
use crate::tree::{Tree, name, parent, resolve, within};
use autobots_config::ServiceKind;
use autobots_core::text::pattern;

const MOST_FILES: usize = 20;
const MOST_NODES: usize = 100_000;

/// One service, with what each Compose file in its folder says of it.
#[derive(Default)]
pub struct ComposeService {
    pub file: String,
    pub name: String,
    pub image: String,
    pub environment: Env,
    pub command: String,
    /// On the host.
    pub published: Option<u16>,
    /// The files that the image runs in a new database, by the names that order them.
    pub init_scripts: BTreeMap<String, String>,
    /// Whether it runs the project's own code.
    pub is_own: bool,
}

impl ComposeService {
    /// The image's name without its registry, and its tag.
    fn image_and_tag(&self) -> (&str, &str) {
        let image = name(self.image.split('@').next().unwrap_or_default());
        image.split_once(':').unwrap_or((image, ""))
    }

    pub fn kind(&self) -> Option<ServiceKind> {
        let image = match self.image_and_tag().0 {
            "" => self.name.as_str(),
            image => image,
        };
        let found = pattern!(
            r"(?:^|[_-])(?:(postgres|postgresql|postgis|pgvector|timescaledb(?:-ha)?)|(redis(?:-stack(?:-server)?)?|valkey|keydb|dragonfly)|(mysql(?:-server)?|mariadb|percona(?:-server)?)|(mongo|mongodb(?:-community-server|-atlas-local)?))$"
        )
        .captures(image)?;
        let mut kinds = ServiceKind::ALL.into_iter().zip(found.iter().skip(1));
        kinds.find_map(|(kind, group)| group.map(|_| kind))
    }

    /// The PostgreSQL release in a tag such as `17-alpine` or `0.8.0-pg16`.
    pub fn release(&self) -> Option<u32> {
        let tag = self.image_and_tag().1;
        let found = pattern!(r"pg(\d\d)").captures(tag);
        let found = found.or_else(|| pattern!(r"^(\d\d)\b").captures(tag))?;
        found[1].parse().ok()
    }

    /// The PostgreSQL extension that the image adds, by its name on conda-forge.
    pub fn extension(&self) -> Option<&'static str> {
        let image = self.image_and_tag().0;
        ["pgvector", "postgis"]
            .into_iter()
            .find(|extension| image.ends_with(extension))
    }

    /// The users and the database that the image makes, the default user first.
    pub fn logins(&self, kind: ServiceKind) -> Vec<Address> {
        let get = |names: &[&str]| {
            let mut values = names.iter().filter_map(|name| self.environment.get(*name));
            values.find(|value| !value.is_empty()).cloned()
        };
        let login =
            |user: Option<String>, password: Option<String>, database: Option<String>| Address {
                user: user.unwrap_or_default(),
                password: password.unwrap_or_default(),
                database: database.unwrap_or_default(),
                ..Address::default()
            };
        match kind {
            ServiceKind::Postgres => {
                let user =
                    get(&["POSTGRES_USER", "POSTGRESQL_USERNAME"]).or(Some("postgres".into()));
                let database = get(&["POSTGRES_DB", "POSTGRESQL_DATABASE"]).or(user.clone());
                vec![login(
                    user,
                    get(&["POSTGRES_PASSWORD", "POSTGRESQL_PASSWORD"]),
                    database,
                )]
            }
            ServiceKind::Mysql => {
                let database = get(&["MYSQL_DATABASE", "MARIADB_DATABASE"]);
                let password = get(&["MYSQL_PASSWORD", "MARIADB_PASSWORD"]);
                let own = get(&["MYSQL_USER", "MARIADB_USER"])
                    .map(|user| login(Some(user), password, database.clone()));
                let root = login(
                    Some("root".into()),
                    get(&["MYSQL_ROOT_PASSWORD", "MARIADB_ROOT_PASSWORD"]),
                    database,
                );
                own.into_iter().chain([root]).collect()
            }
            ServiceKind::Mongodb => vec![login(
                get(&["MONGO_INITDB_ROOT_USERNAME"]),
                get(&["MONGO_INITDB_ROOT_PASSWORD"]),
                get(&["MONGO_INITDB_DATABASE"]),
            )],
            ServiceKind::Redis => {
                let flag = pattern!(r#"--requirepass[ =]+["']?([^\s"']+)"#).captures(&self.command);
                let password = flag.map(|found| interpolate(&found[1], &self.environment));
                vec![login(
                    None,
                    password.or_else(|| get(&["REDIS_PASSWORD"])),
                    None,
                )]
            }
        }
    }

    fn absorb(&mut self, tree: &Tree, dir: &str, node: &Yaml, known: &Env) {
        let text = |node: &Yaml| scalar(node).map(|text| interpolate(&text, known));
        let node = entries(node);
        let get = |key: &str| node.get(key).copied().unwrap_or(&Yaml::BadValue);
        if let Some(image) = text(get("image")) {
            self.image = image;
        }
        let words: Vec<_> = items(get("command")).iter().filter_map(text).collect();
        if !words.is_empty() {
            self.command = words.join(" ");
        }
        self.is_own |= !get("build").is_badvalue();
        for file in items(get("env_file")) {
            let path = text(file).or_else(|| text(&file["path"]));
            if let Some(path) = path.and_then(|path| resolve(dir, &path)) {
                // Git usually ignores a service's env file, and then its example says what it holds.
                self.environment.extend(if tree.has("", &path) {
                    parse(&tree.text("", &path))
                } else {
                    known.clone()
                });
            }
        }
        let listed = items(get("environment")).iter().filter_map(text);
        let listed = listed.map(|entry| match entry.split_once('=') {
            Some((name, value)) => (name.to_owned(), Some(value.to_owned())),
            None => (entry, None),
        });
        let mapped = entries(get("environment")).into_iter();
        for (name, value) in listed.chain(mapped.map(|(name, value)| (name, text(value)))) {
            let value = value.or_else(|| known.get(&name).cloned());
            self.environment.extend(value.map(|value| (name, value)));
        }
        let published = items(get("ports")).iter().find_map(|port| {
            let short = || Some(text(port)?.rsplit(':').nth(1)?.to_owned());
            text(&port["published"]).or_else(short)?.parse().ok()
        });
        self.published = published.or(self.published);
        for volume in items(get("volumes")) {
            let long = || {
                Some(format!(
                    "{}:{}",
                    text(&volume["source"])?,
                    text(&volume["target"])?
                ))
            };
            let mount = text(volume).or_else(long).unwrap_or_default();
            let mut ends = mount.split(':');
            if let (Some(source), Some(target)) = (ends.next(), ends.next()) {
                self.mount(tree, dir, source, target);
            }
        }
    }

    fn mount(&mut self, tree: &Tree, dir: &str, source: &str, target: &str) {
        let Some(path) = resolve(dir, source).filter(|_| source.starts_with('.')) else {
            return;
        };
        if !target.starts_with("/docker-entrypoint-initdb.d") {
            self.is_own |= path.is_empty() || tree.has(&path, "package.json");
        } else if tree.has("", &path) {
            self.init_scripts.insert(name(target).to_owned(), path);
        } else {
            let inside = tree.below(&path).filter(|file| parent(file) == path);
            let named = inside.map(|file| (name(file).to_owned(), file.to_owned()));
            self.init_scripts.extend(named);
        }
    }
}

/// `variables_in` gives what `${NAME}` stands for in a folder's files.
pub fn services(tree: &Tree, variables_in: impl Fn(&str) -> Env) -> Vec<ComposeService> {
    let mut files: Vec<_> = tree.below("").filter(|path| is_local(tree, path)).collect();
    // Outer folders first, and in each the plain file before those that add to it.
    files.sort_by_key(|path| {
        (
            path.matches('/').count(),
            parent(path),
            path.matches(['.', '-']).count(),
        )
    });
    let mut services: Vec<ComposeService> = Vec::new();
    for file in files.into_iter().take(MOST_FILES) {
        let dir = parent(file);
        let document = tree.parsed("", file, load).unwrap_or(Yaml::BadValue);
        let known = variables_in(dir);
        for (name, node) in entries(&document["services"]) {
            let is_same =
                |service: &ComposeService| service.name == name && parent(&service.file) == dir;
            let index = services.iter().position(is_same).unwrap_or_else(|| {
                services.push(ComposeService {
                    file: file.to_owned(),
                    name,
                    ..ComposeService::default()
                });
                services.len() - 1
            });
            services[index].absorb(tree, dir, node, &known);
        }
    }
    services
}

/// Whether this is a Compose file for a developer's machine, and not a deployment's or an example's.
fn is_local(tree: &Tree, path: &str) -> bool {
    let is_named = pattern!(
        r"^(?:docker-)?compose(?:[._-](?:override|dev|development|local|tests?|testing|ci|db|database|services|infra))?\.ya?ml$"
    );
    let dir = parent(path);
    name(path).contains("compose")
        && is_named.is_match(name(path))
        && (tree.is_own(dir) || [".devcontainer", ".docker", "test", "tests"].contains(&dir))
        && ["deploy", "deployment", "prod", "production"]
            .iter()
            .all(|folder| within(folder, path).is_none())
}

/// Fills in `$NAME`, `${NAME}`, `${NAME:-default}` and their kin, as Compose does.
pub fn interpolate(text: &str, known: &Env) -> String {
    let reference = pattern!(r"\$(?:\$|(\w+)|\{(\w+)(?:(:?)([-+?])((?:[^{}]|\{[^{}]*\})*))?\})");
    let fill = |found: &Captures| {
        let Some(name) = found.get(1).or(found.get(2)) else {
            return "$".to_owned();
        };
        let part = |index| found.get(index).map_or("", |part| part.as_str());
        let value = known.get(name.as_str());
        let value = value.filter(|value| part(3).is_empty() || !value.is_empty());
        match (part(4), value) {
            ("-", None) | ("+", Some(_)) => interpolate(part(5), known),
            (_, value) => value.cloned().unwrap_or_default(),
        }
    };
    reference.replacen(text, 32, fill).into_owned()
}

fn load(text: &str) -> Result<Yaml, String> {
    let cause = |error: ScanError| format!("{} at line {}", error.info(), error.marker().line());
    let mut size = ExpandedSize::default();
    Parser::new_from_str(text)
        .load(&mut size, false)
        .map_err(cause)?;
    if size.nodes > MOST_NODES {
        return Err(format!("it holds more than {MOST_NODES} values"));
    }
    let documents = YamlLoader::load_from_str(text).map_err(cause)?;
    Ok(documents.into_iter().next().unwrap_or(Yaml::BadValue))
}

/// Counts what the loader would build. It copies each alias, so a few lines can fill the memory.
#[derive(Default)]
struct ExpandedSize {
    nodes: usize,
    /// The anchor of each open collection, and the count at its start.
    open: Vec<(usize, usize)>,
    anchored: BTreeMap<usize, usize>,
}

impl EventReceiver for ExpandedSize {
    fn on_event(&mut self, event: Event) {
        let mut added = 1;
        match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                self.open.push((anchor, self.nodes));
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let (anchor, start) = self.open.pop().unwrap_or_default();
                self.anchored.insert(anchor, self.nodes - start);
            }
            Event::Scalar(text, _, anchor, _) => {
                added += text.len() / 64;
                self.anchored.insert(anchor, added);
            }
            Event::Alias(anchor) => added = self.anchored.get(&anchor).copied().unwrap_or(1),
            _ => {}
        }
        self.nodes = self.nodes.saturating_add(added);
    }
}

/// A mapping, with those that its `<<` merges in.
fn entries(node: &Yaml) -> BTreeMap<String, &Yaml> {
    let Some(own) = node.as_hash() else {
        return BTreeMap::new();
    };
    let merged = items(&node["<<"]).iter().rev().flat_map(entries);
    let own = own
        .iter()
        .filter_map(|(key, value)| Some((scalar(key)?, value)));
    merged.chain(own.filter(|(key, _)| key != "<<")).collect()
}

/// A list, or the one value that stands for it.
fn items(node: &Yaml) -> &[Yaml] {
    node.as_vec()
        .map_or(std::slice::from_ref(node), Vec::as_slice)
}

fn scalar(node: &Yaml) -> Option<String> {
    match node {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}
