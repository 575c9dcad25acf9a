//! A mutant that no test noticed, as its finding shows it.

use autobots_syntax::tampering::line_at;
use serde::{Deserialize, Serialize};

use super::breaking::Breaker;
use super::report::CheckReport;
use autobots_core::handoff::MutantId;
use autobots_syntax::mutants::Mutant;

/// What was broken, and what would have caught it.
#[derive(Serialize, Deserialize)]
pub struct Survivor {
    id: MutantId,
    /// Completes the sentence "I ...".
    pub what: String,
    place: String,
    before_and_after: [String; 2],
    advice: String,
    /// Some tests fail on any edit, and may have failed on this one.
    has_judges_of_text: bool,
}

impl Survivor {
    pub fn of(mutant: &Mutant, breaker: &Breaker<'_>, advice: &str) -> Self {
        let text = breaker.change.new_text(&mutant.path);
        let line = line_at(text, text.floor_char_boundary(mutant.place()));
        Self {
            id: mutant.id(text),
            what: mutant.what.clone(),
            place: format!("{}, line {line}", mutant.path),
            before_and_after: mutant.before_and_after(text),
            advice: advice.to_owned(),
            has_judges_of_text: !breaker.check_plan.judges_of_text.is_empty(),
        }
    }

    pub fn unnoticed(&self) -> String {
        let but = if self.has_judges_of_text {
            ", except those that fail on any edit"
        } else {
            ""
        };
        format!("I {}, and no test noticed{but}.", self.what)
    }

    pub fn raise(self, report: &mut CheckReport) {
        let [before, after] = &self.before_and_after;
        let meaning = format!(
            "{} ({}; break {})\n  Before the break: {before}\n  After it:         {after}",
            self.unnoticed(),
            self.place,
            self.id
        );
        report.alarm(meaning, self.advice);
        report.survivors.push(self.id);
    }
}
