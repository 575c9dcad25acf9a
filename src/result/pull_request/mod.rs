//! GitHub and Gitea: a branch's pull request, its comments, and what must not be pushed.

mod address;
mod api;
mod checks;
mod comments;
mod description;
mod feedback;
mod issues;
mod pulls;
mod pushing;
mod scan;
mod token;

use std::collections::BTreeMap;

use serde::Deserialize;

use address::Address;
use api::Api;
use autobots_config::{ForgeKind, ForgeSettings};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::Redactor;
use autobots_git::publishing::Remote;
pub use description::{PullDescription, room_beside};
pub use pulls::{PullRequest, PullState};
pub use pushing::PendingPush;

/// A connection to one repo on GitHub or Gitea, with the user's token.
pub struct Forge {
    kind: ForgeKind,
    api: Api,
    /// The repo that has the pull requests and the issues.
    project: Project,
    /// The remote's own repo, if it is a fork of that one.
    fork: Option<Project>,
    pub remote: Remote,
    /// A redactor that also hides the forge's token.
    pub redactor: Redactor,
}

#[derive(Deserialize)]
struct Project {
    #[serde(default)]
    id: u64,
    parent: Option<Box<Project>>,
    full_name: String,
    html_url: String,
    default_branch: String,
}

impl Project {
    fn owner(&self) -> &str {
        self.full_name.split('/').next().unwrap_or_default()
    }
}

impl Forge {
    pub async fn connect(
        mut remote: Remote,
        forges: &BTreeMap<String, ForgeSettings>,
        redactor: &Redactor,
    ) -> Result<Self> {
        let address = Address::of(&remote)?;
        let settings = forges.get(&address.host).cloned().unwrap_or_default();
        let kind = match settings.kind {
            Some(kind) => kind,
            None => token::kind_with_login(&address).await.ok_or_else(|| {
                Error::input(format!("Autobots does not know what kind of forge {} is", address.host)).hint(format!(
                    "Add these lines to ~/.config/autobots/config.toml:\n  [forges.{:?}]\n  kind = \"gitea\"   # or \"github\"\nIf that name is an SSH alias, add the real address too, such as:\n  api_url = \"https://api.github.com\"",
                    address.host
                ))
            })?,
        };
        let root = address.api(kind, settings.api_url.as_deref())?;
        let token = token::find(kind, &root, settings.token_env.as_deref()).await?;
        let redactor = redactor.with(&token.value);
        remote.login = address
            .origin_served_by(&root)
            .map(|origin| (origin, token.value.clone()));
        let api = Api::new(root, token, redactor.clone())?;
        let project = api
            .get(api.url(["repos", &address.owner, &address.name]))
            .await?;
        Ok(Self {
            kind,
            api,
            project,
            fork: None,
            remote,
            redactor,
        })
    }

    /// Turns to the repo that the remote is a fork of, if it is one, and says whether it did.
    pub fn turn_to_parent(&mut self) -> bool {
        let parent = self.project.parent.take();
        self.fork = parent.map(|parent| std::mem::replace(&mut self.project, *parent));
        self.fork.is_some()
    }

    /// The repo that the team's branch is pushed to.
    fn source(&self) -> &Project {
        self.fork.as_ref().unwrap_or(&self.project)
    }

    pub fn default_branch(&self) -> &str {
        &self.project.default_branch
    }

    /// The page that shows a file as that commit has it, or a picture itself. It is safe within a markdown link.
    pub fn link(&self, commit: &CommitId, path: &str) -> String {
        let view = match self.kind {
            ForgeKind::GitHub if path.ends_with(".jpg") => "raw",
            ForgeKind::Gitea if path.ends_with(".jpg") => "media/commit",
            ForgeKind::GitHub => "blob",
            ForgeKind::Gitea => "src/commit",
        };
        let escape = |byte: u8| {
            if byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte) {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        };
        let path: String = path.bytes().map(escape).collect();
        format!(
            "{}/{view}/{}/{path}",
            self.source().html_url,
            commit.as_str()
        )
    }

    /// The origin of the forge's pages, if the token belongs there. Otherwise the API's.
    fn site(&self) -> reqwest::Url {
        let origin = self
            .remote
            .login
            .as_ref()
            .and_then(|(origin, _)| origin.parse().ok());
        origin.unwrap_or_else(|| self.api.url([]))
    }

    /// An address under the repo's own in the API.
    fn url(&self, parts: &[&str]) -> reqwest::Url {
        let name = self.project.full_name.split('/');
        self.api.url(
            ["repos"]
                .into_iter()
                .chain(name)
                .chain(parts.iter().copied()),
        )
    }
}
