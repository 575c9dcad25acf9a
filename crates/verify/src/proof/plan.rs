//! What every lab of one proof shares: the commands, how to tell that one passed, and the time that is left.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::Claim;
use super::change::{Change, Overlay};
use super::check_run::CheckRun;
use super::command;
use super::suite::Suite;
use crate::test_results::TestResults;
use autobots_core::handoff::CommitId;
use autobots_core::packages::Project;
use autobots_sandbox::CommandExit;
use autobots_syntax::tampering::{self, TestCase};

/// How every lab of one proof runs and reads the check.
pub struct CheckPlan {
    pub claim: Claim,
    pub check: String,
    pub(super) commit: CommitId,
    pub(super) project: Project,
    pub deadline: Duration,
    /// The first run's tests, if its runner is known, and its time.
    pub green: Option<TestResults>,
    pub green_time: Duration,
    pub(super) linters: Vec<&'static str>,
    /// An edit that changes no behaviour, and the same with notes in it, if the check passes with those.
    pub control: Overlay,
    pub watched: Option<Overlay>,
    /// The tests that each mutant meets first, and the others.
    pub near: Suite,
    pub(super) wider: OnceCell<Vec<Suite>>,
    /// The gate's commands that run tests.
    pub gate_tests: Vec<String>,
    /// What each command other than the check gives on the unbroken code.
    expected: Mutex<BTreeMap<String, TestResults>>,
    /// The tests that fail on the control, or only search the source. Their failures show nothing.
    pub judges_of_text: BTreeSet<String>,
    searches: Vec<TestCase>,
    /// Browser probes that count as tests.
    pub probes: Vec<String>,
    /// The longest that a probe took on the unbroken code, its server's start included.
    pub probe_time: Option<Duration>,
    /// Something after the tests, such as a coverage threshold, fails on any edit.
    pub tests_alone_decide: bool,
    pub changes_looks: bool,
    ends: Option<Instant>,
    pub(super) runs: AtomicU32,
}

impl CheckPlan {
    pub fn new(claim: &Claim, commit: CommitId, deadline: Duration) -> Self {
        let mut project = claim.before.project.clone();
        project.expect_check(&claim.check);
        Self {
            claim: claim.clone(),
            check: claim.check.trim().to_owned(),
            commit,
            project,
            deadline,
            green: None,
            green_time: Duration::ZERO,
            linters: Vec::new(),
            control: Overlay::new(),
            watched: None,
            near: Suite::default(),
            wider: OnceCell::new(),
            gate_tests: Vec::new(),
            expected: Mutex::default(),
            judges_of_text: BTreeSet::new(),
            searches: Vec::new(),
            probes: Vec::new(),
            probe_time: None,
            tests_alone_decide: false,
            changes_looks: false,
            ends: None,
            runs: AtomicU32::new(0),
        }
    }

    /// Starts the time budget.
    pub fn allow(&mut self, budget: Duration) {
        self.ends = Some(Instant::now() + budget);
    }

    /// Scales what follows from the first run.
    pub fn calibrate(&mut self, first: &CheckRun, change: &Change) {
        self.green = first.test_results.clone();
        self.green_time = Duration::from_millis(first.output.millis);
        // A check that is only a linter has nothing else to show.
        if self.green.is_some() || command::names_a_runner(&change.scripts) {
            self.linters = command::linters_in(&change.scripts);
            self.check = command::without_linters(&self.check).trim().to_owned();
        }
        self.near = Suite::unwatched(&self.check);
        let tests = change.tests.iter().flat_map(|test| &test.new);
        self.searches = Vec::from_iter(
            tests
                .filter(|test| tampering::only_searches_source(test, &change.files))
                .cloned(),
        );
    }

    pub fn is_spent(&self) -> bool {
        self.ends.is_some_and(|ends| Instant::now() >= ends)
    }

    pub fn time_left(&self) -> Duration {
        self.ends.map_or(Duration::ZERO, |ends| {
            ends.saturating_duration_since(Instant::now())
        })
    }

    pub fn runs(&self) -> u32 {
        self.runs.load(Ordering::Relaxed)
    }

    /// Whether some failure of `command` would not count, so that it must run to its end.
    pub fn tolerates_failures(&self, command: &str) -> bool {
        let fails = self
            .expected_of(command)
            .is_some_and(|it| !it.failing.is_empty());
        fails || !self.judges_of_text.is_empty() || !self.searches.is_empty()
    }

    pub fn expected_of(&self, command: &str) -> Option<TestResults> {
        self.expected
            .lock()
            .get(command)
            .or(self.green.as_ref())
            .cloned()
    }

    pub fn judges_text(&self, test: &str) -> bool {
        self.judges_of_text.contains(test) || self.searches.iter().any(|it| it.is_named(test))
    }

    pub fn passes(&self, check_run: &CheckRun) -> bool {
        let (Some(now), Some(expected), CommandExit::Code(1..)) = (
            &check_run.test_results,
            self.expected_of(&check_run.command),
            check_run.output.exit,
        ) else {
            return check_run.output.ok();
        };
        let new = Vec::from_iter(now.failing.difference(&expected.failing));
        !now.broken
            && new.iter().all(|test| self.judges_text(test))
            && now.passed as usize + new.len() >= expected.passed as usize
            && (!now.failing.is_empty() || self.tests_alone_decide || check_run.lacks_coverage())
    }

    /// Takes a run of some of the check's tests on unbroken code as their measure, if they pass there too.
    pub fn adopt_selection(&self, check_run: &CheckRun) -> bool {
        let (Some(now), Some(green)) = (&check_run.test_results, &self.green) else {
            return false;
        };
        let is_excused = |test: &String| green.failing.contains(test) || self.judges_text(test);
        (1..=green.passed).contains(&now.passed)
            && now.failing.iter().all(is_excused)
            && self.adopt_suite(check_run)
    }

    /// Takes a run on unbroken code as its command's measure. A test that fails in it can notice nothing.
    pub fn adopt_suite(&self, check_run: &CheckRun) -> bool {
        if let Some(now) = check_run
            .test_results
            .as_ref()
            .filter(|now| !now.broken && !check_run.was_stopped())
        {
            self.expected
                .lock()
                .insert(check_run.command.clone(), now.clone());
        }
        self.passes(check_run)
    }
}
