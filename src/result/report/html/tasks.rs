//! The part of the page that gives an engineer the evidence for each task.

use super::owner::image;
use crate::result::report::examples::ReportedExample;
use maud::{Markup, html};

use super::quoting::passage;
use crate::result::report::Report;
use crate::result::report::tasks::{ReportedTask, TaskStanding, Tried, Walk};
use autobots_core::handoff::{CheckResult, RequestOutcome};
use autobots_core::text::counted;

/// With more tasks than this, each is folded to one line.
const UNFOLDED: usize = 4;

impl Report {
    pub(super) fn built(&self) -> Markup {
        html! {
            @if let Some(walk) = &self.walk { (walk_through(walk)) }
            @if !self.tasks.is_empty() { h2 #tasks { "Tasks" } }
            @for (place, each) in self.tasks.iter().enumerate() {
                (task(each, place, self.tasks.len() <= UNFOLDED, &self.examples))
            }
        }
    }
}

fn task(task: &ReportedTask, place: usize, is_open: bool, examples: &[ReportedExample]) -> Markup {
    html! {
        details.card.task open[is_open] {
            summary {
                h3 { "Task " (task.name) " " (task.title) }
                span.badge.(task.standing.tone()) { (task.standing.words()) }
            }
            // The id is on this inner element, because a browser unfolds a task only for a link to something within it.
            div id={ "task-" (place) } {
                @if let Some(other) = &task.covered_by {
                    p { "It was built, verified and reviewed as one with task " (other) "." }
                }
                @if let Some(does) = task.does.as_ref().or(task.asked.as_ref()) { (does) }
                @if !task.proofs.is_empty() { (proofs(task)) }
                @for example in examples.iter().filter(|it| it.task == task.id && !it.for_engineers.is_empty()) {
                    details { summary { "How it was shown: " (example.text) } @for quote in &example.for_engineers { (quote) } }
                }
                @if let Some(seen) = &task.tried { (tried(seen)) }
                @for finding in &task.minor_findings { (finding) }
                @if let Some(checkpoint) = &task.checkpoint { (checkpoint) }
                @if let Some(asked) = task.does.as_ref().and(task.asked.as_ref()) {
                    details { summary { "What was asked" } (passage(&asked.text, false)) }
                }
                @if let Some(command) = &task.shown_by {
                    p.aside {
                        @if task.rounds > 0 { (counted(task.rounds as usize, "round")) ". " }
                        "The whole thread: " (command)
                    }
                }
            }
        }
    }
}

/// A task's evidence, folded to one line unless there is something to doubt.
fn proofs(task: &ReportedTask) -> Markup {
    let passed = task
        .proofs
        .iter()
        .filter(|test| test.result == CheckResult::Pass);
    let notes = task.proofs.iter().filter(|test| test.has_note).count();
    let (is_settled, meaning) = match task.standing {
        TaskStanding::Proven => (
            true,
            "Its tests pass, and notice when the work is missing or broken. ",
        ),
        TaskStanding::Unchanged | TaskStanding::Intact => {
            (true, "Its tests pass, and no new behaviour shows. ")
        }
        _ => (false, ""),
    };
    html! {
        details open[!is_settled] {
            summary {
                strong { (meaning) }
                "The Verifier, which is no model, said yes to " (passed.count()) " of " (counted(task.proofs.len(), "question"))
                @if notes > 0 { ", with " (counted(notes, "note")) }
                "."
            }
            @if let Some(worker) = &task.worker { p.aside { (worker) } }
            @for test in &task.proofs {
                @let (tone, result) = match test.result {
                    CheckResult::Pass if test.has_note => ("look", "yes, see note"),
                    CheckResult::Pass => ("good", "yes"),
                    CheckResult::Fail => ("bad", "no"),
                    CheckResult::Skipped => ("plain", "not shown"),
                };
                (result_line(html! { (test.question) }, tone, result, passage(&test.detail, false)))
            }
        }
    }
}

fn walk_through(walk: &Walk) -> Markup {
    html! {
        h2 #walk { "The walk-through" }
        div.card {
            p { "After the last task, the Evaluator used the whole product. A request counts as shown only if its examples were demonstrated." }
            @for (request, result, evidence) in &walk.requests {
                @let tone = match result {
                    RequestOutcome::Shown => "good",
                    RequestOutcome::NotShown => "plain",
                    RequestOutcome::Missing => "bad",
                };
                (result_line(html! { (request) }, tone, &result.to_string(), passage(evidence, false)))
            }
            (tried(&walk.tried))
        }
    }
}

fn result_line(subject: Markup, tone: &str, result: &str, detail: Markup) -> Markup {
    html! {
        details.result {
            summary { span { (subject) } span.badge.(tone) { (result) } }
            (detail)
        }
    }
}

fn tried(tried: &Tried) -> Markup {
    html! {
        (tried.summary)
        div.shots {
            @for shot in &tried.screenshots {
                figure {
                    figcaption { "The Evaluator's screenshot: " (shot.caption) }
                    @if let Some(jpeg) = &shot.jpeg {
                        (image(jpeg, "desktop", "A screenshot of the product"))
                    } @else {
                        p { "It is not in the repo." }
                    }
                }
            }
        }
        @if let Some(ran) = &tried.ran {
            details { summary { (ran.label) } (passage(&ran.text, true)) }
        }
    }
}
