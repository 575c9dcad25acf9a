//! Holds a run to its caps on money, tokens and time.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use std::time::Duration;

use super::asking::Asker;
use autobots_config::Limits;
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;
use autobots_host::activity::outage::work_clock;
use autobots_journal::{
    Ask, AskId, Journal, JournalEntry, PermissionRequest, Settlement, SpendingMeter,
};

/// Time is journaled in pieces of at least this, so a kill forgets little of it.
const PIECE: Duration = Duration::from_secs(15);

/// Holds a run to its caps, and pauses a role for the human when one is reached.
pub struct Budget {
    journal: Arc<Journal>,
    limits: Limits,
    waits: bool,
    first_ask: AskId,
    /// Since when the team has worked without journaling it, by the work clock.
    since: Mutex<Option<Duration>>,
}

impl Budget {
    pub fn new(journal: Arc<Journal>, limits: Limits, waits: bool) -> Self {
        Self {
            first_ask: AskId::of_line(journal.read(|history| history.lines().len() as u64)),
            journal,
            limits,
            waits,
            since: Mutex::default(),
        }
    }

    /// Checks the caps, and says whether it had to wait for the human. Call it before anything that spends.
    pub async fn admit(&self, task: &TaskId, role: Role) -> Result<bool> {
        let mut waited = self
            .journal
            .read(|history| history.open_questions().next().is_some());
        if waited {
            self.stop_clock()?;
            self.asker(task, role).await_answers().await?;
        }
        while let Some(ask) = self.reached() {
            self.pause(task, role, ask).await?;
            waited = true;
        }
        self.asker(task, role).withdraw()?;
        if self.unrecorded() >= PIECE {
            self.stop_clock()?;
        }
        self.clock().get_or_insert_with(work_clock);
        Ok(waited)
    }

    /// Waits for the human's answer to `ask`. That time does not count towards the cap.
    pub async fn pause(&self, task: &TaskId, role: Role, ask: Ask) -> Result<()> {
        self.stop_clock()?;
        self.asker(task, role).ask(ask).await
    }

    /// The human's answer on one call, or `None` if the team may not wait for one.
    pub async fn permit(
        &self,
        task: &TaskId,
        role: Role,
        permit: PermissionRequest,
    ) -> Result<Option<Settlement>> {
        if !self.waits {
            return Ok(None);
        }
        self.stop_clock()?;
        let settlement = self.asker(task, role).permit(permit).await?;
        self.clock().get_or_insert_with(work_clock);
        Ok(Some(settlement))
    }

    pub fn stop_clock(&self) -> Result<()> {
        let Some(since) = self.clock().take() else {
            return Ok(());
        };
        self.journal.record(JournalEntry::Worked {
            millis: work_clock().saturating_sub(since).as_millis() as u64,
        })
    }

    pub(super) fn reached(&self) -> Option<Ask> {
        let unrecorded = self.unrecorded().as_secs_f64() / 3600.0;
        self.journal.read(|history| {
            SpendingMeter::ALL.into_iter().find_map(|meter| {
                let more = cap_in_settings(meter, &self.limits);
                let cap = history.cap(meter, more);
                let spent = history.spending.on(meter)
                    + if meter == SpendingMeter::Hours {
                        unrecorded
                    } else {
                        0.0
                    };
                (spent >= cap).then_some(Ask::Cap {
                    meter,
                    spent,
                    cap,
                    more,
                })
            })
        })
    }

    fn asker<'a>(&'a self, task: &'a TaskId, role: Role) -> Asker<'a> {
        Asker {
            journal: &self.journal,
            task,
            role,
            waits: self.waits,
            first: self.first_ask,
        }
    }

    fn unrecorded(&self) -> Duration {
        self.clock()
            .map(|since| work_clock().saturating_sub(since))
            .unwrap_or_default()
    }

    fn clock(&self) -> MutexGuard<'_, Option<Duration>> {
        self.since.lock()
    }
}

/// The cap that the settings put on a meter.
pub fn cap_in_settings(meter: SpendingMeter, limits: &Limits) -> f64 {
    match meter {
        SpendingMeter::Dollars => limits.dollars,
        SpendingMeter::Tokens => limits.tokens as f64,
        SpendingMeter::Hours => limits.hours,
    }
}
