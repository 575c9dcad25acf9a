//! The part of the page that is for the owner: their app in pictures, and each thing that they asked for.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{Markup, html};

use super::quoting::passage;
use crate::result::pictures;
use crate::result::report::Report;
use crate::result::report::examples::{ReportedExample, ReportedStep};
use crate::result::report::tasks::ReportedTask;
use autobots_core::handoff::Picture;
use autobots_core::plan::{ExampleKind, TaskId};
use autobots_core::review::ExampleState;
use autobots_core::text::counted;

pub fn image(jpeg: &[u8], class: &str, alt: &str) -> Markup {
    html! { img class=(class) alt=(alt) src=(address_of(jpeg)); }
}

fn address_of(jpeg: &[u8]) -> String {
    format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg))
}

impl Report {
    fn picture(&self, picture: &Picture, class: &str, alt: &str) -> Markup {
        html! {
            @if let Some(folder) = &self.pictures_at {
                button.picture type="button" data-picture={ (picture.name) } title="Comment on this picture" {
                    img class=(class) alt={ (alt) ". Comment on it" } loading="lazy" src={ (folder) (picture.name) };
                }
            } @else if let Some(jpeg) = pictures::read(&self.folder, picture) { (image(&jpeg, class, alt)) }
        }
    }

    pub(super) fn approval(&self, task: &TaskId) -> Markup {
        html! {
            @if self.pictures_at.is_some() {
                form.buttons { input type="hidden" name="id" value=(task); button name="act" value="approve" { "Looks right" } }
            }
        }
    }

    fn both_sizes(&self, step: &ReportedStep) -> Markup {
        html! {
            div.sizes {
                (self.picture(&step.recorded.desktop, "desktop", "The page on a computer"))
                (self.picture(&step.recorded.phone, "phone", "The page on a phone"))
            }
        }
    }

    /// Most steps are common to many demonstrations, so each of their pictures is in the page once.
    fn shared_pictures(&self) -> Markup {
        let examples = self.examples.iter().filter(|_| self.pictures_at.is_none());
        let steps = examples.flat_map(|it| it.folded_steps());
        let pictures = steps.flat_map(|it| [&it.recorded.desktop, &it.recorded.phone]);
        let pictures = BTreeMap::from_iter(pictures.map(|it| (&it.name, it)));
        html! {
            @if !pictures.is_empty() {
                svg.unseen aria-hidden="true" { defs {
                    @for (name, picture) in pictures {
                        @if let Some(jpeg) = pictures::read(&self.folder, picture) {
                            image id={ "picture-" (name) } width="100%" height="100%" href=(address_of(&jpeg)) {}
                        }
                    }
                } }
            }
        }
    }

    fn both_sizes_shared(&self, step: &ReportedStep) -> Markup {
        let shared = |picture: &Picture, class, frame, alt| {
            html! { svg class=(class) viewBox=(frame) role="img" aria-label=(alt) { use href={ "#picture-" (picture.name) } {} } }
        };
        html! {
            @if self.pictures_at.is_some() { (self.both_sizes(step)) } @else {
                div.sizes {
                    (shared(&step.recorded.desktop, "desktop", "0 0 1024 768", "The page on a computer"))
                    (shared(&step.recorded.phone, "phone", "0 0 390 720", "The page on a phone"))
                }
            }
        }
    }

    /// The app as it is now, or else what it printed.
    pub(super) fn cover(&self) -> Markup {
        let screenshots = self
            .tasks
            .iter()
            .flat_map(|task| &task.tried)
            .flat_map(|tried| &tried.screenshots);
        let has_recording = |it: &&ReportedExample| it.printed.is_some() || !it.steps.is_empty();
        let mut recorded = self
            .examples
            .iter()
            .filter(|it| it.is_built)
            .filter(has_recording);
        // The largest picture is that of the page with the most on it.
        let pages = self.cover_examples().into_iter().flat_map(|it| &it.latest);
        let fullest = pages.max_by_key(|step| {
            pictures::read(&self.folder, &step.recorded.desktop).map(|it| it.len())
        });
        let failed = recorded.clone().find(|it| it.state == ExampleState::Failed);
        let first =
            recorded.find(|it| it.state == ExampleState::Shown && it.kind == ExampleKind::New);
        html! {
            @if let Some(failed) = failed {
                div.cover { (self.example(failed)) }
            } @else if let Some(step) = fullest {
                figure.cover { (self.both_sizes(step)) }
            } @else if let Some(jpeg) = screenshots.flat_map(|it| &it.jpeg).next_back() {
                figure.cover { (image(jpeg, "desktop", "A screenshot of the product")) }
            } @else if let Some(example) = first {
                div.cover { (passage(&example.text, false)) @if let Some(printed) = &example.printed { (printed) } }
            }
        }
    }

