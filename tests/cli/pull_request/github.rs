//! A loopback stand-in for a GitHub server, written from GitHub's OpenAPI description and GraphQL
//! schema. It refuses paths, parameters and fields that they do not have. Its git is real.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use serde_json::{Value, json};

use crate::world::World;
use autobots_testkit::receiver::Serving;

pub const TOKEN: &str = "dummy0forge0token0a1b2c3";

pub struct GitHub {
    pub host: String,
    state: Arc<Mutex<State>>,
    _serving: Serving,
}

#[derive(Default)]
pub struct State {
    pub pulls: Vec<Value>,
    pub comments: Vec<Value>,
    pub reviews: Vec<Value>,
    pub inline: Vec<Value>,
    /// The first comment of each resolved thread.
    pub resolved: Vec<u64>,
    pub check_runs: Vec<Value>,
    pub statuses: Vec<Value>,
    /// The address that a job's log is sent on to.
    pub log_at: String,
    pub issue: Value,
    /// A path that has this in it is past the rate limit.
    pub limited: Option<&'static str>,
    /// Every request to the API is sent on to this origin.
    pub moved_to: Option<String>,
    pub requests: usize,
    root: PathBuf,
    host: String,
}

type Query = BTreeMap<String, String>;
type Refusal = (u16, String);

impl GitHub {
    /// Its repo is `forge/owner/numbers.git` in the world's home.
    pub fn start(world: &World) -> Self {
        world.sh("git init -q --bare -b main ~/forge/owner/numbers.git");
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let state = Arc::new(Mutex::new(State {
            root: world.home.join("forge"),
            host: host.clone(),
            ..State::default()
        }));
        let shared = state.clone();
        let routes = axum::Router::new().fallback(
            async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
                shared
                    .lock()
                    .unwrap()
                    .answer(method.as_str(), &uri, &headers, &body)
            },
        );
        Self {
            host,
            state,
            _serving: Serving::start(listener, routes),
        }
    }

    /// As the world's `origin`, with `main` pushed, and named in its settings.
    pub fn serving(world: &mut World) -> Self {
        let github = Self::start(world);
        world.sh(&format!("git push -q ~/forge/owner/numbers.git HEAD:refs/heads/main && git remote add origin http://{}/owner/numbers.git", github.host));
        world.settings = format!(
            "[forges.'{}']\nkind = 'github'\ntoken_env = 'FORGE'",
            github.host
        );
        world.env.push(("FORGE".into(), TOKEN.into()));
        github
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers
        .get(name)
        .map_or("", |value| value.to_str().unwrap())
}

fn reply(status: u16, body: &Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.to_string()).into_response()
}

fn demand(holds: bool, message: &str) -> Result<(), Refusal> {
    holds.then_some(()).ok_or((422, message.into()))
}

/// Beside `page` and `per_page`. Each is a name, and its values if they are fixed.
fn check_query(query: &Query, known: &[(&str, &[&str])]) -> Result<(), Refusal> {
    query.iter().try_for_each(|(name, value)| {
        let is_known = known.iter().any(|(known, values)| {
            known == name && (values.is_empty() || values.contains(&value.as_str()))
        });
        demand(
            is_known || ["page", "per_page"].contains(&name.as_str()),
            &format!("bad parameter {name}"),
        )
    })
}

fn check_fields(body: &Value, texts: &[&str], flags: &[&str]) -> Result<(), Refusal> {
    for (name, value) in body
        .as_object()
        .ok_or((400, "Problems parsing JSON".to_owned()))?
    {
        let fits = (texts.contains(&name.as_str()) && value.is_string())
            || (flags.contains(&name.as_str()) && value.is_boolean());
        demand(fits, &format!("bad field {name}"))?;
    }
    // The description is silent on these two limits.
    let length = |name: &str| body[name].as_str().map_or(0, |text| text.chars().count());
    demand(
        length("title") <= 256 && length("body") <= 65_536,
        "too long",
    )
}

