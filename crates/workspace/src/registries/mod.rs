//! The user's registry settings. The proxy gets their logins, and a sandbox gets the rest.

mod java;
mod node;
mod python;
mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Captures;

use super::environment::Env;
use super::recipe::quote;
use super::tree::{Tree, name, parent};
use autobots_config::UserFolders;
use autobots_core::text::{decode, pattern};
use autobots_sandbox::proxy::RegistrySources;
use regex::Regex;
use sources::{BARRED, Files, SourceReader};
use std::sync::LazyLock;

/// Settings in a repo that can name a registry or a program to run. They are read from the user's
/// checkout, because a model may have written those in a clone.
const IN_REPO: [&str; 8] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "bunfig.toml",
    "uv.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    ".tool-versions",
];
/// These can name a registry or a dependency's address too.
const NAMING_SOURCES: &str = "package.json package-lock.json npm-shrinkwrap.json yarn.lock \
    pnpm-lock.yaml pnpm-workspace.yaml bun.lock components.json pyproject.toml uv.lock \
    poetry.lock pdm.lock Pipfile Pipfile.lock Cargo.toml Cargo.lock pom.xml";
/// These hold nothing but logins.
const ONLY_LOGINS: [&str; 3] = [".netrc", "credentials.toml", "auth.toml"];
/// A sandbox reads these where they lie, unless they hold a login.
const SYSTEM_WIDE: [&str; 6] = [
    "/etc/npmrc",
    "/usr/etc/npmrc",
    "/usr/local/etc/npmrc",
    "/opt/homebrew/etc/npmrc",
    "/etc/pip.conf",
    "/etc/uv/uv.toml",
];
const WITHHELD: &str = "withheld";

