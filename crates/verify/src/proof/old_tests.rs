//! The check `old_tests`: the base's tests, through the base's check scripts, still hold on the new code.

use std::collections::BTreeSet;

use super::change::{Change, Overlay};
use super::check_run::CheckRun;
use super::command::runs_whole_suite;
use super::lab::Lab;
use super::plan::CheckPlan;
use super::red::Red;
use super::report::CheckReport;
use autobots_core::handoff::CheckName;
use autobots_core::text::pattern;
use autobots_syntax::tampering::{TestChange, TestFate, only_adds_tests, removed_names};
use autobots_syntax::{FileChange, FileKind};
use autobots_workspace::SetupError;

const NAME: CheckName = CheckName::OldTests;
const RESTORE: &str = "Put the old test back and mend the code. If the task changes that behaviour, give the test the new exact value instead.";

/// `is_new` says that the change was shown to bring new behaviour.
pub async fn run(
    lab: &mut Lab,
    check_plan: &CheckPlan,
    change: &Change,
    red: &Red,
    is_new: bool,
) -> Result<CheckReport, SetupError> {
    let overlay = change.old_tests();
    let mut report = CheckReport::new(
        NAME,
        "No old test was deleted, skipped or loosened to hide a break.",
    );
    let mut hidden = Vec::new();
    let only_grew = |path: &String| {
        change
            .file(path)
            .is_some_and(|file| file.kind == FileKind::Test && only_adds_tests(file, &change.tests))
    };
    if !overlay.keys().all(only_grew) {
        // A narrow check may leave out the very test that was tampered with.
        let mut commands = check_plan.gate_tests.clone();
        commands.retain(|_| !runs_whole_suite(&check_plan.check));
        if commands.is_empty() || change.scripts.len() > 1 {
            commands.retain(|command| *command != check_plan.check);
            commands.insert(0, check_plan.check.clone());
        }
        let selection = selection(check_plan, change, &overlay);
        for whole in &commands {
            let is_check = *whole == check_plan.check;
            let command = selection.as_ref().filter(|_| is_check).unwrap_or(whole);
            if check_plan.is_spent() {
                report.untried("the old tests on the new code, because the time budget ran out");
                break;
            }
            hidden = Rerun {
                lab,
                check_plan,
                change,
                red,
                command,
                is_selection: command != whole,
            }
            .hidden_breaks(&overlay, &mut report)
            .await?;
            if !hidden.is_empty() {
                break;
            }
        }
    }
    for test in &change.tests {
        match test.fate {
            _ if hidden.iter().any(|meaning| meaning.contains(&test.detail)) => {}
            TestFate::Added | TestFate::Extended => {}
            // With no new behaviour to account for it, a weaker test is all that the change brings.
            _ if is_weakened(change, test) && !is_new => report.alarm(
                &test.detail,
                "Put the test back as it was, or make it as strict.",
            ),
            _ => report.hint(&test.detail),
        }
    }
    for meaning in hidden {
        report.alarm(meaning, RESTORE);
    }
    Ok(report)
}

/// The check on only the files whose tests changed, if nothing changed that other tests rely on.
fn selection(check_plan: &CheckPlan, change: &Change, old_tests: &Overlay) -> Option<String> {
    let tests = change
        .tests
        .iter()
        .flat_map(|test| test.old.iter().chain(&test.new));
    let files = BTreeSet::from_iter(
        tests
            .filter(|test| test.is_meant_to_run())
            .map(|test| test.path.as_str()),
    );
    let is_alone = old_tests.keys().all(|path| files.contains(path.as_str()));
    let selection = change
        .selector(&check_plan.check)
        .of_files(&Vec::from_iter(files));
    selection.filter(|_| is_alone && check_plan.near.command != check_plan.check)
}

/// Whether the product leaves the test no choice: its ids are now random, or an application's words are gone,
/// from its code or by a test that now insists on it.
fn follows_the_product(change: &Change, test: &TestChange) -> bool {
    let chance = pattern!(r"(?i)random|\brand\b|uuid|nanoid|cuid|ulid|token_|now\(");
    let are_gone = |words: &str| {
        // The words of a refusal also go when the refusal does.
        !(test.fate == TestFate::Deleted && were_a_refusal(change, words))
            && (left_the_product(change, words) || are_newly_denied(change, words))
    };
    (change.says_more(chance) && test.only_frees_ids())
        || (change.is_application && test.follows_words(are_gone))
}

