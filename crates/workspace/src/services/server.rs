//! Starts and stops one service inside a `PreparedClone`'s sandbox.

use std::path::Path;
use std::time::Duration;

use crate::env_file::expand;
use crate::environment::{Env, pairs};
use crate::prepared_clone::PreparedClone;
use crate::recipe::quote;
use crate::setup_error::{SetupError, SetupFailure};
use autobots_config::{ServiceKind, ServiceSettings};
use autobots_core::error::Result;
use autobots_sandbox::{CommandExit, CommandOutput, SandboxCommand};

const LONGEST_START: Duration = Duration::from_secs(120);

/// One service's process, with the commands that start, fill and stop it.
pub struct Server {
    /// How a sentence about it begins.
    title: String,
    service: ServiceSettings,
    /// `PORT` and `SERVICE_DIR`, which only its own commands see.
    own: Env,
    timeout: Duration,
    /// Its process group, while it runs.
    group: Option<u32>,
}

impl Server {
    pub fn new(
        title: String,
        service: ServiceSettings,
        port: u16,
        dir: &Path,
        timeout: Duration,
    ) -> Self {
        Self {
            title,
            service,
            own: pairs(&[
                ("PORT", &port.to_string()),
                ("SERVICE_DIR", &dir.to_string_lossy()),
            ]),
            timeout,
            group: None,
        }
    }

    pub fn env(&self) -> Env {
        let variables = self.service.env.iter();
        variables
            .map(|(name, value)| (name.clone(), expand(value, &self.own)))
            .collect()
    }

    fn start_command(&self) -> &str {
        self.service.start.as_deref().unwrap_or_default()
    }

    fn probe(&self) -> String {
        let ready = self.service.ready.as_deref().unwrap_or_default();
        format!("(eval {}) >\"$SERVICE_DIR.ready\" 2>&1", quote(ready))
    }

    async fn run(
        &self,
        prepared: &PreparedClone,
        script: &str,
        timeout: Duration,
    ) -> Result<CommandOutput> {
        let mut command = SandboxCommand::new(script, timeout);
        command.env = self.env().into_iter().chain(self.own.clone()).collect();
        prepared.run(command).await
    }

    /// Starts the server, and returns once it answers.
    pub async fn start(&mut self, prepared: &PreparedClone) -> Result<(), SetupError> {
        // The process group is the command's own, though in a container it is not the leader.
        let script = format!(
            "rm -rf \"$SERVICE_DIR\" \"$SERVICE_DIR.failed\" && mkdir \"$SERVICE_DIR\" || exit\n\
             {{ (eval {}) || : >\"$SERVICE_DIR.failed\"; }} >\"$SERVICE_DIR.log\" 2>&1 &\n\
             {{ read -r _ _ _ _ group _ </proc/$$/stat; }} 2>/dev/null || group=$$\necho $group",
            quote(self.start_command())
        );
        let output = self.run(prepared, &script, self.timeout).await?;
        let Ok(group @ 2..) = output.text.trim().parse() else {
            let what = "could not be started. Check its `start` command";
            return Err(self.failure(self.start_command(), output, what));
        };
        self.group = Some(group);
        self.await_ready(prepared).await
    }

    async fn await_ready(&self, prepared: &PreparedClone) -> Result<(), SetupError> {
        let limit = self.timeout.min(LONGEST_START);
        let script = format!(
            "until {}; do [ -e \"$SERVICE_DIR.failed\" ] && exit 1; sleep 0.05; done",
            self.probe()
        );
        let waited = self.run(prepared, &script, limit).await?;
        if waited.ok() {
            return Ok(());
        }
        let logs = "cat \"$SERVICE_DIR.log\" \"$SERVICE_DIR.ready\"";
        let logs = self.run(prepared, logs, limit).await?;
        let what = match (self.service.kind, waited.exit) {
            (Some(_), CommandExit::TimedOut) => "did not answer in time",
            (None, CommandExit::TimedOut) => {
                "did not answer in time. Check that it listens on $PORT, and its `ready` command"
            }
            _ => "stopped as it started. Its output says why",
        };
        Err(self.failure(self.start_command(), logs, what))
    }

    /// `what` ends the sentence that says that it failed.
    pub async fn prepare(&self, prepared: &PreparedClone, what: &str) -> Result<(), SetupError> {
        let Some(prepare) = &self.service.prepare else {
            return Ok(());
        };
        let output = self.run(prepared, prepare, self.timeout).await?;
        if output.ok() {
            Ok(())
        } else {
            Err(self.failure(prepare, output, what))
        }
    }

    pub async fn stop(&mut self, prepared: &PreparedClone) -> Result<(), SetupError> {
        let Some(group) = self.group.take() else {
            return Ok(());
        };
        let signal = match self.service.kind {
            // On TERM, PostgreSQL would wait for its clients, and on KILL leave its shared memory behind.
            Some(ServiceKind::Postgres) => "QUIT",
            Some(_) => "KILL",
            None => "TERM",
        };
        let script = format!(
            "kill -{signal} -{group} 2>/dev/null\n\
             tries=0; while [ $tries -lt 60 ] && kill -0 -{group} 2>/dev/null; do tries=$((tries + 1)); sleep 0.05; done\n\
             kill -KILL -{group} 2>/dev/null && sleep 0.2\n\
             rm -rf \"$SERVICE_DIR\"; mkdir \"$SERVICE_DIR\"\n! {}",
            self.probe()
        );
        let output = self.run(prepared, &script, self.timeout).await?;
        if output.ok() {
            return Ok(());
        }
        let what = "still answers after it was stopped, so a check could see old data. \
                    Make `start` run it in the foreground, and `ready` fail while it is down";
        Err(self.failure(self.start_command(), output, what))
    }

    fn failure(&self, command: &str, output: CommandOutput, what: &str) -> SetupError {
        SetupError::Setup(SetupFailure {
            command: command.to_owned(),
            output: output.text,
            fix: format!("{} {what}.", self.title),
        })
    }
}
