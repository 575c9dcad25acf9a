//! Takes the Generator's hand-off: checks it, takes the clone's files, and runs the repo's hooks on them.

use super::left_out::LeftOut;
use crate::agent::{Desk, Refusal};
use crate::error::{Cause, Error};
use crate::handoff::{Block, Candidate, CommitId, Completion, SkipProposal, TreeId, said};
use crate::journal::{History, Remark};
use crate::model::{ToolCall, ToolSpec};
use crate::review::{Kind, Status, Step, TaskState};
use crate::team::crew::Crew;
use crate::team::{leaks, responses};
use crate::text::headline;
use crate::tools::{Toolbox, arguments, spec_of};
use crate::verify::Hooked;
use crate::workspace::Workspace;

const COMPLETE_TASK: &str = "complete_task";
/// A rejection costs no round, so it needs a cap of its own.
const HOOK_REJECTIONS: u32 = 5;
/// Likewise for work that holds a secret.
const LEAKS: u32 = 3;

pub struct CompletionDesk<'a> {
    crew: &'a Crew,
    base: &'a CommitId,
    rejections: u32,
    leaks: u32,
    left_out: LeftOut,
    /// A note went with a result of this turn, so the Generator has yet to read it.
    has_unread_note: bool,
}

impl Desk for CompletionDesk<'_> {
    type HandOff = Step;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![
            spec_of::<Completion>(COMPLETE_TASK),
            spec_of::<SkipProposal>("propose_skip"),
        ]
    }

    async fn note_on(&mut self, call: &ToolCall, toolbox: &Toolbox<'_>) -> Option<String> {
        let note = self.left_out.after(call, toolbox).await;
        self.has_unread_note |= note.is_some();
        note
    }

    async fn keep(&mut self, toolbox: &Toolbox<'_>) -> Result<Option<CommitId>, Error> {
        self.has_unread_note = false;
        let kept = self.crew.charter.work_ref(&toolbox.seat.task);
        super::keep_unfinished(self.crew, toolbox.workspace, &kept, self.base).await
    }

    async fn take(&mut self, call: &ToolCall, toolbox: &Toolbox<'_>) -> Result<Step, Refusal> {
        if call.name != COMPLETE_TASK {
            let SkipProposal { reason } = arguments(call)?;
            said("reason", &reason)?;
            return Ok(Step::SkipProposed { reason });
        }
        let (crew, seat, workspace) = (self.crew, toolbox.seat, toolbox.workspace);
        let completion = seat.view(|history, state| vetted(arguments(call)?, history, state))?;
        crew.kit.policy.admit_check(&completion.check_command)?;
        if std::mem::take(&mut self.has_unread_note) {
            return Err(Refusal::NotYet(format!(
                "Not handed off: an earlier result of this turn names files that would be left out. \
                 This costs no round. Read it, then call {COMPLETE_TASK} again."
            )));
        }
        let taken = super::take_files(crew, workspace).await?;
        let (tree, dropped) = taken.map_err(|error| match error.halts_the_run() {
            true => Refusal::Fault(error),
            false => format!("Your files could not be taken: {}.", error.message).into(),
        })?;
        if !dropped.is_empty() {
            seat.remark(Remark::Dropped(dropped))?;
        }
        let subject = completion
            .commit_subject
            .clone()
            .filter(|subject| !subject.trim().is_empty());
        let subject =
            message(&subject.unwrap_or_else(|| seat.view(|_, state| state.task.title.clone())));
        let (tree, message) = self.hooked(tree, subject, toolbox).await?;

        let commit = crew
            .verifier
            .trees
            .commit(&tree, self.base, "The Generator's work")
            .await?;
        crew.repo
            .keep(&crew.charter.work_ref(&seat.task), Some(&commit))
            .await?;
        crew.repo
            .require_checkable(self.base, &commit)
            .map_err(|error| match (error.cause, &error.hint) {
                (Cause::Input, Some(hint)) => {
                    format!("Too large: {}. {hint}", error.message).into()
                }
                _ => Refusal::Fault(error),
            })?;
        self.require_no_secret(&commit, &completion).await?;
        let own_run = toolbox
            .runs
            .iter()
            .rev()
            .find(|run| run.command.contains(completion.check_command.trim()))
            .cloned();
        let tree = crew.code_of(&commit).await?;
        Ok(Step::HandedOff {
            work: Candidate {
                completion,
                base: self.base.clone(),
                commit,
                tree,
                message,
                own_run,
            },
        })
    }
}

