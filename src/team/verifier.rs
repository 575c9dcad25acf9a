//! The Verifier's duty: evidence for the candidate that was just handed off.

use super::crew::Crew;
use super::job::{Report, Ticket};
use super::worker::Duty;
use crate::error::Result;
use crate::journal::Entry;
use crate::review::Step;

pub struct Verifier;

impl Duty for Verifier {
    async fn perform(crew: &Crew, ticket: &Ticket) -> Result<Report> {
        let (work, before) = (crew.work_on(ticket)?, crew.baseline());
        let (evidence, after) = crew.verifier.evidence(&work, &before).await?;
        let measured = Entry::Measured {
            task: ticket.task.clone(),
            baseline: Box::new(after),
        };
        Ok(Report::Record(vec![
            measured,
            ticket.entry(Step::Verified { evidence }),
        ]))
    }
}
