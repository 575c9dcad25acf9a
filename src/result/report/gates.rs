//! The project's own checks on the branch, held against the same checks on its target.

use std::path::Path;

use super::Sources;
use super::branch::Branch;
use super::concern::{Concern, ConcernKind};
use super::words::{Piece, count, team, words};
use autobots_core::gate_run::{GateResult, GateRun, GateStanding};
use autobots_core::handoff::CommitId;
use autobots_core::territory::Territory;
use autobots_git::Repo;
use autobots_journal::{History, JournalEntry};

/// What the journal holds of the gate on a commit and on its target.
pub struct GateComparison<'a> {
    history: &'a History,
    pub on_branch: Option<&'a GateRun>,
    pub on_target: Option<&'a GateRun>,
    /// Whether `on_target` was run on an earlier commit than the target has now.
    pub has_target_moved: bool,
}

impl<'a> GateComparison<'a> {
    pub fn of(history: &'a History, repo: &Repo, head: &CommitId, target: &CommitId) -> Self {
        let records = Territory::around(&history.run_spec.place).records;
        let is_record = |path: &String| records.iter().any(|it| Path::new(path).starts_with(it));
        let is_about = |run: &GateRun, commit: &CommitId| {
            let changed = || repo.changed_paths(&run.commit, commit);
            run.commit == *commit || changed().is_ok_and(|paths| paths.iter().all(is_record))
        };
        let runs = || history.gate_runs.iter().rev();
        let current = runs().find(|run| is_about(run, target));
        let earlier = || runs().find(|run| repo.contains(target, &run.commit).unwrap_or(false));
        let on_target = current.or_else(earlier);
        Self {
            history,
            on_branch: runs().find(|run| run.covers(&history.baseline) && is_about(run, head)),
            on_target,
            has_target_moved: current.is_none() && on_target.is_some(),
        }
    }

    /// How each of the gate's commands stands. `None` until the gate has run on the branch and, if
    /// it fails there, on the target.
    pub fn results(&self) -> Option<Vec<GateResult>> {
        let run = self.on_branch?;
        let is_known = self.on_target.is_some() || !run.has_failure();
        is_known.then(|| {
            run.against(
                self.on_target,
                &self.history.baseline,
                &self.history.gate_runs,
            )
        })
    }

    pub fn is_broken(&self) -> bool {
        let mut results = self.results().into_iter().flatten();
        results.any(|result| result.standing == GateStanding::Broken)
    }

    /// Whether the gate has run on the target as it is now.
    pub fn knows_target(&self) -> bool {
        self.on_target.is_some() && !self.has_target_moved
    }

    /// Whether all is known that running the gate could show.
    pub fn is_complete(&self) -> bool {
        self.on_branch
            .is_some_and(|run| !run.has_failure() || self.knows_target())
    }
}

pub fn concerns(sources: Sources<'_>, branch: &Branch) -> Vec<Concern> {
    let Sources {
        history,
        repo,
        target,
        pen,
    } = sources;
    let Some(head) = &branch.head else {
        return Vec::new();
    };
    let comparison = GateComparison::of(history, repo, head, &target.commit);
    let Some(results) = comparison.results() else {
        // In any other state, another concern already says that a check is to come.
        let is_due = history.run.is_done() && branch.is_as_checked();
        return Vec::from_iter(is_due.then(gate_due));
    };
    let target_name = || match &target.name {
        Some(name) => Piece::from(pen.line(name)),
        None => Piece::from("the starting commit"),
    };
    let concern = |standing| {
        let found: Vec<_> = results
            .iter()
            .filter(|it| it.standing == standing)
            .collect();
        let first = pen.line(&found.first()?.command);
        let concern = match standing {
            GateStanding::Broken => Concern::new(
                ConcernKind::GateBroken,
                words!["A check of the project's own fails on the branch: ", first, ". That failure is not on ", target_name()],
                "Shipping the branch would bring this failure with it, whoever caused it and whatever was waived.",
            )
            .then(words![
                "Commit a fix, and run ",
                team("resume"),
                ". Or ask for the fix with ",
                team("replan \"make the project's checks pass\"")
            ]),
            GateStanding::Untried => Concern::new(
                ConcernKind::Untried,
                words!["A check of the project's own could not be tried: ", first],
                "It needs something that the sandbox lacks, or fails just as it does without this branch. Run it yourself before you ship.",
            ),
            _ => Concern::new(
                ConcernKind::OldFailures,
                words!["The project's own checks do not all pass, here or on ", target_name(), ": ", first],
                "A failure that the target has too is not held against the branch. What these tests guard is not shown to work.",
            ),
        };
        let concern = if comparison.has_target_moved && concern.next.is_empty() {
            concern.then(words![
                "The target has changed since. Compare again with ",
                team("resume")
            ])
        } else {
            concern
        };
        let transcripts = found.iter().filter_map(|result| result.transcript.as_ref());
        let tests = found.iter().flat_map(|result| &result.tests);
        let mut names = Vec::from_iter(tests);
        // The headline names the first command.
        let commands = found.iter().map(|result| &result.command);
        names.extend(commands.skip(usize::from(!names.is_empty())));
        concern
            .quoting(transcripts.map(|run| pen.verbatim("What it printed", &run.to_string())))
            .listing(names.into_iter().map(|name| pen.line(name)))
    };
    [
        GateStanding::Broken,
        GateStanding::Untried,
        GateStanding::OldFailures,
    ]
    .into_iter()
    .filter_map(concern)
    .collect()
}

fn gate_due() -> Concern {
    Concern::new(
        ConcernKind::GateDue,
        words!["The project's own checks have not been compared with the target's"],
        "Until they have, nobody knows whether the branch breaks something that works.",
    )
    .then(words!["Check it with ", team("resume")])
}

/// What the last `team land` found, for as long as it is true of both branches.
pub fn landing(sources: Sources<'_>, branch: &Branch) -> Option<Concern> {
    let Sources {
        history,
        repo,
        target,
        pen,
    } = sources;
    let holds = |later, earlier| repo.contains(later, earlier).unwrap_or(false);
    let mut entries = history.lines().iter().rev().map(|line| &line.record.entry);
    let latest = entries.find_map(|entry| match entry {
        JournalEntry::MergeTried {
            work,
            onto,
            failures,
        } if branch.head.as_ref() == Some(work) && target.commit == *onto => Some(
            Concern::new(
                ConcernKind::MergeFailed,
                words![
                    count(failures.len(), "check"),
                    " failed once the branch was merged into its target"
                ],
                "The two do not work together, even if each works alone.",
            )
            .then(words![
                "Merge the target into the branch, mend what fails, and run ",
                team("resume")
            ])
            .listing(failures.iter().map(|failure| pen.line(failure))),
        ),
        JournalEntry::LandedAnyway {
            commit, despite, ..
        } if holds(&target.commit, commit)
            && branch.head.iter().all(|head| holds(commit, head)) =>
        {
            Some(
                Concern::new(
                    ConcernKind::LandedAnyway,
                    words!["You landed it anyway, as commit ", commit],
                    "This stood against it at the time, and went into the target with it.",
                )
                .listing(despite.iter().map(|reason| pen.line(reason))),
            )
        }
        _ => None,
    });
    latest.flatten()
}
