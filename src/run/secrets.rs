//! The secrets that a run must hide, and the answers that go to waiting tasks when the human sets one.

use std::path::Path;

use super::start::RunInput;
use autobots_config::{Settings, SettingsSources, UserFolders};
use autobots_core::error::Result;
use autobots_core::plan::TaskId;
use autobots_core::review::{ReviewStep, TaskOutcome, TaskStatus};
use autobots_core::text::{Redactor, pattern};
use autobots_git::Repo;
use autobots_journal::{History, Journal, JournalEntry, RunSpec, Settlement};
use autobots_workspace::HeldSecrets;

/// Teaches `redactor` a run's secrets, for a command that starts no team. It does what it can:
/// settings that no longer load must not keep the user from answering or from their report.
pub async fn learn_secrets(redactor: &Redactor, run_spec: &RunSpec) {
    let (Ok(folders), Ok(repo)) = (
        UserFolders::find(),
        Repo::discover(&run_spec.checkout).await,
    ) else {
        return;
    };
    let sources = SettingsSources {
        folders: &folders,
        project: Some(&repo.root),
        kept: Some(autobots_config::kept_file(&repo.common_dir)),
        // Trust does not matter here, because these settings are only searched for what to hide.
        local_is_tracked: false,
        flag: run_spec.config.as_deref().filter(|file| Path::exists(file)),
    };
    let settings = autobots_config::load(&sources).map(|loaded| loaded.settings);
    learn_from(redactor, &settings.unwrap_or_default(), &folders, &repo);
}

fn learn_from(redactor: &Redactor, settings: &Settings, folders: &UserFolders, repo: &Repo) {
    let providers = settings.providers.values();
    redactor.learn(providers.filter_map(|it| std::env::var(it.api_key_env.as_ref()?).ok()));
    autobots_workspace::learn_env_files(redactor, &repo.root, &settings.verify.env_files);
    HeldSecrets::of(folders, &repo.common_dir).read(redactor);
}

impl super::RunOptions {
    /// Hides known secrets in the goal or the plan, so that a pasted key does not enter the journal.
    pub(super) fn without_secrets(&self, mut run_input: RunInput) -> Result<RunInput> {
        let redactor = Redactor::new(autobots_host::environment::secrets_in_environment());
        learn_from(&redactor, &self.settings, &self.folders, &self.repo);
        match &mut run_input {
            RunInput::Plan { plan, .. } => {
                *plan = autobots_journal::without_secrets(plan, &redactor)?
            }
            RunInput::Change(words) => *words = redactor.hide_known(words),
            RunInput::Goal { plan_request, .. } => {
                plan_request.words = redactor.hide_known(&plan_request.words)
            }
        }
        Ok(run_input)
    }
}

/// The tasks that ask for the secret `name`, and for no other that is still missing from `held`.
pub fn waiting_for(history: &History, name: &str, held: &[String]) -> Vec<TaskId> {
    let answers = answers(history, name, held).into_iter();
    answers.filter_map(|entry| entry.task().cloned()).collect()
}

/// Answers the tasks that waited for the secret `name`. The journal's redactor learns the
/// value, in case a reply repeats it.
pub(super) fn announce(journal: &Journal, name: &str, held: &HeldSecrets) -> Result<()> {
    let held: Vec<String> = held.read(journal.redactor()).into_keys().collect();
    let answers = journal.read(|history| answers(history, name, &held));
    answers
        .into_iter()
        .try_for_each(|entry| journal.offer(entry).map(drop))
}

fn answers(history: &History, name: &str, held: &[String]) -> Vec<JournalEntry> {
    let is_met = |asked: &str| {
        let mut words = asked.split(|c: char| !c.is_alphanumeric() && c != '_');
        let mut wanted = pattern!(r"team secret (\w+)").captures_iter(asked);
        words.any(|word| word == name)
            && wanted.all(|it| &it[1] == "NAME" || held.iter().any(|held| *held == it[1]))
    };
    let text = autobots_journal::secret_is_set(name);
    let blocked = history.run.everything().iter().filter(|state| {
        state.status() == TaskStatus::Blocked
            && matches!(state.review.outcome(), Some(TaskOutcome::Blocked(block)) if is_met(&block.wording()))
    });
    let replies = blocked.map(|state| {
        let step = ReviewStep::Answered { text: text.clone() };
        JournalEntry::stepped(&state.task.id, state.review.turn, None, step)
    });
    let asks = history.open_asks().filter(|state| is_met(&state.wording()));
    let settlements = asks.map(|state| JournalEntry::Settled {
        task: state.task.clone(),
        ask: state.id,
        // For a question about set-up, an approval has the project's checks tried again.
        settlement: match state.trouble() {
            Some(_) => Settlement::Approved,
            None => Settlement::Replied(text.clone()),
        },
    });
    replies.chain(settlements).collect()
}
