//! Reads a remote's address: which host, which repo, and where the API usually is.

use reqwest::Url;

use autobots_config::ForgeKind;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::pattern;
use autobots_git::publishing::Remote;

pub const GITHUB: &str = "github.com";
const GITHUB_API: &str = "https://api.github.com";

/// Where a git remote's repo lives on a forge: its host, owner and name.
#[derive(Debug)]
pub struct Address {
    /// The host, with its port if the address is a web address that has one. It is the key under `[forges]`.
    pub host: String,
    pub owner: String,
    pub name: String,
    /// The forge's front page, which may be in a folder.
    pub web: Url,
}

impl Address {
    pub fn of(remote: &Remote) -> Result<Self> {
        let name = &remote.name;
        let (Some(fetch), Some(push)) = (
            Self::read(&remote.fetch_url),
            remote.push_url.lines().next().and_then(Self::read),
        ) else {
            return Err(
                Error::input(format!("the remote {name} is not a repo on a forge")).hint(
                    "Choose another with --remote, or merge locally with `autobots team land`.",
                ),
            );
        };
        // The secret scan skips the commits that the fetch address has, so the push address must be the same repo.
        let is_same = (fetch.web.host(), &fetch.owner, &fetch.name)
            == (push.web.host(), &push.owner, &push.name);
        if is_same && remote.push_url.lines().count() == 1 {
            Ok(fetch)
        } else {
            Err(Error::input(format!(
                "the remote {name} pushes to another repo than it fetches from"
            ))
            .hint("Add a remote with one address, and choose it with --remote."))
        }
    }

    fn read(text: &str) -> Option<Self> {
        let url = if text.contains("://") {
            Url::parse(text).ok()?
        } else {
            let short = pattern!(r"^(?:[^/@]+@)?([^/:]+):/?(.+)$").captures(text)?;
            Url::parse(&format!("ssh://{}/{}", &short[1], &short[2])).ok()?
        };
        let (folder, name) = url.path().trim_end_matches('/').rsplit_once('/')?;
        let (folder, owner) = folder.rsplit_once('/')?;
        let host = match url.host_str()?.to_lowercase().as_str() {
            "ssh.github.com" | "www.github.com" => GITHUB.to_owned(),
            host => host.to_owned(),
        };
        let (scheme, host, folder) = match (url.scheme(), url.port()) {
            (scheme @ ("http" | "https"), Some(port)) => (scheme, format!("{host}:{port}"), folder),
            (scheme @ ("http" | "https"), None) => (scheme, host, folder),
            ("file", _) => return None,
            _ => ("https", host, ""),
        };
        Some(Self {
            web: Url::parse(&format!("{scheme}://{host}{folder}/")).ok()?,
            host,
            owner: owner.to_owned(),
            name: name.strip_suffix(".git").unwrap_or(name).to_owned(),
        })
    }

    pub fn api(&self, kind: ForgeKind, chosen: Option<&str>) -> Result<Url> {
        let url = match (chosen, kind) {
            (Some(chosen), _) => Url::parse(chosen),
            (None, ForgeKind::GitHub) if self.host == GITHUB => Url::parse(GITHUB_API),
            (None, ForgeKind::GitHub) if self.host.ends_with(".ghe.com") => {
                Url::parse(&format!("https://api.{}", self.host))
            }
            (None, ForgeKind::GitHub) => self.web.join("api/v3"),
            (None, ForgeKind::Gitea) => self.web.join("api/v1"),
        };
        url.or_could_not("make the address of the forge's API")
    }

    /// The origin that git pushes to, if the API's token belongs there too.
    pub fn origin_served_by(&self, api: &Url) -> Option<String> {
        let origin = self.web.origin().ascii_serialization();
        let is_github = api.scheme() == "https" && origin == format!("https://{}", login_host(api));
        (is_github || self.web.origin() == api.origin()).then_some(origin)
    }
}

/// The host under which `gh` keeps the login for an API.
pub fn login_host(api: &Url) -> String {
    match api.origin().ascii_serialization().as_str() {
        GITHUB_API => GITHUB.to_owned(),
        origin if origin.ends_with(".ghe.com") => {
            api.authority().trim_start_matches("api.").to_owned()
        }
        _ => api.authority().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_remote_leads_to_its_api() {
        let read = |text, kind| {
            let address = Address::read(text)?;
            let api = address.api(kind, None).ok()?;
            Some(format!(
                "{} {api} {}/{}",
                address.host, address.owner, address.name
            ))
        };
        for text in [
            "git@github.com:o/r.git",
            "https://me:pw@GitHub.com/o/r/",
            "ssh://git@ssh.github.com:443/o/r.git",
        ] {
            assert_eq!(
                read(text, ForgeKind::GitHub).as_deref(),
                Some("github.com https://api.github.com/ o/r")
            );
        }
        for (text, expected) in [
            (
                "ssh://git@git.example:2222/o/r.git",
                Some("git.example https://git.example/api/v1 o/r"),
            ),
            (
                "http://git.example:3000/tea/o/r.js.git",
                Some("git.example:3000 http://git.example:3000/tea/api/v1 o/r.js"),
            ),
            ("/srv/o/r.git", None),
            ("file:///srv/o/r.git", None),
            ("https://git.example/r", None),
        ] {
            assert_eq!(read(text, ForgeKind::Gitea).as_deref(), expected);
        }
    }
}
