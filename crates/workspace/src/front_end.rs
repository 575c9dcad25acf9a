//! Looks for secrets in what a build made for browsers, where every visitor could read them.

use std::collections::BTreeSet;

use super::Workspace;
use super::tree::Tree;
use autobots_core::packages::join;
use autobots_core::text::{digest, pattern};

/// Where builds put what browsers get. The last three may hold a server instead, so they count only with a page in them.
const FOLDERS: [&str; 9] = [
    ".next/static",
    ".output/public",
    ".svelte-kit/output/client",
    "build/client",
    "dist/client",
    "public/build",
    "build",
    "dist",
    "out",
];

impl Workspace {
    /// Each folder of the built front end that holds a secret, with a digest of that secret.
    pub fn secrets_in_front_end(&self) -> BTreeSet<(String, String)> {
        let secrets = self.prepared.private_keys();
        let vendors = pattern!(
            r"\b(?:[sr]k_live_\w{20,}|sk-(?:ant|proj)-[\w-]{30,}|gh[ps]_\w{36}|SG\.[\w-]{22}\.[\w-]{43})"
        );
        let mut found = BTreeSet::new();
        for package in &self.project.packages {
            for (at, folder) in FOLDERS.iter().enumerate() {
                let folder = join(&package.dir, folder);
                let root = self.clone.dir.join(&folder);
                if !root.canonicalize().is_ok_and(|real| real == root) {
                    continue;
                }
                let tree = Tree::list(&root);
                if at + 3 >= FOLDERS.len() && !tree.has("", "index.html") {
                    continue;
                }
                let is_sent = pattern!(r"\.(?:m?js|html|json|css|map)$");
                for text in tree
                    .below("")
                    .filter(|path| is_sent.is_match(path))
                    .map(|path| tree.text("", path))
                {
                    let known = secrets
                        .iter()
                        .map(String::as_str)
                        .filter(|secret| text.contains(secret));
                    let held = known.chain(vendors.find_iter(&text).map(|key| key.as_str()));
                    found.extend(held.map(|secret| (folder.clone(), digest(secret))));
                }
            }
        }
        found
    }
}
