//! What each of the team's commits says of itself in trailers, so that an audit can tell an edit from a rebase.

use crate::RunSpec;
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, TreeId};
use autobots_core::places::DOCS;
use autobots_core::text::{digest, headline, pattern};
use autobots_git::Repo;
use autobots_git::ancestry::TreeListing;

/// The path that evidence leaves out, beside the records.
pub const PLAN: &str = "Autobots-Plan";
/// The commit that it was made on.
pub const PARENT: &str = "Autobots-Parent";
/// A digest of the lines of code that it adds and removes.
pub const CHANGE: &str = "Autobots-Change";
/// A digest of all the run's files so far, which covers each trail's last entry.
pub const SEAL: &str = "Autobots-Seal";

pub fn trailers(
    repo: &Repo,
    run_spec: &RunSpec,
    parent: &CommitId,
    tree: &TreeId,
) -> Result<Vec<String>> {
    let run = run_spec.run.to_string();
    let plan = &run_spec.place.on_branch;
    let change = repo.change_digest(&repo.tree_of(parent)?, tree, DOCS)?;
    let mut trailers = vec![
        format!("{PARENT}: {parent}"),
        format!("{CHANGE}: {change}"),
        format!("{SEAL}: {}", of(&repo.listing(tree, DOCS)?, &run)),
    ];
    // The audit finds the plan by itself if a trailer cannot hold its name.
    if headline(plan, usize::MAX) == *plan {
        trailers.insert(0, format!("{PLAN}: {plan}"));
    }
    Ok(trailers)
}

pub fn of(files: &TreeListing, run: &str) -> String {
    let own = files.iter().filter(|(path, _)| belongs_to(path, run));
    digest(String::from_iter(
        own.map(|(path, id)| format!("{id} {path}\0")),
    ))
}

/// Whether it is one of the run's trails, screenshots, demonstrations, specs or plans.
pub fn belongs_to(path: &str, run: &str) -> bool {
    run_of(path) == Some(run)
        || [
            format!("{DOCS}/plans/{run}-"),
            format!("{DOCS}/demos/{run}/"),
        ]
        .iter()
        .any(|start| path.starts_with(start))
}

/// The run of a trail or a screenshot.
pub fn run_of(path: &str) -> Option<&str> {
    let record = pattern!(r"^/review/([^/]+)/[^/]+(?:\.md|/[^/]+\.jpg)$");
    Some(record.captures(path.strip_prefix(DOCS)?)?.get(1)?.as_str())
}
