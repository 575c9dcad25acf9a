//! Tells the human of a run that was killed, which cannot do that itself.
//!
//! The sentinel is a shell that waits on a socket, whose other end closes however the run ends. If the
//! run has not said goodbye by then, the shell starts `autobots __killed`, which sends the notice.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use chrono::Utc;
use nix::libc;
use serde::{Deserialize, Serialize};

use super::sink::{Retry, Sink};
use super::{Notice, NoticeOrigin, NoticeTopic};
use autobots_config::NotifySettings;

/// The sentinel's script. The outer shell ends at once, so the sentinel is no descendant of the run, and its command
/// line does not name Autobots. Whoever kills the run by its tree or by its name thus misses it.
const SCRIPT: &str = r#"exec 3<&0; (
IFS= read -r program && IFS= read -r orders || exit
read -r goodbye || printf %s "$orders" | "$program" __killed
) <&3 3<&- &"#;
/// How long a sink that is down is tried.
const DELIVERY: Duration = Duration::from_secs(30);
const BETWEEN_TRIES: Duration = Duration::from_secs(2);
const GOODBYE: Duration = Duration::from_secs(2);
/// The highest file descriptor that the run is assumed to inherit. The sentinel must not hold any of them open.
const HIGHEST_INHERITED: i32 = 1023;

/// The run's end of the socket to the sentinel. Dropping it says goodbye, unless a panic drops it.
pub struct KillNotifier(UnixStream);

/// The settings as the run read them, since the files may have changed by the time of a kill.
#[derive(Serialize, Deserialize)]
struct KillNotice {
    notify: NotifySettings,
    origin: NoticeOrigin,
}

impl KillNotifier {
    /// Starts the sentinel. `None` if no sink wants to hear of the end of a run.
    pub fn start(notify: &NotifySettings, origin: NoticeOrigin) -> io::Result<Option<Self>> {
        if sinks(notify).is_empty() {
            return Ok(None);
        }
        let orders = serde_json::to_vec(&KillNotice {
            notify: notify.clone(),
            origin,
        })?;
        let program = std::env::current_exe()?;
        let (mut ours, theirs) = UnixStream::pair()?;
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", SCRIPT])
            .current_dir("/")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // SAFETY: fcntl and setsid are async-signal-safe.
        unsafe {
            shell.pre_exec(|| {
                for descriptor in 3..=HIGHEST_INHERITED {
                    libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
                }
                Ok(nix::unistd::setsid().map(drop)?)
            })
        };
        shell.status()?;
        // `shell` holds the socket's other end. While it does, a write to a sentinel that
        // failed to start would succeed.
        drop(shell);
        ours.set_read_timeout(Some(GOODBYE))?;
        ours.write_all(&[program.as_os_str().as_bytes(), b"\n", &orders, b"\n"].concat())?;
        Ok(Some(Self(ours)))
    }
}

impl Drop for KillNotifier {
    fn drop(&mut self) {
        if !std::thread::panicking() && self.0.write_all(b"\n").is_ok() {
            // This returns when the sentinel has ended.
            let _ = self.0.read(&mut [0]).map(drop);
        }
    }
}

/// `autobots __killed`. It leaves the run's ledger alone, because a resume may already have that open.
pub fn tell_of_kill() -> ExitCode {
    let orders = serde_json::from_reader(io::stdin());
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let (Ok(KillNotice { notify, origin }), Ok(runtime)) = (orders, runtime.enable_all().build())
    else {
        return ExitCode::FAILURE;
    };
    let at = Utc::now();
    let notice = Notice {
        key: format!("killed:{}", at.timestamp_millis()),
        at,
        topic: NoticeTopic::Ended,
        task: None,
        title: "The team was killed".into(),
        text: format!(
            "The team has stopped without warning: its process was killed, or crashed. A machine that runs out of memory does this. \
             Accepted work is safe. To carry on, run `autobots team resume` in {}.",
            origin.dir.display()
        ),
    }
    .cleaned(str::to_owned);
    runtime.block_on(async {
        let sinks = sinks(&notify);
        let deliveries = sinks.iter().map(|sink| deliver(sink, &notice, &origin));
        let _ = tokio::time::timeout(DELIVERY, futures::future::join_all(deliveries)).await;
    });
    runtime.shutdown_background();
    ExitCode::SUCCESS
}

fn sinks(notify: &NotifySettings) -> Vec<Sink> {
    let usable = Sink::each(notify).filter_map(|(_, sink)| sink.ok());
    usable
        .filter(|sink| sink.kinds.contains(&NoticeTopic::Ended))
        .collect()
}

async fn deliver(sink: &Sink, notice: &Notice, origin: &NoticeOrigin) {
    while let Err(failure) = sink.send(notice, origin).await {
        let pause = match failure.retry {
            Retry::After(wait) => wait,
            Retry::Soon if !sink.may_be_absent() => BETWEEN_TRIES,
            Retry::Soon | Retry::Never => return,
        };
        tokio::time::sleep(pause).await;
    }
}
