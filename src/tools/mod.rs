//! What a model may ask for, short of a hand-off.

mod bash;
mod browser;
mod delegate;
pub mod files;
mod interview;
mod items;
mod kit;
mod mcp;
mod remarks;
mod seat;
mod skill;
mod web;

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use browser::Screenshot;
pub use items::{outline, task_text};
pub use kit::Kit;
pub use seat::{Rights, Seat};

use crate::error::{Context, Error};
use crate::guard::{Need, Tool};
use crate::handoff::{Schema, Transcript, from_value, object_from};
use crate::model::{Image, ToolCall, ToolSpec};
use crate::sandbox::Command;
use crate::text::{clip, headline, shell_word};
use crate::workspace::Workspace;
use files::{Call, Job};

/// How many of a reviewer's last commands go into the trail with their output.
const OUTPUTS_KEPT: usize = 8;
const FILE_DEADLINE: Duration = Duration::from_secs(120);

/// Why a call gave no result.
pub enum Denial {
    /// The model is told, and can try something else.
    Told(String),
    /// The sandbox or the disk failed, which no model can mend.
    Fault(Error),
}

impl From<String> for Denial {
    fn from(reason: String) -> Self {
        Self::Told(reason)
    }
}

impl From<Error> for Denial {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

pub fn spec(name: &str, schema: Schema) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: schema.description,
        schema: schema.parameters,
    }
}

pub fn spec_of<T: JsonSchema>(name: &str) -> ToolSpec {
    spec(name, Schema::of::<T>())
}

pub fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, String> {
    from_value(object_from(&call.arguments)?)
}

/// What a call is about, for a person: its command, path or pattern.
pub fn gist(call: &ToolCall) -> String {
    let arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let keys = [
        "command", "action", "url", "target", "pattern", "path", "decision", "summary", "reason",
        "text", "kind", "brief", "name", "file",
    ];
    let parts = keys.iter().filter_map(|key| arguments[key].as_str());
    parts
        .filter(|part| !part.is_empty())
        .take(2)
        .collect::<Vec<_>>()
        .join(" ")
}

/// One assignment's tools, bound to its workspace.
pub struct Toolbox<'a> {
    pub seat: &'a Seat,
    pub workspace: &'a Workspace,
    protected: Vec<PathBuf>,
    deadline: Duration,
    /// Every shell command and browser step that has run.
    pub runs: Vec<Transcript>,
    pub screenshots: Vec<Screenshot>,
    /// How many of them the model has been given.
    shown: usize,
    pub wants_compaction: bool,
    /// The hosts that the last call could not do without, and that the human could allow.
    pub wanted_hosts: Vec<String>,
}

impl<'a> Toolbox<'a> {
    pub fn new(
        seat: &'a Seat,
        workspace: &'a Workspace,
        protected: &[String],
        deadline: Duration,
    ) -> Self {
        let protected = protected.iter().chain(&workspace.clone.submodules);
        Self {
            seat,
            workspace,
            protected: protected
                .map(|path| path.trim_end_matches('/').into())
                .collect(),
            deadline,
            runs: Vec::new(),
            screenshots: Vec::new(),
            shown: 0,
            wants_compaction: false,
            wanted_hosts: Vec::new(),
        }
    }

    /// The same workspace, with nothing gathered.
    pub fn blank(&self) -> Self {
        self.blank_for(self.seat)
    }

