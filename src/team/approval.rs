//! A plan's approval, and the files that each version of it leaves in the repo.

use std::fs;
use std::io::{ErrorKind, Read};
use std::path::Path;

use similar::TextDiff;

use super::crew::Crew;
use crate::error::{Context, Error, Result};
use crate::handoff::{CommitId, Proposal};
use crate::journal::{Entry, History, Journal};
use crate::plan::{self, Plan, TaskId};
use crate::review::{Approval, Kind, Outcome, Status, Step, TaskState};
use crate::text::markdown::inert;
use crate::text::{Redactor, clip, decode, headline, listed, pattern, restore_redacted};
use crate::trail::{plan_path, spec_path};

const LONGEST_EDIT: usize = 96 * 1024;

/// With `--yes`, approves a plan that the Plan-Critic has accepted.
pub fn in_advance(crew: &Crew) -> Result<()> {
    let entry = crew.journal.read(|history| {
        let cycle = history
            .run
            .proposed()
            .filter(|cycle| cycle.review.outcome() == Some(&Outcome::Proposed { waived: false }))?;
        let is_wanted = crew.approves(cycle)
            || history
                .wishes
                .get(&cycle.task.id)
                .is_some_and(|wish| wish.approves);
        let is_shown = cycle.status() == Status::Blocked;
        (is_wanted && !crew.plan_only).then(|| approving(history, cycle, is_shown, true))
    });
    // The rules refuse this while the plan's commit is landing, and take it just after.
    entry.map_or(Ok(()), |entry| crew.journal.offer(entry?).map(drop))
}

/// `may_be_edited` once the plan's file is in the worktree.
pub fn approving(
    history: &History,
    cycle: &TaskState,
    may_be_edited: bool,
    unseen: bool,
) -> Result<Entry> {
    let proposal = proposal_of(cycle)?;
    let path = history
        .charter
        .worktree
        .join(plan_path(&history.charter.run, &proposal.version));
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
    Ok(Entry::stepped(
        &cycle.task.id,
        cycle.review.turn,
        None,
        Step::Approved { approval },
    ))
}

/// The text of the proposal's file, if the human has changed it.
fn typed_over(path: &Path, proposal: &Proposal) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    let read = crate::bounded::open(path)
        .and_then(|file| file.take(plan::MAX_BYTES + 1).read_to_end(&mut bytes));
    match read {
        Ok(_) => Ok(Some(unredacted(&decode(&bytes), proposal)?)
            .filter(|text| !text.lines().eq(proposal.file.lines()))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).or_could_not(format!("read {}", path.display())),
    }
}

/// If `entry` is a reply to a plan whose file the human has edited, keeps the edit and makes it a part of the reply.
pub fn with_edit(journal: &Journal, entry: Entry) -> Result<Entry> {
    let (Some(task), Some(Step::Answered { text: reply })) = (entry.task(), entry.step()) else {
        return Ok(entry);
    };
    let proposed = journal.read(|history| {
        let review = &history.run.get(task)?.review;
        let proposal = review.proposal.clone()?;
        let path = plan_path(&history.charter.run, &proposal.version);
        Some((review.turn, history.charter.worktree.join(path), proposal))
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
    journal.record(Entry::TypedOver {
        task: task.clone(),
        text,
    })?;
    Ok(Entry::stepped(
        task,
        turn,
        None,
        Step::Answered { text: reply },
    ))
}

/// The plan's file is committed, and so redacted. The roles must get what it stands for.
fn unredacted(typed: &str, proposal: &Proposal) -> Result<String> {
    restore_redacted(typed, &proposal.file).map_err(|line| {
        Error::input(format!(
            "it is not clear what {} stands for in this line of the plan: {}",
            Redactor::MARK,
            headline(&line, 200)
        ))
        .hint("Write the value out in that line, and answer again. It is redacted when the plan is committed.")
    })
}

/// A file of the team's plans, as it is committed. It has as many lines as `text`.
fn published(crew: &Crew, text: &str) -> String {
    let text = crew.journal.redactor().redact_by_line(text);
    let quotes_a_private_goal = crew.charter.place.stays_private();
    let Some((goal, tasks)) = text.split_once("\n## ").filter(|_| quotes_a_private_goal) else {
        return text;
    };
    let hidden = format!("> {}", Redactor::MARK);
    format!(
        "{}\n## {tasks}",
        pattern!(r"(?m)^> .+$").replace_all(goal, hidden)
    )
}

/// Refuses an edit that would otherwise be passed over in silence.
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
                state.review.kind != Kind::Build
            }
        })
    };
    match plan.tasks.iter().find(|task| !task.done && is_taken(&task.id)) {
        Some(task) => Err(Error::input(format!("the id {} belongs to something that is finished, and that stands", task.id))
            .hint("Tick that task in the plan's file, or give it a new id to have more built. Then approve again.")),
        None => Ok(()),
    }
}

