//! A plan's approval, and the files that each version of it leaves in the repo.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::Path;

use similar::TextDiff;

use crate::team::context::RunContext;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{CommitId, PlanProposal};
use autobots_core::plan;
use autobots_core::plan::{Plan, TaskId};
use autobots_core::review::{Approval, ReviewKind, ReviewStep, TaskOutcome, TaskState, TaskStatus};
use autobots_core::text::markdown::inert;
use autobots_core::text::{Redactor, clip, decode, headline, listed, pattern, restore_redacted};
use autobots_journal::trail::{plan_path, spec_path};
use autobots_journal::{History, Journal, JournalEntry};

const LONGEST_EDIT: usize = 96 * 1024;

/// With `--yes`, approves a plan that the Plan-Critic has accepted.
pub fn in_advance(context: &RunContext) -> Result<()> {
    let entry = context.journal.read(|history| {
        let cycle = history.run.proposed().filter(|cycle| {
            cycle.review.outcome() == Some(&TaskOutcome::Proposed { waived: false })
        })?;
        let is_wanted = context.approves(cycle)
            || history
                .plan_requests
                .get(&cycle.task.id)
                .is_some_and(|plan_request| plan_request.approves);
        let is_shown = cycle.status() == TaskStatus::Blocked;
        (is_wanted && !context.plan_only).then(|| approving(history, cycle, is_shown, true))
    });
    // The rules refuse the approval while the plan's commit is on its way to the branch, and take it just after.
    entry.map_or(Ok(()), |entry| context.journal.offer(entry?).map(drop))
}

/// The entry that approves a proposed plan, with the human's edits to its file. `may_be_edited` is true once
/// that file is in the worktree.
pub fn approving(
    history: &History,
    cycle: &TaskState,
    may_be_edited: bool,
    unseen: bool,
) -> Result<JournalEntry> {
    let proposal = proposal_of(cycle)?;
    let path = history
        .run_spec
        .worktree
        .join(plan_path(&history.run_spec.run, &proposal.version));
    let edited = if may_be_edited {
        typed_over(&path, proposal)?
    } else {
        None
    };
    let plan = plan::parse(
        edited.as_ref().unwrap_or(&proposal.file).as_bytes(),
        &path.display().to_string(),
    )?;
    vet(&plan, history)?;
    let approval = Approval {
        plan,
        edited,
        unseen,
    };
    Ok(JournalEntry::stepped(
        &cycle.task.id,
        cycle.review.turn,
        None,
        ReviewStep::Approved { approval },
    ))
}

/// The text of the proposal's file, if the human has changed it.
fn typed_over(path: &Path, proposal: &PlanProposal) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    let read = autobots_host::bounded::open(path)
        .and_then(|file| file.take(plan::MAX_BYTES + 1).read_to_end(&mut bytes));
    match read {
        Ok(_) => Ok(Some(unredacted(&decode(&bytes), proposal)?)
            .filter(|text| !text.lines().eq(proposal.file.lines()))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).or_could_not(format!("read {}", path.display())),
    }
}

/// If `entry` is a reply to a plan whose file the human has edited, keeps the edit and makes it a part of the reply.
pub fn with_edit(journal: &Journal, entry: JournalEntry) -> Result<JournalEntry> {
    let (Some(task), Some(ReviewStep::Answered { text: reply })) = (entry.task(), entry.step())
    else {
        return Ok(entry);
    };
    let proposed = journal.read(|history| {
        let review = &history.run.get(task)?.review;
        let proposal = review.proposal.clone()?;
        let path = plan_path(&history.run_spec.run, &proposal.version);
        Some((review.turn, history.run_spec.worktree.join(path), proposal))
    });
    let Some((turn, path, proposal)) = proposed else {
        return Ok(entry);
    };
    let Some(text) = typed_over(&path, &proposal)? else {
        return Ok(entry);
    };
    let [old, new] =
        [&proposal.file, &text].map(|text| Vec::from_iter(text.lines()).join("\n") + "\n");
    let diff = TextDiff::from_lines(&old, &new)
        .unified_diff()
        .context_radius(8)
        .to_string();
    let reply = format!(
        "{reply}\n\nI also edited the plan's file. Keep these changes (+ is put in, - is taken out):\n{}",
        clip(&diff, LONGEST_EDIT)
    );
    journal.record(JournalEntry::TypedOver {
        task: task.clone(),
        text,
    })?;
    Ok(JournalEntry::stepped(
        task,
        turn,
        None,
        ReviewStep::Answered { text: reply },
    ))
}

/// Puts the real values back into an edited plan. Its file was redacted to be committed, and the roles need
/// what each mark stands for.
fn unredacted(typed: &str, proposal: &PlanProposal) -> Result<String> {
    restore_redacted(typed, &proposal.file).map_err(|line| {
        Error::input(format!(
            "it is not clear what {} stands for in this line of the plan: {}",
            Redactor::MARK,
            headline(&line, 200)
        ))
        .hint("Write the value out in that line, and answer again. It is redacted when the plan is committed.")
    })
}

/// `text` as it is committed: redacted, and with a private goal hidden. The number of lines stays the same.
fn published(context: &RunContext, text: &str) -> String {
    let text = context.journal.redactor().redact_by_line(text);
    let quotes_a_private_goal = context.run_spec.place.stays_private();
    let Some((goal, tasks)) = text.split_once("\n## ").filter(|_| quotes_a_private_goal) else {
        return text;
    };
    let hidden = format!("> {}", Redactor::MARK);
    format!(
        "{}\n## {tasks}",
        pattern!(r"(?m)^> .+$").replace_all(goal, hidden)
    )
}

