//! A clone in which a change is staged and the repo's hooks are on, so that a real `git commit` runs them.

use std::collections::BTreeMap;
use std::time::Duration;

use super::SKIP_HOOKS;
use crate::{Verifier, soundness};
use autobots_core::baseline::Baseline;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{CommitId, Role, TreeId};
use autobots_core::places::DOCS;
use autobots_git::{GitHooks, HookFramework};
use autobots_sandbox::{CommandExit, CommandOutput, SandboxCommand};
use autobots_workspace::{HookEnvironments, HookSetup, SetupError};
use autobots_workspace::{Workspace, setup_transcript};

/// `commit_under NAME...` commits with only those hooks, and reads the message from standard input.
const COMMIT_UNDER: &str = r#"commit_under() {
  hooks=$(git rev-parse --path-format=absolute --git-path hooks) only=$PWD/.git/only-$1
  mkdir -p "$only"
  for name; do
    [ -x "$hooks/$name" ] || continue
    printf '#!/bin/sh\nunset GIT_CONFIG_PARAMETERS\nexec "$HOOKS_FOLDER/%s" "$@"\n' $name >"$only/$name"
    chmod +x "$only/$name"
  done
  HOOKS_FOLDER=$hooks git -c core.hooksPath="$only" commit -q --allow-empty --cleanup=whitespace -F -
}
"#;

/// The pre-commit framework fails a commit whose files a hook has mended. A person then adds them
/// and commits again, and so does this. Only what the last try printed still needs mending.
const CHECK_FILES: &str = r#"for try in 1 2 3; do
  staged=$(git write-tree)
  echo 'The work' | commit_under pre-commit >.git/hook-output 2>&1 && break
  git add -u
  if [ $try = 3 ] || [ "$(git write-tree)" = "$staged" ]; then cat .git/hook-output; exit 1; fi
done
cat .git/hook-output
git reset -q --soft HEAD~1"#;

/// Lefthook's script says this, and then lets the commit through unchecked.
const NO_LEFTHOOK: &str = "Can't find lefthook in PATH";

pub(super) struct HookedClone {
    pub workspace: Workspace,
    /// Name and email, as a sign-off gives them.
    pub author: String,
    preamble: String,
    env: BTreeMap<String, String>,
    deadline: Duration,
}

impl HookedClone {
    /// Stages `tree` on `base`, with no trail in either, under the hooks as they were at `start`.
    pub async fn open(
        verifier: &Verifier,
        (hooks, start): (&GitHooks, &CommitId),
        baseline: &Baseline,
        base: &CommitId,
        tree: &TreeId,
    ) -> Result<Self, SetupError> {
        let repo = &verifier.repo;
        let trees = &verifier.trees;
        let environments = match &hooks.framework {
            Some(framework) if !framework.configs.is_empty() => {
                Some(environments(verifier, framework).await?)
            }
            _ => None,
        };
        let pinned = hooks.pinned();
        let start_tree = repo.tree_of(start)?;
        let mut commit = base.clone();
        for tree in [&repo.tree_of(base)?, tree] {
            let tree = trees.graft(tree, &[DOCS.into()], None).await?;
            let tree = trees.graft(&tree, &pinned, Some(&start_tree)).await?;
            commit = trees.commit(&tree, &commit, "The work so far").await?;
        }
        let workspaces = &verifier.workspaces;
        let mut clone = workspaces.clones.fresh("hooks", &commit).await?;
        hooks.copy_into(&clone)?;
        clone
            .borrowed
            .extend(environments.iter().map(|it| it.root.clone()));
        // Hooks run a model's code, so they get no part of the Verifier's cache.
        let workspace = workspaces
            .set_up(clone, Role::Lead, &baseline.project, &[])
            .await?;
        for (path, bytes) in hooks.framework.iter().flat_map(|it| &it.configs) {
            if repo.is_folder(start, path)?.is_none() {
                workspace.put(path, Some((bytes, false)))?;
            }
        }

        let nobody = || ("Autobots".to_owned(), "autobots@localhost".to_owned());
        let (name, email) = repo.author().await.unwrap_or_else(nobody);
        let env = [
            ("GIT_AUTHOR_NAME", name.as_str()),
            ("GIT_AUTHOR_EMAIL", email.as_str()),
            ("GIT_COMMITTER_NAME", name.as_str()),
            ("GIT_COMMITTER_EMAIL", email.as_str()),
            // The hook outlives the settings on a branch that has none.
            ("PRE_COMMIT_ALLOW_NO_CONFIG", "1"),
        ];
        let framework = environments.as_ref().map(HookEnvironments::preamble);
        let staging = format!(
            r#"if [ ! -e .git/staged ]; then
  {} && git reset -q --soft HEAD~1 && touch .git/staged || exit
  git config user.name "$GIT_AUTHOR_NAME"; git config user.email "$GIT_AUTHOR_EMAIL"
fi
"#,
            hooks.activation()
        );
        Ok(Self {
            workspace,
            author: format!("{name} <{email}>"),
            preamble: framework.unwrap_or_default() + &staging + COMMIT_UNDER,
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            deadline: baseline.deadline(verifier.deadline),
        })
    }

