//! Decides whether a new demonstration counts: it holds on the work, and fails without it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use parking_lot::Mutex;
use tokio::task::block_in_place;

use super::recording::{Pictures, Replay};
use super::{Conditions, DemoClone, is_served, lanes_for};
use crate::cores::shared;
use crate::proof::{Change, Claim, Overlay};
use crate::{EvidenceRequest, Verifier};
use autobots_core::error::Result;
use autobots_core::handoff::{
    CommitId, Demo, Evidence, Recording, Trial, TrialResult, TrialSubject,
};
use autobots_core::plan::ExampleKind;
use autobots_core::text::{headline, listed, pattern};
use autobots_git::Blob;
use autobots_syntax::mutants::{BrokenFiles, guttings, unguarded};
use autobots_syntax::{FileChange, FileKind, wiring};
use autobots_workspace::SetupError;

/// How many of the product's files are broken, for an example that unchanged code may ensure.
const MOST_FILES: usize = 150;

impl Verifier {
    /// Adds a trial for each of the task's demonstrations that has none.
    pub(crate) async fn try_demos(
        &self,
        request: &EvidenceRequest,
        commit: &CommitId,
        evidence: &mut Evidence,
    ) -> Result<(), SetupError> {
        let untried = request
            .demos
            .iter()
            .filter(|(subject, _)| evidence.result_of(*subject).is_none());
        let untried = Vec::from_iter(untried);
        if untried.is_empty() {
            return Ok(());
        }
        let work = &request.work;
        let claim = Claim::bare(&work.base, &work.commit, work.check(), &request.before);
        let change = &block_in_place(|| Change::read(&self.repo, &claim))?;
        let commands = untried.iter().map(|(_, demo)| demo.command.as_str());
        let cores = self.cores.more_lanes(lanes_for(commands));
        let audited = &Mutex::default();
        let open = async |lane| {
            Ok::<_, SetupError>(Judge {
                verifier: self,
                commit,
                change,
                audited,
                clone: DemoClone::open(self, commit, &request.before, lane).await?,
                broken: Vec::new(),
            })
        };
        let mut judges = try_join_all((0..=cores.len()).map(open)).await?;
        let lanes = &mut Vec::from_iter(&mut judges);
        let trials = shared(lanes, untried.len(), &untried, |untried, judge, at| {
            Box::pin(judge.trial(untried[at].0, &untried[at].1))
        });
        evidence.trials.extend(trials.await?);
        for judge in judges {
            judge.clone.close().await;
        }
        Ok(())
    }
}

struct Judge<'a> {
    verifier: &'a Verifier,
    commit: &'a CommitId,
    change: &'a Change,
    /// Shared by the lanes.
    audited: &'a Mutex<Vec<String>>,
    clone: DemoClone,
    /// The broken versions that have been made, by the example's kind and whether its demonstration is served.
    broken: Vec<(ExampleKind, bool, Arc<[Overlay]>)>,
}

