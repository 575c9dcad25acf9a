//! Follows the files of the current run, and says what they show.

use std::collections::{BTreeSet, VecDeque};

use crate::ui::{RunStatus, describe_activity};
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_host::activity::{Activity, OpenCall, OpenCalls};
use autobots_host::follow::FileFollower;
use autobots_journal::inbox;
use autobots_journal::inbox::InboxItem;
use autobots_journal::{JournalReader, RunStore, Spending};

const KEPT_LINES: usize = 500;

/// The dashboard's reader of a run's journal and activity stream.
pub struct Feed {
    journal: JournalReader,
    stream: FileFollower,
    open_calls: OpenCalls,
    recent: VecDeque<Activity>,
    worked: BTreeSet<Role>,
    is_live: bool,
}

/// All that the dashboard draws of the run, as of the last look at its files.
pub struct Scene {
    pub snapshot: RunStatus,
    pub spending: Spending,
    pub inbox: Vec<InboxItem>,
    /// The calls that are under way, the oldest first.
    pub calls: Vec<OpenCall>,
    pub recent: VecDeque<Activity>,
    pub worked: BTreeSet<Role>,
}

impl Feed {
    pub fn open(store: &RunStore) -> Result<Self> {
        let folder = store.require_current()?;
        let mut feed = Self {
            is_live: store.is_live(),
            journal: JournalReader::open(&folder.journal())?,
            stream: FileFollower::from_start(folder.stream()),
            open_calls: OpenCalls::default(),
            recent: VecDeque::new(),
            worked: BTreeSet::new(),
        };
        feed.read_stream();
        Ok(feed)
    }

    /// Reads what is new, moving to a newer run if there is one, and says whether anything has changed.
    pub fn catch_up(&mut self, store: &RunStore) -> Result<bool> {
        let current = store.current();
        if current.is_some_and(|folder| folder.stream() != self.stream.path) {
            *self = Self::open(store)?;
            return Ok(true);
        }
        let was_live = std::mem::replace(&mut self.is_live, store.is_live());
        Ok(self.journal.catch_up()? | self.read_stream() | (was_live != self.is_live))
    }

    fn read_stream(&mut self) -> bool {
        let known = self.stream.offset;
        for activity in self.stream.values::<Activity>() {
            self.open_calls.apply(&activity);
            self.worked.extend(activity.role);
            if describe_activity(&activity).is_some() {
                self.recent.push_back(activity);
            }
            if self.recent.len() > KEPT_LINES {
                self.recent.pop_front();
            }
        }
        self.stream.offset != known
    }

    pub fn scene(&self) -> Scene {
        let history = &self.journal.history;
        let mut inbox = inbox::items(history);
        // Questions stay first. Of the messages, the newest matters most.
        let questions = inbox.partition_point(|item| item.kind != inbox::InboxItemKind::Message);
        inbox[questions..].reverse();
        // A team that was killed leaves its calls open in the stream.
        let calls = self.open_calls.open().filter(|_| self.is_live);
        Scene {
            snapshot: RunStatus::of(history, self.is_live),
            spending: history.spending.clone(),
            inbox,
            calls: calls.cloned().collect(),
            recent: self.recent.clone(),
            worked: self.worked.clone(),
        }
    }
}
