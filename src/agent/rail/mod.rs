//! The control rail: the handlers that stand at fixed points of the loop, in the order in which they run.

use super::{Caller, Refusal};
use crate::model::ToolCall;
use crate::tools::Toolbox;

/// A tool's result, or why there is none, as the model will read it.
pub type Told = Result<String, String>;

pub struct Rail<'a> {
    pub caller: Caller<'a>,
}

impl<'a> Rail<'a> {
    pub fn new(caller: Caller<'a>) -> Self {
        Self { caller }
    }

    /// Gives the call that may run.
    pub async fn before_tool(
        &mut self,
        toolbox: &mut Toolbox<'_>,
        call: ToolCall,
    ) -> Result<ToolCall, Refusal> {
        Ok(call)
    }

    pub async fn after_tool(
        &mut self,
        toolbox: &mut Toolbox<'_>,
        call: &ToolCall,
        told: Told,
    ) -> Result<Told, Refusal> {
        Ok(told)
    }
}
