//! The Lead: it asks the rules what is next, has it done, and records the result. It remembers nothing else.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef, SupervisionEvent};

use super::assignment::{AssignmentId, Assignments};
use super::commit::{adoption, approval};
use super::context::{RunContext, UiEvent};
use super::messages::{HandOff, LeadMessage};
use super::roles::ruling;
use super::supervisor::{Child, Crash, Spawning};
use super::{TeamLinks, commit, plan_edits, replies, requests, task_hooks};
use crate::failpoint;
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;
use autobots_core::review::{NextAction, ReviewStep, RunEvent};
use autobots_journal::JournalEntry;

/// After this many panics in its own work for one task, the Lead fails too, so that its supervisor
/// slows it down and in the end gives up. Even the commit of a block may be what panics.
const OWN_CRASHES: u32 = 3;

/// The actor that drives a run. It has a model only to rule on disputes.
pub struct Lead {
    context: Arc<RunContext>,
    links: TeamLinks,
}

/// What the Lead is waiting for. After a restart it is rebuilt from the journal.
#[derive(Default)]
pub struct LeadState {
    own: Assignments,
    /// Its own work that has been decided on, and has no actor yet.
    to_start: Vec<(AssignmentId, BoxFuture<'static, LeadMessage>)>,
    own_crashes: BTreeMap<TaskId, u32>,
    awaited: BTreeMap<TaskId, AssignmentId>,
    /// The task for which the Lead is moving or measuring the branch, or running the user's hooks.
    /// Those go one at a time, and no work begins on the branch's tip meanwhile.
    branch_holder: Option<TaskId>,
}

impl LeadState {
    /// Stops waiting for `assignment`. False if it was no longer awaited.
    fn settle(&mut self, assignment: &AssignmentId) -> bool {
        let is_awaited = self.awaited.get(&assignment.task) == Some(assignment);
        if is_awaited {
            self.own.end(assignment);
            self.forget(&assignment.task);
        }
        is_awaited
    }

    fn forget(&mut self, task: &TaskId) {
        self.awaited.remove(task);
        self.branch_holder.take_if(|other| other == task);
    }

    fn start(
        &mut self,
        assignment: AssignmentId,
        work: impl Future<Output = LeadMessage> + Send + 'static,
    ) {
        self.awaited
            .insert(assignment.task.clone(), assignment.clone());
        self.to_start.push((assignment, work.boxed()));
    }

    fn start_exclusive(
        &mut self,
        assignment: AssignmentId,
        work: impl Future<Output = Result<Vec<JournalEntry>>> + Send + 'static,
    ) {
        self.branch_holder = Some(assignment.task.clone());
        let own = assignment.clone();
        self.start(
            assignment,
            work.map(|it| LeadMessage::BranchWorkDone(own, it)),
        );
    }
}

impl Child for Lead {
    fn spawn(&self, supervisor: ActorCell, crash: Option<String>) -> Spawning<'_> {
        async move {
            if crash.is_some() {
                self.context.journal.replay()?;
            }
            let lead = Self::new(&self.context, &self.links);
            let (actor, _) = Actor::spawn_linked(None, lead, (), supervisor).await?;
            let role = Role::Lead;
            let first = crash.map(|reason| LeadMessage::Restarted { role, reason });
            self.links.addresses.register(role, actor.get_cell());
            self.links
                .addresses
                .tell_lead(first.unwrap_or(LeadMessage::Look));
            Ok(actor.get_id())
        }
        .boxed()
    }

    fn restarts_after(&self, crash: &Crash) -> bool {
        self.links.restarts_after(Role::Lead, crash)
    }

    fn progress(&self) -> usize {
        self.context.journal.read(|history| history.committed.len())
    }
}

