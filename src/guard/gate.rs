//! Which role has which tool. A call is checked here again at dispatch, whatever was offered.

use crate::handoff::Role;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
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
    GetItems,
    Interview,
    MessageHuman,
    Note,
}

/// What a tool must be allowed to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It looks, or puts words on the record.
    Read,
    /// It changes the role's clone, and nothing else.
    Write,
    /// That depends on its command.
    Shell,
    /// It reaches outside the clone.
    Outside,
}

const NAMES: &[(Tool, &str)] = &[
    (Tool::ReadFile, "read_file"),
    (Tool::Grep, "grep"),
    (Tool::Glob, "glob"),
    (Tool::Outline, "outline"),
    (Tool::FindSymbol, "find_symbol"),
    (Tool::Skill, "skill"),
    (Tool::ProposeSkill, "propose_skill"),
    (Tool::WriteFile, "write_file"),
    (Tool::EditFile, "edit_file"),
    (Tool::Bash, "bash"),
    (Tool::Subagent, "subagent"),
    (Tool::AwaitSubagents, "await_subagents"),
    (Tool::Compact, "compact"),
    (Tool::Browser, "browser"),
    (Tool::InstallDependencies, "install_dependencies"),
    (Tool::WebFetch, "web_fetch"),
    (Tool::GetItems, "get_items"),
    (Tool::Interview, "interview"),
    (Tool::MessageHuman, "message_human"),
    (Tool::Note, "note"),
];

impl Tool {
    pub fn granted_to(role: Role) -> impl Iterator<Item = (Self, &'static str)> {
        NAMES.iter().copied().filter(move |(tool, _)| match tool {
            Self::WriteFile | Self::EditFile | Self::Browser => {
                matches!(role, Role::Generator | Role::Evaluator)
            }
            Self::InstallDependencies | Self::GetItems => role == Role::Generator,
            Self::Subagent | Self::AwaitSubagents | Self::Compact => true,
            Self::Interview => role == Role::Planner,
            Self::WebFetch => true,
            Self::Outline | Self::FindSymbol | Self::Skill | Self::ProposeSkill => true,
            Self::ReadFile
            | Self::Grep
            | Self::Glob
            | Self::Bash
            | Self::MessageHuman
            | Self::Note => true,
        })
    }

    pub fn need(self) -> Need {
        match self {
            Self::WriteFile | Self::EditFile | Self::Browser => Need::Write,
            // Each call of a subagent's passes the gate itself.
            Self::Subagent | Self::AwaitSubagents | Self::Compact => Need::Read,
            Self::Bash => Need::Shell,
            Self::InstallDependencies => Need::Outside,
            Self::WebFetch => Need::Outside,
            Self::Outline | Self::FindSymbol | Self::Skill | Self::ProposeSkill => Need::Read,
            Self::ReadFile
            | Self::Grep
            | Self::Glob
            | Self::GetItems
            | Self::Interview
            | Self::MessageHuman
            | Self::Note => Need::Read,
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
