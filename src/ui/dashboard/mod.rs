//! The dashboard: a process of its own that reads a run's files and sends commands, so quitting it stops nothing.

mod draft;
mod draw;
mod feed;
mod fit;
mod keys;
mod panes;
mod screen;
mod state;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{MissedTickBehavior, interval};

use super::Console;
use autobots_core::error::{ErrorContext, Result};
use autobots_journal::RunStore;
use feed::Feed;
use keys::Intent;
use screen::Screen;
use state::{Dashboard, Note};

const LOOK: Duration = Duration::from_millis(200);
/// How often the screen is redrawn while a call is open, to keep its seconds counting.
const CLOCK: Duration = Duration::from_millis(500);

/// Runs the dashboard until the human quits, or the process is told to end.
pub async fn show(store: &RunStore, console: &Console) -> Result<()> {
    let mut feed = Feed::open(store)?;
    let mut dashboard = Dashboard::new(feed.scene());
    let listen = |kind| signal(kind).or_could_not("listen for signals");
    let mut terminated = listen(SignalKind::terminate())?;
    let mut hung_up = listen(SignalKind::hangup())?;
    let mut interrupted = listen(SignalKind::interrupt())?;
    let result = tokio::select! {
        result = follow(store, &mut feed, &mut dashboard) => result,
        _ = terminated.recv() => Ok(()),
        _ = hung_up.recv() => Ok(()),
        _ = interrupted.recv() => Ok(()),
    };
    if !dashboard.draft.is_empty() {
        let words = dashboard.draft.text();
        console.aside(&format!("You typed this, and did not send it:\n{words}"));
    }
    if store.is_live() {
        console.aside("The team is still running. `autobots team stop` ends it.");
    }
    result
}

async fn follow(store: &RunStore, feed: &mut Feed, dashboard: &mut Dashboard) -> Result<()> {
    let (mut screen, mut events) = Screen::enter()?;
    let mut looks = interval(LOOK);
    looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut is_stale = true;
    let mut drawn = Instant::now();
    while screen.is_open() {
        if is_stale && events.is_empty() {
            screen.draw(dashboard)?;
            (is_stale, drawn) = (false, Instant::now());
        }
        tokio::select! {
            _ = looks.tick() => {
                if feed.catch_up(store)? {
                    dashboard.scene = feed.scene();
                    is_stale = true;
                }
                is_stale |= !dashboard.scene.calls.is_empty() && drawn.elapsed() >= CLOCK;
            }
            event = events.recv() => {
                let Some(event) = event else { break };
                if event.is_resize() {
                    screen.wipe()?;
                } else if is_stale && keys::scrolls(&event) {
                    // Scrolling needs a pane's height and its end, and only drawing finds those.
                    screen.draw(dashboard)?;
                }
                is_stale = true;
                match dashboard.take(event) {
                    Some(Intent::Quit) => break,
                    Some(Intent::Send(command)) => {
                        dashboard.note = Some(Note::Info("Sending…".into()));
                        screen.draw(dashboard)?;
                        dashboard.delivered(crate::run::control::deliver(store, command).await);
                        looks.reset_immediately();
                    }
                    None => {}
                }
            }
        }
    }
    Ok(())
}