/// What the human's edit did, in a line for the memory.
pub fn edit_in_brief(cycle: &TaskState, approval: &Approval) -> Option<String> {
    approval.edited.as_ref()?;
    let lines = |plan: &Plan| -> Vec<String> {
        let open = plan.tasks.iter().filter(|task| !task.done);
        open.flat_map(|task| [&task.title].into_iter().chain(&task.examples))
            .map(|line| headline(line, 100))
            .collect()
    };
    let proposed = plan::parse(proposal_of(cycle).ok()?.file.as_bytes(), "").ok()?;
    let (old, new) = (lines(&proposed), lines(&approval.plan));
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

/// Each version that the branch lacks. None is ever written again.
pub fn versions(crew: &Crew, cycle: &TaskId, tip: &CommitId) -> Result<Vec<(String, Vec<u8>)>> {
    let (run, mut files) = (&crew.charter.run, Vec::new());
    crew.journal.read(|history| {
        let mut last = "";
        for line in history.lines_of(cycle) {
            let entry = &line.record.entry;
            if let Entry::TypedOver { text, .. } = entry {
                files.push((plan_path(run, &format!("{last}-edited")), text.clone()));
            }
            let Some(step) = entry.step() else { continue };
            match step {
                Step::Proposed { proposal } => {
                    last = &proposal.version;
                    files.extend([
                        (spec_path(run, last), spec_file(proposal)),
                        (plan_path(run, last), proposal.file.clone()),
                    ]);
                }
                Step::Approved { approval } => files.extend(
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
        if crew.repo.file(tip, &path)?.is_none() {
            new.push((path, published(crew, &text).into_bytes()));
        }
    }
    Ok(new)
}

/// The file that acceptances tick.
pub fn in_force(history: &History) -> Option<String> {
    let (cycle, proposal) = history.in_force()?;
    let edited = if cycle.review.approval.as_ref()?.edited.is_some() {
        "-edited"
    } else {
        ""
    };
    Some(plan_path(
        &history.charter.run,
        &format!("{}{edited}", proposal.version),
    ))
}

/// Once the human's edit is in `commit` under a name of its own, the version that they typed over gets its text back.
pub fn restore_typed_over(crew: &Crew, cycle: &TaskId, commit: &CommitId) -> Result<()> {
    let versions: Vec<_> = crew.journal.read(|history| {
        let steps = history.lines_of(cycle).map(|line| line.record.entry.step());
        let version = |step: Option<&Step>| match step {
            Some(Step::Proposed { proposal }) => Some(proposal.version.clone()),
            _ => None,
        };
        steps.filter_map(version).collect()
    });
    let mut versions = versions.iter();
    versions.try_for_each(|version| restore(crew, version, commit))
}

fn restore(crew: &Crew, version: &str, commit: &CommitId) -> Result<()> {
    let (path, copy) = (
        plan_path(&crew.charter.run, version),
        plan_path(&crew.charter.run, &format!("{version}-edited")),
    );
    let on_disk = crew.repo.root.join(&path);
    if let (Some(original), Some(kept), Ok(typed)) = (
        crew.repo.file(commit, &path)?,
        crew.repo.file(commit, &copy)?,
        fs::read(&on_disk),
    ) && published(crew, &decode(&typed))
        .lines()
        .eq(decode(&kept).lines())
    {
        fs::write(on_disk, original).or_could_not(format!("put back {path}"))?;
    }
    Ok(())
}

fn spec_file(proposal: &Proposal) -> String {
    let (mut text, map) = (proposal.submission.whole_spec(), proposal.submission.map());
    if !map.is_empty() {
        text += &format!("\n\n## Why each task is there\n\n- {}", map.join("\n- "));
    }
    format!(
        "<!-- autobots spec, format 1 -->\n*Spec {}, as the Planner wrote it.*\n\n{}\n",
        proposal.version,
        inert(&text)
    )
}

fn proposal_of(cycle: &TaskState) -> Result<&Proposal> {
    cycle
        .review
        .proposal
        .as_ref()
        .ok_or_else(|| Error::environment(format!("{} has no plan", cycle.task.id)))
}
