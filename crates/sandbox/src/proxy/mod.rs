//! The proxy through which a sandbox reads package registries, and reaches nothing else.
//!
//! It runs in Autobots' own process. It ends a command's TLS with a certificate of its own
//! `authority`, so it sees each request, passes on only reads, and adds the user's logins.
//! Tools keep the real addresses, and so lockfiles record those.

mod authority;
mod fonts;
mod hosts;
mod login;
mod relay;
mod server;
mod upstream;
mod variables;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use reqwest::Url;

pub use authority::CertificateAuthority;
pub use hosts::host_of;
pub use login::RegistryLogin;
pub use server::ProxyServer;
pub use upstream::Route;
pub use variables::{PROXY_VARIABLES, ProxyReach};

use autobots_core::text::pattern;
use upstream::Upstream;

/// What the user's own settings and checkout say about where packages come from.
#[derive(Default)]
pub struct RegistrySources {
    pub registries: Vec<Url>,
    /// Where a manifest or a lockfile has a single dependency come from.
    pub downloads: Vec<Url>,
    pub logins: Vec<RegistryLogin>,
    pub route: Route,
    /// The user's `GOPROXY`, without its logins.
    pub go_proxy: Option<String>,
    /// The user's `GOSUMDB`.
    pub go_sums: Option<String>,
}

/// What a sandbox is for, which decides what it may read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProxyPhase {
    /// Set-up fetches dependencies, with their scripts off.
    Download,
    /// Set-up runs install scripts and builds.
    Scripts,
    /// A role's commands, and checks.
    Work,
}

/// What all sandboxes share of the proxy: where packages come from, and which other hosts the human has allowed.
pub struct Proxy {
    sources: RegistrySources,
    upstream: Upstream,
    /// The hosts that the human has allowed.
    allowed: Mutex<BTreeSet<String>>,
    /// The hosts that have answered, whose addresses are thus right.
    answered: Mutex<BTreeSet<String>>,
}

impl Proxy {
    pub fn new(mut sources: RegistrySources) -> Arc<Self> {
        Arc::new(Self {
            upstream: Upstream::new(std::mem::take(&mut sources.route)),
            allowed: Mutex::default(),
            answered: Mutex::default(),
            sources,
        })
    }

    /// Lets every sandbox read from this host, as [`host_of`] spells it.
    pub fn allow(&self, host: &str) {
        lock(&self.allowed).insert(host.to_owned());
    }

    /// The user's choice of Go's module proxies, as they wrote it.
    pub fn go_proxy(&self) -> &str {
        let named = self.sources.go_proxy.as_deref();
        named.unwrap_or("https://proxy.golang.org,direct")
    }

    /// The user's Go module proxies, as a sandbox is told of them. On macOS Go trusts only the system's
    /// certificates, so it speaks plain HTTP to this proxy.
    pub fn plain_go_proxy(&self) -> String {
        let usual_port = pattern!(r"https://([^/:,|]+(?:[/,|]|$))");
        usual_port
            .replace_all(self.go_proxy(), "http://$1")
            .into_owned()
    }

    pub fn access(self: &Arc<Self>, phase: ProxyPhase) -> ProxyAccess {
        ProxyAccess {
            proxy: self.clone(),
            phase,
            reads_any_host: false,
            misses: Arc::default(),
        }
    }
}

/// One sandbox's use of the proxy.
#[derive(Clone)]
pub struct ProxyAccess {
    proxy: Arc<Proxy>,
    pub phase: ProxyPhase,
    /// The sandbox has the whole network anyway, and uses the proxy for its logins.
    pub reads_any_host: bool,
    misses: Arc<Mutex<BTreeSet<ProxyMiss>>>,
}

/// A request that a command made, and that got no answer from its host.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProxyMiss {
    pub host: String,
    pub cause: MissCause,
}

/// Why a request through the proxy got no answer from its host.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum MissCause {
    /// The host is not allowed, and the human could allow it.
    NotAllowed,
    NotARead,
    Unreachable(String),
    /// The host says that it is failing or overloaded, or it has answered before and now does not.
    Down(String),
    /// The command did not accept the proxy's certificate.
    Distrusted,
}

/// A command that tries every name in turn must not fill the memory.
const MOST_MISSES: usize = 32;

impl ProxyAccess {
    fn miss(&self, url: &Url, cause: MissCause) -> ProxyMiss {
        let miss = ProxyMiss {
            host: host_of(url),
            cause,
        };
        let mut misses = lock(&self.misses);
        // The name goes into a question, and into a command that the human may paste.
        let is_plain = pattern!(r"^[a-z0-9_.:\[\]-]{1,260}$").is_match(&miss.host);
        if misses.len() < MOST_MISSES && is_plain && !hosts::is_telemetry(url) {
            misses.insert(miss.clone());
        }
        miss
    }
}

impl ProxyMiss {
    /// The hosts among these that the human could allow.
    pub fn not_allowed(misses: &[Self]) -> impl Iterator<Item = String> {
        let refused = |miss: &&Self| miss.cause == MissCause::NotAllowed;
        misses.iter().filter(refused).map(|miss| miss.host.clone())
    }
}

impl fmt::Display for ProxyMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = &self.host;
        match &self.cause {
            MissCause::NotAllowed => write!(
                f,
                "The sandbox may not reach {host}, which is not one of the project's package registries."
            ),
            MissCause::NotARead => {
                write!(f, "The sandbox may only read from {host}, not send to it.")
            }
            MissCause::Unreachable(why) => write!(f, "{host} could not be reached: {why}."),
            MissCause::Down(why) => write!(f, "{host} is down: {why}."),
            MissCause::Distrusted => write!(
                f,
                "A program gave up on {host}, because it does not accept the certificate of the sandbox's proxy."
            ),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock()
}
