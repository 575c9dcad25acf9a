//! What a model may ask for, short of a hand-off.

mod bash;
mod browser;
mod context;
mod delegate;
pub mod files;
mod interview;
mod items;
mod mcp;
mod remarks;
mod resources;
mod skill;
mod web;
mod web_search;

use std::path::PathBuf;
use std::time::Duration;

use crate::ModelCaller;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use browser::Screenshot;
pub use context::{AgentContext, ToolRights};
pub use items::{outline, task_text};
pub use resources::{AgentResources, AgentTexts};

use crate::guard::{BuiltInTool, ToolNeed};
use autobots_core::error::{Error, ErrorContext};
use autobots_core::handoff::{ToolSchema, Transcript, from_value, object_from};
use autobots_core::text::{clip, headline, shell_word};
use autobots_model::{Image, ToolCall, ToolSpec};
use autobots_sandbox::SandboxCommand;
use autobots_workspace::Workspace;
use files::{FileCall, Job};

/// How many of a reviewer's last commands go into the trail with their output.
const OUTPUTS_KEPT: usize = 8;
const FILE_DEADLINE: Duration = Duration::from_secs(120);

/// Why a call gave no result.
pub enum ToolDenial {
    /// The model is told, and can try something else.
    Told(String),
    /// The sandbox or the disk failed, which no model can mend.
    Fault(Error),
}

impl From<String> for ToolDenial {
    fn from(reason: String) -> Self {
        Self::Told(reason)
    }
}

impl From<Error> for ToolDenial {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

pub fn spec(name: &str, schema: ToolSchema) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: schema.description,
        schema: schema.parameters,
    }
}

pub fn spec_of<T: JsonSchema>(name: &str) -> ToolSpec {
    spec(name, ToolSchema::of::<T>())
}

pub fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, String> {
    from_value(object_from(&call.arguments)?)
}

/// `call` with each list, object, number or truth value that came as JSON inside a string taken out of it.
/// Some models start to send them so in the middle of a conversation, and no refusal makes them stop.
pub fn unwrapped(call: &ToolCall, tools: &[ToolSpec]) -> ToolCall {
    let mut call = call.clone();
    let spec = tools.iter().find(|tool| tool.name == call.name);
    let (Some(spec), Ok(Value::Object(mut arguments))) =
        (spec, serde_json::from_str(&call.arguments))
    else {
        return call;
    };
    let mut is_changed = false;
    for (name, value) in &mut arguments {
        let Some(inner) = value
            .as_str()
            .and_then(|text| serde_json::from_str::<Value>(text).ok())
        else {
            continue;
        };
        let is_wanted = match spec.schema["properties"][name]["type"].as_str() {
            Some("array") => inner.is_array(),
            Some("object") => inner.is_object(),
            Some("boolean") => inner.is_boolean(),
            Some("integer" | "number") => inner.is_number(),
            _ => false,
        };
        if is_wanted {
            (*value, is_changed) = (inner, true);
        }
    }
    if is_changed {
        call.arguments = Value::from(arguments).to_string();
    }
    call
}

