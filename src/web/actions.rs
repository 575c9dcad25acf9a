//! Takes a pressed button. Each becomes an answer on the control socket, or a command.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::multipart::MultipartError;
use axum::extract::{Multipart, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};

use super::Site;
use super::jobs::JobKind;
use super::plan_file::PlanFile;
use crate::result::pictures;
use crate::run::attachments::{self, Attachment};
use crate::run::control::{self, Delivery};
use crate::run::human_commands::{HumanAnswer, HumanCommand};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Picture;
use autobots_journal::inbox;

/// A form as it was sent.
#[derive(Default)]
struct Form {
    fields: BTreeMap<String, String>,
    files: Vec<Attachment>,
}

impl Form {
    async fn read(mut parts: Multipart) -> Result<Self> {
        let refused = |error: MultipartError| match error.status() {
            StatusCode::PAYLOAD_TOO_LARGE => attachments::too_large("a file"),
            _ => Error::input(format!("the form could not be read: {}", error.body_text())),
        };
        let mut form = Self::default();
        let mut uploads = Vec::new();
        while let Some(part) = parts.next_field().await.map_err(refused)? {
            match (
                part.name().map(str::to_owned),
                part.file_name().map(str::to_owned),
            ) {
                (_, Some(name)) => uploads.push((name, part.bytes().await.map_err(refused)?)),
                (name, None) => drop(form.fields.insert(
                    name.unwrap_or_default(),
                    part.text().await.map_err(refused)?,
                )),
            }
        }
        // A browser sends a nameless file for a field in which none was chosen.
        for (name, bytes) in uploads.into_iter().filter(|(name, _)| !name.is_empty()) {
            form.files.push(Attachment::new(&name, bytes.into())?);
        }
        attachments::vet(&form.files).map(|()| form)
    }

    fn get(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", |it| it.trim())
    }

    fn words(&self) -> Result<String> {
        match self.get("words") {
            "" => Err(Error::input("the box is empty").hint("Write in it first.")),
            words => Ok(words.replace("\r\n", "\n")),
        }
    }
}

pub async fn take(State(site): State<Arc<Site>>, parts: Multipart) -> Response {
    match async { act(&site, Form::read(parts).await?).await }.await {
        Ok(()) => StatusCode::NO_CONTENT.into_response(),
        Err(error) => (
            StatusCode::BAD_REQUEST,
            super::view::in_words(&site, &error),
        )
            .into_response(),
    }
}

async fn act(site: &Site, mut form: Form) -> Result<()> {
    let jobs = &site.jobs;
    // A tab may still show a run that another has since replaced.
    let current = site
        .store()
        .current()
        .map(|folder| folder.id())
        .unwrap_or_default();
    if form
        .fields
        .get("run")
        .is_some_and(|shown| *shown != current)
    {
        return Err(Error::input("this is not the latest run").hint("Go back to the first page."));
    }
    let act = form.get("act").to_owned();
    let answer = match act.as_str() {
        "approve" => HumanAnswer::Approve,
        "always" => HumanAnswer::ApproveForRun,
        "deny" => HumanAnswer::Deny,
        "skip" => HumanAnswer::Skip,
        "waive" => HumanAnswer::Waive,
        "reply" => HumanAnswer::Reply(form.words()?),
        choice if let Some(number) = choice.strip_prefix("choose-") => {
            HumanAnswer::Reply(number.into())
        }
        command @ ("start" | "add" | "replan") => {
            let words = with_picture(site, &mut form)?;
            let mut arguments = vec![command, "-", "--detach"];
            arguments.extend(form.fields.contains_key("init").then_some("--init"));
            return jobs.start(JobKind::Team, &arguments, &words, &form.files);
        }
        "undo" => {
            return jobs.start(
                JobKind::Team,
                &["undo", "--detach", "--", form.get("id")],
                "",
                &[],
            );
        }
        "resume" => return resume(site),
        "stop" => return control::stop(&site.store()).await.map(drop),
        "secret" => {
            jobs.run(&["secret", "--", form.get("name")], form.get("value"))
                .await?;
            return if site.store().is_live() {
                Ok(())
            } else {
                resume(site)
            };
        }
        "try" => {
            jobs.close(JobKind::Try);
            let branch = site.store().require_current()?.history()?.run_spec.branch;
            *site.tried.lock() = site.repo.tip(&branch)?;
            return jobs.start(JobKind::Try, &["try", "--json"], "", &[]);
        }
        command @ ("land" | "pr") => return jobs.start(JobKind::Ship, &[command], "", &[]),
        "ask" => return jobs.start(JobKind::Ask, &["ask", "-"], &form.words()?, &[]),
        "close-try" => {
            jobs.close(JobKind::Try);
            return Ok(());
        }
        "quit" => {
            site.quit.notify_one();
            return Ok(());
        }
        _ => return Err(Error::input("that button is not known").hint("Reload the page.")),
    };
    give(site, &form, answer).await
}

async fn give(site: &Site, form: &Form, answer: HumanAnswer) -> Result<()> {
    let store = site.store();
    let folder = store.require_current()?;
    let id = form.get("id").to_owned();
    let history = folder.history()?;
    let proposed = history
        .run
        .proposed()
        .filter(|cycle| cycle.task.id.as_str().eq_ignore_ascii_case(&id));
    let is_denial = matches!(answer, HumanAnswer::Deny);
    if let Some(proposal) = proposed
        .and_then(|cycle| cycle.review.proposal.as_ref())
        .filter(|_| !is_denial)
    {
        if matches!(answer, HumanAnswer::Approve) && !form.get("words").is_empty() {
            return Err(Error::input(
                "you have written what is wrong, and the plan would be built without it",
            )
            .hint("Press \"Ask for a change\", or empty the box."));
        }
        PlanFile::of(&history, proposal)?.edit(&form.fields)?;
    }
    attachments::store(&folder, &form.files)?;
    let held_the_team_up = inbox::questions(&history).any(|item| item.id.eq_ignore_ascii_case(&id));
    let goes_on = held_the_team_up && (!is_denial || proposed.is_some());
    match control::deliver(&store, HumanCommand::Answer { id, answer }).await? {
        Delivery::Stored if goes_on && folder.history()?.run.next().is_some() => resume(site),
        _ => Ok(()),
    }
}

/// A team that is starting already will find the answer in the journal.
fn resume(site: &Site) -> Result<()> {
    if site
        .jobs
        .get(JobKind::Team)
        .is_some_and(|job| job.exit.is_none())
    {
        return Ok(());
    }
    site.jobs
        .start(JobKind::Team, &["resume", "--detach"], "", &[])
}

/// The user's words. If they are a comment on a picture, that picture is attached, and they say so.
fn with_picture(site: &Site, form: &mut Form) -> Result<String> {
    let words = form.words()?;
    let picture = Picture {
        name: form.get("picture").into(),
        base64: None,
    };
    if picture.name.is_empty() {
        return Ok(words);
    }
    let jpeg = pictures::read(&site.store().require_current()?, &picture)
        .ok_or_else(|| Error::input("that picture is gone"))?;
    let file = Attachment::new(&format!("page-{:.8}.jpg", picture.name), jpeg)?;
    let place = match ["across", "down"].map(|name| form.get(name).parse::<u8>()) {
        [Ok(across), Ok(down)] => format!(", {across}% from its left and {down}% from its top"),
        _ => String::new(),
    };
    let words = format!(
        "{words}\n\nThis is about the attached picture {}{place}.",
        file.name
    );
    form.files.push(file);
    Ok(words)
}
