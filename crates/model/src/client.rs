//! Asks one model for its next turn, and tries again while the trouble may pass.
//!
//! The retries are written by hand, and not with a retry crate, because of what a wait must do: a rate limit's
//! wait is shared by all callers of the model, each wait is shown to the human, and the machine may sleep in
//! the middle. `recovery.rs` holds the rule for when to try again.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use super::endpoint::Endpoint;
use super::fault::{FaultKind, ModelFault};
use super::program::{Live, Program, ProgramSession, SpareSession};
use super::recovery::{Circumstances, Next, Recovery};
use super::source::ModelSource;
use super::wire::{Concession, Manner};
use super::{
    Effort, ModelRequest, StopReason, Tariff, TextEcho, Turn, history, images, stream, tokens, wire,
};
use autobots_config::{ProviderKind, Settings};
use autobots_core::error::Error;
use autobots_core::text::duration;
use autobots_core::usage::TokenUsage;
use autobots_host::activity::WaitReason;
use autobots_host::activity::outage::wait_out;
use autobots_host::power;

/// How many different reasons are shown for one request's failures.
const MOST_TOLD: usize = 5;
const WAKING_WAIT: Duration = Duration::from_secs(3);
const LONGEST_STALL_SECS: u64 = 86_400;
/// No server's window is smaller, so a shorter request cannot have been cut.
const SMALLEST_WINDOW: u64 = 2048;
/// A shorter request that is rejected in unknown words is not taken for too long.
const LONG_REQUEST: u64 = 6000;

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

/// One request's failures so far.
#[derive(Default)]
struct Failures {
    retried: u32,
    since: Option<Instant>,
    told: Vec<String>,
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

    async fn converse(
        &self,
        program: &Program,
        request: &ModelRequest<'_>,
        events: &(dyn Fn(ModelEvent) + Send + Sync),
        is_outdated: &(dyn Fn() -> bool + Send + Sync),
    ) -> Result<Turn, ModelFailure> {
        let mut running = match &self.spare {
            Some(spare) => spare.take(request).await,
            None => ProgramSession::carried_on(request),
        };
        let mut failures = Failures::default();
        let mut as_text = false;
        loop {
            let mut session = match running.take() {
                Some(session) => session,
                None => ProgramSession::open(program, (&self.id, &self.manner()), request, as_text)
                    .map_err(|fault| {
                        ModelFailure::Unavailable(self.source.explain(&self.name, &fault))
                    })?,
            };
            // What the program says of its own tries is news only the first time.
            let is_first = failures.retried == 0;
            let its_events = |event: ModelEvent| {
                if is_first {
                    events(event);
                }
            };
            let answer = tokio::select! {
                answer = session.turn(self.stall, self.echo.as_ref(), &its_events) => answer,
                // The program's connection has not outlived the sleep either.
                () = power::woke() => {
                    failures.retried = 0;
                    continue;
                }
            };
            match answer {
                Ok(mut turn) => {
                    if let Some(advice) = session
                        .is_paying_extra()
                        .and_then(|is| program.mind_bill(is))
                    {
                        events(ModelEvent::Warning { advice });
                    }
                    turn.replay.live = Live::of(session);
                    if let Some(spare) = &self.spare {
                        spare.prepare(program, (&self.id, &self.manner()), request);
                    }
                    return Ok(turn);
                }
                Err(fault) if program.is_subscription() && fault.is_about_the_subscription() => {
                    let error = program.offer_a_key(self.source.tell(&self.name, &fault));
                    return Err(ModelFailure::Limited { error, until: None });
                }
                Err(fault) if session.balked(&fault) => {
                    as_text = true;
                    let told = self.source.tell(&self.name, &fault);
                    let reason = format!(
                        "{told}. It could not take up its conversation, so it is told of it as text"
                    );
                    events(ModelEvent::Retrying {
                        reason,
                        wait: Duration::ZERO,
                    });
                }
                // Sessions that share a login race to renew it, and a new process reads the winner's.
                Err(fault) if fault.kind == FaultKind::Key && is_first => failures.retried += 1,
                Err(mut fault) => {
                    let begun = session.unfinished();
                    if begun.usage.prompt() > 0 || !begun.text.is_empty() {
                        fault.is_from_server = true;
                        events(cut_off(request, begun.usage, tokens::in_turn(&begun)));
                    }
                    // Each try in one process adds a message, and a new one starts from the journal's.
                    running = session.retried().filter(|_| is_first);
                    self.suspect_length(&mut fault, request);
                    self.recover(&fault, &mut failures, events, is_outdated)
                        .await?;
                }
            }
        }
    }

