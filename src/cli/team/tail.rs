//! `autobots team tail`.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crate::team::supervisor::Supervisor;
use clap::Args;

use crate::cli::{Exit, Session};
use crate::ui;
use crate::watch::{TailWatcher, Warn, WatcherActor, Watchers};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;
use autobots_core::text::listed;
use autobots_host::activity::{Activity, ActivityKind};
use autobots_host::follow::FileFollower;

#[derive(Args)]
pub struct Options {
    /// Only this role. This and the next two may be given more than once
    #[arg(long, value_parser = role)]
    role: Vec<Role>,
    /// Only this task
    #[arg(long, value_name = "ID")]
    task: Vec<String>,
    /// Only this tool, such as bash, edit_file or check
    #[arg(long, value_name = "NAME")]
    tool: Vec<String>,
    /// Only lines that hold this text, in any letter case
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,
    /// Only calls that failed
    #[arg(long)]
    failed: bool,
    /// How many earlier lines to show first
    #[arg(long, short = 'n', default_value_t = 100)]
    lines: usize,
    /// Exit after the earlier lines, even if the team is running
    #[arg(long)]
    no_follow: bool,
}

fn role(name: &str) -> Result<Role, String> {
    Role::named(name).ok_or_else(|| format!("use one of: {}", listed(Role::ALL.map(Role::key))))
}

pub async fn run(session: &Session, options: Options) -> Result<Exit> {
    let store = session.store().await?;
    let console = session.console.clone();
    let folder = store.require_current()?;
    if !options.task.is_empty() {
        let history = folder.history()?;
        if let Some(id) = options.task.iter().find(|id| history.find(id).is_none()) {
            return Err(Error::input(format!("the plan has no task `{id}`"))
                .hint("`autobots team status` lists the tasks."));
        }
    }
    let follows = store.is_live() && !options.no_follow;
    let mut stream = FileFollower::from_start(folder.stream());
    let mut earlier = VecDeque::new();
    for activity in stream.values().filter(|activity| options.admit(activity)) {
        earlier.push_back(activity);
        earlier.drain(..earlier.len().saturating_sub(options.lines));
    }
    for activity in earlier.iter() {
        console.activity(activity);
    }
    if follows {
        let shown = console.clone();
        let warned = console.clone();
        let tail = TailWatcher::new(stream, move |activity| {
            if options.admit(activity) {
                shown.activity(activity);
            }
        });
        let warn: Warn = Arc::new(move |text| warned.aside(&text));
        let root = Supervisor::root().await?;
        let mut watchers = Watchers::start(&root, warn.clone()).await;
        watchers
            .add(WatcherActor::new(
                "tail",
                folder.stream(),
                warn,
                move || tail.clone(),
            ))
            .await;
        while store.is_live() && console.has_reader() {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        watchers.end().await;
    }
    if !store.is_live() {
        console.aside("The team is not running. `autobots team status` says how it stands.");
    }
    Ok(Exit::Done)
}

impl Options {
    fn admit(&self, activity: &Activity) -> bool {
        let among = |wanted: &[String], given: Option<&str>| {
            wanted.is_empty()
                || given
                    .is_some_and(|given| wanted.iter().any(|one| one.eq_ignore_ascii_case(given)))
        };
        let tool = match &activity.act {
            ActivityKind::Call { tool, .. } | ActivityKind::Result { tool, .. } => {
                Some(tool.as_str())
            }
            _ => None,
        };
        ui::describe_activity(activity).is_some()
            && (self.role.is_empty() || activity.role.is_some_and(|role| self.role.contains(&role)))
            && among(&self.task, activity.task.as_ref().map(|task| task.as_str()))
            && among(&self.tool, tool)
            && self
                .grep
                .as_ref()
                .is_none_or(|part| activity.text.to_lowercase().contains(&part.to_lowercase()))
            && (!self.failed || matches!(activity.act, ActivityKind::Result { ok: false, .. }))
    }
}
