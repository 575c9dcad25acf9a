//! Finds the databases that a project's Compose and env files name, and points its variables at throw-away ones.

use std::collections::{BTreeMap, BTreeSet};

use super::address::{Address, DatabaseUrl, Family, LOOPBACK, Part, kind_in};
use super::compose::{self, ComposeService, interpolate};
use super::database::Database;
use super::drivers;
use super::ports::Ports;
use crate::env_file::{EnvLayer, steers};
use crate::environment::Env;
use crate::tree::{Tree, parent};
use autobots_config::ServiceKind;
use autobots_core::error::Result;
use autobots_core::text::pattern;

const MOST_FROM_COMPOSE: usize = 6;

/// A database that the project's files name, with the variables through which the project finds it.
pub struct NamedDatabase {
    pub database: Database,
    pub named_in: String,
    /// The host names of the Compose services that it stands for.
    pub hosts: BTreeSet<String>,
    expected_port: u16,
    /// Variables that no env file gives a value. They are set only while it runs,
    /// because a project may do without the database when they are not.
    pub offered: Env,
    /// The variables that hold its host or its port.
    pub addressed_by: BTreeSet<String>,
    /// Whether the project's files name those variables. If not, its code may hold the address.
    pub is_found_by_variables: bool,
}

/// The databases that a project's files name, and the variables that point the project at throw-away ones.
#[derive(Default)]
pub struct Detected {
    pub databases: Vec<NamedDatabase>,
    /// New values for the env files of each folder. They hold even if no database starts.
    pub by_folder: BTreeMap<String, Env>,
    /// The variables that every command gets.
    pub exported: Env,
}

/// `layers` are the project's env files. The kinds in `left` are passed over.
pub fn detect(
    tree: &Tree,
    layers: &[EnvLayer],
    left: &BTreeSet<ServiceKind>,
    ports: &mut Ports,
) -> Result<Detected> {
    let services = compose::services(tree, |dir| {
        let applies =
            |layer: &&EnvLayer| layer.is_for_compose && ["", dir].contains(&parent(&layer.path));
        let layers = layers.iter().filter(applies);
        layers.flat_map(|layer| layer.variables.clone()).collect()
    });
    let mut finder = Finder {
        tree,
        left,
        ports,
        databases: Vec::new(),
    };
    for service in &services {
        finder.add_service(service)?;
    }
    let mut detected = Detected::default();
    let mut folders = BTreeMap::<&str, Env>::new();
    for layer in layers {
        // A file may change one variable of a family that another gives.
        let dir = parent(&layer.path);
        let variables = folders.entry(dir).or_default();
        for (name, value) in &layer.variables {
            let filled = value
                .contains("${")
                .then(|| interpolate(value, &layer.variables));
            variables.insert(name.clone(), filled.unwrap_or_else(|| value.clone()));
        }
        let changed = detected.by_folder.entry(dir.to_owned()).or_default();
        for (name, value) in changed.iter_mut() {
            value.clone_from(&variables[name]);
        }
        for (index, name, value) in finder.redirect(&layer.path, variables)? {
            if variables.get(&name).is_some_and(|old| !old.is_empty()) {
                changed.insert(name, value)
            } else {
                finder.databases[index].offered.insert(name, value)
            };
        }
    }
    for service in services
        .iter()
        .filter(|service| service.is_own && service.kind().is_none())
    {
        for (index, name, value) in finder.redirect(&service.file, &service.environment)? {
            finder.databases[index].offered.entry(name).or_insert(value);
        }
    }
    detected.databases = finder.databases;
    for named in &mut detected.databases {
        named.offer_usual_variables(tree, &services);
        let is_given = |name: &String| {
            folders
                .values()
                .any(|given| given.get(name).is_some_and(|value| !value.is_empty()))
        };
        named
            .offered
            .retain(|name, _| !is_given(name) && !steers(name));
    }
    detected.export(tree, layers, &folders);
    Ok(detected)
}

impl Detected {
    /// Two packages may give one name different values. Each then finds its own in its `.env`,
    /// unless git tracks that file, which must stay as it is.
    fn export(&mut self, tree: &Tree, layers: &[EnvLayer], folders: &BTreeMap<&str, Env>) {
        for (dir, changed) in &self.by_folder {
            let is_tracked = |layer: &EnvLayer| {
                parent(&layer.path) == dir && !layer.is_example && tree.has("", &layer.path)
            };
            let is_binding = dir.is_empty() || layers.iter().any(is_tracked);
            for (name, value) in changed.iter().filter(|(name, _)| !steers(name)) {
                let agrees = |(other, given): (&&str, &Env)| {
                    let theirs = self.by_folder[*other].get(name).or(given.get(name));
                    theirs.is_none_or(|theirs| theirs == value)
                };
                if is_binding || folders.iter().all(agrees) {
                    self.exported
                        .entry(name.clone())
                        .or_insert_with(|| value.clone());
                }
            }
        }
    }
}

