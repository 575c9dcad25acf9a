//! Follows the files of the current run, and says what they show.

use std::collections::{BTreeSet, VecDeque};

use crate::activity::{Activity, Board, OpenCall};
use crate::error::Result;
use crate::follow::Follower;
use crate::handoff::Role;
use crate::inbox::{self, Item};
use crate::journal::{Reader, Spending, Store};
use crate::ui::{Snapshot, describe_activity};

const KEPT_LINES: usize = 500;

pub struct Feed {
    journal: Reader,
    stream: Follower,
    board: Board,
    recent: VecDeque<Activity>,
    worked: BTreeSet<Role>,
    is_live: bool,
}

/// The run as of the last look.
pub struct Scene {
    pub snapshot: Snapshot,
    pub spending: Spending,
    pub inbox: Vec<Item>,
    /// The oldest first.
    pub calls: Vec<OpenCall>,
    pub recent: VecDeque<Activity>,
    pub worked: BTreeSet<Role>,
}

impl Feed {
    pub fn open(store: &Store) -> Result<Self> {
        let folder = store.require_current()?;
        let mut feed = Self {
            is_live: store.is_live(),
            journal: Reader::open(&folder.journal())?,
            stream: Follower::from_start(folder.stream()),
            board: Board::default(),
            recent: VecDeque::new(),
            worked: BTreeSet::new(),
        };
        feed.read_stream();
        Ok(feed)
    }

    /// Says whether anything has changed.
    pub fn catch_up(&mut self, store: &Store) -> Result<bool> {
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
            self.board.apply(&activity);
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
        let questions = inbox.partition_point(|item| item.kind != inbox::Kind::Message);
        inbox[questions..].reverse();
        // A team that was killed leaves its calls open in the stream.
        let calls = self.board.open().filter(|_| self.is_live);
        Scene {
            snapshot: Snapshot::of(history, self.is_live),
            spending: history.spending.clone(),
            inbox,
            calls: calls.cloned().collect(),
            recent: self.recent.clone(),
            worked: self.worked.clone(),
        }
    }
}
