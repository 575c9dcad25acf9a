//! `[web]`: the hosts that `web_fetch` may read, and the addresses that it may connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::sensitive::line;

/// The makers' own documentation. An address can carry words, so none is a host whose pages or visitor logs
/// a stranger could own, as on Read the Docs or GitHub.
const DOCUMENTATION: &str = "developer.mozilla.org nodejs.org docs.npmjs.com www.typescriptlang.org react.dev reactrouter.com \
    nextjs.org vuejs.org nuxt.com svelte.dev angular.dev docs.astro.build vite.dev vitest.dev jestjs.io playwright.dev \
    testing-library.com tailwindcss.com ui.shadcn.com tanstack.com zod.dev expressjs.com hono.dev fastify.dev www.prisma.io \
    orm.drizzle.team docs.stripe.com docs.python.org docs.djangoproject.com flask.palletsprojects.com fastapi.tiangolo.com \
    docs.pydantic.dev docs.sqlalchemy.org docs.pytest.org docs.astral.sh doc.rust-lang.org docs.rs go.dev docs.spring.io \
    www.postgresql.org sqlite.org www.sqlite.org redis.io";

// The `[web]` table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WebSettings {
    /// Hosts, such as `docs.example.com` or `*.example.org`. An empty list also turns search off.
    #[schemars(extend("format" = "hosts"))]
    pub allow: Vec<String>,
    /// How long one page may take, with its redirects.
    pub timeout_secs: u64,
}

impl Default for WebSettings {
    fn default() -> Self {
        Self {
            allow: DOCUMENTATION.split_whitespace().map(Into::into).collect(),
            timeout_secs: 30,
        }
    }
}

/// The list of hosts as a line to trust, if the repo adds to it. A repo may shorten the user's list freely.
pub fn asked(all: &Table, users: &Table) -> Option<String> {
    fn hosts(settings: &Table) -> Option<&Vec<Value>> {
        settings.get("web")?.get("allow")?.as_array()
    }
    let wanted = hosts(all)?;
    let own = hosts(users);
    let is_usual = |host: &Value| {
        DOCUMENTATION
            .split_whitespace()
            .any(|usual| host.as_str() == Some(usual))
    };
    let adds = wanted
        .iter()
        .any(|host| !own.map_or(is_usual(host), |own| own.contains(host)));
    adds.then(|| line(&["web", "allow"], &Value::Array(wanted.clone())))
}

/// Whether `entry` can stand in the list.
pub fn is_host_entry(entry: &str) -> bool {
    Allowed::read(entry).is_some()
}

/// One entry of the list.
struct Allowed {
    /// As a parsed address spells it.
    host: String,
    is_wildcard: bool,
    port: Option<u16>,
}

impl Allowed {
    fn read(entry: &str) -> Option<Self> {
        let rest = entry.strip_prefix("*.").unwrap_or(entry);
        let (host, port) = match rest.rsplit_once(':') {
            Some((host, port)) if !rest.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (rest, None),
        };
        if host.contains(|c: char| "*/\\@?#%".contains(c) || c.is_whitespace()) {
            return None;
        }
        let url = Url::parse(&format!("http://{host}:1")).ok()?;
        let is_wildcard = rest != entry;
        let host = if is_wildcard {
            url.domain()
        } else {
            url.host_str()
        };
        Some(Self {
            host: host?.trim_end_matches('.').to_owned(),
            is_wildcard,
            port,
        })
    }

    fn covers(&self, host: &str, port: u16) -> bool {
        let is_host = match host.strip_suffix(&self.host) {
            Some(front) if self.is_wildcard => front.ends_with('.'),
            front => front == Some(""),
        };
        is_host
            && self
                .port
                .map_or([80, 443].contains(&port), |own| own == port)
    }
}

impl WebSettings {
    pub fn allows(&self, url: &Url) -> bool {
        let place = url.host_str().zip(url.port_or_known_default());
        place.is_some_and(|(host, port)| self.lists(host.trim_end_matches('.'), port))
    }

