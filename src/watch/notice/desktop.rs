//! Shows a notice on the desktop: over D-Bus on Linux, through `osascript` on macOS.

use super::sink::SinkFailure;
use super::{Notice, NoticeOrigin};
use autobots_core::text::clip;

pub const FIX: &str =
    "Check that this desktop shows notifications, or set `desktop = false` under [notify].";
const MOST_SHOWN: usize = 1000;

/// The page's address holds its token, so no other sink is given it.
#[cfg(target_os = "linux")]
fn body(notice: &Notice, origin: &NoticeOrigin) -> String {
    let page = crate::web::address_of(&origin.dir).map(|url| format!("\n{url}"));
    clip(&notice.text, MOST_SHOWN) + &page.unwrap_or_default()
}

/// Whether there is a session bus. Only one that the environment names counts, though the library would go on to guess.
#[cfg(target_os = "linux")]
pub fn is_there() -> bool {
    use std::env::var;
    match (var("DBUS_SESSION_BUS_ADDRESS"), var("XDG_RUNTIME_DIR")) {
        (Ok(address), _) => !address.is_empty(),
        (_, Ok(folder)) => {
            folder.starts_with('/') && std::path::Path::new(&folder).join("bus").exists()
        }
        _ => false,
    }
}

#[cfg(target_os = "linux")]
pub async fn send(notice: &Notice, origin: &NoticeOrigin) -> Result<(), SinkFailure> {
    use super::{Urgency, payload, sink::Retry};
    let mut popup = notify_rust::Notification::new();
    // The specification allows markup in the body only.
    popup
        .appname("Autobots")
        .summary(&notice.heading(origin))
        .body(&payload::entities(&body(notice, origin)))
        .urgency(match notice.urgency() {
            Urgency::Quiet => notify_rust::Urgency::Low,
            Urgency::Usual => notify_rust::Urgency::Normal,
            Urgency::Pressing => notify_rust::Urgency::Critical,
        });
    popup
        .show_async()
        .await
        .map(drop)
        .map_err(|error| SinkFailure {
            reason: format!("no notification daemon took it: {error}"),
            fix: FIX.into(),
            retry: Retry::Soon,
        })
}

#[cfg(not(target_os = "linux"))]
pub fn is_there() -> bool {
    which::which("osascript").is_ok()
}

/// Shows the notice through `osascript`. Its words are arguments and never part of the
/// script, so they cannot run as code.
#[cfg(not(target_os = "linux"))]
pub async fn send(notice: &Notice, origin: &NoticeOrigin) -> Result<(), SinkFailure> {
    let mut command = tokio::process::Command::new("osascript");
    command
        .args(["-e", "on run argv"])
        .args([
            "-e",
            "display notification (item 2 of argv) with title (item 1 of argv)",
        ])
        // Until Script Editor may notify, macOS drops the notice and reports success. A beep needs no leave.
        .args([
            "-e",
            if notice.urgency() == super::Urgency::Quiet {
                "return"
            } else {
                "beep"
            },
        ])
        .args(["-e", "end run", "--"])
        .args([notice.heading(origin), clip(&notice.text, MOST_SHOWN)]);
    let shown = super::command::run(command, String::new()).await;
    if let Some(page) = crate::web::address_of(&origin.dir) {
        super::mac_alert::offer(notice, &notice.heading(origin), &page).await;
    }
    shown.map_err(|failure| SinkFailure {
        fix: FIX.into(),
        ..failure
    })
}
