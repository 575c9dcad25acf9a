//! Leads from a notice to the page on a Mac. A notification of `osascript` can open nothing but Script Editor, so
//! what needs the user also gets an alert with a button.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

use super::{Notice, NoticeTopic};
use autobots_core::text::clip;

const MOST_SHOWN: usize = 400;

/// The alert on the screen. A newer one takes its place, and the last one outlasts the run.
static SHOWN: Mutex<Option<Child>> = Mutex::const_new(None);

#[cfg_attr(target_os = "linux", expect(dead_code))]
pub async fn offer(notice: &Notice, heading: &str, page: &str) {
    if matches!(notice.topic, NoticeTopic::Question | NoticeTopic::Ended)
        && let Err(reason) = show(Command::new("osascript"), heading, &notice.text, page).await
    {
        tracing::warn!(%reason, "could not offer the page");
    }
}

/// The words are arguments, so they cannot run as code. The address holds the token, so it is no argument, which
/// other programs could list.
async fn show(
    mut osascript: Command,
    heading: &str,
    text: &str,
    page: &str,
) -> std::io::Result<()> {
    let script = format!(
        r#"on run argv
set reply to display alert (item 1 of argv) message (item 2 of argv) buttons {{"Later", "Open the page"}} default button 2 giving up after 43200
if button returned of reply is "Open the page" then open location {page:?}
end run
"#
    );
    let mut shown = SHOWN.lock().await;
    if let Some(mut older) = shown.take() {
        older.kill().await.ok();
    }
    let alert = osascript
        .args(["-", heading, &clip(text, MOST_SHOWN)])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    match shown.insert(alert).stdin.take() {
        Some(mut input) => input.write_all(script.as_bytes()).await,
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_button_opens_the_page_and_only_the_latest_alert_stays() {
        let folder = tempfile::tempdir().unwrap();
        let stand_in = |script| {
            let mut command = Command::new("sh");
            command
                .args(["-c", script, "osascript"])
                .current_dir(&folder);
            command
        };
        let page = "http://127.0.0.1:4000/?token=abc";
        show(stand_in("exec sleep 60"), "First", "", page)
            .await
            .unwrap();
        let first = SHOWN.lock().await.as_ref().unwrap().id().unwrap();
        let noting = stand_in(r#"printf '%s\n' "$@" >words; cat >script"#);
        show(noting, "Shop", "\" & quit", page).await.unwrap();
        SHOWN.lock().await.take().unwrap().wait().await.unwrap();

        let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
        assert_eq!(read("words"), "-\nShop\n\" & quit\n");
        assert!(read("script").contains(&format!("open location \"{page}\"")));
        let first = nix::unistd::Pid::from_raw(first.cast_signed());
        assert!(nix::sys::signal::kill(first, None).is_err());
    }
}