impl State {
    fn answer(&mut self, method: &str, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Response {
        self.requests += 1;
        if self.limited.is_some_and(|part| uri.path().contains(part)) {
            return (
                StatusCode::FORBIDDEN,
                [("x-ratelimit-remaining", "0")],
                json!({"message": "API rate limit exceeded"}).to_string(),
            )
                .into_response();
        }
        if uri.path().starts_with("/user-attachments/assets/")
            && header(headers, "authorization").ends_with(TOKEN)
        {
            return crate::attachments::png().into_response();
        }
        let Some(path) = uri.path().strip_prefix("/api/") else {
            return self.git(method, uri, headers, body);
        };
        if let Some(origin) = &self.moved_to {
            return (
                StatusCode::MOVED_PERMANENTLY,
                [("location", format!("{origin}{uri}"))],
            )
                .into_response();
        }
        let given = header(headers, "authorization");
        if given != format!("Bearer {TOKEN}") || header(headers, "user-agent").is_empty() {
            // Unlike GitHub, it repeats the token, as a careless proxy might.
            return reply(
                401,
                &json!({"message": format!("Bad credentials {}", given.trim_start_matches("Bearer "))}),
            );
        }
        let url = reqwest::Url::parse(&format!("http://{}{uri}", self.host)).unwrap();
        let (query, body) = (
            url.query_pairs().into_owned().collect(),
            serde_json::from_slice(body).unwrap_or_default(),
        );
        let result = match path.strip_prefix("v3/repos/owner/numbers") {
            Some(rest) => self.rest(
                method,
                &rest.split('/').skip(1).collect::<Vec<_>>(),
                &query,
                &body,
            ),
            None if (method, path) == ("POST", "graphql") => Ok(reply(200, &self.graphql(&body))),
            // As for a workflow's token.
            None if path == "v3/user" => {
                Err((403, "Resource not accessible by integration".into()))
            }
            None => Err((404, "Not Found".into())),
        };
        result.unwrap_or_else(|(status, message)| reply(status, &json!({"message": message})))
    }

    fn rest(
        &mut self,
        method: &str,
        path: &[&str],
        query: &Query,
        body: &Value,
    ) -> Result<Response, Refusal> {
        let page = format!("http://{}/owner/numbers", self.host);
        let missing = || (404, "Not Found".to_owned());
        let index = path.get(1).and_then(|number| {
            self.pulls
                .iter()
                .position(|pull| pull["number"].as_u64() == number.parse().ok())
        });
        let direction = ("direction", &["asc", "desc"][..]);
        match (method, path, index) {
            ("GET", [], _) => Ok(reply(
                200,
                &json!({"id": 1, "full_name": "owner/numbers", "html_url": page, "default_branch": "main"}),
            )),
            ("GET", ["pulls"], _) => {
                let sorts = ["created", "updated", "popularity", "long-running"];
                check_query(
                    query,
                    &[
                        ("state", &["open", "closed", "all"]),
                        ("head", &[]),
                        ("base", &[]),
                        ("sort", &sorts),
                        direction,
                    ],
                )?;
                let state = query.get("state").map_or("open", String::as_str);
                let fits = |pull: &&Value| {
                    (state == "all" || pull["state"] == state)
                        && query
                            .get("head")
                            .is_none_or(|head| pull["head"]["label"] == *head)
                };
                Ok(self.page(
                    &self
                        .pulls
                        .iter()
                        .rev()
                        .filter(fits)
                        .cloned()
                        .collect::<Vec<_>>(),
                    query,
                ))
            }
            ("POST", ["pulls"], _) => {
                check_fields(
                    body,
                    &["title", "head", "head_repo", "base", "body"],
                    &["maintainer_can_modify", "draft"],
                )?;
                demand(
                    body["title"]
                        .as_str()
                        .is_some_and(|title| !title.is_empty()),
                    "missing title",
                )?;
                let (head, base) = (self.end(&body["head"])?, self.end(&body["base"])?);
                let is_twin = |pull: &Value| {
                    pull["state"] == "open" && pull["head"]["label"] == head["label"]
                };
                demand(
                    !self.pulls.iter().any(is_twin),
                    "A pull request already exists",
                )?;
                let number = self.pulls.len() + 1;
                self.pulls.push(json!({"number": number, "node_id": format!("PR_{number}"), "html_url": format!("{page}/pull/{number}"),
                    "state": "open", "title": body["title"], "body": body["body"], "draft": body["draft"] == true, "head": head, "base": base,
                    "updated_at": chrono::Utc::now(), "closed_at": null, "merged_at": null}));
                Ok(reply(201, &self.pulls[number - 1]))
            }
            ("GET", ["pulls", _], Some(index)) => Ok(reply(200, &self.pulls[index])),
            ("PATCH", ["pulls", _], Some(index)) => {
                check_fields(
                    body,
                    &["title", "body", "state", "base"],
                    &["maintainer_can_modify"],
                )?;
                self.pulls[index]
                    .as_object_mut()
                    .unwrap()
                    .extend(body.as_object().unwrap().clone());
                Ok(reply(200, &self.pulls[index]))
            }
            ("GET", ["issues", _, "comments"], Some(_)) => {
                check_query(query, &[("since", &[])]).map(|()| self.page(&self.comments, query))
            }
            ("POST", ["issues", _, "comments"], Some(_)) => {
                check_fields(body, &["body"], &[])?;
                let id = self.comments.len();
                self.comments.push(json!({"id": id, "body": body["body"], "user": {"login": "github-actions[bot]", "type": "Bot"}, "html_url": format!("{page}#issuecomment-{id}")}));
                Ok(reply(201, &self.comments[id]))
            }
            ("PATCH", ["issues", "comments", id], _) => {
                check_fields(body, &["body"], &[])?;
                let comment = self
                    .comments
                    .iter_mut()
                    .find(|it| it["id"].as_u64() == id.parse().ok())
                    .ok_or_else(missing)?;
                comment["body"] = body["body"].clone();
                Ok(reply(200, comment))
            }
            ("GET", ["issues", number], _)
                if self.issue["number"].as_u64() == number.parse().ok() =>
            {
                Ok(reply(200, &self.issue))
            }
            ("GET", ["commits", _, list @ ("check-runs" | "status")], _) => {
                check_query(query, &[])?;
                let (key, all) = if *list == "status" {
                    ("statuses", &self.statuses)
                } else {
                    ("check_runs", &self.check_runs)
                };
                let [page, size] =
                    ["page", "per_page"].map(|name| query[name].parse::<usize>().unwrap());
                Ok(reply(
                    200,
                    &json!({"total_count": all.len(), key: all.chunks(size).nth(page - 1).unwrap_or_default()}),
                ))
            }
            ("GET", ["actions", "jobs", _, "logs"], _) => {
                Ok((StatusCode::FOUND, [("location", self.log_at.clone())]).into_response())
            }
            ("GET", ["pulls", _, "reviews"], Some(_)) => {
                check_query(query, &[]).map(|()| self.page(&self.reviews, query))
            }
            ("GET", ["pulls", _, "comments"], Some(_)) => check_query(
                query,
                &[("since", &[]), ("sort", &["created", "updated"]), direction],
            )
            .map(|()| self.page(&self.inline, query)),
            ("GET", ["collaborators", login, "permission"], _) => {
                let roles = [
                    ("owner", "admin", "admin"),
                    ("writer", "write", "maintain"),
                    ("reader", "read", "triage"),
                ];
                let (_, permission, role) = roles
                    .into_iter()
                    .find(|(name, ..)| name == login)
                    .ok_or_else(missing)?;
                Ok(reply(
                    200,
                    &json!({"permission": permission, "role_name": role, "user": {"login": login}}),
                ))
            }
            _ => Err(missing()),
        }
    }

    fn end(&self, branch: &Value) -> Result<Value, Refusal> {
        let branch = branch.as_str().unwrap_or_default();
        let repo = git2::Repository::open_bare(self.root.join("owner/numbers.git")).unwrap();
        let sha = repo
            .refname_to_id(&format!("refs/heads/{branch}"))
            .map_err(|_| (422, format!("no branch {branch}")))?;
        Ok(
            json!({"ref": branch, "label": format!("owner:{branch}"), "sha": sha.to_string(), "repo": {"id": 1}}),
        )
    }

    fn page(&self, items: &[Value], query: &Query) -> Response {
        let number =
            |name: &str, usual| query.get(name).map_or(usual, |text| text.parse().unwrap());
        let (page, size): (usize, usize) = (number("page", 1), number("per_page", 30).min(100));
        let mut response = reply(
            200,
            &json!(items.chunks(size).nth(page - 1).unwrap_or_default()),
        );
        let links = [
            ("prev", page - 1, page > 1),
            ("next", page + 1, page * size < items.len()),
        ];
        let links: Vec<_> = links
            .iter()
            .filter(|link| link.2)
            .map(|(rel, page, _)| {
                format!(
                    "<http://{}/api/v3/repositories/1?page={page}>; rel=\"{rel}\"",
                    self.host
                )
            })
            .collect();
        if !links.is_empty() {
            response
                .headers_mut()
                .insert("link", links.join(", ").parse().unwrap());
        }
        response
    }

    fn threads(&self, after: &Value) -> Value {
        let start: usize = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let firsts = self
            .inline
            .iter()
            .filter(|comment| comment["in_reply_to_id"].is_null());
        let threads = firsts.clone().skip(start).take(100).map(|first| {
            let is_resolved = self.resolved.contains(&first["id"].as_u64().unwrap());
            json!({"isResolved": is_resolved, "comments": {"nodes": [{"id": first["node_id"]}]}})
        });
        let end = start + 100;
        let page = json!({"hasNextPage": end < firsts.count(), "endCursor": end.to_string()});
        json!({"data": {"node": {"reviewThreads": {"pageInfo": page, "nodes": threads.collect::<Vec<_>>()}}}})
    }

    fn graphql(&mut self, body: &Value) -> Value {
        let is_known = |pull: &Value| pull["node_id"] == body["variables"]["id"];
        let query = body["query"].as_str().unwrap_or_default();
        if query.contains("reviewThreads(first: 100, after: $after)")
            && self.pulls.iter().any(is_known)
        {
            return self.threads(&body["variables"]["after"]);
        }
        let form = regex::Regex::new(r"^mutation\(\$id: ID!\) \{ (convertPullRequestToDraft|markPullRequestReadyForReview)\(input: \{pullRequestId: \$id\}\) \{ pullRequest \{ isDraft \} \} \}$").unwrap();
        let pull = self
            .pulls
            .iter_mut()
            .find(|pull| pull["node_id"] == body["variables"]["id"]);
        let (Some(found), Some(pull)) = (form.captures(query), pull) else {
            return json!({"errors": [{"message": "no such field or node"}]});
        };
        pull["draft"] = json!(&found[1] == "convertPullRequestToDraft");
        json!({"data": {&found[1]: {"pullRequest": {"isDraft": pull["draft"]}}}})
    }

    fn git(&self, method: &str, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Response {
        let login = base64::prelude::BASE64_STANDARD
            .decode(header(headers, "authorization").trim_start_matches("Basic "));
        if !login.is_ok_and(|login| login.ends_with(format!(":{TOKEN}").as_bytes())) {
            return (
                StatusCode::UNAUTHORIZED,
                [("www-authenticate", "Basic realm=\"GitHub\"")],
            )
                .into_response();
        }
        let mut git = Command::new("git");
        git.arg("http-backend")
            .env_clear()
            .env("GIT_PROJECT_ROOT", &self.root)
            .envs([
                ("PATH", "/usr/bin:/bin"),
                ("GIT_HTTP_EXPORT_ALL", "1"),
                ("REMOTE_USER", "owner"),
                ("REQUEST_METHOD", method),
                ("PATH_INFO", uri.path()),
                ("QUERY_STRING", uri.query().unwrap_or_default()),
                ("CONTENT_TYPE", header(headers, "content-type")),
                ("HTTP_CONTENT_ENCODING", header(headers, "content-encoding")),
            ]);
        let mut git = git
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        git.stdin.take().unwrap().write_all(body).unwrap();
        let output = git.wait_with_output().unwrap().stdout;
        let (head, body) = output.split_at(
            output
                .windows(4)
                .position(|four| four == b"\r\n\r\n")
                .unwrap()
                + 4,
        );
        let kind = str::from_utf8(head)
            .unwrap()
            .lines()
            .find_map(|line| line.strip_prefix("Content-Type: "));
        ([("content-type", kind.unwrap().to_owned())], body.to_vec()).into_response()
    }
}
