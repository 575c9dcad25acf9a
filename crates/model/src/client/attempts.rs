//! Sends one request to a server or a program, and sends it again without whatever was refused.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::waiting::Failures;
use super::{Model, ModelEvent, ModelFailure};
use crate::endpoint::Endpoint;
use crate::fault::{FaultKind, ModelFault};
use crate::program::{Live, Program, ProgramSession};
use crate::wire::{Concession, Manner};
use crate::{ModelRequest, Turn, images, stream, tokens, wire};
use autobots_core::usage::TokenUsage;
use autobots_host::power;

/// A shorter request that is rejected in unknown words is not taken for too long.
const LONG_REQUEST: u64 = 6000;

impl Model {
    pub(super) async fn converse(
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

    pub(super) async fn persist(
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
