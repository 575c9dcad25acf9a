//! Keeps the machine's troubles, a full disk or a deleted cache, from counting as results.

use std::time::Duration;

use super::Verifier;
use autobots_core::error::{Error, Result};
use autobots_host::disk_space;
use autobots_sandbox::CommandOutput;
use autobots_workspace::Workspace;

/// A clone's files go before its folder does, so a deletion under way shows only a little later.
const SETTLE: Duration = Duration::from_millis(200);

tokio::task_local! {
    /// Set within a job. One that runs another would else wait for its own core.
    static HAS_CORE: ();
}

impl Verifier {
    /// Runs `work` once the ports and a core are free, and gives its result only if all its clones lasted.
    /// `is_bad` says whether it counts against the work.
    pub(super) async fn soundly<T>(
        &self,
        work: impl Future<Output = Result<T>>,
        is_bad: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let clones = &self.workspaces.clones;
        let setup_context = &self.workspaces.setup_context;
        // The turn comes first, since the task that has it may need a core before it lets go.
        let _turn = setup_context.launcher.port_turn().await;
        let _core = match HAS_CORE.try_with(|()| ()) {
            Ok(()) => None,
            Err(_) => Some(self.cores.one().await),
        };
        setup_context.heal()?;
        let lost = clones.losses();
        let result = HAS_CORE.scope((), Box::pin(work)).await;
        if result.as_ref().is_ok_and(is_bad) {
            tokio::time::sleep(SETTLE).await;
        }
        if clones.losses() > lost || !setup_context.is_intact() {
            return Err(Error::environment(format!(
                "files in {} were deleted while checks ran there, so their results are not used",
                clones.dir().parent().unwrap_or(clones.dir()).display()
            )));
        }
        result
    }
}

/// An error if a command's failure may be the machine's. It would count against good work, or as a mutant noticed.
pub fn confirm(workspace: &Workspace, output: &CommandOutput) -> Result<()> {
    workspace.clone.require_intact()?;
    if output.ok() {
        Ok(())
    } else {
        disk_space::rule_out(&workspace.clone.dir, &output.text)
    }
}
