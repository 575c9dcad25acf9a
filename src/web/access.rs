//! Decides who is served.
//!
//! The token is in the address's path, and never in a cookie: a browser sends a cookie to every port of a host, and
//! so to the app under trial.

use std::io::Read;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Site;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::digest;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
    frame-src http://127.0.0.1:* http://localhost:*; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub struct Access {
    port: u16,
    token: String,
}

impl Access {
    pub fn new(port: u16) -> Result<Self> {
        let mut random = [0; 32];
        let read = std::fs::File::open("/dev/urandom")
            .and_then(|mut source| source.read_exact(&mut random));
        read.or_could_not("make the page's token")?;
        Ok(Self {
            port,
            token: digest(random)[..32].into(),
        })
    }

    pub fn base(&self) -> String {
        format!("/{}/", self.token)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}{}", self.port, self.base())
    }

    /// A name for `content` that nobody can guess, and that gives nothing of the token away.
    pub fn key_of(&self, content: &str) -> String {
        digest(format!("{content} {}", self.token))
    }

    fn admits(&self, request: &Request) -> bool {
        let header = |name| {
            request
                .headers()
                .get(name)
                .map(|it| it.to_str().unwrap_or_default())
        };
        let host = header(HOST).unwrap_or_default();
        let is_ours = ["127.0.0.1", "localhost"]
            .iter()
            .any(|name| host == format!("{name}:{}", self.port));
        let is_same_origin = header(ORIGIN).map_or(request.method().is_safe(), |origin| {
            origin == format!("http://{host}")
        });
        let first = request.uri().path().split('/').nth(1).unwrap_or_default();
        // Digests are compared, so that the time taken tells nothing of the token.
        is_ours && is_same_origin && (digest(first) == digest(&self.token) || first == "mockup")
    }
}

pub async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = if site.access.admits(&request) {
        *site.last_use.lock() = Instant::now();
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Open this page with `autobots web`.").into_response()
    };
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "same-origin"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
        (
            HeaderName::from_static("cross-origin-opener-policy"),
            "same-origin",
        ),
        (
            HeaderName::from_static("cross-origin-resource-policy"),
            "same-origin",
        ),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
