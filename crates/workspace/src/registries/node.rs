//! The registries and logins of npm, pnpm, Yarn and Bun.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Url;
use yaml_rust2::{Yaml, YamlLoader};

use super::sources::{SourceReader, entries, ini, toml, unquoted};
use autobots_core::text::pattern;

const NPM: &str = "https://registry.npmjs.org/";
const YARN: &str = "https://registry.yarnpkg.com/";

pub fn read(reader: &mut SourceReader) {
    let before = reader.found.registries.len();
    let is_unchecked = npm(reader) | berry(reader);
    bun(reader);
    if let Some(url) = reader
        .variable("COREPACK_NPM_REGISTRY")
        .and_then(|value| reader.registry(value))
    {
        reader
            .variable("COREPACK_NPM_TOKEN")
            .inspect(|token| reader.login(&url, "Bearer", token));
    }
    if is_unchecked {
        let mut registries = reader.found.registries[before..].to_vec();
        registries.extend([NPM, YARN].into_iter().flat_map(Url::parse));
        reader.leave_unchecked(&registries);
    }
    let locked =
        pattern!(r#"(?:\bresolved"?:?|\btarball:|\brepo:)\s*["']?(?:git\+)?(https?://[^\s"'}]+)"#);
    reader.downloads_in(
        &[
            "package-lock.json",
            "npm-shrinkwrap.json",
            "yarn.lock",
            "pnpm-lock.yaml",
        ],
        locked,
    );
    reader.downloads_in(&["bun.lock"], pattern!(r#"(https?://[^\s"]+)"#));
    for text in reader.named(&["package.json"]) {
        let manifest = serde_json::from_str(text).unwrap_or_default();
        let lists =
            entries(&manifest).filter(|(key, _)| key.to_lowercase().ends_with("dependencies"));
        let wanted = lists
            .flat_map(|(_, list)| entries(list))
            .filter_map(|(_, wanted)| wanted.as_str());
        for wanted in wanted.filter(|wanted| wanted.contains("://")) {
            reader.download(wanted);
        }
    }
    // The shadcn command's other registries.
    for text in reader.named(&["components.json"]) {
        let settings: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        for (_, registry) in entries(&settings["registries"]) {
            registry
                .as_str()
                .or(registry["url"].as_str())
                .and_then(|value| reader.registry(value));
        }
    }
}

/// All that `.npmrc`, `.yarnrc` and their variables say, the strongest last.
fn settings(reader: &SourceReader) -> Vec<(String, String)> {
    let mut settings = Vec::new();
    for text in reader.named(&[".yarnrc"]) {
        let lines = text.lines().filter(|line| !line.starts_with('#'));
        let pairs = lines.filter_map(|line| line.trim().split_once(' '));
        settings.extend(pairs.map(|(key, value)| (unquoted(key), unquoted(value))));
    }
    settings.extend(
        reader
            .named(&["npmrc", "rc", "auth.ini", ".npmrc"])
            .into_iter()
            .flat_map(ini),
    );
    for (variable, value) in reader.host {
        if let Some(found) =
            pattern!(r"(?i)^(?:p?npm_config|bun_config|yarn)_(.+)").captures(variable)
        {
            let key = if found[1].starts_with(['/', '_', '@']) {
                found[1].to_owned()
            } else {
                found[1].to_lowercase().replace('_', "-")
            };
            settings.push((key, value.clone()));
        }
    }
    let filled =
        |(key, value): (String, String)| Some((reader.expand(&key)?, reader.expand(&value)?));
    settings.into_iter().filter_map(filled).collect()
}

/// Says whether certificates are to go unchecked.
fn npm(reader: &mut SourceReader) -> bool {
    let mut default = NPM.to_owned();
    let mut is_unchecked = false;
    let mut logins: BTreeMap<String, BTreeMap<String, String>> = BTreeMap::new();
    for (key, value) in settings(reader) {
        let (place, field) = key.rsplit_once(':').unwrap_or(("", &key));
        match &*field.to_lowercase() {
            "registry" => {
                if let (Some(url), "") = (reader.registry(&value), place) {
                    default = url.into();
                }
            }
            "proxy" | "https-proxy" => reader.proxy(&value),
            "noproxy" | "no-proxy" => reader.found.route.no_proxy = value,
            "cafile" => reader.certificate(&value),
            "ca" | "ca[]" => reader
                .found
                .route
                .inline_certificates
                .push(value.replace("\\n", "\n")),
            "strict-ssl" => is_unchecked = value == "false",
            field @ ("_authtoken" | "_auth" | "username" | "_password") => {
                logins
                    .entry(place.into())
                    .or_default()
                    .insert(field.into(), value);
            }
            // Such as `disturl`, or `sharp_binary_host`.
            field if pattern!(r"mirror|disturl|binary.(?:host|site)").is_match(field) => {
                reader.download(&value)
            }
            _ => {}
        }
    }
    for (place, fields) in logins {
        let address = if place.is_empty() {
            default.clone()
        } else {
            format!("https:{place}")
        };
        // Yarn's name for npm's registry.
        let alias = (format!("{}/", address.trim_end_matches('/')) == NPM).then_some(YARN);
        for url in alias.into_iter().chain([&*address]).flat_map(Url::parse) {
            let password = fields
                .get("_password")
                .and_then(|coded| BASE64_STANDARD.decode(coded).ok());
            if let Some(token) = fields.get("_authtoken") {
                reader.login(&url, "Bearer", token);
            } else if let Some(coded) = fields.get("_auth") {
                reader.login(&url, "Basic", coded);
            } else if let (Some(user), Some(password)) = (fields.get("username"), password) {
                reader.basic(&url, user, &String::from_utf8_lossy(&password));
            }
        }
    }
    is_unchecked
}

/// Yarn 2 and later, and pnpm's YAML. Says whether certificates are to go unchecked.
fn berry(reader: &mut SourceReader) -> bool {
    let texts = reader
        .named(&[".yarnrc.yml", "pnpm-workspace.yaml"])
        .into_iter();
    let files: Vec<_> = texts
        .flat_map(YamlLoader::load_from_str)
        .flatten()
        .collect();
    let value =
        |reader: &SourceReader, settings: &Yaml, key: &str| reader.expand(settings[key].as_str()?);
    let last =
        |reader: &SourceReader, key| files.iter().rev().find_map(|file| value(reader, file, key));
    let default = reader
        .variable("YARN_NPM_REGISTRY_SERVER")
        .map(String::from);
    let default = default
        .or(last(reader, "npmRegistryServer"))
        .unwrap_or(YARN.into());
    let mut places = Vec::new();
    for file in &files {
        let tables = |key: &str| file[key].as_hash().into_iter().flatten();
        places.push((default.clone(), file));
        for (name, scope) in tables("npmScopes") {
            let own = files.iter().rev().find_map(|file| {
                value(
                    reader,
                    &file["npmScopes"][name.as_str()?],
                    "npmRegistryServer",
                )
            });
            places.push((own.unwrap_or(default.clone()), scope));
        }
        for (address, settings) in tables("npmRegistries") {
            let address = address.as_str().unwrap_or_default();
            places.push((
                format!(
                    "{}{address}",
                    if address.starts_with("//") {
                        "https:"
                    } else {
                        ""
                    }
                ),
                settings,
            ));
        }
        for registry in tables("registries")
            .map(|(_, registry)| registry)
            .chain([&file["registry"]])
        {
            registry
                .as_str()
                .and_then(|address| reader.registry(address));
        }
        value(reader, file, "httpsProxy").inspect(|address| reader.proxy(address));
        for key in ["caFilePath", "httpsCaFilePath"] {
            value(reader, file, key).inspect(|path| reader.certificate(path));
        }
    }
    for (address, settings) in places {
        let Some(url) = reader.registry(&address) else {
            continue;
        };
        if let Some(token) = value(reader, settings, "npmAuthToken") {
            reader.login(&url, "Bearer", &token);
        } else if let Some(ident) = value(reader, settings, "npmAuthIdent") {
            match ident.split_once(':') {
                Some((user, password)) => reader.basic(&url, user, password),
                None => reader.login(&url, "Basic", &ident),
            }
        }
    }
    if let (Some(url), Some(token)) = (
        reader.registry(&default),
        reader.variable("YARN_NPM_AUTH_TOKEN"),
    ) {
        reader.login(&url, "Bearer", token);
        reader.stand_ins.push("YARN_NPM_AUTH_TOKEN".into());
    }
    files
        .iter()
        .any(|file| file["enableStrictSsl"].as_bool() == Some(false))
}

fn bun(reader: &mut SourceReader) {
    for settings in reader
        .named(&[".bunfig.toml", "bunfig.toml"])
        .into_iter()
        .map(toml)
    {
        let install = &settings["install"];
        for registry in entries(&install["scopes"])
            .map(|(_, scope)| scope)
            .chain([&install["registry"]])
        {
            let filled = |value: &serde_json::Value| {
                reader.expand(&pattern!(r"\$(\w+)").replace_all(value.as_str()?, "$${$1}"))
            };
            let [token, user, password] =
                ["token", "username", "password"].map(|key| filled(&registry[key]));
            let address = filled(registry).or(filled(&registry["url"]));
            match (
                reader.registry(address.as_deref().unwrap_or(NPM)),
                token,
                user.zip(password),
            ) {
                (Some(url), Some(token), _) => reader.login(&url, "Bearer", &token),
                (Some(url), _, Some((user, password))) => reader.basic(&url, &user, &password),
                _ => {}
            }
        }
        install["cafile"]
            .as_str()
            .inspect(|path| reader.certificate(path));
    }
}
