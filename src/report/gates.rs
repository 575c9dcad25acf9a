//! The project's own checks that do not pass on the branch.

use super::Sources;
use super::concern::{Concern, Kind};
use super::words::words;
use crate::journal::{Baseline, Failure, Measure, Source};

pub fn concerns(Sources { history, pen, .. }: Sources<'_>) -> Vec<Concern> {
    let kinds = [
        Concern::new(
            Kind::DoesNotBuild,
            words!["The project's build or type check fails"],
            "It failed before the team began, and no task has mended it.",
        ),
        Concern::new(
            Kind::Untried,
            words!["Some of the project's own checks could not be tried"],
            "They need the internet, or something else that the sandbox lacks. Run them yourself before you ship.",
        ),
        Concern::new(
            Kind::OldFailures,
            words!["The project's own checks do not all pass"],
            "A failure that was there before a task was not held against it. What these checks guard is not shown to work.",
        ),
    ];
    let listed = |concern: Concern| {
        let kind = concern.kind;
        let measures = history.baseline.measures.iter();
        let commands = measures
            .filter(|measure| kind_of(&history.baseline, measure) == Some(kind))
            .map(|measure| &measure.command);
        let tests = history.baseline.failing_tests();
        let names = commands.chain(tests.filter(|_| kind == Kind::OldFailures));
        concern.listing(names.map(|name| pen.line(name)))
    };
    kinds.into_iter().filter_map(listed).collect()
}

fn kind_of(baseline: &Baseline, measure: &Measure) -> Option<Kind> {
    match (measure.failure.as_ref()?, measure.source) {
        (Failure::NoTestsYet, _) | (_, Source::Lint) => None,
        (Failure::Tests(_), _) if baseline.cannot_run(measure) => Some(Kind::Untried),
        (Failure::Tests(_), _) => Some(Kind::OldFailures),
        (Failure::Unnamed(_), Source::Build) => Some(Kind::DoesNotBuild),
        (Failure::Unnamed(_) | Failure::NoInternet, _) => Some(Kind::Untried),
    }
}
