//! Finds the files that git calls modified though nobody has touched them.
//!
//! That happens when a file was committed with other line ends than `.gitattributes` asks for, or
//! whole where it asks for an LFS pointer. Git would store it differently now, and that is no edit.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use git2::{ObjectType, Oid};

use super::clone::LARGEST_FILE;
use super::git::Git;
use super::storage::format_of;
use autobots_core::error::{ErrorContext, Result};

/// Those of `suspects` that are, byte for byte, what a checkout of `git`'s index writes in `root`.
pub(super) async fn unedited(
    git: impl Fn() -> Git,
    root: &Path,
    suspects: BTreeSet<&[u8]>,
) -> Result<BTreeSet<Vec<u8>>> {
    if suspects.is_empty() {
        return Ok(BTreeSet::new());
    }
    let list = ["diff-files", "-z", "--ignore-submodules", "--diff-filter=M"];
    let fields = git().args(list).fields().await?;
    let pairs = fields
        .chunks_exact(2)
        .filter(|pair| suspects.contains(&pair[1][..]));
    unedited_among(git, root, pairs.collect()).await
}

/// The same for a raw diff, each of whose `pairs` describes a change and then names its path.
pub(super) async fn unedited_among(
    git: impl Fn() -> Git,
    root: &Path,
    pairs: Vec<&[Vec<u8>]>,
) -> Result<BTreeSet<Vec<u8>>> {
    let mut found = BTreeSet::new();
    for pair in pairs {
        let about = String::from_utf8_lossy(&pair[0]);
        let path = &pair[1];
        let words: Vec<_> = about.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, id, ..] = words[..] else {
            continue;
        };
        if old_mode != new_mode || !new_mode.starts_with("100") {
            continue;
        }
        let Ok(bytes) =
            autobots_host::bounded::read(&root.join(OsStr::from_bytes(path)), LARGEST_FILE)
        else {
            continue;
        };
        let hash = Oid::hash_object_ext(ObjectType::Blob, &bytes, format_of(id));
        let mut is_same = hash.is_ok_and(|hash| hash.to_string() == id);
        // With `eol=crlf`, a checkout evens out mixed line ends.
        if !is_same && !bytes.contains(&0) && bytes.windows(2).any(|pair| pair == b"\r\n") {
            let name = [b":0:", &path[..]].concat();
            let show = git().args(["cat-file", "--filters"]);
            is_same = show.args([OsStr::from_bytes(&name)]).bytes().await? == bytes;
        }
        if is_same {
            found.insert(path.clone());
        }
    }
    Ok(found)
}

/// Has git in a new clone compare such files as they are, so that `git diff` there starts empty.
pub(super) async fn leave_unconverted(git: Git, clone: &Path) -> Result<()> {
    if !clone.join(".gitattributes").exists() {
        return Ok(());
    }
    let list = ["diff-files", "-z", "--name-only", "--ignore-submodules"];
    let mut lines = String::new();
    for path in git.args(list).fields().await? {
        lines += "\n\"/";
        for byte in path {
            // A backslash keeps a sign from the pattern, and octal keeps it from the quoting.
            lines += &match byte {
                b'*' | b'?' | b'[' | b'\\' => format!("\\134\\{byte:03o}"),
                b'"' | ..b' ' | 127.. => format!("\\{byte:03o}"),
                _ => char::from(byte).into(),
            };
        }
        lines += "\" -text -filter\n";
    }
    let append = || {
        fs::create_dir_all(clone.join(".git/info"))?;
        let file = clone.join(".git/info/attributes");
        let mut file = fs::File::options().append(true).create(true).open(file)?;
        file.write_all(lines.as_bytes())
    };
    append().or_could_not("prepare a clone")
}