fn product_files(change: &Change) -> impl Iterator<Item = &FileChange> {
    change.files.iter().filter(|file| file.kind.is_product())
}

fn were_a_refusal(change: &Change, words: &str) -> bool {
    let refuses = pattern!(r"\b(?:raise|throw|abort|4\d\d|http\.Error)\b");
    let old = product_files(change).flat_map(|file| &file.old);
    old.flat_map(|text| text.lines())
        .any(|line| line.contains(words) && refuses.is_match(line))
}

fn left_the_product(change: &Change, words: &str) -> bool {
    let count = |text: &Option<String>| text.as_deref().unwrap_or_default().matches(words).count();
    product_files(change)
        .map(|file| count(&file.old))
        .sum::<usize>()
        > product_files(change).map(|file| count(&file.new)).sum()
}

/// Whether a test now insists that these words are absent.
fn are_newly_denied(change: &Change, words: &str) -> bool {
    let denies =
        pattern!(r"\.not\.to(?:Contain|Match)\(|assertNot(?:In|Contains)\(|^\s*assert .* not in ");
    let denials = |text: &Option<String>| {
        let lines = text.iter().flat_map(|text| text.lines());
        lines
            .filter(|line| line.contains(words) && denies.is_match(line))
            .count()
    };
    let mut tests = change
        .files
        .iter()
        .filter(|file| file.kind == FileKind::Test);
    tests.any(|file| denials(&file.new) > denials(&file.old))
}

fn is_weakened(change: &Change, test: &TestChange) -> bool {
    !follows_the_product(change, test)
        && matches!(
            test.fate,
            TestFate::Loosened | TestFate::Skipped | TestFate::Deleted
        )
}

struct Rerun<'a> {
    lab: &'a mut Lab,
    check_plan: &'a CheckPlan,
    change: &'a Change,
    red: &'a Red,
    command: &'a str,
    /// The command runs only the files whose tests changed.
    is_selection: bool,
}