impl Actor for Lead {
    type Msg = LeadMessage;
    type State = LeadState;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<LeadMessage>,
        (): (),
    ) -> Result<LeadState, ActorProcessingErr> {
        Ok(LeadState::default())
    }

    async fn handle(
        &self,
        myself: ActorRef<LeadMessage>,
        message: LeadMessage,
        state: &mut LeadState,
    ) -> Result<(), ActorProcessingErr> {
        let recorded = match message {
            LeadMessage::Look => Ok(()),
            LeadMessage::Replied(assignment, reply) if state.settle(&assignment) => {
                if assignment.role == Role::Generator {
                    failpoint::pass("lead");
                }
                self.record(replies::entries(&assignment, *reply))
            }
            LeadMessage::BranchWorkDone(assignment, entries) if state.settle(&assignment) => {
                self.record(entries)
            }
            LeadMessage::Replied(assignment, _) | LeadMessage::BranchWorkDone(assignment, _) => {
                tracing::warn!(?assignment, "dropped an outdated reply");
                return Ok(());
            }
            LeadMessage::Restarted { role, reason } => self.note_restart(role, reason, state),
        };
        self.go_on(myself, state, recorded).await
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<LeadMessage>,
        event: SupervisionEvent,
        state: &mut LeadState,
    ) -> Result<(), ActorProcessingErr> {
        let SupervisionEvent::ActorFailed(actor, reason) = event else {
            return Ok(());
        };
        let crashed = state.own.end_actor(actor.get_id());
        let Some(assignment) = crashed.filter(|it| state.settle(it)) else {
            return Ok(());
        };
        let crashes = state
            .own_crashes
            .entry(assignment.task.clone())
            .or_default();
        *crashes += 1;
        if *crashes > OWN_CRASHES {
            return Err(reason);
        }
        let reason = reason.to_string();
        let warning = assignment.crash_warning(&reason);
        self.context.reporter.tell(UiEvent::Warning(warning));
        let journal = &self.context.journal;
        journal.replay()?;
        // The rules refuse this while a commit is on its way to the branch, which then simply goes on.
        let offered = journal.offer(assignment.interrupted(reason));
        self.go_on(myself, state, offered.map(drop)).await
    }
}

impl Lead {
    pub(super) fn new(context: &Arc<RunContext>, links: &TeamLinks) -> Self {
        Self {
            context: context.clone(),
            links: links.clone(),
        }
    }

    fn record(&self, entries: Result<Vec<JournalEntry>>) -> Result<()> {
        for entry in entries? {
            self.context.journal.record(entry)?;
        }
        Ok(())
    }

    /// Hands out all that can be done now. If `recorded` or that fails, it ends the run.
    async fn go_on(
        &self,
        myself: ActorRef<LeadMessage>,
        state: &mut LeadState,
        recorded: Result<()>,
    ) -> Result<(), ActorProcessingErr> {
        if let Err(error) = recorded.and_then(|()| self.advance(state)) {
            let _ = self.links.rested.send(Err(error));
            myself.stop(None);
            return Ok(());
        }
        for (assignment, work) in std::mem::take(&mut state.to_start) {
            let lead = myself.clone();
            let work = work.map(move |done| drop(lead.cast(done))).boxed();
            let stream = &self.links.stream;
            state
                .own
                .start(myself.get_cell(), stream, assignment, work)
                .await?;
        }
        Ok(())
    }

    fn next(&self) -> Vec<(AssignmentId, NextAction)> {
        self.context.journal.read(|history| {
            let actions = history.run.actions(self.context.jobs).into_iter();
            let named = actions.filter_map(|(task, action)| {
                let turn = history.run.get(&task)?.review.turn;
                let role = match action {
                    NextAction::Assign { role } => role,
                    _ => Role::Lead,
                };
                Some((AssignmentId { task, turn, role }, action))
            });
            named.collect()
        })
    }

    fn note_restart(&self, role: Role, reason: String, state: &mut LeadState) -> Result<()> {
        for (assignment, _) in self.next() {
            let task = assignment.task.clone();
            if role != Role::Lead
                && (role != assignment.role || state.branch_holder.as_ref() == Some(&task))
            {
                continue;
            }
            // The rules refuse this while a commit is on its way to the branch, which then simply goes on.
            let interrupted = AssignmentId { role, ..assignment }.interrupted(reason.clone());
            if self.context.journal.offer(interrupted)?.is_ok() {
                state.forget(&task);
            }
        }
        Ok(())
    }

