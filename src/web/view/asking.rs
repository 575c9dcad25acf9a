//! Where the user asks for something: a goal, a change, a trial, a landing or an answer.

use maud::{Markup, html};

use super::{button, main_button, printed, theirs};
use crate::run::attachments;
use crate::web::Site;
use crate::web::jobs::JobKind;
use crate::web::reading::{Reading, Shipped};
use autobots_core::text::pattern;

pub fn files() -> Markup {
    html! {
        label.label {
            "Attach a logo, a sketch or a screenshot: up to " (attachments::MOST) " files of 3.5 MB"
            input type="file" name="files" multiple data-largest=(attachments::LARGEST);
        }
    }
}

/// The words of a start that failed, so that they need not be typed again.
fn unsent(site: &Site) -> String {
    site.jobs
        .get(JobKind::Team)
        .filter(|job| matches!(job.exit, Some(1 | 2)))
        .map(|job| job.words)
        .unwrap_or_default()
}

pub fn first_goal(site: &Site, is_new: bool) -> Markup {
    let has_files = std::fs::read_dir(&site.repo.root)
        .into_iter()
        .flatten()
        .flatten()
        .any(|it| !it.file_name().to_string_lossy().starts_with('.'));
    html! {
        form.card.first {
            h1 { label for="goal" { "What do you want?" } }
            p { "Say it in your own words. You will see the plan before anything is built." }
            textarea #goal name="words" rows="6" autofocus placeholder="A site where my students can book a yoga class" { (unsent(site)) }
            (files())
            @if is_new && has_files { label { input type="checkbox" name="init"; " Build on the files that are in this folder already" } }
            div.buttons { (main_button("start", "Make a plan")) @if !is_new { (button("add", "Just make one small change")) } }
        }
    }
}

pub fn more(site: &Site, reading: &Reading) -> Markup {
    let run = &reading.history().run;
    html! {
        @if run.open_cycle().is_none() {
            h2 { label for="more" { "What should be different?" } }
            form.card {
                textarea #more name="words" rows="3" { (unsent(site)) }
                (files())
                div.buttons {
                    (main_button("add", "Make this small change"))
                    (button("replan", "Plan the next version"))
                    @if !reading.is_live { (button("start", "Start something new")) }
                }
            }
        }
    }
}

pub fn picture_dialog() -> Markup {
    html! {
        dialog #comment .card aria-label="Comment on a picture" {
            form {
                div.marked { img alt="The picture that you are commenting on"; span.mark {} }
                @for name in ["picture", "across", "down"] { input type="hidden" name=(name); }
                label { "What should be different here?" textarea name="words" rows="3" autofocus {} }
                div.buttons { (main_button("add", "Make this small change")) (button("replan", "Plan the next version")) button type="button" data-close { "Cancel" } }
            }
        }
    }
}

pub fn next_steps(site: &Site, may_ship: bool, shipped: Shipped) -> Markup {
    let may_ship = may_ship && !shipped.is_landed;
    html! {
        form.buttons {
            (main_button("try", "Try it"))
            @if may_ship { (button("land", "Keep it")) @if shipped.has_remote { (button("pr", "Open a pull request")) } }
        }
        @if may_ship {
            p.aside {
                "Keeping it checks it once more, and merges it into your project."
                @if shipped.has_remote { " A pull request sends it to your repo online for others to see." }
            }
        }
        @if let Some(job) = site.jobs.get(JobKind::Ship) {
            div.card.bad[job.exit.is_some_and(|code| code != 0)] role="status" {
                @if job.exit == Some(0) {
                    h2 { "Done" }
                    @if let Some(url) = job.out.last().filter(|line| pattern!(r"^https?://\S+$").is_match(line)) { p { a href=(url) target="_blank" rel="noreferrer" { "See the pull request" } } }
                    details { summary { "What was done" } (printed(site, &job)) }
                } @else {
                    h2.busy[job.exit.is_none()] { @if job.exit.is_none() { "Checking it once more" } @else { "That did not work" } }
                    (printed(site, &job))
                }
            }
        }
        @if shipped.is_landed { p.aside { "You have kept this: it is merged into your project." } }
    }
}

/// The result, running. It has another port, and so another origin, than this page.
pub fn trial(site: &Site, reading: &Reading) -> Markup {
    let tip = site.repo.tip(&reading.history().run_spec.branch);
    let is_stale = tip.is_ok_and(|tip| tip != *site.tried.lock());
    html! {
        @if let Some(job) = site.jobs.get(JobKind::Try) {
            div.card {
                @if is_stale { p role="status" { strong { "This is an earlier version." } " Press \"Try it\" for the latest." } }
                @match (&job.url, job.exit) {
                    (Some(url), None) => {
                        p { "This is your app, running. " a href=(url) target="_blank" rel="noreferrer" { "Open it in a tab of its own" } }
                        iframe.trial title="Your app" src=(url) referrerpolicy="no-referrer" sandbox="allow-scripts allow-forms allow-same-origin allow-modals allow-downloads" {}
                    }
                    (_, exit) => {
                        h2.busy[exit.is_none()] { @match exit { None => "Starting it", Some(0) => "What it did", Some(_) => "It did not keep running" } }
                        (printed(site, &job))
                    }
                }
                form.buttons { (button("close-try", "Stop trying it")) }
            }
        }
    }
}

pub fn question(site: &Site) -> Markup {
    html! {
        h2 { label for="question" { "Ask a question" } }
        form.card {
            @if let Some(job) = site.jobs.get(JobKind::Ask) {
                h3.busy[job.exit.is_none()] { (theirs(site, &job.words)) }
                @match job.exit {
                    Some(0) => blockquote.theirs.whole role="status" { (theirs(site, &job.out.join("\n"))) },
                    Some(_) => (printed(site, &job)),
                    None => {},
                }
            }
            textarea #question name="words" rows="2" placeholder="How do I get this online?" {}
            div.buttons { (button("ask", "Ask")) span.label { "Asking changes nothing." } }
        }
    }
}