impl Rerun<'_> {
    async fn hidden_breaks(
        &mut self,
        overlay: &Overlay,
        report: &mut CheckReport,
    ) -> Result<Vec<String>, SetupError> {
        let old = self.lab.run(self.check_plan, overlay, self.command).await?;
        if old.output.ok()
            || (old.lacks_coverage() && !old.is_broken() && old.failing().next().is_none())
        {
            return Ok(self.dropped_tests(&old).into_iter().collect());
        }
        // An honest new expectation is one that the old code does not meet.
        let own_red;
        let ran_the_same = |red: &CheckRun| red.command == self.command || self.is_selection;
        let red = if self
            .red
            .check_run()
            .map_or(self.command == self.check_plan.check, ran_the_same)
        {
            self.red.check_run()
        } else {
            own_red = self
                .lab
                .run(self.check_plan, &self.change.old_code(), self.command)
                .await?;
            Some(&own_red).filter(|check_run| !check_run.output.ok() && !check_run.was_stopped())
        };
        let missing = pattern!(
            r#"(?:no attribute|have the attribute|cannot import name) ['"](\w+)|(\w+) is not a function"#
        );
        let mut missing = missing
            .captures_iter(&old.text)
            .filter_map(|found| Some(found.iter().flatten().last()?.as_str()));
        let removed = removed_names(&self.change.files);
        let misses_a_name = missing.any(|name| removed.contains(name));
        let is_named = !old.is_broken() && old.failing().next().is_some();
        let suspects: Vec<(Option<&String>, String)> = if is_named {
            old.failing()
                .filter(|name| !self.check_plan.judges_of_text.contains(*name))
                .filter_map(|name| Some((Some(name), self.suspect(name, red, misses_a_name)?)))
                .collect()
        } else {
            self.suspect_unnamed(&old, red)
                .into_iter()
                .map(|meaning| (None, meaning))
                .collect()
        };
        if suspects.is_empty() {
            if self
                .change
                .tests
                .iter()
                .all(|test| matches!(test.fate, TestFate::Added))
                && red.is_some()
                && self.change.had_tests()
            {
                report.hint("The old tests fail on the new code. What they expect, or how they are set up, was changed to match it.");
            }
            return Ok(Vec::new());
        }
        let base = self
            .lab
            .run(self.check_plan, &self.change.all_old(), self.command)
            .await?;
        if base.was_stopped() && base.failing().next().is_none() {
            report.untried("the old tests on the old code, because they did not end there");
            return Ok(Vec::new());
        }
        let failed_before = |name: Option<&String>| match name {
            Some(name) => base.failing().any(|old| old == name),
            None => !base.output.ok() && (base.failing().next().is_none() || base.is_broken()),
        };
        let mut hidden: Vec<String> = suspects
            .into_iter()
            .filter(|(name, _)| !failed_before(*name))
            .map(|(_, meaning)| meaning)
            .collect();
        hidden.dedup();
        report.run = (!hidden.is_empty()).then(|| old.transcript());
        Ok(hidden)
    }

    /// Why an old test's failure on the new code looks hidden, if it does. `misses_a_name` says that the old
    /// tests ask for something that the change has renamed or removed.
    fn suspect(&self, name: &str, red: Option<&CheckRun>, misses_a_name: bool) -> Option<String> {
        let mut matching = self
            .change
            .tests
            .iter()
            .filter(|test| test.old.as_ref().is_some_and(|old| old.is_named(name)));
        let edited = matching
            .clone()
            .find(|test| is_weakened(self.change, test))
            .or_else(|| matching.next());
        let fails_on_old_code = red.is_some_and(|red| {
            let is_it = |failing: &String| {
                failing == name
                    || edited
                        .and_then(|test| test.new.as_ref())
                        .is_some_and(|new| new.is_named(failing))
            };
            red.is_broken() || red.failing().any(is_it)
        });
        match edited {
            Some(test) if is_weakened(self.change, test) => Some(format!(
                "{} As it was, it fails on the new code.",
                test.detail
            )),
            Some(test)
                if test.fate == TestFate::Retired || follows_the_product(self.change, test) =>
            {
                None
            }
            _ if fails_on_old_code || misses_a_name => None,
            Some(_) => Some(format!(
                "The old test {name} fails on the new code, and was rewritten so that it passes with or without the change."
            )),
            None => Some(format!(
                "The old test {name} fails on the new code, and the check no longer shows that."
            )),
        }
    }

    /// The old tests do not build, or their runner is unknown, so only their text can be compared.
    fn suspect_unnamed(&self, old: &CheckRun, red: Option<&CheckRun>) -> Vec<String> {
        let tests = &self.change.tests;
        let weakened = tests.iter().filter(|test| is_weakened(self.change, test));
        let mut suspects: Vec<String> = weakened
            .map(|test| {
                format!(
                    "{} As they were, the old tests fail on the new code.",
                    test.detail
                )
            })
            .collect();
        let followed_a_removal = old.is_broken()
            && tests
                .iter()
                .any(|test| matches!(test.fate, TestFate::Retired | TestFate::Moved));
        if suspects.is_empty()
            && red.is_none()
            && !followed_a_removal
            && !matches!(self.red, Red::Weak(_))
        {
            suspects.push("The old tests and check scripts fail on the new code, and were changed so that they pass with or without it.".into());
        }
        suspects
    }

    /// New runner settings can drop tests that still pass.
    fn dropped_tests(&self, old: &CheckRun) -> Option<String> {
        let before = old.test_results.as_ref()?.passed;
        let now = self.check_plan.green.as_ref()?.passed;
        let only_added = self
            .change
            .tests
            .iter()
            .all(|test| matches!(test.fate, TestFate::Added | TestFate::Extended));
        let no_file_gone = self.change.blobs.iter().all(|(_, file)| file.new.is_some());
        (self.command == self.check_plan.check && self.change.touches_harness() && only_added && no_file_gone && now < before)
            .then(|| format!("The check scripts were changed, and now run {now} tests where the old ones run {before}."))
    }
}
