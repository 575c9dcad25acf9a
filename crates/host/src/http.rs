//! How every HTTP client begins, and how its failures are put into words.

use std::net::IpAddr;

use chrono::{DateTime, Utc};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Certificate, Client, ClientBuilder, Url, redirect};

/// Begins a client for `url`. It follows no redirect, since one could carry a header to a host that the
/// user never named.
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
        (true, _) => client.no_proxy().tls_certs_merge(company_certificates()),
        (false, _) => client.tls_certs_merge(company_certificates()),
    }
}

/// The certificates that are named for Node, which is how Claude Code is told of a company's own.
fn company_certificates() -> Vec<Certificate> {
    let file = std::env::var_os("NODE_EXTRA_CA_CERTS").and_then(|path| std::fs::read(path).ok());
    Certificate::from_pem_bundle(&file.unwrap_or_default()).unwrap_or_default()
}

/// Whether `url`, as it is written, names this machine. Trust rests on the narrower `autobots_config::is_loopback`.
pub fn is_on_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// How many seconds a `Retry-After` header asks for, whether it gives a number or a date.
pub fn retry_after_secs(headers: &HeaderMap) -> Option<f64> {
    let header = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    header.parse().ok().or_else(|| {
        let date = DateTime::parse_from_rfc2822(header).ok()?;
        Some((date.to_utc() - Utc::now()).as_seconds_f64())
    })
}

/// The message of the innermost error, because the outer ones say only that a request failed.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(inner) = error.source() {
        error = inner;
    }
    error.to_string()
}