static VARIABLE: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r"(?ix)^(?: p?npm_config_(?:.*registry|.*_auth.*) | bun_config_registry
        | yarn_(?:npm_.*|registry) | corepack_(?:npm_.*|integrity_keys)
        | pip_(?:.*index_url|find_links|no_index|trusted_host|.*timeout)
        | uv_(?:.*index.*|find_links|insecure_host|http_(?:timeout|retries))
        | cargo_registr(?:y|ies)_.* | go(?:private|noproxy|nosumdb|insecure) )$"
    )
});
/// Settings that hold only outside: the way to the internet, and folders of the user's.
static OUTSIDE: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r#"(?ix)^\s*["']?(?://\S*:)? (?: (?:https?|no)?[-_]?proxy | ca(?:\[\]|file|info)? | (?:https)?(?:ca|cert|key)file(?:path)?
        | (?:client.)?cert | native-tls | system-certs | cache(?:.dir)? | store-dir | prefix ) ["']?[\s=:]"#
    )
});
static CREDENTIAL: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r#"(?i)((?:_auth|token|password|secret|authident|(?:^|[\s:])key)[\w-]*["']?(?:\s*[=:]\s*|\s+))(?:"([^"]+)"|'([^']+)'|([^\s,]+))"#
    )
});
static LOGIN: LazyLock<&Regex> = LazyLock::new(|| pattern!(r#"://([^/\s"']+)@"#));

pub fn names_a_secret(variable: &str) -> bool {
    let name = variable.to_uppercase();
    let words = ["TOKEN", "PASS", "SECRET", "_AUTH", "IDENT", "CLIENT_CERT"];
    words.iter().any(|word| name.contains(word)) || name.ends_with("KEY")
}

/// The settings as a sandbox sees them.
#[derive(Default)]
pub struct Access {
    pub env: Env,
    /// By their path in the sandbox's own home folder.
    home: BTreeMap<String, String>,
    /// By their path in the repo.
    pub repo: BTreeMap<String, String>,
    /// The folders of packages that the settings name.
    pub readable: Vec<PathBuf>,
}

impl Access {
    /// A script that fills the sandbox's home folder, which ends with the sandbox.
    pub fn furnish(&self) -> String {
        let line = |(path, text): (&String, &String)| {
            let folder = parent(path);
            let text = quote(text);
            format!("mkdir -p \"$HOME/{folder}\"; printf %s {text} >\"$HOME/{path}\"\n")
        };
        self.home.iter().map(line).collect()
    }

    pub fn maven_settings(&self) -> Option<&str> {
        self.home.get(".m2/settings.xml").map(String::as_str)
    }

    pub fn cargo_config(&self) -> &str {
        self.home
            .get(".cargo-private/config.toml")
            .map_or("", String::as_str)
    }
}

/// The user's registry settings, split into what a sandbox may see and the secrets that it may not.
#[derive(Default)]
pub struct Registries {
    pub public: Access,
    /// The variables that the repo's settings refer to. Yarn will not start without them.
    pub placeholders: Env,
    pub secrets: BTreeSet<String>,
}

impl Registries {
    /// `by_team` tells the lines of the checkout that a model wrote. They open no host and draw no login.
    pub fn read(
        folders: &UserFolders,
        checkout: &Path,
        host: &Env,
        by_team: &[String],
    ) -> (Self, RegistrySources) {
        let mut found = Self::default();
        let system = SYSTEM_WIDE
            .iter()
            .filter_map(|path| Some((path.to_string(), decode(&std::fs::read(path).ok()?))));
        let mut files: Files = system.collect();
        files.extend(found.read_home(folders, host));
        let by_team = by_team.iter().map(|line| letters(line)).collect();
        files.extend(found.read_repo(&Tree::list(checkout), &by_team));
        for (name, value) in host.iter().filter(|(name, _)| VARIABLE.is_match(name)) {
            if names_a_secret(name) {
                found.secrets.insert(value.clone());
            } else {
                let value = found.without_logins(value);
                found.public.env.insert(name.clone(), value);
            }
        }
        found.read_references(&files, host);
        let reader = SourceReader::read(host, &files);
        found.public.readable = named_paths(&found.public, reader.found.go_proxy.clone());
        let stand_ins = reader
            .stand_ins
            .into_iter()
            .map(|name| (name, WITHHELD.into()));
        found.public.env.extend(stand_ins);
        found.secrets.extend(reader.secrets);
        found
            .secrets
            .retain(|secret| secret.len() >= 6 && !secret.contains("${"));
        (found, reader.found)
    }

    /// Reads the settings in the user's home, and gives those files as they are, logins included.
    fn read_home(&mut self, folders: &UserFolders, host: &Env) -> Files {
        let home = &folders.home;
        let config = folders.config.parent().unwrap_or(home);
        let mac = home.join("Library/Application Support");
        let named = |variable: &str| host.get(variable).map(PathBuf::from);
        let cargo = named("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
        let npmrc = named("NPM_CONFIG_USERCONFIG").or(named("npm_config_userconfig"));
        let files = [
            (".npmrc", npmrc.unwrap_or_else(|| home.join(".npmrc"))),
            (".config/pnpm/rc", config.join("pnpm/rc")),
            (".config/pnpm/auth.ini", config.join("pnpm/auth.ini")),
            (".yarnrc", home.join(".yarnrc")),
            (".yarnrc.yml", home.join(".yarnrc.yml")),
            (".bunfig.toml", home.join(".bunfig.toml")),
            (".m2/settings.xml", home.join(".m2/settings.xml")),
            ("pypoetry/auth.toml", config.join("pypoetry/auth.toml")),
            ("pypoetry/auth.toml", mac.join("pypoetry/auth.toml")),
            (".pip/pip.conf", home.join(".pip/pip.conf")),
            (".config/pip/pip.conf", mac.join("pip/pip.conf")),
            (
                ".config/pip/pip.conf",
                named("PIP_CONFIG_FILE").unwrap_or_else(|| config.join("pip/pip.conf")),
            ),
            (".config/uv/uv.toml", config.join("uv/uv.toml")),
            (".config/go/env", config.join("go/env")),
            ("Library/Application Support/go/env", mac.join("go/env")),
            (
                ".netrc",
                named("NETRC").unwrap_or_else(|| home.join(".netrc")),
            ),
            (".cargo-private/config.toml", cargo.join("config")),
            (".cargo-private/config.toml", cargo.join("config.toml")),
            (".cargo-private/credentials.toml", cargo.join("credentials")),
            (
                ".cargo-private/credentials.toml",
                cargo.join("credentials.toml"),
            ),
        ];
        let mut whole = Files::new();
        for (path, source) in files {
            let Ok(mut text) = std::fs::read(source).map(|bytes| decode(&bytes)) else {
                continue;
            };
            if path.starts_with(".cargo") {
                text = cargo_sources(&text);
            }
            let public = match name(path) {
                "settings.xml" => self.without_logins(&java::without_logins(&text)),
                _ => self.without_credentials(path, &text),
            };
            if !ONLY_LOGINS.contains(&name(path)) {
                self.public.home.insert(path.into(), public);
            }
            whole.push((path.into(), text));
        }
        whole
    }

    /// Gives the files that can name a source, as they are.
    fn read_repo(&mut self, tree: &Tree, by_team: &BTreeSet<String>) -> Files {
        let mut whole = Files::new();
        for path in tree.below("") {
            let rooted = format!("/{path}");
            let text = || decode(&tree.bytes(path).unwrap_or_default());
            let by_user = || without_lines(path, &text(), by_team);
            if rooted.contains("/.yarn/releases/") || rooted.contains("/.yarn/plugins/") {
                self.public.repo.insert(path.into(), tree.text("", path));
            } else if rooted.ends_with("/.cargo/config.toml") || rooted.ends_with("/.cargo/config")
            {
                let public = self.without_credentials(path, &cargo_sources(&text()));
                self.public.repo.insert(path.into(), public);
                whole.push((path.into(), by_user()));
            } else if IN_REPO.contains(&name(path)) && tree.is_own(parent(path)) {
                let public = self.without_credentials(path, &text());
                self.public.repo.insert(path.into(), public);
                whole.push((path.into(), by_user()));
            } else if names_sources(path) && tree.is_own(parent(path))
                || path.ends_with("-wrapper.properties")
            {
                whole.push((path.into(), by_user()));
            }
        }
        whole
    }

    /// Passes on the variables that a settings file refers to. One that holds a secret, as in
    /// `_authToken=${NPM_TOKEN}`, gets a stand-in.
    fn read_references(&mut self, files: &Files, host: &Env) {
        let reference = pattern!(r"\$\{(\w+)");
        let files = files
            .iter()
            .filter(|(path, _)| name(path).contains("rc") && !name(path).ends_with(".txt"));
        for line in files.flat_map(|(_, text)| text.lines()) {
            for found in reference
                .captures_iter(line)
                .filter(|found| !BARRED.is_match(&found[1]))
            {
                let name = found[1].to_owned();
                let secret =
                    names_a_secret(&name) || CREDENTIAL.is_match(line) || LOGIN.is_match(line);
                let value = host.get(&name);
                let shown = match value {
                    Some(value) if !secret => LOGIN.replace_all(value, "://").into_owned(),
                    None if !secret => continue,
                    _ => WITHHELD.to_owned(),
                };
                self.secrets.extend(value.filter(|_| secret).cloned());
                self.placeholders.insert(name, shown);
            }
        }
        self.public.env.extend(self.placeholders.clone());
    }

    fn without_credentials(&mut self, path: &str, text: &str) -> String {
        let mut public = String::new();
        // A comment often holds an old token.
        for line in text
            .lines()
            .filter(|line| !line.trim_start().starts_with(['#', ';']))
        {
            let line = self.without_logins(line);
            let mut has_credential = false;
            let quote = if path.ends_with(".toml") { "'" } else { "" };
            let withheld = CREDENTIAL.replace_all(&line, |found: &Captures| {
                let value = found.iter().skip(2).flatten().next();
                self.secrets
                    .extend(value.map(|value| value.as_str().to_owned()));
                has_credential = true;
                format!("{}{quote}{WITHHELD}{quote}", &found[1])
            });
            // In YAML and TOML, the line may hold more, or be all that its parent has.
            let is_nested = path.ends_with(".yml") || path.ends_with(".toml");
            if (!has_credential || is_nested) && !OUTSIDE.is_match(&line) {
                public += &withheld;
                public.push('\n');
            }
        }
        public
    }

    fn without_logins(&mut self, text: &str) -> String {
        for found in LOGIN.captures_iter(text).filter(|found| &found[1] != "git") {
            self.secrets
                .extend(found[1].rsplit(':').next().map(String::from));
        }
        let bare = |found: &Captures| if &found[1] == "git" { "://git@" } else { "://" };
        LOGIN.replace_all(text, bare).into_owned()
    }
}

/// A line as it is in any encoding, and with any line ends.
fn letters(line: &str) -> String {
    line.chars().filter(char::is_ascii_graphic).collect()
}

/// Takes from these lines whatever could name a host, a variable or a way to the internet.
fn without_lines(path: &str, text: &str, lines: &BTreeSet<String>) -> String {
    if lines.is_empty() {
        return text.to_owned();
    }
    let is_nested = path.ends_with(".json") || path.ends_with(".xml");
    let harmless = |line: &str| match lines.contains(&letters(line)) {
        false => line.to_owned(),
        true if is_nested => pattern!(r#"//|\$|&|\\[^"]"#)
            .replace_all(line, "_")
            .into_owned(),
        true if pattern!(r"(?i)[/$\\]|proxy|ssl|ca").is_match(line) => String::new(),
        true => line.to_owned(),
    };
    text.split_inclusive('\n').map(harmless).collect()
}

fn names_sources(path: &str) -> bool {
    let mut names = NAMING_SOURCES.split(' ').chain(java::GRADLE_SCRIPTS);
    names.any(|each| each == name(path)) || python::is_requirements(path)
}

/// The parts of Cargo's settings that say where crates come from.
fn cargo_sources(text: &str) -> String {
    let mut table: toml::Table = text.parse().unwrap_or_default();
    table.retain(|key, _| {
        matches!(
            key,
            "source" | "registry" | "registries" | "net" | "http" | "patch"
        )
    });
    table.to_string()
}

fn named_paths(access: &Access, go_proxy: Option<String>) -> Vec<PathBuf> {
    let setting = pattern!(r#"(?i)(?:find.links["']?\s*[=: ]\s*["']?|file://)(/[^\s"',|]+)"#);
    let variables = access
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    let mut paths = Vec::new();
    for text in variables
        .chain(access.home.values().cloned())
        .chain(go_proxy)
    {
        paths.extend(
            setting
                .captures_iter(&text)
                .map(|found| PathBuf::from(&found[1])),
        );
    }
    paths
}
