//! Tries the mutants of one changed function or hunk, and says which ones the check let through.

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::check_run::CheckRun;
use super::lab::{Lab, Pace};
use super::plan::CheckPlan;
use super::reached::never_ran;
use super::red::Red;
use super::survivor::Survivor;
use autobots_syntax::mutants::{
    Mutant, MutationTarget, Need, Novelty, Passage, TargetShape, WrongResult,
};
use autobots_workspace::SetupError;

/// What the check did with one mutant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MutantFate {
    Noticed,
    Survived,
    /// It did not build, or changed no value. It counts for nothing.
    Void,
    /// The Lead ruled it meaningless.
    Ruled,
    Untried,
    /// It was stopped, and so might the unbroken code have been.
    Unconfirmed,
}

/// What the coarse mutants of one target showed.
#[derive(Default, Serialize, Deserialize)]
pub struct Coarse {
    pub noticed: u32,
    pub survivors: Vec<Survivor>,
    pub hints: Vec<String>,
    pub cut_short: bool,
    pub too_busy: bool,
    /// Whether a test noticed a wrong result, and not only that something was missing.
    pub result_noticed: bool,
    /// The passages in which no wrong result could be tried.
    pub unbroken: Vec<String>,
    /// What was done outside any function that no test noticed.
    pub wiring_survivor: Option<Survivor>,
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

/// Which tests a mutant is tried against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    /// Enough for a hint.
    Near,
    /// For a mutant that has survived the near ones.
    Others,
    All,
}

/// Tries the mutants of a change against its check, one target at a time.
pub struct Breaker<'a> {
    pub check_plan: &'a CheckPlan,
    pub change: &'a Change,
    pub red: OnOldCode,
    pub targets: &'a [MutationTarget],
    /// Another check has faulted the work, so mutants only add to what its author is told.
    pub is_faulted: bool,
}

fn unless_unbuilt(failed: &CheckRun) -> MutantFate {
    if failed.did_not_build() {
        MutantFate::Void
    } else {
        MutantFate::Noticed
    }
}

