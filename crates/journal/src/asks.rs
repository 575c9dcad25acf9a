//! What a role can ask the human to allow, and what became of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::SpendingMeter;
use autobots_core::handoff::{InterviewQuestion, Role};
use autobots_core::plan::TaskId;
use autobots_core::skill_card::SkillCard;

/// A question or a request for approval that the team puts to the human.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// An approval moves the cap to `spent + more`.
    Cap {
        meter: SpendingMeter,
        spent: f64,
        cap: f64,
        more: f64,
    },
    /// The provider takes no more requests. After a rate limit, the team tries again by itself.
    Limit {
        reason: String,
        fix: Option<String>,
        retry_secs: Option<u64>,
    },
    /// A question of the Planner's interview.
    Question(InterviewQuestion),
    /// A skill that a role proposes. Nobody waits for the answer.
    Skill(SkillCard),
    /// A tool call waits for permission, and is denied if no answer comes in time.
    Permission(super::PermissionRequest),
    /// The project's checks cannot run, and no task begins.
    SetUp(super::SetupTrouble),
}

/// How an [`Ask`] ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Settlement {
    Replied(String),
    Approved,
    ApprovedForRun,
    Denied,
    /// It no longer needs an answer.
    Lapsed,
}

/// The number of the journal line that asked, shown as `A12`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AskId(u64);

/// An [`Ask`], who made it, and its answer once it has one.
#[derive(Debug, Clone, PartialEq)]
pub struct AskState {
    pub id: AskId,
    pub task: TaskId,
    pub role: Role,
    pub ask: Ask,
    pub settlement: Option<Settlement>,
}

impl Ask {
    /// Whether an answer to one is an answer to the other.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Cap { meter, cap, .. },
                Self::Cap {
                    meter: its_meter,
                    cap: its_cap,
                    ..
                },
            ) => (meter, cap) == (its_meter, its_cap),
            // Two tasks meet one limit at different times, so their waits differ.
            (
                Self::Limit {
                    reason,
                    retry_secs: Some(_),
                    ..
                },
                Self::Limit {
                    reason: its_reason,
                    retry_secs: Some(_),
                    ..
                },
            ) => reason == its_reason,
            _ => self == other,
        }
    }
}

impl AskState {
    pub fn skill(&self) -> Option<&SkillCard> {
        match &self.ask {
            Ask::Skill(card) => Some(card),
            _ => None,
        }
    }

    pub fn question(&self) -> Option<&InterviewQuestion> {
        match &self.ask {
            Ask::Question(question) => Some(question),
            _ => None,
        }
    }

    /// All that a model wrote in it, if it takes an answer in words.
    pub fn wording(&self) -> String {
        match &self.ask {
            Ask::Question(asked) => {
                let options = asked.options.join("\n");
                format!("{}\n{options}\n{}", asked.question, asked.recommendation)
            }
            Ask::SetUp(trouble) => trouble.account.iter().map(|it| it.wording()).collect(),
            _ => String::new(),
        }
    }

    /// The human's own answer to a question, with a number's option spelt out. `None` leaves it to the Planner.
    pub fn choice(&self) -> Option<String> {
        let Some(Settlement::Replied(text)) = &self.settlement else {
            return None;
        };
        let options = &self.question()?.options;
        let bare = text.trim().trim_end_matches(['.', ')']);
        match bare.parse::<usize>().map(|number| number.wrapping_sub(1)) {
            Ok(at) if at < options.len() => Some(format!("{text} ({})", options[at])),
            Ok(at) if at == options.len() => None,
            _ => (!bare.eq_ignore_ascii_case("you decide")).then(|| text.clone()),
        }
    }

    /// A question with its answer, once it has one.
    pub fn exchange(&self) -> Option<String> {
        let asked = self.question().filter(|_| self.settlement.is_some())?;
        let answer = self.choice().unwrap_or_else(|| {
            format!(
                "You decide. (The Planner recommended: {})",
                asked.recommendation
            )
        });
        Some(format!("Asked: {}\nAnswered: {answer}", asked.question))
    }
}

impl AskId {
    pub fn of_line(seq: u64) -> Self {
        Self(seq)
    }
}

impl fmt::Display for AskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "A{}", self.0)
    }
}

impl fmt::Display for Ask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cap {
                meter, spent, cap, ..
            } => write!(
                f,
                "The run has used {}, and its cap is {}.",
                meter.show(*spent),
                meter.show(*cap)
            ),
            Self::Limit { reason, .. } => f.write_str(reason),
            Self::Question(asked) => f.write_str(&asked.question),
            Self::Skill(card) => write!(f, "{}: {}", card.name, card.description),
            Self::Permission(permit) => f.write_str(&permit.call),
            Self::SetUp(_) => f.write_str("The project's own checks cannot run here."),
        }
    }
}
