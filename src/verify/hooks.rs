//! Runs the repo's commit hooks on a candidate, in a sandbox, through a real `git commit`.

use super::Verifier;
use crate::error::Result;
use crate::handoff::{CommitId, Role, Transcript, TreeId};
use crate::journal::Baseline;
use crate::project::Unready;
use crate::repo::Hooks;
use crate::sandbox::Command;
use crate::trail::DOCS;
use crate::workspace::{setup_transcript, transcript};

pub enum Hooked {
    /// The tree and the message, as the hooks left them.
    Passed {
        tree: TreeId,
        message: String,
    },
    Rejected(Transcript),
}

impl Verifier {
    /// Commits `tree` on `base`, under the hooks as they were at `start`.
    pub async fn hook(
        &self,
        hooks: (&Hooks, &CommitId),
        baseline: &Baseline,
        base: &CommitId,
        tree: &TreeId,
        message: &str,
        may_change: impl Fn(&str) -> bool,
    ) -> Result<Hooked> {
        let commit = self.commit_hooked(hooks, baseline, base, tree, message, may_change);
        self.soundly(commit, |hooked| matches!(hooked, Hooked::Rejected(_)))
            .await
    }

    async fn commit_hooked(
        &self,
        (hooks, start): (&Hooks, &CommitId),
        baseline: &Baseline,
        base: &CommitId,
        tree: &TreeId,
        message: &str,
        may_change: impl Fn(&str) -> bool,
    ) -> Result<Hooked> {
        let pinned: Vec<String> = hooks.folder().into_iter().collect();
        let start_tree = self.repo.tree_of(start)?;
        let as_seen = async |tree: &TreeId, parent: &CommitId| {
            let tree = self.trees.graft(tree, &[DOCS.into()], None).await?;
            let tree = self.trees.graft(&tree, &pinned, Some(&start_tree)).await?;
            self.trees.commit(&tree, parent, "The work so far").await
        };
        let before = as_seen(&self.repo.tree_of(base)?, base).await?;
        let clone = self
            .workspaces
            .clones
            .fresh("hooks", &as_seen(tree, &before).await?)
            .await?;
        hooks.copy_into(&clone)?;
        // Hooks run a model's code, so they get no part of the Verifier's cache.
        let workspace = match self
            .workspaces
            .set_up(clone, Role::Lead, &baseline.project, &[])
            .await
        {
            Ok(workspace) => workspace,
            Err(Unready::Setup(failure)) => {
                return Ok(Hooked::Rejected(setup_transcript(&failure)));
            }
            Err(Unready::Fault(error)) => return Err(error),
        };
        let deadline = baseline.deadline(self.deadline);
        let script = format!(
            "{} && git reset -q --soft HEAD~1 && git commit -q --allow-empty --cleanup=whitespace -F -",
            hooks.activation()
        );
        let output = workspace
            .bench
            .check(
                "the repo's commit hooks",
                Command {
                    stdin: Some(message.to_owned()),
                    ..Command::new(script, deadline)
                },
            )
            .await?;
        super::soundness::confirm(&workspace, &output)?;
        if !output.ok() {
            workspace.close().await;
            return Ok(Hooked::Rejected(transcript("git commit", &output)));
        }
        // Stray files that a hook only left behind, such as its cache, are no part of the work.
        let tidy = "git clean -qfd >/dev/null 2>&1; git log -1 --format=%B";
        let logged = workspace.bench.run(Command::new(tidy, deadline)).await?;
        let (changed, _) = workspace
            .clone
            .take(&workspace.artifacts(), may_change)
            .await?;
        workspace.close().await;
        let restored = [pinned, vec![DOCS.into()]].concat();
        let message = if logged.ok() {
            logged.text
        } else {
            message.to_owned()
        };
        Ok(Hooked::Passed {
            tree: self.trees.graft(&changed, &restored, Some(tree)).await?,
            message,
        })
    }
}
