//! Makes the work of an undo, with no model: the reverse of an accepted commit, on the branch as it stands.

use crate::team::context::RunContext;
use crate::team::messages::GeneratorHandOff;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{Candidate, CommitId, Completion};
use autobots_core::plan::TaskId;
use autobots_core::review::TaskStatus;
use autobots_core::text::{headline, listed};
use autobots_journal::History;

/// `None` if `task` is no undo.
pub async fn revert(context: &RunContext, task: &TaskId) -> Result<Option<GeneratorHandOff>> {
    let asked = context.journal.read(|history| {
        let state = history.run.get(task)?;
        Some((state.task.title.clone(), state.undoes()?.1.clone()))
    });
    let Some((title, accepted)) = asked else {
        return Ok(None);
    };
    let (repo, trees) = (&context.repo, &context.trees);
    let parent = repo.resolve(&format!("{accepted}^")).await;
    let parent = parent
        .ok_or_else(|| Error::environment(format!("the repo no longer has commit {accepted}")))?;
    // The trail and the plan keep all that they have.
    let before = trees
        .graft(
            &repo.tree_of(&parent)?,
            &context.territory.records,
            Some(&repo.tree_of(&accepted)?),
        )
        .await?;
    let reverse = trees.commit(&before, &accepted, "The reverse").await?;
    let base = context.tip()?;
    let tip_tree = repo.tree_of(&base)?;
    let tree = match trees.rebase(&accepted, &reverse, &tip_tree).await? {
        Some(tree) => tree,
        None => {
            let mut paths = repo.changed_paths(&accepted, &reverse)?;
            let since = repo.changed_paths(&accepted, &base)?;
            paths.retain(|path| since.contains(path));
            let reason = context
                .journal
                .read(|history| conflict(history, &accepted, &paths));
            return Ok(Some(GeneratorHandOff::SkipProposed { reason }));
        }
    };
    let commit = trees.commit(&tree, &base, "The revert").await?;
    repo.keep(&context.run_spec.work_ref(task), Some(&commit))
        .await?;
    Ok(Some(GeneratorHandOff::Work(Box::new(Candidate {
        completion: Completion {
            summary: format!("Commit {} is taken back.", accepted.short()),
            check_command: String::new(),
            check_passed: false,
            responses: Vec::new(),
            covers: None,
            commit_subject: None,
        },
        tree: context.code_of(&commit).await?,
        base,
        commit,
        message: headline(&title, 72),
        own_run: None,
        unasked: Vec::new(),
        look: None,
    }))))
}

/// Names the tasks that have changed `paths` since `accepted`.
fn conflict(history: &History, accepted: &CommitId, paths: &[String]) -> String {
    let later = Vec::from_iter(
        history
            .committed
            .iter()
            .skip_while(|it| *it != accepted)
            .skip(1),
    );
    let tasks = history.run.tasks().iter().filter(|state| {
        let mut changed = state.review.evidence.iter().flat_map(|it| &it.changed);
        state.status() == TaskStatus::Accepted
            && state.commit.as_ref().is_some_and(|it| later.contains(&it))
            && changed.any(|path| paths.contains(path))
    });
    let who = match Vec::from_iter(
        tasks.map(|it| format!("task {} ({})", it.task.id, headline(&it.task.title, 60))),
    ) {
        tasks if tasks.is_empty() => "a commit from outside the team".into(),
        tasks => listed(tasks),
    };
    format!(
        "Later work needs it: {who} changed the same lines, in {}.",
        listed(paths.iter().take(10))
    )
}
