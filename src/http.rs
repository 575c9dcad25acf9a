//! How every HTTP client begins, and how its failures are put into words.

use std::net::IpAddr;

use reqwest::{Client, ClientBuilder, Url, redirect};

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
    match (is_on_this_machine(url), url.scheme()) {
        // This works on a machine that has no certificates.
        (true, "http") => client.no_proxy().tls_certs_only([]),
        (true, _) => client.no_proxy(),
        (false, _) => client,
    }
}

/// By the address as it is written. Trust rests on the narrower `config::is_loopback`.
pub fn is_on_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// The outer errors say only that a request failed.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(inner) = error.source() {
        error = inner;
    }
    error.to_string()
}
