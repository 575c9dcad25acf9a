//! The team's part of the supervision tree.
//!
//! ```text
//! root ─┬─ team ─┬─ Lead ── its rulings and commits
//!       │        └─ Planner, Plan-Critic, Generator, Verifier, Evaluator ── an assignment for each task
//!       └─ watchers ── commit, inbox, stuck tool, tail
//! ```
//!
//! The Lead asks the rules what is next, and hands that to a role. [`messages`] has all that they
//! say to each other.

pub mod addresses;
pub mod assignment;
pub mod commit;
pub mod context;
mod lead;
pub mod messages;
pub mod plan_edits;
mod replies;
mod requests;
mod role;
pub mod roles;
pub mod supervisor;
pub mod task_hooks;

use std::sync::Arc;

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use addresses::ActorAddresses;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;
use autobots_host::activity::ActivityStream;
use commit::adoption;
use context::{Reporter, RunContext, UiEvent};
use lead::Lead;
use messages::{LeadMessage, VerifierQuery};
use role::RoleActor;
use roles::critic::Critic;
use roles::evaluator::Evaluator;
use roles::generator::Generator;
use roles::planner::Planner;
use roles::verifier::VerifierRole;
use supervisor::{Crash, Supervisor};

/// After this many crashes of one actor, with nothing committed between them, the run ends. The rules
/// block a task well before that, so it is reached only when the Lead cannot even do that.
const HOPELESS: u32 = 6;
const REPORT_IT: &str = "This is a fault in Autobots. Please report it.";

/// The Lead and the roles, under their supervisor. Dropping it ends them and all their work.
pub struct Team {
    supervisor: Supervisor,
    links: TeamLinks,
    rests: UnboundedReceiver<Result<()>>,
}

/// How an actor of the team reaches the others, the human and the run.
#[derive(Clone)]
struct TeamLinks {
    addresses: ActorAddresses,
    reporter: Arc<dyn Reporter>,
    stream: ActivityStream,
    /// Told when the team has nothing left to do, or cannot go on.
    rested: UnboundedSender<Result<()>>,
}

impl TeamLinks {
    fn restarts_after(&self, role: Role, crash: &Crash) -> bool {
        if crash.count >= HOPELESS {
            self.give_up(format!("the {role} keeps failing: {}", crash.reason));
            return false;
        }
        self.reporter.tell(UiEvent::Warning(crash.warning(role)));
        true
    }

    fn give_up(&self, why: String) {
        let _ = self
            .rested
            .send(Err(Error::environment(why).hint(REPORT_IT)));
    }
}

impl Team {
    /// Starts the five roles below `root`. The Lead joins them in [`Self::work`], once there is a journal.
    pub async fn start(
        root: &Supervisor,
        addresses: &ActorAddresses,
        reporter: &Arc<dyn Reporter>,
        stream: &ActivityStream,
    ) -> Self {
        let (rested, rests) = mpsc::unbounded_channel();
        let links = TeamLinks {
            addresses: addresses.clone(),
            reporter: reporter.clone(),
            stream: stream.clone(),
            rested,
        };
        let own = links.clone();
        let never_restart = move |crash: &Crash| {
            own.give_up(format!("the team's supervisor stopped: {}", crash.reason));
            false
        };
        let supervisor = root.add_supervisor(never_restart).await;
        supervisor.add(RoleActor::<Planner>::new(&links)).await;
        supervisor.add(RoleActor::<Critic>::new(&links)).await;
        supervisor.add(RoleActor::<Generator>::new(&links)).await;
        supervisor.add(RoleActor::<VerifierRole>::new(&links)).await;
        supervisor.add(RoleActor::<Evaluator>::new(&links)).await;
        Self {
            supervisor,
            links,
            rests,
        }
    }

    /// Lets the Lead work until the run is finished and checked, or cannot go on.
    pub async fn work(mut self, context: &Arc<RunContext>) -> Result<()> {
        let _clock = ClockStopper(context);
        let addresses = self.links.addresses.clone();
        let look_ahead = VerifierQuery::LookAhead {
            context: context.clone(),
            addresses: addresses.clone(),
        };
        addresses.tell_verifier(None, look_ahead);
        self.supervisor.add(Lead::new(context, &self.links)).await;
        let result = loop {
            let rested = self.rests.recv().await.expect("`links` holds a sender");
            // An answer or a replan can bring more work during the final check.
            let goes_on = rested.is_ok() && !context.plan_only;
            let concluded = tokio::select! {
                biased;
                _ = context.journal.until(|history| history.run.next()), if goes_on => continue,
                concluded = conclude(context, &addresses, rested) => concluded,
            };
            // The plan may have been edited meanwhile.
            match concluded.and_then(|()| Ok(goes_on && plan_edits::take_up(context)?)) {
                Ok(true) => addresses.tell_lead(LeadMessage::Look),
                result => break result.map(drop),
            }
        };
        let hooks = task_hooks::end(context, result);
        self.links.stream.scope(Role::Lead, None, hooks).await
    }
}

/// Records the time worked, also when the run is stopped in the middle of a step.
struct ClockStopper<'a>(&'a RunContext);

impl Drop for ClockStopper<'_> {
    fn drop(&mut self) {
        let _ = self.0.budget.stop_clock();
    }
}

/// Records the user's last commits, and has the Verifier make the final check.
async fn conclude(
    context: &Arc<RunContext>,
    addresses: &ActorAddresses,
    rested: Result<()>,
) -> Result<()> {
    rested?;
    for entry in adoption::adopt(context, addresses, None).await? {
        context.journal.record(entry)?;
    }
    let query = |answer| VerifierQuery::FinalCheck {
        context: context.clone(),
        answer,
    };
    match addresses.ask_verifier(None, query).await? {
        Some(concluded) => context.journal.record(concluded),
        None => Ok(()),
    }
}
