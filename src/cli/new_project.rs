//! A folder with no commit yet: what `team start` makes of it, and what it asks first.

use std::path::{Path, PathBuf};

use super::Session;
use autobots_config::UserFolders;
use autobots_core::error::{Error, Result};
use autobots_core::places::LOCAL_FILE;
use autobots_core::text::{counted, headline, listed};
use autobots_git::{FirstFiles, Repo};
use autobots_journal::RunStore;
use autobots_verify::CloneCache;

const MOST_NAMED: usize = 12;

/// A folder with no commit yet, and the files that its first commit would take.
pub struct NewProject {
    dir: PathBuf,
    /// Whether the user has run `git init` there.
    has_repo: bool,
    pub files: FirstFiles,
}

impl NewProject {
    /// The user's folder as a new project, or `None` if it has a commit or a run to go on from. `run_input` is the
    /// goal's or the plan's file.
    pub async fn find(session: &Session, run_input: Option<&Path>) -> Result<Option<Self>> {
        let home = home()?;
        let has_repo = !Repo::is_missing_at(&session.dir, &home).await;
        let dir = if has_repo {
            let repo = session.repo().await?;
            if repo.head().await.is_some() || RunStore::of(&repo.git_dir).current().is_some() {
                return Ok(None);
            }
            repo.root
        } else {
            session.dir.clone()
        };
        if home.starts_with(&dir) {
            let which = if dir == home { "is" } else { "holds" };
            return Err(Error::input(format!(
                "{} {which} your home folder, and the team will not make a project of that",
                dir.display()
            ))
            .hint("Make a folder for the project with `mkdir ~/my-app && cd ~/my-app`, and start the team there."));
        }
        Ok(Some(Self {
            files: FirstFiles::survey(&dir, run_input, session.config.as_deref())?,
            dir,
            has_repo,
        }))
    }

    /// What `team start` would do here.
    pub fn describe(&self) -> String {
        let next = match (self.files.holds_work, self.has_repo) {
            (false, false) => "It is empty, so `autobots team start` will make a git repo here.",
            (false, true) => {
                "It has no commit yet, so `autobots team start` will begin from nothing."
            }
            (true, false) => {
                "It is not a git repo. `autobots team start` will ask before it makes one."
            }
            (true, true) => {
                "It has no commit yet. `autobots team start` will ask before it makes one."
            }
        };
        if self.files.holds_work {
            format!("{next}\n{}", self.contents())
        } else {
            next.to_owned()
        }
    }

    /// Says whether the first commit is to be made, and asks the user if need be. `is_agreed` stands for `--init`.
    pub fn ask(&self, session: &Session, is_agreed: bool, may_wait: bool) -> Result<bool> {
        let console = &session.console;
        let dir = self.dir.display();
        if !self.files.holds_work {
            return Ok(is_agreed || !self.has_repo);
        }
        let lacks = if self.has_repo {
            "has no commit yet"
        } else {
            "is not a git repo"
        };
        let state = format!(
            "{dir} already holds files, and {lacks}.\n{}",
            self.contents()
        );
        if is_agreed {
            console.aside(&self.contents());
            return Ok(true);
        }
        let can_ask = may_wait && console.can_ask();
        if can_ask {
            console.aside(&format!(
                "{state}\nIs this the project that the team should work on? Type yes or no."
            ));
            console.flush();
            let mut answer = String::new();
            let _ = std::io::stdin().read_line(&mut answer);
            if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
                return Ok(true);
            }
        }
        let elsewhere = "To begin from nothing, start the team in a new, empty folder.";
        match (self.has_repo, can_ask) {
            (true, _) => {
                console.aside("note: this repo has no commit, so the team begins from nothing. To have it build on the files that are here, start it with `--init`.");
                Ok(false)
            }
            (false, true) => Err(Error::input("nothing was changed").hint(elsewhere)),
            (false, false) => Err(Error::input(state).hint(format!(
                "If this is the project, run the same command with `--init`, which makes the repo and that commit. {elsewhere}"
            ))),
        }
    }

    /// Makes the repo and returns it. `None` if the user had made one already.
    pub async fn create_repo(&self) -> Result<Option<Repo>> {
        if self.has_repo {
            Ok(None)
        } else {
            Repo::create(&self.dir).await.map(Some)
        }
    }

    fn contents(&self) -> String {
        let FirstFiles {
            taken, left_out, ..
        } = &self.files;
        let mut tops: Vec<String> = taken.iter().map(|path| top_of(path)).collect();
        tops.dedup();
        let mut text = format!("The first commit takes {}", counted(taken.len(), "file"));
        text += &if tops.is_empty() {
            ".".into()
        } else {
            format!(": {}.", some_of(tops))
        };
        let mut reasons: Vec<&str> = left_out.iter().map(|(_, reason)| *reason).collect();
        reasons.sort_unstable();
        reasons.dedup();
        for reason in reasons {
            let paths = left_out.iter().filter(|(_, own)| *own == reason);
            let paths = some_of(paths.map(|(path, _)| path.clone()).collect());
            text += &format!("\nLeft out, and not shown to the team ({reason}): {paths}.");
        }
        if self.dir.join(LOCAL_FILE).exists() {
            text += &format!(
                "\n{LOCAL_FILE} counts as your own settings, which can run commands. Remove it if it is not yours."
            );
        }
        text
    }
}

/// Removes a repo that was made for a run which never began, and its part of the cache.
pub async fn remove_unused(made: &Repo) -> Result<()> {
    let store = RunStore::of(&made.git_dir);
    if store.current().is_some() || store.is_live() {
        return Ok(());
    }
    for folders in UserFolders::find()?.with_each_cache() {
        autobots_git::discard(CloneCache::for_team(&folders, made).dir).await?;
    }
    made.undo_creation().await
}

impl Session {
    /// The repo that the user is in, or else the one that `team start` would make here.
    pub async fn repo_or_planned(&self) -> Result<Repo> {
        let home = home()?;
        if !home.starts_with(&self.dir) && Repo::is_missing_at(&self.dir, &home).await {
            Ok(Repo::planned_at(&self.dir))
        } else {
            self.repo().await
        }
    }
}

fn home() -> Result<PathBuf> {
    let home = UserFolders::find()?.home;
    Ok(home.canonicalize().unwrap_or(home))
}

fn top_of(path: &Path) -> String {
    let name = path.to_string_lossy();
    name.split_inclusive('/')
        .next()
        .unwrap_or_default()
        .to_owned()
}

fn some_of(names: Vec<String>) -> String {
    let shown = listed(names.iter().take(MOST_NAMED).map(|name| headline(name, 80)));
    match names.len().saturating_sub(MOST_NAMED) {
        0 => shown,
        more => format!("{shown}, and {more} more"),
    }
}
