//! GitHub and Gitea: a branch's pull request, its comments, and what must not be pushed.

mod address;
mod api;
mod comments;
mod description;
mod feedback;
mod pulls;
mod pushing;
mod scan;
mod token;

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::config::{ForgeKind, ForgeSettings};
use crate::error::{Error, Result};
use crate::handoff::CommitId;
use crate::repo::publishing::Remote;
use crate::text::Redactor;
use address::Address;
use api::Api;
pub use description::{Proposal, room_beside};
pub use pulls::{Pull, State};
pub use pushing::Push;

/// One repo on one forge, as the user.
pub struct Forge {
    kind: ForgeKind,
    api: Api,
    project: Project,
    pub remote: Remote,
    /// It also knows the token.
    pub redactor: Redactor,
}

#[derive(Deserialize)]
struct Project {
    full_name: String,
    html_url: String,
    default_branch: String,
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
                    "Add these lines to ~/.config/autobots/config.toml:\n  [forges.{:?}]\n  kind = \"gitea\"   # or \"github\"",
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
            remote,
            redactor,
        })
    }

    pub fn default_branch(&self) -> &str {
        &self.project.default_branch
    }

    /// The page that shows a file as that commit has it. It is safe within a markdown link.
    pub fn link(&self, commit: &CommitId, path: &str) -> String {
        let view = match self.kind {
            ForgeKind::GitHub => "blob",
            ForgeKind::Gitea => "src/commit",
        };
        let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte) {
            true => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        };
        let path: String = path.bytes().map(escape).collect();
        format!(
            "{}/{view}/{}/{path}",
            self.project.html_url,
            commit.as_str()
        )
    }

    fn owner(&self) -> &str {
        self.project.full_name.split('/').next().unwrap_or_default()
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