impl Breaker<'_> {
    /// For a mutant of one line, which matters only where that line runs.
    pub async fn fate_of_line(
        &self,
        lab: &mut Lab,
        target: &MutationTarget,
        mutant: &Mutant,
        breadth: Breadth,
    ) -> Result<MutantFate, SetupError> {
        let mark = target.step_of(mutant).map(|step| step.mark.as_str());
        self.attempt(lab, mutant, mark, breadth, unless_unbuilt)
            .await
    }

    async fn fate(
        &self,
        lab: &mut Lab,
        target: &MutationTarget,
        mutant: &Mutant,
    ) -> Result<MutantFate, SetupError> {
        self.attempt(lab, mutant, entry(target), Breadth::All, unless_unbuilt)
            .await
    }

    fn is_ruled(&self, mutant: &Mutant) -> bool {
        let ruled = &self.check_plan.claim.meaningless;
        !ruled.is_empty() && ruled.contains(&mutant.id(self.change.new_text(&mutant.path)))
    }

    /// Tries `mutant` against the tests that get to `mark`.
    async fn attempt(
        &self,
        lab: &mut Lab,
        mutant: &Mutant,
        mark: Option<&str>,
        breadth: Breadth,
        judge: impl Fn(&CheckRun) -> MutantFate,
    ) -> Result<MutantFate, SetupError> {
        if self.is_ruled(mutant) {
            return Ok(MutantFate::Ruled);
        }
        let check_plan = self.check_plan;
        let broken = mutant.apply(self.change.new_text(&mutant.path));
        let overlay = self
            .change
            .echoing(self.change.overlay_of([(mutant.path.clone(), broken)]));
        tracing::debug!(what = mutant.what, "trying a mutant");
        let mut marked = false;
        let mut ran = false;
        let near = check_plan.near.command_for(mark);
        // A browser is slow, so probes come last wherever the change has tests of its own.
        let tier_of_probes = match near {
            Some(_) if !self.change.tests.is_empty() => Breadth::Others,
            _ => Breadth::Near,
        };
        for tier in [Breadth::Near, Breadth::Others] {
            // A value that cannot be made wrong for one test is seldom worth a run of all the others.
            if ![tier, Breadth::All].contains(&breadth) || (ran && mutant.marks && !marked) {
                continue;
            } else if check_plan.is_spent() {
                return Ok(MutantFate::Untried);
            }
            let mut commands: Vec<&str> = if tier == Breadth::Near {
                Vec::from_iter(near)
            } else {
                let suites = check_plan.wider(lab, self.change).await?.iter();
                suites
                    .filter(|suite| suite.reaches_beyond(&check_plan.near, mark))
                    .filter_map(|suite| suite.command_for(mark))
                    .collect()
            };
            if tier == tier_of_probes {
                commands.extend(check_plan.probes.iter().map(String::as_str));
            }
            for command in commands {
                let check_run = lab.run_confirmed(check_plan, &overlay, command, Pace::Hasty);
                let Some(check_run) = check_run.await? else {
                    return Ok(MutantFate::Unconfirmed);
                };
                if !check_plan.passes(&check_run) {
                    return Ok(judge(&check_run));
                }
                ran = true;
                marked |= check_run.marked;
            }
        }
        Ok(if mutant.marks && !marked {
            MutantFate::Void
        } else {
            MutantFate::Survived
        })
    }

    /// Stops at the first survivor that is enough to fault the target.
    pub async fn coarse(
        &self,
        lab: &mut Lab,
        target: &MutationTarget,
    ) -> Result<Coarse, SetupError> {
        let mut found = Coarse::default();
        if never_ran(self.check_plan, target) || target.need == Need::Wiring {
            return Ok(found);
        } else if target.need == Need::Nothing {
            // Only a test of the change's own could turn looks into something proven.
            if let Some(gut) = target
                .gut
                .first()
                .filter(|_| matches!(self.red, OnOldCode::Unclear) && !self.change.tests.is_empty())
            {
                let fate = self.attempt(lab, gut, entry(target), Breadth::Near, unless_unbuilt);
                found.noticed = u32::from(fate.await? == MutantFate::Noticed);
            }
            return Ok(found);
        }
        // Old tests guard the rest of an old function, so a test that sees the change and is exact is enough.
        let is_edit = target.shape == TargetShape::Function
            && matches!(target.novelty, Novelty::Behaviour(_));
        if is_edit {
            self.put_back(lab, target, &mut found).await?;
        }
        let is_missed = found.noticed > 0;
        if !(self.is_faulted && is_missed) {
            self.break_lines(lab, target, &mut found).await?;
        }
        let is_enough = is_edit && (self.change.is_application || !self.has_one_sided_tests());
        let is_shown =
            (is_missed || found.result_noticed) && (is_enough || target.wrong.is_empty());
        if found.survivors.is_empty() && !is_shown {
            self.break_whole(lab, target, &mut found).await?;
        }
        let must_be_missed = match target.novelty {
            Novelty::Behaviour(_) => !is_edit,
            Novelty::New => target.shape != TargetShape::Function && !is_shown,
            // Lines that cannot be cut out without breaking the file can still be put back.
            Novelty::Rewritten => target.shape == TargetShape::Hunk && found.noticed == 0,
        };
        if must_be_missed && found.survivors.is_empty() {
            self.put_back(lab, target, &mut found).await?;
        }
        Ok(found)
    }

    fn has_one_sided_tests(&self) -> bool {
        self.change
            .own_tests()
            .iter()
            .any(|test| test.is_one_sided())
    }

    /// Gives the target wrong results, and takes its work away unless a test has noticed one of those.
    async fn break_whole(
        &self,
        lab: &mut Lab,
        target: &MutationTarget,
        found: &mut Coarse,
    ) -> Result<(), SetupError> {
        let before = found.noticed;
        for wrong in &target.wrong {
            let is_settled = wrong.is_mirror
                && found.noticed > before
                && (self.is_faulted || !self.has_one_sided_tests());
            if found.survivors.is_empty() && !is_settled {
                self.falsify(lab, target, wrong, found).await?;
            }
        }
        for passage in &target.passages {
            if found.survivors.is_empty() {
                self.falsify_text(lab, passage, found).await?;
            }
        }
        found.result_noticed |= found.noticed > before;
        // Deleting a new file is noticed by a test that only looks for it.
        let is_new_file = self
            .change
            .file(&target.path)
            .is_some_and(|file| file.old.is_none());
        let has_work = target.shape == TargetShape::Function
            || target.novelty == Novelty::Rewritten
            || (is_new_file && target.shape == TargetShape::Hunk);
        for gut in target
            .gut
            .iter()
            .filter(|_| has_work && found.noticed == before)
            .collect::<Vec<_>>()
        {
            let fate = self.fate(lab, target, gut).await?;
            if fate == MutantFate::Survived {
                found.survivors.clear();
            }
            let advice = format!(
                "Test what {} does, with exact expected results, and make sure that the check runs that test.",
                target.label
            );
            self.note(found, fate, gut, &advice);
            if fate != MutantFate::Void {
                break;
            }
        }
        Ok(())
    }

    async fn put_back(
        &self,
        lab: &mut Lab,
        target: &MutationTarget,
        found: &mut Coarse,
    ) -> Result<(), SetupError> {
        let Some(revert) = &target.revert else {
            return Ok(());
        };
        // Old code may name what the change took away. That failure is no test's doing, so the run without the
        // whole change decides.
        let judge = |failed: &CheckRun| match self.red {
            OnOldCode::Passes if failed.lacks_a_name() || failed.did_not_build() => {
                MutantFate::Survived
            }
            _ if failed.lacks_a_name() => MutantFate::Void,
            _ => unless_unbuilt(failed),
        };
        let fate = match self.red {
            // With one target, this is the run that was made without the change.
            _ if self.is_ruled(revert) => MutantFate::Ruled,
            // The old code may not fit its new callers, but with its old ones no test missed the guard.
            OnOldCode::Passes if target.drops_a_guard => MutantFate::Survived,
            OnOldCode::Passes
                if self.targets.len() == 1
                    && self.check_plan.other_gate_tests().next().is_none() =>
            {
                MutantFate::Survived
            }
            OnOldCode::Passes if self.targets.len() == 1 => {
                self.attempt(lab, revert, entry(target), Breadth::Others, judge)
                    .await?
            }
            OnOldCode::Fails if self.targets.len() == 1 => MutantFate::Noticed,
            _ => {
                self.attempt(lab, revert, entry(target), Breadth::All, judge)
                    .await?
            }
        };
        self.note(
            found,
            fate,
            revert,
            &format!(
                "Add a test that fails without the change to {}.",
                target.label
            ),
        );
        if let (MutantFate::Survived, Novelty::Behaviour(how), Some(survivor)) =
            (fate, &target.novelty, found.survivors.last_mut())
        {
            survivor.what += &format!(" ({how})");
        }
        Ok(())
    }

    /// Words for a mutant that only the nearest tests have met.
    pub fn unnoticed_nearby(&self, mutant: &Mutant) -> String {
        let who = if self.check_plan.has_wider() {
            "the change's own tests did not notice"
        } else {
            "no test noticed"
        };
        format!("I {}, and {who}.", mutant.what)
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
        let extreme = wrong
            .extreme
            .as_ref()
            .filter(|_| !self.is_called_directly(target));
        let breadth =
            if extreme.is_some() && self.check_plan.near.command_for(entry(target)).is_some() {
                Breadth::Near
            } else {
                Breadth::All
            };
        let mild = self
            .attempt(lab, &wrong.mild, entry(target), breadth, unless_unbuilt)
            .await?;
        match extreme.filter(|_| mild == MutantFate::Survived) {
            Some(extreme) => {
                let fate = self.fate(lab, target, extreme).await?;
                let is_told = found.hints.iter().any(|hint| hint.contains(&target.label));
                if fate != MutantFate::Survived && !is_told {
                    let hint = self.unnoticed_nearby(&wrong.mild);
                    found.hints.push(format!(
                        "{hint} They did notice a wilder value, which is enough here."
                    ));
                }
                self.note(found, fate, extreme, &advice);
            }
            None => self.note(found, mild, &wrong.mild, &advice),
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
                if failed.crashed() || failed.failed_within(&mutant.path) {
                    MutantFate::Void
                } else {
                    unless_unbuilt(failed)
                }
            };
            match self.attempt(lab, mutant, None, Breadth::All, judge).await? {
                MutantFate::Void | MutantFate::Ruled => {}
                MutantFate::Survived => survivor = survivor.or(Some(mutant)),
                fate => {
                    self.note(found, fate, mutant, &advice);
                    return Ok(());
                }
            }
        }
        match survivor.map(|mutant| Survivor::of(mutant, self, &advice)) {
            missed if passage.is_wiring => found.wiring_survivor = missed,
            None => found.unbroken.push(passage.label.clone()),
            missed => found.survivors.extend(missed),
        }
        Ok(())
    }

    pub fn note(&self, found: &mut Coarse, fate: MutantFate, mutant: &Mutant, advice: &str) {
        match fate {
            MutantFate::Noticed => found.noticed += 1,
            MutantFate::Survived => found.survivors.push(Survivor::of(mutant, self, advice)),
            MutantFate::Ruled => found.hints.push(format!(
                "The Lead ruled it meaningless that I {}.",
                mutant.what
            )),
            MutantFate::Untried => found.cut_short = true,
            MutantFate::Unconfirmed => found.too_busy = true,
            MutantFate::Void => {}
        }
    }

    fn is_called_directly(&self, target: &MutationTarget) -> bool {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let text = &self.change.test_text;
        let is_use = |at: usize| {
            let before = &text[..at];
            let after = &text[at + target.name.len()..];
            let is_property = before.ends_with('.') && !after.starts_with(is_word);
            is_property || (!before.ends_with(is_word) && after.starts_with('('))
        };
        !target.name.is_empty() && text.match_indices(&target.name).any(|(at, _)| is_use(at))
    }
}

/// The mark of a function's start.
fn entry(target: &MutationTarget) -> Option<&str> {
    target.steps.first().map(|step| step.mark.as_str())
}
