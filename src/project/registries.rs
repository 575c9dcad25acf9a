//! The user's registry settings, once with their credentials and once without.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Captures;

use super::environment::Env;
use super::recipe::quote;
use super::tree::{Tree, name, parent};
use crate::config::Folders;
use crate::text::{Pattern, pattern};

/// Settings in a repo that can name a registry or a program to run. They are read from the user's
/// checkout, because a model may have written those in a clone.
const IN_REPO: [&str; 7] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "uv.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    ".tool-versions",
];
const WITHHELD: &str = "withheld";

static VARIABLE: Pattern = Pattern::new(
    r"(?ix)^(?: p?npm_config_(?:.*registry|.*_auth.*|.*proxy|ca(?:file)?|strict.ssl)
        | yarn_(?:npm_.*|registry) | corepack_(?:npm_.*|integrity_keys)
        | pip_(?:.*index_url|find_links|no_index|trusted_host|.*cert|proxy|.*timeout)
        | uv_(?:.*index.*|find_links|native_tls|system_certs|insecure_host|http_.*)
        | cargo_(?:registr(?:y|ies)|http)_.* | go(?:proxy|private|noproxy|sumdb|nosumdb|insecure)
        | (?:https?|all|no)_proxy )$",
);
static CREDENTIAL: Pattern = Pattern::new(
    r#"(?i)((?:_auth|token|password|secret|authident|(?:^|[\s:])key)[\w-]*["']?(?:\s*[=:]\s*|\s+))(?:"([^"]+)"|'([^']+)'|([^\s,]+))"#,
);
static LOGIN: Pattern = Pattern::new(r#"://([^/\s"']+)@"#);

pub fn names_a_secret(variable: &str) -> bool {
    let name = variable.to_uppercase();
    let words = ["TOKEN", "PASS", "SECRET", "_AUTH", "IDENT", "CLIENT_CERT"];
    words.iter().any(|word| name.contains(word)) || name.ends_with("KEY")
}

/// The settings as one phase of set-up sees them.
#[derive(Default)]
pub struct Access {
    pub env: Env,
    /// By their path in the sandbox's own home folder.
    home: BTreeMap<String, String>,
    /// By their path in the repo.
    pub repo: BTreeMap<String, String>,
    /// Certificates and local registries that the settings name.
    pub readable: Vec<PathBuf>,
}

impl Access {
    /// A script that fills the sandbox's home folder, which ends with the sandbox.
    pub fn furnish(&self) -> String {
        let line = |(path, text): (&String, &String)| {
            let (folder, text) = (parent(path), quote(text));
            format!("mkdir -p \"$HOME/{folder}\"; printf %s {text} >\"$HOME/{path}\"\n")
        };
        self.home.iter().map(line).collect()
    }

    pub fn cargo_config(&self) -> &str {
        self.home
            .get(".cargo-private/config.toml")
            .map_or("", String::as_str)
    }
}

#[derive(Default)]
pub struct Registries {
    pub private: Access,
    pub public: Access,
    /// The variables that the repo's settings refer to. Yarn will not start without them.
    pub placeholders: Env,
    pub secrets: BTreeSet<String>,
    logins: BTreeSet<String>,
}

impl Registries {
    pub fn read(folders: &Folders, checkout: &Path, host: &Env) -> Self {
        let mut found = Self::default();
        found.read_home(folders, host);
        found.read_repo(&Tree::list(checkout));
        for (name, value) in host.iter().filter(|(name, _)| VARIABLE.is_match(name)) {
            found.private.env.insert(name.clone(), value.clone());
            if names_a_secret(name) {
                found.secrets.insert(value.clone());
            } else {
                let value = found.without_logins(value);
                found.public.env.insert(name.clone(), value);
            }
        }
        found.read_references(host);
        found.private.readable = named_paths(&found.private);
        found.public.readable = named_paths(&found.public);
        found
            .secrets
            .retain(|secret| secret.len() >= 6 && !secret.contains("${"));
        found
    }

    fn read_home(&mut self, folders: &Folders, host: &Env) {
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
        for (path, source) in files {
            let Ok(mut text) = std::fs::read_to_string(source) else {
                continue;
            };
            if path.starts_with(".cargo") {
                text = cargo_sources(&text);
            }
            let public = self.without_credentials(path, &text);
            if !matches!(name(path), ".netrc" | "credentials.toml") {
                self.public.home.insert(path.into(), public);
            }
            self.private.home.insert(path.into(), text);
        }
    }

    fn read_repo(&mut self, tree: &Tree) {
        for path in tree.below("") {
            let rooted = format!("/{path}");
            let (text, public);
            if rooted.contains("/.yarn/releases/") || rooted.contains("/.yarn/plugins/") {
                text = tree.text("", path);
                public = text.clone();
            } else if rooted.ends_with("/.cargo/config.toml") || rooted.ends_with("/.cargo/config")
            {
                text = cargo_sources(&tree.text("", path));
                public = self.without_credentials(path, &text);
            } else if IN_REPO.contains(&name(path)) && tree.is_own(parent(path)) {
                text = tree.text("", path);
                public = self.without_credentials(path, &text);
            } else {
                continue;
            }
            self.private.repo.insert(path.into(), text);
            self.public.repo.insert(path.into(), public);
        }
    }

    /// Passes on the variables that a settings file refers to, as in `_authToken=${NPM_TOKEN}`.
    fn read_references(&mut self, host: &Env) {
        let reference = pattern!(r"\$\{(\w+)");
        let barred = pattern!(r"^(?:HOME|PATH|PWD)$|ANTHROPIC|OPENAI");
        let files = self.private.home.iter().chain(&self.private.repo);
        let files = files.filter(|(path, _)| name(path).contains("rc") && !path.contains(".yarn/"));
        for line in files.flat_map(|(_, text)| text.lines()) {
            for found in reference
                .captures_iter(line)
                .filter(|found| !barred.is_match(&found[1]))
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
                self.private
                    .env
                    .insert(name.clone(), value.unwrap_or(&shown).clone());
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
            let withheld = CREDENTIAL.replace_all(&line, |found: &Captures| {
                let value = found.iter().skip(2).flatten().next();
                self.secrets
                    .extend(value.map(|value| value.as_str().to_owned()));
                has_credential = true;
                format!("{}{WITHHELD}", &found[1])
            });
            // In YAML, a missing line can leave its parent without a value.
            if !has_credential || path.ends_with(".yml") {
                public += &withheld;
                public.push('\n');
            }
        }
        public
    }

    fn without_logins(&mut self, text: &str) -> String {
        for found in LOGIN.captures_iter(text).filter(|found| &found[1] != "git") {
            self.logins.insert(found[0].to_owned());
            self.secrets
                .extend(found[1].rsplit(':').next().map(String::from));
        }
        self.scrub(text)
    }

    /// Takes the user's logins out of the addresses that a tool recorded.
    pub fn scrub(&self, text: &str) -> String {
        let logins = self.logins.iter();
        logins.fold(text.to_owned(), |text, login| text.replace(login, "://"))
    }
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

fn named_paths(access: &Access) -> Vec<PathBuf> {
    let setting = pattern!(
        r#"(?i)(?:(?:cafile|cainfo|cafilepath|\bcert|_cert|find.links)["']?\s*[=: ]\s*["']?|file://)(/[^\s"',|]+)"#
    );
    let variables = access
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    let mut paths = Vec::new();
    for text in variables.chain(access.home.values().cloned()) {
        paths.extend(
            setting
                .captures_iter(&text)
                .map(|found| PathBuf::from(&found[1])),
        );
    }
    paths
}
