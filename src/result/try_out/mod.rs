//! Runs a run's result in the sandbox, for the user to try.

mod listeners;
mod start;
mod ways;

pub use ways::usual as usual_start;

use std::time::Duration;

use serde::Serialize;

pub use listeners::Listeners;

use autobots_core::error::{Error, Result};
use autobots_core::handoff::{ReviewerCommand, Role};
use autobots_core::text::{counted, headline, listed, plain};
use autobots_journal::History;
use autobots_sandbox::{CommandExit, PortForward, SandboxCommand, ServerEvent};
use autobots_verify::Verifier;
use autobots_workspace::Workspace;
use ways::{PASSED, Reviews};

/// How long a start may take before the user is told that nothing listens yet.
const SLOW: Duration = Duration::from_secs(15);

/// Where a command that `team try` runs came from.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TrySource {
    Evaluator,
    /// The project's usual start command.
    Project,
    /// An accepted task's check.
    Check,
    User,
}

/// One thing that `team try` tells the user. With `--json`, each is a line of output.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TryEvent {
    Info {
        text: String,
    },
    Warning {
        text: String,
    },
    Command {
        command: String,
        source: TrySource,
    },
    Output {
        text: String,
    },
    /// A server can be reached at `url`. `inside` is the port that the result itself uses.
    Listening {
        url: String,
        port: u16,
        inside: u16,
    },
    Exited {
        exit: String,
        ok: bool,
    },
}

/// One use of `team try`: the run whose result is started, and where its events go.
pub struct Trying<'a> {
    pub history: &'a History,
    pub verifier: &'a Verifier,
    pub tell: &'a (dyn Fn(TryEvent) + Sync),
}

