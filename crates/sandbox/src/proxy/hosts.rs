//! Which addresses a sandbox may read.

use std::collections::BTreeMap;

use reqwest::Url;

use super::{ProxyAccess, ProxyPhase, lock};
use autobots_host::http::is_on_this_machine;

/// The public registries, with the hosts that they redirect to. Each is HTTPS. Where strangers
/// can rent a folder of a host and read its logs, the entry goes on to name the folder.
const REGISTRIES: &[&str] = &[
    "registry.npmjs.org",
    "registry.npmjs.com",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "jsr.io",
    "npm.jsr.io",
    "ui.shadcn.com",
    "shadcn-vue.com",
    "www.shadcn-vue.com",
    "shadcn-svelte.com",
    "www.shadcn-svelte.com",
    "pypi.org",
    "pypi.python.org",
    "files.pythonhosted.org",
    "crates.io",
    "index.crates.io",
    "static.crates.io",
    "proxy.golang.org",
    "sum.golang.org",
    "storage.googleapis.com/proxy-golang-org-prod/",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
    "rubygems.org",
    "index.rubygems.org",
    "repo.packagist.org",
];

/// Where install scripts and build tools get their programs, headers and git dependencies.
const DOWNLOADS: &[&str] = &[
    "github.com",
    "api.github.com/repos/",
    "codeload.github.com",
    "raw.githubusercontent.com",
    "objects.githubusercontent.com",
    "release-assets.githubusercontent.com",
    "pkg-npm.githubusercontent.com",
    "nodejs.org",
    "conda.anaconda.org/conda-forge/",
    "services.gradle.org",
    "downloads.gradle.org",
    "cdn.playwright.dev",
    "playwright.download.prss.microsoft.com",
    "storage.googleapis.com/chrome-for-testing-public/",
    "download.cypress.io",
    "cdn.cypress.io",
    "binaries.prisma.sh",
    "downloads.sentry-cdn.com",
    "fastdl.mongodb.org",
];

/// Tools report to these hosts unasked, and work without them. They are refused, and nobody is asked.
const TELEMETRY: &[&str] = &[
    "telemetry.nextjs.org",
    "telemetry.astro.build",
    "telemetry.nuxt.com",
    "telemetry.vercel.com",
    "checkpoint.prisma.io",
    "scarf.sh",
    "sparrow.cloudflare.com",
];

/// A host as the human is asked about it: with its port, unless that is the usual one.
pub fn host_of(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    match url.port().filter(|port| ![80, 443].contains(port)) {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    }
}

pub fn is_telemetry(url: &Url) -> bool {
    TELEMETRY.contains(&&*host_of(url))
}

/// Why an address may be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Registry,
    Download,
    /// The human said so.
    Allowed,
}

impl ProxyAccess {
    /// Whether anything at all may be read from this address's host.
    pub(super) fn may_connect(&self, url: &Url) -> bool {
        self.standing_by(url, |_| true).is_some()
    }

    pub(super) fn standing(&self, url: &Url) -> Option<Standing> {
        // A server may take `..%2f` for a step out of the folder.
        let is_in =
            |folder: &str| folder.is_empty() || url.path()[1..].starts_with(folder) && !climbs(url);
        self.standing_by(url, is_in)
    }

    fn standing_by(&self, url: &Url, is_in: impl Fn(&str) -> bool) -> Option<Standing> {
        let host = host_of(url);
        let sources = &self.proxy.sources;
        let has = |built_in: &[&str], named: &[Url]| {
            let covers = |entry: &&str| {
                let (name, folder) = entry.split_once('/').unwrap_or((entry, ""));
                name == host && is_in(folder)
            };
            built_in.iter().any(covers) || named.iter().any(|each| host_of(each) == host)
        };
        if has(REGISTRIES, &sources.registries) {
            Some(Standing::Registry)
        } else if self.phase != ProxyPhase::Work && has(DOWNLOADS, &sources.downloads) {
            Some(Standing::Download)
        } else {
            let is_allowed = self.reads_any_host || lock(&self.proxy.allowed).contains(&host);
            is_allowed.then_some(Standing::Allowed)
        }
    }

    /// Whether the user's settings or checkout name this host.
    pub(super) fn is_named(&self, url: &Url) -> bool {
        self.named().any(|named| host_of(named) == host_of(url))
    }

    /// Whether the user's settings give this very address's server as plain HTTP.
    pub(super) fn is_named_as_plain(&self, url: &Url) -> bool {
        self.named()
            .any(|named| named.scheme() == "http" && named.origin() == url.origin())
    }

    /// The servers on the user's own machine that may be read: the host that names each port.
    pub fn local_servers(&self) -> BTreeMap<u16, String> {
        let local = |url: &&Url| is_on_this_machine(url) && self.may_connect(url);
        let entry = |url: &Url| Some((url.port_or_known_default()?, url.host_str()?.to_owned()));
        let named = self.named().rev();
        named.filter(local).filter_map(entry).collect()
    }

    fn named(&self) -> impl DoubleEndedIterator<Item = &Url> {
        let sources = &self.proxy.sources;
        sources.registries.iter().chain(&sources.downloads)
    }
}

/// Whether a path holds a `..` that parsing has left, as it does before an escaped slash or a `;`.
pub fn climbs(url: &Url) -> bool {
    let path = url.path().to_lowercase().replace("%25", "%");
    path.replace("%2e", ".").contains("..")
}
