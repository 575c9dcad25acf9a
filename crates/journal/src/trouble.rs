//! The question of a project whose checks cannot run, and what its answers mean.

use serde::{Deserialize, Serialize};

use super::{Ask, AskState, Settlement};
use autobots_core::handoff::Block;

/// Why a project's checks cannot run, with the facts from which the human's options are drawn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetupTrouble {
    /// The commands that cannot run.
    pub commands: Vec<String>,
    /// What the set-up assignment made of it.
    pub account: Option<Block>,
    /// The user's own env files, which no clone gets.
    pub env_files: Vec<String>,
    /// The hosts that set-up was not allowed to reach.
    pub hosts: Vec<String>,
    /// False if not even set-up works.
    pub can_go_on: bool,
}

/// What the human can choose to do about a [`SetupTrouble`].
#[derive(Debug, Clone, PartialEq)]
pub enum SetupRemedy {
    AllowHosts(Vec<String>),
    TryAgain,
    UseEnvFiles(Vec<String>),
    GoOn,
    /// The human's own words, which go to the set-up assignment.
    Words(String),
}

impl SetupTrouble {
    /// The remedies on offer, in the order in which they are numbered.
    pub fn options(&self) -> Vec<SetupRemedy> {
        if !self.hosts.is_empty() {
            return vec![
                SetupRemedy::AllowHosts(self.hosts.clone()),
                SetupRemedy::TryAgain,
            ];
        }
        let files = (!self.env_files.is_empty()).then(|| self.env_files.clone());
        let options = [
            Some(SetupRemedy::TryAgain),
            self.can_go_on.then_some(SetupRemedy::GoOn),
            files.map(SetupRemedy::UseEnvFiles),
        ];
        options.into_iter().flatten().collect()
    }

    /// Only a number, or a bare yes, chooses an option, so that no words are mistaken for consent.
    pub fn remedy(&self, settlement: &Settlement) -> SetupRemedy {
        let Settlement::Replied(words) = settlement else {
            return SetupRemedy::TryAgain;
        };
        let is_yes = words
            .trim()
            .trim_end_matches(['.', '!'])
            .eq_ignore_ascii_case("yes");
        if is_yes && !self.hosts.is_empty() {
            return SetupRemedy::AllowHosts(self.hosts.clone());
        }
        let number = words.trim().trim_end_matches(['.', ')']).parse::<usize>();
        let chosen = number.ok().and_then(|number| {
            let mut options = self.options().into_iter();
            options.nth(number.checked_sub(1)?)
        });
        chosen.unwrap_or_else(|| SetupRemedy::Words(words.clone()))
    }
}

impl AskState {
    pub fn trouble(&self) -> Option<&SetupTrouble> {
        match &self.ask {
            Ask::SetUp(trouble) => Some(trouble),
            _ => None,
        }
    }

    pub fn remedy(&self) -> Option<SetupRemedy> {
        Some(self.trouble()?.remedy(self.settlement.as_ref()?))
    }
}

impl std::fmt::Display for SetupRemedy {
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