    async fn persist(
        &self,
        endpoint: &Endpoint,
        request: &ModelRequest<'_>,
        events: &(dyn Fn(ModelEvent) + Send + Sync),
        is_outdated: &(dyn Fn() -> bool + Send + Sync),
    ) -> Result<Turn, ModelFailure> {
        let format = wire::format(endpoint.provider.kind);
        let mut messages = request.messages.to_vec();
        let mut has_new_images = images::newest(request.messages).next().is_some();
        let mut failures = Failures::default();
        loop {
            let manner = self.manner();
            let write = |manner: &Manner| {
                let request = ModelRequest {
                    messages: &messages,
                    ..*request
                };
                (format.body)(&self.id, &endpoint.provider, &request, manner)
            };
            let body = write(&manner);
            let post = endpoint.post(format.path, &body);
            let answer = tokio::select! {
                answer = stream::turn(post, (format.reader)(), self.stall, self.echo.as_ref()) => answer,
                // No connection outlives a sleep, and its deadline would take minutes to say so.
                () = power::woke() => {
                    failures.retried = 0;
                    continue;
                }
            };
            let mut fault = match answer {
                Ok(turn) => return Ok(turn),
                Err(fault) => fault,
            };
            if fault.pieces > 0 {
                events(cut_off(request, TokenUsage::default(), fault.pieces));
            }
            let makes_a_difference = |concession: &Concession| {
                let mut other = manner.clone();
                other.concessions.insert(*concession) && write(&other) != body
            };
            if matches!(fault.kind, FaultKind::Rejected | FaultKind::Passing(None))
                && let Some(concession) =
                    Concession::asked_by(&fault.reason).find(makes_a_difference)
            {
                let is_news = self.concessions.lock().insert(concession);
                if is_news && concession == Concession::NoEffort {
                    let advice = format!(
                        "{} cannot be told how hard to think, so it thinks as it usually does.",
                        self.name
                    );
                    events(ModelEvent::Warning { advice });
                }
                continue;
            }
            if has_new_images && fault.may_be_about_images() {
                self.refused_images.add_newest(&messages);
                self.refused_images.leave_out(&mut messages);
                has_new_images = false;
                let told = self.source.tell(&self.name, &fault);
                let reason = format!("{told}. It goes on without the screenshot");
                events(ModelEvent::Retrying {
                    reason,
                    wait: Duration::ZERO,
                });
                continue;
            }
            if !manner.pictures().is_empty()
                && request.messages.len() == 1
                && fault.may_be_about_images()
            {
                self.concessions.lock().insert(Concession::NoPictures);
                let told = self.source.tell(&self.name, &fault);
                let advice =
                    format!("{told}. It goes on without seeing the pictures that you attached.");
                events(ModelEvent::Warning { advice });
                continue;
            }
            self.suspect_length(&mut fault, request);
            self.recover(&fault, &mut failures, events, is_outdated)
                .await?;
        }
    }

    /// Servers word a full context in many ways. A long conversation that is rejected once it passes all that the
    /// model has answered is taken for one. If the shorter request is rejected too, that stands.
    fn suspect_length(&self, fault: &mut ModelFault, request: &ModelRequest<'_>) {
        let longest = self.longest.load(Ordering::Relaxed).max(LONG_REQUEST);
        if fault.kind == FaultKind::Rejected
            && request.messages.len() > 3
            && tokens::in_request(request) > longest
        {
            fault.kind = FaultKind::TooLong;
        }
    }