impl<'a> CompletionDesk<'a> {
    pub async fn new(crew: &'a Crew, base: &'a CommitId, workspace: &Workspace) -> Self {
        Self {
            crew,
            base,
            rejections: 0,
            leaks: 0,
            left_out: LeftOut::after_setup(workspace).await,
            has_unread_note: false,
        }
    }

    async fn require_no_secret(
        &mut self,
        commit: &CommitId,
        completion: &Completion,
    ) -> Result<(), Refusal> {
        let check = &completion.check_command;
        let Some(places) = leaks::find(self.crew, self.base, commit, check).await? else {
            return Ok(());
        };
        self.leaks += 1;
        if self.leaks == LEAKS {
            return Err(Refusal::Blocked(leaks::block(&places)));
        }
        Err(Refusal::NotYet(format!(
            "Not handed off: a real secret of the user's is in {places}, as it is or encoded. This costs no round. \
             Take it out, and have the code read it from its variable, or use a made-up value. If it has no variable yet, \
             call report_blocked and ask for `autobots team secret NAME`. Otherwise call {COMPLETE_TASK} again."
        )))
    }

    async fn hooked(
        &mut self,
        tree: TreeId,
        subject: String,
        toolbox: &Toolbox<'_>,
    ) -> Result<(TreeId, String), Refusal> {
        let crew = self.crew;
        let Some(hooks) = &crew.hooks else {
            return Ok((tree, subject));
        };
        let (baseline, may_change) = (crew.baseline(), |path: &str| {
            crew.territory.may_change(path)
        });
        match crew
            .verifier
            .hook(
                (hooks, &crew.charter.start),
                &baseline,
                self.base,
                &tree,
                &subject,
                may_change,
            )
            .await?
        {
            Hooked::Passed {
                tree: hooked,
                message,
            } => {
                if hooked != tree {
                    toolbox.seat.remark(Remark::HooksChanged(
                        crew.repo.changed_between(&tree, &hooked)?,
                    ))?;
                }
                Ok((hooked, message))
            }
            Hooked::Rejected(run) => {
                let run = crew.verifier.masked(self.base, run)?;
                toolbox.seat.remark(Remark::HooksRejected(run.clone()))?;
                self.rejections += 1;
                if self.rejections == HOOK_REJECTIONS {
                    return Err(Refusal::Blocked(Block::new(
                        format!(
                            "The repo's commit hooks rejected the work {HOOK_REJECTIONS} times. The last time: {}",
                            headline(&run.output, 400)
                        ),
                        "Do the hooks pass for you on a small change? If not, mend them. If so, what should the team do differently?",
                    ).recommending("Try a small commit of your own, and reply with what you saw.")));
                }
                Err(Refusal::NotYet(format!(
                    "Not handed off: the repo's commit hooks rejected your work. This costs no round.\n{run}\n\
                     Mend what they name, then call {COMPLETE_TASK} again. If they object to the message, set `commit_subject`."
                )))
            }
        }
    }
}

/// A title too long for a subject line is cut at a word, and given whole below it.
fn message(title: &str) -> String {
    let mut lines = vec![String::new()];
    for word in headline(title, 2000).split(' ') {
        match lines.last_mut() {
            Some(line) if line.is_empty() => line.push_str(word),
            Some(line) if line.chars().count() + word.chars().count() < 72 => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.to_owned()),
        }
    }
    match &lines[..] {
        [subject] => subject.clone(),
        _ => format!("{}…\n\n{}", lines[0], lines.join("\n")),
    }
}

/// Refuses what the schema cannot, and drops what has no effect.
fn vetted(
    mut completion: Completion,
    history: &History,
    state: &TaskState,
) -> Result<Completion, String> {
    said("summary", &completion.summary)?;
    said("check_command", &completion.check_command)?;
    responses::vet(&mut completion.responses, state)?;

    // Tasks stay covered from round to round unless the Generator says otherwise.
    let earlier = || {
        history
            .run
            .covered_by(state)
            .iter()
            .map(|other| other.task.id.clone())
            .collect()
    };
    let mut covers = Vec::new();
    for id in completion.covers.take().unwrap_or_else(earlier) {
        let other = history
            .find(id.as_str())
            .filter(|other| other.review.kind == Kind::Build)
            .ok_or_else(|| format!("`covers` names `{id}`, which is not in the plan."))?;
        match other.status() {
            Status::Pending if !covers.contains(&other.task.id) => {
                covers.push(other.task.id.clone())
            }
            Status::Blocked => {
                return Err(format!(
                    "`covers` names {id}, which is blocked and waits for the human."
                ));
            }
            _ => {}
        }
    }
    completion.covers = (!covers.is_empty()).then_some(covers);
    Ok(completion)
}
