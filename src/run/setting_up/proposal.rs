//! The settings that the set-up assignment may propose, and the file that keeps them.
//! Doc comments on the types are written for the model.

use std::collections::BTreeMap;
use std::path::Path;

use autobots_host::files::write_atomically;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::{decode, pattern};
use autobots_host::bounded;
use autobots_host::bounded::MB;

const HEADER: &str = "# What this project's checks need, as the set-up assignment found. Your own settings win over these.\n\
    # Delete this file to have them found again.\n\n";

/// Propose the settings with which the project's checks can run. The Verifier tries them in a fresh clone, and tells you if they do not count. Give only the keys that you need.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SetupProposal {
    /// A shell command that runs from the repo's root after the dependencies are installed and the services have started, such as code generation or collecting static files.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    prepare: Option<String>,
    /// Variables for every command. Give dummy values for secrets.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
    /// Throw-away servers, by a name of your choice.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    services: BTreeMap<String, Service>,
    /// Replaces the whole installation of dependencies. Give it only if that is what fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    setup: Option<String>,
    /// Replaces the test commands, and must run every test in the repo. Give it only if the project runs its tests another way.
    #[serde(rename(serialize = "tests"), alias = "tests")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    check: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub env_files: Vec<String>,
}

/// Give either `kind`, or both `start` and `ready`.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Service {
    /// `postgres`, `redis`, `mysql` or `mongodb`. Each sets its usual variables, such as DATABASE_URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    kind: Option<String>,
    /// Starts the server on `$PORT`, with its data in `$SERVICE_DIR`, and stays in the foreground.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    start: Option<String>,
    /// Exits 0 once the server answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    ready: Option<String>,
    /// Runs after each start, as for migrations.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    prepare: Option<String>,
    /// Variables for every command. They may hold `$PORT`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct File {
    verify: SetupProposal,
}

impl SetupProposal {
    /// The settings that the file at `path` keeps. A file that is missing or unreadable keeps none.
    pub fn kept_in(path: &Path) -> Self {
        let text = decode(&bounded::read_named(path, MB).unwrap_or_default());
        toml::from_str::<File>(&text).unwrap_or_default().verify
    }

    pub fn keep_in(self, path: &Path) -> Result<String> {
        let text = toml::to_string(&File { verify: self }).or_could_not("encode the settings")?;
        write_atomically(path, format!("{HEADER}{text}"))
            .or_could_not(format_args!("write {}", path.display()))?;
        Ok(text)
    }

    /// Why this proposal is refused without being tried, if it is.
    pub fn objection(&self) -> Option<String> {
        if !self.env_files.is_empty() {
            return Some("Only the user can hand over a real env file. Give dummy values in `env`, or use `report_blocked`.".into());
        }
        let steering = pattern!(
            r"(?i)^(PATH|HOME|ENV|BASH\w*|SHELL\w*|NODE_OPTIONS|PYTEST_\w+|PYTHONSTARTUP|PYTHONOPTIMIZE|GOFLAGS|MAKEFLAGS|MAVEN_ARGS|TESTBRIDGE_\w+|(LD|DYLD|GIT|CARGO|NPM_CONFIG|VITEST|JEST|MOCHA)_\w+)$"
        );
        let of_services = self.services.values().flat_map(|each| each.env.keys());
        let mut names = self.env.keys().chain(of_services);
        let name = names.find(|name| steering.is_match(name))?;
        Some(format!(
            "{name} steers the shell or a test runner, so it could narrow the tests. Leave it out."
        ))
    }

    /// A check that only puts steps before the project's own tests becomes `prepare`, which every role's clone gets.
    pub fn keeping_tests(mut self, test_commands: &[String]) -> Self {
        let (Some(check), [own]) = (&self.check, test_commands) else {
            return self;
        };
        let Some(before) = check.trim().strip_suffix(own.as_str()).map(str::trim_end) else {
            return self;
        };
        if before.is_empty() {
            self.check = None;
        } else if let Some(steps) = before.strip_suffix("&&") {
            let steps = self
                .prepare
                .iter()
                .map(String::as_str)
                .chain([steps.trim()]);
            self.prepare = Some(steps.collect::<Vec<_>>().join("\n"));
            self.check = None;
        }
        self
    }
}
