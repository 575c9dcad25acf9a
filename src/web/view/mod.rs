//! Draws the page as a list of parts. The script swaps only those that have changed, so typing is not disturbed.

mod asking;
mod conversation;
mod inbox;
mod plan;
mod progress;

use maud::{DOCTYPE, Markup, html};

use super::Site;
use super::jobs::{Job, JobKind};
use super::reading::Reading;
use crate::result::report::{self, Ship};
use autobots_core::error::{Error, Result};
use autobots_core::text::{digest, plain};
pub use conversation::trail;
pub use plan::mockup;

pub fn frame(site: &Site, parts: &Markup) -> Markup {
    let base = site.access.base();
    let project = site
        .repo
        .root
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (project) " · Autobots" }
                link rel="icon" href="data:,";
                link rel="stylesheet" href={ (base) "page.css" };
                script defer src={ (base) "page.js" } {}
            }
            body data-act={ (base) "act" } {
                nav { a href=(base) { "Autobots" } span { (project) } }
                p #offline .card.bad role="alert" hidden { "This page has lost touch with Autobots. If it does not come back, run " code { "autobots web" } " again. The team does not need it." }
                main { (parts) }
                (asking::picture_dialog())
                footer { form { "Only this computer can open this page. " button.quiet name="act" value="quit" data-confirm="Close this page? The team goes on without it." { "Close this page" } } }
            }
        }
    }
}

/// One part of the page, which is replaced whole.
pub fn part(id: &str, content: &Markup) -> Markup {
    html! { @if !content.0.is_empty() { section id=(id) data-version=(digest(&content.0)[..12]) { (content) } } }
}

/// Text that is not ours, with no secret in it.
fn theirs(site: &Site, text: &str) -> String {
    plain(&site.redactor.hide_keys(text))
}

pub fn in_words(site: &Site, error: &Error) -> String {
    let mut letters = error.message.chars();
    let first = String::from_iter(letters.next().into_iter().flat_map(char::to_uppercase));
    theirs(
        site,
        format!(
            "{first}{}. {}",
            letters.as_str(),
            error.hint.as_deref().unwrap_or_default()
        )
        .trim(),
    )
}

pub fn trouble(site: &Site, error: &Error) -> Markup {
    html! { p.card.bad.lines role="alert" { (in_words(site, error)) } }
}

fn button(act: &str, label: &str) -> Markup {
    html! { button name="act" value=(act) { (label) } }
}

fn main_button(act: &str, label: &str) -> Markup {
    html! { button.main name="act" value=(act) { (label) } }
}

/// What a command has printed, less the times.
fn printed(site: &Site, job: &Job) -> Markup {
    let text = [&job.out[..], &job.errors].concat().join("\n");
    let text = autobots_core::text::pattern!(r"(?m)^(?:\d\d:\d\d:\d\d  |error: |next: )")
        .replace_all(&text, "");
    html! { @if !text.trim().is_empty() { blockquote.theirs tabindex="0" { (theirs(site, text.trim())) } } }
}

pub async fn home(site: &Site) -> Result<Markup> {
    let mut readings = site.readings.lock().await;
    let current = site.store().current();
    let id = current.as_ref().map(|folder| folder.id());
    let missing = site.missing.lock().clone();
    let is_new = site.repo.head().await.is_none() && current.is_none();
    let mut parts = vec![
        part(
            "missing",
            &html! { @if !missing.is_empty() { h2 { "Before you start" } @for error in &missing { (trouble(site, error)) } p.aside { "This goes by itself once it is mended. If the fix sets a variable, close this page, and run " code { "autobots web" } " again." } } },
        ),
        part("starting", &progress::starting(site)),
    ];
    match current {
        Some(folder) => parts.extend(of_run(site, readings.of(site, folder).await?).await?),
        None if site
            .jobs
            .get(JobKind::Team)
            .is_some_and(|job| job.exit.is_none()) => {}
        None => parts.push(part("say", &asking::first_goal(site, is_new))),
    }
    parts.extend((!is_new).then(|| part("ask", &asking::question(site))));
    let past = readings.past(site, id.clone()).await;
    let list = html! {
        @if !past.is_empty() {
            h2 { "Past runs" }
            ul.card.rows {
                @for run in past {
                    li { a href={ (site.access.base()) "runs/" (run.id) } { (run.goal) } span.label { (run.ship.map_or("", Ship::words)) } }
                }
            }
        }
    };
    parts.push(part("past", &list));
    Ok(
        html! { input #run type="hidden" value=(id.unwrap_or_default()); @for part in parts { (part) } },
    )
}

async fn of_run(site: &Site, reading: &mut Reading) -> Result<Vec<Markup>> {
    let history = reading.history();
    let goal = html! { p.goal { span.label { "You asked for" } " " bdi.theirs { (site.redactor.redact(&report::goal(history))) } } };
    let mut parts = vec![part("goal", &goal)];
    parts.extend(inbox::needs(site, history));
    let has_work = history
        .run
        .tasks()
        .iter()
        .any(|state| report::TaskStanding::of(&history.run, state).is_built());
    let is_over = history.run.is_finished() && !reading.is_live;
    let tasks = part("tasks", &progress::tasks(site, reading, true));
    let say = part("say", &asking::more(site, reading));
    let messages = part("messages", &inbox::messages(site, history));
    let now = part("now", &progress::now(site, reading));
    let pictures = part("pictures", &progress::latest_pictures(site, reading));
    let trial = part("trial", &asking::trial(site, reading));
    if !has_work {
        parts.extend([now, tasks, messages, say]);
        return Ok(parts);
    }
    let is_live = reading.is_live;
    let (report, shipped) = reading.report(site).await?;
    let next = part(
        "next",
        &asking::next_steps(site, report.answer.ship.goes_ahead() && !is_live, shipped),
    );
    if is_over {
        let resume = html! { @if report.answer.ship == Ship::NotYet { form.buttons { (main_button("resume", "Check it again")) } } };
        parts.extend([
            part("answer", &report.top()),
            part("again", &resume),
            next,
            trial,
            part("report", &report.findings()),
            say,
            tasks,
            messages,
        ]);
    } else {
        let so_far = html! { details.engineers { summary { h2 { "What is built so far" } } (report.findings()) } };
        parts.extend([
            now,
            pictures,
            next,
            trial,
            tasks,
            messages,
            part("report", &so_far),
            say,
        ]);
    }
    Ok(parts)
}

pub async fn past_run(site: &Site, run: &str) -> Result<Markup> {
    let mut readings = site.readings.lock().await;
    let reading = readings.of(site, site.run_named(run)?).await?;
    let tasks = progress::tasks(site, reading, false);
    let (report, _) = reading.report(site).await?;
    Ok(
        html! { input #run type="hidden" value=(run); (part("past-run", &html! { (report.top()) (report.findings()) (tasks) })) },
    )
}
