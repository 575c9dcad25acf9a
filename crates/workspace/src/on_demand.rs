//! Fetches what `autobots-browser` and `autobots-mail` need, when a command or the project first names them.

use parking_lot::Mutex;

use super::environment::Env;
use super::setup_context::SetupContext;
use super::setup_error::SetupError;
use super::tree::Tree;
use autobots_core::text::{headline, pattern};
use autobots_sandbox::{SandboxCommand, browser, mail};

const MOST_FILES: usize = 300;

/// The programs that one clone's commands have needed so far.
pub struct OnDemand {
    /// The lines of the project's own scripts and tests that name one.
    named_by_project: String,
    found: Mutex<Env>,
}

impl OnDemand {
    pub fn new(tree: &Tree) -> Self {
        let may_run = pattern!(
            r"(?i)(?:^|/)(?:package\.json|makefile|justfile)$|\.sh$|(?:test|e2e|spec).*\.(?:[cm]?[jt]s|py)$"
        );
        let files = tree.below("").filter(|path| may_run.is_match(path));
        let mut named_by_project = String::new();
        for text in files.take(MOST_FILES).map(|path| tree.text("", path)) {
            named_by_project.extend(
                [browser::PROGRAM, mail::PROGRAM]
                    .into_iter()
                    .filter(|it| text.contains(it)),
            );
        }
        Self {
            named_by_project,
            found: Mutex::default(),
        }
    }

    /// The variables for `command`. If a fetch fails, the program that needed it says why.
    pub async fn env_for(&self, setup_context: &SetupContext, command: &SandboxCommand) -> Env {
        let own = [Some(&command.script), command.stdin.as_ref()];
        let is_named = |name: &str| {
            own.iter().flatten().any(|text| text.contains(name))
                || self.named_by_project.contains(name)
        };
        let lacks = |variable: &str| !self.found.lock().contains_key(variable);
        let mut fetched = Vec::new();
        if (is_named(browser::PROGRAM) || is_named("__browser")) && lacks(browser::PLAYWRIGHT) {
            fetched.push(Box::pin(setup_context.provide_playwright()).await);
        }
        if is_named(mail::PROGRAM) && lacks(mail::MAILPIT) {
            fetched.push(Box::pin(provide_mailpit(setup_context)).await);
        }
        let mut found = self.found.lock();
        for outcome in fetched {
            found.extend(outcome.unwrap_or_else(|setup_error| {
                let reason = autobots_core::error::Error::from(setup_error).message;
                Env::from([(browser::FETCH_ERROR.into(), headline(&reason, 600))])
            }));
        }
        found.clone()
    }
}

async fn provide_mailpit(setup_context: &SetupContext) -> Result<Env, SetupError> {
    let installed = setup_context
        .ask("command -v mailpit || true", &Env::new())
        .await?;
    let program = match installed.trim() {
        "" => {
            let folder = setup_context.fetch_programs(&["mailpit"]).await?;
            folder.join("mailpit").display().to_string()
        }
        program => program.to_owned(),
    };
    Ok(Env::from([(mail::MAILPIT.into(), program)]))
}