    pub fn blank_for<'b>(&self, seat: &'b Seat) -> Toolbox<'b>
    where
        'a: 'b,
    {
        Toolbox {
            protected: self.protected.clone(),
            ..Toolbox::new(seat, self.workspace, &[], self.deadline)
        }
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        let spec = |(tool, name)| match tool {
            Tool::ReadFile => spec_of::<files::ReadFile>(name),
            Tool::Grep => spec_of::<files::Grep>(name),
            Tool::Glob => spec_of::<files::Glob>(name),
            Tool::Outline => spec_of::<files::Outline>(name),
            Tool::FindSymbol => spec_of::<files::FindSymbol>(name),
            Tool::Skill => spec_of::<skill::LoadSkill>(name),
            Tool::ProposeSkill => spec_of::<skill::ProposeSkill>(name),
            Tool::WriteFile => spec_of::<files::WriteFile>(name),
            Tool::EditFile => spec_of::<files::EditFile>(name),
            Tool::Bash => spec_of::<bash::Bash>(name),
            Tool::Subagent => spec_of::<delegate::Subagent>(name),
            Tool::AwaitSubagents => spec_of::<delegate::AwaitSubagents>(name),
            Tool::Compact => spec_of::<delegate::Compact>(name),
            Tool::Browser => spec_of::<browser::Browser>(name),
            Tool::InstallDependencies => spec_of::<bash::InstallDependencies>(name),
            Tool::WebFetch => web::spec(self.seat, name),
            Tool::Interview => spec_of::<interview::Interview>(name),
            Tool::GetItems => spec_of::<items::GetItems>(name),
            Tool::MessageHuman => spec_of::<remarks::MessageHuman>(name),
            Tool::Note => spec_of::<remarks::Note>(name),
        };
        Tool::granted_to(self.seat.role)
            .filter(|(tool, _)| self.may_use(*tool))
            .map(spec)
            .chain(mcp::offered(self.seat).map(|tool| tool.spec().clone()))
            .collect()
    }

    fn may_use(&self, tool: Tool) -> bool {
        match tool {
            Tool::Interview => self.seat.may_interview,
            Tool::ProposeSkill => self.seat.rights == Rights::All && skill::may_propose(self.seat),
            Tool::WebFetch => web::is_offered(self.seat),
            Tool::Note | Tool::Subagent | Tool::AwaitSubagents => !self.seat.is_subagent(),
            Tool::MessageHuman | Tool::GetItems | Tool::InstallDependencies => {
                self.seat.rights == Rights::All
            }
            _ => {
                !matches!(self.seat.rights, Rights::Looking | Rights::Trying)
                    || tool.need() != Need::Write
            }
        }
    }

    /// `None` if this seat has no such tool.
    pub fn need_of(&self, call: &ToolCall) -> Option<Need> {
        Tool::admit(self.seat.role, &call.name)
            .filter(|tool| self.may_use(*tool))
            .map(Tool::need)
            .or_else(|| mcp::find(self.seat, call).map(|_| Need::Outside))
    }

    pub async fn call(&mut self, call: &ToolCall) -> Result<String, Denial> {
        if let Some(tool) = mcp::find(self.seat, call) {
            return mcp::run(tool, call).await;
        }
        let role = self.seat.role;
        let tool = Tool::admit(role, &call.name)
            .filter(|tool| self.may_use(*tool))
            .ok_or_else(|| {
                format!(
                    "The {role} has no tool `{}`. Use one of those offered.",
                    headline(&call.name, 80)
                )
            })?;
        match tool {
            Tool::ReadFile => self.on_files(Call::Read(arguments(call)?), false).await,
            Tool::Grep => self.on_files(Call::Grep(arguments(call)?), false).await,
            Tool::Glob => self.on_files(Call::Glob(arguments(call)?), false).await,
            Tool::Outline => self.on_files(Call::Outline(arguments(call)?), false).await,
            Tool::FindSymbol => {
                self.on_files(Call::FindSymbol(arguments(call)?), false)
                    .await
            }
            Tool::Skill => Ok(skill::load(self.seat, &arguments(call)?)?),
            Tool::ProposeSkill => skill::propose(self.seat, arguments(call)?),
            Tool::WriteFile => self.on_files(Call::Write(arguments(call)?), true).await,
            Tool::EditFile => self.on_files(Call::Edit(arguments(call)?), true).await,
            Tool::Bash => bash::run(self, call).await,
            Tool::Subagent => delegate::start(self.seat, arguments(call)?),
            Tool::AwaitSubagents => delegate::wait(self.seat, arguments(call)?).await,
            Tool::Compact => {
                let delegate::Compact {} = arguments(call)?;
                self.wants_compaction = true;
                Ok("Done, if there was anything to gain. Carry on with your task.".into())
            }
            Tool::Browser => browser::run(self, arguments(call)?).await,
            Tool::InstallDependencies => bash::install(self, arguments(call)?).await,
            Tool::WebFetch => web::fetch(self.seat, arguments(call)?).await,
            Tool::Interview => interview::ask(self.seat, arguments(call)?),
            Tool::GetItems => Ok(items::get(self.seat, &arguments(call)?)?),
            Tool::MessageHuman => remarks::message_human(self.seat, arguments(call)?),
            Tool::Note => remarks::note(self.seat, arguments(call)?),
        }
    }

    /// What a reviewer ran, for the trail.
    pub fn ran(&self) -> Vec<String> {
        let brief_until = self.runs.len().saturating_sub(OUTPUTS_KEPT);
        self.runs
            .iter()
            .enumerate()
            .map(|(at, run)| match at < brief_until {
                true => format!("$ {} [{}]", headline(&run.command, 300), run.exit),
                false => clip(&run.to_string(), 1200),
            })
            .collect()
    }

    /// The same commands, with nothing cut.
    pub fn commands(&self) -> Vec<crate::handoff::Tried> {
        let whole = |run: &Transcript| crate::handoff::Tried {
            command: run.command.clone(),
            exit: run.exit.clone(),
        };
        self.runs.iter().map(whole).collect()
    }

    /// Takes over what an assignment had gathered before it was interrupted.
    pub fn restore(&mut self, runs: Vec<Transcript>, screenshots: Vec<Screenshot>) {
        (self.shown, self.runs, self.screenshots) = (screenshots.len(), runs, screenshots);
    }

    /// The images that go with the last call's result.
    pub fn new_images(&mut self) -> Vec<Image> {
        let shown = std::mem::replace(&mut self.shown, self.screenshots.len());
        let new = self.screenshots.iter().skip(shown);
        new.map(|screenshot| screenshot.image.clone()).collect()
    }

    /// File tools run inside the sandbox, so that a symlink cannot lead them out of it.
    async fn on_files(&self, call: Call, writable: bool) -> Result<String, Denial> {
        let sandbox = self.workspace.bench.sandbox();
        let job = Job {
            root: self.workspace.clone.dir.clone(),
            writable,
            protected: self.protected.clone(),
            outputs: sandbox.outputs(),
            call,
        };
        let mut command = Command::new(
            format!(
                "exec {} __files",
                shell_word(&sandbox.program().to_string_lossy())
            ),
            FILE_DEADLINE,
        );
        command.stdin = Some(serde_json::to_string(&job).or_could_not("encode a file call")?);
        command.cap = files::MAX_RESULT + 1024;
        let output = sandbox.run(command).await?;
        match (output.ok(), output.text.is_empty()) {
            (true, _) => Ok(output.text),
            (false, false) => Err(output.text.into()),
            (false, true) => {
                Err(format!("The tool ended without an answer: {}.", output.exit).into())
            }
        }
    }
}
