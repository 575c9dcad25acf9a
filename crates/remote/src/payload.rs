//! What crosses Temporal, kept within its limit on one payload.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use autobots_config::VerifySettings;
use autobots_core::error::{Cause, Error, ErrorContext, Result};
use autobots_core::text::{Redactor, clip};
use autobots_verify::job::Job;

/// Temporal refuses a payload of over 2 MiB.
const LARGEST: usize = 1_900_000;
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// All of a request but its job. The batches of a job's mutants are sent on the same terms.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    /// Names the refs that hold the commits.
    pub id: String,
    /// Names the sender's checkout. No two share a repo or a build cache on a worker.
    pub project: String,
    pub verify: VerifySettings,
    pub command_secs: u64,
}

/// A job as it crosses Temporal, with the version and the platform that a worker must have to run it.
#[derive(Serialize, Deserialize)]
pub struct JobRequest {
    version: String,
    pub platform: Option<String>,
    pub terms: Terms,
    pub job: Job,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Done(Value),
    Failed {
        cause: Cause,
        message: String,
        hint: Option<String>,
    },
}

impl JobRequest {
    pub fn new(terms: Terms, job: Job) -> Self {
        Self {
            version: VERSION.into(),
            platform: job.platform(),
            terms,
            job,
        }
    }

    /// After this, Temporal drops the job, even if its sender was killed and could not withdraw it.
    pub fn lifetime(&self) -> Duration {
        match &self.job {
            Job::Mutants(batch) => batch.budget.max(Duration::from_secs(1)),
            _ => super::workflow::LONGEST,
        }
    }

    pub fn write(&self) -> Result<Value> {
        let value = serde_json::to_value(self).or_could_not("write a job")?;
        match size(&value) {
            0..=LARGEST => Ok(value),
            size => Err(too_large(
                &format!("the job for {}", self.job.title()),
                size,
            )),
        }
    }

    /// The version is read first, since the rest may have another shape in another one.
    pub fn read(value: Value) -> Result<Self> {
        let theirs = value["version"].as_str().unwrap_or("unknown");
        if theirs != VERSION {
            return Err(Error::outage(format!(
                "the job is from autobots {theirs}, and the worker runs {VERSION}"
            ))
            .hint("Install the same version on both."));
        }
        let request: Self = serde_json::from_value(value).or_could_not("read a job")?;
        // The ids become parts of paths and refs, and arguments of git.
        let is_id = |id: &str| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let has_commits = request
            .job
            .commits()
            .iter()
            .all(|commit| is_id(commit.as_str()));
        if has_commits && is_id(&request.terms.id) && is_id(&request.terms.project) {
            Ok(request)
        } else {
            Err(Error::environment(
                "could not read a job: an id in it is not hexadecimal",
            ))
        }
    }
}

/// Takes out the worker's secrets. If the result is too large, what commands printed is cut until it fits.
pub fn write_reply(result: Result<Value>, worker: &str, redactor: &Redactor) -> Value {
    let reply = match result {
        Ok(value) => Reply::Done(value),
        Err(error) => Reply::Failed {
            cause: error.cause,
            message: format!(
                "on the worker {worker}: {}",
                redactor.redact(&error.message)
            ),
            hint: error.hint,
        },
    };
    let mut value = serde_json::to_value(reply).unwrap_or_default();
    edit(&mut value, &["output", "detail"], &|text| {
        redactor.redact(text)
    });
    for room in [2000, 500, 100] {
        if size(&value) > LARGEST {
            edit(&mut value, &["output", "message"], &|text| clip(text, room));
        }
    }
    match size(&value) {
        0..=LARGEST => value,
        size => write_reply(Err(too_large("the job's result", size)), worker, redactor),
    }
}

pub fn read_reply(value: Value) -> Result<Value> {
    match serde_json::from_value(value).or_could_not("read a worker's result")? {
        Reply::Done(value) => Ok(value),
        Reply::Failed {
            cause,
            message,
            hint,
        } => Err(Error {
            cause,
            hint,
            ..Error::environment(message)
        }),
    }
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

fn too_large(what: &str, size: usize) -> Error {
    Error::outage(format!("{what} takes {size} bytes, and at most {LARGEST} can go through Temporal")).hint(
        "The names of tests that already fail, and [verify] env, are the usual causes. Cut those down, \
         or take [workers] out of your settings to run checks on this machine.",
    )
}

fn edit(value: &mut Value, fields: &[&str], change: &dyn Fn(&str) -> String) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| edit(item, fields, change)),
        Value::Object(object) => {
            for (name, value) in object {
                match value {
                    Value::String(text) if fields.contains(&name.as_str()) => *text = change(text),
                    _ => edit(value, fields, change),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use autobots_core::handoff::CommitId;

    fn through(result: Value) -> Result<Value> {
        let reply = write_reply(
            Ok(result),
            "w",
            &Redactor::new(["the-workers-token".to_owned()]),
        );
        assert!(size(&reply) <= LARGEST);
        read_reply(reply)
    }

    #[test]
    fn a_large_result_loses_output_and_keeps_every_trial() {
        let trial = json!({"result": "fails", "run": {"output": "a line\n".repeat(1100)}});
        let trials = through(json!(vec![trial.clone(); 400])).unwrap();
        assert_eq!(trials.as_array().unwrap().len(), 400);
        assert_eq!(trials[399]["result"], "fails");
        assert_eq!(through(trial.clone()).unwrap(), trial);
    }

    #[test]
    fn a_result_that_cannot_be_cut_becomes_an_error_that_says_so() {
        let error = through(json!({"tests": vec!["test_that_fails"; 200_000]})).unwrap_err();
        assert!(error.message.contains("can go through Temporal"), "{error}");
    }

    #[test]
    fn a_workers_secret_stays_with_it() {
        let result = through(json!({"run": {"output": "got the-workers-token"}})).unwrap();
        assert!(!result.to_string().contains("the-workers-token"));
    }

    #[test]
    fn a_job_of_another_version_or_with_a_path_for_an_id_is_refused() {
        let terms = Terms {
            id: "ab".into(),
            project: "cd".into(),
            verify: VerifySettings::default(),
            command_secs: 1,
        };
        let job = Job::Baseline {
            start: CommitId::new("ef"),
            validation: Vec::new(),
        };
        let good = JobRequest::new(terms, job).write().unwrap();
        let with = |place: &str, text: &str| {
            let mut value = good.clone();
            *value.pointer_mut(place).unwrap() = text.into();
            JobRequest::read(value).err().map(|error| error.message)
        };
        assert_eq!(with("/terms/id", "12"), None);
        assert!(
            with("/version", "0.0.1")
                .unwrap()
                .contains("from autobots 0.0.1")
        );
        for place in ["/terms/id", "/terms/project", "/job/baseline/start"] {
            assert!(with(place, "../x").unwrap().contains("hexadecimal"));
        }
    }
}