    pub(super) fn asked_for(&self) -> Markup {
        html! {
            @if !self.tasks.is_empty() { h2 #asked { "What you asked for" } }
            @for (place, task) in self.tasks.iter().enumerate() { (self.wish(task, place)) }
            (self.shared_pictures())
            @if !self.changed_pictures.is_empty() {
                h2 #changed { "What looks different now" }
                p.aside { "These still work. Later tasks changed how they look." }
                @for changed in &self.changed_pictures {
                    article.card {
                        p { (changed.example) }
                        div.pair {
                            figure { figcaption { "Before" } (image(&changed.was, "desktop", "The page as it was")) }
                            figure { figcaption { "Now" } (image(&changed.is, "desktop", "The page as it is")) }
                        }
                    }
                }
            }
            @for (heading, items) in [("What was assumed", &self.assumed), ("What was left out", &self.left_out)] {
                @if !items.is_empty() {
                    h2 { (heading) }
                    @if self.has_errands { p.aside { "This was so in the plan. What you asked for afterwards takes its place." } }
                    ul.card.plain-list { @for item in items { li { (item) } } }
                }
            }
        }
    }

    fn wish(&self, task: &ReportedTask, place: usize) -> Markup {
        let examples = Vec::from_iter(
            self.examples
                .iter()
                .filter(|example| example.task == task.id),
        );
        html! {
            article.card.wish id={ "asked-" (place) } {
                div.heading {
                    h3 { (task.title) }
                    @if examples.is_empty() || !task.standing.is_built() { span.badge.(task.standing.tone()) { (task.standing.words()) } }
                }
                @for example in &examples { (self.example(example)) }
                @if examples.iter().any(|it| it.state == ExampleState::ForYourEyes) { (self.approval(&task.id)) }
            }
        }
    }

    fn example(&self, example: &ReportedExample) -> Markup {
        let own_last = example.steps.last();
        // Later work may have changed the page, and what the owner approves must be what ships.
        let latest = example
            .latest
            .as_ref()
            .filter(|_| example.state != ExampleState::Failed);
        let last = latest.or(own_last);
        // Beside a page that later work has changed, a "before" would seem to show that change.
        let is_its_own = example.kind == ExampleKind::Look
            || example.folded_steps().is_empty()
            || last.zip(own_last).is_some_and(|(last, own)| {
                let read =
                    |step: &ReportedStep| pictures::read(&self.folder, &step.recorded.desktop);
                read(last)
                    .zip(read(own))
                    .is_none_or(|(is, was)| !pictures::differ(&was, &is))
            });
        let before = example.step_before.as_ref().filter(|before| {
            last.is_some_and(|last| last.recorded.desktop != before.recorded.desktop)
        });
        let (before, folded_before) = if is_its_own {
            (before, None)
        } else {
            (None, before)
        };
        html! {
            section.example {
                div.heading {
                    (passage(&example.text, false))
                    span.badge.(example.tone()) { (example.words()) }
                }
                @if let Some(last) = last {
                    div.pair[before.is_some()] {
                        @if let Some(before) = before {
                            // On the old code it may have ended early, on another page.
                            figure { figcaption { "Before. " @if last.recorded.caption != before.recorded.caption && example.kind != ExampleKind::Look { (before.caption) } } (self.both_sizes(before)) }
                        }
                        figure {
                            figcaption { @if before.is_some() { "Now. " } @if example.kind != ExampleKind::Look { (last.caption) } }
                            (self.both_sizes(last))
                        }
                    }
                }
                @if !example.folded_steps().is_empty() {
                    details {
                        summary { "See all " (counted(example.steps.len(), "step")) }
                        @if let Some(before) = folded_before { figure { figcaption { "Before this task. " (before.caption) } (self.both_sizes(before)) } }
                        ol.steps { @for step in example.folded_steps() { li { figure { figcaption { (step.caption) } (self.both_sizes_shared(step)) } } } }
                    }
                }
                div.pair[example.printed_before.is_some()] { @for printed in example.printed_before.iter().chain(&example.printed) { (printed) } }
            }
        }
    }
}

impl ReportedExample {
    /// A single step is in plain sight already.
    fn folded_steps(&self) -> &[ReportedStep] {
        if self.steps.len() > 1 {
            &self.steps
        } else {
            &[]
        }
    }

    fn tone(&self) -> &'static str {
        match self.state {
            ExampleState::Shown | ExampleState::Approved => "good",
            ExampleState::ForYourEyes => "look",
            ExampleState::NotShown if self.is_built => "doubt",
            ExampleState::NotShown => "plain",
            ExampleState::Failed => "bad",
        }
    }
}
