//! How the HTTP client of a tool or a sink begins, and how its failures are put into words.

use reqwest::{Client, ClientBuilder, Url, redirect};

use crate::config::is_loopback;

/// It follows no redirect, since one could carry a header to a host that the user never named.
pub fn client_for(url: &Url) -> ClientBuilder {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds far faster"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder()
        .user_agent(concat!("autobots/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        // Calls are far apart, and a kept connection is dead once the machine has slept.
        .pool_max_idle_per_host(0);
    match (is_loopback(url), url.scheme()) {
        (true, "http") => client.no_proxy().tls_certs_only([]),
        (true, _) => client.no_proxy(),
        (false, _) => client,
    }
}

/// The outer errors say only that a request failed.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(inner) = error.source() {
        error = inner;
    }
    error.to_string()
}
