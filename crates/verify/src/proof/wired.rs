//! The check `wired`: an application uses what the change adds.

use super::change::Change;
use super::report::CheckReport;
use autobots_core::handoff::CheckName;
use autobots_syntax::wiring;

const NAME: CheckName = CheckName::Wired;

/// In a plan, a later task may wire it in. So it is a debt there, which the run's answer counts.
pub fn run(change: &Change, in_plan: bool) -> CheckReport {
    if !change.is_application {
        return CheckReport::skipped(
            NAME,
            "The changed code has no entry point, so it is taken for a library's.",
        );
    }
    let unwired = wiring::unwired(&change.files, &change.texts);
    if in_plan && !unwired.is_empty() {
        let mut report = CheckReport::skipped(
            NAME,
            "Some new code is not wired in. A later task may do that. Until one does, no user can get to it.",
        );
        for each in unwired {
            report.hint(each.meaning);
        }
        return report;
    }
    let mut report = CheckReport::new(NAME, "The product uses what the change adds.");
    report.suspect(unwired);
    report
}
