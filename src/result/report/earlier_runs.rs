//! What other runs left on the branch, for as long as the target lacks it.
//!
//! The facts are read from the committed trails and trailers, which outlast a rebase, a squash and a new clone.

use std::collections::{BTreeMap, BTreeSet};

use super::Sources;
use super::concern::{Concern, ConcernKind};
use super::words::{count, team, words};
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, Proof, RequestOutcome};
use autobots_core::places::DOCS;
use autobots_core::plan::TaskId;
use autobots_core::review::Acceptance;
use autobots_git::Repo;
use autobots_git::ancestry::TreeListing;
use autobots_journal::trail::reading;
use autobots_journal::{History, RunStore};

/// The accepted tasks and walk-throughs of other runs that are on the branch, and not yet on its target.
#[derive(Default)]
pub struct EarlierRuns {
    /// The commit on which the first of those runs began, if the branch still has that run's own commits.
    pub start: Option<CommitId>,
    /// How each task was accepted, by its run and its id.
    accepted: BTreeMap<(String, String), String>,
    /// What each run's last walk-through found. Run ids sort by time.
    walks: BTreeMap<String, Vec<(String, RequestOutcome)>>,
}

impl EarlierRuns {
    pub async fn read(sources: Sources<'_>, head: &CommitId) -> Result<Self> {
        let Sources {
            history,
            repo,
            target,
            ..
        } = sources;
        let folder = format!("{DOCS}/review");
        let trails_at = |commit: &CommitId| repo.listing(&repo.tree_of(commit)?, &folder);
        let mut shipped: Vec<TreeListing> = Vec::new();
        if target.name.is_some() {
            shipped.push(trails_at(&target.commit)?);
            if let Some(fork) = repo.merge_base(&target.commit, head).await {
                shipped.push(trails_at(&fork)?);
            }
        }
        let own = history.run_spec.run.to_string();
        let mut trails: Vec<_> = trails_at(head)?.into_iter().collect();
        // So that `walk-v10` comes after `walk-v9`.
        trails.sort_by_key(|(path, _)| path.len());
        let mut earlier = Self::default();
        let mut in_target = BTreeSet::new();
        for (path, id) in &trails {
            let name = path.strip_prefix(&format!("{folder}/")).unwrap_or(path);
            let Some((run, _)) = name.split_once('/').filter(|_| name.ends_with(".md")) else {
                continue;
            };
            if shipped.iter().any(|listing| listing.get(path) == Some(id)) {
                in_target.insert(name.to_owned());
            } else if run != own
                && let Ok(Some(bytes)) = repo.file(head, path)
                && let Ok(trail) = reading::read(&bytes)
            {
                if let Some(requests) = trail.walked_requests() {
                    earlier.walks.insert(run.to_owned(), requests);
                }
                if let Some(accepted) = trail.accepted() {
                    earlier
                        .accepted
                        .insert((run.to_owned(), trail.task), accepted.label);
                }
            }
        }
        // A trail may have been deleted or reformatted since. Its commit still says how it ended.
        let mut first = None;
        for commit in repo.log(&target.commit, head).unwrap_or_default() {
            let Some(run) = commit.trailers("Autobots-Run").next() else {
                continue;
            };
            first.get_or_insert((commit.id.clone(), run == own));
            let Some(label) = commit.trailers("Autobots-Outcome").next() else {
                continue;
            };
            for task in commit.trailers("Autobots-Task") {
                let trail = format!("{run}/{}.md", TaskId::new(task).file_name());
                if run != own && !in_target.contains(&trail) {
                    let label = Vec::from_iter(label.split_whitespace()).join(" ");
                    earlier
                        .accepted
                        .insert((run.to_owned(), task.to_owned()), label);
                }
            }
        }
        if let Some((commit, false)) = first {
            earlier.start = repo.resolve(&format!("{commit}^")).await;
        }
        Ok(earlier)
    }

    /// How many tasks the earlier runs built.
    pub fn built(&self) -> usize {
        self.accepted.len()
    }

