//! `autobots worker`. It reads no project's settings, and resolves no model.

use std::num::NonZeroUsize;

use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use super::{Exit, Session};
use autobots_core::error::Result;

#[derive(Args)]
pub struct Options {
    /// The Temporal server, such as http://127.0.0.1:7233 [default: workers.server]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// The git remote that senders push their commits to [default: workers.remote]
    #[arg(long, value_name = "ADDRESS", value_parser = NonEmptyStringValueParser::new())]
    remote: Option<String>,
    /// The task queue, whose workers should all be of one platform [default: workers.queue, or autobots]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    queue: Option<String>,
    /// What evidence calls this worker [default: the host's name]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// The most checks at once [default, and at most: the number of cores]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[cfg(not(feature = "workers"))]
pub async fn run(_: &Session, _: Options) -> Result<Exit> {
    Err(crate::run::executor::no_workers())
}

#[cfg(feature = "workers")]
pub async fn run(session: &Session, options: Options) -> Result<Exit> {
    super::session::log_to_terminal();
    let console = session.console.clone();
    let folders = autobots_config::UserFolders::find()?;
    let mut settings = session
        .settings(&folders, None, session.config.as_deref())
        .await?;
    let workers = &mut settings.workers;
    workers.server = options.server.or(workers.server.take());
    // Git runs in the cache, where a relative path would mean another folder.
    let in_full = |remote: String| match session.dir.join(&remote) {
        path if path.exists() => path.display().to_string(),
        _ => remote,
    };
    workers.remote = options.remote.map(in_full).or(workers.remote.take());
    workers.queue = options.queue.unwrap_or(workers.queue.clone());
    if workers.server.is_none() || workers.remote.is_none() {
        return Err(autobots_core::error::Error::input("a worker needs a Temporal server and a git remote")
            .hint("For example: autobots worker --server http://127.0.0.1:7233 --remote git@example.com:team/project.git"));
    }
    let launcher = crate::run::preflight::consented_sandbox(&settings, &folders, &console).await?;
    for gap in launcher.backend().gaps() {
        console.aside(&format!("note: {gap}"));
    }
    let teller = move |text: String| {
        console.event(chrono::Utc::now(), crate::ui::EventKind::Info, None, &text)
    };
    autobots_remote::serve(autobots_remote::WorkerOptions {
        name: options.name.unwrap_or_else(autobots_remote::host_name),
        jobs: options.jobs.map(usize::from),
        teller: std::sync::Arc::new(teller),
        settings,
        folders,
        launcher,
    })
    .await?;
    Ok(Exit::Done)
}
