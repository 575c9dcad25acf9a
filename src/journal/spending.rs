//! What a run has used so far: tokens, money and time.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::config::Limits;
use crate::handoff::Role;
use crate::model::Usage;
use crate::plan::TaskId;
use crate::text::{duration, money, rounded};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Spending {
    pub total: Tally,
    pub by_role: BTreeMap<Role, Tally>,
    pub by_task: BTreeMap<TaskId, Tally>,
    pub worked_millis: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Tally {
    pub calls: u64,
    pub tokens: u64,
    pub dollars: f64,
    /// Tokens of models with no price, which `dollars` leaves out.
    pub unpriced_tokens: u64,
    /// The part of `dollars` that a subscription covers.
    pub notional_dollars: f64,
    #[serde(flatten)]
    pub usage: Usage,
}

/// Something that has a cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meter {
    Dollars,
    Tokens,
    Hours,
}

impl Spending {
    pub(super) fn add(
        &mut self,
        task: &TaskId,
        role: Role,
        usage: Usage,
        dollars: Option<f64>,
        is_notional: bool,
    ) {
        let tokens = usage.prompt().saturating_add(usage.output);
        let (by_role, by_task) = (
            self.by_role.entry(role).or_default(),
            self.by_task.entry(task.clone()).or_default(),
        );
        for tally in [&mut self.total, by_role, by_task] {
            tally.calls += 1;
            tally.tokens = tally.tokens.saturating_add(tokens);
            tally.usage += usage;
            tally.notional_dollars += dollars.filter(|_| is_notional).unwrap_or_default();
            match dollars {
                Some(dollars) => tally.dollars += dollars,
                None => tally.unpriced_tokens = tally.unpriced_tokens.saturating_add(tokens),
            }
        }
    }

    pub fn on(&self, meter: Meter) -> f64 {
        match meter {
            Meter::Dollars => self.total.dollars,
            Meter::Tokens => self.total.tokens as f64,
            Meter::Hours => self.worked_millis as f64 / 3.6e6,
        }
    }
}

impl Meter {
    pub const ALL: [Self; 3] = [Self::Dollars, Self::Tokens, Self::Hours];

    /// Its key under `[limits]`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Dollars => "dollars",
            Self::Tokens => "tokens",
            Self::Hours => "hours",
        }
    }

    pub fn setting(self, limits: &Limits) -> f64 {
        match self {
            Self::Dollars => limits.dollars,
            Self::Tokens => limits.tokens as f64,
            Self::Hours => limits.hours,
        }
    }

    pub fn show(self, amount: f64) -> String {
        match self {
            Self::Dollars => money(amount),
            Self::Tokens => format!("{} tokens", rounded(amount as u64)),
            Self::Hours => format!("{} of work", duration((amount * 3600.0).round() as u64)),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let about = if self.usage.estimated { "about " } else { "" };
        let tokens = format!("{about}{} tokens", rounded(self.tokens));
        let dollars = match self.notional_dollars {
            0.0 => money(self.dollars),
            all if all == self.dollars => format!("{} (notional)", money(all)),
            part => format!("{} ({} of it notional)", money(self.dollars), money(part)),
        };
        f.pad(&match self.unpriced_tokens {
            0 => format!("{dollars}, {tokens}"),
            all if all == self.tokens => format!("{tokens}, price unknown"),
            _ => format!("at least {dollars}, {tokens}"),
        })
    }
}
