//! Audits the trails in a history from git's objects alone, with no journal and no key.

mod account;
mod code;
mod commits;
mod growth;
mod outcome;
mod range;
mod replay;
mod reverts;

use std::collections::{BTreeMap, BTreeSet};

pub use account::account;
pub use outcome::{AuditVerdict, TrailAudit};
pub use replay::replay;

use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::places::DOCS;
use autobots_git::Repo;
use autobots_git::ancestry::{Ancestor, TreeListing};
use commits::TeamCommit;
use outcome::{AuditFinding, Level, RunAudit};

struct Auditor<'a> {
    repo: &'a Repo,
    commits: BTreeMap<&'a CommitId, &'a Ancestor>,
    runs: BTreeMap<String, RunAudit>,
    /// Each run's commits that wrote to its trails, parents first.
    team_commits: BTreeMap<String, Vec<TeamCommit<'a>>>,
    /// Each change that a revert made to a record: its path, and its content's id before and after.
    reverted: BTreeSet<(String, Option<String>, Option<String>)>,
    findings: Vec<AuditFinding>,
}

/// Audits the history of `head`. With a `base`, only the runs that a commit after it touches are reported.
pub fn audit(repo: &Repo, head: &CommitId, base: Option<&CommitId>) -> Result<TrailAudit> {
    let history = repo.ancestry(head, DOCS)?;
    let mut auditor = Auditor {
        repo,
        commits: history.iter().map(|commit| (&commit.id, commit)).collect(),
        runs: BTreeMap::new(),
        team_commits: BTreeMap::new(),
        reverted: BTreeSet::new(),
        findings: Vec::new(),
    };
    let (mended, undone) = auditor.mended(&history);
    for commit in history.iter().filter(|it| !undone.contains(&it.id)) {
        let parents = match mended.get(&commit.id) {
            Some(before) => vec![*before],
            None => auditor.parents(commit).collect(),
        };
        auditor.note_revert(commit, &parents)?;
        let grown = auditor.growth(commit, &parents)?;
        auditor.claims(commit, &parents, grown)?;
    }
    auditor.ranges(head)?;

    let mut runs = auditor.runs;
    let mut findings = auditor.findings;
    if let Some(base) = base {
        let new: BTreeSet<_> = repo.log(base, head)?.into_iter().map(|it| it.id).collect();
        runs.retain(|run, _| {
            let team_commits = auditor.team_commits.get(run).into_iter().flatten();
            let faults = findings.iter().filter(|it| it.run.as_ref() == Some(run));
            let touches = team_commits.map(|it| &it.commit.id);
            touches
                .chain(faults.map(|it| &it.commit))
                .any(|id| new.contains(id))
        });
        findings.retain(|finding| match &finding.run {
            Some(run) => runs.contains_key(run),
            None => new.contains(&finding.commit),
        });
    }
    Ok(TrailAudit {
        head: head.clone(),
        runs: runs.into_values().collect(),
        findings,
    })
}

impl<'a> Auditor<'a> {
    fn parents(&self, commit: &'a Ancestor) -> impl Iterator<Item = &'a Ancestor> {
        let parents = commit.parents.iter();
        parents.filter_map(|id| self.commits.get(id).copied())
    }

    fn records(&self, commit: &Ancestor) -> Result<TreeListing> {
        self.repo.listing(&commit.tree, DOCS)
    }

    fn run(&mut self, run: &str) -> &mut RunAudit {
        self.runs.entry(run.to_owned()).or_insert_with(|| RunAudit {
            run: run.to_owned(),
            ..RunAudit::default()
        })
    }

    fn find(&mut self, level: Level, run: &str, commit: &CommitId, text: impl Into<String>) {
        self.run(run);
        self.findings.push(AuditFinding {
            level,
            run: Some(run.to_owned()),
            commit: commit.clone(),
            text: text.into(),
        });
    }
}
