//! The project's own checks that do not pass on the branch.

use super::Sources;
use super::concern::{Concern, Kind};
use super::words::words;
use crate::journal::{Baseline, Failure, Measure, Source};

const KINDS: [(Kind, &str, &str); 3] = [
    (
        Kind::DoesNotBuild,
        "The project's build or type check fails: ",
        "Nothing that the team made can be released until it passes.",
    ),
    (
        Kind::Untried,
        "A check of the project's own could not be tried: ",
        "It needs the internet, or something else that the sandbox lacks. Run it yourself before you ship.",
    ),
    (
        Kind::OldFailures,
        "The project's own checks do not all pass: ",
        "A failure that was there before a task was not held against it. What these checks guard is not shown to work.",
    ),
];

pub fn concerns(Sources { history, pen, .. }: Sources<'_>) -> Vec<Concern> {
    let baseline = &history.baseline;
    let concern = |(kind, headline, meaning): (Kind, &'static str, &'static str)| {
        let measures = baseline.measures.iter();
        let commands: Vec<&String> = measures
            .filter(|measure| kind_of(baseline, measure) == Some(kind))
            .map(|measure| &measure.command)
            .collect();
        let headline = words![headline, pen.line(commands.first()?)];
        let tests = baseline
            .failing_tests()
            .filter(|_| kind == Kind::OldFailures);
        let names = commands.into_iter().chain(tests);
        Concern::new(kind, headline, meaning).listing(names.map(|name| pen.line(name)))
    };
    KINDS.into_iter().filter_map(concern).collect()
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
