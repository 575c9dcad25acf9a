//! Shows a notice on the desktop: over D-Bus on Linux, through `osascript` on macOS.

use super::sink::Failure;
use super::{Notice, Origin};
use crate::text::clip;

pub const FIX: &str =
    "Check that this desktop shows notifications, or set `desktop = false` under [notify].";
const MOST_SHOWN: usize = 1000;

/// Only a bus that the environment names counts. The library would go on to guess at one.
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
pub async fn send(notice: &Notice, origin: &Origin) -> Result<(), Failure> {
    use super::{Urgency, payload, sink::Retry};
    let mut popup = notify_rust::Notification::new();
    // The specification allows markup in the body only.
    popup
        .appname("Autobots")
        .summary(&notice.heading(origin))
        .body(&payload::entities(&clip(&notice.text, MOST_SHOWN)))
        .urgency(match notice.urgency() {
            Urgency::Quiet => notify_rust::Urgency::Low,
            Urgency::Usual => notify_rust::Urgency::Normal,
            Urgency::Pressing => notify_rust::Urgency::Critical,
        });
    popup.show_async().await.map(drop).map_err(|error| Failure {
        reason: format!("no notification daemon took it: {error}"),
        fix: FIX.into(),
        retry: Retry::Soon,
    })
}

#[cfg(not(target_os = "linux"))]
pub fn is_there() -> bool {
    which::which("osascript").is_ok()
}

/// The words are arguments, and never part of the script.
#[cfg(not(target_os = "linux"))]
pub async fn send(notice: &Notice, origin: &Origin) -> Result<(), Failure> {
    let mut command = tokio::process::Command::new("osascript");
    command
        .args(["-e", "on run argv"])
        .args([
            "-e",
            "display notification (item 2 of argv) with title (item 1 of argv)",
        ])
        .args(["-e", "end run", "--"])
        .args([notice.heading(origin), clip(&notice.text, MOST_SHOWN)]);
    let shown = super::command::run(command, String::new()).await;
    shown.map_err(|failure| Failure {
        fix: FIX.into(),
        ..failure
    })
}
