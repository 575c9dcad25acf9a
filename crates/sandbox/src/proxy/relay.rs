//! Passes one request on to its host if it is a read that may be made, and brings the answer back.

use std::fmt::Display;

use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use reqwest::{Body, Url};

use super::hosts::Standing;
use super::{MissCause, ProxyAccess, fonts, host_of, lock};
use autobots_host::http::root_cause;

/// The request headers that are passed on: all that a read needs. Any other could carry data out, or turn a
/// read into a write.
const ASKING: &[&str] = &[
    "accept",
    "accept-encoding",
    "cache-control",
    "git-protocol",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "range",
    "user-agent",
];
/// The response headers that are dropped. A cookie may stand for the user's login, and the others are about one
/// connection.
const NOT_ANSWERED: &[&str] = &[
    "set-cookie",
    "alt-svc",
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "transfer-encoding",
    "upgrade",
];
/// Git's list of the commits that it wants.
const LONGEST_GIT_REQUEST: usize = 8 << 20;

impl ProxyAccess {
    pub(super) async fn relay(&self, mut url: Url, request: Request<Incoming>) -> Response<Body> {
        let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
        let Some(standing) = self.standing(&url) else {
            if is_read && fonts::is_host(&url) {
                return with_type(fonts::stylesheet(&url), "text/css; charset=utf-8");
            }
            return answer(
                StatusCode::FORBIDDEN,
                self.miss(&url, MissCause::NotAllowed),
            );
        };
        let is_git_fetch = request.method() == Method::POST
            && url.path().ends_with("/git-upload-pack")
            && (standing != Standing::Registry || self.is_named(&url));
        if !is_read && !is_git_fetch {
            return answer(
                StatusCode::METHOD_NOT_ALLOWED,
                self.miss(&url, MissCause::NotARead),
            );
        }
        let is_lifted = url.scheme() == "http" && self.is_lifted(&url);
        if is_lifted {
            let _ = url.set_scheme("https");
        }
        let _ = (url.set_username(""), url.set_password(None));
        match self.send(&url, standing, request).await {
            Ok(mut response) => {
                lock(&self.proxy.answered).insert(host_of(&url));
                let status = response.status().as_u16();
                if matches!(status, 429 | 500 | 502..=504 | 520..=524) {
                    self.miss(&url, MissCause::Down(format!("it answered HTTP {status}")));
                }
                self.clean(response.headers_mut(), is_lifted);
                response
            }
            Err(why) if lock(&self.proxy.answered).contains(&host_of(&url)) => answer(
                StatusCode::BAD_GATEWAY,
                self.miss(&url, MissCause::Down(why)),
            ),
            Err(why) => answer(
                StatusCode::BAD_GATEWAY,
                self.miss(&url, MissCause::Unreachable(why)),
            ),
        }
    }

    /// A redirect goes back to the client, whose next request is judged like any other.
    async fn send(
        &self,
        url: &Url,
        standing: Standing,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, String> {
        let (asked, body) = request.into_parts();
        let is_git_fetch = asked.method == Method::POST;
        let mut headers = HeaderMap::new();
        for (name, value) in &asked.headers {
            let is_needed = match name.as_str() {
                "content-type" | "content-encoding" => is_git_fetch,
                // The project's own key, for a host that the human allowed.
                "authorization" => standing == Standing::Allowed,
                name => ASKING.contains(&name),
            };
            if is_needed {
                headers.append(name, value.clone());
            }
        }
        if let Some(Ok(mut login)) = self.login(url, standing).map(HeaderValue::from_str) {
            login.set_sensitive(true);
            headers.insert(header::AUTHORIZATION, login);
        }
        let client = self.proxy.upstream.client(url)?;
        let mut sent = client.request(asked.method, url.clone()).headers(headers);
        if is_git_fetch {
            let whole = Limited::new(body, LONGEST_GIT_REQUEST).collect().await;
            sent = sent.body(whole.map_err(|reason| reason.to_string())?.to_bytes());
        }
        let response = sent.send().await.map_err(|error| root_cause(&error))?;
        let (parts, body) = Response::from(response).into_parts();
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (parts.status, parts.headers);
        Ok(response)
    }

    /// Whether a plain HTTP request is sent on with TLS. Old lockfiles say `http`, and Go is told to use it.
    fn is_lifted(&self, url: &Url) -> bool {
        let is_source = matches!(
            self.standing(url),
            Some(Standing::Registry | Standing::Download)
        );
        is_source && url.port().is_none() && !self.is_named_as_plain(url)
    }

    fn clean(&self, headers: &mut HeaderMap, is_lifted: bool) {
        for name in NOT_ANSWERED {
            headers.remove(*name);
        }
        let next = headers
            .get(header::LOCATION)
            .and_then(|next| next.to_str().ok());
        let next = next
            .filter(|_| is_lifted)
            .and_then(|next| Url::parse(next).ok());
        if let Some(mut next) = next.filter(|next| self.is_lifted(next))
            && next.set_scheme("http").is_ok()
            && let Ok(next) = HeaderValue::from_str(next.as_str())
        {
            headers.insert(header::LOCATION, next);
        }
    }
}

/// The proxy's own answer.
pub fn answer(status: StatusCode, text: impl Display) -> Response<Body> {
    let mut response = with_type(format!("{text}\n"), "text/plain; charset=utf-8");
    *response.status_mut() = status;
    response
}

fn with_type(text: String, kind: &'static str) -> Response<Body> {
    let mut response = Response::new(Body::from(text));
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}
