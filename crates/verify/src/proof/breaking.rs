//! Tries the mutants of one changed function or hunk, and says which ones the check let through.

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::check_run::CheckRun;
use super::lab::{CheckPlan, Lab, Pace};
use super::red::Red;
use autobots_syntax::mutants::{
    Mutant, MutationTarget, Novelty, Passage, TargetShape, WrongResult,
};
use autobots_workspace::SetupError;

/// What the check did with one mutant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MutantFate {
    Noticed,
    Survived,
    /// It did not build, or changed no value. It counts for nothing.
    Void,
    Untried,
    /// It was stopped, and so might the unbroken code have been.
    Unconfirmed,
}

/// What the coarse mutants of one target showed.
#[derive(Default, Serialize, Deserialize)]
pub struct Coarse {
    pub noticed: u32,
    /// What was done that no test noticed, and what would notice it.
    pub survivor: Option<(String, String)>,
    #[serde(rename = "leads")]
    pub hints: Vec<String>,
    pub cut_short: bool,
    #[serde(default)]
    pub too_busy: bool,
    /// Whether a test noticed a wrong result, and not only that something was missing.
    #[serde(default)]
    pub result_noticed: bool,
    /// The passages in which no wrong result could be tried.
    #[serde(default)]
    pub unbroken: Vec<String>,
    /// What was done outside any function that no test noticed.
    #[serde(default)]
    pub wiring_survivor: Option<(String, String)>,
}

/// What the check did without the whole change.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum OnOldCode {
    Passes,
    Fails,
    Unclear,
}

impl From<&Red> for OnOldCode {
    fn from(red: &Red) -> Self {
        match red {
            Red::Passes => Self::Passes,
            Red::Fails(_) => Self::Fails,
            _ => Self::Unclear,
        }
    }
}

/// Tries the mutants of a change against its check, one target at a time.
pub struct Breaker<'a> {
    pub check_plan: &'a CheckPlan,
    pub change: &'a Change,
    pub red: OnOldCode,
    pub targets: &'a [MutationTarget],
    /// The change's own tests, to tell what they call directly.
    pub test_text: String,
}

