//! Near the end of the model's window, turns the older turns into a digest.
//!
//! The opening, which holds the task and its findings, stays whole. So do the last turns, each call with its
//! result. They are retold as text, because signed reasoning holds only in its old place, and a call needs its reasoning.

use crate::tools::AgentContext;
use crate::{AssignmentEnd, Conversation, ModelCaller};
use autobots_core::error::Result;
use autobots_core::text::{clip, counted, headline};
use autobots_model::Effort;
use autobots_model::{Message, ModelRequest, ToolSpec, tokens};

const DIGEST: &str = "\n\n# Your work so far, in a digest\n\n";
const STANDING: &str = "<standing-state>";
const STANDING_TOKENS: u64 = 200;
const LAST_TURNS: usize = 4;
const LONGEST_DIGEST: usize = 12 * 1024;
/// Where no window is known, and none has been run into.
const USUAL_WINDOW: u64 = 128_000;

/// What an assignment has learnt of its model's context window, which decides when to compact.
#[derive(Default)]
pub struct Window {
    /// The size of the smallest request that the server has refused.
    refused_at: Option<u64>,
    /// Why it refused the last one.
    pub refusal: Option<String>,
    /// Nothing is compacted unasked until the conversation has had another turn.
    compacted_at: Option<usize>,
}

impl Window {
    pub fn is_due(
        &mut self,
        agent: &AgentContext,
        conversation: &Conversation,
        tools: &[ToolSpec],
        is_asked: bool,
    ) -> bool {
        let messages = conversation.messages();
        let size = size_of(conversation, conversation.messages(), tools);
        if self.refusal.is_some() {
            self.refused_at = Some(self.refused_at.map_or(size, |known| known.min(size)));
            return true;
        }
        let Some(window) = self.size(agent).filter(|_| !is_asked) else {
            return is_asked && messages.len() > 3;
        };
        // The estimate errs on the low side, so the server's own count of the last request corrects it.
        let counted = match messages {
            [.., Message::Assistant(last), draft] if self.refused_at.is_none() => {
                last.usage.prompt() + last.usage.output + tokens::in_message(draft)
            }
            _ => 0,
        };
        let can_be_freed = size.saturating_sub(size_of(
            conversation,
            &[said(opening_of(messages).0.into())],
            tools,
        ));
        size.max(counted) > window / 5 * 4
            && can_be_freed > window / 4
            && self.compacted_at != Some(conversation.turns())
    }

    fn size(&self, agent: &AgentContext) -> Option<u64> {
        [agent.model.window(), self.refused_at]
            .into_iter()
            .flatten()
            .min()
    }

    /// Gives an ending only if the conversation cannot go on.
    pub async fn compact<T>(
        &mut self,
        caller: ModelCaller<'_>,
        conversation: &mut Conversation,
        tools: &[ToolSpec],
    ) -> Result<Option<AssignmentEnd<T>>> {
        let messages = conversation.messages();
        let refusal = self.refusal.take();
        self.compacted_at = Some(conversation.turns());
        let (opening, earlier_digest) = opening_of(messages);
        let before = size_of(conversation, messages, tools);
        let bare = size_of(conversation, &[said(opening.to_owned())], tools);
        let room = self
            .size(caller.agent)
            .unwrap_or(USUAL_WINDOW)
            .saturating_sub(bare);
        let (older, last) = messages[1..]
            .split_at(messages.len() - 1 - 2 * turns_that_fit(&messages[1..], room / 4));

        // A token is at least three bytes, and the digest gets a quarter of the room.
        let longest = LONGEST_DIGEST.min(room as usize * 3 / 4);
        let digest = if older.is_empty() {
            earlier_digest.to_owned()
        } else {
            match digest(
                caller,
                (opening, earlier_digest),
                older,
                (room + bare) as usize * 2,
            )
            .await?
            {
                Ok(digest) => digest,
                Err(ending) => return Ok(Some(ending)),
            }
        };
        let retold = match last {
            [] => String::new(),
            _ => format!(
                "\n\n# Your last turns, retold. Go on with real tool calls\n\n{}",
                whole_if_it_fits(last, room / 4)
            ),
        };
        let text = format!(
            "{opening}{DIGEST}{}{}{retold}",
            clip(&digest, longest),
            notes(caller.agent, longest / 2)
        );
        let after = size_of(conversation, &[said(text.clone())], tools);
        // The standing state is yet to be added.
        if after + STANDING_TOKENS > before / 20 * 19 {
            return Ok(refusal.map(|why| {
                AssignmentEnd::NoHandOff(format!("its conversation outgrew the model's window, and nothing more could be freed ({why}). Use a model with a larger window, or split the task"))
            }));
        }
        (caller.warn)(format!(
            "its conversation was compacted: {} became a digest, and about {before} tokens became {after}.",
            counted(older.len() / 2, "turn")
        ));
        conversation.replace(text);
        Ok(None)
    }
}

