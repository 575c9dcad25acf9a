//! How a run is going: who is doing what, the tasks, the money and the latest pictures.

use maud::{Markup, html};

use super::{button, main_button, printed, theirs};
use crate::result::report::TaskStanding;
use crate::web::Site;
use crate::web::jobs::JobKind;
use crate::web::reading::Reading;
use autobots_core::review::{ReviewKind, ReviewPhase, ReviewStep, TaskState, TaskStatus};
use autobots_core::text::{duration, headline, money, rounded};
use autobots_journal::inbox;

/// Longer lists of tasks start folded.
const UNFOLDED: usize = 15;

/// A command that is giving the team its work, or that failed to.
pub fn starting(site: &Site) -> Markup {
    html! {
        @if let Some(job) = site.jobs.get(JobKind::Team) {
            @match job.exit {
                None => div.card { h2.busy { "Getting ready" } (printed(site, &job)) },
                Some(1 | 2) => div.card.bad role="alert" { h2 { "That did not start" } (printed(site, &job)) },
                Some(_) => {},
            }
        }
    }
}

fn doing(state: &TaskState) -> &'static str {
    let plans = state.review.kind == ReviewKind::Plan;
    match state.review.phase {
        ReviewPhase::Authoring if plans => "The Planner is writing the plan",
        ReviewPhase::Reviewing | ReviewPhase::ReadingBack if plans => {
            "The Plan-Critic is looking for holes in the plan"
        }
        ReviewPhase::Authoring if state.review.rounds > 0 => {
            "The Generator is mending what was found"
        }
        ReviewPhase::Authoring => "The Generator is building it",
        ReviewPhase::Probing => "The Evaluator is writing checks of its own",
        ReviewPhase::Verifying | ReviewPhase::Reverifying => {
            "The Verifier is testing whether it really works"
        }
        ReviewPhase::Reviewing | ReviewPhase::ReadingBack => {
            "The Evaluator is trying it as you would"
        }
        ReviewPhase::ReviewingSkip { .. } => "The Evaluator is deciding whether it is needed",
        ReviewPhase::Demonstrating => "The Verifier is recording it for you",
        ReviewPhase::Ruling => "The Lead is settling a disagreement",
        ReviewPhase::Walking => "The Evaluator is using the whole product",
        ReviewPhase::Closed(_) => "The Lead is saving it",
    }
}

pub fn now(site: &Site, reading: &Reading) -> Markup {
    let history = reading.history();
    let run = &history.run;
    let is_waiting = history.open_asks().next().is_some()
        || (run.next().is_none() && inbox::questions(history).next().is_some());
    let is_working = reading.is_live && !is_waiting;
    let finished = run
        .tasks()
        .iter()
        .filter(|state| state.is_finished())
        .count();
    let total = &history.spending.total;
    let held_up = reading
        .calls
        .open()
        .filter_map(|call| call.held_up_by())
        .next()
        .filter(|_| reading.is_live);
    html! {
        div.card role="status" {
            h2.busy[is_working] {
                @if is_waiting { "The team is waiting for you" }
                @else if is_working { "The team is working" }
                @else if run.is_finished() { "Nothing was built" }
                @else { "The team has stopped" }
            }
            @if let Some(why) = held_up { p { "It is held up, and tries again by itself: " (theirs(site, &headline(why, 400))) } }
            @if is_working {
                @for state in run.flight().iter().filter_map(|id| run.get(id)) {
                    p { (doing(state)) @if state.review.kind == ReviewKind::Build { ": " bdi.theirs { (theirs(site, &headline(&state.task.title, 120))) } } @else { "." } }
                }
                @if run.is_finished() { p { "The Verifier is checking everything once more." } }
            }
            @if !run.tasks().is_empty() {
                label { (finished) " of " (run.tasks().len()) " finished" progress max=(run.tasks().len()) value=(finished) {} }
            }
            p.aside {
                "Spent: "
                @if total.dollars > 0.0 { (money(total.dollars)) } @else { (rounded(total.tokens)) " tokens" }
                @if total.notional_dollars > 0.0 { ", of which your subscription covers " (money(total.notional_dollars)) }
                ", in " (duration(history.spending.worked_millis / 1000)) " of work."
            }
            form.buttons {
                @if reading.is_live { (button("stop", "Stop")) } @else if !is_waiting && !run.is_finished() { (main_button("resume", "Carry on")) }
            }
        }
    }
}

pub fn tasks(site: &Site, reading: &Reading, may_undo: bool) -> Markup {
    let history = reading.history();
    let run = &history.run;
    let rows = run.cycles().chain(run.tasks()).chain(run.walk());
    html! {
        @if !run.tasks().is_empty() {
            details.engineers open[run.tasks().len() <= UNFOLDED] {
                summary { h2 { "Tasks" } }
                ul.card.rows {
                    @for state in rows {
                        @let title = theirs(site, &headline(&state.task.title, 200));
                        @let standing = TaskStanding::of(run, state);
                        li {
                            @if state.review.turn > 0 {
                                a title="Read how it went" href={ (site.access.base()) "runs/" (reading.folder.id()) "/trail/" (super::conversation::key(&state.task.id)) } { (title) }
                            } @else { span { (title) } }
                            @if may_undo && run.undo_of(state).is_ok() {
                                form { input type="hidden" name="id" value=(state.task.id); button.quiet name="act" value="undo" data-confirm={ "Take back: " (title) "?" } { "Undo" } }
                            }
                            span.badge.(standing.tone()) {
                                @if state.review.kind != ReviewKind::Build && state.status() == TaskStatus::Accepted { "done" } @else { (standing.words()) }
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The last step that any demonstration recorded.
pub fn latest_pictures(site: &Site, reading: &Reading) -> Markup {
    let mut lines = reading.history().lines().iter().rev();
    let step = lines.find_map(|line| match line.record.entry.step()? {
        ReviewStep::Verified { evidence } => evidence
            .trials
            .iter()
            .rev()
            .find_map(|it| it.recording.as_ref()?.steps.last()),
        _ => None,
    });
    html! {
        @if let Some(step) = step {
            h2 { "The latest picture" }
            div.card { div.sizes {
                @for (picture, size, alt) in [(&step.desktop, "desktop", "The page on a computer"), (&step.phone, "phone", "The page on a phone")] {
                    img class=(size) alt=(alt) src={ (site.access.base()) "runs/" (reading.folder.id()) "/pictures/" (picture.name) };
                }
            } }
        }
    }
}