impl Breaker<'_> {
    pub async fn fate(&self, lab: &mut Lab, mutant: &Mutant) -> Result<MutantFate, SetupError> {
        self.attempt(lab, mutant, |failed| {
            if failed.did_not_build() {
                MutantFate::Void
            } else {
                MutantFate::Noticed
            }
        })
        .await
    }

    /// Old code may name what the change took away. That failure is no test's doing, so the run
    /// without the whole change decides.
    async fn fate_of_revert(
        &self,
        lab: &mut Lab,
        revert: &Mutant,
    ) -> Result<MutantFate, SetupError> {
        self.attempt(lab, revert, |failed| match self.red {
            OnOldCode::Passes if failed.lacks_a_name() => MutantFate::Survived,
            _ if failed.lacks_a_name() || failed.did_not_build() => MutantFate::Void,
            _ => MutantFate::Noticed,
        })
        .await
    }

    async fn attempt(
        &self,
        lab: &mut Lab,
        mutant: &Mutant,
        judge: impl Fn(&CheckRun) -> MutantFate,
    ) -> Result<MutantFate, SetupError> {
        let check_plan = self.check_plan;
        let text = self
            .change
            .file(&mutant.path)
            .and_then(|file| file.new.as_deref())
            .unwrap_or_default();
        let overlay = self.change.echoing(
            self.change
                .overlay_of([(mutant.path.clone(), mutant.apply(text))]),
        );
        tracing::debug!(what = mutant.what, "trying a mutant");
        let mut marked = false;
        for command in check_plan
            .likeliest
            .iter()
            .chain([&check_plan.check])
            .chain(&check_plan.probes)
        {
            if check_plan.is_spent() {
                return Ok(MutantFate::Untried);
            }
            let check_run = lab.run_confirmed(check_plan, &overlay, command, Pace::Hasty);
            let Some(check_run) = check_run.await? else {
                return Ok(MutantFate::Unconfirmed);
            };
            if !check_plan.passes(&check_run) {
                return Ok(judge(&check_run));
            }
            marked |= check_run.marked;
        }
        Ok(if mutant.marks && !marked {
            MutantFate::Void
        } else {
            MutantFate::Survived
        })
    }

    /// Stops at the first survivor, since one is enough to fault the target.
    pub async fn coarse(
        &self,
        lab: &mut Lab,
        target: &MutationTarget,
    ) -> Result<Coarse, SetupError> {
        let mut found = Coarse::default();
        let is_function = matches!(target.shape, TargetShape::Function);
        let is_refactor = matches!(target.novelty, Novelty::Rewritten);
        // Deleting a new file is noticed by a test that only looks for it.
        let is_new_file = self
            .change
            .file(&target.path)
            .is_some_and(|file| file.old.is_none());
        if is_function || is_refactor || (is_new_file && target.shape == TargetShape::Hunk) {
            for gut in &target.gut {
                let fate = self.fate(lab, gut).await?;
                found.note(fate, &gut.what, format!("Test what {} does, with exact expected results, and make sure that the check runs that test.", target.label));
                if fate != MutantFate::Void {
                    break;
                }
            }
        }
        let noticed_missing = found.noticed;
        for wrong in &target.wrong {
            if found.survivor.is_none() {
                self.falsify(lab, target, wrong, &mut found).await?;
            }
        }
        for passage in &target.passages {
            if found.survivor.is_none() {
                self.falsify_text(lab, passage, &mut found).await?;
            }
        }
        found.result_noticed = found.noticed > noticed_missing;
        let must_be_missed = match target.novelty {
            Novelty::Behaviour(_) => true,
            Novelty::New => !is_function,
            // Lines that cannot be cut out without breaking the file can still be put back.
            Novelty::Rewritten => target.shape == TargetShape::Hunk && found.noticed == 0,
        };
        if let Some(revert) = target
            .revert
            .as_ref()
            .filter(|_| must_be_missed && found.survivor.is_none())
        {
            let fate = match self.red {
                // With one target, this is the run that was made without the change.
                OnOldCode::Passes if self.targets.len() == 1 => MutantFate::Survived,
                OnOldCode::Fails if self.targets.len() == 1 => MutantFate::Noticed,
                _ => self.fate_of_revert(lab, revert).await?,
            };
            let what = match &target.novelty {
                Novelty::Behaviour(how) => format!("{} ({how})", revert.what),
                _ => revert.what.clone(),
            };
            found.note(
                fate,
                &what,
                format!(
                    "Add a test that fails without the change to {}.",
                    target.label
                ),
            );
        }
        Ok(found)
    }

    /// A slightly wrong value can vanish honestly on its way out through other code, but a wild one cannot.
    async fn falsify(
        &self,
        lab: &mut Lab,
        target: &MutationTarget,
        wrong: &WrongResult,
        found: &mut Coarse,
    ) -> Result<(), SetupError> {
        let advice = format!(
            "Assert the exact result of {}, in a case for each kind of answer that it gives.",
            target.label
        );
        let mild = self.fate(lab, &wrong.mild).await?;
        match &wrong.extreme {
            Some(extreme) if mild == MutantFate::Survived && !self.is_called_directly(target) => {
                let fate = self.fate(lab, extreme).await?;
                found
                    .hints
                    .extend((fate != MutantFate::Survived).then(|| wrong.mild.what.clone()));
                found.note(fate, &extreme.what, advice);
            }
            _ => found.note(mild, &wrong.mild.what, advice),
        }
        Ok(())
    }

    /// A blind edit often changes no result, so one that is noticed is enough.
    async fn falsify_text(
        &self,
        lab: &mut Lab,
        passage: &Passage,
        found: &mut Coarse,
    ) -> Result<(), SetupError> {
        let advice = format!("Assert the exact result of {}.", passage.label);
        let mut survivor = None;
        for mutant in &passage.mutants {
            let judge = |failed: &CheckRun| {
                if failed.did_not_build() || failed.crashed() || failed.failed_within(&mutant.path)
                {
                    MutantFate::Void
                } else {
                    MutantFate::Noticed
                }
            };
            match self.attempt(lab, mutant, judge).await? {
                MutantFate::Void => {}
                MutantFate::Survived => survivor = survivor.or(Some(mutant)),
                fate => {
                    found.note(fate, &mutant.what, advice);
                    return Ok(());
                }
            }
        }
        match survivor.map(|mutant| (mutant.what.clone(), advice)) {
            missed if passage.is_wiring => found.wiring_survivor = missed,
            None => found.unbroken.push(passage.label.clone()),
            missed => found.survivor = missed,
        }
        Ok(())
    }

    fn is_called_directly(&self, target: &MutationTarget) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let text = &self.test_text;
        let is_use = |at: usize| {
            let before = &text[..at];
            let after = &text[at + target.name.len()..];
            let is_property = before.ends_with('.') && !after.starts_with(is_word);
            is_property || (!before.ends_with(is_word) && after.starts_with('('))
        };
        !target.name.is_empty() && text.match_indices(&target.name).any(|(at, _)| is_use(at))
    }
}

impl Coarse {
    fn note(&mut self, fate: MutantFate, what: &str, advice: String) {
        match fate {
            MutantFate::Noticed => self.noticed += 1,
            MutantFate::Survived => self.survivor = Some((what.to_owned(), advice)),
            MutantFate::Untried => self.cut_short = true,
            MutantFate::Unconfirmed => self.too_busy = true,
            MutantFate::Void => {}
        }
    }
}
