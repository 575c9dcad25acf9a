//! The rule that gives a piece of work its class of model. It calls no model and reads nothing.

use std::fmt;

use autobots_core::handoff::Role;

/// A task moves up a class each time that this many more rounds have been sent back.
const PATIENCE: u32 = 2;
const LARGE_TEXT: usize = 48 * 1024;
const MANY_FILES: usize = 40;

/// A kind of model that the settings can name, and that work is routed to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ModelClass {
    Planner,
    Reasoning,
    LongContext,
    Executor,
    Fast,
}

/// As in the settings.
impl fmt::Display for ModelClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Planner => "planner",
            Self::Reasoning => "reasoning",
            Self::LongContext => "long-context",
            Self::Executor => "executor",
            Self::Fast => "fast",
        })
    }
}

/// How hard a model is asked to think. Where none is named, it thinks as its provider has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Effort {
    Low,
    High,
}

/// A kind of work that a model is chosen for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkToRoute {
    Planning,
    ReadBack,
    Building,
    Probing,
    Reviewing,
    Ruling,
    WalkThrough,
    /// The guard's judgement, a compaction or an exploring subagent.
    Aside,
}

/// The measures by which large or difficult work is moved to another class of model.
#[derive(Debug, Clone, Copy, Default)]
pub struct TaskSize {
    /// Bytes of the task, or of the plan, that must be read.
    pub text: usize,
    /// How many files the work changes.
    pub files: usize,
    /// Rounds that were sent back to the Generator.
    pub sent_back: u32,
}

/// Why work leaves its usual model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Failing { class: ModelClass, rounds: u32 },
    Large,
    OtherFamily,
}

/// Words that follow a model's name.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failing { class, rounds } => {
                write!(f, "the {class} class, after {rounds} rounds were sent back")
            }
            Self::Large => write!(f, "the {} class, for large work", ModelClass::LongContext),
            Self::OtherFamily => f.write_str("to be of another family than the Generator"),
        }
    }
}

impl TaskSize {
    pub(super) fn is_large(self) -> bool {
        self.text > LARGE_TEXT || self.files > MANY_FILES
    }

    /// One size for each case that the rule tells apart.
    pub(super) fn cases() -> impl Iterator<Item = Self> {
        [0, MANY_FILES + 1].into_iter().flat_map(|files| {
            [0, PATIENCE, 2 * PATIENCE].map(|sent_back| Self {
                text: 0,
                files,
                sent_back,
            })
        })
    }
}

impl WorkToRoute {
    /// What a role does most.
    pub fn usual(role: Role) -> Self {
        match role {
            Role::Planner => Self::Planning,
            Role::Generator => Self::Building,
            Role::Evaluator | Role::Critic => Self::Reviewing,
            Role::Lead => Self::Ruling,
            _ => Self::Aside,
        }
    }

    /// Its class at an ordinary size.
    pub fn class(self) -> ModelClass {
        match self {
            Self::Planning => ModelClass::Planner,
            Self::Building => ModelClass::Executor,
            Self::Probing | Self::Reviewing | Self::Ruling | Self::WalkThrough => {
                ModelClass::Reasoning
            }
            Self::ReadBack | Self::Aside => ModelClass::Fast,
        }
    }

    /// Building is the one long job, so it thinks hard only once it keeps being sent back.
    pub fn effort(self, size: TaskSize) -> Option<Effort> {
        match self.class() {
            ModelClass::Fast => Some(Effort::Low),
            ModelClass::Executor if size.sent_back < PATIENCE => None,
            _ => Some(Effort::High),
        }
    }

    /// The classes that suit it better at this size, the best first.
    pub(super) fn moves(self, size: TaskSize) -> impl Iterator<Item = (ModelClass, Reason)> {
        let up = [
            (ModelClass::Planner, 2 * PATIENCE),
            (ModelClass::Reasoning, PATIENCE),
        ]
        .into_iter()
        .filter(move |(_, rounds)| self == Self::Building && size.sent_back >= *rounds)
        .map(|(class, rounds)| (class, Reason::Failing { class, rounds }));
        up.chain(
            size.is_large()
                .then_some((ModelClass::LongContext, Reason::Large)),
        )
    }
}
