//! All that keeps the human informed for the length of a run: the stream, the watchers and the outbox.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::team::supervisor::Supervisor;
use crate::watch::{Warn, Watchers};
use chrono::Utc;

use crate::failpoint;
use crate::result::report::Report;
use crate::run::RunOptions;
use crate::team::context::{Reporter, UiEvent};
use crate::watch::notice::{KillNotifier, Notice, NoticeOrigin, NoticeTopic, Outbox, Terminal};
use crate::watch::{CommitWatcher, InboxWatcher, StuckTool, TailWatcher, Watcher, WatcherActor};
use autobots_core::error::Result;
use autobots_core::review::TaskStatus;
use autobots_core::text::{Redactor, counted, duration, listed};
use autobots_git::Repo;
use autobots_host::activity::{ActivityKind, ActivityStream};
use autobots_host::follow::FileFollower;
use autobots_host::power;
use autobots_journal::inbox;
use autobots_journal::{History, RunFolder, RunId, RunSpec};

/// How long the end of a run waits for its last notices to go out.
const LAST_DELIVERY: Duration = Duration::from_secs(5);

/// The owner of a run's activity stream, watchers and outbox, from before the journal exists to the last notice.
pub struct Monitor {
    pub stream: ActivityStream,
    outbox: Outbox,
    watchers: Watchers,
    warn: Warn,
    folder: RunFolder,
    redactor: Redactor,
    kill_notifier: Option<KillNotifier>,
}

struct Screen {
    reporter: Arc<dyn Reporter>,
    stream: ActivityStream,
}

impl Terminal for Screen {
    fn show(&self, notice: &Notice, ring: bool) {
        if let Some(watcher) = notice.watcher() {
            self.stream.write(
                ActivityKind::Notice {
                    watcher: watcher.into(),
                },
                None,
                notice.task.clone(),
                &notice.text,
            );
        }
        self.reporter.tell(UiEvent::Notice(notice, ring));
    }

    fn warn(&self, text: String) {
        self.reporter.tell(UiEvent::Warning(text));
    }
}

/// A watcher that the tests can crash.
struct Fallible<W>(&'static str, W);

impl<W: Watcher> Watcher for Fallible<W> {
    fn look(&mut self) -> Result<()> {
        self.1.look().inspect(|()| failpoint::pass(self.0))
    }
}

impl Monitor {
    /// Opens the stream and the outbox, and starts the stream's two watchers at once, since the
    /// project's own checks can hang too.
    pub async fn begin(
        run_options: &RunOptions,
        root: &Supervisor,
        folder: &RunFolder,
        run: &RunId,
        redactor: &Redactor,
    ) -> Result<Self> {
        let settings = &run_options.settings;
        let reporter = run_options.reporter.clone();
        let path = folder.stream();
        let after = Duration::from_secs(settings.watch.stuck_after_secs);
        let follower = FileFollower::from_end(path.clone());
        let stream = ActivityStream::open(
            &path,
            redactor.clone(),
            Duration::from_secs(1).min(after / 4),
        )?;
        let screen = Arc::new(Screen {
            reporter: reporter.clone(),
            stream: stream.clone(),
        });
        let origin = NoticeOrigin::new(&run_options.repo.root, run.to_string());
        let outbox = Outbox::open(
            &folder.notices(),
            &settings.notify,
            origin,
            redactor.clone(),
            screen.clone(),
        )?;
        let warn: Warn = Arc::new(move |text| screen.warn(text));
        let mut monitor = Self {
            stream,
            outbox: outbox.clone(),
            watchers: Watchers::start(root, warn.clone()).await,
            warn,
            folder: folder.clone(),
            redactor: redactor.clone(),
            kill_notifier: None,
        };
        let tail = TailWatcher::new(follower, move |activity| {
            if let ActivityKind::Call { tool, .. } = &activity.act {
                tracing::info!(role = ?activity.role, task = ?activity.task, tool, "tool call");
            }
            reporter.tell(UiEvent::Activity(activity));
        });
        monitor
            .add("tail", path.clone(), move || tail.clone())
            .await;
        monitor
            .add("stuck_tool", path.clone(), move || {
                StuckTool::new(path.clone(), outbox.clone(), after)
            })
            .await;
        Ok(monitor)
    }

    /// Starts the kill notifier, so that the human hears of a kill at any time from now until `end`.
    pub fn guard_against_kill(&mut self, run_options: &RunOptions, run: &RunId) {
        let origin = NoticeOrigin::new(&run_options.repo.root, run.to_string());
        match KillNotifier::start(&run_options.settings.notify, origin) {
            Ok(kill_notifier) => self.kill_notifier = kill_notifier,
            Err(error) => run_options.warn(format!(
                "If this run is killed, you will get no notice of it: {error}"
            )),
        }
    }

    /// Starts the commit and inbox watchers. Call it once the run has a journal and a branch.
    pub async fn watch(&mut self, repo: &Repo, run_spec: &RunSpec) {
        let journal = self.folder.journal();
        let outbox = self.outbox.clone();
        let commits = CommitWatcher {
            repo: repo.clone(),
            run: run_spec.run.clone(),
            branch: run_spec.branch.clone(),
            seen: run_spec.start.clone(),
            outbox: outbox.clone(),
        };
        self.add("commit", repo.common_dir.join("refs/heads"), move || {
            commits.clone()
        })
        .await;
        self.add("inbox", journal.clone(), move || {
            InboxWatcher::new(journal.clone(), outbox.clone())
        })
        .await;
    }

    async fn add<W: Watcher>(
        &mut self,
        name: &'static str,
        source: PathBuf,
        make: impl Fn() -> W + Send + Sync + 'static,
    ) {
        let make = move || Fallible(name, make());
        let watcher = WatcherActor::new(name, source, self.warn.clone(), make);
        self.watchers.add(watcher).await;
    }

    /// Lets the watchers report once more, posts a notice of `ending` for a human who may have walked away,
    /// and waits briefly for the sinks.
    pub async fn end(self, ending: Option<&Result<History>>) {
        // Whoever has asked for the end needs no notice if they then kill the run.
        let _until_told = self.kill_notifier.filter(|_| ending.is_some());
        self.watchers.end().await;
        if let Some(ending) = ending {
            let (title, text) = farewell(ending, &self.redactor).await;
            let at = Utc::now();
            let key = format!("ended:{}", at.timestamp_millis());
            self.outbox.post(Notice {
                key,
                at,
                topic: NoticeTopic::Ended,
                task: None,
                title: title.into(),
                text,
            });
        }
        self.outbox.flush(LAST_DELIVERY).await;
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
        .filter(|state| state.status() == TaskStatus::Accepted)
        .count();
    let so_far = format!(
        "Accepted: {accepted} of {}, on {}. Spent: {}.",
        counted(tasks.len(), "task"),
        history.run_spec.branch,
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
pub async fn stay_awake(run_options: &RunOptions) -> Infallible {
    let hold = async {
        if run_options.settings.watch.keep_awake {
            let why = power::keep_awake().await;
            run_options.say(format!("The machine may sleep, because {why}. If it does, the team carries on when it wakes."));
        }
    };
    let notice = async {
        loop {
            let slept = power::next_sleep().await;
            run_options.say(format!(
                "The machine slept for {}. The team carries on.",
                duration(slept.as_secs())
            ));
        }
    };
    tokio::join!(hold, notice).1
}
