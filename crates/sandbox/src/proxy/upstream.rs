//! The clients that reach the real hosts, by the user's own proxy and certificates.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Certificate, Client, NoProxy, Url};

use autobots_host::http::{client_for, is_on_this_machine, root_cause};

const CONNECT: Duration = Duration::from_secs(20);
const SILENCE: Duration = Duration::from_secs(300);
/// Short, since a kept connection is dead once the machine has slept.
const IDLE: Duration = Duration::from_secs(10);

/// How the user's settings say that the internet is reached. With none, the system's settings hold.
#[derive(Default)]
pub struct Route {
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: String,
    /// PEM files of authorities to trust, beside the system's.
    pub certificates: Vec<PathBuf>,
    /// The same, where a setting holds the PEM itself.
    pub inline_certificates: Vec<String>,
    /// Hosts whose certificate the user has told a package manager not to check.
    pub unchecked: Vec<String>,
}

/// The HTTP clients through which the proxy reaches the real hosts.
pub struct Upstream {
    route: Route,
    /// Made on first use, since reading certificates takes a while.
    clients: [OnceLock<Result<Client, String>>; 6],
}

impl Upstream {
    pub fn new(route: Route) -> Self {
        Self {
            route,
            clients: Default::default(),
        }
    }

    pub fn client(&self, url: &Url) -> Result<&Client, String> {
        let is_named = |host: &String| *host == super::host_of(url) || url.host_str() == Some(host);
        let is_unchecked = self.route.unchecked.iter().any(is_named);
        let place = match (is_on_this_machine(url), url.scheme()) {
            (true, "http") => 0,
            (true, _) => 1,
            (false, _) => 2,
        };
        let slot = &self.clients[2 * place + usize::from(is_unchecked)];
        let made = slot.get_or_init(|| {
            self.build(url, is_unchecked).map_err(|error| {
                format!(
                    "your proxy or certificate settings cannot be used ({})",
                    root_cause(&error)
                )
            })
        });
        made.as_ref().map_err(String::clone)
    }

    fn build(&self, url: &Url, is_unchecked: bool) -> reqwest::Result<Client> {
        let route = &self.route;
        let mut client = client_for(url)
            .connect_timeout(CONNECT)
            .read_timeout(SILENCE)
            .pool_max_idle_per_host(32)
            .pool_idle_timeout(IDLE);
        if is_unchecked {
            client = client.tls_danger_accept_invalid_certs(true);
        } else if !is_on_this_machine(url) || url.scheme() == "https" {
            client = client.tls_certs_merge(self.certificates());
        }
        if !is_on_this_machine(url) {
            let http = route.http_proxy.iter().map(reqwest::Proxy::http);
            for proxy in http.chain(route.https_proxy.iter().map(reqwest::Proxy::https)) {
                client = client.proxy(proxy?.no_proxy(NoProxy::from_string(&route.no_proxy)));
            }
        }
        client.build()
    }

    /// A file that is gone, or an entry that is no authority's, must not spoil the others.
    fn certificates(&self) -> Vec<Certificate> {
        use rustls::pki_types::CertificateDer;
        use rustls::pki_types::pem::PemObject;
        let files = self.route.certificates.iter().flat_map(std::fs::read);
        let inline = self.route.inline_certificates.iter();
        let mut found = Vec::new();
        for pem in files.chain(inline.map(|text| text.clone().into_bytes())) {
            found.extend(CertificateDer::pem_slice_iter(&pem).flatten());
        }
        found.sort_by(|a, b| a[..].cmp(&b[..]));
        found.dedup();
        found.retain(|der| rustls::RootCertStore::empty().add(der.clone()).is_ok());
        found
            .iter()
            .flat_map(|der| Certificate::from_der(der))
            .collect()
    }
}
