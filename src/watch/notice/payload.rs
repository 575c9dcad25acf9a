//! What each service is sent, so that a model's words stay text and fit its limits.
//!
//! A long text loses its middle, since the commands to paste are at its end.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::SecondsFormat;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Notice, NoticeOrigin, Urgency};
use autobots_core::text::{clip, pattern};

const SUPPRESS_EMBEDS: u32 = 1 << 2;
const SUPPRESS_NOTIFICATIONS: u32 = 1 << 12;

/// The JSON for a webhook of the user's own, and for a command. The text is clipped, since a
/// command gets it in a variable.
pub fn plain(notice: &Notice, origin: &NoticeOrigin) -> Value {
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

/// The message for Slack, which parses nothing in a rich text element. It does parse
/// `text`, which a phone's banner shows.
pub fn slack(notice: &Notice, origin: &NoticeOrigin) -> Value {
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

/// The message for Discord, which takes 2,000 characters of markdown. A code block keeps commands as they were written.
pub fn discord(notice: &Notice, origin: &NoticeOrigin) -> Value {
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

/// The request for ntfy, which shows plain text, and makes a file of a body that reaches 4,096 bytes.
pub fn ntfy(request: RequestBuilder, notice: &Notice, origin: &NoticeOrigin) -> RequestBuilder {
    // The title is encoded even if it is ASCII, or ntfy would decode text that only looks like RFC 2047.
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
