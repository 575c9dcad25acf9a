//! Keeps the machine awake, and notices when it has slept all the same.

use std::process::Stdio;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use tokio::process::Command;
use tokio::sync::watch;

use autobots_core::text::headline;

const TICK: Duration = Duration::from_secs(1);
/// How late a timer's tick must come to show that the machine slept, and was not merely busy.
pub const SLEEP: Duration = Duration::from_secs(10);
/// How long the network may take to come back.
const WAKING: Duration = Duration::from_secs(120);

static WOKE: LazyLock<watch::Sender<Option<Instant>>> = LazyLock::new(|| watch::Sender::new(None));

/// Holds off sleep until it is dropped or the process dies. It returns only if it cannot, with the reason.
pub async fn keep_awake() -> String {
    let (program, flags): (_, &[&str]) = if cfg!(target_os = "macos") {
        ("caffeinate", &["-i", "-s"])
    } else {
        (
            "systemd-inhibit",
            &[
                "--what=idle:sleep",
                "--who=Autobots",
                "--why=A team is at work",
            ],
        )
    };
    // Either system's program holds its lock while `cat` lives, and `cat` lives until our end of its input closes.
    let spawned = Command::new(program)
        .args(flags)
        .arg("cat")
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .process_group(0)
        .kill_on_drop(true)
        .spawn();
    let Ok(mut child) = spawned else {
        return format!("`{program}` is not installed");
    };
    let _input = child.stdin.take();
    let said = child.wait_with_output().await.map(|output| output.stderr);
    format!(
        "`{program}` ended: {}",
        headline(&String::from_utf8_lossy(&said.unwrap_or_default()), 200)
    )
}

/// Returns after the next sleep, with its length. The wall clock goes on in sleep, and timers do not.
pub async fn next_sleep() -> Duration {
    loop {
        let before = SystemTime::now();
        tokio::time::sleep(TICK).await;
        if let Ok(gap) = before.elapsed()
            && gap >= SLEEP
        {
            WOKE.send_replace(Some(Instant::now()));
            return gap;
        }
    }
}

/// Returns when `next_sleep` does.
pub async fn woke() {
    let _ = WOKE.subscribe().changed().await;
}

pub fn is_waking() -> bool {
    WOKE.borrow().is_some_and(|woke| woke.elapsed() < WAKING)
}

/// Returns after `length`, of which any time that the machine sleeps is a part.
pub async fn pause(length: Duration) {
    let began = SystemTime::now();
    let by_the_wall_clock = async {
        while began.elapsed().unwrap_or_default() < length {
            tokio::time::sleep(TICK).await;
        }
    };
    tokio::select! {
        () = tokio::time::sleep(length) => {}
        () = by_the_wall_clock => {}
    }
}
