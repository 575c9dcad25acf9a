//! When a user's hook runs.

use serde::{Deserialize, Serialize};

/// The value of `on` in a `[[hooks]]` table.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HookEvent {
    PreTool,
    PostTool,
    TaskStart,
    TaskAccepted,
    TaskBlocked,
    RunEnd,
}

impl HookEvent {
    pub fn name(self) -> &'static str {
        self.into()
    }
}
