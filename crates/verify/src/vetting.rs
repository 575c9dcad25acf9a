//! Tries the settings that a model proposes: the checks must run with them, and no test may drop out.

use super::Verifier;
use super::start::Start;
use crate::measure::Measured;
use autobots_core::baseline::{Baseline, CheckFailure, Measure};
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::packages::GateSource;
use autobots_core::text::{counted, decode, listed, pattern};
use autobots_syntax::FileKind;
use autobots_syntax::tampering::tests_in;

/// No language reads this, so a runner that loads a test file must fail on it.
const NOT_CODE: &[u8] = b"} ) ] this test file is broken on purpose \"\n";

struct TestFile {
    path: String,
    text: String,
    cases: usize,
}

impl Verifier {
    /// The baseline under this Verifier's settings, or why they do not count.
    /// `before` was measured without them.
    pub async fn vet(
        &self,
        start: &CommitId,
        validation: &[String],
        before: &Baseline,
    ) -> Result<Result<Baseline, String>> {
        let vetting = async {
            let measured = self.measure_start(start, validation).await?;
            let objection = self.objection(start, &measured, before).await;
            if let Some(workspace) = measured.workspace {
                workspace.close().await;
            }
            Ok(objection?.map_or(Ok(measured.baseline), Err))
        };
        self.soundly(vetting, |vetted| vetted.is_err()).await
    }

    async fn objection(
        &self,
        start: &CommitId,
        measured: &Start,
        before: &Baseline,
    ) -> Result<Option<String>> {
        if let Some(run) = measured.baseline.not_ready.first() {
            return Ok(Some(format!(
                "With these settings, this still cannot run in a fresh clone:\n{run}"
            )));
        }
        let files = self.test_files(start)?;
        let objection = tampering(measured)
            .or_else(|| self.too_few_tests(measured, before, &files))
            .or_else(|| self.skipping_variable(measured, &files));
        match objection {
            Some(objection) => Ok(Some(objection)),
            None => self.blindness(measured, &files).await,
        }
    }

    fn test_files(&self, commit: &CommitId) -> Result<Vec<TestFile>> {
        let mut files = Vec::new();
        for path in self.repo.paths(commit)? {
            if FileKind::of(&path, "", &[]) != FileKind::Test {
                continue;
            }
            let text = decode(&self.repo.file(commit, &path)?.unwrap_or_default());
            let cases = tests_in(&path, &text).len();
            if cases > 0 {
                files.push(TestFile { path, text, cases });
            }
        }
        Ok(files)
    }

    fn too_few_tests(
        &self,
        measured: &Start,
        before: &Baseline,
        files: &[TestFile],
    ) -> Option<String> {
        let ran = tests_run(&measured.baseline);
        let written: usize = files.iter().map(|file| file.cases).sum();
        let least = if self.settings.tests.is_some() {
            tests_run(before).max(written).max(1)
        } else {
            tests_run(before)
        };
        let is_all_skipped = measured.results.iter().any(|(gate, result)| {
            gate.source == GateSource::Project && result.skipped > 0 && result.measure.passed == 0
        });
        let finds_none = measured.baseline.measures.iter().any(|measure| {
            let old = before.measure_of(&measure.command);
            measure.failure == Some(CheckFailure::NoTestsYet)
                && written > 0
                && old.is_none_or(|old| old.failure != measure.failure)
        });
        if is_all_skipped || finds_none {
            return Some("These settings narrow the tests: a suite now runs none.".into());
        }
        (ran < least).then(|| {
            format!(
                "These settings narrow the tests: the output shows {} run, and the project has at least {least}. \
                 Keep the project's own test command, and give it what it lacks.",
                counted(ran, "test")
            )
        })
    }

    fn skipping_variable(&self, measured: &Start, files: &[TestFile]) -> Option<String> {
        let mut results = measured.results.iter();
        if !results.any(|(_, result)| result.skipped > 0) {
            return None;
        }
        let services = self.settings.services.values();
        let mut names = services.flat_map(|service| service.env.keys());
        let skips_by = |name: &&String| {
            files.iter().any(|file| {
                file.text.contains(name.as_str()) && pattern!("(?i)skip").is_match(&file.text)
            })
        };
        let name = self.settings.env.keys().find(skips_by);
        let name = name.or_else(|| names.find(skips_by))?;
        Some(format!(
            "These settings narrow the tests: some are skipped, in a file that reads {name}."
        ))
    }

    /// Breaks every test file. Settings under which nothing notices do not run the tests.
    async fn blindness(&self, measured: &Start, files: &[TestFile]) -> Result<Option<String>> {
        let Some(workspace) = measured.workspace.as_ref().filter(|_| !files.is_empty()) else {
            return Ok(None);
        };
        for file in files {
            workspace.put(&file.path, Some((NOT_CODE, false)))?;
        }
        let mut suites: Vec<_> = measured.results.iter().collect();
        suites.retain(|(gate, _)| gate.source == GateSource::Project);
        if suites.is_empty() {
            return Ok(None);
        }
        for (gate, sound) in suites {
            let broken = Measured::by_running(gate, workspace, true, self.deadline)
                .await?
                .measure;
            if broken.failure.is_some() && broken.failure != sound.measure.failure {
                return Ok(None);
            }
        }
        Ok(Some(
            "These settings narrow the tests: the check still passes when every test file is broken."
                .into(),
        ))
    }
}

/// Objects if set-up changed the clone's files. Set-up runs in the Generator's clone too, so they would be committed.
fn tampering(measured: &Start) -> Option<String> {
    let steers_tests = |path: &&String| {
        !path.ends_with('/')
            && matches!(
                FileKind::of(path, "", &[]),
                FileKind::Harness | FileKind::Manifest if !path.contains("lock")
            )
            || path.ends_with("conftest.py")
    };
    let made = measured.made.iter().filter(steers_tests);
    let paths: Vec<&String> = measured.changed.iter().chain(made).take(10).collect();
    (!paths.is_empty()).then(|| {
        format!(
            "Set-up may not change the project's files, or add settings for its test runner. It wrote: {}.",
            listed(paths)
        )
    })
}

fn tests_run(baseline: &Baseline) -> usize {
    let of_one = |measure: &Measure| match &measure.failure {
        Some(CheckFailure::Tests(failing)) => measure.passed as usize + failing.len(),
        _ => measure.passed as usize,
    };
    let measures = baseline.measures.iter();
    let suites = measures.filter(|measure| measure.source == GateSource::Project);
    suites.map(of_one).sum()
}
