//! Replays demonstrations, with no model: does an example come true through the real entry point, and only because of the work?

mod judging;
mod recording;

use std::time::Duration;

use super::Verifier;
use super::proof::{CheckPlan, CheckRun, Claim, Lab, Overlay};
use autobots_core::baseline::Baseline;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, Recording, Trial, TrialResult, TrialSubject};
use autobots_core::stored_demo::StoredDemo;
use autobots_core::text::{headline, pattern};
use autobots_git::Repo;
use autobots_workspace::{FolderReads, SetupError};
use recording::{Pictures, Replay};

/// A server that was told to end may hold its port for a moment.
const LAST_MOMENT: Duration = Duration::from_millis(150);
const LONGEST_SCRIPT: usize = 256 * 1024;

/// A set-up clone in which each demonstration starts from the same files and empty databases.
pub struct DemoClone {
    lab: Lab,
    check_plan: CheckPlan,
}

/// How one replay is made.
#[derive(Clone, Copy)]
struct Conditions<'a> {
    pictures: Pictures,
    /// The kinds of page that need no further audit.
    audited: &'a [String],
    /// Whether to look for the script's server all along, and not only at the end. That is safe only for one that was
    /// seen to outlast the script, since another may serve a single caller.
    expects_a_server: bool,
    /// For a replay that is meant to fail: how long the whole may take, and how long the browser waits for a page to change.
    patience: Option<(Duration, Duration)>,
}

impl Conditions<'_> {
    fn with(pictures: Pictures) -> Self {
        Self {
            pictures,
            audited: &[],
            expects_a_server: false,
            patience: None,
        }
    }
}

impl DemoClone {
    pub async fn open(
        verifier: &Verifier,
        commit: &CommitId,
        before: &Baseline,
        lane: usize,
    ) -> Result<Self, SetupError> {
        let claim = Claim::bare(commit, commit, "", before);
        let check_plan = CheckPlan::new(&claim, commit.clone(), before.deadline(verifier.deadline));
        let mut lab = Lab::open(verifier, &check_plan, lane).await?;
        lab.keeps_litter = false;
        Ok(Self { lab, check_plan })
    }

    pub async fn close(self) {
        self.lab.close().await;
    }

    async fn replay(
        &mut self,
        overlay: &Overlay,
        command: &str,
        conditions: Conditions<'_>,
    ) -> Result<Replay, SetupError> {
        let workspace = self.lab.workspace();
        workspace.put(recording::FILE, None)?;
        let env = recording::preamble(workspace, command, conditions);
        let deadline = conditions
            .patience
            .map_or(self.check_plan.deadline, |(whole, _)| whole);
        let run: CheckRun =
            Box::pin(
                self.lab
                    .with(&self.check_plan, overlay, command, &env, deadline),
            )
            .await?;
        if is_served(command) {
            tokio::time::sleep(LAST_MOMENT).await;
        }
        Ok(Replay::read(
            run,
            &self
                .lab
                .workspace()
                .read(recording::FILE)
                .unwrap_or_default(),
        ))
    }

    pub fn note_reads(&mut self) {
        self.lab.notes_reads = true;
    }

    /// Replays a demonstration that has counted before. A failure is believed only if it repeats.
    /// Also gives the clone before and after the replay, if its reads are noted.
    pub async fn try_again(
        &mut self,
        subject: TrialSubject,
        name: &str,
        command: &str,
    ) -> Result<(Trial, Option<Box<(FolderReads, FolderReads)>>), SetupError> {
        let conditions = Conditions::with(Pictures::Last);
        let mut replay = self.replay(&Overlay::new(), command, conditions).await?;
        if !replay.holds() {
            replay = self.replay(&Overlay::new(), command, conditions).await?;
        }
        let result = match () {
            () if replay.holds() => TrialResult::Holds,
            () if replay.lacked_a_program() => TrialResult::NotReached,
            () => TrialResult::Fails,
        };
        let trial = Trial {
            subject,
            name: name.to_owned(),
            result,
            run: (!replay.holds()).then(|| replay.run.transcript()),
            recording: Some(Box::new(Recording {
                id: Recording::id_of(command),
                steps: Vec::from_iter(replay.steps.pop()),
                ..Recording::default()
            })),
        };
        Ok((trial, replay.run.reads))
    }
}

/// How many lanes are worth opening for these demonstrations. One that needs no server is over too soon to gain.
pub fn lanes_for<'a>(commands: impl Iterator<Item = &'a str>) -> usize {
    commands.filter(|command| is_served(command)).count()
}

/// Whether a demonstration talks to a server.
fn is_served(command: &str) -> bool {
    pattern!(r"localhost|127\.0\.0\.1|\[::1\]|\bcurl\b").is_match(command)
}

/// The demonstrations that `commit` holds, in the order of their paths.
pub fn stored_demos(repo: &Repo, commit: &CommitId) -> Result<Vec<StoredDemo>> {
    let files = repo.listing(&repo.tree_of(commit)?, &StoredDemo::folder())?;
    let mut demos = Vec::new();
    for path in files.keys().filter(|path| path.ends_with(".sh")) {
        let Some(bytes) = repo.file(commit, path)? else {
            continue;
        };
        if bytes.len() > LONGEST_SCRIPT {
            return Err(Error::input(format!(
                "the demonstration {} is over 256 KB",
                headline(path, 200)
            ))
            .hint("Move its data to a file that it reads, or delete it, and commit that."));
        }
        demos.push(StoredDemo::read(path, &bytes));
    }
    Ok(demos)
}