fn said(text: String) -> Message {
    Message::User {
        results: Vec::new(),
        text,
    }
}

fn size_of(conversation: &Conversation, messages: &[Message], tools: &[ToolSpec]) -> u64 {
    tokens::in_request(&ModelRequest {
        system: &conversation.system,
        messages,
        tools,
    })
}

/// The first message without its standing state, and apart from it, any digest that it holds.
fn opening_of(messages: &[Message]) -> (&str, &str) {
    let text = match messages.first() {
        Some(Message::User { text, .. }) => text.as_str(),
        _ => "",
    };
    let text = without_standing(text);
    text.split_once(DIGEST).unwrap_or((text, ""))
}

fn without_standing(text: &str) -> &str {
    text.rsplit_once(STANDING)
        .map_or(text, |(said, _)| said)
        .trim()
}

/// Each turn is a reply and its results. The very last is always kept, and one is always given up if there are more.
fn turns_that_fit(turns: &[Message], room: u64) -> usize {
    let mut total = 0;
    let sizes = turns
        .rchunks(2)
        .map(|turn| turn.iter().map(tokens::in_message).sum::<u64>());
    let fitting = sizes.take(LAST_TURNS).take_while(|size| {
        total += size;
        total <= room
    });
    let all = turns.len() / 2;
    fitting.count().min(all.saturating_sub(1)).max(1).min(all)
}

/// `room` is in tokens.
fn whole_if_it_fits(turns: &[Message], room: u64) -> String {
    if turns.iter().map(tokens::in_message).sum::<u64>() <= room {
        transcript(turns, usize::MAX)
    } else {
        clip(&transcript(turns, room as usize), room as usize * 3)
    }
}

/// The model's own digest, from a request of at most about `bytes`. If it cannot write one, a list of its calls serves.
async fn digest<T>(
    caller: ModelCaller<'_>,
    (opening, earlier): (&str, &str),
    older: &[Message],
    mut bytes: usize,
) -> Result<Result<String, AssignmentEnd<T>>> {
    let agent = AgentContext {
        model: caller.agent.model.echoing(None).at(Some(Effort::Low)),
        ..caller.agent.clone()
    };
    for _ in 0..3 {
        let each = (bytes / 2 / older.len()).clamp(120, 4000);
        let text = format!(
            "# The assignment\n\n{}\n\n# The last digest\n\n{}\n\n# The turns since\n\n{}",
            clip(opening, bytes / 4),
            clip(earlier, bytes / 4),
            clip(&transcript(older, each), bytes / 2)
        );
        match (ModelCaller {
            agent: &agent,
            ..caller
        })
        .prose(agent.resources.texts.digest, text)
        .await?
        {
            AssignmentEnd::HandedOff(digest) => return Ok(Ok(digest)),
            AssignmentEnd::Unavailable(error) => return Ok(Err(AssignmentEnd::Unavailable(error))),
            _ => bytes /= 3,
        }
    }
    Ok(Ok(format!(
        "{earlier}\nNo digest could be written. These were your calls:\n{}",
        transcript(older, 80)
    )))
}

fn transcript(messages: &[Message], each: usize) -> String {
    autobots_model::transcript(messages, each, without_standing)
}

/// The role's notes word for word, because a digest may drop them.
fn notes(agent: &AgentContext, longest: usize) -> String {
    let notes = agent.view(|history, state| {
        let own = history
            .notes(agent.role, state.review.has_seen_probes())
            .take(20);
        own.map(|note| format!("\n- {}", headline(note, 1024)))
            .collect::<String>()
    });
    if notes.is_empty() {
        notes
    } else {
        format!(
            "\n\n# Your notes, the newest first\n{}",
            clip(&notes, longest)
        )
    }
}
