//! Takes the Generator's hand-off: checks it, takes the clone's files, and runs the repo's git hooks on them.

use super::left_out::LeftOut;
use super::{look, scope};
use crate::team::commit::leaks;
use crate::team::context::RunContext;
use crate::team::messages::GeneratorHandOff;
use crate::team::roles::responses;
use autobots_agent::tools::{Toolbox, arguments, spec_of};
use autobots_agent::{CallRefusal, HandOffHandler};
use autobots_core::error::{Cause, Error};
use autobots_core::handoff::{Block, Candidate, CommitId, Completion, SkipProposal, TreeId, said};
use autobots_core::review::{ReviewKind, TaskState, TaskStatus};
use autobots_core::text::headline;
use autobots_journal::{History, Remark};
use autobots_model::{ToolCall, ToolSpec};
use autobots_verify::GitHookOutcome;
use autobots_workspace::Workspace;

const COMPLETE_TASK: &str = "complete_task";
/// The task is blocked when the git hooks have rejected it this often. A rejection costs
/// no round, so it needs its own cap.
const HOOK_REJECTIONS: u32 = 5;
/// The task is blocked when this many hand-offs have held a secret. Those cost no round either.
const LEAKS: u32 = 3;

/// Answers the Generator's `complete_task` and `propose_skip` calls, and makes a candidate of work that it accepts.
pub struct CompletionHandler<'a> {
    context: &'a RunContext,
    base: &'a CommitId,
    is_errand: bool,
    rejections: u32,
    leaks: u32,
    was_asked_about_scope: bool,
    left_out: LeftOut,
    /// Whether a result of this turn came with a note on left-out files, which the Generator has yet to read.
    has_unread_note: bool,
}

impl HandOffHandler for CompletionHandler<'_> {
    type HandOff = GeneratorHandOff;

    fn tools(&self) -> Vec<ToolSpec> {
        let complete = spec_of::<Completion>(COMPLETE_TASK);
        vec![
            if self.is_errand {
                look::with_show(complete)
            } else {
                complete
            },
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
        let kept = self.context.run_spec.work_ref(&toolbox.agent.task);
        super::keep_unfinished(self.context, toolbox.workspace, &kept, self.base).await
    }

    fn changed_in(&self, files: &CommitId) -> Option<Vec<String>> {
        self.context.repo.changed_paths(self.base, files).ok()
    }

    async fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> Result<GeneratorHandOff, CallRefusal> {
        if call.name != COMPLETE_TASK {
            let SkipProposal { reason } = arguments(call)?;
            said("reason", &reason)?;
            return Ok(GeneratorHandOff::SkipProposed { reason });
        }
        let context = self.context;
        let agent = toolbox.agent;
        let workspace = toolbox.workspace;
        let (call, show) = if self.is_errand {
            look::take_show(call)?
        } else {
            (call.clone(), None)
        };
        show.iter()
            .try_for_each(|command| context.resources.policy.admit_check(command))?;
        let completion = agent.view(|history, state| vetted(arguments(&call)?, history, state))?;
        context
            .resources
            .policy
            .admit_check(&completion.check_command)?;
        if std::mem::take(&mut self.has_unread_note) {
            return Err(CallRefusal::NotYet(format!(
                "Not handed off: an earlier result of this turn names files that would be left out. \
                 This costs no round. Read it, then call {COMPLETE_TASK} again."
            )));
        }
        let taken = super::take_files(context, workspace).await?;
        let (tree, dropped) = taken.map_err(|error| {
            if error.halts_the_run() {
                CallRefusal::Fault(error)
            } else {
                format!("Your files could not be taken: {}.", error.message).into()
            }
        })?;
        if !dropped.is_empty() {
            agent.remark(Remark::Dropped(dropped))?;
        }
        let subject = completion
            .commit_subject
            .clone()
            .filter(|subject| !subject.trim().is_empty());
        let subject =
            message(&subject.unwrap_or_else(|| agent.view(|_, state| state.task.title.clone())));
        let (tree, message) = self.hooked(tree, subject, toolbox).await?;

        let commit = context
            .trees
            .commit(&tree, self.base, "The Generator's work")
            .await?;
        context
            .repo
            .keep(&context.run_spec.work_ref(&agent.task), Some(&commit))
            .await?;
        context
            .repo
            .require_checkable(self.base, &commit)
            .map_err(|error| match (error.cause, &error.hint) {
                (Cause::Input, Some(hint)) => {
                    format!("Too large: {}. {hint}", error.message).into()
                }
                _ => CallRefusal::Fault(error),
            })?;
        self.require_no_secret(&commit, &completion).await?;
        let unasked = self.question_scope(&commit, &completion, toolbox)?;
        let own_run = toolbox
            .runs
            .iter()
            .rev()
            .find(|run| run.command.contains(completion.check_command.trim()))
            .cloned();
        let tree = context.code_of(&commit).await?;
        Ok(GeneratorHandOff::Work(Box::new(Candidate {
            completion,
            base: self.base.clone(),
            look: look::demo(context, agent, &commit, show),
            commit,
            tree,
            message,
            own_run,
            unasked,
        })))
    }
}