impl Judge<'_> {
    async fn trial(&mut self, subject: TrialSubject, demo: &Demo) -> Result<Trial, SetupError> {
        let mut recording = Recording {
            id: Recording::id_of(&demo.command),
            ..Recording::default()
        };
        let (result, replay) = Box::pin(self.judge(demo, &mut recording)).await?;
        // A worker's result must fit in one message.
        if self.verifier.worker_state.is_some() {
            recording.steps = Vec::from_iter(recording.steps.pop());
        }
        Ok(Trial {
            subject,
            name: headline(&demo.example.text, 200),
            result,
            run: Some(replay.run.transcript()),
            recording: Some(Box::new(recording)),
        })
    }

    async fn judge(
        &mut self,
        demo: &Demo,
        recording: &mut Recording,
    ) -> Result<(TrialResult, Replay), SetupError> {
        let audited = self.audited.lock().clone();
        let recorded = Conditions {
            audited: &audited,
            ..Conditions::with(Pictures::All)
        };
        let mut replay = self
            .clone
            .replay(&Overlay::new(), &demo.command, recorded)
            .await?;
        self.audited.lock().append(&mut replay.audited);
        recording.steps = std::mem::take(&mut replay.steps);
        recording.hints = std::mem::take(&mut replay.hints);
        let doubt = match self.objection(demo) {
            Some(objection) => Some(objection),
            None if replay.lacked_a_program() => {
                Some("The browser or the mail server could not be started here.")
            }
            None if replay.holds() => {
                return Ok((self.contradict(demo, &replay, recording).await?, replay));
            }
            None if demo.example.kind == ExampleKind::Look => {
                Some("It fails, so its pictures may not show the look.")
            }
            None => {
                let again = self
                    .clone
                    .replay(
                        &Overlay::new(),
                        &demo.command,
                        Conditions::with(Pictures::None),
                    )
                    .await?;
                again.holds().then_some(
                    "It failed, and then held on the same code. It relies on chance or on timing.",
                )
            }
        };
        recording.detail = doubt.unwrap_or_default().into();
        Ok((
            doubt.map_or(TrialResult::Fails, |_| TrialResult::ShowsNothing),
            replay,
        ))
    }

    /// What can be said against a demonstration without running it.
    fn objection(&self, demo: &Demo) -> Option<&'static str> {
        let command = &demo.command;
        let mut programs = pattern!(r"[\n;&|`]|\$\(")
            .split(command)
            .filter_map(|part| pattern!(r"^[\s!({]*([\w./\[-]+)").captures(part));
        let only_reads = pattern!(
            r"^(?:e?grep|rg|test|\[+|cat|ls|head|tail|wc|sed|awk|find|stat|diff|cmp|jq|git|cd|set|true|echo|exit)$"
        );
        let runs_tests = pattern!(
            r"(?m)^\s*(?:(?:npm|pnpm|yarn|bun)(?: run)? test|(?:npx |python3? -m |uv run )?(?:pytest|unittest|vitest|jest)|(?:go|cargo|\S*manage\.py) test|node --test)\b"
        );
        let steers = pattern!(
            r"\.(?:evaluate\w*|\$\$?eval|route\w*|setContent|addInitScript|addScriptTag)\("
        );
        Some(match () {
            () if programs.all(|found| only_reads.is_match(&found[1]))
                && !command.contains("<(") =>
            {
                "It only reads files, and never runs the product."
            }
            () if self.change.is_application && runs_tests.is_match(command) => {
                "It runs the author's tests. Use the product as its user would."
            }
            () if steers.is_match(command)
                && pattern!("(?i)playwright|puppeteer|autobots-browser").is_match(command) =>
            {
                "It sets the page's state by script, or fakes a reply. Act only as a user can."
            }
            () => return None,
        })
    }

    /// Tries a demonstration that holds on the work against the code before it, and against broken code.
    async fn contradict(
        &mut self,
        demo: &Demo,
        held: &Replay,
        recording: &mut Recording,
    ) -> Result<TrialResult, SetupError> {
        let kind = demo.example.kind;
        let whole = Duration::from_millis(held.run.output.millis) * 2 + Duration::from_secs(4);
        let patience = Some((
            whole,
            (held.slowest_step * 3).max(Duration::from_millis(1200)),
        ));
        let hasty = |pictures| Conditions {
            patience,
            expects_a_server: held.was_up,
            ..Conditions::with(pictures)
        };
        let broken = block_in_place(|| self.broken_versions(demo))?;
        let old_code = self.change.old_code();
        let is_first_code =
            (kind == ExampleKind::Look || !broken.is_empty()) && self.change.is_first_code();
        let mut faults = held.faults.clone();
        let mut held_before = false;
        if !is_first_code
            && (matches!(kind, ExampleKind::New | ExampleKind::Look) || !faults.is_empty())
        {
            let mut before = self
                .clone
                .replay(&old_code, &demo.command, hasty(Pictures::Last))
                .await?;
            held_before = before.holds();
            faults.retain(|fault| !before.faults.contains(fault));
            recording.run_before =
                (held_before || before.fails_in_use(held)).then(|| before.run.transcript());
            recording.step_before = before.steps.pop();
        }
        let old_faults = held.faults.difference(&faults);
        recording
            .hints
            .extend(old_faults.map(|fault| format!("As before this task, a page has {fault}.")));
        if !faults.is_empty() {
            recording.detail = format!("Its steps held, but a page has {}.", listed(faults));
            return Ok(TrialResult::Fails);
        }
        let mut doubt = match kind {
            ExampleKind::Look => return Ok(TrialResult::Holds),
            ExampleKind::New if held_before => {
                recording.detail = "It holds on the code before this task too. Check the exact result that only the new code gives.".into();
                return Ok(TrialResult::ShowsNothing);
            }
            // With nothing to gut, such as in a stylesheet, its failure before the task is all that can be had.
            ExampleKind::New if broken.is_empty() => return Ok(TrialResult::Holds),
            _ => {
                "I could not break the code behind it so that the app still starts. If it waits for the server, the fault is not its own: leave it as it is, and say so in your summary."
            }
        };
        for overlay in broken.iter() {
            let replay = self
                .clone
                .replay(overlay, &demo.command, hasty(Pictures::None))
                .await?;
            if replay.fails_in_use(held) {
                return Ok(TrialResult::Holds);
            } else if replay.holds() && kind == ExampleKind::Forbidden {
                doubt = "It still holds when I take the app's guards away. Try the very thing that is not allowed, on something that exists, and check that it was refused. If it does that already, I have not recognised the guard: leave it as it is, and say so in your summary.";
            } else if replay.holds() {
                doubt = "It still holds when I make the code behind it do nothing. Use that code, and compare its exact result.";
            }
        }
        recording.detail = doubt.into();
        Ok(TrialResult::ShowsNothing)
    }

    fn broken_versions(&mut self, demo: &Demo) -> Result<Arc<[Overlay]>> {
        let (kind, is_served) = (demo.example.kind, is_served(&demo.command));
        let mut known = self.broken.iter();
        if let Some((.., made)) = known.find(|(of, served, _)| (*of, *served) == (kind, is_served))
        {
            return Ok(made.clone());
        }
        let ways = match kind {
            ExampleKind::Look => Vec::new(),
            ExampleKind::New => guttings(&self.change.files, &self.change.texts, is_served),
            ExampleKind::Kept => guttings(&self.whole_product()?, &self.change.texts, is_served),
            ExampleKind::Forbidden => {
                Vec::from_iter(Some(unguarded(&self.whole_product()?)).filter(|it| !it.is_empty()))
            }
        };
        let made = ways.into_iter().map(|files| self.overlay(files));
        let made: Arc<[Overlay]> = made.collect::<Result<_>>()?;
        self.broken.push((kind, is_served, made.clone()));
        Ok(made)
    }

    /// The product's files as if all were new, the changed ones first.
    fn whole_product(&self) -> Result<Vec<FileChange>> {
        let texts = self.verifier.repo.texts(self.commit, wiring::reads)?;
        let files = texts.into_iter().map(|(path, text)| FileChange {
            kind: FileKind::of(&path, &text, &[]),
            old: None,
            new: Some(text),
            path,
        });
        let mut files = Vec::from_iter(files.filter(|file| file.kind.is_product()));
        files.sort_by_key(|file| self.change.file(&file.path).is_none());
        files.truncate(MOST_FILES);
        Ok(files)
    }

    fn overlay(&self, files: BrokenFiles) -> Result<Overlay> {
        let mut overlay = Overlay::new();
        for (path, text) in files {
            let executable = self
                .verifier
                .repo
                .blob(self.commit, &path)?
                .is_some_and(|blob| blob.executable);
            let bytes = text.into_bytes();
            overlay.insert(path, Some(Blob { bytes, executable }));
        }
        Ok(self.change.echoing(overlay))
    }
}
