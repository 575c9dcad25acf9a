//! A whole history, and what its commits hold, through `git2`. Nothing is written.

use std::collections::BTreeMap;
use std::path::Path;

use git2::{DiffFormat, DiffOptions, ObjectType, Oid, Repository, Sort, Tree};

use super::Repo;
use super::git::wait_for;
use super::storage::oid;
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, TreeId};
use autobots_core::text::digest;

/// One commit of a history, as [`Repo::ancestry`] lists it.
pub struct Ancestor {
    pub id: CommitId,
    pub parents: Vec<CommitId>,
    pub tree: TreeId,
    /// The tree of the folder that was asked about.
    pub folder: Option<TreeId>,
    pub message: String,
    /// It carries a signature, good or bad.
    pub is_signed: bool,
    /// A shallow clone lacks its parents.
    pub is_cut: bool,
}

/// The id of each file, link or submodule, by its path.
pub type TreeListing = BTreeMap<String, String>;

impl Ancestor {
    pub fn trailers(&self, key: &str) -> Vec<String> {
        let trailers = git2::message_trailers_strs(&self.message);
        let all = trailers.iter().flat_map(|trailers| trailers.iter());
        all.filter(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| value.trim().to_owned())
            .collect()
    }
}

impl Repo {
    /// `head` and all before it, parents first.
    pub fn ancestry(&self, head: &CommitId, folder: &str) -> Result<Vec<Ancestor>> {
        if self.is_partial() {
            // All at once, where `read` would ask for them one by one.
            wait_for(self.fetch_missing(&["--filter=blob:none", head.as_str()]))?;
        }
        let cuts = std::fs::read_to_string(self.common_dir.join("shallow")).unwrap_or_default();
        self.read_history(|repo| {
            let mut walk = repo.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
            walk.push(oid(head.as_str())?)?;
            let mut ancestors = Vec::new();
            for id in walk {
                let commit = repo.find_commit(id?)?;
                let id = commit.id().to_string();
                let tree = commit.tree()?;
                let is_cut = cuts.contains(&id);
                let parents = commit.parent_ids().filter(|_| !is_cut);
                ancestors.push(Ancestor {
                    id: CommitId::new(id),
                    parents: parents.map(|id| CommitId::new(id.to_string())).collect(),
                    tree: TreeId::new(tree.id().to_string()),
                    folder: tree
                        .get_name(folder)
                        .map(|entry| TreeId::new(entry.id().to_string())),
                    message: String::from_utf8_lossy(commit.message_bytes()).replace('\0', ""),
                    is_signed: ["gpgsig", "gpgsig-sha256"]
                        .iter()
                        .any(|name| commit.header_field_bytes(*name).is_ok()),
                    is_cut,
                });
            }
            Ok(ancestors)
        })
    }

    /// All that is under `folder`. An empty name means the whole tree.
    pub fn listing(&self, tree: &TreeId, folder: &str) -> Result<TreeListing> {
        self.read_history(|repo| {
            let mut options = DiffOptions::new();
            if !folder.is_empty() {
                options.pathspec(folder).disable_pathspec_match(true);
            }
            let diff =
                repo.diff_tree_to_tree(None, Some(&find(repo, tree)?), Some(&mut options))?;
            let files = diff.deltas().map(|delta| {
                let file = delta.new_file();
                let path = String::from_utf8_lossy(file.path_bytes().unwrap_or_default());
                (path.into_owned(), file.id().to_string())
            });
            Ok(files.collect())
        })
    }

    /// Finds the one of `files` that must be taken out of `tree`, along with `folder`, to leave the tree `wanted`.
    pub fn file_too_many<'a>(
        &self,
        tree: &TreeId,
        folder: &str,
        files: &[&'a str],
        wanted: &TreeId,
    ) -> Result<Option<&'a str>> {
        self.read_history(|repo| {
            let tree = find(repo, tree)?;
            for file in files {
                let left = without(repo, &tree, &[Path::new(folder), Path::new(file)])?;
                if tree_id(repo, &left)?.to_string() == wanted.as_str() {
                    return Ok(Some(*file));
                }
            }
            Ok(None)
        })
    }

    /// A digest of the lines added and removed outside `folder`. A clean rebase keeps it.
    pub fn change_digest(&self, from: &TreeId, to: &TreeId, folder: &str) -> Result<String> {
        self.read_history(|repo| {
            let mut options = DiffOptions::new();
            options.context_lines(0).force_text(true);
            let from = find(repo, from)?;
            let to = find(repo, to)?;
            let diff = repo.diff_tree_to_tree(Some(&from), Some(&to), Some(&mut options))?;
            let mut change = Vec::new();
            diff.print(DiffFormat::Patch, |delta, _, line| {
                let file = delta.new_file();
                let piece = match line.origin() {
                    _ if file.path().is_some_and(|path| path.starts_with(folder)) => return true,
                    'F' => {
                        let mode = i32::from(file.mode()).to_be_bytes();
                        [&mode, file.path_bytes().unwrap_or_default()].concat()
                    }
                    '+' | '-' => line.content().to_vec(),
                    _ => return true,
                };
                change.extend(format!("{}{} ", line.origin(), piece.len()).bytes());
                change.extend(piece);
                true
            })?;
            Ok(digest(change))
        })
    }
}

fn find<'a>(repo: &'a Repository, tree: &TreeId) -> Result<Tree<'a>, git2::Error> {
    repo.find_tree(oid(tree.as_str())?)
}

fn tree_id(repo: &Repository, bytes: &[u8]) -> Result<Oid, git2::Error> {
    Oid::hash_object_ext(ObjectType::Tree, bytes, repo.object_format())
}

/// The bytes that git would store for `tree` less `paths`. A folder that is left empty goes too.
fn without(repo: &Repository, tree: &Tree<'_>, paths: &[&Path]) -> Result<Vec<u8>, git2::Error> {
    let mut bytes = Vec::new();
    for entry in tree {
        let name = String::from_utf8_lossy(entry.name_bytes());
        let inside = paths
            .iter()
            .filter_map(|path| path.strip_prefix(&*name).ok());
        let inside: Vec<&Path> = inside.collect();
        let mut id = entry.id();
        if inside.iter().any(|rest| rest.as_os_str().is_empty()) {
            continue;
        } else if !inside.is_empty() && entry.kind() == Some(ObjectType::Tree) {
            let left = without(repo, &repo.find_tree(id)?, &inside)?;
            if left.is_empty() {
                continue;
            }
            id = tree_id(repo, &left)?;
        }
        bytes.extend(format!("{:o} ", entry.filemode()).bytes());
        bytes.extend([entry.name_bytes(), b"\0", id.as_bytes()].concat());
    }
    Ok(bytes)
}
