//! The tests that each mutant meets: first those nearest to the change, and then all others that reach it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::change::Change;
use super::check_run::CheckRun;
use super::command::runs_whole_suite;
use super::lab::Lab;
use super::plan::CheckPlan;
use autobots_core::text::pattern;
use autobots_syntax::mutants::COUNTED;
use autobots_workspace::SetupError;

/// A quicker check gains nothing from being narrowed.
pub const SLOW: Duration = Duration::from_millis(1000);

/// What a watched run noted: how often it got to each mark, and in which files of tests.
#[derive(Default)]
pub struct Marks(BTreeMap<String, (u32, BTreeSet<String>)>);

impl Marks {
    fn read(notes: &str) -> Self {
        let mut marks = Self::default();
        for (mark, test) in notes.lines().filter_map(|note| note.split_once('\t')) {
            let (count, tests) = marks.0.entry(mark.to_owned()).or_default();
            *count += 1;
            tests.insert(test.to_owned());
        }
        marks
    }

    pub fn count(&self, mark: &str) -> u32 {
        self.0.get(mark).map_or(0, |(count, _)| *count)
    }

    pub fn any_starts_with(&self, start: &str) -> bool {
        self.0.keys().any(|mark| mark.starts_with(start))
    }

    /// Those of `known` that ran any changed function. `None` if some other code did too.
    fn files<'a>(&self, known: &'a [String]) -> Option<Vec<&'a str>> {
        // To load a file is not to use it.
        let steps = self.0.iter().filter(|(mark, _)| mark.contains('.'));
        let noted = BTreeSet::from_iter(steps.flat_map(|(_, (_, tests))| tests));
        let mut files = BTreeSet::new();
        for test in noted {
            let is_it = |file: &&String| {
                test == *file
                    || test.ends_with(&format!("/{file}"))
                    || file.ends_with(&format!("/{test}"))
            };
            files.insert(
                known
                    .iter()
                    .filter(is_it)
                    .max_by_key(|file| file.len())?
                    .as_str(),
            );
        }
        Some(Vec::from_iter(files))
    }
}

/// One command that runs tests, and what they reach.
#[derive(Default)]
pub struct Suite {
    pub command: String,
    /// The command on only its tests that reach the change, if that is quicker and passes.
    reaching: Option<String>,
    /// `None` if it could not be watched.
    pub marks: Option<Marks>,
}

impl Suite {
    pub fn unwatched(command: &str) -> Self {
        Self {
            command: command.to_owned(),
            ..Self::default()
        }
    }

    pub fn of_watched(check_run: &CheckRun, change: &Change) -> Self {
        // Code that runs in a browser cannot leave a note.
        let drives_a_browser = pattern!(
            r"(?i)playwright|cypress|puppeteer|selenium|autobots-browser|vitest/browser|\bchromium\b|Running \d+ tests? using|runScripts"
        );
        let tests = change.files.iter().filter(|file| {
            !file.kind.is_product() && autobots_syntax::Language::of(&file.path, "").is_some()
        });
        let mut texts = change
            .scripts
            .iter()
            .chain([&check_run.text, &check_run.command])
            .chain(tests.flat_map(|file| &file.new));
        let is_blind = texts.any(|text| drives_a_browser.is_match(text));
        Self {
            marks: (!is_blind).then(|| Marks::read(&check_run.notes)),
            ..Self::unwatched(&check_run.command)
        }
    }

    /// The command for a mutant that takes effect at `mark`. `None` if no test here gets there.
    pub fn command_for(&self, mark: Option<&str>) -> Option<&str> {
        match mark.zip(self.marks.as_ref()) {
            Some((mark, marks)) => (marks.count(mark) > 0).then(|| self.reaching()),
            None => Some(&self.command),
        }
    }

    /// Whether more of its tests may get to `mark` than of `near`'s, which it includes if it is the check.
    pub fn reaches_beyond(&self, near: &Self, mark: Option<&str>) -> bool {
        let noted = |suite: &Self| suite.marks.as_ref()?.0.get(mark?).cloned();
        let is_counted =
            |(count, tests): &(u32, BTreeSet<String>)| *count < COUNTED && !tests.contains("");
        noted(self)
            .filter(is_counted)
            .is_none_or(|own| Some(own) != noted(near))
    }

    pub fn reaching(&self) -> &str {
        self.reaching.as_ref().unwrap_or(&self.command)
    }

    /// Narrows the check to the tests that reached the change, once they are seen to pass by themselves.
    pub async fn narrow(
        &mut self,
        lab: &mut Lab,
        check_plan: &CheckPlan,
        change: &Change,
    ) -> Result<(), SetupError> {
        let files = self
            .marks
            .as_ref()
            .and_then(|marks| marks.files(&change.test_files));
        let files = files.filter(|files| {
            self.command == check_plan.check
                && check_plan.green_time > SLOW
                && files.len() * 2 <= change.test_files.len()
        });
        if let Some(command) =
            files.and_then(|files| change.selector(&check_plan.check).of_files(&files))
        {
            let check_run = lab.run(check_plan, &check_plan.control, &command).await?;
            self.reaching = check_plan.adopt_selection(&check_run).then_some(command);
        }
        Ok(())
    }
}

impl CheckPlan {
    /// The gate's commands that run tests, unless the check runs them all.
    pub fn other_gate_tests(&self) -> impl Iterator<Item = &String> {
        let is_other = |command: &&String| **command != self.claim.check.trim();
        let others = self.gate_tests.iter().filter(is_other);
        others.filter(|_| !runs_whole_suite(&self.check))
    }

    /// The rest of the check, and the gate's tests.
    fn wider_commands(&self) -> impl Iterator<Item = &String> {
        let rest = Some(&self.check).filter(|check| **check != self.near.command);
        rest.into_iter().chain(self.other_gate_tests())
    }

    /// Whether a test may exist that [`Self::near`] leaves out.
    pub fn has_wider(&self) -> bool {
        self.wider_commands().next().is_some()
    }

    /// Every other test. Each command is watched once, when it is first needed.
    pub async fn wider(&self, lab: &mut Lab, change: &Change) -> Result<&[Suite], SetupError> {
        let watch = async {
            let mut suites = Vec::new();
            for command in self.wider_commands() {
                let overlay = self.watched.as_ref().unwrap_or(&self.control);
                let check_run = lab.run(self, overlay, command).await?;
                if self.adopt_suite(&check_run) && self.watched.is_some() {
                    let mut suite = Suite::of_watched(&check_run, change);
                    if suite.marks.as_ref().is_some_and(|marks| {
                        marks.0.keys().any(|mark| {
                            mark.contains('.') && suite.reaches_beyond(&self.near, Some(mark))
                        })
                    }) {
                        suite.narrow(lab, self, change).await?;
                    }
                    suites.push(suite);
                } else if self.adopt_suite(&check_run)
                    || self.adopt_suite(&lab.run(self, &self.control, command).await?)
                {
                    suites.push(Suite::unwatched(command));
                }
            }
            Ok::<_, SetupError>(suites)
        };
        Ok(self.wider.get_or_try_init(|| Box::pin(watch)).await?)
    }

    /// How often the tests that were watched so far got to `mark`. `None` if some could not be watched.
    pub fn count(&self, mark: &str) -> Option<u32> {
        let suites = [&self.near]
            .into_iter()
            .chain(self.wider.get().into_iter().flatten());
        let counts = suites.map(|suite| Some(suite.marks.as_ref()?.count(mark)));
        counts
            .sum::<Option<u32>>()
            .filter(|_| self.probes.is_empty())
    }
}
