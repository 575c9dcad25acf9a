//! What each service is sent, so that a model's words stay text and fit its limits.
//!
//! A long text loses its middle, since the commands to paste are at its end.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::SecondsFormat;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Notice, Origin, Urgency};
use crate::text::{clip, pattern};

const SUPPRESS_EMBEDS: u32 = 1 << 2;
const SUPPRESS_NOTIFICATIONS: u32 = 1 << 12;

/// For a webhook of the user's own, and for a command, whose variables have limited room.
pub fn plain(notice: &Notice, origin: &Origin) -> Value {
    json!({
        "at": notice.at.to_rfc3339_opts(SecondsFormat::Millis, true),
        "kind": "notice",
        "id": format!("{}/{}", origin.run, notice.key),
        "watcher": notice.watcher(),
        "topic": notice.topic,
        "project": origin.project,
        "run": origin.run,
        "task": notice.task,
        "title": notice.title,
        "text": clip(&notice.text, 32_000),
    })
}

/// Slack parses nothing in a rich text element. It does parse `text`, which a phone's banner shows.
pub fn slack(notice: &Notice, origin: &Origin) -> Value {
    let heading = notice.heading(origin);
    json!({
        "text": entities(&heading),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
        "blocks": [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [
            {"type": "text", "text": heading, "style": {"bold": true}},
            {"type": "text", "text": format!("\n{}", clip(&notice.text, 2800))},
        ]}]}],
    })
}

/// Discord takes 2,000 characters, all markdown. A code block keeps commands as they were written.
pub fn discord(notice: &Notice, origin: &Origin) -> Value {
    let heading = notice.heading(origin);
    let heading = pattern!(r"[\\*_~`|<\[/]").replace_all(&heading, r"\$0");
    // Spaces of no width keep backticks from closing the block.
    let text = pattern!("``+").replace_all(&notice.text, |run: &regex::Captures| {
        run[0].replace('`', "`\u{200b}")
    });
    let is_quiet = notice.urgency() == Urgency::Quiet;
    json!({
        "content": format!("**{heading}**\n```\n{}\n```", clip(&text, 1600)),
        "allowed_mentions": {"parse": []},
        "flags": SUPPRESS_EMBEDS | if is_quiet { SUPPRESS_NOTIFICATIONS } else { 0 },
    })
}

/// ntfy shows plain text, and makes a file of a body that reaches 4,096 bytes.
pub fn ntfy(request: RequestBuilder, notice: &Notice, origin: &Origin) -> RequestBuilder {
    // Encoded even if it is ASCII, or ntfy would decode what only looks like RFC 2047.
    let title = format!(
        "=?UTF-8?B?{}?=",
        BASE64_STANDARD.encode(notice.heading(origin))
    );
    let priority = match notice.urgency() {
        Urgency::Quiet => "2",
        Urgency::Usual => "3",
        Urgency::Pressing => "4",
    };
    request
        .header("X-Title", title)
        .header("X-Priority", priority)
        .header("Content-Type", "text/plain; charset=utf-8")
        .body(clip(&notice.text, 3500))
}

/// Escapes the three characters that Slack and desktop daemons read as markup.
pub fn entities(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
