//! Asks one model for its next turn. `attempts` makes the tries, and `waiting` fills the time between them.

mod attempts;
mod waiting;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use std::time::{Duration, SystemTime};

use crate::program::SpareSession;
use crate::recovery::Recovery;
use crate::source::ModelSource;
use crate::wire::{Concession, Manner};
use crate::{Effort, ModelRequest, StopReason, Tariff, TextEcho, Turn, history, images, tokens};
use autobots_config::{ProviderKind, Settings};
use autobots_core::error::Error;
use autobots_core::usage::TokenUsage;

const LONGEST_STALL_SECS: u64 = 86_400;
/// No server's window is smaller, so a shorter request cannot have been cut.
const SMALLEST_WINDOW: u64 = 2048;

/// What a person should hear of while a call goes on.
#[derive(Debug, Clone, PartialEq)]
pub enum ModelEvent {
    Retrying {
        reason: String,
        wait: Duration,
    },
    /// The server read only part of a request, or the bill has changed. Said once for each model.
    Warning {
        advice: String,
    },
    /// A reply began and then failed. Its provider may bill it, so it counts towards the caps.
    CutOff(TokenUsage),
}

impl fmt::Display for ModelEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Retrying { reason, wait } => write!(
                f,
                "{reason}. Trying again in {:.0} s.",
                wait.as_secs_f64().ceil()
            ),
            Self::Warning { advice } => f.write_str(advice),
            Self::CutOff(_) => f.write_str("A reply was cut off."),
        }
    }
}

/// Why a request gave no turn, once trying again is of no more use.
#[derive(Debug, Clone, PartialEq)]
pub enum ModelFailure {
    /// The request does not fit the model's context window. A shorter one may.
    TooLong(String),
    /// The provider will not serve this request, which says nothing of any other task's.
    Declined(String),
    Unavailable(Error),
    /// The account may use the model no more for now. A rate limit says when to try again.
    Limited {
        error: Error,
        until: Option<Duration>,
    },
    /// The request was not sent again, because the caller has a newer one.
    Outdated,
}

/// One model of one provider, ready to be asked. Its clones share what is learnt about it, such as a rate limit.
#[derive(Debug, Clone)]
pub struct Model {
    name: String,
    id: String,
    pub(super) source: ModelSource,
    pub tariff: Tariff,
    echo: Option<TextEcho>,
    recovery: Recovery,
    stall: Duration,
    told_of_dropping: Arc<AtomicBool>,
    has_worked: Arc<AtomicBool>,
    has_rejected: Arc<AtomicBool>,
    /// The latest rate limit that any caller met: when it ends, and why.
    held: Arc<Mutex<Option<(SystemTime, String)>>>,
    spare: Option<SpareSession>,
    pictures: Arc<[images::Image]>,
    refused_images: images::Refused,
    effort: Option<Effort>,
    searches: bool,
    concessions: Arc<Mutex<BTreeSet<Concession>>>,
    /// The size of the longest request that it has answered.
    longest: Arc<AtomicU64>,
}

impl Model {
    pub(super) fn new(source: ModelSource, id: &str, settings: &Settings) -> Self {
        let name = format!("{}/{id}", source.name());
        let limits = &settings.limits;
        Self {
            tariff: Tariff::of(&name, id, source.is_free(), &settings.prices),
            name,
            id: id.to_owned(),
            source,
            recovery: Recovery::of(limits),
            stall: Duration::from_secs(limits.stall_secs.clamp(1, LONGEST_STALL_SECS)),
            told_of_dropping: Arc::default(),
            has_worked: Arc::default(),
            has_rejected: Arc::default(),
            held: Arc::default(),
            spare: None,
            pictures: Arc::default(),
            refused_images: images::Refused::default(),
            echo: None,
            effort: None,
            searches: false,
            concessions: Arc::default(),
            longest: Arc::default(),
        }
    }

