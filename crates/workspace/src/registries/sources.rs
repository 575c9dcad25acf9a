//! Reads out of the user's settings what the proxy needs: registries, logins and the way there.

use std::collections::BTreeMap;
use std::path::PathBuf;

use regex::Captures;
use reqwest::Url;

use super::{java, node, python};
use crate::environment::Env;
use crate::tree::name;
use autobots_core::text::pattern;
use autobots_sandbox::proxy::{RegistryLogin, RegistrySources, host_of};
use regex::Regex;
use std::sync::LazyLock;

/// The variables whose values no settings file may draw on.
pub static BARRED: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"^(?:HOME|PATH|PWD)$|ANTHROPIC|OPENAI"));
static ADDRESS: LazyLock<&Regex> = LazyLock::new(|| pattern!(r#"https?://[^\s"'<>,;|\\)]+"#));
const CERTIFICATES: &[&str] = &[
    "SSL_CERT_FILE",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
];

/// Files by their path, those of the home folder before the repo's.
pub type Files = Vec<(String, String)>;

/// Reads the user's settings files and variables, and gathers the registries and logins that they name.
pub struct SourceReader<'a> {
    pub host: &'a Env,
    pub files: &'a Files,
    pub found: RegistrySources,
    /// Variables that stand in for a login, for a tool that will not ask without one.
    pub stand_ins: Vec<String>,
    /// What the logins are made of.
    pub secrets: Vec<String>,
}

impl<'a> SourceReader<'a> {
    pub fn read(host: &'a Env, files: &'a Files) -> Self {
        let mut reader = Self {
            host,
            files,
            found: RegistrySources::default(),
            stand_ins: Vec::new(),
            secrets: Vec::new(),
        };
        reader.netrc();
        node::read(&mut reader);
        python::read(&mut reader);
        java::read(&mut reader);
        reader.cargo();
        reader.go();
        reader.route();
        reader
    }

    pub fn texts(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let files = self.files.iter().filter(|(path, _)| is_wanted(path));
        files.map(|(_, text)| text.as_str()).collect()
    }

    pub fn named(&self, names: &[&str]) -> Vec<&'a str> {
        self.texts(|path| names.contains(&name(path)))
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.host
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    /// Fills in `${NAME}` and `${NAME:-default}`. `None` if any of them has no value.
    pub fn expand(&self, text: &str) -> Option<String> {
        let reference = pattern!(r"\$\{(?:env\.)?(\w+)(?:\?|:?-([^}]*))?\}");
        let filled = reference.replace_all(text, |found: &Captures| {
            let value = self
                .variable(&found[1])
                .filter(|_| !BARRED.is_match(&found[1]));
            let default = found.get(2).map(|default| default.as_str());
            value.or(default).unwrap_or(&found[0]).to_owned()
        });
        (!filled.contains("${")).then(|| filled.into_owned())
    }

    /// The addresses in a setting's value. A login that is part of one is noted, and taken out.
    fn addresses(&mut self, value: &str) -> Vec<Url> {
        let words: Vec<_> = value
            .split_whitespace()
            .filter_map(|word| self.expand(word))
            .collect();
        let words = words.join(" ");
        let mut urls: Vec<_> = ADDRESS
            .find_iter(&words)
            .flat_map(|found| Url::parse(found.as_str()))
            .collect();
        for url in urls.iter_mut().filter(|url| url.authority().contains('@')) {
            let user = unescaped(url.username());
            let password = unescaped(url.password().unwrap_or_default());
            let _ = (url.set_username(""), url.set_password(None));
            self.basic(url, &user, &password);
        }
        urls
    }

    /// Notes each address in a value as a registry, and gives the first.
    pub fn registry(&mut self, value: &str) -> Option<Url> {
        let urls = self.addresses(value);
        let first = urls.first().cloned();
        self.found.registries.extend(urls);
        first
    }

    pub fn download(&mut self, value: &str) {
        for url in self.addresses(value) {
            if !self
                .found
                .downloads
                .iter()
                .any(|known| known.origin() == url.origin())
            {
                self.found.downloads.push(url);
            }
        }
    }

    /// Notes each dependency whose address is the first group of `entry`.
    pub fn downloads_in(&mut self, files: &[&str], entry: &Regex) {
        for text in self.named(files) {
            // A lockfile names one server thousands of times.
            let server = |address| {
                pattern!(r"//[^/]*")
                    .find(address)
                    .map(|found| found.as_str())
            };
            let addresses = entry.captures_iter(text).filter_map(|found| found.get(1));
            let by_server: BTreeMap<_, _> = addresses
                .map(|found| (server(found.as_str()), found.as_str()))
                .collect();
            for address in by_server.into_values() {
                self.download(address);
            }
        }
    }

    pub fn login(&mut self, url: &Url, scheme: &str, secret: &str) {
        self.secrets.push(secret.to_owned());
        let authorization = format!("{scheme} {secret}").trim().to_owned();
        self.found
            .logins
            .push(RegistryLogin::below(url, authorization));
    }

    pub fn basic(&mut self, url: &Url, user: &str, password: &str) {
        self.secrets
            .push(if password.is_empty() { user } else { password }.to_owned());
        self.found.logins.push(RegistryLogin::below(
            url,
            RegistryLogin::basic(user, password),
        ));
    }

    pub fn proxy(&mut self, address: &str) {
        if !["", "null", "false"].contains(&address) {
            let route = &mut self.found.route;
            (route.http_proxy, route.https_proxy) = (Some(address.into()), Some(address.into()));
        }
    }

    pub fn certificate(&mut self, path: &str) {
        let home = self.variable("HOME").map(PathBuf::from);
        let in_home = path
            .strip_prefix("~/")
            .zip(home)
            .map(|(rest, home)| home.join(rest));
        self.found
            .route
            .certificates
            .push(in_home.unwrap_or_else(|| path.into()));
    }

    pub fn leave_unchecked(&mut self, registries: &[Url]) {
        self.found
            .route
            .unchecked
            .extend(registries.iter().map(host_of));
    }

    /// Reads `.netrc`. A machine that it names is given its login, but does not thereby count as a registry.
    fn netrc(&mut self) {
        for text in self.named(&[".netrc"]) {
            let lines = text
                .lines()
                .filter(|line| !line.trim_start().starts_with('#'));
            let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
            let entries = words.chunk_by(|_, next| !["machine", "default"].contains(next));
            for entry in entries {
                let field = |key| {
                    entry
                        .windows(2)
                        .find(|pair| pair[0] == key)
                        .map(|pair| pair[1].trim_matches('"'))
                };
                if let (Some(machine), Some(password)) = (field("machine"), field("password")) {
                    let login = RegistryLogin::basic(field("login").unwrap_or_default(), password);
                    self.found
                        .logins
                        .push(RegistryLogin::for_machine(machine, login));
                }
            }
        }
    }

    fn cargo(&mut self) {
        let mut indexes = BTreeMap::new();
        let mut tokens = BTreeMap::new();
        for settings in self
            .texts(|path| path.contains(".cargo"))
            .into_iter()
            .map(toml)
        {
            for (name, registry) in
                entries(&settings["registries"]).chain(entries(&settings["source"]))
            {
                let index = registry["index"].as_str().or(registry["registry"].as_str());
                indexes.extend(index.map(|index| (shouted(name), index.to_owned())));
                tokens.extend(
                    registry["token"]
                        .as_str()
                        .map(|token| (shouted(name), token.to_owned())),
                );
            }
            settings["http"]["proxy"]
                .as_str()
                .inspect(|address| self.proxy(address));
            settings["http"]["cainfo"]
                .as_str()
                .inspect(|path| self.certificate(path));
        }
        self.variable("CARGO_HTTP_PROXY")
            .inspect(|address| self.proxy(address));
        for (variable, value) in self.host {
            let rest = variable
                .strip_prefix("CARGO_REGISTRIES_")
                .unwrap_or_default();
            indexes.extend(
                rest.strip_suffix("_INDEX")
                    .map(|name| (name.into(), value.clone())),
            );
            tokens.extend(
                rest.strip_suffix("_TOKEN")
                    .map(|name| (name.into(), value.clone())),
            );
        }
        for (name, index) in indexes {
            if let (Some(url), Some(token)) = (self.registry(&index), tokens.get(&name)) {
                self.login(&url, "", token);
                self.stand_ins
                    .push(format!("CARGO_REGISTRIES_{name}_TOKEN"));
            }
        }
        let entry = pattern!(r#"\b(?:git\s*=\s*["']|source = "git\+)(https?://[^"']+)"#);
        self.downloads_in(&["Cargo.toml", "Cargo.lock"], entry);
    }

    fn go(&mut self) {
        let files = self.texts(|path| path.ends_with("go/env"));
        let setting = |name: &str| {
            let mut lines = files.iter().flat_map(|text| text.lines());
            let saved = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            self.variable(name).or(saved).map(str::trim)
        };
        let [proxies, sums, private] = ["GOPROXY", "GOSUMDB", "GOPRIVATE"].map(setting);
        for value in [proxies, sums].into_iter().flatten() {
            self.registry(value);
        }
        let without_logins = |value| super::LOGIN.replace_all(value, "://").into_owned();
        self.found.go_proxy = proxies.map(without_logins);
        self.found.go_sums = sums.map(without_logins);
        for module in private.unwrap_or_default().split(',') {
            let host = module
                .split('/')
                .next()
                .filter(|host| host.contains('.') && !host.contains('*'));
            host.inspect(|host| self.download(&format!("https://{host}")));
        }
    }

    /// The usual variables win over one tool's setting.
    fn route(&mut self) {
        let either = |name: &str| self.variable(&name.to_lowercase()).or(self.variable(name));
        let [http, https, all, none] =
            ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"].map(either);
        let route = &mut self.found.route;
        route.http_proxy = http.or(all).map(String::from).or(route.http_proxy.take());
        route.https_proxy = https.or(all).map(String::from).or(route.https_proxy.take());
        route.no_proxy += &format!(",{}", none.unwrap_or_default());
        for name in CERTIFICATES {
            self.variable(name).inspect(|path| self.certificate(path));
        }
    }
}

/// The `key = value` lines of an INI file. An indented line goes on with the value above it.
pub fn ini(text: &str) -> Vec<(String, String)> {
    let mut settings: Vec<(String, String)> = Vec::new();
    for line in text
        .lines()
        .filter(|line| !line.trim_start().starts_with(['#', ';']))
    {
        let setting = line.split_once('=').filter(|(key, _)| !key.contains("://"));
        match (setting, settings.last_mut()) {
            (Some((key, value)), _) => settings.push((unquoted(key), unquoted(value))),
            (None, Some((_, value))) if line.starts_with([' ', '\t']) => *value += line.trim_end(),
            _ => {}
        }
    }
    settings
}

pub fn unquoted(text: &str) -> String {
    text.trim().trim_matches(['"', '\'']).to_owned()
}

pub fn toml(text: &str) -> serde_json::Value {
    toml::from_str(text).unwrap_or_default()
}

pub fn entries(table: &serde_json::Value) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    table.as_object().into_iter().flatten()
}

/// A registry's name, as it stands in the name of a variable.
pub fn shouted(name: &str) -> String {
    name.to_uppercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn unescaped(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.bytes().next() {
        let code = rest.get(1..3).filter(|_| first == b'%');
        let escaped = code.and_then(|code| u8::from_str_radix(code, 16).ok());
        bytes.push(escaped.unwrap_or(first));
        // A parsed address is ASCII.
        rest = &rest[if escaped.is_some() { 3 } else { 1 }..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
