//! One assignment's messages, kept for the human and for a resume, never for another role.
//!
//! A turn is whole once its results are stored. Each user message is stored with its `Place`,
//! which holds all else that is needed to carry on from there.

use autobots_host::files::JsonLines;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::progress::Progress;
use super::system::static_part;
use crate::tools::{AgentContext, Screenshot};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::{CommitId, Transcript};
use autobots_core::text::Redactor;
use autobots_host::follow::FileFollower;
use autobots_journal::JournalEntry;
use autobots_model::{Message, ToolResult, Turn};

const VERSION: u32 = 2;
const RESUMED: &str = "The team was stopped here, and has resumed. Any call that you made after these results is undone, and no server of yours is still running.";

/// The messages of one assignment, stored as they come so that a resumed run can carry on from the last whole turn.
pub struct Conversation {
    pub system: String,
    /// The user message that is being put together.
    pub draft: MessageDraft,
    /// What the toolbox had gathered, if this was resumed.
    pub gathered: Gathered,
    messages: Vec<Message>,
    /// How many runs and screenshots are stored.
    stored: (usize, usize),
    file: JsonLines,
    redactor: Redactor,
}

/// The next message to the model while it is being put together, with the marks of how far the assignment has come.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct MessageDraft {
    #[serde(skip)]
    pub results: Vec<ToolResult>,
    /// The message's text, without the standing state.
    pub said: String,
    /// The last journal line whose steering is in the conversation.
    pub heard: u64,
    /// The last journal line with a subagent's report that is in the conversation.
    #[serde(default)]
    pub reported: u64,
    /// How many turns a digest stands for.
    #[serde(default)]
    digested: usize,
    /// The role's work up to here.
    pub files: Option<CommitId>,
    /// Its work when the assignment began.
    pub first_files: Option<CommitId>,
    #[serde(default)]
    pub progress: Progress,
}

/// The command runs and screenshots that an assignment has collected, kept with its conversation for a resume.
#[derive(Default, Serialize, Deserialize)]
pub struct Gathered {
    pub runs: Vec<Transcript>,
    pub screenshots: Vec<Screenshot>,
}

#[derive(Serialize, Deserialize)]
struct Place {
    /// The message's index. Whatever was stored earlier at or after that index is void.
    at: usize,
    draft: MessageDraft,
    /// What was gathered since the place before.
    gathered: Gathered,
}

#[derive(Serialize, Deserialize)]
struct Line {
    #[serde(flatten)]
    message: Message,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    place: Option<Place>,
}

impl Conversation {
    /// Carries on from the last whole turn, if this very assignment had begun before.
    pub fn open(agent: &AgentContext, system: &str) -> Result<Self> {
        let decision = agent.journal.read(|history| {
            let mut lines = history.lines_of(&agent.task);
            let decision =
                lines.rfind(|line| matches!(line.record.entry, JournalEntry::Decided { .. }));
            decision.map_or(0, |line| line.record.seq)
        });
        let name = format!(
            "{decision:06}-{}-{}{}.jsonl",
            agent.task.file_name(),
            agent.role.key(),
            agent
                .subagent
                .map(|number| format!("-S{number}"))
                .unwrap_or_default()
        );
        let path = agent.journal.folder().conversations().join(name);
        let mut follower = FileFollower::from_start(path.clone());
        let stored: Vec<Value> = follower.values().collect();
        let (file, _) =
            JsonLines::open(&path, follower.offset).or_could_not("store a conversation")?;
        let mut conversation = Self {
            system: system.to_owned(),
            draft: MessageDraft::default(),
            gathered: Gathered::default(),
            messages: Vec::new(),
            stored: (0, 0),
            file,
            redactor: agent.journal.redactor().clone(),
        };
        let header = json!({"v": VERSION, "task": agent.task, "turn": agent.turn, "role": agent.role, "model": agent.model.name(), "system": system});
        if !conversation.read(stored, &header) {
            conversation.forget();
            conversation.system = system.to_owned();
            conversation.store(&header)?;
        }
        Ok(conversation)
    }

