//! A credential of the user's, and the addresses that it is for.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Url;

use super::hosts::{Standing, climbs, host_of};
use super::{ProxyAccess, ProxyPhase};

/// Package files, which registries keep outside the folder of their index and package managers log in for.
const PACKAGE_FILES: &[&str] = &[
    ".tgz",
    ".whl",
    ".metadata",
    ".tar.gz",
    ".crate",
    "/download",
];
/// Pages that would answer with the credential, or with others.
const ACCOUNT_PAGES: &[&str] = &["/-/npm/v1/tokens", "/api/npm/auth", "/api/security/"];

/// One login of the user's, which the proxy adds to requests so that no sandbox has to hold it.
#[derive(Clone)]
pub struct RegistryLogin {
    host: String,
    /// It ends in a slash. `None` is a line of `.netrc`, which is for a whole host on any port.
    folder: Option<String>,
    /// The value of the `Authorization` header.
    pub authorization: String,
}

impl RegistryLogin {
    /// For this address and all below it.
    pub fn below(url: &Url, authorization: String) -> Self {
        Self {
            host: host_of(url),
            folder: Some(format!("{}/", url.path().trim_end_matches('/'))),
            authorization,
        }
    }

    pub fn for_machine(host: &str, authorization: String) -> Self {
        Self {
            host: host.to_lowercase(),
            folder: None,
            authorization,
        }
    }

    pub fn basic(user: &str, password: &str) -> String {
        format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{user}:{password}"))
        )
    }

    /// How closely this login fits an address, if it is for that address.
    fn fit(&self, url: &Url) -> Option<usize> {
        let Some(folder) = &self.folder else {
            return (url.host_str() == Some(&self.host) || host_of(url) == self.host).then_some(0);
        };
        let path = url.path();
        if host_of(url) != self.host {
            None
        } else if format!("{path}/").starts_with(folder) {
            Some(1 + folder.len())
        } else {
            let is_package = PACKAGE_FILES.iter().any(|end| path.ends_with(end));
            is_package.then_some(1)
        }
    }
}

impl ProxyAccess {
    /// The `Authorization` header for an address, if one is due. Of two logins that fit as well, the later one wins.
    pub(super) fn login(&self, url: &Url, standing: Standing) -> Option<&str> {
        let is_private = url.scheme() == "https" || self.is_named_as_plain(url);
        let path = url.path().to_lowercase();
        let is_account = ACCOUNT_PAGES.iter().any(|page| path.contains(page));
        // A login for GitHub opens far more than packages, so no script or role gets the use of it.
        let is_due = standing == Standing::Registry || self.phase == ProxyPhase::Download;
        if !is_private || !is_due || is_account || climbs(url) {
            return None;
        }
        let logins = self.proxy.sources.logins.iter();
        let fitting = logins.filter_map(|login| Some((login.fit(url)?, login)));
        let (_, best) = fitting.max_by_key(|(fit, _)| *fit)?;
        Some(&best.authorization)
    }
}