impl NamedDatabase {
    fn offer_usual_variables(&mut self, tree: &Tree, services: &[ComposeService]) {
        let kind = self.database.kind;
        let mut usual = self.database.usual_variables(&drivers::scheme(tree, kind));
        if !self.is_found_by_variables {
            let address = self.database.address();
            let prefix = match kind {
                ServiceKind::Postgres => "POSTGRES",
                ServiceKind::Redis => "REDIS",
                ServiceKind::Mysql => "MYSQL",
                ServiceKind::Mongodb => "MONGO",
            };
            usual.insert(format!("{prefix}_HOST"), address.host);
            usual.insert(format!("{prefix}_PORT"), self.database.port.to_string());
            let is_address = |name: &&String| pattern!(r"_(?:UR[LI]|HOST|PORT)$").is_match(name);
            self.addressed_by
                .extend(usual.keys().filter(is_address).cloned());
        } else {
            // With names of its own for this database, it may take DATABASE_URL for another.
            usual.retain(|_, value| !value.contains("://"));
        }
        for service in services
            .iter()
            .filter(|service| self.hosts.contains(&service.name))
        {
            let login = service.environment.iter().filter(|(name, value)| {
                pattern!(
                    r"^(?:POSTGRES|MYSQL|MARIADB|MONGO)\w*_(?:USER|USERNAME|PASSWORD|DB|DATABASE)$"
                )
                .is_match(name)
                    && !value.contains('\0')
            });
            usual.extend(login.map(|(name, value)| (name.clone(), value.clone())));
        }
        usual.append(&mut self.offered);
        self.offered = usual;
    }
}

struct Finder<'a> {
    tree: &'a Tree,
    left: &'a BTreeSet<ServiceKind>,
    ports: &'a mut Ports,
    databases: Vec<NamedDatabase>,
}

