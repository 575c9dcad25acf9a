//! The variables that a command starts with. Only those named here cross over from the host.

use std::collections::BTreeMap;
use std::path::Path;

/// Environment variables, by name.
pub type Env = BTreeMap<String, String>;

const LOCALE: &str = if cfg!(target_os = "macos") {
    "en_US.UTF-8"
} else {
    "C.UTF-8"
};

/// Variables that turn off prompts and editors, because nobody is there to answer or close them.
const UNATTENDED: &[(&str, &str)] = &[
    ("CI", "true"),
    ("TERM", "dumb"),
    ("LANG", LOCALE),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("PAGER", "cat"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("PIP_NO_INPUT", "1"),
    ("COREPACK_ENABLE_DOWNLOAD_PROMPT", "0"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_AUTHOR_NAME", "Autobots"),
    ("GIT_AUTHOR_EMAIL", "autobots@localhost"),
    ("GIT_COMMITTER_NAME", "Autobots"),
    ("GIT_COMMITTER_EMAIL", "autobots@localhost"),
    ("GIT_CONFIG_COUNT", "1"),
    ("GIT_CONFIG_KEY_0", "safe.directory"),
    ("GIT_CONFIG_VALUE_0", "*"),
];

const VERSION_CHOICES: &[&str] = &["PYENV_VERSION", "RBENV_VERSION"];

pub const CERTIFICATES: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
];

const PROXIES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

pub fn of_host() -> Env {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

pub fn for_commands(host: &Env, network: bool) -> Env {
    let mut names = VERSION_CHOICES.to_vec();
    if network {
        names.extend(CERTIFICATES.iter().chain(PROXIES));
    }
    let passed = names
        .into_iter()
        .filter_map(|name| Some((name, host.get(name)?.as_str())))
        .filter(|(name, value)| !(PROXIES.contains(name) && value.contains('@')));
    (UNATTENDED.iter().copied().chain(passed))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

/// The variables for a container, whose image chooses its own versions and is Linux whatever the host is.
pub fn for_containers(host: &Env, network: bool) -> Env {
    let mut env = for_commands(host, network);
    env.retain(|name, _| !VERSION_CHOICES.contains(&name.as_str()));
    let own = [
        ("LANG", "C.UTF-8"),
        ("TMPDIR", "/tmp"),
        ("USER", "autobots"),
        ("LOGNAME", "autobots"),
    ];
    env.extend(own.map(|(name, value)| (name.into(), value.into())));
    env
}

/// The files that name servers and vouch for them, wherever the host keeps them.
pub fn network_files(host: &Env) -> impl Iterator<Item = &Path> {
    let certificates = CERTIFICATES.iter().filter_map(|name| host.get(*name));
    certificates
        .map(String::as_str)
        .chain(["/etc/resolv.conf", "/etc/hosts"])
        .map(Path::new)
        .filter(|path| path.is_absolute())
}
