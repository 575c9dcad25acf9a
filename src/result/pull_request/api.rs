//! Calls a forge's API. The token goes to one origin, whatever the answers say.

use std::time::Duration;

use reqwest::header::{ACCEPT, HeaderMap, LINK, LOCATION};
use reqwest::{Client, Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::token::Token;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{Redactor, headline};
use autobots_host::http::{client_for, is_on_this_machine, root_cause};

pub const MOST_PAGES: usize = 1000;

/// An HTTP client for one forge's API, which holds the user's token.
pub struct Api {
    root: Url,
    client: Client,
    token: Token,
    redactor: Redactor,
}

/// A forge's answer to one call, whether it succeeded or not.
pub struct ApiResponse {
    pub status: StatusCode,
    path: String,
    headers: HeaderMap,
    body: Value,
}

impl ApiResponse {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn is_rate_limit(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            || (self.status == StatusCode::FORBIDDEN
                && (self.header("x-ratelimit-remaining") == Some("0")
                    || self.header("retry-after").is_some()))
    }

    /// Whether a list goes on past `count` items. GitHub says so with a link, and some of Gitea's
    /// lists give only their length.
    pub fn has_more_than(&self, count: usize) -> bool {
        match self.header(LINK.as_str()) {
            Some(links) => links.contains("rel=\"next\""),
            None => self
                .header("x-total-count")
                .and_then(|total| total.parse().ok())
                .is_some_and(|total: usize| total > count),
        }
    }
}

impl Api {
    pub fn new(root: Url, token: Token, redactor: Redactor) -> Result<Self> {
        let client = client_for(&root).timeout(Duration::from_secs(30)).build();
        let client = client.or_could_not("make an HTTP client")?;
        Ok(Self {
            root,
            client,
            token,
            redactor,
        })
    }

    pub fn url<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(parts);
        }
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        self.read(self.call(Method::GET, url, None).await?)
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: Value,
    ) -> Result<T> {
        self.read(self.call(method, url, Some(&body)).await?)
    }

    /// Every page of a list, or those up to one that ends in an item that is `far_enough`.
    /// Pages are asked for by number, since a link could lead anywhere.
    pub async fn list<T: DeserializeOwned>(
        &self,
        url: Url,
        far_enough: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let mut url = url.clone();
            url.query_pairs_mut().append_pair("page", &page.to_string());
            let answer = self.call(Method::GET, url, None).await?;
            let has_more =
                answer.has_more_than(all.len() + answer.body.as_array().map_or(0, Vec::len));
            let items = self.read::<Option<Vec<T>>>(answer)?.unwrap_or_default();
            let is_last = !has_more || items.last().is_none_or(&far_enough);
            all.extend(items);
            if is_last {
                return Ok(all);
            }
        }
        Err(Error::environment(format!(
            "the forge's list at {} has over {MOST_PAGES} pages",
            url.path()
        )))
    }

    /// A file's first `most` bytes, or with `keeps_end`, its last. A redirect to a store is followed without the token,
    /// which goes only to the API and to `site`.
    pub async fn download(
        &self,
        mut url: Url,
        site: &Url,
        most: usize,
        keeps_end: bool,
    ) -> Result<Vec<u8>> {
        let failed =
            |why: String| Error::environment(format!("the download failed: {}", self.shown(&why)));
        let unreachable = |error: reqwest::Error| failed(root_cause(&error));
        for _ in 0..4 {
            let client = client_for(&url)
                .timeout(Duration::from_secs(60))
                .build()
                .map_err(unreachable)?;
            let mut request = client.get(url.clone());
            if [self.root.origin(), site.origin()].contains(&url.origin()) {
                request = request.bearer_auth(&self.token.value);
            } else if !is_on_this_machine(&self.root)
                && (url.scheme() != "https" || is_on_this_machine(&url))
            {
                break;
            }
            let mut response = request.send().await.map_err(unreachable)?;
            let next = response
                .headers()
                .get(LOCATION)
                .and_then(|it| url.join(it.to_str().ok()?).ok());
            match (response.status(), next) {
                (status, Some(next)) if status.is_redirection() => url = next,
                (status, _) if !status.is_success() => return Err(failed(status.to_string())),
                _ => {
                    let mut bytes = Vec::new();
                    while (keeps_end || bytes.len() < most)
                        && let Some(chunk) = response.chunk().await.map_err(unreachable)?
                    {
                        bytes.extend(chunk);
                        if keeps_end && bytes.len() > 2 * most {
                            bytes.drain(..bytes.len() - most);
                        }
                    }
                    return Ok(bytes);
                }
            }
        }
        Err(failed("it leads to an address that is not followed".into()))
    }

    pub async fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        // GitHub Enterprise serves GraphQL beside `/api/v3`, and not under it.
        let root = self
            .root
            .as_str()
            .trim_end_matches('/')
            .trim_end_matches("/v3");
        let url = Url::parse(&format!("{root}/graphql"))
            .or_could_not("make the address of the forge's API")?;
        let answer = self
            .call(
                Method::POST,
                url,
                Some(&json!({"query": query, "variables": variables})),
            )
            .await?;
        if answer.body["errors"].is_array() {
            return Err(self.refusal(&answer));
        }
        Ok(self.read::<Value>(answer)?["data"].take())
    }

    pub async fn call(
        &self,
        method: Method,
        mut url: Url,
        body: Option<&Value>,
    ) -> Result<ApiResponse> {
        let host = self.root.authority();
        let unreachable = |error: reqwest::Error| {
            Error::environment(format!("could not reach {host}: {}", root_cause(&error)))
                .hint("Check your connection, then run the same command again.")
        };
        // A repo that was renamed answers with its new address.
        for _ in 0..4 {
            let request = self
                .client
                .request(method.clone(), url.clone())
                .bearer_auth(&self.token.value);
            let request = request.header(ACCEPT, "application/vnd.github+json, application/json");
            let request = body
                .into_iter()
                .fold(request, |request, body| request.json(body));
            let response = request.send().await.map_err(unreachable)?;
            let answer = ApiResponse {
                status: response.status(),
                path: url.path().to_owned(),
                headers: response.headers().clone(),
                body: serde_json::from_slice(&response.bytes().await.map_err(unreachable)?)
                    .unwrap_or_else(|_| json!("not JSON")),
            };
            if !answer.status.is_redirection() {
                return Ok(answer);
            }
            match answer
                .header(LOCATION.as_str())
                .and_then(|next| url.join(next).ok())
            {
                Some(next) if next.origin() == self.root.origin() => url = next,
                _ => break,
            }
        }
        Err(Error::environment(format!(
            "{host} sends the request on to another address, where your token will not be sent"
        ))
        .hint("If the forge has moved, give the remote its new address with `git remote set-url`."))
    }

    pub fn read<T: DeserializeOwned>(&self, answer: ApiResponse) -> Result<T> {
        if !answer.status.is_success() {
            return Err(self.refusal(&answer));
        }
        serde_json::from_value(answer.body).map_err(|error| {
            let error = self.shown(&error.to_string());
            Error::environment(format!(
                "could not understand the answer to {}: {error}",
                answer.path
            ))
            .hint("Check `kind` and `api_url` under [forges] in your settings.")
        })
    }

    fn shown(&self, text: &str) -> String {
        headline(&self.redactor.redact(text), 300)
    }

    fn refusal(&self, answer: &ApiResponse) -> Error {
        let details = answer.body["errors"].as_array().into_iter().flatten();
        let said: Vec<_> = [&answer.body]
            .into_iter()
            .chain(details)
            .filter_map(|part| part["message"].as_str().or(part["field"].as_str()))
            .collect();
        let host = self.root.authority();
        let source = &self.token.source;
        let message = format!(
            "{host} refused {} ({}): {}",
            answer.path,
            answer.status,
            self.shown(&said.join("; "))
        );
        let hint = match answer.status.as_u16() {
            _ if answer.is_rate_limit() => "You have reached its rate limit. Run the same command again later.".into(),
            401 => format!("It does not accept {source}. Renew it."),
            403 => format!("Check that {source} may write issues and pull requests there."),
            404 => format!("Check any number that you gave, the remote's address, and that {source} may see this repo."),
            _ => "Run the same command again once that is put right. It repeats nothing that is done.".into(),
        };
        Error::environment(message.trim_end_matches([':', ' '])).hint(hint)
    }
}