    /// `provider/model`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn echoing(&self, echo: Option<TextEcho>) -> Self {
        Self {
            echo,
            ..self.clone()
        }
    }

    pub fn at(&self, effort: Option<Effort>) -> Self {
        Self {
            effort,
            ..self.clone()
        }
    }

    /// This model, with `pictures` at the start of each conversation.
    pub fn seeing(self, pictures: Vec<images::Image>) -> Self {
        Self {
            pictures: pictures.into(),
            ..self
        }
    }

    /// This model with its provider's web search, if there is one. A search that fails is not waited out.
    pub fn searching(&self) -> Option<Self> {
        let can_search = match &self.source {
            ModelSource::Server(endpoint) => {
                endpoint.provider.kind != ProviderKind::Openai && !endpoint.is_free()
            }
            ModelSource::Program(_) => true,
            ModelSource::Script(_) => false,
        };
        can_search.then(|| Self {
            searches: true,
            effort: Some(Effort::Low),
            echo: None,
            pictures: Arc::default(),
            recovery: self.recovery.with_one_retry(),
            ..self.clone()
        })
    }

    /// Whether Claude Code or Codex holds the conversation.
    pub fn is_a_program(&self) -> bool {
        matches!(self.source, ModelSource::Program(_))
    }

    fn manner(&self) -> Manner {
        Manner {
            effort: self.effort,
            searches: self.searches,
            pictures: self.pictures.clone(),
            concessions: self.concessions.lock().clone(),
        }
    }

    /// This model, with the next process of its program kept started in `spare`.
    pub fn keeping(self, spare: &SpareSession) -> Self {
        Self {
            spare: Some(spare.clone()),
            ..self
        }
    }

    pub fn payer(&self) -> String {
        self.source.payer()
    }

    /// Whether a subscription pays, so that what the tokens would cost is not what anyone is charged.
    pub fn is_notional(&self) -> bool {
        matches!(&self.source, ModelSource::Program(program) if program.is_subscription())
    }

    /// The model's next turn. A partial one is never returned, and dropping the future hangs up.
    pub async fn complete(
        &self,
        request: &ModelRequest<'_>,
        events: &(dyn Fn(ModelEvent) + Send + Sync),
        is_outdated: &(dyn Fn() -> bool + Send + Sync),
    ) -> Result<Turn, ModelFailure> {
        let origin = match self.source.endpoint() {
            Some(endpoint) => format!("{:?} {}", endpoint.provider.kind, self.name),
            None => self.name.clone(),
        };
        let mut messages = history::sendable(request.messages, &origin);
        self.refused_images.leave_out(&mut messages);
        let request = ModelRequest {
            messages: &messages,
            ..*request
        };
        let size = tokens::in_request(&request);
        if let Some(window) = self.source.context_window().filter(|window| size > *window) {
            return Err(ModelFailure::TooLong(format!(
                "{} cannot take a request of about {size} tokens: providers.{}.context_window is {window}",
                self.name,
                self.source.name()
            )));
        }
        if self.wait_for_others().await && is_outdated() {
            return Err(ModelFailure::Outdated);
        }
        let mut turn = match &self.source {
            ModelSource::Server(endpoint) => {
                self.persist(endpoint, &request, events, is_outdated).await
            }
            ModelSource::Program(program) => {
                self.converse(program, &request, events, is_outdated).await
            }
            ModelSource::Script(play) => Ok(play(&request)),
        }?;
        self.longest.fetch_max(size, Ordering::Relaxed);
        self.has_worked.store(true, Ordering::Relaxed);
        self.source.has_answered(true);
        turn.replay.origin = origin;
        history::make_ids_unique(&mut turn.calls, request.messages);
        if turn.stop == StopReason::Done {
            // A call with no arguments is streamed as empty text.
            for call in &mut turn.calls {
                if history::is_blank(&call.arguments) {
                    call.arguments = "{}".to_owned();
                }
            }
        }
        // A program gives out a reply's calls one by one, and counts the reply with the first.
        if !self.is_a_program() {
            self.account(&mut turn, size, events);
        }
        Ok(turn)
    }

    /// Fills in missing usage, and compares the server's count with the request's `size`.
    fn account(&self, turn: &mut Turn, size: u64, events: &(dyn Fn(ModelEvent) + Send + Sync)) {
        let read = turn.usage.prompt();
        let written = tokens::in_turn(turn);
        if turn.usage.output == 0 && written > 0 {
            turn.usage.output = written;
            turn.usage.estimated = true;
        }
        if read == 0 {
            turn.usage.input = size;
            turn.usage.estimated = true;
        } else if size > SMALLEST_WINDOW
            && read < size * 2 / 3
            && !self.told_of_dropping.swap(true, Ordering::Relaxed)
        {
            let advice = format!(
                "{} read only {read} tokens of a request of about {size}, so it may be working without part of its instructions. \
                 Raise the server's context size (OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp), \
                 and set providers.{}.context_window to match.",
                self.name,
                self.source.name()
            );
            events(ModelEvent::Warning { advice });
        }
    }
}