impl<'a> CompletionHandler<'a> {
    pub async fn new(
        context: &'a RunContext,
        base: &'a CommitId,
        workspace: &Workspace,
        is_errand: bool,
    ) -> Self {
        Self {
            context,
            base,
            is_errand,
            rejections: 0,
            leaks: 0,
            was_asked_about_scope: false,
            left_out: LeftOut::after_setup(workspace).await,
            has_unread_note: false,
        }
    }

    /// What the work changes beyond its task. Anything grave is sent back once, at no cost.
    fn question_scope(
        &mut self,
        commit: &CommitId,
        completion: &Completion,
        toolbox: &Toolbox<'_>,
    ) -> Result<Vec<String>, CallRefusal> {
        let agent = toolbox.agent;
        let found = scope::beyond_task(self.context, agent, completion, (self.base, commit))?;
        let known = agent.view(|_, state| {
            Vec::from_iter(
                state
                    .review
                    .work
                    .iter()
                    .flat_map(|work| work.unasked.clone()),
            )
        });
        if found.grave.iter().any(|it| !known.contains(it))
            && !std::mem::replace(&mut self.was_asked_about_scope, true)
        {
            return Err(CallRefusal::NotYet(format!(
                "Not handed off: the task does not ask for this.\n- {}\nThis costs no round. Put it back, unless the task needs it. \
                 What stays becomes a question for the user, so say why in your summary. Then call {COMPLETE_TASK} again.",
                found.grave.join("\n- ")
            )));
        }
        Ok(found.grave.into_iter().chain(found.outside_paths).collect())
    }

    async fn require_no_secret(
        &mut self,
        commit: &CommitId,
        completion: &Completion,
    ) -> Result<(), CallRefusal> {
        let check = &completion.check_command;
        let Some(places) = leaks::find(self.context, self.base, commit, check).await? else {
            return Ok(());
        };
        self.leaks += 1;
        if self.leaks == LEAKS {
            return Err(CallRefusal::Blocked(leaks::block(&places)));
        }
        Err(CallRefusal::NotYet(format!(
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
    ) -> Result<(TreeId, String), CallRefusal> {
        let context = self.context;
        let Some(hooks) = &context.git_hooks else {
            return Ok((tree, subject));
        };
        let baseline = context.baseline();
        let may_change = |path: &str| context.territory.may_change(path);
        match context
            .verifier
            .run_git_hooks(
                (hooks, &context.run_spec.start),
                &baseline,
                self.base,
                &tree,
                &subject,
                may_change,
            )
            .await?
        {
            GitHookOutcome::Passed {
                tree: hooked,
                message,
            } => {
                if hooked != tree {
                    toolbox.agent.remark(Remark::HooksChanged(
                        context.repo.changed_between(&tree, &hooked)?,
                    ))?;
                }
                Ok((hooked, message))
            }
            GitHookOutcome::Rejected(run) => {
                toolbox.agent.remark(Remark::HooksRejected(run.clone()))?;
                self.rejections += 1;
                if self.rejections == HOOK_REJECTIONS {
                    return Err(CallRefusal::Blocked(Block::new(
                        format!(
                            "The repo's commit hooks rejected the work {HOOK_REJECTIONS} times. The last time: {}",
                            headline(&run.output, 400)
                        ),
                        "Do the hooks pass for you on a small change? If not, mend them. If so, what should the team do differently?",
                    ).recommending("Try a small commit of your own, and reply with what you saw.")));
                }
                Err(CallRefusal::NotYet(format!(
                    "Not handed off: the repo's commit hooks rejected your work. This costs no round.\n{run}\n\
                     Mend what they name, then call {COMPLETE_TASK} again. If they object to the message, set `commit_subject`."
                )))
            }
        }
    }
}

/// The commit message for `title`. One too long for a subject line is cut at a word, and given whole below it.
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

/// Checks in a completion what its schema cannot, and drops the parts that have no effect.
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
            .filter(|other| other.review.kind == ReviewKind::Build)
            .ok_or_else(|| format!("`covers` names `{id}`, which is not in the plan."))?;
        match other.status() {
            TaskStatus::Pending if !covers.contains(&other.task.id) => {
                covers.push(other.task.id.clone())
            }
            TaskStatus::Blocked => {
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
