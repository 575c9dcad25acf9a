//! The question of a project whose checks cannot run, and what its answers mean.

use serde::{Deserialize, Serialize};

use super::{Ask, AskState, Settlement};
use crate::handoff::Block;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trouble {
    /// Those that cannot run.
    pub commands: Vec<String>,
    /// What the set-up assignment made of it.
    pub account: Option<Block>,
    /// The user's own, which no clone gets.
    pub env_files: Vec<String>,
    /// Those that set-up was refused.
    pub hosts: Vec<String>,
    /// False if not even set-up works.
    pub can_go_on: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Remedy {
    AllowHosts(Vec<String>),
    TryAgain,
    UseEnvFiles(Vec<String>),
    GoOn,
    /// For the set-up assignment.
    Words(String),
}

impl Trouble {
    /// In the order in which they are numbered.
    pub fn options(&self) -> Vec<Remedy> {
        if !self.hosts.is_empty() {
            return vec![Remedy::AllowHosts(self.hosts.clone()), Remedy::TryAgain];
        }
        let files = (!self.env_files.is_empty()).then(|| self.env_files.clone());
        let options = [
            Some(Remedy::TryAgain),
            self.can_go_on.then_some(Remedy::GoOn),
            files.map(Remedy::UseEnvFiles),
        ];
        options.into_iter().flatten().collect()
    }

    /// Only a number, or a bare yes, chooses an option, so that no words are mistaken for consent.
    pub fn remedy(&self, settlement: &Settlement) -> Remedy {
        let Settlement::Replied(words) = settlement else {
            return Remedy::TryAgain;
        };
        let is_yes = words
            .trim()
            .trim_end_matches(['.', '!'])
            .eq_ignore_ascii_case("yes");
        if is_yes && !self.hosts.is_empty() {
            return Remedy::AllowHosts(self.hosts.clone());
        }
        let number = words.trim().trim_end_matches(['.', ')']).parse::<usize>();
        let chosen = number.ok().and_then(|number| {
            let mut options = self.options().into_iter();
            options.nth(number.checked_sub(1)?)
        });
        chosen.unwrap_or_else(|| Remedy::Words(words.clone()))
    }
}

impl AskState {
    pub fn trouble(&self) -> Option<&Trouble> {
        match &self.ask {
            Ask::SetUp(trouble) => Some(trouble),
            _ => None,
        }
    }

    pub fn remedy(&self) -> Option<Remedy> {
        Some(self.trouble()?.remedy(self.settlement.as_ref()?))
    }
}

impl std::fmt::Display for Remedy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AllowHosts(hosts) => {
                write!(
                    f,
                    "Yes, this project may download from {}.",
                    hosts.join(" and ")
                )
            }
            Self::TryAgain => f.write_str("Try again: I have mended it."),
            Self::UseEnvFiles(files) => write!(
                f,
                "Let them read my {}. The models can then read it too.",
                files.join(" and ")
            ),
            Self::GoOn => f.write_str(
                "Go on anyway. Until a task mends them, the work is not called ready to ship.",
            ),
            Self::Words(words) => f.write_str(words),
        }
    }
}