/// What a call is about, for a person: its command, path or pattern.
pub fn gist(call: &ToolCall) -> String {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let keys = [
        "command", "action", "url", "target", "pattern", "path", "decision", "summary", "reason",
        "text", "kind", "brief", "name", "file", "query",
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
    pub agent: &'a AgentContext,
    pub workspace: &'a Workspace,
    protected: Vec<PathBuf>,
    deadline: Duration,
    /// Every shell command and browser step that has run.
    pub runs: Vec<Transcript>,
    pub screenshots: Vec<Screenshot>,
    /// How many of them the model has been given.
    shown: usize,
    pub wants_compaction: bool,
    /// Whether the last call ran a command that did not exit with 0.
    pub command_failed: bool,
    /// The hosts that the last call could not do without, and that the human could allow.
    pub wanted_hosts: Vec<String>,
}

impl<'a> Toolbox<'a> {
    pub fn new(
        agent: &'a AgentContext,
        workspace: &'a Workspace,
        protected: &[String],
        deadline: Duration,
    ) -> Self {
        let protected = protected.iter().chain(&workspace.clone.submodules);
        Self {
            agent,
            workspace,
            protected: protected
                .map(|path| path.trim_end_matches('/').into())
                .collect(),
            deadline,
            runs: Vec::new(),
            screenshots: Vec::new(),
            shown: 0,
            wants_compaction: false,
            command_failed: false,
            wanted_hosts: Vec::new(),
        }
    }

    /// The same workspace, with nothing gathered.
    pub fn blank(&self) -> Self {
        self.blank_for(self.agent)
    }

    pub fn blank_for<'b>(&self, agent: &'b AgentContext) -> Toolbox<'b>
    where
        'a: 'b,
    {
        Toolbox {
            protected: self.protected.clone(),
            ..Toolbox::new(agent, self.workspace, &[], self.deadline)
        }
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        let spec = |(tool, name)| match tool {
            BuiltInTool::ReadFile => spec_of::<files::ReadFile>(name),
            BuiltInTool::Grep => spec_of::<files::Grep>(name),
            BuiltInTool::Glob => spec_of::<files::Glob>(name),
            BuiltInTool::Outline => spec_of::<files::Outline>(name),
            BuiltInTool::FindSymbol => spec_of::<files::FindSymbol>(name),
            BuiltInTool::Skill => spec_of::<skill::LoadSkill>(name),
            BuiltInTool::ProposeSkill => spec_of::<skill::ProposeSkill>(name),
            BuiltInTool::WriteFile => spec_of::<files::WriteFile>(name),
            BuiltInTool::EditFile => spec_of::<files::EditFile>(name),
            BuiltInTool::Bash => spec_of::<bash::Bash>(name),
            BuiltInTool::Subagent => spec_of::<delegate::Subagent>(name),
            BuiltInTool::AwaitSubagents => spec_of::<delegate::AwaitSubagents>(name),
            BuiltInTool::Compact => spec_of::<delegate::Compact>(name),
            BuiltInTool::Browser => spec_of::<browser::Browser>(name),
            BuiltInTool::InstallDependencies => spec_of::<bash::InstallDependencies>(name),
            BuiltInTool::WebFetch => web::spec(self.agent, name),
            BuiltInTool::WebSearch => spec_of::<web_search::WebSearch>(name),
            BuiltInTool::Interview => spec_of::<interview::Interview>(name),
            BuiltInTool::GetItems => spec_of::<items::GetItems>(name),
            BuiltInTool::MessageHuman => spec_of::<remarks::MessageHuman>(name),
            BuiltInTool::Note => spec_of::<remarks::Note>(name),
        };
        BuiltInTool::granted_to(self.agent.role)
            .filter(|(tool, _)| self.may_use(*tool))
            .map(spec)
            .chain(mcp::offered(self.agent).map(|tool| tool.spec().clone()))
            .collect()
    }

    fn may_use(&self, tool: BuiltInTool) -> bool {
        match tool {
            BuiltInTool::Interview => self.agent.may_interview,
            BuiltInTool::ProposeSkill => {
                self.agent.rights == ToolRights::All && skill::may_propose(self.agent)
            }
            BuiltInTool::WebFetch => web::is_offered(self.agent),
            BuiltInTool::WebSearch => {
                web::is_offered(self.agent) && self.agent.model.searching().is_some()
            }
            BuiltInTool::Note | BuiltInTool::Subagent | BuiltInTool::AwaitSubagents => {
                !self.agent.is_subagent()
            }
            BuiltInTool::MessageHuman
            | BuiltInTool::GetItems
            | BuiltInTool::InstallDependencies => self.agent.rights == ToolRights::All,
            _ => {
                !matches!(self.agent.rights, ToolRights::Looking | ToolRights::Trying)
                    || tool.need() != ToolNeed::Write
            }
        }
    }

    /// What a call must be allowed to do. `None` if this agent has no such tool.
    pub fn need_of(&self, call: &ToolCall) -> Option<ToolNeed> {
        BuiltInTool::admit(self.agent.role, &call.name)
            .filter(|tool| self.may_use(*tool))
            .map(BuiltInTool::need)
            .or_else(|| mcp::find(self.agent, call).map(|_| ToolNeed::Outside))
    }

    pub async fn call(
        &mut self,
        call: &ToolCall,
        caller: ModelCaller<'_>,
    ) -> Result<String, ToolDenial> {
        if let Some(tool) = mcp::find(self.agent, call) {
            return mcp::run(tool, call).await;
        }
        let role = self.agent.role;
        let tool = BuiltInTool::admit(role, &call.name)
            .filter(|tool| self.may_use(*tool))
            .ok_or_else(|| {
                format!(
                    "The {role} has no tool `{}`. Use one of those offered.",
                    headline(&call.name, 80)
                )
            })?;
        match tool {
            BuiltInTool::ReadFile => self.on_files(FileCall::Read(arguments(call)?), false).await,
            BuiltInTool::Grep => self.on_files(FileCall::Grep(arguments(call)?), false).await,
            BuiltInTool::Glob => self.on_files(FileCall::Glob(arguments(call)?), false).await,
            BuiltInTool::Outline => {
                self.on_files(FileCall::Outline(arguments(call)?), false)
                    .await
            }
            BuiltInTool::FindSymbol => {
                self.on_files(FileCall::FindSymbol(arguments(call)?), false)
                    .await
            }
            BuiltInTool::Skill => Ok(skill::load(self.agent, &arguments(call)?)?),
            BuiltInTool::ProposeSkill => skill::propose(self.agent, arguments(call)?),
            BuiltInTool::WriteFile => self.on_files(FileCall::Write(arguments(call)?), true).await,
            BuiltInTool::EditFile => self.on_files(FileCall::Edit(arguments(call)?), true).await,
            BuiltInTool::Bash => bash::run(self, call).await,
            BuiltInTool::Subagent => delegate::start(self.agent, arguments(call)?),
            BuiltInTool::AwaitSubagents => delegate::wait(self.agent, arguments(call)?).await,
            BuiltInTool::Compact => {
                let delegate::Compact {} = arguments(call)?;
                self.wants_compaction = true;
                Ok("Done, if there was anything to gain. Carry on with your task.".into())
            }
            BuiltInTool::Browser => browser::run(self, arguments(call)?).await,
            BuiltInTool::InstallDependencies => bash::install(self, arguments(call)?).await,
            BuiltInTool::WebFetch => web::fetch(self.agent, arguments(call)?).await,
            BuiltInTool::WebSearch => Box::pin(web_search::search(caller, arguments(call)?)).await,
            BuiltInTool::Interview => interview::ask(self.agent, arguments(call)?),
            BuiltInTool::GetItems => Ok(items::get(self.agent, &arguments(call)?)?),
            BuiltInTool::MessageHuman => remarks::message_human(self.agent, arguments(call)?),
            BuiltInTool::Note => remarks::note(self.agent, arguments(call)?),
        }
    }

    /// What a reviewer ran, for the trail.
    pub fn ran(&self) -> Vec<String> {
        let brief_until = self.runs.len().saturating_sub(OUTPUTS_KEPT);
        self.runs
            .iter()
            .enumerate()
            .map(|(at, run)| {
                if at < brief_until {
                    format!("$ {} [{}]", headline(&run.command, 300), run.exit)
                } else {
                    clip(&run.to_string(), 1200)
                }
            })
            .collect()
    }

    /// The same commands, with nothing cut.
    pub fn commands(&self) -> Vec<autobots_core::handoff::ReviewerCommand> {
        let whole = |run: &Transcript| autobots_core::handoff::ReviewerCommand {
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
    async fn on_files(&self, call: FileCall, writable: bool) -> Result<String, ToolDenial> {
        let sandbox = self.workspace.prepared.sandbox();
        let job = Job {
            root: self.workspace.clone.dir.clone(),
            writable,
            protected: self.protected.clone(),
            outputs: sandbox.outputs(),
            call,
        };
        let mut command = SandboxCommand::new(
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
