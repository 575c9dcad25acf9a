//! Which role has which tool. A call is checked here again at dispatch, whatever was offered.

use crate::handoff::Role;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    ReadFile,
    Grep,
    Glob,
    WriteFile,
    EditFile,
    Bash,
    Browser,
    InstallDependencies,
    GetItems,
    Interview,
    MessageHuman,
    Note,
}

const NAMES: [(Tool, &str); 12] = [
    (Tool::ReadFile, "read_file"),
    (Tool::Grep, "grep"),
    (Tool::Glob, "glob"),
    (Tool::WriteFile, "write_file"),
    (Tool::EditFile, "edit_file"),
    (Tool::Bash, "bash"),
    (Tool::Browser, "browser"),
    (Tool::InstallDependencies, "install_dependencies"),
    (Tool::GetItems, "get_items"),
    (Tool::Interview, "interview"),
    (Tool::MessageHuman, "message_human"),
    (Tool::Note, "note"),
];

impl Tool {
    pub fn granted_to(role: Role) -> impl Iterator<Item = (Self, &'static str)> {
        NAMES.into_iter().filter(move |(tool, _)| match tool {
            Self::WriteFile | Self::EditFile | Self::Browser => {
                matches!(role, Role::Generator | Role::Evaluator)
            }
            Self::InstallDependencies | Self::GetItems => role == Role::Generator,
            Self::Interview => role == Role::Planner,
            Self::ReadFile
            | Self::Grep
            | Self::Glob
            | Self::Bash
            | Self::MessageHuman
            | Self::Note => true,
        })
    }

    pub fn may_change_files(self) -> bool {
        matches!(
            self,
            Self::WriteFile
                | Self::EditFile
                | Self::Bash
                | Self::Browser
                | Self::InstallDependencies
        )
    }

    pub fn admit(role: Role, name: &str) -> Option<Self> {
        Self::granted_to(role)
            .find(|(_, known)| *known == name)
            .map(|(tool, _)| tool)
    }
}
