//! Lists the sinks and tries them, for `autobots doctor`.

use chrono::Utc;

use super::sink::Sink;
use super::{Notice, NoticeOrigin, NoticeTopic, desktop, secrets};
use autobots_config::{DESKTOP, NotifySettings};
use autobots_core::error::{Error, Result};
use autobots_core::text::{Redactor, headline, listed};

/// Each sink's name, and what it is sent. No address is shown.
pub fn describe(settings: &NotifySettings) -> Vec<(&str, String)> {
    let gets = |kinds: &[NoticeTopic]| match kinds {
        [] => "off, since its `kinds` is empty".to_owned(),
        _ if NoticeTopic::ALL.iter().all(|topic| kinds.contains(topic)) => {
            "gets every notice".to_owned()
        }
        _ => format!("gets {}", listed(kinds.iter().map(|topic| topic.name()))),
    };
    let desktop = match (settings.desktop, desktop::is_there()) {
        (false, _) => "off".to_owned(),
        (true, false) => "there is none here, so nothing pops up. Add a sink under [notify.sinks] to be told elsewhere.".to_owned(),
        (true, true) => gets(&settings.kinds),
    };
    let named = settings.sinks.iter().map(|(name, sink)| {
        let kinds = sink.kinds.as_ref().unwrap_or(&settings.kinds);
        (
            name.as_str(),
            format!("{}, {}", sink.kind.name(), gets(kinds)),
        )
    });
    [(DESKTOP, desktop)].into_iter().chain(named).collect()
}

/// Tries once to send a question to each sink that is on, and gives each one's name and result.
pub async fn try_each<'a>(
    settings: &'a NotifySettings,
    origin: &NoticeOrigin,
    redactor: &Redactor,
) -> Vec<(&'a str, Result<()>)> {
    let own = Redactor::new(secrets(settings));
    let hide = |text: &str| redactor.redact(&own.redact(text));
    let at = Utc::now();
    let notice = Notice {
        key: format!("test-{}", at.timestamp_micros()),
        at,
        topic: NoticeTopic::Question,
        task: None,
        title: "A test from Autobots".into(),
        text: format!(
            "A question from the team in {} will reach you like this. There is nothing to answer.",
            origin.dir.display()
        ),
    }
    .cleaned(hide);
    let send = async |name, sink: Result<Sink>| {
        sink?.send(&notice, origin).await.map_err(|failure| {
            let reason = headline(&hide(&failure.reason), 300);
            Error::environment(format!("{name}: {reason}")).hint(failure.fix)
        })
    };
    let send = &send;
    let tries =
        Sink::each(settings).map(|(name, sink)| async move { (name, send(name, sink).await) });
    futures::future::join_all(tries).await
}
