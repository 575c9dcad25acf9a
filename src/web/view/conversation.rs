//! A task's trail, as a conversation between its roles.

use maud::{Markup, html};

use super::part;
use crate::web::Site;
use autobots_core::error::{Error, Result};
use autobots_core::plan::TaskId;
use autobots_core::text::markdown::unescape;
use autobots_core::text::{digest, pattern};
use autobots_journal::trail::{self, reading};

/// Stands for a task in an address.
pub fn key(task: &TaskId) -> String {
    digest(task.as_str())[..12].into()
}

pub async fn trail(site: &Site, run: &str, task: &str) -> Result<Markup> {
    let mut readings = site.readings.lock().await;
    let history = readings.of(site, site.run_named(run)?).await?.history();
    let state = history
        .run
        .everything()
        .iter()
        .find(|state| key(&state.task.id) == task);
    let state = state.ok_or_else(|| Error::input("this run has no such task"))?;
    let text = trail::extend(
        "",
        history,
        &state.task.id,
        &history.run.decider(state).task.id,
        &site.redactor,
    );
    let entries = reading::read(text.as_bytes())
        .map(|it| it.entries)
        .unwrap_or_default();
    Ok(html! {
        (part("title", &html! { h2 { span.label { "How it went" } (site.redactor.redact(&state.task.title)) } }))
        @for (at, entry) in entries.iter().enumerate() {
            @let speaker = entry.author.split(" · ").next().unwrap_or_default();
            (part(&format!("entry-{at}"), &html! {
                article.card.said.yours[speaker == "The human"] {
                    p.label { (entry.author.replace("The human", "You")) }
                    h3 { (unescape(&entry.heading)) }
                    @for text in entry.body.split("\n\n") { (block(text)) }
                }
            }))
        }
    })
}

/// One block of an entry. What a command printed is folded away.
fn block(text: &str) -> Markup {
    html! {
        @if let Some(printed) = reading::fenced(text) {
            details { summary.label { "Details" } blockquote.theirs.verbatim tabindex="0" { (printed) } }
        } @else if text.starts_with('>') {
            blockquote.theirs.whole { (unescape(&pattern!(r"(?m)^> ?").replace_all(text, ""))) }
        } @else if !text.starts_with("![") {
            p.lines { (unescape(&pattern!(r"\*\*|`|\b([0-9a-f]{8})[0-9a-f]{32,}").replace_all(text, "$1"))) }
        }
    }
}