impl Trying<'_> {
    /// Starts the result, and says whether it worked. A server goes on until this future is dropped.
    pub async fn run(&self, command: Option<String>, mut listeners: Listeners) -> Result<bool> {
        let history = self.history;
        let repo = &self.verifier.repo;
        let tip = super::branch::branch_tip(repo, history)?;
        let open = history
            .run
            .tasks()
            .iter()
            .filter(|state| !state.is_finished())
            .count();
        if open > 0 {
            self.warn(format!(
                "The run has {} still to finish. This is only what has been accepted.",
                counted(open, "task")
            ));
        }
        self.say(format!(
            "Setting up a fresh copy of {}, at {}, in the sandbox. What you do in it is not kept.",
            history.run_spec.branch,
            tip.short()
        ));
        let workspaces = &self.verifier.workspaces;
        let clone = workspaces.clones.fresh("try", &tip).await?;
        let workspace = workspaces
            .set_up(clone, Role::Evaluator, &history.baseline.project, &[])
            .await?;

        let reviews = Reviews::of(history);
        let is_users = command.is_some();
        let starts = match command {
            Some(command) => vec![(command, TrySource::User)],
            None => {
                let own = ways::demonstrated(history).or_else(|| reviews.start());
                let own = own.map(|start| (start, TrySource::Evaluator));
                let usual = ways::usual(repo, &tip).map(|start| (start, TrySource::Project));
                own.into_iter().chain(usual).collect()
            }
        };
        let mut has_crashed = false;
        let worked = 'tried: {
            for (command, source) in starts {
                let ok = self
                    .serve(&workspace, &command, source, &reviews, &mut listeners)
                    .await?;
                if is_users || listeners.any() {
                    break 'tried ok;
                }
                has_crashed |= reviews.visits() || !ok && matches!(source, TrySource::Evaluator);
                self.say("It ended without listening on any port.".into());
                self.restore(&workspace).await?;
            }
            !has_crashed && self.replay(&workspace, &reviews).await?
        };
        workspace.close().await;
        Ok(worked)
    }

    /// Runs a command until it and all that it started have ended, and says whether it ended well.
    async fn serve(
        &self,
        workspace: &Workspace,
        script: &str,
        source: TrySource,
        reviews: &Reviews,
        listeners: &mut Listeners,
    ) -> Result<bool> {
        (self.tell)(TryEvent::Command {
            command: script.to_owned(),
            source,
        });
        // The exit code that counts is that of the last thing in the background, if there is one.
        let whole = format!(
            "{script}\n\n__code=$?; [ -z \"$!\" ] || {{ wait $!; __code=$?; }}; exit $__code"
        );
        let (mut port_forward, mut command) =
            PortForward::open(workspace.prepared.sandbox(), &whole)?;
        command.env.insert("PYTHONUNBUFFERED".into(), "1".into());
        let inner_end = async {
            let output = workspace.prepared.run(command).await?;
            // The forwarder's inner end exits well only after it has reported the script's end,
            // which `follow` will read.
            if output.ok() {
                std::future::pending::<()>().await;
            }
            Err(Error::environment(format!(
                "the result could not be watched ({}): {}",
                output.exit,
                headline(&output.text, 300)
            ))
            .hint("Run `autobots doctor` to check the sandbox."))
        };
        let exit = tokio::select! {
            exit = self.follow(&mut port_forward, reviews, listeners) => exit?,
            failure = inner_end => return failure,
        };
        // A server that was put in the background has no reason to end, whatever its shell says.
        let ok =
            exit == CommandExit::Code(0) && (!listeners.any() || matches!(source, TrySource::User));
        (self.tell)(TryEvent::Exited {
            exit: exit.to_string(),
            ok,
        });
        Ok(ok)
    }

    async fn follow(
        &self,
        port_forward: &mut PortForward,
        reviews: &Reviews,
        listeners: &mut Listeners,
    ) -> Result<CommandExit> {
        let slow = tokio::time::sleep(SLOW);
        let mut is_checked = false;
        tokio::pin!(slow);
        loop {
            let sight = tokio::select! {
                sight = port_forward.next() => sight,
                () = &mut slow, if !is_checked && !listeners.any() => {
                    is_checked = true;
                    self.warn(if cfg!(target_os = "linux") { "It is running, but listens on no port yet. Wait, or press Ctrl-C and give another start with --command." } else { "Its ports cannot be found on this system. A server is reached directly, at the address that it prints." }.into());
                    continue;
                }
            };
            match sight.ok_or_else(|| {
                Error::environment("the sandbox stopped while the result ran in it")
                    .hint("Run `autobots team try` again.")
            })? {
                ServerEvent::Ended(exit) => return Ok(exit),
                ServerEvent::Printed(text) => self.show(&text),
                ServerEvent::Listening(mut servers) => {
                    servers.sort_by_key(|server| reviews.page(server.port()).is_none());
                    for server in servers {
                        let Some(address) = listeners.open(port_forward, server).await? else {
                            continue;
                        };
                        if listeners.exposes(server) {
                            self.warn(format!("This sandbox shares your network, and the result listens on {server}, so other machines can reach it too."));
                        }
                        if ways::is_only_a_service(self.history) {
                            self.say("It is a service for other programs, so its address may show no page. `autobots team report` shows sample calls, and their answers.".into());
                        }
                        (self.tell)(TryEvent::Listening {
                            url: format!(
                                "http://{address}{}",
                                reviews.page(server.port()).unwrap_or("/")
                            ),
                            port: address.port(),
                            inside: server.port(),
                        });
                    }
                }
            }
        }
    }

    /// Shows a result that is no server at work, by running the reviewer's commands again. Gives false if
    /// none that had passed still does.
    async fn replay(&self, workspace: &Workspace, reviews: &Reviews) -> Result<bool> {
        let mut source = TrySource::Evaluator;
        let mut uses = Vec::from_iter(reviews.uses().into_iter().cloned());
        if uses.is_empty() {
            let checks = self.history.run.earlier_checks().into_iter();
            source = TrySource::Check;
            uses.extend(checks.map(|check| ReviewerCommand {
                command: check.command,
                exit: PASSED.into(),
            }));
        }
        if uses.is_empty() {
            return Err(
                Error::pause("no accepted work shows how to start this project")
                    .hint("Give the command yourself: autobots team try --command \"…\""),
            );
        }
        self.say("It has no page to open, so here is the result at work.".into());
        let mut held = Vec::new();
        for ReviewerCommand {
            command,
            exit: then,
        } in uses
            .into_iter()
            .filter(|tried| tried.exit != CommandExit::TimedOut.to_string())
        {
            (self.tell)(TryEvent::Command {
                command: command.clone(),
                source,
            });
            let output = workspace
                .prepared
                .run(SandboxCommand::new(
                    command,
                    self.history.baseline.deadline(self.verifier.deadline),
                ))
                .await?;
            for line in output.text.lines() {
                self.show(line);
            }
            let exit = output.exit.to_string();
            (self.tell)(TryEvent::Exited {
                ok: exit == then,
                exit: exit.clone(),
            });
            if exit != then {
                self.warn(format!("In the review it ended with {then}. It may have needed a file that the Evaluator wrote or changed."));
            }
            held.extend((then == PASSED).then_some(output.ok()));
            self.restore(workspace).await?;
        }
        self.say("To run a command of your own: autobots team try --command \"…\"".into());
        Ok(held.is_empty() || held.contains(&true))
    }

    /// Undoes a command's changes to tracked files. A reviewer breaks the work on purpose, and the user must not be
    /// shown that as the result.
    async fn restore(&self, workspace: &Workspace) -> Result<()> {
        let script = "git diff --name-only HEAD 2>/dev/null && git reset -q --hard";
        let output = workspace
            .prepared
            .run(SandboxCommand::new(script, self.verifier.deadline))
            .await?;
        if output.ok() && !output.text.trim().is_empty() {
            self.warn(format!(
                "That changed the result's own files, which are now put back: {}.",
                listed(output.text.lines().take(10))
            ));
        }
        Ok(())
    }

    fn show(&self, printed: &str) {
        let text = plain(printed).trim_end().to_owned();
        (self.tell)(TryEvent::Output { text });
    }

    fn say(&self, text: String) {
        (self.tell)(TryEvent::Info { text });
    }

    fn warn(&self, text: String) {
        (self.tell)(TryEvent::Warning { text });
    }
}
