//! Where conda-forge is for this user, and through which proxy and certificates it is reached.

use std::path::{Path, PathBuf};

use yaml_rust2::{Yaml, YamlLoader};

use crate::environment::Env;
use autobots_config::UserFolders;

const NAME: &str = "conda-forge";
const USUAL: &str = "https://conda.anaconda.org/conda-forge";
const PROXIES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
const CERTIFICATES: [&str; 4] = [
    "CONDA_SSL_VERIFY",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];

/// How conda-forge is reached. No other conda setting of the user's is used, so no other channel is ever asked.
#[derive(Debug, Clone, PartialEq)]
pub struct Channel {
    /// It may hold a login.
    pub url: String,
    pub certificates: Option<PathBuf>,
    pub proxies: Env,
}

impl Channel {
    pub fn read(folders: &UserFolders, host: &Env) -> Self {
        let home = &folders.home;
        let config = folders.config.parent().unwrap_or(home);
        let named = ["MAMBARC", "CONDARC"].into_iter();
        let named = named.filter_map(|name| host.get(name).map(PathBuf::from));
        let usual = [
            home.join(".mambarc"),
            home.join(".condarc"),
            home.join(".conda/.condarc"),
            config.join("conda/.condarc"),
            config.join("conda/condarc"),
            "/etc/conda/.condarc".into(),
            "/etc/conda/condarc".into(),
        ];
        let files: Vec<Yaml> = named.chain(usual).filter_map(|path| yaml(&path)).collect();
        let setting = |get: &dyn Fn(&Yaml) -> &Yaml| {
            let found = files.iter().find_map(|file| get(file).as_str());
            found.map(String::from)
        };
        let variable = |name: &str| host.get(name).filter(|value| !value.is_empty()).cloned();

        let below = |base: String| format!("{}/{NAME}", base.trim_end_matches('/'));
        let url = variable("MAMBA_CHANNEL_ALIAS")
            .or_else(|| variable("CONDA_CHANNEL_ALIAS"))
            .map(below)
            .or_else(|| setting(&|file| &file["mirrored_channels"][NAME][0]))
            .or_else(|| setting(&|file| &file["custom_channels"][NAME]).map(below))
            .or_else(|| setting(&|file| &file["channel_alias"]).map(below))
            .or_else(|| pixi_mirror(&home.join(".pixi/config.toml")))
            .or_else(|| pixi_mirror(&config.join("pixi/config.toml")));

        let mut proxies = Env::new();
        for name in PROXIES {
            let scheme = name.trim_end_matches("_proxy");
            let value = setting(&|file| &file["proxy_servers"][scheme])
                .or_else(|| variable(name))
                .or_else(|| variable(&name.to_uppercase()));
            proxies.extend(value.map(|value| (name.to_owned(), value)));
        }
        let certificates = setting(&|file| &file["ssl_verify"])
            .into_iter()
            .chain(CERTIFICATES.into_iter().filter_map(variable))
            .map(PathBuf::from)
            .find(|path| path.is_absolute() && path.is_file());
        Self {
            url: url.as_deref().unwrap_or(USUAL).trim_end_matches('/').into(),
            certificates,
            proxies,
        }
    }

    /// `text` with no login or token of an address in it.
    pub fn scrub(text: &str) -> String {
        let login = autobots_core::text::pattern!(r"://[^/\s]+@");
        let token = autobots_core::text::pattern!(r"/t/[\w-]+/");
        let text = login.replace_all(text, "://");
        token.replace_all(&text, "/").into_owned()
    }
}

fn text(path: &Path) -> Option<String> {
    let text = autobots_core::text::decode(&std::fs::read(path).ok()?);
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

fn yaml(path: &Path) -> Option<Yaml> {
    let documents = YamlLoader::load_from_str(&text(path)?).ok()?;
    documents.into_iter().next()
}

fn pixi_mirror(path: &Path) -> Option<String> {
    let settings: serde_json::Value = toml::from_str(&text(path)?).ok()?;
    let mut mirrors = settings["mirrors"].as_object()?.iter();
    let (_, list) = mirrors.find(|(channel, _)| channel.trim_end_matches('/') == USUAL)?;
    let mut addresses = list.as_array()?.iter().filter_map(|each| each.as_str());
    addresses
        .find(|address| address.starts_with("http"))
        .map(String::from)
}