/// Refuses an edit to the plan that would otherwise be ignored in silence.
fn vet(plan: &Plan, history: &History) -> Result<()> {
    if !plan.validation.is_empty() {
        return Err(
            Error::input("a run's validation commands are fixed at its start")
                .hint("Take them out of the plan, and set `check` under [verify]."),
        );
    }
    let is_taken = |id: &TaskId| {
        let is_planned = history.run.tasks().iter().any(|state| state.task.id == *id);
        history.run.get(id).is_some_and(|state| {
            if is_planned {
                state.is_finished()
            } else {
                state.review.kind != ReviewKind::Build
            }
        })
    };
    match plan.tasks.iter().find(|task| !task.done && is_taken(&task.id)) {
        Some(task) => Err(Error::input(format!("the id {} belongs to something that is finished, and that stands", task.id))
            .hint("Tick that task in the plan's file, or give it a new id to have more built. Then approve again.")),
        None => Ok(()),
    }
}

/// What the human's edit did to a plan, in one line for the corrections that later plans are given.
pub fn edit_in_brief(cycle: &TaskState, approval: &Approval) -> Option<String> {
    approval.edited.as_ref()?;
    let lines = |plan: &Plan| -> Vec<String> {
        let open = plan.tasks.iter().filter(|task| !task.done);
        open.flat_map(|task| [&task.title].into_iter().chain(&task.examples))
            .map(|line| headline(line, 100))
            .collect()
    };
    let proposed = plan::parse(proposal_of(cycle).ok()?.file.as_bytes(), "").ok()?;
    let old = lines(&proposed);
    let new = lines(&approval.plan);
    let only_in =
        |one: &[String], other: &[String]| listed(one.iter().filter(|line| !other.contains(line)));
    (old != new).then(|| {
        format!(
            "In a plan, the user put in: {}. They took out: {}.",
            only_in(&new, &old),
            only_in(&old, &new)
        )
    })
}

/// The path and text of each version of the cycle's spec and plan that the branch lacks. None is ever written twice.
pub fn versions(
    context: &RunContext,
    cycle: &TaskId,
    tip: &CommitId,
) -> Result<Vec<(String, Vec<u8>)>> {
    let run = &context.run_spec.run;
    let mut files = Vec::new();
    context.journal.read(|history| {
        let mut last = "";
        for line in history.lines_of(cycle) {
            let entry = &line.record.entry;
            if let JournalEntry::TypedOver { text, .. } = entry {
                files.push((plan_path(run, &format!("{last}-edited")), text.clone()));
            }
            let Some(step) = entry.step() else { continue };
            match step {
                ReviewStep::Proposed { proposal } => {
                    last = &proposal.version;
                    files.extend([
                        (spec_path(run, last), spec_file(proposal)),
                        (plan_path(run, last), proposal.file.clone()),
                    ]);
                }
                ReviewStep::Approved { approval } => files.extend(
                    approval
                        .edited
                        .clone()
                        .map(|text| (plan_path(run, &format!("{last}-edited")), text)),
                ),
                _ => {}
            }
        }
    });
    let mut new = Vec::new();
    for (path, text) in files {
        if context.repo.file(tip, &path)?.is_none() {
            new.push((path, published(context, &text).into_bytes()));
        }
    }
    Ok(new)
}

/// The path of the team's approved plan, in which accepted tasks are ticked.
pub fn in_force(history: &History) -> Option<String> {
    let (cycle, proposal) = history.in_force()?;
    let edited = if cycle.review.approval.as_ref()?.edited.is_some() {
        "-edited"
    } else {
        ""
    };
    Some(plan_path(
        &history.run_spec.run,
        &format!("{}{edited}", proposal.version),
    ))
}

/// Once the human's edit is in `commit` under a name of its own, the version that they typed over gets its text back.
pub fn restore_typed_over(context: &RunContext, cycle: &TaskId, commit: &CommitId) -> Result<()> {
    let versions: Vec<_> = context.journal.read(|history| {
        let steps = history.lines_of(cycle).map(|line| line.record.entry.step());
        let version = |step: Option<&ReviewStep>| match step {
            Some(ReviewStep::Proposed { proposal }) => Some(proposal.version.clone()),
            _ => None,
        };
        steps.filter_map(version).collect()
    });
    let mut versions = versions.iter();
    versions.try_for_each(|version| restore(context, version, commit))
}

fn restore(context: &RunContext, version: &str, commit: &CommitId) -> Result<()> {
    let path = plan_path(&context.run_spec.run, version);
    let copy = plan_path(&context.run_spec.run, &format!("{version}-edited"));
    let on_disk = context.repo.root.join(&path);
    if let (Some(original), Some(kept), Ok(typed)) = (
        context.repo.file(commit, &path)?,
        context.repo.file(commit, &copy)?,
        fs::read(&on_disk),
    ) && published(context, &decode(&typed))
        .lines()
        .eq(decode(&kept).lines())
    {
        fs::write(on_disk, original).or_could_not(format!("put back {path}"))?;
    }
    Ok(())
}

fn spec_file(proposal: &PlanProposal) -> String {
    let mut text = proposal.submission.whole_spec();
    let map = proposal.submission.map();
    if !map.is_empty() {
        text += &format!("\n\n## Why each task is there\n\n- {}", map.join("\n- "));
    }
    format!(
        "<!-- autobots spec, format 1 -->\n*Spec {}, as the Planner wrote it.*\n\n{}\n",
        proposal.version,
        inert(&text)
    )
}

fn proposal_of(cycle: &TaskState) -> Result<&PlanProposal> {
    cycle
        .review
        .proposal
        .as_ref()
        .ok_or_else(|| Error::environment(format!("{} has no plan", cycle.task.id)))
}
