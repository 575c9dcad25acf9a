//! Which role has which tool. A call is checked here again at dispatch, whatever was offered.

use autobots_core::handoff::Role;

/// A tool that Autobots itself provides, as against an MCP server's or a role's hand-off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BuiltInTool {
    ReadFile,
    Grep,
    Glob,
    Outline,
    FindSymbol,
    Skill,
    ProposeSkill,
    WriteFile,
    EditFile,
    Bash,
    Subagent,
    AwaitSubagents,
    Compact,
    Browser,
    InstallDependencies,
    WebFetch,
    WebSearch,
    GetItems,
    Interview,
    MessageHuman,
    Note,
}

/// What a tool must be allowed to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolNeed {
    /// It looks, or puts words on the record.
    Read,
    /// It changes the role's clone, and nothing else.
    Write,
    /// What it needs depends on its command.
    Shell,
    /// It reaches outside the clone.
    Outside,
}

const NAMES: &[(BuiltInTool, &str)] = &[
    (BuiltInTool::ReadFile, "read_file"),
    (BuiltInTool::Grep, "grep"),
    (BuiltInTool::Glob, "glob"),
    (BuiltInTool::Outline, "outline"),
    (BuiltInTool::FindSymbol, "find_symbol"),
    (BuiltInTool::Skill, "skill"),
    (BuiltInTool::ProposeSkill, "propose_skill"),
    (BuiltInTool::WriteFile, "write_file"),
    (BuiltInTool::EditFile, "edit_file"),
    (BuiltInTool::Bash, "bash"),
    (BuiltInTool::Subagent, "subagent"),
    (BuiltInTool::AwaitSubagents, "await_subagents"),
    (BuiltInTool::Compact, "compact"),
    (BuiltInTool::Browser, "browser"),
    (BuiltInTool::InstallDependencies, "install_dependencies"),
    (BuiltInTool::WebFetch, "web_fetch"),
    (BuiltInTool::WebSearch, "web_search"),
    (BuiltInTool::GetItems, "get_items"),
    (BuiltInTool::Interview, "interview"),
    (BuiltInTool::MessageHuman, "message_human"),
    (BuiltInTool::Note, "note"),
];

impl BuiltInTool {
    pub fn granted_to(role: Role) -> impl Iterator<Item = (Self, &'static str)> {
        NAMES.iter().copied().filter(move |(tool, _)| match tool {
            Self::WriteFile | Self::EditFile | Self::Browser => {
                matches!(role, Role::Generator | Role::Evaluator)
            }
            Self::InstallDependencies | Self::GetItems => role == Role::Generator,
            Self::Subagent | Self::AwaitSubagents | Self::Compact => true,
            Self::Interview => role == Role::Planner,
            Self::WebFetch | Self::WebSearch => true,
            Self::Outline | Self::FindSymbol | Self::Skill | Self::ProposeSkill => true,
            Self::ReadFile
            | Self::Grep
            | Self::Glob
            | Self::Bash
            | Self::MessageHuman
            | Self::Note => true,
        })
    }

    pub fn need(self) -> ToolNeed {
        match self {
            Self::WriteFile | Self::EditFile | Self::Browser => ToolNeed::Write,
            // Each call that a subagent makes gets a permission check of its own.
            Self::Subagent | Self::AwaitSubagents | Self::Compact => ToolNeed::Read,
            Self::Bash => ToolNeed::Shell,
            Self::InstallDependencies => ToolNeed::Outside,
            Self::WebFetch | Self::WebSearch => ToolNeed::Outside,
            Self::Outline | Self::FindSymbol | Self::Skill | Self::ProposeSkill => ToolNeed::Read,
            Self::ReadFile
            | Self::Grep
            | Self::Glob
            | Self::GetItems
            | Self::Interview
            | Self::MessageHuman
            | Self::Note => ToolNeed::Read,
        }
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|(_, name)| *name)
    }

    pub fn admit(role: Role, name: &str) -> Option<Self> {
        Self::granted_to(role)
            .find(|(_, known)| *known == name)
            .map(|(tool, _)| tool)
    }
}
