//! The variables that send each tool to the proxy, and make it trust the proxy's certificate.

use std::collections::BTreeMap;
use std::path::Path;

use super::{ProxyAccess, ProxyPhase};

/// The proxy variables that HTTP libraries read, and so the project's own code too.
pub const PROXY_VARIABLES: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
    "npm_config_proxy",
    "npm_config_https_proxy",
];
/// Each tool's own proxy variables, which win over a proxy in the project's settings files.
const FOR_ONE_TOOL: &[&str] = &[
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
    "PIP_PROXY",
    "CARGO_HTTP_PROXY",
];
const CERTIFICATE: &[&str] = &[
    "SSL_CERT_FILE",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "npm_config_cafile",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "DENO_CERT",
];
const LOOPBACK: &str = "localhost,.localhost,127.0.0.1,0.0.0.0,::1";
const ALWAYS: &[(&str, &str)] = &[
    // `npm audit` sends the list of dependencies, which is no read.
    ("npm_config_audit", "false"),
    ("NEXT_TURBOPACK_EXPERIMENTAL_USE_SYSTEM_TLS_CERTS", "1"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("DO_NOT_TRACK", "1"),
];

/// Where a sandbox finds the proxy.
pub struct ProxyReach<'a> {
    pub host: &'a str,
    pub port: u16,
    pub certificate: &'a Path,
    pub java_store: &'a Path,
    /// Whether the ports of the user's local registries lead to the proxy too.
    pub has_local_servers: bool,
}

impl ProxyAccess {
    pub fn variables(&self, reach: &ProxyReach) -> BTreeMap<String, String> {
        let address = format!("http://{}:{}", reach.host, reach.port);
        let mut env = BTreeMap::new();
        let mut set = |names: &[&str], value: &str| {
            env.extend(
                names
                    .iter()
                    .map(|name| (name.to_string(), value.to_owned())),
            );
        };
        set(PROXY_VARIABLES, &address);
        set(FOR_ONE_TOOL, &address);
        set(CERTIFICATE, &reach.certificate.to_string_lossy());
        set(&["NO_PROXY", "no_proxy"], LOOPBACK);
        // A local registry that was reached directly would be given no login.
        if self.phase != ProxyPhase::Work
            && !reach.has_local_servers
            && !self.local_servers().is_empty()
        {
            set(&["NO_PROXY", "no_proxy"], "");
        }
        if self.phase != ProxyPhase::Work {
            // For Node's own `fetch`. Some versions print a warning, which a test might not expect.
            set(&["NODE_USE_ENV_PROXY"], "1");
        }
        set(&["GOPROXY"], &self.proxy.plain_go_proxy());
        let sources = &self.proxy.sources;
        // A proxy of the user's own may be the only way to the checksums, and Go asks it first.
        let usual = sources
            .go_proxy
            .is_none()
            .then_some("sum.golang.org http://sum.golang.org");
        if let Some(sums) = sources.go_sums.as_deref().or(usual) {
            set(&["GOSUMDB"], sums);
        }
        set(&["JAVA_TOOL_OPTIONS"], &java_options(reach));
        for (name, value) in ALWAYS {
            set(&[name], value);
        }
        env
    }
}

fn java_options(reach: &ProxyReach) -> String {
    let ProxyReach { host, port, .. } = reach;
    let proxies = ["http", "https"]
        .map(|kind| format!("-D{kind}.proxyHost={host} -D{kind}.proxyPort={port}"));
    // Seatbelt does not take Java's way of writing 127.0.0.1 as an IPv6 address for localhost.
    let family = if cfg!(target_os = "macos") {
        " -Djava.net.preferIPv4Stack=true"
    } else {
        ""
    };
    format!(
        "{} \"-Djavax.net.ssl.trustStore={}\" -Djavax.net.ssl.trustStoreType=JKS -Daether.connector.http.useSystemProperties=true{family}",
        proxies.join(" "),
        reach.java_store.display()
    )
}
