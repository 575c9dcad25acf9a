//! All that keeps the human informed for the length of a run: the stream, the watchers and the outbox.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;

use super::crew::{Audience, News};
use super::failpoint;
use super::launch::Launch;
use crate::activity::{Act, Stream};
use crate::error::Result;
use crate::follow::Follower;
use crate::inbox;
use crate::journal::{Charter, History, RunFolder, RunId};
use crate::notice::{Notice, Origin, Outbox, Sentinel, Terminal, Topic};
use crate::power;
use crate::repo::Repo;
use crate::report::Report;
use crate::review::Status;
use crate::text::{Redactor, counted, duration, listed};
use crate::watch::{Commits, Inbox, Post, StuckTool, Tail, Watcher, Watchers};

/// How long the end of a run waits for its last notices to go out.
const LAST_POST: Duration = Duration::from_secs(5);

pub struct Vigil {
    pub stream: Stream,
    outbox: Outbox,
    watchers: Watchers,
    folder: RunFolder,
    redactor: Redactor,
    sentinel: Option<Sentinel>,
}

struct Screen {
    audience: Arc<dyn Audience>,
    stream: Stream,
}

impl Terminal for Screen {
    fn show(&self, notice: &Notice, ring: bool) {
        if let Some(watcher) = notice.watcher() {
            self.stream.write(
                Act::Notice {
                    watcher: watcher.into(),
                },
                None,
                notice.task.clone(),
                &notice.text,
            );
        }
        self.audience.tell(News::Notice(notice, ring));
    }

    fn warn(&self, text: String) {
        self.audience.tell(News::Warning(text));
    }
}

/// A watcher that the tests can crash.
struct Fallible<W>(&'static str, W);

impl<W: Watcher> Watcher for Fallible<W> {
    fn look(&mut self) -> Result<()> {
        self.1.look().inspect(|()| failpoint::pass(self.0))
    }
}

impl Vigil {
    /// The stream is watched from the start, since the project's own checks can hang too.
    pub async fn begin(
        launch: &Launch,
        folder: &RunFolder,
        run: &RunId,
        redactor: &Redactor,
    ) -> Result<Self> {
        let (settings, audience, path) =
            (&launch.settings, launch.audience.clone(), folder.stream());
        let after = Duration::from_secs(settings.watch.stuck_after_secs);
        let news = Follower::from_end(path.clone());
        let stream = Stream::open(
            &path,
            redactor.clone(),
            Duration::from_secs(1).min(after / 4),
        )?;
        let screen = Arc::new(Screen {
            audience: audience.clone(),
            stream: stream.clone(),
        });
        let origin = Origin::new(&launch.repo.root, run.to_string());
        let outbox = Outbox::open(
            &folder.notices(),
            &settings.notify,
            origin,
            redactor.clone(),
            screen.clone(),
        )?;
        let mut vigil = Self {
            stream,
            outbox: outbox.clone(),
            watchers: Watchers::start(move |text| screen.warn(text)).await?,
            folder: folder.clone(),
            redactor: redactor.clone(),
            sentinel: None,
        };
        let tail = Tail::new(news, move |activity| {
            if let Act::Call { tool, .. } = &activity.act {
                tracing::info!(role = ?activity.role, task = ?activity.task, tool, "tool call");
            }
            audience.tell(News::Activity(activity));
        });
        vigil.add("tail", path.clone(), move || tail.clone());
        vigil.add("stuck_tool", path.clone(), move || {
            StuckTool::new(path.clone(), outbox.clone(), after)
        });
        Ok(vigil)
    }

    /// From now until its `end`, a kill is a notice too.
    pub fn guard_against_kill(&mut self, launch: &Launch, run: &RunId) {
        let origin = Origin::new(&launch.repo.root, run.to_string());
        match Sentinel::start(&launch.settings.notify, origin) {
            Ok(sentinel) => self.sentinel = sentinel,
            Err(error) => launch.warn(format!(
                "If this run is killed, you will get no notice of it: {error}"
            )),
        }
    }

    /// Once the run has a journal and a branch.
    pub fn watch(&mut self, repo: &Repo, charter: &Charter) {
        let (journal, outbox) = (self.folder.journal(), self.outbox.clone());
        let commits = Commits {
            repo: repo.clone(),
            run: charter.run.clone(),
            branch: charter.branch.clone(),
            seen: charter.start.clone(),
            outbox: outbox.clone(),
        };
        self.add("commit", repo.common_dir.join("refs/heads"), move || {
            commits.clone()
        });
        self.add("inbox", journal.clone(), move || {
            Inbox::new(journal.clone(), outbox.clone())
        });
    }

    fn add<W: Watcher>(
        &mut self,
        name: &'static str,
        source: PathBuf,
        make: impl Fn() -> W + Send + Sync + 'static,
    ) {
        self.watchers
            .add(Post::new(name, source, move || Fallible(name, make())));
    }

    /// `ending` is what to tell a human who may have walked away. The watchers report first.
    pub async fn end(self, ending: Option<&Result<History>>) {
        // Whoever has asked for the end needs no notice if they then kill the run.
        let _until_told = self.sentinel.filter(|_| ending.is_some());
        drop(self.watchers);
        if let Some(ending) = ending {
            let (title, text) = farewell(ending, &self.redactor).await;
            let at = Utc::now();
            let key = format!("ended:{}", at.timestamp_millis());
            self.outbox.post(Notice {
                key,
                at,
                topic: Topic::Ended,
                task: None,
                title: title.into(),
                text,
            });
        }
        self.outbox.flush(LAST_POST).await;
    }
}

async fn farewell(ending: &Result<History>, redactor: &Redactor) -> (&'static str, String) {
    let history = match ending {
        Ok(history) => history,
        Err(error) => {
            return (
                "The team has stopped",
                format!("The team has stopped: {error}"),
            );
        }
    };
    let tasks = history.run.tasks();
    let accepted = tasks
        .iter()
        .filter(|state| state.status() == Status::Accepted)
        .count();
    let so_far = format!(
        "Accepted: {accepted} of {}, on {}. Spent: {}.",
        counted(tasks.len(), "task"),
        history.charter.branch,
        history.spending.total
    );
    let (goes_ahead, answer) = match Report::of_run(history, redactor).await {
        Ok(report) => (report.answer.ship.goes_ahead(), report.short()),
        Err(error) => (
            false,
            format!("Whether you can ship this is not known: {error}"),
        ),
    };
    if history.run.is_done() {
        let (title, opening) = if goes_ahead {
            ("The team has finished", "The team has finished.")
        } else {
            (
                "The team needs you",
                "The team has stopped, and the branch cannot be shipped as it is.",
            )
        };
        return (
            title,
            format!("{opening} {so_far}\n{answer}\n`autobots team report` has the rest."),
        );
    }
    let open = listed(inbox::questions(history).map(|item| item.id));
    let text = format!(
        "The team has stopped, and needs you. {so_far} Open questions: {open}.\n{answer}\nSee `autobots team inbox`, then run `autobots team resume`."
    );
    ("The team needs you", text)
}

/// Keeps the machine awake, and says when it has slept all the same.
pub async fn stay_awake(launch: &Launch) -> Infallible {
    let hold = async {
        if launch.settings.watch.keep_awake {
            let why = power::keep_awake().await;
            launch.say(format!("The machine may sleep, because {why}. If it does, the team carries on when it wakes."));
        }
    };
    let notice = async {
        loop {
            let slept = power::next_sleep().await;
            launch.say(format!(
                "The machine slept for {}. The team carries on.",
                duration(slept.as_secs())
            ));
        }
    };
    tokio::join!(hold, notice).1
}
