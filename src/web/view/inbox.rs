//! What needs the user, each with its buttons, and the team's messages.

use maud::{Markup, html};

use super::{button, main_button, part, plan, theirs, trouble};
use crate::web::Site;
use autobots_core::handoff::InterviewQuestion;
use autobots_core::review::TaskOutcome;
use autobots_core::text::{headline, pattern};
use autobots_journal::inbox::{self, InboxItem, InboxItemKind};
use autobots_journal::{Ask, History};

const MOST_MESSAGES: usize = 20;

pub fn needs(site: &Site, history: &History) -> Vec<Markup> {
    let items = inbox::items(history)
        .into_iter()
        .filter(|item| !matches!(item.kind, InboxItemKind::Message | InboxItemKind::Failure));
    let drawn = items.map(|item| {
        let content = match (item.kind, history.open_ask(&item.id).map(|state| &state.ask)) {
            (InboxItemKind::Plan, _) => plan::for_approval(site, history).unwrap_or_else(|error| trouble(site, &error)),
            (_, Some(Ask::Question(asked))) => question(site, asked),
            (_, Some(Ask::SetUp(set_up))) => html! {
                (account(site, &item))
                div.choices { @for (option, number) in set_up.options().iter().zip(1..) { (button(&format!("choose-{number}"), &option.to_string())) } }
                (own_words("Or say what they need"))
            },
            (InboxItemKind::Blocked, _) => blocked(site, history, &item),
            (kind, _) => html! {
                (account(site, &item))
                div.buttons {
                    (main_button("approve", "Yes"))
                    @if kind == InboxItemKind::Permission { (button("always", "Yes, for this whole run")) }
                    (button("deny", "No"))
                }
            },
        };
        let secret = pattern!(r"autobots team secret ([A-Z_][A-Z0-9_]*)").captures(&item.text).filter(|it| &it[1] != "NAME");
        let card = html! {
            div.card.needs {
                p.label { "The team needs you" }
                form { input type="hidden" name="id" value=(item.id); (content) }
                @if let Some(found) = secret {
                    form {
                        input type="hidden" name="name" value=(&found[1]);
                        label { "The key or password " (&found[1]) ". No model sees it." input type="password" name="value" autocomplete="off"; }
                        div.buttons { (main_button("secret", "Hand it over")) }
                    }
                }
            }
        };
        // What was typed for one version of a plan must not pass to the next.
        let turn = history.find(&item.id).map_or(0, |state| state.review.turn);
        part(&format!("needs-{}-{turn}", item.id), &card)
    });
    drawn.collect()
}

/// An item's own text, less the commands that the buttons stand for.
fn account(site: &Site, item: &InboxItem) -> Markup {
    let text = item.without_the_team();
    let lines = text.lines().skip(1).filter(|line| {
        item.kind != InboxItemKind::Question || !pattern!(r"^  \d\. ").is_match(line)
    });
    html! {
        h2 { (theirs(site, text.lines().next().unwrap_or_default())) }
        p.lines { (theirs(site, &Vec::from_iter(lines).join("\n"))) }
    }
}

fn own_words(label: &str) -> Markup {
    html! { label { (label) textarea name="words" rows="2" {} } div.buttons { (button("reply", "Send")) } }
}

fn question(site: &Site, asked: &InterviewQuestion) -> Markup {
    html! {
        h2 { (theirs(site, &asked.question)) }
        div.choices {
            @for (option, number) in asked.options.iter().zip(1..) { (button(&format!("choose-{number}"), &theirs(site, option))) }
            (button("approve", "You decide"))
        }
        p.aside { "The Planner recommends: " (theirs(site, &asked.recommendation)) }
        (own_words("Or in your own words"))
    }
}

fn blocked(site: &Site, history: &History, item: &InboxItem) -> Markup {
    let state = history.find(&item.id);
    html! {
        @if let Some(state) = state { @if let Some(TaskOutcome::Blocked(block)) = state.review.outcome() {
            h2 { "Stuck on: " (theirs(site, &headline(&state.task.title, 200))) }
            @for (label, text) in [("What happened", Some(&block.reason)), ("The question", Some(&block.question)), ("The team recommends", block.recommendation.as_ref())] {
                @if let Some(text) = text { figure { figcaption { (label) } blockquote.theirs { (theirs(site, text)) } } }
            }
            label { "Your answer" textarea name="words" rows="3" {} }
            div.buttons {
                (main_button("reply", "Send"))
                (button("skip", "Go on without it"))
                @if state.review.has_work() { button name="act" value="waive" data-confirm="It was not shown to work. Take it anyway?" { "Take it as it is" } }
            }
        } }
    }
}

pub fn messages(site: &Site, history: &History) -> Markup {
    let mut messages = inbox::items(history);
    messages.retain(|item| item.kind == InboxItemKind::Message);
    html! {
        @if !messages.is_empty() {
            h2 { "From the team" }
            @for item in messages.iter().rev().take(MOST_MESSAGES) {
                details.card {
                    summary { (theirs(site, &item.title)) }
                    blockquote.theirs { (theirs(site, &item.without_the_team().replace("\n  | ", "\n"))) }
                }
            }
        }
    }
}
