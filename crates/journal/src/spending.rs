//! What a run has used so far: tokens, money and time.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;
use autobots_core::text::{duration, money, rounded};
use autobots_core::usage::TokenUsage;

/// What a run has used, in all, by role and by task, and how long it has worked.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Spending {
    pub total: SpendingTotal,
    pub by_role: BTreeMap<Role, SpendingTotal>,
    pub by_task: BTreeMap<TaskId, SpendingTotal>,
    pub worked_millis: u64,
}

/// The sum of some model calls, in tokens and in dollars.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct SpendingTotal {
    pub calls: u64,
    pub tokens: u64,
    pub dollars: f64,
    /// Tokens of models with no price, which `dollars` leaves out.
    pub unpriced_tokens: u64,
    /// The part of `dollars` that a subscription covers.
    pub notional_dollars: f64,
    #[serde(flatten)]
    pub usage: TokenUsage,
}

/// Something that has a cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SpendingMeter {
    Dollars,
    Tokens,
    Hours,
}

impl Spending {
    pub(super) fn add(
        &mut self,
        task: &TaskId,
        role: Role,
        usage: TokenUsage,
        dollars: Option<f64>,
        is_notional: bool,
    ) {
        let tokens = usage.prompt().saturating_add(usage.output);
        let by_role = self.by_role.entry(role).or_default();
        let by_task = self.by_task.entry(task.clone()).or_default();
        for spent in [&mut self.total, by_role, by_task] {
            spent.calls += 1;
            spent.tokens = spent.tokens.saturating_add(tokens);
            spent.usage += usage;
            spent.notional_dollars += dollars.filter(|_| is_notional).unwrap_or_default();
            match dollars {
                Some(dollars) => spent.dollars += dollars,
                None => spent.unpriced_tokens = spent.unpriced_tokens.saturating_add(tokens),
            }
        }
    }

    pub fn on(&self, meter: SpendingMeter) -> f64 {
        match meter {
            SpendingMeter::Dollars => self.total.dollars,
            SpendingMeter::Tokens => self.total.tokens as f64,
            SpendingMeter::Hours => self.worked_millis as f64 / 3.6e6,
        }
    }
}

impl SpendingMeter {
    pub const ALL: [Self; 3] = [Self::Dollars, Self::Tokens, Self::Hours];

    /// Its key under `[limits]`.
    pub fn key(self) -> &'static str {
        self.into()
    }

    pub fn show(self, amount: f64) -> String {
        match self {
            Self::Dollars => money(amount),
            Self::Tokens => format!("{} tokens", rounded(amount as u64)),
            Self::Hours => format!("{} of work", duration((amount * 3600.0).round() as u64)),
        }
    }
}

impl fmt::Display for SpendingTotal {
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
