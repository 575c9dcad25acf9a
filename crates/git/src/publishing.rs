//! Asks a remote what it has, reads what a push would send, and pushes without force.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use git2::{Commit, FileMode, Repository, Sort};

use super::clone::LARGEST_FILE;
use super::git::Git;
use super::storage::oid;
use super::{Repo, lfs};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::listed;

/// Reads the token from the environment, since any user of the machine can read arguments.
const TOKEN_HELPER: &str = r#"!f() { test "$1" = get && printf 'username=x-access-token\npassword=%s\n' "$AUTOBOTS_PUSH_TOKEN"; }; f"#;

/// Large files on a slow line take long.
const LFS_DEADLINE: Duration = Duration::from_secs(3600);
/// How many ids go on one command line.
const AT_ONCE: usize = 500;

/// A git remote to push to: its name, its addresses, and any token for it.
#[derive(Clone)]
pub struct Remote {
    pub name: String,
    /// These may hold a password, so they are never shown.
    pub fetch_url: String,
    pub push_url: String,
    /// An origin, and the token to offer there if git has no login of its own.
    pub login: Option<(String, String)>,
}

/// A commit's message, or a file as the commit leaves it.
pub struct OutgoingText<'a> {
    pub commit: &'a CommitId,
    /// `None` for the message.
    pub path: Option<&'a str>,
    pub bytes: &'a [u8],
    /// The earlier contents of the files that the commit changes, moves or deletes.
    pub before: &'a dyn Fn() -> Vec<Vec<u8>>,
}

/// The files in Git LFS that a push would point at.
#[derive(Default)]
pub struct LargeFiles {
    /// The ids of those that are here.
    ids: BTreeSet<String>,
    /// The paths of those that are not, which the remote may or may not have.
    pub absent: BTreeSet<String>,
    /// The paths of those that are too large to look into.
    pub unread: BTreeSet<String>,
}

impl Repo {
    /// The remote that is `named`, or else the one to which git itself would push the branch.
    pub async fn remote(&self, named: Option<&str>, branch: &str) -> Result<Remote> {
        let names = self.git().args(["remote"]).text().await?;
        let names: Vec<_> = names.lines().collect();
        let usual = [
            self.config(&format!("branch.{branch}.pushRemote")).await,
            self.config("remote.pushDefault").await,
            self.config(&format!("branch.{branch}.remote")).await,
            Some("origin".into()),
            (names.len() == 1).then(|| names[0].into()),
        ];
        let wanted = named.map_or(usual.into(), |name| vec![Some(name.to_owned())]);
        let Some(name) = wanted
            .into_iter()
            .flatten()
            .find(|name| names.contains(&name.as_str()))
        else {
            return Err(if names.is_empty() {
                Error::input("this repo has no remote").hint(
                    "Add one with `git remote add origin ADDRESS`, or merge locally with `autobots team land`.",
                )
            } else {
                Error::input(format!(
                    "this repo has no remote named {}",
                    named.unwrap_or("origin")
                ))
                .hint(format!("Choose one with --remote: {}.", listed(names)))
            });
        };
        let url = |flags: &[&str]| {
            self.git()
                .args(["remote", "get-url"])
                .args(flags)
                .args(["--", &name])
                .text()
        };
        let fetch_url = url(&[]).await?;
        let push_url = url(&["--push", "--all"]).await?;
        Ok(Remote {
            name,
            fetch_url,
            push_url,
            login: None,
        })
    }

    /// The remote's branches as they are now, which the tracking refs may not know.
    pub async fn branches_of(&self, remote: &Remote) -> Result<BTreeMap<String, CommitId>> {
        let refs = self
            .reach(remote, &["ls-remote", "--heads", "--", &remote.name])
            .await?;
        let pairs = refs
            .lines()
            .filter_map(|line| line.split_once("\trefs/heads/"));
        Ok(pairs
            .map(|(id, name)| (name.to_owned(), CommitId::new(id.to_owned())))
            .collect())
    }

    /// Gets the commits of a ref, such as `heads/main`, and moves no ref here.
    pub async fn download(&self, remote: &Remote, name: &str) -> Result<()> {
        let quietly = [
            "fetch",
            "-q",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "--refmap=",
        ];
        let what = ["--", &remote.name, &format!("refs/{name}")];
        self.reach(remote, &[&quietly[..], &what].concat())
            .await
            .map(drop)
    }

    /// Pushes `commit` by its id, so that nothing committed to the branch since it was scanned goes with it.
    pub async fn push(&self, remote: &Remote, commit: &CommitId, branch: &str) -> Result<()> {
        let only = [
            "push",
            "-q",
            "--no-verify",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ];
        let what = [
            "--",
            &remote.name,
            &format!("{}:refs/heads/{branch}", commit.as_str()),
        ];
        self.reach(remote, &[&only[..], &what].concat())
            .await
            .map(drop)
    }