    /// Waits until the next try, in view of the human, or says why there is none.
    async fn recover(
        &self,
        fault: &ModelFault,
        failures: &mut Failures,
        events: &(dyn Fn(ModelEvent) + Send + Sync),
        is_outdated: &(dyn Fn() -> bool + Send + Sync),
    ) -> Result<(), ModelFailure> {
        let wait = if fault.may_pass() && !fault.is_from_server && power::is_waking() {
            WAKING_WAIT
        } else {
            self.wait_after(fault, failures)?
        };
        let mut reason = self.source.tell(&self.name, fault);
        tracing::warn!(%reason, ?wait, "trying a model call again");
        let is_news = failures.told.len() < MOST_TOLD && !failures.told.contains(&reason);
        if is_news || self.recovery.is_counted() {
            failures.told.push(reason.clone());
            events(ModelEvent::Retrying {
                reason: reason.clone(),
                wait,
            });
        }
        let on = if matches!(
            fault.kind,
            FaultKind::RateLimited(_) | FaultKind::UsageLimit(_)
        ) {
            let mut held = self.held();
            *held = held
                .take()
                .max(Some((SystemTime::now() + wait, reason.clone())));
            WaitReason::RateLimit
        } else {
            WaitReason::Retry
        };
        if fault.kind == FaultKind::Stalled {
            reason += ". If it is only slow, raise limits.stall_secs";
        }
        wait_out(on, &reason, wait).await;
        self.wait_for_others().await;
        if is_outdated() {
            return Err(ModelFailure::Outdated);
        }
        Ok(())
    }

    /// A rate limit is the account's, so one caller's wait holds the rest. Says whether it waited.
    async fn wait_for_others(&self) -> bool {
        let mut waited = false;
        loop {
            let held = self.held().clone();
            let left = held.and_then(|(until, reason)| {
                Some((until.duration_since(SystemTime::now()).ok()?, reason))
            });
            let Some((left, reason)) = left else {
                return waited;
            };
            wait_out(WaitReason::RateLimit, &reason, left).await;
            waited = true;
        }
    }

    fn held(&self) -> MutexGuard<'_, Option<(SystemTime, String)>> {
        self.held.lock()
    }

    /// How long to wait before the next try, or why there is none.
    fn wait_after(
        &self,
        fault: &ModelFault,
        failures: &mut Failures,
    ) -> Result<Duration, ModelFailure> {
        let known = Circumstances {
            retried: failures.retried,
            lasted: failures.since.get_or_insert_with(Instant::now).elapsed(),
            has_answered: self.source.has_answered(fault.is_from_server),
            has_worked: self.has_worked.load(Ordering::Relaxed),
            has_rejected: self
                .has_rejected
                .fetch_or(fault.kind == FaultKind::Rejected, Ordering::Relaxed),
        };
        failures.retried += 1;
        let mut error = self.source.explain(&self.name, fault);
        Err(match self.recovery.after(fault, known) {
            Next::Retry(wait) => return Ok(wait),
            Next::Shorten => ModelFailure::TooLong(error.message),
            Next::BlockTask => ModelFailure::Declined(error.message),
            Next::Pause(until) => ModelFailure::Limited { error, until },
            Next::Stop => {
                if fault.may_pass() && known.retried > 0 {
                    let lasted = duration(known.lasted.as_secs());
                    error.message += &format!(" (tried {} times in {lasted})", failures.retried);
                }
                ModelFailure::Unavailable(error)
            }
        })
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

/// What the provider `counted` of a reply that failed, and an estimate where it counted nothing.
fn cut_off(request: &ModelRequest<'_>, counted: TokenUsage, written: u64) -> ModelEvent {
    let input = match counted.prompt() {
        0 => tokens::in_request(request),
        _ => counted.input,
    };
    ModelEvent::CutOff(TokenUsage {
        input,
        output: counted.output.max(written),
        estimated: true,
        ..counted
    })
}
