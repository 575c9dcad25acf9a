//! Runs the throw-away servers that a project's tests need, inside a bench's sandbox.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;
use tokio::sync::Mutex;

use super::bench::Bench;
use super::env_file::expand;
use super::environment::{Env, pairs};
use super::recipe::quote;
use super::unready::{SetupFailure, Unready};
use super::workshop::Workshop;
use crate::config::{Service, ServiceKind};
use crate::error::{Context, Error, Result};
use crate::sandbox::{Command, Exit, Output};

const LONGEST_START: Duration = Duration::from_secs(120);

/// Debian and Homebrew keep the server's programs off PATH.
const FIND_POSTGRES: &str = r#"command -v initdb >/dev/null || for bin in /usr/lib/postgresql/*/bin /usr/pgsql-*/bin /opt/homebrew/opt/postgresql*/bin /usr/local/opt/postgresql*/bin; do
  if [ -x "$bin/initdb" ]; then PATH="$bin:$PATH"; fi
done"#;
const START_POSTGRES: &str = r#"initdb -D "$SERVICE_DIR/data" -U postgres -A trust -E UTF8 --no-locale --no-sync >/dev/null
echo 'CREATE DATABASE test' | postgres --single -F -D "$SERVICE_DIR/data" postgres >/dev/null
exec postgres -D "$SERVICE_DIR/data" -p "$PORT" -h 127.0.0.1 -k '' -F -c synchronous_commit=off -c full_page_writes=off"#;
const POSTGRES_ENV: &[(&str, &str)] = &[
    (
        "DATABASE_URL",
        "postgresql://postgres:postgres@127.0.0.1:$PORT/test",
    ),
    ("PGHOST", "127.0.0.1"),
    ("PGPORT", "$PORT"),
    ("PGUSER", "postgres"),
    ("PGPASSWORD", "postgres"),
    ("PGDATABASE", "test"),
];

pub fn validate(services: &BTreeMap<String, Service>) -> Result<()> {
    for (name, service) in services {
        let commands = [&service.start, &service.ready]
            .into_iter()
            .flatten()
            .count();
        if commands != if service.kind.is_some() { 0 } else { 2 } {
            return Err(Error::input(format!("the service `{name}` does not say clearly how it starts"))
                .hint(format!(
                    "Under `[verify.services.{name}]`, give either `kind = \"postgres\"`, or both `start` and `ready`."
                )));
        }
    }
    Ok(())
}

pub struct Services {
    each: Vec<Server>,
    scratch: Option<TempDir>,
    /// The process group of each one that runs.
    groups: Mutex<BTreeMap<usize, u32>>,
    timeout: Duration,
}

struct Server {
    name: String,
    service: Service,
    /// `PORT` and `SERVICE_DIR`, which only its own commands see.
    own: Env,
}

impl Services {
    pub fn new(workshop: &Workshop) -> Result<Self> {
        let mut services = Self {
            each: Vec::new(),
            scratch: None,
            groups: Mutex::default(),
            timeout: workshop.timeout,
        };
        if workshop.verify.services.is_empty() {
            return Ok(services);
        }
        let scratch = TempDir::new_in(workshop.folder("benches")?)
            .or_could_not("make a folder for services")?;
        // Some sandboxes share the host's ports. Each is held until all are chosen, so that they differ.
        let mut held = Vec::new();
        for (index, (name, service)) in workshop.verify.services.iter().enumerate() {
            let listener =
                TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).or_could_not("find a free port")?;
            let port = listener
                .local_addr()
                .or_could_not("find a free port")?
                .port();
            held.push(listener);
            let dir = scratch.path().join(index.to_string());
            services.each.push(Server {
                name: name.clone(),
                service: with_recipe(service.clone()),
                own: pairs(&[
                    ("PORT", &port.to_string()),
                    ("SERVICE_DIR", &dir.to_string_lossy()),
                ]),
            });
        }
        services.scratch = Some(scratch);
        Ok(services)
    }

    pub fn folder(&self) -> Option<PathBuf> {
        self.scratch
            .as_ref()
            .map(|scratch| scratch.path().to_owned())
    }

    /// The variables through which tests find the services.
    pub fn env(&self) -> Env {
        self.each.iter().flat_map(Server::env).collect()
    }

    pub async fn restart(&self, bench: &Bench) -> Result<(), Unready> {
        match (self.stop_and_start(bench).await, self.folder()) {
            (Err(unready), Some(folder)) => Err(unready.unless_full(&folder)),
            (result, _) => result,
        }
    }

    async fn stop_and_start(&self, bench: &Bench) -> Result<(), Unready> {
        let mut groups = self.groups.lock().await;
        for (index, group) in std::mem::take(&mut *groups).into_iter().rev() {
            self.each[index].stop(bench, group, self.timeout).await?;
        }
        for (index, server) in self.each.iter().enumerate() {
            let group = server.start(bench, self.timeout).await?;
            groups.insert(index, group);
            server
                .await_ready(bench, self.timeout.min(LONGEST_START))
                .await?;
        }
        // A migration may need more than its own service.
        for server in &self.each {
            if let Some(prepare) = &server.service.prepare {
                let output = server.run(bench, prepare, self.timeout).await?;
                if !output.ok() {
                    return Err(server.failure(
                        prepare,
                        output,
                        "could not be prepared. Check its `prepare` command",
                    ));
                }
            }
        }
        Ok(())
    }
}