    /// Does the work of the `pre-push` hook of Git LFS, since no hook runs. Call it before `push`.
    pub async fn upload(&self, remote: &Remote, files: &LargeFiles) -> Result<()> {
        let ids: Vec<&str> = files.ids.iter().map(String::as_str).collect();
        if !ids.is_empty() && !lfs::is_installed() {
            return Err(Error::environment(
                "nothing was pushed, because the branch has files in Git LFS, which is not installed",
            )
            .hint("Install git-lfs, then try again."));
        }
        for some in ids.chunks(AT_ONCE) {
            let push = ["lfs", "push", "--object-id", "--", &remote.name];
            self.reach(remote, &[&push[..], some].concat()).await?;
        }
        Ok(())
    }

    async fn reach(&self, remote: &Remote, args: &[&str]) -> Result<String> {
        let git = || {
            // ssh may ask for a passphrase.
            let git = Git::inside(&self.git_dir).may_prompt();
            match args {
                ["lfs", ..] => git.deadline(LFS_DEADLINE),
                _ => git,
            }
        };
        let lacks_login = |error: &Error| {
            [
                "could not read Username",
                "could not read Password",
                "Authentication failed",
                "Git credentials for",
                "Authorization error",
            ]
            .iter()
            .any(|words| error.message.contains(words))
        };
        let result = match (git().args(args).text().await, &remote.login) {
            (Err(error), Some((origin, token))) if lacks_login(&error) => {
                // The user's own helpers are dropped, or they would store the token.
                let git = git()
                    .setting("credential.helper=")
                    .setting(&format!("credential.{origin}.helper={TOKEN_HELPER}"));
                git.env("AUTOBOTS_PUSH_TOKEN", token)
                    .args(args)
                    .text()
                    .await
            }
            (result, _) => result,
        };
        result.map_err(|error| {
            error.hint(format!(
                "Check that you can reach the remote {} and may push to it, then try again.",
                remote.name
            ))
        })
    }

    /// Shows `look` all that is in `tip`'s history and in that of none of `had`, the oldest first.
    /// In a partial clone, it may be shown a thing twice.
    pub fn each_outgoing<'a>(
        &self,
        tip: &CommitId,
        had: impl IntoIterator<Item = &'a CommitId>,
        mut look: impl FnMut(OutgoingText),
    ) -> Result<LargeFiles> {
        let had = Vec::from_iter(had);
        let mut large = LargeFiles::default();
        self.read_history(|repo| {
            let mut walk = repo.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
            walk.push(oid(tip.as_str())?)?;
            for commit in &had {
                if let Ok(commit) = repo.find_commit(oid(commit.as_str())?) {
                    walk.hide(commit.id())?;
                }
            }
            walk.try_for_each(|id| show(repo, &repo.find_commit(id?)?, &mut large, &mut look))
        })?;
        Ok(large)
    }
}

fn show(
    repo: &Repository,
    commit: &Commit,
    large: &mut LargeFiles,
    look: &mut impl FnMut(OutgoingText),
) -> Result<(), git2::Error> {
    let id = &CommitId::new(commit.id().to_string());
    look(OutgoingText {
        commit: id,
        path: None,
        bytes: commit.message_bytes(),
        before: &Vec::new,
    });
    let parents = commit
        .parents()
        .map(|parent| parent.tree())
        .collect::<Result<Vec<_>, _>>()?;
    let diff = repo.diff_tree_to_tree(parents.first(), Some(&commit.tree()?), None)?;
    for new in diff.deltas().map(|delta| delta.new_file()) {
        let Some(path) = new
            .path()
            .filter(|_| new.exists() && new.mode() != FileMode::Commit)
        else {
            continue;
        };
        let before = || {
            let merged = parents
                .iter()
                .filter_map(|tree| Some(tree.get_path(path).ok()?.id()));
            let ids = diff
                .deltas()
                .map(|delta| delta.old_file().id())
                .chain(merged);
            ids.filter_map(|id| repo.find_blob(id).ok())
                .map(|old| {
                    lfs::content(repo, old.content(), LARGEST_FILE)
                        .unwrap_or_else(|| old.content().to_vec())
                })
                .collect()
        };
        let stored = repo.find_blob(new.id())?;
        let name = path.to_string_lossy();
        let real = lfs::content(repo, stored.content(), LARGEST_FILE);
        if let Some(id) = lfs::pointee(stored.content()) {
            if lfs::file_behind(repo, stored.content()).is_none() {
                large.absent.insert(name.to_string());
            } else {
                large.ids.insert(id.to_owned());
                large
                    .unread
                    .extend(real.is_none().then(|| name.to_string()));
            }
        }
        look(OutgoingText {
            commit: id,
            path: Some(&name),
            bytes: real.as_deref().unwrap_or(stored.content()),
            before: &before,
        });
    }
    Ok(())
}