    /// Runs the `pre-commit` hook, and leaves the change staged as the hook has mended it.
    pub async fn check_files(&self) -> Result<CommandOutput> {
        self.run("the repo's commit hooks", CHECK_FILES, None).await
    }

    /// Commits under the hooks that read a message.
    pub async fn commit(&self, message: &str) -> Result<CommandOutput> {
        let script = "commit_under prepare-commit-msg commit-msg";
        self.run("the repo's message hooks", script, Some(message))
            .await
    }

    /// The last commit's message, as the git hooks left it.
    pub async fn last_message(&self) -> Result<Option<String>> {
        let log = SandboxCommand::new("git log -1 --format=%B", self.deadline);
        let logged = self.workspace.prepared.run(log).await?;
        Ok(logged.ok().then_some(logged.text))
    }

    /// Stray files that a hook only left behind, such as its cache, are no part of the work.
    pub async fn remove_stray_files(&self) -> Result<()> {
        let clean = SandboxCommand::new("git clean -qfd", self.deadline);
        self.workspace.prepared.run(clean).await.map(drop)
    }

    async fn run(&self, shown: &str, script: &str, stdin: Option<&str>) -> Result<CommandOutput> {
        let command = SandboxCommand {
            stdin: stdin.map(str::to_owned),
            env: self.env.clone(),
            ..SandboxCommand::new(format!("{}{script}", self.preamble), self.deadline)
        };
        let mut output = self.workspace.prepared.check(shown, command).await?;
        if output.text.lines().any(|line| line == NO_LEFTHOOK) {
            output.exit = CommandExit::Code(127);
            output.text += "lefthook: command not found\n";
        }
        soundness::confirm(&self.workspace, &output)?;
        Ok(output)
    }
}

/// Installs the framework's environments. A failure is never the work's fault, because the settings are those
/// that the run began with.
async fn environments(verifier: &Verifier, framework: &HookFramework) -> Result<HookEnvironments> {
    let setup_context = &verifier.workspaces.setup_context;
    let setup = HookSetup {
        program: framework.program,
        named_config: framework.named_config.as_deref(),
        configs: &framework.configs,
    };
    if let Some(kept) = setup_context.kept_hook_environments(&setup).await? {
        return Ok(kept);
    }
    let dir = verifier.workspaces.clones.dir();
    let copies = std::fs::create_dir_all(dir)
        .and_then(|()| tempfile::tempdir_in(dir))
        .or_could_not("make a folder for the commit hooks")?;
    let hint = format!(
        "Check that `{} install-hooks` works for you, and try again. {SKIP_HOOKS}",
        framework.program
    );
    let repos = framework.fetch_repos(&verifier.repo, copies.path()).await;
    let repos = repos.map_err(|error| Error::outage(error.message).hint(&hint))?;
    match setup_context
        .install_hook_environments(&setup, &repos)
        .await
    {
        Ok(installed) => Ok(installed),
        Err(SetupError::Fault(error)) => Err(error),
        Err(SetupError::Setup(failure)) => Err(Error::outage(format!(
            "the repo's commit hooks could not be installed in the sandbox:\n{}",
            setup_transcript(&failure).output
        ))
        .hint(hint)),
    }
}
