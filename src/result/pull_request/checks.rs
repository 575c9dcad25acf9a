//! Reads which of CI's checks failed on a pull request, and the part of each log that says why.

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use super::api::MOST_PAGES;
use super::{Forge, PullRequest};
use autobots_config::ForgeKind;
use autobots_core::error::Result;
use autobots_core::text::{pattern, plain};

/// How much of a log's end is searched, and how much of that is kept.
const READ: usize = 1024 * 1024;
const KEPT: usize = 4 * 1024;
const MOST_LOGS: usize = 10;

/// A check that failed on the pull request's last commit.
pub struct FailedCheck {
    pub name: String,
    pub said: String,
}

/// A check run, a workflow's job or a commit's status. Each has only some of these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outcome {
    id: u64,
    #[serde(alias = "context")]
    name: String,
    head_sha: String,
    conclusion: Option<String>,
    state: String,
    status: String,
    description: Option<String>,
    output: Value,
    app: Value,
}

impl Outcome {
    fn has_failed(&self) -> bool {
        let words = [
            self.conclusion.as_deref().unwrap_or_default(),
            &self.state,
            &self.status,
        ];
        words
            .iter()
            .any(|word| ["failure", "error", "timed_out", "startup_failure"].contains(word))
    }
}

impl Forge {
    /// `notes` gains what could not be read.
    pub(super) async fn failed_checks(
        &self,
        pull: &PullRequest,
        notes: &mut Vec<String>,
    ) -> Result<Vec<FailedCheck>> {
        let sha = pull.head.sha.as_str();
        let mut failed = self
            .failures(&["commits", sha, "status"], "statuses", notes)
            .await?;
        let mut jobs = match self.kind {
            ForgeKind::GitHub => {
                self.failures(&["commits", sha, "check-runs"], "check_runs", notes)
                    .await?
            }
            // On Gitea each job sets a status too, and only an owner may list the jobs.
            ForgeKind::Gitea if !failed.is_empty() => {
                self.failures(&["actions", "jobs"], "jobs", &mut Vec::new())
                    .await?
            }
            ForgeKind::Gitea => Vec::new(),
        };
        jobs.retain(|job| self.kind == ForgeKind::GitHub || job.head_sha == sha);
        failed.retain(|status| {
            !jobs
                .iter()
                .any(|job| status.name.contains(&format!("/ {} (", job.name)))
        });
        let mut checks = Vec::new();
        for (at, job) in jobs.iter().enumerate() {
            let parts = ["title", "summary", "text"]
                .map(|part| job.output[part].as_str().unwrap_or_default());
            let mut said = parts.join("\n");
            if at < MOST_LOGS
                && (self.kind == ForgeKind::Gitea || job.app["slug"] == "github-actions")
            {
                let url = self.url(&["actions", "jobs", &job.id.to_string(), "logs"]);
                match self.api.download(url, &self.site(), READ, true).await {
                    Ok(log) => said = String::from_utf8_lossy(&log).into_owned(),
                    Err(error) => notes.push(format!(
                        "The log of {} is left out, because {}.",
                        plain(&job.name),
                        error.message
                    )),
                }
            }
            checks.push((job, said));
        }
        checks.extend(
            failed
                .iter()
                .map(|status| (status, status.description.clone().unwrap_or_default())),
        );
        let cut = |(outcome, said): (&Outcome, String)| FailedCheck {
            name: outcome.name.clone(),
            said: around_the_error(&self.redactor.redact(&said)),
        };
        Ok(checks.into_iter().map(cut).collect())
    }

    /// The failures on every page of a list that comes as the field `key`, beside its `total_count`.
    async fn failures(
        &self,
        path: &[&str],
        key: &str,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Outcome>> {
        let mut all = Vec::<Outcome>::new();
        for page in 1..=MOST_PAGES {
            let mut url = self.paged(path);
            url.query_pairs_mut()
                .append_pair("page", &page.to_string())
                .extend_pairs((key == "jobs").then_some(("status", "failure")));
            let answer = self.api.call(Method::GET, url, None).await?;
            if answer.status == StatusCode::NOT_FOUND {
                break;
            } else if answer.status == StatusCode::FORBIDDEN && !answer.is_rate_limit() {
                notes.push(format!(
                    "Your token may not read this repo's {}, so they are left out.",
                    key.replace('_', " ")
                ));
                break;
            }
            let is_linked = answer.has_more_than(usize::MAX);
            let mut body: Value = self.api.read(answer)?;
            let items = body
                .get_mut(key)
                .and_then(|it| serde_json::from_value::<Vec<Outcome>>(it.take()).ok())
                .unwrap_or_default();
            let is_empty = items.is_empty();
            all.extend(items);
            if is_empty || (!is_linked && body["total_count"].as_u64() <= Some(all.len() as u64)) {
                break;
            }
        }
        all.retain(Outcome::has_failed);
        Ok(all)
    }
}

/// The lines that lead up to a log's last error, without their times. What follows it is only the clean-up.
fn around_the_error(log: &str) -> String {
    let log =
        pattern!(r"(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;]*m").replace_all(log, "");
    let last_error = pattern!(r"(?m)^##\[error\].*").find_iter(&log).last();
    let log = plain(&log[..last_error.map_or(log.len(), |it| it.end())]);
    log[log.ceil_char_boundary(log.len().saturating_sub(KEPT))..]
        .trim()
        .to_owned()
}