fn with_recipe(mut service: Service) -> Service {
    match service.kind {
        Some(ServiceKind::Postgres) => {
            service.start = Some(format!("set -e\n{FIND_POSTGRES}\n{START_POSTGRES}"));
            service.ready = Some(format!(
                "{FIND_POSTGRES}\npg_isready -q -h 127.0.0.1 -p \"$PORT\""
            ));
            service.env = pairs(POSTGRES_ENV).into_iter().chain(service.env).collect();
        }
        None => {}
    }
    service
}

impl Server {
    fn env(&self) -> Env {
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

    async fn run(&self, bench: &Bench, script: &str, timeout: Duration) -> Result<Output> {
        let mut command = Command::new(script, timeout);
        command.env = self.env().into_iter().chain(self.own.clone()).collect();
        bench.run(command).await
    }

    /// Gives the process group, which is the command's own, though in a container it is not the leader.
    async fn start(&self, bench: &Bench, timeout: Duration) -> Result<u32, Unready> {
        let script = format!(
            "rm -rf \"$SERVICE_DIR\" \"$SERVICE_DIR.failed\" && mkdir \"$SERVICE_DIR\" || exit\n\
             {{ (eval {}) || : >\"$SERVICE_DIR.failed\"; }} >\"$SERVICE_DIR.log\" 2>&1 &\n\
             {{ read -r _ _ _ _ group _ </proc/$$/stat; }} 2>/dev/null || group=$$\necho $group",
            quote(self.start_command())
        );
        let output = self.run(bench, &script, timeout).await?;
        match output.text.trim().parse() {
            Ok(group @ 2..) => Ok(group),
            _ => Err(self.failure(
                self.start_command(),
                output,
                "could not be started. Check its `start` command",
            )),
        }
    }

    async fn await_ready(&self, bench: &Bench, limit: Duration) -> Result<(), Unready> {
        let script = format!(
            "until {}; do [ -e \"$SERVICE_DIR.failed\" ] && exit 1; sleep 0.05; done",
            self.probe()
        );
        let waited = self.run(bench, &script, limit).await?;
        if waited.ok() {
            return Ok(());
        }
        let logs = self
            .run(
                bench,
                "cat \"$SERVICE_DIR.log\" \"$SERVICE_DIR.ready\"",
                limit,
            )
            .await?;
        let what = match (self.service.kind, waited.exit) {
            (Some(ServiceKind::Postgres), _) if logs.text.contains("not found") => {
                "needs the PostgreSQL server. Install it, as with `sudo apt install postgresql` or `brew install postgresql`"
            }
            (_, Exit::TimedOut) => {
                "did not answer in time. Check that it listens on $PORT, and its `ready` command"
            }
            _ => "stopped as it started. Its output says why",
        };
        Err(self.failure(self.start_command(), logs, what))
    }

    async fn stop(&self, bench: &Bench, group: u32, timeout: Duration) -> Result<(), Unready> {
        // On TERM, PostgreSQL would wait for its clients.
        let signal = match self.service.kind {
            Some(ServiceKind::Postgres) => "QUIT",
            None => "TERM",
        };
        let script = format!(
            "kill -{signal} -{group} 2>/dev/null\n\
             tries=0; while [ $tries -lt 60 ] && kill -0 -{group} 2>/dev/null; do tries=$((tries + 1)); sleep 0.05; done\n\
             kill -KILL -{group} 2>/dev/null && sleep 0.2\n\
             rm -rf \"$SERVICE_DIR\"; mkdir \"$SERVICE_DIR\"\n! {}",
            self.probe()
        );
        let output = self.run(bench, &script, timeout).await?;
        if output.ok() {
            return Ok(());
        }
        let what = "still answers after it was stopped, so a check could see old data. \
                    Make `start` run it in the foreground, and `ready` fail while it is down";
        Err(self.failure(self.start_command(), output, what))
    }

    fn failure(&self, command: &str, output: Output, what: &str) -> Unready {
        Unready::Setup(SetupFailure {
            command: command.to_owned(),
            output: output.text,
            fix: format!("The service `{}` {what}.", self.name),
        })
    }
}