    /// Whether `web_fetch` may connect to this address. Whoever owns an allowed name can point it at
    /// the user's own network, so an address there must be listed itself.
    pub fn may_connect_to(&self, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        let port = address.port();
        let (spelt, is_localhost) = match ip {
            IpAddr::V4(ip) => (ip.to_string(), ip == Ipv4Addr::LOCALHOST),
            IpAddr::V6(ip) => (format!("[{ip}]"), ip == Ipv6Addr::LOCALHOST),
        };
        is_public(ip) || self.lists(&spelt, port) || (is_localhost && self.lists("localhost", port))
    }

    fn lists(&self, host: &str, port: u16) -> bool {
        let mut entries = self.allow.iter().filter_map(|entry| Allowed::read(entry));
        entries.any(|entry| entry.covers(host, port))
    }
}

fn is_public(ip: IpAddr) -> bool {
    let carries_public = |high: u16, low: u16| {
        is_public(Ipv4Addr::from((u32::from(high) << 16) | u32::from(low)).into())
    };
    match ip {
        IpAddr::V4(ip) => {
            let is_reserved = matches!(
                ip.octets(),
                [0 | 224..=255, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_reserved || ip.is_private() || ip.is_loopback() || ip.is_link_local())
        }
        IpAddr::V6(ip) => match ip.segments() {
            // NAT64 and 6to4 lead to the IPv4 address inside them.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                carries_public(high, low)
            }
            [0x2001, 0, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowing(hosts: &[&str]) -> WebSettings {
        WebSettings {
            allow: hosts.iter().map(|host| host.to_string()).collect(),
            ..WebSettings::default()
        }
    }

    #[test]
    fn an_entry_covers_its_own_host_and_port_and_no_look_alike() {
        let web = allowing(&[
            "Docs.example.com",
            "*.example.org",
            "127.0.0.1:8080",
            "[::1]:81",
        ]);
        for (url, is_allowed) in [
            ("https://docs.example.com/a", true),
            ("http://DOCS.example.com./", true),
            ("https://a.b.example.org/", true),
            ("http://127.0.0.1:8080/", true),
            ("http://[::1]:81/", true),
            ("https://docs.example.com:8443/", false),
            ("https://a.docs.example.com/", false),
            ("https://docs.example.com.example.net/", false),
            ("https://example.org/", false),
            ("https://badexample.org/", false),
            ("http://127.0.0.1/", false),
        ] {
            assert_eq!(web.allows(&url.parse().unwrap()), is_allowed, "{url}");
        }
        for entry in [
            "",
            "*",
            "*.",
            "https://a.com",
            "a.com/b",
            "a@b.com",
            "a.com:x",
            "*.10.0.0.1",
            "::1",
        ] {
            assert!(Allowed::read(entry).is_none(), "{entry}");
        }
    }

    #[test]
    fn an_address_that_is_not_public_must_be_listed_itself() {
        let web = allowing(&["*.example.org", "10.0.0.5", "localhost:3000"]);
        let may = |address: &str| web.may_connect_to(address.parse().unwrap());
        for address in [
            "93.184.216.34:443",
            "[2606:2800::1]:443",
            "10.0.0.5:443",
            "127.0.0.1:3000",
            "[::1]:3000",
        ] {
            assert!(may(address), "{address}");
        }
        for ip in [
            "10.0.0.6",
            "127.0.0.1",
            "0.0.0.0",
            "169.254.1.1",
            "172.16.0.1",
            "192.168.1.1",
            "100.64.0.1",
            "255.255.255.255",
            "[::]",
            "[::1]",
            "[fe80::1]",
            "[fd00::1]",
            "[::ffff:127.0.0.1]",
            "[64:ff9b::a00:6]",
            "[2002:a00:6::]",
        ] {
            assert!(!may(&format!("{ip}:443")), "{ip}");
        }
        assert!(!may("10.0.0.5:22"));
    }
}
