//! One thing that needs the reader, and how much it weighs.

use super::answer::Ship;
use super::words::{Foreign, Quote, Words};
use autobots_core::plan::TaskId;

/// Each kind of concern, the riskiest first. The order sorts a report's concerns, and so decides its answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConcernKind {
    FinalCheckFailed,
    DemoFailed,
    GateBroken,
    MergeFailed,
    LandedAnyway,
    Blocked,
    Missing,
    Waiting,
    Unfinished,
    FinalCheckDue,
    Unchecked,
    GateDue,
    Waived,
    Unproven,
    Incomplete,
    Unwired,
    Untried,
    NotShown,
    Unasked,
    ForYourEyes,
    Skipped,
    Overruled,
    ChangedTests,
    Dependencies,
    Migrations,
    Unreviewed,
    OldFailures,
    UnseenPlan,
    Messages,
    Relocated,
}

impl ConcernKind {
    /// The answer when this is the worst concern, and why. `None` for a kind that only needs a look.
    pub fn answer(self) -> Option<(Ship, &'static str)> {
        Some(match self {
            Self::FinalCheckFailed => (Ship::No, "Something that worked has broken."),
            Self::DemoFailed => (Ship::No, "Something that you asked for does not work."),
            Self::GateBroken => (Ship::No, "The branch fails a check of the project's own."),
            Self::MergeFailed => (Ship::No, "It does not work once it is merged."),
            Self::LandedAnyway => (Ship::No, "You landed it though it was not fit to ship."),
            Self::Blocked => (Ship::No, "The team is blocked, and needs your answer."),
            Self::Missing => (Ship::No, "Something that you asked for is missing."),
            Self::Waiting => (Ship::NotYet, "The team is waiting for you."),
            Self::Unfinished => (Ship::NotYet, "The run is not finished."),
            Self::FinalCheckDue | Self::GateDue => (Ship::NotYet, "The final check has not run."),
            Self::Unchecked => (Ship::NotYet, "The branch is not the code that was checked."),
            Self::Waived | Self::Unproven | Self::Incomplete | Self::NotShown => {
                (Ship::OnTrust, "Part of it was not shown to work.")
            }
            Self::Unwired => (Ship::OnTrust, "Some new code is not wired in."),
            Self::Untried => (
                Ship::OnTrust,
                "A check of the project's own could not be tried.",
            ),
            _ => return None,
        })
    }

    /// Whether this kind says only that some of the work is not on the branch yet.
    pub fn is_work_left(self) -> bool {
        matches!(self, Self::Blocked | Self::Waiting | Self::Unfinished)
    }

    /// Whether it takes knowledge of code to judge it.
    pub fn is_for_engineers(self) -> bool {
        matches!(
            self,
            Self::Overruled
                | Self::ChangedTests
                | Self::Dependencies
                | Self::OldFailures
                | Self::Relocated
        )
    }

    /// Whether its details speak of code, though the owner must hear of it.
    pub fn has_technical_details(self) -> bool {
        matches!(
            self,
            Self::Waived
                | Self::Unproven
                | Self::Incomplete
                | Self::Unwired
                | Self::Untried
                | Self::GateBroken
                | Self::Migrations
        )
    }

    pub fn ship(self) -> Ship {
        self.answer().map_or(Ship::AfterALook, |(ship, _)| ship)
    }
}

/// One item under "What needs you": what is the matter, what it means, and what to do next.
pub struct Concern {
    pub kind: ConcernKind,
    pub headline: Words,
    /// Why it matters to someone who does not read code.
    pub meaning: &'static str,
    pub items: Vec<Foreign>,
    pub quotes: Vec<Quote>,
    pub next: Words,
    pub task: Option<TaskId>,
}

impl Concern {
    pub fn new(kind: ConcernKind, headline: Words, meaning: &'static str) -> Self {
        Self {
            kind,
            headline,
            meaning,
            items: Vec::new(),
            quotes: Vec::new(),
            next: Vec::new(),
            task: None,
        }
    }

    /// This concern with `items` listed under it. `None` if there are none, since nothing is then of concern.
    pub fn listing(self, items: impl IntoIterator<Item = Foreign>) -> Option<Self> {
        let items = Vec::from_iter(items);
        (!items.is_empty()).then_some(Self { items, ..self })
    }

    pub fn quoting(mut self, quotes: impl IntoIterator<Item = Quote>) -> Self {
        self.quotes.extend(quotes);
        self
    }

    pub fn then(self, next: Words) -> Self {
        Self { next, ..self }
    }
}