impl Finder<'_> {
    fn add(&mut self, kind: ServiceKind, expected_port: u16, file: &str) -> Result<usize> {
        self.databases.push(NamedDatabase {
            database: Database::new(kind, self.ports.near(expected_port)?),
            named_in: file.to_owned(),
            hosts: BTreeSet::new(),
            expected_port,
            offered: Env::new(),
            addressed_by: BTreeSet::new(),
            is_found_by_variables: false,
        });
        Ok(self.databases.len() - 1)
    }

    fn find(&self, kind: ServiceKind, is_it: impl Fn(&NamedDatabase) -> bool) -> Option<usize> {
        let mut all = self.databases.iter();
        all.position(|named| named.database.kind == kind && is_it(named))
    }

    /// Services of one kind that publish the same port are alternatives, so they share a server.
    fn add_service(&mut self, service: &ComposeService) -> Result<()> {
        let Some(kind) = service.kind().filter(|kind| !self.left.contains(kind)) else {
            return Ok(());
        };
        let port = service.published.unwrap_or(kind.usual_port());
        let index = match self.find(kind, |named| named.expected_port == port) {
            Some(index) => index,
            None if self.databases.len() < MOST_FROM_COMPOSE => {
                self.add(kind, port, &service.file)?
            }
            None => return Ok(()),
        };
        let named = &mut self.databases[index];
        named.hosts.insert(service.name.clone());
        let database = &mut named.database;
        for login in service.logins(kind) {
            database.admit(&login);
        }
        database.release = database
            .release
            .max(service.release().filter(|_| kind == ServiceKind::Postgres));
        database.extension = database.extension.or(service.extension());
        if database.init_scripts.is_empty() {
            database.init_scripts = service.init_scripts.values().cloned().collect();
        }
        Ok(())
    }

    /// Gives the database that stands for `wanted`, and the address that reaches it.
    fn admit(
        &mut self,
        kind: ServiceKind,
        mut wanted: Address,
        file: &str,
    ) -> Result<(usize, Address)> {
        let by_name = self.find(kind, |named| named.hosts.contains(&wanted.host));
        let is_local = wanted.is_on_this_machine();
        let port = wanted
            .port
            .filter(|_| is_local)
            .unwrap_or(kind.usual_port());
        if by_name.is_none()
            && !is_local
            && wanted.host.contains('.')
            && !wanted.password.is_empty()
        {
            // A remote server's password goes no further than the file that holds it.
            wanted.password = "test".to_owned();
        }
        let known = by_name
            .or_else(|| self.find(kind, |named| named.expected_port == port))
            .or_else(|| self.find(kind, |_| true));
        let index = match known {
            Some(index) => index,
            None => self.add(kind, port, file)?,
        };
        Ok((index, self.databases[index].database.admit(&wanted)))
    }

    /// Each variable that speaks of a database: that database, its name, and its new value.
    fn redirect(&mut self, file: &str, variables: &Env) -> Result<Vec<(usize, String, String)>> {
        let mut changes = Vec::new();
        let mut addresses = Vec::new();
        let urls = variables
            .iter()
            .filter_map(|(name, value)| Some((name, DatabaseUrl::parse(value)?)));
        let mut urls: Vec<_> = urls.collect();
        // The first database that is named becomes the default one.
        urls.sort_by_key(|(name, _)| name.as_str() != "DATABASE_URL");
        for (name, url) in urls
            .iter()
            .filter(|(_, url)| !self.left.contains(&url.kind))
        {
            let (index, address) = self.admit(url.kind, url.address.clone(), file)?;
            addresses.push((index, (*name).clone(), url.at(&address)));
        }
        for family in Family::all_in(variables) {
            let Some(kind) = self
                .kind_of(&family, file)
                .filter(|kind| !self.left.contains(kind))
            else {
                continue;
            };
            let wanted = family.address();
            let (index, address) = self.admit(kind, wanted.clone(), file)?;
            let name = |part, usual: &str| match family.parts.get(&part) {
                Some((name, _)) => name.clone(),
                None => format!("{}{usual}", family.prefix),
            };
            let port = self.databases[index].database.port;
            let host = if family.value(Part::Host).contains(':') && wanted.port.is_some() {
                format!("{LOOPBACK}:{port}")
            } else {
                LOOPBACK.to_owned()
            };
            // With no host or port, the family may be only for Compose.
            let is_address =
                family.parts.contains_key(&Part::Host) || family.parts.contains_key(&Part::Port);
            let list = if is_address {
                &mut addresses
            } else {
                &mut changes
            };
            list.push((index, name(Part::Host, "HOST"), host));
            list.push((index, name(Part::Port, "PORT"), port.to_string()));
            for (part, value) in [
                (Part::User, address.user),
                (Part::Password, address.password),
                (Part::Database, address.database),
            ] {
                if family.parts.contains_key(&part) && family.value(part) != value {
                    changes.push((index, name(part, ""), value));
                }
            }
        }
        for (name, value) in variables {
            if let Some(kind) = self
                .kind_of_blank(name, value, file)
                .filter(|kind| !self.left.contains(kind))
            {
                let (index, address) = self.admit(kind, Address::default(), file)?;
                let url = DatabaseUrl::plain(kind, &drivers::scheme(self.tree, kind));
                addresses.push((index, name.clone(), url.at(&address)));
            }
        }
        for (index, name, _) in &addresses {
            let named = &mut self.databases[*index];
            named.addressed_by.insert(name.clone());
            named.is_found_by_variables = true;
        }
        changes.append(&mut addresses);
        Ok(changes)
    }

    fn kind_of(&self, family: &Family, file: &str) -> Option<ServiceKind> {
        let address = family.address();
        let has = |part| !family.value(part).is_empty();
        if address.host.contains("://") {
            return None;
        }
        if let Some(kind) = kind_in(&family.prefix) {
            let is_known = self.find(kind, |_| true).is_some();
            let is_named =
                has(Part::Host) || has(Part::Port) || kind.is_sql() && has(Part::Database);
            return (is_known || is_named).then_some(kind);
        }
        if has(Part::Driver) && DatabaseUrl::parse(family.value(Part::Driver)).is_none() {
            return kind_in(family.value(Part::Driver));
        }
        let mut all = self.databases.iter();
        let by_name = all.find(|named| {
            named.hosts.contains(&address.host) || Some(named.expected_port) == address.port
        });
        let by_port = || {
            ServiceKind::ALL
                .into_iter()
                .find(|kind| Some(kind.usual_port()) == address.port)
        };
        // Not `VECTOR_DB_HOST`, which is another product's.
        let is_main = pattern!(r"^(?:(?:APP|DJANGO|SPRING|TEST)_)?[A-Z]+(?:_TEST)?_?$")
            .is_match(&family.prefix);
        let is_server = is_main && (family.parts.contains_key(&Part::Host) || has(Part::User));
        (by_name.map(|named| named.database.kind))
            .or_else(by_port)
            .or_else(|| is_server.then(|| self.main_kind(file)).flatten())
    }

    /// For an example that leaves a URL empty, or fills it with words such as `your_database_url`.
    fn kind_of_blank(&self, name: &str, value: &str, file: &str) -> Option<ServiceKind> {
        let is_url = pattern!(
            r"^(?:TEST_)?(?:DATABASE|DIRECT|DB|POSTGRES(?:QL)?|MYSQL|MONGO(?:DB|_DB)?|REDIS)_(?:TEST_|PRISMA_)?(?:UR[LI]|CONNECTION_STRING)(?:_NON_POOLING|_UNPOOLED|_TEST)?$"
        );
        if !is_url.is_match(name) || value.contains([':', '/']) || pattern!(r"\.\w").is_match(value)
        {
            return None;
        }
        match kind_in(name) {
            // An empty address is the usual way to do without a cache.
            Some(kind @ ServiceKind::Redis) => self.find(kind, |_| true).map(|_| kind),
            Some(kind) => Some(kind),
            None => self.main_kind(file),
        }
    }

    /// The kind that a name such as `DB_HOST` stands for, where its value does not tell.
    fn main_kind(&self, file: &str) -> Option<ServiceKind> {
        let kinds = self.databases.iter().map(|named| named.database.kind);
        let main = kinds.filter(|kind| *kind != ServiceKind::Redis).min();
        main.or_else(|| drivers::kind(self.tree, parent(file)))
    }
}
