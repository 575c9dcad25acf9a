//! Finds, opens and edits a pull request, over the two forges' differences.

use chrono::{DateTime, Utc};
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::json;

use super::Forge;
use super::description::{Described, PullDescription};
use autobots_config::ForgeKind;
use autobots_core::error::Result;
use autobots_core::text::pattern;

/// The fields that Autobots reads of a pull request, which GitHub and Gitea both send.
#[derive(Clone, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
    #[serde(default)]
    pub draft: bool,
    pub base: End,
    pub head: End,
    pub(super) title: String,
    pub(super) body: Option<String>,
    #[serde(default)]
    pub(super) node_id: String,
    state: String,
    updated_at: DateTime<Utc>,
    closed_at: Option<DateTime<Utc>>,
    merged_at: Option<DateTime<Utc>>,
}

/// One end of a pull request: the branch that it comes from, or the one that it merges into.
#[derive(Clone, Deserialize)]
pub struct End {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    /// On Gitea, only the label keeps the name of a deleted branch.
    label: String,
    repo: Option<Numbered>,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Numbered {
    id: u64,
}

/// Whether a pull request is open, merged, or closed without merging.
#[derive(Clone, Copy, PartialEq)]
pub enum PullState {
    Open,
    Merged,
    Closed,
}

impl PullRequest {
    pub fn state(&self) -> PullState {
        match (self.state.as_str(), self.merged_at) {
            ("open", _) => PullState::Open,
            (_, Some(_)) => PullState::Merged,
            (_, None) => PullState::Closed,
        }
    }

    /// Whether this comes from the repo's own `branch`. Anyone can open a pull request from a
    /// fork's branch of the same name.
    fn is_from(&self, branch: &str) -> bool {
        self.head.repo == self.base.repo
            && (self.head.branch == branch || self.head.label == branch)
    }
}

impl Forge {
    /// The branch's open pull request, or else its latest that was closed after `since`.
    pub async fn pull_of(&self, branch: &str, since: DateTime<Utc>) -> Result<Option<PullRequest>> {
        let list = |state| {
            let mut url = self.paged(&["pulls"]);
            let head = format!("{}:{branch}", self.owner());
            url.query_pairs_mut()
                .append_pair("state", state)
                .extend_pairs(match self.kind {
                    ForgeKind::GitHub => vec![
                        ("head", head.as_str()),
                        ("sort", "updated"),
                        ("direction", "desc"),
                    ],
                    ForgeKind::Gitea => vec![("sort", "recentupdate")],
                });
            url
        };
        let open = self.api.list(list("open"), |_: &PullRequest| false).await?;
        if let Some(pull) = open.into_iter().find(|pull| pull.is_from(branch)) {
            return Ok(Some(pull));
        }
        let closed = self
            .api
            .list(list("closed"), |pull: &PullRequest| pull.updated_at < since)
            .await?;
        let closed = closed.into_iter().filter(|pull| {
            pull.is_from(branch) && pull.closed_at.or(pull.merged_at) >= Some(since)
        });
        Ok(closed.max_by_key(|pull| pull.number))
    }

    pub async fn open(
        &self,
        branch: &str,
        base: &str,
        proposal: &PullDescription,
    ) -> Result<PullRequest> {
        let Described { title, body, draft } = proposal.first();
        let mut fields = json!({"head": branch, "base": base, "title": self.titled(&title, draft), "body": body});
        if self.kind == ForgeKind::GitHub {
            fields["draft"] = json!(draft);
        }
        self.api
            .send(Method::POST, self.url(&["pulls"]), fields)
            .await
    }

    pub async fn update(
        &self,
        pull: &PullRequest,
        proposal: &PullDescription,
    ) -> Result<PullRequest> {
        // The pull request is read again, because it may have been edited during the push.
        let url = self.url(&["pulls", &pull.number.to_string()]);
        let mut pull: PullRequest = self.api.get(url.clone()).await?;
        if self.kind == ForgeKind::Gitea {
            pull.title = pattern!(r"(?i)^(WIP:|\[WIP\])\s*")
                .replace(&pull.title, "")
                .into_owned();
        }
        let Described { title, body, draft } = proposal.over(&pull);
        // The body's mark says that a draft is Autobots' own, so it is written before a draft begins and after it ends.
        let switches = self.kind == ForgeKind::GitHub && draft != pull.draft;
        if switches && !draft {
            self.mutate("markPullRequestReadyForReview", &pull).await?;
        }
        let fields = json!({"title": self.titled(&title, draft), "body": body});
        let mut pull: PullRequest = self.api.send(Method::PATCH, url, fields).await?;
        if switches && draft {
            self.mutate("convertPullRequestToDraft", &pull).await?;
            pull.draft = true;
        }
        Ok(pull)
    }

    /// Runs a GraphQL mutation on `pull`, because GitHub's REST API cannot change whether a pull request is a draft.
    async fn mutate(&self, mutation: &str, pull: &PullRequest) -> Result<()> {
        let query = format!(
            "mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ pullRequest {{ isDraft }} }} }}"
        );
        let variables = json!({"id": pull.node_id});
        self.api.graphql(&query, variables).await.map(drop)
    }

    /// The title to send. Gitea knows a draft only by a prefix in its title.
    fn titled(&self, title: &str, draft: bool) -> String {
        match (self.kind, draft) {
            (ForgeKind::Gitea, true) => format!("WIP: {title}"),
            _ => title.to_owned(),
        }
    }

    /// The address of a list, with the longest pages that the forge gives.
    pub(super) fn paged(&self, parts: &[&str]) -> Url {
        let mut url = self.url(parts);
        url.set_query(Some(match self.kind {
            ForgeKind::GitHub => "per_page=100",
            ForgeKind::Gitea => "limit=50",
        }));
        url
    }
}
