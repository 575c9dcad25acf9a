//! The secrets that a run knows of, and what a newly set one lets go on.

use std::path::Path;

use super::Brief;
use crate::config::{self, Folders, Settings, Sources};
use crate::error::Result;
use crate::journal::{self, Charter, Entry, History, Journal, Settlement};
use crate::plan::TaskId;
use crate::project::{self, HeldSecrets};
use crate::repo::Repo;
use crate::review::{Outcome, Status, Step};
use crate::text::{Redactor, pattern};

/// Teaches `redactor` a run's secrets, for a command that starts no team. It does what it can:
/// settings that no longer load must not keep the user from answering or from their report.
pub async fn learn_secrets(redactor: &Redactor, charter: &Charter) {
    let (Ok(folders), Ok(repo)) = (Folders::find(), Repo::discover(&charter.checkout).await) else {
        return;
    };
    let sources = Sources {
        folders: &folders,
        project: Some(&repo.root),
        kept: Some(config::kept_file(&repo.common_dir)),
        // These settings are only searched for what to hide.
        local_is_tracked: false,
        flag: charter.config.as_deref().filter(|file| Path::exists(file)),
    };
    let settings = config::load(&sources).map(|loaded| loaded.settings);
    learn_from(redactor, &settings.unwrap_or_default(), &folders, &repo);
}

fn learn_from(redactor: &Redactor, settings: &Settings, folders: &Folders, repo: &Repo) {
    let providers = settings.providers.values();
    redactor.learn(providers.filter_map(|it| std::env::var(it.api_key_env.as_ref()?).ok()));
    project::learn_env_files(redactor, &repo.root, &settings.verify.env_files);
    HeldSecrets::of(folders, &repo.common_dir).read(redactor);
}

impl super::Launch {
    /// A key that was pasted into the goal or the plan must not enter the journal with it.
    pub(super) fn without_secrets(&self, mut brief: Brief) -> Result<Brief> {
        let redactor = Redactor::new(Redactor::secrets_in_environment());
        learn_from(&redactor, &self.settings, &self.folders, &self.repo);
        match &mut brief {
            Brief::Plan { plan, .. } => *plan = journal::without_secrets(plan, &redactor)?,
            Brief::Goal { wish, .. } => wish.words = redactor.hide_known(&wish.words),
        }
        Ok(brief)
    }
}

/// The tasks that ask for the secret `name`, and for no other that is still missing from `held`.
pub fn waiting_for(history: &History, name: &str, held: &[String]) -> Vec<TaskId> {
    let answers = answers(history, name, held).into_iter();
    answers.filter_map(|entry| entry.task().cloned()).collect()
}

/// Answers those tasks. The journal's redactor learns the value, in case a reply repeats it.
pub(super) fn announce(journal: &Journal, name: &str, held: &HeldSecrets) -> Result<()> {
    let held: Vec<String> = held.read(journal.redactor()).into_keys().collect();
    let answers = journal.read(|history| answers(history, name, &held));
    answers
        .into_iter()
        .try_for_each(|entry| journal.offer(entry).map(drop))
}

fn answers(history: &History, name: &str, held: &[String]) -> Vec<Entry> {
    let is_met = |asked: &str| {
        let mut words = asked.split(|c: char| !c.is_alphanumeric() && c != '_');
        let mut wanted = pattern!(r"team secret (\w+)").captures_iter(asked);
        words.any(|word| word == name)
            && wanted.all(|it| &it[1] == "NAME" || held.iter().any(|held| *held == it[1]))
    };
    let text = journal::secret_is_set(name);
    let blocked = history.run.everything().iter().filter(|state| {
        state.status() == Status::Blocked
            && matches!(state.review.outcome(), Some(Outcome::Blocked(block)) if is_met(&block.wording()))
    });
    let replies = blocked.map(|state| {
        let step = Step::Answered { text: text.clone() };
        Entry::stepped(&state.task.id, state.review.turn, None, step)
    });
    let asks = history.open_asks().filter(|state| is_met(&state.wording()));
    let settlements = asks.map(|state| Entry::Settled {
        task: state.task.clone(),
        ask: state.id,
        // The checks are simply tried again.
        settlement: match state.trouble() {
            Some(_) => Settlement::Approved,
            None => Settlement::Replied(text.clone()),
        },
    });
    replies.chain(settlements).collect()
}