    fn advance(&self, state: &mut LeadState) -> Result<()> {
        while self.hand_out(state)? {}
        if state.awaited.is_empty() {
            self.rest()
        } else {
            Ok(())
        }
    }

    /// Sets one thing going, and says whether there was one.
    fn hand_out(&self, state: &mut LeadState) -> Result<bool> {
        let context = self.context.clone();
        let branch_is_free = state.branch_holder.is_none();
        if branch_is_free {
            if let Some(owed) = context
                .journal
                .read(|history| task_hooks::owed(history, &context.resources.settings))
            {
                let assignment = owed.assignment.clone();
                state.start_exclusive(assignment, task_hooks::cross(context, owed).map(Ok));
                return Ok(true);
            }
            approval::in_advance(&context)?;
            let next = self.next();
            if next.is_empty() || next.iter().any(|(_, action)| *action == NextAction::Start) {
                plan_edits::take_up(&context)?;
            }
        }
        if context.plan_only
            && context
                .journal
                .read(|history| history.run.open_cycle().is_none())
        {
            return Ok(false);
        }
        let Some((assignment, action)) = self.next().into_iter().find(|(assignment, action)| {
            let needs_branch =
                builds_on_tip(action) || matches!(action, NextAction::AdvanceBranch { .. });
            !state.awaited.contains_key(&assignment.task) && (branch_is_free || !needs_branch)
        }) else {
            return Ok(false);
        };
        let addresses = self.links.addresses.clone();
        let own = assignment.clone();
        match action {
            _ if builds_on_tip(&action) && !adoption::strangers(&context)?.is_empty() => {
                let role = Role::Lead;
                state.start_exclusive(AssignmentId { role, ..assignment }, async move {
                    adoption::adopt(&context, &addresses, Some(own.task)).await
                });
            }
            NextAction::Start => {
                let started = RunEvent::Started {
                    base: context.tip()?,
                };
                context
                    .journal
                    .record(JournalEntry::decided(&assignment.task, started))?;
            }
            NextAction::Assign { role: Role::Lead } => state.start(assignment, async move {
                let reply = ruling::rule(&context, &own).await;
                LeadMessage::Replied(own, Box::new(reply.map(HandOff::Ruling)))
            }),
            NextAction::Assign { .. }
                if let Some(block) = context
                    .journal
                    .read(|history| plan_edits::open_question(history, &assignment.task)) =>
            {
                let role = Role::Lead;
                context
                    .journal
                    .record(assignment.entry(ReviewStep::Blocked { role, block }))?;
            }
            NextAction::Assign { .. } => {
                requests::send(&addresses, &context, own);
                state.awaited.insert(assignment.task.clone(), assignment);
            }
            NextAction::Commit => state.start_exclusive(assignment, async move {
                Ok(vec![commit::commit(&context, &own).await?])
            }),
            NextAction::AdvanceBranch { commit, parent } => {
                state.start_exclusive(assignment, async move {
                    commit::advance_branch(&context, &own, &commit, &parent).await
                });
            }
        }
        Ok(true)
    }

    fn rest(&self) -> Result<()> {
        self.context.budget.stop_clock()?;
        self.context.journal.read(|history| {
            let is_planned = self.context.plan_only
                && (history.run.open_cycle().is_none() || history.run.proposed().is_some());
            if self.context.waits && !history.run.is_finished() && !is_planned {
                self.context.reporter.tell(UiEvent::Waiting(history));
            } else {
                let _ = self.links.rested.send(Ok(()));
            }
        });
        Ok(())
    }
}

fn builds_on_tip(action: &NextAction) -> bool {
    matches!(
        action,
        NextAction::Start
            | NextAction::Commit
            | NextAction::Assign {
                role: Role::Generator
            }
    )
}
