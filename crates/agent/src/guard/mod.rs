//! Decides whether a role may have what it asks for.

mod action;
mod links;
mod policy;
mod rule;
mod shell;
mod tool_rights;

pub use action::{ActionSubject, ToolAction};
pub use links::resolve;
pub use policy::PermissionPolicy;
pub use shell::ShellScript;
pub use tool_rights::{BuiltInTool, ToolNeed};
