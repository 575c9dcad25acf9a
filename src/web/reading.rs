//! Keeps the runs that the page shows up to date, without reading a journal twice.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Site;
use crate::result::past_runs::{self, PastRun};
use crate::result::report::Report;
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_host::activity::OpenCalls;
use autobots_host::follow::FileFollower;
use autobots_journal::{History, JournalEntry, JournalLine, JournalReader, RunFolder};

/// A report also rests on files and branches that no journal line tells of.
const FRESH: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Readings {
    runs: BTreeMap<String, Reading>,
    /// The list of runs, and the run that was the current one when it was made.
    past: Option<(Option<String>, Vec<PastRun>)>,
}

/// One run, as far as it has been read.
pub struct Reading {
    pub folder: RunFolder,
    pub is_live: bool,
    pub calls: OpenCalls,
    journal: JournalReader,
    stream: FileFollower,
    report: Option<KnownReport>,
}

struct KnownReport {
    at: Instant,
    /// How many lines of news the journal had, and where the branch stood.
    state: (usize, Option<CommitId>),
    report: Report,
    has_remote: bool,
}

/// Where the work has gone, and where it can go.
#[derive(Clone, Copy)]
pub struct Shipped {
    pub is_landed: bool,
    pub has_remote: bool,
}

impl Readings {
    pub async fn of(&mut self, site: &Site, folder: RunFolder) -> Result<&mut Reading> {
        let mut reading = match self.runs.remove(&folder.id()) {
            Some(reading) => reading,
            None => Reading {
                journal: JournalReader::open(&folder.journal())?,
                stream: FileFollower::from_start(folder.stream()),
                calls: OpenCalls::default(),
                is_live: false,
                report: None,
                folder,
            },
        };
        reading.is_live = past_runs::is_live(&reading.folder);
        if reading.journal.catch_up()? || reading.report.is_none() {
            crate::run::secrets::learn_secrets(&site.redactor, &reading.history().run_spec).await;
        }
        if reading.is_live {
            reading
                .stream
                .values()
                .for_each(|activity| reading.calls.apply(&activity));
        }
        if self.runs.len() > 2 {
            self.runs.clear();
        }
        Ok(self.runs.entry(reading.folder.id()).or_insert(reading))
    }

    /// The runs other than the `current` one.
    pub async fn past(&mut self, site: &Site, current: Option<String>) -> &[PastRun] {
        if self.past.as_ref().is_none_or(|(then, _)| *then != current) {
            let (mut runs, _) = past_runs::all(&site.repo, &site.redactor).await;
            runs.retain(|run| Some(&run.id) != current.as_ref());
            self.past = Some((current, runs));
        }
        self.past.as_ref().map_or(&[], |(_, runs)| runs)
    }
}

impl Reading {
    pub fn history(&self) -> &History {
        &self.journal.history
    }

    pub async fn report(&mut self, site: &Site) -> Result<(&Report, Shipped)> {
        let history = &self.journal.history;
        let is_news = |line: &&JournalLine| {
            !matches!(
                line.record.entry,
                JournalEntry::Spent { .. } | JournalEntry::Worked { .. }
            )
        };
        let state = (
            history.lines().iter().filter(is_news).count(),
            site.repo.tip(&history.run_spec.branch)?,
        );
        let known = self
            .report
            .take()
            .filter(|known| known.at.elapsed() < FRESH && known.state == state);
        let known = match known {
            Some(known) => known,
            None => {
                let mut report = Report::of_run(history, &site.redactor).await?;
                report.pictures_at = Some(format!(
                    "{}runs/{}/pictures/",
                    site.access.base(),
                    self.folder.id()
                ));
                let remote = site.repo.remote(None, &history.run_spec.branch).await;
                KnownReport {
                    at: Instant::now(),
                    state,
                    report,
                    has_remote: remote.is_ok(),
                }
            }
        };
        let shipped = Shipped {
            is_landed: past_runs::is_landed(&site.repo, history).await?,
            has_remote: known.has_remote,
        };
        Ok((&self.report.insert(known).report, shipped))
    }
}
