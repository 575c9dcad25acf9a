//! What a clone takes over from the user's checkout, so that tools find there what they expect.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Repo;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::CommitId;
use autobots_host::bounded;
use autobots_host::bounded::MB;

/// A clone's branch for as long as the work has no branch of its own.
const UNNAMED: &str = "work";

/// The branches, remote branches and tags, for `git diff main`, `nx affected` and `git describe`.
pub(super) struct Refs {
    ids: BTreeMap<Vec<u8>, String>,
    /// Each `origin/HEAD`, and the ref that it stands for.
    links: Vec<(String, String)>,
}

impl Refs {
    pub async fn of(repo: &Repo) -> Result<Self> {
        let listing = repo.git().args([
            "for-each-ref",
            "--format=%(objectname) %(refname) %(symref)",
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ]);
        let mut ids = BTreeMap::new();
        let mut links = Vec::new();
        let mut defaults = Vec::new();
        for line in listing.bytes().await?.split(|byte| *byte == b'\n') {
            let words: Vec<_> = line.split(|byte| *byte == b' ').collect();
            let [id, name, target] = words[..] else {
                continue;
            };
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            if target.is_empty() || !name.starts_with(b"refs/remotes/") {
                ids.insert(name.to_vec(), text(id));
                continue;
            }
            let target = text(target);
            if let Some(branch) = target.splitn(4, '/').nth(3) {
                defaults.push((format!("refs/heads/{branch}"), text(id)));
            }
            links.push((text(name), target));
        }
        // A checkout that began on another branch may know the default one only from its remote.
        for branch in ["main", "master"] {
            let id = ids.get(format!("refs/remotes/origin/{branch}").as_bytes());
            defaults.extend(id.map(|id| (format!("refs/heads/{branch}"), id.clone())));
        }
        for (name, id) in defaults {
            if !ids.keys().any(|other| clash(other, name.as_bytes())) {
                ids.insert(name.into_bytes(), id);
            }
        }
        Ok(Self { ids, links })
    }

    /// For a clone with a history of its own. A default branch that lies outside it moves to `oldest`.
    pub fn rewritten(mut self, new_ids: &BTreeMap<String, String>, oldest: &str) -> Self {
        self.ids.retain(|name, id| {
            let is_default = name.ends_with(b"/main")
                || name.ends_with(b"/master")
                || self.links.iter().any(|(_, to)| to.as_bytes() == name);
            let new_id = new_ids.get(id.as_str()).map(String::as_str);
            let new_id = new_id.or(is_default.then_some(oldest));
            new_id.map(|new_id| new_id.clone_into(id)).is_some()
        });
        // Git takes `refs/NAME` for NAME, so the short ids that a model is told still lead somewhere.
        for (id, new_id) in new_ids {
            let name = format!("refs/{}", CommitId::new(id.as_str()).short());
            self.ids.insert(name.into_bytes(), new_id.clone());
        }
        self
    }

    /// Writes the refs into a new repo, whose `HEAD` is then on `branch`, at `commit`.
    pub fn write(mut self, git_dir: &Path, branch: &str, commit: &CommitId) -> Result<()> {
        let own = format!("refs/heads/{branch}");
        self.ids.retain(|name, _| !clash(name, own.as_bytes()));
        let packed = self.ids.iter();
        let packed = packed.flat_map(|(name, id)| [id.as_bytes(), b" ", name, b"\n"].concat());
        let links = self.links.iter().map(|(name, to)| (name.as_str(), to));
        let mut files = vec![
            ("packed-refs", packed.collect::<Vec<u8>>()),
            (own.as_str(), format!("{commit}\n").into_bytes()),
        ];
        for (name, target) in links.chain([("HEAD", &own)]) {
            files.push((name, format!("ref: {target}\n").into_bytes()));
        }
        files
            .into_iter()
            .try_for_each(|(name, bytes)| {
                let path = git_dir.join(name);
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(path, bytes)
            })
            .or_could_not("prepare a clone")
    }
}

/// Git cannot have the refs `a` and `a/b` at once.
fn clash(one: &[u8], other: &[u8]) -> bool {
    let is_within =
        |inner: &[u8], outer: &[u8]| matches!(inner.strip_prefix(outer), Some([] | [b'/', ..]));
    is_within(one, other) || is_within(other, one)
}

impl Repo {
    /// The checkout's branch, unless it is the default one, which tools compare the work with.
    pub(super) async fn branch_for_clones(&self) -> String {
        match self.branch().await {
            Some(branch) if !self.is_default_branch(&branch).await => branch,
            _ => UNNAMED.into(),
        }
    }

    /// The local branch that a person's words name, such as `HEAD` or `fix-login`.
    pub async fn branch_named(&self, revision: &str) -> Option<String> {
        let ask = ["rev-parse", "--verify", "--symbolic-full-name"];
        let git = self.git().args(ask).args(["--end-of-options", revision]);
        let name = git.text().await.ok()?;
        name.strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// `core.excludesFile`, then `info/exclude`, which overrules it, as one list.
    pub(super) async fn own_ignore_list(&self) -> Vec<u8> {
        let named = ["config", "--type=path", "--get", "core.excludesFile"];
        let global = match self.git().args(named).text().await {
            Ok(path) => Some(self.root.join(path)),
            Err(_) => usual_ignore_file(),
        };
        let files = global
            .into_iter()
            .chain([self.common_dir.join("info/exclude")]);
        let mut list = Vec::new();
        for bytes in files.filter_map(|file| bounded::read(&file, 16 * MB).ok()) {
            list.extend(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes));
            list.push(b'\n');
        }
        list
    }
}

fn usual_ignore_file() -> Option<PathBuf> {
    let folder = |name| std::env::var_os(name).filter(|path| !path.is_empty());
    let settings = folder("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(&folder("HOME")?).join(".config")))?;
    Some(settings.join("git/ignore"))
}
