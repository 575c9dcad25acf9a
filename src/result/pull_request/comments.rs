//! Reads all that people have said on a pull request, and asks whether each may write to the repo.

use chrono::{DateTime, Utc};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::MOST_PAGES;
use super::description::MARK;
use super::{Forge, PullRequest};
use autobots_config::ForgeKind;
use autobots_core::error::Result;

const THREADS: &str = "query($id: ID!, $after: String) { node(id: $id) { ... on PullRequest { \
    reviewThreads(first: 100, after: $after) { pageInfo { hasNextPage endCursor } \
    nodes { isResolved comments(first: 1) { nodes { id } } } } } } }";

/// Where on a pull request something was said: in its conversation, as a review, or on a line of code.
#[derive(Clone, Copy)]
pub enum CommentKind {
    Comment,
    Review,
    Inline,
}

/// A comment, a review or a comment on a line. Each has only some of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Said {
    pub id: u64,
    pub body: Option<String>,
    pub user: Option<User>,
    pub path: Option<String>,
    pub state: String,
    created_at: Option<DateTime<Utc>>,
    submitted_at: Option<DateTime<Utc>>,
    line: Option<u64>,
    original_line: Option<u64>,
    position: Option<u64>,
    pull_request_review_id: Option<u64>,
    node_id: String,
    /// The first comment of the thread, if this comment is a reply.
    in_reply_to_id: Option<u64>,
    comments_count: u64,
    dismissed: bool,
    resolver: Option<Value>,
    minimized: Option<Value>,
}

/// The account that wrote a comment, which may be a bot's.
#[derive(Deserialize)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

/// Whether a commenter may write to the repo. Only the comments of those who may are taken as feedback.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Write,
    Less,
    /// The forge would not say.
    Unknown,
}

impl Said {
    pub fn line(&self) -> Option<u64> {
        self.line.or(self.original_line).filter(|line| *line > 0)
    }

    /// Whether the comment is no feedback, because it is unsent, dismissed, hidden or resolved.
    fn is_withheld(&self) -> bool {
        ["PENDING", "DISMISSED"].contains(&self.state.as_str())
            || self.resolver.is_some()
            || self.minimized.is_some()
    }
}

impl Forge {
    /// Every comment and review on `pull` that still stands, the oldest first.
    pub(super) async fn said_on(&self, pull: &PullRequest) -> Result<Vec<(CommentKind, Said)>> {
        let number = &pull.number.to_string();
        let list = |url: Url| self.api.list(url, |_: &Said| false);
        let comments = list(self.paged(&["issues", number, "comments"])).await?;
        let mut reviews = list(self.paged(&["pulls", number, "reviews"])).await?;
        let mut inline = Vec::new();
        match self.kind {
            ForgeKind::GitHub => {
                let is_unsent = |id| {
                    reviews
                        .iter()
                        .any(|review| Some(review.id) == id && review.state == "PENDING")
                };
                inline = list(self.paged(&["pulls", number, "comments"])).await?;
                let resolved = self.resolved_threads(pull, &inline).await?;
                inline.retain(|comment| {
                    !is_unsent(comment.pull_request_review_id)
                        && !resolved.contains(&comment.in_reply_to_id.unwrap_or(comment.id))
                });
            }
            ForgeKind::Gitea => {
                for review in reviews
                    .iter()
                    .filter(|review| review.comments_count > 0 && !review.is_withheld())
                {
                    inline.extend(
                        list(self.paged(&[
                            "pulls",
                            number,
                            "reviews",
                            &review.id.to_string(),
                            "comments",
                        ]))
                        .await?,
                    );
                }
                // On Gitea, a position is a line of the file, and not of the diff.
                for comment in inline.iter_mut() {
                    comment.line = comment.position;
                }
            }
        }
        reviews.retain(|review| !review.dismissed);
        let sorts = [
            (CommentKind::Comment, comments),
            (CommentKind::Review, reviews),
            (CommentKind::Inline, inline),
        ];
        let all = sorts
            .into_iter()
            .flat_map(|(sort, list)| list.into_iter().map(move |said| (sort, said)));
        let mut all: Vec<_> = all.filter(|(_, said)| !said.is_withheld()).collect();
        all.sort_by_key(|(_, said)| said.submitted_at.or(said.created_at));
        Ok(all)
    }

