//! The report as one page that needs no network and holds no script.

mod owner;
mod quoting;
mod tasks;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, Local};
use maud::{Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::Report;
use super::answer::Ship;
use super::concern::{Concern, ConcernKind};
use super::disputes::Dispute;
use autobots_core::text::{counted, duration};
pub use owner::image;
use quoting::sentence;

const OPENING: &str = "<!DOCTYPE html><!-- autobots report -->";
pub const STYLE: &str = include_str!("style.css");
/// How many items of a concern's list are shown before the rest is folded.
const LISTED: usize = 5;
const MOST_UNCOMMITTED: usize = 200;

impl Report {
    /// Whether `html` wrote these bytes, or began to.
    pub fn is_page(bytes: &[u8]) -> bool {
        bytes.starts_with(OPENING.as_bytes())
    }

    pub fn html(&self, now: DateTime<Local>) -> String {
        let policy = format!(
            "default-src 'none'; img-src data:; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'",
            BASE64_STANDARD.encode(Sha256::digest(STYLE))
        );
        let page = html! {
            (PreEscaped(OPENING))
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(policy);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { "Can I ship this? " (self.answer.ship.words()) " · Autobots" }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    (self.top())
                    main { (self.findings()) }
                    footer {
                        span.theirs { "Text set like this" } " comes from a model, a plan or a command, and is not Autobots' own word. "
                        "The answer is computed from the evidence. Branch " (self.branch)
                        @if let Some(head) = &self.head { " at commit " code { (head.short()) } }
                        ", as of " (now.format("%-d %b %Y, %H:%M")) ". Run " (self.run)
                        ". Write this page again with " code { "autobots team report" } "."
                    }
                }
            }
        };
        page.into_string()
    }

    /// All that follows the answer.
    pub fn findings(&self) -> Markup {
        html! {
            // What stands in the way comes before the pictures, and what only needs a look comes after them.
            (self.section("What needs you", |kind| kind.answer().is_some()))
            (self.asked_for())
            (self.section("Questions for you", |kind| kind.answer().is_none() && !kind.is_for_engineers()))
            (self.for_engineers())
        }
    }

    /// The answer, beside a picture of the app.
    pub fn top(&self) -> Markup {
        let answer = &self.answer;
        html! {
            header {
                p.goal { span.label { "Autobots report on" } " " (self.goal) }
                div.first-screen.(tone(answer.ship)) {
                    section.answer {
                        h1 { span.label { "Can I ship this?" } " " (answer.ship.words()) }
                        p.reason { (answer.reason) }
                        @for ground in answer.grounds.iter().take(1) { p { (ground) } }
                        p.next { span.label { "Next" } " " (sentence(&self.next_step())) }
                    }
                    (self.cover())
                }
            }
        }
    }

    fn section(&self, heading: &str, is_wanted: impl Fn(ConcernKind) -> bool) -> Markup {
        let concerns = Vec::from_iter(self.concerns.iter().filter(|it| is_wanted(it.kind)));
        html! {
            @if !concerns.is_empty() {
                h2 { (heading) }
                ol.concerns { @for concern in concerns { (self.concern(concern)) } }
            }
        }
    }

    fn for_engineers(&self) -> Markup {
        let points = Vec::from_iter(self.concerns.iter().filter(|it| it.kind.is_for_engineers()));
        html! {
            details.engineers #engineers {
                summary {
                    h2 { "For engineers" }
                    span.label { @if !points.is_empty() { (counted(points.len(), "point")) " to judge, and " } "the evidence, the disputes and the cost" }
                }
                div.card { @for ground in &self.answer.grounds { p { (ground) } } }
                ol.concerns { @for concern in points.into_iter().chain(&self.notes) { (self.concern(concern)) } }
                @if !self.uncommitted.is_empty() {
                    details.card {
                        summary { (counted(self.uncommitted.len(), "file")) " with uncommitted edits" }
                        ul.items { @for path in self.uncommitted.iter().take(MOST_UNCOMMITTED) { li { (path) } } }
                    }
                }
                (self.built())
                @if !self.disputes.is_empty() {
                    h2 #disputes { "Disputes" }
                    @for each in &self.disputes { (dispute(each)) }
                }
                (self.times())
                (self.cost())
            }
        }
    }

    fn concern(&self, concern: &Concern) -> Markup {
        let (first, rest) = concern.items.split_at(concern.items.len().min(LISTED));
        let place = self
            .tasks
            .iter()
            .position(|task| Some(&task.id) == concern.task.as_ref() && !task.proofs.is_empty());
        let details = html! {
            @if !first.is_empty() { ul.items { @for item in first { li { (item) } } } }
            @if !rest.is_empty() {
                details { summary { (rest.len()) " more" } ul.items { @for item in rest { li { (item) } } } }
            }
            @for quote in &concern.quotes { (quote) }
        };
        let is_folded = concern.kind.has_technical_details()
            && !(first.is_empty() && concern.quotes.is_empty());
        html! {
            li.card.(tone(concern.kind.ship())) {
                h3 { (sentence(&concern.headline)) }
                p {
                    (concern.meaning) " "
                    @match (place, concern.kind) {
                        (None, _) | (_, ConcernKind::Unasked) => {}
                        (Some(place), ConcernKind::ForYourEyes) => a href={ "#asked-" (place) } { "See it" },
                        (Some(place), _) => a href={ "#task-" (place) } { "See the evidence" },
                    }
                }
                @if is_folded { details { summary { "For engineers" } (details) } } @else { (details) }
                @if let (ConcernKind::Unasked, _, Some(task)) | (ConcernKind::ForYourEyes, None, Some(task)) = (concern.kind, place, &concern.task) { (self.approval(task)) }
                @if !concern.next.is_empty() { p.next { (sentence(&concern.next)) } }
            }
        }
    }

    fn times(&self) -> Markup {
        let local = |moment: &super::Moment| moment.at.with_timezone(&Local);
        let days = self
            .timeline
            .chunk_by(|one, next| local(one).date_naive() == local(next).date_naive());
        html! {
            h2 #timeline { "Timeline" }
            details.card {
                summary { (counted(self.timeline.len(), "step")) ", in " (duration(self.spending.worked_millis / 1000)) " of work" }
                @for day in days {
                    h4 { (local(&day[0]).format("%A %-d %B %Y (UTC%:z)")) }
                    ol.timeline {
                        @for moment in day {
                            li { time { (local(moment).format("%H:%M:%S")) } span { (sentence(&moment.words)) } }
                        }
                    }
                }
            }
        }
    }

    fn cost(&self) -> Markup {
        let total = &self.spending.total;
        html! {
            h2 #cost { "Cost" }
            div.card {
                table {
                    thead { tr { th { "Role" }  th { "Spent" } } }
                    tbody {
                        @for (role, spent) in &self.spending.by_role {
                            tr {
                                td { (role) @for model in self.models.get(role).into_iter().flatten() { " " (model) } }
                                td { (spent) }
                            }
                        }
                    }
                    tfoot { tr { td { "In all" }  td { (total) } } }
                }
                @if total.notional_dollars > 0.0 {
                    p.aside { "A notional cost is what the tokens would have cost without your subscription." }
                }
            }
        }
    }
}

fn dispute(dispute: &Dispute) -> Markup {
    html! {
        article.card {
            h3 { "Task " (dispute.task) ", finding " (dispute.finding) }
            dl {
                dt { "Claim" }
                dd { (dispute.claim) }
                dt { "Counter" }
                dd {
                    @if let Some(counter) = &dispute.counter { (counter) }
                    @else { p { "None. The probe kept failing, so the Lead was asked whether it is right." } }
                }
                dt { "Evidence" }
                dd {
                    @if let Some(evidence) = &dispute.evidence { (evidence) }
                    @else { p { "Only the Verifier's result, which the claim gives." } }
                }
                dt { "Ruling" }
                dd {
                    p { strong { (dispute.outcome) } }
                    @if let Some(ruling) = &dispute.ruling { (ruling) }
                    @if dispute.is_withheld { p { (autobots_core::review::WITHHELD) } }
                }
            }
        }
    }
}

fn tone(ship: Ship) -> &'static str {
    match ship {
        Ship::No => "bad",
        Ship::NotYet | Ship::OnTrust => "doubt",
        Ship::AfterALook => "look",
        Ship::Nothing => "plain",
        Ship::Yes => "good",
    }
}
