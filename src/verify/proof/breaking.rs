//! Tries the mutants of one changed function or hunk, and says which ones the check let through.

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::lab::{Lab, Pace, Protocol};
use super::red::Red;
use super::trial::Trial;
use crate::project::Unready;
use crate::syntax::mutants::{Mutant, Novelty, Passage, Shape, Target, Wrong};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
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
    pub leads: Vec<String>,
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

pub struct Breaker<'a> {
    pub protocol: &'a Protocol,
    pub change: &'a Change,
    pub red: OnOldCode,
    pub targets: &'a [Target],
    /// The change's own tests, to tell what they call directly.
    pub test_text: String,
}

impl Breaker<'_> {
    pub async fn fate(&self, lab: &mut Lab, mutant: &Mutant) -> Result<Fate, Unready> {
        self.attempt(lab, mutant, |failed| {
            if failed.did_not_build() {
                Fate::Void
            } else {
                Fate::Noticed
            }
        })
        .await
    }

    /// Old code may name what the change took away. That failure is no test's doing, so the run
    /// without the whole change decides.
    async fn fate_of_revert(&self, lab: &mut Lab, revert: &Mutant) -> Result<Fate, Unready> {
        self.attempt(lab, revert, |failed| match self.red {
            OnOldCode::Passes if failed.lacks_a_name() => Fate::Survived,
            _ if failed.lacks_a_name() || failed.did_not_build() => Fate::Void,
            _ => Fate::Noticed,
        })
        .await
    }

    async fn attempt(
        &self,
        lab: &mut Lab,
        mutant: &Mutant,
        judge: impl Fn(&Trial) -> Fate,
    ) -> Result<Fate, Unready> {
        let protocol = self.protocol;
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
        for command in protocol
            .likeliest
            .iter()
            .chain([&protocol.check])
            .chain(&protocol.probes)
        {
            if protocol.is_spent() {
                return Ok(Fate::Untried);
            }
            let trial = lab.run_confirmed(protocol, &overlay, command, Pace::Hasty);
            let Some(trial) = trial.await? else {
                return Ok(Fate::Unconfirmed);
            };
            if !protocol.passes(&trial) {
                return Ok(judge(&trial));
            }
            marked |= trial.marked;
        }
        Ok(if mutant.marks && !marked {
            Fate::Void
        } else {
            Fate::Survived
        })
    }

    /// Stops at the first survivor, since one is enough to fault the target.
    pub async fn coarse(&self, lab: &mut Lab, target: &Target) -> Result<Coarse, Unready> {
        let mut found = Coarse::default();
        let is_function = matches!(target.shape, Shape::Function);
        let is_refactor = matches!(target.novelty, Novelty::Rewritten);
        // Deleting a new file is noticed by a test that only looks for it.
        let is_new_file = self
            .change
            .file(&target.path)
            .is_some_and(|file| file.old.is_none());
        if is_function || is_refactor || (is_new_file && target.shape == Shape::Hunk) {
            for gut in &target.gut {
                let fate = self.fate(lab, gut).await?;
                found.note(fate, &gut.what, format!("Test what {} does, with exact expected results, and make sure that the check runs that test.", target.label));
                if fate != Fate::Void {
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
            Novelty::Rewritten => target.shape == Shape::Hunk && found.noticed == 0,
        };
        if let Some(revert) = target
            .revert
            .as_ref()
            .filter(|_| must_be_missed && found.survivor.is_none())
        {
            let fate = match self.red {
                // With one target, this is the run that was made without the change.
                OnOldCode::Passes if self.targets.len() == 1 => Fate::Survived,
                OnOldCode::Fails if self.targets.len() == 1 => Fate::Noticed,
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
        target: &Target,
        wrong: &Wrong,
        found: &mut Coarse,
    ) -> Result<(), Unready> {
        let advice = format!(
            "Assert the exact result of {}, in a case for each kind of answer that it gives.",
            target.label
        );
        let mild = self.fate(lab, &wrong.mild).await?;
        match &wrong.extreme {
            Some(extreme) if mild == Fate::Survived && !self.is_called_directly(target) => {
                let fate = self.fate(lab, extreme).await?;
                found
                    .leads
                    .extend((fate != Fate::Survived).then(|| wrong.mild.what.clone()));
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
    ) -> Result<(), Unready> {
        let advice = format!("Assert the exact result of {}.", passage.label);
        let mut survivor = None;
        for mutant in &passage.mutants {
            let judge = |failed: &Trial| {
                if failed.did_not_build() || failed.crashed() || failed.failed_within(&mutant.path)
                {
                    Fate::Void
                } else {
                    Fate::Noticed
                }
            };
            match self.attempt(lab, mutant, judge).await? {
                Fate::Void => {}
                Fate::Survived => survivor = survivor.or(Some(mutant)),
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

    fn is_called_directly(&self, target: &Target) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let text = &self.test_text;
        let is_use = |at: usize| {
            let (before, after) = (&text[..at], &text[at + target.name.len()..]);
            let is_property = before.ends_with('.') && !after.starts_with(is_word);
            is_property || (!before.ends_with(is_word) && after.starts_with('('))
        };
        !target.name.is_empty() && text.match_indices(&target.name).any(|(at, _)| is_use(at))
    }
}

impl Coarse {
    fn note(&mut self, fate: Fate, what: &str, advice: String) {
        match fate {
            Fate::Noticed => self.noticed += 1,
            Fate::Survived => self.survivor = Some((what.to_owned(), advice)),
            Fate::Untried => self.cut_short = true,
            Fate::Unconfirmed => self.too_busy = true,
            Fate::Void => {}
        }
    }
}