    /// Posts `text` on `pull`, or puts it in place of what was posted last time. Gives the comment's address.
    pub async fn post_review(&self, pull: &PullRequest, text: &str) -> Result<String> {
        let mark = format!("{MARK}review -->");
        let number = &pull.number.to_string();
        let me = self
            .api
            .call(Method::GET, self.api.url(["user"]), None)
            .await?;
        let me: Option<User> = if me.status == StatusCode::FORBIDDEN && !me.is_rate_limit() {
            None
        } else {
            Some(self.api.read(me)?)
        };
        let all = self
            .api
            .list(self.paged(&["issues", number, "comments"]), |_: &Said| {
                false
            })
            .await?;
        let mut ours = None;
        for said in all
            .iter()
            .filter(|said| said.body.as_ref().is_some_and(|it| it.starts_with(&mark)))
        {
            // Anyone can write the mark. If the token may not ask whose it is, only a bot's or a maintainer's counts.
            let is_ours = match (&me, &said.user) {
                (Some(me), Some(user)) => me.login == user.login,
                (None, Some(user)) => {
                    user.kind.as_deref() == Some("Bot")
                        || self.access_of(&user.login).await? == Access::Write
                }
                (_, None) => false,
            };
            ours = is_ours.then_some(said).or(ours);
        }
        let (method, url) = match ours {
            Some(last) => (
                Method::PATCH,
                self.url(&["issues", "comments", &last.id.to_string()]),
            ),
            None => (Method::POST, self.url(&["issues", number, "comments"])),
        };
        let posted: Value = self
            .api
            .send(method, url, json!({"body": format!("{mark}\n{text}")}))
            .await?;
        Ok(posted["html_url"].as_str().unwrap_or(&pull.html_url).into())
    }

    /// The id of the first comment of each resolved thread. Only GitHub's GraphQL API knows which they are.
    async fn resolved_threads(&self, pull: &PullRequest, inline: &[Said]) -> Result<Vec<u64>> {
        let mut resolved = Vec::new();
        let mut after = Value::Null;
        for _ in (0..MOST_PAGES).filter(|_| !inline.is_empty()) {
            let variables = json!({"id": pull.node_id, "after": after});
            let data = self.api.graphql(THREADS, variables).await?;
            let page = &data["node"]["reviewThreads"];
            let threads = page["nodes"].as_array().into_iter().flatten();
            for thread in threads.filter(|thread| thread["isResolved"] == true) {
                let first = &thread["comments"]["nodes"][0]["id"];
                let comment = inline.iter().find(|comment| *first == comment.node_id);
                resolved.extend(comment.map(|comment| comment.id));
            }
            if page["pageInfo"]["hasNextPage"] != true {
                break;
            }
            after = page["pageInfo"]["endCursor"].clone();
        }
        Ok(resolved)
    }

    /// Asks whether `login` may write to the repo. A comment's `author_association` cannot say: a
    /// member may lack that right.
    pub(super) async fn access_of(&self, login: &str) -> Result<Access> {
        let answer = self
            .api
            .call(
                Method::GET,
                self.url(&["collaborators", login, "permission"]),
                None,
            )
            .await?;
        Ok(match answer.status {
            StatusCode::NOT_FOUND => Access::Less,
            StatusCode::FORBIDDEN if !answer.is_rate_limit() => {
                if login.eq_ignore_ascii_case(self.project.owner()) {
                    Access::Write
                } else {
                    Access::Unknown
                }
            }
            _ => match self.api.read::<Value>(answer)?["permission"].as_str() {
                Some("write" | "admin" | "owner") => Access::Write,
                _ => Access::Less,
            },
        })
    }
}
