//! Runs the commands behind the page's buttons, and keeps what each has printed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use nix::sys::signal::Signal;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use tokio::process::Command;

use crate::run::attachments::Attachment;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::clip;
use autobots_host::orphan_guard::{self, OrphanGuard};

const MOST_LINES: usize = 200;

/// One job of each kind runs at a time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum JobKind {
    /// It gives the team work, and ends once the team is under way.
    Team,
    Try,
    Ship,
    Ask,
}

/// How a command stands.
#[derive(Clone, Default)]
pub struct Job {
    /// What the user typed for it.
    pub words: String,
    pub out: Vec<String>,
    pub errors: Vec<String>,
    /// The first address that it gave as JSON.
    pub url: Option<String>,
    /// `None` while it runs.
    pub exit: Option<i32>,
    /// Dropping the last copy ends the command.
    guard: Option<Arc<OrphanGuard>>,
}

pub struct Jobs {
    dir: PathBuf,
    config: Option<PathBuf>,
    latest: Mutex<BTreeMap<JobKind, Arc<Mutex<Job>>>>,
}

impl Jobs {
    pub fn new(dir: PathBuf, config: Option<PathBuf>) -> Self {
        Self {
            dir,
            config,
            latest: Mutex::default(),
        }
    }

    pub fn get(&self, kind: JobKind) -> Option<Job> {
        self.latest.lock().get(&kind).map(|job| Job {
            guard: None,
            ..job.lock().clone()
        })
    }

    /// Ends the job if it still runs, and forgets it.
    pub fn close(&self, kind: JobKind) {
        let job = self.latest.lock().remove(&kind);
        job.inspect(|job| job.lock().guard = None);
    }

    /// Starts `autobots team ARGUMENTS`, with `words` as its standard input.
    pub fn start(
        &self,
        kind: JobKind,
        arguments: &[&str],
        words: &str,
        files: &[Attachment],
    ) -> Result<()> {
        let mut latest = self.latest.lock();
        if latest
            .get(&kind)
            .is_some_and(|job| job.lock().exit.is_none())
        {
            return Err(Error::input("that is under way already").hint("Wait for it to end."));
        }
        let folder = tempfile::tempdir().or_could_not("make a folder")?;
        let mut command = self.command(arguments)?;
        for file in files {
            let path = folder.path().join(&file.name);
            std::fs::write(&path, &file.bytes).or_could_not("keep an attachment")?;
            command.args([OsString::from("--attach"), path.into()]);
        }
        let (guard, mut child) =
            orphan_guard::spawn(&mut command, Signal::SIGTERM).or_could_not("start the command")?;
        let job = Arc::new(Mutex::new(Job {
            words: words.into(),
            guard: Some(Arc::new(guard)),
            ..Job::default()
        }));
        latest.insert(kind, job.clone());
        let words = words.to_owned();
        tokio::spawn(async move {
            let input = child.stdin.take();
            let feed = async move { input?.write_all(words.as_bytes()).await.ok() };
            let out = follow(child.stdout.take(), &job, |job| &mut job.out);
            let errors = follow(child.stderr.take(), &job, |job| &mut job.errors);
            tokio::join!(feed, out, errors);
            let exit = child.wait().await.ok().and_then(|status| status.code());
            drop(folder);
            let mut job = job.lock();
            (job.exit, job.guard) = (Some(exit.unwrap_or(1)), None);
        });
        Ok(())
    }

    /// Runs a quick command to its end. Its input is kept nowhere.
    pub async fn run(&self, arguments: &[&str], input: &str) -> Result<()> {
        let ran = async {
            let (_guard, mut child) = orphan_guard::spawn(
                &mut self
                    .command(arguments)
                    .map_err(|it| std::io::Error::other(it.message))?,
                Signal::SIGTERM,
            )?;
            if let Some(mut pipe) = child.stdin.take() {
                // A command that refuses its arguments reads nothing, and says why.
                let _ = pipe.write_all(input.as_bytes()).await;
            }
            child.wait_with_output().await
        };
        let output = ran.await.or_could_not("run the command")?;
        let said = String::from_utf8_lossy(&output.stderr)
            .replace("error: ", "")
            .replace("\nnext: ", ". ");
        output
            .status
            .success()
            .then_some(())
            .ok_or_else(|| Error::input(said.trim().trim_end_matches('.')))
    }

    fn command(&self, arguments: &[&str]) -> Result<Command> {
        let mut command =
            Command::new(std::env::current_exe().or_could_not("find the autobots program")?);
        for file in self.config.iter() {
            command.arg("--config").arg(file);
        }
        command.current_dir(&self.dir).arg("team").args(arguments);
        Ok(command)
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        for job in self.latest.lock().values() {
            job.lock().guard = None;
        }
    }
}

async fn follow(
    pipe: Option<impl AsyncRead + Unpin>,
    job: &Mutex<Job>,
    into: fn(&mut Job) -> &mut Vec<String>,
) -> Option<()> {
    let mut lines = BufReader::new(pipe?).lines();
    while let Some(line) = lines.next_line().await.ok()? {
        let event: serde_json::Value = serde_json::from_str(&line).unwrap_or_default();
        let mut job = job.lock();
        if event["kind"] == "listening" {
            job.url = job.url.take().or(event["url"].as_str().map(Into::into));
        }
        let said = ["text", "command", "exit"]
            .iter()
            .find_map(|key| event[key].as_str());
        let kept = into(&mut job);
        kept.extend(
            said.or(event.get("kind").is_none().then_some(&*line))
                .map(|text| clip(text, 4000)),
        );
        kept.drain(..kept.len().saturating_sub(MOST_LINES));
    }
    None
}
