//! Pauses a role until the human allows it to go on.

use std::sync::Mutex;
use std::time::Duration;

use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;
use autobots_host::activity::outage::LONGEST_OUTAGE;
use autobots_host::activity::{Heartbeat, PAUSE, WaitReason, track};
use autobots_host::power;
use autobots_journal::{Ask, AskId, History, Journal, JournalEntry, PermissionRequest, Settlement};

/// Puts a role's question in the human's inbox, and waits for the answer.
pub struct Asker<'a> {
    pub journal: &'a Journal,
    pub task: &'a TaskId,
    pub role: Role,
    /// Whether the team may wait for the human.
    pub waits: bool,
    /// The first ask that this process can have made.
    pub first: AskId,
}

/// Takes an ask out of the inbox once nothing waits for it, however the wait ends.
struct Open<'a>(&'a Asker<'a>, AskId);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let Self(asker, id) = *self;
        let is_open = asker
            .journal
            .read(|history| history.open_asks().any(|state| state.id == id));
        if is_open && let Err(error) = asker.lapse(id) {
            tracing::warn!(%error, "an ask stays in the inbox");
        }
    }
}

impl Asker<'_> {
    /// Returns once the ask is approved or has lapsed. Otherwise the error pauses the run.
    pub async fn ask(&self, ask: Ask) -> Result<()> {
        let id = self.open(&ask)?;
        let why = ask.to_string();
        let (on, lapses_after) = match ask {
            Ask::Limit {
                retry_secs: Some(secs),
                ..
            } => (WaitReason::RateLimit, Duration::from_secs(secs)),
            _ => (WaitReason::Approval, Duration::MAX),
        };
        // A limit that ends by itself needs no human, but a script should not hang for days.
        if !self.waits && lapses_after > LONGEST_OUTAGE {
            return Err(Error::pause(format!("The run is paused. {why}")));
        }
        let settled = || {
            self.journal
                .until(|history| history.ask(id)?.settlement.clone())
        };
        let wait = async {
            let lapses = async {
                tokio::select! {
                    _ = settled() => false,
                    () = power::pause(lapses_after), if on == WaitReason::RateLimit => true,
                }
            };
            if Heartbeat::current()
                .waiting(on, &format!("{id}: {why}"), lapses)
                .await
            {
                self.lapse(id)?;
            }
            match settled().await {
                Settlement::Denied => Err(Error::pause(
                    "The run has stopped, as you asked. `autobots team resume` asks again.",
                )),
                Settlement::Approved
                | Settlement::ApprovedForRun
                | Settlement::Replied(_)
                | Settlement::Lapsed => Ok(()),
            }
        };
        track(PAUSE, &why, wait, |result| (result.is_ok(), String::new())).await
    }

    /// Asks the human to permit one call. It waits until the deadline at most, and never pauses the run.
    pub async fn permit(&self, permit: PermissionRequest) -> Result<Settlement> {
        let deadline = Duration::from_secs(permit.secs);
        let call = permit.call.clone();
        let entry = JournalEntry::Asked {
            task: self.task.clone(),
            role: self.role,
            ask: Ask::Permission(permit),
        };
        let id = AskId::of_line(self.journal.record_numbered(entry)?);
        let open = Open(self, id);
        let settlement = |history: &History| history.ask(id)?.settlement.clone();
        let answer = tokio::time::timeout(deadline, self.journal.until(settlement));
        let _ = Heartbeat::current()
            .waiting(WaitReason::Approval, &format!("{id}: {call}"), answer)
            .await;
        drop(open);
        Ok(self.journal.read(settlement).unwrap_or(Settlement::Lapsed))
    }

    /// Returns once the human has answered each question of the interview.
    pub async fn await_answers(&self) -> Result<()> {
        if !self.waits {
            return Err(Error::pause("The Planner has questions for you."));
        }
        self.journal
            .until(|history| history.open_questions().next().is_none().then_some(()))
            .await;
        Ok(())
    }

    /// Takes back what an earlier process asked, now that there is no need of an answer.
    pub fn withdraw(&self) -> Result<()> {
        let moot: Vec<AskId> = self.journal.read(|history| {
            // What this process has asked still has someone waiting, while a subagent or its parent works on.
            let moot = history
                .open_asks()
                .filter(|state| state.question().is_none() && state.id < self.first);
            moot.map(|state| state.id).collect()
        });
        moot.into_iter().try_for_each(|id| self.lapse(id))
    }

    /// Puts an ask in the inbox unless it is there, so that neither a resumed run nor a second task asks it twice.
    fn open(&self, ask: &Ask) -> Result<AskId> {
        static ASKING: Mutex<()> = Mutex::new(());
        let _alone = ASKING.lock();
        let find = || {
            self.journal.read(|history| {
                Some(
                    history
                        .open_asks()
                        .rfind(|state| state.ask.is_like(ask))?
                        .id,
                )
            })
        };
        if let Some(id) = find() {
            return Ok(id);
        }
        self.withdraw()?;
        let entry = JournalEntry::Asked {
            task: self.task.clone(),
            role: self.role,
            ask: ask.clone(),
        };
        self.journal.record_numbered(entry).map(AskId::of_line)
    }

    /// The human may have answered in the same instant, which then stands.
    fn lapse(&self, ask: AskId) -> Result<()> {
        let entry = JournalEntry::Settled {
            task: self.task.clone(),
            ask,
            settlement: Settlement::Lapsed,
        };
        self.journal.offer(entry).map(drop)
    }
}