    pub fn concerns(&self, sources: Sources<'_>) -> Vec<Concern> {
        let pen = sources.pen;
        let accepted_as = |(acceptance, kind, how): (Acceptance, ConcernKind, &'static str)| {
            let tasks = self.accepted.iter();
            let tasks: Vec<_> = tasks
                .filter(|(_, label)| *label == acceptance.label())
                .map(|((run, task), _)| pen.line(&format!("Task {task} of run {run}")))
                .collect();
            Concern::new(
                kind,
                words![
                    "The branch holds ",
                    count(tasks.len(), "task"),
                    " of an earlier run",
                    how
                ],
                "That work was not shown to work, and it ships with the rest.",
            )
            .then(words!["Try it yourself with ", team("try")])
            .listing(tasks)
        };
        let doubts = [
            (
                Acceptance::Waived,
                ConcernKind::Waived,
                ", which you waived",
            ),
            (
                Acceptance::OnEvidence(Proof::Unproven),
                ConcernKind::Unproven,
                ", accepted without proof",
            ),
            (
                Acceptance::OnEvidence(Proof::Incomplete),
                ConcernKind::Incomplete,
                ", with an incomplete proof",
            ),
        ];
        let others = [
            self.missing(sources),
            self.failed_final_checks(sources),
            self.not_shown(sources),
        ];
        let doubts = doubts.into_iter().map(accepted_as);
        doubts.chain(others).flatten().collect()
    }

    /// The concern for requests that an earlier run left missing. Each stays missing
    /// until a later walk-through shows it.
    fn missing(&self, Sources { history, pen, .. }: Sources<'_>) -> Option<Concern> {
        let walk = history.run.walk().and_then(|it| it.review.walk.as_ref());
        let latest = walk.iter().flat_map(|walk| &walk.requests);
        let letters = |words: &str| {
            words
                .to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        let mut missing = BTreeMap::new();
        for (run, requests) in &self.walks {
            for (words, _) in requests
                .iter()
                .filter(|(_, it)| *it == RequestOutcome::Shown)
            {
                missing.remove(&letters(words));
            }
            for (words, _) in requests
                .iter()
                .filter(|(_, it)| *it == RequestOutcome::Missing)
            {
                missing.insert(letters(words), format!("{words} (run {run})"));
            }
        }
        for request in latest.filter(|request| request.result == RequestOutcome::Shown) {
            missing.remove(&letters(&request.words));
        }
        Concern::new(
            ConcernKind::Missing,
            words![
                "An earlier run on this branch left ",
                count(missing.len(), "thing"),
                " missing"
            ],
            "It was absent or did not work, and no walk-through has shown it since.",
        )
        .then(words![
            "Ask for it in the same words with ",
            team("replan \"what is missing\""),
            ", or go without it with ",
            team("land --anyway")
        ])
        .listing(missing.values().map(|words| pen.line(words)))
    }

    /// The journals of the earlier runs, where this machine still has them.
    fn histories(&self, repo: &Repo) -> impl Iterator<Item = History> {
        let runs: BTreeSet<&str> = self.accepted.keys().map(|(run, _)| run.as_str()).collect();
        let folders = RunStore::of(&repo.git_dir).runs().into_iter();
        let folders =
            folders.filter(move |folder| runs.iter().any(|run| folder.path().ends_with(run)));
        folders.filter_map(|folder| folder.history().ok())
    }

    fn not_shown(&self, Sources { repo, pen, .. }: Sources<'_>) -> Option<Concern> {
        let texts = Vec::from_iter(
            self.histories(repo)
                .flat_map(|history| super::examples::not_shown(&history)),
        );
        Concern::new(
            ConcernKind::NotShown,
            words![
                "An earlier run on this branch left ",
                count(texts.len(), "thing"),
                " not shown"
            ],
            "It may well work, but it was not demonstrated, and it ships with the rest.",
        )
        .then(words!["Try it yourself with ", team("try")])
        .listing(texts.iter().map(|text| pen.line(text)))
    }

    /// The concern for earlier runs whose final check failed. No trail holds a final
    /// check, so this needs the run's journal.
    fn failed_final_checks(&self, Sources { repo, pen, .. }: Sources<'_>) -> Option<Concern> {
        let mut failures = Vec::new();
        for history in self.histories(repo) {
            let run = &history.run_spec.run;
            let failed = history
                .run
                .failed_final_check()
                .into_iter()
                .flat_map(|check| check.failures());
            failures.extend(failed.map(|it| pen.line(&format!("Run {run}: {it}"))));
        }
        Concern::new(
            ConcernKind::Unproven,
            words!["An earlier run on this branch ended with a failed final check"],
            "Nothing has shown since that what failed works again.",
        )
        .listing(failures)
    }
}
