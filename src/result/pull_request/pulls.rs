//! Finds, opens and edits a pull request, over the two forges' differences.

use chrono::{DateTime, Utc};
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::json;

use super::Forge;
use super::description::{Described, PullDescription};
use autobots_config::ForgeKind;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::{headline, pattern};
use autobots_git::Repo;

/// The fields that Autobots reads of a pull request, which GitHub and Gitea both send.
#[derive(Clone, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
    #[serde(default)]
    pub draft: bool,
    pub base: End,
    pub head: End,
    pub title: String,
    pub body: Option<String>,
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

    /// Whether this comes from `branch` of the user's `fork`, or else of the repo itself. Anyone can open a pull
    /// request from another fork's branch of the same name.
    fn is_from(&self, branch: &str, fork: Option<&super::Project>) -> bool {
        self.head.repo
            == fork.map_or(self.base.repo.clone(), |fork| {
                Some(Numbered { id: fork.id })
            })
            && (self.head.branch == branch || self.head.label == branch)
    }
}

impl Forge {
    /// The branch's open pull request, or else its latest that was closed after `since`.
    pub async fn pull_of(&self, branch: &str, since: DateTime<Utc>) -> Result<Option<PullRequest>> {
        let list = |state| {
            let mut url = self.paged(&["pulls"]);
            let head = format!("{}:{branch}", self.source().owner());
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
        if let Some(pull) = open
            .into_iter()
            .find(|pull| pull.is_from(branch, self.fork.as_ref()))
        {
            return Ok(Some(pull));
        }
        let closed = self
            .api
            .list(list("closed"), |pull: &PullRequest| pull.updated_at < since)
            .await?;
        let closed = closed.into_iter().filter(|pull| {
            pull.is_from(branch, self.fork.as_ref())
                && pull.closed_at.or(pull.merged_at) >= Some(since)
        });
        Ok(closed.max_by_key(|pull| pull.number))
    }

    /// The pull request that `named` gives by its number or its address.
    pub async fn pull(&self, named: &str) -> Result<PullRequest> {
        let number = self.number_in(named, "a pull request")?.to_string();
        self.api.get(self.url(&["pulls", &number])).await
    }

    /// Gets the commits of `pull` and of the branch that it merges into, and gives that branch's tip.
    pub async fn download(&self, repo: &Repo, pull: &PullRequest) -> Result<CommitId> {
        let mut remote = self.remote.clone();
        if self.fork.is_some() {
            remote.name = format!("{}.git", self.project.html_url);
        }
        for name in [
            format!("pull/{}/head", pull.number),
            format!("heads/{}", pull.base.branch),
        ] {
            repo.download(&remote, &name).await?;
        }
        let tip = repo.branches_of(&remote).await?.remove(&pull.base.branch);
        // A pull request that has been merged is compared with its base as it was then.
        let tip = tip.filter(|_| pull.state() == PullState::Open);
        Ok(tip.unwrap_or(CommitId::new(&pull.base.sha)))
    }

    /// Reads `12`, `#12`, or an address in this repo that ends in that.
    pub(super) fn number_in(&self, named: &str, what: &str) -> Result<u64> {
        let own = format!("{}/", self.project.html_url.to_lowercase());
        let lower = named.trim().to_lowercase();
        let found = pattern!(r"^(?:#|(?:pulls?|issues)/)?(\d{1,12})(?:[/#?].*)?$")
            .captures(lower.strip_prefix(&own).unwrap_or(&lower));
        found.and_then(|it| it[1].parse().ok()).ok_or_else(|| {
            Error::input(format!(
                "`{}` is not {what} of {}",
                headline(named, 200),
                self.project.html_url
            ))
            .hint("Give its number, or its address.")
        })
    }

    pub async fn open(
        &self,
        branch: &str,
        base: &str,
        proposal: &PullDescription,
    ) -> Result<PullRequest> {
        let Described { title, body, draft } = proposal.first();
        let head = self.fork.as_ref().map_or(branch.to_owned(), |fork| {
            format!("{}:{branch}", fork.owner())
        });
        let mut fields =
            json!({"head": head, "base": base, "title": self.titled(&title, draft), "body": body});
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
