//! The state in which each run of a proof starts: the clone, HOME, temporary files and the build cache.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use tokio::task::block_in_place;

use autobots_core::text::shell_word;
use autobots_sandbox::SandboxCommand;
use autobots_workspace::Workspace;
use autobots_workspace::{FolderSnapshot, SetupError, WritableArea};

const LISTING: Duration = Duration::from_secs(120);

/// Snapshots of all that a run can write to, so that no run of a proof sees what an earlier one left.
pub struct StartingState {
    clone: FolderSnapshot,
    others: Vec<FolderSnapshot>,
    /// What a container's `/tmp` held. Only its commands can see it.
    in_container: Option<BTreeSet<String>>,
}

impl StartingState {
    /// Stops the services, so that no file of a running one is taken for part of the start.
    pub async fn of(
        workspace: &Workspace,
        known_to_change: &BTreeSet<PathBuf>,
    ) -> Result<Self, SetupError> {
        let prepared = &workspace.prepared;
        prepared.stop_services().await?;
        let (home, temporary) = prepared.sandbox().own_folders();
        let in_container = match temporary {
            Some(_) => None,
            None => Some(temporary_files(workspace).await?),
        };
        let take = |(root, area)| {
            block_in_place(|| FolderSnapshot::take(prepared.sandbox(), root, area, known_to_change))
        };
        let others = [
            (home, WritableArea::Home),
            (prepared.build_cache().to_owned(), WritableArea::BuildCache),
        ];
        let others = others
            .into_iter()
            .chain(temporary.map(|root| (root, WritableArea::Temporary)));
        Ok(Self {
            clone: take((workspace.clone.dir.clone(), WritableArea::Clone)),
            others: others.map(take).collect(),
            in_container,
        })
    }

    /// Call it before a file of the clone is replaced on purpose.
    pub fn expect_change(&mut self, path: &str) {
        self.clone.expect_change(path);
    }

    /// Leaves the services stopped. Gives the paths that could not be put back.
    pub async fn restore(&mut self, workspace: &Workspace) -> Result<Vec<PathBuf>, SetupError> {
        workspace.clone.require_intact()?;
        workspace.prepared.stop_services().await?;
        if let Some(before) = &self.in_container {
            let now = temporary_files(workspace).await?;
            let new = now.difference(before);
            let litter =
                new.filter(|name| !WritableArea::Temporary.is_cache("/tmp".as_ref(), name));
            let script: String = litter
                .map(|name| format!("rm -rf /tmp/{}\n", shell_word(name)))
                .collect();
            if !script.is_empty() {
                workspace
                    .prepared
                    .run(SandboxCommand::new(script, LISTING))
                    .await?;
            }
        }
        let all = self.others.iter_mut().chain([&mut self.clone]);
        Ok(block_in_place(|| {
            all.flat_map(FolderSnapshot::restore).collect()
        }))
    }
}

async fn temporary_files(workspace: &Workspace) -> Result<BTreeSet<String>, SetupError> {
    let listed = workspace
        .prepared
        .run(SandboxCommand::new("ls -A /tmp", LISTING))
        .await?;
    Ok(listed.text.lines().map(String::from).collect())
}
