//! A plan that awaits approval: its mock-up, its examples to edit or strike, and what it assumes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{Markup, html};

use super::{asking, button, main_button, theirs};
use crate::run::attachments::Attached;
use crate::web::Site;
use crate::web::plan_file::{PlanFile, fields_of};
use autobots_core::error::Result;
use autobots_core::review::{FindingStanding, TaskOutcome};
use autobots_core::text::pattern;
use autobots_journal::History;

pub fn for_approval(site: &Site, history: &History) -> Result<Markup> {
    let Some((review, proposal)) = history
        .run
        .proposed()
        .and_then(|it| Some((&it.review, it.review.proposal.as_ref()?)))
    else {
        return Ok(html! {});
    };
    let file = PlanFile::of(history, proposal)?;
    let submission = &proposal.submission;
    let is_waived = review.outcome() == Some(&TaskOutcome::Proposed { waived: true });
    let objections = review
        .findings
        .all()
        .iter()
        .filter(|it| it.standing == FindingStanding::Overruled || (is_waived && it.is_live()));
    let unprovable = file
        .plan
        .tasks
        .iter()
        .filter_map(|task| Some(format!("{}: {}", task.title, task.unprovable.as_ref()?)));
    let lists = [
        ("What changes", proposal.changes.clone()),
        (
            "What was assumed, the riskiest first",
            submission
                .assumed()
                .into_iter()
                .map(|(_, text)| text)
                .collect(),
        ),
        ("What is left out", submission.non_goals()),
        ("What no test can prove", unprovable.collect()),
        (
            "What the Plan-Critic objected to, and was not changed",
            objections.map(|it| it.objection.text.clone()).collect(),
        ),
    ];
    Ok(html! {
        input type="hidden" name="stamp" value=(file.stamp);
        h2 { "Is this what you meant?" }
        p { "Nothing is built until you approve. " @if is_waived { strong { "The Plan-Critic did not accept this plan." } } }
        div.plan.pictured[submission.mockup.is_some()] {
            @if let Some(page) = &submission.mockup {
                figure {
                    figcaption { "A sketch, with made-up content. Nothing in it works yet." }
                    div.mockups {
                        @for (size, title) in [("desktop", "The sketch on a computer"), ("phone", "The sketch on a phone")] {
                            div.screen.(size) { iframe sandbox="" referrerpolicy="no-referrer" title=(title) src={ "/mockup/" (site.access.key_of(page)) } {} }
                        }
                    }
                }
            }
            div {
                p.label { "What you will be able to do. Change any example, or strike it." }
                @for (at, task) in file.plan.tasks.iter().enumerate().filter(|(_, task)| !task.done) {
                    h3 { (theirs(site, &task.title)) }
                    @for (number, example) in task.examples.iter().enumerate() {
                        @let [words, strike] = fields_of(at, number);
                        div.editable {
                            textarea name=(words) rows="2" aria-label={ "Example " (number + 1) " of task " (task.id) } { (example) }
                            label { input type="checkbox" name=(strike); " Strike" }
                        }
                    }
                }
            }
        }
        @for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
            h3 { (heading) }
            ul.plain-list { @for item in items { li { (theirs(site, item)) } } }
        }
        details { summary { "The whole spec" } blockquote.theirs tabindex="0" { (theirs(site, &submission.spec)) } }
        p.aside { (proposal.cost) }
        div.buttons { (main_button("approve", "Build it")) }
        label { "Or say what is wrong, and get another plan" textarea name="words" rows="2" {} }
        (asking::files())
        div.buttons { (button("reply", "Ask for a change")) (button("deny", "Turn it down")) }
    })
}

/// The mock-up that `key` stands for, with the attached pictures that it names.
pub async fn mockup(site: &Site, key: &str) -> Option<String> {
    let folder = site.store().current()?;
    let mut readings = site.readings.lock().await;
    let reading = readings.of(site, folder.clone()).await.ok()?;
    let page = reading
        .history()
        .run
        .proposed()?
        .review
        .proposal
        .as_ref()?
        .submission
        .mockup
        .as_ref()?;
    let attached = Attached::to(&folder);
    // Each name is filled in only so often, so that a short page cannot grow without bound.
    let page = pattern!(r#"\bsrc=["']?(?:[^"'\s>]*/)?([^"'\s>/]+)["']?"#).replacen(
        Some(page).filter(|page| site.access.key_of(page) == key)?,
        12,
        |found: &regex::Captures<'_>| {
            let file = attached.0.iter().find(|it| it.name == found[1]);
            file.map_or(found[0].to_owned(), |file| {
                format!(
                    "src=\"data:{};base64,{}\"",
                    file.picture_type().unwrap_or("image/svg+xml"),
                    BASE64_STANDARD.encode(&file.bytes)
                )
            })
        },
    );
    Some(page.into_owned())
}
