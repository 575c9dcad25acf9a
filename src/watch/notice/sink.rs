//! Makes sinks from the settings, and gives each try a deadline.

use std::time::Duration;

use super::webhook::{self, Webhook};
use super::{Notice, NoticeOrigin, NoticeTopic, command, desktop};
use autobots_config::{DESKTOP, NotifySettings, SinkKind};
use autobots_core::error::Result;

/// One place that notices are sent to: the desktop, a command of the user's, or a webhook.
pub struct Sink {
    pub name: String,
    pub kinds: Vec<NoticeTopic>,
    /// How long one try may take.
    pub deadline: Duration,
    way: Way,
}

enum Way {
    Desktop,
    Command(String),
    Webhook(Webhook),
}

/// Why one try did not deliver. It never holds the sink's address.
#[derive(Debug)]
pub struct SinkFailure {
    pub reason: String,
    pub fix: String,
    pub retry: Retry,
}

/// Whether and when a delivery that failed is worth another try.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Never,
    Soon,
    /// The service asked for this wait.
    After(Duration),
}

const DEADLINE: Duration = Duration::from_secs(15);

impl Sink {
    /// Every sink that is turned on, each by name, with the reason if it cannot be used.
    pub fn each(settings: &NotifySettings) -> impl Iterator<Item = (&str, Result<Self>)> {
        let desktop = (settings.desktop && desktop::is_there()).then_some((
            DESKTOP,
            &settings.kinds,
            Ok(Way::Desktop),
        ));
        let named = settings.sinks.iter().map(|(name, sink)| {
            let way = match sink.kind {
                SinkKind::Command => Ok(Way::Command(sink.command.clone().unwrap_or_default())),
                _ => Webhook::new(name, sink).map(Way::Webhook),
            };
            (
                name.as_str(),
                sink.kinds.as_ref().unwrap_or(&settings.kinds),
                way,
            )
        });
        let on = desktop
            .into_iter()
            .chain(named)
            .filter(|(_, kinds, _)| !kinds.is_empty());
        on.map(|(name, kinds, way)| {
            let sink = way.map(|way| Self {
                name: name.to_owned(),
                kinds: kinds.clone(),
                deadline: DEADLINE,
                way,
            });
            (name, sink)
        })
    }

    /// Whether this sink's failure is no news. The desktop is on by default, and a server may have
    /// a bus with no screen behind it.
    pub fn may_be_absent(&self) -> bool {
        matches!(self.way, Way::Desktop)
    }

    pub async fn send(&self, notice: &Notice, origin: &NoticeOrigin) -> Result<(), SinkFailure> {
        let sending = async {
            match &self.way {
                Way::Desktop => desktop::send(notice, origin).await,
                Way::Command(line) => command::send(line, notice, origin).await,
                Way::Webhook(webhook) => webhook.send(notice, origin).await,
            }
        };
        tokio::time::timeout(self.deadline, sending)
            .await
            .unwrap_or_else(|_| {
                Err(SinkFailure {
                    reason: format!("it did not finish in {} seconds", self.deadline.as_secs()),
                    fix: match self.way {
                        Way::Desktop => desktop::FIX,
                        Way::Command(_) => "Make the command end sooner, and wait for no keyboard.",
                        Way::Webhook(_) => webhook::UNREACHED,
                    }
                    .into(),
                    retry: Retry::Soon,
                })
            })
    }
}

/// Refuses settings with a sink that could never deliver.
pub fn check(settings: &NotifySettings) -> Result<()> {
    Sink::each(settings).try_for_each(|(_, sink)| sink.map(drop))
}

/// The addresses and tokens of the webhooks. Whoever has one can post as the team.
pub fn secrets(settings: &NotifySettings) -> Vec<String> {
    settings.sinks.values().flat_map(webhook::secrets).collect()
}
