//! Gathers what one of the checks found, and words it for someone who does not read code.

use autobots_core::handoff::{Check, CheckName, CheckResult, MutantId, Transcript};
use autobots_core::text::listed;
use autobots_syntax::tampering::Suspicion;

/// Lines of each kind that are shown.
const SHOWN: usize = 12;

/// What one of a proof's checks has found so far: alarms, hints for the reviewer, and what went untried.
pub struct CheckReport {
    name: CheckName,
    /// What it means when nothing is found.
    pub summary: String,
    applies: bool,
    /// What it means, and what the author should do.
    alarms: Vec<(String, String)>,
    hints: Vec<String>,
    untried: Vec<String>,
    pub survivors: Vec<MutantId>,
    pub run: Option<Transcript>,
}

impl CheckReport {
    pub fn new(name: CheckName, summary: impl Into<String>) -> Self {
        Self {
            name,
            summary: summary.into(),
            applies: true,
            alarms: Vec::new(),
            hints: Vec::new(),
            untried: Vec::new(),
            survivors: Vec::new(),
            run: None,
        }
    }

    pub fn skipped(name: CheckName, why: impl Into<String>) -> Self {
        Self {
            applies: false,
            ..Self::new(name, why)
        }
    }

    /// Makes the verdict `unproven`.
    pub fn alarm(&mut self, meaning: impl Into<String>, advice: impl Into<String>) {
        self.alarms.push((meaning.into(), advice.into()));
    }

    /// For the reviewer to look into. It decides nothing.
    pub fn hint(&mut self, hint: impl Into<String>) {
        self.hints.push(hint.into());
    }

    /// Makes the verdict `incomplete`.
    pub fn untried(&mut self, what: impl Into<String>) {
        self.untried.push(what.into());
    }

    pub fn suspect(&mut self, suspicions: Vec<Suspicion>) {
        for Suspicion {
            grave,
            meaning,
            advice,
            ..
        } in suspicions
        {
            if grave {
                self.alarm(meaning, advice)
            } else {
                self.hint(meaning)
            }
        }
    }

    pub fn is_alarmed(&self) -> bool {
        !self.alarms.is_empty()
    }

    pub fn has_hints(&self) -> bool {
        !self.hints.is_empty()
    }

    pub fn is_cut_short(&self) -> bool {
        !self.untried.is_empty()
    }

    pub fn into_check(self) -> Check {
        let result = match () {
            () if self.is_alarmed() => CheckResult::Fail,
            () if self.is_cut_short() || !self.applies => CheckResult::Skipped,
            () => CheckResult::Pass,
        };
        let mut lines = Vec::new();
        lines.extend((!self.is_alarmed() && !self.is_cut_short()).then(|| self.summary.clone()));
        let mut alarms = self.alarms.iter().take(SHOWN).peekable();
        while let Some((meaning, advice)) = alarms.next() {
            lines.push(meaning.clone());
            if alarms.peek().is_none_or(|(_, next)| next != advice) {
                lines.push(format!("To do: {advice}"));
            }
        }
        let more = self.alarms.len().saturating_sub(SHOWN);
        lines.extend((more > 0).then(|| format!("({more} more)")));
        if self.is_cut_short() {
            lines.push(format!(
                "This is no fault of the work, but I did not get to try: {}.",
                listed(some_of(self.untried))
            ));
        }
        lines.extend(some_of(
            self.hints
                .iter()
                .map(|hint| format!("For the reviewer: {hint}"))
                .collect(),
        ));
        Check {
            name: self.name.into(),
            result,
            detail: lines.join("\n"),
            hints: self.hints.len(),
            survivors: self.survivors,
            run: self.run,
        }
    }
}

fn some_of(mut lines: Vec<String>) -> Vec<String> {
    let more = lines.len().saturating_sub(SHOWN);
    lines.truncate(SHOWN);
    lines.extend((more > 0).then(|| format!("({more} more)")));
    lines
}