    /// Says whether the lines after the last header are of this assignment, with this prompt.
    fn read(&mut self, lines: Vec<Value>, header: &Value) -> bool {
        let mut is_ours = false;
        for line in lines {
            if line.get("v").is_some() {
                // The date and the git state may have moved. The stored prompt is the one that the turns answer.
                let [stored, fresh] =
                    [&line, header].map(|line| line["system"].as_str().unwrap_or_default());
                is_ours = ["v", "task", "turn", "role"]
                    .iter()
                    .all(|key| line[key] == header[key])
                    && static_part(stored) == static_part(fresh);
                self.system = stored.to_owned();
                self.forget();
            } else if let Ok(Line { message, place }) = serde_json::from_value(line) {
                if let (Some(place), Message::User { results, .. }) = (place, &message) {
                    is_ours &= place.at <= self.messages.len();
                    self.messages.truncate(place.at);
                    self.draft = MessageDraft {
                        results: results.clone(),
                        ..place.draft
                    };
                    self.gathered.runs.extend(place.gathered.runs);
                    self.gathered.screenshots.extend(place.gathered.screenshots);
                }
                self.messages.push(message);
            }
        }
        match self.messages.last() {
            Some(Message::Assistant(turn)) if turn.calls.is_empty() => self.clear_draft(),
            Some(Message::Assistant(_)) => drop(self.messages.pop()),
            _ => {}
        }
        self.stored = (self.gathered.runs.len(), self.gathered.screenshots.len());
        is_ours && self.turns() > 0
    }

    /// Puts the opening into the draft, or on a resume, what has become of the role's `files`.
    pub fn begin(&mut self, opening: String, files: &str) {
        if self.turns() == 0 {
            self.draft.said = opening;
        } else if !self.draft.said.contains(RESUMED) {
            self.draft.said += &format!("\n\n{RESUMED} {files}");
        }
    }

    /// Starts again from nothing.
    pub fn forget(&mut self) {
        (self.messages, self.draft, self.gathered, self.stored) = Default::default();
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn last_turn(&self) -> Option<&Turn> {
        self.messages
            .iter()
            .rev()
            .find_map(|message| match message {
                Message::Assistant(turn) => Some(turn),
                Message::User { .. } => None,
            })
    }

    /// How many replies the model has given.
    pub fn turns(&self) -> usize {
        self.draft.digested + self.messages.len() / 2
    }

    /// Makes `said` all that the conversation holds. The human's words are given again.
    pub fn replace(&mut self, said: String) {
        self.draft = MessageDraft {
            digested: self.turns(),
            heard: 0,
            said,
            results: Vec::new(),
            ..self.draft.clone()
        };
        self.messages.clear();
    }

    fn clear_draft(&mut self) {
        self.draft.results.clear();
        self.draft.said.clear();
    }

    /// Makes the draft the last message, in place of any earlier form of it.
    /// All that a model is told passes here, so this is where known secrets are taken out.
    pub fn send(
        &mut self,
        standing: &str,
        runs: &[Transcript],
        screenshots: &[Screenshot],
    ) -> Result<()> {
        self.messages.truncate(self.messages.len() / 2 * 2);
        let hide = |text: &mut String| *text = self.redactor.hide_known(text);
        hide(&mut self.draft.said);
        for result in &mut self.draft.results {
            hide(&mut result.text);
        }
        let mut new_runs = runs[self.stored.0..].to_vec();
        for run in &mut new_runs {
            hide(&mut run.output);
        }
        let standing = self.redactor.hide_known(standing);
        let message = Message::User {
            results: self.draft.results.clone(),
            text: format!("{}\n\n{standing}", self.draft.said)
                .trim_start()
                .to_owned(),
        };
        let (_, known_screenshots) =
            std::mem::replace(&mut self.stored, (runs.len(), screenshots.len()));
        let place = Place {
            at: self.messages.len(),
            draft: self.draft.clone(),
            gathered: Gathered {
                runs: new_runs,
                screenshots: screenshots[known_screenshots..].to_vec(),
            },
        };
        self.push(Line {
            message,
            place: Some(place),
        })
    }

    /// Adds the model's reply, and begins the next draft.
    pub fn receive(&mut self, turn: Turn) -> Result<()> {
        self.clear_draft();
        self.push(Line {
            message: Message::Assistant(turn),
            place: None,
        })
    }

    fn push(&mut self, line: Line) -> Result<()> {
        self.store(&json!(line))?;
        self.messages.push(line.message);
        Ok(())
    }

    fn store(&mut self, line: &Value) -> Result<()> {
        self.file.append(line).or_could_not("store a conversation")
    }
}
